"""Expressions mean what they do in R, whose answers record_expressions.R has recorded."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from frame_helpers import assert_same_columns, frame, reloaded
from numpy.testing import assert_allclose

# R pads the infinite end of an interval's name.
RECORDED = json.loads(
    Path(__file__).with_name("expressions.json").read_text().replace(", Inf]", ",Inf]")
)


def column(kind, values, levels=None):
    if kind == "number":
        return np.array([np.nan if value is None else float(value) for value in values])
    if levels is None:
        return pd.array(values, "boolean" if kind == "boolean" else object)
    return pd.Categorical(values, levels, ordered=kind == "ordered")


DATA = pd.DataFrame({name: column(**entry) for name, entry in RECORDED["table"].items()})
DATA["y"] = np.arange(len(DATA))


@pytest.mark.filterwarnings("ignore:Levels never seen")  # Those that levels= leaves out.
@pytest.mark.parametrize("text", RECORDED["answers"])
def test_an_expression_has_the_value_that_r_gives(text):
    answer = RECORDED["answers"][text]
    built = frame(f"y ~ I({text})", DATA)
    (term,), (codes,) = built.schema.terms, built.columns
    assert term.kind == answer["kind"].replace("text", "factor")
    if term.kind in ("number", "boolean"):
        exact = text.startswith("round")
        wanted = column("number", answer["values"])
        assert_allclose(codes, wanted, rtol=0 if exact else 1e-13, atol=0 if exact else 1e-15)
    else:
        # Levels that are booleans print as Python's do.
        levels = [
            name.upper() if isinstance(level, bool) else name
            for level, name in zip(term.coding.values, term.levels, strict=True)
        ]
        assert [None if np.isnan(code) else levels[int(code)] for code in codes] == answer["values"]
        assert levels == [level for level in answer.get("levels", levels) if level in levels]
    assert_same_columns(reloaded(built.schema).code(DATA[::-1]).columns, [codes[::-1]])
