"""SKAT-O (Lee et al. 2012), with the exact distribution of its smallest p-value."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss

from hiervar.base.arrays import Floats
from hiervar.stats import chi2_mixture
from hiervar.stats.tails import chi2_log_p

# The share of the burden statistic in each of the statistics that compete.
RHO = np.array([0, 0.01, 0.04, 0.09, 0.25, 0.5, 1])
# Unless asked to be exact, the coarse rule serves for p-values above this.
COARSE_ABOVE = 1e-4


@dataclass(frozen=True)
class _Rule:
    """The contour's step, and Gauss-Legendre panels that narrow toward the end of the range."""

    step: float
    gauss: tuple[Floats, Floats]
    panel_width: float
    end_cuts: Floats


_FINE = _Rule(chi2_mixture.FINE_STEP, leggauss(12), 0.5, 1 - 0.25 ** np.arange(2, 10))
_COARSE = _Rule(chi2_mixture.COARSE_STEP, leggauss(4), 1.0, 1 - 0.25 ** np.arange(1, 4))
_PAIRS = np.triu_indices(len(RHO) - 1, 1)


def skato_log_p(score: Floats, covariance: Floats, *, exact: bool, burden_score: float | None = None) -> float:
    """Return the log p-value for weighted scores and their covariance. A `burden_score` stands in for their sum."""
    values, vectors = np.linalg.eigh(covariance)
    kept = values > chi2_mixture.NEGLIGIBLE_EIGENVALUE * values[-1]
    # The burden score is `loading` times the independent standard normals behind the scores.
    values, loading = values[kept], np.sqrt(values[kept]) * vectors.sum(axis=0)[kept]
    if len(values) == 1 or loading @ loading <= chi2_mixture.NEGLIGIBLE_EIGENVALUE * values[-1]:
        return chi2_mixture.mixture_log_p(float(score @ score), values)
    statistics = (1 - RHO) * (score @ score) + RHO * (score.sum() if burden_score is None else burden_score) ** 2
    skat, burden = np.diag(values), np.outer(loading, loading)
    between = [np.linalg.eigvalsh((1 - rho) * skat + rho * burden) for rho in RHO[1:-1]]
    spectra = [values, *between, np.array([loading @ loading])]
    if not exact and (log_p := _log_p(statistics, spectra, loading, _COARSE)) > math.log(COARSE_ABOVE):
        return log_p
    return _log_p(statistics, spectra, loading, _FINE)


def _log_p(statistics: Floats, spectra: list[Floats], loading: Floats, rule: _Rule) -> float:
    tests = list(zip(statistics.tolist(), spectra, strict=True))
    smallest = min(chi2_mixture.mixture_log_p(q, spectrum, step=rule.step) for q, spectrum in tests)
    if smallest > -1e-6:
        return smallest
    limits = np.array(
        [chi2_mixture.mixture_quantile(smallest, spectrum, start=q, step=rule.step) for q, spectrum in tests]
    )
    log_p = _log_chance_of_passing(limits, spectra[0], loading, rule)
    return min(max(log_p, smallest), smallest + math.log(len(RHO)), 0.0)


def _log_chance_of_passing(limits: Floats, values: Floats, loading: Floats, rule: _Rule) -> float:
    """Return the log chance that any statistic passes its limit, integrating over the standardised burden score z."""
    burden_variance = loading @ loading
    along = np.sqrt(values / burden_variance) * loading
    # Given z the scores have mean `along * z`, and SKAT's statistic is a shifted mixture plus `certain * z^2`.
    spread, axes = np.linalg.eigh(np.diag(values) - np.outer(along, along))
    random = spread > min(chi2_mixture.NEGLIGIBLE_EIGENVALUE * values.sum(), spread[-1] / 2)
    shifts = along @ axes
    certain = shifts[~random] @ shifts[~random]
    # Beyond `end` some limit is passed for sure. Before it, SKAT's statistic must pass the lowest of some lines in z^2.
    end = 1 / math.sqrt(((RHO * burden_variance + (1 - RHO) * certain) / limits).max())
    heights, slopes = limits[:-1] / (1 - RHO[:-1]), RHO[:-1] * burden_variance / (1 - RHO[:-1]) + certain
    z, weights = _nodes(end, _corners(heights, slopes), rule)
    needed = (heights - slopes * z[:, None] ** 2).min(axis=1)
    terms = chi2_mixture.shifted_mixture_log_p(needed, spread[random], shifts[random], z, step=rule.step) - z**2 / 2
    inside = terms.max() + math.log(weights @ np.exp(terms - terms.max()) * math.sqrt(2 / math.pi))
    return float(np.logaddexp(inside, chi2_log_p(end**2)))


def _corners(heights: Floats, slopes: Floats) -> Floats:
    """Return each z at which the lowest of the lines ``heights - slopes * z^2`` changes."""
    first, second = _PAIRS
    crossings = (heights[second] - heights[first]) / (slopes[second] - slopes[first])
    lowest = (heights - slopes * crossings[:, None]).argmin(axis=1)
    return np.sqrt(crossings[(crossings > 0) & ((lowest == first) | (lowest == second))])


def _nodes(end: float, corners: Floats, rule: _Rule) -> tuple[Floats, Floats]:
    cuts = np.concatenate([np.arange(0, end, rule.panel_width), corners[corners < end], end * rule.end_cuts, [end]])
    cuts.sort()
    half_widths = (cuts[1:] - cuts[:-1])[:, None] / 2
    points, weights = rule.gauss
    return (cuts[:-1, None] + half_widths * (1 + points)).ravel(), (half_widths * weights).ravel()
