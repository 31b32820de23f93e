"""`hiervar simulate`: write a study whose causal variants are known."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hiervar.base.errors import InputError
from hiervar.base.staging import check_new_files
from hiervar.base.text import counted
from hiervar.cli.options import Names, flag, panel, split
from hiervar.cli.shared_options import shared

if TYPE_CHECKING:
    from hiervar.evaluate import Cohort

_made, _own, _trait = panel("Simulated genotypes"), panel("Your own genotypes"), panel("Trait")
_pooled, _output = panel("Pooled studies"), panel("Output")
_PER_STUDY = {"people": int, "carriers": int, "baseline_risk": float}


@dataclass(frozen=True, kw_only=True)
class Simulation:
    design: Annotated[Literal["general", "capanu", "pooled"], _trait(None, "How the trait arises.")] = "general"
    seed: Annotated[int, shared("seed", _trait)] = 1
    out: Annotated[Path, shared("out", _output)]
    overwrite: Annotated[bool, shared("overwrite", _output)] = False


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None leaves the default to the function that takes the setting."""

    people: Annotated[Names, shared("people", _made, "5000 by default; when pooled, one for each study.")] = None
    gene_count: Annotated[int | None, _made("N", "The number of genes; 1 by default.")] = None
    variants_per_gene: Annotated[int | None, _made("N", "100 by default.")] = None
    spectrum: Annotated[float | None, _made("X", "Variants with k alleles thin out as k^-X; 2 by default.")] = None
    max_maf: Annotated[float | None, _made("FREQUENCY", "Leave out commoner variants; 0.01 by default.")] = None
    genotypes: Annotated[list[Path] | None, shared("genotypes", _own)] = None
    annotations: Annotated[list[Path] | None, shared("annotations", _own)] = None
    genes: Annotated[Path | None, shared("genes", _own)] = None
    gene: Annotated[Names, shared("gene", _own)] = None
    causal_share: Annotated[float | None, shared("causal_share", _trait, "Within a causal gene; 0.1 by default.")] = (
        None
    )
    causal_genes: Annotated[int | None, _trait("N", "The number of causal genes; all by default.")] = None
    odds_ratio: Annotated[float | None, shared("odds_ratio", _trait, "The median of causal alleles; 4 by default.")] = (
        None
    )
    baseline_risk: Annotated[
        Names, _trait("P", "Non-carriers' risk; when pooled, one for each study.", "--prevalence", "--baseline-risk")
    ] = None
    beta: Annotated[float | None, _trait("X", "Make the trait quantitative, with this effect in SDs.")] = None
    hazard_ratio: Annotated[float | None, _trait("X", "Make it a time to an event, with this effect.")] = None
    effect_spread: Annotated[float | None, _trait("X", "The SD of the log of the effects; 0 by default.")] = None
    protective_share: Annotated[float | None, _trait("SHARE", "The share of effects reversed; 0 by default.")] = None
    score: Annotated[str | None, _trait("COLUMN", "The score that predicts causality; cadd by default.")] = None
    score_risk: Annotated[float | None, _trait("X", "Its relative risk per SD; 2 by default, 1 for none.")] = None
    carriers: Annotated[Names, shared("carriers", _pooled, "One for each study; 10 by default.")] = None
    variants: Annotated[int | None, _pooled("N", "The number of variants; 100 by default.")] = None
    controls_per_case: Annotated[float | None, shared("controls_per_case", _pooled, "All by default.")] = None


def simulate(simulation: Simulation, settings: Settings) -> None:
    """Simulate a trait on made-up genotypes or on your own, and write the files with the truth."""
    from hiervar.evaluate.cohort_files import cohort_files, write_cohort

    folder, made_up = simulation.out.expanduser(), not settings.genotypes
    inputs = [*(settings.annotations or ()), *([settings.genes] if settings.genes else ())]
    check_new_files(folder, cohort_files(genotypes=made_up), overwrite=simulation.overwrite, inputs=inputs)
    given = {name: value for name, value in vars(settings).items() if value is not None}
    given |= {name: _numbers(name, given[name], simulation.design) for name in _PER_STUDY if name in given}
    cohort, max_maf = _cohort(simulation.design, given, simulation.seed)
    paths = write_cohort(cohort, folder, genotypes=made_up, overwrite=simulation.overwrite)

    trait, causal = cohort.phenotypes.columns[1], cohort.truth["causal"]
    cases = f" ({counted(cohort.phenotypes[trait].sum(), trait)})" if trait in ("case", "event") else ""
    typer.echo(f"Simulated {len(cohort.phenotypes):,} people{cases} and {counted(len(causal), 'variant')}.")
    typer.echo(f"The truth, with {counted(causal.sum(), 'causal variant')}, is in {paths['truth']}. To analyse them:")
    options = [("genotypes", path) for path in settings.genotypes or [paths["genotypes"]]]
    options += [("phenotypes", paths["phenotypes"]), ("annotations", paths["annotations"])]
    extras = {"trait": trait} | {name: name for name in ("time", "entry", "study") if name in cohort.phenotypes}
    words = [*options, *extras.items(), ("max_maf", max_maf), ("out", folder / "results")]
    typer.echo(" \\\n    ".join(["hiervar run", *(f"{flag(k)} {shlex.quote(str(v))}" for k, v in words if v)]))


def _numbers(name: str, texts: list[str], design: str) -> Any:
    try:
        numbers = [_PER_STUDY[name](text) for text in split(texts) or [""]]
    except ValueError as error:
        kind = "whole numbers" if _PER_STUDY[name] is int else "numbers"
        raise InputError(f"{flag(name)} takes {kind}, but found {','.join(texts)!r}.") from error
    if design != "pooled" and len(numbers) > 1:
        raise InputError(f"{flag(name)} takes several numbers only with --design pooled.")
    return numbers if design == "pooled" else numbers[0]


def _cohort(design: str, given: dict[str, Any], seed: int) -> tuple["Cohort", float | None]:
    """Return the cohort, and the frequency limit that its analysis needs if that is not the default."""
    from hiervar import evaluate
    from hiervar.evaluate.designs import CAPANU_POPULATION

    if design == "pooled":
        _refuse(given.keys() - _taken_by(evaluate.simulate_pooled, given), "with --design pooled")
        return evaluate.simulate_pooled(**given, seed=seed), None
    make_trait = evaluate.simulate_capanu if design == "capanu" else evaluate.simulate_trait
    trait = _taken_by(make_trait, given)
    defaults = CAPANU_POPULATION if design == "capanu" else {}
    rest = {name: value for name, value in given.items() if name not in trait}
    if "genotypes" in rest:
        allowed = {"genotypes", "annotations", "genes", "gene", "max_maf"}
        _refuse(rest.keys() - allowed, f"with --genotypes and --design {design}")
        rest = {name: value for name, value in defaults.items() if name == "max_maf"} | rest
        population = evaluate.load_population(gene=split(rest.pop("gene", None)), scores=trait.get("score"), **rest)
    else:
        allowed = {"people", "gene_count", "variants_per_gene", "spectrum", "max_maf"}
        _refuse(rest.keys() - allowed, f"with simulated genotypes and --design {design}")
        rest = defaults | rest
        population = evaluate.simulate_population(genes=rest.pop("gene_count", 1), **rest, seed=seed)
    return make_trait(population, **trait, seed=seed), rest.get("max_maf")


def _taken_by(function: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in signature(function).parameters}


def _refuse(unused: set[str], situation: str) -> None:
    if unused:
        raise InputError(f"{', '.join(map(flag, sorted(unused)))} cannot be used {situation}.")
