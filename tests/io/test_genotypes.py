import pickle

import numpy as np
import pandas as pd
import pgenlib
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import ids, indexed, load, phenotypes, read_all, reasons, write_bed, write_vcf

from hiervar import InputError

SIMPLE = ["1 10 . A G . gene=A 0/1 0/0 0/0 0/0", "1 20 . C T . gene=A 0/0 0/0 0/0 0/1"]


def write_all_formats(folder, dosage):
    positions = 1 + 9_000 * np.arange(dosage.shape[1]) ** 2
    calls = np.array(["0/0", "1|0", "1/1", "./."])[dosage.T]
    vcf = write_vcf(
        folder / "g.vcf", [f"chr1 {p} . A G . . {' '.join(c)}" for p, c in zip(positions, calls, strict=True)]
    )
    with pysam.VariantFile(vcf) as text, pysam.VariantFile(folder / "g.bcf", "wb", header=text.header) as binary:
        for record in text:
            binary.write(record)
    bed = write_bed(folder / "g", [f"1 . 0 {p} G A" for p in positions], dosage)
    with pgenlib.PgenWriter(bytes(folder / "g.pgen"), *dosage.shape, False) as writer:
        writer.append_biallelic_batch(np.ascontiguousarray(np.where(dosage == 3, -9, dosage).T, dtype=np.int8))
    (folder / "g.pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(f"1\t{p}\t.\tA\tG\n" for p in positions))
    (folder / "g.psam").write_text("\n".join(["#IID", *ids(len(dosage))]))
    (folder / "genes.txt").write_text("1\t0\t9000000\tA\n")
    return [vcf, indexed(vcf), folder / "g.bcf", bed, folder / "g"]


@settings(max_examples=4, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000))
def test_read__every_format_equals_dense_arithmetic(tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("formats")
    dosage = rng.binomial(2, [0.01, 0.5, 0.99, 0.02, 0, 0.7, 1], size=(201, 7))
    dosage[rng.random(dosage.shape) < 0.02] = 3
    table = phenotypes(201).sample(150, random_state=seed)
    chosen = [0, 1, 2, 4, 5, 6]
    dense = np.where(dosage == 3, np.nan, dosage)[np.sort(table.index)][:, chosen]
    flipped = np.nanmean(dense, axis=0) > 1
    minor = np.nan_to_num(np.where(flipped, 2 - dense, dense))
    for path in write_all_formats(folder, dosage):
        study = pickle.loads(pickle.dumps(load(path, phenotypes=table, genes=folder / "genes.txt")))
        genotypes = study.read(study.catalogue().sites.iloc[chosen])
        assert study.samples.ids.tolist() == table.sort_index()["IID"].tolist()
        np.testing.assert_array_equal(genotypes.dosage.toarray(), minor)
        np.testing.assert_array_equal(genotypes.missing.toarray(), np.isnan(dense))
        np.testing.assert_array_equal(genotypes.flipped, flipped)
        np.testing.assert_array_equal(genotypes.mac, minor.sum(axis=0))
        np.testing.assert_array_equal(genotypes.called, 2 * (~np.isnan(dense)).sum(axis=0))
        assert (genotypes.dosage.dtype, genotypes.dosage.indices.dtype) == (np.int8, np.int32)
        assert study.read(study.catalogue().sites.iloc[:0]).dosage.shape == (150, 0)


@pytest.mark.parametrize("prepare", [lambda path: path, indexed])
def test_vcf__alleles_filters_and_ploidy(tmp_path, prepare):
    records = [
        "1 10 . CAT GAT,C,* PASS gene=A 0/1 1/2 0/3 0/0",
        "1 20 . A G LowQual gene=A 1/1 0/0 0/0 0/0",
        "1 20 . A G PASS gene=A 0/0 0/0 0/0 0/1",
        "1 30 . A <DEL> . gene=A 0/1 0/0 0/0 0/0",
        "1 40 . A T . gene=A ./1 0/. 0/1 0/0",
        "1 40 . A T . gene=A 0/0 0/0 0/0 0/0",
        "23 5 . A G . gene=B 1 0 0/1 0/0",
        "Y 5 . A G . gene=C 1 1 0 .",
    ]
    study = load(prepare(write_vcf(tmp_path / "g.vcf", records)))
    genotypes, sites = read_all(study), study.catalogue().sites["variant_id"]
    assert dict(zip(sites, genotypes.dosage.T.toarray().tolist(), strict=True)) == {
        "1:10:C:G": [1, 1, 0, 0],
        "1:10:CAT:C": [0, 1, 0, 0],
        "1:20:A:G": [0, 0, 0, 1],
        "1:40:A:T": [0, 0, 1, 0],
        "X:5:A:G": [2, 0, 1, 0],
        "Y:5:A:G": [0, 0, 2, 0],
    }
    assert genotypes.mac.tolist() == [2, 1, 1, 1, 2, 1]
    assert genotypes.called.tolist() == [8, 8, 8, 8, 6, 3]
    assert reasons(study) == {
        "1:10:CAT:*": "symbolic or spanning allele",
        "1:20:A:G": "FILTER is LowQual",
        "1:30:A:<DEL>": "symbolic or spanning allele",
        "1:40:A:T": "repeats an earlier record, to which its calls are added",
    }


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-3], "cut short inside"),
        (lambda text: text[:-9], "row 6: found 11 tab-separated columns"),
        (lambda text: text.replace("\tGT\t", "\tGP\t"), "no GT field and no DS"),
        (lambda text: text.replace("0/1\n", "0/1/1\n"), "1:20: found a call with more than two"),
        (lambda text: text.replace("0/1\n", "0/2\n"), "ALT does not list"),
        (lambda text: text.replace("0/1\n", "x/y\n"), "malformed record after 1:10"),
        (lambda text: text.replace("\tGT\t", "\tGT::GL\t"), "for FORMAT"),
        (lambda text: text.partition("\n")[2], "fileformat"),
        (lambda text: text.replace("gene=A", "."), "in a gene"),
    ],
)
def test_vcf__names_the_fault(tmp_path, damage, message):
    path = write_vcf(tmp_path / "g.vcf", SIMPLE)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        read_all(load(path))


