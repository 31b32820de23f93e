"""Turn the chunks' evidence into the screen's result."""

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples, is_among
from hiervar.base.text import counted
from hiervar.core.exclusions import excluded
from hiervar.core.known_scores import CONSEQUENCE
from hiervar.core.result_columns import BINARY
from hiervar.core.results import Checks, CohortInfo, RunInfo
from hiervar.core.variant_keys import contig_names, written_alleles
from hiervar.io.summaries.combined import Combined
from hiervar.pipeline.cohorts import Backgrounds
from hiervar.pipeline.evidence import Evidence
from hiervar.pipeline.fit import Scan
from hiervar.pipeline.plan import Plan
from hiervar.pipeline.quality import option_warnings, quality_warnings, sex_warnings
from hiervar.stats.corrections import add_adjusted_p, false_discovery_q
from hiervar.study.catalogue import Catalogue


def gather(plan: Plan, evidence: Evidence) -> Scan:
    """Add what takes the whole study to know: corrections for many tests, warnings, and the record of the run."""
    options, variants, genes = plan.settings.tests, evidence.variants, evidence.genes
    if variants.empty:
        enough = " and has min_study_carriers carriers" if options.min_study_carriers else ""
        enough += " and reaches min_r2" if plan.study.inputs.get("min_r2") else ""
        raise InputError(
            f"No variant in these genes varies among the people analysed{enough}, so there is nothing to test."
        )
    genes.insert(genes.columns.get_loc("neg_log10_p") + 1, "q", false_discovery_q(genes["p"].to_numpy()))
    if options.correction:
        add_adjusted_p(variants, "variant_id", options.correction)
        add_adjusted_p(genes, "gene", options.correction)
    conditioned = excluded("variant", list(plan.condition_on), "conditioned on")
    found = evidence.excluded.sort_values(["kind", "reason"], kind="stable")  # an order that no chunks decide
    left_out = pd.concat([plan.catalogue.excluded, conditioned, found]).drop_duplicates(ignore_index=True)
    tables = {"masks": evidence.masks, "excluded": left_out.astype("str"), "cohorts": evidence.cohorts}
    scan = Scan(variants=variants, genes=genes, **tables, info=run_info(plan))
    if "Y" in plan.nulls.males:
        scan.info["people_with_y"] = int(plan.nulls.males["Y"].sum())
    if with_sex := [chrom for chrom, males in plan.nulls.males.items() if not males.all()]:
        scan.info["sex_covariate_on"] = with_sex
    if plan.study.summarised:
        scan.info["cohorts"] = _cohorts(plan.study.summarised, plan.confounding.backgrounds)
        if build := plan.study.summarised.build():
            scan.info["build"] = build
    warnings = scan.info["warnings"]
    if genes["n_variants"].sum() == 0:
        warnings.append("No gene has a rare, well-called variant. The reasons are in `excluded`.")
    warnings += quality_warnings(variants, scan.excluded)
    scan.info["notes"] += _unscored_notes(variants, plan.catalogue, options.max_maf)
    warnings += sex_warnings(scan) * ("X" not in plan.nulls.males and not plan.study.summarised)
    warnings += option_warnings(scan, plan.catalogue, options)
    warnings += plan.settings.selection.glow.warnings(variants, options.max_maf)
    return scan


def _unscored_notes(variants: pd.DataFrame, catalogue: Catalogue, max_maf: float) -> list[str]:
    """Name the rare variants that lose their scores, which describe ALT, because REF is their minor allele."""
    of_ref = variants.loc[(variants["effect_allele"] != variants["alt"]) & (variants["maf"] <= max_maf), "variant_id"]
    rows = catalogue.variants[is_among(catalogue.variants["variant_id"], of_ref.drop_duplicates())]
    lost = rows.loc[rows.filter([CONSEQUENCE, *catalogue.scores]).notna().any(axis=1), "variant_id"].unique()
    if not len(lost):
        return []
    return [
        f"Scores and consequences describe ALT, and were not used for {counted(len(lost), 'rare variant')} whose minor "
        f"allele is REF: {examples(lost)}. If the genotypes have these alleles reversed, give annotations with the "
        "true position, REF and ALT."
    ]


def _cohorts(source: Combined, backgrounds: Backgrounds | None) -> list[CohortInfo]:
    """Return the cohorts, each with the background that its input showed here."""
    numbers = [number for number, given in enumerate(source.inputs) for _ in given.cohorts]
    cohorts = [cohort.copy() for cohort in source.cohorts]
    for cohort, number in zip(cohorts, numbers, strict=True):
        own = cohort.get("checks", Checks(relatives=None, background=None))
        background = backgrounds.checks[number].copy() if backgrounds else None
        if background and own["background"]:
            background["load"] = own["background"]["load"]
        cohort["checks"] = Checks(relatives=own["relatives"], background=background)
    return cohorts


def run_info(plan: Plan) -> RunInfo:
    study, samples = plan.study, plan.study.samples
    relatives = plan.confounding.kinship.check()
    if relatives["pairs"]:
        relatives["heritability"] = round(plan.nulls.on(plan.chunks[0].chrom).genetic_variance, 3)
    return RunInfo(
        trait=samples.trait,
        family=samples.family.name,
        binary=samples.family.name == BINARY,
        people=len(samples),
        cases=samples.size_of("case"),
        controls=samples.size_of("control"),
        covariates=list(samples.covariates.columns),
        counts_only=study.counts_only,
        inputs=study.inputs,
        options=plan.settings.record() | {"condition_on": list(plan.condition_on)},
        scores=list(plan.catalogue.scores),
        graded_scores=list(plan.catalogue.graded),
        contigs=contig_names(plan.catalogue.sites),
        written=written_alleles(plan.catalogue.sites),
        notes=list(dict.fromkeys([*study.input_notes, *plan.catalogue.notes])),
        warnings=[],
        checks=Checks(
            relatives=None if study.counts_only else relatives,
            background=plan.confounding.background_check(plan.confounding.background),
        ),
    )
