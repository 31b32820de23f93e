"""What all figures share: their look, their scales, and the rows of a result that they draw."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hiervar.base.arrays import Floats, Ints
from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import visible
from hiervar.core.known_scores import CONSEQUENCE
from hiervar.core.results import Results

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

LONG_GAP, TYPICAL_GAPS = (60, 500), 20  # a gap is long beyond this many typical ones, within these limits in bases
GAPS_SHARE = 0.2  # the width of all long gaps, over that of the rest
LINEAR_UP_TO, BENT_FROM = 10, 30  # in -log10 p
NEG_LOG10_P = "\N{MINUS SIGN}log₁₀ p"  # mathtext would take longer to set up than a figure takes to draw

type Level = Literal["genes", "variants"]


def prepared(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """Return these axes, or those of a new figure, in the common style."""
    if ax is None:
        from matplotlib import pyplot  # slow to import, and the report does without it

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(name: object) -> str:
    """Return a name on one line, and without the tail of a long indel."""
    text = visible(" ".join(str(name).split()))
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


def shorten_gaps(ax: Axes, positions: Floats) -> Floats:
    """Make x an axis of positions on which long gaps are narrow, and return the gaps' starts and ends."""
    sites = np.unique(positions)
    steps = np.diff(sites)
    limit = np.clip(TYPICAL_GAPS * np.median(steps), *LONG_GAP) if len(steps) else 1
    long = steps > limit
    steps[long] = np.clip(GAPS_SHARE * steps[~long].sum() / max(int(long.sum()), 1), 1, limit)
    drawn = np.r_[0, steps.cumsum()]
    # Distant knots carry the scale on, unbent, beyond the gene.
    known, placed = (np.r_[ends[0] - 1e10, ends, ends[-1] + 1e10] for ends in (sites, drawn))
    ax.set_xscale("function", functions=(lambda x: np.interp(x, known, placed), lambda x: np.interp(x, placed, known)))
    margin = 0.02 * drawn[-1] or 1
    ax.set_xlim(sites[0] - margin, sites[-1] + margin)
    if long.any() or len(sites) == 1:  # round numbers would fall in the gaps, so ticks go on variants
        ticks = np.unique(sites[np.abs(drawn - np.linspace(0.06, 0.94, 5)[:, None] * drawn[-1]).argmin(axis=1)])
        ax.set_xticks(ticks[np.diff(np.interp(ticks, sites, drawn), prepend=-np.inf) > 0.14 * drawn[-1]])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return np.c_[sites[:-1][long], sites[1:][long]]


def evidence_axis(ax: Axes, highest: float) -> None:
    """Make y an axis of -log10 p, which turns logarithmic at the top if the signals are very strong."""
    if highest <= BENT_FROM:
        ax.set(ylabel=NEG_LOG10_P, ylim=(-0.02 * highest, 1.12 * highest))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return
    ax.set_yscale("symlog", linthresh=LINEAR_UP_TO)
    ticks = [tick for tick in (0, 5, 10, 30, 100, 300, 1000, 3000, 10_000) if tick < 1.6 * highest]
    ax.set_yticks(ticks, map(str, ticks))
    ax.set(ylabel=f"{NEG_LOG10_P} (log scale above {LINEAR_UP_TO})", ylim=(-0.4, 1.6 * highest))


def require_fit(result: Results) -> None:
    """Refuse a screen, which has none of the model's columns."""
    if result.posterior is None:
        raise InputError("This figure shows the model. Give it the result of finemap, prioritize or hiervar run.")


def modelled(fit: Results, gene: str | None, columns: list[str] | None = None) -> pd.DataFrame:
    """Return the variants that the model covers, in one gene or in all. Naming the columns saves copying the rest."""
    require_fit(fit)
    variants = fit.variants
    covered = variants["z"].notna() | variants["pip"].notna()
    chosen = covered if gene is None else covered & (variants["gene"] == gene)
    if not chosen.any():
        nearest = suggestion(str(gene), variants.loc[covered, "gene"].unique())
        raise InputError(f"The model has no variants in a gene {gene!r}. {nearest}")
    return variants.filter(columns or variants.columns)[chosen]


def tested(result: Results, level: Level, columns: list[str]) -> pd.DataFrame:
    """Return one row for each test that gave a p-value, with `name`, `neg_log10_p` and those columns that exist."""
    if level not in ("genes", "variants"):
        raise InputError(f"level is 'genes' or 'variants', not {level!r}.")
    key = "gene" if level == "genes" else "variant_id"
    table = getattr(result, level).filter([key, "neg_log10_p", *columns]).rename(columns={key: "name"})
    table = table[table["neg_log10_p"].notna() & ~table["name"].duplicated()]
    if table.empty:
        raise InputError(f"None of the {level} has a p-value to draw.")
    return table
