"""Fitting Bayesian additive regression trees."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from ..._core.bart.chain import Chain
from ..._core.bart.draws import run_starts
from ..._core.bart.inputs import ChainInputs
from ..._core.nodes.store import FloatArray, IntArray, Trees, concatenate
from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..common.arguments import Seed, describe_call, generator, one_of
from ..common.keywords import names_its_keywords
from ..common.running import Advance, progress_bar, run_batches, team_for, thread_count
from ..common.training import cells_of, snapshot
from .options import BartOptions
from .priors import scaled_inputs
from .result import BartFit, Posterior

# Rows times trees between two steps of the progress bar: a few hundredths of a second.
WORK_PER_STEP = 10**8
LEAST_ROWS = 2000  # Below this, a tree's update costs about the same.


@names_its_keywords
def bart(
    formula: FormulaLike,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    num_trees: int = 200,
    num_draws: int = 1000,
    burn_in: int = 100,
    thin: int = 1,
    num_chains: int = 1,
    k: float = 2,
    power: float = 2,
    base: float = 0.95,
    sigma_df: float = 3,
    sigma_quantile: float = 0.9,
    num_cuts: int = 100,
    seed: Seed = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> BartFit:
    """Sample Bayesian additive regression trees (Chipman, George and McCulloch, 2010).

    Parameters
    ----------
    formula : str or formulaic.Formula
        Such as ``"y ~ ."``. A response of numbers gives a regression with normal errors, which may
        have an ``offset()``; one of two classes, a probit model.
    data : table
        A pandas, polars or pyarrow table, or a dict of arrays.
    weights : column name, array or Series, optional
        Precisions: a row's error has variance ``sigma ** 2 / weight``. For two classes, a row
        counts as ``weight`` rows, once the weights are scaled to average 1.
    subset : column name, mask, labels or positions, optional
        The rows to use.
    na_action : {"keep", "omit", "fail"}
        For rows with a missing predictor: sample a side for them at each split, drop them, or
        raise an error.
    num_trees : int
        The trees in the sum.
    num_draws : int
        The draws kept from each chain.
    burn_in : int
        The sweeps over the trees that each chain discards first.
    thin : int
        Keep one sweep in this many.
    num_chains : int
        Independent chains, which run in parallel.
    k : float
        The prior standard deviations of the sum between the middle of the response's range and
        its ends. A larger `k` gives a smoother fit.
    power, base : float
        A node at depth d splits with prior probability ``base / (1 + d) ** power``.
    sigma_df, sigma_quantile : float
        The degrees of freedom of sigma's prior, and its probability that sigma is below that of a
        linear fit.
    num_cuts : int
        The most cut points for a term, which are spread over its quantiles.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same model, whatever the threads or executor.
    num_threads : int, optional
        For chains and prediction. By default, the cores that this process may use.
    executor : concurrent.futures.Executor, optional
        Runs the chains instead of local threads.
    progress : bool, optional
        By default, a bar appears in a terminal or notebook once the fit has run for a while.

    Returns
    -------
    BartFit

    Examples
    --------
    >>> import rtree_py as rt
    >>> sample = rt.bart("accel ~ times", rt.datasets.load("mcycle"), seed=1)
    >>> sample.sigma.shape, bool(21 < sample.sigma.mean() < 24)
    ((1000,), True)
    """
    call = describe_call("bart", formula, locals(), bart.__kwdefaults__)
    lengths = num_trees, num_draws, burn_in, thin, num_chains
    options = BartOptions(*lengths, k, power, base, sigma_df, sigma_quantile, num_cuts).checked()
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        subset=subset,
        na_action=one_of("na_action", na_action, "keep", "omit", "fail"),
    )
    return fit_bart(frame, options, call, seed, num_threads, executor, progress)


def fit_bart(
    frame: Frame,
    options: BartOptions,
    call: str,
    seed: Seed = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> BartFit:
    seeds = generator(seed).integers(2**63, size=options.num_chains).tolist()
    with team_for(num_threads, cells_of(frame)) as team:
        frame = snapshot(frame, team)
    inputs, centre, mean_weight = scaled_inputs(frame, options)
    with progress_bar(progress, options.num_chains * options.num_sweeps, "sweeps") as advance:
        # Chains that run elsewhere cannot reach the bar, and are counted when they return.
        local = executor is None
        batches = run_batches(
            _run_chains,
            _ChainJob(inputs, options, len(frame.columns), advance if local else id),
            seeds,
            threads=thread_count(num_threads),
            executor=executor,
            advance=id if local else lambda chains: advance(chains * options.num_sweeps),
        )
    chains = (chain for batch in batches for chain in batch)
    draws, shares, traces, moves = zip(*chains, strict=True)
    trace = np.array(traces)
    if inputs.probit_centre is None:
        trace *= inputs.unit * math.sqrt(mean_weight)
    trees, node_weights = _join_chains(draws, shares, options.num_trees)
    posterior = Posterior(centre, trace, np.sum(moves, axis=0), len(frame.y), mean_weight)
    return BartFit(frame.schema, call, frame, num_threads, trees, options, posterior, node_weights)


def _join_chains(
    draws: Sequence[Trees], shares: Sequence[FloatArray], num_trees: int
) -> tuple[Trees, FloatArray]:
    if len(draws) == 1:
        return draws[0], shares[0]
    trees = concatenate(draws)
    # A chain's first draw may go on with runs of the chain before, which have their weights.
    weighed = np.concatenate([run_starts(chain, num_trees) for chain in draws])
    wanted = run_starts(trees, num_trees)[weighed].repeat(np.diff(trees.starts)[weighed])
    return trees, np.concatenate(shares)[wanted]


class _ChainJob(NamedTuple):
    inputs: ChainInputs
    options: BartOptions
    n_terms: int
    advance: Advance


def _run_chains(
    job: _ChainJob, seeds: Sequence[int]
) -> list[tuple[Trees, FloatArray, FloatArray, IntArray]]:
    keep = job.options.kept_sweeps()
    step = WORK_PER_STEP // (max(len(job.inputs.y), LEAST_ROWS) * job.options.num_trees) + 1
    results = []
    for seed in seeds:
        chain, trace = Chain(job.inputs, seed), np.empty(len(keep))
        for first in range(0, len(keep), step):
            sweeps = slice(first, first + step)
            chain.run(trace[sweeps], keep[sweeps])
            job.advance(len(keep[sweeps]))
        results.append((chain.draws(job.n_terms), chain.node_weights(), trace, chain.moves()))
    return results
