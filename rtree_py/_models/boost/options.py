"""Boosting's options. Each is declared once, with its default, its check and its printed name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from ..._core.data.binning import MOST_BINS
from ..common.arguments import flag, number, optional_whole_number, terms_to_try, whole_number

share = partial(number, low=0, high=1, above=True)


def _option(default: Any, check: Callable[..., Any], label: str, left_out: Any = None) -> Any:
    return field(default=default, metadata={"check": check, "label": label, "left_out": left_out})


@dataclass(frozen=True)
class BoostOptions:
    """The defaults are the textbook's."""

    num_trees: int = _option(100, whole_number, "Number of trees")
    interaction_depth: int = _option(1, partial(whole_number, high=2**20), "Interaction depth")
    shrinkage: float = _option(0.1, share, "Shrinkage")
    bag_fraction: float = _option(1.0, share, "Bag fraction")
    min_bucket: int = _option(10, whole_number, "Fewest rows in a leaf")
    mtry: int | None = _option(None, partial(number, low=0, above=True), "Mtry")
    l2: float = _option(0.0, partial(number, low=0, high=1e100), "L2 penalty")
    random_cuts: bool = _option(False, flag, "Random cuts")
    max_bins: int | None = _option(
        255, partial(optional_whole_number, low=2, high=MOST_BINS), "Most bins", left_out="auto"
    )

    def printed(self) -> list[tuple[str, str]]:
        """The first three, and any other that is not at its default."""
        return [
            (each.metadata["label"], f"{value:g}" if isinstance(value, float) else str(value))
            for position, each in enumerate(fields(self))
            if (value := getattr(self, each.name)) != each.default or position < 3
        ]


def written_options(given: Mapping[str, Any], n_terms: int) -> dict[str, Any]:
    """Those of the arguments that are options and were not left out, checked."""
    written = {}
    for each in fields(BoostOptions):
        value, left_out = given[each.name], each.metadata["left_out"]
        if not (isinstance(value, str | None) and value == left_out):
            written[each.name] = each.metadata["check"](each.name, value)
    if "mtry" in written:
        written["mtry"] = terms_to_try(given["mtry"], n_terms)
    if written.get("random_cuts") and written.get("max_bins", True) is None:
        raise ValueError("random_cuts are drawn between bins, so max_bins cannot be None")
    return written
