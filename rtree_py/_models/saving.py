"""Open a saved model of any kind. docs/saving.md lists the entries."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from .bart import saved as bart
from .boost import saved as boost
from .causal import saved as causal
from .common.running import checked_threads
from .common.saved_form import read_model, register
from .forest import saved as forest
from .tree import saved as tree

register(tree.FORM, forest.FORM, boost.FORM, bart.FORM, causal.FORM)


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
        For predictions, as in :func:`tree`.

    Returns
    -------
    TreeFit, ForestFit, BoostFit, BartFit or CausalFit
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
    num_threads = checked_threads(num_threads)
    try:
        return read_model(path, functions, num_threads)
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)}. {error}") from None
