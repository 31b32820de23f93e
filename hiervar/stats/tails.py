"""Tail probabilities, the Cauchy combination and a hypergeometric normaliser, as logs so that nothing underflows."""

import math

import numpy as np
from numpy.polynomial.laguerre import laggauss
from scipy.special import betaln, gammaln, log_ndtr, logsumexp, ndtri, ndtri_exp, stdtr

from hiervar.base.arrays import Floats

Z_95 = float(ndtri(0.975))
SMALLEST_P = float(np.finfo(float).tiny)
# One p-value of 1, which discrete tests do give, would erase every signal from a Cauchy combination.
CAUCHY_CAP = 0.999
_NEAR_UNDERFLOW = 1e-280


def p_from_log(log_p: Floats | float) -> Floats:
    """Return p-values that are never 0."""
    return np.clip(np.exp(log_p), SMALLEST_P, 1)


def neg_log10(log_p: Floats) -> Floats:
    """Return -log10 p."""
    return np.abs(np.minimum(log_p, 0)) / math.log(10)


def chi2_log_p(statistic: Floats | float) -> Floats:
    """Return the log upper tail of chi-square with one degree of freedom."""
    return math.log(2) + log_ndtr(-np.sqrt(statistic))


def chi2_from_log_p(log_p: Floats | float) -> Floats:
    """Invert `chi2_log_p`."""
    return ndtri_exp(log_p - math.log(2)) ** 2


def t_log_p(t: Floats, degrees: int) -> Floats:
    """Return the two-sided log p-values of Student's t."""
    p = 2 * stdtr(degrees, -np.abs(t))
    log_p = np.log(np.maximum(p, _NEAR_UNDERFLOW))
    far = p < _NEAR_UNDERFLOW
    if far.any():
        # p is the incomplete beta function I_x(a, 1/2). With x^a taken out, a smooth Laguerre integral is left.
        a, log_x = degrees / 2, -np.log1p(t[far] ** 2 / degrees)
        nodes, weights = laggauss(8)
        integral = (weights / np.sqrt(-np.expm1(log_x[:, None] - nodes / a))).sum(axis=1)
        log_p[far] = a * log_x - math.log(a) - betaln(a, 0.5) + np.log(integral)
    return log_p


def cauchy_log_p(log_p: Floats, weights: Floats | None = None, *, cap: float = CAUCHY_CAP) -> float:
    """Combine log p-values by ACAT (Liu et al. 2019). Those that are NaN or have no weight are left out."""
    shares = [1.0] * len(log_p) if weights is None else weights.tolist()
    pairs = zip(log_p.tolist(), shares, strict=True)
    terms = [(value, share) for value, share in pairs if share > 0 and not math.isnan(value)]
    if len(terms) < 2:
        return terms[0][0] if terms else math.nan
    # The statistic is the mean of cot(pi p), held as a multiple of 1 / (the smallest p).
    smallest, statistic = min(terms)[0], 0.0
    for value, share in terms:
        capped = min(value, math.log(cap))
        p = max(math.exp(capped), _NEAR_UNDERFLOW)
        statistic += share * math.exp(smallest - capped) * p / math.tan(math.pi * p)
    statistic /= sum(share for _, share in terms)
    if smallest < math.log(_NEAR_UNDERFLOW):
        return smallest - math.log(math.pi * statistic)
    return math.log(math.atan2(math.exp(smallest), statistic) / math.pi)


def log_normaliser(carriers: int, cases: int, controls: int, nodes: Floats) -> Floats:
    """Return log E[exp(b a)] at each node b, where a is the number of these carriers that chance puts in cases."""
    in_cases = np.arange(max(0, carriers - controls), min(carriers, cases) + 1)
    in_controls = carriers - in_cases
    log_ways = -sum(gammaln(count + 1) for count in (in_cases, cases - in_cases, in_controls, controls - in_controls))
    return logsumexp(log_ways + nodes[:, None] * in_cases, axis=1) - logsumexp(log_ways)
