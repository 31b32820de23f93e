"""Options, declared once in the groups that commands share, and how such groups become a command."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hiervar.base.errors import InputError
from hiervar.core.result_columns import DEFAULT_FDR

# Of a repeated option Typer silently keeps the last, unless it is declared as a list.
Names = list[str] | None


def panel(title: str) -> Any:
    def option(metavar: str | None, text: str, *flags: str, **settings: Any) -> Any:
        return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=title, **settings)

    return option


_people, _counts, _variants = (
    panel("Individual-level input"),
    panel("Input without genotypes"),
    panel("Variants and genes"),
)
_public, _running = panel("Public controls"), panel("Large studies")
_tests, _model, _answers, _output = panel("Tests"), panel("Model"), panel("Answers"), panel("Output")


@dataclass(frozen=True, kw_only=True)
class People:
    genotypes: Annotated[
        list[Path] | None, _people("FILE", "VCF, BCF, bed, pgen or bgen; repeatable, or a quoted glob.")
    ] = None
    phenotypes: Annotated[list[Path] | None, _people("FILE", "Table with one row per person; repeatable.")] = None
    trait: Annotated[Names, _people("COLUMN", "The trait, or with --time the event; or several, as a,b.")] = None
    time: Annotated[Names, _people("COLUMN", "When the event in --trait, or censoring, came; or one a trait.")] = None
    entry: Annotated[Names, _people("COLUMN", "When follow-up began, on the scale of --time.")] = None
    offset: Annotated[str | None, _people("COLUMN", "A known part of the log odds, or of the trait.")] = None
    predictions: Annotated[Path | None, _people("FILE", "The _pred.list or .loco file of REGENIE step 1.")] = None
    kinship: Annotated[str, _people("FILE", "Pairs of relatives or a sparse GRM; auto finds them; or none.")] = "auto"
    trait_type: Annotated[str | None, _people("TYPE", "binary or quantitative, if the values leave it open.")] = None
    case_value: Annotated[str | None, _people("VALUE", "Which of the trait's two values means case.")] = None
    covariates: Annotated[Names, _people("A,B", "Columns to adjust for; PC1-PC10 names ten.")] = None
    categorical: Annotated[Names, _people("A,B", "Covariates whose numbers name groups, such as centres.")] = None
    keep: Annotated[Path | None, _people("FILE", "Analyse only these people: IID, or FID and IID.")] = None
    remove: Annotated[Path | None, _people("FILE", "Leave out these people.")] = None
    min_gq: Annotated[float | None, _people("N", "A call with a lower GQ is missing.")] = None
    min_dp: Annotated[float | None, _people("N", "A call with a lower DP is missing.")] = None
    min_allele_balance: Annotated[
        float | None, _people("SHARE", "A heterozygous call with fewer ALT reads is missing.")
    ] = None
    hard_calls: Annotated[bool, _people(None, "Read calls from a file that has dosages.", "--hard-calls")] = False
    min_r2: Annotated[float | None, _people("R2", "Leave out variants whose dosages have a lower MaCH r2.")] = None
    study: Annotated[str | None, _people("COLUMN", "Each person's study, in a pooled cohort.")] = None
    id_column: Annotated[str | None, _people("COLUMN", "The sample ids, if they are not recognised.")] = None


@dataclass(frozen=True, kw_only=True)
class Summaries:
    counts: Annotated[list[Path] | None, _counts("FILE", "Case and control carriers per variant; repeatable.")] = None
    statistics: Annotated[
        list[Path] | None,
        _counts("FILE", "A study's single-variant results, or a quoted glob; repeat it for more studies."),
    ] = None
    evidence: Annotated[list[Path] | None, _counts("FILE", "From hiervar evidence; repeatable, or a quoted glob.")] = (
        None
    )
    cases: Annotated[Names, _counts("N", "The number of cases in the study; once a table, or as nfe=900,afr=300.")] = (
        None
    )
    controls: Annotated[Names, _counts("N", "The number of controls in the study; likewise.")] = None
    people: Annotated[Names, _counts("N", "The number of people in the study; for statistics that lack it.")] = None
    residual_sd: Annotated[Names, _counts("SD", "Of a quantitative trait; by default from the standard errors.")] = None
    case_column: Annotated[str, _counts("COLUMN", "The case carriers.")] = "cases"
    control_column: Annotated[str, _counts("COLUMN", "The control carriers.")] = "controls"
    stratum_column: Annotated[str | None, _counts("COLUMN", "Each row's ancestry group or study.")] = None
    position_column: Annotated[str | None, _counts("COLUMN", "The positions, if there are several.")] = None
    public_controls: Annotated[list[Path] | None, _public("FILE", "gnomAD's sites VCF or CSV; repeatable.")] = None
    ancestry: Annotated[str | None, _public("GROUP|FILE", "Of all cases, such as nfe; or a table by person.")] = None
    subset: Annotated[str | None, _public("NAME", "A subset of gnomAD, such as non_cancer.")] = None
    case_regions: Annotated[Path | None, _public("FILE", "BED of where the cases were sequenced.")] = None
    control_regions: Annotated[Path | None, _public("FILE", "BED of where the controls were sequenced.")] = None


@dataclass(frozen=True, kw_only=True)
class Sites:
    """What decides an evidence file's content."""

    annotations: Annotated[list[Path] | None, _variants("FILE", "Scores, consequences or genes; repeatable.")] = None
    genes: Annotated[Path | None, _variants("FILE", "Gene definitions, in place of the annotations'.")] = None
    transcripts: Annotated[str, _variants("WHICH", "canonical (MANE first, where marked) or all.")] = "canonical"
    extract: Annotated[Path | None, _variants("FILE", "Use only the variants with these ids.")] = None
    exclude: Annotated[Path | None, _variants("FILE", "Leave out the variants with these ids.")] = None
    reference: Annotated[Path | None, _variants("FILE", "The genome's FASTA, for left-aligning indels.")] = None
    gene: Annotated[Names, _variants("NAME", "Analyse only this gene; repeatable.")] = None
    max_maf: Annotated[float, _variants("FREQUENCY", "Commoner variants get single-variant tests only.")] = 0.01
    condition_on: Annotated[Names, _variants("ID", "Adjust for this variant's genotypes; repeatable.")] = None


