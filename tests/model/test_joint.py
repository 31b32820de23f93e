from itertools import product

import numpy as np
import pytest
from linked_gene import linked_arrays
from scipy import stats
from scipy.optimize import minimize
from scipy.sparse import csc_array
from scipy.special import expit, logsumexp

from hiervar.core.bias import Bias
from hiervar.model.curves import genotype_curves
from hiervar.model.gene_data import GeneCalls
from hiervar.model.joint.chain import JointGene
from hiervar.model.joint.ld import credible_sets, ld_pairs
from hiervar.model.variant_posterior import VariantPriors
from hiervar.null.regression import fit_null

CAUSAL, MEAN, SD = np.array([0.3, 0.1, 0.2, 0.25, 0.2]), 0.9, 0.45


def subset_evidence(null, genotypes, rng):
    """Integrate over the covariates and these variants' effects by importance sampling, on dense arrays."""
    design, k = np.column_stack([null.basis, genotypes]), null.basis.shape[1]

    def log_joint(theta):
        eta = null.eta + theta @ design.T
        fit = (
            null.y * eta - np.logaddexp(0, eta)
            if null.family.name == "binary"
            else -0.5 * (null.y - eta) ** 2 / null.dispersion
        )
        return fit.sum(axis=-1) + stats.norm.logpdf(theta[..., k:], MEAN, SD).sum(axis=-1)

    mode = minimize(lambda theta: -log_joint(theta), np.zeros(design.shape[1])).x
    mu = expit(null.eta + design @ mode)
    weights = mu * (1 - mu) if null.family.name == "binary" else null.weights
    precision = design.T @ (design * weights[:, None]) + np.diag((np.arange(len(mode)) >= k) / SD**2)
    proposal = stats.multivariate_normal(mode, np.linalg.inv(precision))
    draws = proposal.rvs(300, rng)
    return logsumexp(log_joint(draws) - proposal.logpdf(draws)) - np.log(len(draws))


@pytest.mark.parametrize("binary", [True, False])
def test_joint_gene__equals_enumeration_of_the_causal_sets(binary):
    genotypes, y, covariates, _ = linked_arrays(binary=binary, people=800)
    genotypes, null, rng = genotypes[:, :5], fit_null(y, covariates, binary=binary), np.random.default_rng(1)
    subsets = np.array(list(product([False, True], repeat=5)))
    evidence = np.array([subset_evidence(null, genotypes[:, subset], rng) for subset in subsets])
    log_posterior = evidence - evidence[0] + np.log(np.where(subsets, CAUSAL, 1 - CAUSAL)).sum(axis=1)

    dosage = csc_array(genotypes.astype(np.int8))
    calls = GeneCalls(null, dosage, Bias.none(5), np.arange(5), dosage[:, :0])
    gene = JointGene(calls, genotype_curves(null, dosage), rng)
    priors = VariantPriors(
        np.tile(CAUSAL, (1500, 1)), np.zeros((1500, 5)), np.full((1500, 5), MEAN), np.full((1500, 5), SD)
    )
    gene.sample(priors, 1)
    gene.sample(priors, 7)
    exact = np.exp(log_posterior - logsumexp(log_posterior)) @ subsets
    np.testing.assert_allclose(gene.mass.sum(axis=1), exact, atol=0.02)
    estimates = gene.log_ratios(VariantPriors(*(part[:7] for part in priors)), particles=[4000] * 7)
    assert np.median(estimates) == pytest.approx(logsumexp(log_posterior), abs=0.1)


def test_ld_pairs__marks_pairs_that_share_many_carriers():
    genotypes = linked_arrays()[0]
    pairs = np.argwhere(np.triu(ld_pairs(csc_array(genotypes)).toarray()))
    assert pairs.tolist() == [[0, 1], [2, 3]]


def test_credible_sets__take_the_fewest_variants_that_reach_the_coverage():
    in_ld = ld_pairs(csc_array(np.array([[1, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])))
    holder = np.repeat([0, 1, 2], [60, 37, 3])
    causal = np.column_stack([holder[:, None] == np.arange(3), np.ones(100)]).astype(np.uint8)
    assert credible_sets(in_ld, causal, 1.0).tolist() == [1, 1, 0, 0]
    assert credible_sets(in_ld, causal, 0.96).tolist() == [1, 1, 1, 0]
    assert not credible_sets(in_ld, causal, 0.9).any()
