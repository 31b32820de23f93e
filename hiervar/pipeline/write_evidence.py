"""Summarise a cohort's genotypes in a file that others can combine with theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csc_array, csr_array, triu
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.errors import InputError
from hiervar.base.staging import files_named, writable_file
from hiervar.base.workers import Progress, is_heavy
from hiervar.core.genotypes import MAX_MISSING_SHARE, Genotypes
from hiervar.core.results import CohortInfo
from hiervar.core.summaries import Cells, Covariance, Information, Summaries, Tally
from hiervar.core.variant_keys import build_name
from hiervar.io.genotypes.source import Source
from hiervar.io.summaries.evidence_file import write_evidence_file
from hiervar.io.summaries.evidence_rows import Part
from hiervar.model.curves import model_doses
from hiervar.null.family import NullModel
from hiervar.pipeline.api import screen
from hiervar.pipeline.chunks import Chunk, Chunks, read_size
from hiervar.pipeline.gather import run_info
from hiervar.pipeline.null_models import NullModels
from hiervar.pipeline.plan import Plan, make_plan
from hiervar.pipeline.settings import Settings
from hiervar.study.study import Study

LOG_ODDS_STEPS = 16  # to a unit
# A variant that is rare in all cohorts together may be commoner in one. Up to HEADROOM x max_maf it has every
# covariance. Beyond that it has none with a variant of under FEW_CARRIERS, lest that tell a person's common genotypes.
HEADROOM, FEW_CARRIERS = 5, 5


def write_evidence(
    study: Study,
    path: str | Path,
    *,
    name: str | None = None,
    trait_name: str | None = None,
    build: str | None = None,
    genes: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None,
    background: str | None = "auto",
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> None:
    """Write a cohort's evidence, for `load_evidence` to combine with other cohorts'. It has no ids of people.

    Parameters
    ----------
    study : of one trait, from `load` or `Study.from_arrays`
    path : the file, such as "cohort.evidence"
    name : the cohort's, in results; by default the stem of the file
    trait_name : the name that all the cohorts agreed on; by default that of the trait's column
    build : the genome build, such as "GRCh38"
    overwrite : replace the file, which is otherwise an `InputError`
    genes, condition_on, background, jobs, scheduler, progress : as for `screen`
    """
    if not isinstance(study, Study):
        raise TypeError("Give one Study, from hiervar.load. Each trait has a file of its own.")
    if study.counts_only:
        raise InputError("Evidence is made from genotypes. Give counts and statistics to `load_evidence` as they are.")
    if study.samples.follow_up:
        raise InputError(
            "An evidence file cannot hold a survival trait. Analyse the cohorts' genotypes together, or leave out the "
            "time to share who had the event as a binary trait."
        )
    defaults = {name: parameter.default for name, parameter in signature(screen).parameters.items()}
    asked = {"genes": genes, "condition_on": condition_on, "background": background, "progress": progress}
    settings = Settings.of(defaults | asked | {"jobs": jobs, "scheduler": scheduler}, study.max_maf)
    path, build, max_maf = Path(path).expanduser(), build_name(build), min(HEADROOM * study.max_maf, 0.5)
    if writable_file(path, overwrite=overwrite).resolve() in files_named(list(study.inputs.values())):
        raise InputError(f"{path} is an input of the study, and is never replaced. Choose another name.")
    with threadpool_limits(1):
        plan = make_plan(study, settings)
        record = {"cohort": _cohort(plan, name or path.stem, trait_name), "build": build, "max_maf": max_maf}
        write_evidence_file(path, record, _parts(plan, max_maf), overwrite=overwrite)


def _cohort(plan: Plan, name: str, trait: str | None) -> CohortInfo:
    info = run_info(plan)
    cohort = CohortInfo(
        name=name,
        kind="evidence",
        source=name,
        family=info["family"],
        trait=trait or info["trait"],
        people=info["people"],
        cases=info["cases"],
        # A text covariate's levels, such as centres or families, are the cohort's own business.
        covariates=[*plan.study.inputs.get("covariates", info["covariates"]), *plan.condition_on],
        checks=info["checks"],
    )
    if info["cases"] is None:
        cohort["sd"] = plan.nulls.on(None).unit
    return cohort


def _parts(plan: Plan, max_maf: float) -> Iterator[Part]:
    """Yield the chunks in order. Genes that share a variant go together, so that each site is written once."""
    study, running, variants = plan.study, plan.settings.running, plan.catalogue.variants
    variants = variants[~variants["variant_id"].isin(plan.condition_on)]
    blocks = variants[["site"]].assign(gene=_blocks(variants)).drop_duplicates().sort_values(["gene", "site"])
    chunks = Chunks(blocks, plan.catalogue.sites, read_size(len(study.samples)), by_chromosome=plan.nulls.by_chromosome)
    work, heavy = _Summariser(study.source, plan.nulls, max_maf), is_heavy(len(blocks), len(study.samples))
    place = pd.Series(np.arange(len(blocks)), blocks["site"]).loc[variants["site"]].to_numpy()
    variants, place = variants.iloc[np.argsort(place, stable=True)], np.sort(place)
    waiting, due = {}, 0
    for number, found in running.workers.map(work, chunks.__getitem__, range(len(chunks)), heavy=heavy):
        waiting[number] = found
        while due in waiting:
            chunk, rows = chunks[due], slice(*place.searchsorted(chunks.starts[due : due + 2]))
            own = variants.iloc[rows].assign(site=place[rows] - chunks.starts[due])
            yield chunk.sites.loc[chunk.variants["site"]], own, *waiting.pop(due)
            due += 1
            running.progress("Summarising", due, len(chunks))


def _blocks(variants: pd.DataFrame) -> Ints:
    """Number each row's group of genes that are joined by shared variants, in the order of the rows."""
    site, gene = pd.factorize(variants["site"])[0], pd.factorize(variants["gene"])[0]
    links = coo_array((np.ones(len(site)), (site, len(site) + gene)), shape=(2 * len(site),) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][site])[0]


