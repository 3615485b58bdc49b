"""Growing a single tree."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ..._core.grow.settings import (
    ALONE,
    Settings,
    SortedTable,
    Targets,
)
from ..._core.grow.single_tree import grow_tree
from ..._core.nodes.store import BoolArray, FloatArray, Tree, class_deviance
from ..._core.runtime.thread_team import Team
from ..._core.split.criteria.deviance import Deviance, n_log_n_table
from ..._core.split.criteria.gini import Gini
from ..._core.split.criteria.squares import Squares
from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..common.arguments import describe_call, one_of, optional_whole_number
from ..common.running import Advance, progress_bar, team_for
from ..common.training import cells_of, response_of, snapshot, sorted_table, weight_unit
from .options import TreeControl, TreeOptions, checked_control, tree_control
from .result import TreeFit

R_LEVELS = 32  # The most that R's tree accepts in a factor.


def tree(
    formula: FormulaLike,
    data: Any,
    *,
    weights: Any = None,
    counts: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    control: TreeControl | None = None,
    mincut: int | None = None,
    minsize: int | None = None,
    mindev: float | None = None,
    split: str = "deviance",
    max_depth: int | None = None,
    max_leaves: int | None = None,
    factor_split: str = "auto",
    num_threads: int | None = None,
    progress: bool | None = None,
) -> TreeFit:
    """Grow a regression or classification tree, as R's ``tree`` does.

    Parameters
    ----------
    formula : str or formulaic.Formula
        Such as ``"y ~ a + log(b)"`` or ``"y ~ . - id"``. A response of numbers gives a regression
        tree; one of text, categories or booleans, a classification tree.
    data : table
        A pandas, polars or pyarrow table, or a dict of arrays.
    weights : column name, array or Series, optional
        Each row's weight in the deviance. Their scale does not change the tree.
    counts : column name, array or Series, optional
        How many rows each row stands for, in an aggregated table.
    subset : condition such as "x > 0", column name, mask, labels or positions, optional
        The rows to use.
    na_action : {"keep", "omit", "pass", "fail"}
        For rows with a missing predictor: learn a side for them at each split, drop them (R's
        default), stop them at the split that needs the value, or raise an error.
    control : TreeControl, optional
        The next three, from :func:`tree_control`.
    mincut, minsize, mindev : optional
        See :func:`tree_control`.
    split : {"deviance", "gini"}
        What the splits of a classification tree minimise.
    max_depth : int, optional
        The most splits on a path from the root.
    max_leaves : int, optional
        Grow best first, up to this many leaves.
    factor_split : {"auto", "subsets", "one_vs_rest"}
        "subsets" divides an unordered factor's levels freely, as R does. "auto" does too, but
        guards a factor of over 32 levels against fitting noise. "one_vs_rest" parts one level
        from the rest.
    num_threads : int, optional
        By default, the cores that this process may use, or a joblib worker's share of them.
        -1 means all cores. It does not change the tree.
    progress : bool, optional
        By default, a bar appears in a terminal or notebook once the fit has run for a while.

    Returns
    -------
    TreeFit

    Examples
    --------
    >>> import rtree_py as rt
    >>> rt.tree("accel ~ times", data=rt.datasets.load("mcycle"), max_depth=1)
    node), split, n, deviance, yval
          * denotes terminal node
    <BLANKLINE>
    1) root 133 308200 -25.55
      2) times < 27.4 84 160500 -47.32 *
      3) times > 27.4 49  39670  11.78 *
    """
    call = describe_call("tree", formula, locals(), tree.__kwdefaults__)
    limits = {"mincut": mincut, "minsize": minsize, "mindev": mindev}
    given: dict[str, Any] = {name: value for name, value in limits.items() if value is not None}
    if control is not None and given:
        raise ValueError(f"give {next(iter(given))} inside control, or leave control out")
    options = TreeOptions(
        checked_control(control) if control is not None else tree_control(**given),
        one_of("split", split, "deviance", "gini"),
        optional_whole_number("max_depth", max_depth, 0),
        optional_whole_number("max_leaves", max_leaves),
        one_of("factor_split", factor_split, "auto", "subsets", "one_vs_rest"),
        na_action,
    )
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        counts=counts,
        subset=subset,
        na_action=na_action,
    )
    return fit_tree(frame, options, call, num_threads, progress)


def fit_tree(
    frame: Frame, options: TreeOptions, call: str, num_threads: int | None, progress: bool | None
) -> TreeFit:
    plan = TreePlan.of(frame, options)
    with (
        team_for(num_threads, cells_of(frame)) as team,
        progress_bar(progress, len(frame.y), "rows") as advance,
    ):
        frame = snapshot(frame, team)
        grown = plan.grow(sorted_table(frame, team), frame.counts, team=team, advance=advance)
    return TreeFit(frame.schema, call, frame, num_threads, grown, options)


class TreePlan(NamedTuple):
    """All that growing takes besides the table, so that a fold can be grown as the tree was."""

    settings: Settings
    response: Targets  # Its weights are in units of `unit`, and without the counts.
    unit: float

    @classmethod
    def of(cls, frame: Frame, options: TreeOptions) -> "TreePlan":
        classes = frame.schema.response.classes
        if classes is None and options.split == "gini":
            raise ValueError(
                f"split='gini' needs a response of classes, and {frame.schema.response.name} "
                "holds numbers; to classify, write factor() around it"
            )
        criterion: Any = {"gini": Gini, "deviance": Deviance}[options.split] if classes else Squares
        response, unit = response_of(frame), weight_unit(frame.weights)
        if frame.weights is not None:
            response = response._replace(weights=frame.weights / unit)
        # A fold takes any part of a row's count, so each weight must be whole by itself.
        if criterion is Deviance and (response.weights is None or not (response.weights % 1).any()):
            weights = _counted(response, frame.counts).weights
            total = len(frame.y) if weights is None else weights.sum()
            criterion = partial(Deviance, table=n_log_n_table(total, len(frame.y)))
        settings = Settings(
            criterion,
            len(classes or ()),
            *options.control,
            max_depth=options.max_depth,
            max_leaves=options.max_leaves,
            pass_missing=options.na_action == "pass",
            one_vs_rest=options.factor_split == "one_vs_rest",
            list_ordered=True,
            guard_above=R_LEVELS if options.factor_split == "auto" else None,
        )
        return cls(settings, response, unit)

    def grow(
        self,
        table: SortedTable,
        counts: FloatArray | None,
        included: BoolArray | None = None,
        *,
        team: Team = ALONE,
        advance: Advance = id,
    ) -> Tree:
        response = _counted(self.response, counts)._replace(included=included)
        grown = grow_tree(table, response, self.settings, team, advance)
        if self.settings.criterion is Gini:
            grown = replace(grown, deviance=class_deviance(grown.value))
        if self.unit == 1:
            return grown
        value = grown.value * self.unit if grown.has_classes else grown.value
        return replace(
            grown, weight=grown.weight * self.unit, deviance=grown.deviance * self.unit, value=value
        )


def _counted(response: Targets, counts: FloatArray | None) -> Targets:
    if counts is None:
        return response
    weights = counts if response.weights is None else response.weights * counts
    return response._replace(weights=weights, counts=counts)
