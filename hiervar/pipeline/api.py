"""From a study to results: `screen`, `finemap`, `prioritize` and `run`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from inspect import signature
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import numpy as np
from threadpoolctl import threadpool_limits

from hiervar.association.options import ScreenOptions
from hiervar.association.sets import lamp as combinations
from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import Names, as_names
from hiervar.base.workers import Progress, Workers, silent
from hiervar.core.genotypes import MAX_MISSING_SHARE
from hiervar.core.known_scores import IMPORTANCE
from hiervar.pipeline.conditioning import FLANK
from hiervar.pipeline.fit import Fit, Scan
from hiervar.pipeline.gather import Analysis, read_genotypes
from hiervar.pipeline.plan import GlowModels, screen_catalogue
from hiervar.study.study import Study

if TYPE_CHECKING:
    from hiervar.model.priors.choice import PriorChoice


def screen(study: Study | Mapping[str, Study], **options: Any) -> Any:
    """Test every variant and every gene. Returns a `Scan`, or one for each trait of a dictionary from `load`.

    Parameters
    ----------
    genes : names of the genes to test; all by default
    scores : score columns to carry into the results; by default the known scores present
    condition_on : variants whose genotypes join the covariates, as chrom:pos:ref:alt or by the file's own ids
    effect_sizes, importance : GLOW's models of B and PI, or their files
    tests, collapse_mac, rule, weights, kernel, masks, maf_cutoffs, seed, correction, min_study_carriers
        See `hiervar.association.options.ScreenOptions` or docs/screen.md.
    jobs : the number of processes; by default every core, if the study is large enough to gain
    scheduler : the address of a Dask scheduler, or a client, to work on a cluster
    checkpoint : a folder in which to keep finished chunks. The same call again goes on from them.
    progress : called with a stage's name, steps done and steps in all
    """
    return _one_or_all(study, None, options)


def prioritize(
    study: Study | Mapping[str, Study], *, prior: PriorChoice = "spike_slab", gene_prior: float = 0.5, **options: Any
) -> Any:
    """Screen the genes, then fit the hierarchical model to all of them together. Returns a `Fit`, or one a trait.

    Parameters
    ----------
    prior : "spike_slab", "normal", a function written in PyMC, a Python file that defines `prior`, or a prior.json
    gene_prior : the prior probability that the gene matters, if there is only one; among several it is learned

    The other parameters are those of `screen`, whose `scores` inform the prior and whose `seed` serves the model too.
    """
    return _one_or_all(study, ModelOptions(prior, gene_prior), options)


run = prioritize


def finemap(study: Study, gene: str | None = None, **options: Any) -> Fit:
    """Fit the model to one gene, which need not be named if the study has no other. Options are as for `prioritize`."""
    if gene is None and (names := study.variants["gene"].unique()).size > 1:
        raise InputError(f"The study has {len(names)} genes. Name one, such as {names[0]!r}, or use prioritize.")
    return prioritize(study, genes=gene, **options)


class ModelOptions(NamedTuple):
    prior: PriorChoice
    gene_prior: float


def _one_or_all(study: Study | Mapping[str, Study], model: ModelOptions | None, options: dict[str, Any]) -> Any:
    checkpoint = options.pop("checkpoint", None)
    if not isinstance(study, Mapping):
        return dict(each_trait({"": study}, model, {"": checkpoint}, **options))[""]
    # Several traits' chunks wait on disk, so that memory does not grow with their number.
    with TemporaryDirectory(prefix="hiervar-") as scratch:
        folders = {trait: Path(checkpoint or scratch, folder_name(trait)) for trait in study}
        return dict(each_trait(study, model, folders, **options))


def folder_name(trait: str) -> str:
    """Return a trait's name as that of a folder, escaped as in a URL where it must be."""
    return re.sub(r"^\.", "%2E", quote(trait, safe=" +,()"))


