"""Asks rtree_py the questions that ask_tree.R asks R."""

import numpy as np
import pandas as pd

import rtree_py as rt


def read_table(path, levels):
    table = pd.read_csv(
        path, dtype=dict.fromkeys(levels, str), keep_default_na=False, na_values=["NA"]
    )
    return table.assign(**{name: pd.Categorical(table[name], levels[name]) for name in levels})


def path_of(path):
    return {"size": path.size, "dev": path.dev, "k": np.maximum(path.k, -1e300)}


def thinned(values):
    values = np.asarray(values, float)
    return values[np.unique(np.linspace(1, len(values), 12).round().astype(int)) - 1].ravel()


def with_holes(rows, columns):
    number = np.arange(1, len(rows) + 1)
    return rows.assign(
        **{name: rows[name].mask((number + j) % 5 == 0) for j, name in enumerate(columns, 1)}
    )


def questions(table, case):
    """For each question, a function that answers it."""
    held = np.arange(1, len(table) + 1) % 4 == 0
    train, new = table[~held], table[held]
    number = np.arange(1, len(train) + 1)
    args = {"na_action": "omit"} | dict(case["args"])
    args = {name: 1 + number % 3 if value == "cycle" else value for name, value in args.items()}
    fit = rt.tree(case["formula"], train, **args)
    frame, holed = fit.frame, with_holes(new, case["columns"])
    nwts = 0.5 + np.arange(1, len(new) + 1) % 3
    true, predicted = np.indices([len(fit.classes or ())] * 2) + 1
    loss = (true != predicted) * (true + 0.5 * predicted)
    k = frame["dev"].iloc[0] * np.array([0.2, 0.013, 0.05, 2])
    return {
        "nodes": lambda: {"node": frame.index, "n": frame["n"], "dev": frame["dev"]},
        "splits": lambda: [name for name in frame["var"] if name != "<leaf>"],
        "deviance": fit.deviance,
        "prune": lambda: path_of(rt.prune_tree(fit)),
        "prune_k": lambda: path_of(rt.prune_tree(fit, k=k)),
        "prune_one_k": lambda: rt.prune_tree(fit, k=k[2]).frame.index,
        "prune_best": lambda: rt.prune_tree(fit, best=4).frame.index,
        "prune_new": lambda: rt.prune_tree(fit, newdata=new).dev,
        "prune_nwts": lambda: rt.prune_tree(fit, newdata=new, nwts=nwts).dev,
        "cv": lambda: rt.cv_tree(fit, rand=number % 3).dev,
        "snip": lambda: {
            "node": rt.snip_tree(fit, 2).frame.index,
            "dev": rt.snip_tree(fit, 2).deviance(),
        },
        "predict": lambda: thinned(fit.predict(new, "vector")),
        "predict_holes": lambda: thinned(fit.predict(holed, "vector")),
        "predict_split": lambda: thinned(fit.predict(holed, "vector", split=True)),
        "predict_where": lambda: thinned(fit.predict(holed, "where")),
        "predict_tree": lambda: fit.predict(new, "tree").frame,
        "predict_tree_nwts": lambda: fit.predict(new, "tree", nwts=nwts).frame["dev"],
        "residuals": lambda: thinned(fit.residuals()),
        "residuals_pearson": lambda: thinned(fit.residuals("pearson")),
        "residuals_deviance": lambda: thinned(fit.residuals("deviance")),
        "misclass": lambda: rt.misclass_tree(fit),
        "misclass_detail": lambda: rt.misclass_tree(fit, detail=True),
        "prune_misclass": lambda: path_of(rt.prune_misclass(fit)),
        "prune_misclass_new": lambda: rt.prune_misclass(fit, newdata=new, nwts=nwts).dev,
        "prune_loss": lambda: path_of(rt.prune_misclass(fit, loss=loss)),
        "prune_eps": lambda: rt.prune_tree(fit, newdata=new, eps=0.05).dev,
        "cv_misclass": lambda: rt.cv_tree(fit, rand=number % 3, method="misclass").dev,
    }


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        for name in theirs:
            assert_same(ours[name], theirs[name])
    elif np.asarray(theirs).dtype.kind == "U":
        assert list(ours) == theirs
    else:
        ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-8)
