"""The page's tables: which columns each holds, and which of those it shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.series import has_values
from hiervar.core.known_scores import DOMAIN, DOMAIN_SPAN, score_label
from hiervar.core.posterior_effects import discovered, with_effect_if_causal
from hiervar.core.result_columns import DISPLAYS, EXCLUDED, GENES, HOMOZYGOUS_RISKS, MASKS, RISKS, VARIANTS, Column
from hiervar.core.results import (
    Results,
    beyond_the_model,
    implicated_genes,
    ranked_genes,
    recessive_genes,
    variant_names,
)
from hiervar.core.variant_keys import NO_CHROMOSOME, genome_order
from hiervar.plots.style import has_position
from hiervar.report.cells import (
    Cells,
    input_cells,
    interval_cells,
    number_cells,
    p_cells,
    relabelled,
    text_cells,
    written_cells,
)
from hiervar.report.cohorts import carrier_columns, for_trait, mask_columns
from hiervar.report.findings import LIKELY, clear_directions, clear_mechanisms
from hiervar.report.inheritance import for_one_allele, homozygote_columns, shows_two_alleles
from hiervar.report.top_rows import ShownTable

FIRST_ROWS = 15  # the rows that need no JavaScript
SHOWN_SCORES, HELD_SCORES = 4, 30
WIDEST_IN_PRINT = 24  # characters; longer text wraps

# The scripts know a user's columns by these prefixes, which also keep their names apart from ours.
SCORE, CARRIED = "score:", "carried:"
_INTERVAL = Column(
    "95% interval", "number", "The 95% interval of the effect before it. An end of ∞, or a ratio's of 0.00, is open."
)
_MECHANISM = Column(
    "Mechanism", "text", f"How the gene acts, if it and the gene have probabilities of {LIKELY} or more."
)
_OUTSIDE = Column("Outside the model", "text", "Strongly associated, but too common or poorly called to model.")
_GRADED = "The input gave a category. This is a typical score for that category, and no measurement."
_LOCATION = Column("Location", "text", "From the gene's first variant to its last. It sorts in genome order.")
_DOMAINS = {
    DOMAIN: Column("Domain", "text", "The protein domain that holds the variant."),
    DOMAIN_SPAN: Column("Domain's span", "text", "Its first and last residue or base."),
}
_ROWS = Column("All variants", "count", "The gene's variants in the full table, rare and common.")
_GENE_MARK = Column("Finding", "text", "Implicated: more likely to matter than not, or else found by the set tests.")
_VARIANT_MARK = Column(
    "Finding", "text", "Discovery: on the list at the false discovery rate. Common: tested, but not in the model."
)


@dataclass(frozen=True)
class PageTable:
    """Rows, strongest first. The columns that are not `shown` serve the search and the views."""

    size: int
    columns: dict[str, Cells]
    shown: list[str]

    @property
    def headings(self) -> list[Column]:
        return [self.columns[name].column for name in self.shown]

    @property
    def first_rows(self) -> list[list[str]]:
        return [[self.columns[name].text(row) for name in self.shown] for row in range(min(self.size, FIRST_ROWS))]

    @property
    def characters(self) -> int:
        """The width of a row with its padding, from which print takes its size of type."""
        shown = (self.columns[name] for name in self.shown)
        longest = (max(map(len, [*cells.texts, *cells.column.label.split()]), default=0) for cells in shown)
        return sum(min(length, WIDEST_IN_PRINT) + 2 for length in longest)

    def packed(self) -> dict[str, Any]:
        columns = {name: cells.packed() for name, cells in self.columns.items()}
        return {"size": self.size, "columns": columns, "shown": self.shown}


def with_all_answers(fit: Results) -> Results:
    """Add what a fit from Python, or one saved earlier, may hold only in its posterior or its probabilities."""
    return replace(fit, variants=with_effect_if_causal(fit).assign(discovered=discovered(fit)))


def variant_table(fit: Results, rows: pd.DataFrame) -> PageTable:
    """Return these rows of the variants."""
    display, rows = DISPLAYS[fit.family], for_one_allele(rows, fit.family)
    story = ["maf", "prior", "pip_before_carriers", "log10_bf_risk", "protein_position", "credible_set"]
    measure = "pip" if has_values(rows, "pip") else "z"
    carriers, tests = carrier_columns(display, rows), ["p", "p_adjusted", "p_heterogeneity"]
    declared = for_trait(VARIANTS, fit.family)
    columns = _declared(rows, ["gene", "consequence", measure, *carriers, *tests], declared)
    columns |= _declared(rows, story, VARIANTS) | _variant_names(rows, ["protein_change", "id", "variant_id"])
    columns |= _effect(rows, display.if_causal, VARIANTS) | _variant_marks(fit, rows)
    two_alleles = {f"homozygous_{part}": cells for part, cells in _effect(rows, display.homozygous, VARIANTS).items()}
    two_alleles |= _declared(rows, homozygote_columns(rows), declared)
    columns |= two_alleles
    if measure == "z" and "effect" in columns:  # under such a prior every variant has an effect
        column = Column(display.effect, "number", "The posterior median.")
        columns["effect"] = replace(columns["effect"], column=column)
    if has_values(rows, "effect_allele"):
        is_reference = rows["effect_allele"] != rows["alt"]  # only this needs saying
        columns |= _declared(rows.loc[:, ["effect_allele"]].where(is_reference, axis=0), ["effect_allele"], VARIANTS)
    has_domains = DOMAIN in rows and not pd.api.types.is_numeric_dtype(rows[DOMAIN])  # or it is a score like any other
    domains = _DOMAINS if has_domains else {}
    scores = [name for name in fit.info["scores"] if name not in VARIANTS | domains][:HELD_SCORES]
    score_columns = _users(rows, scores, SCORE, "A score from the input.")
    graded = {SCORE + name for name in fit.info.get("graded_scores", [])}
    score_columns = {name: _as_typical(cells) if name in graded else cells for name, cells in score_columns.items()}
    carried = _users(rows, fit.info.get("carried", []), CARRIED, "Carried from the input; the model did not use it.")
    columns |= score_columns | carried | _declared(rows, domains, domains)
    names = ["gene", "protein_change", "variant_id", "id", "mark", measure, "effect", "interval", *carriers]
    names += list(two_alleles) * shows_two_alleles(rows, fit.family)
    names += [*tests, "prior", "consequence", *list(score_columns)[:SHOWN_SCORES], *carried]
    return _table(rows, columns, names)


def gene_table(fit: Results, count: int) -> PageTable:
    """Return the strongest genes."""
    display, rows = DISPLAYS[fit.family], ranked_genes(fit.genes).head(count)
    rows = rows.assign(mechanism=clear_mechanisms(rows), direction=clear_directions(rows))
    declared = for_trait(GENES, fit.family) | mask_columns(fit) | {"mechanism": _MECHANISM}
    evidence = ["probability", "log10_bf", "p", "p_adjusted", "q", "n_variants", "top_mask"]
    evidence += carrier_columns(display, rows)
    story = ["gene_prior", "mechanism", "mechanism_probability", "direction", "driven_by", "adjusted_for"]
    story += ["probability_recessive"] * bool(implicated_genes(fit)["gene"].isin(recessive_genes(fit)).any())
    columns = _declared(rows, ["gene", *evidence, "p_heterogeneity", *story], declared)
    columns |= _effect(rows, display.set_effect, declared)
    implicated = rows["gene"].isin(implicated_genes(fit)["gene"])
    if implicated.any():
        columns["mark"] = text_cells(_GENE_MARK, implicated.map({True: "implicated"}))
    columns |= _gene_extents(fit.variants, rows["gene"])
    names = [
        "gene",
        "mark",
        *evidence,
        "effect",
        "interval",
        "p_heterogeneity",
        "mechanism",
        "probability_recessive",
        "adjusted_for",
        "location",
    ]
    return _table(rows, columns, names)


def mask_table(fit: Results, count: int) -> PageTable:
    """Return the masks that hold a variant, for as many of the strongest genes as this many rows allow."""
    display, genes = DISPLAYS[fit.family], pd.Index(ranked_genes(fit.genes)["gene"])
    rows = fit.masks[fit.masks.reindex(columns=["n_variants"])["n_variants"] != 0]
    places = genes.get_indexer(rows["gene"])
    if len(rows) > count:
        rows = rows[places < np.partition(places, count)[count]]
    counts = carrier_columns(display, rows) or ["mac"]
    names = ["mask", "n_variants", *counts, "effect", "interval", "p", "p_heterogeneity"]
    if has_values(rows, "p_recessive"):
        names += [*([name for name in rows if name.endswith("_biallelic")] or ["biallelic"]), "p_recessive"]
    declared = for_trait(MASKS, fit.family) | mask_columns(fit)
    columns = _declared(rows, ["gene", *names], declared) | _effect(rows, display.set_effect, declared)
    return _table(rows, columns, names)


def risk_table(fit: Results, rows: pd.DataFrame) -> PageTable:
    """Return these variants' odds ratios from carriers alone, and the answers that were asked for."""
    risks = RISKS | (HOMOZYGOUS_RISKS if shows_two_alleles(rows, fit.family) else {})
    rows = for_one_allele(rows, fit.family)
    columns = _declared(rows, ["gene", "probability_above"], VARIANTS) | _variant_names(
        rows, ["protein_change", "variant_id"]
    )
    if "probability_above" in columns and (threshold := fit.info["options"].get("odds_ratio_above")):
        columns["probability_above"] = relabelled(columns["probability_above"], f"P(OR > {threshold:g})")
    names = ["gene", "protein_change", "variant_id"]
    for name in ("carrier_or", *(risk for risk in risks if f"{risk}_lower" in risks)):
        estimate = _effect(rows, (name, f"{name}_lower", f"{name}_upper"), VARIANTS)
        columns |= {f"{name}_{part}": cells for part, cells in estimate.items()}
        names += [f"{name}_effect", f"{name}_interval"]
    return _table(rows, columns, [*names, "probability_above"])


