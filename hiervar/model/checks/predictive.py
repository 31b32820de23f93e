"""Prior and posterior predictive checks: the carriers' trait, drawn again from the model."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import csc_array, hstack
from scipy.special import expit, logit

from hiervar.base.arrays import Floats
from hiervar.base.checks import SIZE
from hiervar.model.curves import Curves
from hiervar.model.fitted import FittedModel
from hiervar.model.gene_data import GeneCalls
from hiervar.model.joint.chain import JointGene
from hiervar.model.priors.check import PriorSampler
from hiervar.model.variant_posterior import VariantPriors, gene_priors, independent_posterior

type Genotyped = GeneCalls | None  # None for counts


class _GeneDraws(NamedTuple):
    """A gene's effects, draws x variants, and how far each draw moves the null model's coefficients, if at all."""

    genotyped: Genotyped
    beta: Floats
    covariate_shift: Floats | None = None


def prior_predictive(fitted: FittedModel, draws: int = 500) -> xr.DataTree:
    """Draw effects from the prior, and then the trait of the same carriers.

    The arguments and the layout are those of `posterior_predictive`, with the group `prior_predictive`.
    """
    SIZE.check_one("draws", draws)
    genes, rng = fitted.genes, np.random.default_rng(fitted.seed)
    prior = PriorSampler(fitted.prior_function(), genes.design, fitted.features, fitted.count, fitted.family)
    lone = len(genes) == 1 and fitted.hierarchy.sparse
    beta, variants = np.empty((draws, len(genes.design)), np.float32), np.arange(len(genes.design))
    for effects, drawn in zip(beta, islice(prior.draws(fitted.seed), draws), strict=True):
        matters = rng.random(len(genes)) < (fitted.count.lone_prior if lone else drawn.gene)
        state = rng.choice(drawn.weights.size, len(genes), p=drawn.weights.ravel())
        regime, scale = np.unravel_index(state[fitted.gene_of], drawn.weights.shape)
        causal = matters[fitted.gene_of] & (rng.random(len(variants)) < drawn.causal[regime, variants])
        sign = np.where(rng.random(len(variants)) < drawn.opposite[regime, variants], -1, 1)
        effects[:] = causal * sign * drawn.scales[scale] * rng.normal(drawn.mean, drawn.sd)
    by_gene = (_GeneDraws(genotyped, beta[:, genes.rows(g)]) for g, genotyped in enumerate(_genotypes(fitted)))
    return _replicate(fitted, "prior_predictive", by_gene, rng)


def posterior_predictive(fitted: FittedModel, draws: int = 500) -> xr.DataTree:
    """Draw effects from the posterior, each gene independently, and then the trait of the same carriers."""
    SIZE.check_one("draws", draws)
    rng = np.random.default_rng(fitted.seed)
    return _replicate(fitted, "posterior_predictive", _posterior_effects(fitted, draws, rng), rng)


def _genotypes(fitted: FittedModel) -> Iterable[Genotyped]:
    return fitted.read(np.arange(len(fitted.genes))) if fitted.read else repeat(None, len(fitted.genes))


def _posterior_effects(fitted: FittedModel, draws: int, rng: np.random.Generator) -> Iterator[_GeneDraws]:
    solution = fitted.solution()
    genes, theta = fitted.effective_genes, solution.draws.thinned(400)
    by_gene = gene_priors(fitted.hierarchy, genes, np.arange(len(genes)), theta, rng)
    for (g, priors, _), genotyped in zip(by_gene, _genotypes(fitted), strict=True):
        curves, matters = fitted.curves[genes.rows(g)], rng.random(draws) < solution.probability[g]
        # The priors come state by state, and a chain follows them best in that order.
        picks = np.sort(rng.integers(len(theta), size=matters.sum()))
        picked = [VariantPriors(*(part[pick : pick + 1] for part in priors)) for pick in picks]
        beta, shift = np.zeros((draws, len(curves))), None
        if genotyped and genes.linkage[g].any():
            joint = JointGene(genotyped, curves, rng)
            joint.sample(priors, 1)
            shift = matters[:, None] * joint.covariate_shift
            effects = [joint.draw_effects(one) for one in picked]
        else:
            effects = [_independent_effects(curves, one, rng) for one in picked]
        beta[rng.permutation(np.flatnonzero(matters))] = np.reshape(effects, (-1, len(curves)))
        yield _GeneDraws(genotyped, beta, shift)


def _independent_effects(curves: Curves, priors: VariantPriors, rng: np.random.Generator) -> Floats:
    passed = np.cumsum(independent_posterior(curves, priors).mass, axis=1) < rng.random((len(curves), 1))
    nodes_then_zero = np.pad(curves.nodes, ((0, 0), (0, 1)))
    return nodes_then_zero[np.arange(len(curves)), passed.sum(axis=1)]


def _from_counts(counts: pd.DataFrame, case_share: float, beta: Floats, rng: np.random.Generator) -> Floats:
    """Return the case carriers of each variant and, last, of the gene. The first row is the observed one."""
    replicated = rng.binomial(counts["carriers"].to_numpy(int), expit(logit(case_share) + beta))
    by_variant = np.vstack([counts["case_carriers"].to_numpy(int), replicated])
    return np.column_stack([by_variant, by_variant.sum(axis=1)])


def _from_genotypes(calls: GeneCalls, gene: _GeneDraws, rng: np.random.Generator) -> Floats:
    """Return the statistic of each variant and, last, of the gene. The first row is the observed one."""
    null, people = calls.null, np.unique(calls.dosage.indices)
    dosage = calls.dosage[people]
    eta = null.eta[people] + (gene.beta + calls.bias.shift) @ null.doses(calls.dosage)[people].T
    if gene.covariate_shift is not None:
        eta += gene.covariate_shift @ null.basis[people].T
    traits = np.vstack([null.y[people], null.family.draw(eta, null.dispersion, rng)])
    likeliest = csc_array(dosage * (2.0 / dosage.max(axis=0).toarray()) >= 0.999)  # of hard calls, every carrier
    carriers = hstack([likeliest, csc_array(likeliest.sum(axis=1)[:, None] > 0).astype(float)])
    return null.family.among_carriers(traits, null.mu[people], carriers)


def _replicate(fitted: FittedModel, group: str, by_gene: Iterable[_GeneDraws], rng: np.random.Generator) -> xr.DataTree:
    tables = [
        _from_genotypes(gene.genotyped, gene, rng)
        if gene.genotyped
        else _from_counts(
            fitted.variants.iloc[fitted.genes.rows(g)],
            fitted.case_share,
            gene.beta + fitted.bias.shift[fitted.genes.rows(g)],
            rng,
        )
        for g, gene in enumerate(by_gene)
    ]
    name, ids = fitted.family.carrier_statistic, fitted.variants["variant_id"]
    values = {
        (name, "variant"): np.hstack([table[:, :-1] for table in tables]),
        (f"gene_{name}", "gene"): np.column_stack([table[:, -1] for table in tables]),
    }
    # ArviZ needs distinct labels, and a variant may lie in two genes.
    labels = ids.mask(ids.duplicated(keep=False), ids + " in " + fitted.variants["gene"])
    coords: dict[str, Any] = {"variant": labels.to_numpy(str), "gene": fitted.gene_names.to_numpy(str)}
    observed = xr.Dataset({key: (dim, table[0]) for (key, dim), table in values.items()}, coords)
    replicated = xr.Dataset(
        {key: (("chain", "draw", dim), table[None, 1:]) for (key, dim), table in values.items()},
        coords | {"chain": [0], "draw": np.arange(len(tables[0]) - 1)},
    )
    return xr.DataTree.from_dict({group: replicated, "observed_data": observed})
