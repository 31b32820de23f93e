"""The order in which summaries show genes and variants: by the model where there is one, and otherwise by p."""

import pandas as pd


def has_values(table: pd.DataFrame, column: str) -> bool:
    """Tell whether a column exists and is filled for some row, which depends on the trait, tests and prior."""
    return column in table and bool(table[column].notna().any())


def ranked_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Return the genes, strongest first. The Bayes factor still separates genes whose probability rounds to 1."""
    return _ranked(genes, ["log10_bf", "neg_log10_p"])


def ranked_variants(variants: pd.DataFrame) -> pd.DataFrame:
    """Return the variants, strongest first."""
    sizes = variants.assign(z=variants["z"].abs()) if "z" in variants else variants
    return variants.loc[_ranked(sizes, ["pip", "z", "neg_log10_p"]).index]


def _ranked(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.sort_values([key for key in keys if key in table], ascending=False, kind="stable")
