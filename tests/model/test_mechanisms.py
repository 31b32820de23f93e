"""Genes of different kinds under the one default prior, and what is reported of each."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import expit, logit
from scipy.stats import gamma

import hiervar as hv
from hiervar.model.inference import draws, nuts

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("interpreted")]
CASES, CONTROLS = 5000, 20_000


def gene(seed, size=150, name="G"):
    """A tenth of the variants truncate. A third of the others are damaging, which CADD partly shows."""
    rng = np.random.default_rng(seed)
    truncating = np.arange(size) % 10 == 0
    damaging = truncating | (rng.random(size) < 1 / 3)
    columns = {
        "variant_id": [f"{name}-{j}" for j in range(size)],
        "gene": name,
        "consequence": np.where(truncating, "stop_gained", "missense_variant"),
        "cadd": rng.normal(17 + 10 * damaging, 5),
        "carriers": np.minimum((3 / rng.random(size)).astype(int), 150),
    }
    return pd.DataFrame(columns), truncating, damaging


def study(table, effects, seed=1):
    risk = expit(logit(CASES / (CASES + CONTROLS)) + effects)
    cases = np.random.default_rng(seed).binomial(table["carriers"], risk)
    counts = table.drop(columns="carriers").assign(cases=cases, controls=table["carriers"] - cases)
    return hv.load_counts(counts, cases=CASES, controls=CONTROLS)


def fitted(table, effects, **options):
    fit = hv.prioritize(study(table, effects), tests="burden", **options)
    return fit.genes.iloc[0], fit.variants.set_index("variant_id").loc[table["variant_id"]]


@pytest.mark.parametrize(("effect", "direction"), [(1.5, "risk"), (-1.5, "protective")])
def test_loss_of_function__is_named_with_its_direction(effect, direction):
    table, truncating, damaging = gene(1)
    found, variants = fitted(table, effect * damaging)
    assert (found["mechanism"], found["direction"]) == ("loss of function", direction)
    assert pd.isna(found["driven_by"]) and variants["pip"][truncating].median() > 0.8


def test_missense_only__clears_its_truncating_variants():
    table, truncating, damaging = gene(2)
    found, variants = fitted(table, 1.8 * (damaging & ~truncating))
    assert found["mechanism"] == "missense only" and variants["pip"][truncating].max() < 0.2


def test_one_founder_allele__is_named_and_leaves_singletons_alone():
    table, truncating, _ = gene(3)
    founder = table["carriers"].mask(truncating).idxmax()
    found, variants = fitted(table, 1.8 * (table.index == founder))
    assert (found["mechanism"], found["driven_by"]) == ("few drivers", table["variant_id"][founder])
    assert variants["pip"].iloc[founder] > 0.99 and variants["pip"].sum() < 4


def test_huge_effects__make_no_causes_of_variants_seen_only_in_controls():
    table, _, damaging = gene(4)
    effects = damaging * np.random.default_rng(1).uniform(2.3, 7.6, len(table))
    _, variants = fitted(table, effects)
    in_controls = variants["pip"][variants["case_carriers"] == 0]
    assert len(in_controls) > 20 and in_controls.max() < 0.2


def test_strong_opposite_variants_with_benign_scores__keep_their_sign():
    table, _, damaging = gene(5)
    gain = table.index.isin(table[~damaging].nsmallest(3, "cadd").index)
    table.loc[gain, "carriers"] = 40
    found, variants = fitted(table, -1.5 * damaging + 1.8 * gain)
    assert (found["mechanism"], found["direction"]) == ("both directions", "protective")
    assert variants["pip"][gain].min() > 0.9 and variants["log_or"][gain].min() > 0.8


def test_users_prior__may_have_opposite_variants_without_negative_scales():
    def prior(scores):
        return hv.Effects(causal=pm.Beta("share", 2, 4), opposite=0.3, mean=1.5, sd=0.3)

    table = gene(6, size=20)[0].assign(carriers=100)
    _, variants = fitted(table, np.array([1.5, -1.5, *[0] * 18]), prior=prior)
    np.testing.assert_allclose(variants["log_or"][:2], [1.5, -1.5], atol=0.5)


@pytest.fixture(scope="module")
def exome():
    table = pd.concat([gene(number, 5, f"G{number}")[0] for number in range(2000)], ignore_index=True)
    return study(table, 0)


@pytest.mark.parametrize("picked", [1, 8])
def test_null_genes_that_top_a_screen__stay_improbable(exome, picked):
    top = hv.screen(exome, tests="burden,acatv").genes.nsmallest(picked, "p")["gene"].tolist()
    derived, even = (hv.prioritize(exome, genes=top, gene_prior=given).genes for given in (None, 0.5))
    assert derived["gene_prior"].between(1e-4, 4e-3).all() and derived["probability"].max() < 0.7
    assert (even["gene_prior"] == 0.5).all() and even["probability"].max() > 0.9


def test_thirty_identical_variants__give_the_evidence_of_one():
    rng = np.random.default_rng(1)
    genotypes = (rng.random((4000, 11)) < [0.012, *[0.001] * 10]).astype(np.int8)
    y = rng.random(4000) < expit(-1 + 1.5 * genotypes[:, 0])
    one, thirty = (hv.finemap(hv.Study.from_arrays(genotypes[:, [*[0] * n, *range(1, 11)]], y)) for n in (1, 30))
    assert thirty.genes["log10_bf"].item() == pytest.approx(one.genes["log10_bf"].item(), abs=0.3)
    assert thirty.variants["pip"][:30].sum() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_identical_variants__are_led_by_the_likeliest(order):
    genotypes, y = np.zeros((4000, 3)), np.arange(4000) < 1000
    genotypes[970:1015] = 1
    classes = np.array(["stop_gained", "missense_variant", "synonymous_variant"])[order]
    variants = pd.DataFrame({"variant_id": classes, "consequence": classes})
    fit = hv.finemap(hv.Study.from_arrays(genotypes, y, None, variants))
    assert fit.genes["driven_by"].item() == "stop_gained"
    assert fit.variants.set_index("variant_id")["pip"]["stop_gained"] > 0.6


def test_gene_without_truncating_variants__is_not_said_to_lose_function():
    (first, truncating, damaging), (second, _, _) = gene(1), gene(1, name="H")
    table = pd.concat([first, second[~truncating]], ignore_index=True)
    genes = hv.prioritize(study(table, 1.5 * np.append(damaging, damaging[~truncating])), tests="burden").genes
    assert genes["mechanism"].tolist() == ["loss of function", "many variants"]


def test_gene_s_bayes_factor__owes_nothing_to_its_prior(exome):
    derived, given = (hv.finemap(exome, "G1", gene_prior=prior).genes for prior in (None, 0.5))
    assert derived["log10_bf"].item() == pytest.approx(given["log10_bf"].item(), abs=0.1)
    pair = hv.prioritize(exome, genes=["G1", "G2"], gene_prior=0.2).genes
    np.testing.assert_allclose(expit(logit(0.2) + np.log(10) * pair["log10_bf"]), pair["probability"])


def test_laplace__gives_way_to_nuts_where_its_weights_are_uneven(monkeypatch):
    monkeypatch.setattr(nuts, "ATTEMPTS", ((150, 0.8),))

    def prior(scores):
        pm.Gamma("skewed", 0.3, 1, shape=80)
        return hv.Effects(causal=pm.Beta("share", 2, 4), mean=1.0, sd=0.3)

    table = gene(7, size=5)[0]
    fit = hv.finemap(study(table, 0), prior=prior)
    assert fit.info["diagnostics"]["method"] == "nuts"
    assert (fit.posterior["posterior"]["skewed"] < gamma.ppf(0.05, 0.3)).mean().item() == pytest.approx(0.05, abs=0.012)
    usual = hv.finemap(study(table, 0)).info["diagnostics"]
    assert usual["method"] == "laplace" and usual["ess"] > draws.WEIGHED_DRAWS / 4


def test_saved_priors__keep_their_form():
    table, truncating, damaging = gene(2)
    data = study(table, 1.8 * (damaging & ~truncating))
    first = json.loads((Path(__file__).parents[1] / "saved/format-1/results/prior.json").read_text())
    again = hv.finemap(study(table.assign(alphamissense=0.5), 0), prior=first).prior
    assert again["format_version"] == 1 and list(again["hyperparameters"]["mean"]) == list(
        first["hyperparameters"]["mean"]
    )
    learned = json.loads(json.dumps(hv.finemap(data).prior))
    reused = hv.finemap(study(table.head(2), 0), prior=learned).prior
    assert learned["format_version"] == reused["format_version"] == 2
    for name in ("base", "log_size", "regime_log_odds"):
        np.testing.assert_allclose(*(each["hyperparameters"]["mean"][name] for each in (learned, reused)), atol=0.15)


def test_allele_seen_only_in_many_cases__has_no_upper_limit_and_no_probability_before_its_carriers():
    table = gene(3, size=30)[0].drop(columns="carriers").assign(cases=0, controls=1)
    table.loc[1, ["cases", "controls"]] = 400, 0
    fit = hv.prioritize(hv.load_counts(table, cases=CASES, controls=CONTROLS), tests="burden")
    founder = fit.variants["variant_id"] == "G-1"
    assert fit.variants[founder][["or_upper", "or_if_causal_upper"]].to_numpy().tolist() == [[np.inf, np.inf]]
    assert 100 < fit.variants["or_if_causal_lower"][founder].item() < 3000
    assert fit.penetrance(0.0002)["penetrance_upper"][founder].item() == 1
    assert "may be far too low" in str(fit)
    assert fit.variants["pip_before_carriers"].isna().equals(founder)
