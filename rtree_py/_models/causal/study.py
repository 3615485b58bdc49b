"""What the training rows say of the effects as a whole, by doubly robust scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.nodes.store import BoolArray, FloatArray
from ..common.training import product
from .regression import Coefficients, regress

TARGETS = ("all", "treated", "control", "overlap")
# A row lacks overlap if its chance of an arm is below this share of that arm's size. With equal
# arms, that is outside 0.05 to 0.95. For a dose it is the row's variance, against the mean one.
LEAST_OVERLAP = 0.1
MOST_LACKING = 0.05  # Of a target's rows.


def arm_sizes(treatment: FloatArray, groups: NDArray[np.intp] | None) -> FloatArray:
    """How many rows, or groups, have the control; and how many the treatment."""
    arms = [treatment == 0, treatment == 1]
    return np.array(
        [arm.sum() if groups is None else len(np.unique(groups[arm])) for arm in arms], float
    )


class Findings(NamedTuple):
    """What stays of a `Study` without the rows."""

    n_rows: int
    n_groups: int | None
    known_propensity: bool
    propensity_range: FloatArray
    lacking: FloatArray  # For each target, the share of its rows that lack overlap.
    averages: dict[str, Coefficients]  # Of the targets that the data support.
    calibration: Coefficients


@dataclass(frozen=True, eq=False)
class Study:
    """`y` is the outcome less its expected value; the other arrays also have an entry per row."""

    y: FloatArray
    treatment: FloatArray
    propensity: FloatArray
    known_propensity: bool
    dose_variance: FloatArray | None
    forest_effects: FloatArray  # Out of bag.
    weights: FloatArray | None
    groups: NDArray[np.intp] | None

    @cached_property
    def w(self) -> FloatArray:
        return self.treatment - self.propensity

    @cached_property
    def effects(self) -> FloatArray:
        """Where the forest has none, the overall slope serves: the scores correct any guess.

        So it does for an impossible effect, which comes of neighbours that are all in one arm.
        """
        largest = 2 * np.ptp(self.y) if self.dose_variance is None else np.inf
        usable = abs(self.forest_effects) <= largest
        return np.where(usable, self.forest_effects, self._slope.estimate)

    @cached_property
    def _slope(self) -> Coefficients:
        return self.regress([np.ones(len(self.y)), self.w], self.y).pick(1)

    @cached_property
    def _residuals(self) -> FloatArray:
        return self.y - self.w * self.effects

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of the propensity, or of the dose's variance, in which a row has overlap."""
        if self.dose_variance is not None:
            return LEAST_OVERLAP * self.mean(self.dose_variance), np.inf
        share = self.mean(self.treatment)
        return LEAST_OVERLAP * share, 1 - LEAST_OVERLAP * (1 - share)

    @cached_property
    def _chances(self) -> FloatArray:
        """To divide by. One that is estimated to be near 0 must not let its row decide all."""
        return self.propensity if self.known_propensity else self.propensity.clip(*self.limits)

    @cached_property
    def variance(self) -> FloatArray:
        """Of each row's treatment."""
        if self.dose_variance is not None:
            return self.dose_variance.clip(*self.limits)
        return self._chances * (1 - self._chances)

    @cached_property
    def scores(self) -> FloatArray:
        """Noisy stand-ins for the rows' effects, which are right on average."""
        w = self.w if self.dose_variance is not None else self.treatment - self._chances
        return self.effects + w / self.variance * self._residuals

    @cached_property
    def most_df(self) -> float:
        """Welch's degrees of freedom for equal variances: few, if either arm is small."""
        if self.dose_variance is not None:
            return np.inf
        sizes = arm_sizes(self.treatment, self.groups)
        return float((1 / sizes).sum() ** 2 / (1 / (sizes**2 * (sizes - 1))).sum())

    def mean(self, values: FloatArray | BoolArray, among: FloatArray | None = None) -> float:
        return float(np.average(values, weights=product(self.weights, among)))

    def regress(
        self, columns: list[FloatArray], y: FloatArray, weights: FloatArray | None = None
    ) -> Coefficients:
        found = regress(np.column_stack(columns), y, product(self.weights, weights), self.groups)
        return found._replace(df=min(found.df, self.most_df))

    def lacking(self, target: str) -> float:
        """The share of the target's rows that have almost nothing to be compared with."""
        low, high = self.limits
        if target == "overlap":
            return 0.0
        if self.dose_variance is not None:
            return self.mean(self.dose_variance < low) if target == "all" else 1.0
        if target == "treated":
            return self.mean(self.propensity > high, self.treatment)
        if target == "control":
            return self.mean(self.propensity < low, 1 - self.treatment)
        return self.mean((self.propensity < low) | (self.propensity > high))

    def average(self, target: str) -> Coefficients:
        ones = np.ones(len(self.y))
        if target == "overlap":
            return self._slope
        if target == "all":
            return self.regress([ones], self.scores)
        # The other arm is weighted to resemble the target, and corrects the target's mean effect.
        inside, chance, sign = self.treatment, self.propensity, 1
        if target == "control":
            inside, chance, sign = 1 - inside, 1 - chance, -1
        odds = chance / (1 - self._chances if target == "treated" else self._chances)
        outcome = inside * self.effects + sign * self._residuals
        return self.regress([ones, inside], outcome, np.where(inside, 1, odds)).pick(1)

    def calibration(self) -> Coefficients:
        """The best linear predictor of Chernozhukov, Demirer, Duflo and Fernandez-Val (2018)."""
        mean = self.mean(self.effects)
        return self.regress([self.w * mean, self.w * (self.effects - mean)], self.y)

    def findings(self) -> Findings:
        lacking = np.array([self.lacking(target) for target in TARGETS])
        supported = [
            each for each, share in zip(TARGETS, lacking, strict=True) if share <= MOST_LACKING
        ]
        return Findings(
            len(self.y),
            None if self.groups is None else int(self.groups.max()) + 1,
            self.known_propensity,
            np.array([self.propensity.min(), self.propensity.max()]),
            lacking,
            {target: self.average(target) for target in supported},
            self.calibration(),
        )
