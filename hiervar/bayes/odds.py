"""From prior odds to belief: given a Bayes factor, or given only that a test was significant."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from hiervar.base.arrays import Floats
from hiervar.stats.arguments import checked


def posterior_odds(log10_bf: ArrayLike, prior_odds: ArrayLike) -> Floats:
    """Return the odds of an effect given the data. A prior probability P is prior odds of P / (1 - P)."""
    with np.errstate(over="ignore"):
        return np.exp(_log_odds(log10_bf, prior_odds))


def posterior_probability(log10_bf: ArrayLike, prior_odds: ArrayLike) -> Floats:
    """Return the probability of an effect given the data."""
    return expit(_log_odds(log10_bf, prior_odds))


def bfdp(log10_bf: ArrayLike, prior_odds: ArrayLike) -> Floats:
    """Return the Bayesian false discovery probability: that of no effect, given the data."""
    return expit(-_log_odds(log10_bf, prior_odds))


def fprp(alpha: ArrayLike, power: ArrayLike, prior_odds: ArrayLike) -> Floats:
    """Return the false positive report probability: that of no effect, given only that p <= alpha.

    Parameters
    ----------
    alpha : the level, or the observed p-value
    power : at that level
    prior_odds : of an effect
    """
    level, chance, odds = checked(alpha=alpha, power=power, prior_odds=prior_odds)
    return level / (level + odds * chance)


def significance_level(prior_odds: ArrayLike, posterior_odds: ArrayLike = 20.0, *, power: ArrayLike = 1.0) -> Floats:
    """Return the level at which a significant result has the posterior odds wanted, or 1 if any level does.

    Parameters
    ----------
    prior_odds, posterior_odds : of an effect, before and after a significant result
    power : at the level returned
    """
    before, after, chance = checked(prior_odds=prior_odds, posterior_odds=posterior_odds, power=power)
    return np.minimum(before * chance / after, 1.0)


def _log_odds(log10_bf: ArrayLike, prior_odds: ArrayLike) -> Floats:
    evidence, odds = checked(log10_bf=log10_bf, prior_odds=prior_odds)
    return evidence * np.log(10) + np.log(odds)
