"""Each tool's scores, on small files. In these, | stands for a tab."""

import gzip
import pickle

import pandas as pd
import pysam
import pytest
from input_files import indexed, load, reasons, write_vcf

from hiervar import InputError
from hiervar.io.annotations import detect as annotators

CALLS = "0/1 0/0 0/0 0/0"
CADD_HEADER = "## CADD GRCh38-v1.7\n#Chrom|Pos|Ref|Alt|RawScore|PHRED\n"


def write(path, text, shuffle=False):
    lines = text.replace("|", "\t").splitlines()
    start = max(1, sum(line.startswith("#") for line in lines))
    path.write_text("\n".join(lines[:start] + lines[start:][:: -1 if shuffle else 1]) + "\n")
    return path


def genotypes(folder, *sites, info="gene=A", header=()):
    return write_vcf(folder / "g.vcf", [f"{site} . {info} {CALLS}" for site in sites], header)


def values(variants, *columns):
    return variants[list(columns)].astype(object).where(variants.notna(), None).values.tolist()


def entry_header(key, layout):
    return f'##INFO=<ID={key},Number=.,Type=String,Description="Format: {layout}">'


def every_substitution(path, positions, shift=0):
    """The reference repeats ACGT, and each change is scored by its position."""
    bases = {pos: "ACGT"[(pos + shift) % 4] for pos in positions}
    lines = [f"1|{pos}|{ref}|{alt}|0|{pos % 100}" for pos, ref in bases.items() for alt in "ACGT" if alt != ref]
    return write(path, CADD_HEADER + "\n".join(lines))


def tabix(path):
    return pysam.tabix_index(str(path), seq_col=0, start_col=1, end_col=1, force=True)


TOOLS = {
    "cadd": (
        """## CADD GRCh38-v1.7
#Chrom|Pos|Ref|Alt|AnnoType|Consequence|ConsDetail|GeneName|SIFTval|SpliceAI-acc-gain|SpliceAI-don-loss|PHRED
1|10|A|G|CodingTranscript|NON_SYNONYMOUS|splice,missense|A|0.01|0.1|0.7|25
1|10|A|G|Intergenic|UPSTREAM|upstream|NEAR|NA|0.1|0.7|25
1|20|CAT|C|Transcript|SPLICE_SITE|splice,intron|A|NA|NA|NA|9
1|30|G|GTT|Transcript|CANONICAL_SPLICE|splice_donor|A|NA|0|0.9|33""",
        ("consequence", "cadd", "sift", "spliceai"),
        [["missense", 25, 0.01, 0.7], ["other", 9, None, None], ["truncating", 33, None, 0.9]],
    ),
    "vep": (
        """## ENSEMBL VARIANT EFFECT PREDICTOR v110
#Uploaded_variation|Location|Allele|Gene|Consequence|Extra
.|chr1:10|G|E1|missense_variant|SYMBOL=A;SIFT=deleterious(0.02)
.|chr1:10|T|E1|stop_gained|SYMBOL=A
.|chr1:10|G|E2|downstream_gene_variant|SYMBOL=NEAR
.|chr1:21-22|-|E1|frameshift_variant|SYMBOL=A
.|chr1:30-31|TT|E1|intron_variant|SYMBOL=A""",
        ("consequence", "sift"),
        [["missense", 0.02], ["truncating", None], ["other", None]],
    ),
    "annovar": (
        """Chr|Start|End|Ref|Alt|Func.refGeneWithVer|Gene.refGeneWithVer|ExonicFunc.refGeneWithVer|REVEL_score
1|10|10|A|G|exonic;splicing|A;A|synonymous SNV|0.2
1|21|22|AT|-|exonic|A|frameshift deletion|.
1|30|30|-|TT|splicing|A|.|.
1|40|40|T|C|intergenic|A;NEAR|.|.""",
        ("consequence", "revel"),
        [["synonymous", 0.2], ["truncating", None], ["truncating", None]],
    ),
}


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("tool", TOOLS)
def test_tools__genes_classes_and_indels(tmp_path, tool, shuffle):
    text, columns, expected = TOOLS[tool]
    vcf = genotypes(tmp_path, "chr1 10 . A G", "chr1 20 . CAT C", "chr1 30 . G GTT", "chr1 40 . T C", info=".")
    study = load(vcf, annotations=write(tmp_path / "scores.txt", text, shuffle))
    assert study.variants["gene"].tolist() == ["A"] * 3
    assert values(study.variants, *columns) == expected
    assert not [note for note in study.notes if "not recognised" in note]


