"""Published associations as one checked table, and the effects that each method takes from it."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.arrays import Floats
from hiervar.errors import InputError
from hiervar.glow.arguments import per_variant, require
from hiervar.glow.curves import FEWEST_ROWS

COLUMNS = ("maf", "beta", "se", "z", "n")


def checked_hits(
    maf: ArrayLike,
    beta: ArrayLike | None,
    se: ArrayLike | None,
    p: ArrayLike | None,
    neg_log10_p: ArrayLike | None,
    n: ArrayLike | None,
    notes: list[str],
) -> pd.DataFrame:
    """Return the columns of `COLUMNS`, NaN where unknown, and add to `notes` what was changed."""
    from hiervar.association.tails import SMALLEST_P, chi2_from_log_p

    q = per_variant(maf, "maf")
    require((q > 0) & (q < 1), q, "Training frequencies must lie between 0 and 1")
    if folded := int((q > 0.5).sum()):
        notes.append(f"Frequencies above 0.5 were folded to 1 - q: {folded:,} of {len(q):,}.")
    if p is not None and neg_log10_p is not None:
        raise InputError("Give p or neg_log10_p, not both.")
    effect, error, size = (per_variant(v, name, len(q)) for v, name in ((beta, "beta"), (se, "se"), (n, "n")))
    require(~np.isinf(effect), effect, "beta must be finite")
    for name, values in (("se", error), ("n", size)):
        require(~((values <= 0) | np.isinf(values)), values, f"{name} must be positive and finite")
    if neg_log10_p is None:
        values = per_variant(p, "p", len(q))
        require(~((values < 0) | (values >= 1)), values, "p must be at least 0 and below 1")
        log_p = np.log(np.maximum(values, SMALLEST_P))
    else:
        values = per_variant(neg_log10_p, "neg_log10_p", len(q))
        require(~((values <= 0) | np.isinf(values)), values, "neg_log10_p must be positive and finite")
        log_p = -np.log(10) * values
    z = np.where(np.isnan(log_p), np.abs(effect) / error, np.sqrt(chi2_from_log_p(log_p)))
    return pd.DataFrame(dict(zip(COLUMNS, (np.minimum(q, 1 - q), effect, error, z, size), strict=True)))


def effects(hits: pd.DataFrame, method: str, *, keep_zeros: bool = False) -> pd.DataFrame:
    """Return `maf`, the squared effect `y`, its `se` and `z`, for the rows that a method can use."""
    if method == "beta":
        size, se = hits["beta"], hits["se"].fillna(hits["beta"].abs() / hits["z"])
    else:
        se = 1 / np.sqrt(2 * hits["n"] * hits["maf"] * (1 - hits["maf"]))
        size = hits["z"] * se
    table = pd.DataFrame({"maf": hits["maf"], "y": size**2, "se": se, "z": hits["z"]})
    return table[np.isfinite(table["y"]) & ((table["y"] > 0) | keep_zeros)]


def can_fit(rows: pd.DataFrame) -> bool:
    """Say whether these effects determine a line."""
    return len(rows) >= FEWEST_ROWS and not np.allclose(rows["maf"], rows["maf"].iloc[0], rtol=1e-9, atol=0)


def points(rows: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return the frequencies and squared effects."""
    return rows["maf"].to_numpy(), rows["y"].to_numpy()
