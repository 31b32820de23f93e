"""Who is related to whom: tables of pairs, sparse relationship matrices, and PLINK's pedigrees."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples, is_among
from hiervar.core.kinship import KINSHIP, as_pairs, from_pairs, from_pedigree
from hiervar.io.files import all_lines, existing_file
from hiervar.io.phenotypes.ids import as_genotyped
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource, read_table

_IDS = [tuple(f"{stem}{k}" for stem in ("IID", "id", "sample", "sample_id", "person", "eid")) for k in (1, 2)]
# Each column of values, and what turns it into a kinship coefficient.
_VALUES = {"kinship": 1.0, "kin": 1.0, "phi": 1.0, "PropIBD": 0.5, "PI_HAT": 0.5, "relatedness": 0.5}
_KING = {".kin": ".kin0", ".kin0": ".kin"}
_NO_PARENT = ["0", "-1", "-9"]
_PARENTS = ("PAT", "father"), ("MAT", "mother")


def read_kinship(source: TableSource, ids: pd.Index) -> csr_array:
    """Return the kinship of these people, from a table of pairs or a sparse GRM of GCTA or SAIGE."""
    if isinstance(source, str | PathLike):
        path = existing_file(source)
        if path.name.endswith(".grm.sp"):
            return _from_grm(path, path.with_suffix(".id"), ids, first=0)
        if path.suffix == ".mtx":
            return _from_grm(path, Path(f"{path}.sampleIDs.txt"), ids, first=1)
        # KING writes the pairs within families to one file, and those between families to another.
        if path.suffix in _KING and (other := path.with_suffix(_KING[path.suffix])).exists():
            return csr_array(_from_table(path, ids).maximum(_from_table(other, ids)))
    return _from_table(source, ids)


def _from_table(source: TableSource, ids: pd.Index) -> csr_array:
    table = read_table(source, "kinship", [*_IDS[0], *_IDS[1], *_VALUES], header_optional=True, rows_optional=True)
    if table.columns == ["1", "2", "3"]:
        table = Table(table.frame.set_axis(["id1", "id2", "kinship"], axis=1), table.name)
    if not all(table.find(names) for names in (*_IDS, _VALUES)):
        raise InputError(
            f"{table.name} has the columns {examples(table.columns, 12)}. Give id1, id2 and kinship, a .kin0 of "
            "KING or plink2, GCTA's .grm.sp or SAIGE's .mtx."
        )
    if table.frame.empty:
        return csr_array((len(ids), len(ids)))
    name = next(name for name in _VALUES if table.find([name]))
    column = table.find_all([name])[0]
    # plink2 writes minus infinity for a person with no heterozygous call.
    table = table.take(table.cells(column) != "-inf")
    kinship = table.numbers(column) * _VALUES[name]
    labels = [table.labels(table.find_all(names)[0]) for names in _IDS]
    unusable = KINSHIP.outside(kinship) | np.isnan(kinship)
    table.refuse(column, unusable & (labels[0] != labels[1]), f"Give {KINSHIP.words}, or remove the row.")
    families = [table.find([f"FID{k}", "FID"]) for k in (1, 2)]
    first, second = (
        _places(ids, own, table.labels(fid) if fid else None) for own, fid in zip(labels, families, strict=True)
    )
    _refuse_strangers(table.name, np.append(first, second), pd.concat(labels), ids)
    return from_pairs(first, second, kinship, len(ids))


def read_pedigree(table: Table, ids: pd.Index) -> csr_array | None:
    """Return the kinship of these people by a .fam's or .psam's parents, if it names any. They need not have rows."""
    father, mother = (table.find(names) for names in _PARENTS)
    if not (father and mother):
        return None
    person = table.labels(table.find_all(["IID"])[0])
    parents = [table.text(column).replace(_NO_PARENT, None) for column in (father, mother)]
    if not any(parent.count() for parent in parents):
        return None
    family = table.labels(column) if (column := table.find(["FID"])) else None
    # A parent's id is that within the family, but need not be where ids are unique and families merely differ.
    keys = [
        names if family is None else (family + " " + names).mask(is_among(names, person) & person.is_unique, names)
        for names in (person, *parents)
    ]
    if len(both := parents[0][is_among(keys[1], keys[2].dropna())].dropna()):
        raise InputError(
            f"{table.name} names {examples(both)} both as a father and as a mother. Write 0 for an unknown parent, or "
            "give --kinship in place of the pedigree."
        )
    codes, members = pd.factorize(pd.concat(keys))
    own, *of_parents = np.split(codes, 3)
    fathers, mothers, places = np.full((3, len(members)), -1)
    fathers[own], mothers[own], places[own] = *of_parents, _places(ids, person, family)
    pairs = as_pairs(from_pedigree(fathers, mothers), places)
    return from_pairs(pairs["id1"].to_numpy(), pairs["id2"].to_numpy(), pairs["kinship"].to_numpy(), len(ids))


def _from_grm(path: Path, id_file: Path, ids: pd.Index, *, first: int) -> csr_array:
    """Read rows of two places among the ids, counted from `first`, and twice their kinship."""
    if not id_file.exists():
        raise InputError(f"{path.name} needs its ids, in {id_file.name} beside it.")
    listed = read_table(id_file, "ids", ["IID"], header_optional=True)
    person = listed.labels(listed.columns[-1])
    places = _places(ids, person, listed.labels(listed.columns[0]))
    _refuse_strangers(id_file.name, places, person, ids)
    lines = [line for line in all_lines(path) if line.strip() and not line.startswith("%")]
    try:
        row, column, value = np.loadtxt(lines[first:], ndmin=2).T  # Matrix Market's first line gives the sizes
    except ValueError as error:
        raise InputError(f"{path.name} is not rows of two numbers of people and their relationship: {error}") from error
    pair = np.array([row, column], int) - first
    if pair.min() < 0 or pair.max() + 1 != len(places):  # both tools write everyone's relationship with themselves
        raise InputError(
            f"{path.name} numbers {pair.max() + 1:,} people, but {id_file.name} lists {len(places):,}. "
            "Give the two files that belong together."
        )
    return from_pairs(places[pair[0]], places[pair[1]], value / 2, len(ids))


def _places(ids: pd.Index, person: pd.Series, family: pd.Series | None) -> Ints:
    """Return each person's place among the ids, or -1. The ids may join family and person, as PLINK does in a VCF."""
    return ids.get_indexer(as_genotyped(ids, person, family))


def _loosely(ids: pd.Series) -> pd.Series:
    return ids.str.casefold().str.lstrip("0")


def _refuse_strangers(name: str, places: Ints, theirs: pd.Series, ids: pd.Index) -> None:
    """A file may cover people outside the study, but not spell those in it another way."""
    strangers = theirs[places < 0]
    if len(misspelt := strangers[is_among(_loosely(strangers), _loosely(pd.Series(ids)))]):
        raise InputError(
            f"{name} has the ids {examples(misspelt)}, which differ from the genotypes' only in letter case or leading "
            "zeros. Make the ids agree."
        )
    if (places < 0).all():
        raise InputError(
            f"{name} has none of the genotyped people: {examples(theirs)}, not {examples(ids)}. Make the ids agree, or "
            "give --kinship none if nobody is related."
        )
