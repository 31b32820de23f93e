"""The work on genotypes, which goes through a study in chunks of whole genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hiervar.association.options import ScreenOptions
from hiervar.association.pooled_studies import CARRIERS_IN, Studies
from hiervar.association.screen import Screened, screen_block
from hiervar.base.arrays import Bools
from hiervar.core.genotypes import MAX_MISSING_SHARE, Genotypes
from hiervar.io.genotypes.source import Source, Subset
from hiervar.model.curves import Curves, count_curves, genotype_curves
from hiervar.null.regression import NullModel
from hiervar.pipeline.null_models import Nulls
from hiervar.pipeline.plan import GlowModels
from hiervar.pipeline.quality import missingness_p
from hiervar.study.study import Study

CHUNK_VARIANTS = 2000
_CONSTANT = ("every called genotype is the same", "no variant varies among the people analysed")


@dataclass(frozen=True)
class Chunk:
    """Rows of a catalogue: some genes' variants, and their sites."""

    variants: pd.DataFrame
    sites: pd.DataFrame

    @property
    def chrom(self) -> str:
        return self.sites["chrom"][self.variants["site"].iloc[0]]


class Chunks:
    """A catalogue's variants, cut between genes into chunks of about CHUNK_VARIANTS. Each is made when asked for."""

    def __init__(self, variants: pd.DataFrame, sites: pd.DataFrame, *, by_chromosome: bool) -> None:
        self.variants, self.sites = variants, sites
        gene_starts = np.flatnonzero(np.diff(pd.factorize(variants["gene"])[0], prepend=-1))
        first_in_chunk = np.diff(gene_starts // CHUNK_VARIANTS, prepend=-1) > 0
        if by_chromosome:
            chroms = pd.factorize(sites["chrom"][variants["site"].to_numpy()[gene_starts]])[0]
            first_in_chunk |= np.diff(chroms, prepend=-1) != 0
        self.starts = np.append(gene_starts[first_in_chunk], len(variants))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> Chunk:
        # Taking rows copies them, where a slice would carry the whole catalogue's text to a worker.
        rows = self.variants.take(np.arange(self.starts[number], self.starts[number + 1]))
        return Chunk(rows, self.sites.loc[np.unique(rows["site"])])


def is_heavy(variants: int, people: int) -> bool:
    """Say if a pass over so many genotypes takes more than a few seconds, and so repays starting processes."""
    return variants * (1 + people / 20_000) > 80_000


def in_model(variants: pd.DataFrame, max_maf: float) -> Bools:
    """Say which rows of the screen's table are rare and well enough called for the hierarchical model."""
    return ((variants["maf"] <= max_maf) & (variants["missing"] < MAX_MISSING_SHARE)).to_numpy()


@dataclass(frozen=True)
class ChunkWork:
    """What to do with each chunk. Curves are made, for the rare variants, only `with_curves`."""

    source: Source
    counts_only: bool
    masks: dict[str, list[str]] | None
    studies: Studies | None
    nulls: Nulls
    options: ScreenOptions
    glow: GlowModels
    with_curves: bool

    @classmethod
    def of(cls, study: Study, nulls: Nulls, options: ScreenOptions, glow: GlowModels, *, with_curves: bool) -> Self:
        """Take from the study only what a worker needs, and not its catalogue."""
        samples = study.samples
        studies = (
            None if samples.studies is None else Studies.of(samples.studies, samples.y if samples.binary else None)
        )
        return cls(study.source, study.counts_only, study.masks, studies, nulls, options, glow, with_curves)

    def __call__(self, chunk: Chunk, read: Genotypes) -> tuple[Screened, Curves | None]:
        null = self.nulls.on(chunk.chrom)
        columns = chunk.sites.index.get_indexer(chunk.variants["site"])
        # A variant that everyone carries in the same dose says nothing, as does one that nobody carries.
        varies = ((read.mac > 0) & (read.carriers + np.diff(read.missing.indptr) < read.dosage.shape[0]))[columns]
        varies |= (read.dosage.max(axis=0).toarray() > 1)[columns]
        genotypes, variants = read.take(columns[varies]), chunk.variants[varies]
        left_out = [_left_out(chunk.variants, varies, *_CONSTANT)]
        if least := self.options.min_study_carriers:
            assert self.studies is not None
            name = self.studies.most_cases
            enough = self.studies.carriers(genotypes)[CARRIERS_IN + name].to_numpy() >= least
            reason = f"fewer than {least} carriers in {name}, the study with most cases"
            left_out.append(_left_out(variants, enough, reason, f"every variant has {reason}"))
            genotypes, variants = genotypes.take(np.flatnonzero(enough)), variants[enough]
        variants = _describe(variants, chunk.sites, genotypes, null)
        variants = variants.assign(**self.glow.sizes(genotypes.maf, null))
        found = screen_block(null, genotypes, variants, self.options, self.masks)
        excluded = pd.concat([*left_out, found.excluded])
        by_study = [self.studies.carriers(genotypes)] if self.studies else []
        variants = pd.concat([variants, found.variants.reset_index(drop=True), *by_study], axis=1)
        curves = self._curves(variants, genotypes, chunk.chrom) if self.with_curves else None
        return Screened(variants, found.genes, found.masks, excluded), curves

    def _curves(self, variants: pd.DataFrame, genotypes: Genotypes, chrom: str) -> Curves:
        rare, null = np.flatnonzero(in_model(variants, self.options.max_maf)), self.nulls.on(chrom, for_model=True)
        if not self.counts_only:
            return genotype_curves(null, genotypes.dosage[:, rare])
        counts = variants[["case_carriers", "control_carriers"]].to_numpy(np.int64)[rare]
        return count_curves(counts[:, 0], counts[:, 1], null.cases, len(null.y) - null.cases)


def work_on(traits: Sequence[ChunkWork], chunk: Chunk) -> list[tuple[Screened, Curves | None]]:
    """Read a chunk once, and do each trait's work on its own people."""
    source = traits[0].source
    read = (source.shared if isinstance(source, Subset) else source).read(chunk.sites)
    return [
        work(chunk, work.source.cut(read, chunk.sites) if isinstance(work.source, Subset) else read) for work in traits
    ]


def _describe(variants: pd.DataFrame, sites: pd.DataFrame, genotypes: Genotypes, null: NullModel) -> pd.DataFrame:
    """Return each variant's position, frequency, missingness and scores."""
    table = variants[["site", "variant_id", "gene"]].join(sites[["chrom", "pos", "ref", "alt"]], on="site")
    table["effect_allele"] = table["alt"].mask(genotypes.flipped, table["ref"])
    table["maf"], table["mac"] = genotypes.maf, genotypes.mac
    table["missing"], table["p_missing"] = genotypes.missing_share, missingness_p(null, genotypes)
    # Scores describe ALT. Where REF is the minor allele they say nothing of the allele that is tested.
    scores = variants.drop(columns=["site", "variant_id", "gene"])
    return table.join(scores[~genotypes.flipped]).reset_index(drop=True)


def _left_out(variants: pd.DataFrame, kept: Bools, reason: str, gene_reason: str) -> pd.DataFrame:
    """List the variants that are not kept, and the genes that this leaves with none."""
    ids = variants.loc[~kept, "variant_id"].unique()
    genes = variants.loc[~variants["gene"].isin(variants.loc[kept, "gene"]), "gene"].unique()
    rows = [("variant", name, reason) for name in ids]
    rows += [("gene", name, gene_reason) for name in genes]
    return pd.DataFrame(rows, columns=["kind", "id", "reason"], dtype="str")
