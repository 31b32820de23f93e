"""`hiervar simulate` and `hiervar compare`."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app

OWN = "simulate --genotypes data/cohort.vcf.gz --annotations data/annotations.tsv"


def call(command, exit_code=0):
    result = CliRunner().invoke(app, shlex.split(command.replace("\\\n", " ")), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def table(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture(autouse=True)
def _beside_the_example(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(pytestconfig.rootpath / "data")


@pytest.mark.parametrize(
    "command",
    [
        "simulate --people 300 --gene-count 2 --variants-per-gene 10 --beta 1",
        "simulate --design capanu",
        "simulate --design pooled --people 400 --carriers 2,6 --variants 10 --controls-per-case 2",
        f"{OWN} --gene GENE2",
    ],
)
def test_simulate__prints_a_command_that_reads_its_files(command):
    printed = call(f"{command} --out 'a study'")
    call("screen --jobs 1 --tests score" + printed.split("hiervar run")[1])
    truth = table("a study/truth.tsv")
    assert truth["causal"].any()
    assert set(table("a study/results/variants.tsv")["variant_id"]) == set(truth["variant_id"])


def test_simulate__replaces_files_only_on_request_and_never_its_input():
    call("simulate --people 200 --out s")
    first = Path("s/phenotypes.tsv").read_text()
    assert "--overwrite" in call("simulate --people 200 --seed 2 --out s", 1)
    own = "simulate --genotypes s/cohort.vcf.gz --annotations s/annotations.tsv --out s --overwrite"
    assert "is an input" in call(own, 1)
    assert Path("s/phenotypes.tsv").read_text() == first
    call("simulate --people 200 --seed 2 --out s --overwrite")
    assert Path("s/phenotypes.tsv").read_text() != first


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("simulate --causal-share 2", "between 0 and 1"),
        ("simulate --odds-ratio nan", "found nan"),
        ("simulate --seed -1", "seed must be"),
        ("simulate --people 1e3", "whole numbers"),
        ("simulate --people 10,20", "only with --design pooled"),
        ("simulate --causal-genes 2", "number of genes is 1"),
        ("simulate --beta 1 --odds-ratio 2", "quantitative"),
        ("simulate --score revel", "no numeric score"),
        ("simulate --design capanu --odds-ratio 2", "--odds-ratio cannot be used"),
        ("simulate --design pooled --people 5", "only 5 people"),
        ("simulate --design pooled --people 50,60,70", "shapes"),
        (f"{OWN} --people 10", "--people cannot be used"),
        ("compare --truth data/truth.tsv --method cadd", "NAME=FILE:COLUMN"),
        ("compare --truth data/truth.tsv --method a=data/annotations.tsv:cad", "Did you mean 'cadd'"),
        ("compare --truth data/truth.tsv --method a=data/annotations.tsv:cadd --smaller-first b", "no method 'b'"),
        ("compare --truth data/truth.tsv --truth-column gene --method a=data/annotations.tsv:cadd", "true or false"),
    ],
)
def test_bad_input__gets_one_message_and_no_files(command, message):
    assert message in call(f"{command} --out s", 1)
    assert not Path("s").exists()


def test_compare__joins_on_variants_and_agrees_with_python():
    truth, cadd = table("data/truth.tsv"), table("data/annotations.tsv")["cadd"]
    p = pd.Series(np.random.default_rng(1).random(len(truth))).mask(truth.index < 5)
    pd.DataFrame({"id": "chr" + truth["variant_id"].str.replace(":", "_"), "p": p, "x": p}).dropna()[::-1].to_csv(
        "p.csv", index=False
    )
    methods = "--method CADD=data/annotations.tsv:cadd --method test=p.csv:p --method chance=p.csv:x"
    methods += " --method rank=p.csv:x"
    printed = call(f"compare --truth data/truth.tsv {methods} --smaller-first rank --fdr 0.5 --out c")
    expected = hv.compare({"CADD": cadd, "test": -p, "chance": p, "rank": -p}, truth["causal"], fdr=0.5)
    pd.testing.assert_frame_equal(table("c/measures.tsv").set_index("method"), expected, check_dtype=False)
    assert set(table("c/calibration.tsv")["method"]) == {"chance"}
    assert "test has no score for 5 variants" in printed


def test_docs__examples_run(pytestconfig):
    page = (pytestconfig.rootpath / "docs/simulation.md").read_text()
    for command in re.findall(r"^hiervar ((?:.*\\\n)*.*)", page, re.MULTILINE):
        call(command)
    assert table("comparison/measures.tsv")["auc"].between(0, 1).all()
    for code in re.findall("```python\n(.*?)```", page, re.DOTALL):
        exec(code, {})
