"""`hiervar bf` and `hiervar power`, on one case and on tables."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import small_runs
from typer.testing import CliRunner

from hiervar import association, bayes
from hiervar.cli import app

STUDY = "--cases 2000 --controls 2000"
CARRIERS = f"bf --case-carriers 5 --control-carriers 0 {STUDY}"


def call(command, exit_code=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def table_from(command, text):
    Path("in.tsv").write_text(text.replace(" ", "\t"))
    result = call(f"{command} --table in.tsv")
    return pd.read_csv(io.StringIO(result.stdout), sep="\t"), result.stderr


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"bf --case-alleles 480 --control-alleles 400 {STUDY} --odds-ratio 1.2", "1.75513"),
        (f"bf --case-hets 5 --case-homs 0 --control-hets 0 --control-homs 0 {STUDY} --prior-sd 1", ": 0.485"),
        ("bf --beta 0.2047944 --se 0.07173005 --prior-sd 0.2 --prior-odds 1e-3", "(BFDP): 0.98766"),
        ("bf --beta 0.2047944 --se 0.07173005 --prior-sd 0.2,0.4,0.8 --prior-weights 0.9,0.05,0.05", "1.07764"),
        (f"bf --neg-log10-p 4 --frequency 0.1 {STUDY} --odds-ratio 1.2", "2.833"),
        ("bf --p-value 0.01 --frequency 0.1 --people 900 --trait-sd 2 --prior-tail 1.5,0.025", "SD 0.2069"),
        ("bf --p-value 1e-6 --frequency 0.001 --cases 100 --controls 9900 --prior-sd 1", "Warning: For 1 variant"),
        (f"power --odds-ratio 1.2 --frequency 0.1 {STUDY} --prior-odds 1e-5", "(FPRP): 0.99985"),
        ("power --odds-ratio 1.5 --frequency 0.1 --alpha 5e-7", "Cases needed: 2,012"),
        (f"power --frequency 0.1 {STUDY} --alpha 5e-7", "odds ratio: 1.50"),
        (f"power --frequency 0.001 {STUDY} --prior-odds 1e-3 --posterior-odds 20", "Fisher's"),
        (f"bf --case-carriers 0 --control-carriers 8 {STUDY} --prior-sd 1", "for risk: -0.759"),
        ("power --prior-odds 1e-5", "call for: 5e-07"),
    ],
)
def test_one_case(command, expected):
    assert expected in call(command).output


def test_power__of_binomirare():
    expected = association.binomirare_power(np.full(30, 0.1), 4)
    assert f"Power: {expected:.5g}" in call("power --carriers 30 --odds-ratio 4 --cases 100 --controls 900").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (CARRIERS, "exactly one of"),
        (f"{CARRIERS} --prior-sd 1 --odds-ratio 2", "exactly one of"),
        (f"{CARRIERS} --prior-sd 1 --beta 2", "--beta cannot be used"),
        (f"{CARRIERS} --prior-sd 1 --model recessive", "--model applies only"),
        (f"{CARRIERS} --prior-sd 1 --either-direction", "goes with --odds-ratio"),
        (f"{CARRIERS} --prior-sd wide", "--prior-sd must be a finite number"),
        (f"{CARRIERS} --prior-sd 1 --out a.tsv", "--table"),
        ("bf --prior-sd 1", "Give counts"),
        ("bf --prior-sd 1 --beta 1", "Give --se too"),
        ("bf --prior-sd 1 --beta nan --se 1", "--beta must be"),
        ("power", "Give --frequency"),
        (f"power --odds-ratio 2 --frequency 0.1 {STUDY} --power 0.9", "--power cannot be used"),
        ("power --odds-ratio 2 --frequency 1.5", "--frequency must be"),
        ("power --odds-ratio 1 --frequency 0.1", "No sample size"),
    ],
)
def test_wrong_options_get_one_error(command, message):
    result = call(command, 1)
    assert message in result.stderr
    assert not result.stdout and result.stderr.count("\n") == 1


def test_bf__gwas_ssf_with_a_gap():
    text = "chromosome beta standard_error p_value\nX -0.2047944 0.07173005 0.004\n2 #NA #NA 0.5\n"
    table, log = table_from("bf --prior-sd 0.2", text)
    assert table["beta"][0] == -0.2047944
    assert table["log10_bf"].tolist() == pytest.approx([1.09672, np.nan], abs=5e-6, nan_ok=True)
    assert "incomplete in 1 row" in log


def test_bf__p_values_take_their_sign_from_the_odds_ratio():
    table, _ = table_from(f"bf --odds-ratio 1.2 {STUDY}", "odds_ratio p maf\n1.3 1e-4 0.1\n0.7 1e-4 0.1\n")
    assert table["log10_bf"][0] == pytest.approx(2.8338, abs=5e-5)
    assert table["log10_bf"][1] < 0


def test_bf__a_p_value_without_a_direction_gives_no_factor_for_risk():
    table, _ = table_from(f"bf --prior-sd 0.2 {STUDY}", "p maf\n1e-4 0.1\n")
    assert list(table) == ["p", "maf", "log10_bf"]


@pytest.mark.parametrize("saved", ["format-1", "format-2"])
def test_bf__reads_saved_variants_with_the_sizes_of_their_run(saved, pytestconfig):
    shutil.copytree(pytestconfig.rootpath / "tests/saved" / saved / "results", "results")
    result = call("bf --table results/variants.tsv --prior-sd 1")
    assert "1,317 cases and 2,683 controls" in result.stderr and "These count carriers alone" in result.stderr
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t")
    counts = table["case_carriers"], table["control_carriers"]
    prior = bayes.EffectPrior.normal(1)
    assert table["log10_bf_risk"].to_numpy() == pytest.approx(
        bayes.log10_bf_carriers(*counts, 1317, 2683, prior.risk())
    )
    assert table["input_log10_bf"].equals(pd.read_csv("results/variants.tsv", sep="\t")["log10_bf"])

    table = pd.read_csv(io.StringIO(call(f"bf --table results/variants.tsv --prior-sd 1 {STUDY}").stdout), sep="\t")
    assert table["log10_bf"].to_numpy() == pytest.approx(bayes.log10_bf_carriers(*counts, 2000, 2000, prior))
    shutil.copy("results/variants.tsv", "results/other.tsv")
    assert "Give --cases too" in call("bf --table results/other.tsv --prior-sd 1", 1).stderr


def test_bf__reads_a_quantitative_trait_by_its_own_estimates_and_keeps_the_labels(tmp_path):
    assert small_runs.invoke(small_runs.write_study(tmp_path), "out", trait="height").exit_code == 0
    labels = {"id": "007", "protein_change": "p.Ala5Val", "cases": "many", "beta": "0.0", "note": "'=SUM(A1)"}
    variants = pd.read_csv("out/variants.tsv", sep="\t").assign(**labels, log10_bf=0.0)
    variants.to_csv("moved.tsv", sep="\t", index=False)
    result = call("bf --table moved.tsv --prior-sd 0.5")
    assert "an SD of 0.5 residual SDs" in result.stderr
    assert "in the trait's units" in result.stderr and "Warning" not in result.stderr
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t", dtype=dict.fromkeys(labels, str))
    assert table[list(labels)].drop_duplicates().to_dict("records") == [labels]
    prior = bayes.EffectPrior.normal(0.5).risk()
    expected = bayes.log10_bf_estimate(variants["score_beta"], variants["score_se"], prior, binary=False)
    assert table["log10_bf_risk"].to_numpy() == pytest.approx(expected)


def test_power__table():
    table, _ = table_from("power --frequency 0.1 --alpha 5e-7", "name odds_ratio\na 1.5\nb 1.3\nc 1\n")
    assert table["cases_needed"].tolist() == [2012, 5053, np.inf]


def test_bad_cell_is_named_and_nothing_is_written():
    Path("in.csv").write_text("beta,se\n0.1,0.2\n0.1,-0.2\n")
    assert "row 3, column 'se'" in call("bf --table in.csv --prior-sd 1 --out out.tsv", 1).stderr
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_bf__reads_the_count_input_and_keeps_existing_files(pytestconfig):
    Path("data").symlink_to(pytestconfig.rootpath / "data")
    command = "bf --table data/counts.tsv --cases 1317 --controls 2683 --prior-sd 1 --out factors.tsv"
    call(command)
    assert "--overwrite" in call(command, 1).stderr
    call(f"{command} --overwrite")
    table = pd.read_csv("factors.tsv", sep="\t")
    expected = bayes.log10_bf_carriers(table["cases"], table["controls"], 1317, 2683, bayes.EffectPrior.normal(1))
    assert table["log10_bf"].to_numpy() == pytest.approx(expected)


def test_bayes_factors_do_not_load_pymc():
    code = "import sys, hiervar as hv; hv.bayes.log10_bf_carriers; print({'pymc', 'pytensor'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
