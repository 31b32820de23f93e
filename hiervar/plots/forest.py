"""Estimates with their intervals, a row each: the effects of variants, masks and cohorts, and the scores' weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import ConnectionPatch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from hiervar.base.arrays import Bools, Floats
from hiervar.base.checks import SIZE
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import has_values
from hiervar.base.text import rounded, rounded_p
from hiervar.core.known_scores import score_label
from hiervar.core.posterior_effects import with_effect_if_causal
from hiervar.core.result_columns import DISPLAYS, VARIANTS, Display, is_per_allele
from hiervar.core.results import Results, ranked_genes, ranked_variants, recessive_genes
from hiervar.plots.cohort_rows import by_cohort
from hiervar.plots.style import (
    BLUE,
    FINE,
    GREY,
    GUIDE,
    NORMAL,
    PAGE,
    known_carriers,
    modelled,
    prepared,
    require_fit,
    short,
    short_names,
    text_width,
    width_of,
)

GUTTER, LEAST_WIDTH = 6, 90  # points between columns of numbers, and those that the intervals need
_LINE: dict[str, Any] = {"color": BLUE, "linewidth": 1.1}
_CELL: dict[str, Any] = {"ha": "right", "va": "center", "size": FINE}


def forest_plot(fit: Results, gene: str | None = None, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw the top variants' effects if they are causal, with 95% intervals, beside the probability that they are.

    Parameters
    ----------
    fit : the result of the model
    gene : by default, all genes
    top : the number of variants
    ax : the axes to draw on; by default those of a new figure
    """
    SIZE.check_one("top", top)
    require_fit(fit)
    shown = DISPLAYS[fit.family]
    rows = ranked_variants(modelled(replace(fit, variants=with_effect_if_causal(fit)), gene), top)
    if has_values(rows, "pip"):
        label, evidence = f"{shown.effect} if causal", {"Probability": [rounded(p, "probability") for p in rows["pip"]]}
    else:
        label, evidence = shown.effect, {"z": [rounded(z) for z in rows["z"]]}
    rows, genotypes = _leading_genotypes(fit, rows)
    names = [
        name + genotype for name, genotype in zip(_row_names(rows["gene"], short_names(rows)), genotypes, strict=True)
    ]
    heading = shown.set_effect[0].upper() if shown.is_ratio else "Residual SDs"
    return _effects(ax, names, rows, shown.if_causal, shown, (label, heading), evidence, homozygotes=any(genotypes))


