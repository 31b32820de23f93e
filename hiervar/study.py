"""The one checked, aligned input that every method takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import pandas as pd

from hiervar.errors import InputError
from hiervar.genotypes import Genotypes
from hiervar.inputs.catalogue import Catalogue, cut_catalogue
from hiervar.inputs.join import Joined, join
from hiervar.inputs.keys import keys_from_ids
from hiervar.inputs.matrix import align_arrays
from hiervar.inputs.protocols import Annotator, Source
from hiervar.inputs.samples import Samples
from hiervar.inputs.table import examples

__all__ = ["Catalogue", "Samples", "Study"]


@dataclass(eq=False, repr=False)
class Study:
    """People, their trait, and variants whose genotypes are read when needed.

    Make one with `hiervar.load`, `hiervar.load_counts` or `Study.from_arrays`.

    Attributes
    ----------
    samples : the people analysed, with their trait and covariates
    source : reads genotypes; all that a worker needs besides its sites
    annotators, genes : scores and genes from outside the source
    max_maf : the frequency above which a variant is not rare
    counts_only : true if the people are stand-ins, made from counts of carriers
    inputs : the paths and options that the study was made from
    notes : sentences on how the inputs were read. Those on variants arrive with the first catalogue.
    """

    samples: Samples
    source: Source
    annotators: Sequence[Annotator] = ()
    genes: Annotator | None = None
    max_maf: float = 0.01
    counts_only: bool = False
    inputs: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _joins: dict[tuple[str, ...], Joined] = field(default_factory=dict, init=False)
    _catalogues: dict[tuple[Any, ...], Catalogue] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.max_maf, Real) and 0 < float(self.max_maf) <= 0.5):
            raise InputError(f"max_maf must be above 0 and at most 0.5 (0.01 means 1%), but is {self.max_maf!r}.")
        self.inputs = {**self.inputs, "max_maf": float(self.max_maf)}
        self.notes = [*self.samples.notes, *self.notes]

    @classmethod
    def from_arrays(
        cls, genotypes: Any, y: Any, covariates: Any = None, annotations: Any = None, *, max_maf: float = 0.01
    ) -> Self:
        """Make a study from data in memory.

        Parameters
        ----------
        genotypes : array, sparse array or DataFrame, people x variants
            Copies of the alternate allele: 0, 1 or 2, and NaN for a missing call.
        y : array or Series
            The trait. Rows are matched by label if both sides have labels, and otherwise by position.
        covariates : array or DataFrame, optional
            Numbers or text, without an intercept.
        annotations : DataFrame, optional
            One row for each column of `genotypes`, in order: scores, and optionally genes, ids or positions.
            Without genes, all variants are in one called "gene". Without ids, they are v1, v2, ...
        max_maf : float
            The frequency above which a variant is not rare.
        """
        samples, source = align_arrays(genotypes, y, covariates, annotations)
        study = cls(samples, source, max_maf=max_maf, inputs={"genotypes": "<array>", "trait": samples.trait})
        study.catalogue()
        return study

    @property
    def variants(self) -> pd.DataFrame:
        """One row per variant and gene, with the known scores."""
        return self.catalogue().variants

    def catalogue(
        self, genes: Iterable[str] | None = None, scores: Iterable[str] | None = None, flank: int = 0
    ) -> Catalogue:
        """List variants with their genes and scores, without reading a genotype.

        Parameters
        ----------
        genes : names, optional
            Only these genes.
        scores : names, optional
            Known scores or columns of the annotations, in any letter case. By default, the known scores present.
        flank : int
            Also list the sites within this many bases of the genes' variants. Counts say nothing about which
            variants share carriers, so they get no neighbours.
        """
        genes, scores, flank = as_names(genes), as_names(scores), 0 if self.counts_only else flank
        if (key := (genes, scores, flank)) not in self._catalogues:
            asked = {score.casefold() for score in scores or ()}
            fields = tuple(name for name in self._join().unread if name.casefold() in asked)
            self._catalogues[key] = cut_catalogue(self._join(fields), self.samples.excluded, genes, scores, flank)
        return self._catalogues[key]

    def find_sites(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the sites with these ids, in a gene or not. An id spells out the variant or is the file's own."""
        sites, found = self._join().sites, list[int]()
        for name, key in zip(names, keys_from_ids(pd.Series(names))["variant_id"], strict=True):
            matches = sites.index[sites["variant_id"] == key]
            matches = matches if len(matches) else sites.index[sites["file_id"] == name]
            if len(matches) > 1:
                raise InputError(f"{name!r} stands for {examples(sites['variant_id'][matches])}. Name one of these.")
            if not len(matches):
                raise InputError(f"{self.source.name} has no variant {name!r}. It has {examples(sites['variant_id'])}.")
            found.append(matches[0])
        return sites.loc[sorted(set(found))]

    def read(self, sites: pd.DataFrame) -> Genotypes:
        """Return minor-allele genotypes for rows of `Catalogue.sites`, with people in the order of `samples.ids`."""
        return self.source.read(sites)

    def _join(self, fields: tuple[str, ...] = ()) -> Joined:
        if fields not in self._joins:
            self._joins[fields] = join(self.source, self.annotators, self.genes, fields)
            self.notes += [note for note in self._joins[fields].notes if note not in self.notes]
        return self._joins[fields]

    def __repr__(self) -> str:
        people, cases = len(self.samples), int(self.samples.y.sum())
        parts = [f"{cases:,} cases and {people - cases:,} controls" if self.samples.binary else f"{people:,} people"]
        if joined := self._joins.get(()):
            n_sites, n_genes = joined.variants[["site", "gene"]].nunique()
            parts.append(f"{n_sites:,} variants in {n_genes:,} gene{'s' * (n_genes != 1)}")
        title = f"Study of {self.samples.trait!r} from {self.source.name}: {', '.join(parts)}"
        return "\n  ".join([title, *self.notes])


def as_names(names: Iterable[str] | None) -> tuple[str, ...] | None:
    """Accept one name where several may be given."""
    return None if names is None else (names,) if isinstance(names, str) else tuple(map(str, names))
