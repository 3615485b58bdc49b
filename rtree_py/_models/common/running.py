"""Where long work runs, and how it shows its progress."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Event
from typing import TypeVar

import numpy as np

from ..._core.runtime.thread_pool import Threads
from ..._core.runtime.thread_team import Team, stop_when
from .alignment import aligned
from .arguments import LARGEST_COUNT, flag, optional_whole_number

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
Advance = Callable[[int], object]

ALL_CORES, MOST_THREADS = -1, 1024
# Starting a thread costs about as much as growing a tree on this many cells.
CELLS_PER_THREAD = 20_000
PROGRESS_DELAY = 1.5
SECONDS_BETWEEN_SIGNAL_CHECKS = 0.1
BATCHES_PER_THREAD = 10
CELLS_PER_BATCH = 10_000_000  # About a second, so that a progress bar moves.
# Each batch carries the table to its worker.
EXECUTOR_BATCHES = 16


@cache
def usable_cores() -> int:
    import joblib  # It knows about affinity masks and container quotas.

    return int(joblib.cpu_count())


def default_threads() -> int:
    """joblib and Dask give each worker its share of the cores through OpenMP's variable."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(usable_cores(), int(limit)) if limit.isdecimal() and int(limit) else usable_cores()


def checked_threads(num_threads: object) -> int | None:
    asked = optional_whole_number("num_threads", num_threads, -LARGEST_COUNT, MOST_THREADS)
    if asked is not None and asked < 1 and asked != ALL_CORES:
        raise ValueError(f"num_threads must be at least 1, or -1 for all cores, not {asked}")
    return asked


def thread_count(num_threads: int | None, cells: float = np.inf) -> int:
    """The threads to use for work on this many cells of a table."""
    asked = checked_threads(num_threads)
    if cells < 2 * CELLS_PER_THREAD:
        return 1
    allowed = usable_cores() if asked == ALL_CORES else asked or default_threads()
    return int(min(allowed, cells / CELLS_PER_THREAD))


def team_for(num_threads: int | None, cells: float) -> Team:
    return Team(thread_count(num_threads, cells))


@contextmanager
def progress_bar(progress: bool | None, total: int, unit: str) -> Iterator[Advance]:
    """Yield a function that counts work done. By default a bar shows only to a waiting person."""
    if progress is None:
        shown = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    else:
        shown = flag("progress", progress)
    if not shown:
        yield id
        return
    from tqdm import tqdm

    delay = 0 if progress else PROGRESS_DELAY
    with tqdm(total=total, unit=unit, delay=delay, leave=bool(progress)) as bar:
        yield bar.update


def run_batches(
    function: Callable[[Shared, Sequence[Item]], Result],
    shared: Shared,
    items: Sequence[Item],
    *,
    threads: int,
    executor: Executor | None = None,
    advance: Advance = id,
) -> list[Result]:
    """Call ``function(shared, batch)`` on consecutive batches of `items`; give results in order.

    The batches vary with the threads, so an item's result must not depend on its batch.
    """
    results: list[Result] = []
    stream_batches(function, shared, items, results.append, threads, executor, advance)
    return results


def stream_batches(
    function: Callable[[Shared, Sequence[Item]], Result],
    shared: Shared,
    items: Sequence[Item],
    collect: Callable[[Result], object],
    threads: int,
    executor: Executor | None,
    advance: Advance,
    cells_per_item: int = 0,
) -> None:
    """As `run_batches`, but each result goes to `collect` in its turn, and is not kept."""
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "with Dask, pass client.get_executor()"
        )
    local = max(BATCHES_PER_THREAD * threads, len(items) * cells_per_item // CELLS_PER_BATCH)
    count = min(len(items), EXECUTOR_BATCHES if executor else local)
    batches = [items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count)]
    if executor is None and min(threads, count) <= 1:
        for batch in batches:
            collect(function(shared, batch))
            advance(len(batch))
        return
    submitted, stop = Event(), Event()

    def start_thread() -> None:
        stop_when(stop)
        submitted.wait()  # Or its work could use up the memory that the next thread needs to start.

    with ExitStack() as on_exit:
        if executor is not None:
            function = partial(_run_elsewhere, function)
        else:
            executor = on_exit.enter_context(Threads(threads, "rtree_py", start_thread))
            on_exit.callback(submitted.set)
            on_exit.callback(stop.set)
        waiting: deque[Future[Result]] = deque()
        on_exit.callback(lambda: [future.cancel() for future in waiting])
        waiting.extend(executor.submit(function, shared, batch) for batch in batches)
        submitted.set()
        for batch in batches:
            while not waiting[0].done():  # A signal does not always end an endless wait.
                wait([waiting[0]], SECONDS_BETWEEN_SIGNAL_CHECKS)
            collect(aligned(waiting[0].result()))
            waiting.popleft()
            advance(len(batch))


def _run_elsewhere(
    function: Callable[[Shared, Sequence[Item]], Result], shared: Shared, batch: Sequence[Item]
) -> Result:
    return function(aligned(shared), batch)
