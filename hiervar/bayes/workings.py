"""A fitted model with everything that went into it, for the questions that need more than the tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm

from hiervar.bayes.choice import ChosenPrior
from hiervar.bayes.curves import Curves
from hiervar.bayes.features import Feature, design_matrix
from hiervar.bayes.fit import Solution, solve
from hiervar.bayes.genes import Genes
from hiervar.bayes.linkage import GeneReader
from hiervar.bayes.model import Hierarchy
from hiervar.progress import Progress, silent


@dataclass
class Workings:
    """The inputs of a fit, and the fit itself on first use. `dataclasses.replace` gives a fit with one input changed.

    Attributes
    ----------
    variants : the rows of the screen's table that are in the model, gene by gene
    curves : of those variants, each taken alone
    read : gives genes' null models and dosages; None for counts
    """

    variants: pd.DataFrame
    curves: Curves
    read: GeneReader | None
    features: list[Feature]
    prior: ChosenPrior
    binary: bool
    gene_prior: float
    seed: int

    def __post_init__(self) -> None:
        self.gene_of, self.gene_names = pd.factorize(self.variants["gene"])
        starts = np.searchsorted(self.gene_of, np.arange(len(self.gene_names) + 1))
        design, no_linkage = design_matrix(self.variants, self.features), np.zeros((len(self.gene_names), 1, 1))
        self.genes = Genes(self.curves, design, starts, no_linkage)
        self.hierarchy = self._hierarchy(self.genes)
        self._solution: Solution | None = None

    def _hierarchy(self, genes: Genes) -> Hierarchy:
        return Hierarchy(self.prior.function, genes, self.features, binary=self.binary)

    def solution(self, progress: Progress = silent) -> Solution:
        if self._solution is None:
            rng = np.random.default_rng(self.seed)
            self._solution = solve(self.hierarchy, self.genes, self.read, self.gene_prior, rng, progress)
        return self._solution

    @cached_property
    def model(self) -> pm.Model:
        """The model whose posterior was drawn: the prior, on curves that allow for shared carriers."""
        return self._hierarchy(self.solution().genes).model
