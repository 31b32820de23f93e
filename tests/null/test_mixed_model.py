"""The null model with relatives, against GENESIS, dense algebra and simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from families import drop_variants, liability, sibships
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, diags_array
from scipy.stats import multivariate_normal, norm

import hiervar as hv
from hiervar import association
from hiervar.core.kinship import from_pedigree
from hiervar.null.relatives import Relatives

REFERENCE = Path(__file__).parents[1] / "reference_data" / "relatives"


def expected(name):
    return pd.read_csv(REFERENCE / f"{name}.tsv", sep="\t")


def reference_study(trait):
    files = {"genotypes": "genotypes.vcf.gz", "phenotypes": "pheno.tsv", "annotations": "annotations.tsv"}
    paths = {role: REFERENCE / name for role, name in (files | {"kinship": "kinship.tsv"}).items()}
    return hv.load(**paths, trait=trait, covariates="age,sex", max_maf=0.5)


@pytest.mark.parametrize(("trait", "kind"), [("y", "binary"), ("yq", "quantitative")])
def test_screen__matches_genesis(trait, kind):
    found = hv.screen(reference_study(trait), tests="score,binomirare" if trait == "y" else "score", background=None)
    both = expected(f"expected_variants_{kind}").dropna(subset="score_p").merge(found.variants, on="variant_id")
    assert len(both) > 180
    assert_allclose(both["p_score"], both["score_p"], 1e-5)
    if trait == "y":
        assert_allclose(both["p_binomirare"], both["br_p"], 1e-5)


@pytest.mark.parametrize("trait", ["y", "yq"])
def test_fit_null__matches_genesis(trait):
    study = reference_study(trait)
    samples = study.samples
    null = association.fit_null(samples.y, samples.covariates, binary=trait == "y", kinship=study.kinship.matrix).mixed
    variances = expected("expected_null").query("trait == @trait").set_index("term")["estimate"]
    assert null.genetic_variance == pytest.approx(variances["var_genetic"], rel=1e-5)
    assert null.dispersion == pytest.approx(variances.get("var_residual", 1), rel=1e-5)
    fitted = expected("expected_fitted").set_index("sample_id").loc[samples.ids, f"{trait}_linear_predictor"]
    assert_allclose(null.eta, fitted, atol=1e-5)


def precision_of(factor):
    return (factor.filter.T @ diags_array(1 / factor.variance) @ factor.filter).toarray()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.05, 5))
def test_factor__is_the_dense_inverse_in_any_pedigree(seed, genetic):
    rng = np.random.default_rng(seed)
    parents = np.full((2, 30), -1)
    for child in range(12, 30):  # each has a founder of their own for a mother, so nobody is inbred
        parents[0, child] = rng.integers(10, 12) if child % 2 else -1
        parents[1, child] = rng.integers(10)
    kinship, own = from_pedigree(*parents), rng.uniform(0.5, 3, 30)
    relationship = 2 * kinship.toarray() + np.eye(30)
    factor = Relatives.of(kinship, rng.permutation(30)).factor(genetic, own)
    precision = np.linalg.inv(genetic * relationship + np.diag(own))
    assert_allclose(precision_of(factor), precision, atol=1e-9)
    assert factor.trace == pytest.approx(np.trace(precision @ relationship))


def test_score_test__in_a_pedigree_of_thousands_is_near_the_dense_answer():
    rng, size, generations = np.random.default_rng(1), 400, 5
    fathers, mothers = np.full((2, size * generations), -1)
    for start in range(size, size * generations, size):
        couples = rng.permutation(np.arange(start - size, start)).reshape(2, -1)
        fathers[start : start + size], mothers[start : start + size] = couples[:, rng.integers(size // 2, size=size)]
    kinship, people = from_pedigree(fathers, mothers), size * generations
    y = liability(rng, kinship, 0.5)
    genotypes = np.zeros((people, 100))
    genotypes[:size] = rng.random((size, 100)) < 0.01
    for child in range(size, people):
        genotypes[child] = rng.binomial(1, genotypes[[fathers[child], mothers[child]]] / 2).sum(axis=0)
    genotypes = genotypes[:, genotypes.any(axis=0)]

    null = association.fit_null(y, binary=False, kinship=kinship)
    genetic, residual = null.mixed.genetic_variance, null.mixed.dispersion
    assert genetic / (genetic + residual) == pytest.approx(0.5, abs=0.15)
    precision = np.linalg.inv(genetic * 2 * kinship.toarray() + (genetic + residual) * np.eye(people))
    totals = precision.sum(axis=0)
    projected = (precision - np.outer(totals, totals) / totals.sum()) @ genotypes
    z = np.abs(y @ projected) / np.sqrt((genotypes * projected).sum(axis=0))
    found, ignoring = (
        np.abs(norm.isf(association.score_test(model, genotypes) / 2) - z).mean()
        for model in (null, association.fit_null(y, binary=False))
    )
    assert found < ignoring / 4


@pytest.mark.parametrize("binary", [True, False])
def test_fit_null__survives_duplicates_and_kinship_that_is_not_positive_definite(binary):
    rng = np.random.default_rng(1)
    # Two samples of one person, whose estimated kinships with a sibling cannot both be right.
    estimated = np.array([[0, 0.5, 0.33], [0.5, 0, 0.17], [0.33, 0.17, 0]])
    assert np.linalg.eigvalsh(2 * estimated + np.eye(3))[0] < 0
    kinship, person = csr_array(np.kron(np.eye(300), estimated)), np.arange(600).repeat(np.tile([2, 1], 300))
    y = liability(rng, sibships(300, 2), 0.8)[person] + 0.2 * rng.normal(size=900)
    y = y > 0 if binary else y
    null = association.fit_null(y, binary=binary, kinship=kinship)
    genotypes = drop_variants(rng, 300, 2, 0, np.full(2000, 40)).toarray()[person]
    p = association.score_test(null, genotypes)
    as_strangers = association.score_test(association.fit_null(y, binary=binary), genotypes)
    assert ((p > 0) & (p <= 1)).all()
    # Kinship that is wrong cannot hold the level exactly, but it must remove most of the excess.
    assert (p < 0.05).mean() - 0.05 < ((as_strangers < 0.05).mean() - 0.05) / 2


def test_risk__of_a_case_s_sibling_is_that_of_the_threshold_model():
    rng, kinship = np.random.default_rng(1), sibships(20_000, 2)
    y = (0.5 * rng.normal(size=(20_000, 1)) + 0.75**0.5 * rng.normal(size=(20_000, 2))).ravel() > norm.isf(0.1)
    null = association.fit_null(y, binary=True, kinship=kinship)
    both = multivariate_normal(cov=[[1, 0.25], [0.25, 1]]).cdf([norm.ppf(0.1)] * 2)
    assert null.mu[1::2][y[::2]].mean() == pytest.approx(both / 0.1, abs=0.025)
    assert_allclose(null.mu[::2], 0.1, atol=0.005)


@pytest.mark.parametrize("binary", [True, False])
def test_screen__holds_its_level_in_families(binary):
    rng, kinship = np.random.default_rng(1), sibships(250, 8)
    genotypes = drop_variants(rng, 250, 8, 0, np.full(4000, 5))
    y = liability(rng, kinship, 0.8)
    ids = np.arange(2000).astype(str)
    first, second = kinship.nonzero()
    pairs = pd.DataFrame({"id1": ids[first], "id2": ids[second], "kinship": 0.25})

    def rejected(given):
        study = hv.Study.from_arrays(genotypes, y > 0.8 if binary else y, kinship=given)
        return (hv.screen(study, tests="score", background=None).variants["p"] < 0.01).mean()

    assert rejected(pairs) < 0.016 < rejected(None)


def test_lamp__is_refused_by_name():
    with pytest.raises(hv.InputError, match="LAMP cannot allow for relatives"):
        hv.lamp(reference_study("y"), "GENE06")


@pytest.mark.parametrize("binary", [True, False])
def test_full_model__has_the_likelihood_of_the_fast_path_in_families(binary, monkeypatch):
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
    rng, kinship = np.random.default_rng(1), sibships(500, 4)
    genotypes, y = drop_variants(rng, 500, 4, 0, np.full(3, 2)), liability(rng, kinship, 0.8)
    pairs = pd.DataFrame(dict(zip(("id1", "id2"), kinship.nonzero(), strict=True))).assign(kinship=0.25)
    fit = hv.finemap(hv.Study.from_arrays(genotypes, y > 0.5 if binary else y, kinship=pairs))
    model, curves = fit.full_model(), fit.fitted.curves
    logp, start = model.compile_logp(model["trait"], mode="FAST_COMPILE"), model.initial_point()
    start |= {"gene_scale": np.array(0), "causal": np.array([1, 0, 0])}
    if not binary:  # the fast path holds it at the null estimate, which is its prior's median
        start["residual_sd_log__"] = model["residual_sd"].owner.inputs[-2].eval()
    found = np.array([logp(start | {"slab": np.full(3, effect)}) for effect in (0, *curves.nodes[0, 15:33])])
    assert_allclose(found[1:] - found[0], curves.log_ratio[0, 15:33], atol=0.03)
