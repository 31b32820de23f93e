"""Adjust for other variants: those that the user names, and the common signals near each gene."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from hiervar.association.background import MISSING_SHIFT
from hiervar.association.pair_bias import pair_bias
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.signals import acting_in_pairs, independent_signals, rough_p
from hiervar.base.arrays import Floats, Ints
from hiervar.base.errors import InputError
from hiervar.base.workers import Progress, Workers, is_heavy
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes
from hiervar.core.results import GENOME_WIDE
from hiervar.io.genotypes.source import Source
from hiervar.model.curves import Curves, genotype_curves
from hiervar.model.gene_data import GeneCalls, PairedCalls, gene_batches
from hiervar.null.family import NullModel
from hiervar.pipeline.chunks import read_size
from hiervar.pipeline.null_models import NullModels
from hiervar.study.catalogue import Catalogue
from hiervar.study.study import Study

FLANK = 500_000
GENE_MARGIN, COMMONEST_FOUNDER = 2000, 0.25  # bases beyond its rare variants, and a frequency
MOST_KEPT, KEPT_BYTES = 24, 1e9  # of null models with signals, since a gene with evidence is read up to three times
WEAK_SIGNAL = 1e-3  # a variant outside the fit with this p may be what a linked one in it shows


def _dense(genotypes: Genotypes) -> Floats:
    """Return a few variants as covariates, with the mean in place of missing calls."""
    return genotypes.dosage.toarray() + genotypes.missing.toarray() * 2 * genotypes.maf


def named_covariates(study: Study, names: Sequence[str]) -> pd.DataFrame:
    """Return the genotypes of the variants that the user names, one column each under its normalised id."""
    if study.counts_only:
        raise InputError("Conditioning needs genotypes: counts do not say which variants share carriers.")
    sites = study.find_sites(names)
    genotypes = study.read(sites)
    if not genotypes.mac.all():
        absent = sites["variant_id"].iloc[genotypes.mac.argmin()]
        raise InputError(f"Cannot condition on {absent}: it does not vary among the people analysed.")
    return pd.DataFrame(_dense(genotypes), study.samples.covariates.index, sites["variant_id"].tolist())


def nearby_signals(
    study: Study, catalogue: Catalogue, variants: pd.DataFrame, nulls: NullModels, workers: Workers, progress: Progress
) -> pd.DataFrame:
    """Return the catalogue's sites that show signal and are not in the model. Those marked `common` are significant."""
    common = variants[(variants["maf"] > study.max_maf) & (variants["p"] < WEAK_SIGNAL)].drop_duplicates("site")
    found = [pd.Series(common["p"].to_numpy() < GENOME_WIDE, common["site"].to_numpy())]
    others = np.flatnonzero(np.bincount(catalogue.variants["site"], minlength=len(catalogue.sites)) == 0)
    size = read_size(len(study.samples))
    starts = range(0, len(others), size)
    work = partial(_significant, study.source, nulls, study.max_maf)

    def chunk(start: int) -> pd.DataFrame:
        return catalogue.sites.loc[others[start : start + size]]

    for _, sites in workers.map(work, chunk, starts, heavy=is_heavy(len(others), len(study.samples))):
        found.append(sites)
        progress("Looking for common signals", len(found) - 1, len(starts))
    is_common = pd.concat(found).sort_index()
    return catalogue.sites.loc[is_common.index].assign(common=is_common)


def _significant(source: Source, nulls: NullModels, max_maf: float, sites: pd.DataFrame) -> pd.Series:
    """Return, for the sites with a signal, whether each is common and significant."""
    genotypes, p = source.read(sites), np.ones(len(sites))
    for chrom in sites["chrom"].unique():
        shared = np.flatnonzero((genotypes.carriers > 1) & genotypes.usable & (sites["chrom"] == chrom))
        p[shared] = rough_p(ScoreStatistics.of_genotypes(nulls.on(chrom), genotypes.take(shared)))
    return pd.Series((genotypes.maf > max_maf) & (p < GENOME_WIDE), sites.index)[p < WEAK_SIGNAL]


