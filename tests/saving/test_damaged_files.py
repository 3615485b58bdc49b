import json
import pickle
import struct
import subprocess
import sys
import zlib
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from saved_models import MODELS, mixed_table

import rtree_py as rt
from rtree_py._core.nodes.store import LEVEL_LIST, LEVEL_MASKS, MISSING_LEFT, MISSING_RIGHT
from rtree_py._storage import read_file, write_file


@cache
def fitted(name):
    return MODELS[name](mixed_table())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def container(text, arrays=b"", version=2):
    """A file laid out as docs/saving.md says."""
    text += b" " * (-len(text) % 16)
    size = 32 + len(text) + len(arrays) + 4
    content = b"\x89RTREE\r\n" + struct.pack("<QQQ", version, size, len(text)) + text + arrays
    return content + struct.pack("<I", zlib.crc32(content))


def test_the_layout_is_the_documented_one(path):
    write_file(path, {"a": np.array([[1, 2, 3]], np.int32)})
    text = b'{"a":{"$array":["int32",1,3]}}'
    assert path.read_bytes() == container(text, struct.pack("<4i", 1, 2, 3, 0))


def test_every_truncation_and_every_altered_byte_is_refused(path):
    fitted("root").save(path)
    content = path.read_bytes()
    for at in range(len(content)):
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|not a model|format version"):
                rt.load(path)


def declaring(*array):
    return container(json.dumps({"a": {"$array": array}}).encode())


FILES = {
    "a pickle": (pickle.dumps(list(range(99))), "not a model saved by rtree_py"),
    "newer": (container(b"{}", version=3), "format version 3.*upgrade"),
    "an empty version 1": (container(b"{}", version=1), "damaged"),
    "longer": (container(b"{}") + b"\0", "should have"),
    "terabytes": (declaring("float64", 10**6, 10**6), "does not fit"),
    "empty but endless": (declaring("float64", 0, 2**39, 2**39), "damaged"),
    "negative length": (declaring("uint8", -1), "shape"),
    "objects": (declaring("object", 0), "type"),
    "spare bytes": (container(b"{}", bytes(16)), "no array"),
    "deep": (container(b"[" * 10**6), "damaged"),
    "long number": (container(b"9" * 10**6), "damaged"),
    "a list": (container(b"[]"), "damaged"),
}


@pytest.mark.parametrize("name", FILES)
def test_other_files_are_refused(name, path):
    content, reason = FILES[name]
    path.write_bytes(content)
    with pytest.raises(ValueError, match=reason):
        rt.load(path)


def assert_refused(name, change, reason, path):
    fitted(name).save(path)
    document = read_file(path)
    change(document)
    write_file(path, document)
    with pytest.raises(ValueError, match=reason):
        rt.load(path)


@pytest.mark.parametrize(
    ("name", "entry", "value", "reason"),
    [
        ("tree", "kind", "os.system", "kind"),
        ("tree", "response.kind", "classes", "response.kind"),
        ("tree", "options.na_action", "forest", "na_action"),
        ("tree", "tree.nodes.offset.0", -1, "before its parent"),
        ("tree", "tree.nodes.offset.0", 2**31 - 1, "outside its tree"),
        ("tree", "tree.nodes.offset.0", 2, "one parent"),
        ("tree", "tree.nodes.offset.0", 0, "term"),
        ("tree", "tree.nodes.term.0", 11, "term"),
        ("tree", "tree.nodes.term.0", -1, "term"),
        ("tree", "tree.nodes.term.-1", -2, "term"),
        ("tree", "tree.nodes.term.-1", 0, "term"),
        ("tree", "tree.rules.-1", LEVEL_LIST, "rule"),
        ("tree", "tree.rules.0", 32, "rule"),
        ("tree", "tree.rules.0", MISSING_LEFT | MISSING_RIGHT, "rule"),
        ("tree", "tree.levels.0", 2**31 - 1, "list of levels"),
        ("tree", "tree.levels.0", 0, "list of levels"),
        ("tree", "tree.levels.1", 999, "rule"),
        ("tree", "tree.levels.2", -2, "list of levels"),
        ("tree", "tree.levels.2", 500, "list of levels"),
        ("tree", "tree.levels.-1", 500, "rule"),
        ("tree", "tree.n_terms", 10**6, "n_terms"),
        ("tree", "tree.deviance.1", np.nan, "deviance"),
        ("tree", "tree.count.0", -1, "count"),
        ("tree", "tree.value", np.zeros(1), "value"),
        ("tree", "tree.weight", np.zeros(0, np.uint8), "weight"),
        ("tree", "options.control.mincut", "5", "mincut"),
        ("tree", "schema.terms.-1.2.2.1.1.0", None, "must be numbers"),
        ("class tree", "schema.offsets", [["w", "number", None]], "offset"),
        ("class forest", "schema.offsets", [["w", "number", None]], "offset"),
        ("probit BART", "schema.offsets", [["w", "number", None]], "offset"),
        ("class tree", "tree.weight.1", 0, "weight"),
        ("class tree", "tree.value.1", 0, "value"),
        ("forest", "forest.trees.starts.1", 0, "starts"),
        ("forest", "forest.trees.starts.1", 2, "outside its tree"),
        ("forest", "forest.trees.starts.-1", 2**62, "starts"),
        ("forest", "forest.trees.nodes.cut.-1", np.inf, "leaf"),
        ("forest", "forest.draws.0", 0, "draws"),
        ("forest", "forest.n_classes", 3, "n_classes"),
        ("forest", "options.num_trees", 10**12, "starts"),
        ("forest", "leaf_rows.members.0", 240, "members"),
        ("forest", "leaf_rows.members.0", -1, "members"),
        ("forest", "leaf_rows.limits.0", 240, "limits"),
        ("forest", "leaf_rows.limits.-1", 241, "limits"),
        ("forest", "leaf_rows.responses.0", 99, "responses"),
        ("weighted forest", "leaf_rows.weights.0", 5e-324, "weights"),
        ("two-class forest", "forest.trees.nodes.cut.-1", 1.5, "leaf"),
        ("class forest", "forest.trees.nodes.cut.-1", -1, "leaf"),
        ("class forest", "forest.trees.nodes.cut.-1", 0.5, "leaf"),
        ("class forest", "forest.trees.nodes.cut.-1", np.nan, "leaf"),
        ("class forest", "forest.shares", np.zeros((0, 3)), "leaf"),
        ("class forest", "forest.shares.0", 1, "shares"),
        ("class forest", "out_of_bag.confusion", np.zeros((2, 2), np.int64), "confusion"),
        ("boosting", "boosted.loss.distribution", "multinomial", "loss"),
        ("boosting", "boosted.loss.n_outputs", 2, "loss"),
        ("boosting", "record.cv_error", np.zeros(99), "cv_error"),
        ("class boosting", "boosted.start", np.zeros(2), "start"),
        ("BART", "options.num_trees", 0, "num_trees"),
        ("BART", "options.burn_in", 2**31 - 1, "trace"),
        ("BART", "posterior.mean_weight", 0.0, "mean_weight"),
    ],
)
def test_an_altered_entry_is_refused_despite_its_checksum(name, entry, value, reason, path):
    *way, last = (int(key) if key[-1].isdigit() else key for key in entry.split("."))

    def change(document):
        reduce(getitem, way, document)[last] = value

    assert_refused(name, change, reason, path)


