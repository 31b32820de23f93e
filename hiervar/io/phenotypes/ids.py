"""People's ids as different files spell them, and PLINK's lists of people to keep or remove."""

from collections.abc import Collection
from os import PathLike

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples, is_among
from hiervar.io.files import all_lines, existing_file
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource, read_table

type PeopleList = TableSource | Collection[str] | Collection[int]

SAMPLE_ID = (
    *("IID", "sample_id", "sample", "sample_name", "id", "participant_id", "participant", "person_id", "person"),
    *("subject_id", "subject", "individual_id", "individual", "patient_id", "eid", "s"),
)


def as_genotyped(ids: pd.Index, person: pd.Series, family: pd.Series | None = None) -> pd.Series:
    """Spell a file's ids in the one way that matches most of the genotyped `ids`.

    PLINK writes FID_IID in a VCF. Where there are no families, the FID is the IID again, or 0.
    """

    def matches(labels: pd.Series) -> int:
        return int((ids.get_indexer(labels) >= 0).sum())

    spellings = [person] if family is None else [person, family + "_" + person]
    if not any(map(matches, spellings)):
        spellings += [person + "_" + person, "0_" + person, undoubled(person), person.str.removeprefix("0_")]
    spellings = [_as_encoded(ids, labels) for labels in spellings]
    return max(spellings, key=matches) if len(spellings) > 1 else spellings[0]


def _as_encoded(ids: pd.Index, labels: pd.Series) -> pd.Series:
    """Replace each label by the id that only looks the same: macOS stores accents apart, and a header may be padded."""
    unusual = ids[ids.str.contains("[^!-~]")]
    if unusual.empty:
        return labels
    encoded = dict(zip(unusual.str.strip().str.normalize("NFC"), unusual, strict=True))
    alike = labels.str.normalize("NFC").map(encoded).astype("str")
    return labels.where(is_among(labels, ids) | alike.isna(), alike)


def undoubled(labels: pd.Series) -> pd.Series:
    """Write A_A as A, and leave other labels as they are."""

    def half(label: str) -> str:
        first = label[: len(label) // 2]
        return first if label == f"{first}_{first}" else label

    return labels.map(half, na_action="ignore").astype("str")


def refuse_misspelt(table: Table, column: str, labels: pd.Series, ids: pd.Index) -> None:
    """Refuse a label that matches nobody, but would match someone unclaimed but for leading zeros or letter case."""
    stranger = ids.get_indexer(labels) < 0
    unclaimed = ids[~is_among(ids, labels)].str.lower().str.lstrip("0").unique()
    nearly = stranger & (unclaimed.get_indexer(labels.where(stranger).str.lower().str.lstrip("0")) >= 0)
    advice = "The genotypes have this id with other leading zeros or letter case. Write it as they do, as text."
    table.refuse(column, nearly, advice)


def unwanted_people(ids: pd.Index, keep: PeopleList | None, remove: PeopleList | None, notes: list[str]) -> pd.Series:
    """Return the reason to leave out each genotyped person, or ""."""
    reasons = pd.Series("", index=ids, dtype="str")
    for role, source in {"keep": keep, "remove": remove}.items():
        if source is None:
            continue
        labels = _listed(source, role, ids)
        listed = is_among(ids, labels)
        if role == "keep" and not listed.any():
            raise InputError(
                f"The list to keep (--keep) has none of the genotyped people: {examples(labels) or 'nobody'}, not "
                f"{examples(ids)}. Give one person a line, as IID or as FID and IID."
            )
        notes.append(f"Genotyped: {listed.sum():,} of the {labels.nunique():,} in the list to {role}.")
        if role == "keep":
            reasons[~listed] = "not in the list to keep"
        else:
            reasons[listed] = "in the list to remove"
    if (reasons != "").all():
        raise InputError("Every genotyped person is left out by keep and remove (--keep, --remove). Check the lists.")
    return reasons


def _listed(source: PeopleList, role: str, ids: pd.Index) -> pd.Series:
    """Read ids, or a table with a header, or PLINK's columns without one: IID alone, or FID, IID and any others."""
    if isinstance(source, str | PathLike):
        if not any(map(str.strip, all_lines(existing_file(source)))):
            return pd.Series(dtype="str")
    elif not isinstance(source, pd.DataFrame):
        if not isinstance(source, Collection):
            raise InputError(f"{role} must be a path or a list of ids, but is of type {type(source).__name__}.")
        source = pd.DataFrame({"IID": pd.Series(list(source), dtype=object)})
    table = read_table(source, role, SAMPLE_ID, header_optional=True, rows_optional=True)
    if table.frame.empty:
        return pd.Series(dtype="str")
    if named := table.find_all(SAMPLE_ID):
        columns, family = named, table.find(["FID"])
    else:
        columns, family = table.columns[:2][-1:], table.columns[0] if len(table.columns) > 1 else None
    families = table.labels(family) if family else None
    spelt = {column: as_genotyped(ids, table.labels(column), families) for column in columns}
    column = max(spelt, key=lambda column: is_among(spelt[column], ids).sum())
    refuse_misspelt(table, column, spelt[column], ids)
    if not named:
        _refuse_other_layouts(table, spelt[column], ids)
    return spelt[column]


def _refuse_other_layouts(table: Table, taken: pd.Series, ids: pd.Index) -> None:
    """Ids along a line, or before a comment, would otherwise be passed over."""
    first, *others = (table.labels(column) for column in table.columns)
    along_a_line = (
        len(table.frame) == 1 and len(others) > 1 and all(is_among(cell, ids).all() for cell in (first, *others))
    )
    if along_a_line or (is_among(first, ids).any() and not is_among(taken, ids).any()):
        raise InputError(
            f"{table.name} has genotyped people where an IID is not expected, such as {examples(first)}. Give one "
            "person a line, as IID or as FID and IID, or name the column IID in a header."
        )
