from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, logit, logsumexp

import hiervar as hv
from hiervar.association.signals import acting_in_pairs
from hiervar.core.biallelic import PairBias, held_alleles
from hiervar.core.bias import Bias
from hiervar.model.curves import DEFAULT_WIDTH, effect_nodes
from hiervar.model.inheritance.kernels import ModePrior
from hiervar.model.inheritance.patterns import find_patterns
from hiervar.model.inheritance.sampler import sample_gene
from hiervar.report.page import render
from hiervar.report.top_rows import gene_table, top_variants

pytestmark = pytest.mark.usefixtures("interpreted")
CAUSAL = np.arange(12) % 3 == 0


def study_of(dosage, y, chrom="1", covariates=None):
    variants = pd.DataFrame({"chrom": chrom, "pos": 5_000_000 + np.arange(dosage.shape[1]), "ref": "C", "alt": "T"})
    return hv.Study.from_arrays(dosage, y.astype(int), covariates, variants.assign(gene="G"), kinship=None)


def by_brute_force(dosage, y, eta, prior, rng):
    """Enumerate which variants are causal, and average each person's own likelihood over draws of the rest."""
    draws, variants = 20_000, dosage.shape[1]
    sizes = np.exp(rng.normal(prior.log_size, 0.6, (draws, 1)) + rng.normal(0, 0.25, (draws, variants)))
    sign = np.where(rng.random((draws, 1)) < prior.protective, -1, 1)
    dominance = rng.uniform(-0.8, 1.2, (draws, 1)).clip(0, 1) * prior.with_dominance
    people = np.flatnonzero(dosage.sum(axis=1))
    alleles = np.array([np.append(np.arange(variants).repeat(row), variants)[:2] for row in dosage[people]])
    side, states, terms = 2 * y[people] - 1, np.array([*product((0, 1), repeat=variants)]), []
    for state in states:
        pair = np.pad(sizes * state, ((0, 0), (0, 1)))[:, alleles]
        effect = sign * np.maximum(pair.min(axis=2), dominance * pair.max(axis=2).clip(0, 8)).clip(0, 8)
        log_ratio = (log_expit(side * (eta + effect)) - log_expit(side * eta)).sum(axis=1)
        chance = prior.regime_weights @ np.where(state, prior.causal, 1 - prior.causal).prod(axis=1)
        terms.append(logsumexp(log_ratio, b=chance * effect.any(axis=1) / draws))
    return logsumexp(terms), np.exp(terms - logsumexp(terms)) @ states


@pytest.mark.parametrize("on_x", [False, True])
def test_sample_gene__matches_enumeration(on_x):
    rows = [[2, 0, 0, 0]] * 2 + [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 2, 0], [1, 0, 0, 1]] + [*np.eye(4, dtype=int)] * 3
    dosage, y = np.zeros((20_000, 4), int), np.arange(20_000) % 10 == 9
    dosage[: len(rows)], y[[0, 1, 2, 5, 6]] = rows, True
    study, rng = study_of(dosage, y), np.random.default_rng(1)
    bias = PairBias(Bias.none(4), np.zeros(4), np.ones(4, bool))
    alleles = held_alleles(study.read(study.everything()[0]), np.zeros(4, int), bias.diploid, fewest=1 if on_x else 2)
    null = hv.association.fit_null(y, binary=True)
    patterns, involved, _ = find_patterns(null, alleles, bias)
    prior = ModePrior(np.array([[0.6, 0.3, 0.3, 0.1], [0.2] * 4]), np.array([0.7, 0.3]), 0.2, np.log(2.5), on_x)
    nodes = effect_nodes(np.zeros(4), np.full(4, DEFAULT_WIDTH))
    found = [sample_gene(patterns, involved, prior, nodes, rng) for _ in range(8)]
    log_bf, causal = by_brute_force(dosage, y, null.eta[0], prior, rng)
    assert np.mean([own.log_bf for own in found]) == pytest.approx(log_bf, abs=0.1)
    assert np.mean([own.two.sum(axis=1) for own in found], axis=0) == pytest.approx(causal, abs=0.02)


