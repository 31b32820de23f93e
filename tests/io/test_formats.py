"""One study in every genotype format, and as one file per chromosome."""

import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from input_files import ids, indexed, load, phenotypes, read_all, write_bed, write_vcf
from pandas.testing import assert_frame_equal

import hiervar as hv
from hiervar.core.limits import LIMITS

N = 400
MALE = np.arange(N) % 4 < 2
CHROMS = ["1", "2", "X", "Y", "MT"]
GENES = pd.DataFrame({"chrom": CHROMS, "start": 0, "end": 9_000_000, "gene": [f"G{chrom}" for chrom in CHROMS]})
needs_tools = pytest.mark.skipif(not all(map(shutil.which, ["plink2", "bcftools"])), reason="needs plink2 and bcftools")


def make_records(chrom, order=slice(None)):
    rng, records = np.random.default_rng(CHROMS.index(chrom)), []
    haploid = {"X": MALE, "Y": True, "MT": True}.get(chrom, False)
    for k, frequency in enumerate([0.01, 0.02, 0.02, 0.3, 0.98]):
        first, second = (rng.random((2, N)) < frequency * (1 + (frequency < 0.1) * (np.arange(N) % 2))).astype(int)
        calls = np.where(
            haploid, first.astype(str), np.char.add(np.char.add(first.astype(str), "/"), second.astype(str))
        )
        calls[rng.random(N) < 0.02] = "./."
        calls[~MALE & (chrom == "Y")] = "."
        calls[4 * k] = "0/1"  # a heterozygous male
        records.append(f"{chrom} {5_000_000 + k} . A G . . {' '.join(calls[order])}")
    return records


def study_of(genotypes, **options):
    return load(genotypes, N, **{"genes": GENES, "max_maf": 0.1, **options})


def tool(folder, command):
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    indexed(write_vcf(folder / "g.vcf", [record for chrom in CHROMS for record in make_records(chrom)]))
    sexes = "".join(f"{person}\t{2 - male}\n" for person, male in zip(ids(N), MALE, strict=True))
    (folder / "sex.psam").write_text("#IID\tSEX\n" + sexes)
    return folder


def assert_same(found, expected, rtol=0):
    for table in ("variants", "genes", "masks", "excluded"):
        assert_frame_equal(getattr(found, table), getattr(expected, table), check_exact=False, rtol=rtol, atol=0)


@needs_tools
def test_formats__give_identical_results(folder):
    tool(folder, "bcftools view -Ob -o g.bcf g.vcf")
    tool(folder, "bcftools index g.bcf")
    for output in ("--make-bed --out b", "--make-pgen vzs --out p", "--make-bpgen --out h"):
        tool(folder, f"plink2 --vcf g.vcf --psam sex.psam --memory 640 {output}")
    scan, fit = hv.screen(study_of(folder / "g.vcf")), hv.prioritize(study_of(folder / "g.vcf"), genes="GX")
    assert len(scan.variants) == 25
    for name in ("g.vcf.gz", "g.bcf", "b.fam", "p.pvar.zst"):
        assert_same(hv.screen(study_of(folder / name)), scan)
        # A process's first fit can differ from its later ones in the last digits.
        assert_same(hv.prioritize(study_of(folder / name), genes="GX"), fit, rtol=1e-9)
    for name in ("b", "b.bim", "p", "p.psam", "h.bim"):
        assert read_all(study_of(folder / name)).mac.tolist() == scan.variants["mac"].tolist()


@needs_tools
def test_pgen__several_alleles_on_x_and_the_pseudoautosomal_region(tmp_path):
    write_vcf(tmp_path / "g.vcf", ["PAR1 5 . A G . . 1/1 0/0 0/0 0/0", "X 5000000 . A C,T . . 2 0/1 0 0/0"])
    (tmp_path / "s.psam").write_text("#IID\tSEX\nP0\t1\nP1\t1\nP2\t1\nP3\t2\n")
    tool(tmp_path, "plink2 --vcf g.vcf --psam s.psam --memory 640 --make-pgen --out g")
    for name in ("g.vcf", "g.pgen"):
        genotypes = read_all(load(tmp_path / name, genes=GENES))
        assert (genotypes.mac.tolist(), genotypes.called.tolist()) == ([2, 1, 1], [8, 6, 6])


def test_one_file_per_chromosome__with_people_in_any_order(folder, tmp_path):
    paths = []
    for k, chrom in enumerate(CHROMS):
        order = np.random.default_rng(k).permutation(N) if k else np.arange(N)
        vcf = write_vcf(tmp_path / f"chr{chrom}.vcf", make_records(chrom, order), people=[f"P{j}" for j in order])
        paths.append(indexed(vcf))
    subset = {"phenotypes": phenotypes(N)[7:]}
    expected = study_of(folder / "g.vcf", **subset)
    for genotypes in ([paths[0], *paths[:0:-1]], tmp_path / "chr*.vcf.gz*", str(tmp_path / "chr*.vcf")):
        study = pickle.loads(pickle.dumps(study_of(genotypes, **subset)))
        assert_same(hv.screen(study, genes="GX"), hv.screen(expected, genes="GX"))
        assert_same(hv.screen(study), hv.screen(expected))


def test_bed__ids_that_repeat_across_families(tmp_path):
    bed = write_bed(tmp_path / "g", ["1 a 0 5 G A"], np.eye(4, 1, dtype=int))
    bed.with_suffix(".fam").write_text("".join(f"{family} 1 0 0 1 -9\n" for family in "abcd"))
    table = pd.DataFrame({"FID": list("dcba"), "IID": "1", "y": [0, 0, 1, 1]})
    samples = load(bed, phenotypes=table, genes=GENES).samples
    assert dict(zip(samples.ids, samples.y, strict=True)) == {"a_1": 1, "b_1": 1, "c_1": 0, "d_1": 0}


def test_several_files__names_the_fault(tmp_path):
    first = write_vcf(tmp_path / "a.vcf", ["1 5 . A G . . 0/1 0/0 0/0 0/0"])
    fewer = write_vcf(tmp_path / "b.vcf", ["2 5 . A G . . 0/1 0/0 0/0"])
    bed = write_bed(tmp_path / "c", ["2 a 0 5 G A"], np.eye(4, 1, dtype=int))
    faults = {
        "b.vcf lacks 1 of the people": [fewer, first],
        "mix": [first, bed],
        "matches": tmp_path / "z*",
        "list": [],
    }
    for message, genotypes in faults.items():
        with pytest.raises(hv.InputError, match=message):
            load(genotypes, genes=GENES)
    assert read_all(load([first, fewer], 3, genes=GENES)).mac.tolist() == [1, 1]


@pytest.mark.parametrize("what", LIMITS)
def test_limits__are_named(tmp_path, monkeypatch, what):
    vcf = write_vcf(tmp_path / "g.vcf", ["1 5 . A G . . 0/1 0/0 0/0 0/0", "1 6 . A G . . 0/1 0/0 0/0 0/0"])
    bed = write_bed(tmp_path / "g", ["1 a 0 5 G A", "1 b 0 6 G A"], np.eye(4, 2, dtype=int))
    monkeypatch.setitem(LIMITS, what, 1)
    for path in (vcf, bed):
        with pytest.raises(hv.InputError, match=f"{what}, and the limit is 1"):
            read_all(load(path, genes=GENES))
