"""What was studied and what was found, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hiervar.base.series import has_values
from hiervar.base.text import counted, rounded, rounded_p
from hiervar.core.known_scores import score_label
from hiervar.core.posterior_effects import discovered
from hiervar.core.result_columns import DISPLAYS, SURVIVAL
from hiervar.core.results import (
    GENOME_WIDE_TEXT,
    Results,
    beyond_the_model,
    implicated_genes,
    ranked_genes,
    ranked_variants,
    variant_names,
)
from hiervar.core.variant_keys import is_first_row
from hiervar.report import cohorts
from hiervar.report.checks import confounding
from hiervar.report.cohorts import limits
from hiervar.report.inheritance import inheritance_findings
from hiervar.report.phrases import joined, listed

LIKELY, HUGE_ODDS_RATIO = 0.9, 500


def study_size(result: Results) -> str:
    """Return a sentence on the people, variants and genes analysed."""
    people = cohorts.size(result.info["people"], result.info["cases"]) + cohorts.in_number(result)
    if result.family == SURVIVAL:
        people = f"{result.info['people']:,} people with {counted(result.info['cases'] or 0, 'event')}"
    variants = counted(int(is_first_row(result.variants).sum()), "variant")
    return f"{variants} in {counted(len(result.genes), 'gene')}, from {people}."


def conclusions(result: Results) -> list[str]:
    """Return all that a summary says in words."""
    return findings(result) + adjustments(result) + limits(result)


def findings(result: Results) -> list[str]:
    """Return the main findings, genes first. Where nothing stands out, they say so."""
    genes, variants = ranked_genes(result.genes), result.variants
    fdr, sentences = result.fdr, []
    if has_values(genes, "probability"):
        sentences.append(_likely_genes(genes, implicated_genes(result)))
    if len(clear := genes[clear_mechanisms(genes).notna()]):
        direction = (" (" + clear_directions(clear) + ")").fillna("")
        kinds = clear.groupby(clear["mechanism"] + direction, sort=False)["gene"]
        sentences.append(
            f"Likely mechanisms: {'; '.join(f'{kind} in {joined(list(names))}' for kind, names in kinds)}."
        )
    if named := [f"{gene} ({name})" for gene, name in drivers(result, implicated_genes(result)).items()]:
        sentences.append(f"The evidence rests on one variant in {joined(named)}.")
    if len(lowering := _lowering(implicated_genes(result), DISPLAYS[result.family].directions[1])):
        sentences.append(
            f"In {joined(list(lowering))}, most causal variants lower the {'risk' if result.case_share else 'trait'}."
        )
    if has_values(genes, "q"):
        sentences.append(_significant_genes(genes, fdr))
    if has_values(variants, "pip"):
        probable = variants[variants["pip"] >= 0.5].groupby("variant_id", sort=False)["pip"].max()
        sentences += [_likely_variants(probable, ranked_variants(variants, 1)), _discovered_variants(result)]
        if has_values(variants, "credible_set"):
            sets = counted(variants["credible_set"].nunique(), "credible set")
            sentences.append(f"Variants that share carriers form {sets}. A set is 95% sure to hold a causal variant.")
    elif has_values(variants, "z"):
        best = ranked_variants(variants, 1)
        sentences.append(
            "This prior ranks variants by z and gives no probabilities. "
            f"The first is {_named(best)} (z = {rounded(best['z'].item())})."
        )
    return sentences + inheritance_findings(result) + _agreement(result) + _at_the_limit(result) + _outside(result)


def _agreement(result: Results) -> list[str]:
    """Say where the cohorts disagree, since the tests and the model take a variant's effect to be the same in all."""
    if not cohorts.is_compared(result):
        return []
    genes, variants = cohorts.disagreements(result)
    if genes.empty and variants.empty:
        return ["The cohorts do not clearly disagree on any of these findings."]
    parts = []
    for noun, names, rows in (
        ("gene", genes["gene"], genes),
        ("variant", variant_names(variants) + " in " + variants["gene"], variants),
    ):
        each = [f"{name} (p: {rounded(p, 'p-value')})" for name, p in zip(names, rows["p_heterogeneity"], strict=True)]
        parts += [listed(each, noun)] if each else []
    return [
        f"The cohorts disagree on the effect of {', and of '.join(parts)}. That holds after a correction "
        "for the number of findings. See each cohort's estimate in cohorts.tsv before you trust the combined one."
    ]


def clear_mechanisms(genes: pd.DataFrame) -> pd.Series:
    """Return each gene's mechanism, where both it and the gene are likely enough to put in print."""
    genes = genes.reindex(columns=["mechanism", "mechanism_probability", "probability"])
    return genes["mechanism"].where((genes["probability"] >= LIKELY) & (genes["mechanism_probability"] >= LIKELY))


def clear_directions(genes: pd.DataFrame) -> pd.Series:
    """Return each gene's direction, unless it rests on one variant, which may well act the other way."""
    genes = genes.reindex(columns=["direction", "driven_by"])
    return genes["direction"].astype("str").where(genes["driven_by"].isna())


