import datetime as dt
import random
import struct
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf import opendocument
from odf.table import TableCell, TableRow

from melonnet.cells.readings import Reading
from melonnet.errors import MelonError
from melonnet.tables import limits
from melonnet.tables.read import ReadOptions, open_table, read_blocks

ROWS = [["name", "size"], ["Ann", 1.5], ["Bob", 2]]
EXPECTED = {"name": ["Ann", "Bob"], "size": [1.5, 2]}


def xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def xls(path, data):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate(data):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)
    return path


def ods(path, data):
    pd.DataFrame(data).to_excel(path, header=False, index=False, engine="odf")
    return path


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_formats_are_told_by_content(save, tmp_path):
    path = save(tmp_path / f"table.{save.__name__}", data=ROWS).rename(tmp_path / "table.csv")
    table = open_table(path)
    assert (table.facts["format"], table.frame.to_dict("list")) == (save.__name__, EXPECTED)


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_damage_never_gives_a_traceback(save, tmp_path, saved):
    sound = save(tmp_path / f"table.{save.__name__}", data=ROWS).read_bytes()
    with pytest.raises(MelonError, match="damaged"):
        open_table(saved(sound[: len(sound) // 3]))
    rng = random.Random(0)
    refusals = 0
    for _ in range(60):
        damaged = bytearray(sound)
        for _ in range(8):
            damaged[rng.randrange(8, len(sound))] = rng.randrange(256)
        try:
            open_table(saved(bytes(damaged)))
        except MelonError:
            refusals += 1
    assert refusals > 0


def test_choosing_a_sheet(tmp_path):
    path = xlsx(tmp_path / "t.xlsx", cover=[["Read me"]], data=ROWS, more=[["z", "w"], [1, 2]])
    table = open_table(path)
    assert table.facts["sheet"] == "data"
    assert "sheet chooses" in table.notes[0]
    for sheet in ("MORE", "3", 3):
        assert list(open_table(path, ReadOptions(sheet=sheet)).frame) == ["z", "w"]
    with pytest.raises(MelonError, match=r"no sheet named 'dta'\. Did you mean 'data'"):
        open_table(path, ReadOptions(sheet="dta"))


def test_a_sheet_as_people_lay_it_out(tmp_path):
    day = dt.datetime(2024, 3, 1)
    rows = [
        ["Report"],
        [],
        [None, "size", "day", "ok", "code"],
        [None, 1.234, day, True, 7],
        [],
        [None, "2,5", "2024-03-01", False, "B"],
        [None, "#DIV/0!", day, True, "C"],
        [None, "Total", None, None, 7],
    ]
    table = open_table(xlsx(tmp_path / "t.xlsx", data=rows))
    assert table.frame.fillna(-1).to_dict("list") == {
        "size": [1.234, 2.5, -1],
        "day": [day] * 3,
        "ok": [True, False, True],
        "code": ["7", "B", "C"],
    }
    assert table.rows.tolist() == [4, 6, 7]
    assert table.cells["size"].tolist() == [1.234, "2,5", "#DIV/0!"]


@pytest.mark.parametrize(("rows", "message"), [([], "empty"), (ROWS[:1], "header but no rows")])
def test_a_sheet_without_data(rows, message, tmp_path):
    with pytest.raises(MelonError, match=message):
        open_table(xlsx(tmp_path / "t.xlsx", data=rows))


def test_a_far_cell_is_refused_unless_it_is_only_formatted(tmp_path):
    path = xlsx(tmp_path / "t.xlsx", data=ROWS)
    book = openpyxl.load_workbook(path)
    book["data"]["XFD1048576"].number_format = "0.00"
    book.save(path)
    assert open_table(path).frame.to_dict("list") == EXPECTED
    book["data"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(MelonError, match="17,179,869,184 cells"):
        open_table(path)


def test_repeated_ods_cells_are_counted_before_they_are_loaded(tmp_path):
    with zipfile.ZipFile(ods(tmp_path / "t.ods", ROWS)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def with_repeated(cell):
        row = (
            '<table:table-row table:number-rows-repeated="90000">'
            f'<table:table-cell table:number-columns-repeated="1000" {cell}/>'
            "</table:table-row></table:table>"
        )
        with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content.replace(b"</table:table>", row.encode()))
        return open_table(tmp_path / "t.ods")

    assert with_repeated("").frame.to_dict("list") == EXPECTED
    with pytest.raises(MelonError, match="90,003,000 cells"):
        with_repeated('office:value-type="float" office:value="1"')


def test_a_workbook_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100_000)
    path = xlsx(tmp_path / "t.xlsx", data=ROWS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 100_000)
    with pytest.raises(MelonError, match="once unpacked"):
        open_table(path)


def test_parquet(tmp_path, saved):
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            "grade": pd.Categorical(["1", "2", "1"]),
            "size": ["1.5", "?", "2"],
        },
        index=[5, 3, 9],
    )
    frame.to_parquet(path := tmp_path / "t.parquet")
    first, second = read_blocks(path, rows=2)
    assert [r.kind for r in second.readings.values()] == ["number", "text", "number"]
    assert first.cells["id"][0] == 2**60 + 1
    assert open_table(path).frame["size"].fillna(-1).tolist() == [1.5, -1, 2]
    with pytest.raises(MelonError, match="damaged"):
        open_table(saved(path.read_bytes()[:-20]))


def test_a_cell_merged_over_rows_is_read_into_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "groups.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["group", "x"])
        sheet.write_column(1, 1, [1, 2, 3, 4, 5])
        sheet.merge_range("A2:A4", "north")
        sheet.merge_range("A5:A6", "south")
    table = open_table(tmp_path / "groups.xlsx")
    assert table.frame["group"].tolist() == ["north"] * 3 + ["south"] * 2
    assert "merged" in table.notes[-1]


def test_a_merged_cell_in_ods(tmp_path):
    rows = [["x", "group"], [1, "north"], [2, None], [3, None], [4, "south"]]
    book = opendocument.load(ods(tmp_path / "t.ods", rows))
    north = next(cell for cell in book.getElementsByType(TableCell) if str(cell) == "north")
    north.setAttribute("numberrowsspanned", 2)
    book.save(tmp_path / "t.ods")
    groups = open_table(tmp_path / "t.ods").frame["group"]
    assert groups.fillna("").tolist() == ["north", "north", "", "south"]


def test_one_space_far_below_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.load_workbook(xlsx(tmp_path / "t.xlsx", data=ROWS, more=ROWS))
    book["more"]["J1048576"] = " "
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(MelonError, match="'more' reaches to J1048576, but has only 7 cells"):
        open_table(tmp_path / "t.xlsx", ReadOptions(sheet="more"))
    assert open_table(tmp_path / "t.xlsx").frame.to_dict("list") == EXPECTED


def hide_in_xlsx(path, rows, hidden):
    book = openpyxl.load_workbook(xlsx(path, cover=[["Read me"]], data=rows))
    for row in hidden:
        book["data"].row_dimensions[row].hidden = True
    book.save(path)


def hide_in_ods(path, rows, hidden):
    book = opendocument.load(ods(path, rows))
    for row in hidden:
        book.getElementsByType(TableRow)[row - 1].setAttribute("visibility", "filter")
    book.save(path)


@pytest.mark.parametrize(("hide", "name"), [(hide_in_xlsx, "t.xlsx"), (hide_in_ods, "t.ods")])
def test_hidden_rows_need_a_choice_unless_every_row_is_answered(hide, name, tmp_path):
    hide(path := tmp_path / name, [*ROWS, ["Cy", 3], ["Di", 4]], hidden=[3, 5])
    with pytest.raises(MelonError, match=r"2 hidden rows, from row 3.*hidden_rows='keep'"):
        open_table(path)
    assert open_table(path, ReadOptions(hidden_rows="drop")).rows.tolist() == [2, 4]
    assert len(open_table(path, ReadOptions(hidden_rows="keep")).frame) == 4
    assert len(open_table(path, every_row=True).frame) == 4
    hide(path, [["Title"], *ROWS], hidden=[1])
    assert open_table(path).frame.to_dict("list") == EXPECTED


def test_a_formula_without_its_value_is_refused_where_it_is_needed(tmp_path):
    path = xlsx(tmp_path / "t.xlsx", data=[["a", "b"], [1, 2], [3, "=A3*2"], [4, "=A4*2"]])
    with pytest.raises(MelonError, match=r"cell B3 .* Open the workbook"):
        open_table(path)
    assert len(open_table(path, known={"a": Reading("number")}).frame) == 3


@pytest.mark.parametrize(("values", "is_read"), [((0, 0), False), ((0, 6), True)])
def test_formulas_that_all_await_calculation_as_zeros(values, is_read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row, value in enumerate(values, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}*3", value=value)
    if is_read:
        assert open_table(path).frame["b"][1] == 6
    else:
        with pytest.raises(MelonError, match="cell B2"):
            open_table(path)


def test_an_xls_file_has_the_same_cells_as_an_xlsx_file(tmp_path):
    cells = {
        "day": (dt.date(2024, 3, 1), "yyyy-mm-dd"),
        "moment": (dt.datetime(2024, 3, 1, 8, 30), "yyyy-mm-dd hh:mm"),
        "clock": (dt.time(8, 30), "hh:mm"),
        "flag": (True, "General"),
        "number": (2.5, "0.00"),
        "text": ("西瓜", "General"),
    }
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for column, (name, (value, style)) in enumerate(cells.items()):
        sheet.write(0, column, name)
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=style))
    sheet.write(40, 20, None, xlwt.easyxf("font: bold on"))
    book.save(tmp_path / "t.xls")
    twin = xlsx(tmp_path / "t.xlsx", data=[list(cells), [value for value, _ in cells.values()]])
    assert open_table(tmp_path / "t.xls").cells.equals(open_table(twin).cells)