@dataclass(frozen=True)
class _Summariser:
    source: Source
    nulls: NullModels
    max_maf: float

    def __call__(self, chunk: Chunk) -> tuple[Summaries, Floats]:
        """Return the summaries, and the offsets of their cells' log odds."""
        genotypes = self.source.read(chunk.sites).take(chunk.sites.index.get_indexer(chunk.variants["site"]))
        if genotypes.has_dosages:
            raise InputError(
                "An evidence file counts carriers, and cannot hold dosages. Add --hard-calls (hard_calls=True in "
                "`load`), and leave out poorly imputed variants with --exclude."
            )
        genotypes = _without_poor_calls(genotypes)
        null, modelled = (self.nulls.on(chunk.chrom, for_model=for_model) for for_model in (False, True))
        scores = ScoreStatistics.of_genotypes(null, genotypes)
        for_model = scores if modelled is null else ScoreStatistics.of_genotypes(modelled, genotypes)
        testable, nothing = ~np.isnan(scores.variance), np.zeros(len(scores.score))
        sums = (np.nan_to_num(x * testable) for each in (scores, for_model) for x in (each.score, each.variance))
        information = Information._make([*sums, nothing, nothing, nothing])
        doses, everyone = model_doses(null, genotypes.dosage), _tally(genotypes, np.ones(len(null.y)))
        if "case" in null.groups:
            cases, cells = _tally(genotypes, null.y), _cells(null, genotypes.dosage, doses)
            offset = _offset(cells, null.y @ doses - scores.score) * testable
            information = information._replace(explained=(scores.projection**2).sum(axis=1) * testable)
        else:
            cases, cells, offset = Tally.filled(len(nothing), np.nan), Cells.none(), nothing
            information = information._replace(normal=information.model_variance)
        block, dosage = pd.factorize(chunk.variants["gene"])[0], genotypes.dosage
        held = testable & (genotypes.maf <= self.max_maf), testable & (genotypes.carriers >= FEW_CARRIERS)
        products = _products(null.doses(dosage), null.weights, block, held)
        shared = _products(dosage.sign(), 1 + 1j * null.y * ("case" in null.groups), block, held)
        covariance = Covariance(block, products, shared, _loadings(scores.projection * testable[:, None], block))
        return Summaries(genotypes.flipped, everyone, cases, information, cells, covariance), offset