@pytest.mark.parametrize(
    ("term", "rule", "cut", "reason"),
    [
        ("x", LEVEL_MASKS, 1.0, "rule"),
        ("few", 0, 1.5, "rule"),
        ("few", LEVEL_MASKS | LEVEL_LIST, 0.0, "rule"),
        ("few", LEVEL_MASKS, np.array([1, 16], np.uint32).view(float)[0], "rule"),
        ("few", LEVEL_MASKS, np.array([3, 2], np.uint32).view(float)[0], "rule"),
        ("many", LEVEL_LIST, 1.0, "no list"),
        ("many", LEVEL_LIST, -1.0, "no list"),
        ("many", LEVEL_LIST, np.nan, "no list"),
        ("many", LEVEL_LIST, 1e300, "no list"),
        ("day", 0, 1e300, "not a time"),
    ],
)
def test_a_split_must_suit_its_term(term, rule, cut, reason, path):
    def change(document):
        tree = document["tree"]
        tree["nodes"][0], tree["rules"][0] = (cut, fitted("tree").terms.index(term), 1), rule

    assert_refused("tree", change, reason, path)


def test_a_trees_splits_cannot_all_point_at_one_list(path):
    def change(document):
        tree = document["tree"]
        splits, tree["levels"] = tree["nodes"]["offset"] > 0, np.array([2, 0, 0, 3], np.int32)
        tree["nodes"]["cut"][splits], tree["rules"][splits] = 0, LEVEL_LIST
        tree["nodes"]["term"][splits] = fitted("tree").terms.index("many")

    assert_refused("tree", change, "share a list", path)


@pytest.mark.parametrize("function", ["eval", "open", "os.system", "__import__", "np.save"])
@pytest.mark.parametrize("form", ["call", "own"])
def test_a_term_cannot_name_code(function, form, path):
    def change(document):
        arguments = [
            ["constant", str(path.with_name("trace"))],
            ["column", "x", "number", [], None],
        ]
        call = [form, function, arguments, *[{}] * (form == "own")]
        document["schema"]["terms"][0] = ["x", "number", call]

    assert_refused("tree", change, "unknown function|not stored in the file", path)
    assert list(path.parent.iterdir()) == [path]


def test_a_constant_of_the_wrong_type_is_refused_by_the_sql_export(path):
    rt.tree("y ~ I(day > '2021-01-01')", mixed_table()).save(path)
    document = read_file(path)
    document["schema"]["terms"][0][2][2][1] = ["constant", [1, 2]]
    write_file(path, document)
    with pytest.raises(ValueError, match="wrong type"):
        rt.load(path).to_sql("sqlite")


def test_the_fuzzer_runs_and_finds_nothing_at_once():
    fuzzer = Path(__file__).parents[1] / "fuzz" / "loader.py"
    script = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", script, fuzzer, "1", "0"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(rt.__file__).parents[1])
    assert done.returncode == 0, done.stdout + done.stderr
