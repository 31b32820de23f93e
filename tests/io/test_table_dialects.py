"""Tables as R and Excel leave them, and text as it is encoded."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from hiervar import InputError
from hiervar.io.files import all_lines, decode_text
from hiervar.io.table.read import read_table


def read(tmp_path, text):
    (tmp_path / "t.txt").write_text(text)
    return read_table(tmp_path / "t.txt", "test", ["iid", "age", "sex"])


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ('"IID" "age"\n"1" "a" 51\n"2" "b" 62\n', "IID"),
        ("IID\tage\n4\ta\t51\n9\tb\t62\n", "IID"),
        ('"IID","age"\n"1","a",51\n"2","b",62\n', "IID"),
        ("age sex\na 51 F\nb 62 M\n", "id"),
        ('"","age"\n"a",51\n"b",62\n', "id"),
        ('"who" "age"\n"1" "a" 51\n"2" "b" 62\n', None),
        ("IID\tage sex\na\t51 F\nb\t62 M\n", "IID"),
    ],
)
def test_read_table__row_names_and_mixed_spaces(tmp_path, text, ids):
    table = read(tmp_path, text)
    assert table.labels(ids or table.columns[0]).tolist() == ["a", "b"]
    assert table.numbers("age").tolist() == [51, 62]


@pytest.mark.parametrize("text", ["IID,age\n1,51,5\n2,62,5\n", "IID\tage\na\t51\t1\nb\t62\t0\n"])
def test_read_table__an_extra_cell_is_not_always_a_row_name(tmp_path, text):
    with pytest.raises(InputError, match="found more cells"):
        read(tmp_path, text)


def test_read_table__merged_cells(tmp_path):
    book = Workbook()
    rows = [["Table 1"], ["gene", "id", "Carriers"], [None, None, "cases", "controls"]]
    for row in [*rows, ["A", "a", 1, 2], [None, "b", 3, 4], [None, "c", 5, 6]]:
        book.active.append(row)
    for cells in ("A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", "test", ["gene", "id", "cases", "controls"])
    assert table.columns == ["gene", "id", "cases", "controls"]
    assert table.frame.values.tolist() == [["A", "a", "1", "2"], ["A", "b", "3", "4"], ["", "c", "5", "6"]]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example("".join(f"v{k}\t{'GENE' if k % 3 else 'IL-1β'}\t{k % 4}\t2\n" for k in range(30)))
@example("".join(f"v{k}\t{'GENE' if k % 3 else 'NF-κB'}\t{k % 4}\t2\n" for k in range(30)))
def test_decode_text__valid_utf8_is_utf8(text):
    assert [decode_text(text.encode(codec), "t") for codec in ("utf-8", "utf-8-sig", "utf-16")] == [text] * 3


def test_all_lines__utf8_after_a_long_stretch_of_ascii(tmp_path):
    (tmp_path / "t.txt").write_text("id\n" + "a\n" * 200_000 + "Øst\n", encoding="utf-8-sig")
    first, *_, last = all_lines(tmp_path / "t.txt")
    assert (first, last) == ("id", "Øst")
