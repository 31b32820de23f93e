"""Short tables of the top genes and variants, with their numbers rounded for reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

import pandas as pd

from hiervar.base.series import has_values
from hiervar.base.text import Kind, rounded, rounded_p
from hiervar.core.posterior_effects import discovered, with_effect_if_causal
from hiervar.core.result_columns import DISPLAYS, GENES, VARIANTS, Column, covariates_of
from hiervar.core.results import (
    Results,
    beyond_the_model,
    implicated_genes,
    ranked_genes,
    ranked_variants,
    variant_names,
)
from hiervar.report.cohorts import carrier_columns, disagreements, for_trait, mask_columns
from hiervar.report.findings import clear_mechanisms, drivers
from hiervar.report.inheritance import for_one_allele, recessive_notes, shows_two_alleles

MOST_MEMBERS, LEADING = 6, 3
_COHORT_COLUMNS = {
    "name": Column("Cohort", "text", "The cohort or stratum."),
    "kind": Column("Input", "text", "What it gave: an evidence file, summary statistics or counts."),
    "people": Column("People", "count", "The people in it."),
    "cases": Column("Cases", "count", "Those who are cases."),
    "controls": Column("Controls", "count", "Those who are controls."),
    "covariates": Column("Covariates", "text", "What it was adjusted for."),
}


@dataclass(frozen=True)
class ShownTable:
    """Columns, and rows of text under them."""

    columns: list[Column]
    rows: list[list[str]]


def top_genes(result: Results, count: int) -> ShownTable:
    """Return the strongest genes, in a table that fits a terminal."""
    names = ["gene", "n_variants", "gene_prior", "probability", "log10_bf", "p", "q"]
    return _table(ranked_genes(result.genes).head(count), names, GENES)


def gene_table(result: Results) -> ShownTable:
    """Return a paper's first table: the genes that the model or the set tests find, or else the strongest one."""
    genes, shown = ranked_genes(result.genes), DISPLAYS[result.family]
    fdr = result.fdr
    found = genes["gene"].isin(implicated_genes(result)["gene"]) | (genes.reindex(columns=["q"])["q"] <= fdr)
    table = (genes[found] if found.any() else genes.head(1)).copy()
    declared = {name: GENES[name] for name in ("gene", "top_mask")}
    if has_values(table, shown.set_effect[0]):
        columns = for_trait(GENES | mask_columns(result), result.family)
        people = {"carriers": "people", "case_carriers": "cases", "control_carriers": "controls"}
        for name in carrier_columns(shown, table):
            size = cast(dict[str, int], result.info)[people[name]]
            table[name] = [_with_share(carriers, size) for carriers in table[name]]
            declared[name] = Column(f"{columns[name].label} (% of {size:,})", "text", columns[name].meaning)
        effect = columns[shown.set_effect[0]]
        table["effect"] = [_with_interval(*values) for values in table[list(shown.set_effect)].to_numpy()]
        declared["effect"] = Column(f"{effect.label} (95% CI)", "text", effect.meaning)
    table["mechanism"] = clear_mechanisms(table)
    declared["p"] = GENES["p"]._replace(label="Gene p")  # which is no test of the effect beside it
    declared |= {name: GENES[name] for name in ("q", "p_heterogeneity", "probability", "mechanism")}
    if has_values(result.variants, "pip"):
        own = result.variants["gene"].isin(table["gene"])
        variants = ranked_variants(result.variants[own].dropna(subset="pip"))
        table["listed"] = table["gene"].map(discovered(result)[own].groupby(result.variants["gene"][own]).sum())
        leading = {gene: _with_probabilities(rows.head(LEADING)) for gene, rows in variants.groupby("gene")}
        table["leading"] = table["gene"].map(leading)
        declared["listed"] = Column(f"Variants at {100 * fdr:g}% FDR", "count", "Its variants among the discoveries.")
        declared["leading"] = Column("Leading variants (PIP)", "text", "Its variants most likely to be causal.")
    table["note"] = _notes(result, table)
    declared["note"] = Column("Note", "text", "What the row's other figures do not show.")
    return _table(table, list(declared), declared)