@pytest.fixture(scope="module")
def calls():
    rng = np.random.default_rng(3)
    dosage = rng.binomial(2, 0.003, (8000, 12))
    for person in range(40):
        dosage[person] = np.bincount(rng.choice(12, 2, p=(1 + 2 * CAUSAL) / 20), minlength=12)
    return dosage, rng.random(8000)


def test_a_recessive_gene__has_no_risk_in_heterozygotes_and_says_so(calls, tmp_path):
    dosage, chance = calls
    fit = hv.finemap(study_of(dosage, chance < np.where(dosage @ CAUSAL >= 2, 0.9, 0.05)))
    fit.add_answers(prevalence=0.05)
    assert fit.genes["probability_recessive"].item() > 0.99
    assert ((fit.variants["pip"] > 0.5) == CAUSAL).all()
    causal = fit.variants[CAUSAL]
    assert (causal[["or_if_causal", "or_if_causal_upper", "or_upper"]] == 1).all(axis=None)
    assert ((causal["penetrance_homozygous_lower"] < 0.9) & (causal["penetrance_homozygous_upper"] > 0.9)).all()
    assert "Probably recessive" in str(fit)
    assert "Recessive (probability" in gene_table(fit).rows[0][-1]
    assert "a recessive one" in render(fit)
    assert all("two alleles" in label.get_text() for label in hv.plots.forest_plot(fit, top=4).get_yticklabels())
    fit.save(tmp_path)
    pd.testing.assert_frame_equal(hv.read_results(tmp_path).penetrance(0.05), fit.penetrance(0.05))


def test_an_additive_gene__is_not_called_recessive(calls):
    dosage, chance = calls
    fit = hv.finemap(study_of(dosage, chance < expit(logit(0.05) + 2 * dosage @ CAUSAL)))
    assert fit.genes["probability_recessive"].item() < 0.01
    own = fit.variants.dropna(subset="or_homozygous")
    assert own["or_homozygous"].to_numpy() == pytest.approx(own["or_if_causal"] ** 2, rel=0.01)


@pytest.mark.parametrize(("male_share", "female_risk"), [(1, None), (0.5, 0.02), (0.5, 0.34)])
def test_x__each_sex_has_its_own_penetrance(male_share, female_risk):
    rng = np.random.default_rng(4)
    male, copies = rng.random(20_000) < male_share, rng.random((2, 20_000, 12)) < 0.003
    dosage = np.where(male[:, None], 2 * copies[0], copies.sum(axis=0))
    risk = np.select([dosage @ CAUSAL >= 2, dosage @ CAUSAL == 1], [0.34, female_risk or 0], 0.02)
    fit = hv.finemap(study_of(dosage, rng.random(20_000) < risk, "X"))
    risks = fit.penetrance(0.02)[CAUSAL]
    assert set(fit.variants["genotype"]) == {"heterozygous" if female_risk else "hemizygous"}
    for name, truth in (("penetrance_homozygous", 0.34), ("penetrance", female_risk or 0.34)):
        assert ((risks[f"{name}_lower"] <= truth + 1e-9) & (risks[f"{name}_upper"] >= truth - 1e-9)).sum() >= 3
        assert risks[name].mean() == pytest.approx(truth, rel=0.25)
    labels = [column.label for column in top_variants(fit, 4).columns]
    assert "OR, two\nalleles" in labels
    assert ("OR if causal" in labels) == bool(female_risk)


