import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import rtree_py as rt

OVERGROWN = {"mincut": 1, "minsize": 2, "mindev": 0}
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")


def rendered_text(fit):
    source = fit.to_dot().encode()
    svg = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
    return [text.text.strip() for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_every_node_but_the_root_has_an_edge(load):
    source = rt.tree("accel ~ times", load("mcycle")).to_dot()
    assert source.count(" -> ") == 14
    assert 'label=" times >= 27.4 "' in source


@needs_dot
def test_graphviz_shows_conditions_values_and_sizes(load):
    shown = rendered_text(rt.tree("Species ~ .", load("iris")))
    assert {"Petal.Length < 2.45", "setosa (100%)", "n = 50"} <= set(shown)


@needs_dot
@pytest.mark.parametrize("label", ['"]; x [label="', "<b>&amp;</b>", "\\N \\l \\", "{a|b} größe"])
def test_labels_stay_text(label):
    shown = rendered_text(rt.tree("y ~ .", {label: [label, "z"], "y": [label, "z"]}, **OVERGROWN))
    assert {f"{label}: {label}", f"{label} (100%)"} <= set(shown)


@needs_dot
def test_thousands_of_levels_and_newlines_render():
    levels = np.repeat([f"level\n{i:020}" for i in range(2000)], 2)
    fit = rt.tree("y ~ g", {"g": levels, "y": np.arange(4000) // 2000})
    assert "".join(rendered_text(fit)).count("level") == 2000
