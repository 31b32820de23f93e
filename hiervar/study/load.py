"""Make a study from files."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import cycle
from typing import Any, overload

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.text import as_list, as_names
from hiervar.base.workers import Progress, Workers
from hiervar.io.files import FilePath
from hiervar.io.genotypes.detect import GenotypeFiles, GenotypePaths
from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.source import Subset
from hiervar.io.phenotypes.coding import Coding
from hiervar.io.phenotypes.ids import PeopleList
from hiervar.io.phenotypes.predictions import read_predictions
from hiervar.io.phenotypes.read import pedigree_tables, read_phenotypes
from hiervar.io.table.read import TableSource
from hiervar.study.annotating import Annotating, describe
from hiervar.study.join import sort_out
from hiervar.study.relatives import Kinship, given_kinship, search_without_trait
from hiervar.study.samples import select_samples
from hiervar.study.study import Study
from hiervar.study.variant_choice import VariantNames


@overload
def load(
    *,
    genotypes: GenotypePaths,
    phenotypes: TableSource | Sequence[TableSource],
    trait: str,
    time: str | Sequence[str] | None = None,
    entry: str | Sequence[str] | None = None,
    covariates: Sequence[str] = (),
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
    id_column: str | None = None,
    study: str | None = None,
    trait_type: str | None = None,
    case_value: str | float | None = None,
    offset: str | None = None,
    predictions: FilePath | None = None,
    kinship: TableSource | None = "auto",
    categorical: Sequence[str] | None = None,
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    min_gq: float | None = None,
    min_dp: float | None = None,
    min_allele_balance: float | None = None,
    hard_calls: bool = False,
    min_r2: float | None = None,
) -> Study: ...
@overload
def load(
    *,
    genotypes: GenotypePaths,
    phenotypes: TableSource | Sequence[TableSource],
    trait: list[str] | tuple[str, ...],
    time: str | Sequence[str] | None = None,
    entry: str | Sequence[str] | None = None,
    covariates: Sequence[str] = (),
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
    id_column: str | None = None,
    study: str | None = None,
    trait_type: str | None = None,
    case_value: str | float | None = None,
    offset: str | None = None,
    predictions: FilePath | None = None,
    kinship: TableSource | None = "auto",
    categorical: Sequence[str] | None = None,
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    min_gq: float | None = None,
    min_dp: float | None = None,
    min_allele_balance: float | None = None,
    hard_calls: bool = False,
    min_r2: float | None = None,
) -> dict[str, Study]: ...
def load(
    *,
    genotypes: GenotypePaths,
    phenotypes: TableSource | Sequence[TableSource],
    trait: str | Sequence[str],
    time: str | Sequence[str] | None = None,
    entry: str | Sequence[str] | None = None,
    covariates: Sequence[str] = (),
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
    id_column: str | None = None,
    study: str | None = None,
    trait_type: str | None = None,
    case_value: str | float | None = None,
    offset: str | None = None,
    predictions: FilePath | None = None,
    kinship: TableSource | None = "auto",
    categorical: Sequence[str] | None = None,
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    min_gq: float | None = None,
    min_dp: float | None = None,
    min_allele_balance: float | None = None,
    hard_calls: bool = False,
    min_r2: float | None = None,
) -> Study | dict[str, Study]:
    """Check and align genotypes, phenotypes, scores and genes. Genotypes themselves are read later, by region.

    Parameters
    ----------
    genotypes : path, pattern or list of paths
        VCF, BCF, BGEN, or PLINK's .pgen or .bed: one file, or one per chromosome. A BGEN's .sample may be listed too.
    phenotypes : path or DataFrame, or a list of them
        One row per person; a .fam or .psam will do. Several tables are joined by id.
    trait, covariates : column names
        The trait is binary or quantitative. Covariates are numbers or text; "age,sex" and "PC1-PC10" name several.
        A list of traits gives a dictionary of studies, which `screen` and `prioritize` take in one pass.
    time, entry : column names, optional
        For a survival trait, which then says who had the event: when that or censoring came, and when follow-up began
        if not at the start. Several traits share one column, or have one each.
    annotations : path or DataFrame, or a list of them
        Scores, consequences and genes, keyed by position and alleles or by id. The first with a value wins, and the
        VCF's own INFO comes last.
    genes : path or DataFrame, optional
        BED, GTF, GFF3, or a set file of SAIGE, REGENIE or SKAT. Not needed if another input names the genes.
    masks : path, optional
        A REGENIE mask file, in place of the default masks. Its labels come from `annotations` or `genes`.
    domains : path or DataFrame, optional
        Protein domains, which become the score `domain`: a table of gene, start and end in residues, or a BED file.
    transcripts : "canonical" or "all"
        Whether MANE and canonical transcripts come first where they are marked, or the worst of any counts.
    carry : column names, optional
        Columns or INFO fields of the annotations to show in the results as written. They never enter the prior.
    extract, exclude : path or list of ids, optional
        Use only these variants, or all but these, as in PLINK.
    reference : path, optional
        The genome's FASTA file, against which indels are left-aligned.
    max_maf : float
        The frequency above which a variant is not rare; at most 0.5.
    id_column : column name, optional
        The people's ids, if they are not in a column with a usual name or in the first.
    study : column name, optional
        Study labels in pooled data. They also enter as a text covariate.
    trait_type : "binary" or "quantitative", optional
        For a trait whose values leave it open. "binary" reads 0, 1 and 2 as missing, control and case.
    case_value : text or number, optional
        Which of the trait's two values means case, if they are not a usual coding.
    offset : column name, optional
        A known part of each person's log odds, or of a quantitative trait.
    predictions : path, optional
        The _pred.list or .loco file of REGENIE's step 1.
    kinship : "auto", None, path or DataFrame
        "auto" finds relatives from the genotypes and any PLINK pedigree, and None says that there are none. A file has
        the columns id1, id2 and kinship, or is a .kin0 of KING or plink2, or a sparse GRM of GCTA or SAIGE.
    categorical : column names, optional
        Covariates whose values name groups, such as centres coded 1, 2, 3. They need not be in `covariates` too.
    keep, remove : path or list of ids, optional
        The only people to analyse, and people to leave out. A file has IID, or FID and IID, as for PLINK.
    min_gq, min_dp : float, optional
        A call of a VCF or BCF with a lower GQ or DP is missing, as is always one whose FT is not PASS.
    min_allele_balance : float, optional
        A heterozygous call is missing if a smaller share of its reads (AD or LAD) shows its ALT allele.
    hard_calls : bool
        Read calls from a file that has dosages, which are otherwise read.
    min_r2 : float, optional
        Leave out variants whose dosages have a lower MaCH r² among the people analysed.

    Raises
    ------
    InputError
        If an input is wrong or ambiguous.

    Examples
    --------
    >>> study = hv.load(
    ...     genotypes="data/cohort.vcf.gz", phenotypes="data/phenotypes.tsv", trait="case",
    ...     covariates=["age", "sex"], annotations="data/annotations.tsv",
    ... )
    >>> study.summary().people
    4000
    """
    covariates = as_names(covariates) or ()
    categorical = as_names(categorical) or ()
    rules = CallRules(min_gq, min_dp, min_allele_balance, hard_calls, min_r2)
    files = GenotypeFiles(genotypes, rules)
    coding = Coding(trait_type, case_value)
    traits: list[Any] = list(dict.fromkeys(trait)) if isinstance(trait, list | tuple) else [trait]
    if not traits:
        raise InputError("The list of traits is empty. Name at least one.")
    clocks = _clocks(traits, time, entry)
    named = [*traits, *(name for own in clocks.values() for name in own.values()), *covariates, *categorical]
    tables = read_phenotypes(as_list(phenotypes), [*named, id_column, study, offset])
    columns: dict[str, Any] = {"covariates": covariates, "id_column": id_column, "study": study, "offset": offset}
    columns |= {"categorical": categorical, "keep": keep, "remove": remove}
    pedigrees = [table for table in tables if table.from_plink] + pedigree_tables(files.sample_files)
    predictions_of = partial(read_predictions, genotyped=files.ids, alone=len(traits) == 1, tables=tables + pedigrees)
    selected, times = {}, [own.get("time") for own in clocks.values()]
    for name in traits:
        # REGENIE lists a survival trait under its time, which names it only if no other trait shares that.
        alias = clocks[name].get("time") if times.count(clocks[name].get("time")) == 1 else None
        step_1 = None if predictions is None else predictions_of(predictions, name, alias=alias)
        own_columns = columns | clocks[name]
        selected[name] = select_samples(files.ids, tables, trait=name, coding=coding, predictions=step_1, **own_columns)
    everyone = np.unique(np.concatenate([people for _, people in selected.values()]))
    source, first = files.source(everyone), selected[traits[0]][0]

    inputs = {
        "genotypes": list(map(str, genotypes)) if isinstance(genotypes, list | tuple) else str(genotypes),
        "phenotypes": ", ".join(str(describe(table)) for table in as_list(phenotypes)),
        "trait": first.trait,
        "covariates": list(covariates),
        "id_column": id_column,
        "study": study,
        "trait_type": trait_type,
        "case_value": case_value,
        "offset": offset,
        "predictions": describe(predictions),
        "kinship": describe(kinship),
        "categorical": list(categorical),
        "keep": describe(keep),
        "remove": describe(remove),
        **asdict(rules),
    }
    known = given_kinship(kinship, pd.Index(files.ids, dtype="str"), pedigrees)
    annotating = Annotating.of(locals())
    shared = annotating.study(first, source, inputs)
    studies = {}
    for name, (samples, people) in selected.items():
        rows = np.searchsorted(everyone, people)
        own = source if len(people) == len(everyone) else Subset(source, rows, files.source(people))
        studies[name] = shared.of_trait(samples, own, known.of_people(people))
        studies[name].inputs |= clocks[name]
        if not files.indexed:
            studies[name].catalogue()
    return studies if isinstance(trait, list | tuple) else studies[traits[0]]


def _clocks(
    traits: list[str], time: str | Sequence[str] | None, entry: str | Sequence[str] | None
) -> dict[str, dict[str, str]]:
    """Return each trait's columns of `time` and `entry`, where given."""
    clocks: dict[str, dict[str, str]] = {trait: {} for trait in traits}
    for role, given in {"time": time, "entry": entry}.items():
        names: list[Any] = as_list(given)
        if len(names) not in (0, 1, len(traits)):
            raise InputError(f"{role} names {len(names)} columns. Give one, or one for each trait, in their order.")
        for trait, name in zip(traits, cycle(names)):
            clocks[trait][role] = name
    return clocks


def find_kinship(genotypes: GenotypePaths, workers: Workers, progress: Progress) -> tuple[Kinship, pd.Index]:
    """Find the relatives among everyone in these files, as a run does. Also returns their ids."""
    files = GenotypeFiles(genotypes)
    ids, source = pd.Index(files.ids, dtype="str"), files.source(np.arange(len(files.ids)))
    sites = sort_out(source.listing(), (), source.listing).usable
    known = given_kinship("auto", ids, pedigree_tables(files.sample_files))
    return search_without_trait(known, source, sites, len(ids), workers, progress), ids
