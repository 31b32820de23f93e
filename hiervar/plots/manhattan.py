"""The Manhattan plot: the screen's p-values along the genome."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hiervar.arrays import Floats, Ints
from hiervar.plots.data import Level, tested
from hiervar.plots.scales import evidence_axis
from hiervar.plots.style import BLUE, GUIDE, MANY, SKY, add_legend_above, prepared, short, thinned
from hiervar.results import Scan
from hiervar.words import counted

ALPHA = 0.05
MOST_LABELS = 10


def manhattan_plot(result: Scan, level: Level = "genes", *, ax: Axes | None = None) -> Axes:
    """Draw p-values along the genome, with Bonferroni's 5% threshold and the genes of the strongest signals.

    Parameters
    ----------
    result : a screen or a fit
    level : "genes" or "variants"
    ax : the axes to draw on; by default those of a new figure

    Returns
    -------
    The axes.
    """
    rows = tested(result, level, ["gene", "chrom", "pos"])
    if level == "genes":
        starts = result.variants.filter(["gene", "chrom", "pos"]).drop_duplicates("gene").set_index("gene")
        rows = rows.join(starts, on="name").assign(gene=rows["name"])
    ax = prepared(ax)
    x, chromosome = _lay_out_genome(ax, rows, level)
    y, threshold = rows["neg_log10_p"].to_numpy(float), np.log10(len(rows) / ALPHA)
    kept = thinned(x, y, (0.002, 0.06))
    for parity, colour in enumerate((BLUE, SKY)):
        shown = kept[chromosome[kept] % 2 == parity]
        size = 3 if len(x) > MANY else 4.5
        ax.plot(x[shown], y[shown], "o", color=colour, markersize=size, markeredgewidth=0, rasterized=len(x) > MANY)
    add_legend_above(
        ax, {f"\N{EN SPACE}5% over {counted(len(rows), 'test')} (Bonferroni)": ax.axhline(threshold, **GUIDE)}
    )
    evidence_axis(ax, max(y.max(), threshold))
    _label_peaks(ax, pd.DataFrame({"gene": rows["gene"].array, "x": x, "y": y})[y >= threshold])
    return ax


def _lay_out_genome(ax: Axes, rows: pd.DataFrame, level: Level) -> tuple[Floats, Ints]:
    """Return each row's place from 0 to 1, and the number of its chromosome."""
    ax.set_xlim(-0.01, 1.01)
    if not {"chrom", "pos"} <= set(rows) or rows[["chrom", "pos"]].isna().any(axis=None):
        ax.set(xlabel=f"{level.capitalize()}, in the table's order", xticks=[])
        return (np.arange(len(rows)) + 0.5) / len(rows), np.zeros(len(rows), np.int64)
    names = pd.Index(sorted(rows["chrom"].unique(), key=_genome_order))
    chromosome = names.get_indexer(rows["chrom"])
    positions = rows["pos"].to_numpy(float)
    first, last = pd.Series(positions).groupby(chromosome).agg(["min", "max"]).to_numpy().T
    # A least width gives room to a chromosome with a single gene, as in a panel.
    typical = max((last - first).mean(), 1)
    widths = np.maximum(last - first + 0.1 * typical, 0.7 * typical)
    middles = (widths.cumsum() - widths / 2) / widths.sum()
    labelled = [0]
    for number in range(1, len(names)):
        if middles[number] - middles[labelled[-1]] > 0.0055 * (len(names[number]) + len(names[labelled[-1]]) + 1):
            labelled.append(number)
    ax.set_xticks(middles[labelled], [short(name) for name in names[labelled]], parse_math=False, fontsize="small")
    ax.set_xlabel("Chromosome")
    return middles[chromosome] + (positions - ((first + last) / 2)[chromosome]) / widths.sum(), chromosome


def _genome_order(name: str) -> tuple[float, bool, str]:
    return int(name) if name.isdecimal() else np.inf, name not in ("X", "Y"), name


def _label_peaks(ax: Axes, hits: pd.DataFrame) -> None:
    """Name each gene at its highest point, unless a stronger gene's name is in the way."""
    peaks = hits.dropna().sort_values("y", ascending=False).drop_duplicates("gene").head(MOST_LABELS)
    to_axes = ax.transScale + ax.transLimits
    taken: list[Floats] = []
    for gene, x, y in peaks.itertuples(index=False):
        place = to_axes.transform((x, y))
        if not any((abs(place - other) < (0.06, 0.06)).all() for other in taken):
            taken.append(place)
            style: dict[str, Any] = {"fontsize": "small", "fontstyle": "italic", "parse_math": False}
            side = "left" if x < 0.03 else "right" if x > 0.97 else "center"
            ax.annotate(short(gene), (x, y), (0, 4), ha=side, textcoords="offset points", **style)
