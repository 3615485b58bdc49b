"""What the models of many trees share."""

from abc import abstractmethod
from dataclasses import replace

import pandas as pd

from ..._core.nodes.store import FloatArray
from ..._report import Report, format_number
from .model import Model

SUMMARY_TERMS = 10


class Ensemble(Model):
    """A model of many trees, which prints as a report."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __repr__(self) -> str:
        return str(self._report())

    def _repr_html_(self) -> str:
        return self._report().html()

    def summary(self) -> Report:
        """The printout, followed by the terms that matter most.

        Examples
        --------
        >>> import rtree_py as rt
        >>> forest = rt.random_forest("medv ~ .", rt.datasets.load("boston"), seed=1)
        >>> "lstat" in str(forest.summary())
        True
        """
        report, importance = self._report(), self._summary_importance()
        top = importance.head(SUMMARY_TERMS)
        width = max(map(len, top.index), default=0)
        lines = [f"{term:<{width}}  {format_number(value, 4)}" for term, value in top.items()]
        lines += [f"and {len(importance) - len(top)} more"] * (len(importance) > len(top))
        field = f"Importance ({importance.name})", "\n".join(lines)
        return replace(report, fields=[*report.fields, field])

    def _summary_importance(self) -> "pd.Series[float]":
        return self.importance()

    def _by_num_trees(self, values: FloatArray, name: str) -> "pd.Series[float]":
        index = pd.RangeIndex(1, len(values) + 1, name="num_trees")
        return pd.Series(values, index, name=name, copy=True)
