"""The single values that a file keeps of a record, listed once for writing and for reading.

The list is the format. A field that is not in it is not saved, so a record can change freely.
"""

from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .section import Section


class Added(NamedTuple):
    """An entry that older files lack. `before` is the value that describes their models."""

    kind: Any
    before: Any


class Entries:
    """Each entry is a type such as ``int | None``, a tuple of the allowed words, or `Added`."""

    def __init__(self, **kinds: Any) -> None:
        self._kinds = kinds

    def write(self, record: object) -> dict[str, Any]:
        return {key: getattr(record, key) for key in self._kinds}

    def read(self, saved: Section) -> dict[str, Any]:
        return {key: _read(saved, key, kind) for key, kind in self._kinds.items()}


def _read(saved: Section, key: str, kind: Any) -> Any:
    if isinstance(kind, Added):
        return _read(saved, key, kind.kind) if key in saved.entries else kind.before
    if isinstance(kind, tuple):
        return saved.choice(key, *kind)
    return saved.value(key, *(get_args(kind) or (kind,)))


def as_array(numbers: Any) -> NDArray[np.float64] | None:
    """The way to save numbers that may be NaN or infinite, which JSON has no words for."""
    return None if numbers is None else np.array(numbers, np.float64)
