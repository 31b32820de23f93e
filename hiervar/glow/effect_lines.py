"""The lines that relate the squared effects Y of published hits to their frequency.

The minor allele frequency is q, and f is q(1-q).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError

FORMULAS = tuple(f"{response} ~ {x}" for response in ("Y", "log(Y)") for x in ("q", "f", "log(q)", "log(f)"))
POWER_LAW = "log(Y) ~ log(f)"
CRITERIA = ("likelihood", "r2", "adj_r2", "cv_r2")
COOK_LIMIT = 4.0  # over the number of rows
_FORMULA = re.compile(r"(Y|log\(Y\))~(?:log\(([qf])\)|([qf])(?:\^(-?[0-9]*\.?[0-9]+))?)")


def effects(hits: pd.DataFrame, method: str, *, keep_zeros: bool = False) -> pd.DataFrame:
    """Return `maf`, the squared effect `y`, its `se` and `z`, for the rows that a method can use."""
    if method == "beta":
        size, se = hits["beta"], hits["se"].fillna(hits["beta"].abs() / hits["z"])
    else:
        se = 1 / np.sqrt(2 * hits["n"] * hits["maf"] * (1 - hits["maf"]))
        size = hits["z"] * se
    table = pd.DataFrame({"maf": hits["maf"], "y": size**2, "se": se, "z": hits["z"]})
    return table[np.isfinite(table["y"]) & ((table["y"] > 0) | keep_zeros)]


def is_logged(formula: str) -> bool:
    """Say whether the formula's response is log Y."""
    return formula.lstrip().startswith("log")


def predictor(formula: str, maf: Floats) -> Floats:
    """Return the right-hand side of a formula at these frequencies."""
    parts = _FORMULA.fullmatch(formula.replace(" ", ""))
    if not parts:
        raise InputError(
            f"Cannot read the formula {formula!r}. Write Y or log(Y), then ~, then q, f, log(q), log(f) or a power, "
            "as in 'log(Y) ~ f^-0.5'."
        )
    _, logged, plain, power = parts.groups()
    x = maf if (logged or plain) == "q" else maf * (1 - maf)
    return np.log(x) if logged else x ** float(power or 1)


@dataclass(frozen=True)
class Curve:
    """A fitted relation between frequency and effect size.

    Attributes
    ----------
    formula, intercept, slope : the line
    model : the id of the candidate that won the least-squares comparison
    smearing : Duan's factor, which turns the geometric mean of Y into its mean
    floor : the least Y predicted, since a line on the raw scale can go negative
    threshold : if set, the line is the winner's-curse fit at this p-value, and not the candidate's own
    """

    formula: str
    intercept: float
    slope: float
    model: int
    smearing: float = 1.0
    floor: float = 0.0
    threshold: float | None = None

    def squared(self, maf: Floats) -> Floats:
        """Return the predicted Y, before the floor."""
        line = self.intercept + self.slope * predictor(self.formula, maf)
        return self.smearing * np.exp(line) if is_logged(self.formula) else line

    def __call__(self, maf: Floats) -> Floats:
        return np.sqrt(np.maximum(self.squared(maf), self.floor))


class Regression:
    """One unweighted least-squares line through rows of `effects`, with what is needed to judge it."""

    def __init__(self, formula: str, rows: pd.DataFrame) -> None:
        self.formula, self.rows, self.n = formula, rows, len(rows)
        x = predictor(formula, rows["maf"].to_numpy())
        self.response = np.log(rows["y"].to_numpy()) if is_logged(formula) else rows["y"].to_numpy()
        # Unlike a general solver, this closed form stays accurate when a power of f spans many orders of magnitude.
        centred = x - x.mean()
        self.slope = float(centred @ self.response / (centred @ centred))
        self.intercept = float(self.response.mean() - self.slope * x.mean())
        self.fitted = self.intercept + self.slope * x
        self.residuals = self.response - self.fitted
        self.leverage = 1 / self.n + centred**2 / (centred @ centred)
        self.sigma = float(np.sqrt(self.residuals @ self.residuals / (self.n - 2)))

    @np.errstate(divide="ignore", invalid="ignore")  # a perfect fit, or a point that alone sets the slope
    def standardised(self) -> Floats:
        """Return the residuals in units of their own standard deviations."""
        return self.residuals / (self.sigma * np.sqrt(1 - self.leverage))

    @np.errstate(divide="ignore", invalid="ignore")
    def cooks_distance(self) -> pd.Series:
        """Return how far each row moves the line."""
        return pd.Series(self.standardised() ** 2 * self.leverage / (2 * (1 - self.leverage)), self.rows.index)

    @np.errstate(divide="ignore", invalid="ignore")
    def summary(self) -> dict[str, object]:
        """Return the line and its criteria."""
        n, total = self.n, self.n * self.response.var()
        unexplained = self.residuals @ self.residuals
        # With the Jacobian this is a density of Y on either scale, which R2 on Y and on log Y are not.
        jacobian = self.response.sum() if is_logged(self.formula) else 0.0
        return {
            "formula": self.formula,
            "n": n,
            "intercept": self.intercept,
            "slope": self.slope,
            "r2": 1 - unexplained / total,
            "adj_r2": 1 - unexplained / total * (n - 1) / (n - 2),
            "cv_r2": 1 - np.sum((self.residuals / (1 - self.leverage)) ** 2) / total,
            "likelihood": -n / 2 * (np.log(2 * np.pi * unexplained / n) + 1) - jacobian,
            "sigma": self.sigma,
        }


def candidate_table(rows: pd.DataFrame, formulas: Sequence[str]) -> pd.DataFrame:
    """Fit every formula, and return a row for each, indexed by its id from 1."""
    lines = [Regression(formula, rows).summary() for formula in formulas]
    return pd.DataFrame(lines, index=pd.RangeIndex(1, len(lines) + 1, name="model"))
