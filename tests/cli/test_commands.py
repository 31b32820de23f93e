"""The commands end to end. All tests that fit a model are here, so that it is compiled once."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import typer
from handmade import make_scan
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.core.result_columns import TABLES
from hiervar.pipeline.result_files import EXPORTS

COUNTS = "--counts data/counts.tsv --cases 1317 --controls 2683"
PEOPLE = "--genotypes data/cohort.vcf.gz --phenotypes data/phenotypes.tsv --annotations data/annotations.tsv"


def hiervar(command, exit_code=0):
    words = shlex.split(command.replace("\\\n", " ").removeprefix("hiervar "))
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def imported_by(command):
    """Run the command in a new interpreter, and return the packages that it imported."""
    words = [sys.executable, "-X", "importtime", "-m", "hiervar", *command.split()]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"^import time:.*\| +(\w+)", log, re.MULTILINE))


@pytest.fixture(autouse=True)
def _beside_the_example(tmp_path, monkeypatch, pytestconfig):
    (tmp_path / "data").symlink_to(pytestconfig.rootpath / "data")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a demo")
    return folder, hiervar(f"demo --out '{folder}'").stdout


def test_help__imports_nothing_heavy():
    packages = imported_by("--help")
    assert "typer" in packages
    assert not packages & {"numpy", "pandas"}


def test_version():
    assert hiervar("--version").stdout == f"hiervar {hv.__version__}\n"


def test_docs__list_exactly_the_options(pytestconfig):
    commands = typer.main.get_command(app).commands.values()
    options = {option.opts[0] for command in commands for option in command.params} - {"results"}
    assert set(re.findall(r"--[a-z][a-z0-9-]+", (pytestconfig.rootpath / "docs/cli.md").read_text())) == options | {
        "--help",
        "--version",
    }


def test_demo__writes_every_file_with_declared_columns(demo):
    folder, _ = demo
    fit = hv.read_results(folder)
    views = [f"gene-view-{gene}.pdf" for gene in fit.genes.query("probability >= 0.5")["gene"]]
    assert {path.name for path in folder.iterdir()} == {*hv.Fit.FILES, *EXPORTS, *views, "simulated-cohort"}
    for name, declared in TABLES.items():
        assert set(getattr(fit, name)) <= {*declared, *fit.info["scores"]}


def test_demo__shows_notes_findings_and_a_ranking_better_than_cadd(demo):
    folder, printed = demo
    assert printed.index(hv.read_results(folder).info["notes"][0]) < printed.index("Top genes")
    assert str(folder / "report.html") in printed
    ours, cadd = (float(re.search(rf"All +{method} +([\d.]+)", printed)[1]) for method in ("hiervar", "CADD alone"))
    assert ours > cadd > 0.6


def test_demo__owns_up_to_false_positives(demo):
    folder, printed = demo
    found = set(hv.read_results(folder).genes.query("probability >= 0.9")["gene"])
    true = set(pd.read_csv(folder / "simulated-cohort" / "truth.tsv", sep="\t").query("causal")["gene"])
    assert set(re.findall(r"GENE\d+", printed.partition("False positives")[2])) == found - true


def test_demo__prints_a_command_that_gives_the_same_results(demo):
    folder, printed = demo
    options = re.search("hiervar run(.*?)\n\n", printed, re.DOTALL)[1]
    hiervar(f"screen {options} --out again")  # checks the options as well as a second fit would, in less time
    again, first = hv.read_results("again").variants, hv.read_results(folder).variants
    pd.testing.assert_frame_equal(again, first[again.columns], check_exact=True)


def test_demo__replaces_a_demo_but_not_a_real_study(demo):
    shutil.copytree(demo[0], "hiervar-demo")
    assert hiervar("demo --quiet").output == ""
    make_scan().save("real")
    assert "already holds results" in hiervar("demo --out real", 1).stderr


def test_screen__imports_neither_model_nor_figures(tmp_path):
    assert not imported_by(f"screen {COUNTS} --out out") & {"pymc", "pytensor", "matplotlib", "xarray"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*hv.Scan.FILES, *EXPORTS}


def test_screen__passes_its_options_on():
    options = "--gene GENE1 --gene GENE3 --scores cadd --max-maf 0.002 --collapse-mac 0 --rule sofer-guo"
    hiervar(f"screen {PEOPLE} --trait age --covariates 'case, ' --covariates sex {options} --out out")
    scan = hv.read_results("out")
    assert (scan.genes["gene"].tolist(), scan.info["scores"]) == (["GENE1", "GENE3"], ["cadd"])
    assert (scan.info["binary"], len(scan.info["covariates"])) == (False, 2)
    assert {"max_maf": 0.002, "collapse_mac": 0, "rule": "sofer-guo"}.items() <= scan.info["options"].items()


def test_screen__prints_the_summary_first_and_passes_on_tables_coding_and_build(tmp_path):
    table = pd.read_csv("data/phenotypes.tsv", sep="\t")
    table[["id"]].assign(arm=table["case"].map({1: "ill", 0: "well"})).to_csv("arms.csv", index=False)
    options = "--phenotypes arms.csv --trait arm --case-value ill --covariates age,sex --gene GENE2 --build hg38"
    printed = hiervar(f"screen {PEOPLE} {options} --out out").stdout
    assert printed.index("1,317 cases and 2,683 controls") < printed.index("in 1 gene") < printed.index("Top genes")
    assert "genome_assembly: GRCh38" in (tmp_path / "out" / "gwas-ssf.tsv-meta.yaml").read_text()


def test_screen__says_why_there_are_no_exports(tmp_path):
    (tmp_path / "c.csv").write_text("gene,variant,cases,controls\nA,c.1A>G,3,1\nA,c.5del,2,0\n")
    printed = hiervar("screen --counts c.csv --cases 500 --controls 500 --out out").stdout
    assert "No GWAS-SSF or VCF file was written: no variant has a position" in printed


def test_options__a_misspelt_one_gets_the_nearest():
    assert "--covariates" in re.sub(r"\x1b\[[0-9;]*m", "", hiervar("screen --covariats age --out out", 2).stderr)


def test_screen__conditions_on_listed_and_repeated_variants():
    ids = hv.screen(hv.load_counts("data/counts.tsv", cases=1317, controls=2683)).variants.nlargest(3, "mac")
    first, second, third = ids["variant_id"]
    options = f"--condition-on {first},{second} --condition-on {third}"
    assert "conditional on" in hiervar(f"screen {PEOPLE} --trait case {options} --out out").stdout
    assert set(hv.read_results("out").info["options"]["condition_on"]) == {first, second, third}


def test_run__adds_the_answers_that_saved_results_give(tmp_path):
    printed = hiervar(f"run {COUNTS} --gene GENE2 --fdr 0.2 --odds-ratio-above 2 --prevalence 0.01 --out out").stdout
    fit = hv.read_results("out")
    variants, risks, found = fit.variants, fit.penetrance(0.01), fit.discoveries(0.2)
    pd.testing.assert_frame_equal(variants[risks.columns], risks)
    pd.testing.assert_series_equal(variants["probability_above"], fit.probability_above(2))
    assert set(variants.index[variants["discovered"]]) == set(found.index)
    assert f"20%, the model finds {len(found)} variants" in printed
    assert "P(OR &gt; 2)" in (tmp_path / "out" / "report.html").read_text()
    assert variants["carrier_or_upper"].max() == float("inf")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "No input"),
        ("--counts data/counts.tsv --cases 5", "(--controls)"),
        (PEOPLE, "also give --trait"),
        (f"{PEOPLE} --trait case --genotypes other.vcf", "no file other.vcf"),
        ("--counts absent.tsv --build GRCh83", "Did you mean 'GRCh38'"),
        ("--counts absent.tsv --tests skatoo", "Did you mean 'skato'"),
        (f"{COUNTS} --gene GEN2", "Did you mean 'GENE2'"),
        (f"{COUNTS} --scores cad", "Did you mean 'cadd'"),
        (f"{PEOPLE} --trait case --trait-type binry", "Did you mean 'binary'"),
        (f"{COUNTS} --covariates age", "--covariates is for --genotypes"),
        (f"{PEOPLE} --trait caes", "'case'"),
        (f"{COUNTS} --annotations absent.tsv", "absent.tsv"),
        (f"{COUNTS} --gene [/red]", "[/red]"),
        (f"{COUNTS} --gene-prior 2", "gene_prior"),
        ("--counts absent.tsv --fdr 5", "false discovery rate must be above 0 and below 1"),
        ("--counts absent.tsv --fdr 0.1 --prior normal", "gives none"),
        ("--counts absent.tsv --prevalence nan", "prevalence must be"),
        ("--counts absent.tsv --odds-ratio-above 0", "above 0"),
        (f"{PEOPLE} --trait age --prevalence 0.1", "binary trait"),
        (f"{PEOPLE} --trait age --odds-ratio-above 2", "binary trait"),
        (f"{PEOPLE} --trait case --condition-on rs0", "rs0"),
        (f"{COUNTS} --condition-on rs0", "needs genotypes"),
    ],
)
def test_run__ends_bad_input_with_one_message_and_no_files(tmp_path, options, message):
    stderr = hiervar(f"run {options} --out out --quiet", 1).stderr
    assert stderr.startswith("Error: ")
    assert message in stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_run__refuses_a_used_folder_before_reading_anything():
    make_scan().save("out")
    assert "--overwrite" in hiervar("run --counts absent.tsv --cases 1 --controls 1 --out out", 1).stderr
