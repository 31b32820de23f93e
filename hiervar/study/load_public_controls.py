"""Make a study of one's own cases and gnomAD's controls."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.text import as_list
from hiervar.core.known_scores import DOMAIN
from hiervar.core.regions import around, overlaps, widen
from hiervar.io.annotations.genes import Intervals
from hiervar.io.files import FilePath, existing_file, expand_pattern, read_head
from hiervar.io.genotypes.bgen import is_bgen
from hiervar.io.genotypes.detect import GenotypeFiles, GenotypePaths
from hiervar.io.genotypes.plink import find_fileset
from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.vcf.source import VcfFile
from hiervar.io.phenotypes.ids import PeopleList
from hiervar.io.summaries.counts.cohorts import count_cohorts
from hiervar.io.summaries.counts.sizes import Size
from hiervar.io.summaries.counts.table import Counts
from hiervar.io.summaries.public_controls.annotations import one_sided_scores, without_scores
from hiervar.io.summaries.public_controls.completeness import check_classes
from hiervar.io.summaries.public_controls.controls import check_contigs, is_vcf, read_controls
from hiervar.io.summaries.public_controls.coverage import read_regions
from hiervar.io.summaries.public_controls.matching import matched
from hiervar.io.table.read import TableSource
from hiervar.study.annotating import Annotating, describe
from hiervar.study.case_counts import cases_of_genotypes, cases_of_table
from hiervar.study.load_counts import checked_for_ascertainment, summaries_in_genes
from hiervar.study.study import Study
from hiervar.study.summarised import summarised_study
from hiervar.study.variant_choice import VariantNames

GENE_REACH = 100_000  # bases around the cases' variants that are read, if nothing says where the genes lie
MARGIN = 1000  # and around given regions, for the nearest sites
PANEL_SHARE = 0.2  # of the genes; if the cases have variants in fewer, the others were not sequenced
_ANNOTATE = "Annotate the variants of both sides in the same way."


def load_public_controls(
    cases: GenotypePaths | TableSource,
    controls: TableSource | Sequence[TableSource],
    *,
    ancestry: TableSource | None = None,
    subset: str | None = None,
    case_regions: TableSource | None = None,
    control_regions: TableSource | None = None,
    n_cases: Size = None,
    case_column: str = "cases",
    stratum_column: str | None = None,
    position_column: str | None = None,
    kinship: TableSource | None = "auto",
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    min_gq: float | None = None,
    min_dp: float | None = None,
    min_allele_balance: float | None = None,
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
    """Set cases against gnomAD's people of the same ancestry, in the regions where both were sequenced.

    Parameters
    ----------
    cases : path, pattern, list of paths or DataFrame
        Genotypes as for `load`, in which everyone is a case, or a table of the cases' counts as for `load_counts`.
    controls : path, pattern, DataFrame or a list of them
        gnomAD's sites VCFs, or the CSV files that its browser exports, one for each gene.
    ancestry : text, path or DataFrame
        One of gnomAD's groups for all cases, such as "nfe" or "East Asian", or a table of each person's id and group.
    subset : text, optional
        A subset in the VCF, such as "non_cancer", "non_neuro" or "non_ukb".
    case_regions, control_regions : path or DataFrame, optional
        BED files of where each side was sequenced. By default this is judged from the variants that each lists.
    n_cases, case_column, stratum_column, position_column
        For a table of counts, as for `load_counts`, where `n_cases` is `cases`. The strata are ancestry groups.
    kinship : "auto", None, path or DataFrame
        As for `load`. Of cases who are related, only one is counted.
    keep, remove, min_gq, min_dp, min_allele_balance
        For genotypes, as for `load`.
    annotations, genes, masks, domains, transcripts, carry, extract, exclude, reference, max_maf
        As for `load`. They must cover the variants of both sides.

    Raises
    ------
    InputError
        If an input is wrong or ambiguous, the builds differ, or the cases have no ancestry.
    """
    annotating = Annotating.of(locals())
    case_files, control_files, notes = _expanded(cases), _expanded(controls), list[str]()
    limits = {"min_gq": min_gq, "min_dp": min_dp, "min_allele_balance": min_allele_balance}
    rules = CallRules(min_gq, min_dp, min_allele_balance, hard_calls=True)  # the controls' counts are of calls too
    record: dict[str, Any] = {"public_controls": list(map(describe, control_files)), "ancestry": describe(ancestry)}
    record |= {"subset": subset, "case_regions": describe(case_regions), "control_regions": describe(control_regions)}
    if _holds_genotypes(case_files[0]):
        _refuse_unused("genotypes", n_cases=n_cases, stratum_column=stratum_column, position_column=position_column)
        files = GenotypeFiles(case_files, rules)
        if not find_fileset(case_files[0]) and is_vcf(control_files[0]):
            vcf = VcfFile.open(existing_file(case_files[0]))
            check_contigs(vcf.name, vcf.header, existing_file(control_files[0]))
        own = cases_of_genotypes(files, ancestry, (keep, remove), kinship, annotating, notes)
        record |= {"genotypes": list(map(describe, case_files)), "kinship": describe(kinship), **limits}
        record |= {"keep": describe(keep), "remove": describe(remove)}
    elif len(case_files) == 1:
        _refuse_unused("counts", keep=keep, remove=remove, **limits)
        columns = case_column, stratum_column, position_column
        own = cases_of_table(case_files[0], ancestry, n_cases, columns, annotating, notes)
        record |= {"counts": describe(case_files[0]), "case_column": case_column, "stratum_column": stratum_column}
    else:
        raise InputError("Give the cases' counts in one table, with a column of ancestry groups (--stratum-column).")

    ours, theirs = (None if bed is None else read_regions(bed) for bed in (case_regions, control_regions))
    public = read_controls(control_files, own, subset, _regions_to_read(own, ours, annotating), annotating.carry)
    both = matched(own, public, ours, theirs, max_maf)
    record |= {"cases": int(both.sizes[0].sum()), "controls": int(both.sizes[1].sum())}
    if ours is None:
        notes.append(
            "Where the cases were sequenced is judged from their variants. A BED file is surer (--case-regions)."
        )
    return checked_for_ascertainment(_annotated_alike(both, annotating, record, notes))


def _annotated_alike(both: Counts, annotating: Annotating, record: dict[str, Any], notes: list[str]) -> Study:
    """Make the study, without those of the files' own scores that only one side has."""
    cohorts = count_cohorts(both, both.name, notes)
    for cohort in cohorts.cohorts:
        cohort["public_controls"] = True
    study = summarised_study([cohorts], record, notes, annotating)
    if lacking := _lacking(study):
        notes += [f"{_lacks(score, side)} So it is not used. {_ANNOTATE}" for score, side in lacking.items()]
        cohorts = replace(cohorts, alleles=without_scores(both.listing, list(lacking)))
        study = summarised_study([cohorts], record, notes, annotating)
    for score, side in _lacking(study).items():
        raise InputError(f"{_lacks(score, side)} That would make genes with no effect look associated. {_ANNOTATE}")
    variants, (summaries,) = summaries_in_genes(study)
    study.input_notes += check_classes(both.name, variants, summaries)
    return study


