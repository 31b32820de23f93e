"""The docs' examples run, their links lead somewhere, and their lists are complete.

A block opened with ```sh own-files or ```python own-files needs the reader's own files, and is only parsed.
"""

import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from matplotlib import pyplot
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted(str(p.relative_to(ROOT)) for glob in ("*.md", "docs/*.md", "[dmt]*/README.md") for p in ROOT.glob(glob))
BLOCK = re.compile(r"^```(\w*)( own-files)?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hiervar ")]


def examples(page):
    return [
        (language, bool(own_files), code)
        for language, own_files, code in BLOCK.findall(read(page))
        if language == "python" or (language == "sh" and commands(code))
    ]


def unknown_options(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    known = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    return {word for word in words if word.startswith("--")} - known


@pytest.fixture(scope="module", autouse=True)
def _without_compiling():
    """Fit by the Laplace approximation. For `pm.sample`, which tests/bayes covers, draw from the prior."""
    import pymc.testing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
        patch.setattr("pymc.sample", partial(pymc.testing.mock_sample, draws=5))
        yield


@pytest.fixture(scope="module")
def readers_data(_without_compiling):
    """What the examples take the reader to have in memory already."""
    rng = np.random.default_rng(1)
    cohort = hv.evaluate.simulate_cohort(people=3000, genes=2, causal_genes=2, variants_per_gene=15)
    variants = cohort.annotations.replace({"gene": {"GENE1": "BRCA1"}}).assign(revel=rng.random(30))
    genotypes, y, covariates = cohort.dosage.toarray(), cohort.phenotypes["case"], cohort.phenotypes[["age"]]
    study = hv.Study.from_arrays(genotypes, y, covariates, variants)
    fit = hv.prioritize(study, scores=["consequence", "cadd"])
    maf = np.geomspace(0.001, 0.4, 60)
    return {
        **{"hv": hv, "association": hv.association, "null": hv.association.fit_null(y, covariates, binary=True)},
        **{"study": study, "other_study": study, "fit": fit, "truth": cohort.truth["causal"]},
        **{"genotypes": genotypes, "features": genotypes, "y": y, "case": y, "covariates": covariates},
        **{"annotations": variants, "variants": variants, "known": pd.DataFrame({"cadd": rng.normal(26, 6, 60)})},
        **{"background": pd.DataFrame({"cadd": rng.normal(18, 6, 200)}), "z": rng.normal(size=30), "corr": np.eye(30)},
        **{"maf": maf, "beta": 0.1 * maf**-0.3 * rng.lognormal(0, 0.2, 60), "p": rng.uniform(1e-6, 1e-3, 60)},
        **{"n": 50_000, "b": np.ones(30), "se": np.full(30, 0.5), "pi": rng.random(30)},
    }


def check_readme(names):
    names["fit"].add_answers()
    pd.testing.assert_frame_equal(names["fit"].variants, hv.read_results("results").variants, check_exact=True)
    assert names["fit"].genes.set_index("gene")["probability"].idxmax() == "GENE2"


def check_cli(_names):
    assert hv.read_results("screened").genes.set_index("gene")["p"].idxmin() == "GENE2"
    assert "unadjusted" in Path("gene2/report.html").read_text(encoding="utf-8")


def check_quickstart(_names):
    (row,) = pd.read_csv("results/gene-table.tsv", sep="\t", dtype=str).to_numpy()
    assert " | ".join(row[:6]) in read("docs/quickstart.md")
    assert Path("results/gene-view-GENE2.pdf").exists()


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
@pytest.mark.slow
def test_docs__examples_run(page, readers_data, tmp_path, monkeypatch):
    for folder in ("data", "models"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    names = {} if page == "README.md" else dict(readers_data)
    for language, own_files, code in examples(page):
        if language == "python":
            program = compile(code, page, "exec")
            if not own_files:
                exec(program, names)
        for words in commands(code):
            assert not unknown_options(words)
            if not own_files:
                result = CliRunner().invoke(app, words, catch_exceptions=False)
                assert result.exit_code == 0, result.output
    pyplot.close("all")
    if check := {"README.md": check_readme, "docs/cli.md": check_cli, "docs/quickstart.md": check_quickstart}.get(page):
        check(names)


def anchors(path):
    headings = re.findall("^#+ (.*)", BLOCK.sub("", read(path)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *sorted(f"tutorials/{p.name}" for p in ROOT.glob("tutorials/*.ipynb"))])
def test_docs__relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([\w./#-]+)\)", BLOCK.sub("", read(page))):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_readme__links_every_page_and_tutorial():
    files = {str(p.relative_to(ROOT)) for glob in ("docs/*.md", "tutorials/*.ipynb") for p in ROOT.glob(glob)}
    assert files <= set(re.findall(r"\]\((.*?)\)", read("README.md")))


@pytest.mark.parametrize("package", ["", *sorted(set(dir(hv)) - set(hv.__all__))])
def test_api__lists_exactly_the_public_names(package):
    module, heading = (getattr(hv, package), f"hv.{package}") if package else (hv, "hv")
    section = read("docs/api.md").split(f"\n## `{heading}`\n")[1].split("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(module.__all__)
