"""Carriers in each of the studies that were pooled."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.base.arrays import Bools, Ints
from hiervar.base.errors import InputError
from hiervar.core.genotypes import Genotypes

CARRIERS_IN, CASE_CARRIERS_IN = "carriers_in_", "case_carriers_in_"


@dataclass(frozen=True)
class Studies:
    """The studies' names in sorted order, each person's place among them, and who is a case if the trait is binary."""

    names: list[str]
    codes: Ints
    case: Bools | None

    @classmethod
    def of(cls, labels: ArrayLike, case: Bools | None) -> Self:
        codes, names = pd.factorize(np.ravel(labels), sort=True)
        if (codes < 0).any():
            raise InputError("Some people have no study label. Remove them first.")
        return cls([str(name) for name in names], codes, case)

    @property
    def most_cases(self) -> str:
        """The study with the largest number of cases; of several, the first."""
        return self.names[np.bincount(self.codes, self.case).argmax()]

    def carriers(self, genotypes: Genotypes) -> pd.DataFrame:
        """Return a row per variant, with each study's carriers and, for a binary trait, the cases among them."""
        (people, variants), rows = genotypes.dosage.shape, genotypes.best_guess.indices
        if people != len(self.codes):
            raise InputError(f"The genotypes have {people} rows, but {len(self.codes)} people have a study label.")
        cells = np.arange(variants).repeat(genotypes.carriers) * len(self.names) + self.codes[rows]
        counted = {CARRIERS_IN: cells} | ({} if self.case is None else {CASE_CARRIERS_IN: cells[self.case[rows]]})
        columns: dict[str, Ints] = {}
        for prefix, kept in counted.items():
            counts = np.bincount(kept, minlength=variants * len(self.names)).reshape(variants, len(self.names))
            columns |= {prefix + name: counts[:, k] for k, name in enumerate(self.names)}
        return pd.DataFrame(columns)
