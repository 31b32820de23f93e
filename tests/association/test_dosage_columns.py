"""Fractional dosages in the tests and the model, against dense algebra and enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_expit
from scipy.stats import poisson

import hiervar as hv
from hiervar import association
from hiervar.association.routines import as_genotypes
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.variant.exact_dosage import exact_dosage_log_p
from hiervar.model.curves import genotype_curves


def imputed(seed, people=300, variants=6):
    rng = np.random.default_rng(seed)
    dosage = (2 * rng.random((people, variants)) ** 30).round(3).astype(np.float32).astype(float)
    y = (rng.random(people) < 0.3).astype(float)
    return dosage, association.fit_null(y, rng.normal(size=people), binary=True)


@pytest.mark.parametrize("seed", range(3))
def test_scores_pools_and_carriers__equal_the_dense_ones(seed):
    dosage, null = imputed(seed)
    dosage[:5, 0] = np.nan
    scores = ScoreStatistics.of_genotypes(null, as_genotypes(np.column_stack([dosage[:, :-1], 2 - dosage[:, -1]])))
    filled = np.where(np.isnan(dosage), np.nanmean(dosage, axis=0), dosage)
    adjusted = filled - null.basis @ (null.basis.T @ (filled * null.weights[:, None]))
    assert_allclose(scores.score, filled.T @ null.residual, atol=1e-5)
    assert_allclose(scores.covariance(), adjusted.T @ (adjusted * null.weights[:, None]), atol=1e-5)
    assert scores.carrier_counts()["case_carriers"].tolist() == (null.y @ (dosage > 0.5)).tolist()
    pool, largest = scores.pooled(np.empty(0, int), [np.arange(3)]), np.nanmax(dosage[:, :3], axis=1)
    assert_allclose(pool.score, largest @ null.residual)
    assert pool.carrier_counts()["carriers"] == np.count_nonzero(largest > 0.5)


def test_default_p__counts_carriers_only_where_they_are_clear():
    dosage = np.zeros((400, 4))
    dosage[:4, 0], dosage[4:40, 0], dosage[:30, 1], dosage[:30, 2], dosage[:2, 3] = 0.95, 0.02, 0.3, 0.01, 1
    scan = hv.screen(hv.Study.from_arrays(dosage, np.arange(400) < 20, max_maf=0.05))
    assert scan.variants["test"].tolist() == ["binomirare", "exact_dosage", "binomirare"]
    assert scan.variants["carriers"].tolist() == [4, 0, 2]
    assert scan.variants["p"][1] < 1e-10
    assert scan.excluded["reason"].tolist() == ["no dosage reaches 0.05"]


@pytest.mark.parametrize(("case_share", "outcome"), [(0.05, 1), (0.3, 1), (0.7, 0), (0.5, 0)])
def test_exact_test__equals_enumeration(case_share, outcome):
    rng = np.random.default_rng(1)
    y, dosage = (rng.random(500) < case_share).astype(float), np.zeros(500)
    y[:9], dosage[:11] = outcome, np.array([16, 12, 12, 9, 8, 8, 7, 5, 3, 2, 1]) / 32
    null = association.fit_null(y, rng.normal(size=500), binary=True)
    outcomes, mu = np.array(list(product([0, 1], repeat=11))), null.mu[:11]
    as_far = np.abs((outcomes - mu) @ dosage[:11]) >= abs(null.residual @ dosage) - 1e-9
    found = exact_dosage_log_p(ScoreStatistics.of_genotypes(null, as_genotypes(dosage)), 90)
    assert_allclose(np.exp(found), np.where(outcomes, mu, 1 - mu).prod(axis=1) @ as_far)


@pytest.mark.parametrize("traces", [30, 1500])
def test_survival__counts_the_events_of_the_likeliest_carriers(traces):
    time, dosage = np.arange(1.0, 20_001), np.zeros(20_000)
    events = time % 50 == 0
    dosage[[49, 99, 299]], dosage[-8:], dosage[1000 : 1000 + traces] = [1.6, 0.9, 0.8], 0.2, 0.01
    dosage[[149, 199]] = 0.3, 0.25
    hazard = np.cumsum(events / np.arange(20_000, 0, -1))  # Nelson and Aalen's
    known = poisson.sf(2, hazard[[49, 99, 299]].sum())
    scan = hv.screen(hv.Study.from_arrays(dosage[:, None], events, time=time, kinship=None), background=None)
    assert scan.variants["test"].tolist() == ["exact_dosage"]
    assert_allclose([scan.variants["p"][0], *scan.genes.loc[0, ["p_burden", "p_skat"]]], known, rtol=1e-3)


def test_curves__are_the_likelihood_of_the_dosages_without_traces():
    dosage, null = imputed(4, people=20_000, variants=1)
    dosage[150:] = np.minimum(dosage[150:], 0.01)
    curves = genotype_curves(null, as_genotypes(dosage).without_traces)
    nodes, sign = curves.nodes[0], 2 * null.y[:, None] - 1
    moved = log_expit(sign * (null.eta[:, None] + dosage * (dosage >= 0.05) * nodes))
    direct = (moved - log_expit(sign * null.eta[:, None])).sum(axis=0)
    near = np.abs(nodes) < 2
    assert_allclose(curves.log_ratio[0, near], direct[near], atol=0.05)
