"""The gene view: where along a gene the causal variants are likely to be, and why."""

from dataclasses import replace
from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from hiervar.base.arrays import Floats
from hiervar.base.checks import COUNT
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import has_values
from hiervar.base.text import rounded_p
from hiervar.core.known_scores import DOMAIN, UNNAMED_DOMAIN, score_label
from hiervar.core.posterior_effects import discovered
from hiervar.core.result_columns import DISPLAYS
from hiervar.core.results import GENOME_WIDE_TEXT, Results, beyond_the_model, modelled_genes, ranked_variants
from hiervar.plots.gene_axis import Axis, lay_out
from hiervar.plots.labels import Labels
from hiervar.plots.style import (
    CROWD,
    FINE,
    GREY,
    NORMAL,
    PAGE,
    PALE,
    PURPLE,
    add_heading,
    draw_variants,
    known_carriers,
    modelled,
    prepared,
    require_fit,
    short,
    short_names,
)

SIZE = (PAGE, 4.4)
CARRIERS, SCORE, DOMAINS, SPACE, HEADROOM = 0.19, 0.12, 0.15, 0.04, 0.15  # shares of the axes' height
LABEL_X = -27 / 72  # inches from the axes to the tracks' titles
LEADING, MOST_NUMBERS = 8, 40  # more names, or credible sets' numbers, would hide the marks
MOST_OUTSIDE, OUTSIDE_HEIGHT = 4, 0.96  # the names of variants outside the model; their marks' share of the height
LONGEST_TITLE = 11  # the letters in a line of a track's title
BACKING = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5}  # for a name among the stems
# Paul Tol's light colours, which are not taken for those of the marks.
DOMAIN_COLOURS = ("#77AADD", "#EEDD88", "#FFAABB", "#44BB99", "#99DDFF", "#EE8866", "#BBCC33", "#AAAA00")


