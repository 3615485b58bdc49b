"""Dask unpickles arrays as views of its messages, at addresses that the kernels cannot read."""

from typing import Any

import numpy as np


def aligned(value: Any) -> Any:
    """The value with a copy of each misaligned array. Our own objects are mended in place."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if type(value) is dict:
        return {name: aligned(item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(aligned, value))
    if type(value).__module__.startswith("rtree_py."):
        if isinstance(value, tuple):
            return type(value)(*map(aligned, value))
        if hasattr(value, "__dict__"):
            vars(value).update(aligned(vars(value)))
    return value
