"""What only a large study does, here brought on by low limits: temporary files, and chunks that are read in parts."""

import errno
import gc
import tempfile

import numpy as np
import pandas as pd
import pytest
from input_files import load, write_vcf

import hiervar as hv
from hiervar.base import long_arrays
from hiervar.base.workers import threaded
from hiervar.core.genotypes import Genotypes
from hiervar.evaluate.cohort_files import write_cohort
from hiervar.evaluate.cohorts import simulate_cohort
from hiervar.pipeline import chunks
from hiervar.pipeline.fingerprints import fingerprint

TABLES = ("variants", "genes", "masks", "excluded")


@pytest.fixture
def in_files(monkeypatch):
    monkeypatch.setattr(long_arrays, "LARGE_BYTES", 1)
    monkeypatch.setattr(long_arrays, "PAGING_INTERVAL", 0.001)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    cohort = simulate_cohort(people=600, genes=5, causal_genes=2, variants_per_gene=20, odds_ratio=6)
    paths = write_cohort(cohort, tmp_path_factory.mktemp("cohort"))
    annotations = pd.read_csv(paths["annotations"], sep="\t")
    overlapping = pd.concat([annotations, annotations.iloc[10:70:3].assign(gene="ACROSS")])
    return {"genotypes": paths["genotypes"], "phenotypes": paths["phenotypes"], "annotations": overlapping}


def assert_same(found, expected, **tolerance):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name), **tolerance)


def test_a_run_in_temporary_files__gives_the_same(files, request, monkeypatch):
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
    expected = hv.prioritize(hv.load(**files, trait="case"))
    request.getfixturevalue("in_files")
    found = hv.prioritize(hv.load(**files, trait="case"))
    assert len(long_arrays._mapped) > 5
    assert_same(found, expected, rtol=1e-9)
    assert found.posterior["effects"].equals(expected.posterior["effects"])


@pytest.mark.parametrize("enough", [0, 150, 10**9])
def test_chunks_in_parts__change_no_result(files, monkeypatch, enough):
    study = hv.load(**files, trait="case")
    expected = hv.screen(study)
    monkeypatch.setattr(chunks, "read_size", lambda people: 7)
    monkeypatch.setattr(chunks, "ENOUGH_ENTRIES", enough)
    assert_same(hv.screen(study), expected, rtol=1e-9)


def test_joined_genotypes__are_those_read_together(tmp_path):
    calls = ["0/1 0/0 ./. 0/0", "0|1 1|0 0/0 0/0", "1/1 1/1 0/1 ./.", "0/0 0/1 0/0 0/0"]
    study = load(write_vcf(tmp_path / "a.vcf", [f"1 {k + 1} . A G . gene=A {own}" for k, own in enumerate(calls)]))
    sites = study.catalogue().sites
    whole, joined = study.read(sites), Genotypes.join([study.read(sites.iloc[[k]]) for k in range(4)])
    for name in ("dosage", "missing", "phase"):
        found, expected = getattr(joined, name), getattr(whole, name)
        assert (found != expected).nnz == 0
        assert (found.dtype, found.indices.dtype) == (expected.dtype, expected.indices.dtype)
    assert [joined.mac.tolist(), joined.flipped.tolist()] == [whole.mac.tolist(), whole.flipped.tolist()]


def test_long_table__is_what_pandas_would_join(in_files):
    first = pd.DataFrame({"text": ["a", None, "é"], "n": [1, 2, 3], "x": [0.5, np.nan, 2], "mixed": [1, 2, 3]})
    second = first.iloc[1:].assign(mixed=0.5, more=pd.array([True, None]))
    with long_arrays.paging_out():
        found = long_arrays.long_table(first, second)
        found.loc[0, ["x", "text"]] = 7.0, "changed"
        long_arrays._page_out()
    expected = pd.concat([first, second])
    expected.loc[0, ["x", "text"]] = 7.0, "changed"
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_long_table__keeps_types_that_it_cannot_put_in_a_file(in_files, dtype):
    table = pd.DataFrame({"a": ["x", None], "b": ["y", "z"]}, dtype=dtype)
    pd.testing.assert_frame_equal(long_arrays.long_table(table), table)


def test_a_temporary_file__goes_with_its_array(in_files):
    gc.collect()
    before = len(long_arrays._mapped)
    part = long_arrays.long_zeros((3, 5))[1]
    assert len(long_arrays._mapped) == before + 1 and part.tolist() == [0] * 5
    del part
    assert len(long_arrays._mapped) == before


def test_a_full_temporary_folder__is_named_with_the_remedy(in_files, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(OSError, match=r"No space left on device.*Set TMPDIR"):
        long_arrays.long_zeros((9,))


def test_fingerprint__of_text_follows_the_cells_and_not_their_storage():
    def of(*cells):
        return fingerprint(pd.DataFrame({"id": pd.Series(cells, dtype="str")}))

    pieces = pd.concat([pd.DataFrame({"id": ["x", "ab"]}), pd.DataFrame({"id": ["c", "y"]})]).iloc[1:3]
    assert fingerprint(pieces) == of("ab", "c")
    with pd.option_context("mode.string_storage", "python"):
        assert of("ab", "c") == fingerprint(pieces)
    assert len({of("ab", "c"), of("a", "bc"), of("ab", "d"), of("abc", ""), of("abc", None), of()}) == 6


def test_threaded__keeps_the_order_and_begins_few_ahead():
    taken = []
    squares = threaded(lambda x: x * x, (taken.append(x) or x for x in range(100)), 2)
    assert next(squares) == 0 and len(taken) == 5
    assert list(squares) == [x * x for x in range(1, 100)]
