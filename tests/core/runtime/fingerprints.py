"""Print the vector width, and a hash of the bits of each of many fits and their predictions."""

import hashlib
import json

import numpy as np
import pandas as pd

import rtree_py as rt
from rtree_py._core import VECTOR_WIDTH


def table(n_rows, messy):
    """From uniform draws and plain arithmetic, so that NumPy's own vectors change no bit."""
    random = np.random.default_rng(n_rows)
    x = random.random((8, n_rows))
    rows = pd.DataFrame({f"x{j}": x[j] for j in range(4)} | {"ties": np.floor(7 * x[4])})
    signal = 3 * x[0] * x[1] + (x[2] > 0.3) + x[4] + x[5]
    if messy:
        few, many = (8 * x[6]).astype(int), (90 * x[7]).astype(int)
        signal += few % 2 + many % 3
        rows["few"], rows["many"] = pd.Categorical(few), pd.Categorical(many)
        rows["grade"] = pd.Categorical(few // 2, ordered=True)
        for name in "x0", "few":
            rows[name] = rows[name].mask(random.random(n_rows) < 0.15)
    return rows, signal, 0.1 + random.random(n_rows)


def fits(rows, signal, weights):
    def fit(model, y, **options):
        return model("y ~ .", rows.assign(y=y), weights=weights, num_threads=1, **options)

    responses = {
        "numbers": signal,
        "two classes": signal > np.median(signal),
        "many classes": pd.Categorical(signal.astype(int)),
    }
    for name, y in responses.items():
        yield f"tree, {name}", fit(rt.tree, y, mindev=0)
        yield f"small tree, {name}", fit(rt.tree, y)
        yield f"optimal tree, {name}", fit(rt.optimal_tree, y, max_depth=2, time_limit=None)
        yield f"forest, {name}", fit(rt.random_forest, y, num_trees=10, seed=1)
        for bins in 255, None:
            options = {"num_trees": 10, "interaction_depth": 6, "max_bins": bins, "seed": 1}
            yield f"boost, {name}, {bins} bins", fit(rt.boost, y, **options)
        if name != "many classes":
            yield f"BART, {name}", fit(rt.bart, y, num_trees=10, num_draws=20, burn_in=20, seed=1)
    yield "Gini tree", fit(rt.tree, responses["many classes"], split="gini")
    for loss in "poisson", "laplace":
        yield loss, fit(rt.boost, np.floor(signal), distribution=loss, num_trees=10, seed=1)


def fingerprints():
    for n_rows, messy, weighted in (301, False, True), (1503, False, False), (1203, True, True):
        rows, signal, weights = table(n_rows, messy)
        for name, fit in fits(rows, signal, weights if weighted else None):
            predicted = fit.predict(rows, type="response" if fit.classes is None else "prob")
            results = predicted.to_numpy().tobytes() + fit.importance().to_numpy().tobytes()
            why = fit.explain(rows[:70], target=fit.classes and fit.classes[0])
            results += why.values.to_numpy().tobytes()
            yield f"{name}, {n_rows} rows", hashlib.sha256(results).hexdigest()[:16]
        options = {"weights": weights if weighted else None, "num_trees": 20, "seed": 1}
        fit = rt.causal_forest("y ~ .", rows.assign(y=signal), treatment=rows.index % 2, **options)
        results = fit.predict_interval(rows).to_numpy().tobytes()
        yield f"causal forest, {n_rows} rows", hashlib.sha256(results).hexdigest()[:16]


if __name__ == "__main__":
    print(json.dumps({"width": VECTOR_WIDTH, "fits": dict(fingerprints())}, indent=1))
