import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import rtree_py as rt
from rtree_py import _plots


@pytest.fixture(autouse=True)
def figures_draw_and_leave_settings_alone():
    settings = dict(plt.rcParams)
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")
    assert dict(plt.rcParams) == settings


def legend_names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_steps_are_the_predictions(load):
    fit = rt.tree("accel ~ times", load("mcycle"))
    ax = rt.partition_tree(fit)
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y[::2], fit.predict({"times": (x[::2] + x[1::2]) / 2}))
    np.testing.assert_allclose(x[1:-1:2], [15.1, 16.5, 19.5, 24.4, 27.4, 29.8, 35])
    assert len(ax.collections[0].get_offsets()) == 133


def test_each_rectangle_is_labelled_with_its_prediction(load):
    fit = rt.tree("Species ~ Petal.Length + Petal.Width", load("iris"))
    ax = rt.partition_tree(fit, terms=["Petal.Width", "Petal.Length"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Petal.Width", "Petal.Length")
    centres = pd.DataFrame([text.get_position() for text in ax.texts])
    centres.columns = ["Petal.Width", "Petal.Length"]
    assert [text.get_text() for text in ax.texts] == list(fit.predict(centres))
    assert len(ax.texts) == fit.n_leaves


def test_rectangles_tile_factors_and_dates():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"t": pd.date_range("2020", periods=300), "y": random.normal(size=300)})
    table["g"] = random.choice(list("abcde"), 300)
    table.loc[::10, "t"] = pd.NaT
    ax = rt.partition_tree(rt.tree("y ~ t + g", table, mindev=0))
    area = sum(path.get_extents().size.prod() for path in ax.collections[0].get_paths())
    assert area == pytest.approx(ax.viewLim.size.prod())


def test_infinite_values_stay_off_the_axis():
    table = {"x": np.repeat([-np.inf, 1, 2, np.inf], 10), "y": np.repeat([9, 1, 4, -9], 10)}
    ax = rt.partition_tree(rt.tree("y ~ x", table))
    assert ax.get_xlim() == pytest.approx((0.97, 2.03))
    assert list(ax.lines[0].get_ydata()) == [1, 1, 4, 4]


def test_a_partition_needs_no_rows(load):
    fit = rt.tree("accel ~ times", load("mcycle"))
    ax = _plots.plot_partition(fit._tree, fit._schema, None, None)
    assert ax.get_xlim()[0] < 15.1 < 35 < ax.get_xlim()[1]
    fit = rt.tree("medv ~ lstat + rm", load("boston"))
    assert len(_plots.plot_partition(fit._tree, fit._schema, None, None).texts) == fit.n_leaves


def test_a_partition_refuses_what_it_cannot_draw(load):
    with pytest.raises(ValueError, match="splits on 5"):
        rt.partition_tree(rt.tree("medv ~ .", load("boston")))
    with pytest.raises(ValueError, match="terms must"):
        rt.partition_tree(rt.tree("medv ~ lstat + rm", load("boston")), terms=["rm"])


def test_tiles_show_each_leafs_shares(load):
    fit = rt.tree("Species ~ .", load("iris"))
    ax = rt.tile_tree(fit)
    order = np.argsort([bar.get_x() for bar in ax.containers[0]])
    heights = np.array([[bar.get_height() for bar in bars] for bars in ax.containers]).T[order]
    expected = fit.yprob[fit.frame["var"] == "<leaf>"]
    np.testing.assert_allclose(heights / heights.sum(axis=1, keepdims=True), expected)
    assert legend_names(rt.tile_tree(fit, "Petal.Width"))[::3] == ["< 0.3", ">= 1.8"]
    assert legend_names(rt.tile_tree(fit, [str(i % 50) for i in range(150)]))[-1] == "39 others"
    assert legend_names(rt.tile_tree(fit, ["a", None] * 75)) == ["a", "NA"]


def test_tiles_of_a_survival_tree_show_the_status():
    table = {"time": range(1, 41), "died": [1, 0] * 20, "x": range(40)}
    ax = rt.tile_tree(rt.tree("Surv(time, died) ~ x", table))
    assert legend_names(ax) == ["censored", "event"]


def test_the_path_has_size_below_and_k_above(load):
    fit = rt.tree("accel ~ times", load("mcycle"))
    cv = rt.cv_tree(fit, seed=1)
    ax = cv.plot()
    np.testing.assert_array_equal(ax.lines[0].get_data(), [cv.size, cv.dev])
    bars = np.array(ax.containers[0].lines[2][0].get_segments())
    np.testing.assert_allclose(np.ptp(bars[:, :, 1], axis=1), 2 * cv.se)
    assert legend_names(ax) == [f"chosen size: {cv.best_size}"]
    above = [label.get_text() for label in ax.child_axes[0].get_xticklabels()]
    assert (above[0], above[-1]) == ("108000", "-Inf")


@pytest.mark.parametrize("size", [[1], [3, 3, 1], np.arange(1600, 0, -1)])
def test_any_path_has_few_ticks(size):
    ax = _plots.plot_path(size, size, size, method="deviance", se=np.ones(len(size)))
    assert 1 <= len(ax.get_xticks()) <= 12


