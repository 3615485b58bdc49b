"""A model as a document of JSON values and arrays, and back. docs/saving.md lists the entries."""

import os
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .._core.boost.boosting import Boosted
from .._core.boost.distributions import DISTRIBUTIONS, Loss
from .._core.forest.forest import Forest
from .._frame import Schema
from .._storage import LARGEST, Section, read_file, write_file
from .bart.options import BartOptions
from .bart.result import MOVES, BartFit, Posterior
from .boost.result import BoostFit, BoostOptions, BoostRecord
from .common.arguments import optional_whole_number
from .common.model import Model
from .common.saved_trees import read_leaf_rows, read_tree, read_trees
from .common.training import refuse_class_offset
from .forest.out_of_bag import OutOfBagScores
from .forest.result import ForestFit, ForestOptions
from .tree.options import TreeControl, TreeOptions
from .tree.result import TreeFit
from .tree.rows import RowFacts

#: The first arguments of every model: its schema, its call, no training rows, and its threads.
Shared = tuple[Schema, str, None, int | None]


def save(model: Model, path: str | os.PathLike[str]) -> None:
    kind = next(name for name, (fit, _, _) in KINDS.items() if isinstance(model, fit))
    common = {"kind": kind, "call": model.call, "schema": model._schema.to_json()}
    _, state, read = KINDS[kind]

    def rehearse(document: dict[str, Any]) -> None:
        """Refuse now what `load` would refuse when the model is gone."""
        try:
            read(Section(document), (model._schema, model.call, None, None))
        except ValueError as error:
            raise ValueError(f"The model is not saved, since it would not load. {error}") from None

    write_file(path, common | _plain(state(model)), rehearse)


def load(
    path: str | os.PathLike[str],
    *,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    num_threads: int | None = None,
) -> Any:
    """Read a model that its ``save`` method wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
    functions : dict, optional
        Those of your own functions that the formula calls, by name.
    num_threads : int, optional
        For predictions; by default, the cores that this process may use.

    Returns
    -------
    TreeFit, ForestFit, BoostFit or BartFit
        It has no training rows, and a method that needs them says so.

    Raises
    ------
    ValueError
        If the file is not a saved model, is damaged, or has a newer format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import rtree_py as rt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "iris.rtree")
    ...     rt.tree("Species ~ .", rt.datasets.load("iris")).save(path)
    ...     rt.load(path).n_leaves
    6
    """
    if functions is not None and not isinstance(functions, Mapping):
        raise TypeError(f"functions must be a dict such as {{'clip': clip}}, not {functions!r}")
    num_threads = optional_whole_number("num_threads", num_threads, 1, 1024)
    saved = Section(read_file(path))
    _, _, read = KINDS[saved.choice("kind", *KINDS)]
    schema = Schema.from_json(saved["schema"].entries, functions)
    return read(saved, (schema, saved.value("call", str), None, num_threads))


def _plain(state: Any) -> Any:
    """Records become dicts of their fields."""
    if is_dataclass(state):
        state = {field.name: getattr(state, field.name) for field in fields(state)}
    elif hasattr(state, "_asdict"):
        state = state._asdict()
    if isinstance(state, dict):
        return {name: _plain(value) for name, value in state.items()}
    if isinstance(state, np.ndarray):
        return np.asarray(state)  # joblib may have mapped it.
    return state.item() if isinstance(state, np.generic) else state


def _as_array(numbers: Any) -> Any:
    """JSON has no NaN."""
    return None if numbers is None else np.array(numbers, np.float64)


def _tree_state(fit: TreeFit) -> dict[str, Any]:
    facts = fit._facts._replace(residual_quantiles=_as_array(fit._facts.residual_quantiles))
    return {"tree": fit._tree, "options": fit._options, "snipped": fit._snipped, "facts": facts}


def _read_tree(saved: Section, shared: Shared) -> TreeFit:
    refuse_class_offset(shared[0])
    tree = read_tree(saved["tree"], shared[0])
    control = saved["options"]["control"].record(TreeControl)
    options = saved["options"].record(TreeOptions, control=control)
    quantiles = None
    if "residual_quantiles" in saved["facts"]:
        quantiles = saved["facts"].array("residual_quantiles", 6).tolist()
    facts = saved["facts"].record(RowFacts, residual_quantiles=quantiles)
    return TreeFit(*shared, tree, options, snipped=saved.value("snipped", bool), facts=facts)


def _forest_state(fit: ForestFit) -> dict[str, Any]:
    scores = {name: getattr(fit._out_of_bag, name) for name in OutOfBagScores._fields}
    scores |= {name: _as_array(scores[name]) for name in ("error", "r_squared")}
    return {
        "forest": fit._forest,
        "options": fit._options,
        "out_of_bag": scores,
        "leaf_rows": fit._leaf_rows,
    }


