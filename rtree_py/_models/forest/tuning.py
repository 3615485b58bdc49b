"""Choosing `mtry` and the node size by the out-of-bag loss of pilot forests."""

import math
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.grow.settings import SortedTable
from ..._core.nodes.store import FloatArray
from ..._frame import Frame
from ..common.running import stream_batches, thread_count
from ..common.training import product
from ..responses.base import Response
from .growing import SORTING_RATIO, forest_plan
from .options import ForestOptions
from .pilots import Pilot, Tally, tally_trees

PILOT_TREES = 32  # About 12 are out of bag for a row.
MOST_PILOTS = 4
SIZES = np.array([1, 3, *5 * 2 ** np.arange(25)])
# The chosen forest may cost this many times the default one. The pilots add about half of one.
MOST_WORK = 2.1
SCORED_CELLS, FEWEST_SCORED = 20_000, 1000  # Rows by classes; rows.
BATCH_CELLS, LARGEST_BATCH = 200_000, 16  # Trees by rows by classes; trees.


class PilotScores(NamedTuple):
    """What one `mtry` gives, by node size."""

    losses: FloatArray
    work: FloatArray


def tuned(
    frame: Frame,
    table: SortedTable,
    response: Response,
    options: ForestOptions,
    random: np.random.Generator,
    num_threads: int | None,
    executor: Executor | None,
) -> ForestOptions:
    """The options, with the best values in place of the defaults that they mark as tuned."""
    if not options.mtry or not (options.tuned_mtry or options.tuned_node_size):
        return options
    search = PilotSearch(frame, table, response, options, random, num_threads, executor)
    search.run(options.mtry)
    while options.tuned_mtry and len(search.trials) < MOST_PILOTS and (mtry := search.next_mtry()):
        search.run(mtry)
    mtry, at = search.best()
    if np.ptp(np.concatenate([trial.losses for trial in search.trials.values()])) == 0:
        return options  # No row was out of bag, or no tree could split.
    return options._replace(mtry=mtry, min_node_size=int(search.sizes[at]))


class PilotSearch:
    """Every pilot has the same bags and scores the same rows, so that less of a gap is luck."""

    def __init__(
        self,
        frame: Frame,
        table: SortedTable,
        response: Response,
        options: ForestOptions,
        random: np.random.Generator,
        num_threads: int | None,
        executor: Executor | None,
    ) -> None:
        self._problem, self._options = (frame, table, response), options
        self._running = num_threads, executor
        self.trials: dict[int, PilotScores] = {}
        n_rows, default = len(frame.y), options.min_node_size
        others = SIZES[(default / 8 < SIZES) & (n_rows / 2 > SIZES)]
        self.sizes = (
            np.union1d(others, [default]) if options.tuned_node_size else np.array([default])
        )
        n_classes = len(frame.schema.response.classes or ())
        n_outputs = n_classes if n_classes > 2 else 1
        n_scored = min(n_rows, max(SCORED_CELLS // n_outputs, FEWEST_SCORED))
        self._rows = np.sort(random.choice(n_rows, n_scored, replace=False))
        self._values = table.values.take(self._rows, axis=1)
        seeds = random.integers(2**64, size=PILOT_TREES, dtype=np.uint64).tolist()
        step = min(max(BATCH_CELLS // (n_rows * n_outputs), 1), LARGEST_BATCH)
        self._batches = [seeds[first : first + step] for first in range(0, PILOT_TREES, step)]
        y, exposure = response.scored(frame)
        weights = product(response.forest_sampling(frame)[0], exposure)
        self._weights = (
            np.ones(n_scored) if weights is None else weights[self._rows] / weights.max()
        )
        self._centre = 0.0 if n_classes else float(np.average(y, weights=weights))
        y = y[self._rows, None]
        self._targets = y == np.arange(n_classes) if n_classes > 2 else y - self._centre

    def run(self, mtry: int) -> None:
        (frame, table, response), (num_threads, executor) = self._problem, self._running
        options = self._options._replace(mtry=mtry, min_node_size=int(self.sizes[0]))
        plan = forest_plan(frame, table, response, options)
        pilot = Pilot(plan, self.sizes, self._rows, self._values, self._centre)
        total: list[Tally] = []

        def add(tallies: list[Tally]) -> None:
            for tally in tallies:  # One by one, so that the sum does not depend on the threads.
                total[:] = [total[0].plus(tally) if total else tally]

        threads = thread_count(num_threads, PILOT_TREES * len(frame.y) * mtry)
        stream_batches(tally_trees, pilot, self._batches, add, threads, executor, id)
        means, squares = total[0].moments(options.num_trees)
        # The squared error, which for classes is Brier's score, less what no forest changes.
        by_row = (squares - 2 * means * self._targets).sum(axis=2)
        losses = (by_row * (self._weights * (total[0].n_trees > 1))).sum(axis=1)
        self.trials[mtry] = PilotScores(losses, total[0].work)

    def _affords(self, mtry: int, work: FloatArray) -> NDArray[np.bool_]:
        default, n_terms = self._options, len(self._values)
        usual = self.trials[default.mtry].work[np.searchsorted(self.sizes, default.min_node_size)]
        budget = MOST_WORK * usual * _row_cost(default.mtry, n_terms)
        return np.asarray(work * _row_cost(mtry, n_terms) <= budget)

    def _losses(self, mtry: int) -> FloatArray:
        losses, work = self.trials[mtry]
        return np.where(self._affords(mtry, work), losses, np.inf)

    def best(self) -> tuple[int, int]:
        """`mtry`, and the position of the node size."""
        mtry = min(self.trials, key=lambda each: self._losses(each).min())
        return mtry, int(self._losses(mtry).argmin())

    def next_mtry(self) -> int | None:
        """Double while that helps, or else halve; then try beside the best."""
        (best, at), tried = self.best(), sorted(self.trials)
        if best == tried[-1]:
            most = min(2 * best, len(self._problem[1].varying_terms()))
            for mtry in range(most, best + best // 5, -1):
                if self._affords(mtry, self.trials[best].work[at]):
                    return mtry
        if best == tried[0] and best > 1:
            return best // 2
        place = tried.index(best)
        beside = tried[max(place - 1, 0) : place + 2]
        for other in sorted(beside, key=lambda each: self.trials[each].losses.min()):
            if (between := round(math.sqrt(best * other))) not in tried:
                return between
        return None


def _row_cost(mtry: int, n_terms: int) -> float:
    """Of a row in a node, in scans of one term. The rest keeps the terms in order, or sorts them.

    It is counted and not timed, so that a seed always gives the same forest.
    """
    return mtry + 0.4 * min(n_terms, SORTING_RATIO * mtry) + 4
