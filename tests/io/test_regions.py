"""A run on some genes reads only their part of the inputs, and gives what a run on everything gives."""

import numpy as np
import pandas as pd
import pysam.bcftools
import pytest
from input_files import indexed, load, write_bed, write_vcf
from pandas.testing import assert_frame_equal

import hiervar as hv
from hiervar.io.annotations.matching import KeyedTable

GENES = pd.DataFrame({"chrom": "1", "start": [99, 299], "end": [200, 400], "gene": ["A", "B"]})
RECORDS = [
    "chr1 50 . A G . . 0/1 0/1 0/0 0/0",
    "chr1 100 . A G . . 0/1 0/0 0/0 0/0",
    "chr1 150 . A G q10 . 0/1 0/0 0/0 0/0",
    "chr1 200 . C T . . 0/0 0/0 1/1 0/0",
    "chr1 300 . C T . . 0/0 0/1 0/0 0/0",
    "chr1 350 . C T q10 . 0/0 0/1 0/0 0/0",
]
SCORES = pd.DataFrame({"variant_id": ["1:100:A:G", "1:200:C:T", "1:300:C:T"], "cadd": [1.0, 2.0, 3.0]})


def as_bcf(vcf):
    bcf = vcf.with_suffix(".bcf")
    pysam.bcftools.view("-Ob", "-o", str(bcf), str(vcf), catch_stdout=False)
    pysam.bcftools.index(str(bcf))
    return bcf


def write(tmp_path, records):
    return write_vcf(tmp_path / "g.vcf", records, ('##FILTER=<ID=q10,Description="">',))


@pytest.mark.parametrize("prepare", [indexed, as_bcf])
def test_gene__is_read_though_another_region_is_damaged(tmp_path, prepare):
    far = [f"chr2 {pos} rs{pos**3} A G . . 0/1 0/0 0/0 0/0" for pos in range(1, 9000)]
    path = prepare(write(tmp_path, RECORDS + far))
    whole = load(path, genes=GENES, annotations=SCORES)
    whole.catalogue()
    expected = whole.catalogue("A", flank=60)
    data = bytearray(path.read_bytes())
    data[-2000:-1900] = bytes(100)
    path.write_bytes(data)

    study = load(path, genes=GENES, annotations=SCORES)
    found = study.catalogue("A", flank=60)
    assert_frame_equal(found.variants, expected.variants)
    assert found.sites["pos"].tolist() == expected.sites["pos"].tolist() == [50, 100, 200]
    assert found.excluded.values.tolist() == [["variant", "1:150:A:G", "FILTER is q10"]]
    assert_frame_equal(found.excluded, expected.excluded)
    assert study.read(found.sites).mac.tolist() == [2, 1, 2]
    assert study.read(study.find_sites(["chr1_300_C_T"])).dosage.T.toarray().tolist() == [[0, 1, 0, 0]]
    with pytest.raises(hv.InputError, match="no variants in a gene called 'AA'"):
        study.catalogue("AA")
    for ask in (study.catalogue, lambda: study.find_sites(["2:8999:A:G"])):
        with pytest.raises(hv.InputError, match="damaged"):
            ask()


@pytest.mark.parametrize("prepare", [indexed, as_bcf])
def test_gene__a_record_that_starts_before_it_and_spans_two_exons(tmp_path, prepare):
    records = ["1 98 . A G . . 1/1 0/0 0/0 0/0", "1 98 . ACGTAC ACTTAC . . 0/0 0/0 0/0 0/1"]
    exons = pd.DataFrame({"chrom": "1", "start": [99, 102], "end": [100, 110], "gene": "A"})
    study = load(prepare(write(tmp_path, records)), genes=exons)
    catalogue = study.catalogue("A")
    assert catalogue.variants["variant_id"].tolist() == ["1:100:G:T"]
    assert study.read(catalogue.sites).dosage.T.toarray().tolist() == [[0, 0, 0, 1]]
    assert catalogue.excluded.empty


@pytest.mark.parametrize("in_info", [False, True])
def test_gene__scores_are_asked_for_its_own_variants_only(tmp_path, monkeypatch, in_info):
    rows = [record.split() for record in RECORDS]
    records = [" ".join([*row[:6], f"gene={gene}", *row[7:]]) for row, gene in zip(rows, "CAAABB", strict=True)]
    asked, match = [], KeyedTable.match

    def spy(self, sites, *options):
        asked.append(sites["pos"].tolist())
        return match(self, sites, *options)

    monkeypatch.setattr(KeyedTable, "match", spy)
    study = load(indexed(write(tmp_path, records)), genes=None if in_info else GENES, annotations=SCORES)
    catalogue = study.catalogue("A", flank=500)
    assert asked == [[100, 200]]
    assert catalogue.sites["pos"].tolist() == [50, 100, 200, 300]
    assert catalogue.excluded["id"].tolist() == ["1:150:A:G"]


def test_gene__without_scores_is_not_taken_for_another_build(tmp_path):
    study = load(indexed(write(tmp_path, RECORDS)), genes=GENES, annotations=SCORES[:2])
    assert study.catalogue("B").variants["cadd"].isna().tolist() == [True]


@pytest.mark.parametrize(("alleles", "indel"), [("A G", "1:100:AT:A"), ("G A", "1:100:A:AT")])
def test_gene__a_reversed_indel_follows_the_whole_file(tmp_path, alleles, indel):
    bim = ["1 a 0 100 AT A", "1 b 0 150 G A", f"1 c 0 300 {alleles}"]
    scores = pd.DataFrame({"variant_id": ["1:100:AT:A", "1:150:A:G", "1:300:A:G"], "cadd": 9.0})
    study = load(write_bed(tmp_path / "g", bim, np.eye(4, 3, dtype=int)), genes=GENES, annotations=scores)
    assert study.catalogue("A").variants["variant_id"][0] == indel == study.variants["variant_id"][0]