@dataclass(frozen=True, kw_only=True)
class Variants(Sites):
    masks: Annotated[Path | None, _variants("FILE", "A REGENIE mask file, in place of the default masks.")] = None
    domains: Annotated[Path | None, _variants("FILE", "Protein domains: a table of residues, or BED.")] = None
    scores: Annotated[Names, _variants("X,Y", "Scores to use; by default the known ones present.")] = None
    carry: Annotated[Names, _variants("A,B", "Columns to show in variants.tsv, and keep out of the prior.")] = None
    effect_sizes: Annotated[Path | None, _variants("FILE", "GLOW's model of effect size by frequency.")] = None
    importance: Annotated[Path | None, _variants("FILE", "GLOW's model of importance from annotations.")] = None


@dataclass(frozen=True, kw_only=True)
class Tests:
    tests: Annotated[Names, _tests("A,B", "Tests to run, such as spa,skato or default,firth.")] = None
    background: Annotated[Literal["auto", "none"], _tests(None, "Learn what no effect looks like here.")] = "auto"
    collapse_mac: Annotated[int, _tests("N", "Set tests pool variants with at most N minor alleles.")] = 10
    rule: Annotated[Literal["default", "sofer-guo"], _tests(None, "Which test gives a variant's p.")] = "default"
    weights: Annotated[str | None, _tests("COLUMN|A,B", "Weigh variants by a column, or a Beta density.")] = None
    kernel: Annotated[str | None, _tests("NAME", "Add SKAT: linear, ibs, ibs_weighted, quadratic or gaussian.")] = None
    mask: Annotated[Names, _tests("NAME=CONDITION", "A mask, such as 'high=cadd > 25'; repeatable.")] = None
    maf_cutoffs: Annotated[Names, _tests("A,B", "Test each mask again at these, such as 0.001,singleton.")] = None
    seed: Annotated[int, _tests("N", "The same seed gives the same results.")] = 1
    correction: Annotated[str | None, _tests("NAME", "Adjust p: bonferroni, holm, hochberg, bh, by or tarone.")] = None
    min_study_carriers: Annotated[int, _tests("N", "Require N carriers in the study with most cases.")] = 0


