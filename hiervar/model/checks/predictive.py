"""Prior and posterior predictive checks: the carriers' trait, drawn again from the model."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import csc_array
from scipy.special import expit, logit

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.model.curves import Curves
from hiervar.model.joint.chain import JointGene
from hiervar.model.priors.check import PriorSampler
from hiervar.model.solve import Workings
from hiervar.model.variant_posterior import Laws, gene_laws, independent_posterior
from hiervar.null.regression import NullModel

type Genotyped = tuple[NullModel, csc_array] | None  # None for counts


class _GeneDraws(NamedTuple):
    """A gene's effects, draws x variants, and how far each draw moves the null model's coefficients, if at all."""

    genotyped: Genotyped
    beta: Floats
    covariate_shift: Floats | None = None


def prior_predictive(workings: Workings, draws: int = 500) -> xr.DataTree:
    """Draw effects from the prior, and then the trait of the same carriers.

    The arguments and the layout are those of `posterior_predictive`, with the group `prior_predictive`.
    """
    _check_draws(draws)
    genes, rng = workings.genes, np.random.default_rng(workings.seed)
    prior = PriorSampler(workings.prior_function(), genes.design, workings.features, len(genes), binary=workings.binary)
    lone = len(genes) == 1 and workings.hierarchy.sparse
    beta, variants = np.empty((draws, len(genes.design)), np.float32), np.arange(len(genes.design))
    for effects, law in zip(beta, islice(prior.draws(workings.seed), draws), strict=True):
        matters = rng.random(len(genes)) < (workings.gene_prior if lone else law.gene)
        state = rng.choice(law.weights.size, len(genes), p=law.weights.ravel())
        regime, scale = np.unravel_index(state[workings.gene_of], law.weights.shape)
        causal = matters[workings.gene_of] & (rng.random(len(variants)) < law.causal[regime, variants])
        effects[:] = causal * law.scales[scale] * rng.normal(law.mean, law.sd)
    by_gene = (_GeneDraws(genotyped, beta[:, genes.rows(g)]) for g, genotyped in enumerate(_genotypes(workings)))
    return _replicate(workings, "prior_predictive", by_gene, rng)


def posterior_predictive(workings: Workings, draws: int = 500) -> xr.DataTree:
    """Draw effects from the posterior, and then the trait of the same carriers.

    Parameters
    ----------
    workings : of a fit
    draws : the number of replicates

    Returns
    -------
    The groups `posterior_predictive` and `observed_data`. For a binary trait they hold `case_carriers` by variant
    and `gene_case_carriers` by gene, which counts a person once. For a quantitative trait they hold `mean_residual`
    and `gene_mean_residual`, on the rank-normalised scale of the model. Genes are drawn independently of each other.
    """
    _check_draws(draws)
    rng = np.random.default_rng(workings.seed)
    return _replicate(workings, "posterior_predictive", _posterior_effects(workings, draws, rng), rng)


def _check_draws(draws: int) -> None:
    if not (isinstance(draws, Integral) and draws >= 1):
        raise InputError(f"draws must be a whole number, 1 or more, not {draws!r}.")


def _genotypes(workings: Workings) -> Iterable[Genotyped]:
    return workings.read(np.arange(len(workings.genes))) if workings.read else repeat(None, len(workings.genes))


def _posterior_effects(workings: Workings, draws: int, rng: np.random.Generator) -> Iterator[_GeneDraws]:
    solution = workings.solution()
    genes, theta = workings.effective_genes, solution.draws.thinned(400)
    by_gene = gene_laws(workings.hierarchy, genes, np.arange(len(genes)), theta, rng)
    for (g, laws, _), genotyped in zip(by_gene, _genotypes(workings), strict=True):
        curves, matters = workings.curves[genes.rows(g)], rng.random(draws) < solution.probability[g]
        # Laws come state by state, and a chain follows them best in that order.
        picks = np.sort(rng.integers(len(theta), size=matters.sum()))
        picked = [Laws(*(part[pick : pick + 1] for part in laws)) for pick in picks]
        beta, shift = np.zeros((draws, len(curves))), None
        if genotyped and genes.linkage[g].any():
            joint = JointGene(*genotyped, curves, rng)
            joint.sample(laws, 1)
            shift = matters[:, None] * joint.covariate_shift
            effects = [joint.draw_effects(law) for law in picked]
        else:
            effects = [_independent_effects(curves, law, rng) for law in picked]
        beta[rng.permutation(np.flatnonzero(matters))] = np.reshape(effects, (-1, len(curves)))
        yield _GeneDraws(genotyped, beta, shift)


def _independent_effects(curves: Curves, law: Laws, rng: np.random.Generator) -> Floats:
    passed = np.cumsum(independent_posterior(curves, law), axis=1) < rng.random((len(curves), 1))
    nodes_then_zero = np.pad(curves.nodes, ((0, 0), (0, 1)))
    return nodes_then_zero[np.arange(len(curves)), passed.sum(axis=1)]


def _from_counts(counts: pd.DataFrame, case_share: float, beta: Floats, rng: np.random.Generator) -> Floats:
    """Return the case carriers of each variant and, last, of the gene. The first row is the observed one."""
    replicated = rng.binomial(counts["carriers"].to_numpy(int), expit(logit(case_share) + beta))
    by_variant = np.vstack([counts["case_carriers"].to_numpy(int), replicated])
    return np.column_stack([by_variant, by_variant.sum(axis=1)])


def _from_genotypes(null: NullModel, dosage: csc_array, gene: _GeneDraws, rng: np.random.Generator) -> Floats:
    """Return the statistic of each variant and, last, of the gene. The first row is the observed one."""
    people, local = np.unique(dosage.indices, return_inverse=True)
    dosage = csc_array((dosage.data, local, dosage.indptr), (len(people), dosage.shape[1]))
    eta = null.eta[people] + gene.beta @ dosage.T
    if gene.covariate_shift is not None:
        eta += gene.covariate_shift @ null.basis[people].T
    replicated = rng.random(eta.shape) < expit(eta) if null.binary else rng.normal(eta, np.sqrt(null.dispersion))
    trait = np.vstack([null.y[people], replicated]) - (0 if null.binary else null.mu[people])
    totals = np.column_stack([trait @ (dosage > 0), trait.sum(axis=1)])
    return totals.astype(int) if null.binary else totals / np.append(np.diff(dosage.indptr), len(people))


def _replicate(workings: Workings, group: str, by_gene: Iterable[_GeneDraws], rng: np.random.Generator) -> xr.DataTree:
    tables = [
        _from_genotypes(*gene.genotyped, gene, rng)
        if gene.genotyped
        else _from_counts(workings.variants.iloc[workings.genes.rows(g)], workings.case_share, gene.beta, rng)
        for g, gene in enumerate(by_gene)
    ]
    name, ids = "case_carriers" if workings.binary else "mean_residual", workings.variants["variant_id"]
    values = {
        (name, "variant"): np.hstack([table[:, :-1] for table in tables]),
        (f"gene_{name}", "gene"): np.column_stack([table[:, -1] for table in tables]),
    }
    # ArviZ needs distinct labels, and a variant may lie in two genes.
    labels = ids.mask(ids.duplicated(keep=False), ids + " in " + workings.variants["gene"])
    coords: dict[str, Any] = {"variant": labels.to_numpy(str), "gene": workings.gene_names.to_numpy(str)}
    observed = xr.Dataset({key: (dim, table[0]) for (key, dim), table in values.items()}, coords)
    replicated = xr.Dataset(
        {key: (("chain", "draw", dim), table[None, 1:]) for (key, dim), table in values.items()},
        coords | {"chain": [0], "draw": np.arange(len(tables[0]) - 1)},
    )
    return xr.DataTree.from_dict({group: replicated, "observed_data": observed})