@dataclass
class GeneGenotypes:
    """Reads the rare variants of genes again, each gene with a null model that holds the common signals near it.

    Attributes
    ----------
    sites, signals : the catalogue's sites, and those that `nearby_signals` found
    rare : `site`, `gene`, `chrom`, `pos` and the missing shift of the variants in the model, gene by gene
    bias, autozygosity : of those variants, and the further shift of homozygotes
    nulls : the null models without any signal
    """

    study: Study
    sites: pd.DataFrame
    signals: pd.DataFrame
    rare: pd.DataFrame
    bias: Bias
    autozygosity: float
    nulls: NullModels

    def __post_init__(self) -> None:
        gene_of, self.names = pd.factorize(self.rare["gene"])
        self.starts = np.searchsorted(gene_of, np.arange(len(self.names) + 1))
        self._near: dict[int, list[int]] = {}
        self._outside: dict[int, list[int]] = {}
        for chrom, signals in self.signals.groupby("chrom", sort=False):
            here = np.flatnonzero(self.rare["chrom"] == chrom)
            positions = self.rare["pos"].to_numpy()[here]
            for site, position, common in signals[["pos", "common"]].itertuples():
                for gene in np.unique(gene_of[here[np.abs(positions - position) <= FLANK]]):
                    (self._near if common else self._outside).setdefault(gene, []).append(site)
        self._chosen: dict[tuple[int, ...], list[int]] = {}
        self._kept: dict[tuple[int, ...], NullModel] = {}

    def adjust(self, curves: Curves, progress: Progress) -> pd.Series:
        """Make the curves again, in place, for genes with a signal nearby. Returns the signals used, by gene name."""
        used, ids = {}, self.signals["variant_id"].to_dict()
        for gene, calls in zip(self._near, self(np.array([*self._near], int)), strict=True):
            curves[self.starts[gene] : self.starts[gene + 1]] = genotype_curves(calls.null, calls.dosage)
            used[self.names[gene]] = ",".join(ids[site] for site in self._chosen[tuple(self._near[gene])])
            progress("Adjusting for common signals", len(used), len(self._near))
        return pd.Series(used, dtype="str")

    def __call__(self, genes: Ints) -> Iterator[GeneCalls]:
        site_of, surroundings = self.rare["site"].to_numpy(), None
        for batch in gene_batches(self.starts, genes, read_size(len(self.study.samples))):
            by_gene = [site_of[self.starts[gene] : self.starts[gene + 1]] for gene in batch]
            outside = [np.array(self._outside.get(gene, ()), int) for gene in batch]
            wanted = np.unique(np.concatenate(by_gene + outside))
            read = self.study.read(self.sites.loc[wanted])
            for gene, sites, others in zip(batch, by_gene, outside, strict=True):
                chrom, signals = self.sites["chrom"][sites[0]], tuple(self._near.get(gene, ()))
                if surroundings != (chrom, signals):
                    surroundings = chrom, signals
                    null = self.nulls.on(chrom, for_model=True)
                    null = self._null_with(null, signals) if signals else null
                own, theirs = (read.take(np.searchsorted(wanted, some)) for some in (sites, others))
                rows = slice(*self.starts[gene : gene + 2])
                calls = GeneCalls(null, own.without_traces, self.bias.take(rows), sites, theirs.without_traces)
                yield calls._replace(paired=partial(self._paired, null, rows, signals, own))

    def _paired(self, null: NullModel, rows: slice, signals: tuple[int, ...], own: Genotypes) -> PairedCalls:
        rare = self.rare.iloc[rows]
        founders = self._founders(rare, own)
        # Or their additive effects would count for the second mode, and not for the first.
        if new := [site for site in founders if site not in self._chosen.get(signals, ())]:
            null = self._adjusted(null, new)
        genotypes = Genotypes.join([own, self.study.read(self.sites.loc[founders])]) if founders else own
        bias = Bias.join([self.bias.take(rows), Bias.none(len(founders))])
        missing = np.pad(rare[MISSING_SHIFT], (0, len(founders)))
        variants = rare.iloc[np.zeros(len(missing), int)]  # for their gene and chromosome
        of_two = pair_bias(null, genotypes, variants, bias, missing, self.autozygosity)
        return PairedCalls(null, genotypes, of_two, self.signals["variant_id"][founders].tolist())

    def _founders(self, rare: pd.DataFrame, own: Genotypes) -> list[int]:
        """A founder allele is often too common for the model, and is the second allele of many cases.

        An additive test is weak for it, so its signal inside the gene need not be significant.
        """
        chrom, first, last = rare["chrom"].iloc[0], rare["pos"].min() - GENE_MARGIN, rare["pos"].max() + GENE_MARGIN
        inside = self.signals.index[(self.signals["chrom"] == chrom) & self.signals["pos"].between(first, last)]
        if inside.empty:
            return []
        read = self.study.read(self.sites.loc[inside])
        possible = np.flatnonzero((read.maf > self.study.max_maf) & (read.maf < COMMONEST_FOUNDER))
        if not len(possible):
            return []
        null, has_rare = self.nulls.on(chrom, for_model=True), own.best_guess.count_nonzero(axis=1) > 0
        if not len(possible := possible[acting_in_pairs(null, read.take(possible), has_rare)]):
            return []
        scores = ScoreStatistics.of_genotypes(null, read.take(possible))
        return sorted(inside[possible[independent_signals(scores)]])

    def _adjusted(self, null: NullModel, sites: list[int]) -> NullModel:
        dosage = _dense(self.study.read(self.sites.loc[sites]))
        return null.with_covariates(dosage if null.filter is None else null.filter @ dosage)

    def _null_with(self, base: NullModel, signals: tuple[int, ...]) -> NullModel:
        if signals in self._kept:
            return self._kept[signals]
        if signals not in self._chosen:
            scores = ScoreStatistics.of_genotypes(base, self.study.read(self.sites.loc[list(signals)]))
            self._chosen[signals] = [signals[column] for column in independent_signals(scores)]
        null = self._adjusted(base, self._chosen[signals])
        if len(self._kept) < min(MOST_KEPT, KEPT_BYTES // null.basis.nbytes):
            self._kept[signals] = null
        return null