def test_vep__alleles_that_share_a_record(tmp_path):
    vcf = genotypes(tmp_path, "1 10 . CAA C,CA,CAAA", "1 20 . GT G,AT")
    lines = ["1:11-12|-|1", "1:11-12|A|2", "1:11-12|AAA|3", "1:20-21|G|4", "1:20-21|AT|5"]
    study = load(vcf, annotations=write(tmp_path / "vep.txt", "\n".join(["Location|Allele|CADD_PHRED", *lines])))
    expected = {"1:10:CAA:C": 1, "1:10:CA:C": 2, "1:10:C:CA": 3, "1:20:GT:G": 4, "1:20:G:A": 5}
    assert dict(values(study.variants, "variant_id", "cadd")) == expected


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("pos", [500, 100])
def test_dbnsfp__either_build_and_each_genes_transcripts(tmp_path, pos, index):
    text = """#chr|pos(1-based)|ref|alt|aaref|aaalt|hg19_chr|hg19_pos(1-based)|aapos|genename|REVEL_score|Other_score
1|500|A|G|K|R|1|100|7;9;3|A;A;B|0.1;0.3;0.9|1;2;.
1|501|C|T|Q|X|1|101|8;10|A;A|.;.|-1;-3
1|502|C|T|Q|X|.|.|8|A|.|."""
    path = write(tmp_path / "dbNSFP4.txt", text)
    vcf = genotypes(tmp_path, f"1 {pos} . A G", f"1 {pos + 1} . C T", info=".")
    found = load(vcf, annotations=tabix(path) if index else path).catalogue(scores=["other_score"]).variants
    assert values(found, "gene", "consequence", "revel", "Other_score") == [
        ["A", "missense", 0.3, 2],
        ["A", "truncating", None, -1],
        ["B", "missense", 0.9, None],
    ]


def test_alphamissense__keyed_by_genome(tmp_path):
    text = """# Copyright 2023
#
# Licensed under terms
#CHROM|POS|REF|ALT|genome|uniprot_id|transcript_id|protein_variant|am_pathogenicity|am_class
chr1|10|A|G|hg38|Q1|ENST1.1|K2R|0.8|likely_pathogenic
chr1|10|A|T|hg38|Q1|ENST1.1|K2M|0.1|likely_benign"""
    study = load(genotypes(tmp_path, "1 10 . A G"), annotations=tabix(write(tmp_path / "am.tsv", text)))
    assert study.variants["alphamissense"].tolist() == [0.8]


PROTEIN = "uniprot_id|protein_variant|am_pathogenicity\nQ1|K2R|0.8\nQ1|A3V|0.2\nQ1|G4S|0.6\nQ2|K2R|0.1"


@pytest.mark.parametrize("large", [False, True])
def test_alphamissense__keyed_by_protein(tmp_path, monkeypatch, large):
    monkeypatch.setattr(annotators, "LARGE_BYTES", 0 if large else 10**6)
    header = (entry_header("CSQ", "Allele|Consequence|SYMBOL|Feature|Protein_position|Amino_acids|SWISSPROT"),)
    # T2 is numbered differently, as its residue 3 shows, so its G4S is not the table's.
    changes = ["T1|2/9|K/R", "T2|3|L/V", "T2|4|G/S"]
    records = [f"1 {k + 1} . A G . CSQ=G|missense_variant|A|{c}|Q1.12 {CALLS}" for k, c in enumerate(changes)]
    study = load(write_vcf(tmp_path / "g.vcf", records, header), annotations=write(tmp_path / "am.tsv", PROTEIN))
    assert values(study.variants, "alphamissense") == [[0.8], [None], [None]]
    assert any("2 variants get no score" in note for note in study.notes)
    assert pickle.loads(pickle.dumps(study.annotators))[0].head.name == "am.tsv"


