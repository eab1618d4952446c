import csv
import datetime as dt
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from melonnet.errors import MelonError
from melonnet.tables.excel import write as xlsx
from melonnet.tables.write import check_format, own_columns, write_blocks

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "-1\0=2"]
HARMLESS = ["-5", "-1.5e-3", "-1,5", "-7%", "+", "-", "007", "None", "好瓜", 'a,"b"\nc']


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def sheet_cells(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.iter_rows()]


def test_csv_puts_an_apostrophe_before_formulas_only(tmp_path):
    blocks = [pd.DataFrame({"=name": cells}) for cells in (FORMULAS, HARMLESS)]
    path = tmp_path / "out.csv"
    assert write_blocks(blocks, path) == len(FORMULAS) + 1
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    guarded = [f"'{cell}" for cell in ["=name", *FORMULAS]]
    assert csv_rows(path) == [[cell] for cell in guarded + HARMLESS]


def test_csv_spells_values_plainly(tmp_path):
    frame = pd.DataFrame(
        {
            "single": np.array([0.1, np.nan], dtype=np.float32),
            "double": [-3.0, 1 / 3],
            "sheet": [7.0, ""],
            "day": pd.to_datetime(["2024-03-01", None]),
            "count": pd.array([None, 2], dtype="Int64"),
        }
    )
    path = tmp_path / "out.CSV"
    assert write_blocks([frame], path) == 0
    assert csv_rows(path)[1:] == [
        ["0.1", "-3", "7", "2024-03-01", ""],
        ["", repr(1 / 3), "", "", "2"],
    ]


def test_standard_output_carries_no_escape_codes(capsys):
    write_blocks([pd.DataFrame({"a\x1b[2J": ["好\x07", "two\nlines"], "b": [1, 2]})], None)
    assert capsys.readouterr().out == 'a\\x1b[2J,b\n好\\x07,1\n"two\nlines",2\n'


def test_xlsx_keeps_text_as_text(tmp_path):
    texts = ["=1+1", "{=A1}", "http://example.com", "007", "<r><t>a</t></r>", "<r>&</r>"]
    path = tmp_path / "out.xlsx"
    assert write_blocks([pd.DataFrame({"=x": texts})], path) == 0
    cells = [row[0] for row in sheet_cells(path)]
    assert [cell.value for cell in cells] == ["=x", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_xlsx_has_numbers_only_where_nothing_is_lost(tmp_path):
    columns = {
        "plain": (["-1.5", ""], [-1.5, None]),
        "codes": (["007", "12"], ["007", "12"]),
        "thousands or not": (["1.234", "950"], ["1.234", "950"]),
        "labels": (pd.Categorical(["1.10", "1.1"]), ["1.10", "1.1"]),
        "long": ([2**60 + 1, 2], [str(2**60 + 1), 2]),
        "single": (np.array([0.1, np.nan], dtype=np.float32), [0.1, None]),
        "clock": ([dt.time(8, 30), dt.timedelta(hours=30)],) * 2,
        "sheet": ([dt.date(2024, 3, 1), True], [dt.datetime(2024, 3, 1), True]),
    }
    frame = pd.DataFrame({name: given for name, (given, _) in columns.items()})
    write_blocks([frame[:1], frame[1:]], path := tmp_path / "out.xlsx")
    found = {name.value: [a.value, b.value] for name, a, b in zip(*sheet_cells(path), strict=True)}
    assert found == {name: expected for name, (_, expected) in columns.items()}


def test_xlsx_refuses_what_a_sheet_would_cut_off(tmp_path, monkeypatch):
    with pytest.raises(MelonError, match="32,767 characters"):
        write_blocks([pd.DataFrame({"x": ["a" * 40_000]})], tmp_path / "out.xlsx")
    monkeypatch.setattr(xlsx, "_MAX_SHEET_ROWS", 4)
    with pytest.raises(MelonError, match="at most 4 rows"):
        write_blocks([pd.DataFrame({"x": [1, 2]})] * 2, tmp_path / "out.xlsx")


def test_parquet_joins_blocks_and_mixed_cells(tmp_path):
    first = pd.DataFrame({"late": [None, None], "mixed": [7.0, "a"], "p": [0.5, 1.0]})
    second = pd.DataFrame({"late": ["=x"], "mixed": ["b"], "p": [0.25]})
    write_blocks([first, second], path := tmp_path / "out.parquet")
    assert pd.read_parquet(path).fillna({"late": ""}).to_dict("list") == {
        "late": ["", "", "=x"],
        "mixed": ["7", "a", "b"],
        "p": [0.5, 1, 0.25],
    }


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_an_interrupted_write_leaves_the_earlier_file(suffix, saved):
    def blocks():
        yield pd.DataFrame({"x": [1]})
        raise KeyboardInterrupt

    path = saved("earlier", name="out" + suffix)
    with pytest.raises(KeyboardInterrupt):
        write_blocks(blocks(), path)
    assert path.read_text() == "earlier"
    assert list(path.parent.iterdir()) == [path]


def test_formats_that_cannot_be_written():
    with pytest.raises(MelonError, match=r"out\.xls .*\.xlsx"):
        check_format("out.xls")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_our_own_files_are_told_from_others(suffix, tmp_path):
    frame, path = pd.DataFrame({"a, b": [1], "好": [2]}), tmp_path / f"out{suffix}"
    write_blocks([frame], path)
    assert own_columns(path) == ["a, b", "好"]
    getattr(frame, {".xlsx": "to_excel", ".parquet": "to_parquet"}.get(suffix, "to_csv"))(path)
    assert own_columns(path) is None
    path.write_bytes(b"PK\x03\x04 damaged")
    assert own_columns(path) is None


FULL_DISK = """
import resource, sys
import numpy as np, pandas as pd
from melonnet.errors import MelonError
from melonnet.tables.write import write_blocks
for rows, columns, room in [(3000, 3, 20_000), (1, 1, 300), (60, 3, 8_000), (20, 1, 4_000)]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        write_blocks([pd.DataFrame(np.random.default_rng(0).random((rows, columns)))], sys.argv[1])
    except MelonError as error:
        print(error)
"""


def test_a_full_disk_gives_one_message_and_leaves_nothing(tmp_path):
    pytest.importorskip("resource")
    command = [sys.executable, "-B", "-c", FULL_DISK, tmp_path / "out.xlsx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stderr, done.stdout.count("out.xlsx: File too large.\n")) == ("", 4)
    assert not list(tmp_path.iterdir())
