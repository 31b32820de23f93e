"""Figures that check GLOW's trained models."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from hiervar.base.arrays import Floats
from hiervar.base.checks import one_of
from hiervar.base.errors import InputError
from hiervar.glow.diagnostics import Comparison, Diagnostics
from hiervar.glow.effect_lines import COOK_LIMIT, Regression
from hiervar.glow.importance_training import ROC_GRID
from hiervar.plots.style import CLASS_MARKS, GREY, PLAIN_MARK, SIZE, prepared
from hiervar.stats.tails import Z_95

_COLOUR = PLAIN_MARK[0]
_ACCENT, _ACCENT_SHAPE = CLASS_MARKS["truncating"]
_PANELS = {"fit": 1, "residuals": 4, "comparison": 4, "models": 1, "all": 4}


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    rows, columns = (2, 2) if count == 4 else (1, count)
    figure, grid = pyplot.subplots(rows, columns, figsize=(SIZE[0], SIZE[1] * rows), layout="constrained")
    return figure, [prepared(ax) for ax in np.ravel(grid)]


def _dots(ax: Axes, x: Floats, y: Floats, x_label: str, y_label: str, *levels: float) -> None:
    ax.scatter(x, y, s=10, color=_COLOUR, alpha=0.5, linewidths=0)
    ax.set(xlabel=x_label, ylabel=y_label)
    for level in levels:
        ax.axhline(level, color=GREY, linestyle="--", linewidth=1)


def _fit(ax: Axes, checks: Diagnostics) -> None:
    rows, curve = checks.line.rows, checks.curves[checks.method]
    maf, size = rows["maf"].to_numpy(), np.sqrt(rows["y"].to_numpy())
    _dots(ax, maf, size, "Minor allele frequency", "|beta|" if checks.method == "beta" else "Effect (SD)")
    flagged = rows.index.isin(checks.outliers["row"])
    if flagged.any():
        ax.plot(maf[flagged], size[flagged], _ACCENT_SHAPE, c=_ACCENT, ms=4, mfc="none", label="Flagged")
    grid = np.geomspace(maf.min(), maf.max(), 200)
    label = curve.formula if curve.threshold is None else "corrected for selection"
    ax.plot(grid, curve(grid), color="black", label=f"B, {label}")
    ax.set(xscale="log", yscale="log")
    ax.legend(frameon=False, fontsize="small")


def _residuals(against_fitted: Axes, quantiles: Axes, line: Regression) -> None:
    _dots(against_fitted, line.fitted, line.residuals, f"Fitted, {line.formula}", "Residual", 0)
    expected = ndtri((np.arange(line.n) + 0.5) / line.n)
    _dots(quantiles, expected, np.sort(line.standardised()), "Normal quantile", "Standardised residual")
    quantiles.axline((0, 0), slope=1, color=GREY, linewidth=1)


def _models(ax: Axes, checks: Diagnostics) -> None:
    table, criterion = checks.candidates[checks.method], checks.criterion
    winner = table.index == checks.curves[checks.method].model
    values = table[criterion]
    if criterion == "likelihood":  # only its differences have meaning
        values, criterion = values - values.min(), "Log likelihood above the worst model's"
    labels = [f"{model}: {formula}" for model, formula in table["formula"].items()]
    bars = ax.barh(labels, values, color=np.where(winner, _ACCENT, GREY))
    ax.bar_label(bars, np.where(winner, "best", ""), padding=3)
    ax.set(xlabel=criterion)
    ax.invert_yaxis()


def _agreement(ax: Axes, both: Comparison) -> None:
    _dots(ax, both.beta, both.pvalue, "B from betas", "B from p-values")
    least = float(both.beta.min())
    ax.axline((least, least), slope=1, color=GREY, linewidth=1)


def _differences(bland_altman: Axes, percent: Axes, histogram: Axes, both: Comparison) -> None:
    gap = both.beta - both.pvalue
    limits = gap.mean() + Z_95 * gap.std(ddof=min(len(gap) - 1, 1)) * np.array([-1, 0, 1])
    _dots(bland_altman, (both.beta + both.pvalue) / 2, gap, "Mean of the two", "Betas less p-values", *limits)
    _dots(percent, both.maf, both.percent_difference, "Minor allele frequency", "Difference (%)", 10, 20)
    percent.set(xscale="log")
    histogram.hist(gap, bins=15, color=_COLOUR)
    histogram.set(xlabel="Betas less p-values", ylabel="Frequencies compared")
    histogram.locator_params(axis="x", nbins=5)


def effect_size_figure(checks: Diagnostics, kind: str = "all") -> Figure:
    """Draw "fit", "residuals", "comparison", "models" or "all" for an effect-size model's diagnostics."""
    kind = one_of(kind, _PANELS, "The kind of plot")
    line, both = checks.line, checks.comparison
    if kind == "comparison" and both is None:
        raise InputError("A comparison needs both methods, and the target's share of cases or standard deviation.")
    figure, axes = _panels(_PANELS[kind])
    if kind == "fit":
        _fit(axes[0], checks)
    elif kind == "models":
        _models(axes[0], checks)
    elif kind == "residuals":
        _residuals(axes[0], axes[1], line)
        _dots(axes[2], line.fitted, np.sqrt(np.abs(line.standardised())), "Fitted", "Root of |standardised residual|")
        _dots(axes[3], line.leverage, line.standardised(), "Leverage", "Standardised residual", 0)
    elif kind == "comparison" and both:
        _agreement(axes[0], both)
        _differences(axes[1], axes[2], axes[3], both)
    else:
        _fit(axes[0], checks)
        _residuals(axes[2], axes[1], line)
        if both:
            _agreement(axes[3], both)
        else:
            _dots(axes[3], line.rows.index, line.cooks_distance(), "Row", "Cook's distance", COOK_LIMIT / line.n)
    return figure


def importance_figure(summary: pd.DataFrame, method: str, performance: dict[str, Any]) -> Figure:
    """Draw an importance model's coefficients, how often each feature is selected, and its ROC curves."""
    figure, (slopes, selected, roc) = _panels(3)
    figure.set_figheight(max(SIZE[1], 0.25 * len(summary)))
    slopes.barh(summary.index, summary["mean"], xerr=summary["sd"].fillna(0), color=_COLOUR, height=0.6)
    slopes.axvline(0, color=GREY, linewidth=1)
    slopes.set(xlabel="Log odds a unit (mean, SD)", ylim=(len(summary), -1))
    selected.barh(summary.index, summary["selected"], color=_COLOUR, height=0.6)
    meaning = "Share with p < 0.05" if method == "glm" else "Share that keep it"
    selected.set(xlabel=meaning, xlim=(0, 1), ylim=slopes.get_ylim(), yticklabels=[], yticks=[])
    name = "Held-out" if performance["held_out"] else "Training"
    measured = performance["held_out"] or performance["training"]
    roc.plot(ROC_GRID, np.transpose(measured["model_rocs"]), color=GREY, alpha=0.4, linewidth=0.7)
    roc.plot(ROC_GRID, measured["roc"], color=_ACCENT, label=f"{name} AUC {measured['auc']:.2f}")
    roc.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    roc.legend(frameon=False, fontsize="small", loc="lower right")
    return figure
