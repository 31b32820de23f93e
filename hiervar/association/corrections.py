"""Add adjusted p-values to the screen's tables."""

import numpy as np
import pandas as pd

from hiervar.arrays import Floats
from hiervar.association.multiple import adjust_p, tarone

# Tarone's factor depends on the level, so its adjusted p-values are to be compared with this one.
TARONE_LEVEL = 0.05


def add_adjusted_p(table: pd.DataFrame, key: str, correction: str) -> None:
    """Insert `p_adjusted`. Rows with the same `key`, such as a variant in two genes, are one test."""
    tests = table.drop_duplicates(key)
    adjusted = pd.Series(_adjusted(tests, correction), tests[key])
    table.insert(table.columns.get_loc("neg_log10_p") + 1, "p_adjusted", table[key].map(adjusted))


def _adjusted(tests: pd.DataFrame, correction: str) -> Floats:
    p = tests["p"].to_numpy()
    if correction != "tarone":
        return adjust_p(p, correction)
    floors = np.zeros(len(p))
    if "p_minimum" in tests:
        # Only BinomiRare's own p-value is valid and has this floor. Every other test counts in full.
        floors = tests["p_minimum"].where(tests["test"] == "binomirare", 0).to_numpy()
    return np.minimum(p * tarone(p, floors, alpha=TARONE_LEVEL).factor, 1)
