"""What a kind of response tells the models. The defaults suit one number in each node."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._core.forest.forest import Forest, LeafLosses
from ..._core.grow.settings import Settings, Targets
from ..._core.nodes.node import sum_upward
from ..._core.nodes.pruning import NodeLoss
from ..._core.nodes.store import FloatArray, IntArray, Tree, Trees, largest_class
from ..._core.split.criteria.criterion import Criterion
from ..._frame import Frame, NewRows, Outcome, Schema
from ..._report import format_number
from ..._storage import Section

EPS = 1e-3
MakeCriterion = Callable[[Settings], Criterion]


class Scored(NamedTuple):
    """Rows' responses on the scale of the nodes' values, which is NaN where one is unknown."""

    y: FloatArray
    exposure: FloatArray | None = None  # It multiplies a row's weight in the loss.


class RoutedRows(NamedTuple):
    """Rows with a response, and the nodes where they end."""

    ends: NDArray[np.int32]
    y: FloatArray
    exposure: FloatArray | None
    weights: FloatArray | None

    def take(self, rows: Any) -> "RoutedRows":
        exposure, weights = (None if each is None else each[rows] for each in self[2:])
        return RoutedRows(self.ends[rows], self.y[rows], exposure, weights)

    def totals(self, tree: Tree, values: FloatArray | None) -> FloatArray:
        """For each node, the sum of `values` over the rows that pass it."""
        totals = np.bincount(self.ends, values, len(tree.nodes)).astype(np.float64)
        sum_upward(tree, totals)
        return totals


class Scoring(NamedTuple):
    """What pruning and cross-validation measure."""

    method: str = "deviance"
    costs: FloatArray | None = None  # True classes by predicted; by default, 1 for any error.
    eps: float = EPS


class Growth(NamedTuple):
    """How the core grows on a response. The targets' weights multiply the user's."""

    criterion: MakeCriterion
    targets: Targets
    n_classes: int = 0
    order_by: FloatArray | None = None  # As in `Targets`.


@dataclass(frozen=True, eq=False)
class Response(ABC):
    outcome: Outcome

    kind: ClassVar[str]  # Its name in a saved file.
    title: ClassVar[str]
    link: ClassVar[str] = "identity"  # As `TreeSum` names it.
    prediction_types: ClassVar[tuple[str, ...]] = ("response",)  # The first is the default.
    split_rule: ClassVar[str]  # A forest's.
    error_name: ClassVar[str]  # Of a forest's out-of-bag error.
    keeps_totals: ClassVar[bool] = False  # Whether a forest keeps its nodes' sums and weights.

    # Coding.

    @classmethod
    @abstractmethod
    def suits(cls, schema: Schema) -> bool:
        """Whether a formula's left side, with its offsets, can be this kind of response."""

    def learn(self, frame: Frame) -> Self:
        """Check the training rows, and give the response with what it keeps of them."""
        return self

    @abstractmethod
    def scored(self, rows: Frame | NewRows) -> Scored: ...

    def with_offset(self, fitted: FloatArray, offset: FloatArray | None) -> FloatArray:
        """Predictions, from nodes' values along the last axis."""
        return fitted if offset is None else fitted + offset

    def averaged(
        self, average: Callable[[FloatArray | None], FloatArray], frame: Frame, weights: Any
    ) -> FloatArray:
        """The rows' mean prediction, given the `average` of their nodes' values by any weights."""
        offset = None if frame.offset is None else np.average(frame.offset, weights=weights)
        return average(weights)[:, 0] + (offset or 0.0)

    @abstractmethod
    def residuals(self, frame: Frame, predicted: FloatArray, type: str) -> FloatArray: ...

    def decide(self, shares: FloatArray) -> IntArray:
        """The class to predict for each row of predicted shares."""
        return largest_class(shares)

    def refuse_classes_only(self, argument: str) -> None:
        raise ValueError(
            f"{argument} needs a response of classes, and {self.outcome.name} holds numbers; to "
            "classify, write factor() around it"
        )

    def with_costs(self, frame: Frame, loss: Any, class_weights: Any) -> Self:
        if loss is not None or class_weights is not None:
            self.refuse_classes_only("class_weights" if loss is None else "loss")
        return self

    # Single trees.

    @abstractmethod
    def tree_growth(self, frame: Frame, scored: Scored, split: str) -> Growth: ...

    def finish(self, tree: Tree, unit: float, rows: Callable[[], RoutedRows]) -> Tree:
        """From a tree grown on weights in `unit`s, the one to keep. `rows` routes its rows."""
        if unit == 1:
            return tree
        return replace(tree, weight=tree.weight * unit, deviance=tree.deviance * unit)

    def node_fits(self, tree: Tree) -> FloatArray:
        """What each node predicts."""
        return tree.value

    def scoring(self, method: str | None, loss: Any, eps: float) -> Scoring:
        if method == "misclass" or loss is not None:
            raise ValueError("method='misclass' and loss need a classification tree")
        return Scoring(eps=eps)

    def training_loss(self, tree: Tree, scoring: Scoring) -> NodeLoss:
        return NodeLoss(tree.deviance, tree.ended_deviance)

    @abstractmethod
    def held_out_loss(self, tree: Tree, rows: RoutedRows, scoring: Scoring) -> NodeLoss: ...

    def remeasure(self, tree: Tree, rows: RoutedRows) -> Tree:
        """The tree with its fitted values, but these rows' sizes and deviances."""
        weight, count = rows.totals(tree, rows.weights), rows.totals(tree, None)
        deviance = self.held_out_loss(tree, rows, Scoring()).passing
        return replace(tree, weight=weight, count=count, deviance=deviance)

    # Forests.

    def forest_growth(self, frame: Frame, scored: Scored) -> Growth:
        return self.tree_growth(frame, scored, "deviance")

    def forest_node_size(self, frame: Frame) -> int:
        return 5

    def forest_sampling(self, frame: Frame) -> tuple[FloatArray | None, float]:
        """The rows' chances of being drawn, and what the sample's size is multiplied by."""
        return frame.weights, 1.0

    def finish_forest(self, forest: Forest) -> Forest:
        return forest

    def for_one_tree(self) -> Self:
        """The response of a tree that is taken from a forest."""
        return self

    def forest_tree(self, forest: Forest, index: int) -> Tree:
        return forest.tree(index)

    @abstractmethod
    def error(self, fitted: FloatArray, scored: Scored, weights: FloatArray | None) -> float:
        """How far nodes' values, averaged over trees, are from these rows."""

    def describe_error(self, error: float) -> tuple[str, str]:
        """A line of a forest's printout."""
        return f"OOB prediction error ({self.error_name})", format_number(error, 7)

    def r_squared(self, error: float, frame: Frame) -> float | None:
        return None

    @abstractmethod
    def leaf_losses(self, forest: Forest, y: FloatArray) -> LeafLosses: ...

    # Saving.

    def write(self) -> dict[str, Any]:
        return {"kind": self.kind}

    @classmethod
    def read(cls, saved: Section, outcome: Outcome) -> Self:
        return cls(outcome)

    def write_nodes(self, tree: Tree) -> dict[str, Any]:
        return {"value": tree.value}

    def read_nodes(self, saved: Section, trees: Trees, *details: FloatArray) -> Tree:
        """`details` are the nodes' weights, counts and deviances."""
        return trees.with_details(*details, saved.array("value", len(trees.nodes)))
