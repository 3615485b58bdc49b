"""The functions in which R lets a value meet its name, as in ``"TRUE" == TRUE``."""

from functools import reduce

import pandas as pd

from ..columns.vectors import LEVELLED, NUMERIC
from .expression import Constant, Expression
from .learning import FALSE, TRUE, Learner, spellings, text


def equal(learner: Learner, /, x: Expression, y: Expression) -> Expression:
    if isinstance(x, Constant):
        x, y = y, x
    if isinstance(y, Constant):
        names = spellings(learner, x, y.value)
        tests = [learner.call("equal", x, Constant(name)) for name in names]
        return reduce(lambda one, other: learner.call("logical_or", one, other), tests)
    vectors = learner.values(x), learner.values(y)
    if any({"TRUE", "FALSE"} & set(vector.levels) for vector in vectors):
        x, y = text(learner, x), text(learner, y)
    return learner.call("equal", x, y)


def isin(learner: Learner, /, x: Expression, values: Expression) -> Expression:
    wanted = learner.sequence(values, "the set of values")
    present = [value for value in wanted if pd.isna(value) is not True]
    names = tuple(name for value in present for name in spellings(learner, x, value))
    found = learner.call("isin", x, Constant(names))
    if len(present) == len(wanted):
        return found
    return learner.call("logical_or", found, learner.call("is_missing", x))


def ifelse(learner: Learner, /, test: Expression, yes: Expression, no: Expression) -> Expression:
    kinds = {learner.values(branch).kind for branch in (yes, no)}
    if kinds & set(LEVELLED) and kinds & set(NUMERIC):
        yes, no = text(learner, yes), text(learner, no)
    return learner.call("where", test, yes, no)


def as_logical(learner: Learner, /, x: Expression) -> Expression:
    if learner.values(x).kind not in LEVELLED:
        return learner.call("not_equal", learner.call("number", x), Constant(0))
    result: Expression = Constant(None)
    for truth, word in (FALSE, "FALSE"), (TRUE, "TRUE"):
        names = Constant((word, word.title(), word.lower(), word[0]))
        result = learner.call("where", learner.call("isin", x, names), truth, result)
    return result
