"""What an optimal tree keeps of the search that found it."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.optimal.stumps import MOST_LEVELS
from ..._frame import Schema
from ..._report.labels import printable
from ..._storage import Entries, Section

ENTRIES = Entries(k=float, time_limit=float | None, finished=bool)


class Search(NamedTuple):
    k: float
    time_limit: float | None
    finished: bool = False
    lined_up: tuple[int, ...] = ()  # The factors that had too many levels to try every subset.

    @property
    def proven(self) -> bool:
        return self.finished and not self.lined_up

    def describe(self, schema: Schema, max_depth: int | None) -> list[str]:
        """The last lines of the summary."""
        trees = f"tree of depth {max_depth}"
        if self.proven:
            return [f"The search finished: this is proven to be the best {trees}"]
        if self.finished:
            lines = [f"The search finished, but this is not proven to be the best {trees}"]
        else:
            lines = [
                f"The search reached its time limit: this is not proven to be the best {trees}"
            ]
        if self.lined_up:
            names = printable(", ".join(schema.terms[term].name for term in self.lined_up))
            lines.append(
                f"Factors of over {MOST_LEVELS} levels were cut only with their levels in the "
                f"order of the response: {names}"
            )
        return lines

    def write(self) -> dict[str, Any]:
        return ENTRIES.write(self) | {"lined_up": np.array(self.lined_up, np.int64)}

    @classmethod
    def read(cls, saved: Section, schema: Schema) -> "Search":
        lined_up = saved.array("lined_up", None, dtype=np.int64, low=0, high=len(schema.terms) - 1)
        return cls(**ENTRIES.read(saved), lined_up=tuple(lined_up.tolist()))
