"""Genes as lists, however those are written, and as tables of intervals."""

import pandas as pd
import pytest
from input_files import indexed, load, reasons, write_vcf

from hiervar import InputError, load_counts

A, B, C, D = "1:100:A:G", "1:140:A:G", "1:200:A:G", "1:300:A:G"


@pytest.fixture
def vcf(tmp_path):
    places = [(100, "."), (140, "."), (200, "."), (300, "."), (400, "LowQual")]
    return write_vcf(tmp_path / "g.vcf", [f"chr1 {pos} v{pos} A G {state} . 0/1 0/0 0/0 0/0" for pos, state in places])


def write(path, text):
    path.write_text(text + "\n")
    return path


def members(study):
    return study.variants.groupby("gene")["variant_id"].agg(list).to_dict()


FILES = {
    "REGENIE, with spaces": f"GA\t1\t100\t{A}, {C}\nGB\t1\t300\t{D}",
    "REGENIE, own ids": "GA 1\t100 v100 , v200\nGB\t1 300\tv300",
    "REGENIE, JSON": f'GA 1 100 ["{A}", "{C}"]\nGB 1 300 ["{D}"]',
    "REGENIE, from a spreadsheet": f"My sets\nGA;1;100;{A}, {C}\nGB;1;300;{D}",
    "EPACTS": "GA\t1:100_A/G\t1:200_A/G\nGB 1:300_A/G",
    "EPACTS, own ids": "GA v100 v200\nGB v300",
    "TRAPD": f"#GENE\tSNPS\nGA\t{A},{C}\nGB\t{D}",
    "header": f"gene variants\nGA {A}, {C}\nGB {D}",
    "in a table": f'gene,n,variants\nGA,2,"{A} {C}"\nGB,1,{D}',
    "SAIGE": f"GA var {A}, {C}\nGA anno lof, lof\nGB var {D}\nGB anno lof",
    "rvtests": "GA 1:100-120,1:150-200\nGB chr1:280-450",
    "rvtests, a range a line": "GA 1:100-120\nGA 1:150-200\nGB 1:280-450",
    "refFlat": "GA NM_1 chr1 + 50 250 60 240 2 50,150, 120,250,\nGB NM_2 chr1 - 280 450 290 440 1 280, 450,",
    "refGene": "585 T1 chr1 + 50 250 60 240 2 50,150, 120,250, 0 GA\n585 T2 chr1 - 280 450 290 440 1 280, 450, 0 GB",
    "UCSC": "#name chrom txStart txEnd exonStarts exonEnds name2\n"
    "T1 1 50 250 50,150, 120,250, GA\nT2 1 280 450 280, 450, GB",
    "BED12": "1\t50\t250\tGA\t0\t+\t50\t250\t0,0,0\t2\t70,100,\t0,100,\n1\t280\t450\tGB\t0\t-\t280\t450\t0\t1\t170\t0",
    "BioMart": "Gene stable ID\tGene start (bp)\tGene end (bp)\tChromosome/scaffold name\tGene name\n"
    "E1\t100\t139\t1\tGA\nE1\t141\t200\t1\tGA\nGB\t280\t450\t1\t",
    "biomaRt": "hgnc_symbol,chromosome_name,exon_chrom_start,exon_chrom_end\n"
    "GA,1,108,131\nGA,1,149,192\nGB,1,280,450\n,1,1,9",
    "RefSeq": "\n".join(
        f"NC_000001.11\tx\texon\t{start}\t{end}\t.\t+\t.\tgene={gene}"
        for start, end, gene in [(50, 120, "GA"), (150, 250, "GA"), (280, 450, "GB")]
    ),
}


@pytest.mark.parametrize("form", FILES)
def test_genes__same_however_written(vcf, tmp_path, form):
    assert members(load(vcf, genes=write(tmp_path / "genes.txt", FILES[form]))) == {"GA": [A, C], "GB": [D]}


def test_genes__a_frame_of_lists(vcf):
    genes = pd.DataFrame({"gene": ["GA", "GB"], "variants": [[A, C], [D]]})
    assert members(load(vcf, genes=genes)) == {"GA": [A, C], "GB": [D]}


def test_listed_variant_that_the_genotypes_lack__is_excluded_as_such(vcf, tmp_path):
    sets = write(tmp_path / "sets.txt", f"GA 1 100 {A},1:150:A:G,{B},{C},1:400:A:G\nGB 1 300 {D},1:310:A:G,1:150:A:G")
    study = load(indexed(vcf), genes=sets)
    absent = "listed in sets.txt, but not in g.vcf.gz"
    of_gene = dict(study.catalogue("GA").excluded[["id", "reason"]].values)
    assert of_gene == {"1:150:A:G": absent, "1:400:A:G": "FILTER is LowQual"}
    assert reasons(study) == of_gene | {"1:310:A:G": absent}
    assert len(study.catalogue().excluded) == 3