def gene_view(
    fit: Results,
    gene: str | None = None,
    *,
    score: str | None = None,
    axis: Axis | None = None,
    labels: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each variant's probability of being causal along a gene, above its domains, a score and the carriers.

    The leading variants are named, discoveries are outlined, and members of a credible set are ringed and numbered.
    Under a prior that gives no probabilities, z is drawn instead. Variants with p < 5e-8 that the model left out are
    marked above the scale.

    Parameters
    ----------
    fit : the result of the model
    gene : by default, the gene with the most evidence
    score : the numeric column to draw; by default the first of the fit's scores that the gene has
    axis : "protein" for residues, or "genome" for positions with long gaps shortened; by default the protein, if at
        least half of the gene's variants have a residue
    labels : how many of the top variants to name; by default up to 8 that are at least half as high as the first
    ax : the axes to draw on; by default those of a new figure

    Returns
    -------
    The axes, whose data coordinates are residues or positions, and probabilities. The lower tracks are `child_axes`.
    """
    require_fit(fit)
    if labels is not None:
        COUNT.check_one("labels", labels)
    gene = modelled_genes(fit)["gene"].iloc[0] if gene is None else gene
    listed = replace(fit, variants=fit.variants.assign(discovered=discovered(fit)))
    rows = modelled(listed, gene).reset_index(drop=True)
    outside = beyond_the_model(fit)
    outside = outside[outside["gene"] == gene]
    score = _chosen_score(fit, rows, score)
    ax = prepared(ax, SIZE)
    places, domains = lay_out(ax, pd.concat([rows, outside], ignore_index=True), axis)
    x, outside_x = np.split(places, [len(rows)])

    _draw_carriers(_track(ax, 0.02, CARRIERS), x, rows, known_carriers(DISPLAYS[fit.family], rows))
    floor = 0.02 + CARRIERS + SPACE
    if score:
        _draw_score(_track(ax, floor, SCORE), x, rows, score, is_graded=score in fit.info.get("graded_scores", []))
        floor += SCORE + SPACE
    if len(domains):
        _draw_domains(_track(ax, floor - SPACE / 2, DOMAINS), domains)
        floor += DOMAINS - SPACE / 2

    y = _height_axis(ax, rows, floor + 0.02)
    entries = _draw_marks(ax, x, y, rows, fit.fdr) | _ring_credible_sets(ax, x, y, rows)
    marks, tips = np.c_[x, y], _outside_tips(ax, outside_x)
    entries |= _draw_outside(ax, tips)
    names, first = _names(rows, y, labels), _outside_names(outside.head(MOST_OUTSIDE))
    named = np.r_[tips[: len(first)], marks[names.index]]
    Labels(ax, [*first, *names], named, np.r_[tips, marks], floor=floor + 0.02, bbox=BACKING)
    add_heading(ax, entries, gene)
    return ax


def _chosen_score(fit: Results, rows: pd.DataFrame, score: str | None) -> str | None:
    numeric = rows.select_dtypes("number")
    if score is None:
        return next((name for name in fit.info["scores"] if has_values(numeric, name)), None)
    if score not in numeric:
        raise InputError(f"The variants have no numeric column {score!r}. {suggestion(score, numeric.columns)}")
    return score


def _track(ax: Axes, bottom: float, height: float) -> Axes:
    """Tracks lie inside the axes, so the whole view fits one panel of a larger figure."""
    track = prepared(ax.inset_axes((0, bottom, 1, height), sharex=ax, facecolor="none"))
    track.spines["bottom"].set_visible(False)
    track.xaxis.set_visible(False)
    _align_title(track, 0.5)
    return track


def _align_title(ax: Axes, height: float) -> None:
    ax.yaxis.set_label_coords(0, height, ax.transAxes + ScaledTranslation(LABEL_X, 0, ax.figure.dpi_scale_trans))


def _draw_carriers(track: Axes, x: Floats, rows: pd.DataFrame, columns: tuple[str, ...]) -> None:
    """Draw one count of carriers, or those of two groups back to back."""
    mirrored = len(columns) == 2
    sides = dict(zip(columns, [(1, "#222222"), (-1, GREY)] if mirrored else [(1, GREY)], strict=True))
    counts = rows[list(sides)].astype(float).fillna(0)
    for column, (sign, colour) in sides.items():
        track.vlines(x, 0, sign * counts[column], color=colour, linewidth=0.8, rasterized=len(x) > CROWD)
    most = max(counts.to_numpy().max(), 1)
    # On a linear scale, one common variant would flatten all the singletons.
    track.set_yscale("function", functions=(np.arcsinh, np.sinh))
    track.axhline(0, color=GREY, linewidth=0.5)
    counted = {0, _middle_count(most), most}
    ticks = sorted({sign * count for sign, _ in sides.values() for count in counted})
    track.set_yticks(ticks, [f"{abs(tick):,.0f}" for tick in ticks])
    track.set(ylim=(ticks[0], most))
    track.set_ylabel("Carriers\n(log scale)")
    for name, height in {"cases": 0.75, "controls": 0.25}.items() if mirrored else ():
        track.text(1.005, height, name, transform=track.transAxes, va="center", size=FINE)


def _middle_count(most: float) -> int:
    """Return whichever of 1, 3, 10, 30 and so on is nearest to half way up the carriers' scale."""
    counts = np.outer(10 ** np.arange(5), [1, 3]).ravel()
    return int(counts[abs(np.arcsinh(counts) - np.arcsinh(most) / 2).argmin()])


def _draw_score(track: Axes, x: Floats, rows: pd.DataFrame, score: str, *, is_graded: bool) -> None:
    draw_variants(track, x, rows[score].to_numpy(float, na_value=np.nan), rows, area=6 if len(x) <= CROWD else 2)
    title = fill(short(score_label(score)), LONGEST_TITLE, max_lines=2, placeholder="…")
    track.set_ylabel(title, parse_math=False, size=FINE if len(title) > 8 else NORMAL)
    track.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    track.margins(y=0.1)
    if is_graded:
        track.text(1.005, 0.5, "typical\nvalues of\ncategories", transform=track.transAxes, va="center", size=FINE)


def _draw_domains(track: Axes, domains: pd.DataFrame) -> None:
    """Draw a bar with the shorter domains on top. Those of one name share a colour, and the longest has the name."""
    left, right = track.get_xlim()
    domains = domains.assign(start=domains["start"].clip(lower=left), end=domains["end"].clip(upper=right))
    colours = dict(zip(domains.sort_values("start")[DOMAIN].unique(), cycle(DOMAIN_COLOURS)))
    ends = track.xaxis.get_transform().transform(domains[["start", "end"]].to_numpy(float).ravel()).reshape(-1, 2)
    middles = track.xaxis.get_transform().inverted().transform(ends.mean(axis=1))
    domains = domains.assign(middle=middles, length=np.ptp(ends, axis=1)).sort_values("length", ascending=False)
    track.hlines(0.87, left, right, color=PALE, linewidth=2.5, zorder=1)
    spans = list(zip(domains["start"], domains["end"] - domains["start"], strict=True))
    fills = [colours[name] for name in domains[DOMAIN]]
    track.broken_barh(spans, (0.76, 0.22), facecolors=fills, edgecolors="#444444", linewidth=0.4, zorder=3)
    track.set(ylim=(0, 1))
    track.set_axis_off()
    named = domains[domains[DOMAIN] != UNNAMED_DOMAIN].drop_duplicates(DOMAIN)
    points = np.c_[named["middle"], np.full(len(named), 0.76)]
    labels = Labels(track, map(short, named[DOMAIN]), points, np.empty((0, 2)), ceiling=0.7)
    for text, name in zip(labels.texts, named[DOMAIN], strict=True):
        text.set_bbox(BACKING | {"facecolor": colours[name], "alpha": 0.6, "pad": 0.8})


def _height_axis(ax: Axes, rows: pd.DataFrame, floor: float) -> Floats:
    """Put the probabilities, or else z, in the part of the axes above `floor`, and return them."""
    if has_values(rows, "pip"):
        y, label, ticks = rows["pip"].to_numpy(float), "Probability of\nbeing causal", np.linspace(0, 1, 3)
    else:
        y, label = rows["z"].to_numpy(float), "z: posterior\nmean / SD"
        ticks = np.asarray(MaxNLocator(4, integer=True).tick_values(min(y.min(), 0), max(y.max(), 1)))
    whole = np.ptp(ticks) / (1 - floor - HEADROOM)
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set(ylabel=label, ylim=(ticks[0] - floor * whole, ticks[-1] + HEADROOM * whole))
    ax.spines["left"].set_bounds(ticks[0], ticks[-1])
    _align_title(ax, (floor + 1 - HEADROOM) / 2)
    return y


def _draw_marks(ax: Axes, x: Floats, y: Floats, rows: pd.DataFrame, fdr: float) -> dict[str, Artist]:
    """Draw the variants, the discoveries larger and outlined, and return the legend's entries."""
    area = 16 if len(x) <= CROWD else 6
    if len(x) <= CROWD:
        ax.vlines(x, 0, y, color="#d0d0d0", linewidth=0.5)
    entries = draw_variants(ax, x, y, rows, area)
    if (found := rows["discovered"].to_numpy(bool)).any():
        outline = {"edgecolors": "black", "linewidths": 0.7 if len(x) <= CROWD else 0.35, "zorder": 4}
        draw_variants(ax, x[found], y[found], rows[found], 1.7 * area, **outline)
        key = Line2D([], [], linestyle="", marker="o", markersize=5, color="black", mfc="white", mew=0.7)
        entries[f"discovery ({100 * fdr:g}% FDR)"] = key
    return entries


def _outside_tips(ax: Axes, x: Floats) -> Floats:
    """Variants outside the model have no height, so they stand above the end of the scale."""
    bottom, top = ax.get_ylim()
    return np.c_[x, np.full(len(x), bottom + OUTSIDE_HEIGHT * (top - bottom))]


def _draw_outside(ax: Axes, tips: Floats) -> dict[str, Artist]:
    if not len(tips):
        return {}
    x, y = tips.T
    ax.vlines(x, 0, y, color="black", linewidth=0.6, linestyle=":")
    return {f"not modelled, p < {GENOME_WIDE_TEXT}": ax.scatter(x, y, 26, "black", marker="v", linewidths=0, zorder=4)}


def _outside_names(outside: pd.DataFrame) -> list[str]:
    pairs = zip(short_names(outside), map(rounded_p, outside["neg_log10_p"]), strict=True)
    return [f"{name}, p = {p}".replace("p = <", "p < ") for name, p in pairs]


def _ring_credible_sets(ax: Axes, x: Floats, y: Floats, rows: pd.DataFrame) -> dict[str, Artist]:
    if not has_values(rows, "credible_set"):
        return {}
    members = np.flatnonzero(rows["credible_set"].notna())
    return {"credible set": ax.scatter(x[members], y[members], 80, "none", edgecolors=PURPLE, linewidths=0.9)}


def _names(rows: pd.DataFrame, y: Floats, count: int | None) -> pd.Series:
    """Return the labels by row, the most wanted first: the leading variants' names, and credible sets' numbers."""
    leading = ranked_variants(rows).head(LEADING if count is None else int(count))
    if count is None:
        leading = leading[abs(y[leading.index]) >= np.nanmax(abs(y)) / 2]
    names = short_names(leading).to_dict()
    sets = rows.reindex(columns=["credible_set"])["credible_set"].dropna()
    for row, name in sets.items() if len(sets) <= MOST_NUMBERS else ():
        names[row] = f"{names.get(row, '')} [{name.rpartition('_cs')[2]}]".strip()
    return pd.Series(names.values(), pd.Index(names, dtype=int), dtype="str")
