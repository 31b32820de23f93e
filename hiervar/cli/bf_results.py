"""Let `hiervar bf` read the tables that `hiervar run` writes."""

from typing import Any

from hiervar.base.errors import InputError
from hiervar.cli.sheet import Sheet
from hiervar.core.result_columns import QUANTITATIVE, SURVIVAL
from hiervar.io.output.folder import RECORD, read_record
from hiervar.null.binomial import Binomial
from hiervar.null.gaussian import Gaussian

_ESTIMATE = {"beta": "score_beta", "se": "score_se"}
_CARRIERS = ("case_carriers", "control_carriers")
_SIZES = ("cases", "controls")
_UNLIKE_BINARY = (
    f"These count carriers alone. The run's own factors use an SD of {Binomial.bayes_factor_sd:g} and, from genotypes, "
    "also count a homozygote's two copies and adjust for covariates."
)
_UNLIKE_QUANTITATIVE = (
    "This prior is in the trait's units. The run's own factors use an SD of "
    f"{Gaussian.bayes_factor_sd:g} residual SDs and, from genotypes, the trait's normal scores by rank."
)


def recognise_results(sheet: Sheet) -> list[str]:
    """Point the sheet at each variant's own evidence and at the study's size. Return notes on what was assumed."""
    if sheet.table is None:
        return []
    info, notes = _run_info(sheet), []
    if info.get("family") == SURVIVAL or "hr_if_causal" in sheet.table.columns:
        raise InputError(
            f"{sheet.path} is of a survival trait, and its counts of carriers leave out the times. Use the columns "
            "log10_bf and log10_bf_risk, which hiervar run gives each variant."
        )
    if (
        all(name in sheet.columns for name in _CARRIERS)
        and sheet.table.labels(sheet.columns[_CARRIERS[0]]).isna().all()
    ):
        sheet.columns = {name: column for name, column in sheet.columns.items() if name not in _CARRIERS}
    has_carriers = all(name in sheet.columns for name in _CARRIERS)
    if has_carriers:
        _refuse_other_denominators(sheet, info)
    if {"variant_id", *_ESTIMATE.values()} <= set(sheet.table.columns):
        table = sheet.table
        # The rest is no evidence: `beta` is the model's posterior, and a carried column may have any name.
        sheet.columns = {name: column for name, column in sheet.columns.items() if name in (*_CARRIERS, "prior_odds")}
        is_quantitative = "test" in table.columns and (table.labels("test") == Gaussian.plain_test).any()
        is_quantitative |= info.get("family") == QUANTITATIVE
        if not has_carriers:
            sheet.columns |= _ESTIMATE
            if is_quantitative and not sheet.has("trait_sd"):
                sheet.assume(trait_sd=1)  # any value marks an estimate as quantitative
        if "log10_bf" in table.columns and (has_carriers or is_quantitative):
            notes.append(_UNLIKE_BINARY if has_carriers else _UNLIKE_QUANTITATIVE)
    return [*_take_sizes(sheet, info), *notes] if has_carriers else notes


def _run_info(sheet: Sheet) -> dict[str, Any]:
    """Return the record of the run that wrote the table. A table that only lies beside it may be another study's."""
    assert sheet.path is not None
    path = sheet.path.expanduser()
    if not (path.parent / RECORD).is_file():
        return {}
    record = read_record(path.parent)
    return record["info"] if path.name in record["files"] else {}


def _refuse_other_denominators(sheet: Sheet, info: dict[str, Any]) -> None:
    cohorts = info.get("cohorts", [])
    if len(cohorts) > 1 or any(cohort["kind"] == "counts" for cohort in cohorts):
        raise InputError(
            f"The carriers in {sheet.path} are of several cohorts, or have denominators of their own, so it would "
            "mislead to set them against all cases and controls. The columns log10_bf and log10_bf_risk, which "
            "hiervar run gives each variant, allow for that."
        )


def _take_sizes(sheet: Sheet, info: dict[str, Any]) -> list[str]:
    assert sheet.path is not None
    if not (sizes := {name: info[name] for name in _SIZES if info and not sheet.has(name)}):
        return []
    sheet.assume(**sizes)
    record = sheet.path.expanduser().parent / RECORD
    return [f"From {record}: {' and '.join(f'{size:,} {name}' for name, size in sizes.items())}."]