def test_alphamissense__says_what_is_missing(tmp_path):
    vcf, scores = genotypes(tmp_path, "1 10 rs1 A G"), write(tmp_path / "am.tsv", PROTEIN)
    with pytest.raises(InputError, match="no other input gives the variants' changes"):
        load(vcf, annotations=scores)
    changes = pd.DataFrame({"id": ["rs1"], "aa_change": "p.Lys2Arg"})
    with pytest.raises(InputError, match="UniProt accession only"):
        load(vcf, annotations=[scores, changes])
    by_gene = pd.DataFrame({"gene": ["A", "B"], "protein_variant": "K2R", "am_pathogenicity": [0.7, 0.1]})
    assert load(vcf, annotations=[by_gene, changes]).variants["alphamissense"].tolist() == [0.7]
    with pytest.raises(InputError, match=r"matches none.*'B K2R'.*'A K2R'"):
        load(vcf, annotations=[by_gene[1:], changes])


@pytest.mark.parametrize("index", [False, True])
def test_sites_only_vcf(tmp_path, index):
    lines = [
        "##fileformat=VCFv4.2",
        entry_header("ANN", "Allele | Annotation | Gene_Name"),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
        "1\t10\t.\tCA\tC,CT\t.\tLowQual\tANN=C|frameshift_variant|A,CT|missense_variant|A;CADD=30,20;Mine=4,5",
        "1\t50\t.\tG\tA\t.\t.\tANN=A|upstream_gene_variant|A",
    ]
    (sites := tmp_path / "sites.vcf").write_text("\n".join(lines) + "\n")
    vcf = genotypes(tmp_path, "chr1 10 . CA C", "chr1 11 . A T", "chr1 50 . G A", info=".")
    study = load(vcf, annotations=indexed(sites) if index else sites)
    found = study.catalogue(scores=["mine"]).variants
    assert values(found, "consequence", "cadd", "Mine") == [["truncating", 30, 4], ["missense", 20, 5]]
    assert reasons(study) == {"1:50:G:A": "upstream, downstream or between genes"}


def test_csq__minimal_alleles(tmp_path):
    info = "CSQ=-|frameshift_variant|A,T|missense_variant|A"
    vcf = genotypes(tmp_path, "1 10 . CAG C,CTG", info=info, header=(entry_header("CSQ", "Allele|Consequence|SYMBOL"),))
    assert load(vcf).variants["consequence"].tolist() == ["truncating", "missense"]


def test_impact__only_where_no_consequence_is_known(tmp_path):
    flags = ["HighImpact=1;Synonymous=0", "HighImpact=0;ModerateImpact=1", "Synonymous", "HighImpact=0", "IMPACT=HIGH"]
    records = [f"1 {k + 1} . A G . gene=A;{info} {CALLS}" for k, info in enumerate([*flags, "consequence=pLoF"])]
    graded = pd.DataFrame({"id": ["1:6:A:G"], "IMPACT": "LOW"})
    found = load(write_vcf(tmp_path / "g.vcf", records), annotations=graded).variants["consequence"]
    assert found.tolist() == ["truncating", "missense", "synonymous", "other", "truncating", "truncating"]


def test_index__few_fetches_and_only_matching_rows(tmp_path, monkeypatch):
    fetched = []

    class Spy(pysam.TabixFile):
        def fetch(self, *region):
            fetched.append(region)
            return super().fetch(*region)

    scores = tabix(every_substitution(tmp_path / "cadd.tsv", [*range(1, 400), *range(90_000, 90_400)]))
    monkeypatch.setattr(pysam, "TabixFile", Spy)
    study = load(genotypes(tmp_path, "chr1 104 . A G", "chr1 308 . A T", "chr1 90012 . A C"), annotations=scores)
    assert study.variants["cadd"].tolist() == [4, 8, 12]
    assert fetched == [("1", 54, 309), ("1", 89_962, 90_013)]
    assert len(study.annotators[0].match(study.catalogue().sites, []).site) == 3