def _leading_genotypes(fit: Results, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Show the effect of two alleles in a recessive gene and on X. Return what to add to each name if any row does."""
    shown = DISPLAYS[fit.family]
    known = rows.reindex(columns=["chrom", "genotype", *shown.if_causal, *shown.homozygous])
    two = (
        rows["gene"].isin(recessive_genes(fit))
        | known["chrom"].isin(["X"])
        | known["genotype"].isin(["hemizygous", "homozygous"])
    )
    two &= known[shown.homozygous[0]].notna()
    pairs = zip(shown.if_causal, shown.homozygous, strict=True)
    rows = rows.assign(**{one: known[one].mask(two, known[both]) for one, both in pairs})
    genotypes = np.where(known["chrom"].isin(["X", "Y"]), " (hemi/hom)", " (two alleles)")
    return rows, np.where(two, genotypes, " (het)" * bool(two.any())).tolist()


def mask_forest_plot(result: Results, gene: str | None = None, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw each mask's effect, with its 95% interval, beside the carriers and the p-value.

    Parameters
    ----------
    result : a screen or a fit
    gene : the gene whose masks to draw; by default the top genes, each by the mask with its smallest p-value
    top : the most rows to draw
    ax : the axes to draw on; by default those of a new figure
    """
    SIZE.check_one("top", top)
    tested = result.masks.reindex(columns=["gene"])["gene"]
    if tested.empty:
        raise InputError("These results have no masks to draw: no set of variants was tested.")
    if gene is None:
        genes = ranked_genes(result.genes).rename(columns={"top_mask": "mask"})
        rows, heading = genes[genes["gene"].isin(tested)].head(top), "Gene p"
    else:
        rows, heading = result.masks[tested == gene].head(top), "p"
    if rows.empty:
        raise InputError(f"No mask was tested in a gene {gene!r}. {suggestion(str(gene), tested.unique())}")
    shown = DISPLAYS[result.family]
    names = _row_names(rows["gene"], rows.reindex(columns=["mask"], fill_value="")["mask"].map(short))
    p_values = [rounded_p(value) for value in rows["neg_log10_p"]]
    return _effects(ax, names, rows, shown.set_effect, shown, _set_titles(result), {heading: p_values})


def cohort_forest_plot(
    result: Results,
    gene: str | None = None,
    *,
    mask: str | None = None,
    variant: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a mask's or a variant's effect in each cohort and in all together, under the p-value of their differing.

    Parameters
    ----------
    result : a screen or a fit of several cohorts or strata
    gene : by default, the gene with the most evidence, or that of the variant
    mask : by default, the gene's mask with the smallest p-value
    variant : a `variant_id`, an id or a protein change, to draw in place of a mask
    ax : the axes to draw on; by default those of a new figure
    """
    title, rows, p = by_cohort(result, gene, mask, variant)
    shown, names = DISPLAYS[result.family], [short(name) for name in rows["cohort"]]
    ax = prepared(ax, (PAGE, forest_height(len(rows), has_title=True)))
    _effects(ax, names, rows, shown.set_effect, shown, _set_titles(result), {})
    combined = rows[shown.set_effect[0]].iloc[-1]
    ax.plot(combined, len(rows) - 1, "D", color="black", markersize=5)
    ax.get_yticklabels()[-1].set_fontweight("bold")
    parts = [title] if pd.isna(p) else [title, f"heterogeneity p: {rounded(p, 'p-value')}"]
    between = "; " if text_width("; ".join(parts), NORMAL) < width_of(ax) else "\n"
    ax.set_title(between.join(parts), loc="left", size=NORMAL, pad=14, parse_math=False)  # above the columns' headings
    return ax


def _set_titles(result: Results) -> tuple[str, str]:
    whose = "per allele" if is_per_allele(result.info) else "of carriers"
    if (shown := DISPLAYS[result.family]).is_ratio:
        return f"{shown.effect} {whose}", shown.set_effect[0].upper()
    return f"Effect {whose}, in the trait's units", "Trait units"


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
    names = [short(score_label(name)) for name in weights["score"]]
    ax = _intervals(ax, names, weights[["mean", "lower", "upper"]].to_numpy(float), is_ratio=False)
    target = {"spike_slab": " on the log odds of being causal", "normal": " on the mean effect"}
    ax.set_xlabel(f"Weight{target.get(fit.prior.get('law', ''), '')} (95% interval)")
    return ax


def forest_height(rows: int, *, has_title: bool = False) -> float:
    """Return the inches that a figure of so many rows needs."""
    return 0.8 + 0.17 * rows + 0.3 * has_title


def _row_names(genes: Iterable[str], parts: Iterable[str]) -> list[str]:
    return [f"{short(gene)} {part}".strip() for gene, part in zip(genes, parts, strict=True)]


def _effects(
    ax: Axes | None,
    names: list[str],
    rows: pd.DataFrame,
    effect: Sequence[str],
    shown: Display,
    titles: tuple[str, str],
    evidence: Mapping[str, list[str]],
    *,
    homozygotes: bool = False,
) -> Axes:
    """Draw the `effect` columns beside the `evidence`. If there is room, write out the carriers and effects too.

    The `titles` are those of the axis and of the written effects. With `homozygotes`, those follow the carriers.
    """
    label, heading = titles
    values = rows.reindex(columns=list(effect)).to_numpy(float, na_value=np.nan)
    ax = _intervals(ax, names, values, is_ratio=shown.is_ratio)
    ax.set_xlabel(f"{label} (95% interval)")
    written = ["" if np.isnan(row[0]) else "{} ({} to {})".format(*map(rounded, row)) for row in values]
    carriers = [name for name in known_carriers(shown, rows) if has_values(rows, name)]
    columns = dict(_counts(rows, name, homozygotes=homozygotes) for name in carriers)
    columns |= {heading: written} if any(written) else {}
    room = 1.2 * width_of(ax) - max(map(text_width, names))  # the layout gives the axes' margins to the names too
    for fewer in (dict(list(columns.items())[-1:]), {})[: 1 + bool(evidence)]:
        if room - _table_width(columns | dict(evidence)) < LEAST_WIDTH:
            columns = fewer if any(written) or not evidence else {}
    columns |= evidence
    _side_columns(ax, columns)
    if shown.is_ratio:
        _ratio_axis(ax, values, room - _table_width(columns))
    return ax


def _counts(rows: pd.DataFrame, name: str, *, homozygotes: bool) -> tuple[str, list[str]]:
    heading, cells = VARIANTS[name].label, [rounded(count, "count") for count in rows[name]]
    if homozygotes and has_values(rows, of_two := name.replace("carriers", "homozygotes")):
        return f"{heading} (hom)", [
            f"{own} ({rounded(two, 'count')})" for own, two in zip(cells, rows[of_two], strict=True)
        ]
    return heading, cells


def _is_open(values: Floats, *, is_ratio: bool) -> Bools:
    """Tell for each row whether it lacks a lower limit, and whether an upper."""
    return np.c_[values[:, 1] == (0 if is_ratio else -np.inf), values[:, 2] == np.inf]


def _intervals(ax: Axes | None, names: list[str], values: Floats, *, is_ratio: bool) -> Axes:
    """Each row of `values` is an estimate and its limits. An open end is an arrow to the edge of the axes."""
    ax, places = prepared(ax, (PAGE, forest_height(len(names)))), np.arange(len(names))
    estimate, is_open = values[:, 0], _is_open(values, is_ratio=is_ratio)
    lower, upper = np.where(is_open, values[:, :1], values[:, 1:]).T
    ax.axvline(int(is_ratio), **GUIDE)
    ax.hlines(places, lower, upper, **_LINE)
    for place, side in np.argwhere(is_open):
        ends = (estimate[place], place), (side, place), ax.transData, ax.get_yaxis_transform()
        ax.add_artist(ConnectionPatch(*ends, arrowstyle="-|>", mutation_scale=7, **_LINE))
    ax.margins(x=0.12 if is_open.any() else 0.05)
    ax.plot(estimate, places, "o", color=BLUE, markersize=4)
    for place in places[np.isnan(estimate)]:
        ax.text(0.99, place, "not estimated", transform=ax.get_yaxis_transform(), color=GREY, **_CELL)
    ax.set_yticks(places, names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def _ratio_axis(ax: Axes, values: Floats, width: float) -> None:
    drawn = np.r_[values[np.isfinite(values) & (values > 0)], 0.95, 2]  # so that there are two ticks at least
    below, above = np.where(_is_open(values, is_ratio=True).any(axis=0), 2.5, 1.1)  # an arrow needs room
    low, high = drawn.min() / below, drawn.max() * above
    ax.set(xscale="log", xlim=(low, high))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.log10(high / low) < max(width / 60, 1.4) else (1,)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")


def _table_width(columns: Mapping[str, list[str]]) -> float:
    return sum(GUTTER + max(map(text_width, [heading, *cells])) for heading, cells in columns.items())


def _side_columns(ax: Axes, columns: Mapping[str, list[str]]) -> None:
    right, beside = 0.0, ax.get_yaxis_transform()
    for heading, cells in columns.items():
        right += _table_width({heading: cells})
        for place, text in enumerate([heading, *cells], start=-1):
            weight = "bold" if place < 0 else "normal"
            ax.annotate(text, (1, place), (right, 0), beside, "offset points", weight=weight, **_CELL)
