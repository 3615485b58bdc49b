"""However a table is stored, the result is predict's or an error."""

from contextlib import contextmanager
from importlib.resources import files

import duckdb
import numpy as np
import pandas as pd
import pytest
from sql_databases import OVERGROWN, mixed

import rtree_py as rt
from rtree_py._report import DIALECTS

pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen", "ignore:.*look alike")


def column(values):
    return pd.DataFrame({"v": values})


def leaf_for_each(values, term="v"):
    fit = rt.tree(f"y ~ {term}", column(values).assign(y=range(len(values))), **OVERGROWN)
    assert fit.n_leaves == len(values)
    return fit


@contextmanager
def setting(database, **changes):
    """For each dialect that is named, a session variable and its value."""
    name, value = changes.get(database.dialect, (None, None))
    if name:
        database.execute(f"SET {name} = {value}")
    yield
    if name:
        database.execute(f"SET {name} = DEFAULT")


def test_literals_are_exact(database):
    values = np.round(np.random.default_rng(0).normal(size=5000), 6).tolist()
    values += [1e308, -1e-300, 0.1 + 0.2, 2.0**70]
    for first in range(0, len(values), 1000):
        part = values[first : first + 1000]
        (found,) = database.execute(
            f"SELECT {', '.join(map(DIALECTS[database.dialect].double, part))}"
        )
        assert list(found) == part


def test_names_and_labels_stay_text(database):
    texts = ["it's", '"; SELECT 1; --', "a\nb", "{0} \\ $1 ? %s", "größe 🌳", "\\", "\\'", ""]
    table = pd.DataFrame({"a \"b\" 'c' `d` \\ {0}": texts, "true": 0, "y": texts[::-1]})
    fit = rt.tree("y ~ .", table, **OVERGROWN)
    assert fit.n_leaves == len(texts)
    database.assert_equals_predict(fit, table)
    with setting(
        database,
        mysql=("sql_mode", "'ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE'"),
        postgresql=("standard_conforming_strings", "off"),
    ):
        assert database.predict(fit) == texts[::-1]


@pytest.mark.parametrize("name", ["rm", "true", "user", "scored"])
@pytest.mark.parametrize("values", [[1.5, 2.5], ["a", "b"]])
def test_a_missing_column_is_an_error(name, values, database):
    table = pd.DataFrame({name: values, "y": [0, 1]})
    fit = rt.tree("y ~ .", table, **OVERGROWN)
    database.assert_equals_predict(fit, table)
    database.load(table.rename(columns={name: "renamed"}))
    database.assert_raises(fit)


def test_names_that_a_database_would_confuse(database):
    table = pd.DataFrame({"x": [1, 0], "X": [0, 1], "y": [0, 1]})
    fit = rt.tree("y ~ X", table, **OVERGROWN)
    if database.dialect == "postgresql":
        database.assert_equals_predict(fit, table)
        table.columns = ["x" * 63 + "1", "x" * 63 + "2", "y"]
        fit = rt.tree("y ~ .", table, **OVERGROWN)
    with pytest.raises(ValueError, match="are the same to"):
        fit.to_sql(database.dialect)
    name = DIALECTS[database.dialect].built_in_names[0]
    with pytest.raises(ValueError, match="fill in by itself"):
        rt.tree("y ~ .", {name: [0, 1], "y": [0, 1]}, **OVERGROWN).to_sql(database.dialect)


def test_collations_do_not_merge_levels(database):
    if database.dialect == "postgresql":
        options = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
        database.execute(f"CREATE COLLATION pg_temp.loose ({options})")
    loose = {
        "sqlite": "TEXT COLLATE NOCASE",
        "duckdb": "VARCHAR COLLATE NOCASE.NOACCENT",
        "postgresql": "TEXT COLLATE pg_temp.loose",
        "mysql": "VARCHAR(5) CHARACTER SET latin1",
    }[database.dialect]
    levels = ["a", "A", "e", "é", "a "]
    new = column([*levels, "E", "á", "e ", None])
    database.assert_equals_predict(leaf_for_each(levels), new, v=loose)
    database.assert_equals_predict(leaf_for_each(["a", "b"], "I(v == 'a')"), new, v=loose)
    pairs = pd.DataFrame({"v": ["a", "a", "e"], "w": ["a", "A", "é"], "y": [0, 1, 1]})
    fit = rt.tree("y ~ I(v == w)", pairs, **OVERGROWN)
    database.assert_equals_predict(fit, pairs, v=loose, w=loose)


def test_padding(database):
    plain, padded = ["a", "bb", "ccc"], ["a  ", "bb ", "ccc"]
    database.assert_equals_predict(leaf_for_each(plain), column([*plain, None]), v="CHAR(3)")
    if database.dialect == "mysql":
        database.assert_raises(leaf_for_each(padded), "column v")
    else:
        database.assert_equals_predict(leaf_for_each(padded), column([*padded, None]), v="CHAR(3)")
    if database.dialect == "postgresql":
        database.assert_raises(leaf_for_each(["a ", "bb"]), "column v")
        database.assert_raises(leaf_for_each(["a", "a  "]), "column v")


def test_text_stored_as_booleans(database):
    database.load(column(pd.array([False, True, None], "boolean")))
    for term in "v", "I(v == 'Yes' & v != 'No')":
        fit = leaf_for_each(["No", "Yes"], term)
        assert database.predict(fit) == fit.predict(column(["No", "Yes", None])).tolist()
    for levels in ["Nein", "Ja"], ["No", "Yes", "yes"]:
        database.assert_raises(leaf_for_each(levels), "column v")
    database.load(column([DIALECTS[database.dialect].boolean_texts[1]]))
    database.assert_raises(leaf_for_each(["No", "Yes"]), "column v")


