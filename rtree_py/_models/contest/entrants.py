"""Calling the user's fitting functions, each with the arguments that it takes."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..._frame import Frame
from ..boost.fitting import boost
from ..causal.result import CausalFit
from ..common.model import Model

BASELINE = "constant"


class Entrant:
    """A fitting function. What a partial has fixed, or a lambda has a default for, stays."""

    def __init__(self, name: Any, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(
                f"models[{name!r}] must be a function that fits a model, such as rt.tree or "
                f"functools.partial(rt.tree, mindev=0), not {type(function).__name__}"
            )
        self.name, self._function = name, function
        parameters = inspect.signature(function).parameters.values()
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self._defaults = {
            each.name: None if each.default is each.empty else each.default for each in parameters
        }

    def fit(
        self, formula: str, rows: Any, needed: Mapping[str, Any], offered: Mapping[str, Any]
    ) -> Any:
        """`offered` arguments go only to a function that names them: ``**options`` may be bound
        for one that refuses them."""
        wanted = {name for name, default in self._defaults.items() if default is None}
        if self._takes_any:
            wanted |= {name for name in needed.keys() - self._defaults if needed[name] is not None}
        if self._has_no_use_for_groups():
            wanted.discard("groups")
        given = {**needed, **offered}
        options = {name: given[name] for name in given.keys() & wanted}
        return self._function(formula, rows, **options)

    def _has_no_use_for_groups(self) -> bool:
        """Boosting needs them only to deal folds of its own."""
        function, fixed = self._function, self._defaults.get
        if (function.func if isinstance(function, partial) else function) is not boost:
            return False
        is_judged = fixed("rand") is not None or fixed("validation") is not None
        return is_judged or (fixed("num_trees") is not None and not fixed("cv_folds"))

    def check(self, fit: Any, frame: Frame) -> None:
        """Refuse a fit whose predictions would be scored against something else."""
        if not hasattr(fit, "predict"):
            raise TypeError(
                f"models[{self.name!r}] must return a fitted model, with a predict method, not "
                f"{type(fit).__name__}"
            )
        if not isinstance(fit, Model):
            return
        if isinstance(fit, CausalFit):
            raise TypeError(
                f"models[{self.name!r}] predicts a treatment's effect, which no held-out row "
                "shows; check it with its calibration_test()"
            )
        own, common = fit._schema.response, frame.schema.response
        if own.name != common.name:
            raise ValueError(
                f"models[{self.name!r}] predicts {own.name}, but the contest is scored on "
                f"{common.name}; every model must keep the formula's left side"
            )
        takes_weights = self._takes_any or "weights" in self._defaults
        is_unweighted = fit._training is not None and fit._training.weights is None
        if frame.weights is not None and is_unweighted and not takes_weights:
            raise TypeError(
                f"models[{self.name!r}] cannot be given the weights; write it as "
                "lambda formula, data, weights: ..., and pass them on"
            )


def entrants_of(models: Any) -> list[Entrant]:
    if not isinstance(models, Mapping):
        raise TypeError(
            "models must be a dict of names and fitting functions, such as "
            f"{{'tree': rt.tree, 'forest': rt.random_forest}}, not {type(models).__name__}"
        )
    if not models:
        raise ValueError("models is empty; give at least one fitting function")
    if BASELINE in models:
        raise ValueError(f"{BASELINE!r} is the name of the baseline; give that model another")
    return [Entrant(name, function) for name, function in models.items()]
