"""The rows of a result that a figure draws."""

from typing import Literal

import pandas as pd

from hiervar.errors import InputError, suggestion
from hiervar.results import Fit, Scan

type Level = Literal["genes", "variants"]


def require_fit(result: Scan) -> None:
    """Refuse a screen, which has none of the model's columns."""
    if not isinstance(result, Fit):
        raise InputError("This figure shows the model. Give it the result of finemap, prioritize or hiervar run.")


def modelled(fit: Fit, gene: str | None, columns: list[str] | None = None) -> pd.DataFrame:
    """Return the variants that the model covers, in one gene or in all. Naming the columns saves copying the rest."""
    require_fit(fit)
    variants = fit.variants
    covered = variants["z"].notna() | variants["pip"].notna()
    chosen = covered if gene is None else covered & (variants["gene"] == gene)
    if not chosen.any():
        nearest = suggestion(str(gene), variants.loc[covered, "gene"].unique())
        raise InputError(f"The model has no variants in a gene {gene!r}. {nearest}")
    return variants.filter(columns or variants.columns)[chosen]


def tested(result: Scan, level: Level, columns: list[str]) -> pd.DataFrame:
    """Return one row for each test that gave a p-value, with `name`, `neg_log10_p` and those columns that exist."""
    if level not in ("genes", "variants"):
        raise InputError(f"level is 'genes' or 'variants', not {level!r}.")
    key = "gene" if level == "genes" else "variant_id"
    table = getattr(result, level).filter([key, "neg_log10_p", *columns]).rename(columns={key: "name"})
    table = table[table["neg_log10_p"].notna() & ~table["name"].duplicated()]
    if table.empty:
        raise InputError(f"None of the {level} has a p-value to draw.")
    return table
