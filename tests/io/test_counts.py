import json

import pandas as pd
import pytest
from input_files import read_all, reasons

import hiervar as hv


def counts(**columns) -> pd.DataFrame:
    table = {
        "gene": "A",
        "chrom": 1,
        "pos": [1, 2, 3],
        "ref": "A",
        "alt": "G",
        "cases": [2, 9, 3],
        "controls": [0, 7, 4],
    }
    return pd.DataFrame(table | columns)


def test_stand_ins__keep_the_counts_and_rare_variants_apart():
    study = hv.load_counts(counts(), cases=10, controls=20)
    dosage = read_all(study).dosage.toarray()
    assert study.counts_only and study.samples.y.tolist() == [1] * 10 + [0] * 20
    assert dosage[:10].sum(axis=0).tolist() == [2, 9, 3] and dosage[10:].sum(axis=0).tolist() == [0, 7, 4]
    assert dosage.max() == 1 and dosage[:, [0, 2]].sum(axis=1).max() == 1 and dosage[10:].sum(axis=1).max() == 1
    assert json.loads(json.dumps(study.inputs))["cases"] == 10


def test_ids_alone_missing_counts_and_shared_variants():
    table = pd.DataFrame({"ID": ["rs1", "rs2", "rs1", "rs3"], "Gene": list("AABB"), "cases": [1, None, 1, 2]})
    study = hv.load_counts(table.assign(controls=1), cases=9, controls=9)
    assert study.variants[["gene", "variant_id"]].values.tolist() == [["A", "rs1"], ["B", "rs1"], ["B", "rs3"]]
    assert reasons(study) == {"rs2": "no count in cases"}
    assert read_all(study).mac.tolist() == [2, 3]


def test_two_builds__need_a_choice_only_when_it_matters():
    table = counts(pos_grch38=[11, 12, 13]).rename(columns={"pos": "pos_grch37"})
    scores = pd.DataFrame({"variant_id": ["1:12:A:G"], "cadd": 30, "gene": "other"})
    assert "from 'pos_grch37'" in " ".join(hv.load_counts(table, cases=10, controls=20).notes)
    with pytest.raises(hv.InputError, match="'pos_grch37', 'pos_grch38'"):
        hv.load_counts(table, cases=10, controls=20, annotations=scores)
    study = hv.load_counts(table, cases=10, controls=20, annotations=scores, position_column="pos_grch38")
    assert study.variants.dropna()[["gene", "cadd"]].values.tolist() == [["A", 30]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cases": [2, 11, 3]}, "row 2, column 'cases': found '11'.*more carriers"),
        ({"cases": [2, 0.5, 3]}, "whole number"),
        ({"controls": [-1, 0, 3]}, "whole number"),
        ({"pos": [1, 2, 1]}, "row 3.*earlier row"),
    ],
)
def test_counts__name_the_fault(columns, message):
    with pytest.raises(hv.InputError, match=message):
        hv.load_counts(counts(**columns), cases=10, controls=20)


@pytest.mark.parametrize("by_id", [False, True])
def test_counts__row_order_changes_nothing(by_id):
    table = counts(gene=list("BAB"), id=["rs3", "rs1", "rs2"], cadd=[5, 25, 30])
    table = table.drop(columns=["chrom", "pos", "ref", "alt"] if by_id else [])
    first, second = (hv.screen(hv.load_counts(rows, cases=50, controls=60)) for rows in (table, table[::-1]))
    pd.testing.assert_frame_equal(first.variants, second.variants, check_exact=True)
    pd.testing.assert_frame_equal(first.genes, second.genes, check_exact=True)
