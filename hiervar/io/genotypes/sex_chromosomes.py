"""Who has no Y, and who has one X. A lack of calls on Y is no fault of a variant, and females' calls there are errors.

The sex in a .psam, .fam or .sample file decides. Anyone else has a Y if they have at least half as many calls as the
best-called person, among sites spread over the whole chromosome, so that the genes asked for make no difference. They
have one X if a call there is haploid.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hiervar.base.arrays import Bools, Ints
from hiervar.core.calls import NO_CALL, AlleleCalls, sparse_column, with_haploid_share
from hiervar.io.genotypes.source import FEMALE, MALE, SEX_UNKNOWN

WHOLE_Y = pd.DataFrame({"chrom": ["Y"], "start": [1], "end": [2**29 - 1]})  # as far as a .tbi reaches
SAMPLED_SITES = {"X": 8, "Y": 100}


def on_y(sites: pd.DataFrame) -> Bools:
    return (sites["chrom"] == "Y").to_numpy()


def sampled_sites(sites: pd.DataFrame, chrom: str) -> pd.DataFrame:
    usable = sites[(sites["chrom"] == chrom) & (sites.get("reason", "") == "")]  # a catalogue has no others
    return usable.iloc[:: max(-(-len(usable) // SAMPLED_SITES[chrom]), 1)]


def find_people_with_one_x(columns: Sequence[AlleleCalls], sex: Ints) -> Bools:
    """Mark them, given who has each allele at the `sampled_sites`."""
    haploid = np.zeros(len(sex), bool)
    for column in columns:
        haploid[column.haploid_carriers] = True
    return np.where(sex == SEX_UNKNOWN, haploid, sex == MALE)


def find_people_without_y(columns: Sequence[AlleleCalls], sex: Ints) -> Bools:
    """Mark them, given the calls at the `sampled_sites`."""
    calls = np.full(len(sex), len(columns))
    for column in columns:
        calls[column.people[column.dosage == NO_CALL]] -= 1
    return np.where(sex == SEX_UNKNOWN, 2 * calls < calls.max(), sex == FEMALE)


def uncalled(column: AlleleCalls, people: Bools) -> AlleleCalls:
    """Take away any calls of these people."""
    dosage = column.dense(len(people))
    share = column.haploid / max(int(np.count_nonzero(dosage != NO_CALL)), 1)
    dosage[people] = NO_CALL
    carriers = column.haploid_carriers[~people[column.haploid_carriers]]
    return with_haploid_share(sparse_column(dosage), share, carriers, len(people))


def absences(people: Bools, sites: Bools) -> csc_array:
    """Return people x sites, true for these people at these sites."""
    return csc_array(csc_array(people[:, None]) @ csc_array(sites[None]))
