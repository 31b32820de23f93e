"""The compiled scan against cyvcf2, and the routes by which a VCF's calls arrive."""

import io
import pickle

import numpy as np
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import indexed, load, read_all, write_vcf
from vcf_oracle import oracle_calls, plain_kernels, write_record

from hiervar import InputError
from hiervar.io.genotypes.vcf import lines as long_lines
from hiervar.io.genotypes.vcf import scan as vcf_scan
from hiervar.io.genotypes.vcf import source as vcf
from hiervar.io.genotypes.vcf.records import parsed_reading, parsed_records, text_records

ALLELE = st.sampled_from(["0", "0", "1", "2", "10", "12", "."])
CALL = st.one_of(
    st.sampled_from(["0/0", "0|0"]), ALLELE, st.builds("{}{}{}".format, ALLELE, st.sampled_from("/|"), ALLELE)
)
FIELDS = st.lists(st.sampled_from([".", "0", "12,0", "0/0", "0,30,450"]), max_size=4)
RECORDS = [f"1 {10 * k} . A G,T . gene=A 0/0 {k % 3}/1 ./. {k % 2} 0/0 0|0" for k in range(1, 7)]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    people=st.lists(st.tuples(CALL, FIELDS, st.integers(0, 12)), min_size=1, max_size=12),
    deep=st.booleans(),
    ending=st.sampled_from([b"\n", b"\r\n", b""]),
)
def test_scan__equals_cyvcf2(tmp_path_factory, people, deep, ending):
    cells = []
    for call, fields, references_before in people:
        cells += [":".join([gt, *fields * deep]) for gt in [*["0/0"] * references_before, call]]
    text, layout = "".join(f"\t{cell}" for cell in cells).encode(), "GT:AD:DP:GQ:PL" if deep else "GT"
    path = write_record(tmp_path_factory.getbasetemp() / "one.vcf", text, layout, 12, len(cells), ending, declared={})
    if not ending and not set(cells[-1]) & set("/|:"):  # a last haploid call may be half of a diploid one
        with pytest.raises(InputError, match="cut short inside"):
            list(text_records(path, len(cells), None))
        return
    (scanned,), (parsed,) = text_records(path, len(cells), None), parsed_records(path)
    assert scanned.calls.tolist() == parsed_reading(parsed, path, len(cells)).calls.tolist() == oracle_calls(path)


@pytest.mark.parametrize("cell", ["0/0/0", "0/2", "0/", "//0", "", "0/0x", "0/0:5", "..", "-1/0", "9" * 30, "0/0\t0/0"])
def test_scan__declines_an_unusual_call_wherever_it_is(cell):
    for place in range(20):
        cells = ["0/0"] * place + [cell] + ["0/0"] * (19 - place)
        assert vcf_scan.scan_calls(np.frombuffer("\t".join(["", *cells]).encode(), np.uint8), "GT", 1, 20) is None


def test_scan__stays_inside_a_text_of_any_length():
    whole = np.frombuffer(b"\t0/0" * 20, np.uint8)
    for length in range(len(whole) + 1):  # as plain Python, a window that leaves the text raises
        found = plain_kernels()["_scan"](whole[:length], ord("\t"), 1, np.empty((20, 4), np.int32))
        assert max(found, -1) == {78: 1, 80: 0}.get(length, -1)


@pytest.mark.parametrize("text", [b"", b"\n\n", b"a\nlonger than a block\r\n\nabc\nend"])
def test_long_lines__across_blocks(tmp_path, monkeypatch, text):
    monkeypatch.setattr(long_lines, "_BLOCK", 4)
    (tmp_path / "text").write_bytes(text)
    assert [line for _, line in long_lines.long_lines(tmp_path / "text")] == list(io.BytesIO(text))


def test_lines_at__finds_lines_that_start_at_and_span_the_edges_of_bgzip_blocks(tmp_path):
    lines = [bytes([65 + k]) * (size - 1) + b"\n" for k, size in enumerate([0xFF00, 5, 200_000, 1, 70_000, 9])]
    with pysam.BGZFile(str(path := tmp_path / "text.gz"), "wb") as file:
        file.write(b"".join(lines))
    offsets, found = zip(*long_lines.long_lines(path), strict=True)
    assert list(found) == lines
    assert list(long_lines.lines_at(path, [offsets[k] for k in (1, 2, 5, 0, 4)])) == [lines[k] for k in (1, 2, 5, 0, 4)]


def contents(study):
    genotypes = read_all(study)
    parts = genotypes.dosage.toarray(), genotypes.missing.toarray(), genotypes.mac, genotypes.called
    return [part.tolist() for part in parts]


@pytest.mark.parametrize("prepare", [lambda path: path, indexed])
def test_read__unusual_records_go_to_cyvcf2(tmp_path, prepare):
    path = write_vcf(tmp_path / "g.vcf", RECORDS)
    expected = contents(load(path, 6))
    path.write_text(path.read_text().replace("\t2/1", "\t+2/1"))
    assert sum(record.calls is None for record in text_records(path, 6, None)) == 2
    assert contents(load(prepare(path), 6)) == expected


def test_read__kept_calls_are_bounded_and_not_pickled(tmp_path, monkeypatch):
    path = indexed(write_vcf(tmp_path / "g.vcf", RECORDS))
    whole = load(path, 6)
    expected, copy = contents(whole), pickle.loads(pickle.dumps(whole))
    monkeypatch.setattr(vcf, "KEPT_BYTES", 2000)
    monkeypatch.setattr(vcf, "parsed_records", None)  # ordinary records never need it
    bounded = load(path, 6)
    assert contents(bounded) == contents(copy) == expected
    by_index = load(path, 6).source
    sites = by_index.listing().sites.assign(virtual_offset=long_lines.NO_OFFSET)
    assert by_index.read(sites).mac.tolist() == expected[2]
    assert [len(study.source.parts[0].reader._kept) for study in (whole, bounded, copy)] == [12, 4, 0]
