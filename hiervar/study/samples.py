"""The people of a study: matched by id, with a trait and covariates for each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.checks import SIZE
from hiervar.base.errors import InputError, suggestion
from hiervar.core.exclusions import excluded, tally
from hiervar.core.result_columns import BINARY, SURVIVAL
from hiervar.io.phenotypes.coding import Coding, Trait, design, expand_names, read_covariate, read_trait
from hiervar.io.phenotypes.follow_up import check_censored_have_times, read_times, unusable_times
from hiervar.io.phenotypes.ids import PeopleList, unwanted_people
from hiervar.io.phenotypes.read import NO_ID, match_people
from hiervar.io.table.cells import Table
from hiervar.null.family import Family
from hiervar.null.regression import FAMILIES
from hiervar.null.risk_sets import FollowUp
from hiervar.null.survival import Cox


@dataclass(frozen=True)
class Samples:
    """The people analysed, in the order of the genotype file.

    Attributes
    ----------
    ids : text
    y : the trait; 1 for a case or an event, and 0 for a control or censoring
    family, trait : its kind and its name
    covariates : numeric and of full rank, without an intercept
    studies : each person's study label in pooled data, otherwise None
    excluded, notes : who was left out, and how the columns were read
    offset : a known part of each person's linear predictor
    predictions : people x chromosomes, a polygenic prediction from the other chromosomes
    """

    ids: NDArray[np.object_]
    y: Floats
    family: Family
    trait: str
    covariates: pd.DataFrame
    studies: NDArray[np.object_] | None = None
    excluded: pd.DataFrame = field(default_factory=lambda: excluded("sample", [], ""))
    notes: tuple[str, ...] = ()
    offset: Floats | None = None
    predictions: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def follow_up(self) -> FollowUp | None:
        """The times of a survival trait."""
        return self.family.follow_up if isinstance(self.family, Cox) else None

    def size_of(self, group: str) -> int | None:
        """Count the people of a group, such as "case", if this kind of trait has it."""
        members = self.family.groups(self.y).get(group)
        return None if members is None else int(members.sum())


def select_samples(
    genotyped: Sequence[str],
    tables: Table | Sequence[Table],
    *,
    trait: str,
    time: str | None = None,
    entry: str | None = None,
    covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    id_column: str | None = None,
    study: str | None = None,
    coding: Coding | None = None,
    offset: str | None = None,
    predictions: pd.DataFrame | None = None,
) -> tuple[Samples, Ints]:
    """Join phenotypes to the genotyped ids. Return the people who can be analysed, and their places among those ids."""
    tables, notes = [tables] if isinstance(tables, Table) else tables, list[str]()
    trait, home = _locate(tables, trait, "the trait", notes)
    columns = [column for table in tables for column in table.columns]
    homes = dict(_locate(tables, name, "a covariate", notes) for name in expand_names(covariates, columns))
    groups = dict(_locate(tables, name, "a covariate", notes) for name in expand_names(categorical, columns))
    homes |= groups
    if study:
        study, place = _locate(tables, study, "the study labels", notes)
        homes[study] = groups[study] = place
    if offset:
        offset, place = _locate(tables, offset, "the offset", notes)
        if offset in (trait, *homes):
            raise InputError(f"{offset!r} is the offset, so it cannot be the trait or a covariate too.")
        homes[offset] = place
    if trait in homes:
        raise InputError(f"{trait!r} is the trait, so it cannot be a covariate too. Remove it from the covariates.")
    coding = _with_times(coding or Coding(), time, entry)
    clocks = _locate_times(tables, trait, time, entry, homes, notes)
    if id_column:
        _locate(tables, id_column, "the ids", [])

    ids = pd.Index(genotyped, dtype="str")
    used = {k: tables[k] for k in dict.fromkeys([home, *homes.values(), *clocks.values()])}
    used, matched, unmatched = _join(ids, used, id_column, unwanted_people(ids, keep, remove, notes))
    outcome = read_trait(table := used[home], trait, coding, notes)
    times = {name: read_times(used[k], name, notes) for name, k in clocks.items()}
    check_censored_have_times(outcome.y, times)
    values = pd.DataFrame(
        {name: read_covariate(used[k], name, notes, categorical=name in groups) for name, k in homes.items()},
        index=range(len(matched)),
    )
    if offset:
        values[offset] = used[homes[offset]].numbers(offset)
    needed = values
    if predictions is not None:
        predictions = predictions.iloc[matched].reset_index(drop=True)
        needed = values.assign(**{"the step 1 prediction": predictions.sum(axis=1, skipna=False)})
    reasons = _reasons_to_leave_out(outcome, trait, times, needed)
    kept = reasons == ""
    left_out = pd.concat([unmatched, excluded("sample", ids[matched[~kept]], reasons[~kept])], ignore_index=True)
    y = outcome.y[kept]
    if not _varies(outcome, kept):
        same = "no event among" if times else "the same value for all"
        found = f"{same} {len(y):,} people" if len(y) else "nobody left to analyse"
        advice = " ".join([*tally(left_out, "People"), "Check the trait, the covariates and the ids."])
        raise InputError(f"{table.name}, column {trait!r}: found {found}. {advice}")
    known = values.pop(offset).to_numpy()[kept] if offset else None
    numeric = design(values[kept], notes)
    studies = values.loc[kept, study].to_numpy(dtype=object) if study else None
    notes = [_describe(trait, outcome, y, list(times)), *notes, *tally(left_out, "People")]
    people = matched[kept]
    kept_ids = ids[people].to_numpy(dtype=object)
    predictions = None if predictions is None else predictions[kept]
    family = Cox(FollowUp(*(own[kept] for own in times.values()))) if times else FAMILIES[outcome.family]
    return Samples(kept_ids, y, family, trait, numeric, studies, left_out, tuple(notes), known, predictions), people


def _with_times(coding: Coding, time: str | None, entry: str | None) -> Coding:
    """A time makes the trait a survival one, and such a trait needs a time."""
    if time is None:
        if entry is not None or coding.trait_type == SURVIVAL:
            raise InputError("A survival trait needs the time of each person's event or censoring (--time).")
        return coding
    if coding.trait_type not in (None, SURVIVAL):
        raise InputError(f"A {coding.trait_type} trait has no time. Leave out --time or --trait-type.")
    return replace(coding, trait_type=SURVIVAL)


def _locate_times(
    tables: Sequence[Table],
    trait: str,
    time: str | None,
    entry: str | None,
    covariates: Collection[str],
    notes: list[str],
) -> dict[str, int]:
    """Return the column of the time and then that of any entry, each with its table."""
    named = {"the time": time, "the entry": entry}
    found = [_locate(tables, name, purpose, notes) for purpose, name in named.items() if name is not None]
    if len({trait, *dict(found)}) <= len(found):
        raise InputError(
            "The trait, the time and any entry must be different columns. The trait says who had an event."
        )
    if found and found[0][0] in covariates:
        raise InputError(
            f"{found[0][0]!r} is the time, so it cannot be a covariate too. Remove it from the covariates."
        )
    return dict(found)


def _locate(tables: Sequence[Table], name: str, purpose: str, notes: list[str]) -> tuple[str, int]:
    """Return a column's name as it is written, and the first table that has it."""
    holders = [k for k, table in enumerate(tables) if not isinstance(name, str) or table.named(name)]
    if not holders and len(tables) > 1:
        nearest = suggestion(name, [column for table in tables for column in table.columns])
        advice = " ".join([nearest, *(hint for table in tables if (hint := table.header_hint()))])
        raise InputError(f"None of {', '.join(t.name for t in tables)} has a column {name!r} for {purpose}. {advice}")
    first = next(iter(holders), 0)
    column = tables[first].require(name, purpose)
    if len(holders) > 1:
        notes.append(f"Several tables have a column {column!r}; it is taken from {tables[first].name}.")
    return column, first


