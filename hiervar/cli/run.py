"""`hiervar run` and `hiervar screen`."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from hiervar.base.errors import InputError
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
from hiervar.core.result_columns import BINARY

if TYPE_CHECKING:
    from hiervar.pipeline.settings import Settings
    from hiervar.study.study import Study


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
    from hiervar.core.posterior_effects import check_requests

    check_requests(**asdict(answers), family=BINARY)  # the kind of trait is known only once the study is loaded
    if model.prior == "normal" and "--fdr" in given(answers):
        raise InputError("--fdr needs probabilities, and the normal prior gives none. Use --prior spike_slab.")

    _analyse(people, counts, variants, tests, output, exports, running, model, answers)


def screen(
    people: People, counts: Counts, variants: Variants, tests: Tests, output: Output, exports: Exports, running: Running
) -> None:
    """Test variants and genes, without the Bayesian model or the report."""
    _analyse(people, counts, variants, tests, output, exports, running)


def _analyse(
    people: People,
    counts: Counts,
    variants: Variants,
    tests: Tests,
    output: Output,
    exports: Exports,
    running: Running,
    model: Model | None = None,
    answers: Answers | None = None,
) -> None:
    from hiervar.cli.terminal import Terminal
    from hiervar.core.posterior_effects import check_requests
    from hiervar.core.variant_keys import build_name
    from hiervar.io.output.folder import check_folder
    from hiervar.io.phenotypes.read import trait_names
    from hiervar.pipeline.checkpoints import discard, is_complete, keeping_chunks, may_replace
    from hiervar.pipeline.fit import EXPORTS, Fit, Scan
    from hiervar.pipeline.run import each_trait, folder_name

    # What can be checked without the inputs comes first, as reading them may take long.
    out = output.out.expanduser()
    traits = list(dict.fromkeys(trait_names(people.trait or [], people.phenotypes or []) or [""]))
    folders = {trait: out / folder_name(trait) if len(traits) > 1 else out for trait in traits}
    if running.resume and not output.overwrite and len(traits) > 1:
        folders = {trait: folder for trait, folder in folders.items() if not is_complete(folder)} or folders
    overwrite = {
        t: may_replace(folder, overwrite=output.overwrite, resume=running.resume) for t, folder in folders.items()
    }
    for trait, folder in folders.items():
        check_folder(folder, (*(Fit if model else Scan).FILES, *EXPORTS), overwrite=overwrite[trait])
    build = build_name(exports.build)
    settings = _settings(variants, tests, model, running)

    terminal = Terminal(quiet=output.quiet)
    studies = _load(people, counts, variants, list(folders))
    genes, scores, shown = settings.selection.genes, settings.selection.scores, set[str]()
    for study in studies.values():
        terminal.say(str(study.summary(genes, scores)), "")
        check_requests(**asdict(answers or Answers()), family=study.samples.family.name)
        shown.update(study.input_notes, study.catalogue(genes, scores).notes)
    with ExitStack() as stack:
        progress = stack.enter_context(terminal.progress())
        settings = replace(settings, running=replace(settings.running, progress=progress))
        chunks = {t: stack.enter_context(keeping_chunks(f, resume=running.resume)) for t, f in folders.items()}
        for trait, result in each_trait(studies, settings, chunks):
            if answers and isinstance(result, Fit):
                result.add_answers(**asdict(answers))
                result.fitted = None  # which nothing saves, and which hold an exome's curves
            progress("Writing results", 0, 1)
            result.save(folders[trait], overwrite=overwrite[trait], build=build)
            discard(chunks[trait])
            progress("Writing results", 1, 1)
            if trait == list(folders)[-1]:
                stack.close()  # the progress bars end before the last summary
            terminal.say(*(note for note in result.info["notes"] if note not in shown))
            terminal.summarise(result, folders[trait])


def _settings(variants: Variants, tests: Tests, model: Model | None, running: Running) -> Settings:
    from hiervar.pipeline.settings import Settings
    from hiervar.study.study import MAX_MAF

    MAX_MAF.check_one("max_maf", variants.max_maf)
    keywords = asdict(variants) | asdict(tests) | asdict(running) | (asdict(model) if model else {})
    keywords |= {name: split(keywords[name]) for name in ("tests", "maf_cutoffs", "scores", "condition_on")}
    # --genes and --masks name files for `load`. The keywords of those names are --gene and --mask.
    keywords |= {"genes": variants.gene, "masks": _named_conditions(tests.mask or [])}
    return Settings.of(keywords | {"checkpoint": None, "progress": None}, variants.max_maf)


def _named_conditions(masks: list[str]) -> dict[str, str] | None:
    conditions: dict[str, str] = {}
    for mask in masks:
        if not (parts := re.fullmatch(r"\s*([^=<>!\s]+)\s*=(?!=)(.+)", mask, re.DOTALL)):
            raise InputError(f"--mask takes NAME=CONDITION, such as 'high=cadd > 25', not {mask!r}. A file is --masks.")
        if parts[1] in conditions:
            raise InputError(f"Two masks are called {parts[1]!r}. Give each its own name.")
        conditions[parts[1]] = parts[2]
    return conditions or None


def _load(people: People, counts: Counts, variants: Variants, traits: list[str]) -> dict[str, Study]:
    from hiervar.study.load import load, load_counts

    shared: dict[str, Any] = {"annotations": variants.annotations, "genes": variants.genes}
    shared |= {"masks": variants.masks, "domains": variants.domains, "max_maf": variants.max_maf}
    if given(people) and given(counts):
        raise InputError(
            f"{given(people)[0]} is for individual-level input and {given(counts)[0]} is for carrier counts. "
            "Give one kind of input."
        )
    if given(counts):
        _require(counts, "counts", "cases", "controls")
        return {"": load_counts(**asdict(counts), **shared)}
    if given(people):
        _require(people, "genotypes", "phenotypes", "trait")
        shared |= asdict(people) | {"covariates": people.covariates or (), "trait": traits}
        return load(**shared)
    raise InputError("No input. Give --genotypes, --phenotypes and --trait, or else --counts, --cases and --controls.")


def _require(group: People | Counts, *names: str) -> None:
    if missing := [flag(name) for name in names if getattr(group, name) is None]:
        raise InputError(f"With {given(group)[0]}, also give {' and '.join(missing)}.")