@dataclass(frozen=True, kw_only=True)
class Model:
    prior: Annotated[str, _model("PRIOR", "spike_slab, normal, a file.py that defines prior, or a prior.json.")] = (
        "spike_slab"
    )
    gene_prior: Annotated[
        float | None, _model("PROBABILITY", "That a gene matters; by default from the number of genes.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Answers:
    fdr: Annotated[float, _answers("RATE", "The false discovery rate of the list of discoveries.")] = DEFAULT_FDR
    odds_ratio_above: Annotated[float | None, _answers("X", "Add the probability of an odds ratio above X.")] = None
    prevalence: Annotated[float | None, _answers("P", "Add relative risk and penetrance at this prevalence.")] = None


_FOLDER = _output("DIR", "Folder for the results.")


@dataclass(frozen=True, kw_only=True)
class Output:
    out: Annotated[Path, _FOLDER]
    overwrite: Annotated[bool, _output("", "Replace earlier results, and no other files.", "--overwrite")] = False
    quiet: Annotated[bool, _output("", "Print only warnings and errors.", "--quiet", "-q")] = False


@dataclass(frozen=True, kw_only=True)
class Running:
    jobs: Annotated[int | None, _running("N", "The number of processes; by default every core.")] = None
    scheduler: Annotated[str | None, _running("ADDRESS", "Work on the cluster of this Dask scheduler.")] = None
    resume: Annotated[bool, _running("", "Go on with the run that was interrupted in --out.", "--resume")] = False


@dataclass(frozen=True, kw_only=True)
class Exports:
    build: Annotated[str | None, _output("NAME", "The genome build, for the GWAS-SSF and VCF files.")] = None


@dataclass(frozen=True, kw_only=True)
class DemoOutput(Output):
    out: Annotated[Path, _FOLDER] = Path("hiervar-demo")


def flag(name: str) -> str:
    """Return a field's name as it is typed."""
    return "--" + name.replace("_", "-")


def given(group: Any) -> list[str]:
    """Return the flags in a group that differ from their defaults."""
    return [flag(field.name) for field in fields(group) if getattr(group, field.name) != field.default]


def split(values: Names) -> list[str] | None:
    """Return the items of a comma-separated option. An empty option is an empty list, and an absent one is None."""
    return None if values is None else [name.strip() for name in ",".join(values).split(",") if name.strip()]


_batch = panel("Many cases")


@dataclass(frozen=True, kw_only=True)
class Batch:
    table: Annotated[Path | None, _batch("FILE", "Do every row of a table whose columns are named as options.")] = None
    out: Annotated[Path | None, _batch("FILE", "Write the table's results here, and not to stdout.")] = None
    overwrite: Annotated[bool, _batch("", "Replace files of the same names.", "--overwrite")] = False


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the function's dataclass arguments as an option, and end a user's error with one message."""
    groups = {name: parameter.annotation for name, parameter in signature(function, eval_str=True).parameters.items()}

    def command(**values: Any) -> None:
        try:
            function(
                **{name: group(**{f.name: values[f.name] for f in fields(group)}) for name, group in groups.items()}
            )
        except BrokenPipeError:
            raise  # as in `hiervar run ... | head`, which Typer ends in silence
        except (InputError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error

    options = [
        p.replace(kind=Parameter.KEYWORD_ONLY) for g in groups.values() for p in signature(g).parameters.values()
    ]
    command.__signature__ = Signature(options)  # type: ignore[attr-defined]
    command.__annotations__ = {option.name: option.annotation for option in options}
    command.__name__, command.__doc__ = function.__name__, function.__doc__
    return command
