"""Growing a random forest."""

from concurrent.futures import Executor
from typing import Any

from ..._core.data.sampling import BAG_SHARE
from ..._frame import FormulaLike, build_frame, caller_scope
from ..common.arguments import (
    Seed,
    describe_call,
    flag,
    generator,
    number,
    optional_whole_number,
    whole_number,
)
from ..common.keywords import names_its_keywords
from ..common.running import progress_bar, team_for
from ..common.training import cells_of, refuse_pass, snapshot, sorted_table
from ..responses.numbers import Numbers
from ..responses.registry import learn_response
from .growing import grow_forest
from .options import ForestOptions, checked_mtry, honest_fraction
from .result import ForestFit
from .tuning import tuned


@names_its_keywords
def random_forest(
    formula: FormulaLike,
    data: Any,
    *,
    num_trees: int = 500,
    mtry: float | None = None,
    min_node_size: int | None = None,
    tune: bool = False,
    min_bucket: int = 1,
    max_depth: int | None = None,
    replace: bool | None = None,
    sample_fraction: float | None = None,
    honest: bool = False,
    distribution: str | None = None,
    class_weights: Any = None,
    weights: Any = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    quantiles: bool = False,
    seed: Seed = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> ForestFit:
    """Grow a random forest, with ranger's defaults and exact splits.

    Parameters
    ----------
    formula, data, subset
        As in :func:`tree`.
    num_trees : int
    mtry : int or float, optional
        How many terms each split draws, or as a float up to 1.0, their share. By default it is the
        square root of their number, rounded down; all of them gives bagging. Constant and wholly
        missing terms are never drawn, and do not count.
    min_node_size : int, optional
        A node splits only if it holds more draws than this: 5, or 1 for classes. For counts, it
        is by default the number of rows that hold about 20 events.
    tune : bool
        Choose whichever of `mtry` and `min_node_size` is left out, by out-of-bag loss. It takes
        up to three times as long.
    min_bucket : int
        The fewest draws in a leaf.
    max_depth : int, optional
    replace : bool, optional
        Draw each tree's sample with replacement, as is the default unless it is `honest`.
    sample_fraction : float, optional
        The sample's size as a share of the rows: 1, or 0.632 without replacement.
    honest : bool
        Let half of each sample choose the splits, and the other half fill the leaves. That gives
        confidence intervals for the mean; see :meth:`ForestFit.predict_interval`. A sample is then
        at most half of the rows, and the default `mtry` is 20 larger.
    distribution : {"poisson", "gaussian"}, optional
        As in :func:`tree`.
    class_weights : "balanced" or dict, optional
        What a row of each class counts for. Each tree draws fewer rows of the lighter classes.
    weights : column name, array or Series, optional
        The rows' chances of being drawn. The out-of-bag scores are weighted by them too.
    groups : column name, array or Series, optional
        Draw whole groups, so that the out-of-bag error is honest on panel data.
    na_action : {"keep", "omit", "fail"}
    quantiles : bool
        Keep what :meth:`ForestFit.predict_quantiles` needs.
    seed : int or numpy.random.Generator, optional
        One seed gives one forest, whatever the threads or the executor.
    num_threads : int, optional
    executor : concurrent.futures.Executor, optional
        Where to grow the trees, in place of local threads.
    progress : bool, optional

    Returns
    -------
    ForestFit

    Examples
    --------
    >>> import rtree_py as rt
    >>> forest = rt.random_forest("medv ~ .", rt.datasets.load("boston"), seed=1)
    >>> round(forest.r_squared, 1)
    0.9
    """
    call = describe_call("random_forest", formula, locals(), random_forest.__kwdefaults__)
    refuse_pass(na_action)
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        groups=groups,
        subset=subset,
        na_action=na_action,
        survival=True,
    )
    response = learn_response(frame, distribution).with_costs(frame, None, class_weights)
    tune, lacks_node_size = flag("tune", tune), min_node_size is None
    if min_node_size is None:
        min_node_size = response.forest_node_size(frame)
    if replace is None:
        replace = not flag("honest", honest)
    if flag("honest", honest):
        if flag("replace", replace) or frame.schema.response.is_survival:
            raise ValueError("honest=True cannot go with replace=True, nor with times to an event")
        sample_fraction = honest_fraction(sample_fraction, frame)
    elif sample_fraction is None:
        sample_fraction = 1 if flag("replace", replace) else BAG_SHARE
    if flag("quantiles", quantiles) and not isinstance(response, Numbers):
        raise ValueError("quantiles=True needs a response of numbers, without a distribution")
    with team_for(num_threads, cells_of(frame)) as team:
        frame = snapshot(frame, team)
        table = sorted_table(frame, team)
    options = ForestOptions(
        whole_number("num_trees", num_trees),
        checked_mtry(mtry, len(frame.columns), len(table.varying_terms()), honest),
        whole_number("min_node_size", min_node_size),
        whole_number("min_bucket", min_bucket),
        optional_whole_number("max_depth", max_depth),
        flag("replace", replace),
        number("sample_fraction", sample_fraction, 0, 1, above=True),
        bool(quantiles),
        bool(honest),
        tuned_mtry=tune and mtry is None,
        tuned_node_size=tune and lacks_node_size,
    )
    random = generator(seed)
    with progress_bar(progress, options.num_trees, "trees") as advance:
        options = tuned(frame, table, response, options, random, num_threads, executor)
        running = num_threads, executor, advance
        forest, out_of_bag = grow_forest(frame, table, response, options, random, *running)
    return ForestFit(frame.schema, call, frame, num_threads, forest, options, response, out_of_bag)
