"""Awkward variants and genes, followed through to the results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from input_files import load, write_vcf
from scipy.sparse import csc_array
from scipy.stats import binomtest

import hiervar as hv
from hiervar.association import screen
from hiervar.cli.terminal import Terminal

N = 1000  # the odd people are cases


def record(pos, info, calls, rest="0/0"):
    return f"1 {pos} . A G . {info} " + " ".join(calls.get(person, rest) for person in range(N))


def study_of(tmp_path, *records, **options):
    return load(write_vcf(tmp_path / "g.vcf", list(records)), N, **options)


def carried(people):
    return dict.fromkeys(people, "0/1")


def test_alt_nearly_fixed__ref_is_counted_and_has_no_score(tmp_path):
    records = record(1, "gene=A;CADD=30", carried(range(6)), "1/1"), record(2, "gene=A;CADD=25", carried([7]))
    variants = hv.screen(study_of(tmp_path, *records)).variants
    assert variants[["effect_allele", "maf", "carriers"]].values.tolist() == [["A", 0.003, 6], ["G", 0.0005, 1]]
    np.testing.assert_array_equal(variants["cadd"], [np.nan, 25])


def test_missing_calls__are_no_carriers_and_are_flagged_if_uneven(tmp_path):
    uneven, even = (dict.fromkeys(people, "./1") | carried([500]) for people in (range(1, 60, 2), range(30)))
    scan = hv.screen(study_of(tmp_path, record(1, "gene=A", uneven), record(2, "gene=A", even)))
    assert scan.variants[["carriers", "missing", "maf"]].values.tolist() == [[1, 0.03, 1 / 1940]] * 2
    np.testing.assert_allclose(scan.variants["p_missing"], [binomtest(30, 30).pvalue, 1])
    (warning,) = scan.info["warnings"]
    assert "1:1:A:G" in warning
    assert "1:2:A:G" not in warning


def test_genes__with_one_variant_or_none(tmp_path):
    genes = pd.DataFrame({"chrom": "1", "start": [0, 10], "end": [5, 15], "gene": ["ONE", "NONE"]})
    scan = hv.screen(study_of(tmp_path, record(1, ".", carried([0, *range(1, 24, 2)])), genes=genes))
    assert scan.genes["p"].tolist() == pytest.approx(scan.variants["p"].tolist())
    assert scan.excluded.values.tolist() == [["gene", "NONE", "no variants"]]


def test_gene__with_twenty_thousand_variants():
    rng, size = np.random.default_rng(0), 20_000
    genotypes = csc_array((np.ones(size), (rng.integers(size, size=size), np.arange(size))), shape=(size, size))
    scan = hv.screen(hv.Study.from_arrays(genotypes, np.arange(size) % 2))
    assert scan.genes["n_variants"].tolist() == [size]
    assert 0.001 < scan.genes["p"][0] <= 1


def test_gene__that_fails_is_named_and_the_run_goes_on(tmp_path, monkeypatch, capsys):
    test_gene = screen._test_gene

    def fail_on_singleton(gene, *others):
        if gene.scores.total.sum() == 1:
            raise np.linalg.LinAlgError("no convergence")
        return test_gene(gene, *others)

    monkeypatch.setattr(screen, "_test_gene", fail_on_singleton)
    scan = hv.screen(study_of(tmp_path, record(1, "gene=BAD", carried([1])), record(2, "gene=OK", carried([1, 3]))))
    assert scan.genes.set_index("gene")["p"].isna().to_dict() == {"BAD": True, "OK": False}
    assert scan.excluded["id"].tolist() == ["BAD"]
    Terminal(quiet=True).summarise(scan, Path("out"))
    assert "BAD" in capsys.readouterr().err


def test_p__below_the_smallest_float():
    counts = pd.DataFrame({"variant_id": ["v"], "gene": "A", "cases": 1500, "controls": 5})
    scan = hv.screen(hv.load_counts(counts, cases=50_000, controls=50_000))
    for table in (scan.variants, scan.genes):
        assert table["p"][0] > 0
        assert 308 < table["neg_log10_p"][0] < np.inf
