"""A fitted causal forest."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from ..._core.forest.forest import OobMasks
from ..._core.nodes.store import FloatArray
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Schema, caller_scope
from ..._report import Report, format_number
from ..common.arguments import number, one_of
from ..common.dependence import Grid
from ..common.ensemble import Ensemble
from ..common.model import Rows, split_shares
from ..common.training import matrix_of
from ..forest.confidence import interval
from .effect_forest import EffectForest
from .options import CausalOptions
from .projection import project
from .study import TARGETS, Findings, Study
from .treatment import Treatment

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EARLY_DEPTHS = 4
SIGNIFICANCE = 0.05
ROWS_OF = {
    "all": "the rows",
    "treated": "the treated rows",
    "control": "the control rows",
}


class CausalFit(Ensemble):
    """A forest from :func:`causal_forest`. Its predictions are effects of the treatment.

    Its :meth:`importance` is by default "early_splits", grf's measure: a term's share of the splits
    at each of the first four depths, weighted by one over the depth squared.

    Attributes
    ----------
    num_trees, mtry, min_node_size : int
    treatment : str
        The treatment's name.
    """

    _importance_kinds = ("early_splits", "splits")

    def __init__(
        self,
        schema: Schema,
        call: str,
        training: Frame | None,
        num_threads: int | None,
        forest: EffectForest,
        options: CausalOptions,
        treatment: Treatment,
        findings: Findings,
        study: Study | None = None,
        oob_masks: OobMasks | None = None,
    ) -> None:
        super().__init__(schema, call, training, num_threads)
        self._forest, self._options, self._treatment = forest, options, treatment
        self._findings, self._study, self._oob_masks = findings, study, oob_masks
        self.num_trees, self.mtry, self.min_node_size = options[:3]
        self.treatment = treatment.name

    @property
    def classes(self) -> None:
        """None, since an effect is a number whatever the outcome."""
        return None

    @property
    def _fitted_name(self) -> str:
        return f"effect on {self._outcome_name}"

    @property
    def _outcome_name(self) -> str:
        outcome = self._schema.response
        if outcome.classes is None:
            return outcome.name
        return f"probability of {outcome.name} = {outcome.class_names[1]}"

    def _report(self) -> Report:
        found = self._findings
        size = f"{found.n_rows}" + (f", in {found.n_groups} groups" if found.n_groups else "")
        ends = dict.fromkeys(format_number(end, 3) for end in found.propensity_range)
        source = "known" if found.known_propensity else "estimated"
        fields = [
            ("Call", self.call),
            ("Outcome", self._outcome_name),
            ("Treatment", str(self._treatment)),
            ("Number of trees", str(self.num_trees)),
            ("Sample size", size),
            (
                "Expected doses" if self._treatment.is_dose else "Propensities",
                f"{' to '.join(ends)} ({source})",
            ),
        ]
        if "all" in found.averages:
            fields.append(("Average effect", self._describe_average("all")))
        else:
            fields.append(("Average effect", f"not estimated: {self._describe_overlap('all')}"))
            fields.append(("Where they overlap", self._describe_average("overlap")))
        chance = found.calibration.chance_above(signed=True)[1]
        verdict = "found" if chance < SIGNIFICANCE else "not found"
        evidence = "p < 0.001" if chance < 0.001 else f"p = {format_number(chance, 2)}"
        fields.append(("Differences in effect", verdict + f" ({evidence})" * bool(chance >= 0)))
        return Report("Causal forest", fields)

    def _describe_average(self, target: str) -> str:
        estimate, _, lower, upper = (format_number(each, 4) for each in self.average_effect(target))
        return f"{estimate} (95% interval {lower} to {upper})"

    def _describe_overlap(self, target: str) -> str:
        share = self._findings.lacking[TARGETS.index(target)]
        others = "with another dose" if self._treatment.is_dose else "in the other arm"
        return f"{share:.0%} of {ROWS_OF[target]} have almost no like rows {others}"

    def _study_for(self, purpose: str) -> Study:
        self._frame_for(purpose)
        assert self._study is not None
        return self._study

    @property
    def propensities(self) -> "pd.Series[float]":
        """Each training row's chance of treatment, or expected dose: known, or out of bag."""
        values = self._study_for("propensities").propensity
        return pd.Series(values, self._rows(None).index, name="propensity", copy=True)

    def _estimate(self, rows: Rows, with_errors: bool) -> FloatArray:
        threads = self._threads(len(rows.index) * self.num_trees)
        return self._forest.estimate(
            rows.columns.snapshot(Team()), threads, with_errors=with_errors
        )

    def _fitted(self, rows: Rows) -> FloatArray:
        effects: FloatArray = self._estimate(rows, False)[0]
        return effects

    def _present(self, fitted: FloatArray, index: "pd.Index[Any]", type: str) -> "pd.Series[float]":
        return pd.Series(fitted, index, name="effect", copy=True)

    def predict(self, newdata: Any = None) -> "pd.Series[float]":
        """The mean effect of the treatment on rows like each of these.

        Without `newdata`, for the training rows, out of bag. It is NaN where the like rows all had
        the same treatment.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> effects.predict(stores.head(3)).shape
        (3,)
        """
        rows = self._rows(newdata)
        effects = self._study_for("this").forest_effects if newdata is None else self._fitted(rows)
        return self._present(effects, rows.index, "response")

    @cached_property
    def _out_of_bag(self) -> FloatArray:
        values = matrix_of(self._frame_for("this"))
        threads = self._threads(values.shape[1] * self.num_trees)
        return self._forest.estimate(values, threads, self._oob_masks, with_errors=True)

    def predict_interval(self, newdata: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """A confidence interval for each effect that :meth:`predict` gives.

        It allows for the noise in the data, but not for the forest's smoothing, so it covers less
        often where the effect changes sharply.

        Returns
        -------
        pandas.DataFrame
            Columns `lower` and `upper`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> effects.predict_interval(stores.head(3)).columns.tolist()
        ['lower', 'upper']
        """
        level, rows = _checked_level(level), self._rows(newdata)
        effects, errors = self._out_of_bag if newdata is None else self._estimate(rows, True)
        return pd.DataFrame(interval(effects, errors, level).T, rows.index, ["lower", "upper"])

    def average_effect(self, target: str = "all", *, level: float = 0.95) -> "pd.Series[float]":
        """The doubly robust average effect, with its standard error and confidence interval.

        Parameters
        ----------
        target : {"all", "treated", "control", "overlap"}
            The rows to average over. "overlap" weights each by the variance of its treatment, so
            it counts most those that could have gone either way.
        level : float

        Returns
        -------
        pandas.Series
            `estimate`, `se`, `lower` and `upper`.

        Raises
        ------
        ValueError
            If more than 5% of the target's rows have almost no like rows to be compared with.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> found = effects.average_effect("treated")
        >>> bool(found["lower"] < 0 < found["upper"])
        True
        """
        self._require_overlap(one_of("target", target, *TARGETS))
        found = self._findings.averages[target].with_interval(_checked_level(level))
        return pd.Series({name: values[0] for name, values in found.items()}, name=target)

    def _require_overlap(self, target: str) -> None:
        if self._treatment.is_dose and target in ("treated", "control"):
            raise ValueError(
                f"target={target!r} needs a treatment of two values, and {self.treatment} is a "
                "dose; use 'all' or 'overlap'"
            )
        if target not in self._findings.averages:
            raise ValueError(
                f"the overlap is too poor for target={target!r}: {self._describe_overlap(target)}. "
                "Use target='overlap', the effect among the rows that can be compared"
            )

    def linear_projection(
        self, formula: Any = "~ 1", *, data: Any = None, target: str = "all", level: float = 0.95
    ) -> pd.DataFrame:
        """The linear function of some terms that comes closest to the effects.

        Parameters
        ----------
        formula : str
            A right side such as ``"~ age * region + I(age^2)"``. It may use any column of the
            training table. Rows that lack a term are left out, with a warning.
        data : table, optional
            The training table. A large or pickled model needs it for columns that are no terms.
        target : {"all", "overlap"}
            As in :meth:`average_effect`.
        level : float

        Returns
        -------
        pandas.DataFrame
            For each column of the model matrix: `estimate`, `se`, `lower`, `upper` and `p_value`.
            They are NaN for a column that the earlier ones determine.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> effects.linear_projection("~ Age + C(US)").index.tolist()
        ['Intercept', 'Age', 'C(US)[T.Yes]']
        """
        level, study = _checked_level(level), self._study_for("linear_projection")
        self._require_overlap(one_of("target", target, "all", "overlap"))
        found, names = project(
            study, self._frame_for("this"), formula, data, target, caller_scope()
        )
        chances = {"p_value": found.chance_above(signed=False)}
        return pd.DataFrame(found.with_interval(level) | chances, names)

    def calibration_test(self) -> pd.DataFrame:
        """Whether the out-of-bag effects predict the real ones.

        Returns
        -------
        pandas.DataFrame
            `estimate`, `se` and a one-sided `p_value` for two coefficients. That of `mean` is 1 if
            the effects are right on average. That of `differential` is 1 if their differences are
            of the right size, and a small p-value there shows that the real effects differ.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> bool(effects.calibration_test().loc["differential", "p_value"] < 0.05)
        False
        """
        found = self._findings.calibration
        columns = {"estimate": found.estimate, "se": found.se}
        columns["p_value"] = found.chance_above(signed=True)
        return pd.DataFrame(columns, ["mean", "differential"], copy=True)

    def plot(self, *, level: float = 0.95, ax: Any = None) -> "tuple[Axes, Axes]":
        """Draw the sorted out-of-bag effects with their intervals, and beside them the overlap.

        `ax` is a pair of Axes, and so is the result.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> left, right = effects.plot()
        """
        from ... import _plots

        self._frame_for("plot")
        left, right = _plots.pair_of_axes(ax)
        return self.plot_effects(level=level, ax=left), self.plot_overlap(ax=right)

    def plot_effects(self, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        """Draw the left half of :meth:`plot`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> ax = effects.plot_effects()
        """
        from ... import _plots

        effects = self._study_for("plot_effects").forest_effects
        lower, upper = self.predict_interval(level=level).to_numpy().T
        band = _plots.Band(lower, upper, level)
        target = "all" if "all" in self._findings.averages else "overlap"
        label = "average effect" + " where they overlap" * (target == "overlap")
        average = label, self.average_effect(target)["estimate"]
        return _plots.plot_sorted_effects(effects, band, average, self._fitted_name, ax)

    def plot_overlap(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the propensities of each arm, or the doses against the expected ones.

        Examples
        --------
        >>> import rtree_py as rt
        >>> stores = rt.datasets.load("carseats")
        >>> effects = rt.causal_forest("Sales ~ .", stores, treatment="Urban", seed=1)
        >>> ax = effects.plot_overlap()
        """
        from ... import _plots

        study, (name, *arms) = self._study_for("plot_overlap"), self._treatment
        if self._treatment.is_dose:
            return _plots.plot_doses(study.propensity, study.treatment, name, ax)
        names = [f"{name} = {arm}" for arm in arms]
        rows = study.propensity, study.treatment == 1, study.weights
        return _plots.plot_overlap(*rows, names, study.limits, ax)

    def _residuals(self, frame: Frame, type: str) -> NoReturn:
        raise ValueError("a causal forest has no residuals, since no row shows its own effect")

    def _importance(self, kind: str) -> FloatArray:
        trees = self._forest.trees
        terms, offsets = trees.nodes["term"], trees.nodes["offset"]
        if kind == "splits":
            return split_shares(terms, trees.n_terms)
        nodes, total = trees.starts[:-1], np.zeros(trees.n_terms)
        for depth in range(1, EARLY_DEPTHS + 1):
            nodes = nodes[offsets[nodes] > 0]
            total += split_shares(terms[nodes], trees.n_terms) / depth**2
            nodes = np.concatenate([nodes + offsets[nodes], nodes + offsets[nodes] + 1])
        return total / (float(total.sum()) or 1)

    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        threads = self._threads(len(frame.y) * self.num_trees)
        return self._forest.average(matrix_of(frame), weights, grid, threads)

    def _tree_sum(self) -> NoReturn:
        raise ValueError(
            "a causal forest's effect is a ratio of sums over its trees, so it has no Shapley "
            "values and no SQL; see importance, partial_dependence and linear_projection, or fit a "
            "tree to the effects from predict()"
        )

    def _ending_weights(self) -> NoReturn:
        self._tree_sum()


def _checked_level(level: float) -> float:
    return number("level", level, 0, 1, above=True, below=True)
