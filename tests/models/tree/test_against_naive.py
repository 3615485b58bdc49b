"""The core against the plain grower and pruner of naive_tree.py."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from naive_tree import NaiveTree, codes, cut_between
from numpy.testing import assert_allclose
from random_tables import problems, seeded

import rtree_py as rt
from rtree_py._core.split.thresholds import cuts_between

pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen")


def usable(table, options):
    used = table.notna().all(axis=1).to_numpy() | (options["na_action"] != "omit")
    for name in ("weights", "counts"):
        if options[name] is not None:
            used = used & (options[name] > 0)
    return used


def grow_both(table, options):
    rows = table[usable(table, options)]
    assume(len(rows) > 1)
    assume(table["y"].dtype != "category" or (rows["y"].value_counts() > 0).all())
    naive = NaiveTree(table, **options)
    assume(not (options["max_leaves"] and naive.close_call))
    return rt.tree("y ~ .", table, **options), naive


def with_known_levels(new, training):
    """A level that training never showed is missing."""
    factors = [name for name in new.columns.drop("y") if new[name].dtype == "category"]
    unordered = [name for name in factors if not new[name].cat.ordered]
    return new.assign(
        **{name: new[name].where(new[name].isin(training[name])) for name in unordered}
    )


@seeded(250)
@given(problems)
def test_grows_the_naive_tree(problem):
    table, options, new, _ = problem
    fit, naive = grow_both(table, options)
    frame, nodes = fit.frame, [naive.nodes[number] for number in naive.preorder()]
    assert frame.index.tolist() == list(naive.preorder())
    assert frame["var"].tolist() == [n.best.term if n.children else "<leaf>" for n in nodes]
    assert_allclose(frame["n"], [node.n for node in nodes])
    assert_allclose(frame["dev"], [node.deviance for node in nodes], atol=1e-9)
    fitted = frame["yval"] if fit.classes is None else fit.yprob
    assert_allclose(fitted, [node.fit for node in nodes], atol=1e-12)
    training = table[usable(table, options)]
    assert fit.where.to_dict() == dict(zip(training.index, naive.where(training), strict=True))
    assert fit.predict(new, "where").tolist() == naive.where(with_known_levels(new, training))


@seeded(100)
@given(problems, st.sampled_from(["deviance", "misclass"]))
def test_prunes_and_scores_new_rows_as_the_naive_pruner(problem, method):
    table, options, new, seed = problem
    fit, naive = grow_both(table, options)
    method = method if fit.classes else "deviance"
    k, collapsed, losses, sizes = zip(*naive.prune(method), strict=True)
    path = rt.prune_tree(fit, method=method)
    assert path.size.tolist() == list(sizes)
    assert_allclose(path.k, k, atol=1e-9)
    assert_allclose(path.dev, losses, atol=1e-9)

    nwts = np.random.default_rng(seed).random(len(new))
    known = with_known_levels(new, table[usable(table, options)])
    held_out = [naive.loss_on(known, nwts, nodes, method) for nodes in collapsed]
    assert_allclose(rt.prune_tree(fit, method=method, newdata=new, nwts=nwts).dev, held_out)
    middle = len(k) // 2
    for choice in ({"k": k[middle]}, {"best": sizes[middle]}):
        pruned = rt.prune_tree(fit, method=method, **choice)
        assert pruned.predict(new, "where").tolist() == naive.where(known, collapsed[middle])


@seeded(40)
@given(problems)
def test_cross_validates_as_the_naive_loop(problem):
    table, options, _, _ = problem
    options = options | {"max_leaves": None}
    fit, _ = grow_both(table, options)
    used, folds = usable(table, options), np.arange(len(table)) % 3
    assume(len(set(folds[used])) == 3)
    cv = rt.cv_tree(fit, rand=folds)
    weights = np.ones(len(table)) if options["weights"] is None else options["weights"]
    counts = 1 if options["counts"] is None else options["counts"]
    expected = np.zeros(len(cv.k))
    for fold in range(3):
        naive = NaiveTree(table, **options | {"weights": weights * (folds != fold)})
        path, held = naive.prune(), used & (folds == fold)
        for step, k in enumerate(cv.k):
            collapsed = [nodes for each, nodes, *_ in path if each <= k * (1 + 1e-9)][-1]
            expected[step] += naive.loss_on(
                table[held], (weights * counts)[held], collapsed, "deviance"
            )
    assert_allclose(cv.dev, expected, atol=1e-9)


@seeded(60)
@given(problems)
def test_row_order_and_the_scale_of_weights_do_not_matter(problem):
    table, options, _, seed = problem
    fit, _ = grow_both(table, options)
    order = np.random.default_rng(seed).permutation(len(table))
    weights = np.ones(len(table)) if options["weights"] is None else options["weights"]
    counts = None if options["counts"] is None else options["counts"][order]
    options = options | {"weights": weights[order] * [1e-6, 1e6 / 3][seed % 2], "counts": counts}
    shuffled = rt.tree("y ~ .", table.iloc[order], **options)
    labels = ["var", "cutleft", "cutright"]
    assert shuffled.frame[labels].equals(fit.frame[labels])
    assert shuffled.where.sort_index().equals(fit.where)


@pytest.mark.parametrize("seed", range(5))
def test_many_levels_and_classes_are_cut_along_the_first_principal_component(seed):
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.ones(4), 40)
    level = np.repeat(np.arange(40), 30)
    y = (random.random(len(level))[:, None] > shares[level].cumsum(axis=1)).sum(axis=1)
    fit = rt.tree("factor(y) ~ factor(level)", {"y": y, "level": level}, max_depth=1)
    totals = np.eye(4)[y].reshape(40, 30, 4).sum(axis=1)
    centred = totals - totals.mean(axis=0)
    left = totals[np.argsort(centred @ np.linalg.svd(centred)[2][0])].cumsum(axis=0)[:-1]
    sides = np.array([left, totals.sum(axis=0) - left])
    logs = np.log(np.maximum(sides, 1) / sides.sum(axis=2, keepdims=True))
    assert fit.deviance() == pytest.approx((-2 * sides * logs).sum(axis=(0, 2)).min())


finite = st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)


@seeded(200)
@given(finite, finite)
def test_cut_between_any_two_numbers_is_what_text_rounding_gives(first, second):
    assume(first != second)
    low, high = sorted([first, second])
    assert cuts_between([low], [high]) == [cut_between(low, high)]


def test_cut_between_close_neighbours_is_what_text_rounding_gives():
    random, size = np.random.default_rng(0), 4000
    scale = 10.0 ** random.integers(-30, 30, size) * random.choice([-1, 1], size)
    smooth, decimal = random.random(size) * scale, random.integers(10**5, 10**7, size)
    tens = 10.0 ** random.integers(0, 12, size)
    pairs = [
        (smooth, smooth + abs(smooth) * 10 ** random.uniform(-15, 0, size)),
        (smooth, smooth + abs(np.spacing(smooth)) * random.integers(1, 4, size)),
        (decimal / tens, (decimal + random.choice([1, 3, 11], size)) / tens),  # Halfway cases.
        (scale - abs(scale) * 1e-6, scale + abs(scale) * random.random(size) * 2e-6),
    ]
    for lows, highs in pairs:
        assert cuts_between(lows, highs) == list(map(cut_between, lows, highs))


@pytest.mark.parametrize("n_rows", [50, 3000, 70_000])
def test_values_that_differ_only_in_their_last_bits_are_put_in_order(n_rows):
    random = np.random.default_rng(n_rows)
    step = random.permutation(n_rows)
    x = np.append(1 + step * np.spacing(1.0), [-1e300, 1e300])
    y = np.append(step * 7 // n_rows, [0, 6])
    fit = rt.tree("y ~ x", {"x": x, "y": y}, minsize=2, mindev=0)
    assert fit.n_leaves == 7
    assert_allclose(codes(fit.predict({"x": x})), y)
