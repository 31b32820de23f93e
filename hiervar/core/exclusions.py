"""The record of what was left out, and why."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def excluded(kind: str, ids: Iterable[str], reason: str | Iterable[str]) -> pd.DataFrame:
    """Return one row for each sample, variant or gene, with one reason for all or a reason each."""
    reasons = reason if isinstance(reason, str) else np.asarray(reason)
    return pd.DataFrame({"kind": kind, "id": np.asarray(ids, dtype=object), "reason": reasons}, dtype="str")


def exclusion_table(rows: Iterable[tuple[str, str, str]]) -> pd.DataFrame:
    """Return the table of these rows, each a kind, an id and a reason."""
    return pd.DataFrame(list(rows), columns=["kind", "id", "reason"], dtype="str")


def tally(left_out: pd.DataFrame, noun: str) -> list[str]:
    """Return a sentence that counts the reasons, or no sentence if nothing was left out."""
    counts = left_out["reason"].value_counts()
    reasons = "; ".join(f"{reason} ({count:,})" for reason, count in counts.head(6).items())
    return [f"{noun} left out: {reasons}{'; ...' if len(counts) > 6 else ''}."] if len(counts) else []
