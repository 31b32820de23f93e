"""Short tables of the top genes and variants, with their numbers rounded for reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any, cast

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from hiervar.base.series import has_values
from hiervar.base.text import Kind, rounded, rounded_p, visible
from hiervar.core.known_scores import score_label
from hiervar.core.posterior_effects import discoveries, with_effect_if_causal
from hiervar.core.result_columns import DEFAULT_FDR, DISPLAYS, GENES, RISKS, VARIANTS, Column
from hiervar.core.results import Results, implicated_genes, ranked_genes, ranked_variants, variant_names
from hiervar.report.findings import clear_mechanisms

_ODDS_RATIO = Column("OR", "number", "Odds ratio: the exponential of the mean log odds ratio, causal or not.")
MOST_MEMBERS, MOST_SCORES, LEADING = 6, 8, 3

FIRST_ROWS = 15
MOST_BYTES = 2_500_000
LONGEST_CELL = 200  # an indel's id can run to thousands of bases


@dataclass(frozen=True)
class ShownTable:
    """Columns, and rows of text under them. `values` holds what the text was rounded from, for sorting."""

    columns: list[Column]
    rows: list[list[str]]
    values: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False)


def top_genes(result: Results, count: int, *, detailed: bool = False) -> ShownTable:
    """Return the strongest genes. Without the details, the table fits a terminal."""
    names = ["gene", "n_variants", "gene_prior", "probability", "log10_bf", "p", "q"]
    if detailed:
        names += ["direction", "mechanism", "mechanism_probability", "driven_by", "adjusted_for"]
    return _table(ranked_genes(result.genes).head(count), names, GENES)


def gene_table(result: Results) -> ShownTable:
    """Return a paper's first table: the genes that the model or the set tests find, or else the strongest one."""
    genes, shown = ranked_genes(result.genes), DISPLAYS[result.family]
    fdr = result.info["options"].get("fdr", DEFAULT_FDR)
    found = genes["gene"].isin(implicated_genes(result)["gene"]) | (genes.reindex(columns=["q"])["q"] <= fdr)
    table = (genes[found] if found.any() else genes.head(1)).copy()
    declared = {name: GENES[name] for name in ("gene", "top_mask")}
    if has_values(table, shown.set_effect[0]):
        people = {"carriers": "people", "case_carriers": "cases", "control_carriers": "controls"}
        for name in shown.carriers:
            size = cast(dict[str, int], result.info)[people[name]]
            table[name] = [_with_share(carriers, size) for carriers in table[name]]
            declared[name] = Column(f"{GENES[name].label} (% of {size:,})", "text", GENES[name].meaning)
        effect = GENES[shown.set_effect[0]]
        table["effect"] = [_with_interval(*values) for values in table[list(shown.set_effect)].to_numpy()]
        declared["effect"] = Column(f"{effect.label} (95% CI)", "text", effect.meaning)
    table["mechanism"] = clear_mechanisms(table)
    declared |= {name: GENES[name] for name in ("p", "q", "probability", "mechanism")}
    if has_values(result.variants, "pip"):
        marks = result.variants.get("discovered")  # which spare an exome a second of grouping
        listed = (discoveries(result.variants, fdr) if marks is None else result.variants[marks])["variant_id"]
        variants = ranked_variants(result.variants[result.variants["gene"].isin(table["gene"])].dropna(subset="pip"))
        table["listed"] = table["gene"].map(variants["variant_id"].isin(listed).groupby(variants["gene"]).sum())
        leading = {gene: _with_probabilities(rows.head(LEADING)) for gene, rows in variants.groupby("gene")}
        table["leading"] = table["gene"].map(leading)
        declared["listed"] = Column(f"Variants at {100 * fdr:g}% FDR", "count", "Its variants among the discoveries.")
        declared["leading"] = Column("Leading variants (PIP)", "text", "Its variants most likely to be causal.")
    return _table(table, list(declared), declared)


