"""Figures that check GLOW's trained models."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from hiervar.base.arrays import Floats
from hiervar.base.checks import one_of
from hiervar.base.errors import InputError
from hiervar.glow.effect_lines import COOK_LIMIT, effects, points
from hiervar.glow.importance import ROC_GRID, ImportanceModel
from hiervar.plots.style import CLASS_MARKS, GREY, PLAIN_MARK, SIZE, prepared

if TYPE_CHECKING:
    from hiervar.glow.diagnostics import Comparison, Diagnostics

_COLOUR, (_ACCENT, _ACCENT_SHAPE) = PLAIN_MARK[0], CLASS_MARKS["truncating"]


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    from matplotlib import pyplot

    rows, columns = (2, 2) if count == 4 else (1, count)
    figure, grid = pyplot.subplots(rows, columns, figsize=(SIZE[0], SIZE[1] * rows), layout="constrained")
    return figure, [prepared(ax) for ax in np.ravel(grid)]


def _dots(ax: Axes, x: Floats, y: Floats, x_label: str, y_label: str, *levels: float) -> None:
    ax.scatter(x, y, s=10, color=_COLOUR, alpha=0.5, linewidths=0)
    ax.set(xlabel=x_label, ylabel=y_label)
    for level in levels:
        ax.axhline(level, color=GREY, linestyle="--", linewidth=1)


def _fit(ax: Axes, checks: Diagnostics) -> None:
    model, curve = checks.model, checks.model.curves[checks.method]
    rows = effects(model.hits, checks.method)
    maf, squared = points(rows)
    _dots(ax, maf, np.sqrt(squared), "Minor allele frequency", "|beta|" if checks.method == "beta" else "Effect (SD)")
    if (flagged := rows.index.isin(model.outliers["row"])).any():
        ax.plot(maf[flagged], np.sqrt(squared[flagged]), _ACCENT_SHAPE, c=_ACCENT, ms=4, mfc="none", label="Flagged")
    grid = np.geomspace(maf.min(), maf.max(), 200)
    label = curve.formula if curve.threshold is None else "corrected for selection"
    ax.plot(grid, curve(grid), color="black", label=f"B, {label}")
    ax.set(xscale="log", yscale="log")
    ax.legend(frameon=False, fontsize="small")


def _residuals(ax: Axes, checks: Diagnostics) -> None:
    _dots(ax, checks.line.fitted, checks.line.residuals, f"Fitted, {checks.line.formula}", "Residual", 0)


def _quantiles(ax: Axes, checks: Diagnostics) -> None:
    expected = ndtri((np.arange(checks.line.n) + 0.5) / checks.line.n)
    _dots(ax, expected, np.sort(checks.line.standardised()), "Normal quantile", "Standardised residual")
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1)


def _scale(ax: Axes, checks: Diagnostics) -> None:
    _dots(
        ax, checks.line.fitted, np.sqrt(np.abs(checks.line.standardised())), "Fitted", "Root of |standardised residual|"
    )


def _leverage(ax: Axes, checks: Diagnostics) -> None:
    _dots(ax, checks.line.leverage, checks.line.standardised(), "Leverage", "Standardised residual", 0)


def _cook(ax: Axes, checks: Diagnostics) -> None:
    rows = effects(checks.model.hits, checks.method).index.to_numpy()
    _dots(ax, rows, checks.line.cooks_distance(), "Row", "Cook's distance", COOK_LIMIT / checks.line.n)


def _models(ax: Axes, checks: Diagnostics) -> None:
    table, criterion = checks.model.candidates_of(checks.method), checks.model.criterion
    winner = table.index == checks.model.curves[checks.method].model
    values = table[criterion]
    if criterion == "likelihood":  # only its differences have meaning
        values, criterion = values - values.min(), "Log likelihood above the worst model's"
    labels = [f"{model}: {formula}" for model, formula in table["formula"].items()]
    bars = ax.barh(labels, values, color=np.where(winner, _ACCENT, GREY))
    ax.bar_label(bars, np.where(winner, "best", ""), padding=3)
    ax.set(xlabel=criterion)
    ax.invert_yaxis()


def _compared(checks: Diagnostics) -> Comparison:
    if checks.comparison is None:
        raise InputError("A comparison needs both methods, and the target's share of cases or standard deviation.")
    return checks.comparison


def _agreement(ax: Axes, checks: Diagnostics) -> None:
    both = _compared(checks)
    _dots(ax, both.beta, both.pvalue, "B from betas", "B from p-values")
    least = float(both.beta.min())
    ax.axline((least, least), slope=1, color=GREY, linewidth=1)


def _bland_altman(ax: Axes, checks: Diagnostics) -> None:
    both = _compared(checks)
    gap = both.beta - both.pvalue
    limits = gap.mean() + 1.96 * gap.std(ddof=min(len(gap) - 1, 1)) * np.array([-1, 0, 1])
    _dots(ax, (both.beta + both.pvalue) / 2, gap, "Mean of the two", "Betas less p-values", *limits)


def _percent(ax: Axes, checks: Diagnostics) -> None:
    both = _compared(checks)
    _dots(ax, both.maf, both.percent_difference, "Minor allele frequency", "Difference (%)", 10, 20)
    ax.set(xscale="log")


def _histogram(ax: Axes, checks: Diagnostics) -> None:
    both = _compared(checks)
    ax.hist(both.beta - both.pvalue, bins=15, color=_COLOUR)
    ax.set(xlabel="Betas less p-values", ylabel="Frequencies compared")
    ax.locator_params(axis="x", nbins=5)


def effect_size_figure(checks: Diagnostics, kind: str = "all") -> Figure:
    """Draw "fit", "residuals", "comparison", "models" or "all" for an effect-size model's diagnostics."""
    kinds = {
        "fit": [_fit],
        "residuals": [_residuals, _quantiles, _scale, _leverage],
        "comparison": [_agreement, _bland_altman, _percent, _histogram],
        "models": [_models],
        "all": [_fit, _quantiles, _residuals, _agreement if checks.comparison else _cook],
    }
    if (kind := one_of(kind, kinds, "The kind of plot")) == "comparison":
        _compared(checks)  # refuse before a figure is opened
    figure, axes = _panels(len(kinds[kind]))
    for ax, draw in zip(axes, kinds[kind], strict=True):
        draw(ax, checks)
    return figure