def _read_forest(saved: Section, shared: Shared) -> ForestFit:
    schema, options, part = shared[0], saved["options"].record(ForestOptions), saved["forest"]
    refuse_class_offset(schema)
    n_classes = len(schema.response.classes or ())
    part.require("n_classes", part.value("n_classes", int) == n_classes != 1)
    shares = part.array("shares", None, n_classes if n_classes > 2 else 1, low=0, high=1)
    part.require("shares", np.allclose(shares.sum(axis=1), 1))
    last_leaf = n_classes + len(shares) - 1 if n_classes > 2 else 1
    leaves = (0, last_leaf) if n_classes else (-LARGEST, LARGEST)
    trees = read_trees(part["trees"], schema, options.num_trees, leaves, whole=n_classes > 2)
    draws = part.array("draws", len(trees.nodes), dtype=np.uint32, low=1)
    forest = Forest(trees, n_classes, draws, part.array("impurity", len(draws)), shares)
    scores = _read_scores(saved["out_of_bag"], forest)
    saved.require("leaf_rows", not (n_classes and "leaf_rows" in saved))
    leaf_rows = read_leaf_rows(saved["leaf_rows"], trees) if "leaf_rows" in saved else None
    return ForestFit(*shared, forest, options, scores, leaf_rows)


def _read_scores(saved: Section, forest: Forest) -> OutOfBagScores:
    r_squared = confusion = None
    if n_classes := forest.n_classes:
        confusion = saved.array("confusion", n_classes, n_classes, dtype=np.int64, low=0)
    else:
        r_squared = float(saved.array("r_squared", low=-np.inf, missing=True))
    return OutOfBagScores(
        saved.value("n_rows", int),
        float(saved.array("error", missing=True)),
        r_squared,
        confusion,
        saved.array("curve", len(forest.trees), missing=True),
        saved.array("permutation", forest.trees.n_terms, missing=True),
    )


def _boost_state(fit: BoostFit) -> dict[str, Any]:
    return {"boosted": fit._boosted, "options": fit._options, "record": fit._record}


def _read_boost(saved: Section, shared: Shared) -> BoostFit:
    schema, options, part = shared[0], saved["options"].record(BoostOptions), saved["boosted"]
    n_classes, n_stages = len(schema.response.classes or ()), options.num_trees
    suitable = {"multinomial": n_classes > 1, "bernoulli": n_classes in (0, 2)}
    name = part["loss"].choice("distribution", *DISTRIBUTIONS)
    loss = part["loss"].record(Loss)
    part.require("loss", suitable.get(name, n_classes == 0))
    part.require("loss", loss.n_outputs == (n_classes if name == "multinomial" else 1))
    trees = read_trees(part["trees"], schema, n_stages * loss.n_outputs)
    boosted, measured = Boosted(trees, part.array("start", loss.n_outputs), loss), saved["record"]
    record = BoostRecord(
        measured.value("n_rows", int),
        measured.array("train_error", n_stages, high=np.inf),
        measured.array("cv_error", n_stages, high=np.inf) if "cv_error" in measured else None,
        measured.array("importance", trees.n_terms),
    )
    return BoostFit(*shared, boosted, options, record)


def _bart_state(fit: BartFit) -> dict[str, Any]:
    return {"trees": fit._trees, "options": fit._options, "posterior": fit._posterior}


def _read_bart(saved: Section, shared: Shared) -> BartFit:
    schema, part = shared[0], saved["posterior"]
    refuse_class_offset(schema)
    options = saved["options"].record(BartOptions).checked()
    saved.require("schema", len(schema.response.classes or ()) in (0, 2))
    n_trees = options.num_chains * options.num_draws * options.num_trees
    trees = read_trees(saved["trees"], schema, n_trees)
    posterior = part.record(
        Posterior,
        trace=part.array("trace", options.num_chains, options.num_sweeps, low=0),
        moves=part.array("moves", 2, len(MOVES), dtype=np.int64, low=0),
    )
    part.require("mean_weight", posterior.mean_weight > 0)
    return BartFit(*shared, trees, options, posterior)


#: By its name in the file: a model's class, what it saves, and how that is read.
KINDS: dict[
    str, tuple[type[Model], Callable[[Any], dict[str, Any]], Callable[[Section, Shared], Model]]
] = {
    "tree": (TreeFit, _tree_state, _read_tree),
    "forest": (ForestFit, _forest_state, _read_forest),
    "boost": (BoostFit, _boost_state, _read_boost),
    "bart": (BartFit, _bart_state, _read_bart),
}
