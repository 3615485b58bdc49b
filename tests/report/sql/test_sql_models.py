"""Trees, forests and boosting, on each database."""

import numpy as np
import pandas as pd
import pytest
from sql_databases import OVERGROWN, mixed

import rtree_py as rt

pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen")
NEW = mixed(400, 1, "abcdefg")
RESPONSES = ["y", "y > 0", "cut(y, 3)", "factor(round(y))"]
TERMS = ["x", "z", "k", "b", "g", "c", "o", "d", "factor(k)", "log(x)"]


def assert_close(found, expected):
    np.testing.assert_allclose(np.array(found, float), expected, rtol=1e-12, atol=1e-12)


def assert_exports(database, model, table):
    database.load(table)
    if model.classes is None:
        assert_close(database.predict(model), model.predict(table))
        return
    assert database.predict(model) == model.predict(table).tolist()
    for target in model.classes[0], model.classes[-1]:
        assert_close(database.predict(model, target=target), model.predict(table, "prob")[target])


@pytest.mark.parametrize("na_action", ["keep", "pass", "omit"])
@pytest.mark.parametrize("response", RESPONSES[:3])
def test_missing_values_and_unseen_levels(response, na_action, database):
    formula = f"{response} ~ x + b + g + c + o + d + factor(k)"
    fit = rt.tree(formula, mixed(200, 0), na_action=na_action, **OVERGROWN)
    database.assert_equals_predict(fit, NEW)


@pytest.mark.parametrize("seed", range(12))
def test_random_models(seed, database):
    random = np.random.default_rng(seed)
    formula = f"{RESPONSES[seed % 4]} ~ {' + '.join(random.choice(TERMS, 4, replace=False))}"
    table = mixed(150, seed + 2)
    table = table.dropna() if random.random() < 0.3 else table
    if seed % 3 == 0:
        model = rt.tree(formula, table, max_leaves=20, **OVERGROWN)
    elif seed % 3 == 1:
        model = rt.random_forest(formula, table, num_trees=4, seed=seed, num_threads=1)
    else:
        options = {"num_trees": 5, "interaction_depth": 3, "seed": seed, "num_threads": 1}
        model = rt.boost(formula, table, **options)
    assert_exports(database, model, NEW)


@pytest.mark.parametrize(
    ("response", "distribution"),
    [
        ("y", "laplace"),
        ("round(abs(3 * y))", "poisson"),
        ("as.numeric(y > 0)", "bernoulli"),
        ("y > 0", "bernoulli"),
    ],
)
def test_links_and_offsets(response, distribution, database):
    formula = f"{response} ~ x + g + offset(z / 2)"
    model = rt.boost(formula, mixed(200, 0), distribution=distribution, num_trees=8, seed=1)
    assert NEW["z"].isna().any()
    database.load(NEW)
    if distribution == "bernoulli":
        assert_close(database.predict(model, target=0), model.predict(NEW, "prob").iloc[:, 0])
    assert_close(database.predict(model), model.predict(NEW).astype("Float64").astype(float))


def test_offsets_are_added(database):
    table = mixed(100, 0).dropna()
    database.assert_equals_predict(rt.tree("y ~ x + offset(2 * z)", table, **OVERGROWN), table)
    forest = rt.random_forest("y ~ x + offset(2 * z)", table, num_trees=3, seed=1)
    assert_exports(database, forest, NEW)


def test_a_thousand_small_trees(database, load):
    boston = load("boston")
    options = {"num_trees": 1100, "interaction_depth": 2, "seed": 1, "num_threads": 1}
    assert_exports(database, rt.boost("medv ~ .", boston, **options), boston[::10])


def test_boosting_uses_as_many_trees_as_predict(database):
    options = {"num_trees": 30, "shrinkage": 0.5, "cv_folds": 3, "seed": 1, "num_threads": 1}
    model = rt.boost("y ~ x + z", mixed(200, 0), **options)
    assert model.best_num_trees < 30
    assert_exports(database, model, NEW)


def test_barts_posterior_mean(database):
    model = rt.bart(
        "y ~ x + g + o", mixed(100, 0), num_trees=3, num_draws=20, seed=1, num_threads=1
    )
    assert_exports(database, model, NEW)


def test_more_classes_than_a_function_has_arguments(database):
    table = pd.DataFrame({"x": np.arange(260.0), "y": [f"class {at // 2}" for at in range(260)]})
    forest = rt.random_forest("factor(y) ~ x", table, num_trees=2, max_depth=3, seed=1)
    database.assert_equals_predict(forest, table)


def test_a_forests_tree_follows_the_heavier_child(database):
    forest = rt.random_forest(
        "y ~ x + g", mixed(200, 1)[["y", "x", "g"]].dropna(), num_trees=2, seed=1
    )
    for index in range(2):
        database.assert_equals_predict(forest.get_tree(index), NEW)
        assert forest.get_tree(index).predict(NEW).tolist() == (
            forest.predict(NEW, per_tree=True)[index].tolist()
        )


