import json
from pathlib import Path

import pytest
from make_saved_files import predictions

import rtree_py as rt

FOLDER = Path(__file__).with_name("version_1")


@pytest.mark.parametrize("name", ["tree", "forest", "boost", "bart"])
def test_a_version_1_file_gives_its_recorded_predictions(name):
    expected = json.loads((FOLDER / "predictions.json").read_text())
    assert predictions(rt.load(FOLDER / f"{name}.rtree")) == expected[name]