def _without_poor_calls(genotypes: Genotypes) -> Genotypes:
    """A site with so many calls missing that a run would not model it counts as not called at all."""
    kept = genotypes.missing_share < MAX_MISSING_SHARE
    if kept.all():
        return genotypes
    dosage, missing = (csc_array(matrix * kept) for matrix in (genotypes.dosage, genotypes.missing))
    dosage.eliminate_zeros()
    missing.eliminate_zeros()
    return replace(genotypes, dosage=dosage, missing=missing, mac=genotypes.mac * kept, called=genotypes.called * kept)


def _tally(genotypes: Genotypes, group: Floats) -> Tally:
    """Count the people marked 1. Haploid calls are taken to be as common among them as among everyone."""
    carriers, doses = group @ genotypes.dosage.sign(), group @ genotypes.dosage
    people, everyone = group.sum() - group @ genotypes.missing, len(group) - np.diff(genotypes.missing.indptr)
    alleles = doses * genotypes.mac / np.maximum(genotypes.dosage.sum(axis=0, dtype=float), 1)
    return Tally(
        np.rint(genotypes.called * people / np.maximum(everyone, 1)), np.rint(alleles), carriers, doses - carriers
    )


def _cells(null: NullModel, dosage: csc_array, doses: csc_array) -> Cells:
    """Group each site's carriers, and with relatives their kin, by rounded risk and by dose."""
    both = csc_array(doses + 1j * dosage)
    site = np.arange(both.shape[1]).repeat(np.diff(both.indptr))
    log_odds = np.round(null.eta[both.indices] * LOG_ODDS_STEPS) / LOG_ODDS_STEPS
    each = pd.DataFrame(
        {"site": site, "log_odds": log_odds, "copies": both.data.imag.astype(np.int8), "dose": both.data.real}
    )
    groups = each.groupby(list(each)).size().astype(float).reset_index()
    return Cells(*(column.to_numpy() for _, column in groups.items()))


def _offset(cells: Cells, expected: Floats) -> Floats:
    """Return the shift by dose that makes each site's cells expect these doses among the cases, as its score does.

    It makes up for the rounding, and for calls that are missing unevenly.
    """
    offset = np.zeros(len(expected))
    for _ in range(4):
        mean, variance = cells._replace(log_odds=cells.log_odds + offset[cells.site] * cells.dose).moments(len(offset))
        offset += np.clip((expected - mean) / np.maximum(variance, 1e-12), -0.5, 0.5) * (variance > 0)
    return offset


def _products(doses: csc_array, weights: np.ndarray, block: Ints, held: Sequence[Bools]) -> csr_array:
    """Return G'WG without its diagonal, for each two sites of a block that one of the `held` marks."""
    site = np.arange(doses.shape[1]).repeat(np.diff(doses.indptr))
    person, value = doses.indices, doses.data.astype(float)
    # A person counts as someone else in each block, so that no work goes into sites of different blocks.
    row, distinct = pd.factorize(block[site] * len(weights) + person)
    plain, weighted = (
        csc_array((x, row, doses.indptr), (len(distinct), len(block))) for x in (value, value * weights[person])
    )
    upper = triu(plain.T @ weighted, 1, "coo")
    upper.data *= np.any([marks[upper.row] & marks[upper.col] for marks in held], axis=0)
    return csr_array(upper + upper.T)


def _loadings(projection: Floats, block: Ints) -> Floats:
    """Rotate each block's projections to a triangle, which tells no more of the carriers than their covariance does."""
    loadings = np.zeros_like(projection)
    for first, last in pairwise(np.searchsorted(block, np.arange(block.max() + 2))):
        triangle = np.linalg.qr(projection[first:last].T, mode="r").T
        loadings[first:last, : triangle.shape[1]] = triangle * np.where(triangle.diagonal() < 0, -1, 1)
    return loadings
