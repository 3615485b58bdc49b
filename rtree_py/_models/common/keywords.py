"""A keyword of another model or library gets an error that names ours."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from ..._frame import suggestion

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Each line has the names, here and elsewhere, for one thing. Ours come first.
SYNONYMS = [
    line.split()
    for line in """
    num_trees n_estimators ntree n_trees num_boost_round nrounds iterations max_iter n_tree
    shrinkage learning_rate eta
    min_bucket mincut min_samples_leaf minbucket n_minobsinnode min_child_samples min_data_in_leaf
    min_node_size minsize min_samples_split minsplit nodesize
    mindev k ccp_alpha cp min_impurity_decrease
    mtry max_features colsample_bynode colsample_bytree feature_fraction
    max_depth interaction_depth maxdepth depth
    max_leaves max_leaf_nodes interaction_depth num_leaves maxnodes
    sample_fraction bag_fraction subsample max_samples bagging_fraction
    replace bootstrap
    seed random_state random_seed
    num_threads n_jobs nthread n_threads thread_count n_cores
    weights nwts sample_weight sample_weights case_weights weight
    class_weights class_weight classwt scale_pos_weight
    split criterion splitrule
    distribution objective family loss method
    cv_folds K xval nfold nfolds folds cv n_splits
    groups clusters
    rand foldid
    monotone monotonic_cst monotone_constraints var_monotone
    l2 reg_lambda l2_regularization lambda_l2 l2_leaf_reg
    max_bins max_bin num_cuts numcut
    quantiles quantreg
    honest honesty
    validation eval_set
    num_draws ndpost n_samples
    burn_in nskip n_burn
    num_chains nchain n_chains
    progress verbose
    """.strip().splitlines()
]
# Where ours is not the same number.
REMARKS = {
    ("interaction_depth", "depth"): "which counts the splits in each tree",
    ("interaction_depth", "leaves"): "which is one less",
    ("interaction_depth", "leaf"): "which is one less",
    ("min_node_size", "split"): "which is one less",
    ("k", "cp"): "which is cp times the root's loss",
    ("k", "ccp_alpha"): "which is ccp_alpha times the number of rows",
    ("distribution", "loss"): "and costs go in 'class_weights'",
    ("distribution", "method"): "and a factor response gives classes",
}
# Where the job belongs to another call: the keyword, and one that tells which models are meant.
OTHER_CALLS = {
    ("probability", "formula"): 'predict(type="prob") gives probabilities',
    ("importance", "formula"): "importance() gives it after the fit",
    ("xval", "mindev"): "cv_tree() cross-validates a tree",
    ("groups", "mindev"): "cv_tree() takes it",
    ("seed", "mindev"): "A tree is not random; cv_tree() takes it",
}


def names_its_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    accepted = frozenset(signature(function).parameters)
    name = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for keyword in keywords:
            if keyword not in accepted:
                raise TypeError(
                    f"{name}() has no argument {keyword!r}.{_advice(keyword, accepted)}"
                )
        return function(*arguments, **keywords)

    checked.__kwdefaults__ = function.__kwdefaults__  # type: ignore[attr-defined]
    return checked


def _advice(keyword: str, accepted: Collection[str]) -> str:
    keyword = keyword.replace(".", "_")
    names = [keyword, *(name for line in SYNONYMS if keyword in line for name in line)]
    for ours in (name for name in names if name in accepted):
        if ours == "k" and "burn_in" in accepted:  # BART's k is no penalty.
            continue
        remarks = [
            text for (name, part), text in REMARKS.items() if name == ours and part in keyword
        ]
        return f" Here it is {', '.join([repr(ours), *remarks[:1]])}."
    for (theirs, sign), text in OTHER_CALLS.items():
        if theirs == keyword and sign in accepted:
            return f" {text}."
    return suggestion(keyword, set(accepted) - {"self"})
