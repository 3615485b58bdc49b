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


def warn_caller(message: str) -> None:
    """Warn at the first line outside this package, however deep the call."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("rtree_py."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
