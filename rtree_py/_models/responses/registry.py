"""Which kind of response a fit has."""

import numpy as np

from ..._frame import Frame, Schema
from ..._storage import Section
from ..common.arguments import one_of
from .base import Response
from .classes import Classes
from .counts import Counts
from .numbers import Numbers
from .survival import Survival

#: By the `distribution` that asks for each. Without one, the first that suits is taken.
RESPONSES: dict[str, type[Response]] = {
    "gaussian": Numbers,
    "multinomial": Classes,
    "poisson": Counts,
    "survival": Survival,
}


def plain_response(schema: Schema) -> Response:
    """The kind that the formula's left side implies."""
    return next(kind for kind in RESPONSES.values() if kind.suits(schema))(schema.response)


def learn_response(frame: Frame, distribution: str | None) -> Response:
    if distribution is None:
        refuse_exposure(frame)
        return plain_response(frame.schema).learn(frame)
    kind = RESPONSES[one_of("distribution", distribution, *RESPONSES)]
    if not kind.suits(frame.schema):
        name, held = frame.schema.response.name, plain_response(frame.schema).kind
        raise ValueError(f"distribution={distribution!r} does not suit {name}, which holds {held}")
    return kind(frame.schema.response).learn(frame)


def refuse_exposure(frame: Frame) -> None:
    """Adding a logarithm to a count is almost never what was meant."""
    schema = frame.schema
    if schema.has_offset and schema.has_log_offset and Counts.suits(schema):
        y, name, offset = frame.y, schema.response.name, schema.offsets[0].name
        if y.min() >= 0 and (y == np.floor(y)).all():
            raise ValueError(
                f"{name} holds counts, and offset({offset}) would be added to them. For a rate, "
                "give distribution='poisson' to tree, random_forest or boost; for the additive "
                f"model, write I({name} - {offset}) on the left"
            )


def read_response(saved: Section, schema: Schema) -> Response:
    kinds = {kind.kind: kind for kind in RESPONSES.values() if kind.suits(schema)}
    return kinds[saved.choice("kind", *kinds)].read(saved, schema.response)