@pytest.mark.parametrize("text", ["v100 G LoF 0.9\nv200 G missense 0.4", "v100\tG D1 LoF 0.9\nv200\tG D2 missense 0.4"])
def test_regenie__annotations_with_weights(vcf, tmp_path, text):
    study = load(
        vcf, genes=write(tmp_path / "sets.txt", "G 1 100 v100,v200"), annotations=write(tmp_path / "a.txt", text)
    )
    found = study.catalogue(scores=["weight"]).variants[["consequence", "weight"]]
    assert found.values.tolist() == [["truncating", 0.9], ["missense", 0.4]]


@pytest.mark.parametrize("total", ["Total", "Total 2", "Total    330 700 350 690 3  "])
def test_refflat__a_row_of_totals_is_refused_by_its_number(vcf, tmp_path, total):
    path = write(tmp_path / "refFlat.txt", f"{FILES['refFlat']}\n{total}".replace(" ", "\t"))
    with pytest.raises(InputError, match=r"row 3.*'Total'"):
        load(vcf, genes=path)


def test_indel__is_in_each_interval_where_it_can_be_written(tmp_path):
    fasta = write(tmp_path / "g.fa", ">1\nGACGC" + "T" * 8 + "GACG")  # T from 6 to 13
    vcf = write_vcf(tmp_path / "g.vcf", ["1 12 . TT T . . 0/1 0/0 0/0 0/0", "1 15 . A G . . 0/1 0/0 0/0 0/0"])
    bed = write(tmp_path / "g.bed", "1\t0\t5\tLEFT\n1\t9\t16\tRIGHT\n1\t13\t16\tPAST")
    expected = {"LEFT": ["1:5:CT:C"], "RIGHT": ["1:5:CT:C", "1:15:A:G"], "PAST": ["1:15:A:G"]}
    assert members(load(vcf, genes=bed, reference=fasta)) == expected
    alone = load(indexed(vcf), genes=bed, reference=fasta).catalogue(["RIGHT"])
    assert alone.variants["variant_id"].tolist() == expected["RIGHT"]


def test_several_alts__are_split_unless_their_values_are_unclear(tmp_path):
    vcf = write_vcf(tmp_path / "g.vcf", ["1 100 . A C,G,T . . 0/1 0/2 0/3 0/0"])
    table = pd.DataFrame({"chrom": ["1"], "pos": 100, "ref": "A", "alt": "G,T", "gene": "GA"})
    for role in ("genes", "annotations"):
        assert members(load(vcf, **{role: table})) == {"GA": [A, "1:100:A:T"]}
    assert members(load(vcf, genes=table.assign(alt="C,G,T"), exclude=table.assign(cadd=25))) == {"GA": ["1:100:A:C"]}
    scored = table.assign(cadd="3.5,30", consequence="synonymous_variant,stop_gained", filter="PASS")
    found = load(vcf, annotations=scored).variants[["variant_id", "cadd", "consequence"]]
    assert found.values.tolist() == [[A, 3.5, "synonymous"], ["1:100:A:T", 30, "truncating"]]
    for column, cell in [("cadd", "3,30"), ("cadd", 25), ("consequence", "stop_gained"), ("mine", "0.1,0.2,0.3")]:
        with pytest.raises(InputError, match=f"'G,T'.*which allele '{column}'"):
            load(vcf, annotations=table.assign(**{column: cell}))
    with pytest.raises(InputError, match=r"'G,T'.*one ALT allele in each row"):
        load_counts(table.assign(cases=2, controls=1), cases=500, controls=500)


@pytest.mark.parametrize("first", [".", "rs1", "rs2", "rs1;rs2"])
def test_repeated_variant__is_known_by_the_id_of_each_record(tmp_path, first):
    records = [f"1 100 {first} A G . . 0/1 0/0 0/0 0/0", "1 100 rs2 A G . . 0/0 0/1 0/0 0/0"]
    vcf = write_vcf(tmp_path / "g.vcf", [*records, "1 200 rs3 A G . . 0/1 0/0 0/0 0/0"])
    genes = pd.DataFrame({"gene": "GA", "variant_id": ["rs2", "rs3"]})
    assert members(load(vcf, genes=genes)) == {"GA": [A, C]}
    assert members(load(vcf, genes=genes, extract=["rs2"])) == {"GA": [A]}
