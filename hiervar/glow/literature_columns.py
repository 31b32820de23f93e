"""Read each row of a GWAS Catalog export, a GWAS-SSF file or a similar table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.glow import prose
from hiervar.glow.arguments import one_of
from hiervar.inputs.keys import normalise_chrom
from hiervar.inputs.table import Table, per_distinct

ALIASES = {
    "id": ("rsid", "snp", "snps", "variant_id", "id", "markername"),
    "chrom": ("chrom", "chr", "chr_id", "chromosome"),
    "pos": ("pos", "position", "bp", "chr_pos", "base_pair_location"),
    "maf": ("maf", "raf", "freq", "eaf", "af", "risk_allele_frequency", "effect_allele_frequency", "alt_freqs"),
    "p": ("p", "p_value", "pval"),
    "neg_log10_p": ("neg_log10_p", "neg_log_10_p_value", "pvalue_mlog", "mlog10p", "p_mlog10"),
    "beta": ("beta", "effect", "effect_size", "b"),
    "se": ("se", "standard_error", "stderr"),
    "odds_ratio": ("odds_ratio", "or"),
    "or_or_beta": ("OR or BETA",),
    "interval": ("95% CI (TEXT)",),
    "n": ("n", "sample_size", "initial_sample_size", "n_total", "neff"),
    "n_cases": ("n_cases", "ncase", "cases"),
    "n_controls": ("n_controls", "ncontrol", "controls"),
    "trait_type": ("trait_type",),
    "trait_name": ("DISEASE/TRAIT", "trait", "mapped_trait", "phenotype"),
}
_NOT_REPORTED = ("nr", "ns", "none", "missing", "unknown")
_BINARY_WORDS = r"\b(?:disease|cancer|carcinoma|disorder|syndrome|diabetes|sclerosis|schizophrenia|asthma)\b"
_MEASURE_WORDS = r"\b(?:levels?|density|height|weight|index|pressure|count|ratio|concentration|measurement|age)\b"


def find_columns(table: Table, mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the table's column for each role that it has. The user's mapping comes first."""
    found = {one_of(role, ALIASES, "A column's role"): table.require(name, role) for role, name in mapping.items()}
    for role, aliases in ALIASES.items():
        if role not in found and (column := table.find(aliases)) and column not in found.values():
            found[role] = column
    if "maf" not in found:
        raise InputError(f"{table.name} has no column of allele frequencies. Name it, as in --column maf=NAME.")
    if not found.keys() & {"p", "neg_log10_p", "beta", "odds_ratio", "or_or_beta"}:
        raise InputError(f"{table.name} has neither effects nor p-values. Name them, as in --column beta=NAME.")
    return found


class Cells:
    """A table's columns by role. A role that the table lacks is missing in every row."""

    def __init__(self, table: Table, columns: Mapping[str, str]) -> None:
        self._table, self._columns = table, columns

    def text(self, role: str) -> pd.Series:
        if role not in self._columns:
            return pd.Series(np.nan, self._table.frame.index, dtype="str")
        text = self._table.text(self._columns[role])
        return text.mask(text.str.lower().isin(_NOT_REPORTED))

    def numbers(self, role: str, *, whole: bool = False) -> pd.Series:
        """Return numbers, and NaN for words and lists, since catalogues put remarks in any column."""
        text = self.text(role)
        text = text.where(text.str.fullmatch("[+\u2212-]?(?:[0-9]*[.,]?[0-9]+(?:,[0-9]{3})*)(?:[eE][+-]?[0-9]+)?"))
        if text.isna().all():
            return pd.Series(np.nan, text.index)
        column = self._columns[role]
        cleaned = Table(self._table.frame.assign(**{column: text}), self._table.name)
        return pd.Series(cleaned.numbers(column, whole=whole), text.index)


def read_rows(cells: Cells, trait: str | None) -> pd.DataFrame:
    """Return the training table's columns for every row, missing where a cell cannot be read."""
    p_text, frequency = cells.text("p"), cells.numbers("maf")
    from_p = per_distinct(p_text, lambda texts: texts.map(prose.neg_log10_p)).astype(float)
    # A catalogue may round p to one digit or to 0, so its logarithm comes first.
    significance = cells.numbers("neg_log10_p").fillna(from_p)
    ratio, either = cells.numbers("odds_ratio"), cells.numbers("or_or_beta")
    types = pd.Series(trait, ratio.index, dtype="str") if trait else _guess_types(cells)
    # The Catalog has one column for both, and only its interval's wording shows a beta.
    interval = cells.text("interval").str.lower()
    is_beta = interval.str.contains("increase|decrease")
    ratio = ratio.fillna(either.mask(is_beta))
    beta = cells.numbers("beta").fillna(either.where(is_beta).mask(interval.str.contains("decrease"), -either))
    return pd.DataFrame(
        {
            "id": cells.text("id"),
            "chrom": normalise_chrom(cells.text("chrom")),
            "pos": cells.numbers("pos", whole=True).astype("Int64"),
            "maf": np.minimum(frequency, 1 - frequency),
            "beta": beta.fillna(np.log(ratio.where((ratio > 0) & (types == "binary")))),
            "se": cells.numbers("se").where(lambda se: se > 0),
            "neg_log10_p": significance,
            "n": _sample_sizes(cells),
            "trait_type": types,
        }
    )


def _sample_sizes(cells: Cells) -> pd.Series:
    text = cells.text("n")
    written = per_distinct(text, lambda texts: texts.map(prose.sample_size)).astype(float)
    # An effective size may have decimals or an exponent. In 1.234 the point could as well group thousands.
    decimal = text.str.fullmatch(r"[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?") & ~text.str.fullmatch(r"[0-9]{1,3}\.[0-9]{3}")
    summed = cells.numbers("n_cases", whole=True) + cells.numbers("n_controls", whole=True)
    return written.fillna(text.where(decimal).astype(float)).fillna(summed)


def _guess_types(cells: Cells) -> pd.Series:
    """Take the first of these signs that a row shows."""
    stated, name = cells.text("trait_type").str.lower(), cells.text("trait_name").str.lower()
    signs = [
        (stated == "binary", "binary"),
        (stated.isin(["continuous", "quantitative"]), "continuous"),
        (stated == "mixed", "mixed"),
        (cells.numbers("odds_ratio").notna() | cells.text("n_cases").notna(), "binary"),
        (cells.text("n").str.contains(r"\bcases\b.*\bcontrols\b", case=False), "binary"),
        (name.str.contains(_MEASURE_WORDS) | cells.text("interval").str.contains("increase|decrease"), "continuous"),
        (name.str.contains(_BINARY_WORDS), "binary"),
    ]
    return pd.Series(np.nan, name.index, dtype="str").case_when(signs)
