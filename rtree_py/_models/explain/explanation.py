"""The reasons for some rows' predictions."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._core.nodes.store import FloatArray
from ..._frame import Schema, Term
from ..._report import format_number
from ..common.arguments import optional_whole_number
from ..common.read_only import ReadOnly

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Explanation(ReadOnly):
    """Shapley values, from a model's ``explain``.

    Attributes
    ----------
    base : float
        The mean prediction over the training rows, without any offset.
    target : class label or None
        The class that is explained.
    scale : str
        What the values measure, such as "probability of Status = bad".
    """

    def __init__(
        self,
        schema: Schema,
        index: "pd.Index[Any]",
        columns: FloatArray,
        values: FloatArray,
        base: float,
        target: Any,
        scale: str,
    ) -> None:
        """`columns` and `values` are terms by rows, with any offset as the last term."""
        self._schema, self._index, self._columns = schema, index, columns
        self._terms = list(schema.terms)
        if schema.has_offset:
            self._terms.append(Term(" + ".join(each.name for each in schema.offsets)))
        self.base, self.target, self.scale = base, target, scale
        self._frame = pd.DataFrame(values.T, index, [term.name for term in self._terms], copy=False)

    @property
    def values(self) -> pd.DataFrame:
        """Rows by terms: how far each term moves the prediction from `base`.

        Any offset has the last column.
        """
        return self._frame

    @property
    def prediction(self) -> "pd.Series[float]":
        """Each row's values and the base, added up."""
        return (self._frame.sum(axis=1, skipna=False) + self.base).rename(self.scale)

    @property
    def data(self) -> pd.DataFrame:
        """Rows by terms: the values that the model saw. A level that it never knew is missing."""
        pairs = zip(self._terms, self._columns, strict=True)
        table = pd.DataFrame({term.name: term.decode(column) for term, column in pairs})
        return table.set_axis(self._index)

    def __repr__(self) -> str:
        heading = (
            f"Shapley values for the {self.scale}, from a base of {format_number(self.base, 4)}"
        )
        return f"{heading}\n{self._frame}"

    def plot(
        self,
        *,
        row: Hashable | None = None,
        term: str | None = None,
        top: int | None = 15,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw all rows as a swarm, one row as a waterfall, or one term's effect.

        Parameters
        ----------
        row : label, optional
            The row to draw, by its label in the index. An only row is drawn without asking.
        term : str, optional
            The term whose Shapley values to draw against its own values.
        top : int or None
            The most terms to name. A waterfall adds up the others.
        ax : matplotlib.axes.Axes, optional

        Examples
        --------
        >>> import rtree_py as rt
        >>> boston = rt.datasets.load("boston")
        >>> why = rt.tree("medv ~ .", boston).explain(boston)
        >>> axes = why.plot(), why.plot(row=5), why.plot(term="lstat")
        """
        from ... import _plots

        top = optional_whole_number("top", top)
        if row is not None and term is not None:
            raise ValueError("give row or term, not both")
        if len(self._index) == 0:
            raise ValueError("there are no rows to draw")
        values = self._frame.to_numpy().T
        if term is not None:
            names = list(self._frame.columns)
            at = names.index(term) if term in names else self._schema.term_position(term)
            return _plots.plot_effect(
                self._terms[at], self._columns[at], values[at], self.scale, ax
            )
        if row is None and len(self._index) > 1:
            return _plots.plot_swarm(self._terms, self._columns, values, self.scale, top, ax)
        at = 0 if row is None else self._position(row)
        reasons = self._terms, self._columns[:, at], values[:, at]
        return _plots.plot_waterfall(*reasons, self.base, self.scale, self._index[at], top, ax)

    def _position(self, row: Hashable) -> int:
        if not isinstance(row, Hashable):
            raise TypeError(f"row must be one label from the index, not {row!r}")
        found = np.arange(len(self._index))[self._index.get_loc(row) if row in self._index else []]
        if np.size(found) != 1:
            count = f"{np.size(found)} rows have" if np.size(found) else "no row has"
            raise ValueError(f"row must be one row's label in the index, and {count} {row!r}")
        return int(np.ravel(found)[0])

    def to_shap(self) -> Any:
        """A ``shap.Explanation``, for the plots of the shap package, which must be installed.

        Its `data` holds numbers, with a factor's levels by position, and its `display_data` the
        values as you know them.

        Examples
        --------
        >>> import rtree_py as rt
        >>> boston = rt.datasets.load("boston")
        >>> rt.tree("medv ~ .", boston).explain(boston).to_shap().shape  # doctest: +SKIP
        (506, 13)
        """
        try:
            import shap
        except ModuleNotFoundError as error:
            raise ImportError("to_shap needs the shap package: pip install shap") from error
        return shap.Explanation(
            self._frame.to_numpy(copy=True),
            base_values=np.full(len(self._index), self.base),
            data=self._columns.T.copy(),
            display_data=self.data.to_numpy(object),
            feature_names=list(self._frame.columns),
        )
