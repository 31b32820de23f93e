"""The exact routines to the reference's own tolerances, and the screen to 2%."""

from functools import partial

import numpy as np
import pytest
from association_data import BINARY_COHORTS, COHORTS, REFERENCE, reference, screened, sparse, table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2

import hiervar as hv
from hiervar import association
from hiervar.association import screen

VARIANT_ROUTINES = {
    "score_p": (association.score_test, 1e-6, COHORTS),
    "ols_p": (association.t_test, 1e-8, ["quantitative"]),
    "spa_p": (association.spa_test, 1e-6, BINARY_COHORTS),
    "br_p": (association.binomirare_test, 1e-6, BINARY_COHORTS),
    "br_midp": (partial(association.binomirare_test, mid=True), 1e-6, BINARY_COHORTS),
}
SET_ROUTINES = {
    "burden_p": (association.burden_test, 1e-6, COHORTS),
    "skat_p": (association.skat_test, 1e-6, COHORTS),
    "skato_p": (association.skato_test, 1e-4, COHORTS),
    "acatv_p": (association.acatv_test, 1e-6, COHORTS),
    "robust_burden_p": (partial(association.burden_test, robust=True), 1e-4, BINARY_COHORTS),
    "robust_skat_p": (partial(association.skat_test, robust=True), 1e-4, BINARY_COHORTS),
    "robust_skato_p": (partial(association.skato_test, robust=True), 1e-4, BINARY_COHORTS),
}


def cases(routines):
    return [(name, column) for column, (*_, names) in routines.items() for name in names]


def members(cohort):
    return cohort.members.groupby("gene", sort=False).variant_id.agg(list)[cohort.sets.index]


@pytest.mark.parametrize("name", COHORTS)
def test_fit_null__matches_r(name):
    cohort, expected = reference(name), table(f"{name}/expected_null.tsv").set_index("term").estimate
    covariates = cohort.people.drop(columns="y")
    assert_allclose(cohort.null.eta, expected.intercept + covariates @ expected[covariates.columns], 1e-8, 1e-8)
    assert cohort.null.dispersion == pytest.approx(expected.get("dispersion", 1), rel=1e-8)


@pytest.mark.parametrize(("name", "column"), cases(VARIANT_ROUTINES))
def test_variant_routines__match(name, column):
    cohort, (routine, tolerance, _) = reference(name), VARIANT_ROUTINES[column]
    assert_allclose(routine(cohort.null, cohort.calls[cohort.variants.index]), cohort.variants[column], tolerance)


@pytest.mark.parametrize("name", BINARY_COHORTS)
def test_resampling_test__matches(name):
    cohort = reference(name)
    expected = cohort.variants.er_midp.dropna()
    assert_allclose(association.resampling_test(cohort.null, cohort.calls[expected.index]), expected, 1e-6)


@pytest.mark.parametrize(("name", "column"), cases(SET_ROUTINES))
def test_set_routines__match(name, column):
    cohort, (routine, tolerance, _) = reference(name), SET_ROUTINES[column]
    found = [routine(cohort.null, cohort.calls[ids]) for ids in members(cohort)]
    assert_allclose(found, cohort.sets[column], tolerance)


@pytest.mark.parametrize("name", BINARY_COHORTS)
def test_acatv_test__robust_form_combines_the_robust_p_values(name):
    cohort = reference(name)
    for ids in members(cohort)[["signal_mixed", "signal_strong", "carrier_ladder"]]:
        known = cohort.variants.loc[ids]
        maf = sparse(cohort.calls[ids]).maf
        scarce, shares = np.round(2 * len(cohort.calls) * maf) <= 10, (1 - maf) ** 49 * maf
        p, weights = list(known.robust_single_p[~scarce]), list(shares[~scarce])
        if scarce.any():
            p.append(association.burden_test(cohort.null, cohort.calls[known.index[scarce]], robust=True))
            weights.append(shares[scarce].mean())
        expected = np.arctan2(1, np.average(1 / np.tan(np.pi * np.array(p)), weights=weights)) / np.pi
        assert_allclose(association.acatv_test(cohort.null, cohort.calls[ids], robust=True), expected, 1e-6)


