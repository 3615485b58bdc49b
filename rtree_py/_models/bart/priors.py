"""From a frame to the sampler's problem: the priors of Chipman, George and McCulloch (2010)."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.bart.inputs import CodedTerm, Problem, code_terms
from ..._core.nodes.store import FloatArray
from ..._frame import Frame
from ..common.training import (
    empty_classes_hint,
    matrix_of,
    refuse_class_offset,
    refuse_unsquarable,
    target_of,
    terms_of,
    weight_unit,
)
from .options import BartOptions

# The sum of the trees is expected within this much of the centre: k prior standard deviations.
HALF_RANGE, PROBIT_HALF_RANGE = 0.5, 3.0
# The linear fit only places a vague prior, so it is kept cheap.
LINEAR_ROWS, LINEAR_COLUMNS = 5000, 200
# A perfect linear fit must not put the prior at 0.
LEAST_SIGMA_SHARE = 1e-3


class Scaled(NamedTuple):
    problem: Problem
    centre: float  # What the trees' sum is added to.
    mean_weight: float  # The problem's weights are the frame's over this.


def scaled_problem(frame: Frame, options: BartOptions) -> Scaled:
    from scipy.special import chdtri, ndtri  # Here, it does not slow the import of the package.

    refuse_class_offset(frame.schema)
    response = frame.schema.response
    if response.classes is not None and len(response.classes) != 2:
        raise ValueError(
            f"BART needs a response of numbers or of two classes, and {response.name} has "
            f"{len(response.classes)}; compare one class with the rest, or use random_forest"
            + empty_classes_hint(frame)
        )
    weights, mean_weight = frame.weights, 1.0
    if weights is not None:
        unit = weight_unit(weights)
        mean_weight = float((weights / unit).mean() * unit)
        weights = weights / mean_weight
    values = matrix_of(frame)
    terms = code_terms(values, terms_of(frame.schema).kinds, options.num_cuts)
    shared = weights, options.num_trees, options.base, options.power
    leaf_share = 1 / (options.k * math.sqrt(options.num_trees))
    refuse_unsquarable(frame, least_range=0)  # The sampler works on a rescaled response.
    y = np.ascontiguousarray(target_of(frame), np.float64)
    if response.classes is not None:
        centre = float(ndtri((y.sum() + 0.5) / (len(y) + 1)))
        leaf_sd = PROBIT_HALF_RANGE * leaf_share
        problem = Problem(terms, y, *shared, leaf_sd, sigma=1, probit_centre=centre)
        return Scaled(problem, centre, mean_weight)
    low, span = float(y.min()), float(np.ptp(y))
    centre = low + span / 2
    y = (y - centre) / (span or 1)
    sigma = rough_sigma(values, terms, y, weights) or 1.0
    scale = sigma**2 * float(chdtri(options.sigma_df, options.sigma_quantile))
    leaf_sd = HALF_RANGE * leaf_share
    problem = Problem(terms, y, *shared, leaf_sd, sigma, options.sigma_df, scale, unit=span)
    return Scaled(problem, centre, mean_weight)


def rough_sigma(
    values: FloatArray, terms: list[CodedTerm], y: FloatArray, weights: FloatArray | None
) -> float:
    """The residual standard deviation of a linear fit; of the mean, if there are many columns."""
    weights = np.ones(len(y)) if weights is None else weights
    y = y - np.average(y, weights=weights)
    spread = math.sqrt((weights * y**2).sum() / max(len(y) - 1, 1))
    rows = np.linspace(0, len(y) - 1, min(len(y), LINEAR_ROWS)).astype(np.intp)
    width = sum((len(term.edges) - 1 if term.is_factor else 1) + term.has_missing for term in terms)
    if width > min(LINEAR_COLUMNS, len(rows) - 2):
        return spread
    columns = [np.ones(len(rows))]
    for term in terms:
        columns += _linear_columns(values[term.position, rows], term)
    roots = np.sqrt(weights[rows])
    design, target = (np.array(columns) * roots).T, y[rows] * roots
    coefficients, _, rank, _ = np.linalg.lstsq(design, target, rcond=None)
    sigma = math.sqrt(((target - design @ coefficients) ** 2).sum() / (len(rows) - rank))
    # The last digits depend on the linear algebra library and its threads; a seed's chain must not.
    return max(float(f"{sigma:.4g}"), LEAST_SIGMA_SHARE * spread)


def _linear_columns(column: FloatArray, term: CodedTerm) -> list[FloatArray]:
    missing = [np.isnan(column).astype(np.float64)] * term.has_missing
    if term.is_factor:
        return [(column == level).astype(np.float64) for level in term.edges[1:]] + missing
    finite = np.isfinite(column)
    column = np.where(finite, column, 0.0)
    column /= np.abs(column).max() or 1
    column -= finite * column.sum() / max(finite.sum(), 1)
    return [column / (np.abs(column).max() or 1), *missing]
