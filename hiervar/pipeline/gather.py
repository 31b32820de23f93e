"""One pass over a study's genotypes, gathered into the screen's tables and the curves that the model needs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from hiervar.association.options import ScreenOptions
from hiervar.association.screen import Screened
from hiervar.association.sets.weights import relevance_columns
from hiervar.base.errors import InputError
from hiervar.base.workers import Progress, Workers
from hiervar.core.exclusions import excluded
from hiervar.core.known_scores import EFFECT_SIZE
from hiervar.core.variant_keys import contig_names
from hiervar.model.curves import Curves
from hiervar.pipeline.checkpoints import Checkpoints, fingerprint
from hiervar.pipeline.conditioning import GeneGenotypes, common_signals, named_covariates
from hiervar.pipeline.evidence import Chunks, ChunkWork, in_model, is_heavy, work_on
from hiervar.pipeline.fit import Scan
from hiervar.pipeline.null_models import Nulls
from hiervar.pipeline.plan import GlowModels, option_warnings
from hiervar.pipeline.quality import quality_warnings
from hiervar.stats.corrections import add_adjusted_p, false_discovery_q
from hiervar.study.catalogue import Catalogue
from hiervar.study.study import Study


@dataclass
class Analysis:
    """A study's chosen genes and options, its null model, and where the work runs."""

    study: Study
    catalogue: Catalogue
    options: ScreenOptions
    glow: GlowModels
    condition_on: tuple[str, ...]
    workers: Workers
    checkpoint: Path | None
    progress: Progress
    with_curves: bool

    def __post_init__(self) -> None:
        samples, variants = self.study.samples, self.catalogue.variants
        named = named_covariates(self.study, self.condition_on) if self.condition_on else samples.covariates[[]]
        self.condition_on = tuple(named.columns)
        if self.condition_on and (variants := variants[~variants["variant_id"].isin(self.condition_on)]).empty:
            raise InputError("Every variant in these genes is conditioned on, so there is nothing to test.")
        self.nulls = Nulls(samples, pd.concat([samples.covariates, named], axis=1))
        self.nulls.check(self.catalogue.sites["chrom"])
        self.chunks = Chunks(variants, self.catalogue.sites, by_chromosome=self.nulls.by_chromosome)
        self.nulls.on(self.chunks[0].chrom, for_model=self.with_curves)  # here, so that no worker need fit it
        self.work = ChunkWork.of(self.study, self.nulls, self.options, self.glow, with_curves=self.with_curves)
        self.finished: dict[int, Any] | Checkpoints = (
            {} if self.checkpoint is None else Checkpoints(self.checkpoint, self._identity())
        )

    def _results(self) -> tuple[Screened, list[Curves]]:
        read_genotypes([self])
        # Freed small arrays leave holes that the process keeps, so hold few of them at a time.
        tables, curves = [], []
        for numbers in batched(range(len(self.chunks)), 100):
            screened, parts = zip(*(self.finished[number] for number in numbers), strict=True)
            tables.append(_join(screened))
            curves += [Curves.join(parts)] if self.with_curves else []
        self.finished = {}
        pyarrow.default_memory_pool().release_unused()  # of the text that came and went
        return _join(tables), curves

    def screen(self) -> Scan:
        return self._gather(self._results()[0])

    def screen_with_curves(self) -> tuple[Scan, pd.DataFrame, Curves, GeneGenotypes | None]:
        """Screen. Also returns the model's variants, their curves allowing for common signals, and a gene reader."""
        study, (tables, parts) = self.study, self._results()
        curves = Curves.join(parts)
        del parts  # an exome's curves are too large to hold twice
        scan = self._gather(tables)
        modelled = in_model(scan.variants, study.max_maf)
        if not modelled.any():
            maf, missing = scan.variants[["maf", "missing"]].min()
            raise InputError(
                f"No variant is both rare and well called. max_maf is {study.max_maf:g} and the lowest frequency "
                f"{maf:.3g}; the smallest share of missing calls is {missing:.0%}."
            )
        counts = ["carriers", "case_carriers", "control_carriers"]
        wanted = [*self.catalogue.variants.columns, "chrom", "pos", *counts, EFFECT_SIZE]
        rare = scan.variants.loc[modelled, scan.variants.columns.isin(wanted)]
        if study.counts_only:
            return scan, rare, curves, None
        signals = common_signals(study, self.catalogue, scan.variants, self.nulls, self.workers, self.progress)
        reader = GeneGenotypes(study, self.catalogue.sites, signals, rare[["site", "gene", "chrom", "pos"]], self.nulls)
        scan.genes["adjusted_for"] = reader.adjust(curves).reindex(scan.genes["gene"]).array
        return scan, rare, curves, reader

    def _identity(self) -> dict[str, str]:
        samples, models = self.study.samples, (self.glow.effect_sizes, self.glow.importance)
        people = pd.DataFrame({"id": samples.ids, "study": samples.studies, "y": samples.y, "offset": samples.offset})
        options = [self.options.record(), self.study.masks, self.condition_on, [m and m.to_dict() for m in models]]
        return {
            "the people, trait or covariates": fingerprint(people, samples.covariates, samples.predictions),
            "the genotypes": fingerprint(self.chunks.sites, *self.study.source.stamp()),
            "the genes or scores": fingerprint(self.chunks.variants, self.chunks.starts),
            "the options": fingerprint(options),
            "the command": fingerprint(self.with_curves),
        }

    def _gather(self, found: Screened) -> Scan:
        catalogue, options = self.catalogue, self.options
        if found.variants.empty:
            enough = " and has min_study_carriers carriers" if options.min_study_carriers else ""
            raise InputError(
                f"No variant in these genes varies among the people analysed{enough}, so there is nothing to test."
            )
        genes = found.genes
        genes.insert(genes.columns.get_loc("neg_log10_p") + 1, "q", false_discovery_q(genes["p"].to_numpy()))
        conditioned = excluded("variant", list(self.condition_on), "conditioned on")
        left_out = pd.concat([catalogue.excluded, conditioned, found.excluded]).drop_duplicates(ignore_index=True)
        variants = found.variants.drop(columns=relevance_columns(catalogue.variants))
        scan = Scan(
            variants=variants,
            genes=genes,
            masks=found.masks,
            excluded=left_out.astype("str"),
            info=self._describe(),
        )
        if options.correction:
            add_adjusted_p(scan.variants, "variant_id", options.correction)
            add_adjusted_p(scan.genes, "gene", options.correction)
        warnings = scan.info["warnings"]
        if genes["n_variants"].sum() == 0:
            warnings.append("No gene has a rare, well-called variant. The reasons are in `excluded`.")
        warnings += quality_warnings(variants, scan.excluded) + option_warnings(scan, catalogue, options)
        warnings += self.glow.warnings(variants, options.max_maf)
        return scan

    def _describe(self) -> dict[str, Any]:
        study, samples = self.study, self.study.samples
        cases = int(samples.y.sum()) if samples.binary else None
        return {
            "trait": samples.trait,
            "binary": samples.binary,
            "people": len(samples.y),
            "cases": cases,
            "controls": None if cases is None else len(samples.y) - cases,
            "covariates": list(samples.covariates.columns),
            "counts_only": study.counts_only,
            "inputs": study.inputs,
            "options": self.options.record() | {"condition_on": list(self.condition_on)} | self.glow.record(),
            "scores": list(self.catalogue.scores),
            "contigs": contig_names(self.catalogue.sites),
            "notes": list(study.notes),
            "warnings": [],
        }


def _join(parts: Sequence[Screened]) -> Screened:
    by_name = ([getattr(part, field.name) for part in parts] for field in fields(Screened))
    return Screened(*(pd.concat([t for t in tables if len(t)] or tables, ignore_index=True) for tables in by_name))


def read_genotypes(traits: Sequence[Analysis]) -> None:
    """Finish every chunk that one of these analyses lacks, in one pass. They differ only in their trait."""
    first, chunks = traits[0], traits[0].chunks
    if not (left := [number for number in range(len(chunks)) if any(number not in t.finished for t in traits)]):
        return
    work = partial(work_on, [trait.work for trait in traits])
    heavy = is_heavy(len(chunks.variants) * len(traits), len(first.study.samples))
    first.progress("Screening", done := len(chunks) - len(left), len(chunks))
    for number, results in first.workers.map(work, chunks.__getitem__, left, heavy=heavy):
        for trait, result in zip(traits, results, strict=True):
            trait.finished[number] = result
        first.progress("Screening", done := done + 1, len(chunks))
