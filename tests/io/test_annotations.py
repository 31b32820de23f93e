import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import load, reasons, write_vcf

from hiervar import InputError, Study
from hiervar.association.sets.masks import default_masks
from hiervar.core.consequences import classify
from hiervar.core.variant_keys import keys_from_ids

CALLS = "0/1 0/0 0/0 0/0"
CSQ = '##INFO=<ID=CSQ,Number=.,Type=String,Description="VEP. Format: Allele|Consequence|SYMBOL|Gene|SIFT|CADD_PHRED">'


@pytest.fixture
def vcf(tmp_path):
    sites = ["chr1 100 rs1 A G", "chr1 200 rs2 C T", "chr1 900 . G A", "chrX 100 rs4 T C"]
    return write_vcf(tmp_path / "g.vcf", [f"{site} . . {CALLS}" for site in sites])


def rows(frame, *columns):
    return frame[list(columns)].astype(object).where(frame.notna(), None).values.tolist()


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("splice_region_variant&stop_gained", "truncating"),
        ("pLoF", "truncating"),
        ("start_lost", "truncating"),
        ("startloss", "truncating"),
        ("Non-synonymous", "missense"),
        ("missense(5/5)", "missense"),
        ("synonymous_variant,intron_variant", "synonymous"),
        ("splice_donor_5th_base_variant", "other"),
    ],
)
def test_classify(terms, expected):
    assert classify(terms) == expected


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.text("ACGT", max_size=3), st.text("ACGT", max_size=3), st.sampled_from(":_-"), st.sampled_from(["chrx", "23"])
)
def test_keys__padding_and_spelling_do_not_matter(before, after, joint, chrom):
    spelt = joint.join([chrom, str(50 - len(before)), f"{before}a{after}", f"{before}G{after}"])
    assert keys_from_ids(pd.Series([spelt, "rs1"]))["variant_id"].tolist() == ["X:50:A:G", "rs1"]


def test_csq__worst_of_each_gene_and_allele(tmp_path):
    entries = [
        "T|intron_variant|A|E1||12",
        "T|missense_variant|A|E1|tolerated(0.3)|12",
        "T|missense_variant|A|E1|deleterious_low_confidence(0.01)|12",
        "T|synonymous_variant||E2||",
        "-|frameshift_variant|A|E1||33",
    ]
    study = load(write_vcf(tmp_path / "g.vcf", [f"1 10 . CA CT,C . CSQ={','.join(entries)} {CALLS}"], (CSQ,)))
    assert rows(study.variants, "variant_id", "gene", "consequence", "sift", "cadd") == [
        ["1:10:CA:C", "A", "truncating", None, 33],
        ["1:11:A:T", "A", "missense", 0.01, 12],
        ["1:11:A:T", "E2", "synonymous", None, 12],
    ]


def test_info__plain_fields(tmp_path):
    header = ('##INFO=<ID=CADDphred,Number=A,Type=Integer,Description="">',)
    records = [
        f"1 10 . A G,T . gene_name=A;CADDphred=24.8,.;PolyPhen=D;Truth=1;SpliceAI=T|A|0.1|0.6|0|0|1|2|3|4 {CALLS}",
        f"1 20 . A G . gene_name=A,B;CADDphred=NA;PolyPhen=B {CALLS}",
    ]
    study = load(write_vcf(tmp_path / "g.vcf", records, header))
    assert rows(study.variants, "gene", "cadd", "polyphen", "spliceai") == [
        ["A", 24.8, 0.97, None],
        ["A", None, 0.97, 0.6],
        ["A", None, 0.1, None],
        ["B", None, 0.1, None],
    ]
    assert "Truth" not in study.variants
    assert rows(study.catalogue(scores=["truth"]).variants, "Truth") == [[1], [1], [None], [None]]


def test_annotations__by_position_or_id_and_first_wins(vcf):
    by_position = pd.DataFrame({"#Chrom": [23, 1], "Pos": 100, "Ref": ["T", "a"], "Alt": ["C", "g"], "PHRED": [4, 1]})
    by_id = pd.DataFrame({"id": ["rs1", "rs2", "chr1_900_G_A", "rs4"], "Gene": "A", "cadd": 9, "REVEL": "0.1;.;0.7"})
    study = load(vcf, annotations=[by_position, by_id])
    assert rows(study.variants, "cadd", "revel") == [[1, 0.7], [9, 0.7], [9, 0.7], [4, 0.7]]


def test_annotations__another_build(vcf):
    shifted = pd.DataFrame({"chrom": 1, "pos": [105, 205], "ref": "A", "alt": "G", "gene": "A"})
    with pytest.raises(InputError, match=r"0 of the 4 variants \(0.0%\).*'1:105:A:G'.*'1:100:A:G'"):
        load(vcf, annotations=shifted)


