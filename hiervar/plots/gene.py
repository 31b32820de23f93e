"""The gene view: where along a gene the causal variants are likely to be, and why."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import has_values
from hiervar.core.known_scores import score_label
from hiervar.core.result_columns import DISPLAYS
from hiervar.core.results import Results, modelled_genes
from hiervar.plots.style import (
    GREY,
    PURPLE,
    add_legend_above,
    draw_variants,
    modelled,
    prepared,
    require_fit,
    short,
    shorten_gaps,
)

SIZE = (8.0, 4.6)
TRACK, SPACE = 0.2, 0.06  # shares of the axes' height
LABEL_X = -0.065
CROWD, MOST_NUMBERS = 300, 40  # beyond these, stems and the credible sets' numbers would hide the marks


def gene_view(fit: Results, gene: str | None = None, *, score: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each variant's probability of being causal along a gene, above its score and its carriers.

    Members of a credible set are ringed and numbered. Long gaps between variants, such as introns, are shortened and
    shaded. Under a prior that gives no probabilities, z is drawn instead.

    Parameters
    ----------
    fit : the result of the model
    gene : by default, the gene with the most evidence
    score : the numeric column to draw; by default the first of the fit's scores that the gene has
    ax : the axes to draw on; by default those of a new figure

    Returns
    -------
    The axes, whose data coordinates are positions and probabilities. The lower tracks are its `child_axes`.
    """
    require_fit(fit)
    gene = modelled_genes(fit)["gene"].iloc[0] if gene is None else gene
    rows = modelled(fit, gene)
    score = _chosen_score(fit, rows, score)
    ax = prepared(ax, SIZE)
    x = _lay_out_positions(ax, rows)
    _draw_carriers(_track(ax, 0), x, rows, DISPLAYS[fit.family].carriers)
    if score:
        track = _track(ax, 1)
        draw_variants(track, x, rows[score].to_numpy(float, na_value=np.nan), rows, area=9)
        track.set_ylabel(short(score_label(score)), parse_math=False)
        track.yaxis.set_major_locator(MaxNLocator(3))
        track.margins(y=0.1)
    _draw_evidence(ax, x, rows, floor=(2 if score else 1) * (TRACK + SPACE))
    ax.set_title(short(gene), loc="left", fontstyle="italic", parse_math=False)
    return ax


def _chosen_score(fit: Results, rows: pd.DataFrame, score: str | None) -> str | None:
    numeric = rows.select_dtypes("number")
    if score is None:
        return next((name for name in fit.info["scores"] if has_values(numeric, name)), None)
    if score not in numeric:
        raise InputError(f"The variants have no numeric column {score!r}. {suggestion(score, numeric.columns)}")
    return score


def _lay_out_positions(ax: Axes, rows: pd.DataFrame) -> Floats:
    if "pos" not in rows or rows["pos"].isna().any() or rows["chrom"].nunique() != 1:
        ax.set(xlabel="Variant, in the table's order", xlim=(0, len(rows) + 1))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        return np.arange(1.0, len(rows) + 1)
    x, label = rows["pos"].to_numpy(float), f"Position on chromosome {short(rows['chrom'].iloc[0])}"
    if len(gaps := shorten_gaps(ax, x)):
        bands = [[(start, 0), (end, 0), (end, 1), (start, 1)] for start, end in gaps]
        shading = PolyCollection(bands, transform=ax.get_xaxis_transform(), color="#f1f1f1", linewidth=0, zorder=0)
        shading.set_rasterized(len(gaps) > CROWD)
        ax.add_collection(shading, autolim=False)
        label += " (shaded: long gaps, shortened)"
    ax.set_xlabel(label, parse_math=False)
    return x


def _track(ax: Axes, level: int) -> Axes:
    """Tracks lie inside the axes, so the whole view fits one panel of a larger figure."""
    track = ax.inset_axes((0, 0.015 + level * (TRACK + SPACE), 1, TRACK), sharex=ax, facecolor="none")
    track.spines[["top", "right", "bottom"]].set_visible(False)
    track.xaxis.set_visible(False)
    track.yaxis.set_label_coords(LABEL_X, 0.5)
    track.tick_params(labelsize="small")
    return track


def _draw_carriers(track: Axes, x: Floats, rows: pd.DataFrame, columns: tuple[str, ...]) -> None:
    """Draw one count of carriers, or those of two groups back to back."""
    mirrored = len(columns) == 2
    sides = dict(zip(columns, [(1, "#222222"), (-1, GREY)] if mirrored else [(1, GREY)], strict=True))
    counts = rows[list(sides)].astype(float).fillna(0)
    for column, (sign, colour) in sides.items():
        track.vlines(x, 0, sign * counts[column], color=colour, linewidth=1, rasterized=len(x) > CROWD)
    most = max(counts.to_numpy().max(), 1)
    # On a linear scale, one common variant would flatten all the singletons.
    track.set_yscale("function", functions=(np.arcsinh, np.sinh))
    track.axhline(0, color=GREY, linewidth=0.5)
    ticks = [-most, 0, most] if mirrored else sorted({0, round(most**0.4), most})
    track.set_yticks(ticks, [f"{abs(tick):.0f}" for tick in ticks])
    track.set(ylabel="Carriers\n(log scale)", ylim=(ticks[0], most))
    for name, height in {"cases": 0.77, "controls": 0.23}.items() if mirrored else ():
        track.text(1.005, height, name, transform=track.transAxes, va="center", fontsize="small")


def _draw_evidence(ax: Axes, x: Floats, rows: pd.DataFrame, *, floor: float) -> None:
    """Draw in the part of the axes above `floor`, a share of their height."""
    if has_values(rows, "pip"):
        y, label, ticks = rows["pip"].to_numpy(float), "Probability of\nbeing causal", np.linspace(0, 1, 3)
    else:
        y, label = rows["z"].to_numpy(float), "z: posterior\nmean / SD"
        ticks = np.asarray(MaxNLocator(4, integer=True).tick_values(min(y.min(), 0), max(y.max(), 1)))
    if len(x) <= CROWD:
        ax.vlines(x, 0, y, color=GREY, linewidth=0.6, alpha=0.5)
    entries = draw_variants(ax, x, y, rows, area=24 if len(x) <= CROWD else 10) | _ring_credible_sets(ax, x, y, rows)
    add_legend_above(ax, entries)
    low, high = ticks[0], ticks[-1] + 0.1 * np.ptp(ticks)
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set(ylabel=label, ylim=(low - (high - low) * (floor + 0.02) / (0.98 - floor), high))
    ax.tick_params(labelsize="small")
    ax.spines["left"].set_bounds(low, ticks[-1])
    ax.yaxis.set_label_coords(LABEL_X, (floor + 0.97) / 2)


def _ring_credible_sets(ax: Axes, x: Floats, y: Floats, rows: pd.DataFrame) -> dict[str, Artist]:
    if not has_values(rows, "credible_set"):
        return {}
    members = np.flatnonzero(rows["credible_set"].notna())
    for member in members if len(members) <= MOST_NUMBERS else ():
        number = rows["credible_set"].iloc[member].rpartition("_cs")[2]
        place = (x[member], y[member])
        ax.annotate(number, place, (5, 4), textcoords="offset points", fontsize="x-small", parse_math=False)
    return {"credible set": ax.scatter(x[members], y[members], 90, "none", edgecolors=PURPLE, linewidths=1.1)}
