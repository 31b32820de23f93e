"""What a study needs from a reader of genotypes, and one trait's people out of a reader that several share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Ints
from hiervar.core.calls import NO_CALL, AlleleCalls, flip, minor_allele_genotypes
from hiervar.core.genotypes import Genotypes
from hiervar.io.annotations.rows import Annotations
from hiervar.io.genotypes.rules import none_failed

SEX_UNKNOWN, MALE, FEMALE = 0, 1, 2  # as PLINK codes them


def sex_codes(cells: pd.Series) -> Ints:
    cells = cells.str.lower()
    return np.select([cells.isin(["1", "m", "male"]), cells.isin(["2", "f", "female"])], [MALE, FEMALE], SEX_UNKNOWN)


@dataclass(frozen=True)
class Listing:
    """The alleles that a source holds.

    Attributes
    ----------
    sites
        One row per allele, with a RangeIndex: the key columns, `file_id` (the source's own name for it), `reason` (why
        it is unusable, or "") and whatever the source needs to find it again. Where REF and ALT may be the wrong way
        round, `reversible` is true, and changing `allele` between 1 and 0 makes the source count the other one.
    annotations
        The genes and scores that the source itself carries.
    unread
        Further fields, which `Source.listing` adds to `annotations` on request.
    curated
        True if the user wrote `annotations`, which then come before any others.
    failed
        The number of calls that each rule removed from the usable records.
    notes
        Sentences on how the calls and annotations were read.
    """

    sites: pd.DataFrame
    annotations: Sequence[Annotations] = ()
    unread: Sequence[str] = ()
    curated: bool = False
    failed: Ints = field(default_factory=none_failed)
    notes: Sequence[str] = ()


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


def males_by_chromosome(source: Source, sites: pd.DataFrame) -> dict[str, Bools]:
    """Mark those with one X and those with a Y, if these sites are there and the source tells the sexes."""
    return source.males(sites) if hasattr(source, "males") else {}


@dataclass
class Subset:
    """These `rows` of the `shared` source. `own` reads the same people straight from the files."""

    shared: Source
    rows: Ints
    own: Source
    _own_is_listed: bool = False

    @property
    def name(self) -> str:
        return self.shared.name

    def stamp(self) -> Sequence[object]:
        return self.shared.stamp()

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self.shared.listing(fields)

    def males(self, sites: pd.DataFrame) -> dict[str, Bools]:
        return {chrom: males[self.rows] for chrom, males in males_by_chromosome(self.shared, sites).items()}

    def read(self, sites: pd.DataFrame) -> Genotypes:
        return self.cut(self.shared.read(sites), sites)

    def cut(self, everyone: Genotypes, sites: pd.DataFrame) -> Genotypes:
        """Return what reading these people alone would give, from what the shared source read."""
        diploid = everyone.called == 2 * (everyone.dosage.shape[0] - np.diff(everyone.missing.indptr))
        if everyone.absent is not None or not diploid.all():
            # Genotypes do not say which calls are haploid, so the sex chromosomes are read again.
            if not self._own_is_listed:
                self._own_is_listed = bool(self.own.listing())
            return self.own.read(sites)
        calls = (everyone.dosage + NO_CALL * everyone.missing.astype(np.int8))[self.rows].sorted_indices()
        minor = [AlleleCalls(calls.indices[a:b], calls.data[a:b]) for a, b in pairwise(calls.indptr)]
        if everyone.phase is not None:
            phase = everyone.phase[self.rows]
            spans = zip(minor, pairwise(phase.indptr), strict=True)
            minor = [c._replace(phased=phase.indices[a:b], phase=phase.data[a:b]) for c, (a, b) in spans]
        people = len(self.rows)
        alternate = [flip(c, people) if flipped else c for c, flipped in zip(minor, everyone.flipped, strict=True)]
        return replace(minor_allele_genotypes(alternate, people), min_r2=everyone.min_r2)
