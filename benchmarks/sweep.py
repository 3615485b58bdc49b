"""Every public call on tables of many shapes, beside its peer where it has one.

    python benchmarks/sweep.py [WORD ...]

A call runs if its line holds every word; `a|b` stands for either. A `!` marks a fit or
prediction under twice its peer's speed, or any other call under its peer's. The peers get factors
as the codes or categories that they can take, at no cost, unless the line says "both"; we start
from the table as it is.
"""

import io
import os
import statistics
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import joblib
import lightgbm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from harness import THREADS
from sklearn import ensemble, inspection
from sklearn import tree as sk_tree
from tables import friedman, has_classes

import rtree_py as rt
from rtree_py import estimators

ROWS = 50_000
RANDOM = np.random.default_rng(1)


def with_factors(table, n_levels, dtype="category"):
    for name in "x1", "x3", "x7":
        labels = RANDOM.permutation([f"level {i}" for i in range(n_levels)])
        table[name] = pd.Series(labels[(table[name] * n_levels).astype(int)], dtype=dtype)
    return table


def with_holes(table):
    x = table.drop(columns="y")
    return x.mask(RANDOM.random(x.shape) < 0.3).assign(y=table["y"])


def weighted(table):
    table.attrs["weighted"] = True
    return table


TABLES = {
    "100 rows": lambda: friedman(100, 5),
    "2,000 rows, two classes": lambda: friedman(2000, 12, 2),
    "50,000 rows": lambda: friedman(ROWS, 10),
    "5,000 columns": lambda: friedman(300, 5000, 3),
    "100 columns": lambda: friedman(10_000, 100),
    "heavy ties": lambda: (friedman(ROWS, 10) * 3).round(),
    "sorted input": lambda: friedman(ROWS, 10).sort_values("x3", ignore_index=True),
    "1,000 levels": lambda: with_factors(friedman(ROWS, 10), 1000),
    "text columns": lambda: with_factors(friedman(ROWS, 10, 2), 12, object),
    "50 classes": lambda: friedman(ROWS // 2, 10, 50),
    "30% missing": lambda: with_holes(friedman(ROWS, 10)),
    "weights": lambda: weighted(friedman(ROWS, 10, 3)),
    "chain": lambda: pd.DataFrame({"x0": np.arange(5000.0), "y": np.arange(5000.0) % 2}),
}


class Inputs:
    """One table, as each library takes it."""

    def __init__(self, table):
        self.table, self.classes = table, has_classes(table)
        self.weights = RANDOM.exponential(size=len(table)) if table.attrs else None
        x = table.drop(columns="y")
        self.y = table["y"].cat.codes if self.classes else table["y"]
        factors = x.select_dtypes(exclude="number").columns
        self.categories = x.astype(dict.fromkeys(factors, "category")) if len(factors) else x
        self.codes = x.assign(**{name: self.categories[name].cat.codes for name in factors})
        self.target = table["y"].iloc[0] if self.classes else None
        self.options = {"weights": self.weights, "num_threads": THREADS}
        self.texts = [name for name in factors if x[name].dtype != "category"]

    def coded_like(self, x):
        """The peer's table `x`, with its factors coded from the text again."""
        read = {name: self.table[name].astype(self.categories[name].dtype) for name in self.texts}
        return x.assign(**{n: v if x is self.categories else v.cat.codes for n, v in read.items()})


def drawn(draw):
    def call():
        draw()
        plt.gcf().savefig(io.BytesIO(), format="raw")
        plt.close("all")

    return call


def dump_to_disk(model, path):
    """Our `save` returns once the file is on the disk; joblib leaves it to the system."""
    with Path(f"{path}.peer").open("wb") as file:
        joblib.dump(model, file)
        file.flush()
        os.fsync(file.fileno())


def shared_calls(data, ours, peer, x, path):
    """`ours` and `peer` fit a model; so does each call's first run, which is not timed."""
    fit, other = cache(ours), cache(peer)
    yield "fit", ours, peer
    yield "predict", lambda: fit().predict(data.table), lambda: other().predict(x)
    if data.texts:
        yield (
            "predict, both from text",
            lambda: fit().predict(data.table),
            lambda: other().predict(data.coded_like(x)),
        )
    row, peer_row = data.table[:1], x[:1]
    yield "predict one row", lambda: fit().predict(row), lambda: other().predict(peer_row)
    some = data.table[:500]
    yield "explain 500 rows", lambda: fit().explain(some, target=data.target), None
    yield "residuals", lambda: fit().residuals(), None
    yield "importance", lambda: fit().importance("splits"), None
    dependence = partial(inspection.partial_dependence, features=["x0"], grid_resolution=50)
    yield (
        "partial_dependence",
        lambda: fit().partial_dependence("x0"),
        None if isinstance(peer, partial) else lambda: dependence(other(), x, method="brute"),
    )
    yield "save", lambda: fit().save(path), lambda: joblib.dump(other(), f"{path}.peer")
    yield "save, both to the disk", lambda: fit().save(path), lambda: dump_to_disk(other(), path)
    if Path(path).exists():
        yield "load", lambda: rt.load(path), lambda: joblib.load(f"{path}.peer")
        Path(path).unlink()
    return fit, other


def tree_calls(data, path):
    kind = partial(sk_tree.DecisionTreeClassifier, criterion="entropy")
    kind = kind if data.classes else sk_tree.DecisionTreeRegressor
    leaf = 1 if data.codes.shape[1] == 1 else 5
    grow = partial(rt.tree, "y ~ .", mindev=0, mincut=leaf, minsize=2 * leaf, **data.options)
    rows = data.codes, data.y, data.weights

    def peer():
        return kind(min_samples_leaf=leaf).fit(*rows)

    fit, other = yield from shared_calls(data, lambda: grow(data.table), peer, data.codes, path)

    def fresh():  # A copy that has worked nothing out yet.
        return rt.snip_tree(fit(), [])

    arrow, array = cache(lambda: pl.from_pandas(data.table)), data.codes.to_numpy()
    yield "fit from polars", lambda: grow(arrow()), peer
    ours = estimators.TreeClassifier if data.classes else estimators.TreeRegressor
    theirs = sk_tree.DecisionTreeClassifier if data.classes else sk_tree.DecisionTreeRegressor
    fits = [lambda k=k: k().fit(array, data.y.to_numpy(), data.weights) for k in (ours, theirs)]
    yield "fit estimator", *fits
    yield "predict estimator", *(lambda f=f: f().predict(array) for f in map(cache, fits))
    yield "print", lambda: str(fresh()), lambda: sk_tree.export_text(other(), max_depth=10**4)
    yield "summary", lambda: str(fresh().summary()), None
    yield "frame", lambda: fresh().frame, None
    yield "competitors", lambda: fresh().competitors(1), None
    yield "outline", lambda: fresh()._repr_html_(), None
    yield "to_sql", lambda: fresh().to_sql("postgresql"), None
    yield "error_curve", lambda: fresh().error_curve(data.table), None
    yield "plot boxes", drawn(lambda: fit().plot(style="boxes")), None
    yield "rules", lambda: fresh().rules(), None
    pruning = partial(kind(min_samples_leaf=leaf).cost_complexity_pruning_path, *rows)
    yield "grow and prune", lambda: rt.prune_tree(grow(data.table)), pruning
    yield "cv_tree", lambda: rt.cv_tree(fit(), seed=1), None
    yield (
        "plot",
        drawn(lambda: fit().plot(max_depth=4)),
        drawn(lambda: sk_tree.plot_tree(other(), max_depth=3)),
    )


def forest_calls(data, path):
    kind = ensemble.RandomForestClassifier if data.classes else ensemble.RandomForestRegressor
    options = {"min_samples_split": 2 if data.classes else 6, "max_features": "sqrt"}
    count = 20 if len(data.table) > 5000 else 100

    def ours():
        return rt.random_forest("y ~ .", data.table, num_trees=count, **data.options)

    def peer():
        forest = kind(count, oob_score=True, n_jobs=THREADS, **options)
        return forest.fit(data.codes, data.y, data.weights)

    fit, _ = yield from shared_calls(data, ours, peer, data.codes, path)
    grow = partial(rt.random_forest, "y ~ .", data.table, num_trees=count, **data.options)
    yield "tuned", partial(grow, tune=True), None
    yield "error_curve", lambda: fit().error_curve(data.table), None
    if not data.classes:
        yield "honest", partial(grow, honest=True), None
        yield "with interval", lambda: ours().predict_interval(data.table), None
    yield "with permutation importance", lambda: ours().importance(), None
    yield "with oob_curve", lambda: ours().oob_curve(), None


def boost_calls(data, path):
    n_classes = data.y.nunique() if data.classes else 0
    count = 10 if n_classes > 10 else 100
    options = {"num_leaves": 9, "min_data_in_leaf": 10, "num_threads": THREADS, "verbose": -1}
    options |= {"objective": "binary" if n_classes else "regression"}
    if n_classes > 2:
        options |= {"objective": "multiclass", "num_class": n_classes}

    def ours():
        return rt.boost("y ~ .", data.table, num_trees=count, interaction_depth=8, **data.options)

    def peer():
        rows = lightgbm.Dataset(data.categories, data.y, weight=data.weights)
        return lightgbm.train(options, rows, count)

    fit, _ = yield from shared_calls(data, ours, partial(peer), data.categories, path)
    yield "to_sql", lambda: fit().to_sql("postgresql", target=data.target), None
    itself = partial(rt.boost, "y ~ .", data.table, **data.options)
    yield "setting itself", itself, None
    if not data.classes:
        yield "setting itself, with interval", lambda: itself().predict_interval(data.table), None


def response_calls(data, path):
    """Weighted classes; or counts and times that are made from the table's numbers."""
    if data.classes:
        yield from weighted_calls(data)
        return
    rate = np.exp((data.y - data.y.mean()) / data.y.std())
    counts = data.table.assign(y=RANDOM.poisson(rate))
    lives = data.table.assign(y=RANDOM.exponential(1 / rate), died=RANDOM.random(len(rate)) < 0.7)
    peer = sk_tree.DecisionTreeRegressor(criterion="poisson", min_samples_leaf=5)
    grow = partial(rt.tree, mindev=0, **data.options)
    yield (
        "fit a Poisson tree",
        partial(grow, "y ~ .", counts, distribution="poisson"),
        partial(peer.fit, data.codes, counts.y),
    )
    ensembles = {
        "forest": partial(rt.random_forest, num_trees=20, **data.options),
        "boost": partial(rt.boost, num_trees=100, interaction_depth=8, **data.options),
    }
    for name, model in ensembles.items():
        yield f"Poisson {name}", partial(model, "y ~ .", counts, distribution="poisson"), None
    for name, model in ({"tree": grow} | ensembles).items():
        ours = partial(model, "Surv(y, died) ~ .", lives)
        fit = cache(ours)
        yield f"survival {name}", ours, None
        yield f"survival {name}'s curves", lambda f=fit: f().predict_survival(lives, [0.5, 1]), None
        yield f"survival {name}'s concordance", lambda f=fit: f().concordance(lives), None


def weighted_calls(data):
    options = {"class_weights": "balanced", **data.options}
    peer = sk_tree.DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=5, class_weight="balanced"
    )
    ours = partial(rt.tree, "y ~ .", data.table, mindev=0, **options)
    yield "fit a balanced tree", ours, partial(peer.fit, data.codes, data.y, data.weights)
    forest = partial(rt.random_forest, "y ~ .", data.table, num_trees=20, **options)
    yield "balanced forest", forest, None


