"""Growing a random forest."""

import math
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.forest.forest import Forest, ForestJoiner, ForestPlan, LeafRows, grow_trees
from ..._core.forest.quantiles import group_by_leaf
from ..._core.grow.settings import Settings, SortedTable, Targets, rising_order
from ..._core.nodes.store import FloatArray
from ..._core.predict.predict import find_nodes
from ..._core.split.criteria.gini import Gini
from ..._core.split.criteria.squares import Squares
from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..common.arguments import (
    Seed,
    describe_call,
    flag,
    generator,
    number,
    optional_whole_number,
    whole_number,
)
from ..common.running import progress_bar, stream_batches, team_for, thread_count
from ..common.training import (
    cells_of,
    refuse_pass,
    response_of,
    snapshot,
    sorted_table,
    target_of,
    weight_unit,
)
from .out_of_bag import OutOfBag
from .result import ForestFit, ForestOptions

SUBSAMPLE_FRACTION = 0.632
# Trying every subset of more levels, at every node of every tree, would take minutes.
SUBSET_LIMIT = 10
# With this many terms for each one drawn, sorting those drawn beats keeping all in order.
SORTING_RATIO = 10


def random_forest(
    formula: FormulaLike,
    data: Any,
    *,
    num_trees: int = 500,
    mtry: int | None = None,
    min_node_size: int | None = None,
    min_bucket: int = 1,
    max_depth: int | None = None,
    replace: bool = True,
    sample_fraction: float | None = None,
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
    mtry : int, optional
        How many terms each split draws: by default the square root of their number, rounded
        down. All of them gives bagging. Constant and wholly missing terms are never drawn, and do
        not count.
    min_node_size : int, optional
        A node splits only if it holds more draws than this: 5, or 1 for classes.
    min_bucket : int
        The fewest draws in a leaf.
    max_depth : int, optional
    replace : bool
        Draw each tree's sample with replacement.
    sample_fraction : float, optional
        The sample's size as a share of the rows: 1, or 0.632 without replacement.
    weights : column name, array or Series, optional
        The rows' chances of being drawn.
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
    )
    n_terms, classifies = len(frame.columns), frame.schema.response.classes is not None
    if min_node_size is None:
        min_node_size = 1 if classifies else 5
    if sample_fraction is None:
        sample_fraction = 1 if flag("replace", replace) else SUBSAMPLE_FRACTION
    if flag("quantiles", quantiles) and classifies:
        raise ValueError("quantiles=True needs a response of numbers")
    options = ForestOptions(
        whole_number("num_trees", num_trees),
        optional_whole_number("mtry", mtry, min(n_terms, 1), n_terms) or 0,
        whole_number("min_node_size", min_node_size),
        whole_number("min_bucket", min_bucket),
        optional_whole_number("max_depth", max_depth),
        flag("replace", replace),
        number("sample_fraction", sample_fraction, 0, 1, above=True),
    )
    seeds = generator(seed).integers(2**64, size=options.num_trees, dtype=np.uint64)
    with team_for(num_threads, cells_of(frame)) as team:
        frame = snapshot(frame, team)
        table = sorted_table(frame, team)
    # A node that drew only constant terms would stay a leaf, so they count for nothing.
    drawable = table.varying_terms()
    options = options._replace(mtry=min(options.mtry or math.isqrt(len(drawable)), len(drawable)))
    plan = _plan(frame, options, table, drawable)
    cells_per_tree = len(frame.y) * options.mtry
    threads = thread_count(num_threads, options.num_trees * cells_per_tree)
    joiner = ForestJoiner(options.num_trees)
    with progress_bar(progress, options.num_trees, "trees") as advance:
        stream_batches(
            grow_trees, plan, seeds.tolist(), joiner.add, threads, executor, advance, cells_per_tree
        )
    forest, marks = joiner.finish(n_terms, plan.n_classes)
    del table, plan  # The sorted columns make room for the predictions.
    out_of_bag = OutOfBag(forest, frame, marks, seeds, threads)
    leaf_rows = _leaf_rows(forest, frame, threads) if quantiles else None
    return ForestFit(frame.schema, call, frame, num_threads, forest, options, out_of_bag, leaf_rows)


def _plan(
    frame: Frame, options: ForestOptions, table: SortedTable, drawable: NDArray[np.int32]
) -> ForestPlan:
    n_classes, response = len(frame.schema.response.classes or ()), response_of(frame)
    if n_classes == 1:
        raise ValueError(f"the response {frame.schema.response.name} has only one class")
    if n_classes == 2:  # The Gini total of two classes is twice the sum of squares of 0 and 1.
        response = Targets(y=frame.y)
    settings = Settings(
        Gini if n_classes > 2 else Squares,
        n_classes if n_classes > 2 else 0,
        min_count=options.min_bucket,
        min_size=options.min_node_size + 1,
        max_depth=options.max_depth,
        subset_limit=SUBSET_LIMIT,
        resampled=True,
        mtry=options.mtry,
        drawable=drawable,
        sort_below=len(frame.y) if len(frame.columns) >= SORTING_RATIO * options.mtry > 0 else 0,
    )
    if settings.sort_below:
        _ = table.ranks  # Once, before the threads want them.
    weights = None if frame.weights is None else frame.weights / weight_unit(frame.weights)
    sampling = options.sample_fraction, options.replace, weights, frame.groups
    return ForestPlan(table, response, settings, n_classes, *sampling)


def _leaf_rows(forest: Forest, frame: Frame, threads: int) -> LeafRows:
    y = target_of(frame)
    rising = rising_order(y)
    columns = Columns([column[rising] for column in frame.columns], len(y))
    members = find_nodes(forest.trees, columns, threads)
    limits = group_by_leaf(forest.trees, members)
    weights: FloatArray | None = None if frame.weights is None else frame.weights[rising]
    return LeafRows(y[rising], weights, members, limits)
