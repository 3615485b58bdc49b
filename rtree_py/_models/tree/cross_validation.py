"""Choosing a tree's size by cross-validation."""

from collections.abc import Sequence as Batch
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.grow.settings import SortedTable
from ..._core.nodes.pruning import Sequence
from ..._core.nodes.store import TIE, FloatArray, IntArray
from ..._frame import Frame
from ..common.arguments import Seed, generator, whole_number
from ..common.folds import Codes, assign_folds, deal_counts, standard_error
from ..common.keywords import names_its_keywords
from ..common.running import progress_bar, run_batches, team_for, thread_count
from ..common.training import cells_of, sorted_table
from ..optimal.plan import OptimalPlan
from ..responses.base import Scoring
from .losses import checked_scoring, pruning_sequence
from .options import TreeControl, checked_control
from .plan import TreePlan
from .pruning import PruningPath, checked_tree, path_steps, penalties
from .result import TreeFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CrossValidation(PruningPath):
    """A pruning path whose `dev` is the held-out loss, summed over the folds.

    Attributes
    ----------
    se : numpy.ndarray
        The standard error of `dev`, from its spread between folds.
    best_size : int
        The smallest size at which `dev` is least.
    best_size_1se : int
        The smallest size whose `dev` is within one standard error of the least.
    root_dev : float
        The held-out loss of the root alone. As in R, `dev` at size 1 can be larger, since the
        folds' trees may keep splits at its penalty. Both choices judge size 1 by the smaller.
    """

    def __init__(
        self,
        fit: TreeFit,
        sequence: Sequence,
        steps: IntArray,
        k: FloatArray,
        scoring: Scoring,
        losses: FloatArray,
        fold_weights: FloatArray,
    ) -> None:
        losses, root_losses = losses[:, :-1], losses[:, -1:]
        super().__init__(sequence, steps, k, losses.sum(axis=0), scoring.method)
        self.se = standard_error(losses, fold_weights)
        self.root_dev = float(root_losses.sum())
        self._fit, self._scoring = fit, scoring
        self._is_root_better = (self.size == 1) & (self.dev > self.root_dev * (1 + TIE))
        judged = np.where(self._is_root_better, root_losses, losses)
        dev, se = judged.sum(axis=0), standard_error(judged, fold_weights)
        self._best = self._smallest_within(dev, dev.min())
        self._best_1se = self._smallest_within(dev, dev[self._best] + se[self._best])
        self.best_size = int(self.size[self._best])
        self.best_size_1se = int(self.size[self._best_1se])

    def _smallest_within(self, dev: FloatArray, limit: float) -> int:
        rows = np.flatnonzero(dev <= limit + TIE * abs(limit))
        return int(rows[self.size[rows].argmin()])

    @property
    def best_tree(self) -> TreeFit:
        """The tree pruned to `best_size`, by the method that was cross-validated."""
        return self._fit._with_subtree(self._sequence.subtree(self._steps[self._best]))

    @property
    def best_tree_1se(self) -> TreeFit:
        """The tree pruned to `best_size_1se`."""
        return self._fit._with_subtree(self._sequence.subtree(self._steps[self._best_1se]))

    def cp_table(self) -> pd.DataFrame:
        """rpart's table: a row per subtree from the smallest, with losses over the root's.

        `CP` is the penalty from which the subtree is the best, `nsplit` its number of splits,
        `rel error` its training loss, and `xerror` and `xstd` are `dev` and `se`. As in rpart,
        the whole tree's `CP` is the limit that it was grown to, `mindev`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> fit = rt.tree("accel ~ times", rt.datasets.load("mcycle"))
        >>> rt.cv_tree(fit, seed=1).cp_table().head(2).round(2)
             CP  nsplit  rel error  xerror  xstd
        1  0.35       0       1.00    1.01  0.11
        2  0.27       1       0.65    0.64  0.07
        """
        sequence = self._sequence
        training = sequence.losses(self._fit._response.training_loss(sequence.tree, self._scoring))
        root = training[-1] or 1.0
        floor = min([self._fit.control.mindev, *sequence.k[1:2] / root])
        columns = {
            "CP": np.where(self.k == -np.inf, floor, self.k / root),
            "nsplit": self.size - 1,
            "rel error": training[self._steps] / root,
            "xerror": self.dev / root,
            "xstd": self.se / root,
        }
        table = pd.DataFrame(columns).iloc[np.argsort(-self.k, kind="stable")]
        return table.set_axis(pd.RangeIndex(1, len(table) + 1))

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"se": self.se}

    def __repr__(self) -> str:
        name = self.method if self._scoring.costs is None else "cost"
        is_root_better = self._is_root_better[self._best_1se]
        root = f"\nThe root alone has dev {self.root_dev:.6g}." if is_root_better else ""
        return (
            f"Cross-validated {name}: best size {self.best_size}, or {self.best_size_1se} "
            f"within one standard error\n{pd.DataFrame(self._columns())}{root}"
        )

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the held-out loss against the size, with error bars and the best size marked.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.cv_tree(rt.tree("accel ~ times", rt.datasets.load("mcycle")), seed=1).plot()
        """
        from ... import _plots

        curve = self.size, self.dev, self.k
        return _plots.plot_path(
            *curve, method=self.method, se=self.se, chosen_size=self.best_size, ax=ax
        )


class FoldWork(NamedTuple):
    """What every fold needs."""

    table: SortedTable
    plan: TreePlan
    grower: TreePlan | OptimalPlan
    scoring: Scoring
    k: FloatArray  # The last is infinite, and leaves the root alone.
    size: int | None  # Of a tree that was pruned: its folds are pruned as far.
    counts: FloatArray | None
    folds: Codes | list[Codes]  # Each row's fold; or for each fold, each row's cases in it.


def score_folds(work: FoldWork, folds: Batch[int]) -> list[tuple[FloatArray, float]]:
    """For each fold, its loss at each k, and its weight."""
    return [_score_fold(work, fold) for fold in folds]


def _score_fold(work: FoldWork, fold: int) -> tuple[FloatArray, float]:
    if isinstance(work.folds, list):
        held: Any = work.folds[fold]
        counts = work.counts - held
        included = counts > 0
    else:
        held, counts = work.folds == fold, work.counts
        included = ~held
        if counts is not None:
            held = held * counts
    tree = work.grower.grow(work.table, counts, included)
    rows = work.plan.route(tree, work.table, held.astype(np.float64), held > 0)
    assert rows.weights is not None
    sequence = pruning_sequence(tree, work.plan.response, work.scoring)
    losses = sequence.losses(work.plan.response.held_out_loss(tree, rows, work.scoring))
    first = 0 if work.size is None else sequence.step_for(work.size)
    return losses[np.maximum(sequence.steps_at(work.k), first)], rows.weights.sum()


def _folds(frame: Frame, n_folds: int, rand: Any, groups: Any, seed: Seed) -> Codes | list[Codes]:
    random = generator(seed)
    if frame.counts is not None and rand is None and groups is None:
        return deal_counts(frame.counts, whole_number("K", n_folds, 2), random)
    given = None if rand is None else frame.source.labels(rand, "rand")
    grouped = None if groups is None else frame.source.labels(groups, "groups")
    return assign_folds("K", n_folds, len(frame.y), given, grouped, random)


@names_its_keywords
def cv_tree(
    fit: TreeFit,
    *,
    K: int = 10,
    rand: Any = None,
    groups: Any = None,
    seed: Seed = None,
    method: str | None = None,
    loss: Any = None,
    k: Any = None,
    control: TreeControl | None = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> CrossValidation:
    """Cross-validate a tree's pruning sequence.

    Each fold's tree is grown with the options of `fit`, where R's ``cv.tree`` uses the defaults.
    It is pruned at each k of the whole tree's sequence, and scored on the rows held out.
    The folds of an :func:`optimal_tree` are searched as it was, each with its `time_limit`.

    Parameters
    ----------
    fit : TreeFit
    K : int
        The number of folds.
    rand : column name, array or Series, optional
        The folds themselves: a label for each row of the data.
    groups : column name, array or Series, optional
        Rows with the same label stay in one fold.
    seed : int or numpy.random.Generator, optional
    method, loss : optional
        As in :func:`prune_tree`.
    k : sequence of float, optional
        The penalties to try.
    control : TreeControl, optional
        Limits for the folds' trees, in place of those of `fit`.
    num_threads : int, optional
        By default, as for `fit`.
    executor : concurrent.futures.Executor, optional
        Where to grow the folds, in place of local threads.
    progress : bool, optional

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> import rtree_py as rt
    >>> cv = rt.cv_tree(rt.tree("Species ~ .", rt.datasets.load("iris")), seed=1)
    >>> cv.best_tree.n_leaves == cv.best_size
    True
    """
    frame = checked_tree(fit)._frame_for("cv_tree")
    scoring = checked_scoring(fit._response, method, loss)
    if k is not None and (k := penalties(k)).ndim == 0:
        raise ValueError(f"k is a sequence of penalties; for the number of folds, write K={k:g}")
    options = fit._options
    if control is not None:
        options = options._replace(control=checked_control(control))
    folds = _folds(frame, K, rand, groups, seed)
    n_folds = len(folds) if isinstance(folds, list) else int(folds.max()) + 1
    sequence = pruning_sequence(fit._tree, fit._response, scoring)
    steps, k = path_steps(sequence, k)
    num_threads = fit._num_threads if num_threads is None else num_threads
    with team_for(num_threads, cells_of(frame)) as team:
        table = sorted_table(frame, team)
    plan = TreePlan.of(frame, fit._response, options)
    size = fit.n_leaves if fit._snipped else None
    grower = plan if options.search is None else OptimalPlan(plan, options.search)
    work = FoldWork(table, plan, grower, scoring, np.append(k, np.inf), size, frame.counts, folds)
    threads = thread_count(num_threads, n_folds * cells_of(frame))
    with progress_bar(progress, n_folds, "folds") as advance:
        batches = run_batches(
            score_folds, work, range(n_folds), threads=threads, executor=executor, advance=advance
        )
    losses, weights = zip(*(scored for batch in batches for scored in batch), strict=True)
    return CrossValidation(fit, sequence, steps, k, scoring, np.array(losses), np.array(weights))
