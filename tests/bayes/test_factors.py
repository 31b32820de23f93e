"""Single-variant Bayes factors and odds, against reference numbers and independent integrals."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from hiervar import InputError, bayes
from hiervar.bayes import EffectPrior
from hiervar.stats.tails import log_normaliser

WIDE, USUAL, FIXED = EffectPrior.normal(1), EffectPrior.normal(0.2), EffectPrior.fixed(1.2)
CASES, CONTROLS = np.array([2000, 1000, 100]), np.array([2000, 9000, 9900])
# By carriers and those of them in cases: exact, score and Wald, for each of the three studies.
RARE = {
    (1, 1): [0.0000, -0.0050, -0.0423, 0.1267, 0.1427, 0.1720, 0.2034, 0.2086, 0.6476],
    (2, 2): [0.0695, 0.0568, -0.0066, 0.4855, 0.5603, 0.3100, 0.7925, 0.8305, 0.9466],
    (3, 3): [0.1821, 0.1578, 0.0308, 0.9970, 1.1947, 0.4177, 1.7055, 1.8538, 1.1587],
    (5, 2): [-0.1441, -0.1518, -0.1738, 0.1800, 0.2564, 0.4547, 0.7020, 0.7763, 3.1664],
    (5, 5): [0.4857, 0.4277, 0.0982, 2.2871, 2.9524, 0.5793, 4.2006, 5.0593, 1.4557],
    (10, 5): [-0.2663, -0.2716, -0.2866, 1.2236, 1.6902, 1.8271, 3.6216, 4.7240, 8.8116],
    (10, 10): [1.4746, 1.2822, 0.2264, 6.2048, 9.1224, 0.8378, 12.2057, 19.3467, 1.9035],
}
# By cases and frequency, at an odds ratio of 1.2: p = 0.05, 1e-4 and 5e-7.
FROM_P = {
    (200, 0.1): [0.5285, 1.1771, 1.5586],
    (500, 0.1): [0.7162, 1.7417, 2.3450],
    (1000, 0.1): [0.8226, 2.2729, 3.1260],
    (2000, 0.1): [0.7828, 2.8338, 4.0403],
    (5000, 0.1): [0.0439, 3.2868, 5.1944],
    (10000, 0.1): [-1.8406, 2.7455, 5.4433],
    (2000, 0.01): [0.5476, 1.2279, 1.6280],
    (2000, 0.02): [0.6887, 1.6458, 2.2089],
    (2000, 0.05): [0.8269, 2.3169, 3.1934],
    (2000, 0.2): [0.4663, 3.2009, 4.8096],
    (2000, 0.5): [-0.1389, 3.2794, 5.2902],
}


def to(decimals, expected):
    return pytest.approx(np.array(expected), abs=0.5 * 10**-decimals)


def three_ways(k, a, prior):
    share = CASES / (CASES + CONTROLS)
    variance = 1 / (k * (1 - k / (CASES + CONTROLS)) * share * (1 - share))
    cells = np.array(np.broadcast_arrays(a, k - a, CASES - a, CONTROLS - k + a)) + 0.5
    estimates = [((a - k * share) * variance, variance), ([1, -1, -1, 1] @ np.log(cells), (1 / cells).sum(axis=0))]
    rough = [bayes.log10_bf_estimate(beta, np.sqrt(v), prior, binary=False) for beta, v in estimates]
    return np.column_stack([bayes.log10_bf_carriers(a, k - a, CASES, CONTROLS, prior), *rough])


def from_p(p, prior, n=10000, frequency=0.1, **more):
    return bayes.log10_bf_p(p, prior=prior, frequency=frequency, cases=n, controls=n, **more)


def test_common_variant__matches_the_reference():
    beta, se = np.log(480 * 3600 / (400 * 3520)), np.sqrt(1 / 480 + 1 / 3600 + 1 / 400 + 1 / 3520)
    mixture = EffectPrior.mixture([0.2, 0.4, 0.8], [0.9, 0.05, 0.05])
    exact = [bayes.log10_bf_alleles(480, 400, 2000, 2000, prior) for prior in (FIXED, USUAL)]
    rough = [bayes.log10_bf_estimate(beta, se, prior) for prior in (FIXED, USUAL, mixture)]
    assert all(isinstance(value, float) for value in exact + rough)
    assert exact + rough == to(5, [1.75513, 1.10285, 1.74875, 1.09672, 1.07764])
    assert bayes.bfdp(rough[1], 1e-3) == to(5, 0.98766)


def test_rare_variants__match_the_reference():
    for (k, a), expected in RARE.items():
        assert three_ways(k, a, WIDE).ravel() == to(4, expected)


def test_rare_variants__worst_errors_of_the_approximation():
    def worst(prior):
        found = np.array([three_ways(k, a, prior) for k in range(1, 11) for a in range(k + 1)])
        return np.abs(found[..., 1:] - found[..., :1]).max(axis=0)

    assert worst(WIDE) == to(2, [[0.19, 1.25], [2.92, 5.37], [7.14, 10.30]])
    score, wald = worst(USUAL).T
    assert score[0] < 0.001
    assert score[1:] == to(3, [0.005, 0.001])
    assert wald == to(2, [0.16, 0.62, 1.00])


def test_p_values__match_the_reference():
    n, frequency = np.array(list(FROM_P)).T[:, :, None]
    assert from_p([0.05, 1e-4, 5e-7], FIXED, n, frequency) == to(4, list(FROM_P.values()))
    assert from_p(0.05, EffectPrior.fixed(1.2, direction_known=False)) == to(2, -2.14)
    assert from_p(0.05, EffectPrior.fixed([1.1, 1.2]), frequency=[0.1, 0.05]) == to(2, [0.66, -0.05])
    assert from_p(1, FIXED, [200, 10000]) == to(2, [-0.13, -6.50])
    assert from_p(1e-4, USUAL, 200) == to(2, 1.26)
    assert -0.79 < from_p(1, USUAL) < -0.78  # the reference gives -0.79 as a lower bound


def test_p_values__signs_models_and_tiny_values():
    assert from_p(0.01, EffectPrior.fixed(1 / 1.2)) == pytest.approx(from_p(0.01, FIXED))
    assert from_p(0.01, FIXED, 2000, sign=-3) < 0 < from_p(0.01, FIXED, 2000, sign=3)
    assert np.isnan(from_p(0.01, FIXED, sign=np.nan))
    assert from_p(None, USUAL, neg_log10_p=4) == pytest.approx(from_p(1e-4, USUAL))
    assert 900 < from_p(None, USUAL, neg_log10_p=1000) < 1000
    for model, variance in {"additive": 0.18, "dominant": 0.19 * 0.81, "recessive": 0.01 * 0.99}.items():
        se = 3 / np.sqrt(500 * variance)
        found = bayes.log10_bf_p(0.01, prior=WIDE, frequency=0.1, people=500, trait_sd=3, model=model)
        assert found == pytest.approx(bayes.log10_bf_estimate(stats.norm.isf(0.005) * se, se, WIDE, binary=False))


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.integers(1, 12), st.integers(6, 5000), st.integers(6, 5000), st.floats(0.001, 10))
def test_exact__averages_to_one_under_the_null(k, cases, controls, size):
    a = np.arange(max(0, k - controls), min(k, cases) + 1)
    null = np.exp(stats.hypergeom.logpmf(a, cases + controls, cases, k))
    for prior in (EffectPrior.normal(size), EffectPrior.normal(size).risk(), EffectPrior.fixed(size)):
        assert null @ 10 ** bayes.log10_bf_carriers(a, k - a, cases, controls, prior) == pytest.approx(1, abs=1e-7)


def test_exact__follows_data_far_into_the_tail_of_a_narrow_prior():
    effects, a = np.linspace(0, 1, 2001), np.arange(401)
    terms = stats.hypergeom.logpmf(a, 10000, 500, 400) + effects[:, None] * (a - 400)
    expected = special.logsumexp(stats.norm.logpdf(effects, 0, 0.035) - special.logsumexp(terms, axis=1), b=1 / 2000)
    assert bayes.log10_bf_carriers(400, 0, 500, 9500, EffectPrior.normal(0.035)) == to(6, expected / np.log(10))


def test_exact__likelihood_of_common_alleles_equals_the_sum_over_every_table():
    rng = np.random.default_rng(2)
    for _ in range(60):
        m1, m0 = np.round(10 ** rng.uniform(0.5, 4.5, 2)).astype(int)
        a, b = rng.binomial([m1, m0], rng.beta(0.4, 0.4))
        effects = np.array([-30, -4, -0.3, 0.01, 1, 9])
        expected = (a * effects - log_normaliser(a + b, m1, m0, effects)) / np.log(10)
        assert bayes.log10_bf_carriers(a, b, m1, m0, EffectPrior.fixed(np.exp(effects))) == to(7, expected)


@pytest.mark.parametrize(("a", "b"), [(0, 8), (8, 0), (1, 0), (300, 500), (200, 700), (2, 400)])
def test_risk__is_the_integral_over_a_half_normal(a, b):
    def by_quadrature(log_ratio):
        area, _ = integrate.quad(lambda x: np.exp(log_ratio(x) - x * x / 2), 0, 9, points=[0.01, 0.1, 1], epsabs=0)
        return np.log10(area * np.sqrt(2 / np.pi))

    x = np.arange(a + b + 1)
    null = stats.hypergeom.logpmf(x, 3000, 1000, a + b)
    expected = by_quadrature(lambda effect: -special.logsumexp(null + effect * (x - a)))
    assert bayes.log10_bf_carriers(a, b, 1000, 2000, WIDE.risk()) == to(7, expected)
    beta, se = np.log((2 * a + 1) / (b + 1)), np.sqrt(1 / (a + 1) + 1 / (b + 1))
    expected = by_quadrature(lambda effect: effect * (beta - effect / 2) / se**2)
    assert bayes.log10_bf_estimate(beta, se, WIDE.risk(), binary=False) == to(7, expected)


def test_risk__of_mixtures_genotypes_and_single_effects():
    one, other, mixture = [800, 170, 30], [1700, 280, 20], EffectPrior.mixture([0.2, 1], [0.9, 0.1])
    up, down = bayes.log10_bf_genotypes([one, other], [other, one], mixture.risk(), model="average")
    assert up > 0 > down
    assert np.log10((10**up + 10**down) / 2) == to(7, bayes.log10_bf_genotypes(one, other, mixture, model="average"))
    for prior in (FIXED, EffectPrior.fixed(1 / 1.2), EffectPrior.fixed(1.2, direction_known=False)):
        assert from_p(0.01, prior.risk(), sign=-1) == pytest.approx(from_p(0.01, FIXED, sign=-1))
    assert np.isnan(from_p(0.01, USUAL.risk(), sign=np.nan))


def test_exact__missing_and_uninformative_counts():
    np.testing.assert_array_equal(bayes.log10_bf_carriers([0, np.nan, 9], [0, 1, 9], 9, 9, WIDE), [0, np.nan, 0])
    assert np.isnan(bayes.log10_bf_carriers(np.nan, 1, 9, 9, WIDE))


def test_genotypes__each_model_and_their_average():
    cases, controls = np.array([800, 170, 30]), np.array([1700, 280, 20])

    def profile(effect):
        def loss(intercept):
            logits = intercept + effect * np.arange(3)
            return np.logaddexp(0, logits) @ (cases + controls) - logits @ cases

        return -optimize.minimize_scalar(loss).fun / np.log(10)

    assert bayes.log10_bf_genotypes(cases, controls, FIXED) == to(7, profile(np.log(1.2)) - profile(0))
    each = [bayes.log10_bf_genotypes(cases, controls, USUAL, model=m) for m in ("additive", "dominant", "recessive")]
    assert each[1:] == pytest.approx(bayes.log10_bf_carriers([200, 30], [300, 20], 1000, 2000, USUAL))
    for model, weights in (("average", [1 / 3] * 3), ({"additive": 0.8, "recessive": 0.2}, [0.8, 0, 0.2])):
        found = bayes.log10_bf_genotypes(cases, controls, USUAL, model=model)
        assert 10**found == pytest.approx(10 ** np.array(each) @ weights)
    assert bayes.log10_bf_genotypes([[90, 10, 0]], [9900, 0, 0], WIDE) == to(4, [12.2057])


def test_summary_statistics__warn_only_when_all_three_conditions_meet(recwarn):
    for prior, frequency, cases in ((USUAL, 5e-4, 100), (WIDE, 0.2, 100), (WIDE, 5e-4, 5000)):
        bayes.log10_bf_p(1e-4, prior=prior, frequency=frequency, cases=cases, controls=10000 - cases)
    assert not recwarn
    with pytest.warns(bayes.ApproximationWarning, match="1 variant, .* and unbalanced"):
        bayes.log10_bf_p(1e-4, prior=WIDE, frequency=[5e-4, 0.2], cases=100, controls=9900)
    with pytest.warns(bayes.ApproximationWarning, match="may be unbalanced"):
        bayes.log10_bf_estimate(2, 0.7, WIDE)


def test_odds():
    assert stats.norm.sf(np.log(1.5), scale=bayes.prior_sd(1.5, 0.025)) == pytest.approx(0.025)
    assert bayes.posterior_odds(3, 0.004) == pytest.approx(4)
    assert bayes.posterior_probability([3, 900], 0.004) == pytest.approx([0.8, 1])
    assert bayes.significance_level([1e-5, 1, 100]) == pytest.approx([5e-7, 0.05, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.log10_bf_carriers(11, 0, 10, 10, WIDE), "11 carriers in cases"),
        (lambda: bayes.log10_bf_carriers(1.5, 0, 10, 10, WIDE), "whole number"),
        (lambda: bayes.log10_bf_carriers([1, 2], [1, 2, 3], 10, 10, WIDE), "broadcast"),
        (lambda: bayes.log10_bf_carriers(1, 0, 10, 10, 0.2), "EffectPrior"),
        (lambda: bayes.log10_bf_genotypes([1, 2], [1, 2], WIDE), "three counts"),
        (lambda: from_p(0.1, WIDE.risk()), "Give its sign"),
        (lambda: from_p(0, WIDE), "-log10 p"),
        (lambda: from_p(0.1, WIDE, model="dominat"), "Did you mean 'dominant'"),
        (lambda: EffectPrior.mixture([1, 2], [0.5, 0.6]), "summing to 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
