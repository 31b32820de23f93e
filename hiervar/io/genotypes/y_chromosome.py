"""Who has no Y. Their lack of calls there is no fault of a variant, and any calls that they have there are errors.

The sex in a .psam, .fam or .sample file decides. Anyone else has a Y if they have at least half as many calls as the
best-called person, among sites spread over the whole chromosome, so that the genes asked for make no difference.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hiervar.base.arrays import Bools, Ints
from hiervar.core.calls import NO_CALL, AlleleCalls, sparse_column, with_haploid_share
from hiervar.io.genotypes.source import FEMALE, SEX_UNKNOWN

WHOLE_Y = pd.DataFrame({"chrom": ["Y"], "start": [1], "end": [2**29 - 1]})  # as far as a .tbi reaches
SAMPLED_SITES = 100


def on_y(sites: pd.DataFrame) -> Bools:
    return (sites["chrom"] == "Y").to_numpy()


def sampled_sites(sites: pd.DataFrame) -> pd.DataFrame:
    usable = sites[on_y(sites) & (sites["reason"] == "")]
    return usable.iloc[:: max(-(-len(usable) // SAMPLED_SITES), 1)]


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
