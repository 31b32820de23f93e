"""How well an effect-size model fits, and whether its two methods agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats
from hiervar.glow.effect_lines import COOK_LIMIT, Curve, Regression

FLAGS = {
    "non_normal": "the residuals are not normal (Shapiro-Wilk p < 0.05)",
    "many_outliers": "over 10% of rows exceed Cook's limit",
    "low_correlation": "the two methods correlate at less than 0.7",
    "large_difference": "the two methods differ by over 20% on average",
    "low_r2": "frequency explains little of the squared effects (R2 < 0.3)",
    "moderate_r2": "frequency explains only part of the squared effects (R2 < 0.5)",
}
_SHAPIRO_ROWS, _SHOWN_OUTLIERS = 5000, 10


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two methods' B at the same frequencies."""

    maf: Floats
    beta: Floats
    pvalue: Floats

    @property
    def percent_difference(self) -> Floats:
        return 200 * np.abs(self.beta - self.pvalue) / (self.beta + self.pvalue)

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

    `FLAGS` gives each flag's condition. Two methods agree if they correlate above 0.9 and differ by under 10%.

    Attributes
    ----------
    method, line : what was checked
    curves, candidates : each method's curve, and its least-squares lines
    comparison : the two methods side by side, if both were fitted and can be put on one scale
    criterion, outliers, description, notes : those of the model
    """

    method: str
    line: Regression
    curves: dict[str, Curve]
    candidates: dict[str, pd.DataFrame]
    comparison: Comparison | None
    criterion: str
    outliers: pd.DataFrame
    description: str
    notes: tuple[str, ...]

    @property
    def fits(self) -> pd.DataFrame:
        """The best line of each method."""
        best = [self.candidates[method].loc[curve.model] for method, curve in self.curves.items()]
        return pd.DataFrame(best, index=list(self.curves))

    @property
    def residuals(self) -> dict[str, float]:
        """Their mean, sd, min, q1, median, q3, max and normality_p."""
        from scipy.stats import shapiro  # slow to import

        errors = self.line.residuals
        quartiles = dict(zip(("min", "q1", "median", "q3", "max"), np.quantile(errors, np.arange(5) / 4), strict=True))
        normality_p = shapiro(errors).pvalue if len(errors) <= _SHAPIRO_ROWS and np.ptp(errors) else np.nan
        return {"mean": float(errors.mean()), "sd": float(errors.std(ddof=1)), **quartiles, "normality_p": normality_p}

    @property
    def influential(self) -> pd.Series:
        """Cook's distances above 4/n, indexed by position in the input."""
        distance = self.line.cooks_distance()
        return distance[distance > COOK_LIMIT / self.line.n]

    @property
    def flags(self) -> list[str]:
        """The keys of `FLAGS` that apply."""
        measures = self.comparison.measures() if self.comparison else {}
        r2 = self.fits.loc[self.method, "r2"]
        raised = {
            "non_normal": self.residuals["normality_p"] < 0.05,
            "many_outliers": len(self.influential) > 0.1 * self.line.n,
            "low_correlation": measures.get("correlation", 1) < 0.7,
            "large_difference": measures.get("mean_percent_difference", 0) > 20,
            "low_r2": r2 < 0.3,
            "moderate_r2": 0.3 <= r2 < 0.5,
        }
        return [flag for flag in FLAGS if raised[flag]]

    def __str__(self) -> str:
        lines = []
        for method, candidates in self.candidates.items():
            ranked = candidates.sort_values(self.criterion, ascending=False, kind="stable")
            lines += [f"Candidates of the {method} method, by {self.criterion}", _text(ranked.reset_index()), ""]
        lines += [self.description, "", f"Residuals of {self.line.formula} ({self.method}): {_pairs(self.residuals)}"]
        lines.append(f"Rows above Cook's limit: {len(self.influential):,} of {self.line.n:,}")
        if len(self.outliers):
            lines += ["", f"Outliers ({len(self.outliers):,} findings; rows count from 0)"]
            lines.append(_text(self.outliers.head(_SHOWN_OUTLIERS)))
        if self.comparison is not None:
            lines += ["", f"The two methods: {_pairs(self.comparison.measures())}"]
            both = pd.DataFrame({"beta": self.comparison.beta, "pvalue": self.comparison.pvalue})
            lines.append(_text(both.agg(["mean", "std", "min", "max"]).T.reset_index(names="method")))
        elif len(self.curves) > 1:
            lines += ["", "To compare the two methods, give the target's share of cases or standard deviation."]
        lines += ["", *([f"Flag {flag}: {FLAGS[flag]}." for flag in self.flags] or ["No flags."])]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def _text(table: pd.DataFrame) -> str:
    return str(table.to_string(index=False, float_format="{:.4g}".format))


def _pairs(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in values.items())
