"""Find relatives by the very rare alleles that they share, which strangers almost never do."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc, pdtrc

from hiervar.base.arrays import Floats, Ints
from hiervar.base.workers import Progress, Workers
from hiervar.core.genotypes import CARRIER
from hiervar.core.kinship import DUPLICATES, as_pairs, from_pairs
from hiervar.core.results import RelativesCheck
from hiervar.core.variant_keys import NO_CHROMOSOME
from hiervar.io.genotypes.source import Source
from hiervar.io.phenotypes.kinship import read_kinship, read_pedigree
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource
from hiervar.study.survey import SAMPLED_BLOCKS, Sample, Survey

MOST_CARRIERS, LARGEST_SHARE = 60, 0.01  # of a very rare allele: in people, and as a share of everyone
LOCUS = 250_000  # bases; alleles this near are taken to travel together, and count once
FEWEST_LOCI = 20
# With so many alleles a person, most relatives of the first degree are found, and then all of the second too.
FEWEST_ALLELES, ENOUGH_ALLELES = 15, 60
THIRD_DEGREE = 0.044  # the least kinship that is reported
ONE_GENOME = 1e-6  # the chance that siblings share as much
FALSE_PAIRS = 0.02  # the false discovery rate
# What a person shares with more people than this is their population's, unless it is plainly past the third degree.
CLOSE_RELATIVES, PLAINLY = 20, 1e-3
# With few alleles a pair's estimate is drawn toward this kinship, as if by so many more alleles.
USUAL_KINSHIP, PRIOR_ALLELES = 0.15, 4
_PEOPLE_AT_ONCE = 5000


@dataclass(frozen=True)
class Kinship:
    """What is known of the people's kinship.

    Attributes
    ----------
    matrix : as in `core.kinship`; None if nothing is known
    sources : where it came from: "file", "pedigree" or "genotypes"
    search : true if the genotypes are yet to be searched
    alleles : the very rare alleles a person that the search had, or 0 if they lay in too few places
    """

    matrix: csr_array | None = None
    sources: tuple[str, ...] = ()
    search: bool = False
    alleles: float | None = None

    def of_people(self, people: Ints) -> Self:
        return self if self.matrix is None else replace(self, matrix=csr_array(self.matrix[people][:, people]))

    @property
    def related(self) -> csr_array | None:
        """The matrix, if anyone is related."""
        return self.matrix if self.matrix is not None and self.matrix.nnz else None

    def pairs(self, ids: pd.Index) -> pd.DataFrame:
        return as_pairs(csr_array((0, 0)) if self.matrix is None else self.matrix, ids)

    def check(self) -> RelativesCheck:
        """Describe the relatives, for the record of a run."""
        matrix = csr_array((1, 1)) if self.matrix is None else self.matrix
        return RelativesCheck(
            sources=list(self.sources),
            alleles=self.alleles,
            enough_alleles=(self.alleles or 0) >= FEWEST_ALLELES,
            pairs=matrix.nnz // 2,
            people=int(np.count_nonzero(np.diff(matrix.indptr))),
            largest_family=int(np.bincount(connected_components(matrix, directed=False)[1]).max()),
            duplicates=int((matrix.data > DUPLICATES).sum()) // 2,
        )

    def searched(self, survey: Survey, sampled: list[Sample], genes: pd.Series | None = None) -> Self:
        """Add the relatives that the genotypes show. More than the `sampled` blocks are read if they are too few."""
        most = max(min(MOST_CARRIERS, LARGEST_SHARE * survey.people), 4)
        alleles = _very_rare(Sample.join(sampled), survey.sites, genes, most)
        if survey.blocks > SAMPLED_BLOCKS and (each := alleles.nnz / survey.people) < ENOUGH_ALLELES:
            more = survey.read(SAMPLED_BLOCKS, math.ceil(SAMPLED_BLOCKS * ENOUGH_ALLELES / max(each, 1e-3)), most)
            alleles = _very_rare(Sample.join(sampled + more), survey.sites, genes, most)
        found = find_relatives(alleles)
        searched = replace(self, search=False, alleles=round(alleles.nnz / survey.people, 1))
        if self.matrix is not None:  # a pedigree is exact, but does not know duplicates and identical twins
            found = csr_array(found - found * ((self.matrix > 0) > (found > DUPLICATES)))
            found.eliminate_zeros()
        if not found.nnz:
            return searched
        matrix = found if self.matrix is None else csr_array(found.maximum(self.matrix))
        return replace(searched, matrix=matrix, sources=(*self.sources, "genotypes"))


def given_kinship(given: TableSource | None, ids: pd.Index, pedigrees: Iterable[Table] = ()) -> Kinship:
    """Read the `kinship` argument for these people. "auto" takes any pedigree, and leaves the rest to the genotypes."""
    if given is None or (isinstance(given, str) and given.lower() == "none"):
        return Kinship()
    if not (isinstance(given, str) and given.lower() == "auto"):
        return Kinship(read_kinship(given, ids), ("file",))
    for table in pedigrees:
        if (matrix := read_pedigree(table, ids)) is not None and matrix.nnz:
            return Kinship(matrix, ("pedigree",), search=True)
    return Kinship(search=True)


def _very_rare(sample: Sample, sites: pd.DataFrame, genes: pd.Series | None, most: float) -> csr_array:
    """Return people x variants, with each person's rarest autosomal allele at each locus; nothing if loci are few."""
    carried = csc_array(sample.dosage > CARRIER)
    sites, carriers = sites.loc[sample.sites], np.diff(carried.indptr)
    window = sites["pos"].to_numpy() // LOCUS
    if genes is not None:  # without positions, a gene is a locus
        window = np.where(sites["chrom"] == NO_CHROMOSOME, pd.factorize(genes)[0][sample.sites], window)
    locus = pd.factorize(pd.factorize(sites["chrom"])[0].astype(np.int64) << 40 | window + 1)[0]
    usable = np.flatnonzero((carriers > 0) & (carriers <= most) & ~sites["chrom"].isin(["X", "Y", "MT"]))
    if len(np.unique(locus[usable])) < FEWEST_LOCI:
        usable = usable[:0]
    usable = usable[np.lexsort((carriers[usable], locus[usable]))]
    entries = carried[:, usable].tocsr().tocoo()
    first = (np.diff(entries.row, prepend=-1) != 0) | (np.diff(locus[usable][entries.col], prepend=-1) != 0)
    return csr_array((np.ones(first.sum(), np.int32), (entries.row[first], entries.col[first])), entries.shape)


