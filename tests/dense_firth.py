"""A naive Firth regression, which visits everyone, refits every covariate and shares no code with the package."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import chi2


def _penalised(design, y, offset, theta):
    """Return the penalised log-likelihood, its gradient, and a matrix by which to scale steps."""
    eta = offset + design @ theta
    mu, weights = expit(eta), expit(eta) * expit(-eta)
    information = design.T @ (design * weights[:, None])
    hat = weights * ((design @ np.linalg.inv(information)) * design).sum(axis=1)
    value = (y * eta - np.logaddexp(0, eta)).sum() + np.linalg.slogdet(information)[1] / 2
    return value, design.T @ (y - mu + hat * (0.5 - mu)), design.T @ (design * (weights * (1 + hat))[:, None])


def _fit(design, y, offset, theta, free):
    theta = theta.copy()
    for _ in range(1000):
        value, gradient, scale = _penalised(design, y, offset, theta)
        step = np.linalg.solve(scale[:free, :free], gradient[:free])
        if step @ gradient[:free] < 1e-9:
            return theta, value
        theta[:free] += step / max(1, np.abs(design[:, :free] @ step).max())
    raise AssertionError("The dense fit did not converge.")


def firth_log_odds(y, carrier, covariates, offset=0.0):
    """Return the carriers' log odds ratio and its 95% profile-likelihood limits."""
    design = np.column_stack([np.ones(len(y)), covariates, carrier]).astype(float)
    size = design.shape[1]
    best, peak = _fit(design, y, offset, np.zeros(size), size)

    def above_level(beta):
        return _fit(design, y, offset, np.append(best[:-1], beta), size - 1)[1] - peak + chi2.ppf(0.95, 1) / 2

    def limit(step):
        while above_level(best[-1] + step) > 0:
            step *= 2
        return brentq(above_level, best[-1], best[-1] + step, xtol=1e-4)

    return np.array([best[-1], limit(-0.5), limit(0.5)])
