import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from hiervar import InputError
from hiervar.glow import EffectSizeModel
from hiervar.glow.winners_curse import NORMAL, SelectedHits, Shape

CUT = stats.norm.isf(2.5e-8)
EFFECTS = {"normal": stats.norm(), "laplace": stats.laplace(scale=0.5**0.5), "t4": stats.t(4, scale=0.5**0.5)}
SHAPES = {"normal": NORMAL, "laplace": Shape.normal_gamma(1), "t4": Shape.student(4)}


def true_size(maf):
    return 0.015 * (maf * (1 - maf)) ** -0.2


def significant_hits(rng, effects, variants, people=4e5, cut=CUT):
    maf = np.exp(rng.uniform(np.log(5e-4), np.log(0.5), variants))
    se = 1 / np.sqrt(2 * people * maf * (1 - maf))
    beta = EFFECTS[effects].rvs(variants, random_state=rng) * true_size(maf) + rng.normal(0, se)
    hit = np.abs(beta) > cut * se
    return {"maf": maf[hit], "beta": beta[hit], "se": se[hit]}


@pytest.mark.parametrize("threshold", [5e-8, 1e-5])
@pytest.mark.parametrize("effects", EFFECTS)
def test_fit__recovers_the_root_mean_square_effect_whatever_the_tails(effects, threshold):
    rng, maf = np.random.default_rng(1), np.array([0.003, 0.03, 0.3])
    studies = [significant_hits(rng, effects, 10_000, cut=stats.norm.isf(threshold / 2)) for _ in range(3)]
    fitted = [EffectSizeModel.fit(**hits).predict(maf) for hits in studies]
    assert_allclose(np.median(fitted, axis=0), true_size(maf), rtol=0.15)


def test_fit__does_not_let_b_collapse_on_a_few_heavy_tailed_hits():
    rng = np.random.default_rng(2)
    studies = [significant_hits(rng, "t4", 1500, people=5e4) for _ in range(20)]
    fitted = [EffectSizeModel.fit(**hits, threshold=5e-8).predict(0.1, warn=False) for hits in studies]
    assert np.min(fitted) > true_size(0.1) / 3


def test_fit__takes_a_significant_row_whose_beta_falls_short_to_lie_at_the_threshold():
    hits = significant_hits(np.random.default_rng(3), "normal", 500)
    p = 2 * stats.norm.sf(np.abs(hits["beta"]) / hits["se"])
    fitted = []
    for z in (1, CUT):
        hits["beta"][0] = z * hits["se"][0]
        fitted.append(EffectSizeModel.fit(**hits, p=p).predict(0.1))
    assert_allclose(*fitted, rtol=1e-6)


def test_fit__refuses_hits_that_chance_explains():
    with pytest.raises(InputError, match="chance alone"):
        EffectSizeModel.fit([0.01, 0.1, 0.3], [0.55, 0.56, 0.55], se=0.1, threshold=5e-8)


@pytest.mark.parametrize("effects", EFFECTS)
def test_cost__matches_integration_over_the_effects(effects):
    z, size = np.array([5.6, 9.0, 14.0]), np.array([1.5, 3.0, 6.0])
    design = np.column_stack([np.ones(3), np.log(size**2)])
    hits, line = SelectedHits(design, np.zeros(3), z**2, CUT), np.array([0.0, 1.0])

    effect = np.linspace(-100, 100, 20_001)[:, None]
    prior = EFFECTS[effects].pdf(effect / size) / size
    density = integrate.trapezoid(prior * np.exp(-((z - effect) ** 2) / 2), effect, axis=0)
    power = integrate.trapezoid(prior * stats.norm.sf(CUT - effect), effect, axis=0)
    penalised = np.log(density / power).sum() + np.log(power).mean()

    cost, gradient = hits.cost(line, SHAPES[effects])
    assert cost == pytest.approx(-penalised / 3, abs=0.005)
    assert_allclose(gradient, optimize.approx_fprime(line, lambda at: hits.cost(at, SHAPES[effects])[0]), atol=1e-5)
