"""A BCF's one pass against htslib's own reading."""

import gzip
import pickle

import pysam.bcftools
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import as_bcf, load, read_all, write_vcf
from vcf_oracle import oracle_calls, write_record

from hiervar import InputError
from hiervar.io.genotypes.rules import FT_ONLY
from hiervar.io.genotypes.vcf import bcf, source

ALLELE = st.sampled_from(["0", "0", "1", "2", "12", "."])
CALL = st.one_of(ALLELE, st.builds("{}{}{}".format, ALLELE, st.sampled_from("/|"), ALLELE))
INFO = ('##INFO=<ID=gene,Number=1,Type=String,Description="">',)
RECORDS = [f"1 {10 * k} . A G,T . gene=A 0/0 {k % 3}/1 ./. {k % 2} 0/0 0|2" for k in range(1, 8)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(people=st.lists(st.tuples(CALL, st.integers(0, 70_000), st.integers(0, 20)), min_size=1, max_size=30))
def test_calls__are_those_of_cyvcf2_whatever_fields_follow(tmp_path_factory, people):
    cells = "".join(f"\t{call}:{depth}:{'x' * letters or '.'}" for call, depth, letters in people).encode()
    path = as_bcf(write_record(tmp_path_factory.getbasetemp() / "fields.vcf", cells, "GT:DP:XX", 12, len(people)))
    (record,) = bcf.bcf_records(path, len(people), FT_ONLY)
    assert (record.start, record.keys, record.n_alts) == (5, ["GT", "DP", "XX"], 12)
    assert record.calls[:, :3].tolist() == [call[:3] for call in oracle_calls(path)]


def test_many_alleles__are_left_to_cyvcf2(tmp_path):
    path = as_bcf(write_record(tmp_path / "a.vcf", b"\t0/70\t0/0", "GT", 70, 2))
    assert [record.calls for record in bcf.bcf_records(path, 2, FT_ONLY)] == [None]


def test_a_worker__reads_any_records_from_their_offsets(tmp_path, monkeypatch):
    text = write_vcf(tmp_path / "a.vcf", RECORDS, INFO)
    pysam.bcftools.index(str(path := as_bcf(text)))
    monkeypatch.setattr(bcf, "_CALLS_AT_ONCE", 20_000)
    monkeypatch.setattr(source, "parsed_records", lambda *_: pytest.fail("The file was read through the index."))
    study, some = load(path, 6), [0, 1, 2, 7, 12, 13]
    found = pickle.loads(pickle.dumps(study.source)).read(study.catalogue().sites.iloc[some])
    expected = read_all(load(text, 6)).take(some)
    for name in ("dosage", "missing"):
        assert (getattr(found, name) != getattr(expected, name)).nnz == 0
    assert found.called.tolist() == expected.called.tolist()


def test_an_uncompressed_file__is_read_whole_and_refused_if_cut(tmp_path):
    text = write_vcf(tmp_path / "a.vcf", RECORDS, INFO)
    data = gzip.decompress((path := as_bcf(text)).read_bytes())
    path.write_bytes(data)
    assert read_all(load(path, 6)).mac.tolist() == read_all(load(text, 6)).mac.tolist()
    for lost in (1, 13, 40):
        path.write_bytes(data[:-lost])
        with pytest.raises(InputError, match="damaged"):
            read_all(load(path, 6))
