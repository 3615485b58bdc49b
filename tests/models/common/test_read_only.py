import pickle

import numpy as np
import pytest

import rtree_py as rt

RESULTS = {
    "tree": lambda data: rt.tree("accel ~ times", data),
    "path": lambda data: rt.prune_tree(rt.tree("accel ~ times", data)),
    "cv": lambda data: rt.cv_tree(rt.tree("accel ~ times", data), seed=1),
    "forest": lambda data: rt.random_forest("accel ~ times", data, num_trees=20),
    "boost": lambda data: rt.boost("accel ~ times", data, num_trees=3, cv_folds=2),
    "bart": lambda data: rt.bart("accel ~ times", data, num_trees=3, num_draws=9),
}


@pytest.mark.parametrize("name", RESULTS)
def test_no_attribute_of_a_result_can_be_changed(name, load):
    made = RESULTS[name](load("mcycle"))
    for result in made, pickle.loads(pickle.dumps(made)):
        names = [each for each in dir(result) if not each.startswith("_")]
        attributes = [each for each in names if not callable(getattr(result, each))]
        assert attributes
        for attribute in attributes:
            value = getattr(result, attribute)
            with pytest.raises(AttributeError):
                setattr(result, attribute, value)
            if isinstance(value, np.ndarray) and value.flags.writeable:
                assert not np.shares_memory(value, getattr(result, attribute)), attribute
