"""One study in every genotype format, and as one file per chromosome."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from input_files import indexed, load, phenotypes, read_all, write_bed, write_vcf
from pandas.testing import assert_frame_equal

import hiervar as hv
from hiervar.core.limits import LIMITS

FORMATS = Path(__file__).parents[1] / "reference_data" / "formats"
N = 400
CHROMS = ["1", "2", "X", "Y", "MT"]
GENES = pd.DataFrame({"chrom": CHROMS, "start": 0, "end": 9_000_000, "gene": [f"G{chrom}" for chrom in CHROMS]})


def study_of(genotypes, **options):
    return load(genotypes, N, **{"genes": GENES, "max_maf": 0.1, **options})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(FORMATS, tmp_path_factory.mktemp("study") / "formats")
    indexed(folder / "g.vcf")
    return folder


def assert_same(found, expected, rtol=0):
    for table in ("variants", "genes", "masks", "excluded"):
        assert_frame_equal(getattr(found, table), getattr(expected, table), check_exact=False, rtol=rtol, atol=0)


def test_formats__give_identical_results(folder):
    scan, fit = hv.screen(study_of(folder / "g.vcf")), hv.prioritize(study_of(folder / "g.vcf"), genes="GX")
    assert len(scan.variants) == 25
    for name in ("g.vcf.gz", "g.bcf", "b.fam", "p.pvar.zst"):
        assert_same(hv.screen(study_of(folder / name)), scan)
        # A process's first fit can differ from its later ones in the last digits.
        assert_same(hv.prioritize(study_of(folder / name), genes="GX"), fit, rtol=1e-9)
    for name in ("b", "b.bim", "p", "p.psam", "h.bim"):
        assert read_all(study_of(folder / name)).mac.tolist() == scan.variants["mac"].tolist()


def test_pgen__several_alleles_on_x_and_the_pseudoautosomal_region(folder):
    for name in ("x.vcf", "x.pgen"):
        genotypes = read_all(load(folder / name, genes=GENES))
        assert (genotypes.mac.tolist(), genotypes.called.tolist()) == ([2, 1, 1], [8, 6, 6])


def test_one_file_per_chromosome__with_people_in_any_order(folder, tmp_path):
    paths, rows = [], np.loadtxt(folder / "g.vcf", dtype=str)
    for k, chrom in enumerate(CHROMS):
        order = np.random.default_rng(k).permutation(N) if k else np.arange(N)
        records = [" ".join([*row[:5], *row[6:8], *row[9:][order]]) for row in rows[rows[:, 0] == chrom]]
        vcf = write_vcf(tmp_path / f"chr{chrom}.vcf", records, people=[f"P{j}" for j in order])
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
    strangers = write_vcf(tmp_path / "d.vcf", ["2 5 . A G . . 0/1 0/0"], people=["a", "b"])
    bed = write_bed(tmp_path / "c", ["2 a 0 5 G A"], np.eye(4, 1, dtype=int))
    faults = {
        "d.vcf has none of the people": [first, strangers],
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
