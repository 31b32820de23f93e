import hashlib
import subprocess

import numpy as np
import pandas as pd
import pysam
import pytest
import yaml
from input_files import load, write_vcf
from programs import program

import hiervar as hv

RECORDS = [
    "chr2 10 . A G . . 0/1 0/0 0/0 0/0 0/0 0/0",
    "chr10 20 . C T . . 1/1 0/1 1/1 0/1 1/1 1/1",
    "chrX 30 . G GA . . 0/0 0/1 0/0 0/0 0/0 0/0",
    "chrUn_1 40 . G A . . 0/0 0/1 0/0 0/0 0/0 0/0",
]
AWKWARD = "a;b=c, 5%"
GENES = {"gene": ["A", "Z", "Z", "X", "U"], "id": ["2:10:A:G", "2:10:A:G", "10:20:C:T", "X:30:G:GA", "Un_1:40:G:A"]}


@pytest.fixture
def scan(tmp_path):
    return hv.screen(load(write_vcf(tmp_path / "g.vcf", RECORDS), 6, annotations=pd.DataFrame(GENES)))


def statistics(scan, tmp_path, **options):
    scan.to_gwas_ssf(path := tmp_path / "s.tsv", **options)
    return pd.read_csv(path, sep="\t"), yaml.safe_load((tmp_path / "s.tsv-meta.yaml").read_text())


def test_gwas_ssf__columns_alleles_and_metadata(scan, tmp_path):
    table, metadata = statistics(scan, tmp_path)
    assert " ".join(table.columns[:8]) == (
        "chromosome base_pair_location effect_allele other_allele beta standard_error effect_allele_frequency "
        "neg_log_10_p_value"
    )
    assert table[["chromosome", "effect_allele", "other_allele", "ref_allele", "variant_id"]].values.tolist() == [
        [2, "G", "A", "OA", "2_10_A_G"],
        [10, "C", "T", "EA", "10_20_C_T"],
        [23, "GA", "G", "OA", "23_30_G_GA"],
    ]
    assert table["effect_allele_frequency"][1] == pytest.approx(2 / 12) and table["beta"][1] > 0
    assert metadata["genome_assembly"] == "NR" and metadata["samples"][0]["case_count"] == 3
    assert metadata["data_file_md5sum"] == hashlib.md5((tmp_path / "s.tsv").read_bytes()).hexdigest()


@pytest.mark.parametrize("n_cases", [1000, 50_000])
def test_gwas_ssf__each_variant_has_the_odds_ratio_of_its_own_alleles(n_cases, tmp_path):
    cases, controls = np.array([1, 0, 10, 0, 30, 400]), np.array([0, 1, 11, 600, 200, 100])
    counts = {"gene": "G", "id": [f"1:{k}:A:G" for k in range(1, 7)], "cases": cases, "controls": controls}
    n_controls, share = 100_000 - n_cases, n_cases / 100_000
    table, _ = statistics(hv.screen(hv.load_counts(pd.DataFrame(counts), cases=n_cases, controls=n_controls)), tmp_path)
    a, c = cases + share, 2 * n_cases - cases + share
    b, d = controls + 1 - share, 2 * n_controls - controls + 1 - share
    np.testing.assert_allclose(table["beta"], np.log(a * d / (b * c)), atol=0.02, rtol=0.02)
    np.testing.assert_allclose(table["standard_error"], np.sqrt(1 / a + 1 / b + 1 / c + 1 / d), rtol=0.02)
    assert table["beta"][0] > 1 and table["beta"][1] < -0.5 and table["neg_log_10_p_value"][1] == 0
    assert table["neg_log_10_p_value"][5] > (308 if n_cases == 1000 else 40)


def test_exports__give_ids_and_protein_changes(scan, tmp_path):
    assert "rsid" not in statistics(scan, tmp_path)[0]
    variants = scan.variants
    variants["id"] = variants["chrom"].map({"2": "COSV1;rs12", "10": "my variant", "X": "rs1;rs1001"})
    variants["protein_change"] = variants["gene"].map({"A": "p.Leu10=", "X": "p.Ala5fs"})
    table, _ = statistics(scan, tmp_path)
    assert table.columns[8:].tolist() == ["variant_id", "rsid", "ref_allele", "n"]
    assert [line.split("\t")[9] for line in (tmp_path / "s.tsv").read_text().splitlines()[1:]] == ["rs12", "#NA", "#NA"]
    scan.to_vcf(tmp_path / "v.vcf.gz")
    with pysam.VariantFile(str(tmp_path / "v.vcf.gz")) as file:
        found = [(record.id, record.info.get("HV_PROTEIN")) for record in file]
    assert found == [
        ("COSV1;rs12", ("p.Leu10%3D", ".")),
        ("my%20variant", None),
        (None, ("p.Ala5fs",)),
        (None, None),
    ]


