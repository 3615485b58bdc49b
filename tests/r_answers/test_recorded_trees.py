"""The answers that record.R took from R's tree 1.0-45."""

import json
from pathlib import Path

import pytest
from tree_answers import assert_same, questions, read_table

import rtree_py as rt

FOLDER = Path(__file__).parent
CASES = json.loads((FOLDER / "trees.json").read_text())


def name_of(case):
    options = (f"{name}={value}" for name, value in dict(case["args"]).items())
    return " ".join([case["table"], case["formula"], *options])


@pytest.mark.filterwarnings("ignore:Levels never seen")
@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_tree_gives_the_answers_of_r(case):
    path = FOLDER / "tables" / f"{case['table']}.csv"
    if path.exists():
        table = read_table(path, dict(case["levels"]))
    else:
        table = rt.datasets.load(case["table"])
    ask = questions(table, case)
    differences = {}
    for question, answer in case["answers"].items():
        try:
            assert_same(ask[question](), answer)
        except AssertionError as error:
            differences[question] = str(error)
    assert not differences, list(differences)
