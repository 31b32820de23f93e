"""Sparse genotypes, the form in which every reader hands them to every method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from hiervar.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Genotypes:
    """People x variants, counted in minor alleles. Only carriers and missing calls are stored.

    Attributes
    ----------
    dosage : int8 values 1 or 2, int32 row indices sorted within each column
    missing : true where a person has no call; such a person is never in `dosage`
    mac, called : minor alleles and all alleles called, per variant
    flipped : true where the minor allele is REF
    """

    dosage: csc_array
    missing: csc_array
    mac: Ints
    called: Ints
    flipped: Bools

    @property
    def maf(self) -> Floats:
        return self.mac / np.maximum(self.called, 1)

    @property
    def carriers(self) -> Ints:
        return np.diff(self.dosage.indptr)

    @property
    def missing_share(self) -> Floats:
        return np.diff(self.missing.indptr) / self.missing.shape[0]

    def take(self, columns: Ints) -> Self:
        """Return these variants, in this order; a column may repeat."""
        per_variant = (self.mac[columns], self.called[columns], self.flipped[columns])
        return type(self)(self.dosage[:, columns], self.missing[:, columns], *per_variant)
