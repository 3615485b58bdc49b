"""Phrases that several errors and warnings share."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Sequence
from types import FrameType


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering a known name of which `name` could be a slip, if there is one."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    likeness = 0.65 if len(name) <= 3 else 0.75  # One wrong letter is a third of a short name.
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=1, cutoff=likeness)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def listing(values: Sequence[object], limit: int = 5) -> str:
    """The first few values, and how many more there are."""
    shown = ", ".join(repr(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit} more"


def outside_caller(depth: int) -> tuple[FrameType | None, int]:
    """The first frame outside this package, at least `depth` calls above the caller; its depth."""
    frame: FrameType | None = sys._getframe(1)
    for _ in range(depth):
        frame = frame and frame.f_back
    while frame and frame.f_globals.get("__name__", "").startswith("rtree_py."):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn_caller(message: str) -> None:
    """Warn at the first line outside this package, however deep the call."""
    warnings.warn(message, stacklevel=outside_caller(0)[1] + 1)
