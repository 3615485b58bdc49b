"""What the four kinds of fitted model share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..._core.data.columns import Columns
from ..._core.nodes.store import FloatArray, largest_class
from ..._frame import Frame, Schema
from ..._report import Report
from .arguments import one_of, optional_whole_number
from .dependence import Grid, make_grid
from .read_only import ReadOnly
from .running import thread_count
from .saved_form import write_model
from .training import row_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(slots=True)
class Rows:
    """Coded rows to predict."""

    columns: Columns
    index: "pd.Index[Any]"
    offset: FloatArray | None

    def shifted(self, fitted: FloatArray) -> FloatArray:
        """Add any offset, along the last axis."""
        return fitted if self.offset is None else fitted + self.offset


class Model(ReadOnly, ABC):
    """A fitted model.

    Attributes
    ----------
    call : str
        The call that fitted it.
    """

    # The first is the default.
    _importance_kinds: ClassVar[tuple[str, ...]] = ("impurity", "splits")

    def __init__(
        self, schema: Schema, call: str, training: Frame | None, num_threads: int | None
    ) -> None:
        self.call = call
        self._schema = schema
        self._training = training  # A loaded model has none.
        self._num_threads = num_threads

    @property
    def formula(self) -> str:
        """The formula, as it was given."""
        return self._schema.formula

    @property
    def terms(self) -> list[str]:
        """The predictors' names."""
        return [term.name for term in self._schema.terms]

    @property
    def classes(self) -> list[Any] | None:
        """The response's classes; None for regression."""
        classes = self._schema.response.classes
        return None if classes is None else list(classes)

    @abstractmethod
    def _fitted(self, rows: Rows) -> FloatArray:
        """Values on the response's scale, offsets included; or rows by classes of probabilities."""

    @abstractmethod
    def _importance(self, kind: str) -> FloatArray:
        """A value for each term."""

    @abstractmethod
    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        """The mean of the rows' fits at each point."""

    def _threads(self, cells: float) -> int:
        return thread_count(self._num_threads, cells)

    def _frame_for(self, purpose: str) -> Frame:
        if self._training is None:
            raise ValueError(
                f"{purpose} needs the training rows, which this model does not keep: it was "
                "loaded from a file, taken from a forest, or measured on new data"
            )
        return self._training

    def _rows(self, newdata: Any) -> Rows:
        """The new data's rows, or without any, the training rows."""
        rows = (
            self._frame_for("predicting without newdata")
            if newdata is None
            else self._schema.code(newdata)
        )
        index = rows.index.view()  # Or naming a result's index would rename the table's.
        return Rows(Columns(rows.columns, len(rows.index)), index, rows.offset)

    def _prediction_type(self, type: str | None, *others: str) -> str:
        """Check `type`, which may also be one of `others`."""
        own = ("response",) if self._schema.response.classes is None else ("class", "prob")
        if type is None or type == "response":
            return own[0]
        if type in ("class", "prob") and type not in own + others:
            raise ValueError(
                f"type={type!r} needs a response of classes, and {self._schema.response.name} "
                "holds numbers; to classify, write factor() around it"
            )
        return one_of("type", type, *own, *others)

    def _present(
        self, fitted: FloatArray, index: "pd.Index[Any]", type: str
    ) -> "pd.Series[Any] | pd.DataFrame":
        """Wrap values, or class probabilities, as `predict` returns them."""
        response = self._schema.response
        if fitted.ndim == 1:
            return pd.Series(fitted, index, name=response.name, copy=False)
        if type != "class":
            return pd.DataFrame(fitted, index, response.class_index(), copy=False)
        positions = largest_class(fitted)
        positions[np.isnan(fitted[:, 0])] = -1
        return pd.Series(response.labels(positions), index, name=response.name, copy=False)

    def importance(self, kind: str | None = None) -> "pd.Series[float]":
        """How much each term matters, largest first.

        Parameters
        ----------
        kind : {"impurity", "splits", "permutation"}, optional
            "impurity" is the loss that the term's splits remove, the default for a tree and for
            boosting. "splits" is the term's share of all splits, and BART's only kind.
            "permutation" is a forest's default: the rise in out-of-bag error when the term is
            shuffled, which does not favour terms with many values.

        Returns
        -------
        pandas.Series
            Indexed by term, and named after the kind.

        Examples
        --------
        >>> import rtree_py as rt
        >>> rt.tree("Species ~ .", rt.datasets.load("iris")).importance().round(1)
        Petal.Length    211.1
        Petal.Width      95.7
        Sepal.Length      4.7
        Sepal.Width       0.0
        Name: impurity, dtype: float64
        """
        kinds = self._importance_kinds
        kind = one_of("kind", kinds[0] if kind is None else kind, *kinds)
        values = pd.Series(self._importance(kind), self.terms, np.float64, kind, copy=True)
        return values.sort_values(ascending=False, kind="stable")

    def partial_dependence(
        self,
        terms: str | Sequence[str],
        *,
        grid: int | Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    ) -> "pd.Series[Any] | pd.DataFrame":
        """The average prediction over all training rows, with one or two terms set to each value.

        Parameters
        ----------
        terms : str or pair of str
        grid : int, sequence or dict, optional
            The most points for a term of numbers (50 for one term, 20 for two), which are spread
            over its quantiles. Or the values themselves; for two terms, a dict of them.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            Indexed by the terms' values. For classes, a column of probabilities for each.

        Examples
        --------
        >>> import rtree_py as rt
        >>> fit = rt.tree("accel ~ times", rt.datasets.load("mcycle"))
        >>> fit.partial_dependence("times", grid=[10, 20]).round(1).tolist()
        [-4.4, -114.7]
        """
        frame = self._frame_for("partial_dependence")
        points = make_grid(frame, terms, grid)
        weights = self._averaging_weights(frame)
        return self._present(self._average(frame, weights, points), points.index, "prob")

    def _averaging_weights(self, frame: Frame) -> FloatArray | None:
        return row_weights(frame)

    def plot_importance(
        self, kind: str | None = None, *, top: int | None = 20, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the `top` terms of :meth:`importance` as bars.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.tree("medv ~ .", rt.datasets.load("boston")).plot_importance()
        """
        from ... import _plots

        top = optional_whole_number("top", top)
        return _plots.plot_importance(self.importance(kind), top=top, ax=ax)

    def plot_partial_dependence(
        self,
        terms: str | Sequence[str],
        *,
        grid: int | Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw :meth:`partial_dependence`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.tree("medv ~ .", rt.datasets.load("boston")).plot_partial_dependence("lstat")
        """
        from ... import _plots

        table = self.partial_dependence(terms, grid=grid).sort_index()
        if isinstance(table, pd.DataFrame):
            table = table.rename_axis(columns=self._schema.response.name)
        return _plots.plot_partial_dependence(table, ax=ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without its training rows, to exactly this path; see :func:`load`.

        A file that is already there is replaced only once the new one is complete.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import rtree_py as rt
        >>> fit = rt.tree("accel ~ times", rt.datasets.load("mcycle"))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fit.save(pathlib.Path(folder, "mcycle.rtree"))
        """
        write_model(path, self, self._schema, self.call)


class Ensemble(Model):
    """A model of many trees, which prints as a report."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __repr__(self) -> str:
        return str(self._report())

    def _repr_html_(self) -> str:
        return self._report().html()

    def _by_num_trees(self, values: FloatArray, name: str) -> "pd.Series[float]":
        index = pd.RangeIndex(1, len(values) + 1, name="num_trees")
        return pd.Series(values, index, name=name, copy=True)


def sum_by_term(terms: Any, values: FloatArray | None, n_terms: int) -> FloatArray:
    """Total the nodes' `values` by the term that they split on."""
    return np.bincount(terms + 1, values, n_terms + 1)[1:].astype(np.float64)


def split_shares(terms: Any, n_terms: int) -> FloatArray:
    """Each term's share of the splits, given every node's term."""
    counts = sum_by_term(terms, None, n_terms)
    return counts / max(float(counts.sum()), 1)
