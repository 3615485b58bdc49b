"""What is to be boosted, whatever the options: the rows, the loss and the constraints."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.boost.boosting import Plan, TrainingTable
from ..._core.boost.losses.loss import Loss
from ..._core.boost.losses.observed import Observed
from ..._core.boost.losses.registry import LOSSES
from ..._core.data.columns import Columns
from ..._core.grow.settings import Settings, Terms
from ..._core.nodes.store import FloatArray
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Outcome, Schema
from ..common.arguments import number, one_of, whole_number
from ..common.training import empty_classes_hint, refuse_unsquarable, terms_of, weight_unit
from ..responses.classes import checked_class_weights
from ..responses.registry import refuse_exposure
from .options import BoostOptions

# Beside a heavier row than this, the others are lost in the rounding of a node's sums.
WEIGHT_RANGE = 1e12
FEW_LEVELS = 4


class Sample(NamedTuple):
    """Coded rows, and their responses."""

    values: Sequence[FloatArray]
    observed: Observed

    @property
    def columns(self) -> Columns:
        return Columns(self.values, len(self.observed.y))

    @property
    def cells(self) -> int:
        return len(self.observed.y) * len(self.values)

    def weighted(self, class_weights: FloatArray | None) -> "Sample":
        if class_weights is None:
            return self
        y, weights = self.observed.y, self.observed.weights
        weights = class_weights[y.astype(np.intp)] * (1 if weights is None else weights)
        return Sample(self.values, self.observed._replace(weights=weights))

    def take(self, rows: Any) -> "Sample":
        return Sample([column[rows] for column in self.values], self.observed.take(rows))


class Problem(NamedTuple):
    sample: Sample
    terms: Terms
    loss: Loss
    directions: NDArray[np.int8] | None
    weight_unit: float  # What the sample's weights were divided by.
    class_weights: FloatArray | None = None  # The sample's weights include them.

    def table(self, sample: Sample, max_bins: int | None, team: Team) -> TrainingTable:
        return TrainingTable(sample.columns, sample.observed, self.terms, max_bins, team)

    def plan(self, options: BoostOptions) -> Plan:
        n_terms = len(self.terms.kinds)
        settings = Settings(
            l2=options.l2 / self.weight_unit,
            mtry=options.mtry if options.mtry and options.mtry < n_terms else 0,
            drawable=np.arange(n_terms, dtype=np.int32),
            random_cuts=options.random_cuts,
            min_count=options.min_bucket,
            max_leaves=options.interaction_depth + 1,
            directions=self.directions,
        )
        if options.random_cuts:  # Or a factor's best subset would beat any number's random cut.
            settings = settings._replace(guard_above=FEW_LEVELS)
        return Plan(settings, options.shrinkage, options.bag_fraction)


def pose(frame: Frame, given: Mapping[str, Any]) -> Problem:
    """`given` has the arguments of `boost`."""
    class_weights = given["class_weights"]
    if class_weights is not None:
        if frame.schema.response.classes is None:
            raise ValueError("class_weights needs a response of classes; write factor() around it")
        class_weights = checked_class_weights(class_weights, frame)
    observed = Observed(frame.y, frame.weights, frame.offset, frame.status)
    weights = Sample(frame.columns, observed).weighted(class_weights).observed.weights
    unit = weight_unit(weights)
    if weights is not None and weights.min() < weights.max() / WEIGHT_RANGE:
        raise ValueError(
            f"boosting's weights must be 0, or within a factor of {WEIGHT_RANGE:g} of the largest"
        )
    observed = observed._replace(weights=None if weights is None else weights / unit)
    loss = _loss(frame, observed, given)
    monotone = given["monotone"]
    if monotone is not None and not isinstance(monotone, Mapping):
        raise TypeError(f"monotone must be a dict such as {{'x': 1}}, not {monotone!r}")
    if loss.n_outputs > 1 and (monotone or frame.offset is not None):
        raise ValueError(
            f"{'monotone' if monotone else 'offset()'} has no meaning with "
            f"distribution={loss.distribution!r}{empty_classes_hint(frame)}"
        )
    directions = _directions(frame.schema, monotone) if monotone else None
    sample, terms = Sample(frame.columns, observed), terms_of(frame.schema)
    return Problem(sample, terms, loss, directions, unit, class_weights)


def suits(kind: type[Loss], outcome: Outcome) -> bool:
    return kind.needs_status == outcome.is_survival and kind.suits(len(outcome.classes or ()))


def _loss(frame: Frame, observed: Observed, given: Mapping[str, Any]) -> Loss:
    response, distribution = frame.schema.response, given["distribution"]
    n_classes = len(response.classes or ())
    if n_classes == 1:
        raise ValueError(f"the response {response.name} has only one class")
    if distribution is None:
        refuse_exposure(frame)
        distribution = next(name for name, kind in LOSSES.items() if suits(kind, response))
    kind = LOSSES[one_of("distribution", distribution, *LOSSES)]
    if not suits(kind, response):
        holds = f"{n_classes} classes" if n_classes else "numbers; to classify, write factor()"
        holds = "times to an event" if response.is_survival else holds
        raise ValueError(
            f"distribution={distribution!r} does not suit {response.name}, which holds {holds}"
            + empty_classes_hint(frame)
        )
    refuse_unsquarable(frame)
    parameter = None
    for other, each in LOSSES.items():
        if (name := each.parameter_name) and given[name] is not None:
            if each is not kind:
                raise ValueError(f"{name} needs distribution={other!r}")
            parameter = number(name, given[name], *kind.parameter_range, above=True, below=True)
    loss = kind(n_classes, kind.default_parameter(observed) if parameter is None else parameter)
    loss.check_response(response.name, frame.y)
    return loss


def _directions(schema: Schema, monotone: Mapping[str, Any]) -> NDArray[np.int8]:
    directions = np.zeros(len(schema.terms), np.int8)
    for name, direction in monotone.items():
        position = schema.term_position(name)
        directions[position] = whole_number(f"monotone[{name!r}]", direction, -1, 1)
        if direction and schema.terms[position].kind == "factor":
            raise ValueError(f"monotone needs an order, and {name} is an unordered factor")
    return directions


def new_sample(schema: Schema, loss: Loss, data: Any, weights: Any, argument: str) -> Sample:
    """The rows of another table that have a response."""
    rows = schema.code(data, response=True, weights=weights)
    assert rows.y is not None
    sample = Sample(rows.columns, Observed(rows.y, rows.weights, rows.offset, rows.status))
    known = ~np.isnan(sample.observed.less_offset)
    if rows.weights is not None:
        known &= rows.weights > 0
    if not known.all():
        sample = sample.take(known)
    if sample.observed.total_weight == 0:
        raise ValueError(f"{argument} has no row with a response and a weight")
    loss.check_response(schema.response.name, sample.observed.y)
    return sample
