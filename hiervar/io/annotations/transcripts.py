"""What annotation tools say of a transcript: whether it is the gene's main one, and whether it can be truncated."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.io.table.cells import Table

TRANSCRIPT = ("Feature", "Feature_ID", "transcript_id", "Ensembl_transcriptid", "transcript")
LOFTEE = ("LoF", "LOFTEE")
_MANE, _PLUS_CLINICAL = ("MANE_SELECT", "MANE"), ("MANE_PLUS_CLINICAL",)
_CANONICAL = ("CANONICAL", "VEP_canonical", "is_canonical")
_BIOTYPE = ("BIOTYPE", "Transcript_BioType", "transcript_type")
MAIN_MARKS = (*_MANE, *_PLUS_CLINICAL, *_CANONICAL)
MARKS = (*MAIN_MARKS, *LOFTEE, *_BIOTYPE)

CANONICAL, MANE_PLUS_CLINICAL, MANE_SELECT = 1, 2, 3  # standings; any other transcript has 0

_WITHOUT_PROTEIN = (
    r".*[^m]RNA|(?:(?:un)?processed_|unitary_|tran.*|[IT][GR]_.*)?pseudogene|retained_intron|antisense"
    r"|processed_transcript|sense_.*|nonsense_mediated_decay|NMD|non_?coding|.*CDS_not_defined|TEC"
)


def standing(cells_of: Callable[[Sequence[str]], pd.Series]) -> pd.Series:
    """Rank transcripts by their marks. `cells_of` returns the text of the column that has one of some names."""

    def is_marked(cells: pd.Series) -> pd.Series:
        return cells.notna() & ~cells.str.fullmatch(r"no?|false|0(?:\.0)?|[-.]?", case=False)

    mane = cells_of(_MANE)
    is_clinical = is_marked(cells_of(_PLUS_CLINICAL)) | mane.str.contains("clinical", case=False)
    is_select = is_marked(mane) & ~is_clinical
    is_canonical = cells_of(_CANONICAL).str.fullmatch(r"y(?:es)?|true|1(?:\.0)?", case=False)
    ranks = np.select([is_select, is_clinical, is_canonical], [MANE_SELECT, MANE_PLUS_CLINICAL, CANONICAL], 0)
    return pd.Series(ranks, index=mane.index)


def standing_of_rows(table: Table) -> pd.Series:
    return standing(lambda names: _cells(table, names))


def cannot_truncate(table: Table) -> Bools:
    """Mark the rows in which LOFTEE has low confidence, and those of transcripts that make no protein."""
    doubted = np.zeros(len(table.frame), dtype=bool)
    for names, pattern in ((LOFTEE, "LC"), (_BIOTYPE, _WITHOUT_PROTEIN)):
        if table.find(names):
            cells = _cells(table, names)
            words = pd.Series(cells.dropna().unique(), dtype="str")
            doubted |= cells.isin(words[words.str.fullmatch(pattern, case=False)]).to_numpy()
    return doubted


def _cells(table: Table, names: Sequence[str]) -> pd.Series:
    """Return each row's text in the first of these columns that has any."""
    cells = pd.Series(index=range(len(table.frame)), dtype="str")
    for column in table.find_all(names):
        cells = cells.fillna(table.text(column).reset_index(drop=True))
    return cells
