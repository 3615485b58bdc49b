import re

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt


def test_conditions_on_one_term_merge(load):
    rules = rt.tree("accel ~ times", load("mcycle")).rules()
    assert list(rules.index) == [8, 9, 20, 21, 11, 12, 13, 7]
    assert list(rules["rule"].iloc[[0, 1, -1]]) == [
        "times < 15.1",
        "15.1 <= times < 16.5",
        "times >= 35",
    ]
    assert rules["n"].sum() == 133
    assert rules.loc[9, "yval"] == pytest.approx(-39.12)


def test_classes_and_the_root(load):
    first = rt.tree("Species ~ .", load("iris")).rules().iloc[0]
    assert list(first) == ["Petal.Length < 2.45", 50, "setosa", 1, 1, 0, 0]
    assert list(rt.tree("Species ~ 1", load("iris")).rules()["rule"]) == ["all rows"]


def as_query(rule):
    rule = re.sub(r"\{(.*?)\}", lambda found: repr(found[1].split(", ")), rule)
    return rule.replace(" is not NA", ".notna()").replace(" is NA", ".isna()")


@pytest.mark.parametrize("na_action", ["keep", "pass"])
def test_each_rule_selects_the_rows_that_predict_sends_there(na_action):
    random = np.random.default_rng(1)

    def table(n, step):
        columns = {
            "x": random.integers(0, 12 / step, n) * step,
            "g": random.choice(list("abcdef"), n),
            "o": pd.Categorical(random.choice(list("zyxwv"), n), list("zyxwv"), ordered=True),
        }
        return pd.DataFrame(columns).mask(random.random((n, 3)) < 0.15)

    train, new = table(300, 1.0).assign(y=random.normal(size=300)), table(3000, 0.5)
    fit = rt.tree("y ~ .", train, na_action=na_action, mincut=2, minsize=4, mindev=0)
    where = fit.predict(new, type="where")
    assert fit.n_leaves > 30
    for node, rule in fit.rules()["rule"].items():
        selected = new.query(as_query(rule), engine="python")
        assert selected.index.equals(new.index[where == node]), rule


def test_every_class_has_its_share(load):
    fit = rt.tree("Species ~ .", load("iris"))
    rules = fit.rules()
    assert list(rules.columns) == ["rule", "n", "yval", "yprob", *fit.classes]
    assert rules[fit.classes].to_numpy().tolist() == fit.yprob.loc[rules.index].to_numpy().tolist()
    clashing = rt.tree("y ~ x", {"x": range(20), "y": ["y"] * 10 + ["n"] * 10}).rules()
    assert clashing[["n", "yprob_n", "yprob_y"]].to_numpy().tolist() == [[10, 0, 1], [10, 1, 0]]
