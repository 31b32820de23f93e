import numpy as np
import pandas as pd
import pytest
from cyvcf2 import VCF
from scipy.special import logit

import hiervar as hv
from hiervar.evaluate import simulate_cohort, simulate_genotypes, simulate_status
from hiervar.evaluate.cohort_files import write_cohort


def test_simulate_genotypes__places_exactly_the_alleles_asked_for():
    dosage = simulate_genotypes(10, np.array([1, 0, 7, 20]), np.random.default_rng(1))
    assert dosage.sum(axis=0).tolist() == [1, 0, 7, 20]
    assert dosage.max() == 2


def test_simulate_status__has_the_planted_odds_ratio():
    rng = np.random.default_rng(1)
    dosage = simulate_genotypes(200_000, np.array([40_000]), rng)
    risks = pd.Series(simulate_status(dosage, np.array([1.0]), -2.0, rng)).groupby(dosage.toarray().ravel()).mean()
    assert logit(risks[:2]).tolist() == pytest.approx([-2, -1], abs=0.06)


def test_simulate_cohort__follows_its_seed():
    first, again, other = (simulate_cohort(people=200, seed=seed) for seed in (1, 1, 2))
    assert first.phenotypes.equals(again.phenotypes)
    assert not first.phenotypes.equals(other.phenotypes)
    assert first.truth.query("causal")["gene"].nunique() == 5


def test_simulate_cohort__makes_cadd_moderately_informative():
    cohort = simulate_cohort(people=100, genes=240, causal_genes=240)
    missense = cohort.annotations["consequence"] == "missense_variant"
    table = hv.compare({"cadd": cohort.annotations["cadd"][missense]}, cohort.truth["causal"][missense])
    assert table.loc["cadd", "auc"] == pytest.approx(0.76, abs=0.04)


def test_simulate_cohort__refuses_more_causal_genes_than_genes():
    with pytest.raises(hv.InputError, match="causal_genes"):
        simulate_cohort(genes=2)


def test_write_cohort__gives_a_vcf_that_htslib_reads_back(tmp_path):
    cohort = simulate_cohort(people=50, genes=30, variants_per_gene=2)
    vcf = VCF(str(write_cohort(cohort, tmp_path)["genotypes"]), gts012=True)
    assert vcf.samples == cohort.phenotypes["id"].tolist()
    np.testing.assert_array_equal([record.gt_types.copy() for record in vcf], cohort.dosage.T.toarray())
