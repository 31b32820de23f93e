"""Fit the hierarchical model to genes' curves."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import expit, logit

from hiervar.base.arrays import Floats, Ints
from hiervar.base.errors import InputError, suggestion
from hiervar.base.workers import Progress, Workers, silent
from hiervar.model.curves import NODES, Curves
from hiervar.model.gene_data import Genes
from hiervar.model.gene_posterior import gene_evidence, lone_gene_evidence
from hiervar.model.inference.draws import Draws, Gaussian, laplace, laplace_draws, nuts_draws, settle
from hiervar.model.inference.hierarchy import Hierarchy, Point
from hiervar.model.joint.feedback import FEW_GENES, GeneReader, Linkage
from hiervar.model.joint.ld import credible_sets
from hiervar.model.panel import LARGEST_WHOLE_FIT, Exome
from hiervar.model.priors.check import check_prior
from hiervar.model.priors.choice import ChosenPrior
from hiervar.model.priors.contract import Prior
from hiervar.model.priors.features import Feature, design_matrix
from hiervar.model.variant_posterior import Laws, gene_laws, independent_posterior

ROUNDS = 4  # of joint sampling and refitting, at most
MOVED = 1.0  # standard deviations of the hyperparameters, beyond which every gene is sampled again
# Among many variants (the keys are `Hierarchy.large`) the hyperparameters vary little, so fewer points do.
LAW_DRAWS = {False: 300, True: 100}
HOPELESS = 20.0  # log likelihood below a gene's best state

CHECKED_VARIANTS = 20_000  # on which a custom prior is tried


@dataclass(frozen=True)
class Solution:
    """The fit. `prior` and `mass` are per variant, given that its gene matters.

    `panel` holds the genes that the hyperparameters were fitted to, with effective curves, and `members` their
    numbers. In all but the largest studies these are all the genes.
    """

    panel: Genes
    members: Ints
    draws: Draws
    log_bf: Floats
    probability: Floats
    prior: Floats
    mass: Floats
    credible_set: Ints


def solve(
    hierarchy: Hierarchy,
    genes: Genes,
    read: GeneReader | None,
    gene_prior: float,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> Solution:
    """Fit the hyperparameters, then weigh every gene and variant. Without `read`, variants share no carriers."""
    no_genes = hierarchy.on(genes.take(np.arange(0)))
    hyperprior = laplace(no_genes, Gaussian(hierarchy.start, np.eye(len(hierarchy.start))))
    hyperprior, _ = settle(no_genes, hyperprior, None, steps=3)
    exome, panel, posterior = Exome(hierarchy, genes, workers, progress), genes, hyperprior
    members: Ints = np.arange(len(genes))
    if len(genes.curves) > LARGEST_WHOLE_FIT and len(genes) > FEW_GENES:
        posterior = laplace(hierarchy.on(exome.panel(hyperprior.mean)[1]), hyperprior)
        members, panel = exome.panel(posterior.mean)
    progress("Learning the prior", 0, ROUNDS + 1)

    # The samplers release the interpreter's lock, and each gene has its own random numbers.
    with ThreadPoolExecutor(workers.cores) as threads:
        linkage = Linkage(hierarchy, read and (lambda numbers: read(members[numbers])), rng, threads.map)
        panel, draws = _learn(hierarchy, panel, linkage, posterior, hyperprior, rng, progress)
        solution, theta = _blank(genes, panel, members, draws), draws.thinned(LAW_DRAWS[hierarchy.large])
        if len(genes) == 1:
            solution.log_bf[:] = lone_gene_evidence(hierarchy.on(panel), draws.gaussian, hyperprior, rng)
            solution.probability[:] = expit(logit(gene_prior) + solution.log_bf) if hierarchy.sparse else 1
        else:
            found = gene_evidence(hierarchy.on(panel), theta, draws.gaussian, hyperprior)
            solution.log_bf[members], solution.probability[members] = found

        def weigh(gene: tuple[int, Laws, Floats]) -> None:
            g, laws, prior = gene
            rows = genes.rows(members[g])
            solution.prior[rows] = prior
            if g not in linkage.joint:
                solution.mass[rows] = independent_posterior(panel.curves[panel.rows(g)], laws)
                return
            joint = linkage.finish(g, laws)
            solution.mass[rows] = joint.mass
            if hierarchy.sparse:
                solution.credible_set[rows] = credible_sets(
                    joint.rivals, joint.causal, solution.probability[members[g]]
                )

        for batch in panel.batches(np.arange(len(panel))):
            list(threads.map(weigh, gene_laws(hierarchy, panel, batch, theta, rng)))
            progress("Weighing variants", batch[-1] + 1, len(panel))

    for numbers, others in exome.weigh(np.setdiff1d(np.arange(len(genes)), members), theta, int(rng.integers(2**31))):
        rows = genes.rows_of(numbers)
        solution.log_bf[numbers], solution.probability[numbers], solution.prior[rows], solution.mass[rows] = others
    return solution


def _learn(
    hierarchy: Hierarchy,
    genes: Genes,
    linkage: Linkage,
    start: Gaussian,
    hyperprior: Gaussian,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Genes, Draws]:
    """Alternate between the hyperparameters and the joint sampler. Returns the effective genes and the posterior."""
    posterior, _ = settle(hierarchy.on(genes), laplace(hierarchy.on(genes), start), hyperprior, steps=1)
    for step in range(ROUNDS):
        progress("Learning the prior", step + 1, ROUNDS + 1)
        genes, sampled_at = linkage.update(genes, posterior.mean), posterior.mean
        posterior, _ = settle(hierarchy.on(genes), posterior, hyperprior, steps=2)
        if (shift := posterior.mean - sampled_at) @ posterior.precision @ shift > MOVED**2:
            linkage.settled.clear()
        if linkage.at_rest:
            break
    genes = _without_hopeless_states(genes, hierarchy.on(genes)(posterior.mean))
    density = hierarchy.on(genes)
    draws = (
        laplace_draws(density, posterior, hyperprior, rng) if hierarchy.large else nuts_draws(density, posterior, rng)
    )
    progress("Learning the prior", ROUNDS + 1, ROUNDS + 1)
    return genes, draws


def _blank(genes: Genes, panel: Genes, members: Ints, draws: Draws) -> Solution:
    size = len(genes.curves)
    per_variant = np.empty(size), np.empty((size, NODES), np.float32), np.zeros(size, int)
    return Solution(panel, members, draws, np.empty(len(genes)), np.empty(len(genes)), *per_variant)


def _without_hopeless_states(genes: Genes, point: Point) -> Genes:
    """Rule out states such as a protective effect in a clear risk gene, which spares the sampler their cost."""
    hopeless = point.log_ratio < point.log_ratio.max(axis=(1, 2), keepdims=True) - HOPELESS
    return replace(genes, linkage=np.where(hopeless.all(axis=1, keepdims=True), -np.inf, genes.linkage))


@dataclass
class Workings:
    """The inputs of a fit, and the fit itself on first use. `dataclasses.replace` gives a fit with one input changed.

    Attributes
    ----------
    variants : the rows of the screen's table that are in the model, gene by gene
    curves : of those variants, each taken alone
    read : gives genes' null models and dosages; None for counts
    effect_sizes : true if the variants' `effect_size` column scales their effects
    case_share : cases over people; 0 for a quantitative trait
    """

    variants: pd.DataFrame
    curves: Curves
    read: GeneReader | None
    features: list[Feature]
    prior: ChosenPrior
    binary: bool
    case_share: float
    gene_prior: float
    seed: int
    effect_sizes: bool = False

    def __post_init__(self) -> None:
        self.gene_of, self.gene_names = pd.factorize(self.variants["gene"])
        starts = np.searchsorted(self.gene_of, np.arange(len(self.gene_names) + 1))
        design = design_matrix(self.variants, self.features, effect_sizes=self.effect_sizes)
        self.genes = Genes(self.curves, design, starts, np.zeros((len(self.gene_names), 1, 1)))
        self._fingerprint = self._check_prior()
        self.hierarchy = self._hierarchy(self.prior.function, self.genes.take(np.arange(1)))
        self._solution: Solution | None = None

    def _hierarchy(self, prior: Prior, genes: Genes) -> Hierarchy:
        return Hierarchy(prior, genes, self.features, self.binary, len(self.genes), len(self.curves))

    def _check_prior(self) -> Floats:
        if self.prior.law is not None:
            return np.zeros(0)
        prior, genes = self.prior, self.genes
        return check_prior(
            prior.name, prior.function, genes.design[:CHECKED_VARIANTS], self.features, len(genes), binary=self.binary
        )

    def prior_function(self) -> Prior:
        """Return the prior, for another model to be built from, if it is still the one that was fitted."""
        if not np.array_equal(self._check_prior(), self._fingerprint):
            raise InputError(f"The prior {self.prior.name} reads a value that has changed since the fit. Fit again.")
        return self.prior.function

    def gene_number(self, gene: str | None) -> int:
        """Return a gene's place among `genes`. It need not be named if there is no other."""
        names = self.gene_names
        if gene is None and len(names) > 1:
            raise InputError(f"The fit has {len(names)} genes. Name one, such as {names[0]!r}.")
        if gene is not None and gene not in names:
            raise InputError(f"The model has no gene {gene!r}. {suggestion(str(gene), names)}")
        return 0 if gene is None else names.tolist().index(gene)

    def solution(self, workers: Workers | None = None, progress: Progress = silent) -> Solution:
        if self._solution is None:
            rng = np.random.default_rng(self.seed)
            self._solution = solve(
                self.hierarchy, self.genes, self.read, self.gene_prior, rng, workers or Workers(), progress
            )
        return self._solution

    @cached_property
    def effective_genes(self) -> Genes:
        """All the genes, with effective curves where the fit made them."""
        panel, members = self.solution().panel, self.solution().members
        curves, linkage = (
            self.curves[np.arange(len(self.curves))],
            np.zeros((len(self.genes), *panel.linkage.shape[1:])),
        )
        curves[self.genes.rows_of(members)], linkage[members] = panel.curves, panel.linkage
        return replace(self.genes, curves=curves, linkage=linkage)

    @cached_property
    def model(self) -> pm.Model:
        """The model whose posterior was drawn: the prior, on curves that allow for shared carriers."""
        return self._hierarchy(self.prior_function(), self.solution().panel).model