def _notes(result: Results, genes: pd.DataFrame) -> pd.Series:
    """Name the one variant that a gene rests on, its strongest variant outside the model, and any disagreement."""
    notes: dict[str, list[str]] = {gene: [] for gene in genes["gene"]}
    for gene, name in drivers(result, genes).items():
        notes[str(gene)].append(f"The evidence rests on {name}.")
    for gene, note in recessive_notes(result).items():
        notes[str(gene)].append(f"Recessive ({note}).")
    for gene in disagreements(result)[0]["gene"]:
        notes[gene].append("The cohorts disagree.")
    outside = beyond_the_model(result).drop_duplicates("gene")
    for gene, name, log_p in zip(outside["gene"], variant_names(outside), outside["neg_log10_p"], strict=True):
        notes.get(gene, []).append(f"Too common or poorly called to model: {name} (p: {rounded_p(log_p)}).")
    return genes["gene"].map({gene: " ".join(said) for gene, said in notes.items() if said})


def _with_share(carriers: float, people: int) -> str:
    return "" if pd.isna(carriers) else f"{carriers:,.0f} ({rounded(carriers / max(people, 1), 'percentage')})"


def _with_interval(effect: float, lower: float, upper: float) -> str:
    text = "" if pd.isna(effect) else f"{rounded(effect)} ({rounded(lower)} to {rounded(upper)})"
    return text.replace("-", "\N{MINUS SIGN}")  # after a hyphen, a spreadsheet would see a formula


def top_variants(result: Results, count: int) -> ShownTable:
    """Return the strongest variants, in a table that fits a terminal."""
    top, shown = ranked_variants(with_effect_if_causal(result), count), DISPLAYS[result.family]
    measure = "pip" if has_values(top, "pip") else "z"
    names = ["variant_id", "gene", *carrier_columns(shown, top), measure, shown.if_causal[0]]
    names += [*shown.homozygous[:1] * shows_two_alleles(top, result.family), "p"]
    top = for_one_allele(top, result.family)
    declared, two = for_trait(VARIANTS, result.family), VARIANTS[shown.homozygous[0]]
    declared[shown.homozygous[0]] = two._replace(label=two.label.replace(" alleles", "\nalleles"))
    if measure == "z":  # under such a prior every variant has an effect
        effect = VARIANTS[shown.if_causal[0]]
        declared[shown.if_causal[0]] = effect._replace(label=effect.label.removesuffix(" if causal"))
    return _table(top.assign(variant_id=variant_names(top)), names, declared)


def cohort_table(result: Results) -> ShownTable:
    """Return the cohorts or strata, if there are several."""
    each = result.info.get("cohorts", [])
    rows = pd.DataFrame(each if len(each) > 1 else [], columns=["name", "kind", "people", "cases"])
    rows["controls"] = rows["people"] - rows["cases"].astype(float)
    rows["covariates"] = [", ".join(covariates_of(cohort)) or "none" for cohort in each[: len(rows)]]
    return _table(rows, list(_COHORT_COLUMNS), _COHORT_COLUMNS)


def credible_sets(result: Results, count: int) -> ShownTable:
    """Return the credible sets, in the order of their strongest members."""
    columns = [
        VARIANTS["credible_set"],
        Column("Size", "count", "The number of variants in the set."),
        Column("Variants (PIP)", "text", "The most probable members, each with its probability of being causal."),
    ]
    if not has_values(result.variants, "credible_set"):
        return ShownTable(columns, [])
    sets = ranked_variants(result.variants.dropna(subset="credible_set")).groupby("credible_set", sort=False)
    rows = [[str(name), rounded(len(members), "count"), _members(members)] for name, members in islice(sets, count)]
    return ShownTable(columns, rows)


def _members(members: pd.DataFrame) -> str:
    text = _with_probabilities(members.head(MOST_MEMBERS))
    return text if len(members) <= MOST_MEMBERS else f"{text} and {len(members) - MOST_MEMBERS:,} more"


def _with_probabilities(variants: pd.DataFrame) -> str:
    pairs = zip(variant_names(variants), variants["pip"], strict=True)
    return ", ".join(f"{name} ({rounded(pip, 'probability')})" for name, pip in pairs)


def _table(table: pd.DataFrame, names: Sequence[str], declared: Mapping[str, Column]) -> ShownTable:
    shown = {name: declared[name] for name in names if has_values(table, name)}
    rows = [[_cell(row, name, column.kind) for name, column in shown.items()] for row in table.to_dict("records")]
    return ShownTable(list(shown.values()), rows)


def _cell(row: Mapping[str, Any], name: str, kind: Kind) -> str:
    return rounded_p(row["neg_log10_p"]) if name == "p" else rounded(row[name], kind)
