"""The steps of training B: check the hits, choose the methods, find outliers, and allow for the winner's curse."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.base.checks import FINITE, FRACTION, POSITIVE, Range
from hiervar.base.errors import InputError
from hiervar.glow.arguments import per_variant
from hiervar.glow.effect_lines import POWER_LAW, Curve, Regression, candidate_table, effects, is_logged
from hiervar.glow.winners_curse import critical_z, fit_selected
from hiervar.stats.tails import SMALLEST_P, chi2_from_log_p

_P_VALUE = Range("at least 0 and below 1", lambda x: (x >= 0) & (x < 1))
_THRESHOLD = Range("a p-value between 0 and 1, auto or none", lambda x: (x > 0) & (x < 1))
_NEEDS = {"beta": "a beta other than 0", "pvalue": "a p-value and a sample size"}
_ENOUGH = "3 or more variants of different frequency"
_ADVISED_ROWS, _ADVISED_SAMPLE, _LARGE_BETA = 50, 500, 2.0
_USUAL_THRESHOLDS = (1e-12, 1e-11, 1e-10, 1e-9, 5e-9, 1e-8, 5e-8, 1e-7, 5e-7, 1e-6, 2.5e-6, 5e-6, 1e-5, 5e-5, 1e-4)
_EVIDENT_ROWS, _EVIDENT_SHARE = 10, 0.98  # a compiled table often has a few strays from a looser study


def checked_hits(
    maf: ArrayLike,
    beta: ArrayLike | None,
    se: ArrayLike | None,
    p: ArrayLike | None,
    neg_log10_p: ArrayLike | None,
    n: ArrayLike | None,
    notes: list[str],
) -> pd.DataFrame:
    """Return `maf`, `beta`, `se`, `z` and `n`, NaN where unknown, and add to `notes` what was changed."""
    q = per_variant("maf", maf, FRACTION)
    if folded := int((q > 0.5).sum()):
        notes.append(f"Frequencies above 0.5 were folded to 1 - q: {folded:,} of {len(q):,}.")
    if p is not None and neg_log10_p is not None:
        raise InputError("Give p or neg_log10_p, not both.")
    beta = per_variant("beta", beta, FINITE, len(q), missing=True)
    se = per_variant("se", se, POSITIVE, len(q), missing=True)
    n = per_variant("n", n, POSITIVE, len(q), missing=True)
    if neg_log10_p is None:
        log_p = np.log(np.maximum(per_variant("p", p, _P_VALUE, len(q), missing=True), SMALLEST_P))
    else:
        log_p = -np.log(10) * per_variant("neg_log10_p", neg_log10_p, POSITIVE, len(q), missing=True)
    z = np.where(np.isnan(log_p), np.abs(beta) / se, np.sqrt(chi2_from_log_p(log_p)))
    return pd.DataFrame({"maf": np.minimum(q, 1 - q), "beta": beta, "se": se, "z": z, "n": n})


def methods_to_fit(hits: pd.DataFrame, method: str, trait: str | None) -> list[str]:
    """Return "beta", "pvalue" or both, or say what the data lack."""
    possible = [name for name in _NEEDS if _can_fit(effects(hits, name))]
    if method != "auto":
        wanted = list(_NEEDS) if method == "both" else [method]
    elif trait == "mixed" or (trait is None and "pvalue" in possible):
        wanted = ["pvalue"]
    else:
        wanted = possible
    if not wanted:
        raise InputError(f"Training needs {_ENOUGH}, with {' or '.join(_NEEDS.values())}.")
    if trait == "mixed" and "beta" in wanted:
        raise InputError("Betas of mixed traits have no common unit. Keep one type of trait, or use the pvalue method.")
    for name in wanted:
        if name not in possible:
            found = f"{len(effects(hits, name))} such rows of {len(hits):,}"
            raise InputError(f"The {name} method needs {_ENOUGH}, each with {_NEEDS[name]}, and found {found}.")
    return wanted


def _can_fit(rows: pd.DataFrame) -> bool:
    return len(rows) >= 3 and not np.allclose(rows["maf"], rows["maf"].iloc[0], rtol=1e-9, atol=0)


def best_candidate(rows: pd.DataFrame, formulas: Sequence[str], criterion: str) -> tuple[int, float]:
    """Return the id with the highest criterion, which is the lowest such id on a tie, and that value."""
    merits = candidate_table(rows, formulas)[criterion].fillna(-np.inf)
    return int(merits.idxmax()), merits.max()


def find_outliers(
    hits: pd.DataFrame, method: str, formula: str, kind: str, cook: float, implausible: Sequence[tuple[float, float]]
) -> list[tuple[int, str]]:
    """Return the row and the reason for each finding. Cook's distance is measured in `formula`, against `cook` / n."""
    rows = effects(hits, method, keep_zeros=not is_logged(formula))
    found = []
    if kind in ("statistical", "both"):
        distance = Regression(formula, rows).cooks_distance()
        far = distance[distance > cook / len(rows)]
        found += [(row, f"{method}: Cook's distance is {d:.3g} in {formula}") for row, d in far.items()]
    if kind in ("biological", "both"):
        for maf, squared in implausible:
            reason = f"{method}: the squared effect exceeds {squared:g} at a frequency above {maf:g}"
            found += [(row, reason) for row in rows.index[(rows["maf"] > maf) & (rows["y"] > squared)]]
    return found