def each_trait(
    studies: Mapping[str, Study], model: ModelOptions | None, checkpoints: Mapping[str, Any], **options: Any
) -> Iterator[tuple[str, Scan]]:
    """Read the genotypes once for all the traits, then yield their results one at a time."""
    if not all(isinstance(study, Study) for study in studies.values()) or not studies:
        raise TypeError("Give a Study, or a dictionary of them, from hiervar.load or load_counts.")
    if len({id(getattr(study.source, "shared", study.source)) for study in studies.values()}) > 1:
        raise InputError("Studies that share a pass must come from one call of `load`, with a list of traits.")
    if model:
        from hiervar.model.priors.choice import choose_prior
        from hiervar.model.result_tables import add_model  # PyMC loads here, and never for a screen

        if not (isinstance(model.gene_prior, Real) and 0 < model.gene_prior < 1):
            raise InputError(f"gene_prior is a probability above 0 and below 1, not {model.gene_prior!r}.")
        prior = choose_prior(model.prior)
        for study in studies.values():
            options["scores"] = prior.scores(as_names(options.get("scores")), binary=study.samples.binary)
    with threadpool_limits(1):
        analyses = {t: _analysis(s, bool(model), checkpoint=checkpoints[t], **options) for t, s in studies.items()}
        read_genotypes(list(analyses.values()))
    for trait in studies:
        analysis = analyses.pop(trait)
        with threadpool_limits(1):
            result = (
                add_model(
                    *analysis.screen_with_curves(), prior, float(model.gene_prior), analysis.workers, analysis.progress
                )
                if model
                else analysis.screen()
            )
        result.variants.pop("site")
        del analysis
        yield trait, result


def _analysis(
    study: Study,
    with_model: bool,
    *,
    genes: Names = None,
    scores: Names = None,
    condition_on: Names = None,
    effect_sizes: Any = None,
    importance: Any = None,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Analysis:
    """Check the options, the cheap ones first, and list the variants."""
    flank = FLANK if with_model else 0
    settings, workers, glow = (
        _settings(study, options),
        Workers(jobs, scheduler),
        GlowModels.of(effect_sizes, importance),
    )
    if glow.importance and (names := as_names(scores)):
        scores = [name for name in names if name != IMPORTANCE]  # which no input has
    catalogue = glow.with_importance(study, screen_catalogue(study, genes, scores, settings, flank), genes, flank)
    folder = None if checkpoint is None else Path(checkpoint).expanduser()
    return Analysis(
        study, catalogue, settings, glow, as_names(condition_on) or (), workers, folder, progress or silent, with_model
    )


def _settings(study: Study, options: dict[str, Any]) -> ScreenOptions:
    if "max_maf" in options:
        raise TypeError("max_maf belongs to the study. Give it to `load`, or give lower ones here as maf_cutoffs.")
    known = [field.name for field in fields(ScreenOptions) if field.name != "max_maf"]
    if unknown := [name for name in options if name not in known]:
        nearest = suggestion(unknown[0], [*known, *signature(_analysis).parameters])
        raise TypeError(f"There is no option called {unknown[0]!r}. {nearest}")
    if options.get("min_study_carriers") and (study.samples.studies is None or not study.samples.binary):
        raise InputError("min_study_carriers needs a binary trait and each person's study: --study (study= in `load`).")
    return ScreenOptions(max_maf=study.max_maf, **options)


def lamp(study: Study, gene: str | None = None, *, alpha: float = 0.05) -> combinations.Lamp:
    """Find the combinations of a gene's rare variants whose joint carriers have an excess of cases.

    Covariates are not used, so ancestry or pooled studies can confound the result.

    Parameters
    ----------
    gene : need not be named if the study has no other
    alpha : the family-wise error rate within the gene
    """
    if study.counts_only:
        raise InputError("LAMP needs genotypes: counts do not say which variants share carriers.")
    catalogue = study.catalogue(gene)
    if len(names := catalogue.variants["gene"].unique()) > 1:
        raise InputError(f"LAMP tests one gene, but there are {len(names)}. Name one, such as {names[0]!r}.")
    variants = catalogue.variants.sort_values("site")
    genotypes = study.read(catalogue.sites.loc[variants["site"]])
    rare = np.flatnonzero((genotypes.maf <= study.max_maf) & (genotypes.missing_share < MAX_MISSING_SHARE))
    ids = variants["variant_id"].to_numpy()[rare]
    return combinations.lamp(genotypes.dosage[:, rare], study.samples.y, alpha=alpha, names=ids)
