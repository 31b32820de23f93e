"""Variants on Y, in a study in which males are far more often cases and sex is no covariate."""

import numpy as np
import pandas as pd
import pytest
from input_files import fields_vcf, ids, indexed, load, read_all, write_bed
from numpy.testing import assert_allclose

import hiervar as hv
from hiervar.report.methods import _null_model

N, MALES = 600, 300
GENES = pd.DataFrame({"chrom": ["1", "Y", "Y"], "start": [0, 0, 16], "end": [99, 15, 99], "gene": ["A", "Y1", "Y2"]})
OPTIONS = {"genes": GENES, "max_maf": 0.1, "kinship": None}


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(2)
    calls = (rng.random((10, N)) < np.array([0.02, 0.05, 0.08, 0.3, 0.7] * 2)[:, None]).astype(int).astype(str)
    calls[0, :6], calls[:, MALES:] = ".", "."
    calls[1, -1] = "1"  # a female's stray call
    y = rng.random(N) < np.where(np.arange(N) < MALES, 0.6, 0.1)
    return calls, pd.DataFrame({"IID": ids(N), "y": y.astype(int)})


@pytest.mark.parametrize("separate", [False, True])
def test_results__are_those_of_the_males_alone(tmp_path, cohort, separate):
    calls, table = cohort
    autosomal = ["1 5 G GT " + " ".join(["0/1", *["0/0"] * 19] * (N // 20))]
    on_y = [f"Y {11 + k} G GT " + " ".join(row[: MALES if separate else N]) for k, row in enumerate(calls)]
    files = [autosomal, on_y] if separate else [autosomal + on_y]
    paths = [indexed(fields_vcf(tmp_path / f"{k}.vcf", records)) for k, records in enumerate(files)]
    everyone = hv.screen(load(paths, phenotypes=table, **OPTIONS))
    males = hv.screen(load(paths, phenotypes=table[:MALES], **OPTIONS))
    columns = ["maf", "mac", "missing", "p_missing", "carriers", "p", "p_score", "carrier_or"]
    assert_allclose(everyone.variants[columns][1:], males.variants[columns][1:], rtol=1e-3)
    assert everyone.variants["missing"].tolist() == [0, 0.02, *[0] * 9]
    assert_allclose(
        everyone.genes[["n_variants", "or"]][1:].astype(float),
        males.genes[["n_variants", "or"]][1:].astype(float),
        rtol=0.01,
    )
    assert_allclose(everyone.genes["p"][1:], males.genes["p"][1:], rtol=0.05)
    assert not everyone.info["warnings"]
    assert everyone.info["sex_covariate_on"] == ["Y"]
    assert "sex_covariate_on" not in males.info
    assert "On Y, sex as the genotype files gave it was a covariate." in _null_model(everyone)
    one = hv.screen(load(paths, phenotypes=table, **OPTIONS), genes="Y2", background=None)
    assert_allclose(one.variants["p"], everyone.variants["p"][6:])


def test_plink__the_stated_sex_decides(tmp_path):
    bed = write_bed(tmp_path / "g", ["Y a 0 12 G A"], np.array([[2], [0], [0], [3], [0], [2]]))
    bed.with_suffix(".fam").write_text("".join(f"F P{k} 0 0 {1 + k // 4} -9\n" for k in range(6)))
    genotypes = read_all(load(bed, 6, genes=GENES))
    assert (genotypes.mac[0], genotypes.called[0], genotypes.missing_share[0]) == (1, 3, 0.25)
