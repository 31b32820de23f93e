"""Let `hiervar bf` read the tables that `hiervar run` writes."""

from hiervar.cli.sheet import Sheet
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
    "This prior is in the trait's units. The run's own factors use the trait's normal scores by rank, and an SD of "
    f"{Gaussian.bayes_factor_sd:g} residual SDs."
)


def recognise_results(sheet: Sheet) -> list[str]:
    """Point the sheet at each variant's own evidence and at the study's size. Return notes on what was assumed."""
    if sheet.table is None:
        return []
    has_carriers = all(name in sheet.columns for name in _CARRIERS)
    notes = []
    if {"variant_id", *_ESTIMATE.values()} <= set(sheet.table.columns):
        table = sheet.table
        # The rest is no evidence: `beta` is the model's posterior, and a carried column may have any name.
        sheet.columns = {name: column for name, column in sheet.columns.items() if name in (*_CARRIERS, "prior_odds")}
        is_quantitative = "test" in table.columns and (table.labels("test") == Gaussian.plain_test).any()
        if not has_carriers:
            sheet.columns |= _ESTIMATE
            if is_quantitative and not sheet.has("trait_sd"):
                sheet.assume(trait_sd=1)  # any value marks an estimate as quantitative
        if "log10_bf" in table.columns and (has_carriers or is_quantitative):
            notes.append(_UNLIKE_BINARY if has_carriers else _UNLIKE_QUANTITATIVE)
    return [*_take_sizes_from_record(sheet), *notes] if has_carriers else notes


def _take_sizes_from_record(sheet: Sheet) -> list[str]:
    assert sheet.path is not None
    path = sheet.path.expanduser()
    wanted = [name for name in _SIZES if not sheet.has(name)]
    if not wanted or not (path.parent / RECORD).is_file():
        return []
    record = read_record(path.parent)
    if path.name not in record["files"]:  # a table that only lies beside the results may be of another study
        return []
    sizes = {name: record["info"][name] for name in wanted}
    sheet.assume(**sizes)
    return [f"From {path.parent / RECORD}: {' and '.join(f'{size:,} {name}' for name, size in sizes.items())}."]
