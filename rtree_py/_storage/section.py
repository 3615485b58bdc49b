"""Take values out of a document that is not trusted."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

LARGEST = sys.float_info.max


def damaged(reason: str) -> ValueError:
    return ValueError(f"The saved model is damaged: {reason}.")


class Section:
    """A JSON object. Each method gives one of its entries, or raises a ValueError that names it."""

    def __init__(self, entries: Any, name: str = "model") -> None:
        if not isinstance(entries, dict):
            raise damaged(f"{name} is not valid")
        self.entries, self.name = entries, name

    def __contains__(self, key: str) -> bool:
        return self.entries.get(key) is not None

    def __getitem__(self, key: str) -> "Section":
        return Section(self.entries.get(key), f"{self.name}.{key}")

    def require(self, key: str, condition: object) -> None:
        if not condition:
            raise damaged(f"{self.name}.{key} is not valid")

    def value(self, key: str, *types: type) -> Any:
        """A value of exactly one of `types`. Any number is finite, and no count is negative."""
        value: Any = self.entries.get(key)
        self.require(key, type(value) in types)
        self.require(key, type(value) is not int or 0 <= value < 2**63)
        self.require(key, type(value) is not float or abs(value) <= LARGEST)
        return value

    def choice(self, key: str, *choices: str) -> str:
        text: str = self.value(key, str)
        self.require(key, text in choices)
        return text

    def array(
        self,
        key: str,
        *shape: int | None,
        dtype: DTypeLike = np.float64,
        low: float = -LARGEST,
        high: float = LARGEST,
        missing: bool = False,
    ) -> NDArray[Any]:
        """An array with values from `low` to `high`, or NaN if they may be `missing`.

        None in `shape` stands for any length.
        """
        array: NDArray[Any] = self.value(key, np.ndarray)
        self.require(key, array.dtype == dtype and array.ndim == len(shape))
        lengths = zip(shape, array.shape, strict=True)
        self.require(key, all(wanted in (None, length) for wanted, length in lengths))
        present = array[~np.isnan(array)] if missing else array
        if present.size and (array.dtype.kind == "f" or (low, high) != (-LARGEST, LARGEST)):
            self.require(key, low <= present.min().item() and present.max().item() <= high)
        return array
