"""Each function of a formula, on each database."""

import numpy as np
import pandas as pd
import pytest
from sql_databases import OVERGROWN, mixed

import rtree_py as rt

pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen")
TRAINING = mixed(150, 0)
NEW = pd.concat([TRAINING, mixed(250, 1, "abcdefg")], ignore_index=True)
TERMS = """
    log(x); log10(x); log2(x); log(k + 1, 3); log1p(x); sqrt(x); exp(z); expm1(z); abs(x)
    sign(sqrt(x)); I(x^2); I(x^0.5); I(k^x); I(x^-1); I(x/k); I(x/-k); I(k/2); I(k/(k + 1))
    I(x %% k); I(x %/% k); I(k %% -2.5); I(-x * z - 1); I(x - -2); sin(x); cos(z); asin(z); atan(z)
    floor(z); ceiling(z); round(x); round(z, 1); round(x, -1); np.round(cents, 2); as.integer(x)
    I(round(cents, 2) - cents); scale(z); poly(z, 3); poly(x, 2, raw=TRUE); pmin(x, sqrt(z))
    pmax(x, k); np.fmax(x, z); np.radians(x); cut(x, 4); cut(x, c(-Inf, 0, 2, Inf))
    cut(x, c(-5, 0, 2, 5), right=FALSE, include.lowest=TRUE); cut(x, 5, labels=FALSE)
    cut(x, c(-5, 0, 5), include.lowest=TRUE, ordered_result=TRUE); factor(x); ordered(k); C(b)
    cut(cents, seq(0, 0.7, 0.1)); factor(x * 0.1 + k * 0.2); as.character(x / 3); as.character(b)
    factor(g, c('a', 'b', 'c'), c('p', 'q', 'p')); as.character(k); as.numeric(o); factor(x > 0)
    I(as.numeric(c) + z); ifelse(x > 0, z, k); ifelse(b, g, 'none'); ifelse(g == 'a', 'p', 'q')
    fillna(x, 0); I(g %in% c('a', 'c')); I(k %in% c(1, 2)); I(k %in% c(1, NA)); I(g != 'a')
    I(g == h); I(c == 'b'); I(o >= 'x'); I(b & x > 0); I(!b | z < 0); I(b + b); xor(b, k)
    as.logical(k); as.logical(word); I(word == TRUE)
    is.na(c); is.na(sqrt(x)); is.na(t); is.finite(sqrt(x)); I(g %in% c(0, 'a'))
    t; d; as.Date(t); as.numeric(t); I(t - d); days(t - d); I(t > '1970-03-01'); year(t)
    quarter(t); month(d); day(t); hour(t); minute(t); second(t); weekday(t); dayofyear(t)
    factor(month(t)); factor(d); I(t > d); round(k/40, 2); factor(k/10 + 0.2); I(b == 'TRUE')
    I(g %in% c('a', NA)); as.logical(factor(b)); as.numeric(c); ifelse(b, k, 'no')
    """


def fitted(term):
    fit = rt.tree(f"y ~ {term}", TRAINING, max_leaves=12, **OVERGROWN)
    assert fit.n_leaves > 1
    return fit


@pytest.mark.parametrize("term", TERMS.strip().replace("\n    ", "; ").split("; "))
def test_built_in_functions(term, database):
    database.assert_equals_predict(fitted(term), NEW)


@pytest.mark.parametrize("term", ["sign(log(x))", "sin(1/x)", "is.finite(log(x))", "log(x, 3)"])
def test_infinity_inside_a_term(term, database):
    if database.dialect == "mysql":
        database.load(NEW)
        database.assert_raises(fitted(term), "infinite")
        database.assert_equals_predict(fitted(term), NEW[NEW["x"] != 0])
    else:
        database.assert_equals_predict(fitted(term), NEW)


@pytest.mark.parametrize("term", ["zoned", "I(zoned < '1970-06-01 12:00')"])
def test_times_with_a_zone(term, database):
    if database.dialect == "mysql":
        with pytest.raises(ValueError, match="time zone"):
            fitted(term).to_sql("mysql")
    else:
        database.assert_equals_predict(fitted(term), NEW)


def test_a_remainder_is_exact_or_an_error(database):
    if database.dialect == "postgresql":
        database.load(NEW)
        database.assert_raises(fitted("I(x %% 0.1)"), "exact")
    else:
        database.assert_equals_predict(fitted("I(x %% 0.1)"), NEW)


@pytest.mark.parametrize("function", ["log2", "log10", "log1p", "expm1"])
def test_a_value_that_was_learned_finds_its_own_rows(function, database):
    table = pd.DataFrame({"v": np.arange(1, 62) / 7, "y": np.arange(61.0)})
    f = f"{function}(v)"
    shares = np.arange(1, 10) / 10
    for terms in (
        f"factor({f})",
        f"cut({f}, quantile({f}, seq(0, 1, 0.05)))",
        " + ".join(f"I({f} > quantile({f}, {share}))" for share in shares),
        " + ".join(f"I(quantile({f}, {share}) <= {f})" for share in shares),
    ):
        database.assert_equals_predict(rt.tree(f"y ~ {terms}", table, **OVERGROWN), table)


def test_an_infinite_level_is_refused_where_there_is_no_infinity():
    with pytest.raises(ValueError, match="infinity"):
        fitted("factor(1 / k)").to_sql("mysql")


def test_a_time_exactly_at_a_cut(database):
    times = pd.Series(pd.to_datetime(["2020-01-01 23:59:59.4", "2020-01-02 00:00:01.6"]))
    new = pd.Series(pd.date_range("2020-01-01 23:59:59", periods=60, freq="50ms"))
    new = pd.concat([new, new - pd.Timedelta(1, "us")])
    for zone in [None] if database.dialect == "mysql" else [None, "Asia/Kolkata"]:
        fit = rt.tree("y ~ t", {"t": times.dt.tz_localize(zone), "y": [0, 1]}, **OVERGROWN)
        database.assert_equals_predict(fit, pd.DataFrame({"t": new.dt.tz_localize(zone)}))


def test_the_calendar_over_centuries(database):
    days = pd.to_datetime([f"{year}-03-01" for year in (1700, 1900, 2000, 2023, 2024, 2100)])
    table = pd.DataFrame({"d": days.append(days - pd.Timedelta(days=60)), "y": np.arange(12.0)})
    for part in "dayofyear", "weekday":
        fit = rt.tree(f"y ~ offset({part}(d))", table)
        database.assert_equals_predict(fit, table)


def doubled(x):
    return 2 * x


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("doubled(z)", "doubled"),
        ("factor(doubled(k))", "doubled"),
        ("span", "durations"),
        ("hour(zoned)", "zone"),
        ("tanh(z)", "tanh"),
        ("signif(z, 2)", "signif"),
        ("fine", "microsecond"),
    ],
)
def test_what_sql_cannot_say_is_refused(term, cause):
    fine = pd.to_datetime(np.arange(len(TRAINING)), unit="ns")
    table = TRAINING.assign(span=TRAINING["t"] - TRAINING["d"], fine=fine)
    fit = rt.tree(f"y ~ {term}", table, **OVERGROWN)
    with pytest.raises(ValueError, match=f"cannot be written in SQL.*{cause}"):
        fit.to_sql("sqlite")
