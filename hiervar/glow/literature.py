"""Turn published associations into a table to train effect sizes on."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from hiervar.base.checks import POSITIVE, Range, one_of
from hiervar.base.errors import InputError
from hiervar.base.series import examples, per_distinct
from hiervar.core.variant_keys import normalise_chrom
from hiervar.glow.arguments import trait_type
from hiervar.glow.effect_sizes import EffectSizeModel
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource, read_table
from hiervar.io.table.summary_columns import SUMMARY_COLUMNS
from hiervar.stats.tails import SMALLEST_P

Filters = Mapping[str, str | Sequence[str]]
_MAX_P = Range("above 0 and at most 1", lambda x: (x > 0) & (x <= 1))
_AUTOSOMES = [str(number) for number in range(1, 23)]
_UNCLEAR_SIZE = "sample size cannot be read plainly"

# The names beyond `SUMMARY_COLUMNS` are those of compiled catalogues, and too loose for other uses.
ALIASES = {
    "id": ("rsid", "snp", "snps", "variant_id", "id", "markername"),
    "chrom": ("chrom", "chr", "chr_id", "chromosome"),
    "pos": ("pos", "position", "bp", "chr_pos", "base_pair_location"),
    "maf": ("maf", "raf", "freq", *SUMMARY_COLUMNS["frequency"], "risk_allele_frequency", "alt_freqs"),
    "p": ("p", *SUMMARY_COLUMNS["p_value"]),
    "neg_log10_p": (*SUMMARY_COLUMNS["neg_log10_p"], "pvalue_mlog", "mlog10p", "p_mlog10"),
    "beta": ("beta", "effect", "effect_size", "b"),
    **{role: SUMMARY_COLUMNS[role] for role in ("se", "odds_ratio")},
    "or_or_beta": ("OR or BETA",),
    "interval": ("95% CI (TEXT)",),
    "n": (*SUMMARY_COLUMNS["people"], "sample_size", "initial_sample_size", "n_total", "neff"),
    **{f"n_{group}": SUMMARY_COLUMNS[group] for group in ("cases", "controls")},
    "trait_type": ("trait_type",),
    "trait_name": ("DISEASE/TRAIT", "trait", "mapped_trait", "phenotype"),
}
_NOT_REPORTED = ("nr", "ns", "none", "missing", "unknown")
_BINARY_WORDS = r"\b(?:disease|cancer|carcinoma|disorder|syndrome|diabetes|sclerosis|schizophrenia|asthma)\b"
_MEASURE_WORDS = r"\b(?:levels?|density|height|weight|index|pressure|count|ratio|concentration|measurement|age)\b"

_NUMBER = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+"
_GROUP = re.compile(rf"(?:n ?= ?)?({_NUMBER})(?: ([^0-9]*))?")
_BETWEEN_GROUPS = re.compile(r"(?:,? and |[;+] ?|, |(?<![0-9]),)(?=[0-9])")
# Bounds, subsets and units other than people.
_UNCLEAR = re.compile(
    r"\b(up to|at least|about|approx\w*|or more|includ\w*|of wh\w+|total|thousand|million|k|m|"
    r"trios?|families|pairs?|pedigrees?|sibships?|studies|cohorts)\b"
)
_KINDS = {
    "status": re.compile(r"\b(cases?|controls?)\b"),
    "sex": re.compile(r"\b(men|women|males?|females?|boys|girls)\b"),
    "anyone": re.compile(r"\b(individuals?|people|participants?|subjects?|samples?|adults?|children|patients?)\b|^$"),
}
_P_VALUE = re.compile(r"p?[<=\u2264]*([0-9]*[.,]?[0-9]+)?(?:(?:e|[x\u00d7*]?10\^?)\(?(-[0-9]+|\+?0+)\)?)?")
_SUPERSCRIPTS = str.maketrans(
    "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b\u2212\u2013", "0123456789---"
)


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """Associations ready for `EffectSizeModel.fit`.

    Attributes
    ----------
    table : id, chrom, pos, maf, beta, se, neg_log10_p, n and trait_type, indexed by row in the source
    trait : "binary", "continuous", "mixed", or None if nothing shows it
    dropped : the reason for each row left out
    notes : what deserves a look
    threshold : `max_p`, if rows were lost to it, so that the fit allows for the selection
    """

    table: pd.DataFrame
    trait: str | None
    dropped: pd.Series
    notes: tuple[str, ...]
    threshold: float | None

    @property
    def losses(self) -> dict[str, int]:
        """The number of rows lost at each step, in order."""
        return dict(self.dropped.value_counts(sort=False).items())

    def fit(self, **options: Any) -> EffectSizeModel:
        """Train on the table. The options are those of `EffectSizeModel.fit`."""
        columns = {name: self.table[name].to_numpy() for name in ("maf", "beta", "se", "neg_log10_p", "n")}
        options = columns | {"trait": self.trait} | options
        if self.threshold and options.get("threshold", "auto") == "auto":
            options["threshold"] = self.threshold
        return EffectSizeModel.fit(**options)


def prepare_training_table(
    source: TableSource,
    *,
    trait: str | None = None,
    columns: Mapping[str, str] | None = None,
    n: float | None = None,
    include: Filters | None = None,
    exclude: Filters | None = None,
    exact: bool = False,
    min_n: float = 500,
    max_p: float = 1.0,
    min_maf: float = 0.0,
) -> TrainingTable:
    """Read and clean a GWAS Catalog export, a GWAS-SSF file or any similar table.

    Sample sizes in words are added up only if the groups cannot overlap, as in "2,000 cases, 3,000 controls". A row
    with "up to 9,000 cases", "900 trios" or "900 individuals, 400 women" is left out. P-values may be written 1E-400,
    5 x 10-8 or <0.001. The Catalog's "OR or BETA" is a beta if its interval says increase or decrease; otherwise it is
    an odds ratio for a binary trait, and missing for any other. Repeats are found by id or position.

    Parameters
    ----------
    source : a path or a DataFrame
    trait : "binary" or "quantitative"; by default guessed for each row
    columns : the column for a role that is not recognised, as in {"maf": "FRQ"}
    n : the sample size of rows that state none
    include, exclude : text to look for, by column. A row stays if every included column and no excluded one has it.
    exact : match whole cells, and not parts in any letter case
    min_n, max_p, min_maf : the limits on rows to keep
    """
    _MAX_P.check_one("max_p", max_p)
    given = read_table(source, "training", [*chain(*ALIASES.values()), *(columns or {}).values()])
    found = find_columns(given, columns or {})
    cells = Cells(given, found)
    rows = read_rows(cells, trait_type(trait))
    size_text = cells.text("n")
    if n is not None:
        POSITIVE.check_one("n", n)
        rows["n"] = rows["n"].mask(size_text.isna() & rows["n"].isna(), n)
    significance, too_weak = rows["neg_log10_p"], f"p-value above {max_p:g}"
    steps = {
        "not included": ~_matches(given, include, exact).all(axis=1),
        "excluded": _matches(given, exclude, exact).any(axis=1),
        "not on chromosomes 1-22": rows["chrom"].notna() & ~rows["chrom"].isin(_AUTOSOMES),
        "frequency missing or not between 0 and 1": ~(rows["maf"] > 0),
        "p-value missing or not from 0 to 1": ~(significance >= 0) & bool(found.keys() & {"p", "neg_log10_p"}),
        "p-value of 1": significance == 0,
        _UNCLEAR_SIZE: rows["n"].isna() & size_text.notna(),
        "sample size missing": rows["n"].isna() & rows["n"].notna().any(),
        f"fewer than {min_n:g} people": rows["n"] < min_n,
        too_weak: significance < -np.log10(max_p) - 1e-9,
        f"frequency below {min_maf:g}": rows["maf"] < min_maf,
    }
    dropped: dict[int, str] = {}
    for reason, bad in steps.items():
        dropped |= {row: reason for row in rows.index[bad] if row not in dropped}
    rows = rows.drop(index=list(dropped)).sort_values("n", ascending=False, kind="stable")
    for reason, key in {"repeated id": ["id"], "repeated position": ["chrom", "pos"]}.items():
        repeated = rows.duplicated(key) & rows[key].notna().all(axis=1)
        dropped |= dict.fromkeys(rows.index[repeated], reason)
        rows = rows[~repeated]

    reasons = pd.Series(dropped, dtype="str")
    notes = _doubts(rows)
    unclear = reasons.index[reasons == _UNCLEAR_SIZE]
    if len(unclear):
        notes.append(
            f"Rows whose {_UNCLEAR_SIZE} were left out: {len(unclear):,}, from row {unclear[0]}, with "
            f"{examples(size_text[unclear])}. Write a number in those cells to keep them."
        )
    rows = rows.sort_index().replace({"neg_log10_p": {np.inf: -np.log10(SMALLEST_P)}})
    types = rows["trait_type"].unique()
    overall = "mixed" if len(types) > 1 else next((kind for kind in types if isinstance(kind, str)), None)
    if overall == "mixed":
        notes.append("The rows are not all of one known type of trait, so only their p-values can be used.")
    prepared = TrainingTable(rows, overall, reasons, tuple(notes), max_p if too_weak in dropped.values() else None)
    if rows.empty:
        lost = "; ".join(f"{reason}: {count:,}" for reason, count in prepared.losses.items())
        raise InputError(" ".join([f"No row of {given.name} can be used ({lost}).", *notes]))
    return prepared


def _matches(table: Table, filters: Filters | None, exact: bool) -> pd.DataFrame:
    """Return, for each filtered column, which rows have any of its texts."""
    matches = pd.DataFrame(index=table.frame.index)
    for name, wanted in (filters or {}).items():
        cells = table.labels(table.require(name, "a filter"))
        texts = [str(text) for text in np.atleast_1d(wanted)]
        parts = [cells.str.contains(text, case=False, regex=False) for text in texts]
        matches[name] = cells.isin(texts) if exact else np.any(parts, axis=0)
    return matches


def _doubts(rows: pd.DataFrame) -> list[str]:
    doubts = {
        f"a p-value of 0, read as {SMALLEST_P:.1e}": np.isinf(rows["neg_log10_p"]),
        "a sample size below 100 or above 10 million": (rows["n"] < 100) | (rows["n"] > 1e7),
        "no sample size": rows["n"].isna(),
        "|beta| above 10": rows["beta"].abs() > 10,
        "no beta": rows["beta"].isna(),
    }
    notes = [f"Rows with {doubt}: {bad.sum():,} of {len(rows):,}." for doubt, bad in doubts.items() if bad.any()]
    if len(rows) and (rows["maf"].max() < 0.001 or rows["maf"].min() > 0.4):
        notes.append("The frequencies are all below 0.001 or all above 0.4. Check their column.")
    return notes


def find_columns(table: Table, mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the table's column for each role that it has. The user's mapping comes first."""
    found = {one_of(role, ALIASES, "A column's role"): table.require(name, role) for role, name in mapping.items()}
    for role, aliases in ALIASES.items():
        column = table.find(aliases)
        if column and role not in found and column not in found.values():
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
    frequency = cells.numbers("maf")
    from_p = per_distinct(cells.text("p"), lambda texts: texts.map(neg_log10_p)).astype(float)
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
    written = per_distinct(text, lambda texts: texts.map(sample_size)).astype(float)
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


