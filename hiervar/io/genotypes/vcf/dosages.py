"""A record's DS field, beside its calls.

DS overrules GT, which still gives ploidy and phase, and stands in where DS is missing: plink2 leaves out the dosages
that are whole. A haploid dosage runs from 0 to 1. A person who fails a rule has neither call nor dosage.
"""

from typing import NamedTuple

import numpy as np

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.calls import ABSENT, ALLELES, UNKNOWN, AlleleCalls, Calls, allele_column, dosage_column
from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.vcf.calls import failures, has_calls
from hiervar.io.genotypes.vcf.fields import Fields, UnreadableError

DS = "DS"
_ROUNDING = 0.01  # by which a sum of printed probabilities may pass its limit


class Reading(NamedTuple):
    """A record's calls and, if they are used, its dosages.

    Attributes
    ----------
    dosages : people x ALT alleles, from 0 to 2 whatever the ploidy, with NaN for none
    haploid : marks people, and is None if nobody is
    rounded : hard calls are wanted, and the record has only dosages
    """

    calls: Calls
    dosages: Floats | None = None
    haploid: Bools | None = None
    rounded: bool = False

    def column(self, allele: int, people: Ints, row_of_person: Ints) -> AlleleCalls:
        """Count one allele in these people. REF is allele 0."""
        called = allele_column(self.calls, allele, row_of_person)
        if self.dosages is None:
            return called
        dosage = self.dosages[:, allele - 1] if allele else np.maximum(2 - self.dosages.sum(axis=1), 0)
        haploid = None if self.haploid is None else self.haploid[people]
        column = dosage_column(dosage[people], haploid, rounded=self.rounded)
        return column._replace(phased=called.phased, phase=called.phase)


def uses_dosages(keys: list[str], rules: CallRules) -> bool:
    return DS in keys and not (rules.hard_calls and has_calls(keys))


def with_dosages(calls: Calls, fields: Fields, rules: CallRules, n_alts: int) -> Reading:
    """Add the dosages to a record's judged calls, if it has any and they are wanted."""
    if not (n_alts and uses_dosages(fields.keys, rules)):
        return Reading(calls)
    dosages = fields.numbers(DS, n_alts)
    unknown = np.isnan(dosages)
    if n_alts > 1 and unknown[:, 1:].all() and not unknown.all():
        if not has_calls(fields.keys):
            raise UnreadableError(f"one value of DS for {n_alts} ALT alleles")
        dosages[:], unknown[:] = np.nan, True  # as in the first files of 1000 Genomes; it could be any allele's
    haploid = _haploid(calls, dosages)
    if haploid is not None:
        dosages[haploid] *= 2
    if ((dosages < 0) | (dosages > 2 + _ROUNDING)).any():
        raise UnreadableError("a value of DS outside 0 to 2, or 0 to 1 for a haploid call (--hard-calls reads GT)")
    if has_calls(fields.keys) and unknown.any():
        dosages = np.where(unknown, _copies(calls, *dosages.shape), dosages)
    for _, people in failures(calls, fields, rules, n_alts):
        dosages[people] = np.nan
    return Reading(calls, np.minimum(dosages, 2), haploid, rules.hard_calls)


def _haploid(calls: Calls, dosages: Floats) -> Bools | None:
    """A lone "." is a haploid call only among others, and if its dosage allows: some programs write it for anyone."""
    single = calls[calls[:, 2] == ABSENT]
    uncalled = single[:, 1] == UNKNOWN
    if uncalled.all():
        return None
    haploid = np.zeros(len(dosages), dtype=bool)
    haploid[single[:, 0]] = ~(uncalled & (dosages[single[:, 0]] > 1).any(axis=1))
    return haploid


def _copies(calls: Calls, n_people: int, n_alts: int) -> Floats:
    """Return the dosages that the calls stand for."""
    alleles = np.where(calls[:, ALLELES] == ABSENT, calls[:, 1:2], calls[:, ALLELES])
    copies = np.zeros((n_people, n_alts))
    copies[calls[:, 0]] = (alleles[:, :, None] == np.arange(1, n_alts + 1)).sum(axis=1)
    copies[calls[(alleles < 0).any(axis=1), 0]] = np.nan
    return copies
