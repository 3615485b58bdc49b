"""From a frame to the sampler's inputs: the priors of Chipman, George and McCulloch (2010)."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.bart.inputs import ChainInputs, CodedTerm, code_terms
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
from ..responses.registry import refuse_exposure
from .options import BartOptions

# The sum of the trees is expected within this much of the centre: k prior standard deviations.
HALF_RANGE, PROBIT_HALF_RANGE = 0.5, 3.0
# The linear fit only places a vague prior, so it is kept cheap.
LINEAR_ROWS, LINEAR_COLUMNS = 5000, 200
# With fewer residual degrees of freedom, a linear fit's sigma can be far too small by chance.
LEAST_LINEAR_DF = 10
# A perfect linear fit must not put the prior at 0.
LEAST_SIGMA_SHARE = 1e-3
# In medians. The sampler finds a left child's sums by subtraction, which a heavier row would
# leave with too few digits.
LARGEST_WEIGHT = 1e8
# In medians: the most that one weight adds to the mean, so that it cannot silence the other rows.
OUTLYING_WEIGHT = 100


class Scaled(NamedTuple):
    inputs: ChainInputs
    centre: float  # What the trees' sum is added to.
    mean_weight: float  # The chains get the frame's weights over this.


def scaled_inputs(frame: Frame, options: BartOptions) -> Scaled:
    from scipy.special import chdtri, ndtri  # Here, it does not slow the import of the package.

    refuse_class_offset(frame.schema)
    refuse_exposure(frame)
    response = frame.schema.response
    if response.classes is not None and len(response.classes) != 2:
        raise ValueError(
            f"BART needs a response of numbers or of two classes, and {response.name} has "
            f"{len(response.classes)}; compare one class with the rest, or use random_forest"
            + empty_classes_hint(frame)
        )
    mean_weight = 1.0 if frame.weights is None else _mean_weight(frame.weights)
    weights = None if frame.weights is None else frame.weights / mean_weight
    values = matrix_of(frame)
    terms = code_terms(values, terms_of(frame.schema).kinds, options.num_cuts)
    shared = weights, options.num_trees, options.base, options.power
    leaf_share = 1 / (options.k * math.sqrt(options.num_trees))
    refuse_unsquarable(frame, least_range=0)  # The sampler works on a rescaled response.
    y = np.ascontiguousarray(target_of(frame), np.float64)
    if response.classes is not None:
        counts = np.ones(len(y)) if weights is None else weights
        centre = float(ndtri(((counts * y).sum() + 0.5) / (counts.sum() + 1)))
        leaf_sd = PROBIT_HALF_RANGE * leaf_share
        inputs = ChainInputs(terms, y, *shared, leaf_sd, sigma=1, probit_centre=centre)
        return Scaled(inputs, centre, mean_weight)
    low, span = float(y.min()), float(np.ptp(y))
    centre = low + span / 2
    y = (y - centre) / (span or 1)
    sigma = rough_sigma(values, terms, y, weights) or 1.0
    scale = sigma**2 * float(chdtri(options.sigma_df, options.sigma_quantile))
    leaf_sd = HALF_RANGE * leaf_share
    inputs = ChainInputs(terms, y, *shared, leaf_sd, sigma, options.sigma_df, scale, unit=span)
    return Scaled(inputs, centre, mean_weight)


def _mean_weight(weights: FloatArray) -> float:
    unit = weight_unit(weights)
    weights = weights / unit
    median = np.median(weights)
    if weights.max() > LARGEST_WEIGHT * median:
        raise ValueError(
            f"BART needs weights of at most {LARGEST_WEIGHT:g} times their median, and the largest "
            f"is {weights.max() / median:.3g} times; cap the largest, or set negligible ones to 0"
        )
    return float(np.minimum(weights, OUTLYING_WEIGHT * median).mean() * unit)


def rough_sigma(
    values: FloatArray, terms: list[CodedTerm], y: FloatArray, weights: FloatArray | None
) -> float:
    """The residual standard deviation of a linear fit; of the mean, if there are many columns."""
    weights = np.ones(len(y)) if weights is None else weights
    y = y - np.average(y, weights=weights)
    spread = math.sqrt((weights * y**2).sum() / max(len(y) - 1, 1))
    rows = np.linspace(0, len(y) - 1, min(len(y), LINEAR_ROWS)).astype(np.intp)
    width = sum((len(term.edges) - 1 if term.is_factor else 1) + term.has_missing for term in terms)
    # Where a linear fit has few rows to spare, trees do far worse than it, and a prior at its
    # sigma would have them fit the noise.
    if width > LINEAR_COLUMNS or len(rows) - 1 - width < max(width, LEAST_LINEAR_DF):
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
