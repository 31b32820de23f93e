"""What the page holds: which rows, and how their cells read and sort."""

import json
import re
import zlib
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from handmade import make_fit
from made_up_results import make_large_fit

from hiervar.base.text import rounded
from hiervar.core.result_columns import Column
from hiervar.report.cells import input_cells, number_cells, significant, written_cells
from hiervar.report.page import render
from hiervar.report.selection import select


def held(page):
    packed = re.findall(r'data-packed="(\w+)">([^<]*)', page)
    return {name: json.loads(zlib.decompress(b64decode(data))) for name, data in packed}


@pytest.mark.parametrize("kind", ["number", "probability", "p-value", "percentage", "count"])
def test_number_cells__read_and_sort_as_each_number_alone_would(kind):
    rng = np.random.default_rng(0)
    numbers = pd.Series(np.r_[rng.lognormal(-2, 3, 2000), -rng.lognormal(size=50), 0, 1, 1, np.nan])
    cells = number_cells(Column("x", kind, ""), numbers)
    assert [cells.text(row) for row in numbers.index] == [rounded(number, kind) for number in numbers]
    assert (np.diff(cells.codes[numbers.dropna().sort_values().index]) >= 0).all()


def test_scores__keep_three_digits_at_any_size():
    assert list(map(significant, [0.000123, 0.644, 23.2, 12345.6])) == ["0.000123", "0.644", "23.2", "12,346"]


def test_written_cells__sort_by_their_leading_number():
    texts = ["<1e-412", "1.0e-30", "<0.01", "0.01", "0.99", ">0.99", "9.3 (7 to 12)", "26.8 (13 to 63)", "1,056 (5%)"]
    assert written_cells(Column("x", "text", ""), texts[::-1]).texts == texts


def test_written_cells__sort_negative_and_infinite_numbers():
    texts = [text.replace("-", "\N{MINUS SIGN}") for text in ("-∞", "-10.5 (-12 to -9)", "-7.73", "2.00", "∞")]
    assert written_cells(Column("x", "text", ""), texts[::-1]).texts == texts


def test_input_cells__sort_written_numbers_as_numbers_and_keep_their_spelling():
    texts = ["1e-5", "0.002", "9", "010", ".", "benign", "Pathogenic"]
    assert input_cells(Column("x", "text", ""), pd.Series([None, *texts[::-1]])).texts == texts


@pytest.mark.parametrize("count", [400, 130])
def test_selection__takes_small_p_values_and_signal_first_and_says_what_it_holds(count):
    fit = make_large_fit(genes=100, variants_per_gene=20, signals=8)
    fit.genes.loc[8:, ["p", "probability", "log10_bf"]] = [0.5, 0.001, -1]
    fit.variants["neg_log10_p"] = np.where(fit.variants.index % 100 == 99, 5.5, 0.3)
    rows, extent = select(fit).variants(count)
    sizes = rows["gene"].value_counts()
    whole = [gene for gene in fit.genes["gene"][:8] if sizes.get(gene) == 20]
    assert len(rows) == count and (rows["neg_log10_p"] == 5.5).sum() == 20
    assert ("every gene with any signal (8)" if count == 400 else f"strongest {len(whole)} of 8 genes") in extent
    assert len(whole) == (8 if count == 400 else 5) and "p < 0.001" in extent


def test_selection__leaves_room_for_genes_when_p_values_are_inflated():
    fit = make_large_fit(genes=100, variants_per_gene=20, signals=2)
    fit.variants["neg_log10_p"] = np.linspace(3, 9.5, len(fit.variants))
    rows, extent = select(fit).variants(300)
    exponent = int(re.search(r"p < 1e-(\d+)", extent)[1])
    assert set(fit.variants.query("neg_log10_p > @exponent or gene in ['G0', 'G1']").index) <= set(rows.index)
    assert exponent == 9


def test_render__holds_fewer_variants_when_they_would_not_fit(monkeypatch):
    monkeypatch.setattr("hiervar.report.page.DATA_BYTES", 60_000)
    page = render(make_large_fit(genes=30, variants_per_gene=100, signals=2))
    assert sum(map(len, re.findall(r'data-packed="\w+">([^<]*)', page))) <= 60_000
    assert f"holds {held(page)['variants']['size']:,} of the 3,000 rows" in page


def test_render__holds_no_persons_id():
    page = render(make_fit())
    assert "0010" not in json.dumps(held(page)["excluded"]) + json.dumps(held(page)["reasons"])
    assert held(page)["reasons"]["columns"]["count"]["texts"] == ["2"]
