"""Making a fitted tree smaller."""

from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._core.nodes.pruning import Sequence
from ..._core.nodes.store import FloatArray, IntArray
from ..common.arguments import flag, whole_number
from ..common.keywords import names_its_keywords
from ..common.read_only import ReadOnly
from ..responses.base import EPS, Scoring
from .competitors import find_node
from .losses import checked_scoring, pruning_sequence
from .result import TreeFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PruningPath(ReadOnly):
    """A sequence of nested subtrees, from :func:`prune_tree`.

    Attributes
    ----------
    size : numpy.ndarray
        Each subtree's number of leaves.
    dev : numpy.ndarray
        Its deviance, or its misclassification loss.
    k : numpy.ndarray
        The penalty per leaf from which it is the best subtree.
    method : {"deviance", "misclass"}
    """

    def __init__(
        self, sequence: Sequence, steps: IntArray, k: FloatArray, dev: FloatArray, method: str
    ) -> None:
        self.size = sequence.sizes[steps]
        self.dev = dev
        self.k = k
        self.method = method
        self._sequence = sequence
        self._steps = steps

    def _columns(self) -> dict[str, Any]:
        return {"size": self.size, "dev": self.dev, "k": self.k}

    def to_frame(self) -> pd.DataFrame:
        """A row per subtree, with the numbers of the nodes `snipped` since the next larger one.

        Examples
        --------
        >>> import rtree_py as rt
        >>> path = rt.prune_tree(rt.tree("accel ~ times", rt.datasets.load("mcycle")))
        >>> path.to_frame()["snipped"].tolist()
        [[], [6], [10], [3], [4], [5], [2], [1]]
        """
        tree = self._sequence.tree
        shown, row_of_step = np.unique(self._steps, return_inverse=True)
        rows = np.searchsorted(shown, self._sequence.steps)
        topmost = rows < np.append(rows, len(shown))[tree.layout.parent]
        nodes = tree.layout.preorder[(topmost & ~tree.is_leaf)[tree.layout.preorder]]
        snipped: list[list[int]] = [[] for _ in shown]
        for row, number in zip(rows[nodes].tolist(), tree.numbers[nodes].tolist(), strict=True):
            snipped[row].append(number)
        column = pd.Series([snipped[row] for row in row_of_step.tolist()], dtype=object)
        return pd.DataFrame(self._columns() | {"snipped": column})

    def __repr__(self) -> str:
        return f"Pruning path, by {self.method}\n{pd.DataFrame(self._columns())}"

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the loss against the size, with k along the top.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.prune_tree(rt.tree("accel ~ times", rt.datasets.load("mcycle"))).plot()
        """
        from ... import _plots

        return _plots.plot_path(self.size, self.dev, self.k, method=self.method, ax=ax)


def checked_tree(fit: object) -> TreeFit:
    if not isinstance(fit, TreeFit):
        raise TypeError(f"fit must be a tree from tree(), not {type(fit).__name__}")
    return fit


def penalties(k: Any) -> FloatArray:
    given = np.asarray(k, dtype=object)
    if given.ndim > 1 or any(isinstance(v, bool) or not isinstance(v, Real) for v in given.flat):
        raise TypeError(f"k must be a number or a sequence of numbers, not {k!r}")
    values = given.astype(np.float64)
    if values.size == 0 or np.isnan(values).any():
        raise ValueError("k must hold at least one number, and no NaN")
    return values


def path_steps(sequence: Sequence, k: FloatArray | None) -> tuple[IntArray, FloatArray]:
    """The steps and penalties of a path: those of `k`, or else all."""
    if k is None:
        return np.arange(len(sequence.k), dtype=np.int64), sequence.k.copy()
    return sequence.steps_at(k), k


@names_its_keywords
def prune_tree(
    fit: TreeFit,
    *,
    k: Any = None,
    best: int | None = None,
    newdata: Any = None,
    nwts: Any = None,
    method: str | None = None,
    loss: Any = None,
    eps: float = EPS,
) -> Any:
    """Prune a tree by its weakest links, as R's ``prune.tree`` does.

    Parameters
    ----------
    fit : TreeFit
    k : float or sequence of float, optional
        The penalty per leaf. One number gives that subtree, and a sequence a path.
    best : int, optional
        Give the smallest subtree of the sequence that has at least this many leaves.
    newdata : table, optional
        Measure the path's `dev` on these rows. The sequence is still the training one.
    nwts : column name, array or Series, optional
        The weights of the new rows.
    method : {"deviance", "misclass"}, optional
        The loss to prune by: the deviance, unless `loss` is given or the tree was grown by cost.
    loss : matrix, optional
        The cost of each error, true classes by predicted ones. It does not change the labels;
        ``tree(loss=)`` does.
    eps : float
        What a class share of 0 counts as, in the deviance of new rows.

    Returns
    -------
    TreeFit or PruningPath
        A tree for `best` or a single `k`.

    Examples
    --------
    >>> import rtree_py as rt
    >>> fit = rt.tree("accel ~ times", rt.datasets.load("mcycle"))
    >>> rt.prune_tree(fit).size
    array([8, 7, 6, 5, 4, 3, 2, 1])
    >>> rt.prune_tree(fit, best=3).n_leaves
    3
    """
    nodes = checked_tree(fit)._tree
    scoring = checked_scoring(fit._response, method, loss, eps)
    if k is not None and best is not None:
        raise ValueError("give k or best, not both")
    if nwts is not None and newdata is None:
        raise ValueError("nwts needs newdata")
    sequence = pruning_sequence(nodes, fit._response, scoring)
    k = None if k is None else penalties(k)
    if best is not None:
        return fit._with_subtree(sequence.subtree(sequence.step_for(whole_number("best", best))))
    if k is not None and k.ndim == 0:
        return fit._with_subtree(sequence.subtree(int(sequence.steps_at(k))))
    if newdata is None:
        node_loss = fit._response.training_loss(nodes, scoring)
    else:
        node_loss = fit._response.held_out_loss(nodes, fit._route(newdata, nwts), scoring)
    steps, k = path_steps(sequence, k)
    return PruningPath(sequence, steps, k, sequence.losses(node_loss)[steps], scoring.method)


@names_its_keywords
def prune_misclass(
    fit: TreeFit,
    *,
    k: Any = None,
    best: int | None = None,
    newdata: Any = None,
    nwts: Any = None,
    loss: Any = None,
    eps: float = EPS,
) -> Any:
    """:func:`prune_tree` with ``method="misclass"``.

    Examples
    --------
    >>> import rtree_py as rt
    >>> rt.prune_misclass(rt.tree("Species ~ .", rt.datasets.load("iris"))).dev
    array([  4.,   4.,   6.,  50., 100.])
    """
    return prune_tree(
        fit, k=k, best=best, newdata=newdata, nwts=nwts, method="misclass", loss=loss, eps=eps
    )


def snip_tree(fit: TreeFit, nodes: int | Iterable[int]) -> TreeFit:
    """Make leaves of the numbered `nodes`.

    Examples
    --------
    >>> import rtree_py as rt
    >>> fit = rt.tree("accel ~ times", rt.datasets.load("mcycle"))
    >>> rt.snip_tree(fit, [2, 6]).frame.index.tolist()
    [1, 2, 3, 6, 7]
    """
    tree = checked_tree(fit)._tree
    collapsed = np.zeros(len(tree.nodes), np.bool_)
    for number in nodes if np.iterable(nodes) else [nodes]:
        collapsed[find_node(tree, "nodes", number)] = True
    return fit._with_subtree(tree.collapse(collapsed))


def misclass_tree(fit: TreeFit, *, detail: bool = False) -> Any:
    """The weight of the training rows that the tree misclassifies.

    With `detail`, a Series of what each node would misclassify if it were a leaf.

    Examples
    --------
    >>> import rtree_py as rt
    >>> rt.misclass_tree(rt.tree("Species ~ .", rt.datasets.load("iris")))
    4.0
    """
    if not checked_tree(fit)._tree.has_classes:
        raise ValueError("misclass_tree needs a classification tree")
    loss = fit._response.training_loss(fit._tree, Scoring("misclass"))
    if flag("detail", detail):
        return fit._by_node(loss.passing, "misclass")
    return float(loss.ending.sum())