def _join(
    ids: pd.Index, tables: dict[int, Table], id_column: str | None, unwanted: pd.Series
) -> tuple[dict[int, Table], Ints, pd.DataFrame]:
    """Return the tables cut to the wanted people whom all have, those people's places in `ids`, and the others."""
    wanted = (unwanted == "").to_numpy()
    rows, left_out = {}, [excluded("sample", ids[~wanted], unwanted[~wanted])]
    for k, table in tables.items():
        rows[k], strangers = match_people(ids, table, id_column and table.named(id_column))
        absent = f"not in {table.name if len(tables) > 1 else 'the phenotypes'}"
        left_out += [excluded("sample", ids[rows[k] < 0], absent)]
        left_out += [excluded("sample", strangers.sort_values(), "not in the genotypes")]
    matched = np.flatnonzero(wanted & (np.min(list(rows.values()), axis=0) >= 0))
    if not len(matched):
        names = ", ".join(table.name for table in tables.values())
        raise InputError(f"No genotyped person{'' if wanted.all() else ' who is kept'} is in all of {names}.")
    others = pd.concat(left_out)
    others = others[~others["id"].duplicated() | (others["id"] == NO_ID)]
    return {k: table.take(rows[k][matched]) for k, table in tables.items()}, matched, others


def _varies(outcome: Trait, people: Bools) -> bool:
    """Times differ even if everyone has the event."""
    y = outcome.y[people]
    return bool(y.any()) if outcome.family == SURVIVAL else len(np.unique(y)) > 1


