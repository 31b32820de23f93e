"""What a run is asked to do, checked once before any of the study's files is read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, Self

from hiervar.association.options import ScreenOptions
from hiervar.base.checks import FRACTION, check_type, one_of
from hiervar.base.text import as_names
from hiervar.base.workers import Progress, Workers, silent
from hiervar.pipeline.glow_models import GlowModels

if TYPE_CHECKING:
    from hiervar.model.priors.choice import ChosenPrior
    from hiervar.model.priors.contract import Prior

type PriorChoice = str | Path | Prior | dict[str, Any]

_NAMES = (Iterable, NoneType), "a name or a list of names, as text"
_FILE = str, os.PathLike
_TYPES: dict[str, tuple[Any, str]] = {
    "genes": _NAMES,
    "scores": _NAMES,
    "condition_on": _NAMES,
    "prior": ((*_FILE, dict, Callable), '"spike_slab" (the default), "normal", a function, a file or a learned prior'),
    "checkpoint": ((*_FILE, NoneType), "the path of a folder"),
    "progress": ((Callable, NoneType), "a function of a stage's name, steps done and steps in all, such as print"),
}


@dataclass(frozen=True)
class Selection:
    """Which genes to analyse, what to know of their variants, and what to judge them against."""

    genes: tuple[str, ...] | None
    scores: tuple[str, ...] | None
    condition_on: tuple[str, ...]
    glow: GlowModels
    background: str | None


@dataclass(frozen=True)
class ModelSettings:
    prior: ChosenPrior
    gene_prior: float | None


@dataclass(frozen=True)
class Running:
    """How the work is done. None of it changes the results."""

    workers: Workers
    checkpoint: Path | None
    progress: Progress


@dataclass(frozen=True)
class Settings:
    """A run's settings. `model` is None for a screen."""

    selection: Selection
    tests: ScreenOptions
    model: ModelSettings | None
    running: Running

    @classmethod
    def of(cls, keywords: Mapping[str, Any], max_maf: float) -> Self:
        """Check the keywords of `screen` or `prioritize`. Their signatures hold the defaults, so all must be here."""
        given = {**keywords, "progress": keywords["progress"] or None}  # False is as good as None
        for name in _TYPES.keys() & given.keys():
            check_type(name, given[name], *_TYPES[name])
        names = [field.name for field in fields(ScreenOptions) if field.name != "max_maf"]
        tests = ScreenOptions(max_maf=max_maf, **{name: keywords[name] for name in names})
        workers = Workers(keywords["jobs"], keywords["scheduler"])
        folder = None if keywords["checkpoint"] is None else Path(keywords["checkpoint"]).expanduser()
        running = Running(workers, folder, keywords["progress"] or silent)
        genes, scores, named = (as_names(keywords[name]) for name in ("genes", "scores", "condition_on"))
        glow = GlowModels.of(keywords["effect_sizes"], keywords["importance"])
        background = one_of(keywords["background"], ("auto", "none"), "background")
        selection = Selection(genes, scores, named or (), glow, None if background == "none" else background)
        if "prior" not in keywords:
            return cls(selection, tests, None, running)
        if (gene_prior := keywords["gene_prior"]) is not None:
            FRACTION.check_one("gene_prior", gene_prior)
        from hiervar.model.priors.choice import choose_prior  # PyMC loads here, and never for a screen

        return cls(
            selection, tests, ModelSettings(choose_prior(keywords["prior"]), gene_prior and float(gene_prior)), running
        )

    def record(self) -> dict[str, Any]:
        """Return the options as run.json holds them."""
        record = self.tests.record() | {"condition_on": list(self.selection.condition_on)}
        record["background"] = self.selection.background
        record |= {name: model is not None for name, model in vars(self.selection.glow).items()}
        return record | {"gene_prior": self.model.gene_prior} if self.model else record

    def of_chunks(self) -> list[Any]:
        """Return, as plain values, all that a chunk's evidence depends on."""
        models = [model and model.to_dict() for model in vars(self.selection.glow).values()]
        return [self.tests.record(), self.selection.condition_on, self.selection.background, models]
