"""What every model's file holds. Each kind of model adds its own entries, through a `SavedForm`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._frame import Schema
from ..._storage import Section, read_file, write_file
from ..responses.base import Response


class Shared(NamedTuple):
    """The first arguments of every model."""

    schema: Schema
    call: str
    training: None
    num_threads: int | None


class SavedForm(NamedTuple):
    kind: str  # Its name in the file.
    model: type
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Section, Shared], Any]


_FORMS: dict[str, SavedForm] = {}


def register(*forms: SavedForm) -> None:
    _FORMS.update({form.kind: form for form in forms})


def write_model(
    path: str | os.PathLike[str], model: object, schema: Schema, call: str, response: Response
) -> None:
    forms = {form.model: form for form in _FORMS.values()}
    form = next(forms[base] for base in type(model).__mro__ if base in forms)
    common = {
        "kind": form.kind,
        "call": call,
        "schema": schema.to_json(),
        "response": response.write(),
    }

    def rehearse(document: dict[str, Any]) -> None:
        """Refuse now what `load` would refuse when the model is gone."""
        try:
            form.read(Section(document), Shared(schema, call, None, None))
        except ValueError as error:
            raise ValueError(
                f"{os.fspath(path)} is not saved, since it would not load. {error}"
            ) from None

    write_file(path, common | _plain(form.write(model)), rehearse)


def read_model(
    path: str | os.PathLike[str],
    functions: Mapping[str, Callable[..., Any]] | None,
    num_threads: int | None,
) -> Any:
    saved = Section(read_file(path))
    form = _FORMS[saved.choice("kind", *_FORMS)]
    schema = Schema.from_json(saved["schema"].entries, functions)
    return form.read(saved, Shared(schema, saved.value("call", str), None, num_threads))


def _plain(value: Any) -> Any:
    """NumPy's scalars become Python's, and an array that joblib has mapped, an ordinary one."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    return value.item() if isinstance(value, np.generic) else value
