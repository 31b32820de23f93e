"""Wakefield's approximate Bayes factors, for when only summary statistics are known."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from hiervar.base.arrays import Floats
from hiervar.base.checks import broadcast
from hiervar.base.errors import InputError
from hiervar.base.text import counted
from hiervar.bayes.effect_prior import EffectPrior, check_effect_prior
from hiervar.stats.arguments import checked
from hiervar.stats.power import genotype_variance
from hiervar.stats.tails import chi2_from_log_p

WIDE_PRIOR = 0.3
FEW_CARRIERS_VARIANCE = 0.1  # about ten carriers expected in the smaller group
UNBALANCED_RATIO = 2


class ApproximationWarning(UserWarning):
    """A Bayes factor from summary statistics may be far from the exact one.

    It is given when three things meet: the prior's widest SD or fixed log odds ratio is above 0.3; the estimate's
    variance is above 0.1, as with about ten carriers expected in the smaller group; and one group is over twice the
    other, or the sizes are not given.
    """


def log10_bf_estimate(
    beta: ArrayLike,
    se: ArrayLike,
    prior: EffectPrior,
    *,
    cases: ArrayLike | None = None,
    controls: ArrayLike | None = None,
    binary: bool = True,
) -> Floats:
    """Return the approximate log10 Bayes factor from an estimate and its standard error.

    Parameters
    ----------
    beta, se : the log odds ratio, or a quantitative effect, and its standard error
    prior : of the effect, in the units of `beta`
    cases, controls, binary : these only decide whether to warn. Groups of unknown size count as unbalanced.
    """
    estimate, error = checked(beta=beta, se=se)
    result = check_effect_prior(prior).log10_bf(_log_bf, estimate, error**2)
    if binary:
        _warn_if_unreliable(result, error**2, prior, cases, controls)
    return result


def log10_bf_p(
    p: ArrayLike | None = None,
    *,
    prior: EffectPrior,
    frequency: ArrayLike,
    neg_log10_p: ArrayLike | None = None,
    cases: ArrayLike | None = None,
    controls: ArrayLike | None = None,
    people: ArrayLike | None = None,
    trait_sd: ArrayLike = 1.0,
    sign: ArrayLike | None = None,
    model: str = "additive",
) -> Floats:
    """Return the approximate log10 Bayes factor from a two-sided p-value, the sample size and the frequency.

    Parameters
    ----------
    p, neg_log10_p : one of the two
    prior : of the effect
    frequency : of the allele
    cases, controls : numbers of people, for a binary trait
    people, trait_sd : in their place, for a quantitative trait
    sign : any number with the sign of the observed effect. By default the effect lies the way that the prior expects.
        A prior from `EffectPrior.risk` needs it.
    model : that of the test: "additive", "dominant" or "recessive"
    """
    if (p is None) == (neg_log10_p is None):
        raise InputError("Give either p or neg_log10_p.")
    if (people is None) == (cases is None and controls is None):
        raise InputError("Give either cases and controls, for a binary trait, or people, for a quantitative one.")
    log_p = np.log(*checked(p_value=p)) if neg_log10_p is None else -np.log(10) * checked(neg_log10_p=neg_log10_p)[0]
    if people is None:
        q, n1, n0 = checked(frequency=frequency, cases=cases, controls=controls)
        variance = (1 / n1 + 1 / n0) / genotype_variance(q, model)
    else:
        q, n, spread = checked(frequency=frequency, people=people, trait_sd=trait_sd)
        variance = spread**2 / (n * genotype_variance(q, model))
    expected = check_effect_prior(prior).mean
    if prior.risk_only and sign is None:
        raise InputError("A p-value does not say whether the effect is harmful. Give its sign too.")
    side = expected if sign is None else checked(sign=sign)[0]
    z, v, side = broadcast(np.sqrt(chi2_from_log_p(log_p)), variance, side)
    # A missing sign matters only to a prior that has a direction.
    side = np.where(np.isnan(side) & (expected != 0), np.nan, np.where(side < 0, -1, 1))
    result = prior.log10_bf(_log_bf, side * z * np.sqrt(v), v)
    if people is None:
        _warn_if_unreliable(result, variance, prior, cases, controls)
    return result


def _log_bf(estimate: Floats, variance: Floats, mean: Floats, sd: Floats, risk_only: Floats) -> Floats:
    total = variance + sd**2
    log_bf = (np.log(variance / total) + estimate**2 / variance - (estimate - mean) ** 2 / total) / 2
    # Halving a centred normal multiplies the factor by the posterior chance of a positive effect over its prior chance.
    posterior_z = estimate * sd / np.sqrt(variance * total)
    return log_bf + risk_only * (log_ndtr(posterior_z) + np.log(2))


def _warn_if_unreliable(
    result: Floats, variance: Floats, prior: EffectPrior, cases: ArrayLike | None, controls: ArrayLike | None
) -> None:
    doubtful = ~np.isnan(result) & (prior.reach > WIDE_PRIOR) & (variance > FEW_CARRIERS_VARIANCE)
    groups = "groups that may be unbalanced"
    if cases is not None or controls is not None:
        _, n1, n0 = broadcast(result, *checked(cases=cases, controls=controls))
        doubtful = doubtful & (np.maximum(n1, n0) > UNBALANCED_RATIO * np.minimum(n1, n0))
        groups = "unbalanced groups"
    if doubtful.any():
        message = (
            f"For {counted(int(doubtful.sum()), 'variant')}, a wide prior meets few carriers and {groups}. A Bayes "
            "factor from summary statistics can then be off by orders of magnitude. Use the counts if you have them."
        )
        warnings.warn(message, ApproximationWarning, stacklevel=3)
