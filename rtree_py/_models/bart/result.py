"""A sample from BART's posterior."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.bart.draws import merge_draws
from ..._core.data.columns import Columns
from ..._core.nodes.store import FloatArray, IntArray, Trees
from ..._core.nodes.tree_sum import TreeSum
from ..._core.predict.predict import sum_leaves
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Schema
from ..._report import Report, format_number
from ..common.arguments import number, one_of
from ..common.dependence import Grid, average_leaves, average_linked, mean_offset
from ..common.ensemble import Ensemble
from ..common.model import Rows, split_shares
from ..common.running import run_batches
from ..common.saved_trees import needs_refit
from .options import BartOptions
from .summaries import mixture_quantile, split_r_hat

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOVES = ("grow", "prune", "change")
# A summary of the draws holds them for at most this many rows at a time on each thread.
ROWS_AT_ONCE = 512
LARGEST_R_HAT = 1.1  # Gelman and Rubin's usual limit.


class Posterior(NamedTuple):
    """What a fit holds besides its trees and options."""

    centre: float  # A draw is this plus the sum of its trees.
    trace: FloatArray  # Chains by sweeps: sigma, or for probit the training error rate.
    moves: IntArray  # Proposed and accepted, by MOVES.
    n_rows: int
    mean_weight: float


def _describe_r_hat(r_hat: float) -> str:
    if np.isnan(r_hat):
        return "unknown, since there are too few draws"
    if r_hat <= LARGEST_R_HAT:
        return f"{r_hat:.3f}"
    return f"{r_hat:.3f}: the sample has not converged; raise burn_in and num_draws"


class BartFit(Ensemble):
    """The draws from :func:`bart`: the first chain's, then the second's, and so on."""

    _importance_kinds = ("splits",)
    _band_level = 0.9

    def __init__(
        self,
        schema: Schema,
        call: str,
        training: Frame | None,
        num_threads: int | None,
        trees: Trees,
        options: BartOptions,
        posterior: Posterior,
        node_weights: FloatArray | None = None,
    ) -> None:
        super().__init__(schema, call, training, num_threads)
        self._trees = trees
        self._options = options
        self._posterior = posterior
        self._node_weights = node_weights  # A file of format version 1 has none.

    @property
    def num_trees(self) -> int:
        """The trees in each draw."""
        return self._options.num_trees

    @property
    def num_draws(self) -> int:
        """The draws kept, from all chains together."""
        return len(self._trees) // self.num_trees

    @property
    def trace(self) -> FloatArray:
        """Chains by sweeps, burn-in included: sigma, or for classes the training error rate."""
        return self._posterior.trace.copy()

    @property
    def _kept_trace(self) -> FloatArray:
        return self._posterior.trace[:, self._options.kept_sweeps()]

    @property
    def sigma(self) -> FloatArray | None:
        """Each draw's error standard deviation, for a row of weight 1; None for classes."""
        return self._kept_trace.ravel() if self.classes is None else None

    @property
    def r_hat(self) -> float:
        """The split R-hat of the kept :attr:`trace`. It nears 1 as the chains come to agree."""
        return split_r_hat(self._kept_trace)

    @property
    def acceptance(self) -> "pd.Series[float]":
        """The share of the grow, prune and change proposals that were accepted."""
        proposed, accepted = self._posterior.moves
        return pd.Series(accepted / np.maximum(proposed, 1), MOVES, name="acceptance")

    def _report(self) -> Report:
        options, kept = self._options, self._kept_trace
        low, high = (format_number(end, 4) for end in np.quantile(kept, [0.05, 0.95]))
        traced = f"{format_number(kept.mean(), 4)} (90% interval {low} to {high})"
        chains = f"{options.num_chains} chain" + "s" * (options.num_chains > 1)
        thinned = f", one sweep in {options.thin}" * (options.thin > 1)
        n_leaves = (len(self._trees.nodes) / len(self._trees) + 1) / 2
        rates = (f"{move} {rate:.1%}" for move, rate in self.acceptance.items())
        fields = [
            ("Call", self.call),
            ("Type", self._describe_type()),
            ("Sample size", str(self._posterior.n_rows)),
            ("Number of terms", str(len(self.terms))),
            ("Number of trees", f"{self.num_trees}, with {n_leaves:.2f} leaves on average"),
            ("Draws", f"{self.num_draws} from {chains}, burn-in {options.burn_in}{thinned}"),
            ("Acceptance", ", ".join(rates)),
            (self._traced_name.capitalize(), traced),
            (f"R-hat of {self._traced_name}", _describe_r_hat(self.r_hat)),
        ]
        return Report("Bayesian additive regression trees", fields)

    def _describe_type(self) -> str:
        if self.classes is None:
            return "Regression"
        return f"Classification (probit of {self._schema.response.name} = {self.classes[1]})"

    @property
    def _traced_name(self) -> str:
        return "sigma" if self.classes is None else "training error"

    @cached_property
    def _mean_trees(self) -> Trees:
        return merge_draws(self._trees, self.num_trees)

    def _tree_sum(self) -> TreeSum:
        trees, link = self._mean_trees, "identity" if self.classes is None else "probit"
        start = np.array([self._posterior.centre])
        return TreeSum(trees, trees.nodes["cut"], start=start, link=link)

    def _ending_weights(self) -> FloatArray:
        """The share of the training rows that pass through each node of `_mean_trees`."""
        if self._node_weights is None:
            raise needs_refit("explaining a prediction", "the nodes' weights")
        return self._node_weights

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_mean_trees"}

    def _draw_numbers(self) -> IntArray:
        return np.arange(self.num_draws, dtype=np.int64).repeat(self.num_trees)

    def _draws(self, columns: Columns, threads: int) -> FloatArray:
        """Draws by rows, without offsets: values, or the second class's probabilities."""
        return self._linked(sum_leaves(self._trees, columns, threads, outputs=self._draw_numbers()))

    def _linked(self, sums: FloatArray) -> FloatArray:
        """Turn the trees' sums into draws, in place."""
        sums += self._posterior.centre
        if self.classes is not None:
            from scipy.special import ndtr

            ndtr(sums, out=sums)
        return sums

    def _summarise(self, rows: Rows, summary: Callable[[FloatArray, slice], Any]) -> FloatArray:
        """Join ``summary(draws, part)`` over parts of the rows; `draws` is rows by draws."""
        threads = self._threads(np.inf)
        size = min(len(rows.index) // threads + 1, ROWS_AT_ONCE)

        def summarise(values: FloatArray, firsts: Sequence[int]) -> list[FloatArray]:
            results = []
            for first in firsts:
                part = slice(first, min(first + size, len(rows.index)))
                draws = self._draws(Columns(values[:, part], part.stop - first), 1)
                results.append(summary(np.ascontiguousarray(draws.T), part))
            return results

        firsts = range(0, max(len(rows.index), 1), size)
        values = rows.columns.snapshot(Team())
        batches = run_batches(summarise, values, firsts, threads=threads)
        return np.concatenate([part for batch in batches for part in batch])

    def _fitted(self, rows: Rows) -> FloatArray:
        if self.classes is not None:
            second = self._summarise(rows, lambda draws, _: draws.mean(axis=1))
            return np.column_stack([1 - second, second])
        sums = sum_leaves(self._mean_trees, rows.columns, self._threads(np.inf))
        fitted: FloatArray = sums[0] + self._posterior.centre
        return rows.shifted(fitted)

    def predict(self, newdata: Any = None, type: str | None = None) -> Any:
        """The posterior mean for new rows, or the training rows.

        Parameters
        ----------
        newdata : table, optional
        type : {"response", "class", "prob"}, optional
            By default values, or class labels. "prob" gives each class's probability.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            On the index of the rows.

        Examples
        --------
        >>> import rtree_py as rt
        >>> iris = rt.datasets.load("iris")
        >>> sample = rt.bart("Species == 'setosa' ~ .", iris, seed=1)
        >>> sample.predict(iris.iloc[[0, 70]]).tolist()
        [True, False]
        """
        type = self._prediction_type(type)
        rows = self._rows(newdata)
        return self._present(self._fitted(rows), rows.index, type)

    def predict_draws(self, newdata: Any = None) -> FloatArray:
        """Every draw's fit: values without noise, or the second class's probabilities.

        Parameters
        ----------
        newdata : table, optional

        Returns
        -------
        numpy.ndarray
            Draws by rows.

        Examples
        --------
        >>> import rtree_py as rt
        >>> sample = rt.bart("accel ~ times", rt.datasets.load("mcycle"), seed=1)
        >>> sample.predict_draws({"times": [10, 20, 30]}).shape
        (1000, 3)
        """
        rows = self._rows(newdata)
        draws = self._draws(rows.columns, self._threads(np.inf))
        if rows.offset is not None:
            draws += rows.offset
        return draws

    def predict_interval(
        self,
        newdata: Any = None,
        *,
        level: float = 0.9,
        kind: str | None = None,
        weight: float | None = None,
    ) -> pd.DataFrame:
        """A central posterior interval for each row.

        Parameters
        ----------
        newdata : table, optional
        level : float
            The probability inside the interval.
        kind : {"prediction", "credible"}, optional
            "prediction" is for a new response, noise included, and is the default for regression.
            "credible" is for the mean, or for the second class's probability.
        weight : float, optional
            The precision of the new responses, on the scale of the fit's `weights`. By default new
            rows have the mean weight, and the training rows their own.

        Returns
        -------
        pandas.DataFrame
            Columns `lower` and `upper`, on the index of the rows.

        Examples
        --------
        >>> import rtree_py as rt
        >>> sample = rt.bart("accel ~ times", rt.datasets.load("mcycle"), seed=1)
        >>> band = sample.predict_interval({"times": [20]}, kind="credible")
        >>> bool(band.lower[0] < -110 < band.upper[0])
        True
        """
        tail = (1 - number("level", level, 0, 1, above=True, below=True)) / 2
        sigma = self.sigma
        if kind is None:
            kind = "credible" if sigma is None else "prediction"
        one_of("kind", kind, "prediction", "credible")
        if kind == "prediction" and sigma is None:
            raise ValueError("kind='prediction' needs a response of numbers; use kind='credible'")
        if kind == "credible" and weight is not None:
            raise ValueError("weight sets the noise of a new response, so needs kind='prediction'")
        rows = self._rows(newdata)
        if kind == "credible" or sigma is None:
            ends = self._summarise(rows, lambda draws, _: np.quantile(draws, [tail, 1 - tail], 1).T)
        else:
            roots = np.sqrt(self._noise_weights(rows, newdata is None, weight))[:, None]

            def with_noise(draws: FloatArray, part: slice) -> FloatArray:
                draws *= roots[part]
                lower = mixture_quantile(draws, sigma, tail)
                upper = -mixture_quantile(-draws, sigma, tail)
                return np.column_stack([lower, upper]) / roots[part]

            ends = self._summarise(rows, with_noise)
        if rows.offset is not None:
            ends += rows.offset[:, None]
        return pd.DataFrame(ends, rows.index, ["lower", "upper"], copy=False)

    def _noise_weights(self, rows: Rows, training: bool, weight: float | None) -> FloatArray:
        if weight is not None:
            return np.full(len(rows.index), number("weight", weight, 0, above=True))
        if training and self._training is not None and self._training.weights is not None:
            return self._training.weights
        return np.full(len(rows.index), self._posterior.mean_weight)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each chain's :attr:`trace`, with the burn-in shaded.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.bart("accel ~ times", rt.datasets.load("mcycle"), num_chains=2).plot()
        """
        from ... import _plots

        trace, burn_in = self._posterior.trace, self._options.burn_in
        return _plots.plot_trace(trace, burn_in=burn_in, ylabel=self._traced_name, ax=ax)

    def _importance(self, kind: str) -> FloatArray:
        return split_shares(self._trees.nodes["term"], self._trees.n_terms)

    def _averaging_weights(self, frame: Frame) -> FloatArray | None:
        """A precision, unlike a weight for classes, does not make a row stand for more rows."""
        return None if self.classes is None else frame.weights

    def _average_draws(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        def link(sums: FloatArray, part: slice) -> FloatArray:
            return self._linked(sums.copy()).T

        outputs, threads = self._draw_numbers(), self._threads(np.inf)
        draws = average_linked(self._trees, outputs, link, frame, weights, grid, threads)
        return draws + mean_offset(frame, weights)

    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        if self.classes is not None:
            second = self._average_draws(frame, weights, grid).mean(axis=1)
            return np.column_stack([1 - second, second])
        threads = self._threads(np.inf)
        trees = self._mean_trees
        sums = average_leaves(trees, frame, weights, grid, trees.nodes["cut"], threads=threads)
        return sums[:, 0] + self._posterior.centre + mean_offset(frame, weights)
