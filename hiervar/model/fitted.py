"""A fitted model with everything that went into it, for the questions that need more than the tables."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError, suggestion
from hiervar.base.workers import Progress, Workers, silent
from hiervar.core.bias import Bias
from hiervar.model.curves import Curves
from hiervar.model.gene_data import GeneData
from hiervar.model.inference.hierarchy import Hierarchy
from hiervar.model.inheritance.modes import Hints, Modes, weigh_modes
from hiervar.model.joint.feedback import GeneReader
from hiervar.model.priors.check import check_prior
from hiervar.model.priors.choice import ChosenPrior
from hiervar.model.priors.contract import GeneCount, Prior
from hiervar.model.priors.features import Feature, design_matrix
from hiervar.model.solve import Solution, solve
from hiervar.null.family import Family

CHECKED_VARIANTS = 20_000  # on which a custom prior is tried


@dataclass
class FittedModel:
    """The inputs of a fit, and the fit itself on first use. `dataclasses.replace` gives a fit with one input changed.

    Attributes
    ----------
    variants : the rows of the screen's table that are in the model, gene by gene
    curves, bias : of those variants, each taken alone; the curves allow for the bias
    read : gives genes' calls; None for counts
    counted : true if all inputs are counts, in which a hemizygote has one allele
    hints : say which genes may act through two alleles; None without genotypes
    effect_sizes : true if the variants' `effect_size` column scales their effects
    case_share : cases over people; 0 for a quantitative trait
    """

    variants: pd.DataFrame
    curves: Curves
    bias: Bias
    read: GeneReader | None
    features: list[Feature]
    prior: ChosenPrior
    family: Family
    case_share: float
    count: GeneCount
    seed: int
    effect_sizes: bool = False
    counted: bool = False
    hints: Hints | None = None

    def __post_init__(self) -> None:
        self.gene_of, self.gene_names = pd.factorize(self.variants["gene"])
        starts = np.searchsorted(self.gene_of, np.arange(len(self.gene_names) + 1))
        design = design_matrix(self.variants, self.features, effect_sizes=self.effect_sizes)
        self.genes = GeneData(self.curves, design, starts, np.zeros((len(self.gene_names), 1, 1)))
        self._fingerprint = self._check_prior()
        self.hierarchy = self._hierarchy(self.prior.function, self.genes.take(np.arange(1)))
        self._solution: Solution | None = None
        self._modes: Modes | None = None

    def _hierarchy(self, prior: Prior, genes: GeneData) -> Hierarchy:
        return Hierarchy(prior, genes, self.features, self.family, self.count, len(self.curves))

    def _check_prior(self) -> Floats:
        if self.prior.form is not None:
            return np.zeros(0)
        prior, genes = self.prior, self.genes
        return check_prior(
            prior.name, prior.function, genes.design[:CHECKED_VARIANTS], self.features, self.count, self.family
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
        """Return the fit under the additive mode."""
        if self._solution is None:
            rng = np.random.default_rng(self.seed)
            self._solution = solve(
                self.hierarchy, self.genes, self.read, self.count.lone_prior, rng, workers or Workers(), progress
            )
        return self._solution

    def modes(self, workers: Workers | None = None, progress: Progress = silent) -> Modes:
        """Return the genes' answers over both modes of inheritance."""
        if self._modes is None:
            rng, fit = np.random.default_rng([self.seed, 2]), (self.hierarchy, self.genes, self.solution())
            self._modes = weigh_modes(*fit, self.read, self.hints, rng, workers or Workers(), progress)
        return self._modes

    @cached_property
    def effective_genes(self) -> GeneData:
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
