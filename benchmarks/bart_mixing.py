"""BART's accuracy and mixing beside dbarts: python benchmarks/bart_mixing.py [WORD ...] [--seeds N]

Both run one chain with their defaults, once for each seed; the figures are means over the seeds,
with their standard errors. The error is the test RMSE, or for two classes the Brier score. The
effective sample size (ESS) of the fit is the median over the first 200 test rows.
"""

import argparse
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RSCRIPT
from scipy.special import ndtr
from tables import friedman

import rtree_py as rt

# The kept trees predict afterwards, so that the time is the sampler's alone.
DBARTS = """
    suppressMessages(library(dbarts))
    d <- read.csv("table.csv", stringsAsFactors = TRUE)
    x <- makeModelMatrixFromDataFrame(d[names(d) != "y"])
    y <- if (is.factor(d$y)) as.integer(d$y) - 1 else d$y
    train <- seq_len({n_train})
    set.seed({seed})
    seconds <- system.time(fit <- bart(x[train, ], y[train],
        keeptrees = TRUE, keeptrainfits = FALSE, verbose = FALSE))[["elapsed"]]
    sigma <- if (is.null(fit$sigma)) rep(NaN, 1000) else fit$sigma
    writeBin(c(seconds, sigma, t(predict(fit, x[-train, ]))), "result")
"""


def simulated(n_rows):
    return friedman(n_rows, 10), friedman(2000, 10, seed=1)


def halves(name, response):
    table = rt.datasets.load(name).dropna().rename(columns={response: "y"})
    return table.iloc[::2], table.iloc[1::2]


def ours(train, test, seed):
    start = time.perf_counter()
    sample = rt.bart("y ~ .", train, seed=seed, num_threads=1)
    seconds = time.perf_counter() - start
    return seconds, sample.sigma, sample.predict_draws(test)


def dbarts(train, test, seed):
    with tempfile.TemporaryDirectory() as folder:
        pd.concat([train, test]).to_csv(Path(folder, "table.csv"), index=False)
        script = DBARTS.format(n_train=len(train), seed=seed)
        Path(folder, "fit.R").write_text(script)
        subprocess.run([RSCRIPT, "fit.R"], cwd=folder, check=True)
        seconds, sigma, draws = np.split(np.fromfile(Path(folder, "result")), [1, 1001])
    return seconds[0], None if np.isnan(sigma[0]) else sigma, draws.reshape(1000, -1)


def effective_size(draws):
    """Geyer's initial positive sequence, for each column."""
    centred = draws - draws.mean(axis=0)
    power = np.abs(np.fft.rfft(centred, 2 * len(draws), axis=0)) ** 2
    covariances = np.fft.irfft(power, axis=0)[: len(draws)]
    pairs = (covariances[::2] + covariances[1::2]) / covariances[0]
    return len(draws) / (2 * (pairs * np.cumprod(pairs > 0, axis=0)).sum(axis=0) - 1)


def measure(test, seconds, sigma, draws):
    size = np.median(effective_size(draws[:, :200]))
    figures = {"seconds": seconds, "fit ESS": size, "fit ESS/s": size / seconds}
    if sigma is None:
        second_class = test["y"] == max(test["y"])
        return figures | {"error": np.mean((draws.mean(axis=0) - second_class) ** 2)}
    y, size = test["y"].to_numpy(), effective_size(sigma)
    below = ndtr((y - draws) / sigma[:, None]).mean(axis=0)
    return figures | {
        "error": np.sqrt(np.mean((draws.mean(axis=0) - y) ** 2)),
        "90% coverage": np.mean(np.abs(below - 0.5) < 0.45),
        "sigma": sigma.mean(),
        "sigma ESS": size,
        "sigma ESS/s": size / seconds,
    }


CONTENDERS = {"rtree_py": ours, "dbarts": dbarts}
CASES = {
    "Boston": partial(halves, "boston", "medv"),
    "Heart": partial(halves, "heart", "AHD"),
    "Friedman, 500 rows": partial(simulated, 500),
    "Friedman, 5,000 rows": partial(simulated, 5000),
    "Friedman, 50,000 rows": partial(simulated, 50_000),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for name, tables in CASES.items():
        if arguments.words and not any(word in name for word in arguments.words):
            continue
        train, test = tables()
        columns = {}
        for contender, fit in CONTENDERS.items():
            seeds = range(1, arguments.seeds + 1)
            runs = pd.DataFrame([measure(test, *fit(train, test, seed)) for seed in seeds])
            columns[contender] = runs.apply(lambda run: f"{run.mean():.4g} ({run.sem():.2g})")
        print(name, pd.DataFrame(columns).to_string(), sep="\n", flush=True)