def test_carseats_as_duckdb_reads_the_file(load):
    fit = rt.tree("Sales ~ US + Urban + ShelveLoc", load("carseats"), **OVERGROWN)
    rows = duckdb.read_csv(str(files("rtree_py.datasets") / "carseats.csv"))
    assert [
        row[0] for row in rows.select(fit.to_sql("duckdb")).fetchall()
    ] == fit.predict().tolist()


def test_text_stored_as_numbers(database):
    database.load(column([7, 12]))
    assert database.predict(leaf_for_each(["7", "12"])) == [0, 1]
    database.assert_raises(leaf_for_each(["007", "12"]), "column v")


@pytest.mark.parametrize("text", ["NA", "", "1,5", "2020-01-01", "NaN", "Infinity"])
def test_numbers_stored_as_text(text, database):
    fit = leaf_for_each([-1.0, 2.0, 10.0])
    database.load(column(["-1", "2.0", "1e1"]))
    assert database.predict(fit) == [0, 1, 2]
    database.load(column([text]))
    if text in ("NaN", "Infinity") and database.dialect in ("duckdb", "postgresql"):
        assert database.predict(fit) == fit.predict(column([float(text)])).tolist()
    else:
        database.assert_raises(fit)


def test_booleans_stored_otherwise(database):
    fit = leaf_for_each([False, True])
    database.assert_equals_predict(fit, column([0, 1]))
    for values in [2], [0.4], ["perhaps"]:
        database.load(column(values))
        database.assert_raises(fit)


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_an_enum_of_numbers_is_not_read_as_its_position(database):
    database.load(column(["10", "20"]), v="ENUM('10', '20')")
    database.assert_raises(leaf_for_each([10, 20]), "must hold numbers")
    assert database.predict(leaf_for_each(["10", "20"])) == [0, 1]


def test_four_byte_floats(database):
    short = {"mysql": "FLOAT"}.get(database.dialect, "REAL")
    fit = leaf_for_each([0.0, 0.2, 0.6, 0.8])
    assert np.float32(0.1).item() > 0.1
    assert np.float32(0.7).item() < 0.7
    database.assert_equals_predict(fit, column(np.float32([0.1, 0.4, 0.69, 0.71])), v=short)
    at_a_cut = column(np.float32([0.7]))
    database.assert_equals_predict(fit, at_a_cut)
    if database.dialect in ("sqlite", "duckdb"):
        database.assert_equals_predict(fit, at_a_cut, v=short)
    else:  # These hand the value out as 0.7, which goes the other way.
        database.load(at_a_cut, v=short)
        database.assert_raises(fit, "4-byte")
        database.assert_raises(leaf_for_each([0.0, 1.0], "I(2 * v)"), "8-byte")


def test_decimals_and_long_integers(database):
    fit = leaf_for_each([0.0, 0.2, 0.6, 0.8])
    database.assert_equals_predict(fit, column([0.1, 0.4, 0.7, 0.69]), v="DECIMAL(9, 2)")
    long = [2**60, 2**60 + 1, 3]
    database.assert_equals_predict(leaf_for_each(long, "factor(v)"), column([*long, 2**60 + 2]))
    database.assert_equals_predict(leaf_for_each([3, 2**60]), column(long))


@pytest.mark.parametrize("term", ["x + z", "I(x * z) + sqrt(x) + pmin(x, z) + round(x, 1)"])
@pytest.mark.parametrize("na_action", ["keep", "omit"])
def test_nan_and_infinity(term, na_action, database):
    training = mixed(200, 0).replace({"x": {3: np.inf, -3: -np.inf}})
    fit = rt.tree(f"y ~ {term}", training, na_action=na_action, **OVERGROWN)
    values = [np.nan, 1e300, 0] if database.dialect == "mysql" else [np.nan, np.inf, -np.inf, 0]
    new = pd.DataFrame({"x": np.resize(values, 200), "z": training["z"]})
    database.load(new)
    if database.dialect in ("duckdb", "postgresql"):
        database.execute("UPDATE scored SET x = COALESCE(x, 'NaN'), z = COALESCE(z, 'NaN')")
    assert database.predict(fit) == fit.predict(new).tolist()


def test_date_styles_and_session_zones(database):
    table = mixed(100, 0)
    terms = "t + month(d) + day(d)" + " + zoned" * (database.dialect != "mysql")
    fit = rt.tree(f"y ~ {terms}", table, **OVERGROWN)
    database.load(table.assign(d=table["d"].dt.strftime("%Y-%m-%d")), d="DATE")
    far = "TimeZone", "'Asia/Tokyo'"
    with (
        setting(database, postgresql=("DateStyle", "'SQL, DMY'")),
        setting(database, postgresql=far, duckdb=far, mysql=("time_zone", "'+09:00'")),
    ):
        assert database.predict(fit) == fit.predict(table).tolist()


@pytest.mark.parametrize("stored", ["01/02/2020", "20-01-02", 1577923200, "2020-01-02 10:00+05:00"])
def test_times_in_other_forms_are_errors(stored, database):
    fit = leaf_for_each(pd.to_datetime(["2020-01-01", "2020-01-03"]))
    database.load(column(["2020-01-01T23:59:59", "2020-01-02"]))
    assert database.predict(fit) == [0, 1]
    database.load(column([stored]))
    database.assert_raises(fit)


def test_categories_of_numbers_and_plain_dates(database):
    table = mixed(200, 0).dropna()
    table = table.assign(k=table["k"].astype(int).astype("category"), d=table["d"].dt.date)
    fit = rt.tree("y ~ k + d", table, **OVERGROWN)
    database.assert_equals_predict(fit, table.assign(d=table["d"].astype("M8[s]")))
