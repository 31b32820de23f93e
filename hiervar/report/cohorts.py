"""A study without genotypes in plain words: its cohorts, what they cannot tell, and where they disagree."""

from collections.abc import Mapping

import pandas as pd

from hiervar.base.series import has_values
from hiervar.core.posterior_effects import discovered
from hiervar.core.result_columns import MASKS, SURVIVAL, Column, Display, is_per_allele
from hiervar.core.results import Results, implicated_genes, ranked_variants
from hiervar.report.phrases import joined, listed

KINDS = {"evidence": "an evidence file", "statistics": "summary statistics", "counts": "counts"}
DISAGREE_BELOW = 0.05  # before the correction for the number of genes, or of variants
_BY_EVENT = {
    "case_carriers": Column("Events", "count", "Carriers who had the event."),
    "control_carriers": Column("Censored", "count", "Carriers who were censored."),
    "case_homozygotes": Column("Homozygous events", "count", "Homozygotes who had the event."),
    "control_homozygotes": Column("Homozygous censored", "count", "Homozygotes who were censored."),
    "case_biallelic": Column("Biallelic events", "count", "Those who had the event."),
    "control_biallelic": Column("Biallelic censored", "count", "Those who were censored."),
}


def kinds(result: Results) -> set[str]:
    """Return the kinds of input that stood in for genotypes. A plain table of counts records no cohort."""
    if not result.info["counts_only"]:
        return set()
    return {cohort["kind"] for cohort in result.info.get("cohorts", [])} or {"counts"}


def size(people: int, cases: int | None) -> str:
    return f"{cases:,} cases and {people - cases:,} controls" if cases else f"{people:,} people"


def mask_columns(result: Results) -> dict[str, Column]:
    """Return the columns of a mask's carriers and effect, with the meanings that this kind of input gives them."""
    present, adjusted = kinds(result), "adjusted as the tests are"
    if present == {"counts"}:
        adjusted = f"{'within strata, ' * bool(in_number(result))}without covariates"
    elif present:
        adjusted = "adjusted only as each input was"
    whose = "per allele of any variant in the mask"
    if not is_per_allele(result.info):
        whose = "of the mask's carriers against non-carriers"
    is_sum = bool(present - {"evidence"})
    meanings = {
        "carriers": "The sum of its variants' carriers." if is_sum else "People with a minor allele in the mask.",
        "or": f"Odds ratio {whose}, {adjusted}.",
        "hr": f"Hazard ratio {whose}, {adjusted}.",
        "beta": f"Effect {whose}, in the trait's units, {adjusted}.",
    }
    return {name: MASKS[name]._replace(meaning=meaning) for name, meaning in meanings.items()}


def for_trait(declared: Mapping[str, Column], family: str) -> dict[str, Column]:
    """Return these columns, with the counts of cases and controls in the words of this kind of trait."""
    return dict(declared) | {name: own for name, own in _BY_EVENT.items() if name in declared and family == SURVIVAL}


def carrier_columns(shown: Display, rows: pd.DataFrame) -> list[str]:
    """Return a table's counts of carriers. The total leads if some rows lack those by group, as statistics may."""
    by_group = [name for name in shown.carriers if has_values(rows, name)]
    has_gaps = has_values(rows, "carriers") and any(
        rows[name].count() < rows["carriers"].count() for name in rows.filter(shown.carriers)
    )
    return ["carriers", *by_group] if has_gaps else by_group


def has_public_controls(result: Results) -> bool:
    return any(cohort.get("public_controls") for cohort in result.info.get("cohorts", []))


def limits(result: Results) -> list[str]:
    """Say what cannot be known without the genotypes."""
    present, cohorts, sentences = kinds(result), result.info.get("cohorts", []), []

    def where(*wanted: str) -> str:
        names = [cohort["name"] for cohort in cohorts if cohort["kind"] in wanted]
        return "" if len(names) == len(cohorts) else f" ({listed(names, 'cohort')})"

    if "counts" in present:
        within = " within a stratum" * (sum(cohort["kind"] == "counts" for cohort in cohorts) > 1)
        sentences.append(
            f"In counts{where('counts')}, ancestry and all other covariates are unadjusted{within}, so a variant can "
            "look causal because cases and controls differ in ancestry."
        )
    if has_public_controls(result):
        sentences.append(
            "Public controls were sequenced and called apart from the cases, so a site that only one side calls well "
            "can look causal. Check the reads of the leading variants."
        )
    if "statistics" in present:
        sentences.append(
            f"Summary statistics{where('statistics')} allow for covariates and relatives only as far as the analysis "
            "that made them did."
        )
    if blind := [KINDS[kind] for kind in ("counts", "statistics") if kind in present]:
        unless = ", unless their statistics are identical" * ("statistics" in present)
        sentences.append(
            f"{joined(blind).capitalize()} do not say who carries what, so variants that share carriers can each take "
            f"credit for the same signal{unless}."
        )
    if "evidence" in present:
        sentences.append("An evidence file knows which variants share carriers within a gene, but not between genes.")
    if present:
        sentences.append("Without genotypes, a gene's model cannot be adjusted for common signals nearby.")
    return sentences


def disagreements(result: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the implicated genes, and the listed variants, whose cohorts disagree by Bonferroni's correction."""
    genes, variants = _tested(result)
    return _significant(genes), _significant(variants)


def is_compared(result: Results) -> bool:
    """Tell whether any implicated gene or listed variant has carriers in two cohorts."""
    return any(map(len, _tested(result)))


def _tested(result: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not has_values(result.genes, "p_heterogeneity") and not has_values(result.variants, "p_heterogeneity"):
        return result.genes[:0], result.variants[:0]
    variants = ranked_variants(result.variants[discovered(result)]).drop_duplicates("variant_id")
    return implicated_genes(result).dropna(subset="p_heterogeneity"), variants.dropna(subset="p_heterogeneity")


def _significant(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["p_heterogeneity"] * len(rows) < DISAGREE_BELOW] if len(rows) else rows


def in_number(result: Results) -> str:
    """Return " in 3 cohorts", or nothing if there is one."""
    cohorts = result.info.get("cohorts", [])
    noun = "cohorts or strata" if "counts" in kinds(result) else "cohorts"
    return f" in {len(cohorts):,} {noun}" if len(cohorts) > 1 else ""
