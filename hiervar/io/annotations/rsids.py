"""The names that inputs give to variants, beside their position and alleles."""

import re

import pandas as pd

from hiervar.base.series import extract
from hiervar.base.text import plain_name
from hiervar.core.variant_keys import POSITIONAL_ID, RSID
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ID

# As dbNSFP, ANNOVAR, VEP and gnomAD call them.
_RSID_COLUMN = re.compile(r"rs(?:ids?|number)?|(?:rs)?dbsnp[0-9]*(?:rs)?(?:id)?|(?:av)?snp[0-9]+|existingvariation")
# A chromosome and a position, whatever follows: UK Biobank writes a deletion as 1:69026:D:2.
_PLACE = r"(?i)^(?:chr)?(?:[0-9]{1,2}|XY?|Y|MT?|NC_[0-9.]+)[:_-](?:[gm]\.)?[0-9]+"


def holds_rsids(name: str) -> bool:
    return bool(_RSID_COLUMN.fullmatch(plain_name(name)))


def lists_rsids(ids: pd.Series) -> pd.Series:
    """Mark the ids such as rs1;rs2. A record keeps those of all its alleles, in no order, even after it is split."""
    return ids.str.contains(r"\brs[0-9]+\b.*\brs[0-9]+\b")


def sole_rsids(ids: pd.Series) -> pd.Series:
    """Return the rsID in each id that has just one."""
    return extract(ids.mask(lists_rsids(ids)), RSID)["rsid"]


def rsids(table: Table) -> pd.Series:
    """Return each row's rsID, unless it may be another allele's."""
    found = pd.Series(index=range(len(table.frame)), dtype="str")
    for column in dict.fromkeys([*filter(holds_rsids, table.columns), *table.find_all(ID)]):
        cells = table.labels(column).reset_index(drop=True)
        is_by_allele = plain_name(column) == "existingvariation"  # VEP lists only those of the row's allele
        found = found.fillna(extract(cells, RSID)["rsid"] if is_by_allele else sole_rsids(cells))
    return found


def own_names(sites: pd.DataFrame) -> pd.Series:
    """Return the source's id for each site, without those that only spell out its key."""

    def are_keys(ids: pd.Series) -> pd.Series:
        return ids.str.contains(_PLACE) | ids.str.match(POSITIONAL_ID)

    ids = sites["file_id"].astype("str")
    ids = ids.mask(ids == sites["variant_id"])
    several = ids.str.contains(";", regex=False)
    each = ids[several].str.split(";").explode().astype("str")
    kept = each[~are_keys(each)].groupby(level=0).agg(";".join)
    return ids.mask(several | are_keys(ids)).fillna(kept.astype("str"))
