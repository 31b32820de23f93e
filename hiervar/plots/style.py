"""What all figures share: their look, their scales, and the rows of a result that they draw."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator

from hiervar.base.arrays import Floats, Ints
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import has_values
from hiervar.base.text import visible
from hiervar.core.known_scores import CONSEQUENCE
from hiervar.core.result_columns import Display
from hiervar.core.results import Results, variant_names
from hiervar.core.variant_keys import NO_CHROMOSOME, is_first_row

MM = 1 / 25.4  # in inches
PAGE, COLUMN = 180 * MM, 89 * MM  # the usual widths of a journal's figures
SIZE, SQUARE = (PAGE, 2.8), (COLUMN, COLUMN)
NORMAL, FINE = "small", "x-small"  # 8 and 7 points, unless the user's font.size says otherwise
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
CROWD = 300  # more lines than this become a bitmap too
LONGEST_NAME = 32

LINEAR_UP_TO, BENT_FROM = 10, 30  # in -log10 p
NEG_LOG10_P = "\N{MINUS SIGN}log₁₀ p"  # mathtext would take longer to set up than a figure takes to draw

type Level = Literal["genes", "variants"]


class PaperFigure(Figure):
    """A matplotlib figure whose `savefig` keeps text editable in a PDF or SVG, and gives bitmaps 600 dpi."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none", "savefig.dpi": 600}):
            super().savefig(*arguments, **options)


def prepared(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """Return these axes, or those of a new figure, in the common style."""
    if ax is None:
        from matplotlib import pyplot  # slow to import, and the report does without it

        ax = pyplot.subplots(figsize=size, layout="constrained", FigureClass=PaperFigure)[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FINE)
    ax.xaxis.label.set_fontsize(NORMAL)
    ax.yaxis.label.set_fontsize(NORMAL)
    return ax


def width_of(ax: Axes) -> float:
    """Return the axes' width in points, as it stands before any layout."""
    return float(72 * ax.bbox.width / ax.figure.dpi)


def text_width(text: str, size: str = FINE) -> float:
    """Return a generous guess at a line's width in points. Only drawing can tell it exactly."""
    return 0.62 * len(text) * FontProperties(size=size).get_size_in_points()


def short(name: object) -> str:
    """Return a name on one line, and without the tail of a long indel."""
    text = visible(" ".join(str(name).split()))
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def short_names(variants: pd.DataFrame) -> pd.Series:
    """Return the variants' names, cut before any mark of the allele is added, so that the mark stays."""
    parts = variants.filter(["protein_change", "id", "variant_id"]).map(short, na_action="ignore")
    return variant_names(variants.assign(**{str(name): part for name, part in parts.items()}))


def add_legend(ax: Axes, entries: Mapping[str, Artist], **placing: Any) -> None:
    """Add a legend whose labels are never read as mathtext."""
    if entries:
        legend = ax.legend(entries.values(), entries.keys(), frameon=False, fontsize=FINE, **placing)
        for text in legend.get_texts():
            text.set_parse_math(False)


def add_heading(ax: Axes, entries: Mapping[str, Artist], gene: str | None = None) -> None:
    """Add a legend above the axes, where it hides nothing, and any gene's name beside it or else above it."""
    needed = sum(text_width(f"mark{label}") for label in entries)
    rows = math.ceil(needed / width_of(ax))
    spacing = {"borderaxespad": 0, "handletextpad": 0, "columnspacing": 0.5, "labelspacing": 0.3}
    columns = math.ceil(len(entries) / max(rows, 1))
    add_legend(ax, entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **spacing)
    if gene is not None:
        beside = needed + text_width(short(gene), "large") <= width_of(ax)
        pad = 4 if beside else 8 + 10 * rows
        ax.set_title(short(gene), loc="left", y=1, pad=pad, size="medium", fontstyle="italic", parse_math=False)


def draw_variants(
    ax: Axes, x: Floats, y: Floats, variants: pd.DataFrame, area: float = 22, **look: Any
) -> dict[str, Artist]:
    """Mark each variant by its consequence, and return the legend's entries."""
    look = {"s": area, "linewidths": 0, "rasterized": len(x) > MANY, "zorder": 3} | look
    if not has_values(variants, CONSEQUENCE):
        ax.scatter(x, y, facecolors=PLAIN_MARK[0], marker=PLAIN_MARK[1], **look)
        return {}
    classes = variants[CONSEQUENCE].astype("str").fillna("other").to_numpy()
    return {
        name: ax.scatter(x[chosen], y[chosen], facecolors=colour, marker=marker, **look)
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


def evidence_axis(ax: Axes, highest: float) -> None:
    """Make y an axis of -log10 p, which turns logarithmic at the top if the signals are very strong."""
    if highest <= BENT_FROM:
        ax.set(ylabel=NEG_LOG10_P, ylim=(-0.02 * highest, 1.15 * highest))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return
    ax.set_yscale("symlog", linthresh=LINEAR_UP_TO)
    ticks = [tick for tick in (0, 5, 10, 30, 100, 300, 1000, 3000, 10_000) if tick < 1.6 * highest]
    ax.set_yticks(ticks, map(str, ticks))
    ax.set(ylabel=f"{NEG_LOG10_P} (log scale above {LINEAR_UP_TO})", ylim=(-0.4, 2.2 * highest))


def require_fit(result: Results) -> None:
    """Refuse a screen, which has none of the model's columns."""
    if result.posterior is None:
        raise InputError(
            "This figure shows the model, and these results are a screen's. "
            "Give it those of hiervar run, prioritize or finemap."
        )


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


def known_carriers(shown: Display, rows: pd.DataFrame) -> tuple[str, ...]:
    """Return the counts to draw: those by group, or the total if some rows have only that, as statistics may."""
    counted = rows.reindex(columns=["carriers"])["carriers"].notna()
    return shown.carriers if rows[counted].filter(shown.carriers).notna().all(axis=None) else ("carriers",)


def has_position(rows: pd.DataFrame) -> pd.Series:
    """Tell which rows have a place in the genome. A variant known only by its id has a stand-in for one."""
    sites = rows.reindex(columns=["chrom", "pos"])
    return sites.notna().all(axis=1) & (sites["chrom"] != NO_CHROMOSOME)


def tested(result: Results, level: Level, columns: list[str]) -> pd.DataFrame:
    """Return one row for each test that gave a p-value, with `name`, `neg_log10_p` and those columns that exist."""
    if level not in ("genes", "variants"):
        raise InputError(f"level is 'genes' or 'variants', not {level!r}.")
    key = "gene" if level == "genes" else "variant_id"
    whole = getattr(result, level)
    is_first = ~whole["gene"].duplicated() if level == "genes" else is_first_row(whole)
    table = whole.filter([key, "neg_log10_p", *columns]).rename(columns={key: "name"})
    table = table[table["neg_log10_p"].notna() & is_first]
    if table.empty:
        raise InputError(f"None of the {level} has a p-value to draw.")
    return table
