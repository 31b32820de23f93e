"""A call counts only if the file says that it was made: FT, thresholds, local alleles, phase marks, repeats."""

import gzip
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pysam.bcftools
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import ids, indexed, load, read_all, write_vcf
from typer.testing import CliRunner
from vcf_oracle import DECLARED, oracle_judged, write_record

import hiervar as hv
from hiervar.cli import app
from hiervar.io.genotypes.convert import convert_to_pgen
from hiervar.io.genotypes.detect import GenotypeFiles
from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.vcf.records import parsed_reading, parsed_records, text_records

STRICT = {"min_gq": 20, "min_dp": 10, "min_allele_balance": 0.2}
M = -9  # no call


def write(path, layout, *records, alt="G"):
    """Each record is its cells, separated by spaces."""
    header = [
        f'##FORMAT=<ID={key},Number={DECLARED[key][0]},Type={DECLARED[key][1]},Description="">'
        for key in layout.split(":")
        if key != "GT"
    ]
    header.append('##INFO=<ID=gene,Number=1,Type=String,Description="">')
    write_vcf(path, [f"1 {10 + k} . A {alt} . gene=A {cells}" for k, cells in enumerate(records)], tuple(header))
    path.write_text(path.read_text().replace("\tGT\t", f"\t{layout}\t").replace("VCFv4.2", "VCFv4.4"))
    return path


def plain(path):
    return path


def bcf(path):
    pysam.bcftools.view("-Ob", "-o", str(out := path.with_suffix(".bcf")), str(path), catch_stdout=False)
    return out


def indexed_bcf(path):
    pysam.bcftools.index("-f", str(out := bcf(path)))
    return out


def pgen(path):
    return convert_to_pgen(path, path.with_suffix("")).pgen


def calls(study):
    """As a worker reads them, which has kept nothing of an indexed file."""
    genotypes = read_all(pickle.loads(pickle.dumps(study)))
    assert not genotypes.flipped.any()
    return (genotypes.dosage.toarray() + M * genotypes.missing.toarray()).T.tolist()


def failure_note(notes):
    return [note.partition(": ")[2] for note in notes if note.startswith("Calls that failed")]


@pytest.mark.parametrize("prepare", [plain, indexed, bcf, indexed_bcf, pgen])
def test_ft__is_honoured_by_default(tmp_path, prepare):
    cells = "0/1:3:LowGQ 0/1:60:PASS 0/0:2:LowGQ;LowDP 0/1:5:. 0/0 ./.:0:LowGQ 0/0:9:PASS 1/1:1:PASSED"
    study = load(prepare(write(tmp_path / "g.vcf", "GT:GQ:FT", cells)), 8)
    assert calls(study) == [[M, 1, M, 1, 0, M, 0, M]]
    assert failure_note(study.summary().notes) == ["FT is not PASS (3)."] * (prepare is not pgen)


LOW = (
    "0/1:19:30:15,15 0/1:20:9:5,4 0/1:99:30:25,5 0/1:20:15:12,3 0/0:5:3:3,0 0/1:.:.:. 0/1:50:30:2,28" + " 0/0:60:30" * 3
)


@pytest.mark.parametrize("prepare", [plain, indexed, bcf, indexed_bcf])
def test_thresholds__are_off_by_default_and_counted_among_the_people_analysed(tmp_path, prepare):
    path = prepare(write(tmp_path / "g.vcf", "GT:GQ:DP:AD", LOW))
    assert calls(load(path, 10)) == [[1, 1, 1, 1, 0, 1, 1, 0, 0, 0]]
    study = load(path, 10, **STRICT)
    assert calls(study) == [[M, M, M, 1, M, 1, 1, 0, 0, 0]]
    assert failure_note(study.summary().notes) == ["GQ below 20 (2); DP below 10 (1); allele balance below 0.2 (1)."]
    assert failure_note(load(path, 10, min_gq=20, remove=["P0"]).summary().notes) == ["GQ below 20 (1)."]
    assert study.source.stamp() != load(path, 10).source.stamp()  # so that a run cannot be resumed with others


def test_convert__applies_the_same_thresholds(tmp_path):
    path = write(tmp_path / "g.vcf", "GT:GQ:DP:AD", LOW)
    options = f"convert --genotypes {path} --out {tmp_path}/c --min-gq 20 --min-dp 10 --min-allele-balance 0.2"
    assert "GQ below 20 (2); DP below 10 (1); allele balance below 0.2 (1)" in CliRunner().invoke(app, options).output
    assert calls(load(tmp_path / "c.pgen", 10)) == [[M, M, M, 1, M, 1, 1, 0, 0, 0]]


