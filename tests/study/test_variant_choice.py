"""The options extract and exclude."""

import pandas as pd
import pytest
from input_files import indexed, load, phenotypes, reasons, write_vcf
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app

RECORDS = ["100 rs1 A G", "200 rs2;x C T,G", "300 . CTT CT", "400 rs4 G A"]
KEYS = ["1:100:A:G", "1:200:C:G", "1:200:C:T", "1:300:CT:C", "1:400:G:A"]
GENE = ('##INFO=<ID=GENE,Number=1,Type=String,Description="">',)


def cohort(path, records=RECORDS):
    lines = []
    for record in records:
        first = int(record[0]) * 3
        calls = {first: "0/1", first + 1: "0/2" if "," in record else "0/0"}
        lines.append(f"chr1 {record} . GENE=G " + " ".join(calls.get(k, "0/0") for k in range(40)))
    return write_vcf(path, lines, GENE)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (["rs1", "chr1_400_G_A"], [0, 4]),
        (["rs2"], [1, 2]),
        (["1-100-G-A", "1:301:TT:T", "1:300:C:CT"], [0, 3]),
        ("rs1\r\n1:300:CTT:CT, rs4\n", [0, 3, 4]),
        ("chrom\tpos\tref\talt\n1\t200\tC\tG\n", [1]),
        (pd.DataFrame({"SNP": ["rs4"]}), [4]),
    ],
)
def test_extract_and_exclude__any_spelling(tmp_path, given, named):
    if isinstance(given, str):
        (tmp_path / "ids.txt").write_text(given)
        given = tmp_path / "ids.txt"
    vcf, chosen = cohort(tmp_path / "g.vcf"), [KEYS[k] for k in named]
    assert load(vcf, 40, extract=given).variants["variant_id"].tolist() == chosen
    study = load(vcf, 40, exclude=given)
    assert reasons(study) == dict.fromkeys(chosen, "listed in --exclude")
    assert study.summary().left_out.values.tolist() == [["variant", "listed in --exclude", len(chosen)]]


def test_exclude__is_as_if_the_file_lacked_the_variant(tmp_path):
    study = load(indexed(cohort(tmp_path / "g.vcf")), 40, exclude=["rs4", "rs9"], max_maf=0.2)
    without = load(cohort(tmp_path / "less.vcf", RECORDS[:3]), 40, max_maf=0.2)
    assert study.everything()[0]["variant_id"].tolist() == KEYS[:4]  # what the checks for confounding read
    pd.testing.assert_frame_equal(hv.screen(study, jobs=1).genes, hv.screen(without, jobs=1).genes)
    assert "--exclude lists 1 id that no variant has: 'rs9'." in study.notes
    with pytest.raises(hv.InputError, match=r"left out \(listed in --exclude\)"):
        study.find_sites(["rs4"])


def test_exclude__an_id_does_not_pass_to_the_other_allele(tmp_path):
    scores = pd.DataFrame({"id": ["rs1", "rs2"], "cadd": [1, 2]})
    vcf = cohort(tmp_path / "g.vcf", ["100 rs1 A G", "200 rs2 C T,G"])
    assert load(vcf, 40, annotations=scores, exclude=["1:200:C:T"]).variants["cadd"].dropna().tolist() == [1]


def test_extract__of_nothing_says_so(tmp_path):
    with pytest.raises(hv.InputError, match=r"no usable variants.*not listed in --extract \(5\)"):
        load(cohort(tmp_path / "g.vcf"), 40, extract=[])


def test_counts__extract_and_then_exclude():
    table = pd.DataFrame({"id": ["a", "b", "c"], "gene": "G", "cases": [1, 2, 3], "controls": 1})
    study = hv.load_counts(table, cases=500, controls=500, extract=["b", "c"], exclude=["b"])
    assert reasons(study) == {"a": "not listed in --extract", "b": "listed in --exclude"}
    assert study.read(study.catalogue().sites).mac.tolist() == [4]


def test_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort(tmp_path / "g.vcf", ["100 rs1 A G", "200 rs2 C T", "301 . TT T", "400 rs4 G A"])
    phenotypes(40).to_csv("p.csv", index=False)
    files = {"in.txt": "rs1 rs2 1:300:CT:C", "out.txt": "rs2", "r.fa": f">1\n{'A' * 299}CTTG\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = "screen --genotypes g.vcf --phenotypes p.csv --trait y --max-maf 0.2 --jobs 1 --out o"
    result = CliRunner().invoke(app, f"{command} --extract in.txt --exclude out.txt --reference r.fa")
    assert result.exit_code == 0, result.output
    assert pd.read_csv("o/variants.tsv", sep="\t")["variant_id"].sort_values().tolist() == ["1:100:A:G", "1:300:CT:C"]
