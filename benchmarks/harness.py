"""Time rtree_py beside its peers, each from the DataFrame to the result, on two threads.

Every contender runs in a fresh process, so that its peak memory is its own and no other library's
threads are still spinning. A time is the median of the repeats after one warm-up call; a call that
takes seconds is timed once.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

THREADS = 2
BUDGET_SECONDS = 1.5
LONG_SECONDS = 3.0
RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")


@dataclass
class InR:
    """R code to time. The table is `d`; `setup` is not timed."""

    package: str
    code: str
    setup: str = ""


@dataclass
class Case:
    """Each contender is `InR`, or takes the table and returns the call to time. Ours is first."""

    name: str
    table: Callable
    contenders: dict = field(default_factory=dict)
    target: float = 2


def memory_megabytes(field_name):
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(status.read_text().split(field_name + ":")[1].split()[0]) / 1024


def peak_megabytes(call):
    before = memory_megabytes("VmRSS")
    if before == before:
        Path("/proc/self/clear_refs").write_text("5")  # Restart the peak from here.
    call()
    return memory_megabytes("VmHWM") - before


def time_in_python(table, prepare):
    call, times = prepare(table()), []

    def timed():
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)

    peak = peak_megabytes(timed)
    while times[0] < LONG_SECONDS and (len(times) < 4 or sum(times) < BUDGET_SECONDS):
        timed()
    return statistics.median(times[1:] or times), peak


def time_in_r(table, peer):
    if RSCRIPT is None:
        raise ImportError("no Rscript on PATH, and RSCRIPT is not set")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        table().to_csv(path, index=False)
        script = f"""
            suppressMessages(library({peer.package}))
            d <- read.csv({json.dumps(str(path))}, stringsAsFactors = TRUE, na.strings = "")
            {peer.setup}
            times <- c()
            while (!length(times) || times[1] < {LONG_SECONDS} &&
                   (length(times) < 4 || sum(times) < {BUDGET_SECONDS})) {{
                start <- Sys.time()
                result <- {peer.code}
                times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
            }}
            cat("\\n", median(if (length(times) > 1) times[-1] else times))
        """
        Path(folder, "time.R").write_text(script)
        done = subprocess.run([RSCRIPT, "time.R"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise ImportError(done.stderr.strip().splitlines()[0])
    return float(done.stdout.split()[-1]), float("nan")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(table, contender):
    if isinstance(contender, InR):
        return time_in_r(table, contender)
    return in_fresh_process(time_in_python, table, contender)


def run(cases):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--peers", nargs="*", help="time only the peers with these names")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    for case in cases:
        if arguments.words and not any(word in case.name for word in arguments.words):
            continue
        print(case.name, flush=True)
        times = []
        for name, contender in case.contenders.items():
            if times and arguments.peers is not None and name not in arguments.peers:
                continue
            try:
                seconds, peak = measure(case.table, contender)
            except ImportError as error:
                print(f"  {name:<22} not run: {error}")
                continue
            times.append(seconds)
            memory = f"{peak:8.0f} MB" if peak == peak else ""
            print(
                f"  {name:<22}{seconds * 1e3:11.3f} ms{seconds / times[0]:8.1f}x{memory}",
                flush=True,
            )
        if len(times) > 1:
            ratio = min(times[1:]) / times[0]
            verdict = "met" if ratio >= case.target else "SHORT"
            print(f"  {ratio:.1f}x the fastest peer; target {case.target:g}x: {verdict}")
