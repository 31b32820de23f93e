"""Power and sample size, against sums over every table and against textbook formulas."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy import stats

from hiervar import InputError
from hiervar.bayes import detectable_odds_ratio, fprp, sample_size, study_power

MODELS = ("additive", "dominant", "recessive")


def binomials(odds_ratio, q, cases, controls, model):
    """The number of draws and the chance of exposure, in cases and in controls."""
    draws, q0 = {"additive": (2, q), "dominant": (1, 1 - (1 - q) ** 2), "recessive": (1, q * q)}[model]
    return draws * cases, q0 * odds_ratio / (1 - q0 + q0 * odds_ratio), draws * controls, q0


def enumerated(odds_ratio, q, cases, controls, alpha, model):
    """Test every table whose total is plausible, each with its whole null distribution."""
    m1, q1, m0, q0 = binomials(odds_ratio, q, cases, controls, model)
    fewest, most = np.add(stats.binom.interval(1 - 1e-15, m1, q1), stats.binom.interval(1 - 1e-15, m0, q0))
    total = np.arange(fewest, most + 1)[:, None]
    a = np.arange(min(most, m1) + 1)
    null = np.exp(stats.hypergeom.logpmf(a, m1 + m0, m1, total))
    p = 2 * np.minimum(null.cumsum(axis=1), null[:, ::-1].cumsum(axis=1)[:, ::-1])
    return (stats.binom.pmf(a, m1, q1) * stats.binom.pmf(total - a, m0, q0))[p <= alpha].sum()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "design",
    [
        (1, 0.1, 15, 40, 0.05),
        (6, 0.1, 15, 40, 0.05),
        (0.2, 0.3, 40, 15, 0.05),
        (1.5, 0.4, 300, 300, 1e-3),
        (0.6, 0.9, 200, 500, 0.01),
        (0.3, 0.02, 3000, 100, 0.5),
        (30, 0.05, 3, 2000, 1e-4),
        (9, 0.3, 200, 250, 1e-40),
    ],
)
def test_power__equals_the_sum_over_every_table(design, model):
    *study, alpha = design
    assert study_power(*study, alpha=alpha, model=model) == pytest.approx(enumerated(*design, model), 1e-8, 1e-13)


@pytest.mark.parametrize(("frequency", "rounded"), [(0.00099, 0.063), (0.00101, 0.068)])
def test_power__in_a_biobank(frequency, rounded):
    power = study_power(2, frequency, 10_000, 400_000, alpha=5e-8)
    assert power == pytest.approx(enumerated(2, frequency, 10_000, 400_000, 5e-8, "additive"), rel=1e-7)
    assert round(power, 3) == rounded


@pytest.mark.parametrize(("m1", "m0", "alpha"), [(3, 3, "0.1"), (1, 39, "0.05"), (2, 14, "0.05"), (1, 1, "0.9")])
def test_power__counts_a_p_value_that_equals_alpha(m1, m0, alpha):
    _, q1, _, q0 = binomials(5, 0.3, m1, m0, "dominant")
    expected = 0
    for a, b in np.ndindex(m1 + 1, m0 + 1):
        ways = [comb(m1, x) * comb(m0, a + b - x) for x in range(a + b + 1)]
        if Fraction(2 * min(sum(ways[a:]), sum(ways[: a + 1])), sum(ways)) <= Fraction(alpha):
            expected += stats.binom.pmf(a, m1, q1) * stats.binom.pmf(b, m0, q0)
    assert study_power(5, 0.3, m1, m0, alpha=float(alpha), model="dominant") == pytest.approx(expected)


@pytest.mark.parametrize(("odds_ratio", "cases"), [(1.02, 500_000), (0.9995, 800_000_000)])
def test_power__of_a_huge_study_is_that_of_the_corrected_normal_formula(odds_ratio, cases):
    m, q1, _, q0 = binomials(odds_ratio, 0.3, cases, cases, "additive")
    critical = stats.norm.isf(2.5e-8) * np.sqrt((q1 + q0) * (1 - (q1 + q0) / 2) / m)
    expected = stats.norm.cdf((abs(q1 - q0) - 1 / m - critical) / np.sqrt((q1 * (1 - q1) + q0 * (1 - q0)) / m))
    assert 0.2 < expected < 0.95
    assert study_power(odds_ratio, 0.3, cases, cases, alpha=5e-8) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_power__is_smooth_in_frequency_and_rises_with_the_effect(seed):
    rng = np.random.default_rng(seed)
    cases, controls = np.round(10 ** rng.uniform(2, 4.5, 2))
    model, alpha, odds_ratio = MODELS[seed % 3], 10 ** rng.uniform(-8, -1), np.exp(rng.uniform(-1.5, 1.5))
    frequency = np.geomspace(1e-4, 0.5, 400)
    power = study_power(odds_ratio, frequency, cases, controls, alpha=alpha, model=model)
    # No event's chance, as an angle, can move further than the distributions of the counts do (Bhattacharyya).
    m1, q1, m0, q0 = binomials(odds_ratio, frequency, cases, controls, model)
    moved = np.hypot(*(np.sqrt(m) * np.diff(np.arcsin(np.sqrt(q))) for m, q in ((m1, q1), (m0, q0))))
    assert (np.abs(np.diff(np.arcsin(np.sqrt(power)))) <= moved + 1e-6).all()
    assert np.abs(np.diff(power, 2)).max() < 0.005

    effects = np.linspace(0, np.log(odds_ratio), 20)
    power = study_power(np.exp(effects), 0.2, cases, controls, alpha=alpha, model=model)
    assert power[0] <= alpha
    assert (np.diff(np.maximum(power, alpha)) > -1e-12).all()


def test_power__at_the_limits_of_its_arguments():
    assert study_power([1e-300, 1e300], 0.3, 100, 100) == pytest.approx(1)
    assert study_power(2, 1e-200, 100, 100, model="recessive") < 1e-50
    assert study_power(2, 1 - 1e-12, 100, 100, model="dominant") < 1e-50
    with pytest.raises(InputError, match="at most 10,000,000,000 people"):
        study_power(2, 0.1, 100, 1e15)


def test_fprp__matches_the_reference():
    assert fprp(0.05, 0.71718, 1e-5) == pytest.approx(0.999857, abs=5e-7)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("odds_ratio", "frequency", "ratio"), [(3, 0.5, 1), (0.25, 0.2, 2.5), (12, 0.03, 300)])
def test_sample_size__is_the_first_that_reaches_the_power(odds_ratio, frequency, ratio, model):
    targets = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
    found = sample_size(odds_ratio, frequency, power=targets, controls_per_case=ratio, model=model)
    cases = np.arange(1, found.max() + 1)
    power = study_power(odds_ratio, frequency, cases, np.ceil(ratio * cases), model=model)
    assert found.tolist() == cases[(power >= targets[:, None]).argmax(axis=1)].tolist()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("frequency", [0.3, 0.02])
def test_detectable_odds_ratio__has_the_power_by_enumeration(frequency, model):
    ratio = detectable_odds_ratio(frequency, 100, 300, power=0.9, model=model)
    assert enumerated(ratio, frequency, 100, 300, 0.05, model) == pytest.approx(0.9)


def test_solvers__targets_out_of_reach():
    assert sample_size(1, 1e-4, controls_per_case=1e6) == detectable_odds_ratio(0.1, 2, 2, alpha=1e-8) == np.inf
    with pytest.raises(InputError, match="above alpha"):
        sample_size(2, 0.1, power=0.01)
