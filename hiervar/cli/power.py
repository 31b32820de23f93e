"""`hiervar power`: of power, sample size and odds ratio, find the one that is not given."""

from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from hiervar.cli.options import Batch, panel
from hiervar.cli.shared_options import shared

_study, _level = panel("Study"), panel("Significance")


@dataclass(frozen=True, kw_only=True)
class Plan:
    odds_ratio: Annotated[float | None, shared("odds_ratio", _study, "Omit it to find the least detectable.")] = None
    frequency: Annotated[float | None, shared("frequency", _study, "Give that in controls.")] = None
    cases: Annotated[int | None, shared("cases", _study, "Omit both groups to find the sizes needed.")] = None
    controls: Annotated[int | None, shared("controls", _study)] = None
    controls_per_case: Annotated[float | None, shared("controls_per_case", _study, "1 by default.")] = None
    power: Annotated[float | None, _study("P", "The power wanted; 0.8 by default.")] = None
    carriers: Annotated[int | None, shared("carriers", _study, "For BinomiRare, in place of a frequency.")] = None
    alpha: Annotated[float | None, _level("P", "The two-sided level; 0.05 by default.")] = None
    prior_odds: Annotated[float | None, shared("prior_odds", _level, "Adds the FPRP.")] = None
    posterior_odds: Annotated[float | None, _level("X", "Find the level that gives a finding these odds.")] = None


@dataclass(frozen=True, kw_only=True)
class Inheritance:
    model: Annotated[Literal["additive", "dominant", "recessive"] | None, shared("model", _study)] = None


_SENTENCES = {
    "alpha_needed": "Significance level that these odds call for: {:.4g}",
    "cases_needed": "Cases needed: {:,.0f}",
    "controls_needed": "Controls needed: {:,.0f}",
    "detectable_odds_ratio": "Smallest detectable odds ratio: {:.5g}",
    "achieved_power": "Power: {:.5g}",
    "fprp": "Probability that a significant result is false (FPRP): {:.6g}",
}


def power(plan: Plan, inheritance: Inheritance, batch: Batch) -> None:
    """Find a study's power, the sample size it needs, or the smallest odds ratio it can detect."""
    from hiervar.cli.power_answers import answer
    from hiervar.cli.sheet import Sheet

    sheet = Sheet(plan, batch)
    results, method = answer(sheet, inheritance.model)
    if sheet.table:
        sheet.write(results)
        return
    typer.echo(method)
    for name, value in results.items():
        typer.echo(_SENTENCES[name].format(float(value)))
