"""The calibration benchmark's two methods, checked against each other and against plain enumeration."""

import runpy
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.stats import hypergeom

import hiervar as hv
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.variant.table import variant_table

calibration = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))
COHORT, CARRIERS = calibration.COHORTS["pooled 10% + 1%"], np.array([60, 40])


def test_variant_sizes__one_split_of_the_case_carriers_stands_for_all():
    cases = np.array(list(product(range(27), range(10))))
    chance = hypergeom.pmf(cases, COHORT.people, COHORT.cases, CARRIERS).prod(axis=1)
    genotypes = COHORT.genotypes(CARRIERS, cases[:, None])
    p = variant_table(ScoreStatistics.of_genotypes(COHORT.null, genotypes)).p
    expected = chance @ (p.to_numpy()[:, None] <= calibration.LEVELS) / calibration.LEVELS
    assert_allclose(calibration.variant_sizes(COHORT, CARRIERS)[0], expected, 1e-3)


def test_gene_sizes__importance_sampling_agrees_with_enumeration(monkeypatch):
    def once_for_each_outcome(cohort, variants, carriers, cases, tests):
        outcomes, drawn = np.unique(cases, axis=0, return_inverse=True)
        return calibration.gene_p(cohort, variants, carriers, outcomes, tests)[drawn.ravel()]

    # One variant has few outcomes, so many draws cost little. These give a standard error of 2%.
    monkeypatch.setitem(calibration.gene_sizes.__globals__, "gene_p", once_for_each_outcome)
    variant = pd.DataFrame({"consequence": ["synonymous"]})
    found = calibration.gene_sizes(COHORT, variant, CARRIERS[None], 20_000, np.random.default_rng(1))
    assert_allclose(found, calibration.variant_sizes(COHORT, CARRIERS)[0], 0.2)


def test_gene_p__pays_for_every_variant_where_cases_are_few():
    """Ten alike variants could each have given this p, so the gene's must be about ten times as large."""
    y, dosage = np.arange(10_000) < 50, np.zeros((10_000, 10))
    dosage[np.arange(100, 300), np.arange(200) // 20] = 1
    dosage[100:103, 0], dosage[:3, 0] = 0, 1
    scan = hv.screen(hv.Study.from_arrays(dosage, y, kinship=None), tests="skat")
    own = scan.variants["p"][0]
    assert scan.genes["p_skat"].item() < 3 * own
    assert scan.genes["p"].item() > 8 * own
