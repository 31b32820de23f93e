"""What a study needs from a reader of genotypes, and one trait's people out of a reader that several share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.core.genotypes import NO_CALL, AlleleCalls, Genotypes, flip, minor_allele_genotypes
from hiervar.io.annotations.rows import Annotations
from hiervar.io.genotypes.rules import none_failed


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

    def read(self, sites: pd.DataFrame) -> Genotypes:
        return self.cut(self.shared.read(sites), sites)

    def cut(self, everyone: Genotypes, sites: pd.DataFrame) -> Genotypes:
        """Return what reading these people alone would give, from what the shared source read."""
        if (everyone.called != 2 * (everyone.dosage.shape[0] - np.diff(everyone.missing.indptr))).any():
            # Genotypes do not say which calls are haploid, so the sex chromosomes are read again.
            if not self._own_is_listed:
                self._own_is_listed = bool(self.own.listing())
            return self.own.read(sites)
        calls = (everyone.dosage + NO_CALL * everyone.missing.astype(np.int8))[self.rows].sorted_indices()
        minor = [AlleleCalls(calls.indices[a:b], calls.data[a:b]) for a, b in pairwise(calls.indptr)]
        people = len(self.rows)
        alternate = [flip(c, people) if flipped else c for c, flipped in zip(minor, everyone.flipped, strict=True)]
        return minor_allele_genotypes(alternate, people)
