"""The people of a study: matched by id, with a trait and covariates for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hiervar.arrays import Floats, Ints
from hiervar.errors import InputError
from hiervar.inputs.covariates import design, read_covariate
from hiervar.inputs.exclusions import excluded, tally
from hiervar.inputs.table import Table, examples
from hiervar.inputs.traits import Trait, read_trait

SAMPLE_ID = (
    *("IID", "sample_id", "sample", "sample_name", "id", "participant_id", "participant", "person_id", "person"),
    *("subject_id", "subject", "individual_id", "individual", "patient_id", "eid", "s"),
)


@dataclass(frozen=True)
class Samples:
    """The people analysed, in the order of the genotype file.

    Attributes
    ----------
    ids : text
    y : the trait; 1 for a case and 0 for a control if `binary`
    trait : its name
    covariates : numeric and of full rank, without an intercept
    studies : each person's study label in pooled data, otherwise None
    excluded, notes : who was left out, and how the columns were read
    """

    ids: NDArray[np.object_]
    y: Floats
    binary: bool
    trait: str
    covariates: pd.DataFrame
    studies: NDArray[np.object_] | None = None
    excluded: pd.DataFrame = field(default_factory=lambda: excluded("sample", [], ""))
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.y)


def select_samples(
    genotyped: Sequence[str],
    table: Table,
    *,
    trait: str,
    covariates: Sequence[str] = (),
    id_column: str | None = None,
    study: str | None = None,
) -> tuple[Samples, Ints]:
    """Join phenotypes to the genotyped ids. Return the people who can be analysed, and their places among those ids."""
    trait = table.require(trait, "the trait")
    study = table.require(study, "the study labels") if study else None
    names = dict.fromkeys([*(table.require(name, "a covariate") for name in covariates), *([study] if study else [])])
    if trait in names:
        raise InputError(f"{trait!r} is the trait, so it cannot be a covariate too. Remove it from the covariates.")

    ids = pd.Index(genotyped, dtype="str")
    rows, strangers = _match(ids, table, id_column)
    matched = np.flatnonzero(rows >= 0)
    table, notes = table.take(rows[matched]), list[str]()
    outcome = read_trait(table, trait, notes)
    values = pd.DataFrame(
        {name: read_covariate(table, name, notes, as_text=name == study) for name in names}, index=range(len(matched))
    )
    reasons = _reasons_to_leave_out(outcome, trait, values)
    keep = reasons == ""
    left_out = pd.concat(
        [
            excluded("sample", ids[rows < 0], "not in the phenotypes"),
            excluded("sample", strangers, "not in the genotypes"),
            excluded("sample", ids[matched[~keep]], reasons[~keep]),
        ],
        ignore_index=True,
    )
    y = outcome.y[keep]
    if len(np.unique(y)) < 2:
        found = f"the same value for all {len(y):,} people" if len(y) else "nobody left to analyse"
        advice = " ".join([*tally(left_out, "People"), "Check the trait, the covariates and the ids."])
        raise InputError(f"{table.name}, column {trait!r}: found {found}. {advice}")
    numeric = design(values[keep], notes)
    studies = values.loc[keep, study].to_numpy(dtype=object) if study else None
    notes = [_describe(trait, outcome, y), *notes, *tally(left_out, "People")]
    people = matched[keep]
    kept_ids = ids[people].to_numpy(dtype=object)
    return Samples(kept_ids, y, outcome.binary, trait, numeric, studies, left_out, tuple(notes)), people


def _match(ids: pd.Index, table: Table, id_column: str | None) -> tuple[Ints, pd.Series]:
    """Return each genotyped person's row of the table (-1 for none), and the table's other ids."""
    if ids.has_duplicates:
        raise InputError(f"The genotypes repeat the ids {examples(ids[ids.duplicated()])}. Give each person their own.")
    candidates = [table.require(id_column, "the ids")] if id_column else table.find_all(SAMPLE_ID) or table.columns[:1]
    column = max(candidates, key=lambda name: (ids.get_indexer(table.labels(name)) >= 0).sum())
    labels = table.labels(column)
    table.refuse(column, labels.duplicated() & labels.notna(), "This id is repeated. Keep one row for each person.")
    places = ids.get_indexer(labels)
    rows = np.full(len(ids), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    if (rows < 0).all():
        raise InputError(
            f"{table.name} and the genotypes have no ids in common. Column {column!r} has {examples(labels)}; the "
            f"genotypes have {examples(ids)}. Make them agree, or name the right id column (--id-column)."
        )
    unclaimed = ids[rows < 0].str.lower().str.lstrip("0")
    nearly = (places < 0) & labels.str.lower().str.lstrip("0").isin(unclaimed).to_numpy()
    advice = "The genotypes have this id with other leading zeros or letter case. Write it as they do, as text."
    table.refuse(column, nearly, advice)
    return rows, labels[places < 0].fillna("(no id)")


def _reasons_to_leave_out(outcome: Trait, trait: str, covariates: pd.DataFrame) -> NDArray[np.object_]:
    reasons = np.where(np.isnan(outcome.y), f"no value for {trait}", "").astype(object)
    for name, values in covariates.items():
        reasons[(reasons == "") & values.isna().to_numpy()] = f"no value for {name}"
    if not outcome.binary or len(np.unique(outcome.y[reasons == ""])) < 2:
        return reasons
    # A group of only cases or only controls has an infinite intercept and says nothing about any variant.
    # Removing one can leave another covariate with such a group.
    remaining = None
    while remaining != (remaining := (reasons == "").sum()):
        for name, levels in covariates.select_dtypes(exclude="number").items():
            case_share = pd.Series(outcome.y)[reasons == ""].groupby(levels).mean()
            for level, share in case_share[case_share.isin([0, 1])].items():
                reason = f"{name} {level!r} has no {'controls' if share else 'cases'}"
                reasons[(reasons == "") & (levels == level).to_numpy()] = reason
    return reasons


def _describe(name: str, outcome: Trait, y: Floats) -> str:
    if outcome.meaning is None:
        return f"Trait {name!r} is quantitative: {len(y):,} people, from {y.min():g} to {y.max():g}."
    (case, control), cases = outcome.meaning, int(y.sum())
    return f"Trait {name!r} is binary: {case} means case ({cases:,}) and {control} means control ({len(y) - cases:,})."
