"""How well an effect-size model fits, and whether its two methods agree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import shapiro

from hiervar.base.arrays import Floats
from hiervar.base.checks import FRACTION
from hiervar.glow.arguments import per_variant
from hiervar.glow.effect_lines import COOK_LIMIT, Regression, effects, points
from hiervar.glow.effect_sizes import EffectSizeModel

FLAGS = {
    "non_normal": "the residuals are not normal (Shapiro-Wilk p < 0.05)",
    "many_outliers": "over 10% of rows exceed Cook's limit",
    "low_correlation": "the two methods correlate at less than 0.7",
    "large_difference": "the two methods differ by over 20% on average",
    "low_r2": "frequency explains little of the squared effects (R2 < 0.3)",
    "moderate_r2": "frequency explains only part of the squared effects (R2 < 0.5)",
}
_SHAPIRO_ROWS, _GRID_POINTS, _SHOWN_OUTLIERS = 5000, 50, 10


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two methods' B at the same frequencies."""

    maf: Floats
    beta: Floats
    pvalue: Floats

    @property
    def percent_difference(self) -> Floats:
        return 200 * np.abs(self.beta - self.pvalue) / (self.beta + self.pvalue)

    @property
    def curves(self) -> pd.DataFrame:
        """Each curve's mean, standard deviation and range."""
        return pd.DataFrame({"beta": self.beta, "pvalue": self.pvalue}).agg(["mean", "std", "min", "max"]).T

    def measures(self) -> dict[str, float]:
        """Return the correlation, which is NaN if a curve is flat, and the sizes of the differences."""
        varies = np.ptp(self.beta) > 0 and np.ptp(self.pvalue) > 0
        return {
            "correlation": float(np.corrcoef(self.beta, self.pvalue)[0, 1]) if varies else np.nan,
            "rmse": float(np.sqrt(np.mean((self.beta - self.pvalue) ** 2))),
            "mean_percent_difference": float(self.percent_difference.mean()),
            "max_percent_difference": float(self.percent_difference.max()),
        }


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Checks of one method's best least-squares line. Print it for a report.

    Attributes
    ----------
    model, method, line : what was checked
    fits : the best line of each method
    residuals : their mean, sd, min, q1, median, q3, max and normality_p
    influential : Cook's distances above 4/n, indexed by position in the input
    comparison : the two methods side by side, if both were fitted and can be put on one scale
    flags : keys of `FLAGS`
    """

    model: EffectSizeModel
    method: str
    line: Regression
    fits: pd.DataFrame
    residuals: dict[str, float]
    influential: pd.Series
    comparison: Comparison | None
    flags: list[str]

    def __str__(self) -> str:
        model, lines = self.model, []
        for method in model.curves:
            ranked = model.candidates_of(method).sort_values(model.criterion, ascending=False, kind="stable")
            lines += [f"Candidates of the {method} method, by {model.criterion}", _text(ranked.reset_index()), ""]
        lines += [*describe(model), "", f"Residuals of {self.line.formula} ({self.method}): {_pairs(self.residuals)}"]
        lines.append(f"Rows above Cook's limit: {len(self.influential):,} of {self.line.n:,}")
        if len(model.outliers):
            lines += ["", f"Outliers ({len(model.outliers):,} findings; rows count from 0)"]
            lines.append(_text(model.outliers.head(_SHOWN_OUTLIERS)))
        if self.comparison is not None:
            lines += ["", f"The two methods: {_pairs(self.comparison.measures())}"]
            lines.append(_text(self.comparison.curves.reset_index(names="method")))
        elif len(model.curves) > 1:
            lines += ["", "To compare the two methods, give the target's share of cases or standard deviation."]
        lines += ["", *([f"Flag {flag}: {FLAGS[flag]}." for flag in self.flags] or ["No flags."])]
        return "\n".join([*lines, *(f"Note: {note}" for note in model.notes)])


def describe(model: EffectSizeModel) -> list[str]:
    """Return a line for each curve that the model predicts from."""
    lines = []
    for method, curve in model.curves.items():
        origin = f"model {curve.model}" if curve.threshold is None else f"corrected for p < {curve.threshold:g}"
        numbers = _pairs({"intercept": curve.intercept, "slope": curve.slope, "smearing": curve.smearing})
        lines.append(
            f"{'Primary' if method == model.method else 'Check'} ({method}, {origin}): {curve.formula}; {numbers}"
        )
    return [*lines, "Training frequencies: {:.3g} to {:.3g}".format(*model.maf_range)]


def _text(table: pd.DataFrame) -> str:
    return str(table.to_string(index=False, float_format="{:.4g}".format))


def _pairs(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in values.items())


def diagnose(model: EffectSizeModel, maf: ArrayLike | None, method: str, target: dict[str, Any]) -> Diagnostics:
    """Check one method of a model. The arguments are those of `EffectSizeModel.diagnostics`."""
    fits = pd.DataFrame({name: model.candidates_of(name).loc[c.model] for name, c in model.curves.items()}).T
    rows = effects(model.hits, method)
    line = Regression(fits.loc[method, "formula"], *points(rows))
    errors = line.residuals
    residuals = {"mean": float(errors.mean()), "sd": float(errors.std(ddof=1))}
    residuals |= zip(("min", "q1", "median", "q3", "max"), np.quantile(errors, [0, 0.25, 0.5, 0.75, 1]), strict=True)
    residuals["normality_p"] = shapiro(errors).pvalue if line.n <= _SHAPIRO_ROWS and np.ptp(errors) else np.nan
    distance = pd.Series(line.cooks_distance(), rows.index)
    influential = distance[distance > COOK_LIMIT / line.n]
    comparison = _compare(model, maf, target)
    measures, r2 = comparison.measures() if comparison else {}, fits.loc[method, "r2"]
    raised = {
        "non_normal": residuals["normality_p"] < 0.05,
        "many_outliers": len(influential) > 0.1 * line.n,
        "low_correlation": measures.get("correlation", 1) < 0.7,
        "large_difference": measures.get("mean_percent_difference", 0) > 20,
        "low_r2": r2 < 0.3,
        "moderate_r2": 0.3 <= r2 < 0.5,
    }
    flags = [flag for flag in FLAGS if raised[flag]]
    return Diagnostics(model, method, line, fits.infer_objects(), residuals, influential, comparison, flags)


def _compare(model: EffectSizeModel, maf: ArrayLike | None, target: dict[str, Any]) -> Comparison | None:
    if len(model.curves) < 2:
        return None
    q = np.geomspace(*model.maf_range, _GRID_POINTS) if maf is None else per_variant("maf", maf, FRACTION)
    if target.get("case_share") is not None or target.get("sd") is not None:
        return Comparison(q, *(model.predict(q, method=name, warn=False, **target) for name in ("beta", "pvalue")))
    if model.spread is None:
        return None
    beta, standardised = (model.predict(q, method=name, warn=False) for name in ("beta", "pvalue"))
    return Comparison(q, beta, standardised * model.spread)
