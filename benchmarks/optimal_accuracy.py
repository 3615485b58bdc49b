"""Held-out loss of optimal trees over greedy ones: python benchmarks/optimal_accuracy.py [NAME ...]

The greedy tree is grown out, and pruned to the optimal tree's number of leaves, at any depth. A
second one is grown to the same depth. The loss is the root mean squared error, or the error rate.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from defaults import TABLES, load, splits
from harness import THREADS
from tables import has_classes

import rtree_py as rt

DEPTHS, SECONDS = (2, 3), 2


def loss(fit, table):
    predicted, y = fit.predict(table).to_numpy(), table["y"].to_numpy()
    return np.mean(predicted != y) if has_classes(table) else np.mean((predicted - y) ** 2) ** 0.5


def pruned(grown, n_leaves, train):
    """Where the pruning sequence skips this size, the least useful last splits are snipped."""
    prune = rt.prune_misclass if has_classes(train) else rt.prune_tree
    fit = prune(grown, best=min(n_leaves, grown.n_leaves))
    while fit.n_leaves > n_leaves:
        leaves = set(fit.frame.query("var == '<leaf>'").index)
        last_splits = sorted(leaf // 2 for leaf in leaves if leaf % 2 == 0 and leaf + 1 in leaves)
        smaller = (rt.snip_tree(fit, node) for node in last_splits)
        fit = min(smaller, key=lambda each: loss(each, train))
    return fit


def contests(name):
    for train, test in splits(load(TABLES[name])):
        grown = rt.tree("y ~ .", train, mindev=0, num_threads=THREADS)
        for depth in DEPTHS:
            options = {"max_depth": depth, "time_limit": SECONDS, "num_threads": THREADS}
            best = rt.optimal_tree("y ~ .", train, **options)
            greedy = pruned(grown, best.n_leaves, train)
            shallow = rt.tree("y ~ .", train, mindev=0, max_depth=depth, num_threads=THREADS)
            yield {
                "table": name,
                "depth": depth,
                "optimal": loss(best, test),
                "greedy": loss(greedy, test),
                "shallow": loss(shallow, test),
                "leaves": best.n_leaves,
                "proven": best.proven,
                "finished": "time limit" not in best.summary().search[0],
            }


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Of levels that only the test rows have.
    results = pd.DataFrame(row for name in sys.argv[1:] or TABLES for row in contests(name))
    for depth, rows in results.groupby("depth"):
        means = rows.drop(columns="depth").groupby("table", sort=False).mean()
        for rival in "greedy", "shallow":
            ratios = means["optimal"] / means.pop(rival)
            means[f"over {rival}"] = ratios
            print(
                f"Depth {depth}, over {rival}: geometric mean {np.exp(np.log(ratios).mean()):.3f}"
            )
        print(means.round(3).to_string())