def test_vcf__cut_at_a_block_edge(tmp_path):
    path = indexed(write_vcf(tmp_path / "g.vcf", SIMPLE))
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(InputError, match="end marker"):
        load(path)


@pytest.mark.filterwarnings("ignore:no intervals")
def test_vcf__index_of_another_file(tmp_path):
    path = indexed(write_vcf(tmp_path / "g.vcf", SIMPLE))
    other = indexed(write_vcf(tmp_path / "h.vcf", [record.replace("1", "2", 1) for record in SIMPLE]))
    other.with_suffix(".gz.tbi").replace(path.with_suffix(".gz.tbi"))
    with pytest.raises(InputError, match="index"):
        read_all(load(path))


def test_bed__reversed_alleles_follow_the_annotations(tmp_path):
    bed = write_bed(tmp_path / "g", ["1 a 0 10 A G", "1 b 0 20 T C"], np.array([[1, 0], [2, 1], [2, 0], [3, 0]]))
    (tmp_path / "a.tsv").write_text("chrom pos ref alt gene cadd\n1 10 A G A 30\n1 20 C T A 5\n")
    study = load(bed, annotations=tmp_path / "a.tsv")
    assert study.variants[["variant_id", "cadd"]].values.tolist() == [["1:10:A:G", 30], ["1:20:C:T", 5]]
    assert read_all(study).dosage.T.toarray().tolist() == [[1, 0, 0, 0], [0, 1, 0, 0]]
    assert not read_all(study).flipped.any()


def test_bed__cut_short(tmp_path):
    bed = write_bed(tmp_path / "g", ["1 a 0 10 A G", "1 b 0 20 T C"], np.zeros((4, 2), dtype=int))
    bed.write_bytes(bed.read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        read_all(load(bed))


def test_pgen__several_alleles_and_info(tmp_path):
    with pgenlib.PgenWriter(bytes(tmp_path / "g.pgen"), 4, 1, False, allele_ct_limit=3) as writer:
        writer.append_alleles(np.array([0, 1, 1, 2, 2, 2, 0, 0], dtype=np.int32), False, 3)
    (tmp_path / "g.psam").write_text("\n".join(["#IID", *ids(4)]))
    (tmp_path / "g.pvar").write_text(
        '##INFO=<ID=CADD,Number=A,Type=Float,Description="">\n'
        "#CHROM\tPOS\tID\tREF\tALT\tINFO\n1\t5\t.\tA\tC,T\tGENE=A;CADD=1.5,20\n"
    )
    study = load(tmp_path / "g.pgen")
    assert study.variants["cadd"].tolist() == [1.5, 20]
    assert read_all(study).dosage.T.toarray().tolist() == [[1, 1, 0, 0], [0, 1, 2, 0]]


@pytest.mark.parametrize(("in_vcf", "in_table"), [("Zoe\u0308", "Zo\xeb"), ("Zo\xeb", "Zoe\u0308"), ("Zoe ", "Zoe")])
def test_vcf__id_that_looks_the_same_is_the_same_person(tmp_path, in_vcf, in_table):
    vcf = write_vcf(tmp_path / "g.vcf", ["1 10 . A G . gene=A 0/0 0/0 0/0 0/1"], people=["P0", "P1", "P2", in_vcf])
    study = load(vcf, phenotypes=pd.DataFrame({"IID": [in_table, "P0", "P1", "P2"], "y": [1, 0, 1, 0]}))
    assert study.samples.y.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(("layout", "call"), [("GT", "0/1"), ("GT:FT", "0/1:PASS")])
def test_vcf__space_at_the_end_of_a_line_changes_no_call(tmp_path, layout, call):
    vcf = write_vcf(tmp_path / "g.vcf", [f"1 10 . A G . gene=A 0/0 0/0 0/0 {call}"])
    vcf.write_text(vcf.read_text().replace("\tGT\t", f"\t{layout}\t").replace("\n", " \n"))
    assert read_all(load(vcf)).dosage.toarray().ravel().tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), ("##fileformat=VCFv4.2\r#CHROM\r", "CR alone")])
def test_vcf__unreadable_start_gives_its_cause(tmp_path, text, cause):
    (vcf := tmp_path / "g.vcf").write_text(text)
    with pytest.raises(InputError, match=cause):
        load(vcf)
