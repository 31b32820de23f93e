"""Let shared carriers into the fit of the hyperparameters.

A gene with signal is sampled jointly. Its curves are then replaced by effective curves, which say how its likelihood
changes with the prior. They cannot give its level, since each of two identical variants looks dispensable, so that
comes from the joint likelihood of each state of the gene.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csc_array

from hiervar.arrays import Floats, Ints
from hiervar.association.null import NullModel
from hiervar.bayes.curves import Curves
from hiervar.bayes.evidence import gene_terms
from hiervar.bayes.genes import Genes
from hiervar.bayes.joint import JointGene
from hiervar.bayes.laplace import Gaussian
from hiervar.bayes.model import Hierarchy, Point
from hiervar.bayes.variant_posterior import gene_laws, state_laws

# Given gene numbers, yields each gene's null model and the dosages of its variants.
type GeneReader = Callable[[Ints], Iterator[tuple[NullModel, csc_array]]]

FEW_GENES = 20  # up to this many, all are sampled jointly
SMALLEST_PROBABILITY = 0.1
SMALLEST_LOG_BF = 3.0  # of some variant in the gene, for priors under which every gene matters
LAWS, SWEEPS = 64, 2
PARTICLES, FEWEST_PARTICLES = 400, 16  # over all of a gene's states, and in each
NEGLIGIBLE_STATE = 10.0  # log odds against the best state


class Linkage:
    """The jointly sampled genes, by number. Without a reader there are none."""

    def __init__(self, hierarchy: Hierarchy, read: GeneReader | None, rng: np.random.Generator) -> None:
        self.hierarchy, self.read, self.rng = hierarchy, read, rng
        self.joint: dict[int, JointGene] = {}

    def update(self, genes: Genes, posterior: Gaussian) -> Genes:
        """Sample every gene with signal under this posterior, and return the genes with what that has shown."""
        if self.read is None:
            return genes
        before = self.hierarchy.on(genes)(posterior.mean)
        new = np.array([g for g in self._with_signal(genes, before) if g not in self.joint], int)
        for g, (null, dosage), rng in zip(new, self.read(new), self.rng.spawn(len(new)), strict=True):
            self.joint[g] = JointGene(null, dosage, genes.curves[genes.rows(g)], rng)
        if not self.joint:
            return genes

        sampled, log_ratio = np.array(sorted(self.joint)), genes.curves.log_ratio.copy()
        for g, laws, _ in gene_laws(self.hierarchy, genes, sampled, posterior.draw(LAWS, self.rng), self.rng):
            self.joint[g].sample(laws, SWEEPS)
            log_ratio[genes.rows(g)] = self.joint[g].curves.log_ratio
        linkage = np.zeros(before.log_ratio.shape)
        effective = Genes(
            Curves(genes.curves.centre, genes.curves.width, log_ratio), genes.design, genes.starts, linkage
        )
        after = self.hierarchy.on(effective)(posterior.mean)
        for g in sampled:
            linkage[g] = self._missing_level(g, genes.rows(g), before, after)
        return effective

    def _with_signal(self, genes: Genes, point: Point) -> Ints:
        if len(genes) <= FEW_GENES:
            return np.arange(len(genes))
        if not self.hierarchy.sparse:
            strongest = np.maximum.reduceat(genes.curves.log_bayes_factor(1.0), genes.starts[:-1])
            return np.flatnonzero(strongest > SMALLEST_LOG_BF)
        return np.flatnonzero(gene_terms([point])[2][0] > SMALLEST_PROBABILITY)

    def _missing_level(self, gene: int, rows: slice, before: Point, after: Point) -> Floats:
        """Return, by state, the gene's joint log likelihood ratio less what its effective curves give."""
        log_weights = np.log(after.weights + 1e-300)
        scores = [point.log_ratio[gene] + log_weights for point in (before, after)]
        plausible = np.any([score > score.max() - NEGLIGIBLE_STATE for score in scores], axis=0)
        laws = state_laws(after, rows, self.hierarchy.scales, *np.nonzero(plausible))
        particles = max(PARTICLES // plausible.sum(), FEWEST_PARTICLES)
        missing = self.joint[gene].log_ratios(laws, particles) - after.log_ratio[gene][plausible]
        level = np.full(plausible.shape, missing.min())
        level[plausible] = missing
        return level