def exclusion_list(fit: Results, count: int) -> PageTable:
    """Return the first genes and variants that were left out, for the search. People's ids stay out of the page."""
    rows = pd.concat([fit.excluded[fit.excluded["kind"] == kind].head(count) for kind in ("gene", "variant")])
    return _table(rows, _declared(rows, EXCLUDED, EXCLUDED), [])


def reason_table(fit: Results, count: int) -> PageTable:
    """Return the commonest reasons for leaving something out."""
    rows = fit.excluded.value_counts(["kind", "reason"]).head(count).reset_index()
    declared = {**EXCLUDED, "count": Column("Number", "count", "How many were left out for this reason.")}
    return _table(rows, _declared(rows, declared, declared), ["kind", "reason", "count"])


def weight_table(fit: Results) -> PageTable:
    """Return the scores' weights."""
    rows = pd.DataFrame(fit.prior["score_weights"], columns=["score", "mean", "lower", "upper"])
    rows["score"] = rows["score"].map(score_label)
    weight = Column("Weight", "number", "The posterior mean of the score's weight.")
    declared = {"score": Column("Score", "text", "The score or class."), **dict.fromkeys(rows.columns[1:], weight)}
    columns = _declared(rows, ["score"], declared) | _effect(rows, ("mean", "lower", "upper"), declared)
    return _table(rows, columns, ["score", "effect", "interval"])


