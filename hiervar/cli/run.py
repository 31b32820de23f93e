"""`hiervar run` and `hiervar screen`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hiervar.base.errors import InputError
from hiervar.base.locks import locked
from hiervar.base.staging import files_named
from hiervar.cli.inputs import load_studies, may_have_cohorts, traits_of
from hiervar.cli.options import (
    Answers,
    Exports,
    Model,
    Output,
    People,
    Running,
    Summaries,
    Tests,
    Variants,
    flag,
    given,
    split,
)
from hiervar.core.result_columns import BINARY

if TYPE_CHECKING:
    from hiervar.pipeline.settings import Settings


def run(
    people: People,
    summaries: Summaries,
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

    with locked(output.out.expanduser()):
        _analyse(people, summaries, variants, tests, output, exports, running, model, answers)


def screen(
    people: People,
    summaries: Summaries,
    variants: Variants,
    tests: Tests,
    output: Output,
    exports: Exports,
    running: Running,
) -> None:
    """Test variants and genes, without the Bayesian model or the report."""
    with locked(output.out.expanduser()):
        _analyse(people, summaries, variants, tests, output, exports, running)


def _analyse(
    people: People,
    summaries: Summaries,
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
    from hiervar.pipeline.checkpoints import check_same_run, discard, is_complete, keeping_chunks, may_replace
    from hiervar.pipeline.fingerprints import of_request
    from hiervar.pipeline.fit import Fit, Scan
    from hiervar.pipeline.plan import catalogue_for
    from hiervar.pipeline.result_files import BY_COHORT, EXPORTS, sized_files
    from hiervar.pipeline.run import each_trait, folder_name

    # What can be checked without the inputs comes first, as reading them may take long.
    out = output.out.expanduser()
    traits = traits_of(people)
    folders = {trait: out / folder_name(trait) if len(traits) > 1 else out for trait in traits}
    complete = [t for t in traits if running.resume and not output.overwrite and is_complete(folders[t])]
    left = [trait for trait in traits if trait not in complete]
    overwrite = {t: may_replace(folders[t], overwrite=output.overwrite, resume=running.resume) for t in left}
    inputs = files_named(list(_values(people, summaries, variants, tests, model).values()))
    files = *(Fit if model else Scan).FILES, *EXPORTS, *[BY_COHORT] * may_have_cohorts(summaries)
    for trait in left:
        check_folder(folders[trait], files, overwrite=overwrite[trait], inputs=inputs)
    build = build_name(exports.build)
    settings = _settings(variants, tests, model, running)

    terminal = Terminal(quiet=output.quiet)
    studies = load_studies(people, summaries, variants, traits)
    genes, scores, shown = settings.selection.genes, settings.selection.scores, set[str]()
    for study in studies.values():
        build = study.summarised.build(build) if study.summarised else build
        terminal.say(str(study.summary(genes, scores)), "")
        check_requests(**asdict(answers or Answers()), family=study.samples.family.name)
        shown.update(study.input_notes, study.catalogue(genes, scores).notes)
    # These options act after the screen, so they may change for an unfinished trait but not for a complete one.
    late = {flag(name): _fingerprint(value) for name, value in _values(model, answers, exports).items()}
    fingerprints = {
        t: of_request(study, settings, catalogue_for(study, settings)) | late for t, study in studies.items()
    }
    for trait in left:  # a large result's files have other names
        names = sized_files(files, studies[trait].catalogue(genes, scores).variants)
        check_folder(folders[trait], names, overwrite=overwrite[trait], inputs=inputs)
    for trait in complete:
        check_same_run(folders[trait], fingerprints[trait])
        terminal.say(f"The results in {folders[trait]} are complete, and stay as they are.")
    if not left:
        return
    with _resumable(out), ExitStack() as stack:
        progress = stack.enter_context(terminal.progress())
        settings = replace(settings, running=replace(settings.running, progress=progress))
        chunks = {t: stack.enter_context(keeping_chunks(folders[t], resume=running.resume)) for t in left}
        for trait, result in each_trait({t: studies[t] for t in left}, settings, chunks):
            if answers and isinstance(result, Fit):
                result.fitted = None  # which nothing saves, and which hold an exome's curves
                result.add_answers(**asdict(answers))
            progress("Writing results", 0, 1)
            result.fingerprints = fingerprints[trait]
            result.save(folders[trait], overwrite=overwrite[trait], build=build, jobs=running.jobs)
            discard(chunks[trait])
            progress("Writing results", 1, 1)
            if trait == left[-1]:
                stack.close()  # the progress bars end before the last summary
            terminal.say(*(note for note in result.info["notes"] if note not in shown))
            terminal.summarise(result, folders[trait])


def _values(*groups: Any) -> dict[str, Any]:
    """Return every option that these groups declare. A group that the command lacks is None."""
    return {name: value for group in groups if group for name, value in asdict(group).items()}


def _fingerprint(value: Any) -> str:
    """An option that names a small file, as --prior may, is known by the file's content."""
    from hiervar.pipeline.fingerprints import fingerprint

    return fingerprint([path.read_bytes() for path in sorted(files_named(value))] or value)


@contextmanager
def _resumable(out: Path) -> Iterator[None]:
    """Say what to do after an accident, such as a full disk or a lost cluster."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = str(error).rstrip(".")
        raise OSError(f"The run in {out} stopped: {cause}. Once that is mended, add --resume to go on.") from error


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
