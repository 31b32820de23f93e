"""Protein domains in the prior, in masks and in saved results."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.model.priors.features import choose_features

PEOPLE = {"cases": 5000, "controls": 5000}
DOMAINS = pd.DataFrame({"gene": "G", "start": [1, 101], "end": [40, 140], "domain": ["RING", "Coil"]})

pytestmark = pytest.mark.usefixtures("interpreted")


def simulate(seed):
    """Most variants of the RING domain raise risk sixfold, and few others do."""
    rng, residue = np.random.default_rng(seed), np.arange(1, 201)
    causal = rng.random(200) < np.where(residue <= 40, 0.7, 0.03)
    carriers = 1 + rng.poisson(1.5, 200)
    cases = rng.binomial(carriers, np.where(causal, 6 / 7, 0.5))
    counts = pd.DataFrame({"gene": "G", "aa_change": [f"A{r}V" for r in residue], "consequence": "missense"})
    return counts.assign(cases=cases, controls=carriers - cases), set("G:" + counts["aa_change"][causal])


def features_of(domains, **columns):
    counts = pd.DataFrame(columns).rename(index=lambda k: f"v{k}").assign(gene="G", cases=1, controls=0)
    catalogue = hv.load_counts(counts, **PEOPLE, domains=domains).catalogue(scores=["domain"])
    return {f.name: (f, f.values(catalogue.variants).tolist()) for f in choose_features(catalogue.variants, ["domain"])}


def test_features__are_one_for_all_domains_and_one_for_each_name():
    table = pd.DataFrame({"gene": "G", "start": [1, 3, 5], "end": [2, 4, 6], "domain": ["RING", "Coil", None]})
    classes = ["missense", "synonymous", "stop_gained", "inframe_deletion", "missense"]
    found = features_of(table, protein_position=[1, 2, 3, 5, 9], consequence=classes)
    assert {name: (f.expected, f.spread, values) for name, (f, values) in found.items()} == {
        "in a domain": (0.5, 0.8, [1, 0, 0, 1, 0]),
        "domain: RING": (0.0, 1.0, [1, 0, 0, 0, 0]),
    }


@pytest.mark.parametrize(("names", "features"), [(30, 31), (31, 1)])
def test_features__many_names_leave_only_the_first(names, features):
    residue = np.arange(1, names + 1)
    table = pd.DataFrame({"gene": "G", "start": residue, "end": residue, "domain": [f"d{r}" for r in residue]})
    found = features_of(table, protein_position=residue)
    assert (len(found), next(iter(found))) == (features, "in a domain")


def test_features__a_users_own_column_is_any_text_score():
    found = features_of(None, domain=["ring", "none", "none", None])
    assert {name: f.known for name, (f, _) in found.items()} == {"domain: ring": False, "domain missing": False}


def test_true_domains__raise_the_ranking_and_their_prior_reloads(tmp_path):
    def auc(fit, causal):
        pip, truth = fit.variants["pip"], fit.variants["variant_id"].isin(causal)
        return stats.mannwhitneyu(pip[truth], pip[~truth]).statistic / truth.sum() / (~truth).sum()

    counts, causal = simulate(1)
    plain, fit = (hv.prioritize(hv.load_counts(counts, **PEOPLE, domains=d)) for d in (None, DOMAINS))
    assert auc(fit, causal) > auc(plain, causal) + 0.05
    weights = {weight["score"]: weight["mean"] for weight in fit.prior["score_weights"]}
    assert weights["domain: RING"] > max(weights["domain: Coil"], 0)

    fit.save(tmp_path)
    pd.testing.assert_frame_equal(hv.read_results(tmp_path).variants, fit.variants)
    other = simulate(2)[0].drop(columns="consequence")
    again = hv.prioritize(hv.load_counts(other, **PEOPLE, domains=DOMAINS), prior=tmp_path / "prior.json")
    assert again.prior["features"] == fit.prior["features"]
    prior = again.variants.groupby("domain", dropna=False)["prior"].mean()
    assert prior.idxmax() == "RING"
    with pytest.raises(hv.InputError, match="--domains"):
        hv.prioritize(hv.load_counts(other, **PEOPLE), prior=tmp_path / "prior.json")


def test_command_line__counts_domains_and_masks_by_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(1)[0].to_csv("counts.csv", index=False)
    DOMAINS.to_csv("domains.csv", index=False)
    words = (
        "screen --counts counts.csv --cases 5000 --controls 5000 --domains domains.csv --out out --scores consequence"
    )
    masks = ["--mask", "ring=domain == 'RING'", "--mask", "any=domain is not None"]
    result = CliRunner().invoke(app, [*words.split(), *masks], catch_exceptions=False)
    assert "In a domain of domains.csv: 80 of 200 variants." in result.output
    sizes = hv.read_results("out").masks.set_index("mask")["n_variants"]
    assert (sizes["ring"], sizes["any"]) == (40, 80)


def test_checkpoint__notices_a_changed_file_of_domains(tmp_path):
    path, counts = tmp_path / "domains.csv", simulate(1)[0]

    def screen(domains):
        domains.to_csv(path, index=False)
        return hv.screen(hv.load_counts(counts, **PEOPLE, domains=path), checkpoint=tmp_path / "chunks")

    pd.testing.assert_frame_equal(screen(DOMAINS).variants, screen(DOMAINS).variants)
    with pytest.raises(hv.InputError, match="differs in: the genes or scores"):
        screen(DOMAINS.assign(end=[41, 140]))
