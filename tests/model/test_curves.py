import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.sparse import csc_array
from scipy.special import expit

from hiervar.core.posterior_effects import PosteriorEffects
from hiervar.model.curves import count_curves, genotype_curves
from hiervar.null.regression import fit_null


def cohort(frequencies, effects, *, binary=True, n=3000, seed=1):
    rng = np.random.default_rng(seed)
    covariates = np.column_stack([rng.normal(size=n), rng.random(n) < 0.2])
    # Most carriers are in the small, high-risk stratum, where a fixed offset would mislead.
    genotypes = rng.binomial(2, np.outer(np.where(covariates[:, 1], 4, 0.25), frequencies)).astype(np.int8)
    signal = covariates @ [0.4, 1.0] + genotypes @ effects
    y = (rng.random(n) < expit(signal - 2)).astype(float) if binary else signal + rng.normal(size=n)
    return genotypes, y, covariates


@pytest.mark.parametrize(("frequency", "effect"), [(0.0006, 1.0), (0.005, 1.5), (0.03, 0.0), (0.03, 0.8)])
def test_genotype_curves__equal_the_profile_likelihood(frequency, effect):
    genotypes, y, covariates = cohort([frequency], [effect])
    curves = genotype_curves(fit_null(y, covariates, binary=True), csc_array(genotypes))
    design = sm.add_constant(covariates)

    def log_likelihood(b):
        return sm.GLM(y, design, sm.families.Binomial(), offset=b * genotypes[:, 0]).fit().llf

    plausible = curves.log_ratio[0] > curves.log_ratio[0].max() - 4
    expected = [log_likelihood(b) - log_likelihood(0.0) for b in curves.nodes[0, plausible]]
    np.testing.assert_allclose(curves.log_ratio[0, plausible], expected, atol=0.05, rtol=0.02)


def test_genotype_curves__quantitative_bayes_factor_is_the_closed_form():
    genotypes, y, covariates = cohort([0.001, 0.02, 0.1], [1.0, 0.0, 0.9], binary=False, n=20000)
    null = fit_null(y, covariates, binary=False)
    design = sm.add_constant(covariates)
    adjusted = genotypes - design @ np.linalg.lstsq(design, genotypes, rcond=None)[0]
    score, information = adjusted.T @ y / null.dispersion, (adjusted**2).sum(axis=0) / null.dispersion
    expected = 0.5 * score**2 / (information + 4) - 0.5 * np.log1p(information / 4)
    np.testing.assert_allclose(genotype_curves(null, csc_array(genotypes)).log_bayes_factor(0.5), expected, atol=0.02)


@pytest.mark.parametrize(
    ("carriers", "in_cases", "cases", "controls", "log10_bf"),
    [(1, 1, 1000, 9000, 0.1267), (5, 2, 2000, 2000, -0.1441), (10, 5, 100, 9900, 3.6216), (10, 10, 1000, 9000, 6.2048)],
)
def test_count_curves__give_the_exact_bayes_factor(carriers, in_cases, cases, controls, log10_bf):
    curves = count_curves(np.array([in_cases]), np.array([carriers - in_cases]), cases, controls)
    assert curves.log_bayes_factor(1.0)[0] / np.log(10) == pytest.approx(log10_bf, abs=0.005)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(carriers=st.integers(1, 12), cases=st.integers(300, 5000))
def test_count_curves__bayes_factor_averages_to_one_under_the_null(carriers, cases):
    in_cases = np.arange(carriers + 1)
    curves = count_curves(in_cases, carriers - in_cases, cases, 5000)
    chances = stats.hypergeom.pmf(in_cases, cases + 5000, cases, carriers)
    assert chances @ np.exp(curves.log_bayes_factor(1.0)) == pytest.approx(1, abs=1e-3)


def test_count_curves__a_sharp_curve_gets_a_grid_that_resolves_it():
    curves = count_curves(np.array([3000]), np.array([1000]), 200_000, 200_000)
    estimate, error = np.log(3000 / 197_000 / (1000 / 199_000)), np.sqrt(1 / 3000 + 1 / 1000 + 2 / 198_000)
    ratio, _ = curves.scaled()
    mass = ratio * np.gradient(curves.nodes, axis=1)
    effects = PosteriorEffects(curves.nodes, mass / mass.sum())
    interval = [effects.quantile(0.025)[0], effects.quantile(0.975)[0]]
    np.testing.assert_allclose(interval, estimate + 1.96 * error * np.array([-1, 1]), atol=0.15 * error)


def test_effect_laws__quantiles_count_the_point_mass_at_zero():
    nodes = np.linspace(-4, 4, 801)[None]
    slab = stats.norm.pdf(nodes, 1, 0.5) / integrate.trapezoid(stats.norm.pdf(nodes[0], 1, 0.5))
    effects = PosteriorEffects(nodes, 0.25 * slab)
    assert effects.quantile(0.025)[0] == 0
    assert effects.quantile(0.975)[0] == pytest.approx(stats.norm.ppf(0.9, 1, 0.5), abs=1e-3)
    assert effects.quantile(0.001)[0] == pytest.approx(stats.norm.ppf(0.004, 1, 0.5), abs=1e-3)