def test_thresholds__that_cannot_be_applied_are_refused(tmp_path):
    path = write(tmp_path / "g.vcf", "GT:AD", "0/1:5,5,9 0/0 0/0 0/0")
    faults = [
        (path, {"min_gq": 20}, "needs the FORMAT field GQ"),
        (path, {"min_allele_balance": 20}, "between 0 and 1"),
        (path, {"min_allele_balance": 0.2}, "1:10: found a value of AD that is not a list of at most 2"),
        (pgen(path), {"min_dp": 10}, "g.pgen holds no quality or depth"),
    ]
    for genotypes, options, message in faults:
        with pytest.raises(hv.InputError, match=message):
            read_all(load(genotypes, **options))


@pytest.mark.parametrize("prepare", [plain, bcf, pgen])
@pytest.mark.parametrize(
    ("layout", "cells"),
    [
        ("LGT:LAA", "0/1:2 0/1:1 1/2:2,1 0/0:. ./. 1/1:2 0/0:1"),
        ("LAA:LGT", "2:0/1 1:0/1 2,1:1/2 .:0/0 . 2:1/1 1:0/0"),
        ("LGT:LA", "0/1:0,2 0/1:0,1 1/2:0,1,2 0/0:0 ./. 1/1:0,2 0/0:0,1"),
        ("GT:LGT:LAA", "0/2:0/1:2 0/1:0/1:1 1/2:1/2:1,2 0/0 ./. 2/2:1/1:2 0/0"),
    ],
)
def test_lgt__numbers_each_persons_own_alleles(tmp_path, prepare, layout, cells):
    study = load(prepare(write(tmp_path / "g.vcf", layout, cells, alt="G,T")), 7)
    assert calls(study) == [[0, 1, 1, 0, M, 0, 0], [1, 0, 1, 0, M, 2, 0]]


def test_lgt__without_its_allele_is_refused(tmp_path):
    with pytest.raises(hv.InputError, match="LAA names no allele"):
        read_all(load(write(tmp_path / "g.vcf", "LGT:LAA", "0/2:1 0/0 0/0 0/0", alt="G,T")))


@pytest.mark.parametrize("prepare", [plain, indexed, bcf, pgen])
def test_leading_phase_marks(tmp_path, prepare):
    study = load(prepare(write(tmp_path / "g.vcf", "GT", "|0|1 /0/0 |.|. /1|1 0/0 |0|0")), 6)
    assert calls(study) == [[1, 0, M, 2, 0, 0]]


NUMBER = st.sampled_from([".", "0", "3", "9", "10", "19", "20", "60"])
VALUES = {
    "GT": st.sampled_from(["0/0", "0|0", "0/1", "2|0", "1/2", "2/2", "./.", "./1", "1", "0", "."]),
    "FT": st.sampled_from(["PASS", "PASS", ".", "LowGQ", "PAS", "PASS;x"]),
    "GQ": NUMBER,
    "DP": NUMBER,
    "AD": st.lists(NUMBER, min_size=1, max_size=3).map(",".join),
    "LAA": st.sampled_from(["1,2", "2,1"]),
}
VALUES |= {"LGT": VALUES["GT"], "LAD": VALUES["AD"]}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    data=st.data(),
    layout=st.sampled_from(["GT:AD:DP:GQ:FT", "GT:FT", "GT:GQ:LAD:FT:LAA", "LAA:LGT:LAD:DP"]),
    rules=st.sampled_from([CallRules(), CallRules(**STRICT)]),
)
def test_rules__on_text_and_on_cyvcf2s_arrays_equal_a_plain_loop(tmp_path_factory, data, layout, rules):
    keys = layout.split(":")
    people = data.draw(st.lists(st.tuples(*(VALUES[key] for key in keys)), min_size=1, max_size=8))
    cells = [":".join(values[: data.draw(st.integers(1, len(keys)))]) for values in people[1:]]
    text = "".join(f"\t{cell}" for cell in [":".join(people[0]), *cells]).encode()
    path = write_record(tmp_path_factory.getbasetemp() / "fields.vcf", text, layout, 2, len(people))
    (scanned,), (parsed,) = text_records(path, len(people), None, rules), parsed_records(path)
    assert scanned.calls.tolist() == parsed_reading(parsed, path, len(people), rules).calls.tolist()
    assert scanned.calls[:, :3].tolist() == oracle_judged(path, rules)


