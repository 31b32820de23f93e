"""Logistic regression with a lasso penalty, by coordinate descent on Newton's approximation (Friedman et al. 2010).

Cross-validating an ensemble takes tens of thousands of small fits, each of which starts from the one before.
"""

import numpy as np

from hiervar.base.arrays import Bools, Floats, inner_kernel, kernel

MOST_STEPS, MOST_SWEEPS = 100, 1000


def lasso_path(x: Floats, y: Bools, penalties: Floats, tolerance: float) -> Floats:
    """Return a row of the intercept and slopes for each penalty, which is on the mean log likelihood."""
    design, lines = np.column_stack([np.ones(len(y)), x]), np.zeros((len(penalties), x.shape[1] + 1))
    _fit_path(np.ascontiguousarray(design.T), y.astype(float), len(y) * penalties, tolerance, lines)
    return lines


@kernel
def _fit_path(columns: Floats, y: Floats, penalties: Floats, tolerance: float, lines: Floats) -> None:
    line = np.zeros(len(columns))
    for k, penalty in enumerate(penalties):
        for _ in range(MOST_STEPS):
            risk = 1 / (1 + np.exp(-(line @ columns)))
            # The floor keeps a step short where the groups are nearly separated.
            information = (columns * np.maximum(risk * (1 - risk), 1e-5)) @ columns.T
            if _descend(information, columns @ (y - risk), penalty, tolerance, line) < tolerance:
                break
        lines[k] = line


@inner_kernel
def _descend(information: Floats, score: Floats, penalty: float, tolerance: float, line: Floats) -> float:
    """Move the line to the peak of the penalised quadratic, and return the longest step that this took."""
    longest = 0.0
    for _ in range(MOST_SWEEPS):
        latest = 0.0
        for j in range(len(line)):
            pull = score[j] + information[j, j] * line[j]
            shrunk = np.sign(pull) * max(abs(pull) - penalty * (j > 0), 0.0)
            step = shrunk / max(information[j, j], 1e-300) - line[j]
            line[j] += step
            for other in range(len(line)):
                score[other] -= step * information[j, other]
            latest = max(latest, abs(step))
        longest = max(longest, latest)
        if latest < tolerance / 10:
            break
    return longest
