"""Effect size against frequency, from hits that were published because they were significant."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri

from hiervar.arrays import Floats
from hiervar.errors import InputError
from hiervar.glow.hits import can_fit

_USUAL_THRESHOLDS = (1e-12, 1e-11, 1e-10, 1e-9, 5e-9, 1e-8, 5e-8, 1e-7, 5e-7, 1e-6, 2.5e-6, 5e-6, 1e-5, 5e-5, 1e-4)
_EVIDENT_ROWS, _EVIDENT_SHARE = 10, 0.98  # a compiled table often has a few strays from a looser study
_SLOPES = (-3.0, 3.0)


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
