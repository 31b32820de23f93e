"""Weigh, for each gene, the additive mode that was fitted against the mode of two alleles, and mix their answers.

The second mode takes from the fit its chances that variants are causal. On an autosome it is recessive. On X it also
learns how much of a male's effect a heterozygous female has.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.workers import Progress, Workers
from hiervar.core.biallelic import held_alleles
from hiervar.model.gene_data import GeneData, PairedCalls
from hiervar.model.inference.hierarchy import Hierarchy
from hiervar.model.inheritance.kernels import ModePrior
from hiervar.model.inheritance.patterns import find_patterns
from hiervar.model.inheritance.sampler import TwoAllelePosterior, sample_gene
from hiervar.model.joint.feedback import SMALLEST_PROBABILITY, GeneReader
from hiervar.model.solve import Solution

SIZE = 2.5  # the median effect of two alleles, in typical effects of one
# The share of the genes that matter and are recessive is learned. These are its values and their prior.
SHARES = expit(np.linspace(-7, 4, 45))
LOG_PRIOR = -0.5 * ((logit(SHARES) - logit(0.1)) / 1.5) ** 2
SHARE_ON_X = 0.75  # where a male's effect is seldom exactly twice a female's
# A gene is weighed if its p_recessive is below the first, and so small that chance would give only so many genes.
LARGEST_P, CHANCE_GENES = 0.05, 50
DRAWS = 16


class Hints(NamedTuple):
    """For each gene: its `p_recessive`, NaN if nobody has two alleles, and whether it is on X."""

    p_recessive: Floats
    on_x: Bools


class WeighedGene(NamedTuple):
    """A gene under the second mode.

    Attributes
    ----------
    paired : the variants that are in someone who has two alleles
    additive : all its variants' mass under the first mode
    founders : the ids of the commoner variants that are probably causal too
    """

    posterior: TwoAllelePosterior
    paired: Ints
    additive: Floats
    founders: list[str]


@dataclass(frozen=True)
class Modes:
    """Each gene's answers over both modes. `share` is the second mode's probability, given that the gene matters."""

    log_bf: Floats
    probability: Floats
    share: Floats
    weighed: dict[int, WeighedGene]

    @property
    def recessive(self) -> Floats:
        """The probability that one allele does nothing, if the gene matters; NaN if its modes were not weighed."""
        chance = np.full(len(self.share), np.nan)
        for gene, own in self.weighed.items():
            chance[gene] = self.share[gene] * own.posterior.recessive
        return chance


def weigh_modes(
    hierarchy: Hierarchy,
    genes: GeneData,
    solution: Solution,
    read: GeneReader | None,
    hints: Hints | None,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> Modes:
    """Without genotypes, or under a prior that gives no probabilities, the fit's answers stand."""
    if read is None or hints is None or not hierarchy.sparse:
        return Modes(solution.log_bf, solution.probability, np.zeros(len(genes)), {})
    suggestive = hints.p_recessive < min(LARGEST_P, CHANCE_GENES / len(genes))
    chosen = np.flatnonzero(suggestive | (solution.probability > SMALLEST_PROBABILITY))
    weighed: dict[int, WeighedGene] = {}
    with ThreadPoolExecutor(workers.cores) as threads:
        for batch in map(np.array, batched(chosen.tolist(), 2 * workers.cores)):
            calls = [own.paired() for own in read(batch) if own.paired]
            size = SIZE * calls[0].null.family.typical_effect
            priors = _priors(hierarchy, genes.take(batch), solution, size, hints.on_x[batch])
            nodes = [genes.curves[genes.rows(gene)].nodes for gene in batch]
            additive = [solution.mass[genes.rows(gene)] for gene in batch]
            found = threads.map(_weigh, calls, priors, nodes, additive, rng.spawn(len(batch)))
            weighed |= {gene: own for gene, own in zip(batch.tolist(), found, strict=True) if own}
            progress("Weighing inheritance", int(chosen.searchsorted(batch[-1])) + 1, len(chosen))
    return _mixed(solution, weighed, hints.on_x)


def _priors(hierarchy: Hierarchy, genes: GeneData, solution: Solution, size: float, on_x: Bools) -> list[ModePrior]:
    points = [*map(hierarchy.states_on(genes), solution.draws.thinned(DRAWS))]
    causal = np.mean([point.causal for point in points], axis=0).clip(1e-9, 1 - 1e-9)
    weights = np.mean([point.weights for point in points], axis=0)
    # What one allele does in other genes says little of what two do in this one.
    protective = float(np.clip(weights[:, hierarchy.scales < 0].sum(), 0.1, 0.5))
    shared = weights.sum(axis=1) + 1e-12, protective, float(np.log(size))
    return [ModePrior(causal[:, genes.rows(g)], *shared, bool(on_x[g])) for g in range(len(genes))]


def _weigh(
    calls: PairedCalls, prior: ModePrior, nodes: Floats, additive: Floats, rng: np.random.Generator
) -> WeighedGene | None:
    """The modes cannot be told apart unless some carriers have two alleles, and some have one."""
    null, genotypes, bias, founders = calls
    alleles = held_alleles(genotypes, np.zeros(len(genotypes.mac), int), bias.diploid, fewest=1)
    both = alleles.on_both_copies
    if both.all() or not both.any():
        return None
    patterns, involved, log_cost = find_patterns(null, alleles if prior.with_dominance else alleles.where(both), bias)
    prior = prior._replace(causal=np.pad(prior.causal, ((0, 0), (0, len(founders))), constant_values=0.5))
    found, paired = sample_gene(patterns, involved, prior, nodes, rng), np.unique(alleles.variant[both])
    found = found._replace(log_bf=round(found.log_bf + log_cost, 6))
    likely = list(compress(founders, found.causal[len(nodes) :] > 0.5))
    return WeighedGene(found, paired[paired < len(nodes)], additive.copy(), likely)


def _mixed(solution: Solution, weighed: dict[int, WeighedGene], on_x: Bools) -> Modes:
    additive, second = solution.log_bf, np.full(len(on_x), -np.inf)
    second[list(weighed)] = [own.posterior.log_bf for own in weighed.values()]
    recessive = _recessive_share(additive, second, solution.gene_prior, ~on_x)
    # The fit's prior is that of an additive gene, and stands unless the study shows that its genes were recessive.
    usual = 1 - softmax(LOG_PRIOR) @ SHARES
    weights = np.minimum((1 - recessive) / usual, 1), recessive / usual
    second_on_x = SHARE_ON_X * np.isfinite(second)
    first_weight, second_weight = np.where(on_x, [1 - second_on_x, second_on_x], weights)

    log_bf = logsumexp([additive, second], axis=0, b=[first_weight, second_weight])
    # The fit's probability averages over the hyperparameters, so it is moved and not made afresh.
    moved = expit(logit(solution.probability.clip(1e-300)) + log_bf - additive)
    return Modes(log_bf, moved, np.minimum(second_weight * np.exp(second - log_bf), 1), weighed)


def _recessive_share(additive: Floats, second: Floats, gene_prior: float, autosomal: Bools) -> Floats:
    """Return for each gene the share of recessive genes among those that matter, by what the other genes show."""
    # A gene without evidence for either mode says nothing of their shares.
    recessive = np.logaddexp(second, np.minimum(additive, 0))
    if_matters = np.logaddexp(np.log1p(-SHARES) + additive[:, None], np.log(SHARES) + recessive[:, None])
    terms = np.logaddexp(-logit(gene_prior), if_matters) * autosomal[:, None]
    return softmax(LOG_PRIOR + terms.sum(axis=0) - terms, axis=1) @ SHARES
