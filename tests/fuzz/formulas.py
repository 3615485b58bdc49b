"""Fuzz the formula handling: ``python tests/fuzz/formulas.py SECONDS [FIRST_SEED]``.

Each case is a random formula, sometimes with its text mangled. It must get a ValueError or a
TypeError that we raised ourselves, or fit a tree that prints, puts its training rows where the fit
did, and predicts a row alone, and after saving, as it does in the whole table.
"""

import sys
import traceback
import warnings
from functools import partial
from pathlib import Path

import campaign
import numpy as np
import pandas as pd

import rtree_py as rt
from rtree_py._frame.expressions.vocabulary import RULES

sys.path.insert(0, str(Path(__file__).parents[1] / "saving"))
from saved_models import mixed_table

COLUMNS = ["x", "x", "w", "w", "count", "few", "many", "grade", "day", "wait", "flag", "three"]
COLUMNS += ["`my col`", "a.b", "größe", "empty", "same", "wild", "date", "log", "`1`"]
CONSTANTS = ["0", "1", "2", "3", "-1", "0.5", "1e308", "1e-320", "99999999999999999999", "2L"]
CONSTANTS += ["Inf", "NA", "NULL", "TRUE", "FALSE", "'a'", "''", "'2021-01-01'", "'%Y'", "knot"]
CONSTANTS += [
    "c()",
    "c(0, 1, 2)",
    "c('a', 'b')",
    "c(1, NA)",
    "'TRUE'",
    "1:3",
    "knots",
    "np.pi",
    "np",
    "pi",
]
FUNCTIONS = [*RULES, *["I", "cut", "factor", "ifelse", "poly", "scale"] * 4, "offset", "twice"]
FUNCTIONS += ["np.log", "np.where", "np.maximum", "np.clip", "np.cumsum", "np.std", "x.fillna"]
OPERATORS = ["+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":", "<", ">=", "==", "!=", "&", "|"]
KEYWORDS = ["base", "digits", "levels", "labels", "ordered", "breaks", "right", "include.lowest"]
KEYWORDS += ["center", "scale", "degree", "raw", "probs", "na.rm", "by", "length.out", "format"]
KEYWORDS += ["x", "learner", "ddof", "min"]
SCRAPS = [*"()[]{}`'\"\\~.,=+-$#\n\0 é\ud800", "", "", "1e", "not ", ".dt.year"]
ENSEMBLES = rt.random_forest, rt.boost

# What the formulas may find in their caller's scope.
knot, knots = 0.5, np.array([-1, 0, 1])


def twice(x):
    return 2 * x


def odd_table():
    data = mixed_table(60)
    return data.assign(
        **{"my col": data["x"], "a.b": data["count"].astype("Int64").mask(data["flag"])},
        **{"größe": data["w"], "log": data["w"], "1": data["count"]},
        empty=np.nan,
        same=1,
        wild=np.resize([np.inf, -np.inf, 1e308, -1e308, 0, 5e-324, np.nan], len(data)),
        date=np.resize(["2020-01-01", "2021-06-30", None], len(data)),
    )


def expression(dice, depth):
    choice = dice.random()
    if depth == 0 or choice < 0.2:
        return dice.choice(COLUMNS if dice.random() < 0.7 else CONSTANTS)
    inner = expression(dice, depth - 1)
    if choice < 0.4:
        return f"({inner} {dice.choice(OPERATORS)} {expression(dice, depth - 1)})"
    if choice < 0.45:
        return dice.choice([f"-{inner}", f"(!{inner})", f"{inner}[{expression(dice, 0)}]"])
    arguments = [inner]
    for _ in range(dice.choice([0, 0, 0, 0, 1, 1, 1, 2, 2, 3])):
        value = dice.choice(CONSTANTS) if dice.random() < 0.7 else expression(dice, depth - 1)
        arguments.append(f"{dice.choice(KEYWORDS)} = {value}" if dice.random() < 0.25 else value)
    return f"{dice.choice(FUNCTIONS)}({', '.join(arguments)})"


def random_formula(dice):
    def term():
        text = expression(dice, dice.choice([0, 1, 1, 2, 2, 3]))
        return "I" + text if text.startswith("(") and dice.random() < 0.9 else text

    formula = f"{term() if dice.random() < 0.15 else 'y'} ~ {term()}"
    while dice.random() < 0.2:
        formula += f" {dice.choice('++-')} {dice.choice([term(), term(), '.', '1', '(x - .)'])}"
    while dice.random() < 0.1:
        at = dice.randrange(len(formula))
        formula = formula[:at] + dice.choice(SCRAPS) + formula[at + dice.randrange(3) :]
    return formula


def is_ours(error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    return "rtree_py" in Path(place.filename).parts and place.line.startswith("raise")


def random_study(dice):
    """A function, with a formula of survival times or counts, and perhaps a condition."""
    first, second, subset = (expression(dice, dice.randrange(3)) for _ in range(3))
    function = dice.choice([rt.tree, *(partial(each, num_trees=3, seed=1) for each in ENSEMBLES)])
    options = {"subset": dice.choice([subset, f"{subset} > 0", None, None])}
    if dice.random() < 0.5:
        formula = f"Surv({dice.choice([first, 'time'])}, {dice.choice([second, 'died'])}) ~ x + few"
    else:
        formula = f"{dice.choice([first, 'count', 'count'])} ~ x + few + offset({second})"
        options["distribution"] = "poisson"
    return function, formula, options


def try_study(function, formula, options, data, path):
    def ask(model):
        tables = [model.predict(data), model.error_curve(data)]
        if formula.startswith("Surv"):
            tables.append(model.predict_survival(data))
        return [table.to_numpy() for table in tables]

    try:
        fit = function(formula, data, **options)
        str(fit), fit.residuals()
        expected = ask(fit)
    except (ValueError, TypeError) as error:
        if not is_ours(error):
            raise
        return "refused"
    fit.save(path)
    np.testing.assert_equal(ask(rt.load(path, functions=OWN)), expected)
    return "fitted"


def try_case(formula, data, path, dice):
    try:
        fit = rt.tree(formula, data, mindev=0.003)
    except (ValueError, TypeError) as error:
        if not is_ours(error):
            raise
        return "refused"
    str(fit), str(fit.summary()), fit.rules(), fit.to_dot()
    pd.testing.assert_series_equal(
        fit.predict(data.loc[fit.where.index], "where"), fit.where, check_names=False
    )
    together, row = fit.predict(data), dice.randrange(len(data))
    assert fit.predict(data[row : row + 1]).equals(together[row : row + 1])
    assert fit.predict(data[:0]).empty
    if dice.random() < 0.3:
        try:
            fit.to_sql(dice.choice(["sqlite", "duckdb", "postgresql", "mysql"]))
        except ValueError as error:
            if not is_ours(error):
                raise
        fit.save(path)
        assert rt.load(path, functions=OWN).predict(data).equals(together)
    return "fitted"


OWN = {"twice": twice, "np.cumsum": np.cumsum}


def prepare(folder):
    data = odd_table()

    def draw_case(dice):
        if dice.random() < 0.5:
            study = random_study(dice)
            return str(study[1:]), lambda: try_study(*study, data, folder / "case")
        formula = random_formula(dice)
        return formula, lambda: try_case(formula, data, folder / "case", dice)

    return draw_case


if __name__ == "__main__":
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", UserWarning)
    campaign.run(prepare)
