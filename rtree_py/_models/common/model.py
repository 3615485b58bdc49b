"""What the four kinds of fitted model share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.nodes.store import FloatArray
from ..._core.nodes.tree_sum import TreeSum
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Schema
from ..._report import DIALECTS, to_sql
from ..explain.explanation import Explanation
from ..explain.scores import explain_rows, explained_classes, mean_absolute_values
from ..responses.base import Response
from ..responses.registry import plain_response
from .arguments import number, one_of, optional_whole_number
from .dependence import Grid, make_grid
from .read_only import ReadOnly
from .running import thread_count
from .saved_form import write_model
from .training import matrix_of, row_weights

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

    def take(self, chosen: NDArray[np.intp]) -> "Rows":
        columns = Columns(self.columns.snapshot(Team())[:, chosen], len(chosen))
        return Rows(
            columns, self.index[chosen], None if self.offset is None else self.offset[chosen]
        )


class Model(ReadOnly, ABC):
    """A fitted model.

    Attributes
    ----------
    call : str
        The call that fitted it.
    """

    # The first is the default.
    _importance_kinds: ClassVar[tuple[str, ...]] = ("impurity", "splits")
    _band_level: ClassVar[float | None] = None  # Of a plotted partial dependence.

    def __init__(
        self,
        schema: Schema,
        call: str,
        training: Frame | None,
        num_threads: int | None,
        response: Response | None = None,
    ) -> None:
        self.call = call
        self._schema = schema
        self._response = response or plain_response(schema)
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

    @property
    def _fitted_name(self) -> str:
        """What a plot calls the predictions."""
        return self._schema.response.prediction_name

    @abstractmethod
    def _fitted(self, rows: Rows) -> FloatArray:
        """Values on the response's scale, offsets included; or rows by classes of probabilities."""

    @abstractmethod
    def _importance(self, kind: str) -> FloatArray:
        """A value for each term."""

    @abstractmethod
    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        """The mean of the rows' fits at each point."""

    def _average_draws(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        """Points by draws from the posterior: the mean fit, or the second class's probability."""
        raise ValueError("level gives a credible band, which needs the draws of bart()")

    @abstractmethod
    def _tree_sum(self) -> TreeSum: ...

    @abstractmethod
    def _ending_weights(self) -> NDArray[Any]:
        """For the nodes of `_tree_sum` where rows can end, the training weight that does."""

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
        own = self._response.prediction_types
        if type is None or type == "response":
            return own[0]
        if type in ("class", "prob") and type not in own + others:
            self._response.refuse_classes_only(f"type={type!r}")
        return one_of("type", type, *own, *others)

    def _present(
        self, fitted: FloatArray, index: "pd.Index[Any]", type: str
    ) -> "pd.Series[Any] | pd.DataFrame":
        """Wrap values, or class probabilities, as `predict` returns them."""
        response = self._schema.response
        if fitted.ndim == 1:
            return pd.Series(fitted, index, name=response.prediction_name, copy=False)
        if type != "class":
            return pd.DataFrame(fitted, index, response.class_index(), copy=False)
        positions = self._response.decide(fitted)
        positions[np.isnan(fitted[:, 0])] = -1
        return pd.Series(response.labels(positions), index, name=response.name, copy=False)

    def residuals(self, type: str = "usual") -> "pd.Series[float]":
        """The training rows' residuals; a forest's are out of bag.

        Parameters
        ----------
        type : {"usual", "pearson", "deviance"}
            For regression all three are the response less the fit. For classes, with p the
            fitted share of the row's own class, they are R's: 1 if the row is misclassified,
            ``(1 - p) / p``, and ``-2 * log(p)``. For counts and times to an event they are the
            observed less the expected events, and the Pearson and deviance residuals of a GLM.

        Examples
        --------
        >>> import rtree_py as rt
        >>> float(rt.tree("Species ~ .", rt.datasets.load("iris")).residuals().sum())
        4.0
        """
        one_of("type", type, "usual", "pearson", "deviance")
        frame = self._frame_for("residuals")
        return pd.Series(self._residuals(frame, type), frame.index.view(), name="residual")

    def _residuals(self, frame: Frame, type: str) -> FloatArray:
        return self._response.residuals(frame, self._training_fits(), type)

    def _training_fits(self) -> FloatArray:
        return self._fitted(self._rows(None))

    def importance(self, kind: str | None = None) -> "pd.Series[float]":
        """How much each term matters, largest first.

        Parameters
        ----------
        kind : {"impurity", "splits", "permutation", "shap"}, optional
            "impurity" is the loss that the term's splits remove, the default for a tree and for
            boosting. "splits" is the term's share of all splits, and BART's default.
            "permutation" is a forest's default: the rise in out-of-bag error when the term is
            shuffled, which does not favour terms with many values. "shap" is the mean size of
            the term's values from :meth:`explain`, over all training rows and any classes.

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
        kind = one_of("kind", kinds[0] if kind is None else kind, *kinds, "shap")
        found = self._shap_importance() if kind == "shap" else self._importance(kind)
        values = pd.Series(found, self.terms, np.float64, kind, copy=True)
        return values.sort_values(ascending=False, kind="stable")

    def _shap_importance(self) -> FloatArray:
        frame = self._frame_for("importance('shap')")
        rows = matrix_of(frame), self._averaging_weights(frame)
        return mean_absolute_values(
            self._tree_sum(), self._ending_weights(), *rows, self._num_threads
        )

    def explain(
        self, newdata: Any = None, *, target: Any = None, progress: bool | None = None
    ) -> Explanation:
        """Divide each row's prediction among the terms, by exact Shapley values.

        The values and the base add up to the prediction. For classes that is a probability in a
        tree or a forest; boosting and BART are explained on the scale of their link.

        Parameters
        ----------
        newdata : table, optional
            By default the training rows, which a forest explains by all its trees.
        target : class label, optional
            The class to explain; by default the second of two.
        progress : bool, optional

        Returns
        -------
        Explanation

        Examples
        --------
        >>> import rtree_py as rt
        >>> boston = rt.datasets.load("boston")
        >>> why = rt.tree("medv ~ lstat + rm", boston).explain(boston.iloc[[0, 8]])
        >>> round(why.base, 1)
        22.5
        >>> why.values.round(1)
           lstat   rm
        0    4.2 -2.3
        8   -7.5 -2.7
        """
        weights, rows = self._ending_weights(), self._rows(newdata)
        columns = rows.columns.snapshot(Team())
        model, running = self._tree_sum(), (self._num_threads, progress)
        if rows.offset is not None:
            columns = np.vstack([columns, rows.offset])
        return explain_rows(model, weights, self._schema, rows.index, columns, target, *running)

    def partial_dependence(
        self,
        terms: str | Sequence[str],
        *,
        grid: int | Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        target: Any = None,
        level: float | None = None,
    ) -> "pd.Series[Any] | pd.DataFrame":
        """The average prediction over all training rows, with one or two terms set to each value.

        Parameters
        ----------
        terms : str or pair of str
        grid : int, sequence or dict, optional
            The most points for a term of numbers (50 for one term, 20 for two), which are spread
            over its quantiles. Or the values themselves; for two terms, a dict of them.
        target : class label, optional
            Give only this class's probability.
        level : float, optional
            For BART: give the columns `mean`, `lower` and `upper`, a credible band that holds this
            probability. For classes it is that of `target`, or else of the second class.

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
        position = None if target is None else self._target_position(target)
        if level is not None:
            tail = (1 - number("level", level, 0, 1, above=True, below=True)) / 2
            draws = self._average_draws(frame, weights, points)
            draws = 1 - draws if position == 0 else draws
            lower, upper = np.quantile(draws, [tail, 1 - tail], axis=1)
            band = {"mean": draws.mean(axis=1), "lower": lower, "upper": upper}
            return pd.DataFrame(band, points.index)
        averages = self._average(frame, weights, points)
        if position is None:
            return self._present(averages, points.index, "prob")
        if averages.ndim == 1:  # The classes are the numbers 0 and 1.
            averages = np.column_stack([1 - averages, averages])
        return pd.Series(averages[:, position], points.index, name=target)

    def _target_position(self, target: Any) -> int:
        classes = self.classes or explained_classes(self._tree_sum(), self._schema)
        return self._schema.response.class_position(target, classes)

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
        target: Any = None,
        level: float | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw :meth:`partial_dependence`; of two classes, by default the second.

        For BART, the dependence on one term has a credible band, at a `level` of 0.9 by default.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.tree("medv ~ .", rt.datasets.load("boston")).plot_partial_dependence("lstat")
        """
        from ... import _plots

        name, classes, band = self._fitted_name, self.classes or (), None
        if target is None and len(classes) == 2:
            target = classes[1]
        if np.size(terms) == 1:
            level = self._band_level if level is None else level
        elif level is not None:
            raise ValueError("level draws a band around the dependence on one term, not two")
        table = self.partial_dependence(terms, grid=grid, target=target, level=level).sort_index()
        if level is not None:
            band = _plots.Band(np.asarray(table["lower"]), np.asarray(table["upper"]), level)
            table = table["mean"]
        if isinstance(table, pd.DataFrame):
            table = table.rename_axis(columns=name)
        else:
            table = table.rename(name if target is None else f"probability of {name} = {target}")
        return _plots.plot_partial_dependence(table, band=band, ax=ax)

    def to_sql(self, dialect: str, *, target: Any = None) -> str:
        """One SQL expression over the table's columns, which gives what ``predict`` gives.

        Where the database could only give another number, the expression makes it raise an error.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgresql", "mysql"}
            The database that will run it. "mysql" is also for MariaDB.
        target : class label, optional
            Give this class's probability, instead of the predicted class.

        Examples
        --------
        >>> import rtree_py as rt
        >>> fit = rt.tree("Species ~ .", rt.datasets.load("iris"), max_depth=1)
        >>> print(fit.to_sql("duckdb", target="setosa"))
        CASE
          WHEN NULLIF(CAST("Petal.Length" AS DOUBLE), 'NaN') IS NULL THEN 0.3333333333333333e0
          WHEN CAST("Petal.Length" AS DOUBLE) < 2.45e0 THEN 1e0
          ELSE 0e0
        END
        """
        chosen = DIALECTS[one_of("dialect", dialect, *DIALECTS)]
        source = None if self._training is None else self._training.source
        columns = [*source.table.arrays, *source.forgotten] if source else []
        return to_sql(self._tree_sum(), self._schema, chosen, target, columns)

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
        write_model(path, self, self._schema, self.call, self._response)


def sum_by_term(terms: Any, values: FloatArray | None, n_terms: int) -> FloatArray:
    """Total the nodes' `values` by the term that they split on."""
    return np.bincount(terms + 1, values, n_terms + 1)[1:].astype(np.float64)


def split_shares(terms: Any, n_terms: int) -> FloatArray:
    """Each term's share of the splits, given every node's term."""
    counts = sum_by_term(terms, None, n_terms)
    return counts / max(float(counts.sum()), 1)
