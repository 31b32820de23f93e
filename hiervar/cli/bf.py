"""`hiervar bf`: the Bayes factor of one variant, or of each row of a table."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hiervar.base.errors import InputError
from hiervar.cli.options import Batch, Names, flag, given, panel, split

if TYPE_CHECKING:
    from hiervar.bayes import EffectPrior

_counts, _summary, _study, _prior = map(panel, ("Counts", "Summary statistics", "Study", "Prior"))


@dataclass(frozen=True, kw_only=True)
class Numbers:
    case_carriers: Annotated[int | None, _counts("N", "Cases who carry the variant.")] = None
    control_carriers: Annotated[int | None, _counts("N", "Controls who carry it.")] = None
    case_alleles: Annotated[int | None, _counts("N", "Copies of the allele in cases.")] = None
    control_alleles: Annotated[int | None, _counts("N", "Copies in controls.")] = None
    case_hets: Annotated[int | None, _counts("N", "Cases with one copy.")] = None
    case_homs: Annotated[int | None, _counts("N", "Cases with two copies.")] = None
    control_hets: Annotated[int | None, _counts("N", "Controls with one copy.")] = None
    control_homs: Annotated[int | None, _counts("N", "Controls with two copies.")] = None
    beta: Annotated[float | None, _summary("X", "The estimated log odds ratio, or quantitative effect.")] = None
    se: Annotated[float | None, _summary("X", "Its standard error.")] = None
    p_value: Annotated[float | None, _summary("P", "A two-sided p-value.")] = None
    neg_log10_p: Annotated[float | None, _summary("X", "Or its -log10.")] = None
    frequency: Annotated[float | None, _summary("Q", "The allele frequency, to go with a p-value.")] = None
    cases: Annotated[int | None, _study("N", "The number of cases.")] = None
    controls: Annotated[int | None, _study("N", "The number of controls.")] = None
    people: Annotated[int | None, _study("N", "The sample size for a quantitative trait.")] = None
    trait_sd: Annotated[float | None, _study("X", "The trait's SD, which marks it as quantitative.")] = None
    prior_odds: Annotated[float | None, _prior("X", "Odds of an effect, such as 1e-5; adds the posterior.")] = None


@dataclass(frozen=True, kw_only=True)
class Hypothesis:
    prior_sd: Annotated[Names, _prior("A,B", "SD of a normal prior on the effect; several make a mixture.")] = None
    prior_weights: Annotated[Names, _prior("A,B", "The mixture's weights; equal by default.")] = None
    prior_tail: Annotated[Names, _prior("U,E", "The normal prior with P(odds ratio > U) = E.")] = None
    odds_ratio: Annotated[float | None, _prior("X", "A fixed odds ratio as the prior.")] = None
    either_direction: Annotated[bool, _prior("", "That odds ratio or its reciprocal.", "--either-direction")] = False
    model: Annotated[
        Literal["additive", "dominant", "recessive", "average"] | None,
        _prior("MODEL", "additive (the default), dominant, recessive or, for genotype counts, average."),
    ] = None


def bf(numbers: Numbers, hypothesis: Hypothesis, batch: Batch) -> None:
    """Weigh the evidence for one variant, or a table of them, as a Bayes factor."""
    from hiervar import bayes
    from hiervar.cli.bf_evidence import weigh
    from hiervar.cli.sheet import Sheet

    prior, prior_words = _effect_prior(hypothesis)
    sheet = Sheet(numbers, batch)
    odds = sheet["prior_odds"] if sheet.has("prior_odds") else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bayes.ApproximationWarning)
        log10_bf, method = weigh(sheet, prior, hypothesis.model)
    sheet.refuse_unused(f"a Bayes factor {method}")
    results = {"log10_bf": log10_bf}
    if odds is not None:
        for answer in (bayes.posterior_odds, bayes.posterior_probability, bayes.bfdp):
            results[answer.__name__] = answer(log10_bf, odds)
    typer.echo(f"Bayes factor {method}.\nPrior: {prior_words}.", err=sheet.table is not None)
    if sheet.table:
        sheet.write(results)
    else:
        size = abs(float(log10_bf))
        times = f"{10**size:,.2f}" if size < 6 else f"10^{size:.1f}"
        sides = "with an effect as without" if log10_bf >= 0 else "without an effect as with"
        typer.echo(f"log10 Bayes factor: {log10_bf:.5f}. The data are {times} times as likely {sides} one.")
        if odds is not None:
            typer.echo(f"Prior odds of {odds:g} become posterior odds of {results['posterior_odds']:.5g}.")
            typer.echo(f"Probability of an effect: {results['posterior_probability']:.5g}.")
            typer.echo(f"Probability of none (BFDP): {results['bfdp']:.5g}.")
    for warning in caught:
        typer.echo(f"Warning: {warning.message}", err=True)


def _effect_prior(options: Hypothesis) -> tuple["EffectPrior", str]:
    """Return the prior that the options describe, and words for it."""
    from hiervar.bayes import EffectPrior, prior_sd

    flags, kinds = given(options), ("--prior-sd", "--prior-tail", "--odds-ratio")
    if sum(kind in flags for kind in kinds) != 1:
        raise InputError(
            f"Give exactly one of {', '.join(kinds)}. --prior-sd 0.2 is usual for common variants, and 1 for rare ones."
        )
    for extra, main in (("--prior-weights", "--prior-sd"), ("--either-direction", "--odds-ratio")):
        if extra in flags and main not in flags:
            raise InputError(f"{extra} goes with {main}.")
    if options.odds_ratio is not None:
        (ratio,) = _floats("odds_ratio", [str(options.odds_ratio)])
        words = f"an odds ratio of {ratio:g}{' or its reciprocal' if options.either_direction else ''}"
        return EffectPrior.fixed(ratio, direction_known=not options.either_direction), words
    if options.prior_tail is None:
        sds = _floats("prior_sd", options.prior_sd)
    elif len(tail := _floats("prior_tail", options.prior_tail)) == 2 and tail[0] > 1 and 0 < tail[1] < 0.5:
        sds = [float(prior_sd(*tail))]
    else:
        raise InputError("--prior-tail takes an odds ratio above 1 and a probability below 0.5, such as 1.5,0.025.")
    prior = EffectPrior.mixture(sds, _floats("prior_weights", options.prior_weights) if options.prior_weights else None)
    components = [f"SD {sd:.4g} (weight {weight:.3g})" for sd, weight in zip(sds, prior.weights, strict=True)]
    return prior, "a normal effect with " + (", ".join(components) if len(sds) > 1 else f"SD {sds[0]:.4g}")


def _floats(name: str, values: Names) -> list[float]:
    from hiervar.base.checks import NOT_NEGATIVE

    return NOT_NEGATIVE.check(flag(name), split(values) or None, missing=False).tolist()
