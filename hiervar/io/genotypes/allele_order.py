"""Which allele is REF in a file that does not say. plink2 writes it last in a BGEN, and UK Biobank first in a .bim.

REF is nearly always the common allele of a rare variant. Records spread over the whole file decide, so that the genes
asked for make no difference. Annotations that have positions may still overrule this, variant by variant.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from hiervar.core.calls import NO_CALL, AlleleCalls

SAMPLED_RECORDS = 50
RARE = 0.1
# A file is reversed if so many of the sampled rare variants say so, and they are this share of them.
FEWEST, SHARE = 5, 0.8

type SitesOf = Callable[[pd.DataFrame], pd.DataFrame]  # lists the alleles of some records, with their locators


def sampled_sites(records: pd.DataFrame, sites_of: SitesOf) -> pd.DataFrame:
    sites = sites_of(records.iloc[:: max(-(-len(records) // SAMPLED_RECORDS), 1)])
    return sites[sites["reversible"] & (sites["reason"] == "")]


def is_reversed(columns: Sequence[AlleleCalls], n_people: int) -> bool:
    """Tell whether what was taken for ALT is REF, given its calls at the `sampled_sites`."""
    called = np.array([n_people - np.count_nonzero(column.dosage == NO_CALL) for column in columns])
    copies = np.array([column.dosage[column.dosage > 0].sum(dtype=float) for column in columns])
    common, rare = np.count_nonzero(copies > 2 * called * (1 - RARE)), np.count_nonzero(copies < 2 * called * RARE)
    return bool(common >= max(FEWEST, SHARE * (common + rare)))


def reversed_sites(records: pd.DataFrame, sites_of: SitesOf) -> pd.DataFrame:
    """List the alleles of these records, with REF and ALT exchanged wherever there are two."""
    ref, alt = records["ref"], records["alt"]
    two = ~alt.str.contains(",", regex=False) & ~alt.isin([".", "0"])
    sites = sites_of(records.assign(ref=ref.mask(two, alt), alt=alt.mask(two, ref)))
    return sites.assign(allele=sites["allele"].mask(sites["reversible"], 0))


def reversal_note(name: str) -> str:
    return f"In {name}, REF and ALT were exchanged throughout, since ALT was the common allele of rare variants."
