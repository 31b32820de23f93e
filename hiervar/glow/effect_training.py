"""Choose the methods, and fit one curve for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.glow.curves import POWER_LAW, Curve, Regression, best_model, candidate_table, is_logged
from hiervar.glow.hits import can_fit, effects, points
from hiervar.glow.winners_curse import evident_threshold, fit_selected, significant

_NEEDS = {"beta": "a beta other than 0", "pvalue": "a p-value and a sample size"}
_ADVISED_ROWS, _ADVISED_SAMPLE, _LARGE_BETA = 50, 500, 2.0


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
    if threshold != "auto":
        if threshold is not None and (isinstance(threshold, str) or not 0 < threshold < 1):
            raise InputError(f"threshold must be a p-value between 0 and 1, auto or none, but is {threshold!r}.")
        return threshold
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
