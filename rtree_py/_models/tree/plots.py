"""R's two plots of a tree together with its data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..common.arguments import checked_label
from ..common.training import matrix_of
from .pruning import checked_tree
from .result import TreeFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def partition_tree(
    fit: TreeFit,
    *,
    label: str | None = "yval",
    terms: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a tree on one predictor as a step function, or on two as rectangles, over its data.

    Parameters
    ----------
    fit : TreeFit
    label : {"yval", "yprob", None}
        What each rectangle shows.
    terms : sequence of str, optional
        The predictors in the order of the axes; R's ``ordvars``.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import rtree_py as rt
    >>> ax = rt.partition_tree(rt.tree("accel ~ times", rt.datasets.load("mcycle")))
    """
    from ... import _plots

    frame = checked_tree(fit)._training
    columns, y = (
        (None, None) if frame is None else (matrix_of(frame), fit._response.scored(frame).y)
    )
    return _plots.plot_partition(
        fit._tree, fit._schema, columns, y, label=checked_label(label), terms=terms, ax=ax
    )


def tile_tree(fit: TreeFit, var: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw how a variable is distributed in each leaf.

    Parameters
    ----------
    fit : TreeFit
    var : term name, Series or array, optional
        A value for each training row; by default the response, or for times to an event the
        status, since a censored time is no outcome.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import rtree_py as rt
    >>> ax = rt.tile_tree(rt.tree("Species ~ .", rt.datasets.load("iris")))
    """
    from ... import _plots

    frame, schema = checked_tree(fit)._frame_for("tile_tree"), fit._schema
    response = schema.response
    is_response = var is None or (isinstance(var, str) and var == response.name)
    if is_response and frame.status is not None:
        status = pd.Categorical.from_codes(
            frame.status.astype(int), pd.Index(["censored", "event"])
        )
        categories = pd.Series(status, name="status")
    elif is_response:
        values = frame.y if response.classes is None else response.labels(frame.y.astype(int))
        categories = pd.Series(values, name=response.name)
    elif isinstance(var, str):
        term = schema.term_position(var)
        categories = pd.Series(schema.terms[term].decode(frame.columns[term]), name=var)
    elif isinstance(var, pd.Series) and not var.index.equals(frame.index):
        categories = var.reindex(frame.index)
    elif len(var) == len(frame.y):
        categories = pd.Series(var)
    else:
        raise ValueError(f"var has {len(var)} values, for {len(frame.y)} training rows")
    return _plots.plot_tiles(fit._tree, schema, fit._training_ends, categories, ax=ax)
