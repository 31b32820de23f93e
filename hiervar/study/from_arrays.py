"""Genotypes, traits and annotations that are handed over as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.genotypes import Genotypes
from hiervar.core.matrices import as_matrix, matrix_genotypes, rectangular
from hiervar.core.variant_keys import keys_from_ids
from hiervar.io.annotations.rows import GENE
from hiervar.io.annotations.tools import standard_rows
from hiervar.io.genotypes.source import Listing
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ID, keys_from_columns, position_columns
from hiervar.study.samples import Samples, select_samples


@dataclass(frozen=True)
class MatrixSource:
    """Genotypes held in memory; a site's `column` is its place in the matrix."""

    genotypes: Genotypes
    alleles: Listing
    name: str = "the genotype matrix"

    def stamp(self) -> Sequence[object]:
        dosage, missing = self.genotypes.dosage, self.genotypes.missing
        return dosage.indptr, dosage.indices, dosage.data, missing.indptr, missing.indices

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self.alleles

    def read(self, sites: pd.DataFrame) -> Genotypes:
        return self.genotypes.take(sites["column"].to_numpy())


def align_arrays(
    genotypes: Any, y: Any, covariates: Any, annotations: Any, times: dict[str, Any]
) -> tuple[Samples, MatrixSource]:
    """Check the arguments of `Study.from_arrays`, and keep the people who have a trait and all covariates.

    A masked genotype is missing, as NaN is. A pandas object numbered 0, 1, 2, ... beside one with those numbers in
    another order is refused as ambiguous.
    """
    genotypes = as_matrix(genotypes)
    if genotypes.ndim != 2 or 0 in genotypes.shape:
        raise InputError(f"genotypes must be a matrix of people x variants, but has the shape {genotypes.shape}.")
    samples, people = _samples(genotypes, y, covariates, times)
    calls, listing = matrix_genotypes(genotypes, people), _listing(genotypes, annotations)
    if calls.has_dosages:
        listing = replace(listing, notes=["The genotypes are dosages. Carriers are those with one above 0.5."])
    return samples, MatrixSource(calls, listing)


def _has_labels(index: pd.Index) -> bool:
    return not index.equals(pd.RangeIndex(len(index)))


def _per_person(values: Any, name: str, people: pd.Index) -> pd.DataFrame:
    """Return one row per person: by label if both sides have labels, otherwise by position."""
    with rectangular(name):
        frame = pd.DataFrame(values) if isinstance(values, dict) or np.ndim(values) in (1, 2) else None
    if frame is None:
        raise InputError(f"{name} must be an array, a Series or a DataFrame with one row for each person.")
    if len(frame) != len(people):
        raise InputError(f"{name} has {len(frame):,} rows but genotypes has {len(people):,}. Both need one per person.")
    if _has_labels(frame.index) and _has_labels(people) and not frame.index.equals(people):
        if frame.index.has_duplicates or not people.isin(frame.index).all():
            raise InputError(
                f"{name} is indexed by {examples(frame.index)} and the people by {examples(people)}. Use the same "
                "labels, or pass plain arrays to match rows by position."
            )
        frame = frame.loc[people]
    return frame.reset_index(drop=True)


def _refuse_reordering(indexes: dict[str, pd.Index]) -> None:
    """Beside 0, 1, 2, ..., the same numbers in another order may be labels to align or the leftovers of a sort."""
    plain = [name for name, index in indexes.items() if not _has_labels(index)]
    for name, index in indexes.items():
        if plain and name not in plain and index.isin(indexes[plain[0]]).all() and index.is_unique:
            raise InputError(
                f"{name} has the row numbers of {plain[0]} in another order ({examples(index)}). Use sort_index() to "
                "match people by those numbers, or reset_index(drop=True) to match them by position."
            )


def _samples(genotypes: Any, y: Any, covariates: Any, times: dict[str, Any]) -> tuple[Samples, Ints]:
    n_people = genotypes.shape[0]
    given = {"genotypes": genotypes, "y": y, "covariates": covariates} | times
    indexes = {k: v.index for k, v in given.items() if isinstance(v, pd.Series | pd.DataFrame) and len(v) == n_people}
    _refuse_reordering(indexes)
    labels = (index for name, index in indexes.items() if name in ("genotypes", "y") and _has_labels(index))
    people = next(labels, pd.RangeIndex(n_people))
    trait = _per_person(y, "y", people).rename(columns={0: "y"})
    if trait.shape[1] != 1:
        raise InputError(f"y has {trait.shape[1]} columns. Give one trait.")
    others = trait[[]] if covariates is None else _per_person(covariates, "covariates", people)
    others = others.rename(columns=lambda name: name if isinstance(name, str) else f"covariate{name}")
    ids = [str(person) for person in (people if people.is_unique else range(n_people))]
    clocks = [_times(values, role, people) for role, values in times.items()]
    table = Table.from_frame(pd.concat([trait, others, *clocks, pd.Series(ids, name="(id)")], axis=1), "the arrays")
    names: dict[str, Any] = {role: f"({role})" for role in times}
    name, *adjusted = table.columns[: 1 + others.shape[1]]
    return select_samples(ids, table, trait=name, covariates=adjusted, id_column="(id)", **names)


def _times(values: Any, role: str, people: pd.Index) -> pd.Series:
    frame = _per_person(values, role, people)
    if frame.shape[1] != 1:
        raise InputError(f"{role} has {frame.shape[1]} columns. Give one number for each person.")
    return frame.iloc[:, 0].rename(f"({role})")


def _listing(genotypes: Any, annotations: Any) -> Listing:
    n_variants = genotypes.shape[1]
    if not isinstance(annotations, pd.DataFrame | pd.Series | dict | None):
        raise InputError("annotations must be a DataFrame with named columns, and a row for each column of genotypes.")
    with rectangular("annotations"):
        frame = pd.DataFrame(index=range(n_variants)) if annotations is None else pd.DataFrame(annotations)
    if len(frame) != n_variants:
        raise InputError(f"annotations has {len(frame):,} rows, but needs one for each of {n_variants:,} variants.")
    table = Table.from_frame(frame, "annotations")
    if not table.find(GENE):
        table = Table(table.frame.assign(gene="gene"), table.name)

    labelled = isinstance(genotypes, pd.DataFrame) and _has_labels(genotypes.columns)
    names = pd.Series([str(c) for c in genotypes.columns] if labelled else [f"v{j + 1}" for j in range(n_variants)])
    own = names.where(np.full(n_variants, labelled))
    if id_column := table.find(ID):
        given = table.text(id_column).reset_index(drop=True)
        if labelled and set(given) == set(names):
            table.refuse(id_column, given != names, "Put the rows in the order of the columns of genotypes.")
        names, own = given.fillna(names), given.fillna(own)
    sites = keys_from_ids(names)
    if positions := position_columns(table):
        placed = keys_from_columns(table, positions[0])
        sites = placed.where(placed["variant_id"].notna(), sites, axis=0)
    repeated = sites.loc[sites["variant_id"].duplicated(), "variant_id"]
    if len(repeated):
        raise InputError(f"Several columns of genotypes are the same variant: {examples(repeated)}. Keep one of each.")
    columns = np.arange(n_variants)
    return Listing(sites.assign(file_id=own, reason="", column=columns), [standard_rows(table, columns, curated=True)])
