"""The ensemble of logistic regressions behind PI, on arrays: fit it, judge it and predict from it.

scikit-learn is imported only where it is used, so that a prediction never pays for it.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.special import expit

from hiervar.base.arrays import Bools, Floats
from hiervar.base.errors import InputError
from hiervar.stats.lasso import lasso_path

FEWEST_ROWS = 10
ROC_GRID = np.linspace(0, 1, 21) ** 2  # false positive rates, closest where curves bend most
_TRIAL_MODELS, _FOLDS = 10, 10
_PENALTY_PATH = np.geomspace(1, 1e-3, 16)  # shares of the least penalty that drops every feature


def ensemble_mean(coefficients: Floats, values: Floats, shift: float = 0.0) -> Floats:
    """Return the mean probability over the models, one at a time so that memory does not grow with their number."""
    total = np.zeros(len(values))
    for row in coefficients:
        total += expit(row[0] + shift + values @ row[1:])
    return total / len(coefficients)


def _stacked(known: Floats, background: Floats) -> tuple[Floats, Bools]:
    return np.vstack([known, background]), np.arange(len(known) + len(background)) < len(known)


def _glm(x: Floats, y: Bools) -> tuple[Floats, Bools]:
    """Return the coefficients, and which slopes have a Wald p below 0.05."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, y)
    line = np.r_[model.intercept_, model.coef_[0]]
    design = np.column_stack([np.ones(len(y)), x])
    fitted = expit(design @ line)
    variance = np.diag(np.linalg.pinv(design.T * (fitted * (1 - fitted)) @ design))
    return line, (line**2 > 3.841459 * variance)[1:]


@dataclass(frozen=True)
class Trainer:
    """Fits ensembles in one way, from one stream of random numbers."""

    method: str
    control_ratio: float
    rng: np.random.Generator

    def draws(self, n_cases: int, n_controls: int, models: int) -> list[list[int]]:
        """Return each model's controls."""
        size = min(max(round(self.control_ratio * n_cases), FEWEST_ROWS), n_controls)
        return [self.rng.choice(n_controls, size, replace=False).tolist() for _ in range(models)]

    def ensemble(
        self,
        known: Floats,
        background: Floats,
        draws: Sequence[Sequence[int]],
        penalties: Sequence[float] | None,
        notes: list[str],
    ) -> tuple[Floats, Floats]:
        """Return each model's coefficients, and the share of models that select each feature."""
        from sklearn.exceptions import ConvergenceWarning

        if not len(draws) or not all(len(rows) and min(rows) >= 0 and max(rows) < len(background) for rows in draws):
            raise InputError(f"control_rows must hold a list for each model, of rows from 0 to {len(background) - 1}.")
        if penalties is not None and (self.method != "lasso" or len(penalties) != len(draws) or min(penalties) <= 0):
            raise InputError("penalties go with the lasso, and must hold one positive number for each model.")
        lines, selected, separated = [], [], 0
        for k, rows in enumerate(draws):
            values, y = _stacked(known, background[list(rows)])
            centre = values.mean(axis=0)
            scale = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)
            x = (values - centre) / scale
            with warnings.catch_warnings(record=True) as complaints:
                warnings.simplefilter("always")
                if self.method == "glm":
                    line, kept = _glm(x, y)
                    diverged = any(issubclass(c.category, ConvergenceWarning | LinAlgWarning) for c in complaints)
                    separated += diverged or np.array_equal(line[0] + x @ line[1:] > 0, y)
                else:
                    penalty = self._penalty(x, y) if penalties is None else penalties[k]
                    line = lasso_path(x, y, np.array([penalty]), 1e-7)[0]
                    kept = line[1:] != 0
            lines.append(np.r_[line[0] - line[1:] @ (centre / scale), line[1:] / scale])
            selected.append(kept)
        if separated:
            notes.append(
                f"In {separated} of {len(draws)} models the features repeat one another or separate the cases "
                "completely, so the coefficients are unstable. Use the lasso."
            )
        return np.array(lines), np.mean(selected, axis=0)

    def _penalty(self, x: Floats, y: Bools) -> float:
        """Return the lasso penalty with the least cross-validated deviance."""
        from sklearn.model_selection import StratifiedKFold

        path = max(np.abs(x.T @ (y - y.mean())).max() / len(y), 1e-6) * _PENALTY_PATH
        n_folds = min(_FOLDS, int(y.sum()), int((~y).sum()))
        deviance = np.zeros(len(path))
        for train, test in StratifiedKFold(n_folds, shuffle=True, random_state=self.rng.integers(2**31)).split(x, y):
            lines = lasso_path(x[train], y[train], path, 1e-2)
            odds = lines[:, :1] + lines[:, 1:] @ x[test].T
            deviance += np.logaddexp(0, np.where(y[test], -odds, odds)).sum(axis=1)
        return float(path[deviance.argmin()])

    def held_out(
        self, known: Floats, background: Floats, share: float, models: int, notes: list[str]
    ) -> dict[str, Any] | None:
        """Return the performance of a small ensemble on variants that it never saw."""
        if not share:
            return None
        test_cases, cases = np.split(self.rng.permutation(known), [max(round(share * len(known)), 1)])
        test_controls, controls = np.split(self.rng.permutation(background), [max(round(share * len(background)), 1)])
        if len(test_cases) < FEWEST_ROWS:
            notes.append(f"The held-out AUC is rough: it rests on {len(test_cases)} of the cases.")
        draws = self.draws(len(cases), len(controls), min(models, _TRIAL_MODELS))
        return performance(self.ensemble(cases, controls, draws, None, [])[0], test_cases, test_controls)


def performance(coefficients: Floats, known: Floats, background: Floats) -> dict[str, Any]:
    """Return the AUC and the ROC curve, as true positive rates on `ROC_GRID`, of the ensemble and of each model."""
    from sklearn.metrics import roc_auc_score, roc_curve

    values, y = _stacked(known, background)
    scores = [ensemble_mean(coefficients, values), *(values @ line[1:] for line in coefficients)]
    areas = [float(roc_auc_score(y, score)) for score in scores]
    curves = [np.interp(ROC_GRID, *roc_curve(y, score)[:2]).round(3).tolist() for score in scores]
    return {"auc": areas[0], "roc": curves[0], "model_aucs": areas[1:], "model_rocs": curves[1:]}
