from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csc_array

import hiervar as hv
from hiervar.core.biallelic import held_alleles, homozygote_counts


def genotypes_of(matrix):
    padded = np.vstack([matrix, np.zeros((20 * len(matrix), matrix.shape[1]))])
    study = hv.Study.from_arrays(padded, np.arange(len(padded)) % 2)
    return study.read(study.everything()[0])


def biallelic(genotypes, gene, diploid=True):
    alleles = held_alleles(genotypes, np.asarray(gene), np.full(len(gene), diploid))
    both = alleles.where(alleles.on_both_copies)
    return set(zip(both.gene.tolist(), both.person.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_held_alleles__follow_the_haplotypes_where_all_is_phased(seed):
    copies = np.random.default_rng(seed).random((2, 60, 12)) < 0.12
    gene, genotypes = np.arange(12) // 4, genotypes_of(copies.sum(axis=0))
    phase = csc_array(7 * (copies[0].astype(np.int32) - copies[1]))
    phase.resize(genotypes.dosage.shape)
    expected = {(g, i) for g in range(3) for i in range(60) if copies[:, i, gene == g].any(axis=1).all()}
    assert biallelic(replace(genotypes, phase=phase), gene) == expected


@pytest.mark.parametrize("seed", range(5))
def test_held_alleles__without_phase_any_two_unlinked_alleles_count(seed):
    matrix = np.random.default_rng(seed).binomial(2, 0.05, (300, 8))
    assert all(np.mean(matrix[matrix[:, a] > 0, b] > 0) < 0.5 for a, b in combinations(range(8), 2))
    expected = {(g, i) for g in range(2) for i in range(300) if matrix[i, 4 * g : 4 * g + 4].sum() > 1}
    assert biallelic(genotypes_of(matrix), np.arange(8) // 4) == expected


def test_held_alleles__variants_that_travel_together_are_one_allele():
    matrix = np.array([[1, 1, 0]] * 5 + [[1, 0, 0], [1, 1, 1], [2, 2, 0], [0, 0, 1]])
    assert biallelic(genotypes_of(matrix), [0, 0, 0]) == {(0, 6), (0, 7)}


def test_held_alleles__different_phase_sets_say_nothing():
    genotypes = genotypes_of(np.array([[1, 1]] * 3 + [[1, 0], [0, 1]] * 9))
    phase = csc_array(np.array([[3, 3], [3, -3], [3, 4]], np.int32))
    phase.resize(genotypes.dosage.shape)
    assert biallelic(replace(genotypes, phase=phase), [0, 0]) == {(0, 1), (0, 2)}


def test_homozygote_counts__by_group():
    genotypes = genotypes_of(np.array([[2, 1], [2, 0], [1, 2]]))
    counts = homozygote_counts(genotypes, {"case": np.arange(63) == 0})
    assert counts.to_dict("list") == {"homozygotes": [2, 1], "case_homozygotes": [1, 0]}


def test_held_alleles__a_founder_that_meets_itself_is_in_trans_with_its_partners():
    matrix = np.array([[2, 0]] * 10 + [[1, 1]] * 3 + [[1, 0]] * 20)
    assert biallelic(genotypes_of(matrix), [0, 0]) == {(0, person) for person in range(13)}


def test_held_alleles__take_no_hemizygote_for_a_founder_that_meets_itself():
    genotypes = genotypes_of(np.array([[1, 1]] * 3 + [[1, 0]] * 7 + [[2, 0]] * 5))
    males = {(0, person) for person in range(10, 15)}
    assert biallelic(genotypes, [0, 0], diploid=False) == males
    assert biallelic(genotypes, [0, 0]) == males | {(0, 0), (0, 1), (0, 2)}