def _with_share(carriers: float, people: int) -> str:
    return "" if pd.isna(carriers) else f"{carriers:,.0f} ({rounded(carriers / people, 'percentage')})"


def _with_interval(effect: float, lower: float, upper: float) -> str:
    return "" if pd.isna(effect) else f"{rounded(effect)} ({rounded(lower)} to {rounded(upper)})"


def top_variants(result: Results, count: int, *, detailed: bool = False) -> ShownTable:
    """Return the strongest variants. Without the details, the table fits a terminal."""
    top = ranked_variants(with_effect_if_causal(result), count)
    if "log_or" in top:
        top = top.assign(odds_ratio=np.exp(top["log_or"]))
    own_scores = [name for name in result.info["scores"] if name not in VARIANTS]
    scores = {name: _score_column(name, top[name]) for name in own_scores[:MOST_SCORES]}
    carriers = DISPLAYS[result.family].carriers
    measure = "pip" if has_values(top, "pip") else "z"
    if detailed:
        effects = ["odds_ratio", "or_lower", "or_upper", "beta", "beta_lower", "beta_upper"]
        names = [measure, "prior", *carriers, *effects, "p", "consequence", *scores, "credible_set"]
    else:
        names = [*carriers, measure, DISPLAYS[result.family].if_causal[0], "p"]
        return _table(top.assign(variant_id=variant_names(top)), ["variant_id", "gene", *names], VARIANTS)
    return _table(top, ["variant_id", "gene", *names], {**scores, **VARIANTS, "odds_ratio": _ODDS_RATIO})


def top_risks(result: Results, count: int) -> ShownTable:
    """Return the strongest variants' odds ratios from carriers alone, and the answers that were asked for."""
    names = ["variant_id", "gene", "carrier_or", "carrier_or_lower", "carrier_or_upper", "probability_above", *RISKS]
    declared = dict(VARIANTS)
    if threshold := result.info["options"].get("odds_ratio_above"):
        declared["probability_above"] = declared["probability_above"]._replace(label=f"P(OR > {threshold:g})")
    return _table(ranked_variants(result.variants, count), names, declared)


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


def _score_column(name: str, values: pd.Series) -> Column:
    kind: Kind = "number" if pd.api.types.is_numeric_dtype(values) else "text"
    return Column(score_label(name), kind, "A score from the input.")


def _table(table: pd.DataFrame, names: Sequence[str], declared: Mapping[str, Column]) -> ShownTable:
    shown = {name: declared[name] for name in names if has_values(table, name)}
    rows = [[_cell(row, name, column.kind) for name, column in shown.items()] for row in table.to_dict("records")]
    values = table[list(shown)]
    if "p" in shown:
        values = values.assign(p=-table["neg_log10_p"])
    return ShownTable(list(shown.values()), rows, values)


def _cell(row: Mapping[str, Any], name: str, kind: Kind) -> str:
    return rounded_p(row["neg_log10_p"]) if name == "p" else rounded(row[name], kind)


@dataclass(frozen=True)
class Browsable:
    """The rows shown at first, and as `data` the JSON of the `kept` rows out of the file's `total`.

    `data` has no angle brackets, so it can go into a script element as it is.
    """

    columns: list[Column]
    first_rows: list[list[str]]
    data: str
    kept: int
    total: int


def browsable(table: ShownTable, total: int) -> Browsable:
    """Pack as many of the table's first rows as fit in `MOST_BYTES`, each with its rank in every column."""
    rows = [[_clipped(visible(cell)) for cell in row] for row in table.rows]
    ranks = table.values.rank(method="dense").fillna(0).to_numpy(int).tolist()
    packed = [htmlsafe_json_dumps(pair, separators=(",", ":")) for pair in zip(rows, ranks, strict=True)]
    kept = sum(size <= MOST_BYTES for size in accumulate(map(len, packed)))
    return Browsable(table.columns, rows[:FIRST_ROWS], f"[{','.join(packed[:kept])}]", kept, total)


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
