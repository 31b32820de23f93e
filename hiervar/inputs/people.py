"""Find each genotyped person's row in a table."""

import numpy as np
import pandas as pd

from hiervar.arrays import Ints
from hiervar.errors import InputError
from hiervar.inputs.table import Table, examples

NO_ID = "(no id)"
SAMPLE_ID = (
    *("IID", "sample_id", "sample", "sample_name", "id", "participant_id", "participant", "person_id", "person"),
    *("subject_id", "subject", "individual_id", "individual", "patient_id", "eid", "s"),
)


def match_people(ids: pd.Index, table: Table, id_column: str | None) -> tuple[Ints, pd.Series]:
    """Return each genotyped person's row of the table (-1 for none), and the table's other ids."""
    if ids.has_duplicates:
        raise InputError(f"The genotypes repeat the ids {examples(ids[ids.duplicated()])}. Give each person their own.")
    column, labels = max(
        _candidates(table, id_column), key=lambda candidate: (ids.get_indexer(candidate[1]) >= 0).sum()
    )
    table.refuse(column, labels.duplicated() & labels.notna(), "This id is repeated. Keep one row for each person.")
    places = ids.get_indexer(labels)
    rows = np.full(len(ids), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    if (rows < 0).all():
        raise InputError(
            f"{table.name} and the genotypes have no ids in common. Column {column!r} has {examples(labels)}; the "
            f"genotypes have {examples(ids)}. Make them agree, or name the right id column (--id-column)."
        )
    unclaimed = ids[rows < 0].str.lower().str.lstrip("0").unique()
    nearly = (places < 0) & (unclaimed.get_indexer(labels.where(places < 0).str.lower().str.lstrip("0")) >= 0)
    advice = "The genotypes have this id with other leading zeros or letter case. Write it as they do, as text."
    table.refuse(column, nearly, advice)
    return rows, labels[places < 0].fillna(NO_ID)


def _candidates(table: Table, id_column: str | None) -> list[tuple[str, pd.Series]]:
    """Return each column that may hold the ids, with those ids."""
    columns = [table.require(id_column, "the ids")] if id_column else table.find_all(SAMPLE_ID) or table.columns[:1]
    candidates = [(column, table.labels(column)) for column in columns]
    if (family := table.find(["FID"])) and (person := table.find(["IID"])) in columns:
        # PLINK joins the two like this when it writes a VCF.
        candidates.append((str(person), table.labels(family) + "_" + table.labels(str(person))))
    return candidates
