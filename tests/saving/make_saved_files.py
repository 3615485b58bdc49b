"""Record a file of each kind of model, with its answers, for a release's version of the format.

Run it with that release. A file that is already recorded is never made again: it is the promise.
"""

import datetime
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from saved_models import MODELS, mixed_table

import rtree_py as rt
from rtree_py._storage.container import VERSION

RECORDED = {}
RECORDED[1] = [
    "tree that stops rows",
    "tree with an offset",
    "pruned tree",
    "remeasured class tree",
    "tree of a two-class forest",
    "two-class forest",
    "class forest",
    "exact boosting",
    "Poisson boosting",
    "two-class boosting",
    "class boosting",
    "BART",
    "probit BART",
]
RECORDED[2] = [
    "optimal tree",
    "tree with costs",
    "tree with class weights",
    "Poisson tree",
    "survival tree",
    "tree of boosting",
    "balanced forest",
    "Poisson forest",
    "survival forest",
    "tuned forest",
    "honest forest",
    "causal forest",
    "causal forest of a dose",
    "balanced boosting",
    "Cox boosting",
    "Tweedie boosting",
    "gamma boosting",
    "Huber boosting",
    "validated boosting",
    "self-set boosting",
    "BART",
]


def new_rows():
    """Rows like `mixed_table`'s, with missing values and an unseen level, and no random numbers."""
    i = np.arange(8)
    dawn = pd.Timestamp("2020-01-01", tz=datetime.timezone(datetime.timedelta(hours=2)))
    return pd.DataFrame(
        {
            "x": [-1.5, np.nan, 0.1, 0.8, -0.4, 2.0, np.nan, 0.4],
            "few": ["a", "b", None, "c", "d", "unseen", "b", "a"],
            "many": pd.Categorical(i * 7 % 40),
            "grade": pd.Categorical(i % 5, ordered=True),
            "day": dawn + pd.to_timedelta(i * 311 % 900, unit="D"),
            "wait": pd.to_timedelta(i * 13 % 50, unit="min"),
            "w": 0.6 + i / 6,
            "flag": i % 3 == 0,
        }
    )


WHERE_THEY_APPLY = {
    "interval": lambda model, rows: model.predict_interval(rows),
    "confidence": lambda model, rows: model.predict_interval(rows, kind="confidence"),
    "survival": lambda model, rows: model.predict_survival(rows, [5, 20, 60]),
    "reasons": lambda model, rows: model.explain(rows[:2], target=first_class(model)).values,
}


def first_class(model):
    return model.classes[0] if model.classes else None


def numbers(model):
    """What a loaded model must go on answering, however its printouts change."""
    rows = new_rows()
    found = {
        "predict": model.predict(rows, "prob") if model.classes else model.predict(rows),
        "importance": model.importance()[model.terms],
    }
    if isinstance(model, rt.TreeFit):
        found |= {"where": model.predict(rows, "where"), "nodes": model.frame[["n", "dev"]]}
    elif isinstance(model, rt.ForestFit):
        found |= {"error": model.oob_error, "curve": model.oob_curve()}
    elif isinstance(model, rt.BoostFit):
        found |= {"link": model.predict(rows, "link", num_trees=1), "error": model.train_error}
    elif isinstance(model, rt.CausalFit):
        columns = ["estimate", "se"]  # SciPy's versions differ in the last digits of Student's t.
        found["average"] = model.average_effect("overlap")[columns]
        found["calibration"] = model.calibration_test()[columns]
    else:
        found |= {"trace": model.trace}
    if model.classes:
        found["labels"] = list(map(model.classes.index, model.predict(rows)))
    for name, ask in WHERE_THEY_APPLY.items():
        with suppress(AttributeError, TypeError, ValueError):  # A recorded answer must stay.
            found[name] = ask(model, rows)
    return {name: np.asarray(values, float).tolist() for name, values in found.items()}


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{VERSION}")
    folder.mkdir(exist_ok=True)
    for name in RECORDED[VERSION]:
        path = folder / f"{name.lower().replace(' ', '-')}-mixed.rtree"
        if not path.exists():
            model = MODELS[name](mixed_table(120))
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(numbers(model)) + "\n")