@pytest.mark.parametrize("prepare", [plain, indexed, pgen])
def test_repeats__a_variant_has_the_carriers_of_all_its_records(tmp_path, prepare):
    records = [
        "1 100 . AT A . gene=A 0/1 0/0 0/0 ./. ./. 0/1 0/0",
        "1 100 . ATT AT,A . gene=A 0/0 0/1 0/2 0/1 ./. 0/1 ./.",
        "1 100 . AT A LowQual gene=A 1/1 1/1 1/1 1/1 1/1 1/1 1/1",
        "X 5 . A G . gene=B 1 0 0 0/0 0/0 0/0 0/0",
        "X 5 . A G . gene=B 1 1 0 0/1 0/0 0/0 0/0",
    ]
    study = load(prepare(write_vcf(tmp_path / "g.vcf", records)), 7)
    assert calls(study) == [[1, 1, 0, 1, M, 1, 0], [0, 0, 1, 0, M, 0, M], [2, 2, 0, 1, 0, 0, 0]]
    assert (read_all(study).mac.tolist(), read_all(study).called.tolist()) == ([4, 1, 3], [12, 10, 11])


def test_several_files__people_whom_one_lacks_have_no_call_there(tmp_path):
    first = write_vcf(tmp_path / "1.vcf", ["1 5 . A G . gene=A 0/1 0/0 0/0 0/0 0/0"])
    males = write_vcf(tmp_path / "y.vcf", ["Y 5 . A G . gene=B 1 0 0"], people=["P4", "P0", "P2"])
    for genotypes in ([first, males], [pgen(males), pgen(first)]):
        study = load(genotypes, 5)
        of = [study.samples.ids.tolist().index(person) for person in ids(5)]
        assert np.array(calls(study))[:, of].tolist() == [[1, 0, 0, 0, 0], [0, M, 0, M, 2]]
        assert read_all(study).called.tolist() == [10, 3]
        assert any("lacks 2 of the people analysed" in note for note in study.summary().notes)
        assert read_all(load(genotypes, 5, keep=["P1", "P3"], phenotypes=TRAIT)).called.tolist() == [4, 0]


TRAIT = pd.DataFrame({"IID": ids(5), "y": [0, 0, 1, 1, 0]})


def cohort(path, positions):
    genotypes = np.random.default_rng(1).choice(["0/0", "0/1"], (len(positions), 400), p=[0.8, 0.2])
    return write_vcf(
        path, [f"1 {pos} . A G . . {' '.join(row)}" for pos, row in zip(positions, genotypes, strict=True)]
    )


def with_csi(path):
    return Path(pysam.tabix_index(str(path), preset="vcf", keep_original=True, force=True, csi=True))


def index_of(path):
    return next(path.parent.glob(f"{path.name}.*i"))


POSITIONS = range(100_000, 700_000, 3000)
GENE = pd.DataFrame({"chrom": ["1"], "start": [1], "end": [900_000], "gene": ["A"]})


@pytest.mark.parametrize("prepare", [indexed, with_csi, indexed_bcf])
@pytest.mark.parametrize("changed", [range(100_000, 800_000, 3000), POSITIONS[::2], range(300_000, 900_000, 3000)])
def test_index__of_an_earlier_version_is_refused_by_name(tmp_path, prepare, changed):
    earlier = index_of(prepare(cohort(tmp_path / "g.vcf", POSITIONS))).read_bytes()
    path = prepare(cohort(tmp_path / "g.vcf", changed))
    index_of(path).write_bytes(earlier)
    with pytest.raises(hv.InputError, match=f"The index {index_of(path).name} does not match"):
        load(path, 400, genes=GENE).catalogue(["A"])


@pytest.mark.parametrize("prepare", [indexed, with_csi, indexed_bcf])
def test_index__that_is_merely_older_is_used(tmp_path, prepare):
    path = prepare(cohort(tmp_path / "g.vcf", POSITIONS))
    path.write_bytes(path.read_bytes())
    os.utime(index_of(path), (0, 0))
    assert load(path, 400, genes=GENE).catalogue(["A"]).sites["pos"].tolist() == list(POSITIONS)


@pytest.mark.parametrize("prepare", [with_csi, indexed_bcf])
def test_index__that_is_corrupt_is_named_in_one_line(tmp_path, prepare):
    index = index_of(path := prepare(cohort(tmp_path / "g.vcf", POSITIONS[:20])))
    whole = index.read_bytes()
    for damaged in (b"", b"text", whole[:50], whole[:30] + bytes(9) + whole[39:], gzip.compress(b"CSI\1" + bytes(9))):
        index.write_bytes(damaged)
        with pytest.raises(hv.InputError, match=f"^The index {index.name} is damaged. .*delete it.$"):
            GenotypeFiles(path)
