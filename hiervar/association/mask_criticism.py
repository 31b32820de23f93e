"""Higher criticism of each gene's masks, for the screen."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiervar.arrays import Bools, Floats, Ints
from hiervar.association.criticism import variant_criticism
from hiervar.association.matrices import SetTooLarge
from hiervar.association.statistics import Scores
from hiervar.association.tails import cauchy_log_p


class MaskCriticism(NamedTuple):
    """Higher criticism of a chunk.

    Attributes
    ----------
    table : `p_hc` and `hc_selected`, with a row per gene and mask
    gene_log_p : each gene's distinct masks, combined
    skipped : the genes with a mask that was too large, and why
    """

    table: pd.DataFrame
    gene_log_p: Floats
    skipped: dict[str, str]


def criticise_masks(
    scores: Scores, neg_log10_p: Floats, ids: np.ndarray, genes: Mapping[str, Ints], members: Bools
) -> MaskCriticism:
    """Test the variants of each mask unpooled, so that those selected have names.

    Parameters
    ----------
    neg_log10_p, ids : each variant's own test, and its name
    genes : each gene's columns
    members : masks x variants
    """
    rows, gene_log_p, skipped = [], [], {}
    for gene, columns in genes.items():
        found: dict[bytes, tuple[float, str | None]] = {}
        for inside in members[:, columns]:
            if (key := inside.tobytes()) not in found:
                used = columns[inside]
                try:
                    result = variant_criticism(scores.take(used), neg_log10_p[used])
                    found[key] = result.p, ",".join(ids[used[result.selected]]) or None
                except SetTooLarge as error:
                    found[key], skipped[gene] = (np.nan, None), str(error)
            rows.append(found[key])
        gene_log_p.append(cauchy_log_p(np.log([p for p, _ in found.values()])))
    types = {"p_hc": "float64", "hc_selected": "str"}
    return MaskCriticism(pd.DataFrame(rows, columns=list(types)).astype(types), np.array(gene_log_p), skipped)