def other_calls(data, path):
    yield (
        "optimal_tree of depth 2",
        partial(rt.optimal_tree, "y ~ .", data.table, max_depth=2, **data.options),
        None,
    )
    yield (
        "compare",
        partial(rt.compare, {"tree": rt.tree}, "y ~ .", data.table, K=5, **data.options),
        None,
    )
    if not data.classes:
        trial = data.table.assign(treated=RANDOM.random(len(data.y)) < 0.5)
        ours = partial(
            rt.causal_forest, "y ~ .", trial, treatment="treated", num_trees=40, **data.options
        )
        fit = cache(ours)
        yield "causal_forest", ours, None
        yield "causal intervals", lambda: fit().predict_interval(trial), None


def bart_calls(data, path):
    if not data.classes or data.y.nunique() == 2:
        ours = partial(rt.bart, "y ~ .", data.table, num_draws=50, burn_in=50, **data.options)
        for name, call, _ in shared_calls(data, ours, partial(int), data.codes, path):
            yield name, call, None


def once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def seconds(*calls):
    """Each call's median time. They take turns, so that they meet the same load on the machine."""
    turns, spent = [], 0
    while len(turns) < 3 or (spent < 0.6 and len(turns) < 12):
        # Each turn starts untimed, unless that is long: the other call has emptied the caches.
        turns.append([first if (first := once(call)) > 0.1 else once(call) for call in calls])
        spent += sum(turns[-1])
        if len(turns) == 2 and spent > 4:
            break
    return [statistics.median(times) for times in zip(*turns[1:], strict=True)]


def main(words):
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    sys.setrecursionlimit(20_000)  # For the peer's printing of the chain.
    models = {"tree": tree_calls, "forest": forest_calls, "boost": boost_calls, "bart": bart_calls}
    models |= {"responses": response_calls, "other": other_calls}
    with tempfile.TemporaryDirectory() as folder:
        for table_name, make in TABLES.items():
            data = Inputs(make())
            for model, calls in models.items():
                for name, ours, peer in calls(data, f"{folder}/model"):
                    title = f"{table_name}: {model} {name}"
                    if not all(any(w in title for w in word.split("|")) for word in words):
                        continue
                    own, *others = seconds(*filter(None, (ours, peer)))
                    line = f"{title:<58}{own * 1e3:10.2f} ms"
                    if others:
                        ratio = others[0] / own
                        short = ratio < (2 if name.startswith(("fit", "predict")) else 1)
                        line += f"{ratio:8.1f}x{' !' * short}"
                    print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
