"""Results whose attributes describe a fit, and so cannot be changed."""

from typing import Any

import numpy as np

from .alignment import aligned


class ReadOnly:
    """A public attribute is set once, and an array in one cannot be written to."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_":
            self._refuse_change(name)
            if isinstance(value, np.ndarray):
                value = value.view()
                value.flags.writeable = False
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if name[0] != "_":
            self._refuse_change(name)
        super().__delattr__(name)

    def _refuse_change(self, name: str) -> None:
        if name in vars(self):
            raise AttributeError(f"{type(self).__name__}.{name} is read-only")

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in aligned(state).items():
            setattr(self, name, value)
