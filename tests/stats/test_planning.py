"""Power and sample size, against reference numbers and a sum over every table."""

import numpy as np
import pytest
from scipy import stats

from hiervar import InputError
from hiervar.bayes import detectable_odds_ratio, fprp, sample_size, study_power


def test_power_and_fprp__match_the_reference():
    alpha = np.array([0.05, 5e-7])
    power = study_power(1.2, 0.1, 2000, 2000, alpha=alpha)
    assert power[0] == pytest.approx(0.71718, abs=5e-6)
    assert fprp(0.05, power[0], 1e-5) == pytest.approx(0.999857, abs=5e-7)
    assert fprp(5e-7, power[1], 1e-5) == pytest.approx(0.88760, abs=5e-6)
    assert study_power([1.5, 1.3, 1.2], 0.1, 2000, 2000, alpha=5e-7).round(4).tolist() == [0.8005, 0.0924, 0.0063]
    assert sample_size([1.5, 1.3, 1.2], 0.1, alpha=5e-7).tolist() == [1999, 5026, 10722]


@pytest.mark.parametrize(
    ("model", "draws", "q0"), [("additive", 2, 0.1), ("dominant", 1, 0.19), ("recessive", 1, 0.01)]
)
@pytest.mark.parametrize("odds_ratio", [0.2, 1, 6])
def test_power__with_few_carriers_is_that_of_fishers_test(model, draws, q0, odds_ratio):
    m1, m0 = 15 * draws, 40 * draws
    a, b = np.ogrid[: m1 + 1, : m0 + 1]
    null = stats.hypergeom(m1 + m0, m1, a + b)
    rejected = 2 * np.minimum(null.cdf(a), null.sf(a - 1)) <= 0.05
    chances = stats.binom.pmf(a, m1, q0 * odds_ratio / (1 - q0 + q0 * odds_ratio)) * stats.binom.pmf(b, m0, q0)
    assert study_power(odds_ratio, 0.1, 15, 40, model=model) == pytest.approx(chances[rejected].sum(), abs=1e-10)


@pytest.mark.parametrize("frequency", [0.2, 0.001])
def test_solvers__invert_the_power(frequency):
    ratio = detectable_odds_ratio(frequency, 1000, 3000, power=0.9)
    assert study_power(ratio, frequency, 1000, 3000) == pytest.approx(0.9)
    cases = sample_size(ratio, frequency, controls_per_case=3) - np.array([1, 0])
    short, enough = study_power(ratio, frequency, cases, 3 * cases)
    assert short < 0.8 <= enough


def test_solvers__targets_out_of_reach():
    assert sample_size(1, 0.1) == detectable_odds_ratio(0.1, 2, 2, alpha=1e-8) == np.inf
    with pytest.raises(InputError, match="above alpha"):
        sample_size(2, 0.1, power=0.01)