def test_chi2_mixture_tail__matches():
    expected = table("expected_chisq_mixture.tsv")
    spectra = [
        np.repeat(np.array(row.lambdas.split(","), float), np.array(row.multiplicities.split(","), int))
        for row in expected.itertuples()
    ]
    assert_allclose(list(map(association.chi2_mixture_tail, expected.q, spectra)), expected.p, 1e-8)


def test_false_discovery_q__matches_r_and_keeps_missing_values():
    expected = table("expected_padjust.tsv")
    assert_allclose(association.false_discovery_q([np.nan, *expected.p]), [np.nan, *expected.BH], 1e-12)
    assert_array_equal(association.false_discovery_q([np.nan, np.nan]), [np.nan, np.nan])
    assert_array_equal(association.false_discovery_q([np.nan, 0.3]), [np.nan, 0.3])


def check_screen(cohort, variants, genes):
    expected = cohort.variants.dropna(subset="score_p")
    variants, genes = variants.loc[expected.index], genes.set_index("gene").reindex(cohort.sets.index)
    assert_array_equal(variants.carriers, expected.carriers)
    assert_allclose(variants.p_score, expected.score_p, 1e-6)
    assert_allclose(chi2.sf(variants.score_z**2, 1), expected.score_p, 1e-6)
    assert_array_equal(genes.n_variants.fillna(0), cohort.sets.n_tested)
    binary = cohort.null.family.name == "binary"
    for test in ["burden", "skat", "skato"]:
        assert_allclose(genes[f"p_{test}"], cohort.sets[f"{'robust_' * binary}{test}_p"], 0.02)
    if binary:
        few = expected.carriers < 90
        assert_array_equal(variants.case_carriers, expected.case_carriers)
        assert_array_equal(variants.test, np.where(few, "binomirare", "spa"))
        assert_allclose(variants.p, expected.br_p.where(few, expected.spa_p), 0.02)
        assert_allclose(variants[["p_binomirare", "p_binomirare_mid"]], expected[["br_p", "br_midp"]], 1e-6)
        assert_allclose(variants.p_spa, expected.spa_p, 0.02)
        assert_allclose(variants.score_beta, expected.score_u / expected.score_v, 1e-6, 1e-8)
        acatv = [association.acatv_test(cohort.null, cohort.calls[ids], robust=True) for ids in members(cohort)]
        assert_allclose(genes.p_acatv, acatv, 0.02)
    else:
        assert_allclose(variants[["p", "score_beta", "score_se"]], expected[["ols_p", "ols_beta", "ols_se"]], 1e-8)
        assert_allclose(genes.p_acatv, cohort.sets.acatv_p, 0.02)


@pytest.mark.parametrize("name", COHORTS)
def test_screen_block__is_within_two_percent(name):
    cohort, options = reference(name), screen.ScreenOptions(max_maf=0.5, collapse_mac=0)
    found = screened(cohort.null, cohort.calls[cohort.members.variant_id], cohort.members, options)
    check_screen(cohort, found.variants.set_axis(cohort.members.variant_id), found.genes)


@pytest.mark.parametrize("name", COHORTS)
def test_screen__is_within_two_percent_from_the_files(name):
    cohort = reference(name)
    study = hv.load(
        genotypes=REFERENCE / name / "genotypes.vcf.gz",
        phenotypes=REFERENCE / name / "pheno.tsv.gz",
        trait="y",
        covariates=list(cohort.people.columns.drop("y")),
        genes=cohort.members,
        max_maf=0.5,
    )
    scan = hv.screen(study, collapse_mac=0)
    check_screen(cohort, scan.variants.set_index("variant_id"), scan.genes)


def test_fit_null__takes_another_fits_basis_without_gaining_a_column():
    y = np.random.default_rng(1).normal(size=6000)
    basis = association.fit_null(y, binary=False).basis
    assert association.fit_null(y, basis, binary=False).basis.shape == (6000, 1)
