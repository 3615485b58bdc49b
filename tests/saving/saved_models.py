"""Small models of every shape that a file can hold, and all that can be asked of a loaded one."""

import datetime
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rtree_py as rt


def mixed_table(n_rows=240):
    random = np.random.default_rng(0)
    x, few, many, grade = random.normal(size=n_rows), *random.integers(0, 120, (3, n_rows))
    days = random.integers(0, 900, n_rows)
    y = x + (few % 4 == 1) + (many % 40 % 3 == 0) + grade % 5 / 3 + days / 500
    dawn = pd.Timestamp("2020-01-01", tz=datetime.timezone(datetime.timedelta(hours=2)))
    return pd.DataFrame(
        {
            "y": y,
            "two": y > np.median(y),
            "three": pd.qcut(y, 3, labels=["low", "middle", "high"]),
            "count": random.poisson(np.exp(y / 2)),
            "x": np.where(random.random(n_rows) < 0.1, np.nan, x),
            "few": pd.Series(np.array([*"abcd"])[few % 4]).mask(random.random(n_rows) < 0.1),
            "many": pd.Categorical(many % 40),
            "grade": pd.Categorical(grade % 5, ordered=True),
            "day": dawn + pd.to_timedelta(days, unit="D"),
            "wait": pd.to_timedelta(days % 50, unit="min"),
            "w": random.uniform(0.5, 2, n_rows),
            "flag": x > 0.3,
            "time": np.ceil(random.exponential(60 / np.exp(y / 2))),
            "died": random.random(n_rows) < 0.7,
            "treated": random.random(n_rows) < 0.5,
        }
    )


TERMS = "x + few + many + grade + day + wait + flag + log(w) + cut(x, 3) + poly(w, 2)"
LIVES, CLAIMS = "Surv(time, died)", "count ~ x + few + many + offset(log(w))"
SMALL_BART = {"num_trees": 4, "num_draws": 5, "burn_in": 20, "seed": 1}


def _tree(data, response="y", **options):
    return rt.tree(f"{response} ~ {TERMS}", data, mindev=0.003, **options)


def _forest(data, response="y", num_trees=3, **options):
    return rt.random_forest(f"{response} ~ {TERMS}", data, num_trees=num_trees, seed=1, **options)


def _poisson_forest(data):
    return rt.random_forest(CLAIMS, data, distribution="poisson", num_trees=3, seed=1)


def _causal(data, response="y", **options):
    return rt.causal_forest(f"{response} ~ {TERMS}", data, num_trees=12, seed=1, **options)


def _boost(data, response="y", **options):
    formula = f"{response} ~ {TERMS}"
    return rt.boost(formula, data, num_trees=4, interaction_depth=4, seed=1, **options)


