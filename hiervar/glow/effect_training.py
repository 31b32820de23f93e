"""Choose the methods and fit one curve for each, allowing for the winner's curse."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri

from hiervar.base.arrays import Floats
from hiervar.base.checks import Range
from hiervar.base.errors import InputError
from hiervar.glow.effect_lines import (
    POWER_LAW,
    Curve,
    Regression,
    best_model,
    can_fit,
    candidate_table,
    effects,
    is_logged,
    points,
)

_NEEDS = {"beta": "a beta other than 0", "pvalue": "a p-value and a sample size"}
_ADVISED_ROWS, _ADVISED_SAMPLE, _LARGE_BETA = 50, 500, 2.0

_THRESHOLD = Range("a p-value between 0 and 1, auto or none", lambda x: (x > 0) & (x < 1))
_USUAL_THRESHOLDS = (1e-12, 1e-11, 1e-10, 1e-9, 5e-9, 1e-8, 5e-8, 1e-7, 5e-7, 1e-6, 2.5e-6, 5e-6, 1e-5, 5e-5, 1e-4)
_EVIDENT_ROWS, _EVIDENT_SHARE = 10, 0.98  # a compiled table often has a few strays from a looser study
_SLOPES = (-3.0, 3.0)


def methods_to_fit(hits: pd.DataFrame, method: str, trait: str | None) -> list[str]:
    """Return "beta", "pvalue" or both, or say what the data lack."""
    possible = [name for name in _NEEDS if can_fit(effects(hits, name))]
    if method != "auto":
        wanted = list(_NEEDS) if method == "both" else [method]
    elif trait == "mixed" or (trait is None and "pvalue" in possible):
        wanted = ["pvalue"]
    elif not (wanted := possible):
        raise InputError(
            f"Training needs 3 or more variants of different frequency, with {' or '.join(_NEEDS.values())}."
        )
    if trait == "mixed" and "beta" in wanted:
        raise InputError("Betas of mixed traits have no common unit. Keep one type of trait, or use the pvalue method.")
    for name in wanted:
        if name not in possible:
            raise InputError(
                f"The {name} method needs 3 or more variants of different frequency, each with {_NEEDS[name]}, "
                f"and found {len(effects(hits, name))} such rows of {len(hits):,}."
            )
    return wanted


def threshold_to_use(
    hits: pd.DataFrame, threshold: float | str | None, criterion: str, notes: list[str]
) -> float | None:
    """Return the p-value at which the hits were selected, if the fit should allow for one."""
    if threshold is None:
        return None
    if threshold != "auto":
        _THRESHOLD.check_one("threshold", threshold)
        return float(threshold)
    if hits["z"].isna().all():
        notes.append("Without p-values or standard errors, the winner's curse can be neither seen nor corrected.")
    if (evident := evident_threshold(hits["z"])) is None:
        return None
    if criterion == "likelihood":
        notes.append(f"The hits look selected at p < {evident:g}, so the curve is corrected for the winner's curse.")
        return evident
    notes.append(f"The hits look selected at p < {evident:g}, which inflates B. Declare the threshold to correct it.")
    return None


def fit_curve(
    rows: pd.DataFrame, formulas: Sequence[str], criterion: str, threshold: float | None, *, retransform: bool
) -> tuple[Curve, pd.DataFrame]:
    """Return one method's curve, and the rows that it rests on."""
    model = best_model(candidate_table(*points(rows), formulas), criterion)
    if threshold is not None:
        rows = significant(rows, threshold)
        return Curve(POWER_LAW, *fit_selected(rows, threshold), model, threshold=threshold), rows
    line = Regression(formulas[model - 1], *points(rows))
    if is_logged(line.formula):
        smearing = float(np.exp(line.residuals).mean()) if retransform else 1.0
        return Curve(line.formula, line.intercept, line.slope, model, smearing), rows
    # A tenth of the smallest effect seen, since a B of 0 would rule a variant out.
    return Curve(line.formula, line.intercept, line.slope, model, floor=float(rows["y"].min()) / 100), rows


def advice(hits: pd.DataFrame, n_fitted: int) -> list[str]:
    """Return what makes this training set doubtful."""
    notes = []
    if n_fitted < _ADVISED_ROWS:
        notes.append(f"The curve rests on {n_fitted} variants; {_ADVISED_ROWS} or more are advised, and 20 at least.")
    if small := int((hits["n"] < _ADVISED_SAMPLE).sum()):
        notes.append(f"Rows from fewer than {_ADVISED_SAMPLE} people: {small:,}.")
    if large := int((hits["beta"].abs() > _LARGE_BETA).sum()):
        notes.append(
            f"Rows with |beta| above {_LARGE_BETA:g}: {large:,}. Check their units, and that none is an odds ratio."
        )
    return notes


def _critical_z(threshold: float) -> float:
    return float(-ndtri(threshold / 2)) * (1 - 1e-9)  # so that a p-value rounded to the threshold passes it


def evident_threshold(z: pd.Series) -> float | None:
    """Return the strictest usual threshold that nearly all rows pass, if there is one."""
    if len(z := z.dropna()) < _EVIDENT_ROWS:
        return None
    return next((level for level in _USUAL_THRESHOLDS if (z >= _critical_z(level)).mean() >= _EVIDENT_SHARE), None)


def significant(rows: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """Return the effects that pass the threshold."""
    return rows[rows["z"] >= _critical_z(threshold)]


def fit_selected(rows: pd.DataFrame, threshold: float) -> tuple[float, float]:
    """Return log tau^2 and gamma in B^2 = tau^2 f^gamma, for normal effects seen only when significant."""
    if not can_fit(rows):
        raise InputError(
            f"Correcting for the winner's curse needs 3 or more variants of different frequency with p below "
            f"{threshold:g}, and found {len(rows)}. Check the threshold, and give p-values or standard errors."
        )
    log_f = np.log(rows["maf"] * (1 - rows["maf"])).to_numpy()
    design = np.column_stack([np.ones(len(rows)), log_f - log_f.mean()])
    squared, noise = rows["y"].to_numpy(), rows["se"].to_numpy() ** 2
    cut = _critical_z(threshold) * np.sqrt(noise)

    def cost(line: Floats) -> float:
        variance = np.exp(design @ line) + noise
        return float(np.mean(np.log(variance) / 2 + squared / (2 * variance) + log_ndtr(-cut / np.sqrt(variance))))

    # The likelihood is flat where B is far below the noise, so start above, at the uncorrected size.
    start = np.linalg.lstsq(design, np.log(squared))[0]
    bounds = [(start[0] - 20, start[0] + 20), _SLOPES]
    level, slope = minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-8}).x
    if np.max(np.exp(design @ [level, slope]) / noise) < 1e-3:
        raise InputError(
            f"The hits pass p < {threshold:g} no more widely than chance alone would, so they show no effect size. "
            "Add hits, or turn the correction off with --threshold none (threshold=None in Python)."
        )
    return float(level - slope * log_f.mean()), float(slope)