def _lowering(genes: pd.DataFrame, direction: str) -> pd.Series:
    return genes["gene"][clear_directions(genes) == direction]


def _named(variant: pd.DataFrame) -> str:
    """Return, for example, "p.Ala5Val in SOD1", for a table of one row."""
    return f"{variant_names(variant).item()} in {variant['gene'].item()}"


def drivers(result: Results, genes: pd.DataFrame) -> pd.Series:
    """Return, by gene, the name of the one variant that carries it, for those of these genes that have one."""
    driven = genes.reindex(columns=["gene", "driven_by"]).dropna().astype("str")
    variants = result.variants[result.variants["gene"].isin(driven["gene"])]
    rows = driven.set_axis(["gene", "variant_id"], axis=1).merge(variants, how="left")
    return variant_names(rows).set_axis(rows["gene"])


def _at_the_limit(result: Results) -> list[str]:
    """Say which likely variants have effects too large to measure."""
    shown, variants = DISPLAYS[result.family], result.variants
    if not (shown.is_ratio and has_values(variants, "pip") and shown.if_causal[0] in variants):
        return []
    huge = ranked_variants(variants[(variants["pip"] >= LIKELY) & (variants[shown.if_causal[0]] > HUGE_ODDS_RATIO)])
    if huge.empty:
        return []
    return [
        f"The model's {shown.effect.lower()}s end at about 3,000, so those of "
        f"{listed(list(variant_names(huge)), 'variant')}, and any penetrance from them, may be far too low."
    ]


def _outside(result: Results) -> list[str]:
    strong = beyond_the_model(result).drop_duplicates("variant_id")
    if strong.empty:
        return []
    best = strong.head(1)
    return [
        f"Outside the model, which takes only rare and well-called variants, p is below {GENOME_WIDE_TEXT} for "
        f"{counted(len(strong), 'variant')}. The first is {_named(best)} (p: {rounded_p(best['neg_log10_p'].item())})."
    ]


def adjustments(result: Results) -> list[str]:
    """Return sentences on relatives and the background, and on any variants conditioned on or common signals."""
    sentences = confounding(result)
    if named := result.info["options"].get("condition_on"):
        sentences.append(f"All tests and models are conditional on {listed(named, 'variant')}.")
    if has_values(result.genes, "adjusted_for"):
        genes = ranked_genes(result.genes).dropna(subset="adjusted_for")["gene"].tolist()
        sentences.append(
            f"In {listed(genes)}, the model is adjusted for common signals nearby, and the p-values are not. "
            "The signals are under adjusted_for in genes.tsv."
        )
    return sentences


def contribution(weights: Sequence[Mapping[str, Any]]) -> str:
    """Return which scores raise a variant's prior, which lower it, and which have no clear weight."""
    groups: dict[str, list[str]] = {"Raising the prior": [], "Lowering the prior": [], "No clear weight": []}
    for weight in weights:
        side = 0 if weight["lower"] > 0 else 1 if weight["upper"] < 0 else 2
        list(groups.values())[side].append(score_label(weight["score"]))
    return " ".join(f"{title}: {listed(names, 'score')}." for title, names in groups.items() if names)


def _likely_genes(genes: pd.DataFrame, implicated: pd.DataFrame) -> str:
    is_likely = implicated["probability"] >= LIKELY
    likely, possible = implicated["gene"][is_likely].tolist(), implicated["gene"][~is_likely].tolist()
    first = f"No gene reaches a probability of {LIKELY} of affecting the trait."
    if likely:
        first = f"Rare variants in {joined(likely)} are likely to affect the trait (probability {LIKELY} or more)."
    if possible:
        return f"{first} The probability is from 0.5 to {LIKELY} for {joined(possible)}."
    if likely:
        return first
    best = genes.nlargest(1, "probability").iloc[0]
    return f"{first} The highest is {best['gene']}, at {rounded(best['probability'], 'probability')}."


def _significant_genes(genes: pd.DataFrame, fdr: float) -> str:
    found = genes.loc[genes["q"] <= fdr, "gene"].tolist()
    return f"At a false discovery rate of {100 * fdr:g}%, the set tests find {joined(found or ['no gene'])}."


def _discovered_variants(result: Results) -> str:
    number, fdr = result.variants["variant_id"][discovered(result)].nunique(), result.fdr
    found = counted(number, "variant") if number else "no variant"
    return f"At a Bayesian false discovery rate of {100 * fdr:g}%, the model finds {found}."


def _likely_variants(pips: pd.Series, best: pd.DataFrame) -> str:
    likely, possible = int((pips >= LIKELY).sum()), int(pips.between(0.5, LIKELY, inclusive="left").sum())
    first = f"The first is {_named(best)} ({rounded(best['pip'].item(), 'probability')})."
    if not likely + possible:
        return f"No variant is more likely to be causal than not. {first}"
    return (
        f"The probability of being causal is {LIKELY} or more for {counted(likely, 'variant')}, "
        f"and from 0.5 to {LIKELY} for {counted(possible, 'variant')}. {first}"
    )
