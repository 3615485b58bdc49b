"""Growing a single tree."""

from typing import Any

from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..common.arguments import describe_call, one_of, optional_whole_number
from ..common.keywords import names_its_keywords
from ..common.running import progress_bar, team_for
from ..common.training import cells_of, snapshot, sorted_table
from ..responses.base import Response
from ..responses.registry import learn_response
from .options import TreeControl, TreeOptions, checked_control, tree_control
from .plan import TreePlan
from .result import TreeFit


@names_its_keywords
def tree(
    formula: FormulaLike,
    data: Any,
    *,
    distribution: str | None = None,
    loss: Any = None,
    class_weights: Any = None,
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
        tree; one of text, categories or booleans, a classification tree; and
        ``Surv(time, status)``, a survival tree.
    data : table
        A pandas, polars or pyarrow table, or a dict of arrays.
    distribution : {"poisson", "gaussian"}, optional
        "poisson" fits rates to counts, with any exposure written as ``offset(log(exposure))``.
    loss : matrix or DataFrame, optional
        The cost of each error, true classes by predicted ones. The tree is grown, labelled,
        pruned and cross-validated by cost.
    class_weights : "balanced" or dict, optional
        What a row of each class counts for. The printed sizes and shares stay those of the data,
        and the predicted probabilities are weighted.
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
        survival=True,
    )
    response = learn_response(frame, distribution).with_costs(frame, loss, class_weights)
    return fit_tree(frame, response, options, call, num_threads, progress)


def fit_tree(
    frame: Frame,
    response: Response,
    options: TreeOptions,
    call: str,
    num_threads: int | None,
    progress: bool | None,
) -> TreeFit:
    plan = TreePlan.of(frame, response, options)
    with (
        team_for(num_threads, cells_of(frame)) as team,
        progress_bar(progress, len(frame.y), "rows") as advance,
    ):
        frame = snapshot(frame, team)
        grown = plan.grow(sorted_table(frame, team), frame.counts, team=team, advance=advance)
    return TreeFit(frame.schema, call, frame, num_threads, grown, options, response=response)