def importance_figure(model: ImportanceModel) -> Figure:
    """Draw an importance model's coefficients, how often each feature is selected, and its ROC curves."""
    figure, (slopes, selected, roc) = _panels(3)
    summary = model.summary()
    figure.set_figheight(max(SIZE[1], 0.25 * len(summary)))
    slopes.barh(summary.index, summary["mean"], xerr=summary["sd"].fillna(0), color=_COLOUR, height=0.6)
    slopes.axvline(0, color=GREY, linewidth=1)
    slopes.set(xlabel="Log odds a unit (mean, SD)", ylim=(len(summary), -1))
    selected.barh(summary.index, summary["selected"], color=_COLOUR, height=0.6)
    meaning = "Share with p < 0.05" if model.method == "glm" else "Share that keep it"
    selected.set(xlabel=meaning, xlim=(0, 1), ylim=slopes.get_ylim(), yticklabels=[], yticks=[])
    name, measured = (
        ("Held-out", held) if (held := model.performance["held_out"]) else ("Training", model.performance["training"])
    )
    roc.plot(ROC_GRID, np.transpose(measured["model_rocs"]), color=GREY, alpha=0.4, linewidth=0.7)
    roc.plot(ROC_GRID, measured["roc"], color=_ACCENT, label=f"{name} AUC {measured['auc']:.2f}")
    roc.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    roc.legend(frameon=False, fontsize="small", loc="lower right")
    return figure
