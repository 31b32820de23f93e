"""Sparse genotypes, which every reader hands to every method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.sparse import csc_array, hstack

from hiervar.base.arrays import Bools, Floats, Ints, kernel

HAPLOTYPE = "(haplotype)"  # a working column, equal for variants with the same two or more carriers
MAX_MISSING_SHARE = 0.15
CARRIER = 0.5  # a person with a larger dosage counts as one; a haploid dosage is doubled, and so must be twice this
# Smaller dosages are most of an imputed variant's entries, and hold little of its information. The scores use them.
# The model takes them for 0, which leaves its likelihood under no effect exact.
TRACE = 0.05


class Frequencies(Protocol):
    """How rare and how well called each variant is, by genotypes or by summaries."""

    @property
    def flipped(self) -> Bools: ...
    @property
    def mac(self) -> Ints | Floats: ...
    @property
    def maf(self) -> Floats: ...
    @property
    def missing_share(self) -> Floats: ...


@dataclass(frozen=True)
class Genotypes:
    """People x variants, counted in minor alleles. Only dosages above 0 and missing calls are stored.

    Attributes
    ----------
    dosage : hard calls as int8, 1 or 2, or else float32 up to 2; int32 row indices sorted within each column
    missing : true where a person has no call; such a person is never in `dosage`
    mac, called : minor alleles and all alleles called, per variant. With dosages, `mac` is their sum.
    flipped : true where the minor allele is REF
    phase : int32, for phased heterozygotes alone: the number of the phase set, from 1, negated where the minor allele
        is on the second haplotype. None if no call is phased.
    absent : those of `missing` who lack the chromosome, as females do Y. None if nobody does.
    min_r2 : the imputation quality below which a variant is to be left out
    haploid : true at least for the haploid people whose dosage is neither 0 nor 2. It may be None if there are none.
    """

    dosage: csc_array
    missing: csc_array
    mac: Ints | Floats
    called: Ints
    flipped: Bools
    phase: csc_array | None = None
    absent: csc_array | None = None
    min_r2: float | None = None
    haploid: csc_array | None = None

    @property
    def has_dosages(self) -> bool:
        return bool(self.dosage.dtype.kind == "f")

    @cached_property
    def best_guess(self) -> csc_array:
        """Each person's likeliest number of minor alleles, as int8, in which carriers and homozygotes are counted."""
        if not self.has_dosages:
            return self.dosage
        carried = select(self.dosage, self.is_carrier)
        calls = likeliest_calls(carried.data, self._is_haploid(carried)).astype(np.int8)
        return csc_array((calls, carried.indices, carried.indptr), carried.shape)

    @property
    def is_carrier(self) -> Bools:
        """Mark the entries of `dosage` whose person more likely has the allele than not."""
        haploid = self._is_haploid(self.dosage)
        return self.dosage.data > (CARRIER if haploid is None else np.where(haploid, 2 * CARRIER, CARRIER))

    def _is_haploid(self, entries: csc_array) -> Bools | None:
        if self.haploid is None:
            return None
        marked, starts = np.zeros(entries.nnz, bool), self.haploid.indptr
        for j in np.flatnonzero(np.diff(starts)).tolist():
            own = slice(entries.indptr[j], entries.indptr[j + 1])
            marked[own] = np.isin(entries.indices[own], self.haploid.indices[starts[j] : starts[j + 1]])
        return marked

    @property
    def without_traces(self) -> csc_array:
        """The dosages that the model uses."""
        return select(self.dosage, self.dosage.data >= TRACE) if self.has_dosages else self.dosage

    @property
    def maf(self) -> Floats:
        return self.mac / np.maximum(self.called, 1)

    @property
    def carriers(self) -> Ints:
        return np.diff(self.best_guess.indptr)

    @property
    def lacking(self) -> Ints:
        """Count the people who lack each variant's chromosome."""
        return np.zeros(len(self.mac), np.int32) if self.absent is None else np.diff(self.absent.indptr)

    @property
    def missing_share(self) -> Floats:
        """The share without a call, of those who have the chromosome."""
        return (np.diff(self.missing.indptr) - self.lacking) / np.maximum(self.missing.shape[0] - self.lacking, 1)

    @cached_property
    def r2(self) -> Floats:
        """MaCH's r²: the variance of the called dosages, over that of true genotypes. NaN if the allele is absent."""
        people = np.maximum(self.dosage.shape[0] - np.diff(self.missing.indptr), 1)
        total, squares, _ = self._sums
        mean = total / people
        # A haploid genotype is 0 or 2, and so has twice the variance.
        expected = mean * (1 - mean / 2) * (3 - self.called / people)
        return (squares / people - mean**2) / np.where(expected > 0, expected, np.nan)

    @property
    def largest(self) -> Floats:
        """Each variant's largest dosage."""
        return self._sums[2]

    @property
    def poorly_imputed(self) -> Bools:
        return self.r2 < self.min_r2 if self.min_r2 else np.zeros(len(self.mac), bool)

    @property
    def usable(self) -> Bools:
        """Mark the variants that somebody may carry, and that are imputed well enough."""
        return (self.largest >= TRACE) & ~self.poorly_imputed if self.has_dosages else self.mac > 0

    @cached_property
    def _sums(self) -> Floats:
        return column_sums(self.dosage.indptr, self.dosage.data)

    @property
    def entries(self) -> int:
        return int(self.dosage.nnz + self.missing.nnz)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put the parts' variants side by side."""

        def stacked(name: str) -> csc_array | None:
            given = [getattr(part, name) for part in parts]
            if not (types := [matrix.dtype for matrix in given if matrix is not None]):
                return None
            blanks = (csc_array(part.dosage.shape, dtype=types[0]) for part in parts)
            return hstack([blank if own is None else own for own, blank in zip(given, blanks, strict=True)], "csc")

        if len(parts) == 1:
            return parts[0]
        dosage, missing, phase, absent, haploid = map(stacked, ("dosage", "missing", "phase", "absent", "haploid"))
        per_variant = (np.concatenate([getattr(part, name) for part in parts]) for name in ("mac", "called", "flipped"))
        mac, called, flipped = per_variant
        return cls(dosage, missing, mac, called, flipped, phase, absent, parts[0].min_r2, haploid)

    def take(self, columns: Ints) -> Self:
        """Return these variants, in this order; a column may repeat."""
        per_variant = (self.mac[columns], self.called[columns], self.flipped[columns])
        optional = self.phase, self.absent, self.haploid
        phase, absent, haploid = (None if part is None else part[:, columns] for part in optional)
        dosage, missing = self.dosage[:, columns], self.missing[:, columns]
        return type(self)(dosage, missing, *per_variant, phase, absent, self.min_r2, haploid)


