"""Times as whole numbers of steps from an origin.

The step is the coarsest round unit on which all the training values lie, and a new time is rounded
down to it. So for any cut, ``code < cut`` exactly when ``time < origin + ceil(cut) * step``, which
is a round time that prints in full.
"""

import datetime
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .vectors import FloatArray, Kind, Vector

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_UNITS = {"s": _SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
STEPS = (_DAY, 3_600 * _SECOND, 60 * _SECOND, *(10**power for power in range(9, -1, -1)))


@dataclass(frozen=True, slots=True)
class Clock:
    """A time's code is ``floor(nanoseconds since 1970 UTC / step) - origin``.

    A duration counts its nanoseconds from zero instead.
    """

    step: int
    origin: int
    zone: datetime.tzinfo | None = None

    def encode(self, times: NDArray[Any]) -> FloatArray:
        missing = np.isnat(times)
        ticks, tick = np.where(missing, 0, times.view(np.int64)), _tick(times)
        if self.step >= tick:
            codes = _difference(ticks // (self.step // tick), self.origin)
        else:
            ratio = tick // self.step
            whole, part = divmod(self.origin, ratio)
            codes = _difference(ticks, whole) * ratio - part
        codes[missing] = np.nan
        return codes

    def decode(self, codes: FloatArray, kind: Kind) -> Vector:
        """The earliest time whose code is at least each of `codes`."""
        unit, tick = next(pair for pair in _UNITS.items() if pair[1] <= self.step)
        known = np.isfinite(codes)
        steps = np.ceil(np.where(known, codes, 0)).astype(np.int64) + self.origin
        letter = "M" if kind == "datetime" else "m"
        ticks = np.where(known, steps * (self.step // tick), np.iinfo(np.int64).min)
        return Vector(kind, ticks.view(f"{letter}8[{unit}]"), zone=self.zone)

    def format_cut(self, cut: float, kind: Kind) -> str:
        if not math.isfinite(cut):
            return str(cut)
        (time,) = self.decode(np.array([cut]), kind).values
        if kind == "duration":
            return str(pd.Timedelta(time)).removesuffix(" 00:00:00")
        if self.zone is None:
            return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
        return str(pd.to_datetime([time], utc=True).tz_convert(self.zone)[0])


def _tick(times: NDArray[Any]) -> int:
    return _UNITS[np.datetime_data(times.dtype)[0]]


def _difference(counts: NDArray[np.int64], origin: int) -> FloatArray:
    """``counts - origin``, in two halves so that times centuries apart do not overflow."""
    high, low = divmod(origin, 2**32)
    return ((counts >> 32) - high) * 2.0**32 + ((counts & (2**32 - 1)) - low)


def learn_clock(vector: Vector, name: str) -> Clock:
    times = vector.values[~vector.missing()]
    ticks, tick = times.view(np.int64), _tick(times)
    common = int(np.gcd.reduce(ticks)) * tick
    first, last = int(ticks.min()) * tick, int(ticks.max()) * tick
    exact = next(step for step in STEPS if common % step == 0)
    if (last - first) // exact < 2**52:
        return Clock(exact, first // exact, vector.zone)
    # Floats hold whole numbers up to 2**53: 104 days of nanoseconds either side of the origin.
    step = next(step for step in STEPS[::-1] if step >= exact and (last - first) // step < 2**54)
    clock = Clock(step, (first + last) // 2 // step, vector.zone)
    if len(np.unique(clock.encode(times))) < len(np.unique(ticks)):
        raise ValueError(
            f"{name!r} spans too long to tell apart its times less than {step} ns from each "
            "other; round it first, as with .dt.floor('ms')."
        )
    return clock
