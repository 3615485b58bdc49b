"""The four models as scikit-learn estimators, for pipelines and searches.

They take arrays, or tables with factors and missing values. A fitted one keeps its rtree_py model
as ``model_``.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "rtree_py.estimators needs scikit-learn, which the extra rtree_py[sklearn] installs.",
        name="sklearn",
    )

from .boosting import BoostClassifier, BoostRegressor
from .ensembles import (
    BartClassifier,
    BartRegressor,
    ForestClassifier,
    ForestRegressor,
)
from .trees import TreeClassifier, TreeRegressor

__all__ = [
    "BartClassifier",
    "BartRegressor",
    "BoostClassifier",
    "BoostRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "TreeClassifier",
    "TreeRegressor",
]
