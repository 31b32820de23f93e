"""`hiervar run` and `hiervar screen`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import hiervar as hv
from hiervar.cli.options import (
    Answers,
    Counts,
    Exports,
    Model,
    Output,
    People,
    Running,
    Tests,
    Variants,
    flag,
    given,
    split,
)
from hiervar.errors import InputError

if TYPE_CHECKING:
    from hiervar.results import Fit, Scan
    from hiervar.study import Study


def run(
    people: People,
    counts: Counts,
    variants: Variants,
    tests: Tests,
    model: Model,
    answers: Answers,
    output: Output,
    exports: Exports,
    running: Running,
) -> None:
    """Test variants and genes, find the variants that are likely to be causal, and write a report."""
    from hiervar.answers import check_requests

    check_requests(**asdict(answers), binary=True)  # the kind of trait is known only once the study is loaded
    if model.prior == "normal" and "--fdr" in given(answers):
        raise InputError("--fdr needs probabilities, and the normal prior gives none. Use --prior spike_slab.")

    def fit_and_answer(study: Study, **options: Any) -> Fit:
        check_requests(**asdict(answers), binary=study.samples.binary)
        fit = hv.run(study, **asdict(model), **options)
        fit.add_answers(**asdict(answers))
        return fit

    _analyse(fit_and_answer, hv.Fit.FILES, people, counts, variants, tests, output, exports, running)


def screen(
    people: People, counts: Counts, variants: Variants, tests: Tests, output: Output, exports: Exports, running: Running
) -> None:
    """Test variants and genes, without the Bayesian model or the report."""
    _analyse(hv.screen, hv.Scan.FILES, people, counts, variants, tests, output, exports, running)


def _analyse(
    method: Callable[..., Scan],
    files: tuple[str, ...],
    people: People,
    counts: Counts,
    variants: Variants,
    tests: Tests,
    output: Output,
    exports: Exports,
    running: Running,
) -> None:
    from hiervar.association.options import ScreenOptions
    from hiervar.cli.resuming import keeping_chunks, may_replace
    from hiervar.cli.terminal import Terminal
    from hiervar.exports.sites import build_name
    from hiervar.io.results import check_folder
    from hiervar.results import EXPORTS
    from hiervar.workers import Workers

    folder = output.out.expanduser()
    # What can be checked without the inputs comes first, as reading them may take long.
    overwrite = may_replace(folder, overwrite=output.overwrite, resume=running.resume)
    check_folder(folder, (*files, *EXPORTS), overwrite=overwrite)
    Workers(running.jobs)
    build = build_name(exports.build)
    options = asdict(tests)
    options |= {"tests": split(tests.tests), "maf_cutoffs": split(tests.maf_cutoffs)}
    options["masks"] = _named_conditions(options.pop("mask") or [])
    # A max_maf that is out of range is for the study to refuse.
    ScreenOptions(**options, max_maf=variants.max_maf if variants.max_maf > 0 else 0.5)
    terminal = Terminal(quiet=output.quiet)
    study = _load(people, counts, variants)
    options |= {"genes": variants.gene, "scores": split(variants.scores), "condition_on": split(variants.condition_on)}
    terminal.say(str(study.summary(options["genes"], options["scores"])), "")
    shown = set(study.notes)
    options |= {"effect_sizes": variants.effect_sizes, "importance": variants.importance}
    options |= {"jobs": running.jobs, "scheduler": running.scheduler}
    with terminal.progress() as progress, keeping_chunks(folder, resume=running.resume) as checkpoint:
        result = method(study, progress=progress, checkpoint=checkpoint, **options)
        progress("Writing results", 0, 1)
        result.save(folder, overwrite=overwrite, build=build)
        progress("Writing results", 1, 1)
    terminal.say(*(note for note in result.info["notes"] if note not in shown))
    terminal.summarise(result, folder)


def _named_conditions(masks: list[str]) -> dict[str, str] | None:
    conditions: dict[str, str] = {}
    for mask in masks:
        if not (parts := re.fullmatch(r"\s*([^=<>!\s]+)\s*=(?!=)(.+)", mask, re.DOTALL)):
            raise InputError(f"--mask takes NAME=CONDITION, such as 'high=cadd > 25', not {mask!r}. A file is --masks.")
        if parts[1] in conditions:
            raise InputError(f"Two masks are called {parts[1]!r}. Give each its own name.")
        conditions[parts[1]] = parts[2]
    return conditions or None


def _load(people: People, counts: Counts, variants: Variants) -> Study:
    shared = {"annotations": variants.annotations, "genes": variants.genes, "max_maf": variants.max_maf}
    shared["masks"] = variants.masks
    if given(people) and given(counts):
        raise InputError(
            f"{given(people)[0]} is for individual-level input and {given(counts)[0]} is for carrier counts. "
            "Give one kind of input."
        )
    if given(counts):
        _require(counts, "counts", "cases", "controls")
        return hv.load_counts(**asdict(counts), **shared)
    if given(people):
        _require(people, "genotypes", "phenotypes", "trait")
        return hv.load(**asdict(people) | {"covariates": people.covariates or ()}, **shared)
    raise InputError("No input. Give --genotypes, --phenotypes and --trait, or else --counts, --cases and --controls.")


def _require(group: People | Counts, *names: str) -> None:
    if missing := [flag(name) for name in names if getattr(group, name) is None]:
        raise InputError(f"With {given(group)[0]}, also give {' and '.join(missing)}.")