def threshold_to_use(
    hits: pd.DataFrame, threshold: float | str | None, criterion: str, notes: list[str]
) -> float | None:
    """Return the p-value at which the hits were selected, if the fit should allow for one."""
    if threshold is None:
        return None
    if threshold != "auto":
        _THRESHOLD.check_one("threshold", threshold)
        return float(threshold)
    z = hits["z"].dropna()
    if z.empty:
        notes.append("Without p-values or standard errors, the winner's curse can be neither seen nor corrected.")
    passed = [level for level in _USUAL_THRESHOLDS if (z >= critical_z(level)).mean() >= _EVIDENT_SHARE]
    if len(z) < _EVIDENT_ROWS or not passed:
        return None
    evident = min(passed)
    if criterion == "likelihood":
        notes.append(f"The hits look selected at p < {evident:g}, so the curve is corrected for the winner's curse.")
        return evident
    notes.append(f"The hits look selected at p < {evident:g}, which inflates B. Declare the threshold to correct it.")
    return None


def fit_curve(
    rows: pd.DataFrame, formula: str, model: int, threshold: float | None, retransform: bool
) -> tuple[Curve, pd.DataFrame]:
    """Return one method's curve, given its best candidate, and the rows that it rests on."""
    if threshold is not None:
        rows = rows[rows["z"] >= critical_z(threshold)]
        if not _can_fit(rows):
            raise InputError(
                f"Correcting for the winner's curse needs {_ENOUGH} with p below {threshold:g}, and found {len(rows)}. "
                "Check the threshold, and give p-values or standard errors."
            )
        return Curve(POWER_LAW, *fit_selected(rows, threshold), model, threshold=threshold), rows
    line = Regression(formula, rows)
    if is_logged(formula):
        smearing = float(np.exp(line.residuals).mean()) if retransform else 1.0
        return Curve(formula, line.intercept, line.slope, model, smearing), rows
    # A tenth of the smallest effect seen, since a B of 0 would rule a variant out.
    return Curve(formula, line.intercept, line.slope, model, floor=float(rows["y"].min()) / 100), rows


def advice(hits: pd.DataFrame, n_fitted: int) -> list[str]:
    """Return what makes this training set doubtful."""
    notes = []
    if left_out := len(hits) - n_fitted:
        notes.append(f"Rows left out as incomplete, zero or not significant: {left_out:,} of {len(hits):,}.")
    if n_fitted < _ADVISED_ROWS:
        notes.append(f"The curve rests on {n_fitted} variants; {_ADVISED_ROWS} or more are advised, and 20 at least.")
    if small := int((hits["n"] < _ADVISED_SAMPLE).sum()):
        notes.append(f"Rows from fewer than {_ADVISED_SAMPLE} people: {small:,}.")
    if large := int((hits["beta"].abs() > _LARGE_BETA).sum()):
        remedy = "Check their units, and that none is an odds ratio."
        notes.append(f"Rows with |beta| above {_LARGE_BETA:g}: {large:,}. {remedy}")
    return notes
