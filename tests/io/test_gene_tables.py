"""Genes as lists, however those are written, and as tables of intervals."""

import pandas as pd
import pytest
from input_files import indexed, load, reasons, write_vcf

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
