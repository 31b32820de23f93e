"""Turn published associations into a table to train effect sizes on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from hiervar.association.tails import SMALLEST_P
from hiervar.errors import InputError
from hiervar.glow.arguments import trait_type
from hiervar.glow.effect_sizes import EffectSizeModel
from hiervar.glow.literature_columns import ALIASES, Cells, find_columns, read_rows
from hiervar.inputs.table import Table, examples
from hiervar.io.tables import TableSource, read_table

Filters = Mapping[str, str | Sequence[str]]
_AUTOSOMES = [str(number) for number in range(1, 23)]
_UNCLEAR_SIZE = "sample size cannot be read plainly"


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """Associations ready for `EffectSizeModel.fit`.

    Attributes
    ----------
    table : id, chrom, pos, maf, beta, se, neg_log10_p, n and trait_type, indexed by row in the source
    trait : "binary", "continuous", "mixed", or None if nothing shows it
    dropped : the reason for each row left out
    notes : what deserves a look
    threshold : `max_p`, if rows were lost to it, so that the fit allows for the selection
    """

    table: pd.DataFrame
    trait: str | None
    dropped: pd.Series
    notes: tuple[str, ...]
    threshold: float | None

    @property
    def losses(self) -> dict[str, int]:
        """The number of rows lost at each step, in order."""
        return dict(self.dropped.value_counts(sort=False).items())

    def fit(self, **options: Any) -> EffectSizeModel:
        """Train on the table. The options are those of `EffectSizeModel.fit`."""
        columns = {name: self.table[name].to_numpy() for name in ("maf", "beta", "se", "neg_log10_p", "n")}
        options = columns | {"trait": self.trait} | options
        if self.threshold and options.get("threshold", "auto") == "auto":
            options["threshold"] = self.threshold
        return EffectSizeModel.fit(**options)


def prepare_training_table(
    source: TableSource,
    *,
    trait: str | None = None,
    columns: Mapping[str, str] | None = None,
    n: float | None = None,
    include: Filters | None = None,
    exclude: Filters | None = None,
    exact: bool = False,
    min_n: float = 500,
    max_p: float = 1.0,
    min_maf: float = 0.0,
) -> TrainingTable:
    """Read and clean a GWAS Catalog export, a GWAS-SSF file or any similar table.

    Parameters
    ----------
    source : a path or a DataFrame
    trait : "binary" or "continuous"; by default guessed for each row
    columns : the column for a role that is not recognised, as in {"maf": "A1FREQ"}
    n : the sample size of rows that state none
    include, exclude : text to look for, by column. A row stays if every included column and no excluded one has it.
    exact : match whole cells, and not parts in any letter case
    min_n, max_p, min_maf : the limits on rows to keep
    """
    if not 0 < max_p <= 1 or not (n is None or 0 < n < np.inf):
        raise InputError(f"max_p must lie above 0 and up to 1, and n must be positive, but they are {max_p} and {n}.")
    given = read_table(source, "training", [*chain(*ALIASES.values()), *(columns or {}).values()])
    found = find_columns(given, columns or {})
    cells = Cells(given, found)
    rows, size_text = read_rows(cells, trait_type(trait)), cells.text("n")
    if n is not None:
        rows["n"] = rows["n"].mask(size_text.isna() & rows["n"].isna(), n)
    significance, too_weak = rows["neg_log10_p"], f"p-value above {max_p:g}"
    steps = {
        "not included": ~_matches(given, include, exact).all(axis=1),
        "excluded": _matches(given, exclude, exact).any(axis=1),
        "not on chromosomes 1-22": rows["chrom"].notna() & ~rows["chrom"].isin(_AUTOSOMES),
        "frequency missing or not between 0 and 1": ~(rows["maf"] > 0),
        "p-value missing or not from 0 to 1": ~(significance >= 0) & bool(found.keys() & {"p", "neg_log10_p"}),
        "p-value of 1": significance == 0,
        _UNCLEAR_SIZE: rows["n"].isna() & size_text.notna(),
        "sample size missing": rows["n"].isna() & rows["n"].notna().any(),
        f"fewer than {min_n:g} people": rows["n"] < min_n,
        too_weak: significance < -np.log10(max_p) - 1e-9,
        f"frequency below {min_maf:g}": rows["maf"] < min_maf,
    }
    dropped: dict[int, str] = {}
    for reason, bad in steps.items():
        dropped |= {row: reason for row in rows.index[bad] if row not in dropped}
    rows = rows.drop(index=list(dropped)).sort_values("n", ascending=False, kind="stable")
    for reason, key in {"repeated id": ["id"], "repeated position": ["chrom", "pos"]}.items():
        repeated = rows.duplicated(key) & rows[key].notna().all(axis=1)
        dropped |= dict.fromkeys(rows.index[repeated], reason)
        rows = rows[~repeated]

    reasons, notes = pd.Series(dropped, dtype="str"), _doubts(rows)
    if len(unclear := reasons.index[reasons == _UNCLEAR_SIZE]):
        notes.append(
            f"Rows whose {_UNCLEAR_SIZE} were left out: {len(unclear):,}, from row {unclear[0]}, with "
            f"{examples(size_text[unclear])}. Write a number in those cells to keep them."
        )
    rows = rows.sort_index().replace({"neg_log10_p": {np.inf: -np.log10(SMALLEST_P)}})
    types = rows["trait_type"].unique()
    overall = "mixed" if len(types) > 1 else next((kind for kind in types if isinstance(kind, str)), None)
    if overall == "mixed":
        notes.append("The rows are not all of one known type of trait, so only their p-values can be used.")
    prepared = TrainingTable(rows, overall, reasons, tuple(notes), max_p if too_weak in dropped.values() else None)
    if rows.empty:
        lost = "; ".join(f"{reason}: {count:,}" for reason, count in prepared.losses.items())
        raise InputError(" ".join([f"No row of {given.name} can be used ({lost}).", *notes]))
    return prepared


def _matches(table: Table, filters: Filters | None, exact: bool) -> pd.DataFrame:
    """Return, for each filtered column, which rows have any of its texts."""
    matches = pd.DataFrame(index=table.frame.index)
    for name, wanted in (filters or {}).items():
        cells = table.labels(table.require(name, "a filter"))
        texts = [str(text) for text in np.atleast_1d(wanted)]
        parts = [cells.str.contains(text, case=False, regex=False) for text in texts]
        matches[name] = cells.isin(texts) if exact else np.any(parts, axis=0)
    return matches


def _doubts(rows: pd.DataFrame) -> list[str]:
    doubts = {
        f"a p-value of 0, read as {SMALLEST_P:.1e}": np.isinf(rows["neg_log10_p"]),
        "a sample size below 100 or above 10 million": (rows["n"] < 100) | (rows["n"] > 1e7),
        "no sample size": rows["n"].isna(),
        "|beta| above 10": rows["beta"].abs() > 10,
        "no beta": rows["beta"].isna(),
    }
    notes = [f"Rows with {doubt}: {bad.sum():,} of {len(rows):,}." for doubt, bad in doubts.items() if bad.any()]
    if len(rows) and (rows["maf"].max() < 0.001 or rows["maf"].min() > 0.4):
        notes.append("The frequencies are all below 0.001 or all above 0.4. Check their column.")
    return notes
