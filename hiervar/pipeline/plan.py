"""What a run needs before it reads a genotype: its catalogue, null models and chunks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hiervar.association.sets.mask_language import find_column
from hiervar.association.sets.standard import SET_TESTS
from hiervar.association.sets.weights import RELEVANCE, is_phred, relevance_column
from hiervar.association.variant.table import VARIANT_TESTS
from hiervar.base.errors import InputError
from hiervar.core.known_scores import IMPORTANCE
from hiervar.io.genotypes.source import males_by_chromosome
from hiervar.pipeline.chunks import Chunks, chunk_size
from hiervar.pipeline.conditioning import FLANK, named_covariates
from hiervar.pipeline.confounding import Confounding, look_for_confounding
from hiervar.pipeline.labels import for_tests
from hiervar.pipeline.null_models import NullModels
from hiervar.pipeline.settings import Settings
from hiervar.study.catalogue import Catalogue
from hiervar.study.study import Study

# Each chunk gains these from its sites and genotypes.
_FROM_GENOTYPES = ("chrom", "pos", "ref", "alt", "effect_allele", "maf", "mac", "r2", "missing", "p_missing")


@dataclass(frozen=True)
class Plan:
    """One trait's run, ready to start. `condition_on` has the full ids of the variants that joined the covariates."""

    study: Study
    settings: Settings
    catalogue: Catalogue
    condition_on: tuple[str, ...]
    confounding: Confounding
    nulls: NullModels
    chunks: Chunks


def make_plan(study: Study, settings: Settings) -> Plan:
    """List the variants, look for confounding, fit the null model, and cut the work into chunks."""
    samples, named = study.samples, settings.selection.condition_on
    if settings.tests.min_study_carriers and (samples.studies is None or not samples.size_of("case")):
        raise InputError("min_study_carriers needs a binary trait and each person's study: --study (study= in `load`).")
    if study.summarised:
        _refuse_tests_of_people(settings.tests.wanted)
    catalogue = catalogue_for(study, settings)
    if settings.model:  # a score that the prior cannot take is refused now, and not after the screen
        settings.model.prior.features(catalogue.variants, catalogue.scores)
    conditions = named_covariates(study, named) if named else samples.covariates[[]]
    variants = catalogue.variants
    if named and (variants := variants[~variants["variant_id"].isin(conditions.columns)]).empty:
        raise InputError("Every variant in these genes is conditioned on, so there is nothing to test.")
    NullModels(samples, samples.covariates).check(catalogue.sites["chrom"])
    running, learning = settings.running, settings.selection.background is not None
    confounding = look_for_confounding(study, running.workers, running.progress, learning=learning)
    nulls = confounding.nulls
    if named:
        nulls = NullModels(samples, pd.concat([nulls.covariates, conditions], axis=1), nulls.relatives)
    if males := males_by_chromosome(study.source, catalogue.sites):
        nulls = NullModels(samples, nulls.covariates, nulls.relatives, males)
    if confounding.backgrounds:
        catalogue = replace(catalogue, sites=catalogue.sites.join(confounding.backgrounds.biases))
    variants = for_tests(variants, catalogue.carried, settings.tests.columns())
    size = chunk_size(1 if study.counts_only else len(samples), len(variants))
    chunks = Chunks(variants, catalogue.sites, size, by_chromosome=nulls.by_chromosome)
    nulls.on(chunks[0].chrom, for_model=settings.model is not None)  # here, so that no worker need fit it
    return Plan(study, settings, catalogue, tuple(conditions.columns), confounding, nulls, chunks)


def _refuse_tests_of_people(wanted: Collection[str]) -> None:
    if names := [name for name, test in (VARIANT_TESTS | SET_TESTS).items() if name in wanted and test.needs_people]:
        raise InputError(
            f"These tests need genotypes, which the study's summaries do not hold: {', '.join(names)}. Leave them out."
        )


def catalogue_for(study: Study, settings: Settings) -> Catalogue:
    """Return the catalogue with PI as a score, and with the other columns that weights, masks and STAAR need."""
    genes, options, importance = settings.selection.genes, settings.tests, settings.selection.glow.importance
    scores: Sequence[str] | None = settings.selection.scores
    if settings.model:
        scores = settings.model.prior.scores(scores, study.samples.family.name)
    if importance and scores:
        scores = [name for name in scores if name != IMPORTANCE]  # which no input has
    flank = FLANK if settings.model else 0
    catalogue = study.catalogue(genes, scores, flank)
    variants, names = catalogue.variants, catalogue.scores
    absent = [n for n in options.columns() if n.lower() not in _FROM_GENOTYPES and not find_column(variants, n)]
    if absent:
        variants = study.catalogue(genes, [*names, *absent], flank).variants
    if "staar" in options.wanted:
        # Ranks are taken over the whole study, so that a gene's result does not depend on which others are tested.
        needs_ranks = genes is not None and (scores is None or not all(map(is_phred, names)))
        everything = study.catalogue(None, scores) if needs_ranks else catalogue
        numeric = everything.variants[everything.scores].select_dtypes(["number", "bool"])
        shares = {RELEVANCE + name: relevance_column(variants[name], values) for name, values in numeric.items()}
        variants = variants.assign(**shares)
    if importance:
        annotated = study.catalogue(genes, importance.features, flank).variants
        variants = variants.assign(**{IMPORTANCE: importance.predict(annotated)})
        names = [*names, IMPORTANCE]
    return replace(catalogue, variants=variants, scores=names)
