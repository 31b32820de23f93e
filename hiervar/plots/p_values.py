"""The screen's p-values along the genome, and against those that chance would give."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hiervar.association.variant.qq_envelope import qq_envelope
from hiervar.base.arrays import Floats, Ints
from hiervar.base.series import has_values
from hiervar.base.text import counted
from hiervar.core.known_scores import PROTEIN_POSITION
from hiervar.core.result_columns import BINARY
from hiervar.core.results import Results
from hiervar.plots.labels import Labels
from hiervar.plots.style import (
    BLUE,
    GUIDE,
    MANY,
    NEG_LOG10_P,
    PALE,
    SKY,
    SQUARE,
    Level,
    add_heading,
    add_legend,
    evidence_axis,
    has_position,
    prepared,
    short,
    tested,
    text_width,
    thinned,
    width_of,
)

ALPHA = 0.05
MOST_LABELS = 10
UNPLACED = "none"  # the chromosome of rows without a position

BAND_POINTS = 200


def manhattan_plot(result: Results, level: Level = "genes", *, ax: Axes | None = None) -> Axes:
    """Draw p-values along the genome, with Bonferroni's 5% threshold and the genes of the strongest signals.

    Parameters
    ----------
    result : a screen or a fit
    level : "genes" or "variants"
    ax : the axes to draw on; by default those of a new figure
    """
    rows = tested(result, level, ["gene", "chrom", "pos", PROTEIN_POSITION])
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
    add_heading(ax, {f"\N{EN SPACE}5% over {counted(len(rows), 'test')} (Bonferroni)": ax.axhline(threshold, **GUIDE)})
    evidence_axis(ax, max(y.max(), threshold))
    hits = pd.DataFrame({"gene": rows["gene"].array, "x": x, "y": y})[y >= threshold].dropna()
    peaks = hits.sort_values("y", ascending=False).drop_duplicates("gene").head(MOST_LABELS)
    Labels(ax, map(short, peaks["gene"]), peaks[["x", "y"]].to_numpy(), np.c_[x, y][kept], fontstyle="italic")
    return ax


def _lay_out_genome(ax: Axes, rows: pd.DataFrame, level: Level) -> tuple[Floats, Ints]:
    """Return each row's place from 0 to 1, and the number of its chromosome."""
    ax.set_xlim(-0.01, 1.01)
    placed = has_position(rows)
    if not placed.any():
        return _lay_out_in_turn(ax, rows, level)
    codes, found = pd.factorize(rows["chrom"].astype("str").where(placed, UNPLACED))
    names = pd.Index(sorted(found, key=_chromosome_order))
    chromosome = names.get_indexer(found)[codes]
    positions = np.where(placed, rows["pos"].to_numpy(float, na_value=np.nan), np.arange(len(rows)))
    first, last = pd.Series(positions).groupby(chromosome).agg(["min", "max"]).to_numpy().T
    # A least width gives room to a chromosome with a single gene, as in a panel.
    typical = max((last - first).mean(), 1)
    widths = np.maximum(last - first + 0.1 * typical, 0.7 * typical)
    middles = (widths.cumsum() - widths / 2) / widths.sum()
    labelled, letter = [0], text_width("0") / 2 / width_of(ax)
    for number in range(1, len(names)):
        if middles[number] - middles[labelled[-1]] > letter * (len(names[number]) + len(names[labelled[-1]]) + 1):
            labelled.append(number)
    ax.set_xticks(middles[labelled], [short(name) for name in names[labelled]], parse_math=False)
    ax.set_xlabel("Chromosome")
    return middles[chromosome] + (positions - ((first + last) / 2)[chromosome]) / widths.sum(), chromosome


def _lay_out_in_turn(ax: Axes, rows: pd.DataFrame, level: Level) -> tuple[Floats, Ints]:
    """Without positions, rows are evenly spaced, and genes take the part of chromosomes."""
    gene = pd.factorize(rows["gene"])[0]
    if has_values(rows, PROTEIN_POSITION):
        residues = rows[PROTEIN_POSITION].to_numpy(float, na_value=np.nan)
        turn, order = np.lexsort((residues, gene)).argsort(), "in order of gene and residue"
    else:
        turn, order = np.arange(len(rows)), "in the table's order"
    ax.set(xlabel=f"{level.capitalize()}, {order}", xticks=[])
    return (turn + 0.5) / len(rows), gene


def _chromosome_order(name: str) -> tuple[float, bool, str]:
    return int(name) if name.isdecimal() else np.inf, name not in ("X", "Y"), name


def qq_plot(result: Results, level: Level = "genes", *, ax: Axes | None = None) -> Axes:
    """Draw sorted p-values against uniform ones, with a band that holds 95% of each rank under the null.

    For a binary trait's variants the band allows for the smallest p-value that each one's carriers could give, so it
    bends below the diagonal. Exact tests are conservative, and may fall below even that.

    Parameters
    ----------
    result : a screen or a fit
    level : "genes" or "variants"
    ax : the axes to draw on; by default those of a new figure
    """
    rows = tested(result, level, ["test", "carriers", "p_minimum"])
    discrete = level == "variants" and result.family == BINARY and "test" in rows
    floors = _smallest_p(rows, result.case_share) if discrete else np.zeros(len(rows))
    observed = np.sort(rows["neg_log10_p"].to_numpy(float))[::-1]
    expected = -np.log10((np.arange(len(rows)) + 0.5) / len(rows))
    ranks = np.unique(np.geomspace(1, len(rows), BAND_POINTS).round().astype(np.int64))
    band = qq_envelope(floors, ranks=ranks)
    low, high = -np.log10(band.upper), -np.log10(band.lower)

    ax, kept = prepared(ax, SQUARE), thinned(expected, observed, (0.01, 0.01))
    shade = ax.fill_between(expected[ranks - 1], low, high, color=PALE, linewidth=0)
    (diagonal,) = ax.plot([0, expected[0]], [0, expected[0]], **GUIDE)
    ax.plot(expected[kept], observed[kept], "o", color=BLUE, markersize=4, mew=0, rasterized=len(rows) > MANY)
    add_legend(ax, {"Uniform": diagonal, f"95% band{', discrete' if discrete else ''}": shade}, loc="upper left")
    ax.set_xlabel(f"Expected {NEG_LOG10_P}")
    evidence_axis(ax, max(observed[0], high[0], expected[0]))
    return ax


def _smallest_p(rows: pd.DataFrame, case_share: float) -> Floats:
    """Without `p_minimum`, every carrier is given the same risk, which is exact when there are no covariates."""
    if "p_minimum" in rows:
        floors = rows["p_minimum"].fillna(0).to_numpy(float)
    else:
        floors = min(case_share, 1 - case_share) ** rows["carriers"].to_numpy(float) * (2 if case_share == 0.5 else 1)
    shares = np.select([rows["test"] == "binomirare", rows["test"] == "binomirare_mid"], [1.0, 0.5])
    return np.minimum(floors * shares, 1)
