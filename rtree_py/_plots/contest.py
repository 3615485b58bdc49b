"""Several models' losses on the same folds."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from .canvas import (
    BLUE,
    GREY,
    LEGEND_ABOVE,
    RED,
    axes_or_new,
    height_for_names,
    name_axes,
    name_rows,
)

MOST_JOINED_FOLDS = 20
WIDE_RANGE = 30  # Losses that span this factor get a logarithmic axis.


def plot_contest(
    by_fold: pd.DataFrame,
    means: "pd.Series[float]",
    errors: "pd.Series[float]",
    *,
    baseline: Any,
    loss: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw a line for each column of `by_fold`. Thin threads join the losses of one fold."""
    ax = axes_or_new(ax, (6.0, height_for_names(len(means), 0.5)))
    losses, lines = by_fold.to_numpy(float), np.arange(len(means))
    if len(losses) <= MOST_JOINED_FOLDS:
        ax.plot(losses.T, lines, color=GREY, alpha=0.25, linewidth=0.6)
    (dots,) = ax.plot(
        losses.ravel(), np.tile(lines, len(losses)), "o", color=BLUE, alpha=0.5, markersize=4
    )
    bars = ax.errorbar(means, lines + 0.2, xerr=errors, fmt="D", color=RED, markersize=4, capsize=2)
    line = ax.axvline(means[baseline], color=GREY, linestyle="--", linewidth=1)
    if 0 < WIDE_RANGE * losses.min() < losses.max():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
    names = ["one fold", "mean and standard error", "no predictors"]
    ax.legend([dots, bars, line], names, ncols=3, **LEGEND_ABOVE)
    name_axes(ax, f"held-out {loss}", "")
    name_rows(ax, list(means.index))
    return ax
