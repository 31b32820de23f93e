"""The one checked, aligned input that every method takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hiervar.base.checks import Range
from hiervar.base.text import as_names
from hiervar.core.genotypes import Genotypes
from hiervar.core.known_scores import CONSEQUENCE, KNOWN_SCORES
from hiervar.core.result_columns import covariates_of
from hiervar.io.annotations.domains import Domains
from hiervar.io.annotations.rows import Annotator
from hiervar.io.genotypes.source import Source
from hiervar.io.summaries.combined import Combined
from hiervar.io.table.read import TableSource
from hiervar.study.catalogue import Catalogue, cut_catalogue, keep_genes
from hiervar.study.from_arrays import align_arrays
from hiervar.study.labels import check_carry
from hiervar.study.partial_join import Joiner
from hiervar.study.relatives import Kinship, given_kinship
from hiervar.study.samples import Samples
from hiervar.study.scores import check_transcripts
from hiervar.study.summary import Summary
from hiervar.study.variant_choice import VariantChoice

MAX_MAF = Range("above 0 and at most 0.5 (0.01 means 1%)", lambda x: (x > 0) & (x <= 0.5))


@dataclass(eq=False, repr=False)
class Study:
    """People, their trait, and variants whose genotypes are read when needed.

    Make one with `hiervar.load`, another of the `load_` functions, or `Study.from_arrays`.

    Attributes
    ----------
    samples : the people analysed, with their trait and covariates
    source : reads genotypes; all that a worker needs besides its sites
    annotators, genes : scores and genes from outside the source
    max_maf : the frequency above which a variant is not rare
    counts_only : true if the people are stand-ins, as for counts, summary statistics and evidence files
    masks : each mask's labels, if a mask file replaces the default masks
    domains : the protein domains as they were read, if any were given
    transcripts : "canonical" if marked transcripts are preferred, or "all"
    choice : the variants to extract or exclude, and the reference for indels
    carry : the columns of the annotations that are only passed on to the results
    kinship : who is known to be related, and whether to look for more
    inputs : the paths and options that the study was made from
    input_notes : sentences on how the inputs were read. Each catalogue has its own on the variants.
    """

    samples: Samples
    source: Source
    annotators: Sequence[Annotator] = ()
    genes: Annotator | None = None
    max_maf: float = 0.01
    counts_only: bool = False
    masks: dict[str, list[str]] | None = None
    domains: Domains | None = None
    transcripts: str = "canonical"
    choice: VariantChoice = field(default_factory=VariantChoice)
    carry: Sequence[str] = ()
    kinship: Kinship = field(default_factory=Kinship)
    inputs: dict[str, Any] = field(default_factory=dict)
    input_notes: list[str] = field(default_factory=list)
    _joiner: Joiner = field(init=False)
    checked: dict[Any, Any] = field(default_factory=dict, init=False)  # what runs have found, for the next one
    _catalogues: dict[tuple[Any, ...], Catalogue] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        MAX_MAF.check_one("max_maf", self.max_maf)
        check_transcripts(self.transcripts)
        carry = self.carry = tuple(dict.fromkeys(as_names(self.carry) or ()))
        check_carry(carry, with_domains=self.domains is not None)
        self.inputs = {**self.inputs, "max_maf": float(self.max_maf), "transcripts": self.transcripts}
        self.inputs |= {"carry": list(carry)} if carry else {}
        self.input_notes = [*self.samples.notes, *self.input_notes]
        self._joiner = Joiner(
            self.source, self.annotators, self.genes, self.domains, self.transcripts, self.choice, carry
        )

    @classmethod
    def from_arrays(
        cls,
        genotypes: Any,
        y: Any,
        covariates: Any = None,
        annotations: Any = None,
        *,
        time: Any = None,
        entry: Any = None,
        max_maf: float = 0.01,
        kinship: TableSource | None = "auto",
        carry: Sequence[str] | None = None,
    ) -> Self:
        """Make a study from data in memory.

        Parameters
        ----------
        genotypes : array, sparse array or DataFrame, people x variants
            Copies of the alternate allele: 0, 1 or 2, or dosages between, and NaN for a missing call.
        y : array or Series
            The trait. Rows are matched by label if both sides have labels, and otherwise by position.
        covariates : array or DataFrame, optional
            Numbers or text, without an intercept.
        annotations : DataFrame, optional
            One row for each column of `genotypes`, in order: scores, and optionally genes, ids or positions.
            Without genes, all variants are in one called "gene". Without ids, they are v1, v2, ...
        time, entry : array or Series, optional
            For a survival trait, in which `y` says who had the event. As for `hiervar.load`, but values and not names.
        max_maf : float
            The frequency above which a variant is not rare.
        kinship : "auto", None, path or DataFrame
            As for `hiervar.load`. People's ids are the labels of the rows, or else their numbers from 0.
        carry : column names, optional
            Columns of `annotations` to show in the results, which never enter the prior.
        """
        times = {role: values for role, values in {"time": time, "entry": entry}.items() if values is not None}
        samples, source = align_arrays(genotypes, y, covariates, annotations, times)
        known = given_kinship(kinship, pd.Index([*samples.ids, *samples.excluded["id"]], dtype="str"))
        inputs = {"genotypes": "<array>", "trait": samples.trait} | dict.fromkeys(times, "<array>")
        related = known.of_people(np.arange(len(samples)))
        study = cls(samples, source, max_maf=max_maf, carry=carry or (), kinship=related, inputs=inputs)
        study.catalogue()
        return study

    @property
    def summarised(self) -> Combined | None:
        """The cohorts' summaries, if the study has those in place of genotypes."""
        return self.source if isinstance(self.source, Combined) else None

    @property
    def variants(self) -> pd.DataFrame:
        """One row per variant and gene, with the known scores, any ids and protein changes, and the carried columns."""
        return self.catalogue().variants

    @property
    def notes(self) -> list[str]:
        """Sentences on how the inputs were read, with those on the variants once all have been listed."""
        return list(dict.fromkeys([*self.input_notes, *(self.catalogue().notes if self._joiner.whole else ())]))

    def catalogue(
        self, genes: Iterable[str] | None = None, scores: Iterable[str] | None = None, flank: int = 0
    ) -> Catalogue:
        """List variants with their genes and scores, without reading a genotype.

        Parameters
        ----------
        genes : names, optional
            Only these genes. Indexed files are then read only where these genes lie.
        scores : names, optional
            Known scores or columns of the annotations, in any letter case. By default, the known scores present
            and any domains.
        flank : int
            Also list the sites within this many bases of the genes' variants. Counts say nothing about which
            variants share carriers, so they get no neighbours.
        """
        genes, scores = as_names(genes), as_names(scores)
        flank = 0 if self.counts_only else flank
        if (key := (genes, scores, flank)) not in self._catalogues:
            asked = {score.casefold() for score in scores or ()}
            unread = self._joiner.join((), genes, flank).unread
            joined = self._joiner.join(tuple(name for name in unread if name.casefold() in asked), genes, flank)
            if genes is not None:
                joined = keep_genes(joined, genes, self._joiner.regions(genes))
            self._catalogues[key] = cut_catalogue(joined, self.samples.excluded, scores, flank, whole=genes is None)
        return self._catalogues[key]

    def of_trait(self, samples: Samples, source: Source, kinship: Kinship) -> Self:
        """Return the study of another trait, which shares this one's listing of variants."""
        other = replace(
            self,
            samples=samples,
            source=source,
            kinship=kinship,
            inputs=self.inputs | {"trait": samples.trait},
            input_notes=[],
        )
        other._joiner = self._joiner
        return other

    def everything(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return all usable sites, and by their row numbers the `gene`, class and known scores of those in a gene."""
        joined = self._joiner.join()
        variants = joined.variants.filter(["site", "gene", CONSEQUENCE, *KNOWN_SCORES]).drop_duplicates("site")
        return joined.sites, variants.set_index("site")

    def find_sites(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the sites with these ids, in a gene or not. An id spells out the variant or is the file's own."""
        return self._joiner.find_sites(names)

    def read(self, sites: pd.DataFrame) -> Genotypes:
        """Return minor-allele genotypes for rows of `Catalogue.sites`, with people in the order of `samples.ids`."""
        return self.source.read(sites)

    def summary(self, genes: Iterable[str] | None = None, scores: Iterable[str] | None = None) -> Summary:
        """Count the people, variants, genes and scores that were matched, and what was left out.

        Parameters
        ----------
        genes, scores
            As for `catalogue`. Without `genes`, this lists every variant of the genotypes.
        """
        catalogue = self.catalogue(genes, scores)
        summary = Summary.of(self.samples, catalogue, self.source.name, self.input_notes)
        if not self.summarised:
            return summary
        first, *others = {covariates_of(cohort) for cohort in self.summarised.cohorts}
        return replace(summary, covariates=("each cohort's own",) if others else first)

    def _summary_so_far(self) -> Summary:
        """Showing a study must not start a pass over a huge file.

        So an indexed file's variants appear only once something has listed them all.
        """
        return (
            self.summary() if self._joiner.whole else Summary.of(self.samples, None, self.source.name, self.input_notes)
        )

    def __repr__(self) -> str:
        return repr(self._summary_so_far())

    def _repr_html_(self) -> str:
        return self._summary_so_far()._repr_html_()
