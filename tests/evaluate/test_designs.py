from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm

import hiervar as hv
from hiervar.evaluate import load_population, simulate_capanu, simulate_pooled, simulate_population, simulate_trait

SMALL = simulate_population(people=200, genes=4, variants_per_gene=20)


def test_simulate_population__follows_its_spectrum_and_limit():
    alleles = simulate_population(people=1000, variants_per_gene=8000).dosage.sum(axis=0)
    assert alleles.max() <= 20
    assert (alleles == 1).mean() == pytest.approx(1 / (1 / np.arange(1, 21) ** 2).sum(), abs=0.03)


def test_simulate_trait__has_the_shares_asked_for():
    truth = simulate_trait(SMALL, causal_share=0.5, causal_genes=2, protective_share=0.25, odds_ratio=3).truth
    assert sorted(truth.groupby("gene")["causal"].sum()) == [0, 0, 10, 10]
    assert truth["log_or"].value_counts().to_dict() == {0: 60, np.log(3): 15, -np.log(3): 5}


def test_simulate_trait__plants_effects_that_regression_recovers():
    dosage = hv.evaluate.simulate_genotypes(100_000, np.full(4, 20_000), np.random.default_rng(1))
    population = replace(simulate_population(people=100_000, variants_per_gene=4), dosage=dosage)
    cohort = simulate_trait(population, beta=0.5, causal_share=0.75, effect_spread=0.5, protective_share=0.3)
    fitted = np.linalg.lstsq(population.dosage.toarray().astype(float), cohort.phenotypes["trait"])[0]
    np.testing.assert_allclose(fitted, cohort.truth["beta"], atol=0.05)
    cohort = simulate_trait(population, odds_ratio=3, baseline_risk=0.1)
    risks = cohort.phenotypes["case"].groupby(population.dosage @ cohort.truth["causal"].to_numpy(int)).mean()
    assert logit(risks[:2]).tolist() == pytest.approx([logit(0.1), logit(0.25)], abs=0.1)


@pytest.mark.parametrize(("score", "risk", "shift"), [("cadd", 1, 0), ("CADD", 2, np.log(2)), ("sift", 2, -np.log(2))])
def test_score_risk__tilts_a_normal_score_by_its_logarithm(score, risk, shift):
    values = np.random.default_rng(1).normal(size=120_000)
    annotations = pd.DataFrame({"variant_id": "v", "gene": "g", score.lower(): values})
    population = replace(SMALL, dosage=SMALL.dosage[:, np.zeros(len(values), int)], annotations=annotations)
    truth = simulate_trait(population, causal_share=0.02, score=score, score_risk=risk).truth
    assert values[truth["causal"]].mean() == pytest.approx(shift, abs=0.11)


def test_simulate_capanu__makes_half_cases_and_most_carriers():
    cohort = simulate_capanu(simulate_population(people=80_000, spectrum=0))
    case, carrier = cohort.phenotypes["case"], cohort.dosage @ cohort.truth["causal"].to_numpy(int) > 0
    assert (case.mean(), cohort.truth["causal"].sum()) == (0.5, 10)
    median = norm.isf(case[~carrier].mean())
    assert case[carrier].mean() == pytest.approx(norm.sf(median, 0.5, 0.2), abs=0.015)


def test_simulate_pooled__has_each_studys_risk_and_carriers():
    cohort = simulate_pooled(people=40_000, baseline_risk=(0.01, 0.5), carriers=(10, 100), variants=3, odds_ratio=1)
    counts = hv.association.study_carriers(cohort.dosage, cohort.phenotypes["study"])
    assert counts.to_numpy().tolist() == [[10, 100]] * 3
    assert cohort.phenotypes.groupby("study")["case"].mean().tolist() == pytest.approx([0.01, 0.5], abs=0.015)
    assert not cohort.truth["causal"].any()


def test_simulate_pooled__samples_controls_within_each_study():
    whole, sampled = (simulate_pooled(people=1000, baseline_risk=(0.05, 0.5), controls_per_case=k) for k in (None, 3))
    before, after = (pd.crosstab(c.phenotypes["study"], c.phenotypes["case"]) for c in (whole, sampled))
    assert after[1].equals(before[1])
    assert after[0].tolist() == [3 * before.loc["study1", 1], before.loc["study2", 0]]
    kept = np.flatnonzero(whole.phenotypes["id"].isin(sampled.phenotypes["id"]))
    np.testing.assert_array_equal(sampled.dosage.toarray(), whole.dosage.toarray()[kept])


def test_load_population__keeps_the_rare_alt_alleles_of_a_study():
    genotypes = np.zeros((20, 5))
    genotypes[0, 0], genotypes[:8, 1], genotypes[1:, 2], genotypes[2:4, 4] = 1, 1, 2, [2, np.nan]
    study = hv.Study.from_arrays(
        genotypes, np.arange(20) % 2, annotations=pd.DataFrame({"mine": range(5)}), max_maf=0.1
    )
    cohort = simulate_trait(study, score="mine", score_risk=1e9, causal_share=0.5)
    np.testing.assert_array_equal(cohort.dosage.toarray(), np.nan_to_num(genotypes[:, [0, 4]]))
    assert cohort.truth.set_index("variant_id")["causal"].to_dict() == {"v1": False, "v5": True}
    assert cohort.study().variants["variant_id"].tolist() == ["v1", "v5"]


def test_load_population__refuses_counts(pytestconfig):
    with pytest.raises(hv.InputError, match="who carries what"):
        load_population(hv.load_counts(pytestconfig.rootpath / "data/counts.tsv", cases=1317, controls=2683))
