"""Record a file of each model, and its predictions, for a new version of the format.

Files of a version that is already recorded are never made again: they are the promise.
"""

import json
from pathlib import Path

import rtree_py as rt
from rtree_py._storage.container import VERSION


def new_rows():
    rows = rt.datasets.load("carseats")[::20]
    return rows.assign(Price=rows["Price"].mask(rows.index % 3 == 0))


def predictions(model):
    rows = new_rows()
    found = {"predict": model.predict(rows, "prob" if model.classes else None)}
    if isinstance(model, rt.ForestFit):
        found["quantiles"] = model.predict_quantiles(rows)
    return {name: values.to_numpy().tolist() for name, values in found.items()}


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{VERSION}")
    folder.mkdir()
    data, formula = rt.datasets.load("carseats"), "Sales ~ . - Income + sqrt(Income)"
    models = {
        "tree": rt.tree("ShelveLoc ~ .", data),
        "forest": rt.random_forest(formula, data, num_trees=3, max_depth=4, quantiles=True, seed=1),
        "boost": rt.boost(formula, data, num_trees=10, interaction_depth=3, cv_folds=3, seed=1),
        "bart": rt.bart(formula, data, num_trees=5, num_draws=5, burn_in=50, seed=1),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.rtree")
    expected = {name: predictions(model) for name, model in models.items()}
    (folder / "predictions.json").write_text(json.dumps(expected) + "\n")