def test_the_expression_can_choose_rows(database):
    fit = rt.tree("y ~ x + g + log(k + 1, 3) + d", mixed(200, 0), max_leaves=20, **OVERGROWN)
    database.load(NEW)
    query = f"SELECT COUNT(*) FROM scored WHERE {fit.to_sql(database.dialect)} > 0"
    assert database.execute(query)[0][0] == (fit.predict(NEW) > 0).sum()


def test_a_single_node(database, load):
    assert_exports(database, rt.tree("Species ~ 1", load("iris")), load("iris"))


def test_a_chain_thousands_deep(database):
    table = pd.DataFrame({"x": np.arange(2000), "y": np.arange(2000) % 2})
    database.assert_equals_predict(rt.tree("y ~ x", table, **OVERGROWN), table[::37])


def test_bushy_trees_nest_no_deeper_than_sqlite_allows(database):
    table = pd.DataFrame({"x": np.arange(2**9), "y": np.arange(2**9)})
    fit = rt.tree("y ~ log(x + 1)", table, **OVERGROWN)
    assert max(len(line) - len(line.lstrip()) for line in fit.to_sql("sqlite").splitlines()) <= 12
    database.assert_equals_predict(fit, table.mask(table % 100 == 0)[::7])


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("term", ["x", "o", "t", "dayofyear(t) + year(t)", "log1p(x)"])
def test_sqlite_parses_the_deepest_models_inside_a_query(term, database):
    x = np.arange(2**11)
    table = pd.DataFrame({"x": x, "y": x, "o": pd.Categorical(x.astype(str), x.astype(str), True)})
    table["t"] = pd.to_datetime(x, unit="D")
    database.load(table[:1])
    options = {"interaction_depth": 200, "min_bucket": 1, "num_trees": 2, "num_threads": 1}
    for model in (
        rt.tree(f"y ~ {term}", table, **OVERGROWN),
        rt.boost(f"y ~ {term} + offset(x / 1e4)", table, distribution="poisson", **options),
    ):
        query = f"SELECT * FROM (SELECT {model.to_sql('sqlite')} FROM scored)"
        assert_close(database.execute(query)[0], model.predict(table[:1]))


@pytest.mark.parametrize("term", ["o", "as.numeric(o)"])
def test_the_text_grows_in_step_with_a_tree_on_many_levels(term, database):
    sizes = []
    for n in 250, 1000:
        levels = [f"level {at:04}" for at in np.random.default_rng(0).permutation(n)]
        table = pd.DataFrame({"o": pd.Categorical(levels, levels, ordered=True), "y": range(n)})
        fit = rt.tree(f"y ~ {term}", table, **OVERGROWN)
        sizes.append(len(fit.to_sql(database.dialect)) / fit.n_leaves)
    assert sizes[1] < min(1.25 * sizes[0], 250)
    database.assert_equals_predict(fit, pd.DataFrame({"o": [*levels[::9], None, "unseen"]}))


def test_a_model_past_the_limits_is_refused_with_its_size():
    name = "a long name " * 50
    table = pd.DataFrame({name: np.arange(2000.0), "y": np.arange(2000.0)})
    forest = rt.random_forest("y ~ .", table, num_trees=100, seed=1)
    with pytest.raises(ValueError, match=r"100 trees with [\d,]+ splits.*about \d\d MB.* 16 MB"):
        forest.to_sql("mysql")
    table["y"] %= 3
    classes = rt.random_forest("factor(y) ~ .", table, num_trees=100, seed=1)
    with pytest.raises(ValueError, match=r"DuckDB: it has 100 trees.*200,000 .its classes repeat"):
        classes.to_sql("duckdb")
    fit = rt.tree(
        "y ~ round(log1p(x), 9)", {"x": np.arange(40_000.0), "y": np.arange(40_000)}, **OVERGROWN
    )
    with pytest.raises(ValueError, match=r"39,999 splits.* MB"):
        fit.to_sql("mysql")


def test_bad_arguments(load):
    fit = rt.tree("Species ~ .", load("iris"))
    with pytest.raises(TypeError, match="dialect"):
        fit.to_sql()
    with pytest.raises(ValueError, match=r"sqlite.*duckdb.*postgresql.*mysql"):
        fit.to_sql("oracle")
    for target in "rose", ["setosa"]:
        with pytest.raises(ValueError, match=r"not a class of Species.*setosa"):
            fit.to_sql("sqlite", target=target)
    with pytest.raises(ValueError, match="accel holds numbers"):
        rt.tree("accel ~ times", load("mcycle")).to_sql("sqlite", target=1)
    with pytest.raises(ValueError, match=r"cannot be written in SQL.*probit"):
        rt.bart("accel > 0 ~ times", load("mcycle"), num_trees=2).to_sql("sqlite")