def written_table(table: ShownTable) -> PageTable:
    """Return a table that the terminal shows too."""
    columns = {str(k): written_cells(column, [row[k] for row in table.rows]) for k, column in enumerate(table.columns)}
    return PageTable(len(table.rows), columns, list(columns))


def _table(rows: pd.DataFrame, columns: dict[str, Cells], shown: Sequence[str]) -> PageTable:
    return PageTable(len(rows), columns, [name for name in shown if name in columns])


def _declared(rows: pd.DataFrame, names: Iterable[str], declared: Mapping[str, Column]) -> dict[str, Cells]:
    """Return those of the named columns that have values."""
    columns = {}
    for name in (name for name in names if has_values(rows, name)):
        if name == "p":
            columns[name] = p_cells(declared[name], rows["neg_log10_p"])
        elif declared[name].kind == "text":
            columns[name] = text_cells(declared[name], rows[name])
        else:
            columns[name] = number_cells(declared[name], rows[name])
    return columns


def _users(rows: pd.DataFrame, names: Iterable[str], prefix: str, meaning: str) -> dict[str, Cells]:
    """Return those of the named columns from the input that have values."""
    present = [name for name in names if has_values(rows, name)]
    return {prefix + name: input_cells(Column(score_label(name), "text", meaning), rows[name]) for name in present}