def _lacks(score: str, side: str) -> str:
    return f"The variants that only the {side} carry have no {score}, though most others do."


def _lacking(study: Study) -> dict[str, str]:
    variants, (summaries,) = summaries_in_genes(study)
    return one_sided_scores(variants, [name for name in study.catalogue().scores if name != DOMAIN], summaries)


def _regions_to_read(cases: Counts, sequenced: pd.DataFrame | None, annotating: Annotating) -> pd.DataFrame:
    """Return the cases' regions or the genes, whichever are known, or else the surroundings of the cases' variants."""
    sites, genes = cases.listing.sites.dropna(subset="chrom"), annotating.genes
    if not isinstance(genes, Intervals):
        return around(sites, GENE_REACH) if sequenced is None else widen(sequenced, MARGIN)
    met = pd.Series(overlaps(around(sites) if sequenced is None else sequenced, genes.bounds))
    if sequenced is None:
        by_gene = met.groupby(genes.table.cells("gene").to_numpy())
        met = by_gene.transform("any") | (by_gene.any().mean() >= PANEL_SHARE)
    return widen(genes.bounds[met.to_numpy()], MARGIN)


def _expanded(given: Any) -> list[Any]:
    found = [file for source in as_list(given) for file in expand_pattern(source, "file")]
    if not found:
        raise InputError("Give both the cases and the public controls.")
    return found


def _holds_genotypes(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    if is_bgen(source):
        raise InputError("BGEN holds imputed genotypes, which cannot be set against sequenced controls. Give a VCF.")
    return bool(find_fileset(source)) or read_head(existing_file(source)).startswith((b"##fileformat=VCF", b"BCF"))


def _refuse_unused(kind: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"The cases are given as {kind}, to which {' and '.join(given)} cannot apply. Leave that out.")
