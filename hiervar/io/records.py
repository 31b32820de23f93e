"""From the records of a VCF, pvar or bim file to one site per alternate allele."""

import numpy as np
import pandas as pd

from hiervar.inputs.keys import make_keys


def list_alleles(records: pd.DataFrame) -> pd.DataFrame:
    """Split records (contig, start, id, ref, alt, filter) by ALT allele, in file order.

    Each site gets its key, `file_id`, `reason`, the number of its `record` and that of its `allele` (REF is 0).
    """
    records = records.reset_index(drop=True)
    several = records["alt"].str.contains(",", regex=False)
    split = records.loc[several, "alt"].str.split(",").explode().astype("str")
    alt = pd.concat([records.loc[~several, "alt"], split]).sort_index(kind="stable")
    record = alt.index.to_numpy()
    rows = records.iloc[record].reset_index(drop=True)
    sites = make_keys(rows["contig"], rows["start"], rows["ref"], alt)

    reason = ("FILTER is " + rows["filter"]).mask(rows["filter"].str.upper().isin(["PASS", ".", ""]), "")
    reason = reason.mask(sites["alt"].str.contains(r"[<>\[\]*.]"), "symbolic or spanning allele")
    absent = sites["alt"].isin([".", "0", ""]) | (sites["alt"] == sites["ref"])
    return sites.assign(
        file_id=rows["id"].where(rows["id"] != "."),
        reason=reason.mask(absent, "no alternate allele"),
        record=record,
        allele=np.arange(len(record)) - np.searchsorted(record, record) + 1,
    )
