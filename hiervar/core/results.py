"""The tables and the record of a run, as the plots, the report and the exports take them."""

import pandas as pd

from hiervar.base.series import has_values
from hiervar.pipeline.fit import Fit


def ranked_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Return the genes, strongest first. The Bayes factor still separates genes whose probability rounds to 1."""
    return _ranked(genes, ["log10_bf", "neg_log10_p"])


def modelled_genes(fit: Fit) -> pd.DataFrame:
    """Return the genes that have a variant in the model, strongest first."""
    genes = ranked_genes(fit.genes)
    return genes[genes["gene"].isin(fit.variants.loc[fit.variants["z"].notna(), "gene"].unique())]


def ranked_variants(variants: pd.DataFrame, count: int | None = None) -> pd.DataFrame:
    """Return the strongest variants in order: this many, or all."""
    keys = [key for key in ("pip", "z", "neg_log10_p") if has_values(variants, key)]
    sizes = variants[keys].abs().reset_index(drop=True)
    if keys and count and sizes[keys[0]].count() > count:  # an exome is slow to sort, and few rows are wanted
        sizes = sizes[sizes[keys[0]] >= sizes[keys[0]].nlargest(count).iloc[-1]]
    return variants.iloc[_ranked(sizes, keys).index[:count]]


def _ranked(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.sort_values([key for key in keys if key in table], ascending=False, kind="stable")
