"""From a sorted table to a causal forest: centre the outcome and the treatment, then grow."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.forest.effect_trees import grow_effect_trees
from ..._core.forest.forest import OobMasks
from ..._core.forest.honesty import HonestSampler
from ..._core.grow.settings import Settings, SortedTable, Targets
from ..._core.nodes.store import FloatArray, Trees, concatenate
from ..._core.split.criteria.effects import Effects
from ..._frame import Frame, Outcome, Term
from ..common.running import Advance, stream_batches, thread_count
from ..forest.confidence import paired
from ..forest.growing import checked_chances, forest_settings, grow_forest
from ..forest.options import ForestOptions
from ..responses.numbers import Numbers
from .effect_forest import EffectForest
from .options import CausalOptions

FEWEST_CENTRING_TREES = 50
CENTRING_LEAF = 5  # Splitting rows.


def centring_trees(options: CausalOptions) -> int:
    return max(options.num_trees // 4, FEWEST_CENTRING_TREES)


class EffectPlan(NamedTuple):
    table: SortedTable
    y: FloatArray
    w: FloatArray
    settings: Settings
    fraction: float
    weights: FloatArray | None
    groups: NDArray[np.intp] | None


def _grow_batch(plan: EffectPlan, seeds: Sequence[int]) -> tuple[Trees, FloatArray, OobMasks]:
    sampler = HonestSampler(len(plan.y), plan.fraction, plan.weights, plan.groups)
    settings = plan.settings._replace(criterion=partial(Effects, plan.w))
    states = np.array(seeds, np.uint64)
    return grow_effect_trees(plan.table, Targets(plan.y), plan.w, settings, sampler, states)


@dataclass(frozen=True)
class Growing:
    """Grows each of the forests that one fit needs."""

    frame: Frame
    table: SortedTable
    options: CausalOptions
    random: np.random.Generator
    num_threads: int | None
    executor: Executor | None
    advance: Advance

    def expected(self, values: FloatArray, rarity: float = 1) -> FloatArray:
        """Each row's out-of-bag prediction. Leaves are `rarity` times larger than usual."""
        schema = replace(self.frame.schema, response=Outcome(Term("values")))
        frame = replace(self.frame, schema=schema, y=values, offset=None)
        options = self._forest_options(centring_trees(self.options), round(CENTRING_LEAF * rarity))
        running = self.random, self.num_threads, self.executor, self.advance
        response = Numbers(frame.schema.response)
        return grow_forest(frame, self.table, response, options, *running)[1].fitted

    def effects(self, y: FloatArray, w: FloatArray) -> tuple[EffectForest, OobMasks]:
        frame, options = self.frame, self.options
        y_unit, w_unit = (float(abs(each).max()) or 1.0 for each in (y, w))
        growth = self._forest_options(options.num_trees, options.min_node_size)
        growth = growth._replace(
            max_depth=options.max_depth, min_node_size=4 * growth.min_bucket - 1
        )
        settings = forest_settings(self.table, growth)
        sampling = options.sample_fraction, checked_chances(frame.weights), frame.groups
        plan = EffectPlan(self.table, y / y_unit, w / w_unit, settings, *sampling)
        seeds = paired(self.random.integers(2**64, size=options.num_trees, dtype=np.uint64))
        cells = len(y) * options.mtry
        running = thread_count(self.num_threads, len(seeds) * cells), self.executor, self.advance
        batches: list[tuple[Trees, FloatArray, OobMasks]] = []
        stream_batches(_grow_batch, plan, seeds.tolist(), batches.append, *running, cells)
        trees, moments, oob_masks = zip(*batches, strict=True)
        forest = EffectForest(concatenate(trees), np.concatenate(moments), y_unit / w_unit)
        return forest, np.concatenate(oob_masks)

    def _forest_options(self, num_trees: int, least_leaf: int) -> ForestOptions:
        mtry, fraction = self.options.mtry, self.options.sample_fraction
        return ForestOptions(num_trees, mtry, 1, least_leaf, None, False, fraction, honest=True)
