"""GLOW's optimal weights, against reference values and against their definition."""

import json

import numpy as np
import pytest
from association_data import REFERENCE
from numpy.testing import assert_allclose
from scipy.stats import norm

from hiervar import InputError
from hiervar.glow import optimal_weights

CASES = json.loads((REFERENCE / "glow/weights.json").read_text())
B, PI, CORR = (np.array(CASES["ar1"][key]) for key in ("Bstar", "PI", "M"))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("test", "tolerance"), [("burden", 1e-8), ("skat", 1e-8), ("fisher", 5e-3)])
def test_optimal_weights__match_the_burden_and_sparse_reference_values(name, test, tolerance):
    case = CASES[name]
    for key in case.keys() & {"clipped", "unclipped"}:
        negative = "clip" if key == "clipped" else "keep"
        for scheme in ("BE", "APE") if test == "burden" else ("BE_sparse", "APE_sparse"):
            found = optimal_weights(case["Bstar"], case["PI"], case["M"], test, scheme.lower(), negative=negative)
            assert_allclose(found, case[key][test][scheme], 0, tolerance)


def skat_moments():
    """Return the mean shift of Z squared and its covariance, for normal Z with the alternative's moments."""
    mean, covariance = CORR @ (B * PI), CORR + CORR @ np.diag(B**2 * PI * (1 - PI)) @ CORR
    return mean**2 + covariance.diagonal() - 1, 4 * np.outer(mean, mean) * covariance + 2 * covariance**2


def test_skat_weights__match_the_closed_form():
    shift, covariance = skat_moments()
    for scheme, sigma in {"be": CORR**2, "ape": covariance}.items():
        expected = np.linalg.solve(sigma, shift)
        assert_allclose(optimal_weights(B, PI, CORR, "skat", scheme, negative="keep"), expected / abs(expected).mean())


def test_fisher_weights__match_simulated_moments():
    b, pi, corr = np.array([3, 1.5, 2]), np.array([0.3, 0.6, 0.5]), 0.7 * np.eye(3) + 0.3
    covariance = corr + corr @ np.diag(b**2 * pi * (1 - pi)) @ corr
    z = np.random.default_rng(1).multivariate_normal(corr @ (b * pi), covariance, 1_200_000)
    terms = -2 * np.log(2 * norm.sf(abs(z)))
    expected = np.linalg.solve(np.cov(terms.T), terms.mean(axis=0) - 2)
    assert_allclose(optimal_weights(b, pi, corr, "fisher", "ape"), expected / expected.mean(), 0.02)


def test_refit__finds_the_best_weights_that_are_not_negative():
    b, corr = np.array([3, 0.1, 2, 0.2]), 0.8 ** abs(np.subtract.outer(range(4), range(4)))
    clipped, best = (optimal_weights(b, 0.5, corr, "skat", "be_sparse", negative=rule) for rule in ("clip", "refit"))
    others = np.random.default_rng(1).dirichlet(np.full(4, 0.3), 2000)
    gains = [weights @ b**2 / np.sqrt(weights @ corr**2 @ weights) for weights in (best, clipped, *others)]
    assert best.min() == 0 and gains[0] > max(gains[1:])


@pytest.mark.parametrize("test", ["burden", "skat", "fisher", 3])
def test_optimal_weights__are_equal_for_identical_variants_and_without_effects(test):
    assert_allclose(optimal_weights(2, 0.3, np.ones((3, 3)), test, "ape"), 1, 1e-4)
    with pytest.warns(UserWarning, match="equal"):
        assert_allclose(optimal_weights(B, 0, CORR, test), 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"b": [1, 2]}, "one number for each"),
        ({"b": np.inf}, "finite"),
        ({"b": "large"}, "must be a finite number"),
        ({"pi": 1.5}, "between 0 and 1"),
        ({"corr": CORR * np.nan}, "found nan"),
        ({"corr": CORR[1:]}, "square"),
        ({"corr": 2 * CORR}, "ones on its diagonal"),
        ({"corr": 1.9 * np.eye(len(B)) - 0.9}, "eigenvalue"),
        ({"test": "skta"}, "Did you mean 'skat'"),
        ({"test": 1.5}, "whole number"),
        ({"scheme": "be_sparse"}, "test 'burden' cannot be"),
        ({"negative": "drop"}, "negative cannot be"),
    ],
)
def test_optimal_weights__refuse_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        optimal_weights(**{"b": B, "pi": PI, "corr": CORR} | change)
