"""From a sorted table to a forest and its out-of-bag scores."""

from concurrent.futures import Executor

import numpy as np

from ..._core.forest.forest import Forest, ForestJoiner, ForestPlan, grow_trees
from ..._core.grow.settings import Settings, SortedTable, sorted_numbers
from ..._core.nodes.store import FloatArray
from ..._frame import Frame
from ..common.running import Advance, stream_batches, thread_count
from ..common.training import weight_unit
from ..responses.base import Response
from .confidence import paired
from .options import ForestOptions
from .out_of_bag import OutOfBag

# Trying every subset of more levels, at every node of every tree, would take minutes.
SUBSET_LIMIT = 10
# With this many terms for each one drawn, sorting those drawn beats keeping all in order.
SORTING_RATIO = 10
# Weights that leave fewer distinct rows in a sample, and under a tenth of them, are refused.
FEWEST_DRAWN = 20
# The theory of honest forests needs splits that are not lopsided. This is grf's alpha.
HONEST_SIDE_SHARE = 0.05


def grow_forest(
    frame: Frame,
    table: SortedTable,
    response: Response,
    options: ForestOptions,
    random: np.random.Generator,
    num_threads: int | None,
    executor: Executor | None,
    advance: Advance,
) -> tuple[Forest, OutOfBag]:
    seeds = random.integers(2**64, size=options.num_trees, dtype=np.uint64)
    seeds = paired(seeds) if options.honest else seeds
    plan = forest_plan(frame, table, response, options)
    cells_per_tree = len(frame.y) * options.mtry
    threads = thread_count(num_threads, options.num_trees * cells_per_tree)
    joiner = ForestJoiner(options.num_trees)
    stream_batches(
        grow_trees, plan, seeds.tolist(), joiner.add, threads, executor, advance, cells_per_tree
    )
    forest, oob_masks = joiner.finish(len(frame.columns), plan.n_classes)
    forest = response.finish_forest(forest)
    return forest, OutOfBag(forest, frame, response, plan.weights, oob_masks, seeds, threads)


def forest_plan(
    frame: Frame, table: SortedTable, response: Response, options: ForestOptions
) -> ForestPlan:
    criterion, targets, n_classes, order_by = response.forest_growth(frame, response.scored(frame))
    if order_by is not None:
        targets = targets._replace(order_by=sorted_numbers(order_by))
    settings = forest_settings(table, options)._replace(criterion=criterion, n_classes=n_classes)
    chances, share = response.forest_sampling(frame)
    fraction, chances = options.sample_fraction * share, checked_chances(chances)
    sampling = fraction, options.replace, chances, frame.groups
    n_classes = len(frame.schema.response.classes or ())
    return ForestPlan(
        table, targets, settings, n_classes, *sampling, response.keeps_totals, options.honest
    )


def forest_settings(table: SortedTable, options: ForestOptions) -> Settings:
    n_terms, n_rows = table.values.shape
    settings = Settings(
        min_count=options.min_bucket,
        min_size=options.min_node_size + 1,
        min_side_share=HONEST_SIDE_SHARE if options.honest else 0,
        max_depth=options.max_depth,
        subset_limit=SUBSET_LIMIT,
        resampled=True,
        mtry=options.mtry,
        drawable=table.varying_terms(),
        sort_below=n_rows if n_terms >= SORTING_RATIO * options.mtry > 0 else 0,
    )
    if settings.sort_below:
        _ = table.ranks  # Once, before the threads want them.
    return settings


def checked_chances(chances: FloatArray | None) -> FloatArray | None:
    if chances is None or chances.min() == chances.max():
        return None
    chances = chances / weight_unit(chances)
    n_drawn = np.minimum(chances / chances.mean(), 1).sum()
    if n_drawn < min(FEWEST_DRAWN, len(chances) / 10):
        raise ValueError(
            f"weights are a forest's chances of drawing each row, and these would give each tree "
            f"only about {n_drawn:.0f} of the {len(chances)} rows; cap the largest weights"
        )
    return chances
