"""`hiervar power`: of power, sample size and odds ratio, find the one that is not given."""

from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from hiervar.cli.options import Batch, panel

_study, _level = panel("Study"), panel("Significance")


@dataclass(frozen=True, kw_only=True)
class Plan:
    odds_ratio: Annotated[float | None, _study("X", "Leave it out to find the smallest detectable.")] = None
    frequency: Annotated[float | None, _study("Q", "The allele frequency in controls.")] = None
    cases: Annotated[int | None, _study("N", "Leave out cases and controls to find how many are needed.")] = None
    controls: Annotated[int | None, _study("N", "The number of controls.")] = None
    controls_per_case: Annotated[float | None, _study("X", "For a sample size; 1 by default.")] = None
    power: Annotated[float | None, _study("P", "The power wanted; 0.8 by default.")] = None
    carriers: Annotated[int | None, _study("N", "In place of a frequency: BinomiRare with N carriers.")] = None
    alpha: Annotated[float | None, _level("P", "The two-sided level; 0.05 by default.")] = None
    prior_odds: Annotated[float | None, _level("X", "Odds of an effect, such as 1e-5; adds the FPRP.")] = None
    posterior_odds: Annotated[float | None, _level("X", "Find the level that gives a finding these odds.")] = None


@dataclass(frozen=True, kw_only=True)
class Inheritance:
    model: Annotated[Literal["additive", "dominant", "recessive"] | None, _study(None, "additive by default.")] = None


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
