from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.path import Path

import rtree_py as rt


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(ax):
    return [text.get_text() for text in ax.texts]


def assert_nothing_overlaps(ax):
    ax.figure.canvas.draw()
    branches, shapes = ax.collections[:2]
    boxes = [path.get_extents(ax.transData) for path in shapes.get_paths()]
    labels = [text.get_window_extent().padded(-0.5) for text in ax.texts]
    for group in boxes, labels:
        assert not any(one.overlaps(other) for one, other in combinations(group, 2))
    for label in labels:
        around = [box for box in boxes if box.overlaps(label)] or [ax.bbox]
        assert all(box.padded(1).count_contains([label.min, label.max]) == 2 for box in around)
    for branch in branches.get_segments():
        path = Path(ax.transData.transform(branch))
        assert not any(path.intersects_bbox(b.padded(-1), filled=False) for b in boxes + labels)
    return len(boxes)


@pytest.mark.parametrize("size", [None, (12, 8), (4, 3)])
def test_nothing_overlaps_on_27_leaves(size, load):
    fit = rt.tree("Sales > 8 ~ .", load("carseats"))
    ax = fit.plot(style="boxes", ax=None if size is None else plt.subplots(figsize=size)[1])
    n_tips = (assert_nothing_overlaps(ax) + 1) // 2
    hidden = [int(text.split()[0]) for text in texts(ax) if text.endswith("leaves below")]
    assert n_tips - len(hidden) + sum(hidden) == fit.n_leaves == 27
    assert bool(hidden) == (size == (4, 3))


def test_a_box_has_its_prediction_shares_and_size_and_its_colour_follows_the_risk():
    x = np.repeat([0, 1, 2], [2000, 1000, 1000])
    bad = np.arange(4000) % 100 < np.array([1, 4, 11])[x]
    ax = rt.tree("y ~ x", {"x": x, "y": np.where(bad, "bad", "good")}, mindev=0).plot(style="boxes")
    wanted = {"good", "bad 1%\ngood 99%", "bad 11%\ngood 89%", "50% of rows", "x", "< 1.5", "≥ 1.5"}
    assert wanted | {"share of y = bad"} <= set(texts(ax))
    risks = [int(text[4:].partition("%")[0]) for text in texts(ax) if text.startswith("bad ")]
    fills = ax.collections[1].get_facecolor()
    warmth = (fills[:, 0] - fills[:, 2])[np.argsort(risks, kind="stable")]
    assert warmth[0] < -0.4 < 0.4 < warmth[-1]


@pytest.mark.parametrize("n_classes", [0, 1, 2, 3, 20])
def test_long_and_awkward_names_stay_text_and_apart(n_classes):
    random = np.random.default_rng(0)
    level, x = random.integers(30, size=900), random.random(900)
    y = level % 5 + 4 * x
    data = {
        "$a_b_c$ " + "long name " * 9: [rf"$\oops$ level number {each}" for each in level],
        "day": np.datetime64("2020-01-01") + np.where(x < 0.1, np.nan, x * 900).astype("m8[D]"),
        "y": [f"${int(3 * each) % n_classes}^$" for each in y] if n_classes else y,
    }
    ax = rt.tree("y ~ .", data).plot(style="boxes", max_depth=3)
    assert_nothing_overlaps(ax)
    assert not any(text.get_parse_math() for text in ax.texts)
    assert max(len(line) for text in texts(ax) for line in text.splitlines()) < 45
    assert n_classes or any(text.endswith(" more") for text in texts(ax))


def test_a_large_tree_shows_its_top_and_a_style_is_checked():
    fit = rt.tree("y ~ x", {"x": np.arange(5000), "y": np.arange(5000)}, minsize=2, mindev=0)
    assert assert_nothing_overlaps(fit.plot(style="boxes")) == 39
    with pytest.raises(ValueError, match="style"):
        fit.plot(style="box")


def test_a_poisson_trees_box_has_its_rate_and_events():
    data = {"x": np.arange(40), "years": np.full(40, 2), "claims": np.repeat([1, 5], 20)}
    fit = rt.tree("claims ~ x + offset(log(years))", data, distribution="poisson")
    assert {"1.5", "events 120\nexposure 80", "rate of claims"} <= set(
        texts(fit.plot(style="boxes"))
    )
