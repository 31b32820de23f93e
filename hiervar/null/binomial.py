"""Cases and controls, by logistic regression."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from hiervar.base.arrays import Bools, Floats
from hiervar.base.errors import InputError
from hiervar.core.result_columns import BINARY
from hiervar.null.family import LOGISTIC, Family, NullModel, PerfectFitError
from hiervar.null.liability import regressive_logistic
from hiervar.null.mixed import fit_mixed
from hiervar.null.newton import ETA_LIMIT, cross_products, maximise, orthonormal_under
from hiervar.null.relatives import Relatives


class Binomial(Family):
    name, kernel_code, carrier_statistic = BINARY, LOGISTIC, "case_carriers"
    typical_effect = bayes_factor_sd = 1.0

    def regress(self, y: Floats, design: Floats, offset: Floats) -> NullModel:
        if not np.isin(y, (0, 1)).all():
            raise InputError(f"A binary trait must be 0 or 1, but it holds {y[~np.isin(y, (0, 1))][0]:g}.")

        def derivatives(eta: Floats) -> tuple[Floats, Floats]:
            _, weights, residual = _logistic_moments(y, eta)
            return residual, cross_products(design, weights)

        start = offset - offset.mean() + np.log(y.mean() / (1 - y.mean()))
        eta = maximise(design, start, derivatives, partial(self.log_likelihood, y)).clip(-ETA_LIMIT, ETA_LIMIT)
        mu, weights, residual = _logistic_moments(y, eta)
        if np.abs(residual).max() < 1e-6:
            raise PerfectFitError("tells every case from every control")
        return NullModel(self, y, eta, mu, weights, residual, 1.0, orthonormal_under(weights, design))

    def mean(self, eta: Floats) -> Floats:
        return expit(eta)

    def weights(self, mu: Floats, dispersion: float) -> Floats:
        return mu * (1 - mu)

    def log_likelihood(self, y: Floats, eta: Floats, dispersion: float = 1.0) -> float:
        return -float(np.logaddexp(0, (1 - 2 * y) * eta).sum())

    def draw(self, eta: Floats, dispersion: float, rng: np.random.Generator) -> Floats:
        return (rng.random(eta.shape) < expit(eta)).astype(float)

    def scale(self, null: NullModel) -> dict[str, float]:
        return {"case_share": float(null.y.mean())}

    def given_relatives(self, unrelated: NullModel, relatives: Relatives) -> NullModel:
        eta, doses, heritability = regressive_logistic(unrelated, relatives)
        refit = self.fit(unrelated.y, doses @ unrelated.basis, eta)
        return replace(refit, filter=doses, genetic_variance=heritability, mixed=fit_mixed(unrelated, relatives))

    def groups(self, y: Floats) -> dict[str, Bools]:
        return {"case": y == 1, "control": y == 0}

    def among_carriers(self, y: Floats, mu: Floats, carriers: Floats) -> Floats:
        return (y @ carriers).astype(int)


def _logistic_moments(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the variance and the residual, none of them formed as 1 - mu."""
    mu, complement = expit(eta), expit(-eta)
    return mu, mu * complement, np.where(y == 1, complement, -mu)
