import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rtree_py as rt
from rtree_py._report.sql.dialects import double

pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen")
OVERGROWN = {"mincut": 1, "minsize": 2, "mindev": 0}


def run(sql, table):
    query = f"SELECT {sql} FROM t ORDER BY position"
    table = table.assign(position=range(len(table)))
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database, index=False)
        yield [row[0] for row in database.execute(query)]
    with duckdb.connect() as database:
        database.register("t", table)
        yield [row[0] for row in database.execute(query).fetchall()]


def assert_equals_predict(fit, table):
    expected = fit.predict(table).tolist()
    for found in run(fit.to_sql(), table):
        assert found == expected


def mixed(n, seed, levels="abcdef"):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("1968-11-20")
    times = pd.Series(start + pd.to_timedelta(random.integers(0, 6e7, n) * 1500, "ms"))
    columns = {
        "x": random.integers(-12, 12, n) / (2 if seed else 1),
        "z": random.normal(size=n),
        "k": random.integers(0, 6, n),
        "b": pd.array(random.random(n) < 0.5, "boolean"),
        "g": random.choice(list(levels), n),
        "h": random.choice(list(levels), n),
        "c": pd.Categorical(random.choice(list(levels), n), list(levels)[::-1]),
        "o": pd.Categorical(random.choice(list("zyxwv"), n), list("zyxwv"), ordered=True),
        "t": times,
        "d": times.dt.normalize().sample(frac=1, random_state=seed).to_numpy(),
        "zoned": times.dt.tz_localize("UTC").dt.tz_convert("America/St_Johns"),
    }
    table = pd.DataFrame(columns).mask(random.random((n, len(columns))) < 0.1)
    return table.assign(y=random.normal(size=n))


@pytest.mark.parametrize("na_action", ["keep", "pass", "omit"])
@pytest.mark.parametrize("response", ["y", "y > 0", "cut(y, 3)"])
def test_missing_values_and_unseen_levels(response, na_action):
    formula = f"{response} ~ x + b + g + c + o + d + factor(k)"
    fit = rt.tree(formula, mixed(400, 0), na_action=na_action, **OVERGROWN)
    assert_equals_predict(fit, mixed(1500, 1, "abcdefg"))