def test_a_founder_too_common_for_the_model__is_the_second_allele():
    rng, y = np.random.default_rng(6), np.arange(3000) < 200
    frequency = np.array([0.008, *[0.0002] * 8, *[0.001] * 3])
    dosage = rng.binomial(2, frequency, (3000, 12))
    for person in range(150):
        dosage[person] = np.bincount(rng.choice(9, 2, p=frequency[:9] / frequency[:9].sum()), minlength=12)
    fit = hv.finemap(study_of(dosage, y))
    assert np.isnan(fit.variants["pip"][0])
    assert fit.genes["probability_recessive"].item() > 0.99
    assert ((fit.variants["pip"][1:] > 0.5) == (np.arange(1, 12) < 9)).all()
    assert np.isinf(fit.variants["or_homozygous_upper"][1:9]).all() and fit.variants["or_homozygous"].max() < 6000


def test_a_founder_without_additive_significance__is_the_second_allele_and_is_named():
    rng = np.random.default_rng(8)
    dosage = rng.binomial(2, [0.05, *[0.004] * 8], (6000, 9))
    fit = hv.finemap(study_of(dosage, rng.random(6000) < np.where(dosage[:, :5].sum(axis=1) >= 2, 0.9, 0.12)))
    assert 5e-8 < fit.variants["p"][0] < 1e-3
    assert fit.genes["probability_recessive"].item() > 0.99
    assert (fit.variants["or_if_causal"][1:5] == 1).all()
    assert fit.genes["founders"].item() == "1:5000000:C:T"
    assert "probably the commoner 1:5000000:C:T" in str(fit)


def test_a_weak_additive_signal_in_a_gene__does_not_make_it_recessive():
    rng = np.random.default_rng(9)
    dosage = rng.binomial(2, [0.15, *[0.004] * 8], (6000, 9))
    fit = hv.finemap(study_of(dosage, rng.random(6000) < expit(-2 + dosage @ [0.3, 1.5, 1.5, 1.5, 0, 0, 0, 0, 0])))
    assert 5e-8 < fit.variants["p"][0] < 1e-3
    assert fit.genes["probability_recessive"].item() < 0.01
    assert "founders" not in fit.genes


def test_x__a_few_females_among_males_keep_their_own_risk():
    rng = np.random.default_rng(2)
    male, copies = rng.random(12_000) < 0.96, rng.random((2, 12_000, 12)) < 0.002
    dosage = np.where(male[:, None], 2 * copies[0], copies.sum(axis=0))
    fit = hv.finemap(study_of(dosage, rng.random(12_000) < np.where(dosage.sum(axis=1) >= 2, 0.8, 0.1), "X"))
    females = fit.penetrance(0.1)[fit.variants["genotype"] == "heterozygous"]
    assert len(females) and (females["penetrance"] < 0.17).all()
    assert "X-linked; hemizygous or biallelic" in str(fit)


def test_x__without_the_second_mode_a_mixed_study_has_no_penetrance():
    rng = np.random.default_rng(7)
    dosage = (rng.random((4000, 4)) < 0.005) * (1 + np.arange(4000) % 2)[:, None]
    fit = hv.finemap(study_of(dosage, rng.random(4000) < 0.2, "X"), prior="normal")
    assert set(fit.variants["genotype"]) == {"per allele"}
    assert fit.penetrance(0.1)["penetrance"].isna().all()


@pytest.mark.parametrize(("in_pairs", "per_allele", "kept"), [(2, [0, 0], [0, 1]), (0, [0.3, 0.2], [])])
def test_acting_in_pairs__keeps_a_founder_and_its_mild_partner_but_no_additive_signal(in_pairs, per_allele, kept):
    rng = np.random.default_rng(10)
    dosage = rng.binomial(2, [0.08, 0.1, 0.01], (60_000, 3))
    founder, mild, rare = dosage.T
    two = (founder == 2) | ((founder == 1) & (mild + rare > 0))
    y = rng.random(len(two)) < expit(-2.5 + in_pairs * two + dosage[:, :2] @ per_allele)
    study = study_of(dosage, y)
    candidates = study.read(study.catalogue().sites.iloc[:2])
    assert acting_in_pairs(study.samples.family.fit(y), candidates, rare > 0).tolist() == kept
