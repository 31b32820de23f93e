"""Summary statistics in the GWAS Catalog's format, GWAS-SSF, with their metadata file."""

import hashlib
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.csv
import yaml

from hiervar.base.arrays import Floats
from hiervar.base.version import __version__
from hiervar.core.known_scores import OWN_ID
from hiervar.core.result_columns import BINARY, QUANTITATIVE, SURVIVAL
from hiervar.core.results import Results
from hiervar.core.variant_keys import BLOCK, KEY_COLUMNS, placed_variants
from hiervar.io.annotations.rsids import sole_rsids

_AUTOSOMES = 22
_CHROMOSOMES = {str(k): k for k in range(1, _AUTOSOMES + 1)} | {"X": 23, "Y": 24, "MT": 25}
_TESTED = ("effect_allele", "maf", "mac", "missing", "neg_log10_p", "score_beta", "score_se")

_WITH_SCORE = np.array([[1], [-1], [-1], [1]])  # how the score moves each cell of the table of alleles


def write_gwas_ssf(result: Results, path: Path, build: str | None) -> None:
    """Write one row per variant to `path`, gzipped if it ends in .gz, and the metadata beside it."""
    rows = _allowed_rows(result.variants)
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none", null_string="#NA")
    with pyarrow.output_stream(path) as file:
        for start in range(0, max(len(rows), 1), BLOCK):  # without rows there is still a header
            block = _table(rows.iloc[start : start + BLOCK], result)
            options.include_header = start == 0
            pyarrow.csv.write_csv(pyarrow.Table.from_pandas(block, preserve_index=False, nthreads=1), file, options)
    metadata = yaml.safe_dump(_metadata(result, path, build), sort_keys=False, allow_unicode=True)
    Path(f"{path}-meta.yaml").write_text(metadata, encoding="utf-8")


def _allowed_rows(variants: pd.DataFrame) -> pd.DataFrame:
    rows = placed_variants(variants.filter([*KEY_COLUMNS, *_TESTED, OWN_ID]), "GWAS-SSF").drop_duplicates("variant_id")
    # The standard has no codes for other contigs or for the base N, and lets no required value be missing.
    allowed = rows["chrom"].isin(_CHROMOSOMES) & ~(rows["ref"] + rows["alt"]).str.contains("N")
    rows = rows[allowed & rows["neg_log10_p"].notna()]
    rsids = sole_rsids(rows.reindex(columns=[OWN_ID])[OWN_ID].astype("str"))  # the standard takes no other kind of id
    return rows.assign(rsid=rsids) if rsids.count() else rows


def _table(rows: pd.DataFrame, result: Results) -> pd.DataFrame:
    chromosome = rows["chrom"].map(_CHROMOSOMES).astype(int)
    flipped = rows["effect_allele"] == rows["ref"]
    effect = _EFFECTS[result.family]
    estimate, se = effect.estimate(rows, result)
    place = chromosome.astype("str") + "_" + rows["pos"].astype("str")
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
            "variant_id": place + "_" + rows["ref"] + "_" + rows["alt"],
            **({"rsid": rows["rsid"]} if "rsid" in rows else {}),
            "ref_allele": np.where(flipped, "EA", "OA"),
            "n": _people_called(rows, result),
        }
    )


def _people_called(rows: pd.DataFrame, result: Results) -> pd.Series:
    """Summaries know only the called alleles, which tell the people on autosomes if `mac` was counted, not rounded."""
    cohorts = result.info.get("cohorts", [])
    everyone = result.info["people"]
    people = (1 - rows["missing"]) * np.where(
        rows["chrom"] == "Y", result.info.get("people_with_y", everyone), everyone
    )
    if cohorts and all(cohort["kind"] != "statistics" for cohort in cohorts):
        people = (rows["mac"] / rows["maf"] / 2).where(rows["chrom"].map(_CHROMOSOMES) <= _AUTOSOMES)
    return people.round().astype("Int64")


def _covariates(result: Results) -> list[str]:
    """Of several cohorts' covariates, only those that all used can be claimed."""
    each = [cohort.get("covariates", []) for cohort in result.info.get("cohorts", [])] or [result.info["covariates"]]
    return [name for name in each[0] if all(name in own for own in each)]


def _metadata(result: Results, path: Path, build: str | None) -> dict[str, Any]:
    info = result.info
    people = {"sample_size": info["people"], "case_control_study": result.family == BINARY}
    if result.family == BINARY and info["cases"] and info["controls"]:
        people |= {"case_count": info["cases"], "control_count": info["controls"]}
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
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