def sample_size(text: str) -> float:
    """Return the number of people, or NaN unless the text is one count or a list of groups that cannot overlap."""
    text = " ".join(text.lower().replace("+", " + ").split()).replace(" + ", "+").removesuffix(".")
    text = re.sub(r"\btype [12]\b", "type", text)
    parts = _BETWEEN_GROUPS.split(text)
    read = [group for group in map(_GROUP.fullmatch, parts) if group]
    if _UNCLEAR.search(text) or len(read) < len(parts):
        return math.nan
    kinds = {next((kind for kind, words in _KINDS.items() if words.search(g[2] or "")), None) for g in read}
    # In "900 individuals, 400 women" the second group may be part of the first, and "900, 400" says nothing.
    bare_list = len(read) > 1 and not all(g[2] for g in read) and not re.search(r"\+| and ", text)
    if len(kinds) > 1 or None in kinds or bare_list:
        return math.nan
    return float(sum(int(group[1].replace(",", "")) for group in read))


def neg_log10_p(text: str) -> float:
    """Read "5e-400", "5 x 10-8" or "<0.001" (as its bound) without underflow. Anything else is NaN."""
    parts = _P_VALUE.fullmatch("".join(text.lower().translate(_SUPERSCRIPTS).split()))
    if not parts or not any(parts.groups()):
        return math.nan
    mantissa = float((parts[1] or "1").replace(",", "."))
    return -math.log10(mantissa) - int(parts[2] or 0) if mantissa else math.inf
