"""Each person's risk given the status of the relatives before them, under the liability threshold model.

The product of these risks is the likelihood of the whole study, so relatives can be treated as independent people with
other risks and other doses (Bonney 1986). A mixed model's fitted risks will not do for that: each holds the person's
own status, and quasi-likelihood understates how alike relatives are.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csc_array, diags_array
from scipy.special import log_ndtr, ndtri, ndtri_exp

from hiervar.base.arrays import Bools, Floats, kernel
from hiervar.null.family import NullModel
from hiervar.null.relatives import LARGEST_HERITABILITY, WHOLE_FAMILY, Neighbourhoods, Relatives, condition

LARGEST_DEVIATE = 7.0
_LOG_ROOT_2_PI = 0.5 * math.log(2 * math.pi)


def regressive_logistic(unrelated: NullModel, relatives: Relatives) -> tuple[Floats, csc_array, float]:
    """Return each person's log odds given earlier relatives, the filter of doses, and the liability's heritability.

    The filter is the derivative of those log odds by everyone's log odds in the population. It gives a carrier's later
    relatives a negative dose, since what an allele explains of the carrier's status says nothing about them.
    """
    mean = np.clip(ndtri(unrelated.mu), -LARGEST_DEVIATE, LARGEST_DEVIATE)
    return _regressive(unrelated, relatives, mean, _LOGIT, np.zeros(len(mean), bool))


def regressive_hazards(unrelated: NullModel, relatives: Relatives) -> tuple[Floats, csc_array, float]:
    """As `regressive_logistic`, for the log of each person's expected events.

    The threshold falls as the cumulative hazard grows, and the event comes when it meets the liability (Pedersen et al.
    2022). So an early event says more about a family than a late one.
    """
    mean = np.clip(-ndtri_exp(-unrelated.mu), -LARGEST_DEVIATE, LARGEST_DEVIATE)
    return _regressive(unrelated, relatives, mean, _LOG_HAZARD, unrelated.y == 1)


class _Link(NamedTuple):
    """A linear predictor as a function of the probit of risk, and its slope."""

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]


def _log_density(deviate: Floats) -> Floats:
    return -(deviate**2) / 2 - _LOG_ROOT_2_PI


_LOGIT = _Link(lambda x: log_ndtr(x) - log_ndtr(-x), lambda x: np.exp(_log_density(x) - log_ndtr(x) - log_ndtr(-x)))
_LOG_HAZARD = _Link(lambda x: np.log(-log_ndtr(-x)), lambda x: np.exp(_log_density(x) - log_ndtr(-x)) / -log_ndtr(-x))


def _regressive(
    unrelated: NullModel, relatives: Relatives, mean: Floats, link: _Link, timed: Bools
) -> tuple[Floats, csc_array, float]:
    """`mean` is each person's probit of risk. Those who are `timed` have a liability at the threshold, not beyond."""
    y, near = unrelated.y, relatives.near
    related = near.people[near.starts[1:] - 1]
    weights, deviate, sd = np.empty(len(near.people)), mean.copy(), np.ones(len(y))

    def loss(heritability: float) -> float:
        _predict(near, heritability, y, timed, mean, weights, deviate, sd)
        toward = ((2 * y - 1) * deviate)[related]
        log_chance = np.where(timed[related], _log_density(toward) - np.log(sd[related]), log_ndtr(toward))
        # The second term is a weak prior, so that a few families cannot rule out that relatives are alike.
        return -log_chance.sum() - math.log(heritability * (1 - heritability))

    heritability = float(minimize_scalar(loss, bounds=(0.01, LARGEST_HERITABILITY), options={"xatol": 0.01}).x)
    loss(heritability)
    eta = unrelated.eta.copy()
    eta[related] = link.value(deviate[related])
    doses = diags_array(link.slope(deviate) / sd) @ relatives.filter(weights) @ diags_array(1 / link.slope(mean))
    return eta, csc_array(doses), heritability


@kernel
def _predict(
    near: Neighbourhoods,
    heritability: float,
    y: Floats,
    timed: Bools,
    mean: Floats,
    weights: Floats,
    deviate: Floats,
    sd: Floats,
) -> None:
    """Fill the filter's `weights`, and each related person's probit of risk and SD of liability, given earlier ones.

    A status cuts the liability's distribution at the threshold. A noisy measurement of the liability that leaves the
    same mean and variance then stands in for it, which is the Pearson-Aitken approximation.
    """
    work, at = np.empty((2, WHOLE_FAMILY, WHOLE_FAMILY)), 0
    own, measured = np.full(len(y), 1 - heritability), np.zeros(len(y))
    for k in range(len(near.shared)):
        variance, at = condition(near, k, at, heritability, own, work, weights)
        person, expected = near.people[near.starts[k + 1] - 1], 0.0
        for entry in range(near.starts[k], near.starts[k + 1] - 1):
            expected -= weights[entry] * measured[near.people[entry]]
        sd[person] = math.sqrt(variance)
        deviate[person] = min(max((mean[person] + expected) / sd[person], -LARGEST_DEVIATE), LARGEST_DEVIATE)
        if timed[person]:
            measured[person] = expected - sd[person] * deviate[person]
            continue
        sign = 2 * y[person] - 1
        toward = sign * deviate[person]
        hazard = math.exp(-(toward**2) / 2 - _LOG_ROOT_2_PI) / (0.5 * math.erfc(-toward / math.sqrt(2)))
        lost = hazard * (hazard + toward)  # the share of the variance
        own[person] += variance * (1 - lost) / lost
        measured[person] = expected + sign * sd[person] * hazard / lost
