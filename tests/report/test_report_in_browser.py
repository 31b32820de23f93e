"""The report's tables, used in headless Chromium as a reader would use them."""

import html
import json
import os
import re
import subprocess

import numpy as np
import pytest
from handmade import make_gene_fit
from programs import program

from hiervar.report.page import render

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
GENE = "</script><script>document.title='ran'</script><!--<script>"
READER = """<script>
addEventListener("load", () => {
  const box = document.querySelector("#variants-table"), seen = {};
  const column = (i) => [...box.querySelector("tbody").rows].map((row) => row.cells[i].textContent);
  const click = (label) => [...box.querySelectorAll("button")].find((each) => each.textContent === label).click();
  const type = (value) => Object.assign(box.querySelector("input"), { value }).dispatchEvent(new Event("input"));
  seen.first = column(0);
  click("Show more"); seen.all = column(0);
  click("p"); seen.by_p = column(0);
  click("p"); seen.by_p_reversed = column(0);
  click("PIP"); seen.by_pip = column(0);
  type("<SCRIPT> v_3"); seen.found = column(1);
  type("no such thing"); seen.not_found = column(0);
  seen.title = document.title;
  seen.images = [...document.images].map((image) => image.naturalWidth > 0);
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
});
</script>"""


@pytest.fixture(scope="module")
def fit():
    fit = make_gene_fit()
    fit.variants.loc[20:, "gene"] = fit.genes.loc[2, "gene"] = GENE
    fit.variants.loc[[5, 6, 7], ["p", "neg_log10_p"]] = [[5e-324, 400], [5e-324, 500], [np.nan, np.nan]]
    return fit


@pytest.fixture(scope="module")
def seen(fit, tmp_path_factory):
    chromium = program("chromium", "chromium-browser")
    page = tmp_path_factory.mktemp("browser") / "report.html"
    page.write_text(render(fit) + READER, encoding="utf-8")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium refuses to sandbox root
    command = [chromium, *FLAGS.split(), *as_root, f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))


def in_order(fit, column, *, ascending):
    return fit.variants.sort_values(column, ascending=ascending)["variant_id"].tolist()


def test_table__starts_with_the_top_rows_and_shows_more(fit, seen):
    assert seen["all"] == in_order(fit, "pip", ascending=False)
    assert seen["first"] == seen["all"][:15]


def test_table__sorts_by_unrounded_values_with_empty_cells_last(fit, seen):
    assert seen["by_p"] == in_order(fit, "neg_log10_p", ascending=False)
    assert seen["by_p_reversed"] == in_order(fit, "neg_log10_p", ascending=True)
    assert seen["by_pip"] == seen["all"]


def test_search__needs_every_word_and_names_stay_text(seen):
    assert (seen["found"], seen["not_found"]) == ([GENE] * 10, [])
    assert seen["title"] == "hiervar: <b>ill</b>"


def test_figures__load(seen):
    assert seen["images"] == [True] * 4
