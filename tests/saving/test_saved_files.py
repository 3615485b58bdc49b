"""Files of each version of the format, with the answers of the release that wrote them."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from make_saved_files import RECORDED, new_rows, numbers
from saved_models import answers, mixed_table

import rtree_py as rt
from rtree_py._storage import Added, Entries, Section

FOLDER = Path(__file__).with_name("version_1")
MIXED = sorted(FOLDER.parent.glob("version_*/*-mixed.rtree"))
pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen")


@pytest.mark.parametrize("name", ["tree", "forest", "boost", "bart"])
def test_a_version_1_file_gives_its_recorded_predictions(name):
    model, rows = rt.load(FOLDER / f"{name}.rtree"), rt.datasets.load("carseats")[::20]
    rows = rows.assign(Price=rows["Price"].mask(rows.index % 3 == 0))
    found = {"predict": model.predict(rows, "prob" if model.classes else None)}
    if name == "forest":
        found["quantiles"] = model.predict_quantiles(rows)
    expected = json.loads((FOLDER / "predictions.json").read_text())[name]
    assert {key: values.to_numpy().tolist() for key, values in found.items()} == expected


def test_every_recorded_kind_has_its_file():
    assert Counter(path.parent.name for path in MIXED) == {
        f"version_{version}": len(names) for version, names in RECORDED.items()
    }


@pytest.mark.parametrize("path", MIXED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_recorded_file_opens_whole_and_is_saved_again(path, tmp_path):
    model, expected = rt.load(path), path.with_suffix(".json").read_text()
    found = numbers(model)
    for key, values in json.loads(expected).items():
        # The last bit of exp and log differs between platforms.
        np.testing.assert_allclose(found[key], values, rtol=1e-12, atol=1e-14, err_msg=key)
    model.save(tmp_path / "again")
    data = mixed_table(30)
    again = answers(rt.load(tmp_path / "again"), data, plots=False)
    assert again == answers(model, data, plots=False)
    assert "refused" not in again["print"]


def test_a_version_1_tree_of_a_forest_sends_every_row_to_a_leaf():
    tree = rt.load(FOLDER / "tree-of-a-two-class-forest-mixed.rtree")
    options = tree._options
    assert (options.factor_split, options.na_action, options.stops_rows) == (
        "subsets",
        "keep",
        False,
    )
    assert set(tree.frame["var"][tree.predict(new_rows(), "where")]) == {"<leaf>"}


def test_an_added_entry_may_be_absent_but_not_wrong():
    entries = Entries(depth=int | None, l2=Added(float, 0.0), rule=Added(("a", "b"), "a"))
    assert entries.read(Section({"depth": 2, "later": 1})) == {"depth": 2, "l2": 0.0, "rule": "a"}
    assert entries.read(Section({"depth": None, "l2": 1.5}))["l2"] == 1.5
    for wrong in {"l2": "1"}, {"l2": None}, {"rule": "c"}:
        with pytest.raises(ValueError, match="damaged"):
            entries.read(Section({"depth": 2} | wrong))
