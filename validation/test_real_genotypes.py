"""Public genotype files and the VCF conformance suite, which are kept outside the repository."""

import subprocess
import tarfile

import numpy as np
import pandas as pd
import pytest
from programs import program

from hiervar import InputError
from hiervar.io.files import open_bytes
from hiervar.io.genotypes.detect import GenotypeFiles
from hiervar.study.join import sort_out


def read_everyone(path):
    """Return the usable sites in file order, with their counts of ALT and of called alleles."""
    files = GenotypeFiles(path)
    source = files.source(np.arange(len(files.ids)))
    listing = source.listing()
    sites = sort_out(listing, [], source.listing).usable
    read = source.read(sites)
    return sites.assign(count=np.where(read.flipped, read.called - read.mac, read.mac), called=read.called)


def bcftools(arguments, text=None):
    command = [program("bcftools"), *arguments]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


@pytest.mark.parametrize("folder", ["kg_slc24a5", "kg_brca", "kg_ceu_exon", "rvat_als", "set_formats/saige"])
def test_vcf__allele_counts_equal_bcftools(realdata, tmp_path, folder):
    (path,) = (realdata / folder).glob("*.vcf.gz")
    if folder == "rvat_als":  # 25,000 people, so its first records must do
        with open_bytes(path) as file:
            (path := tmp_path / "start.vcf").write_bytes(b"".join(file.readlines(10_000_000)))
    # bcftools counts only in a file whose header declares everything, so it gets the calls under a header that does.
    with open_bytes(path) as file:
        names, *rows = (line.decode().split("\t", 8) for line in file if not line.startswith(b"##"))
    keys = {key for row in rows for key in row[8].partition("\t")[0].split(":")}
    lines = ["##fileformat=VCFv4.2\n", *(f"##contig=<ID={contig}>\n" for contig in dict.fromkeys(r[0] for r in rows))]
    lines += [f'##FORMAT=<ID={key},Number=1,Type=String,Description="">\n' for key in keys]
    lines += ["\t".join(names), *("\t".join([*row[:5], ".", ".", ".", row[8]]) for row in rows)]
    bcftools(["+fill-AN-AC", "-Ou", "-o", tmp_path / "counted.bcf"], "".join(lines))
    counts = map(str.split, bcftools(["query", "-f", "%AC %AN\n", tmp_path / "counted.bcf"]).splitlines())
    expected = np.array([(int(ac.replace(".", "0")), int(an)) for listed, an in counts for ac in listed.split(",")])
    sites = read_everyone(path)
    assert len(sites) > 0.95 * len(expected)
    np.testing.assert_array_equal(sites[["count", "called"]], expected[sites["listed"]])


@pytest.mark.parametrize("name", ["regenie/example_3chr", "skat/SKATBinary.example"])
def test_bed__allele_counts_equal_plink2(realdata, tmp_path, name):
    prefix = realdata / "set_formats" / name
    command = [program("plink2"), "--bfile", prefix, "--freq", "counts", "--memory", "640", "--out", tmp_path / "f"]
    subprocess.run(command, capture_output=True, check=True)
    expected = pd.read_csv(tmp_path / "f.acount", sep="\t")
    sites = read_everyone(prefix).sort_values("record")
    np.testing.assert_array_equal(sites[["count", "called"]], expected[["ALT_CTS", "OBS_CT"]])


def test_conformance__files_load_or_are_refused_by_name(realdata, tmp_path):
    with tarfile.open(realdata / "vcf_conformance" / "hts-specs-vcf.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    paths, outcomes = sorted(tmp_path.rglob("*.vcf")), {}
    assert len(paths) == 465
    # Most cases recur in each version of the format, with only the first line changed.
    for path in {(path.parent.name, path.read_bytes().partition(b"\n")[2]): path for path in paths}.values():
        try:
            read_everyone(path)
            outcomes[path] = "loads"
        except InputError as error:
            outcomes[path] = str(error)
    valid = pd.Series({path: outcome for path, outcome in outcomes.items() if path.parent.name == "passed"})
    assert (valid == "loads").sum() > 15
    assert valid[~valid.str.contains("^loads$|has no samples|has no GT field|more than two alleles")].tolist() == []
