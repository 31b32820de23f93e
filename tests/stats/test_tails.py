import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.special import betaln, logsumexp

from hiervar import InputError
from hiervar.association import acat, chi2_mixture_tail
from hiervar.association.sets.skato import RHO, skato_log_p
from hiervar.stats import chi2_mixture, tails

quick = settings(max_examples=40, deadline=None, derandomize=True)


@pytest.mark.parametrize(("t", "degrees"), [(3, 10), (40, 20_000), (300, 500), (-1e4, 200_000), (1e9, 40)])
def test_t_log_p__matches_the_integrated_density(t, degrees):
    def log_density(x):
        return -(degrees + 1) / 2 * np.log1p(x * x / degrees) - betaln(degrees / 2, 0.5) - np.log(degrees) / 2

    start, scale = abs(t), (degrees + t * t) / abs(t) / degrees
    area = scale * quad(lambda u: np.exp(log_density(start + scale * u) - log_density(start)), 0, np.inf)[0]
    assert tails.t_log_p(np.array([t], float), degrees)[0] == pytest.approx(np.log(2 * area) + log_density(t), abs=1e-7)


def test_acat__matches_its_definition():
    p, weights = np.array([0.01, 0.5, 0.9, np.nan, 1e-9]), np.array([1, 2, 3, 4, 0])
    statistic = np.average(np.tan((0.5 - p[:3]) * np.pi), weights=weights[:3])
    assert acat(p, weights=weights) == pytest.approx(stats.cauchy.sf(statistic), rel=1e-12)


def test_acat__keeps_a_signal_beside_a_p_of_one():
    assert_allclose(acat([1e-8, 1]), 2e-8, 1e-4)
    assert acat([1, 1]) == pytest.approx(0.999)
    assert acat([0, 0.5]) > 0


@pytest.mark.parametrize("smallest", [-50.0, -640.0, -700.0, -750.0, -1e5])
def test_cauchy_log_p__is_the_harmonic_mean_far_in_the_tail(smallest):
    log_p = np.array([smallest, smallest + 1, -0.5])
    assert tails.cauchy_log_p(log_p) == pytest.approx(np.log(3) - logsumexp(-log_p), abs=1e-9)


@pytest.mark.parametrize("q", [1e-12, 0.1, 3, 50, 5000, 1e7])
def test_chi2_mixture_tail__matches_a_sum_of_two_exponentials(q):
    expected = -q / 2 + np.log((1 - 0.3 * np.exp(q / 2 - q / 0.6)) / 0.7)
    assert chi2_mixture_tail(q, [1, 1, 0.3, 0.3], log=True) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("q", [4500, 5000, 5100, 7000])
def test_chi2_mixture_tail__takes_thousands_of_terms(q):
    assert_allclose(chi2_mixture_tail(q, np.ones(5000)), stats.chi2.sf(q, 5000), 1e-8)


@quick
@given(st.integers(1, 30), st.floats(0.01, 30), st.floats(0.2, 2))
def test_shifted_mixture_log_p__matches_noncentral_chi_square(terms, z, ratio):
    q = ratio * terms * (1 + z * z)
    found = chi2_mixture.shifted_mixture_log_p(
        np.array([4 * q]), np.full(terms, 4.0), np.full(terms, 2.0), np.array([z]), step=chi2_mixture.FINE_STEP
    )
    assert_allclose(np.exp(found), stats.ncx2.sf(q, terms, terms * z * z), 1e-7, 1e-150)


@quick
@given(st.integers(1, 50), st.floats(-300, -1e-4), st.floats(0, 1000))
def test_mixture_quantile__matches_chi_square(terms, log_p, start):
    found = chi2_mixture.mixture_quantile(log_p, np.ones(terms), start=start, step=chi2_mixture.FINE_STEP)
    assert stats.chi2.logsf(found, terms) == pytest.approx(log_p, abs=1e-5)


def random_scores(seed):
    rng = np.random.default_rng(seed)
    m = rng.integers(2, 25)
    root = (np.eye(m) + rng.choice([0, 0.1, 3]) * rng.normal(size=(m, m)))[:, : rng.integers(2, m + 1)]
    root = (root + rng.choice([0, 1])) * np.exp(rng.choice([0, 1, 3]) * rng.normal(size=(m, 1)))
    return root @ rng.normal(size=root.shape[1]) * rng.choice([0.2, 1, 2]), root


@quick
@given(st.integers(0, 10**6))
def test_skato_log_p__coarse_rule_stays_within_half_a_percent(seed):
    score, root = random_scores(seed)
    coarse, fine = (skato_log_p(score, root @ root.T, exact=exact) for exact in (False, True))
    assert coarse == pytest.approx(fine, abs=0.005)


def test_skato_log_p__matches_simulation():
    rng = np.random.default_rng(1)
    root = np.eye(5) + 0.4 * rng.normal(size=(5, 5))
    score = root @ [2.0, 1, -1, 1.5, 0]
    draws = np.vstack([score, rng.normal(size=(1_000_000, 5)) @ root.T])
    statistics = np.outer(1 - RHO, (draws**2).sum(axis=1)) + np.outer(RHO, draws.sum(axis=1) ** 2)
    smallest_p = (statistics >= statistics[:, :1]).mean(axis=1).min()
    limits = np.quantile(statistics, 1 - smallest_p, axis=1, keepdims=True)
    simulated = (statistics >= limits).any(axis=0).mean()
    assert np.exp(skato_log_p(score, root @ root.T, exact=True)) == pytest.approx(simulated, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: acat([0.1, 1.2]), "between 0 and 1"),
        (lambda: acat([0.1, 0.2], weights=[1]), "2 finite numbers"),
        (lambda: chi2_mixture_tail(1, [1, -1]), "none negative"),
        (lambda: chi2_mixture_tail(np.nan, [1]), "q must be"),
    ],
)
def test_tails__refuse_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
