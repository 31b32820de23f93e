"""Published hits, the lines that relate their squared effects Y to frequency, and the outliers from those lines.

The minor allele frequency is q, and f is q(1-q).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.base.arrays import Floats
from hiervar.base.checks import FINITE, FRACTION, POSITIVE, Range
from hiervar.base.errors import InputError
from hiervar.glow.arguments import per_variant

FORMULAS = tuple(f"{response} ~ {x}" for response in ("Y", "log(Y)") for x in ("q", "f", "log(q)", "log(f)"))
POWER_LAW = "log(Y) ~ log(f)"
CRITERIA = ("likelihood", "r2", "adj_r2", "cv_r2")
FEWEST_ROWS = 3
_FORMULA = re.compile(r"(Y|log\(Y\))~(?:log\(([qf])\)|([qf])(?:\^(-?[0-9]*\.?[0-9]+))?)")

COLUMNS = ("maf", "beta", "se", "z", "n")
_P_VALUE = Range("at least 0 and below 1", lambda x: (x >= 0) & (x < 1))

SCREENS = ("none", "statistical", "biological", "both")
COOK_LIMIT = 4.0  # over the number of rows
IMPLAUSIBLE = ((0.05, 10.0),)  # a frequency and a squared effect that no variant should both exceed


def is_logged(formula: str) -> bool:
    """Say whether the formula's response is log Y."""
    return formula.lstrip().startswith("log")


def predictor(formula: str, maf: Floats) -> Floats:
    """Return the right-hand side of a formula at these frequencies."""
    if not (parts := _FORMULA.fullmatch(formula.replace(" ", ""))):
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
    """One unweighted least-squares line, with what is needed to judge it."""

    def __init__(self, formula: str, maf: Floats, squared: Floats) -> None:
        x = predictor(formula, maf)
        self.formula, self.n = formula, len(maf)
        self.response = np.log(squared) if is_logged(formula) else squared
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
    def cooks_distance(self) -> Floats:
        """Return how far each row moves the line."""
        return self.standardised() ** 2 * self.leverage / (2 * (1 - self.leverage))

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


def candidate_table(maf: Floats, squared: Floats, formulas: Sequence[str]) -> pd.DataFrame:
    """Fit every formula, and return a row for each, indexed by its id from 1."""
    rows = [Regression(formula, maf, squared).summary() for formula in formulas]
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1, name="model"))


def best_model(candidates: pd.DataFrame, criterion: str) -> int:
    """Return the id with the highest criterion, and the lowest such id on a tie."""
    return int(candidates[criterion].fillna(-np.inf).idxmax())


def checked_hits(
    maf: ArrayLike,
    beta: ArrayLike | None,
    se: ArrayLike | None,
    p: ArrayLike | None,
    neg_log10_p: ArrayLike | None,
    n: ArrayLike | None,
    notes: list[str],
) -> pd.DataFrame:
    """Return the columns of `COLUMNS`, NaN where unknown, and add to `notes` what was changed."""
    from hiervar.stats.tails import SMALLEST_P, chi2_from_log_p

    q = per_variant("maf", maf, FRACTION)
    if folded := int((q > 0.5).sum()):
        notes.append(f"Frequencies above 0.5 were folded to 1 - q: {folded:,} of {len(q):,}.")
    if p is not None and neg_log10_p is not None:
        raise InputError("Give p or neg_log10_p, not both.")
    effect = per_variant("beta", beta, FINITE, len(q), missing=True)
    error = per_variant("se", se, POSITIVE, len(q), missing=True)
    size = per_variant("n", n, POSITIVE, len(q), missing=True)
    if neg_log10_p is None:
        log_p = np.log(np.maximum(per_variant("p", p, _P_VALUE, len(q), missing=True), SMALLEST_P))
    else:
        log_p = -np.log(10) * per_variant("neg_log10_p", neg_log10_p, POSITIVE, len(q), missing=True)
    z = np.where(np.isnan(log_p), np.abs(effect) / error, np.sqrt(chi2_from_log_p(log_p)))
    return pd.DataFrame(dict(zip(COLUMNS, (np.minimum(q, 1 - q), effect, error, z, size), strict=True)))


def effects(hits: pd.DataFrame, method: str, *, keep_zeros: bool = False) -> pd.DataFrame:
    """Return `maf`, the squared effect `y`, its `se` and `z`, for the rows that a method can use."""
    if method == "beta":
        size, se = hits["beta"], hits["se"].fillna(hits["beta"].abs() / hits["z"])
    else:
        se = 1 / np.sqrt(2 * hits["n"] * hits["maf"] * (1 - hits["maf"]))
        size = hits["z"] * se
    table = pd.DataFrame({"maf": hits["maf"], "y": size**2, "se": se, "z": hits["z"]})
    return table[np.isfinite(table["y"]) & ((table["y"] > 0) | keep_zeros)]


def can_fit(rows: pd.DataFrame) -> bool:
    """Say whether these effects determine a line."""
    return len(rows) >= FEWEST_ROWS and not np.allclose(rows["maf"], rows["maf"].iloc[0], rtol=1e-9, atol=0)


def points(rows: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return the frequencies and squared effects."""
    return rows["maf"].to_numpy(), rows["y"].to_numpy()


def find_outliers(
    hits: pd.DataFrame,
    method: str,
    formula: str,
    screen: str,
    cook_limit: float,
    implausible: Sequence[tuple[float, float]],
) -> list[tuple[int, str]]:
    """Return the row and the reason for each finding. `formula` is the line in which Cook's distance is measured."""
    rows, found = effects(hits, method, keep_zeros=not is_logged(formula)), []
    if screen in ("statistical", "both"):
        distance = pd.Series(Regression(formula, *points(rows)).cooks_distance(), rows.index)
        far = distance[distance > cook_limit / len(rows)]
        found += [(row, f"{method}: Cook's distance is {d:.3g} in {formula}") for row, d in far.items()]
    if screen in ("biological", "both"):
        for maf, squared in implausible:
            reason = f"{method}: the squared effect exceeds {squared:g} at a frequency above {maf:g}"
            found += [(row, reason) for row in rows.index[(rows["maf"] > maf) & (rows["y"] > squared)]]
    return found