def _effect(rows: pd.DataFrame, names: tuple[str, str, str], declared: Mapping[str, Column]) -> dict[str, Cells]:
    """Return an estimate as `effect`, and its two limits as `interval`."""
    if not all(has_values(rows, name) for name in names):
        return {}
    estimate, lower, upper = (number_cells(declared[name], rows[name]) for name in names)
    return {"effect": estimate, "interval": interval_cells(_INTERVAL, lower, upper)}


def _as_typical(cells: Cells) -> Cells:
    """Mark the heading and each value of a score that came as categories, since either may be copied alone."""
    column = cells.column._replace(label=f"{cells.column.label} (from a category)", meaning=_GRADED)
    return replace(cells, column=column, texts=[f"≈{text}" for text in cells.texts])


def _variant_names(rows: pd.DataFrame, names: Sequence[str]) -> dict[str, Cells]:
    """Return these columns, of which the first that is filled is a variant's name, with any mark of its allele.

    Ids sort in genome order, and protein changes by their residue.
    """
    orders = {"variant_id": _genome_ranks(rows), "protein_change": rows.get("protein_position")}
    marked = variant_names(rows.filter([*names, "effect_allele", "ref"]))
    columns, is_named = {}, np.zeros(len(rows), bool)
    for name in (name for name in names if has_values(rows, name)):
        is_filled = rows[name].notna().to_numpy()
        texts = rows[name].astype("str").mask(is_filled & ~is_named, marked)
        columns[name] = text_cells(VARIANTS[name], texts, orders.get(name))
        is_named |= is_filled
    return columns


def _variant_marks(fit: Results, rows: pd.DataFrame) -> dict[str, Cells]:
    known = rows.reindex(columns=["discovered", "maf", "z"])
    marks = pd.Series(index=rows.index, dtype="str")
    marks = marks.mask(known["z"].isna() & (known["maf"] > fit.info["options"].get("max_maf", 1)), "common")
    marks = marks.mask(known["discovered"].eq(True).fillna(False), "discovery")
    columns = {"mark": text_cells(_VARIANT_MARK, marks, marks != "discovery")} if marks.count() else {}
    is_outside = known["z"].isna() & rows["variant_id"].isin(beyond_the_model(fit)["variant_id"])
    if is_outside.any():
        columns["outside"] = text_cells(_OUTSIDE, is_outside.map({True: "yes"}))
    return columns


def _gene_extents(variants: pd.DataFrame, genes: pd.Series) -> dict[str, Cells]:
    by_gene = variants.reindex(columns=["gene", "chrom", "pos"]).groupby("gene", sort=False)
    spans = by_gene.agg(chrom=("chrom", "first"), pos=("pos", "min"), end=("pos", "max"), rows=("pos", "size"))
    spans = spans.reindex(genes)
    columns = {"rows": number_cells(_ROWS, spans["rows"].fillna(0))}
    placed = has_position(spans)
    if placed.any():
        start, end = (spans[name].map("{:,.0f}".format) for name in ("pos", "end"))
        locations = spans["chrom"].astype("str") + ":" + start + "-" + end
        columns["location"] = text_cells(_LOCATION, locations.where(placed), _genome_ranks(spans))
    return columns


def _genome_ranks(rows: pd.DataFrame) -> Ints:
    sites = rows.reindex(columns=["chrom", "pos", "ref", "alt"])
    sites = sites.assign(chrom=sites["chrom"].astype("str").fillna(NO_CHROMOSOME), pos=sites["pos"].astype(float))
    return np.argsort(genome_order(sites))