def test_importance_shows_the_top_terms_first():
    ax = _plots.plot_importance(pd.Series([1, -1, 3], list("abc"), name="permutation"), top=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "a"]
    assert [bar.get_width() for bar in ax.patches] == [3, 1]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("permutation importance", "top 2 of 3 terms")


def test_partial_dependence_draws_its_table(load):
    fit = rt.tree("Sales ~ .", load("carseats"))
    line = fit.plot_partial_dependence("Price").lines[0]
    np.testing.assert_allclose(line.get_ydata(), fit.partial_dependence("Price"))
    by_shelf = fit.plot_partial_dependence(["ShelveLoc", "Price"])
    assert (by_shelf.get_xlabel(), legend_names(by_shelf)) == ("Price", ["Bad", "Good", "Medium"])
    mesh = fit.plot_partial_dependence(["Price", "Age"]).collections[0]
    np.testing.assert_allclose(
        mesh.get_array().T, fit.partial_dependence(["Price", "Age"]).unstack()
    )


def test_a_map_of_numbers_ends_where_its_grid_does(load):
    carseats = load("carseats")
    ax = rt.tree("Sales ~ .", carseats).plot_partial_dependence(["Price", "Age"], grid=100)
    assert ax.get_ylim() == (carseats.Age.min(), carseats.Age.max())


def test_marks_show_where_the_dependence_was_computed(load):
    fit = rt.tree("accel ~ times", load("mcycle"))
    marks = fit.plot_partial_dependence("times", grid=[5, 20, 22.5]).collections[0]
    assert [segment[0, 0] for segment in marks.get_segments()] == [5, 20, 22.5]


def test_an_outlier_does_not_squeeze_the_dependence():
    x, z = np.random.default_rng(0).random((2, 500))
    x[:2], z[0] = (0, 1000), -1000
    fit = rt.tree("y ~ x + z", {"x": x, "z": z, "y": np.sin(6 * x) + (z > 0.5)})
    line, surface = fit.plot_partial_dependence("x"), fit.plot_partial_dependence(["x", "z"])
    assert line.get_xlabel() == surface.get_xlabel() == "x (part of 0 to 1000)"
    for limits in line.get_xlim(), surface.get_xlim(), surface.get_ylim():
        np.testing.assert_allclose(limits, (0, 1), atol=0.1)


def test_levels_with_the_same_curve_can_both_be_seen(load):
    fit = rt.tree("Sales ~ Price + ShelveLoc", load("carseats"), max_depth=2)
    bad, _, medium = fit.plot_partial_dependence(["Price", "ShelveLoc"]).lines
    np.testing.assert_array_equal(bad.get_ydata(), medium.get_ydata())
    assert (bad.is_dashed(), medium.is_dashed()) == (False, True)


def test_an_indicator_is_drawn_like_a_factor(load):
    fit = rt.boost("medv ~ chas + rm", load("boston"), num_trees=100)
    ax = fit.plot_partial_dependence("chas")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1"]
    assert ax.lines[0].get_linestyle() == "None"
    np.testing.assert_allclose(ax.lines[0].get_ydata(), fit.partial_dependence("chas"))
    assert legend_names(fit.plot_partial_dependence(["chas", "rm"])) == ["0", "1"]


def test_a_long_path_has_regular_ticks():
    sizes = np.arange(1600, 0, -1)
    ax = _plots.plot_path(sizes, 1 / sizes, 1 / sizes, method="deviance")
    assert list(ax.get_xticks()) == [1, 3, 10, 30, 100, 300, 1000]


def test_the_legend_of_a_trace_covers_no_chain():
    ax = _plots.plot_trace(np.random.default_rng(0).random((4, 500)), burn_in=10, ylabel="sigma")
    ax.figure.canvas.draw()
    assert ax.get_legend().get_window_extent().x0 >= ax.bbox.x1


def test_curves_and_traces():
    table = pd.DataFrame({"training": [3, 2, 1], "cv": [4, 2, 3]}, index=[1, 2, 3])
    ax = _plots.plot_curves(table, ylabel="error", best=2)
    assert list(ax.lines[1].get_ydata()) == [4, 2, 3]
    assert legend_names(ax) == ["training", "cv", "best number: 2"]
    ax = _plots.plot_trace(np.ones((2, 30)), burn_in=10, ylabel="sigma")
    assert legend_names(ax) == ["burn-in", "chain 1", "chain 2"]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_dollar_signs_stay_text(classes):
    random = np.random.default_rng(0)
    names = np.array([r"$\oops$", "_$a_b_c$", "$5 to $^"])
    level, x = random.integers(0, 3, 200), random.random(200)
    y = level + 2 * x
    columns = names[level], x, names[y.astype(int) % classes] if classes else y
    fit = rt.tree("`$5 to $^` ~ .", dict(zip(names.tolist(), columns, strict=True)))
    terms = names[:2].tolist()
    for ax in (
        fit.plot(),
        fit.plot_importance(),
        fit.plot_partial_dependence(terms),
        fit.plot_partial_dependence(terms[0]),
        rt.partition_tree(fit),
        rt.partition_tree(rt.prune_tree(fit, best=2)),
        rt.tile_tree(fit),
    ):
        ax.figure.canvas.draw()
        with_dollars = [text for text in ax.figure.findobj(Text) if "$" in text.get_text()]
        assert with_dollars
        assert not any(text.get_parse_math() for text in with_dollars if text.get_visible())
