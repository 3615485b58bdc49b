"""Dealing rows into folds."""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .arguments import whole_number

Codes = NDArray[np.intp]


def assign_folds(
    name: str,
    n_folds: object,
    n_rows: int,
    given: Codes | None,
    groups: Codes | None,
    random: np.random.Generator,
) -> Codes:
    """Each row's fold, counted from 0. `name` is the argument that `n_folds` came from."""
    if given is not None:
        if groups is not None:
            raise ValueError("give rand or groups, not both")
        if given.max() == 0:
            raise ValueError("rand must give at least two folds")
        return given
    count = whole_number(name, n_folds, 2)
    available = n_rows if groups is None else int(groups.max()) + 1
    if count > available:
        units = "rows" if groups is None else "groups"
        raise ValueError(f"{name} is {count}, but there are only {available} {units}")
    if groups is None:
        return random.permutation(n_rows) % count
    sizes = np.bincount(groups)
    shuffled = random.permutation(available)
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    return _balance(largest_first.tolist(), sizes.tolist(), count)[groups]


def _balance(groups: Sequence[int], sizes: Sequence[int], n_folds: int) -> Codes:
    """Put each group in turn into the smallest fold so far."""
    smallest = [(0, fold) for fold in range(n_folds)]
    folds = [0] * len(groups)
    for group in groups:
        size, folds[group] = smallest[0]
        heapq.heapreplace(smallest, (size + sizes[group], folds[group]))
    return np.array(folds, np.intp)


def deal_counts(
    counts: NDArray[np.float64], n_folds: int, random: np.random.Generator
) -> list[Codes]:
    """For each fold, how many of each row's cases it holds."""
    left = counts.astype(np.intp)
    total = int(left.sum())
    if n_folds > total:
        raise ValueError(f"K is {n_folds}, but there are only {total} rows")
    dealt = []
    for fold in range(n_folds):
        if total < 10**9:  # NumPy's limit. Beyond it, the folds are equal only on average.
            dealt.append(random.multivariate_hypergeometric(left, (total + fold) // n_folds))
        else:
            dealt.append(random.binomial(left, 1 / (n_folds - fold)))
        left = left - dealt[-1]
    return dealt


def standard_error(
    losses: NDArray[np.float64], fold_weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Of the sum of each column of `losses`, from its spread between the folds in the rows."""
    shares = fold_weights[:, None] / fold_weights.sum()
    # Each fold's loss over its share of the weight is an estimate of the whole.
    spread = np.hypot.reduce(np.sqrt(shares) * (losses / shares - losses.sum(axis=0)), axis=0)
    return np.asarray(spread / np.sqrt(len(losses) - 1))