MODELS = {
    "tree": _tree,
    "class tree": lambda data: _tree(data, "three", weights="w", split="gini"),
    "tree that stops rows": lambda data: _tree(data, "two", na_action="pass", counts="count"),
    "tree with an offset": lambda data: rt.tree("y ~ x + offset(w)", data, na_action="omit"),
    "root": lambda data: rt.tree("y ~ 1", data),
    "pruned tree": lambda data: rt.prune_tree(_tree(data), best=4),
    "snipped tree": lambda data: rt.snip_tree(_tree(data, "three"), 2),
    "optimal tree": lambda data: rt.optimal_tree(f"three ~ {TERMS}", data, max_depth=2, k=1),
    "optimal regression tree": lambda data: rt.optimal_tree("y ~ x + few", data, max_depth=2),
    "tree with costs": lambda data: _tree(data, "three", loss=[[0, 1, 5], [1, 0, 1], [2, 1, 0]]),
    "tree with class weights": lambda data: _tree(data, "two", class_weights={True: 3}),
    "Poisson tree": lambda data: rt.tree(CLAIMS, data, distribution="poisson"),
    "survival tree": lambda data: _tree(data, LIVES, weights="w"),
    "pruned survival tree": lambda data: rt.prune_tree(_tree(data, LIVES), best=3),
    "remeasured survival tree": lambda data: _tree(data, LIVES).predict(data[:9], "tree"),
    "remeasured tree": lambda data: _tree(data).predict(data[:9], "tree"),
    "remeasured class tree": lambda data: _tree(data, "three").predict(data[:9], "tree"),
    "tree of a forest": lambda data: _forest(data).get_tree(2),
    "tree of a class forest": lambda data: _forest(data, "three").get_tree(1),
    "tree of a two-class forest": lambda data: _forest(data, "two").get_tree(1),
    "tree of a survival forest": lambda data: _forest(data, LIVES).get_tree(0),
    "tree of a Poisson forest": lambda data: _poisson_forest(data).get_tree(0),
    "tree of boosting": lambda data: _boost(data, "three").get_tree(1, target="high"),
    "forest": lambda data: _forest(data, quantiles=True),
    "weighted forest": lambda data: _forest(data, quantiles=True, weights="w"),
    "forest without bags": lambda data: _forest(
        data, replace=False, sample_fraction=1, quantiles=True
    ),
    "two-class forest": lambda data: _forest(data, "two"),
    "class forest": lambda data: _forest(data, "three", min_node_size=20),
    "balanced forest": lambda data: _forest(data, "three", class_weights="balanced"),
    "Poisson forest": _poisson_forest,
    "survival forest": lambda data: _forest(data, LIVES, weights="w"),
    "tuned forest": lambda data: _forest(data, tune=True, quantiles=True),
    "honest forest": lambda data: _forest(data, num_trees=6, honest=True, quantiles=True),
    "honest two-class forest": lambda data: _forest(data, "two", num_trees=6, honest=True),
    "causal forest": lambda data: _causal(data, treatment="treated", propensity=0.5),
    "causal forest of a dose": lambda data: _causal(data, "two", treatment="time", groups="many"),
    "boosting": lambda data: _boost(data, cv_folds=2, bag_fraction=0.5),
    "exact boosting": lambda data: _boost(data, max_bins=None, distribution="quantile", alpha=0.8),
    "Poisson boosting": lambda data: rt.boost(
        "count ~ x + offset(log(w))", data, num_trees=3, distribution="poisson"
    ),
    "two-class boosting": lambda data: _boost(data, "two"),
    "two-class boosting with an offset": lambda data: rt.boost(
        "two ~ x + offset(w)", data, num_trees=100
    ),
    "class boosting": lambda data: _boost(data, "three"),
    "balanced boosting": lambda data: _boost(data, "three", class_weights="balanced", cv_folds=2),
    "Cox boosting": lambda data: _boost(data, LIVES, weights="w"),
    "Tweedie boosting": lambda data: _boost(data, "count", distribution="tweedie", cv_folds=2),
    "gamma boosting": lambda data: _boost(data, "time", distribution="gamma", random_cuts=True),
    "Huber boosting": lambda data: _boost(data, distribution="huber", mtry=0.5, l2=1),
    "validated boosting": lambda data: _boost(data[40:], validation=data[:40]),
    "self-set boosting": lambda data: rt.boost(
        "y ~ x + few", data, shrinkage=1, cv_folds=2, interaction_depth=1, seed=1
    ),
    "BART": lambda data: rt.bart(f"y ~ {TERMS}", data, weights="w", num_chains=2, **SMALL_BART),
    "BART on many levels": lambda data: rt.bart("y ~ many", data, **SMALL_BART),
    "probit BART": lambda data: rt.bart(f"two ~ {TERMS}", data, **SMALL_BART),
}


def drawn(plot):
    figure, ax = plt.subplots()
    try:
        plot(ax=ax)
        lines = [line.get_xydata() for line in ax.lines]
        return [text.get_text() for text in ax.texts], lines, len(ax.patches)
    finally:
        plt.close(figure)


