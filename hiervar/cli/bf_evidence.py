"""Choose the Bayes factor that suits the numbers given: from counts if possible, else an estimate, else a p-value."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hiervar import bayes
from hiervar.base.arrays import Floats
from hiervar.base.checks import check_at_most
from hiervar.base.errors import InputError
from hiervar.cli.sheet import Sheet

_GROUPS = ("case", "control")
_ESTIMATES = ("beta", "odds_ratio")


class Evidence(NamedTuple):
    """The log10 Bayes factors under any prior, words for how they are found, and whether the data have a direction."""

    log10_bf: Callable[..., Floats]  # of the keyword `prior`
    method: str
    has_direction: bool = True


def find_evidence(sheet: Sheet, model: str | None) -> Evidence:
    """Take from the sheet the best kind of evidence that it has."""
    _recognise_count_table(sheet)
    if sheet.has("case_hets", "case_homs", "control_hets", "control_homs"):
        cases, controls = (_genotypes(sheet, group) for group in _GROUPS)
        model = model or "additive"
        log10_bf = partial(bayes.log10_bf_genotypes, cases, controls, model=model)
        return Evidence(log10_bf, f"from genotype counts ({model} model)")
    for counted, function in (("carriers", bayes.log10_bf_carriers), ("alleles", bayes.log10_bf_alleles)):
        names = [f"{group}_{counted}" for group in _GROUPS]
        if sheet.has(*names):
            _refuse_model(model)
            log10_bf = partial(function, **sheet.take(*names, "cases", "controls"))
            return Evidence(log10_bf, f"from counts of {counted} (exact)")
    has_p = sheet.has("p_value", "neg_log10_p")
    if sheet.has("se") or (sheet.has(*_ESTIMATES) and not has_p):
        _refuse_model(model)
        return _from_estimate(sheet)
    if has_p:
        return _from_p(sheet, model or "additive")
    raise InputError(
        "Give counts (such as --case-carriers and --control-carriers), --beta and --se, or --p-value: "
        "as options, or as columns of a --table."
    )


def _recognise_count_table(sheet: Sheet) -> None:
    """The table that `hiervar run --counts` takes has its carriers under "cases" and "controls"."""
    for group in _GROUPS:
        total, carriers = f"{group}s", f"{group}_carriers"
        if sheet.table and not sheet.has(carriers) and sheet.is_option(total) and (column := sheet.table.find([total])):
            if sheet.has("se", "p_value", "neg_log10_p", f"{group}_alleles", f"{group}_hets"):
                continue  # beside other evidence the column may well be a total
            sheet.columns[carriers] = column
            del sheet.columns[total]


def _refuse_model(model: str | None) -> None:
    if model:
        raise InputError("--model applies only to genotype counts and to p-values.")


def _genotypes(sheet: Sheet, group: str) -> Floats:
    one, two, everyone = sheet[f"{group}_hets"], sheet[f"{group}_homs"], sheet[f"{group}s"]
    check_at_most(one + two, everyone, f"{group}s with one or two copies", f"{group}s")
    return np.stack(np.broadcast_arrays(everyone - one - two, one, two), axis=-1)


def _estimate(sheet: Sheet) -> Floats:
    return np.log(sheet["odds_ratio"]) if sheet.has("odds_ratio") and not sheet.has("beta") else sheet["beta"]


def _from_estimate(sheet: Sheet) -> Evidence:
    log10_bf = partial(bayes.log10_bf_estimate, _estimate(sheet), sheet["se"])
    method = "from an estimate and its standard error (approximate)"
    if sheet.has("trait_sd"):
        sheet.take("trait_sd")  # it only says that the trait is quantitative
        return Evidence(partial(log10_bf, binary=False), f"{method}, in the trait's units")
    sizes = sheet.take("cases", "controls") if sheet.has("cases", "controls") else {}
    return Evidence(partial(log10_bf, **sizes), method)


def _from_p(sheet: Sheet, model: str) -> Evidence:
    if not sheet.has("cases", "controls", "trait_sd"):
        raise InputError("With a p-value give --cases and --controls or, if quantitative, --people and --trait-sd.")
    numbers = sheet.take("people", "trait_sd") if sheet.has("trait_sd") else sheet.take("cases", "controls")
    numbers |= sheet.take("neg_log10_p") if sheet.has("neg_log10_p") else {"p": sheet["p_value"]}
    if sheet.has(*_ESTIMATES):
        numbers["sign"] = _estimate(sheet)
    log10_bf = partial(bayes.log10_bf_p, **numbers, frequency=sheet["frequency"], model=model)
    return Evidence(log10_bf, f"from a p-value (approximate, {model} model)", has_direction="sign" in numbers)
