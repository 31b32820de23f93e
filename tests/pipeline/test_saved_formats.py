"""Files as each format version wrote them. They stand for users' files, so they are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hiervar as hv

FORMATS = sorted(Path(__file__).parents[1].glob("saved/format-*"))
every_format = pytest.mark.parametrize("saved", FORMATS, ids=lambda folder: folder.name)


@every_format
def test_results__open_whole_and_answer_as_they_did(saved, tmp_path):
    fit = hv.read_results(saved / "results")
    for name in ("variants", "genes", "masks"):
        written = pd.read_csv(saved / f"results/{name}.tsv", sep="\t").select_dtypes("float").dropna(axis=1)
        pd.testing.assert_frame_equal(getattr(fit, name)[written.columns], written, check_dtype=False)
    np.testing.assert_allclose(fit.probability_above(2), fit.variants["probability_above"], atol=1e-6)
    np.testing.assert_allclose(fit.penetrance(0.01)["penetrance"], fit.variants["penetrance"], atol=1e-6)

    shutil.copytree(saved / "results", tmp_path / "results")
    fit.save(tmp_path / "results", overwrite=True)
    assert hv.read_results(tmp_path / "results").posterior.identical(fit.posterior)


@every_format
def test_prior__ranks_its_own_gene_as_the_fit_did(saved, pytestconfig):
    study = hv.load_counts(pytestconfig.rootpath / "data/counts.tsv", cases=1317, controls=2683)
    again = hv.finemap(study, "GENE2", prior=saved / "results/prior.json")
    assert again.variants["pip"].corr(hv.read_results(saved / "results").variants["pip"]) > 0.95


@pytest.mark.parametrize(("kind", "name"), [("EffectSizeModel", "effect-sizes"), ("ImportanceModel", "importance")])
def test_glow_models__keep_all_that_was_saved(kind, name):
    saved = FORMATS[0]  # theirs is still format 1
    written = json.loads((saved / f"{name}.json").read_text())
    kept = json.loads(json.dumps(getattr(hv.glow, kind).load(saved / f"{name}.json").to_dict()))
    assert kept | {stamp: written[stamp] for stamp in ("hiervar_version", "date")} == written
