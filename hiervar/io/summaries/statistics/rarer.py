"""Give each estimate the sign of the allele that its row counts, which need not be the effect allele."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.series import is_among
from hiervar.core.variant_keys import is_placed, reversed_keys
from hiervar.io.annotations.rows import Annotator, known_ids

UNKNOWN = "nothing shows which allele is the rarer (add the effect allele's frequency as eaf, or REF, or annotations)"


def of_rarer_allele(rows: pd.DataFrame, annotators: Sequence[Annotator]) -> pd.DataFrame:
    """Return the rows with `flipped`. A MAF or MAC names no allele, and is taken as ALT's."""
    of_alt, of_ref = rows["of_alt"].to_numpy(), rows["of_ref"].to_numpy()
    is_open = of_alt & rows["open"].to_numpy() & (rows["reason"] == "").to_numpy()
    as_listed, reverse = _annotated(rows, is_open & is_placed(rows).to_numpy(), annotators)
    counts_other = of_alt & (of_ref != (reverse & ~as_listed))
    sign = np.where(counts_other, -1, 1)
    return rows.assign(
        beta=sign * rows["beta"],
        score=sign * rows["score"],
        flipped=of_ref ^ counts_other ^ rows["turned"],
        reason=rows["reason"].mask(is_open & (as_listed == reverse), UNKNOWN),
    )


def _annotated(rows: pd.DataFrame, asked: Bools, annotators: Sequence[Annotator]) -> Bools:
    """Mark the `asked` rows that the annotations know as they are, and those that they know the other way round."""
    found = np.zeros((2, len(rows)), bool)
    if asked.any() and annotators:
        sites = rows[asked].reset_index(drop=True)
        known = known_ids(annotators, sites)
        reverse = reversed_keys(sites)
        found[:, asked] = [is_among(keys["variant_id"], known) for keys in (sites, reverse)]
    return found
