"""One trait's people, out of a source that several traits share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from hiervar.arrays import Ints
from hiervar.genotypes import Genotypes
from hiervar.inputs.calls import NO_CALL, Column, flip, minor_allele_genotypes
from hiervar.inputs.protocols import Listing, Source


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
        minor = [Column(calls.indices[a:b], calls.data[a:b]) for a, b in pairwise(calls.indptr)]
        people = len(self.rows)
        alternate = [flip(c, people) if flipped else c for c, flipped in zip(minor, everyone.flipped, strict=True)]
        return minor_allele_genotypes(alternate, people)
