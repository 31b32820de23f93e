from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from handmade import make_fit
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import hiervar as hv
from hiervar.core.posterior_effects import PosteriorEffects, discoveries, effects_dataset

# Each modelled variant is causal with probability PIP, and then has a normal effect. Row 1 is not modelled.
ROWS, PIP, MEAN, SD = np.array([0, 2, 3]), np.array([0.2, 1.0, 0.7]), np.array([0.5, 2.0, -1.0]), 0.6


def fit_with_effects(**info):
    nodes = np.tile(np.linspace(-8, 8, 1600), (3, 1))
    density = norm.pdf(nodes, MEAN[:, None], SD)
    effects = PosteriorEffects(nodes, PIP[:, None] * density / density.sum(axis=1, keepdims=True))
    return replace(
        make_fit(**info),
        posterior=xr.DataTree.from_dict(
            {"effects": effects_dataset(effects.mass, np.ones(len(ROWS)), effects.nodes, np.arange(len(ROWS)), ROWS)}
        ),
    )


@pytest.mark.parametrize("effect", [-20, -0.7, 0, 0.33, 2.5, 20])
@pytest.mark.parametrize("binary", [True, False])
def test_probabilities__are_the_tails_of_the_mixture(effect, binary):
    fit, threshold = fit_with_effects(binary=binary), np.exp(effect) if binary else effect
    above, below = fit.probability_above(threshold), fit.probability_below(threshold)
    np.testing.assert_allclose(above[ROWS], PIP * norm.sf(effect, MEAN, SD) + (1 - PIP) * (effect < 0), atol=1e-4)
    np.testing.assert_allclose(below[ROWS], PIP * norm.cdf(effect, MEAN, SD) + (1 - PIP) * (effect > 0), atol=1e-4)
    assert np.isnan([above[1], below[1]]).all()


def test_penetrance__matches_simulated_effects():
    rng, shape = np.random.default_rng(1), (1_200_000, 3)
    odds = np.exp(rng.normal(MEAN, SD, shape) * (rng.random(shape) < PIP)) / 9
    risk = odds / (1 + odds)
    expected = np.column_stack([risk.mean(axis=0), *np.quantile(risk, [0.025, 0.975], axis=0)])
    table = fit_with_effects().penetrance(0.1).loc[ROWS]
    np.testing.assert_allclose(table.filter(like="penetrance"), expected, rtol=0.01)
    np.testing.assert_allclose(table.filter(like="relative_risk"), expected / 0.1, rtol=0.01)


def test_answers__follow_their_variants_through_sorting_filtering_and_saving(tmp_path):
    fit, order = fit_with_effects(), [3, 1, 2]
    expected = fit.penetrance(0.1).loc[order].reset_index(drop=True)
    fit.variants = fit.variants.loc[order].reset_index(drop=True)
    fit.save(tmp_path)
    for result in (fit, hv.read_results(tmp_path)):
        pd.testing.assert_frame_equal(result.penetrance(0.1), expected, check_exact=True)


def test_add_answers__replaces_earlier_ones():
    fit = fit_with_effects()
    fit.add_answers(fdr=0.2, odds_ratio_above=2, prevalence=0.1)
    assert fit.variants["discovered"].tolist() == [False, True, True, False]
    fit.add_answers()
    assert fit.variants["discovered"].tolist() == [False, False, True, False]
    assert set(fit.variants) - set(make_fit().variants) == {"discovered"}


@settings(deadline=None, max_examples=80, derandomize=True)
@given(
    st.dictionaries(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("AB")), st.integers(12, 20), min_size=1),
    st.integers(1, 6),
)
def test_discoveries__are_the_longest_list_that_a_cutoff_gives(twentieths, allowed):
    best = {name: max(pip for (other, _), pip in twentieths.items() if other == name) for name, _ in twentieths}
    lists = [{name for name in best if best[name] >= cutoff} for cutoff in best.values()]
    passing = [names for names in lists if Fraction(sum(20 - best[name] for name in names), len(names)) <= allowed]
    table = pd.DataFrame([(*key, pip / 20) for key, pip in twentieths.items()], columns=["variant_id", "gene", "pip"])
    found = discoveries(table, allowed / 20)
    assert sorted(found["variant_id"]) == sorted(max(passing, key=len, default=[]))
    pd.testing.assert_frame_equal(discoveries(table[::-1], allowed / 20), found)


def test_discoveries__need_probabilities():
    fit = make_fit()
    fit.variants["pip"] = np.nan
    with pytest.raises(hv.InputError, match="this prior gives none"):
        fit.discoveries()
    fit.add_answers()
    assert "discovered" not in fit.variants


@pytest.mark.parametrize(
    ("method", "value", "binary", "message"),
    [
        ("probability_above", -1, True, "above 0"),
        ("probability_below", "2", False, "finite number"),
        ("penetrance", 1, True, "below 1"),
        ("penetrance", 0.1, False, "binary trait"),
        ("discoveries", np.nan, True, "above 0"),
    ],
)
def test_answers__refuse_bad_requests(method, value, binary, message):
    with pytest.raises(hv.InputError, match=message):
        getattr(fit_with_effects(binary=binary), method)(value)


@pytest.mark.parametrize(
    "method", ["full_model", "prior_predictive", "posterior_predictive", "prior_sensitivity", "leave_one_out"]
)
def test_methods_that_need_the_data__say_so(method):
    with pytest.raises(hv.InputError, match=f"{method} needs the study's data"):
        getattr(make_fit(), method)()
