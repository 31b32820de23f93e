"""Each person's risk given the status of the relatives before them, under the liability threshold model.

The product of these risks is the likelihood of the whole study, so relatives can be treated as independent people with
other risks and other doses (Bonney 1986). A mixed model's fitted risks will not do for that: each holds the person's
own status, and quasi-likelihood understates how alike relatives are.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csc_array, diags_array
from scipy.special import log_ndtr, ndtri

from hiervar.base.arrays import Floats, kernel
from hiervar.null.family import NullModel
from hiervar.null.relatives import LARGEST_HERITABILITY, WHOLE_FAMILY, Neighbourhoods, Relatives, condition

LARGEST_DEVIATE = 7.0
_LOG_ROOT_2_PI = 0.5 * math.log(2 * math.pi)


def regressive_logistic(unrelated: NullModel, relatives: Relatives) -> tuple[Floats, csc_array, float]:
    """Return each person's log odds given earlier relatives, the filter of doses, and the liability's heritability.

    The filter is the derivative of those log odds by everyone's log odds in the population. It gives a carrier's later
    relatives a negative dose, since what an allele explains of the carrier's status says nothing about them.
    """
    y, near = unrelated.y, relatives.near
    mean = np.clip(ndtri(unrelated.mu), -LARGEST_DEVIATE, LARGEST_DEVIATE)
    related = near.people[near.starts[1:] - 1]
    weights, deviate, sd = np.empty(len(near.people)), mean.copy(), np.ones(len(y))

    def loss(heritability: float) -> float:
        _predict(near, heritability, y, mean, weights, deviate, sd)
        # The second term is a weak prior, so that a few families cannot rule out that relatives are alike.
        return -log_ndtr(((2 * y - 1) * deviate)[related]).sum() - math.log(heritability * (1 - heritability))

    heritability = float(minimize_scalar(loss, bounds=(0.01, LARGEST_HERITABILITY), options={"xatol": 0.01}).x)
    loss(heritability)
    eta = unrelated.eta.copy()
    eta[related] = log_ndtr(deviate[related]) - log_ndtr(-deviate[related])
    doses = diags_array(_logit_slope(deviate) / sd) @ relatives.filter(weights) @ diags_array(1 / _logit_slope(mean))
    return eta, csc_array(doses), heritability


def _logit_slope(deviate: Floats) -> Floats:
    return np.exp(-(deviate**2) / 2 - _LOG_ROOT_2_PI - log_ndtr(deviate) - log_ndtr(-deviate))


@kernel
def _predict(
    near: Neighbourhoods, heritability: float, y: Floats, mean: Floats, weights: Floats, deviate: Floats, sd: Floats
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
        sign = 2 * y[person] - 1
        toward = sign * deviate[person]
        hazard = math.exp(-(toward**2) / 2 - _LOG_ROOT_2_PI) / (0.5 * math.erfc(-toward / math.sqrt(2)))
        lost = hazard * (hazard + toward)  # the share of the variance
        own[person] += variance * (1 - lost) / lost
        measured[person] = expected + sign * sd[person] * hazard / lost