def test_large_file__is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(annotators, "LARGE_BYTES", 0)
    vcf, path = genotypes(tmp_path, "1 104 . A G"), tmp_path / "revel.csv.gz"
    path.write_bytes(gzip.compress(b'"chr","pos","ref","alt","REVEL"\n"1",3,"T","C",oops\n"1",104,"A","G",0.5\n'))
    assert load(vcf, annotations=path).variants["revel"].tolist() == [0.5]
    path.write_bytes(gzip.compress(b"chr,pos,ref,alt,REVEL\n1,3,T,C,0.1\n1,104,A,G,oops\n"))
    with pytest.raises(InputError, match="row 1:104, column 'REVEL'"):
        load(vcf, annotations=path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", ["\t", ",", ";", "|", "  "])
def test_large_file__is_decoded_and_split_as_a_small_one_is(tmp_path, monkeypatch, separator, encoding):
    rows = [
        ["note", "chr", "pos", "ref", "alt", "gene", "REVEL"],
        ["none", "1", "3", "T", "C", "B", "0.1"],
        [f'"two{separator}parts"', "1", "104", "A", "G", "Zürich", "0.5"],
    ]
    (path := tmp_path / "revel.txt").write_text("".join(separator.join(row) + "\n" for row in rows), encoding)
    monkeypatch.setattr(annotators, "LARGE_BYTES", 0)
    study = load(genotypes(tmp_path, "1 104 . A G"), annotations=path)
    assert isinstance(study.annotators[0], annotators.LargeTable)
    assert study.variants[["gene", "revel"]].values.tolist() == [["Zürich", 0.5]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_indexed_file__is_decoded_as_a_small_one_is(tmp_path, encoding):
    (path := tmp_path / "revel.tsv").write_text("chr\tpos\tref\talt\tgene\n1\t104\tA\tG\tZürich\n", encoding)
    path = pysam.tabix_index(str(path), seq_col=0, start_col=1, end_col=1, line_skip=1)
    assert load(genotypes(tmp_path, "1 104 . A G"), annotations=path).variants["gene"].tolist() == ["Zürich"]


@pytest.mark.parametrize("large_bytes", [0, annotators.LARGE_BYTES])
@pytest.mark.parametrize("gene", ["NF-κB", "TGF-β1", "É"])
def test_utf8__is_never_taken_for_windows_text(tmp_path, monkeypatch, gene, large_bytes):
    (path := tmp_path / "revel.tsv").write_text(f"chr\tpos\tref\talt\tgene\n1\t104\tA\tG\t{gene}\n", "utf-8")
    monkeypatch.setattr(annotators, "LARGE_BYTES", large_bytes)
    assert load(genotypes(tmp_path, "1 104 . A G"), annotations=path).variants["gene"].tolist() == [gene]


def test_one_gene__few_matches_pass_and_another_build_stops(tmp_path):
    vcf = indexed(genotypes(tmp_path, *(f"1 {pos} . A G" for pos in (104, 108, 112, 904))))
    genes = write(tmp_path / "genes.bed", "1|100|200|A\n1|900|999|B")
    elsewhere = tabix(every_substitution(tmp_path / "b.tsv", range(900, 999)))
    assert values(load(vcf, genes=genes, annotations=elsewhere).catalogue("A").variants, "cadd") == [[None]] * 3
    shifted = tabix(every_substitution(tmp_path / "other.tsv", range(1, 999), shift=1))
    with pytest.raises(InputError, match="same genome build"):
        load(vcf, genes=genes, annotations=shifted).catalogue("A")


def test_an_rsid_does_not_lend_another_alleles_score(tmp_path):
    table = pd.DataFrame({"chr": 1, "pos": 99, "ref": "A", "alt": ["G", "T"], "rsid": "rs1", "cadd": [5, 30]})
    assert load(genotypes(tmp_path, "1 10 rs1 A G"), annotations=table).variants["cadd"].tolist() == [5]
