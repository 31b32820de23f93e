"""How well methods rank variants, and whether their probabilities come true, where the truth is known."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hiervar import evaluate
from hiervar.plots import style
from hiervar.plots.style import GUIDE, SQUARE, UNIT, add_legend, prepared, thinned

COLOURS = (style.BLUE, style.VERMILION, style.GREEN, style.PURPLE, style.ORANGE, style.SKY, "black")
DASHES, MARKERS = ("-", "--", "-.", ":"), "osD^v"


def roc_plot(scores: Mapping[str, ArrayLike], truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each method's ROC curve.

    Parameters
    ----------
    scores : each method's name and its score for every variant; higher means more likely causal
    truth : whether each variant is causal
    ax : the axes to draw on; by default those of a new figure

    Returns
    -------
    The axes.
    """
    curves = evaluate.roc_curves(scores, truth)
    ax = _square(ax, "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], **GUIDE)
    add_legend(ax, _curves(ax, curves, "false_positive_rate", "true_positive_rate", "default"), loc="lower right")
    return ax


def precision_recall_plot(scores: Mapping[str, ArrayLike], truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each method's precision against its recall. The parameters are those of `roc_plot`."""
    curves = evaluate.precision_recall_curves(scores, truth)
    ax = _square(ax, "Recall: share of causal variants found", "Precision: share of those found that are causal")
    # Precision between two thresholds is that of the lower one; a straight line would flatter it.
    add_legend(ax, _curves(ax, curves, "recall", "precision", "steps-pre"), loc="best")
    return ax


def calibration_plot(scores: Mapping[str, ArrayLike], truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the share of variants that are causal, with its interval, in bins of each method's probability.

    The parameters are those of `roc_plot`, but the scores must be probabilities.
    """
    bins = evaluate.calibration(scores, truth)
    ax = _square(ax, "Predicted probability", "Share that are causal")
    ax.plot([0, 1], [0, 1], **GUIDE)
    entries: dict[str, Artist] = {}
    for (method, rows), colour, marker in zip(bins.groupby("method", sort=False), cycle(COLOURS), cycle(MARKERS)):
        ax.vlines(rows["predicted"], rows["lower"], rows["upper"], color=colour, linewidth=1, alpha=0.6)
        (entries[str(method)],) = ax.plot(rows["predicted"], rows["observed"], marker, color=colour, markersize=5)
    add_legend(ax, entries, loc="upper left")
    return ax


def _square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = prepared(ax, SQUARE)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=UNIT, ylim=UNIT)
    return ax


def _curves(ax: Axes, curves: pd.DataFrame, across: str, up: str, drawstyle: str) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    for (method, rows), colour, dash in zip(curves.groupby("method", sort=False), cycle(COLOURS), cycle(DASHES)):
        x, y = rows[[across, up]].dropna().to_numpy(float).T
        kept = thinned(x, y, (0.001, 0.001))
        (entries[str(method)],) = ax.plot(x[kept], y[kept], color=colour, linestyle=dash, drawstyle=drawstyle)
    return entries