def is_rare_and_called(maf: Floats, missing_share: Floats, max_maf: float) -> Bools:
    """Mark the variants that the model and LAMP take. A share of missing calls that is unknown counts as none."""
    return (maf <= max_maf) & ~(missing_share >= MAX_MISSING_SHARE)


def likeliest_calls(dosage: Floats, haploid: Bools | None) -> Floats:
    """Round dosages that run from 0 to 2. A haploid one becomes 0 or 2."""
    return np.rint(dosage) if haploid is None else np.where(haploid, 2 * np.rint(dosage / 2), np.rint(dosage))


def select(matrix: csc_array, keep: Bools) -> csc_array:
    """Return the matrix with only these of its stored entries."""
    kept = np.flatnonzero(keep)
    starts = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return csc_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


@kernel
def column_sums(starts: Ints, values: Ints | Floats) -> Floats:
    """Return each column's sum, sum of squares and largest value as three rows, in double precision."""
    sums = np.empty((3, len(starts) - 1))
    for j in range(len(starts) - 1):
        total = squares = largest = 0.0
        for entry in range(starts[j], starts[j + 1]):
            value = np.float64(values[entry])
            total += value
            squares += value * value
            largest = max(largest, value)
        sums[0, j], sums[1, j], sums[2, j] = total, squares, largest
    return sums
