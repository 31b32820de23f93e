"""Choose the calculation of `hiervar power` from the numbers given."""

import numpy as np

from hiervar import bayes
from hiervar.association import binomirare_power
from hiervar.base.arrays import Floats
from hiervar.base.checks import check_at_most
from hiervar.base.errors import InputError
from hiervar.cli.sheet import Sheet
from hiervar.stats.arguments import for_each

DEFAULT_ALPHA, DEFAULT_POWER = 0.05, 0.8
type Answer = tuple[dict[str, Floats], str]


def answer(sheet: Sheet, model: str | None) -> Answer:
    """Return the results by column name, and a sentence on the method for when there is one case."""
    has_study = sheet.has("odds_ratio", "frequency", "cases", "controls", "carriers")
    if model and (sheet.has("carriers") or not has_study):
        raise InputError("--model goes with --frequency, and not with --carriers.")
    if not has_study and sheet.has("prior_odds"):
        wanted, power = sheet.get("posterior_odds", 20), sheet.get("power", 1)
        level = bayes.significance_level(sheet["prior_odds"], wanted, power=power)
        sheet.refuse_unused("the level that prior odds call for")
        return {"alpha_needed": level}, "" if sheet.table else f"For posterior odds of {wanted:g}, at power {power:g}."
    if not sheet.has("odds_ratio", "cases", "controls"):
        raise InputError("Give --frequency with --odds-ratio, with --cases and --controls, or with all three.")

    results = {}
    if sheet.has("posterior_odds"):
        if sheet.has("odds_ratio") and sheet.has("cases", "controls"):
            raise InputError("--posterior-odds sets the level for a power. Leave out the odds ratio or the sizes.")
        odds = sheet.take("prior_odds", "posterior_odds")
        results["alpha_needed"] = alpha = bayes.significance_level(**odds, power=sheet.get("power", DEFAULT_POWER))
    else:
        alpha = sheet.get("alpha", DEFAULT_ALPHA)
    prior_odds = sheet["prior_odds"] if sheet.has("prior_odds") else None
    if sheet.has("carriers"):
        found, test = _binomirare(sheet, alpha)
    else:
        found, test = _by_frequency(sheet, alpha, model or "additive")
    results |= found
    if prior_odds is not None:
        results["fprp"] = bayes.fprp(alpha, results["achieved_power"], prior_odds)
    return results, "" if sheet.table else f"{test}, two-sided at level {alpha:g}."


def _binomirare(sheet: Sheet, alpha: Floats) -> Answer:
    carriers, odds_ratio, cases, controls = sheet.take("carriers", "odds_ratio", "cases", "controls").values()
    sheet.refuse_unused("the power of BinomiRare")
    check_at_most(carriers, cases + controls, "carriers", "people")

    def power(carriers: float, risk: float, odds_ratio: float, alpha: float) -> float:
        return binomirare_power(np.full(int(carriers), risk), odds_ratio, alpha=alpha)

    return {"achieved_power": for_each(power, carriers, cases / (cases + controls), odds_ratio, alpha)}, "BinomiRare"


def _by_frequency(sheet: Sheet, alpha: Floats, model: str) -> Answer:
    frequency, results = sheet["frequency"], {}
    if not sheet.has("cases", "controls"):
        odds_ratio, ratio = sheet["odds_ratio"], sheet.get("controls_per_case", 1)
        power = sheet.get("power", DEFAULT_POWER)
        sheet.refuse_unused("a sample size")
        cases = bayes.sample_size(odds_ratio, frequency, power=power, alpha=alpha, controls_per_case=ratio, model=model)
        controls = np.ceil(ratio * cases)
        results = {"cases_needed": cases, "controls_needed": controls}
    elif not sheet.has("odds_ratio"):
        cases, controls = sheet["cases"], sheet["controls"]
        power = sheet.get("power", DEFAULT_POWER)
        sheet.refuse_unused("the smallest detectable odds ratio")
        odds_ratio = bayes.detectable_odds_ratio(frequency, cases, controls, power=power, alpha=alpha, model=model)
        results = {"detectable_odds_ratio": odds_ratio}
    else:
        odds_ratio, cases, controls = sheet["odds_ratio"], sheet["cases"], sheet["controls"]
        sheet.refuse_unused("the power at a given odds ratio and sample size")
    if not sheet.table and np.isinf(odds_ratio * cases):
        raise InputError(f"No {'sample size' if np.isinf(cases) else 'odds ratio'} reaches that power in this design.")
    odds_ratio, cases, controls = (np.where(np.isinf(x), np.nan, x) for x in (odds_ratio, cases, controls))
    results["achieved_power"] = bayes.study_power(odds_ratio, frequency, cases, controls, alpha=alpha, model=model)
    return results, f"Fisher's exact test ({model} model)"