def test_an_xls_files_hidden_rows_and_merged_cells(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cell in enumerate(["size", 1, 2, 3]):
        sheet.write(row, 1, cell)
    sheet.write(0, 0, "batch")
    sheet.write_merge(1, 3, 0, 0, "first")
    sheet.row(2).hidden = True
    book.save(path := tmp_path / "t.xls")
    with pytest.raises(MelonError, match="1 hidden row, row 3"):
        open_table(path)
    frame = open_table(path, ReadOptions(hidden_rows="drop")).frame
    assert frame.to_dict("list") == {"batch": ["first", "first"], "size": [1, 3]}


def test_an_xls_file_whose_directory_is_not_sorted(tmp_path, saved):
    content = bytearray(xls(tmp_path / "t.xls", ROWS).read_bytes())
    root = content.index("Root Entry".encode("utf-16-le"))
    book, extra = root + 128, root + 256  # an entry has 128 bytes
    name = "\x05SummaryInformation\0".encode("utf-16-le")  # longer, so it belongs to the right
    content[extra : extra + 68] = name.ljust(64, b"\0") + struct.pack("<HBB", len(name), 2, 1)
    content[book + 68 : book + 72] = struct.pack("<I", 2)  # but is the left sibling
    assert open_table(saved(bytes(content))).frame.to_dict("list") == EXPECTED
