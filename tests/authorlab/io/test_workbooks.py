"""Sheet selection, merged cells and sparse sheets in workbooks."""

import io
from pathlib import Path

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from authorlab.io.formats.sheet_compaction import compact_workbook
from authorlab.utils.errors import UserError
from tests.files import build_zip, get_author_text_pairs, load_with_overrides, write

HEADER = ["author", "text"]
ROWS = [(name, f"{name} {number}") for name in ("ann", "bob") for number in range(4)]


def write_workbook(merged=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save("t.xlsx")
    return "t.xlsx"


def test_data_sheets_are_concatenated_and_others_skipped():
    path = write_workbook(
        About=[["Posts of two years"]],
        A=[HEADER, *ROWS[:5]],
        B=[["Text", "Author"], *(row[::-1] for row in ROWS[5:])],
        Sources=[["author", "title", "year"], ["Zola", "Nana", 1880]],
        Old=[HEADER, ("cy", "gone")],
        hidden=["Old"],
    )
    assert get_author_text_pairs(load_with_overrides(path)) == ROWS
    assert get_author_text_pairs(load_with_overrides(path, "dataset.sheet=Old")) == [("cy", "gone")]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ([["user", "comment"], ("cy", "x")], "different columns"),
        (ROWS, "no header"),
        ([HEADER, *ROWS[:4]], "same rows"),
    ],
)
def test_an_ambiguous_sheet_requires_the_sheet_parameter(other, cause):
    with pytest.raises(UserError, match=rf"{cause}.*dataset\.sheet"):
        load_with_overrides(write_workbook(A=[HEADER, *ROWS], B=other))
    assert get_author_text_pairs(load_with_overrides("t.xlsx", "dataset.sheet=A")) == ROWS


def test_selected_sheets_are_concatenated_by_role():
    path = write_workbook(A=[HEADER, *ROWS], B=[["user", "comment"], ("cy", "x")])
    assert get_author_text_pairs(load_with_overrides(path, "dataset.sheet=[A,B]")) == [*ROWS, ("cy", "x")]


def test_a_sheet_per_author_or_per_split():
    path = write_workbook(ann=[["text"], ["a"]], bob=[["text"], ["b"]])
    assert get_author_text_pairs(load_with_overrides(path, "dataset.columns.author=sheet")) == [
        ("ann", "a"),
        ("bob", "b"),
    ]
    path = write_workbook(Train=[HEADER, *ROWS[1:]], Test=[HEADER, ROWS[0]])
    assert load_with_overrides(path).rows["split"].tolist() == ["train"] * 7 + ["test"]


def test_merged_cells_headings_and_notes():
    rows = [["Posts"], [], HEADER, *ROWS[:4], ["The second year"], *ROWS[4:], [], ["Source: our archive"]]
    assert (
        get_author_text_pairs(load_with_overrides(write_workbook(A=rows, merged=["A1:B1", "A4:A7", "A8:B8", "A9:A12"])))
        == ROWS
    )


def test_a_header_of_two_rows():
    rows = [["author", "text", "Counts", None], [None, None, "likes", "shares"], *((*row, 1, 2) for row in ROWS)]
    assert (
        get_author_text_pairs(load_with_overrides(write_workbook(A=rows, merged=["A1:A2", "B1:B2", "C1:D1"]))) == ROWS
    )


def test_users_may_be_described_in_the_workbook_of_their_ratings():
    path = write_workbook(Ratings=[["user", "item", "rating"], ["ann", "i", 4]], Users=[["user", "age"], ["ann", 30]])
    assert load_with_overrides(path, f"dataset.attributes_path={path}").source.attributes.to_dict() == {
        "age": {"ann": "30"}
    }


def test_a_row_that_repeats_a_header_cell_is_data():
    path = write_workbook(A=[["author", "essay"], ["author", "a"], ["bob", "b"]])
    assert load_with_overrides(path).authors.tolist() == ["author", "bob"]


def test_a_workbook_per_author():
    for author in ("ann", "bob"):
        write({f"data/{author}.xlsx": Path(write_workbook(Sheet1=[["text"], ["a"]])).read_bytes()})
    assert load_with_overrides("data", "dataset.columns.author=sheet").authors.tolist() == ["ann", "bob"]


def get_sheet_shape(path):
    contents, _ = compact_workbook(Path(path).read_bytes())
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(contents)).get_sheet_by_index(0, load_merged_cells=False)
    return sheet.height, sheet.width


@pytest.mark.parametrize("reference", ["Z1048576", "XFD1048576"])
def test_a_distant_cell_does_not_enlarge_an_xlsx_sheet(reference):
    book = openpyxl.load_workbook(write_workbook(A=[["Posts"], [], HEADER, *ROWS], merged=["A4:A7"]))
    book.active[reference] = "x"
    book.save("t.xlsx")
    assert get_sheet_shape("t.xlsx") == (11, 3)
    assert get_author_text_pairs(load_with_overrides("t.xlsx")) == ROWS


def format_ods_cell(value, attributes=""):
    return f'<table:table-cell office:value-type="string" {attributes}><text:p>{value}</text:p></table:table-cell>'


def write_ods(rows):
    """Write a sheet from (row attributes, cell markup) pairs."""
    prefixes = ("office", "table", "text")
    namespaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in prefixes)
    table = "".join(f"<table:table-row {attributes}>{cells}</table:table-row>" for attributes, cells in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="A">{table}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    }
    write({"t.ods": build_zip(members)})
    return "t.ods"


def test_merged_and_distant_cells_in_an_ods_sheet():
    empty_cells = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = [('table:number-rows-repeated="3"', empty_cells), ("", "".join(map(format_ods_cell, HEADER)))]
    for index, (author, text) in enumerate(ROWS):
        merged_cell = format_ods_cell(author, 'table:number-rows-spanned="4"')
        rows.append(("", ("<table:covered-table-cell/>" if index % 4 else merged_cell) + format_ods_cell(text)))
    rows += [('table:number-rows-repeated="1000000"', empty_cells), ("", empty_cells + format_ods_cell("x"))]
    assert get_sheet_shape(write_ods(rows)) == (11, 4)
    assert get_author_text_pairs(load_with_overrides("t.ods")) == ROWS
