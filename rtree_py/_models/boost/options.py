"""Boosting's options. Each is declared once, with its default, its check and its printed name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Self

from ..._core.data.binning import MOST_BINS
from ..common.arguments import number, optional_whole_number, whole_number

share = partial(number, low=0, high=1, above=True)


def _option(default: Any, check: Callable[[str, Any], Any], label: str | None = None) -> Any:
    return field(default=default, metadata={"check": check, "label": label})


@dataclass(frozen=True)
class BoostOptions:
    num_trees: int = _option(100, whole_number, "Number of trees")
    interaction_depth: int = _option(1, partial(whole_number, high=2**20), "Interaction depth")
    shrinkage: float = _option(0.1, share, "Shrinkage")
    bag_fraction: float = _option(1.0, share)
    min_bucket: int = _option(10, whole_number)
    max_bins: int | None = _option(255, partial(optional_whole_number, low=2, high=MOST_BINS))

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        checks = {each.name: each.metadata["check"] for each in fields(cls)}
        return cls(**{name: check(name, given[name]) for name, check in checks.items()})

    def printed(self) -> list[tuple[str, str]]:
        labels = {each.name: each.metadata["label"] for each in fields(self)}
        return [(label, f"{getattr(self, name):.7g}") for name, label in labels.items() if label]
