"""Expected figures are those of R's summary.tree, except that df counts rows, not weight."""

import numpy as np
import pytest

import rtree_py as rt


def lines(fit):
    return [line.rstrip() for line in str(fit.summary()).splitlines()]


def test_weights_count_in_the_errors(load):
    weights = np.tile([1.5, 2, 1.25], 50)
    fit = rt.tree("Species ~ Sepal.Width + Petal.Width", load("iris"), weights=weights, mindev=0.1)
    summary = fit.summary()
    assert (summary.used, summary.size, summary.df) == (["Petal.Width"], 3, 147)
    assert summary.misclass == (9.25, 237.5)
    assert summary.dev == pytest.approx(69.74, abs=0.005)
    assert lines(fit)[-1] == "Misclassification error rate: 0.03895 = 9.25 / 237.5"
    assert repr(summary) == str(summary)


def test_stopped_rows_count_in_the_errors_but_not_the_deviance():
    table = {"x": [1, 2, 3, 4, 5, np.nan, np.nan], "y": list("aaabbab")}
    fit = rt.tree("y ~ x", table, na_action="pass", mincut=2, minsize=4)
    assert (fit.summary().dev, fit.summary().misclass) == (0, (1, 7))
    assert lines(fit)[-1] == "2 rows kept with missing predictors"


def test_a_single_node(load):
    fit = rt.tree("Sales ~ Urban", load("carseats"))
    assert fit.summary().misclass is None
    assert lines(fit)[2:] == [
        "Variables actually used in tree construction:",
        "character(0)",
        "Number of terminal nodes:  1",
        "Residual mean deviance:  7.976 = 3182 / 399",
        "Distribution of residuals:",
        "     Min.   1st Qu.    Median      Mean   3rd Qu.      Max.",
        "-7.496000 -2.106000 -0.006325  0.000000  1.824000  8.774000",
    ]


def test_a_leaf_per_row_has_no_mean_deviance():
    fit = rt.tree("y ~ x", {"x": [1, 2], "y": [1, 2]}, mincut=1, minsize=2)
    assert "Residual mean deviance:  NaN = 0 / 0" in lines(fit)


def test_dropped_rows_and_pruning_are_reported(load):
    fit = rt.prune_tree(rt.tree("Salary ~ Years + Hits", load("hitters")), best=3)
    assert lines(fit)[1].endswith("# then pruned")
    assert lines(fit)[-1] == "59 rows dropped for missing values"
