"""Time to an event, by Cox's regression.

Given the baseline hazard, the likelihood is that of Poisson counts whose means are each person's expected events. So
`Cox` fits the null model, and all that follows it is `Poisson`, which needs only the carriers.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hiervar.base.arrays import Bools, Floats
from hiervar.base.errors import InputError
from hiervar.core.result_columns import SURVIVAL
from hiervar.null.family import POISSON, Family, NullModel, PerfectFitError
from hiervar.null.liability import regressive_hazards
from hiervar.null.newton import ETA_LIMIT, cross_products, maximise, orthonormal_under
from hiervar.null.relatives import Relatives
from hiervar.null.risk_sets import FollowUp, PartialInformation, RiskSets

NO_INFORMATION = 1e-9  # the share of a covariate's variance within risk sets, below which time alone tells its value


class Poisson(Family):
    """Events, given an offset that holds the log of the baseline hazard over each person's time at risk."""

    name, kernel_code, carrier_statistic = SURVIVAL, POISSON, "events"
    typical_effect = bayes_factor_sd = 1.0

    def regress(self, y: Floats, design: Floats, offset: Floats) -> NullModel:
        def derivatives(eta: Floats) -> tuple[Floats, Floats]:
            mu = self.mean(eta)
            return y - mu, cross_products(design, mu)

        start = offset + np.log(y.sum() / self.mean(offset).sum())
        return self.at(y, design, maximise(design, start, derivatives, partial(self.log_likelihood, y)))

    def at(self, y: Floats, design: Floats, eta: Floats) -> NullModel:
        """Return the model with these logs of the expected events."""
        eta = np.maximum(eta, -ETA_LIMIT)
        mu = self.mean(eta)
        return NullModel(self, y, eta, mu, mu, y - mu, 1.0, orthonormal_under(mu, design))

    def check_varies(self, y: Floats) -> None:
        if not np.isin(y, (0, 1)).all():
            raise InputError(f"An event must be 0 or 1, but the trait holds {y[~np.isin(y, (0, 1))][0]:g}.")
        if not y.any():
            raise InputError("Nobody had the event, so nothing can be associated with it.")

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, ETA_LIMIT))

    def weights(self, mu: Floats, dispersion: float) -> Floats:
        return mu.copy()

    def log_likelihood(self, y: Floats, eta: Floats, dispersion: float = 1.0) -> float:
        return float(y @ np.minimum(eta, ETA_LIMIT) - self.mean(eta).sum())

    def draw(self, eta: Floats, dispersion: float, rng: np.random.Generator) -> Floats:
        """Draw the events in the time for which each person was seen to be at risk."""
        return rng.poisson(self.mean(eta)).astype(float)

    def scale(self, null: NullModel) -> dict[str, float]:
        # Beyond a half, more events only add information, which a share of cases would deny.
        return {"case_share": min(float(null.y.mean()), 0.5)}

    def given_relatives(self, unrelated: NullModel, relatives: Relatives) -> NullModel:
        eta, doses, heritability = regressive_hazards(unrelated, relatives)
        return replace(self.fit(unrelated.y, doses @ unrelated.basis, eta), filter=doses, genetic_variance=heritability)

    def groups(self, y: Floats) -> dict[str, Bools]:
        return {"case": y == 1, "control": y == 0}

    def among_carriers(self, y: Floats, mu: Floats, carriers: Floats) -> Floats:
        return (y @ carriers).astype(int)


@dataclass(frozen=True, eq=False)
class Cox(Poisson):
    """The events of people with this follow-up, under any baseline hazard."""

    follow_up: FollowUp

    def regress(self, y: Floats, design: Floats, offset: Floats) -> NullModel:
        sets = RiskSets.of(self.follow_up, y)
        covariates = _within_risk_sets(sets, design)
        eta: Floats = offset - offset.mean()
        if covariates.size:
            derivatives = partial(_derivatives, sets, y, covariates)
            eta = maximise(covariates, eta, derivatives, partial(_log_partial_likelihood, sets, y))
        hazard, total, mu = _breslow(sets, eta)
        censored = (y == 0) & (sets.last > sets.first)
        if censored.any() and mu[censored].sum() < 1e-6:
            raise PerfectFitError("tells everyone who had the event from everyone who did not")
        null = Poisson().at(y, design, np.log(np.maximum(mu, 1e-300)))
        overlap = np.append(0, np.cumsum(sets.events / total**2))
        basis = _score_basis(sets, covariates, hazard, total, null.mu)
        return replace(null, partial=PartialInformation(sets, basis, hazard, mu, overlap))


def _breslow(sets: RiskSets, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each person's relative hazard, their total at each time, and each person's expected events."""
    hazard = np.exp(eta - eta.max())
    total = sets.totals(hazard)
    return hazard, total, hazard * sets.while_at_risk(sets.events / total)


def _log_partial_likelihood(sets: RiskSets, y: Floats, eta: Floats) -> float:
    eta = eta - eta.max()
    total = sets.totals(np.exp(eta))
    return float(y @ eta - sets.events @ np.log(total)) if total.min() > 0 else -np.inf


def _derivatives(sets: RiskSets, y: Floats, covariates: Floats, eta: Floats) -> tuple[Floats, Floats]:
    # Hazards this far apart come only from a fit that runs away, and their sums would lose all their digits.
    if eta.max() - eta[y == 1].min() > ETA_LIMIT:
        raise PerfectFitError("tells the order of the events")
    hazard, total, mu = _breslow(sets, eta)
    return y - mu, _information(sets, covariates, hazard, total, mu)[0]


def _information(
    sets: RiskSets, covariates: Floats, hazard: Floats, total: Floats, mu: Floats
) -> tuple[Floats, Floats]:
    """Return the partial likelihood's information, and the covariates' means among those at risk at each time."""
    means = sets.totals(covariates * hazard[:, None]) / total[:, None]
    return cross_products(covariates, mu) - cross_products(means, sets.events.astype(float)), means


def _within_risk_sets(sets: RiskSets, design: Floats) -> Floats:
    """Return the directions of the design that vary among people at risk together. The baseline takes the others."""
    hazard, total, mu = _breslow(sets, np.zeros(len(design)))
    values, vectors = np.linalg.eigh(_information(sets, design, hazard, total, mu)[0])
    return design @ vectors[:, values > NO_INFORMATION * mu.mean()]


def _score_basis(sets: RiskSets, covariates: Floats, hazard: Floats, total: Floats, mu: Floats) -> Floats:
    information, means = _information(sets, covariates, hazard, total, mu)
    typical = sets.while_at_risk(means * (sets.events / total)[:, None]) * (hazard / mu)[:, None]
    values, vectors = np.linalg.eigh(information)
    # Under separation a direction has no information left, and the people who lie along it have no weight.
    kept = values > NO_INFORMATION * mu.mean()
    whitened = (covariates - typical) @ (vectors[:, kept] / np.sqrt(values[kept]))
    return np.column_stack([np.full(len(mu), sets.events.sum() ** -0.5), whitened])
