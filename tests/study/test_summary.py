import pandas as pd
import pytest
from input_files import indexed, load, phenotypes, write_vcf

RECORDS = [
    "1 5 . A G PASS . 0/1 0/0 0/0 0/0 0/0",
    "1 6 . A G PASS . 0/0 0/1 0/0 0/0 0/0",
    "1 7 . A G PASS . 0/0 0/0 0/1 0/0 0/0",
]
SCORES = pd.DataFrame({"variant_id": ["1:5:A:G", "1:5:A:G", "1:6:A:G"], "gene": list("ABB"), "cadd": [30, 30, None]})


@pytest.fixture
def vcf(tmp_path):
    return write_vcf(tmp_path / "g.vcf", RECORDS)


def test_summary__counts_a_variant_in_two_genes_once(vcf):
    study = load(vcf, annotations=SCORES)
    summary = study.summary()
    assert (summary.people, summary.cases, summary.controls) == (4, 2, 2)
    assert (summary.variants, summary.genes, summary.scores) == (2, 2, {"cadd": 1})
    assert summary.left_out.values.tolist() == [["sample", "not in the phenotypes", 1], ["variant", "in no gene", 1]]
    assert repr(study) == repr(summary)
    assert "cadd: 1 of 2 variants" in repr(study) and repr(study).count("in no gene") == 1
    assert study.summary("A").variants == 1


def test_showing_a_study__reads_nothing_and_escapes_text(vcf):
    path, table = indexed(vcf), phenotypes(4).rename(columns={"y": "<script>"})
    study = load(path, annotations=SCORES, phenotypes=table, trait="<script>")
    path.unlink()
    assert "not listed yet" in repr(study) and "1 sample: not in the phenotypes" in repr(study)
    assert "&lt;script&gt;" in study._repr_html_() and "<script>" not in study._repr_html_()
