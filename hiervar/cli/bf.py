"""`hiervar bf`: the Bayes factor of one variant, or of each row of a table."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hiervar.base.errors import InputError
from hiervar.cli.options import Batch, Names, flag, given, panel, split
from hiervar.cli.shared_options import shared

if TYPE_CHECKING:
    from hiervar.bayes import EffectPrior

_counts, _summary, _study, _prior = map(panel, ("Counts", "Summary statistics", "Study", "Prior"))


@dataclass(frozen=True, kw_only=True)
class Numbers:
    case_carriers: Annotated[int | None, _counts("N", "Carriers among the cases.")] = None
    control_carriers: Annotated[int | None, _counts("N", "Carriers among the controls.")] = None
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
    frequency: Annotated[float | None, shared("frequency", _summary, "It goes with a p-value.")] = None
    cases: Annotated[int | None, shared("cases", _study)] = None
    controls: Annotated[int | None, shared("controls", _study)] = None
    people: Annotated[int | None, shared("people", _study, "For a quantitative trait.")] = None
    trait_sd: Annotated[float | None, shared("trait_sd", _study)] = None
    prior_odds: Annotated[float | None, shared("prior_odds", _prior, "Adds the posterior.")] = None


@dataclass(frozen=True, kw_only=True)
class Hypothesis:
    prior_sd: Annotated[Names, _prior("A,B", "SD of a normal prior on the effect; several make a mixture.")] = None
    prior_weights: Annotated[Names, _prior("A,B", "The mixture's weights; equal by default.")] = None
    prior_tail: Annotated[Names, _prior("U,E", "The normal prior with P(odds ratio > U) = E.")] = None
    odds_ratio: Annotated[float | None, shared("odds_ratio", _prior, "It is then the whole prior.")] = None
    either_direction: Annotated[bool, _prior("", "That odds ratio or its reciprocal.", "--either-direction")] = False
    model: Annotated[
        Literal["additive", "dominant", "recessive", "average"] | None,
        shared("model", _prior, "Genotype counts also take average."),
    ] = None


def bf(numbers: Numbers, hypothesis: Hypothesis, batch: Batch) -> None:
    """Weigh the evidence for one variant, or a table of them, as a Bayes factor."""
    from hiervar import bayes
    from hiervar.cli.bf_evidence import find_evidence
    from hiervar.cli.bf_results import recognise_results
    from hiervar.cli.sheet import Sheet

    prior, prior_words = _effect_prior(hypothesis)
    sheet = Sheet(numbers, batch)
    notes = recognise_results(sheet)
    odds = sheet["prior_odds"] if sheet.has("prior_odds") else None
    evidence = find_evidence(sheet, hypothesis.model)
    method = evidence.method
    if prior.mean != 0 and not evidence.has_direction:
        if sheet.table:
            raise InputError(f"{sheet.table.name} has no beta to give each effect's direction. Add --either-direction.")
        method += ", taking the observed effect to lie in the prior's direction"
    sheet.refuse_unused(f"a Bayes factor {method}")

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bayes.ApproximationWarning)
        results = {"log10_bf": evidence.log10_bf(prior=prior)}
        if evidence.has_direction:
            results["log10_bf_risk"] = evidence.log10_bf(prior=prior.risk())
    if odds is not None:
        for answer in (bayes.posterior_odds, bayes.posterior_probability, bayes.bfdp):
            results[answer.__name__] = answer(results["log10_bf"], odds)

    typer.echo("\n".join([f"Bayes factor {method}.", f"Prior: {prior_words}.", *notes]), err=sheet.table is not None)
    if sheet.table:
        sheet.write(results)
    else:
        _print_one({name: float(value) for name, value in results.items()}, numbers)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        typer.echo(f"Warning: {message}", err=True)


def _print_one(results: dict[str, float], numbers: Numbers) -> None:
    typer.echo(f"log10 Bayes factor: {_in_words(results['log10_bf'], 'an effect')}")
    if "log10_bf_risk" in results:
        effect = "a harmful effect" if numbers.trait_sd is None else "an effect that raises the trait"
        typer.echo(f"log10 Bayes factor for risk: {_in_words(results['log10_bf_risk'], effect)}")
    if numbers.prior_odds is not None:
        typer.echo(f"Prior odds of {numbers.prior_odds:g} become posterior odds of {results['posterior_odds']:.5g}.")
        typer.echo(f"Probability of an effect: {results['posterior_probability']:.5g}.")
        typer.echo(f"Probability of none (BFDP): {results['bfdp']:.5g}.")


def _in_words(log10_bf: float, effect: str) -> str:
    size = abs(log10_bf)
    times = f"{10**size:,.2f}" if size < 6 else f"10^{size:.1f}"
    likelier, other = (effect, "no effect") if log10_bf >= 0 else ("no effect", effect)
    return f"{log10_bf:.5f}. The data are {times} times as likely with {likelier} as with {other}."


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