@pytest.mark.parametrize(
    "term",
    """
    log(x); log10(x); log2(x); log(x, 3); log1p(x); sqrt(x); exp(z); expm1(z); abs(x); sign(log(x))
    I(x^2); I(x^0.5); I(k^x); I(x/k); I(x %% k); I(x %/% k); I(-x * z - 1); I(x - -2); sin(1/x)
    asin(z); tanh(z); floor(z); ceiling(z); round(x); round(z, 1); round(x, -1); as.integer(x)
    scale(z); poly(z, 4); poly(x, 2, raw=TRUE); pmin(x, sqrt(z)); pmax(x, k); np.fmax(x, z)
    cut(x, 4); cut(x, c(-5, 0, 2, 5), right=FALSE, include.lowest=TRUE); cut(x, 5, labels=FALSE)
    cut(x, c(-5, 0, 5), include.lowest=TRUE, ordered_result=TRUE); factor(x); ordered(k); C(b)
    factor(g, c('a', 'b', 'c'), c('p', 'q', 'p')); as.character(k); as.numeric(o); factor(x > 0)
    ifelse(x > 0, z, k); ifelse(b, g, 'none'); ifelse(g == 'a', 'p', 'q'); fillna(x, 0)
    I(g %in% c('a', 'c')); I(k %in% c(1, 2)); I(g != 'a'); I(g == h); I(c == 'b'); I(o >= 'x')
    I(b & x > 0); I(!b | z < 0); I(b + b); is.na(c); is.na(sqrt(x)); is.na(t); is.finite(log(x))
    t; d; zoned; as.Date(t); as.numeric(t); I(t - d); days(t - d); I(t > '1970-03-01')
    I(zoned < '1970-06-01 12:00'); year(t); quarter(t); month(d); day(t); hour(t); second(t)
    weekday(t); dayofyear(t); factor(month(t)); factor(d); I(t > d); I(g %in% c(0, 'a'))
    round(k/40, 2); signif(z, 2); signif(100 * z, 1); factor(k/10 + 0.2); xor(b, k); I(b == 'TRUE')
    I(g %in% c('a', NA)); as.character(b); as.logical(factor(b)); as.numeric(c); ifelse(b, k, 'no')
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
)
def test_built_in_transforms(term):
    train = mixed(150, 0)
    fit = rt.tree(f"y ~ {term}", train, max_leaves=25, **OVERGROWN)
    assert fit.n_leaves > 1
    assert_equals_predict(fit, pd.concat([train, mixed(300, 1, "abcdefg")], ignore_index=True))


def test_a_time_exactly_at_a_cut():
    times = pd.Series(pd.to_datetime(["2020-01-01 23:59:59.4", "2020-01-02 00:00:01.6"]))
    new = pd.Series(pd.date_range("2020-01-01 23:59:59", periods=60, freq="50ms"))
    for zone in None, "Asia/Kolkata":
        fit = rt.tree("y ~ t", {"t": times.dt.tz_localize(zone), "y": [0, 1]}, **OVERGROWN)
        assert_equals_predict(fit, pd.DataFrame({"t": new.dt.tz_localize(zone)}))


def test_literals_are_exact():
    random = np.random.default_rng(0)
    values = np.round(random.normal(size=20_000), 6).tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        found = [database.execute(f"SELECT {double(value)}").fetchone()[0] for value in values]
    assert found == values


def test_nan_and_infinity_in_duckdb():
    train = mixed(200, 0)
    fit = rt.tree("y ~ x + z", train, **OVERGROWN)
    x = np.tile([np.nan, np.inf, -np.inf, 0], 50)
    new = pa.table({"x": x, "z": train["z"].to_numpy()})
    found = duckdb.from_arrow(new).select(fit.to_sql()).fetchall()
    assert [row[0] for row in found] == fit.predict(new).tolist()


def test_offsets_are_added():
    table = mixed(100, 0).dropna()
    assert_equals_predict(rt.tree("y ~ x + offset(2 * z)", table, **OVERGROWN), table)


def test_categories_of_numbers_and_plain_dates():
    table = mixed(200, 0).dropna()
    table = table.assign(k=table["k"].astype(int).astype("category"), d=table["d"].dt.date)
    fit = rt.tree("y ~ k + d", table, **OVERGROWN)
    assert_equals_predict(fit, table.assign(k=table["k"].astype(int), d=table["d"].astype("M8[s]")))
    found = duckdb.from_df(table).select(fit.to_sql()).fetchall()
    assert [row[0] for row in found] == fit.predict(table).tolist()


def test_a_single_node(load):
    assert_equals_predict(rt.tree("Species ~ 1", load("iris")), load("iris"))


def test_a_chain_thousands_deep():
    table = pd.DataFrame({"x": np.arange(3000), "y": np.arange(3000) % 2})
    assert_equals_predict(rt.tree("y ~ x", table, **OVERGROWN), table[::37])


def test_a_bushy_tree_nests_no_deeper_than_sqlite_allows():
    table = pd.DataFrame({"x": np.arange(2**11), "y": np.arange(2**11)})
    fit = rt.tree("y ~ x", table, **OVERGROWN)
    assert max(len(line) - len(line.lstrip()) for line in fit.to_sql().splitlines()) <= 12
    assert_equals_predict(fit, table.mask(table % 100 == 0)[::7])


def test_names_and_labels_stay_text():
    texts = ["it's", '"; DROP TABLE t; --', "a\nb", "{0} \\ $1 ? %s", "größe"]
    table = pd.DataFrame({"a \"b\" 'c' {0}": texts, "true": 0, "y": texts[::-1]})
    fit = rt.tree("y ~ .", table, **OVERGROWN)
    assert fit.n_leaves == 5
    assert_equals_predict(fit, table)


def doubled(x):
    return 2 * x


@pytest.mark.parametrize(
    ("term", "cause"), [("doubled(z)", "doubled"), ("span", "durations"), ("hour(zoned)", "zone")]
)
def test_what_sql_cannot_say_is_refused(term, cause):
    table = mixed(100, 0).assign(span=lambda rows: rows["t"] - rows["d"])
    fit = rt.tree(f"y ~ {term}", table, **OVERGROWN)
    with pytest.raises(ValueError, match=f"cannot be written in SQL.*{cause}"):
        fit.to_sql()


def test_a_forests_tree_follows_the_heavier_child():
    forest = rt.random_forest("y ~ x + g", mixed(400, 1)[["y", "x", "g"]].dropna(), seed=1)
    new = mixed(400, 2)
    assert new["x"].isna().any()
    for index in range(3):
        assert_equals_predict(forest.get_tree(index), new)
        assert forest.get_tree(index).predict(new).tolist() == (
            forest.predict(new, per_tree=True)[index].tolist()
        )
