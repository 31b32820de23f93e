import json
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app

ROOT = Path(__file__).parents[2]
SIZES, IMPORTANCE = ROOT / "models/effect-sizes.json", ROOT / "models/importance.json"
pytestmark = pytest.mark.usefixtures("interpreted")


def counts(people):
    table = {
        "id": list("abcd"),
        "gene": "G",
        "cases": [2, 9, 30, 70],
        "controls": [0, 3, 20, 50],
        "cadd": [9, 19, 25, 33],
    }
    return hv.load_counts(pd.DataFrame(table), cases=people, controls=people)


def power_law(lowest):
    maf = np.geomspace(lowest, 0.3, 40)
    return hv.glow.EffectSizeModel.fit(maf=maf, beta=0.1 * maf**-0.3 * np.tile([0.95, 1.05], 20), trait="binary")


def test_effect_sizes__scale_each_prior_effect_by_b_over_its_geometric_mean():
    def tight(scores):
        return hv.Effects(mean=pm.Normal("size", 0.5, 1e-3), sd=1e-3)

    model = power_law(1e-5)
    variants = hv.finemap(counts(5000), prior=tight, effect_sizes=model).variants
    b = model.predict(variants["maf"], case_share=0.5)
    np.testing.assert_allclose(variants["effect_size"], b)
    np.testing.assert_allclose(variants["log_or"], 0.5 * b / np.exp(np.log(b).mean()), atol=0.06)


def test_effect_sizes__say_so_when_b_is_constant():
    with_b, without = (hv.finemap(counts(50_000), effect_sizes=model) for model in (power_law(0.01), None))
    assert "same for every rare variant" in with_b.info["warnings"][0]
    np.testing.assert_allclose(with_b.variants["pip"], without.variants["pip"], atol=1e-6)


def test_importance__is_a_predictor_and_travels_with_a_saved_prior():
    fit = hv.finemap(counts(5000), scores=[], importance=IMPORTANCE)
    assert [weight["score"] for weight in fit.prior["score_weights"]] == ["importance"]
    assert fit.variants["prior"].is_monotonic_increasing
    again = hv.finemap(counts(5000), prior=json.loads(json.dumps(fit.prior)), importance=IMPORTANCE)
    assert again.variants["prior"].is_monotonic_increasing


def test_screen_command__weights_the_glow_test_by_both_models(tmp_path):
    command = f"screen --counts {ROOT}/data/counts.tsv --cases 1317 --controls 2683 --tests glow -q --out".split()
    models = ["--effect-sizes", str(SIZES), "--importance", str(IMPORTANCE)]
    for name, options in {"plain": [], "weighted": models}.items():
        assert CliRunner().invoke(app, [*command, str(tmp_path / name), *options]).exit_code == 0
    plain, weighted = (hv.read_results(tmp_path / name) for name in ("plain", "weighted"))
    assert weighted.variants["importance"].between(0, 1).all()
    assert not np.allclose(plain.genes["p_glow"], weighted.genes["p_glow"])
