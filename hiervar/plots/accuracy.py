"""How well methods rank variants, and whether their probabilities come true, where the truth is known."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hiervar.evaluate.comparison import MethodScores, calibration, precision_recall_curves, roc_curves
from hiervar.plots import style
from hiervar.plots.style import GUIDE, SQUARE, UNIT, add_legend, prepared, thinned

COLOURS = (style.BLUE, style.VERMILION, style.GREEN, style.PURPLE, style.ORANGE, style.SKY, "black")
DASHES, MARKERS = ("-", "--", "-.", ":"), "osD^v"

type Styled = Iterator[tuple[str, pd.DataFrame, str, str, str]]


def roc_plot(scores: MethodScores, truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each method's ROC curve.

    Parameters
    ----------
    scores : each method's name and its score for every variant; higher means more likely causal
    truth : whether each variant is causal
    ax : the axes to draw on; by default those of a new figure
    """
    curves = roc_curves(scores, truth)
    ax = _square(ax, "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], **GUIDE)
    add_legend(
        ax,
        _curves(ax, _styled(curves, scores), "false_positive_rate", "true_positive_rate", "default"),
        loc="lower right",
    )
    return ax


def precision_recall_plot(scores: MethodScores, truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each method's precision against its recall. The parameters are those of `roc_plot`."""
    curves = precision_recall_curves(scores, truth)
    ax = _square(ax, "Recall: share of causal variants found", "Precision: share of those found that are causal")
    # Precision between two thresholds is that of the lower one; a straight line would flatter it.
    add_legend(ax, _curves(ax, _styled(curves, scores), "recall", "precision", "steps-pre"), loc="best")
    return ax


def calibration_plot(scores: MethodScores, truth: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the share of variants that are causal, with its interval, in bins of each method's probability.

    The parameters are those of `roc_plot`, and a method whose scores are not probabilities is left out.
    """
    bins = calibration(scores, truth)
    ax = _square(ax, "Predicted probability", "Share that are causal")
    ax.plot([0, 1], [0, 1], **GUIDE)
    entries: dict[str, Artist] = {}
    for method, rows, colour, _, marker in _styled(bins, scores):
        ax.vlines(rows["predicted"], rows["lower"], rows["upper"], color=colour, linewidth=1, alpha=0.6)
        (entries[method],) = ax.plot(rows["predicted"], rows["observed"], marker, color=colour, markersize=5)
    add_legend(ax, entries, loc="upper left")
    return ax


def _square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = prepared(ax, SQUARE)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=UNIT, ylim=UNIT)
    return ax


def _styled(table: pd.DataFrame, scores: MethodScores) -> Styled:
    """A method's look follows its place in `scores`, so it is the same in every figure, whichever are left out."""
    for method, colour, dash, marker in zip(scores, cycle(COLOURS), cycle(DASHES), cycle(MARKERS)):
        if len(rows := table[table["method"] == method]):
            yield str(method), rows, colour, dash, marker


def _curves(ax: Axes, styled: Styled, across: str, up: str, drawstyle: str) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    for method, rows, colour, dash, _ in styled:
        x, y = rows[[across, up]].dropna().to_numpy(float).T
        kept = thinned(x, y, (0.001, 0.001))
        (entries[method],) = ax.plot(x[kept], y[kept], color=colour, linestyle=dash, drawstyle=drawstyle)
    return entries
