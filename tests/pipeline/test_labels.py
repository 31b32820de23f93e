"""Labels and carried columns reach the results as they are, and change no number."""

import numpy as np
import pandas as pd
import pytest
from input_files import indexed, load, write_vcf
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app

NOTES = ["Pathogenic/Likely pathogenic", "007", "NA", "=1+1", 'a "b"\tc', "é; 5%"]
COUNTS = pd.DataFrame(
    {
        "variant_id": [f"1:{k}:A:G" for k in range(1, 7)],
        "gene": "G",
        "cases": [5, 4, 3, 2, 1, 0],
        "controls": 1,
        "consequence": "missense",
        "rsid": [f"rs{k}" for k in range(1, 7)],
        "hgvsp": [f"A{k}V" for k in range(1, 7)],
        "note": NOTES,
        "gnomad_af": ["1e-5", "0.00020", ".", "0.5", "0", "1E-3"],
    }
)
SIZES = {"cases": 900, "controls": 900}


def test_carry__survives_saving_as_written(tmp_path):
    COUNTS.to_csv(tmp_path / "counts.csv", index=False)
    words = f"screen --counts {tmp_path}/counts.csv --cases 900 --controls 900 --out {tmp_path}/out -q".split()
    done = CliRunner().invoke(app, [*words, "--carry", "note,gnomad_af", "--mask", "rare=gnomad_af < 0.001"])
    assert done.exit_code == 0, done.output
    scan = hv.read_results(tmp_path / "out")
    assert (scan.info["carried"], scan.info["scores"]) == (["note", "gnomad_af"], ["consequence"])
    assert scan.variants.columns[:5].tolist() == ["variant_id", "gene", "id", "protein_change", "protein_position"]
    pd.testing.assert_frame_equal(scan.variants.iloc[:, -2:], COUNTS[["note", "gnomad_af"]])
    assert scan.masks.set_index("mask")["n_variants"]["rare"] == 3


def test_labels_and_carried_columns__change_no_number_of_a_fit(monkeypatch):
    monkeypatch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
    bare = hv.finemap(hv.load_counts(COUNTS.iloc[:, :5], **SIZES))
    full = hv.finemap(hv.load_counts(COUNTS, **SIZES, carry=["note", "gnomad_af"]))
    pd.testing.assert_frame_equal(full.variants[bare.variants.columns], bare.variants)
    assert full.prior == bare.prior


def test_carry__from_info_follows_the_consequence_and_stays_if_ref_is_minor(tmp_path):
    header = '##INFO=<ID=CSQ,Number=.,Type=String,Description="Format: Allele|Consequence|SYMBOL|EXON|HGVSp">'
    entries = "CSQ=G|intron_variant|A||,G|missense_variant|A|2/9|p.Arg5Gln,G|synonymous_variant|A|7/9|p.Leu9%3D"
    records = [
        f"1 10 rs1 A G . {entries};REVIEW=criteria_provided,_single_submitter;CADD_PHRED=20 1/1 1/1 0/1 1/1",
        "1 20 . A G . CSQ=G|intron_variant|A|| 0/1 0/0 0/0 0/0",
    ]
    domains = pd.DataFrame({"gene": ["A"], "start": 1, "end": 9, "domain": "RING"})
    vcf = indexed(write_vcf(tmp_path / "g.vcf", records, (header,)))
    study = load(vcf, carry=["EXON", "review", "Consequence"], domains=domains, max_maf=0.5)
    variants = hv.screen(study, scores=["cadd"]).variants
    assert variants.loc[0, ["id", "protein_change", "domain", "EXON", "review", "Consequence"]].tolist() == [
        *("rs1", "p.Arg5Gln", "RING", "2/9", "criteria_provided,_single_submitter", "missense_variant")
    ]
    assert variants["cadd"].isna().all() and variants.loc[1, ["EXON", "review"]].isna().all()


def test_carry__keeps_a_dataframes_numbers_and_takes_the_first_real_value():
    arrays = hv.Study.from_arrays(np.eye(4, 2), [0, 1, 0, 1], annotations={"assay": [0.25, np.nan]}, carry="assay")
    np.testing.assert_array_equal(arrays.variants["assay"], [0.25, np.nan])
    more = COUNTS[["variant_id"]].assign(gnomad_af=0.125)
    study = hv.load_counts(COUNTS, **SIZES, annotations=more, carry=["gnomad_af"])
    assert study.variants["gnomad_af"].tolist()[:3] == ["1e-5", "0.00020", "0.125"]


@pytest.mark.parametrize(
    ("name", "scores", "message"),
    [
        ("notes", None, "No input has a column 'notes' to carry. Did you mean 'note'"),
        ("pip", None, "a column 'pip' of their own"),
        ("carriers_in_A", None, "use names such as"),
        ("CADD_PHRED", None, "the known score 'cadd'"),
        ("note", ["Note"], "is carried, and so cannot be a score"),
    ],
)
def test_carry__names_the_fault(name, scores, message):
    with pytest.raises(hv.InputError, match=message):
        hv.screen(hv.load_counts(COUNTS.assign(carriers_in_A=1), **SIZES, carry=[name]), scores=scores)


def test_carry__saves_numbers_as_numbers(tmp_path):
    assay, pmid = ["-1.5", "+2", "-1e-3", "-1+1", "'-1.5", "=1"], [2**53 + 1, 2, 3, 4, 5]
    papers = COUNTS[["variant_id"]][:5].assign(pmid=pmid)
    study = hv.load_counts(COUNTS.assign(assay=assay), **SIZES, annotations=papers, carry=["assay", "pmid"])
    hv.screen(study, tests="burden").save(tmp_path)
    written = pd.read_csv(tmp_path / "variants.tsv", sep="\t", dtype=str, keep_default_na=False)
    assert written["assay"].tolist() == ["-1.5", "+2", "-1e-3", "'-1+1", "''-1.5", "'=1"]
    assert written["pmid"].tolist() == [*map(str, pmid), ""]
    back = hv.read_results(tmp_path).variants
    assert (back["assay"].tolist(), back["pmid"][:5].tolist()) == (assay, pmid)

    # Earlier versions put an apostrophe before a number too.
    (tmp_path / "variants.tsv").write_text((tmp_path / "variants.tsv").read_text().replace("\t-1.5", "\t'-1.5"))
    assert hv.read_results(tmp_path).variants["assay"].tolist() == assay


def test_masks__find_a_protein_change_in_any_spelling():
    masks = {"one": "protein_change == 'A5V'", "two": "protein_change in ['p.Ala1Val', 'p.A2V', 'x'] and note != 'A1V'"}
    study = hv.load_counts(COUNTS.assign(note=["A1V", *"bcdef"]), **SIZES, carry="note")
    assert hv.screen(study, masks=masks, tests="burden").masks["mac"].tolist()[:2] == [2, 5]


def test_counts__say_that_a_variant_has_no_carriers():
    scan = hv.screen(hv.load_counts(COUNTS.assign(controls=0), **SIZES), tests="burden")
    assert scan.excluded.values.tolist() == [["variant", "1:6:A:G", "no carriers"]]


@pytest.mark.parametrize(
    ("polyphen", "graded"), [("D", ["polyphen"]), ("B;D", ["polyphen"]), ("probably_damaging(0.99)", []), (0.5, [])]
)
def test_record__names_the_scores_that_came_as_categories(polyphen, graded):
    unused = COUNTS[["variant_id"]].assign(sift="D")
    study = hv.load_counts(COUNTS.assign(polyphen=polyphen, sift=0.2), **SIZES, annotations=unused)
    assert hv.screen(study, tests="burden").info["graded_scores"] == graded
