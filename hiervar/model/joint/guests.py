"""Let a signal that variants of different genes share go to the likelier of them.

Each gene is sampled with the others' linked variants as guests. A guest's prior is what its own gene gives it without
the shared signal, so the genes divide the signal as one model of them all would.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array, hstack
from scipy.special import softmax

from hiervar.base.arrays import Floats, Ints
from hiervar.core.bias import Bias
from hiervar.model.curves import Curves, genotype_curves
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import gene_terms
from hiervar.model.inference.hierarchy import Hierarchy
from hiervar.model.joint.chain import Guests, JointGene
from hiervar.model.joint.ld import ld_pairs
from hiervar.model.variant_posterior import VariantPriors

SIGNAL = 2.0  # the log Bayes factor from which a variant has something to share
# The least squared correlation. It is low, since a passenger may ride on a small part of its driver's haplotype.
TRAVELS_WITH = 0.02
MOST_OUTSIDE = 10
OUTSIDE_PRIOR = 0.02  # that one of the linked variants outside the fit is causal


def find_guests(
    hierarchy: Hierarchy, genes: GeneData, joint: Mapping[int, JointGene], theta: Floats
) -> dict[int, Guests]:
    """Return the guests of each jointly sampled gene that has any."""
    signals = {g: _with_signal(chain) for g, chain in joint.items()}
    owner = np.concatenate([np.full(len(rows), g) for g, rows in signals.items()])
    row = np.concatenate(list(signals.values()))
    site = np.concatenate([joint[g].calls.sites[rows] for g, rows in signals.items()])
    dosage = hstack([joint[g].calls.dosage[:, rows] for g, rows in signals.items()], "csc")
    host, guest = ld_pairs(dosage, TRAVELS_WITH).nonzero()
    # A variant that lies in two genes is not its own passenger, nor are those that travel with it in both.
    foreign = np.array([site[k] not in joint[owner[j]].calls.sites for j, k in zip(host, guest, strict=True)], bool)
    found = {}
    for g, chain in joint.items():
        linked = np.unique(guest[foreign & (owner[host] == g)])
        linked = linked[np.unique(site[linked], return_index=True)[1]]
        parts = [
            _from_gene(hierarchy, genes, h, joint[h], row[linked[owner[linked] == h]], theta)
            for h in np.unique(owner[linked])
        ]
        if parts := parts + _from_outside(chain, signals[g]):
            dosages, biases, curves, priors = zip(*parts, strict=True)
            prior = VariantPriors(*map(np.hstack, zip(*priors, strict=True)))
            found[g] = Guests(hstack(dosages, "csc"), Bias.join(list(biases)), Curves.join(curves), prior)
    return found


def _with_signal(chain: JointGene) -> Ints:
    """A singleton is left out: any two in one person would seem linked."""
    return np.flatnonzero((chain.marginal.log_bayes_factor(1.0) > SIGNAL) & (np.diff(chain.calls.dosage.indptr) > 1))


def _from_gene(hierarchy: Hierarchy, genes: GeneData, gene: int, chain: JointGene, rows: Ints, theta: Floats) -> Guests:
    log_ratio = chain.marginal.log_ratio.copy()
    log_ratio[rows] = log_ratio[chain.proxies] = 0
    rest = replace(genes.take(np.array([gene])), curves=replace(chain.marginal, log_ratio=log_ratio), copies=None)
    point = hierarchy.on(replace(rest, linkage=np.zeros((1, 1, 1))))(theta)
    states = softmax(point.log_ratio[0] + np.log(point.weights + 1e-300))
    causal = gene_terms([point])[2][0] * (states.sum(axis=1) @ point.causal[:, rows])
    opposite = states.sum(axis=1) @ point.opposite[:, rows]
    scale, square = (states.sum(axis=0) @ hierarchy.scales**power for power in (1, 2))
    mean = scale * point.mean[rows]
    sd = np.sqrt(square * (point.mean[rows] ** 2 + point.sd[rows] ** 2) - mean**2)
    prior = VariantPriors(np.clip(causal, 1e-12, 1 - 1e-12)[None], opposite[None], mean[None], sd[None])
    return Guests(chain.calls.dosage[:, rows], chain.calls.bias.take(rows), chain.marginal[rows], prior)


def _from_outside(chain: JointGene, signals: Ints) -> list[Guests]:
    calls = chain.calls
    if not (calls.outside.shape[1] and len(signals)):
        return []
    ld = ld_pairs(hstack([calls.dosage[:, signals], calls.outside], "csc"), TRAVELS_WITH)
    closeness = ld[: len(signals), len(signals) :].max(axis=0).toarray()
    linked = np.sort(np.argsort(-closeness, kind="stable")[: min(np.count_nonzero(closeness), MOST_OUTSIDE)])
    if not len(linked):
        return []
    dosage, ones = csc_array(calls.outside[:, linked]), np.ones((1, len(linked)))
    bias = calls.bias.take(signals).mean(np.ones(len(signals)), len(linked))
    curves = genotype_curves(calls.null, dosage)
    curves.allow_for(bias)
    prior = VariantPriors(
        ones * OUTSIDE_PRIOR / len(linked), 0 * ones, 0 * ones, ones * 1.5 * calls.null.family.typical_effect
    )
    return [Guests(dosage, bias, curves, prior)]
