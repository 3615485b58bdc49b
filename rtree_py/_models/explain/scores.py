"""Which of a model's sums of trees stands for a class, and on what scale."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.nodes.store import FloatArray
from ..._core.nodes.tree_sum import TreeSum
from ..._frame import Schema
from .explanation import Explanation
from .shapley import shapley_values

NUMBER_SCALES = {
    "log": "log of the predicted",
}
CLASS_SCALES = {
    "identity": "probability",
    "logit": "log-odds",
    "probit": "probit",
    "softmax": "score",
}


def explain_rows(
    model: TreeSum,
    weights: NDArray[Any],
    schema: Schema,
    index: "pd.Index[Any]",
    columns: FloatArray,
    target: Any,
    num_threads: int | None,
    progress: bool | None,
) -> Explanation:
    """`columns` is terms by rows, with any offset as the last term."""
    classes, name = explained_classes(model, schema), schema.response.prediction_name
    if target is None and classes is not None:
        if len(classes) > 2:
            raise ValueError(f"say which class to explain, such as target={classes[-1]!r}")
        target = classes[-1]
    position = 0 if target is None else schema.response.class_position(target, classes)
    score, n_terms = min(position, model.n_scores - 1), len(schema.terms)
    values = np.zeros_like(columns)
    base = shapley_values(model, weights, score, columns, values, num_threads, progress)
    values[n_terms:] = columns[n_terms:]
    if model.link == "rate" and schema.has_offset:  # The base is for an exposure of 1.
        exposure = np.exp(columns[n_terms])
        values *= exposure
        values[n_terms] = base * (exposure - 1)
    if classes is None:
        scale = f"{NUMBER_SCALES.get(model.link, 'predicted')} {name}"
        return Explanation(schema, index, columns, values, base, None, scale)
    if position == 0 and model.n_scores < len(classes):  # The one score is the second class's.
        base = (model.link == "identity") - base
        np.subtract(0.0, values, out=values)
    scale = f"{CLASS_SCALES[model.link]} of {name} = {classes[position]}"
    return Explanation(schema, index, columns, values, base, classes[position], scale)


def explained_classes(model: TreeSum, schema: Schema) -> tuple[Any, ...] | None:
    return schema.response.classes or ((0, 1) if model.link == "logit" else None)


def mean_absolute_values(
    model: TreeSum,
    weights: NDArray[Any],
    columns: FloatArray,
    row_weights: FloatArray | None,
    num_threads: int | None,
) -> FloatArray:
    """For each term, averaged over the rows and over any classes."""
    total = np.zeros(len(columns))
    for score in range(model.n_scores):
        values = np.zeros_like(columns)
        shapley_values(model, weights, score, columns, values, num_threads, None)
        total += [np.average(np.abs(each), weights=row_weights) for each in values]
    return total / model.n_scores
