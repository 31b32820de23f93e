"""Scores reach the right variant and gene, whatever the order of the rows or the genes asked for."""

import pandas as pd
import pytest
from input_files import indexed, load, write_vcf

from hiervar import InputError, load_counts

KEY = {"chrom": "1", "ref": "A", "alt": "G"}
GENES = pd.DataFrame({"chrom": "1", "start": [0, 150], "end": [250, 400], "gene": ["A", "B"]})


@pytest.fixture
def vcf(tmp_path):
    return indexed(write_vcf(tmp_path / "g.vcf", [f"1 {pos} . A G . . 0/1 0/0 0/0 0/0" for pos in (100, 200, 300)]))


@pytest.mark.parametrize("genes", [None, ["B"]])
@pytest.mark.parametrize(("named", "expected"), [(["A"], 0), (["A", "OLD_B"], 0.2), (["ENSG1"], 0.9)])
def test_missense_score__is_not_borrowed_from_an_overlapping_gene(vcf, genes, named, expected):
    scores = pd.DataFrame({**KEY, "pos": 200, "gene": named, "revel": [0.9, 0.2][: len(named)], "cadd": 25})
    variants = load(vcf, genes=GENES, annotations=scores).catalogue(genes).variants
    found = variants.set_index(["gene", "variant_id"]).fillna(0).loc["B", "1:200:A:G"]
    assert (found["revel"], found["cadd"]) == (expected, 25)


@pytest.mark.parametrize("score", ["REVEL", "mine"])
def test_empty_score__is_not_called_absent(vcf, score):
    scores = pd.DataFrame({**KEY, "pos": [100, 200], "REVEL_score": ".", "mine": "NA"})
    with pytest.raises(InputError, match=f"has the score '{score}', but no value"):
        load(vcf, genes=GENES, annotations=scores).catalogue(scores=[score])


def test_gnomad_names(vcf):
    columns = {"VEP Annotation": "missense_variant", "revel_max": 0.5, "sift_max": 0.1, "polyphen_max": 0.9}
    variants = load(vcf, genes=GENES, annotations=pd.DataFrame({"variant": ["1-100-A-G"], **columns})).variants
    assert variants.loc[0, ["consequence", "revel", "sift", "polyphen"]].tolist() == ["missense", 0.5, 0.1, 0.9]


@pytest.mark.parametrize("genes", [GENES, pd.DataFrame({"gene": list("AABB"), "pos": [100, 200, 200, 300], **KEY})])
def test_row_order_of_scores_and_genes_changes_nothing(vcf, genes):
    scores = pd.DataFrame({**KEY, "pos": [100, 200, 200, 200, 300], "gene": list("AAABB"), "cadd": [1, 2, 3, 4, 5]})
    scores["consequence"] = ["missense", "stop_gained", "intron", "synonymous", "missense"]
    expected = load(vcf, genes=genes, annotations=scores).variants
    assert expected["cadd"].tolist() == [1, 3, 4, 5]
    shuffled = load(vcf, genes=genes[::-1], annotations=scores.iloc[[3, 2, 4, 0, 1]]).variants
    pd.testing.assert_frame_equal(shuffled, expected)


def test_counts__an_id_that_two_genes_use_for_different_variants():
    counts = pd.DataFrame({"gene": ["A", "B"], "variant": "c.1A>G", "cases": [3, 4], "controls": 1})
    with pytest.raises(InputError, match="give each an id of its own"):
        load_counts(counts, cases=50, controls=50)