def test_gwas_ssf__a_quantitative_trait_gets_least_squares(tmp_path):
    dosage, y = np.array([0, 1, 0, 2, 0, 0]), np.array([1.0, 2.5, 0.5, 4.0, 1.5, 0.2])
    table, _ = statistics(hv.screen(hv.Study.from_arrays(pd.DataFrame({"1:5:A:G": dosage}), y)), tmp_path)
    assert table["beta"][0] == pytest.approx(np.polyfit(dosage, y, 1)[0])


def test_vcf__one_record_per_allele_with_the_files_own_contigs(scan, tmp_path):
    scan.variants["gene"] = scan.variants["gene"].replace("A", AWKWARD)
    scan.variants["pip"] = scan.variants["gene"].map({AWKWARD: 0.25, "Z": 0.5})
    scan.to_vcf(path := tmp_path / "v.vcf.gz")
    with pysam.VariantFile(str(path)) as file:
        assert [record.chrom for record in file] == ["chr2", "chr10", "chrX", "chrUn_1"]
        (shared,), (flipped,), (unfitted,) = (list(file.fetch(contig)) for contig in ("chr2", "chr10", "chrX"))
    assert dict(zip(shared.info["HV_GENE"], shared.info["HV_GENE_PIP"], strict=True)) == {
        "a%3Bb%3Dc%2C%205%25": 0.25,
        "Z": 0.5,
    }
    assert (shared.info["HV_PIP"], flipped.info["HV_EA"]) == ((0.5,), ("C",))
    assert "HV_PIP" not in unfitted.info


def test_vcf__bcftools_annotates_the_users_file(scan, tmp_path):
    scan.to_vcf(tmp_path / "v.vcf.gz")
    own = pysam.tabix_index(str(tmp_path / "g.vcf"), preset="vcf")
    command = [program("bcftools"), "annotate", "-a", tmp_path / "v.vcf.gz", "-c", "INFO", own]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout.count("HV_EA="), done.stderr) == (4, "")


def test_save__exports_and_read_results_remember_the_build(scan, tmp_path):
    scan.save(tmp_path / "out", build="hg19")
    back = hv.read_results(tmp_path / "out")
    back.to_vcf(tmp_path / "v.vcf.gz")
    assert statistics(back, tmp_path)[1]["genome_assembly"] == "GRCh37"
    assert (tmp_path / "s.tsv").read_bytes() == (tmp_path / "out" / "gwas-ssf.tsv").read_bytes()
    assert (tmp_path / "v.vcf.gz").read_bytes() == (tmp_path / "out" / "variants.vcf.gz").read_bytes()


def test_exports__need_positions_and_a_fit_path(scan, tmp_path):
    by_id = hv.screen(hv.Study.from_arrays(np.eye(4), [0, 1, 0, 1]))
    by_id.save(tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(hv.Scan.FILES)
    with pytest.raises(hv.InputError, match="no variant has them"):
        by_id.to_gwas_ssf(tmp_path / "s.tsv")
    with pytest.raises(hv.InputError, match=r"must end in \.gz"):
        scan.to_vcf(tmp_path / "v.vcf")
    with pytest.raises(hv.InputError, match="folder that exists"):
        scan.to_vcf(tmp_path / "absent" / "v.vcf.gz")


def test_exports__do_not_depend_on_the_block_size(scan, tmp_path, monkeypatch):
    scan.save(tmp_path / "whole")
    for module in ("gwas_ssf", "sites_vcf"):
        monkeypatch.setattr(f"hiervar.io.output.{module}.BLOCK", 1)
    scan.save(tmp_path / "blocks")
    for name in ("gwas-ssf.tsv", "variants.vcf.gz"):
        assert (tmp_path / "blocks" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_vcf__a_failed_write_gives_its_cause_and_keeps_the_earlier_file(scan, tmp_path):
    resource = pytest.importorskip("resource")
    (folder := tmp_path / "out").mkdir()
    scan.to_vcf(path := folder / "s.vcf.gz")
    earlier = {file: file.read_bytes() for file in folder.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))  # writes fail as they do on a full disk
    try:
        with pytest.raises(OSError, match=r"File too large.*s\.vcf\.gz"):
            scan.to_vcf(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_bytes() for file in folder.iterdir()} == earlier


def test_gwas_ssf__n_is_the_people_with_a_call(tmp_path):
    records = ["1 1 . A G . GENE=A 0/1 ./. 0/0 0/1 0/0 0/0", "1 2 . A G . GENE=A 0/1 0/0 0/0 0/0 0/0 0/0"]
    scan = hv.screen(load(write_vcf(tmp_path / "g.vcf", records), 6))
    assert statistics(scan, tmp_path)[0]["n"].tolist() == [5, 6]
