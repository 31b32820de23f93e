"""What a study needs from the readers of genotypes and of annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import pandas as pd

from hiervar.genotypes import Genotypes
from hiervar.inputs.annotations import Annotations


@dataclass(frozen=True)
class Listing:
    """The alleles that a source holds.

    Attributes
    ----------
    sites
        One row per allele, with a RangeIndex: the key columns, `file_id` (the source's own name for it), `reason` (why
        it is unusable, or "") and whatever the source needs to find it again. Where REF and ALT may be the wrong way
        round, `reversible` is true, and setting `allele` to 0 makes the source count the other allele.
    annotations
        The genes and scores that the source itself carries.
    unread
        Further fields, which `Source.listing` adds to `annotations` on request.
    curated
        True if the user wrote `annotations`, which then come before any others.
    """

    sites: pd.DataFrame
    annotations: Sequence[Annotations] = ()
    unread: Sequence[str] = ()
    curated: bool = False


class Source(Protocol):
    """Genotypes of the study's people. A source can be pickled, and keeps no file open."""

    @property
    def name(self) -> str: ...

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        """List the alleles. A source may keep the genotypes that it passes on the way."""

    def read(self, sites: pd.DataFrame) -> Genotypes:
        """Return one column for each of these listed sites."""

    def stamp(self) -> Sequence[object]:
        """Return arrays or plain values that change if the genotypes do."""


@runtime_checkable
class RegionalSource(Source, Protocol):
    """A source that can list part of the genome."""

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        """List at least the alleles of the records that overlap these regions."""


class Annotator(Protocol):
    """Genes or scores from outside the genotypes."""

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        """Return the keys of the variants it names at or near these sites, which show which allele is REF."""

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        """Return `chrom`, `start` and `end` (1-based, inclusive) of stretches that hold every variant of these genes.

        Chromosomes are written as in the key. A gene that it does not name adds no row. None means that it cannot
        tell without the sites, as when it names variants by the genotype file's own ids.
        """

    def gene_names(self) -> pd.Series:
        """Return the genes it names, whether or not the study has variants in them."""

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        """Find its rows for these sites. If they are only part of the study, it may match none of them."""
