"""REGENIE's step 1: for each trait, a .loco file with a row per chromosome and a column per person."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import examples, is_among
from hiervar.core.variant_keys import normalise_chrom
from hiervar.io.files import FilePath, all_lines, existing_file
from hiervar.io.phenotypes.ids import undoubled
from hiervar.io.table.cells import Table

_HEADER = "FID_IID"


def read_predictions(
    source: FilePath,
    trait: str,
    genotyped: Sequence[str],
    *,
    alone: bool,
    tables: Sequence[Table] = (),
    alias: str | None = None,
) -> pd.DataFrame:
    """Return genotyped people x chromosomes, NaN for anyone without predictions.

    `source` is the list of .loco files by trait or, for a trait analysed `alone`, its own .loco file. `tables` may say
    which FID and IID make up a label. The list may know the trait by its `alias`.
    """
    path = existing_file(source)
    if not next(all_lines(path), "").startswith(_HEADER):
        path = _listed_file(path, trait, alias)
    elif not alone:
        raise InputError(f"{path.name} holds one trait's predictions. For several traits, give the _pred.list file.")
    rows = filter(None, map(str.split, all_lines(path)))
    first, *labels = next(rows, [""])
    try:
        values = {chrom: pd.Series(cells).replace("NA", "nan").astype(float) for chrom, *cells in rows}
    except ValueError as error:
        raise InputError(f"{path.name} is not a .loco file as REGENIE writes it: {error}.") from error
    if first != _HEADER or {len(row) for row in values.values()} != {len(labels)}:
        raise InputError(f"{path.name} is cut short or is no .loco file: each row needs a value for every person.")
    table = pd.DataFrame(values).set_axis(normalise_chrom(pd.Series(list(values))), axis=1)
    ids = _own_ids(pd.Series(labels, dtype="str"), pd.Index(genotyped, dtype="str"), tables)
    if ids.isna().all():
        raise InputError(
            f"{path.name} has none of the genotyped people: {examples(labels)}, not {examples(genotyped)}."
        )
    repeated = ids[ids.duplicated() & ids.notna()]
    if len(repeated):
        raise InputError(f"{path.name} has several columns for {examples(repeated)}. Give each person their own id.")
    return table.set_axis(ids)[ids.notna()].reindex(genotyped).replace([np.inf, -np.inf], np.nan).reset_index(drop=True)


def _listed_file(path: Path, trait: str, alias: str | None) -> Path:
    pairs = [line.split(maxsplit=1) for line in all_lines(path) if line.strip()]
    files = {pair[0].casefold(): pair[1].strip() for pair in pairs if len(pair) == 2}
    if alias and trait.casefold() not in files and alias.casefold() in files:
        trait = alias
    if trait.casefold() not in files:
        raise InputError(f"{path.name} lists no predictions for {trait!r}. {suggestion(trait, files)}")
    listed = Path(files[trait.casefold()])
    # The list holds the paths of the machine that ran step 1, and the files are often moved together.
    return existing_file(listed if listed.exists() else path.parent / listed.name)


def _own_ids(labels: pd.Series, genotyped: pd.Index, tables: Sequence[Table]) -> pd.Index:
    """Return the genotyped id in each FID_IID, or NaN.

    Both parts may hold underscores, so a label that merely ends in someone's id may be a stranger's. The cut is where
    a table with both columns puts it, or in the middle of a doubled id, or else where most labels have it.
    """
    readings = [labels]
    for table in tables:
        if (family := table.find(["FID"])) and (person := table.find(["IID"])):
            people = table.labels(person).set_axis(table.labels(family) + "_" + table.labels(person))
            readings.append(labels.map(people[~people.index.duplicated()]))
    cuts = [labels.str.split("_", n=k).str[k] for k in range(1, max(1, labels.str.count("_").max()) + 1)]
    readings += [undoubled(labels), max(cuts, key=lambda cut: is_among(cut, genotyped).sum())]
    found = pd.Series(index=labels.index, dtype="str")
    for reading in readings:
        found = found.fillna(reading.astype("str").where(is_among(reading, genotyped)))
    return pd.Index(found)
