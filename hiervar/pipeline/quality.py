"""Signs that a result should not be trusted: missing calls that follow the trait, and genes whose tests failed."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from hiervar.association.screen import FAILED
from hiervar.base.arrays import Floats
from hiervar.base.series import examples
from hiervar.core.genotypes import Genotypes
from hiervar.null.regression import NullModel
from hiervar.stats.tails import SMALLEST_P

MISSINGNESS_P = 1e-5


def missingness_p(null: NullModel, genotypes: Genotypes) -> Floats:
    """Test whether missing calls fall on cases in proportion to their number. NaN for a quantitative trait.

    The binomial test is a cheap stand-in for Fisher's, and errs on the safe side when many calls are missing.
    """
    missing = np.diff(genotypes.missing.indptr)
    if not null.binary:
        return np.full(len(missing), np.nan)
    cases, share = (null.y @ genotypes.missing).astype(int), null.y.mean()
    smaller_tail = np.minimum(bdtr(cases, missing, share), bdtr(missing - cases, missing, 1 - share))
    return np.clip(2 * smaller_tail, SMALLEST_P, 1)


def quality_warnings(variants: pd.DataFrame, excluded: pd.DataFrame) -> list[str]:
    """Return what the user must be told of a screen's tables."""
    warnings = []
    uneven = variants[variants["p_missing"] < MISSINGNESS_P].sort_values("p_missing")["variant_id"].unique()
    if len(uneven):
        warnings.append(
            f"Missing calls differ between cases and controls (p_missing below {MISSINGNESS_P:g}) at {len(uneven):,} "
            f"of the variants: {examples(uneven)}. An association there may be an artefact of genotyping."
        )
    if len(failed := excluded.loc[excluded["reason"].str.startswith(FAILED), "id"]):
        warnings.append(
            f"The set tests failed numerically for {len(failed):,} of the genes, which have no p-value: "
            f"{examples(failed)}. The table of exclusions has the reasons."
        )
    return warnings
