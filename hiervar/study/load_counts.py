"""Make a study from counts of carriers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.text import as_list, counted
from hiervar.core.summaries import Summaries
from hiervar.io.annotations.genes import Intervals
from hiervar.io.files import FilePath
from hiervar.io.summaries.ascertainment import check_ascertainment
from hiervar.io.summaries.balance import check_balance
from hiervar.io.summaries.cohorts import CohortInput
from hiervar.io.summaries.counts.cohorts import count_cohorts
from hiervar.io.summaries.counts.columns import GroupColumns
from hiervar.io.summaries.counts.sizes import Size
from hiervar.io.summaries.counts.stand_ins import CountSource
from hiervar.io.summaries.counts.table import Counts, choose_position, read_count_table, read_counts, strata_of
from hiervar.io.table.read import TableSource
from hiervar.study.annotating import Annotating, describe
from hiervar.study.samples import stand_ins
from hiervar.study.study import Study
from hiervar.study.summarised import summarised_study
from hiervar.study.variant_choice import VariantNames


def load_counts(
    counts: TableSource | Sequence[TableSource],
    *,
    cases: Size | Sequence[Size] = None,
    controls: Size | Sequence[Size] = None,
    case_column: str = "cases",
    control_column: str = "controls",
    stratum_column: str | None = None,
    position_column: str | None = None,
    annotations: TableSource | Sequence[TableSource] | None = None,
    genes: TableSource | None = None,
    masks: FilePath | None = None,
    domains: TableSource | None = None,
    transcripts: str = "canonical",
    carry: Sequence[str] | None = None,
    extract: VariantNames | None = None,
    exclude: VariantNames | None = None,
    reference: FilePath | None = None,
    max_maf: float = 0.01,
) -> Study:
    """Make a study from each variant's numbers of carriers among cases and among controls.

    Parameters
    ----------
    counts : path or DataFrame, or a list of them
        One row per variant, keyed by position and alleles, by id or by protein change. It may also hold genes, scores,
        allele numbers and homozygotes. Several tables, of different people, are pooled.
    cases, controls : int or mapping, or a list with one for each table
        The numbers of people, in all or by stratum. They are not needed where the table has allele numbers.
    case_column, control_column : column names
        The numbers of carriers, or of alleles if the name says so, as AC_nfe does. Without a column of homozygotes,
        every carrier of a rare variant is taken to be heterozygous.
    stratum_column : column name, optional
        Each row's ancestry group or study. Cases are compared only with the controls of their stratum.
    position_column : column name, optional
        Which positions to use, if the table has them in several genome builds.
    annotations, genes, masks, domains, transcripts, carry, extract, exclude, reference, max_maf
        As for `load`.

    Raises
    ------
    InputError
        If an input is wrong or ambiguous, or if a table holds only the variants that were seen in one group.
    """
    sources, notes = as_list(counts), list[str]()
    if not sources:
        raise InputError("There is no table of counts. Give at least one.")
    sizes = zip(_for_each(cases, "cases", len(sources)), _for_each(controls, "controls", len(sources)), strict=True)
    annotating = Annotating.of(locals())
    several = len(sources) > 1
    joined = several or bool(annotating.annotators) or isinstance(annotating.genes, Intervals)
    tables, inputs = [], []
    for number, (source, size) in enumerate(zip(sources, sizes, strict=True), 1):
        table = read_count_table(source, (case_column, control_column), f"no. {number} counts" if several else "counts")
        position = choose_position(table, position_column, joined, notes)
        groups = GroupColumns.find(table, "cases", case_column), GroupColumns.find(table, "controls", control_column)
        tables.append(read_counts(table, groups, size, strata_of(table, stratum_column), position))
        inputs.append(count_cohorts(tables[-1], str(describe(source)), notes, f"{table.name}: " * several))
        notes += _columns_read(table.name, tables[-1].columns)

    n_cases, n_controls = np.sum([own.sizes.sum(axis=1) for own in tables], axis=0).tolist()
    record: dict[str, Any] = {"counts": list(map(describe, sources)) if several else describe(sources[0])}
    record |= {"cases": n_cases, "controls": n_controls, "case_column": case_column, "control_column": control_column}
    record |= {"position_column": position} | ({"stratum_column": stratum_column} if stratum_column else {})
    if tables[0].plain and not several:
        return _of_stand_ins(tables[0], inputs[0], annotating, record, notes)
    return checked_for_ascertainment(summarised_study(inputs, record, notes, annotating))


def checked_for_ascertainment(study: Study) -> Study:
    """Test each input's variants that are in genes, since it may be the genes that list only the cases' variants."""
    assert study.summarised
    variants, by_input = summaries_in_genes(study)
    for source, cohorts in zip(study.summarised.inputs, by_input, strict=True):
        study.input_notes += _check(source, cohorts, variants)
    return study


def _check(source: CohortInput, cohorts: Sequence[Summaries], variants: pd.DataFrame) -> list[str]:
    return check_ascertainment(source, cohorts, variants) or check_balance(source.name, cohorts, variants)


def summaries_in_genes(study: Study) -> tuple[pd.DataFrame, list[list[Summaries]]]:
    """Return one row for each variant that is in a gene, and each input's cohorts at those."""
    assert study.summarised
    catalogue = study.catalogue()
    variants = catalogue.variants.drop_duplicates("site")
    return variants, study.summarised.summaries(catalogue.sites.iloc[variants["site"]])


def _of_stand_ins(
    counts: Counts, cohort: CohortInput, annotating: Annotating, record: dict[str, Any], notes: list[str]
) -> Study:
    source = CountSource.of(counts, cohort)
    study = annotating.study(stand_ins(*source.totals.tolist()), source, record, counts_only=True, input_notes=notes)
    catalogue = study.catalogue()
    source.seat_carriers(catalogue.sites, catalogue.variants)
    variants = catalogue.variants.drop_duplicates("site")
    summaries = cohort.summaries(catalogue.sites["listed"].to_numpy()[variants["site"]])
    study.input_notes += _check(cohort, summaries, variants)
    return study


def _for_each(given: Size | Sequence[Size], group: str, tables: int) -> list[Any]:
    sizes = [None] * tables if given is None else as_list(given)
    if len(sizes) != tables:
        raise InputError(
            f"There are {counted(tables, 'table')} of counts and {counted(len(sizes), 'number')} of {group}. Give one "
            f"for each table, in the same order (--{group})."
        )
    return sizes


def _columns_read(name: str, groups: Sequence[GroupColumns]) -> list[str]:
    found = {"allele numbers": [own.called for own in groups], "homozygotes": [own.homozygotes for own in groups]}
    return [
        f"In {name}, the {what} are in {' and '.join(repr(column) for column in columns if column)}."
        for what, columns in found.items()
        if any(columns)
    ]