def _reasons_to_leave_out(
    outcome: Trait, trait: str, times: dict[str, Floats], covariates: pd.DataFrame
) -> NDArray[np.object_]:
    reasons = np.where(np.isnan(outcome.y), f"no value for {trait}", unusable_times(times) if times else "").astype(
        object
    )
    for name, values in covariates.items():
        reasons[(reasons == "") & values.isna().to_numpy()] = f"no value for {name}"
    if not _varies(outcome, reasons == ""):
        return reasons
    # A group of only cases or only controls has an infinite intercept and says nothing about any variant.
    # Removing one can leave another covariate with such a group.
    needed = {"event": outcome.y == 1} if times else FAMILIES[outcome.family].groups(outcome.y)
    groups = pd.DataFrame(needed, covariates.index)
    while True:
        remaining = (reasons == "").sum()
        for name, levels in covariates.select_dtypes(exclude="number").items():
            present = groups[reasons == ""].groupby(levels).any().stack()
            for level, group in present.index[~present.to_numpy(bool)]:
                reasons[(reasons == "") & (levels == level).to_numpy()] = f"{name} {level!r} has no {group}s"
        if remaining == (reasons == "").sum():
            return reasons


def _describe(name: str, outcome: Trait, y: Floats, times: Sequence[str]) -> str:
    if outcome.meaning is None:
        return f"Trait {name!r} is {outcome.family}: {len(y):,} people, from {y.min():g} to {y.max():g}."
    (case, control), cases = outcome.meaning, int(y.sum())
    if times:
        censored = f"{control} means censored ({len(y) - cases:,})" if cases < len(y) else "nobody is censored"
        span = " from ".join(map(repr, times))
        return f"Trait {name!r} is survival, up to {span}: {case} means an event ({cases:,}) and {censored}."
    return f"Trait {name!r} is binary: {case} means case ({cases:,}) and {control} means control ({len(y) - cases:,})."


def stand_ins(cases: int, controls: int) -> Samples:
    """Make the people, cases first."""
    for name, total in (("cases", cases), ("controls", controls)):
        SIZE.check_one(name, int(total) if isinstance(total, float) and total.is_integer() else total)
    cases, controls = int(cases), int(controls)
    ids = [*(f"case{k + 1}" for k in range(cases)), *(f"control{k + 1}" for k in range(controls))]
    y = np.repeat([1.0, 0.0], [cases, controls])
    note = (
        f"Counts of carriers among {cases:,} cases and {controls:,} controls. Variants are taken to share no carriers, "
        "and nothing is adjusted for ancestry."
    )
    return Samples(
        np.array(ids, dtype=object), y, FAMILIES[BINARY], "case", pd.DataFrame(index=range(len(y))), notes=(note,)
    )
