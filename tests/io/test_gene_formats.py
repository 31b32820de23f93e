"""Gene models, set files and masks."""

import pandas as pd
import pytest
from input_files import indexed, load, write_vcf

import hiervar as hv
from hiervar.io.annotations.detect import read_genes

GTF = """1 x gene 100 400 . + . gene_id~"E1";~gene_name~"A";
1 x exon 100 200 . + . gene_id~"E1";~transcript_id~"T1";~gene_name~"A";
1 x exon 350 400 . + . gene_id~"E1";~transcript_id~"T1";~gene_name~"A";
1 x gene 290 310 . + . gene_id~"E2";
Y x exon 100 200 . + . gene_id~"E3";~gene_name~"A";"""
GFF3 = """chr1 x exon 100 200 . + . Parent=t1,t2;Name=exon1
chr1 x CDS 350 400 . + 0 ID=c1;Parent=t1
chr1 x mRNA 100 400 . + . ID=t1;Parent=g1;Name=A-201
chr1 x mRNA 100 200 . + . ID=t2;Parent=g1
chr1 x gene 100 400 . + . ID=g1;Name=A
chr1 x ncRNA_gene 290 310 . + . ID=gene:E2
chrY x gene 100 200 . + . ID=g3;Name=A"""


@pytest.fixture
def vcf(tmp_path):
    places = [("1", 91), ("1", 92), ("1", 208), ("1", 209), ("1", 300), ("1", 360), ("Y", 150)]
    calls = [" ".join("0/1" if person == k else "0/0" for person in range(12)) for k in range(len(places))]
    records = [f"{chrom} {pos} rs{pos} A G . . {calls[k]}" for k, (chrom, pos) in enumerate(places)]
    return write_vcf(tmp_path / "g.vcf", records)


def write(path, text):
    path.write_text(text + "\n")
    return path


def members(catalogue):
    return catalogue.variants.join(catalogue.sites["pos"], on="site").groupby("gene")["pos"].agg(list).to_dict()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("text", [GTF, GFF3])
def test_gene_models__exons_with_a_margin_or_else_the_span(vcf, tmp_path, text, order):
    path = write(tmp_path / "models.txt", "\n".join(text.replace(" ", "\t").replace("~", " ").split("\n")[::order]))
    assert members(load(vcf, 12, genes=path).catalogue()) == {"A": [92, 208, 360], "E2": [300], "A@Y": [150]}
    assert read_genes(path).regions(["A", "absent"]).values.tolist() == [["1", 92, 208], ["1", 342, 408]]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("groups.txt", "SET var rs91 1:92:A:G\nB var rs300"),
        ("genes.txt", "SET 1 91 rs91,1:92:A:G\nB 1 300 rs300"),
        ("genes.SetID", "SET rs91\nSET rs92\nB rs300"),
        ("anno.txt", "rs91 SET LoF\nrs92 SET LoF\nrs300 B missense(5/5)"),
        ("genes.txt", "1\t1\t95\tSET\n1\t299\t300\tB"),
    ],
)
def test_set_files(vcf, tmp_path, name, text, order):
    study = load(indexed(vcf), 12, genes=write(tmp_path / name, "\n".join(text.split("\n")[::order])))
    assert members(study.catalogue("SET")) == {"SET": [91, 92]}
    assert members(study.catalogue()) == {"SET": [91, 92], "B": [300]}


def test_saige__labels_and_weights(vcf, tmp_path):
    text = "A var rs91 rs92\nA anno lof missense\nA weight 2.5 1\nB\tvar\trs92\nB\tanno\tsynonymous\nB\tweight\t7"
    study = load(vcf, 12, genes=write(tmp_path / "groups.txt", text))
    assert study.catalogue().scores == ["consequence"]
    found = study.catalogue(scores=["weight"]).variants[["consequence", "weight"]]
    assert found.values.tolist() == [["truncating", 2.5], ["missense", 1], ["synonymous", 7]]


@pytest.fixture
def regenie(tmp_path):
    return {
        "genes": write(tmp_path / "sets.txt", "A 1 91 rs91,rs92,rs208,rs209"),
        "annotations": write(tmp_path / "anno.txt", "rs91 A LoF\nrs92 A missense(5/5)\nrs208 A missense(0/5)"),
    }


def test_regenie__masks_use_the_files_own_labels(vcf, tmp_path, regenie):
    masks = write(tmp_path / "masks.txt", "M1 LoF\nM2 LoF,missense(5/5),unused\nM3 NULL")
    scan = hv.screen(load(vcf, 12, masks=masks, max_maf=0.5, **regenie))
    assert scan.masks[["mask", "n_variants"]].values.tolist() == [["M1", 1], ["M2", 2], ["M3", 1], ["all", 4]]
    assert scan.variants["consequence"].tolist()[:3] == ["truncating", "missense", "missense"]


@pytest.mark.parametrize(
    ("role", "text", "message"),
    [
        ("masks", "M1 lof\nM2 missense(5/5)", "no variant has the label 'lof'. Did you mean 'LoF'"),
        ("masks", "M1 LoF\nM1 missense(5/5)", "row 2.*a name of its own"),
        ("genes", "A var rs91 rs92\nA anno lof", "A has 2 of variant_id and 1 of anno"),
        ("genes", "A var rs91\nA var rs92", "row 2.*one line marked var"),
        ("genes", "##gff-version 3\n1\tx\tgene\t100", "row 2.*nine tab-separated"),
        ("genes", "1\t10\t20\n1\t30\t40", "does not look like a gene file"),
        ("annotations", "rs91 A LoF checked\nrs92 A missense new", "the label comes last"),
        ("annotations", "A 1 91 rs91,rs92", "Give it as genes"),
        ("annotations", "id,cadd\nrs91,3", "need each variant's label"),
    ],
)
def test_faulty_files__are_refused(vcf, tmp_path, regenie, role, text, message):
    files = {**regenie, "masks": write(tmp_path / "masks.txt", "M1 LoF"), role: write(tmp_path / "faulty.txt", text)}
    with pytest.raises(hv.InputError, match=message):
        load(vcf, 12, **files)


@pytest.mark.parametrize(("name", "positions"), [("genes.bed", [20]), ("genes.tsv", [10, 20])])
def test_intervals__only_bed_leaves_out_its_start(tmp_path, name, positions):
    (tmp_path / name).write_text("chrom\tstart\tend\tgene\n1\t10\t20\tG\n")
    counts = pd.DataFrame({"chrom": 1, "pos": [10, 20], "ref": "A", "alt": "C", "cases": 1, "controls": 1})
    study = hv.load_counts(counts, cases=100, controls=100, genes=tmp_path / name)
    assert study.variants["variant_id"].tolist() == [f"1:{pos}:A:C" for pos in positions]


def test_known_score__minus_999_is_missing():
    counts = pd.DataFrame({"id": ["a", "b"], "gene": "G", "cases": 1, "controls": 1, "revel": [-999, 0.5]})
    assert hv.load_counts(counts, cases=100, controls=100).variants["revel"].isna().tolist() == [True, False]