def questions(model, data):
    """Calls that need no training rows, by name."""
    calls = {
        "print": lambda: (str(model), repr(model), model._repr_html_()),
        "names": lambda: (model.call, model.formula, model.terms, model.classes),
        "predict": lambda: (model.predict(data), model.predict(data[:3])),
        "prob": lambda: model.predict(data, "prob"),
        "sql": lambda: model.to_sql("duckdb"),
        "importance": model.importance,
        "splits": lambda: model.importance("splits"),
        "explain": lambda: model.explain(data[:9], target=(model.classes or [None])[0]).values,
        "plot": lambda: drawn(model.plot),
        "plot_importance": lambda: drawn(model.plot_importance),
        "summary": lambda: str(model.summary()),
    }
    if isinstance(model, rt.CausalFit):
        del calls["prob"], calls["plot"]
        return calls | {
            "interval": lambda: model.predict_interval(data),
            "average": model.average_effect,
            "treated": lambda: model.average_effect("treated"),
            "overlap": lambda: model.average_effect("overlap"),
            "calibration": model.calibration_test,
        }
    if not isinstance(model, rt.BartFit):
        calls |= {
            "error_curve": lambda: model.error_curve(data),
            "survival": lambda: model.predict_survival(data[:9]),
            "concordance": lambda: model.concordance(data),
            "plot_survival": lambda: drawn(partial(model.plot_survival, data)),
        }
    if isinstance(model, rt.TreeFit):
        return calls | {
            "proven": lambda: model.proven,
            "plot_leaves": lambda: drawn(model.plot_survival),
            "frame": lambda: (model.frame, model.yprob, model.control, model.deviance()),
            "where": lambda: model.predict(data, "where"),
            "split": lambda: model.predict(data, split=True),
            "remeasure": lambda: str(model.predict(data, "tree")),
            "rules": model.rules,
            "plot_boxes": lambda: drawn(partial(model.plot, style="boxes", max_depth=1)),
            "dot": model.to_dot,
            "path": lambda: rt.prune_tree(model, newdata=data).to_frame(),
            "prune": lambda: str(rt.prune_tree(model, best=3)),
            "misclass": lambda: rt.prune_misclass(model).to_frame(),
        }
    if isinstance(model, rt.ForestFit):
        return calls | {
            "scores": lambda: (model.oob_error, model.r_squared, model.confusion_matrix),
            "curve": model.oob_curve,
            "impurity": lambda: model.importance("impurity"),
            "per_tree": lambda: model.predict(data, per_tree=True),
            "quantiles": lambda: model.predict_quantiles(data),
            "interval": lambda: model.predict_interval(data),
            "confidence": lambda: model.predict_interval(data, kind="confidence"),
            "get_tree": lambda: (str(model.get_tree(0)), model.get_tree(-1).rules()),
            "prune": lambda: str(rt.prune_tree(model.get_tree(0), best=3)),
        }
    if isinstance(model, rt.BoostFit):
        return calls | {
            "errors": lambda: (model.train_error, model.cv_error, model.best_num_trees),
            "link": lambda: model.predict(data, "link", num_trees=1),
            "held out": lambda: (model.validation_error, model.options),
            "interval": lambda: model.predict_interval(data),
            "get_tree": lambda: (str(model.get_tree(0)), model.get_tree(-1).rules()),
        }
    return calls | {
        "chains": lambda: (model.sigma, model.trace, model.r_hat, model.acceptance),
        "draws": lambda: model.predict_draws(data),
        "interval": lambda: model.predict_interval(data),
    }


def answers(model, data, *, plots=True):
    """Each question's answer, to the last bit, or its refusal."""
    found = {}
    for name, call in questions(model, data).items():
        try:
            found[name] = exactly(call()) if plots or not name.startswith("plot") else None
        except ValueError as refusal:
            found[name] = f"refused: {refusal}"
    return found


def exactly(value):
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.to_csv(), str(value.dtypes)
    if isinstance(value, tuple | list):
        return [exactly(each) for each in value]
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)
