"""The baseline hazard that turns a Cox model's risks into survival curves."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.boost.losses.cox import Coxph
from ..._core.boost.losses.observed import Observed
from ..._core.nodes.store import FloatArray
from ..._storage import Section


class Baseline(NamedTuple):
    times: FloatArray
    hazards: FloatArray  # Breslow's cumulative hazard at each, for a risk of 1.

    @classmethod
    def of(cls, observed: Observed, scores: FloatArray) -> "Baseline":
        loss = Coxph(0, 0.0).at(observed, scores)
        assert isinstance(loss, Coxph)
        return cls(*loss.breslow())

    def at(self, times: FloatArray) -> FloatArray:
        return np.append(0.0, self.hazards)[np.searchsorted(self.times, times, side="right")]

    def curves(self, risks: FloatArray, times: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            curves: FloatArray = np.exp(np.multiply.outer(-risks, self.at(times)))
        return curves

    def write(self) -> dict[str, Any]:
        return {"times": self.times, "hazards": self.hazards}

    @classmethod
    def read(cls, saved: Section) -> "Baseline":
        times = saved.array("times", None, low=0)
        return cls(times, saved.array("hazards", len(times), low=0))
