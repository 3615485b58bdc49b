import copy
import json
import pickle

import numpy as np
from numpy.testing import assert_array_equal

from rtree_py._frame import Schema, build_frame, caller_scope


def frame(formula, data, **options):
    return build_frame(formula, data, scope=caller_scope(), **options)


def names(built):
    return [term.name for term in built.schema.terms]


def reloaded(schema, functions=None):
    return Schema.from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False)), functions)


def assert_same_columns(got, want):
    assert len(got) == len(want)
    for ours, theirs in zip(got, want, strict=True):
        assert ours.dtype == np.float64
        assert_array_equal(ours, theirs)


def assert_codes_as_fitted(built, data, functions=None):
    """Every copy of the schema codes the training rows as the fit did: together, alone, or none."""
    schema = built.schema
    copies = copy.deepcopy(built).schema, pickle.loads(pickle.dumps(built)).schema
    for twin in (schema, reloaded(schema, functions), *copies):
        assert_same_columns(twin.code(data).columns, built.columns)
        assert_same_columns(twin.code(data.iloc[:0]).columns, [[] for _ in built.columns])
        assert [term.levels for term in twin.terms] == [term.levels for term in schema.terms]
    for row in range(len(data)):
        alone = schema.code(data.iloc[[row]]).columns
        assert_same_columns(alone, [column[[row]] for column in built.columns])
