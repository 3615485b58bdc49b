"""Prediction intervals from held-out residuals.

A second, small boosted model learns how large the residuals are. Each residual is divided by the
size expected of it, by a fit that did not see it, and an interval is two quantiles of those ratios
times a new row's expected size: normalised conformal prediction (Papadopoulos et al., 2008).
"""

from typing import NamedTuple

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.boost.losses.loss import Loss
from ..._core.boost.losses.observed import Observed
from ..._core.boost.losses.registry import LOSSES
from ..._core.data.columns import Columns
from ..._core.grow.settings import Terms
from ..._core.nodes.store import FloatArray
from ..common.folds import Codes
from .choosing import choose, even_folds, or_constant
from .folds import Folds, HeldOut, Runner
from .options import BoostOptions
from .problem import Problem, Sample

MOST_RESIDUALS = 20_000  # They fix a 90% interval's coverage to a fifth of a point.
MOST_RATIOS, SIZE_FOLDS = 2001, 4
WILDEST = 0.99  # Sizes are capped at this quantile, so that a few outliers do not set them all.
SIZE_LOSS = LOSSES["poisson"](0, 0.0)  # It fits a positive mean, and allows zeros.
SIZE_OPTIONS = BoostOptions(
    interaction_depth=3, bag_fraction=0.8, min_bucket=20, l2=10, max_bins=63
)


class Spread(NamedTuple):
    log_size: Boosted
    ratios: FloatArray  # Evenly spaced quantiles, from the least to the greatest.

    def bounds(
        self, loss: Loss, scores: FloatArray, columns: Columns, level: float, threads: int
    ) -> FloatArray:
        """Rows by their two bounds."""
        log_sizes = self.log_size.scores(columns, _prior(loss, scores), len(self.log_size), threads)
        # A new ratio is as likely to fall in any of the gaps between the known ones, or beyond.
        places = np.array([1 - level, 1 + level]) / 2 * (len(self.ratios) + 1) - 1
        ratios = np.interp(places, np.arange(len(self.ratios)), self.ratios)
        sizes = SIZE_LOSS.inverse_link(log_sizes)
        bounds: FloatArray = loss.inverse_link(scores)[:, None] + sizes[:, None] * ratios
        return np.maximum(bounds, 0) if loss.link == "log" else bounds


class Residuals(NamedTuple):
    sample: Sample  # Its response is the residual, and its offset the prior log size.
    groups: Codes | None

    @classmethod
    def of(cls, held: HeldOut, loss: Loss, groups: Codes | None) -> "Residuals":
        """They keep their own copy of the rows."""
        observed = held.sample.observed
        rows = np.random.default_rng(0).permutation(len(observed.y))[:MOST_RESIDUALS]
        residuals = observed.y - loss.inverse_link(held.scores)
        observed = Observed(residuals, observed.weights, _prior(loss, held.scores))
        if groups is not None and held.positions is not None:
            groups = np.unique(groups[held.positions[rows]], return_inverse=True)[1]
        return cls(Sample(held.sample.values, observed).take(rows), groups)

    def spread(self, terms: Terms, num_threads: int | None) -> Spread:
        observed, groups = self.sample.observed, self.groups
        if len(observed.y) < 2:
            raise ValueError("predict_interval needs at least two rows that were held out")
        sizes = np.abs(observed.y)
        sizes = np.minimum(sizes, observed.quantile(sizes, WILDEST) or np.inf)
        unit = observed.mean(sizes) or 1.0
        sample = self.sample._replace(observed=observed._replace(y=sizes / unit))
        problem = Problem(sample, terms, SIZE_LOSS, None, 1 / observed.typical_weight)
        folds = Folds(problem, even_folds(sizes, groups, SIZE_FOLDS, np.random.default_rng(0)), 0)
        chosen = choose(folds, [SIZE_OPTIONS], 0.1, Runner(num_threads))
        chosen = or_constant(chosen, problem, groups)
        held = observed.take(chosen.held_out.positions)
        ratios = held.y / SIZE_LOSS.inverse_link(chosen.held_out.scores)
        count = min(len(ratios), MOST_RATIOS)
        quantiles = held.quantiles(ratios, (np.arange(count) + 0.5) / count)
        return Spread(chosen.boosted.first(int(chosen.held_out.losses.argmin()) + 1), quantiles)


def _prior(loss: Loss, scores: FloatArray) -> FloatArray | None:
    """Counts and amounts spread at least as the root of their mean, which includes any offset."""
    return scores[0] / 2 if loss.link == "log" else None
