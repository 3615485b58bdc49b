"""What an optimal tree keeps of the search that found it."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.optimal.stumps import MOST_LEVELS
from ..._frame import Schema
from ..._report.labels import printable
from ..._storage import Entries, Section

ENTRIES = Entries(k=float, time_limit=float | None, finished=bool)
LARGE_FACTORS = {
    "lined_up": f"Of over {MOST_LEVELS} levels, so cut only in the order of the response",
    "left_out": "Of so many levels that only greedy, guarded splits were tried",
}


class Search(NamedTuple):
    k: float
    time_limit: float | None
    finished: bool = False
    # The factors that had too many levels to try every subset.
    lined_up: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()

    @property
    def proven(self) -> bool:
        return self.finished and not self.lined_up and not self.left_out

    def describe(self, schema: Schema, max_depth: int | None) -> list[str]:
        """The last lines of the summary."""
        best = f"proven to be the best tree of depth {max_depth}"
        if self.proven:
            return [f"The search finished: this is {best}"]
        ending = "finished, but" if self.finished else "reached its time limit, so"
        lines = [f"The search {ending} this is not {best}"]
        for field, heading in LARGE_FACTORS.items():
            if names := [schema.terms[term].name for term in getattr(self, field)]:
                lines.append(f"{heading}: {printable(', '.join(names))}")
        return lines

    def write(self) -> dict[str, Any]:
        terms = {field: np.array(getattr(self, field), np.int64) for field in LARGE_FACTORS}
        return ENTRIES.write(self) | terms

    @classmethod
    def read(cls, saved: Section, schema: Schema) -> "Search":
        entries = ENTRIES.read(saved)
        for field in LARGE_FACTORS:
            terms = saved.array(field, None, dtype=np.int64, low=0, high=len(schema.terms) - 1)
            entries[field] = tuple(terms.tolist())
        return cls(**entries)
