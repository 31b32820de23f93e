"""Summary statistics in the GWAS Catalog's format, GWAS-SSF, with their metadata file."""

import hashlib
from collections.abc import Buffer, Callable
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.csv
import yaml

from hiervar.base.arrays import Floats, Ints
from hiervar.base.series import joined, per_distinct
from hiervar.base.version import __version__
from hiervar.core.compact import MODEL_DIGITS, is_large, significant
from hiervar.core.known_scores import OWN_ID
from hiervar.core.result_columns import BINARY, QUANTITATIVE, SURVIVAL
from hiervar.core.results import Results
from hiervar.core.variant_keys import BLOCK, KEY_COLUMNS, is_first_row, placed_rows
from hiervar.io.annotations.rsids import sole_rsids
from hiervar.io.output.compression import gzip_member
from hiervar.io.table.write import as_text

_AUTOSOMES = 22
_CHROMOSOMES = {str(k): k for k in range(1, _AUTOSOMES + 1)} | {"X": 23, "Y": 24, "MT": 25}
_OTHER_CODECS = {".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}
_TESTED = ("effect_allele", "maf", "mac", "missing", "neg_log10_p", "score_beta", "score_se")

_WITH_SCORE = np.array([[1], [-1], [-1], [1]])  # how the score moves each cell of the table of alleles


def write_gwas_ssf(result: Results, path: Path, build: str | None) -> None:
    """Write one row per variant to `path`, gzipped if it ends in .gz, and the metadata beside it."""
    rows = _allowed_rows(result.variants)
    variants = _with_rsids(result.variants.filter([*KEY_COLUMNS, *_TESTED, OWN_ID]).reset_index(drop=True), rows)
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none", null_string="#NA")
    checksum = hashlib.md5(usedforsecurity=False)
    with path.open("wb") as file:
        for start in range(0, max(len(rows), 1), BLOCK):  # without rows there is still a header
            block = _table(variants.iloc[rows[start : start + BLOCK]], result)
            options.include_header = start == 0
            text = as_text(pyarrow.Table.from_pandas(block, preserve_index=False, nthreads=1), options)
            data = _packed(text, path.suffix)
            checksum.update(data)
            file.write(data)
    metadata = yaml.safe_dump(_metadata(result, path, build, checksum.hexdigest()), sort_keys=False, allow_unicode=True)
    Path(f"{path}-meta.yaml").write_text(metadata, encoding="utf-8")


def _packed(text: pyarrow.Buffer, suffix: str) -> Buffer:
    if suffix in _OTHER_CODECS:
        packed = pyarrow.BufferOutputStream()
        with pyarrow.CompressedOutputStream(packed, _OTHER_CODECS[suffix]) as stream:
            stream.write(text)
        return packed.getvalue()
    return gzip_member(text) if suffix == ".gz" else text


def _allowed_rows(variants: pd.DataFrame) -> Ints:
    """Return the numbers of the rows to write, in order."""
    # The standard has no codes for other contigs or for the base N, and lets no required value be missing.
    rows = placed_rows(variants, "GWAS-SSF")
    has_n = variants["ref"].str.contains("N", regex=False) | variants["alt"].str.contains("N", regex=False)
    allowed = variants["chrom"].isin(_CHROMOSOMES) & ~has_n & variants["neg_log10_p"].notna() & is_first_row(variants)
    return rows[allowed.to_numpy(bool)[rows]]


def _with_rsids(variants: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """Add the column rsid if any of these rows has one. The standard takes no other kind of id."""
    if OWN_ID not in variants:
        return variants
    rsids = sole_rsids(variants[OWN_ID].astype("str"))
    return variants.assign(rsid=rsids) if rsids.notna().iloc[rows].any() else variants


def _table(rows: pd.DataFrame, result: Results) -> pd.DataFrame:
    chromosome = _chromosome_codes(rows)
    flipped = rows["effect_allele"] == rows["ref"]
    effect = _EFFECTS[result.family]
    estimate, se = effect.estimate(rows, result)
    if is_large(result.variants):
        estimate, se = (significant(np.asarray(values, float), MODEL_DIGITS) for values in (estimate, se))
    return pd.DataFrame(
        {
            "chromosome": chromosome,
            "base_pair_location": rows["pos"],
            "effect_allele": rows["effect_allele"],
            "other_allele": rows["ref"].mask(flipped, rows["alt"]),
            effect.column: estimate,
            "standard_error": se,
            "effect_allele_frequency": rows["maf"],
            "neg_log_10_p_value": rows["neg_log10_p"],
            "variant_id": joined([chromosome, rows["pos"], rows["ref"], rows["alt"]], "_"),
            **({"rsid": rows["rsid"]} if "rsid" in rows else {}),
            "ref_allele": pd.array(["OA", "EA"], "str").take(flipped.to_numpy(int)),
            "n": _people_called(rows, result),
        }
    )


def _chromosome_codes(rows: pd.DataFrame) -> pd.Series:
    return per_distinct(rows["chrom"], lambda names: names.map(_CHROMOSOMES)).astype(int)


def _people_called(rows: pd.DataFrame, result: Results) -> pd.Series:
    """Summaries know only the called alleles, which tell the people on autosomes if `mac` was counted, not rounded."""
    cohorts = result.info.get("cohorts", [])
    everyone = result.info["people"]
    people = (1 - rows["missing"]) * np.where(
        rows["chrom"] == "Y", result.info.get("people_with_y", everyone), everyone
    )
    if cohorts and all(cohort["kind"] != "statistics" for cohort in cohorts):
        people = (rows["mac"] / rows["maf"] / 2).where(_chromosome_codes(rows) <= _AUTOSOMES)
    return people.round().astype("Int64")


def _covariates(result: Results) -> list[str]:
    """Of several cohorts' covariates, only those that all used can be claimed."""
    each = [cohort.get("covariates", []) for cohort in result.info.get("cohorts", [])] or [result.info["covariates"]]
    return [name for name in each[0] if all(name in own for own in each)]


def _metadata(result: Results, path: Path, build: str | None, checksum: str) -> dict[str, Any]:
    info = result.info
    people = {"sample_size": info["people"], "case_control_study": result.family == BINARY}
    if result.family == BINARY and info["cases"] and info["controls"]:
        people |= {"case_count": info["cases"], "control_count": info["controls"]}
    return {
        "author_notes": _EFFECTS[result.family].note,
        "date_metadata_last_modified": date.today(),
        "trait_description": [info["trait"]],
        "genome_assembly": build or "NR",  # the standard's "not reported"
        "coordinate_system": "1-based",
        "samples": [people],
        "data_file_name": path.name,
        "file_type": "GWAS-SSF v1.0",
        "data_file_md5sum": checksum,
        "analysis_software": f"hiervar {__version__}",
        "adjusted_covariates": [*_covariates(result), *info["options"].get("condition_on", [])],
        "is_harmonised": False,
        "is_sorted": True,
    }


def log_odds_ratios(variants: pd.DataFrame, case_share: float) -> tuple[Floats, Floats]:
    """Return each variant's log odds ratio, and Woolf's standard error of it.

    `score_beta` will not do: for one carrier who is a case, where 1% of people are, it is 100.
    """
    score_beta, score_se, maf = variants[["score_beta", "score_se", "maf"]].to_numpy().T
    variance = score_se**-2
    # The 2 x 2 table of alleles that has this score and variance, and so is adjusted for the covariates. Its cells
    # are the minor allele in cases and in controls, then the major allele in each.
    own_share = np.array([[case_share], [1 - case_share]] * 2)
    expected = variance / (np.array([1 - maf, 1 - maf, maf, maf]) * (1 - own_share))
    # A cell may be empty. Each gains its group's share of one allele, since the
    # usual 0.5 makes a variant of one control look harmful where cases are few.
    cells = np.maximum(expected + _WITH_SCORE * score_beta * variance, 0) + own_share
    return (_WITH_SCORE * np.log(cells)).sum(axis=0), np.sqrt((1 / cells).sum(axis=0))


def hazard_ratios(variants: pd.DataFrame, event_share: float) -> tuple[Floats, Floats]:
    """Return each variant's hazard ratio, and the standard error of its logarithm, as `log_odds_ratios` does."""
    score_beta, score_se, maf = variants[["score_beta", "score_se", "maf"]].to_numpy().T
    variance = score_se**-2
    # The events of the minor and the major allele. Each gains those of an average person, so that none is empty.
    expected = variance / np.array([1 - maf, maf])
    observed = np.maximum(expected + _WITH_SCORE[:2] * score_beta * variance, 0) + event_share
    minor, major = observed / (expected + event_share)
    return minor / major, np.sqrt((1 / observed).sum(axis=0))


class _Effect(NamedTuple):
    estimate: Callable[[pd.DataFrame, Results], tuple[Floats, Floats]]
    note: str
    column: str = "beta"


_EFFECTS = {
    BINARY: _Effect(
        lambda rows, result: log_odds_ratios(rows, result.case_share),
        "beta is the log odds ratio per effect allele in the covariate-adjusted table of alleles, with a continuity "
        "correction, and standard_error is Woolf's. The p-value is from an exact or saddlepoint test, not their ratio.",
    ),
    QUANTITATIVE: _Effect(
        lambda rows, _: (rows["score_beta"], rows["score_se"]),
        "beta is the least-squares effect per effect allele, in the trait's units.",
    ),
    SURVIVAL: _Effect(
        lambda rows, result: hazard_ratios(rows, result.case_share),
        "hazard_ratio is per effect allele, from its observed and expected events under Cox's model, with a continuity "
        "correction. standard_error is that of its logarithm. The p-value is from an exact or saddlepoint test.",
        "hazard_ratio",
    ),
}