def test_annotations__chance_matches_of_another_build(tmp_path):
    path = write_vcf(tmp_path / "g.vcf", [f"1 {pos} . A G . gene=A {CALLS}" for pos in range(1, 101)])
    table = pd.DataFrame({"chrom": 1, "pos": range(1, 101), "ref": np.tile(list("ACTN"), 25), "alt": "G", "cadd": 1})
    with pytest.raises(InputError, match="only 25 of the 100"):
        load(path, annotations=table)


@pytest.mark.parametrize(
    "text",
    [
        "track name=genes\nchr1\t99\t200\tA\nchr1\t100\t200\tB\nchr1\t150\t200\tB\nchr2\t0\t999\tNONE\n",
        "chrom,start,end,gene\n1,100,200,A\n1,101,899,B\n2,0,999,NONE\n",
        "A rs1\nA 1:200:C:T\nB rs2\nB rs99\nNONE rs98\n",
        "variant_id\tset_id\nrs1\tA\nrs2\tA\nrs2\tB\nrs9\tNONE\n",
    ],
)
def test_genes__intervals_and_lists(vcf, tmp_path, text):
    (tmp_path / "genes.txt").write_text(text)
    study = load(vcf, genes=tmp_path / "genes.txt")
    assert rows(study.variants, "gene", "site") == [["A", 0], ["A", 1], ["B", 1]]
    absent = {name: "listed in genes.txt, but not in g.vcf" for name in text.split() if name.startswith("rs9")}
    assert reasons(study) == {"1:900:G:A": "in no gene", "X:100:T:C": "in no gene", "NONE": "no variants"} | absent


def test_catalogue__genes_flank_and_scores(vcf):
    table = pd.DataFrame(
        {"id": ["rs1", "rs2", "rs4"], "gene": list("ZAB"), "CADD_PHRED": [1, 2, 3], "Domain": list("xyx"), "truth": 1}
    )
    study = load(vcf, annotations=table)
    assert study.variants["gene"].tolist() == ["Z", "A", "B"]
    assert study.catalogue().scores == ["cadd"]
    assert study.catalogue(["A"], flank=699).sites["pos"].tolist() == [100, 200]
    catalogue = study.catalogue(["A"], ["domain"], flank=700)
    assert catalogue is study.catalogue("A", "domain", 700)
    assert catalogue.sites["pos"].tolist() == [100, 200, 900]
    assert catalogue.variants.values.tolist() == [[1, "1:200:C:T", "A", 2, "rs2", "y"]]
    assert catalogue.scores == ["Domain"]
    assert study.catalogue(scores=["PHRED", "cadd"]).scores == ["cadd"]
    with pytest.raises(InputError, match="Did you mean 'A'"):
        study.catalogue(["a"])
    with pytest.raises(InputError, match="Did you mean 'Domain'"):
        study.catalogue(scores=["domian"])
    with pytest.raises(InputError, match="'revel'"):
        study.catalogue(scores=["revel"])


def annotated(**columns) -> Study:
    return Study.from_arrays(np.eye(4, 3), [1, 0, 1, 0], annotations=columns)


def test_consequences__only_unknown_terms_are_noted():
    study = annotated(consequence=["intron_variant", "splice_region_variant&5_prime_UTR_variant", "stopgian"])
    assert study.variants["consequence"].tolist() == ["other"] * 3
    assert [note.split("'other': ")[1] for note in study.notes if "'other'" in note] == ["'stopgian'."]


@pytest.mark.parametrize(("column", "damaging"), [("mamPhyloP", [0, 1, 1]), ("phyloP100way_vertebrate", [0, 0, 1])])
def test_phylop__each_alignment_has_its_own_cut_off(column, damaging):
    variants = annotated(consequence=["missense"] * 3, **{column: [1.0, 4.0, 8.0]}).variants
    assert default_masks(variants)["truncating+damaging"].tolist() == damaging


def test_load__a_list_of_traits_must_name_one(vcf):
    with pytest.raises(InputError, match="list of traits is empty"):
        load(vcf, trait=[])


@pytest.mark.parametrize("argument", ["annotations", "genes"])
@pytest.mark.parametrize("date", ["1-Mar", "Sep-02", "2026-03-01 00:00:00"])
def test_load__refuses_a_gene_that_a_spreadsheet_made_a_date(vcf, tmp_path, argument, date):
    (tmp_path / "genes.tsv").write_text(f"gene\tvariant_id\nSEPT2\t1:100:A:G\n{date}\t1:200:C:T\n")
    with pytest.raises(InputError, match=f"row 3.*{date}.*made a date"):
        load(vcf, **{argument: tmp_path / "genes.tsv"}).summary()
