"""Random tables, written by other libraries in random forms, must read back equal."""

import csv
import datetime as dt
import io
import random

import openpyxl
import pandas as pd
import pytest

from melonnet.tables.read import ReadOptions, open_table, read_blocks

WORDS = {
    "utf-8": ["青绿", "Köln", "🍉"],
    "utf-8-sig": ["乌黑", "São Paulo"],
    "utf-16": ["浅白", "Zoë"],
    "gbk": ["青绿色", "清晰的纹理", "声音沉闷"],
    "cp932": ["品質情報", "東京の気温", "りんご"],
    "big5": ["臺北的溫度", "產品編號", "壓力與強度"],
    "euc-kr": ["서울특별시", "품질관리", "평균기온"],
    "cp1251": ["температура", "Москва", "давление"],
    "cp1252": ["crème brûlée", "déjà vu", "à côté"],
}
AWKWARD_WORDS = ["Smith, John", 'a 5" pipe', "two\nlines", "x;y", "None", "red", "=1+1"]
GAPS = ["", "?", "NA", "N/A", "#DIV/0!"]
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
DATES += ["%Y%m%d", "%Y-%m-%d, %a"]


def random_column(rng, kind, rows, words, decimal):
    """A column's values and their spellings. The first value leaves no doubt of the form."""
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    if kind == "text":
        values = [rng.choice(words), *rng.choices(words + AWKWARD_WORDS, k=rows - 1)]
        return values, list(values)
    if kind == "date":
        days = [0, *rng.choices(range(-9000, 9000), k=rows - 1)]
        values = [dt.datetime(2020, 12, 25) + dt.timedelta(days=n) for n in days]
        form = rng.choice(DATES)
        if rng.random() < 0.2:
            return values, [str((value - dt.datetime(1899, 12, 30)).days) for value in values]
        return values, [value.strftime(form) for value in values]
    if kind == "flag":
        values = rng.choices([True, False], k=rows)
        return values, [str(value).upper() for value in values]
    if kind == "count":
        values = rng.choices(range(-99, 99), k=rows)
        return values, list(map(str, values))
    form = rng.choice(["{}", "{:,.2f}", " {:.2f} ", "${:,.2f}", "{:.8e}", "{:.0%}"])
    values = [n / 100 for n in [25, *rng.choices(range(-(10**7), 10**7), k=rows - 1)]]
    return values, [form.format(value).translate(marks) for value in values]


def random_table(rng, words, decimal):
    rows = rng.randint(2, 25)
    kinds = ["real", "text", *rng.choices(["real", "count", "text", "date", "flag"], k=4)]
    kinds = rng.sample(kinds[: (width := rng.randint(2, 6))], k=width)
    expected, columns = {}, []
    for at, kind in enumerate(kinds):
        values, cells = random_column(rng, kind, rows, words, decimal)
        for row in range(1, rows):
            if at and rng.random() < 0.1:
                values[row], cells[row] = None, rng.choice(GAPS)
        expected[f"{kind} {at}"] = values
        columns.append(cells)
    return expected, [list(expected), *map(list, zip(*columns, strict=True))]


def add_subtotal(rng, grid, expected, decimal):
    """Sum the first rows' real numbers, under a label in a column of text."""
    end = rng.randint(2, len(grid) - 1)
    reals = [n for n, cell in zip(*grid[:2], strict=True) if n[:4] == "real" and "%" not in cell]
    sums = {name: sum(filter(None, expected[name][:end])) for name in reals}
    row = [f"{sums[name]:.2f}".replace(".", decimal) if name in sums else "" for name in expected]
    row[[name[:4] for name in expected].index("text")] = "North Total"
    if sums:
        grid.insert(end + 1, row)


def add_legend(grid):
    for at, row in enumerate(grid):
        row += ["", ["", "Key", "A is for apple"][at] if at < 3 else ""]


def lay_out(rng, grid):
    for _ in range(rng.choice([0, 0, 2])):
        grid.insert(rng.randint(1, len(grid)), rng.choice([[], [""] * len(grid[0])]))
    if rng.random() < 0.3:
        grid[:0] = [["Results"], []]
    if rng.random() < 0.2:
        grid[:] = [["", *row] for row in grid]


def save_text(rng, grid, path, encoding):
    separator = rng.choice(",;\t| ")
    ending = rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_ALL if separator == " " or rng.random() < 0.2 else csv.QUOTE_MINIMAL
    text = io.StringIO()
    if rng.random() < 0.1:
        text.write(f"sep={separator}\n")
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(grid)
    path.write_bytes(text.getvalue().replace("\n", ending).encode(encoding))


def save_sheet(grid, path):
    book = openpyxl.Workbook()
    for row in grid:
        book.active.append(row)
    for row in book.active.iter_rows():
        for cell in row:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(path)


def columns_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(150))
def test_round_trip(seed, tmp_path):
    rng = random.Random(seed)
    encoding = rng.choice(list(WORDS))
    decimal = rng.choice(".,")
    expected, grid = random_table(rng, WORDS[encoding], decimal)
    if rng.random() < 0.2:
        add_subtotal(rng, grid, expected, decimal)
    options = ReadOptions(transpose=rng.random() < 0.15)
    if options.transpose:
        grid = list(map(list, zip(*grid, strict=True)))
    else:
        if len(grid) > 4 and rng.random() < 0.2:
            add_legend(grid)
        lay_out(rng, grid)
    path = tmp_path / "table"
    if rng.random() < 0.15:
        save_sheet(grid, path)
    else:
        save_text(rng, grid, path, encoding)

    table = open_table(path, options)
    assert columns_of(table.frame) == expected
    blocks = [
        block.frame[list(expected)]
        for block in read_blocks(path, options, known=table.readings, rows=9)
    ]
    assert columns_of(pd.concat(blocks)) == expected
