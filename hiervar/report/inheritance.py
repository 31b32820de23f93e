"""What was found about recessive genes, homozygotes and hemizygotes, in words and in columns."""

import math

import pandas as pd

from hiervar.base.series import has_values
from hiervar.base.text import counted, rounded
from hiervar.core.biallelic import SINGLE_COPY
from hiervar.core.posterior_effects import discovered
from hiervar.core.result_columns import DISPLAYS, RISKS
from hiervar.core.results import Results, implicated_genes, ranked_variants, recessive_genes, variant_names
from hiervar.report.phrases import joined

MOST_NAMED = 5
_PEOPLE = {"case_": "case", "control_": "control"}


def for_one_allele(variants: pd.DataFrame, family: str) -> pd.DataFrame:
    """Empty the main effects where nobody is heterozygous, so that each column of a table is of one genotype."""
    columns = variants.columns.intersection([*DISPLAYS[family].if_causal, *RISKS])
    two = variants.reindex(columns=["genotype"])["genotype"].isin(["hemizygous", "homozygous"])
    return variants.assign(**{name: variants[name].mask(two) for name in columns})


def shows_two_alleles(variants: pd.DataFrame, family: str) -> bool:
    """Tell whether a table needs columns for two alleles: a likely variant has that genotype, or most rows do."""
    pip, effect = (variants.reindex(columns=[name])[name] for name in ("pip", DISPLAYS[family].homozygous[0]))
    return bool((effect.notna() & (pip >= 0.5)).any() or effect.notna().mean() > 0.25)


def homozygote_columns(variants: pd.DataFrame) -> list[str]:
    by_group = [name for name in variants if name.endswith("_homozygotes")]
    return by_group or ["homozygotes"]


def recessive_notes(result: Results) -> pd.Series:
    """Return, by gene, who has two alleles in each implicated gene that is probably recessive."""
    genes = implicated_genes(result)
    genes = genes[genes["gene"].isin(recessive_genes(result))]
    if genes.empty:
        return pd.Series(dtype="str")
    masks = result.masks[result.masks["gene"].isin(genes["gene"])].sort_values("p_recessive", kind="stable")
    rows = genes.reindex(columns=["gene", "probability_recessive", "founders"]).merge(masks.drop_duplicates("gene"))
    on_x = set(result.variants["gene"][result.variants["chrom"].isin(["X"])].unique())
    return pd.Series({row["gene"]: _note(row, row["gene"] in on_x) for _, row in rows.iterrows()}, dtype="str")


def _note(gene: pd.Series, on_x: bool) -> str:
    genotype = "X-linked; hemizygous or biallelic for rare alleles" if on_x else "two rare alleles"
    parts = [
        f"probability {rounded(gene['probability_recessive'], 'probability')}",
        f"{genotype} in {_people(gene, 'biallelic')} under the mask {gene['mask']}",
    ]
    if pd.notna(gene["founders"]):
        parts.append(f"in others, one allele is probably the commoner {' or '.join(gene['founders'].split(','))}")
    return "; ".join(parts)


def inheritance_findings(result: Results) -> list[str]:
    sentences, notes = [], recessive_notes(result)
    if len(notes):
        named = [f"{gene} ({note})" if len(notes) <= 2 else str(gene) for gene, note in notes.items()]
        sentences.append(f"Probably recessive, with no effect in heterozygotes: {joined(named)}.")
    variants = result.variants
    if has_values(variants, "pip") and "homozygotes" in variants:
        several = variants["homozygotes"] > 1
        rows = variants[several & ~variants["chrom"].isin(SINGLE_COPY) & discovered(result)]
        rows = ranked_variants(rows[~rows["gene"].isin(notes.index)].nlargest(MOST_NAMED, "homozygotes"))
        named = [
            f"{name} in {row['gene']} ({_people(row, 'homozygotes')})"
            for name, (_, row) in zip(variant_names(rows), rows.iterrows(), strict=True)
        ]
        if named:
            sentences.append(f"Listed variants with homozygotes include {joined(named)}.")
    return sentences


def inheritance_methods(fit: Results) -> list[str]:
    if "p_recessive" not in fit.masks or not fit.masks["biallelic"].any():
        return []
    sentences = [
        "People with a mask's variants on both copies of a gene, or hemizygous for one, were compared with everyone "
        "else. Two variants were taken to be in trans, unless they were phased in cis or shared most carriers."
    ]
    if (background := fit.info["checks"]["background"]) and (shift := background.get("homozygote_shift")):
        size = f"a ratio of {math.exp(shift):.2g}" if DISPLAYS[fit.family].is_ratio else f"{shift:.2g} SDs"
        sentences.append(f"Homozygotes for harmless variants showed {size}, against which all were judged.")
    if has_values(fit.genes, "probability_recessive"):
        sentences.append(
            "In genes with signal, we averaged over an additive mode of inheritance and a recessive one, in which the "
            "milder of two causal alleles set the effect."
        )
    if (fit.variants["chrom"] == "X").any():
        sentences.append(
            "On X, a hemizygous male counted as a homozygote, and heterozygotes had any share of his effect."
        )
    return sentences


def _people(row: pd.Series, what: str) -> str:
    groups = [counted(int(row[prefix + what]), noun) for prefix, noun in _PEOPLE.items() if prefix + what in row]
    return " and ".join(groups) or f"{int(row[what]):,} of the people"
