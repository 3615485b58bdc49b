from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path

import rtree_py as rt

OVERGROWN = {"mincut": 1, "minsize": 2, "mindev": 0}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["prostate", "carseats"])
def crowded(request, load):
    if request.param == "prostate":
        return rt.tree("lcavol ~ .", load("prostate"), mincut=1, mindev=0)
    return rt.tree("Sales > 8 ~ .", load("carseats"))


def texts(ax):
    return [text.get_text() for text in ax.texts]


def leaves_accounted_for(ax):
    """Leaves drawn, plus those that the marks at cut-off branches stand for."""
    marks = [int(t.split()[0].replace(",", "")) for t in texts(ax) if t.endswith("\nleaves")]
    return len(ax.collections[0].get_segments()) + 1 - len(marks) + sum(marks)


def assert_legible(ax):
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(text.get_visible() for text in ax.texts)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    frame = ax.bbox.padded(1)
    assert all(frame.contains(*box.min) and frame.contains(*box.max) for box in boxes)
    for fork in ax.collections[0].get_segments():
        path = Path(ax.transData.transform(fork))
        assert not any(path.intersects_bbox(box.padded(-1), filled=False) for box in boxes)


@pytest.mark.parametrize("uniform", [False, True])
@pytest.mark.parametrize("size", [None, (6.4, 4.8), (14, 3), (4, 3), (2, 2)])
def test_labels_do_not_overlap(crowded, size, uniform):
    given = None if size is None else plt.subplots(figsize=size)[1]
    ax = crowded.plot(ax=given, uniform=uniform)
    assert given is None or ax is given
    assert_legible(ax)
    assert leaves_accounted_for(ax) == crowded.n_leaves
    if size in (None, (6.4, 4.8)):
        assert len(ax.texts) == 2 * crowded.n_leaves - 1 + len(["yes", "no"])


def test_labels_follow_a_figure_that_shrinks(crowded):
    ax = crowded.plot()
    ax.figure.set_size_inches(ax.figure.get_size_inches() * 0.6)
    assert_legible(ax)


def test_branch_length_is_the_deviance_removed(load):
    fit = rt.tree("accel ~ times", load("mcycle"), max_depth=2)
    dev = fit.frame["dev"]

    def lengths(ax):
        height = {text.get_text(): text.get_position()[1] for text in ax.texts}
        forks = ax.collections[0].get_segments()
        return height["times < 27.4"] - height["times < 16.5"], np.ptp(forks[1][:, 1])

    first, second = lengths(fit.plot())
    assert first / second == pytest.approx((dev[1] - dev[2] - dev[3]) / (dev[2] - dev[4] - dev[5]))
    first, second = lengths(fit.plot(uniform=True))
    assert first == pytest.approx(second)


def test_options(load):
    iris, mcycle = rt.tree("Species ~ .", load("iris")), rt.tree("accel ~ times", load("mcycle"))
    assert "setosa" in texts(iris.plot())
    assert "setosa" not in texts(iris.plot(label=None))
    shares = iris.plot(label="yprob")
    assert "setosa 1.00\nversicolor 0.00\nvirginica 0.00" in texts(shares)
    assert_legible(shares)
    assert "-4.4" in texts(mcycle.plot(digits=2))
    assert {"5\nleaves", "3\nleaves"} <= set(texts(mcycle.plot(max_depth=1)))
    assert texts(mcycle.plot(max_depth=0)) == ["8\nleaves"]
    large = mcycle.plot(fontsize=14)
    assert_legible(large)
    assert {text.get_fontsize() for text in large.texts} == {14}


@pytest.mark.parametrize(
    "option",
    [{"label": "n"}, {"label": "yprob"}, {"max_depth": -1}, {"fontsize": 0}, {"ax": "left"}],
)
def test_bad_options_are_named(load, option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        rt.tree("accel ~ times", load("mcycle")).plot(**option)
    assert not plt.get_fignums()


@pytest.mark.parametrize("y", [np.arange(5000) % 2, np.arange(5000)], ids=["chain", "bushy"])
@pytest.mark.parametrize("max_depth", [None, 5])
def test_a_large_tree_shows_its_top(y, max_depth):
    ax = rt.tree("y ~ x", {"x": np.arange(5000), "y": y}, **OVERGROWN).plot(max_depth=max_depth)
    assert len(ax.texts) < 70
    assert leaves_accounted_for(ax) == 5000
    assert_legible(ax)


def test_a_long_list_of_levels_is_counted():
    table = pd.DataFrame(
        {"g": [f"g{i // 2:03}" for i in range(2000)], "y": np.arange(2000) // 1000}
    )
    assert "g: g000,g001,g002,g003 +496 more" in texts(rt.tree("y ~ g", table).plot())


def test_leaves_that_share_a_label_show_their_shares():
    x = np.repeat([0, 1, 2, 3], 1000)
    bad = np.arange(4000) % 100 < np.array([1, 4, 11, 90])[x]
    fit = rt.tree("y ~ x", {"x": x, "y": np.where(bad, "bad", "good")}, mindev=0)
    ax = fit.plot()
    assert {"good\n99%", "good\n96%", "good\n89%", "bad"} <= set(texts(ax))
    assert_legible(ax)


@pytest.mark.parametrize(
    ("levels", "answers"), [(["No", "Yes"], ["if so", "if not"]), (["a", "b"], ["yes", "no"])]
)
def test_the_roots_answers_cannot_be_taken_for_levels(levels, answers):
    fit = rt.tree("y ~ treated", {"treated": levels * 10, "y": [0.0, 1.0] * 10})
    assert texts(fit.plot())[-2:] == answers
