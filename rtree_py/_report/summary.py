"""What R's ``summary.tree`` says of a tree."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import log10

import numpy as np

from .._core.nodes.store import Tree
from .._frame import Schema
from .labels import printable
from .numbers import format_number, format_vector, round_significant

LINE_WIDTH = 80
QUANTILE_NAMES = ("Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max.")


@dataclass(frozen=True, repr=False)
class TreeSummary:
    """The summary of a tree, which prints as R's does.

    Attributes
    ----------
    used : list of str
        The terms that the splits use, in the order in which the node table first shows them.
    size : int
        The number of leaves.
    dev : float
        The deviance of the leaves.
    df : int
        Training rows less leaves.
    misclass : tuple of float or None
        The weight of the misclassified training rows, and of all of them. None for regression.
    residual_quantiles : tuple of float or None
        The residuals' minimum, lower quartile, median, mean, upper quartile and maximum.
    n_dropped, n_incomplete : int
        The rows dropped for missing values, and those kept with a missing predictor.
    search : tuple of str
        What the search for an optimal tree covered, and whether it finished.
    """

    call: str
    used: list[str]
    n_terms: int
    size: int
    dev: float
    df: int
    misclass: tuple[float, float] | None
    residual_quantiles: tuple[float, ...] | None
    n_dropped: int
    n_incomplete: int
    title: str
    search: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [f"{self.title} tree:", printable(self.call)]
        if len(self.used) < self.n_terms:
            lines += ["Variables actually used in tree construction:", *_name_list(self.used)]
        lines.append(f"Number of terminal nodes:  {self.size} ")
        ratio = self.dev / self.df if self.df else float("inf" if self.dev else "nan")
        mean, deviance, df = (format_number(each, 4) for each in (ratio, self.dev, self.df))
        lines.append(f"Residual mean deviance:  {mean} = {deviance} / {df} ")
        if self.misclass is not None:
            errors, total = self.misclass
            rate = format_number(errors / total, 4)
            lines.append(f"Misclassification error rate: {rate} = {errors:.10g} / {total:.10g} ")
        elif self.residual_quantiles is not None:
            lines += ["Distribution of residuals:", *_quantile_table(self.residual_quantiles)]
        if self.n_dropped:
            lines.append(f"{_rows(self.n_dropped)} dropped for missing values")
        if self.n_incomplete:
            lines.append(f"{_rows(self.n_incomplete)} kept with missing predictors")
        return "\n".join([*lines, *self.search])


def summarise(
    tree: Tree,
    schema: Schema,
    *,
    call: str,
    residual_quantiles: Sequence[float] | None,
    n_dropped: int,
    n_incomplete: int,
    snipped: bool = False,
    search: Sequence[str] = (),
) -> TreeSummary:
    terms, first_places = np.unique(tree.nodes["term"][tree.layout.preorder], return_index=True)
    used = [term for term in terms[np.argsort(first_places)].tolist() if term >= 0]
    size = int(tree.is_leaf.sum())
    misclass = None
    if tree.has_classes:
        is_wrong = np.arange(tree.value.shape[1]) != tree.majority[:, None]
        misclass = _plain(tree.ended_totals.sum(where=is_wrong)), _plain(tree.weight[0])
    return TreeSummary(
        call=f"{call}  # then pruned" if snipped else call,
        used=[schema.terms[term].name for term in used],
        n_terms=len(schema.terms),
        size=size,
        # As in R, rows that stop at a split count among the errors but not in this deviance.
        dev=float(tree.deviance[tree.is_leaf].sum()),
        df=round(tree.count[0]) - size,
        misclass=misclass,
        residual_quantiles=None if residual_quantiles is None else tuple(residual_quantiles),
        n_dropped=n_dropped,
        n_incomplete=n_incomplete,
        search=tuple(search),
        title="Classification" if tree.has_classes else tree.title,
    )


def _plain(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else float(weight)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"


def _name_list(names: list[str]) -> list[str]:
    """A character vector as R prints it."""
    if not names:
        return ["character(0)"]
    quoted = [printable(json.dumps(name, ensure_ascii=False)) for name in names]
    width, margin = max(map(len, quoted)), len(f"[{len(names)}]")
    per_line = max((LINE_WIDTH - margin) // (width + 1), 1)
    return [
        f"[{first + 1}]".rjust(margin)
        + "".join(" " + name.ljust(width) for name in quoted[first : first + per_line])
        for first in range(0, len(names), per_line)
    ]


def _quantile_table(quantiles: Sequence[float]) -> list[str]:
    rounded = round_significant(np.array(quantiles, np.float64), 4)
    largest = float(np.abs(rounded).max())
    if 0 < largest < np.inf:
        # This clears the rounding error in a mean that should be zero.
        places = round(7 - log10(largest))
        rounded = np.array([round(value, places) for value in rounded.tolist()])
    texts = format_vector(rounded, 4)
    width = max(map(len, (*texts, *QUANTILE_NAMES)))
    return ["".join(f"{text:>{width}} " for text in row) for row in (QUANTILE_NAMES, texts)]