def find_relatives(alleles: csr_array) -> csr_array:
    """Return the kinship of the pairs who share more of these alleles than their population explains."""
    people, own = alleles.shape[0], np.diff(alleles.indptr)
    carried_by, blocks = alleles.T.tocsr(), []
    for start in range(0, people, _PEOPLE_AT_ONCE):
        shared = alleles[start : start + _PEOPLE_AT_ONCE] @ carried_by
        shared.data[shared.data < 2] = 0
        shared.eliminate_zeros()
        blocks.append(shared)
    pairs = vstack(blocks, "coo")
    first, second, shared = (part[pairs.row != pairs.col] for part in (pairs.row, pairs.col, pairs.data))
    unsure = pdtrc(shared - 1, THIRD_DEGREE * (own[first] + own[second])) > PLAINLY
    in_all = alleles @ (np.diff(carried_by.indptr) - 1) - np.bincount(first, shared * ~unsure, people)
    by_chance = _sharing_by_chance(first[unsure], shared[unsure], in_all, people)
    first, second, shared = (part[first < second] for part in (first, second, shared))
    expected = np.maximum(by_chance[first], by_chance[second])
    # A relative carries each allele with a chance of twice the kinship.
    kinship = (shared - expected + 2 * USUAL_KINSHIP * PRIOR_ALLELES) / (own[first] + own[second] + 2 * PRIOR_ALLELES)
    # Siblings may share nearly all of a few alleles, so it takes many to show that two samples are of one genome.
    as_siblings = bdtrc(shared - 1, np.maximum(own[first], own[second]), 0.5)
    kinship = np.where(as_siblings < ONE_GENOME, kinship, np.minimum(kinship, DUPLICATES))
    p = np.where(kinship >= THIRD_DEGREE, pdtrc(shared - 1, expected), 1)
    ordered = np.sort(p)
    passing = ordered[ordered <= FALSE_PAIRS * np.arange(1, len(p) + 1) / math.comb(people, 2)]
    related = p <= passing.max(initial=-1)
    return from_pairs(first[related], second[related], kinship[related].round(4), people)


def _sharing_by_chance(person: Ints, shared: Ints, in_all: Floats, people: int) -> Floats:
    """Return how many alleles each person shares with a stranger of their own population.

    Pairs that share two or more are listed, and `in_all` is summed over every pair. In a small, drifted population
    the mean over everyone is far too low, but the mean weighted by the number shared is not (Robbins 1956).
    """
    order = np.lexsort((-shared, person))
    person, shared = person[order], shared[order]
    distant = np.arange(len(person)) - np.searchsorted(person, person) >= CLOSE_RELATIVES
    weighted = np.bincount(person, distant * shared * (shared - 1), people) / np.maximum(in_all, 1)
    return np.maximum(weighted, np.maximum(in_all, np.median(in_all)) / people)


def search_without_trait(
    known: Kinship, source: Source, sites: pd.DataFrame, people: int, workers: Workers, progress: Progress
) -> Kinship:
    """Add the relatives that these sites show, where no run has surveyed them."""
    survey = Survey(source, sites, np.empty((people, 0)), workers, progress)
    return known.searched(survey, survey.read(0, SAMPLED_BLOCKS, 2 * MOST_CARRIERS))
