"""A variant that several records hold, as happens after normalising or joining files, is read from all of them.

INFO comes from the first, and the id of any of them names it. A person is missing only if no record calls them.
"""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hiervar.base.series import is_among
from hiervar.core.calls import NO_CALL, AlleleCalls, sparse_column, with_haploid_share
from hiervar.core.variant_keys import is_placed

# A column of the sites of a source that can merge: the locators of the variant's later records, or "". It is JSON, so
# that the sites can be hashed, and carry all that a worker needs.
REPEATS = "repeats"


def fold_repeats(sites: pd.DataFrame) -> pd.DataFrame:
    """Give a `reason` to each usable site with the key of an earlier one, which takes over its ids and locators."""
    usable = sites["reason"] == ""
    repeated = sites["variant_id"].where(usable).duplicated() & usable
    if not repeated.any():
        return sites
    sites = sites.assign(reason=sites["reason"].mask(repeated, "repeats an earlier record"))
    later = sites[repeated]
    later = later[is_placed(later) & (later["pos"] > 0)]  # variants without a place share a key by chance
    first = usable & ~repeated & is_among(sites["variant_id"], later["variant_id"])
    named = pd.concat([sites[first], later]).dropna(subset="file_id")
    ids = named.groupby("variant_id")["file_id"].agg(lambda names: ";".join(names.unique()))
    sites["file_id"] = sites["file_id"].mask(first, sites["variant_id"][first].map(ids).astype("str"))
    if REPEATS not in sites:
        return sites
    locators: dict[str, list[dict[str, object]]] = {}
    for row in later.to_dict("records"):
        locators.setdefault(row["variant_id"], []).append(row)
    sites.loc[first, REPEATS] = [json.dumps(locators[key]) for key in sites.loc[first, "variant_id"]]
    sites.loc[later.index, "reason"] = "repeats an earlier record, to which its calls are added"
    return sites


def later_records(sites: pd.DataFrame) -> pd.DataFrame:
    """Return the sites that were folded into these, indexed by the place among `sites` of the one that took each."""
    listed = [(place, row) for place, text in enumerate(sites[REPEATS].tolist()) if text for row in json.loads(text)]
    return pd.DataFrame([row for _, row in listed], index=[place for place, _ in listed])


def merged(columns: Sequence[AlleleCalls], n_people: int) -> AlleleCalls:
    """Give each person their largest dosage, so that a copy of a record adds nothing. Any call beats none."""
    dosages = np.array([column.dense(n_people) for column in columns])
    largest = dosages.max(axis=0)
    carriers = np.unique(np.concatenate([column.haploid_carriers for column in columns]))
    # Only the number of haploid calls is kept. Their share is exact if the records call the same or separate people.
    share = sum(column.haploid for column in columns) / max(int((dosages != NO_CALL).sum()), 1)
    column = with_haploid_share(sparse_column(largest), share, carriers, n_people)
    # Records that disagree on a person's phase leave it unknown.
    phased, phase = np.unique(np.hstack([[column.phased, column.phase] for column in columns]), axis=1)
    agreed = np.bincount(phased)[phased] == 1
    return column._replace(phased=phased[agreed], phase=phase[agreed])
