"""Held-out errors beside those of ranger, LightGBM and gbm, at equal settings.

Each figure is the mean over five splits that hold out a fifth of the rows; for quantile boosting,
whose ratio moves by 2% with the splits, over thirty. Peers in R need Rscript on PATH, or RSCRIPT.
With --record FILE the peers' figures are also stored, for the tests.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import tables
from harness import RSCRIPT

import rtree_py as rt

N_SPLITS = 5
FOREST_TREES = 200
SPLITS_PER_TREE = 6
QUANTILES = [0.1, 0.5, 0.9]
ALPHA = 0.8
R_LOOP = """
d <- read.csv("table.csv", stringsAsFactors = TRUE)
folds <- scan("folds.txt", quiet = TRUE)
for (fold in unique(folds)) {{
  set.seed(fold); train <- d[folds != fold, ]; test <- d[folds == fold, ]
  write.csv({code}, paste0(fold, ".csv"), row.names = FALSE)
}}
"""


def bundled(name, response):
    return rt.datasets.load(name).dropna().rename(columns={response: "y"})


def from_scikit_learn(name):
    import sklearn.datasets

    bunch = getattr(sklearn.datasets, f"load_{name}")()
    y = pd.Categorical([f"c{k}" for k in bunch.target]) if "target_names" in bunch else bunch.target
    return pd.DataFrame(bunch.data).add_prefix("x").assign(y=y)


NUMBERS = {
    "california": tables.california,
    "boston": partial(bundled, "boston", "medv"),
    "carseats": partial(bundled, "carseats", "Sales"),
    "hitters": partial(bundled, "hitters", "Salary"),
    "diabetes": partial(from_scikit_learn, "diabetes"),
}
CLASSES = {
    "breast_cancer": partial(from_scikit_learn, "breast_cancer"),
    "carseats_us": partial(bundled, "carseats", "US"),
    "carseats_shelf": partial(bundled, "carseats", "ShelveLoc"),
    "wine": partial(from_scikit_learn, "wine"),
    "digits": partial(from_scikit_learn, "digits"),
}
COUNTS = {"home_runs": partial(bundled, "hitters", "HmRun")}
TABLES = NUMBERS | CLASSES | COUNTS


def root_mean_square(y, predicted):
    return np.sqrt(np.mean((y - predicted) ** 2))


def log_loss(y, shares):
    return -np.log(shares[np.arange(len(y)), y]).mean()


def error_rate(y, predicted):
    return np.mean(y != (predicted if predicted.ndim == 1 else predicted.argmax(axis=1)))


def pinball(y, predicted, levels=QUANTILES):
    residuals = y[:, None] - predicted.reshape(len(y), -1)
    return np.mean(residuals * (np.array(levels) - (residuals < 0)))


def absolute_error(y, predicted):
    return np.mean(abs(y - predicted))


def poisson_deviance(y, mean):
    return 2 * np.mean(y * np.log(np.maximum(y, 1) / mean) - (y - mean))


def boosting_steps(table):
    return 1000 if len(table) > 10_000 else 100


def our_forest(train, test, quantiles=False):
    forest = rt.random_forest(
        "y ~ .", train, num_trees=FOREST_TREES, quantiles=quantiles, seed=0, num_threads=1
    )
    if quantiles:
        return forest.predict_quantiles(test, QUANTILES)
    return forest.predict(test, "prob" if forest.classes else None)


def our_boost(train, test, **loss):
    size = {"num_trees": boosting_steps(train), "interaction_depth": SPLITS_PER_TREE}
    boosted = rt.boost("y ~ .", train, num_threads=1, **size, **loss)
    return boosted.predict(test, "prob" if boosted.classes else None)


def lightgbm(train, test, **loss):
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if tables.has_classes(train) else LGBMRegressor)(
        n_estimators=boosting_steps(train),
        num_leaves=SPLITS_PER_TREE + 1,
        min_child_samples=10,
        n_jobs=1,
        verbose=-1,
        **loss,
    ).fit(*tables.split_xy(train))
    return getattr(model, "predict_proba", model.predict)(test.drop(columns="y"))


def ranger(options="", predicting=""):
    fit = f"ranger::ranger(y ~ ., train, num.trees = {FOREST_TREES}, num.threads = 1{options})"
    return f"data.matrix(data.frame(predict({fit}, test, num.threads = 1{predicting})$predictions))"


def gbm(distribution):
    options = f"n.trees = 100, interaction.depth = {SPLITS_PER_TREE}, bag.fraction = 1"
    fit = f"gbm::gbm(y ~ ., {distribution}, train, {options})"
    return f"predict({fit}, test, n.trees = 100, type = 'response')"


class Contest(NamedTuple):
    """A peer is R code, or like ours a function from two tables to predictions."""

    tables: list
    measure: Callable
    ours: Callable
    peers: dict
    rounds: int = 1  # Of N_SPLITS splits each.


def other_loss(names, measure, distribution, objective, in_gbm, **alpha):
    peers = {"LightGBM": partial(lightgbm, objective=objective, **alpha), "gbm": gbm(in_gbm)}
    return Contest(names, measure, partial(our_boost, distribution=distribution, **alpha), peers)


SMALL = list(NUMBERS)[1:]
CONTESTS = {
    "forest_rmse": Contest(list(NUMBERS), root_mean_square, our_forest, {"ranger": ranger()}),
    "forest_error_rate": Contest(
        list(CLASSES), error_rate, our_forest, {"ranger": ranger() + " - 1"}
    ),
    "forest_pinball": Contest(
        list(NUMBERS),
        pinball,
        partial(our_forest, quantiles=True),
        {"ranger": ranger(", quantreg = TRUE", ", type = 'quantiles'")},
    ),
    "boost_rmse": Contest(list(NUMBERS), root_mean_square, our_boost, {"LightGBM": lightgbm}),
    "boost_log_loss": Contest(list(CLASSES), log_loss, our_boost, {"LightGBM": lightgbm}),
    "boost_error_rate": Contest(list(CLASSES), error_rate, our_boost, {"LightGBM": lightgbm}),
    "boost_laplace": other_loss(SMALL, absolute_error, "laplace", "l1", "'laplace'"),
    "boost_quantile": other_loss(
        SMALL,
        partial(pinball, levels=[ALPHA]),
        "quantile",
        "quantile",
        f"list(name = 'quantile', alpha = {ALPHA})",
        alpha=ALPHA,
    )._replace(rounds=6),
    "boost_poisson": other_loss(
        ["home_runs", "diabetes"], poisson_deviance, "poisson", "poisson", "'poisson'"
    ),
}


def predict_in_r(code, table, folds):
    if RSCRIPT is None:
        raise SystemExit("no Rscript on PATH, and RSCRIPT is not set")
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "table.csv"), index=False)
        np.savetxt(Path(folder, "folds.txt"), folds, "%d")
        subprocess.run([RSCRIPT, "-e", R_LOOP.format(code=code)], cwd=folder, check=True)
        return [pd.read_csv(Path(folder, f"{k}.csv")).squeeze(axis=1) for k in range(N_SPLITS)]


def held_out_error(contender, contest, table):
    rounds = range(contest.rounds)
    return np.mean([error_in_round(contender, contest.measure, table, seed) for seed in rounds])


def error_in_round(contender, measure, table, seed):
    folds = np.random.default_rng(seed).permutation(len(table)) % N_SPLITS
    if isinstance(contender, str):
        parts = predict_in_r(contender, table, folds)
    else:
        parts = [contender(table[folds != k], table[folds == k]) for k in range(N_SPLITS)]
    y = tables.split_xy(table)[1].to_numpy()
    return float(np.mean([measure(y[folds == k], np.asarray(p)) for k, p in enumerate(parts)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contests", nargs="*", help=", ".join(CONTESTS))
    parser.add_argument("--record", type=Path)
    arguments = parser.parse_args()
    figures = {}
    for name in arguments.contests or CONTESTS:
        names, _, ours, peers, _ = contest = CONTESTS[name]
        rows = {
            table: {
                peer: held_out_error(contender, contest, TABLES[table]())
                for peer, contender in ({"rtree_py": ours} | peers).items()
            }
            for table in names
        }
        errors = pd.DataFrame(rows).T
        ratios = errors[list(peers)].rdiv(errors["rtree_py"], axis=0).add_prefix("ours / ")
        print(name, errors.join(ratios).round(4), sep="\n")
        print("mean ratio:", *ratios.mean().round(3), "\n", flush=True)
        figures[name] = errors[list(peers)].round(6).to_dict()
    if arguments.record:
        earlier = json.loads(arguments.record.read_text()) if arguments.record.exists() else {}
        arguments.record.write_text(json.dumps(earlier | figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
