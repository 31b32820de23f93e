"""The look that all figures share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from hiervar.arrays import Floats, Ints
from hiervar.scores import CONSEQUENCE

SIZE, SQUARE = (8.0, 3.2), (4.6, 4.4)  # inches
# Okabe and Ito's colours. Each comes with a shape, a dash or a place of its own, so that no reader depends on colour.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY, PALE = "#8a8a8a", "#e6e6e6"
CLASS_MARKS = {
    "truncating": (VERMILION, "D"),
    "missense": (BLUE, "o"),
    "synonymous": (GREEN, "s"),
    "other": (GREY, "^"),
}
PLAIN_MARK = CLASS_MARKS["missense"]
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.9, "zorder": 1}
UNIT = (-0.03, 1.03)  # limits that leave room for a mark at 0 or 1
MANY = 1000  # more marks than this are thinned where they overlap, and become a bitmap within a PDF or SVG
LONGEST_NAME = 32


def prepared(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """Return these axes, or those of a new figure, in the common style."""
    if ax is None:
        from matplotlib import pyplot  # slow to import, and the report does without it

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(name: object) -> str:
    """Return a name on one line, and without the tail of a long indel."""
    text = " ".join(str(name).split())
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def add_legend(ax: Axes, entries: Mapping[str, Artist], **placing: Any) -> None:
    """Add a legend whose labels are never read as mathtext."""
    if entries:
        legend = ax.legend(entries.values(), entries.keys(), frameon=False, fontsize="small", **placing)
        for text in legend.get_texts():
            text.set_parse_math(False)


def add_legend_above(ax: Axes, entries: Mapping[str, Artist]) -> None:
    """Add a legend in one row above the axes, where it hides nothing."""
    spacing = {"borderaxespad": 0, "handletextpad": 0, "columnspacing": 0.5}
    add_legend(ax, entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(entries), **spacing)


def draw_variants(ax: Axes, x: Floats, y: Floats, variants: pd.DataFrame, area: float = 22) -> dict[str, Artist]:
    """Mark each variant by its consequence, and return the legend's entries."""
    style: dict[str, Any] = {"s": area, "linewidths": 0, "rasterized": len(x) > MANY, "zorder": 3}
    if CONSEQUENCE not in variants or variants[CONSEQUENCE].isna().all():
        ax.scatter(x, y, color=PLAIN_MARK[0], marker=PLAIN_MARK[1], **style)
        return {}
    classes = variants[CONSEQUENCE].astype("str").fillna("other").to_numpy()
    return {
        name: ax.scatter(x[chosen], y[chosen], color=colour, marker=marker, **style)
        for name, (colour, marker) in CLASS_MARKS.items()
        if (chosen := classes == name).any()
    }


def thinned(x: Floats, y: Floats, cell: tuple[float, float]) -> Ints:
    """Return the places of the highest points, and of one other in each cell of a grid: the rest would be hidden."""
    if len(x) <= MANY:
        return np.arange(len(x))
    column, row = (((values - values.min()) / step).astype(np.int64) for values, step in zip((x, y), cell, strict=True))
    kept = ~pd.Series(row * (column.max() + 1) + column).duplicated().to_numpy()
    kept[np.argpartition(y, -MANY)[-MANY:]] = kept[-1] = True  # a curve must reach its end
    return np.flatnonzero(kept)
