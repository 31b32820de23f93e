"""What the model estimated: effects, how far the data moved each prior, and the scores' weights."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from hiervar.base.arrays import Floats
from hiervar.base.checks import SIZE
from hiervar.base.errors import InputError
from hiervar.base.series import has_values
from hiervar.base.text import rounded
from hiervar.core.known_scores import score_label
from hiervar.core.result_columns import DISPLAYS
from hiervar.core.results import Results, ranked_variants
from hiervar.plots.style import (
    BLUE,
    GUIDE,
    SQUARE,
    UNIT,
    add_legend_above,
    draw_variants,
    modelled,
    prepared,
    require_fit,
    short,
    thinned,
)


def forest_plot(fit: Results, gene: str | None = None, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw the top variants' effects with their 95% intervals, which average over causal and not causal.

    Parameters
    ----------
    fit : the result of the model
    gene : by default, all genes
    top : the number of variants
    ax : the axes to draw on; by default those of a new figure
    """
    SIZE.check_one("top", top)
    shown = DISPLAYS[fit.family]
    effect = [shown.mean, shown.lower, shown.upper]
    rows = ranked_variants(modelled(fit, gene, ["variant_id", "gene", "pip", "z", "neg_log10_p", *effect]), top)
    names = [
        short(name) if gene else f"{short(home)}  {short(name)}" for name, home in rows[["variant_id", "gene"]].values
    ]
    mean, lower, upper = rows[effect].to_numpy(float).T
    ax = _intervals(ax, names, np.exp(mean) if shown.is_ratio else mean, lower, upper, null=int(shown.is_ratio))
    ax.set_xlabel(f"{shown.effect}, with 95% interval")
    if shown.is_ratio:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if upper.max() < 300 * lower.min() else (1,)))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter("{x:g}")
    if has_values(rows, "pip"):
        _side_column(ax, "PIP", (rounded(pip, "probability") for pip in rows["pip"]))
    else:
        _side_column(ax, "z", map(rounded, rows["z"]))
    ax.set_title(short(gene or ""), loc="left", fontstyle="italic", parse_math=False)
    return ax


def prior_posterior_plot(fit: Results, gene: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each variant's probability from its scores and frequency against its probability given the data.

    The data lifted the variants above the diagonal. A prior that gives no probabilities shows the z of the variant's
    own score test against the model's z instead.

    Parameters
    ----------
    fit : the result of the model
    gene : by default, all genes
    ax : the axes to draw on; by default those of a new figure
    """
    rows = modelled(fit, gene, ["prior", "pip", "score_z", "z", "consequence"])
    ax = prepared(ax, SQUARE)
    if has_values(rows, "pip"):
        pair, cell = ["prior", "pip"], 0.005
        ax.set(xlabel="Prior from the scores, if the gene matters", ylabel="Posterior probability of being causal")
        ax.set(xlim=UNIT, ylim=UNIT)
    else:
        pair, cell = ["score_z", "z"], 0.05
        ax.set(xlabel="z from the variant's own data", ylabel="z from the model: posterior mean / SD")
    rows = rows.dropna(subset=pair)
    x, y = rows[pair].to_numpy(float).T
    kept = thinned(x, y, (cell, cell))
    ax.axline((0, 0), slope=1, **GUIDE)
    add_legend_above(ax, draw_variants(ax, x[kept], y[kept], rows.iloc[kept], area=16))
    if gene:
        ax.set_title(short(gene), loc="left", fontstyle="italic", pad=20, parse_math=False)
    return ax


def score_weights_plot(fit: Results, *, ax: Axes | None = None) -> Axes:
    """Draw the weight that the model learned for each score, with its 95% interval.

    Parameters
    ----------
    fit : the result of the model, with at least one score
    ax : the axes to draw on; by default those of a new figure
    """
    require_fit(fit)
    weights = pd.DataFrame(fit.prior["score_weights"])
    if weights.empty:
        raise InputError("This fit used no scores, so it has no weights to draw.")
    mean, lower, upper = weights[["mean", "lower", "upper"]].to_numpy(float).T
    ax = _intervals(ax, [short(score_label(name)) for name in weights["score"]], mean, lower, upper, null=0)
    target = {"spike_slab": " on the log odds of being causal", "normal": " on the mean effect"}
    ax.set_xlabel(f"Weight{target.get(fit.prior.get('law', ''), '')}, with 95% interval")
    return ax


def _intervals(ax: Axes | None, names: list[str], mean: Floats, lower: Floats, upper: Floats, *, null: int) -> Axes:
    ax, places = prepared(ax, (7.0, 1.1 + 0.24 * len(names))), np.arange(len(names))
    ax.axvline(null, **GUIDE)
    ax.hlines(places, lower, upper, color=BLUE, linewidth=1.4)
    ax.plot(mean, places, "o", color=BLUE, markersize=5)
    ax.set_yticks(places, names, parse_math=False, fontsize="small")
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def _side_column(ax: Axes, heading: str, cells: Iterable[str]) -> None:
    for place, text in enumerate([heading, *cells], start=-1):
        weight = "bold" if place < 0 else "normal"
        ax.text(
            1.1, place, text, transform=ax.get_yaxis_transform(), ha="right", va="center", size="small", weight=weight
        )
