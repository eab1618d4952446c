import datetime as dt
import gzip
import io
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from melonnet import read_table
from melonnet.cells.readings import Reading
from melonnet.errors import DataWarning, MelonError
from melonnet.messages import spelling_options
from melonnet.tables import limits, threads
from melonnet.tables.csv import delimited
from melonnet.tables.read import ReadOptions, open_table, read_blocks
from melonnet.tables.write import write_blocks

NUMBER, TEXT = Reading("number"), Reading("text")
BODY = "Ann,1.5,30\nBob,2.25,41\nCy,3.5,52\n"
CLEAN = "name,size,age\n" + BODY
EXPECTED = {"name": ["Ann", "Bob", "Cy"], "size": [1.5, 2.25, 3.5], "age": [30, 41, 52]}


def whole(path, *arguments, **keywords):
    return open_table(path, *arguments, **keywords).frame


def in_blocks(path, *arguments, **keywords):
    blocks = read_blocks(path, *arguments, rows=500, **keywords)
    return pd.concat([block.frame for block in blocks], ignore_index=True)


@pytest.fixture(params=[whole, in_blocks])
def read(request):
    """Both ways of reading, which must agree; gaps come back as None."""

    def columns(*arguments, **keywords):
        frame = request.param(*arguments, **keywords)
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return columns


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_BYTES", 4_000)
    monkeypatch.setattr(delimited, "_BATCH_BYTES_PER_COLUMN", 0)


FORMS = {
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned": " name   size  age\n Ann    1.5\t30 \n Bob    2.25   41\n Cy     3.5    52\n",
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded": 'name, size, age\n"Ann", "1.5", 30\nBob , 2.25 , 41\nCy, 3.5, "52\n"',
    "invisible marks": CLEAN.replace("2.25", "\u200b2.25").replace("41", "\u202d41\u202c"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "DOS": CLEAN.replace("\n", "\r\n") + "\x1a",
    "title": "Survey, spring\n\n" + CLEAN,
    "padded title": '"Survey\nof 2024",,\nBy,Ann,\n,,\n' + CLEAN,
    "comments": "# made by a, b, c and d\n# today\n" + CLEAN,
    "captions": ",measures,\n" + CLEAN,
    "units": "name,size,age\n,cm,years\n" + BODY,
    "total": CLEAN + "Total,7.25,123\n",
    "footnotes": CLEAN + "\nAges are in years\nSource: us\n",
    "blank rows": CLEAN.replace("\n", "\n\n,,\n \n"),
    "blank columns": "".join(f",{line.replace(',', ',,')},\n" for line in CLEAN.splitlines()),
    "trailing separators": "name,size,age\n" + BODY.replace("\n", ",\n"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_messy_file_reads_as_the_clean_one(text, saved, read):
    assert read(saved(text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "header", "shape"),
    [
        (BODY, False, (3, 3)),
        ("Ann,,\n" + BODY, False, (4, 3)),
        ("?,2,3\n4,5,6\n", False, (2, 3)),
        ("1,2,3\n5,1,9\n", False, (2, 3)),
        ("0,1,2\n0.5,0.25,7\n3.5,1.5,9\n", True, (2, 3)),
        ("land,2019,2020,2021\nPeru,5,6,7\nChad,1,8,3\n", True, (2, 4)),
        ("land,2024-01,2024-02\nPeru,5,6\nChad,1,8\n", True, (2, 3)),
        ("colour,ripe\nred,yes\ngreen,no\nred,no\n", True, (3, 2)),
        ("red,yes\ngreen,no\nred,yes\n", False, (3, 2)),
        (",y\n0,1.5\n1,2.5\n", True, (2, 2)),
        ("petal length\n1.5\n?\n2.5\n", True, (3, 1)),
        ("x\n1,5\n2,5\n", True, (2, 1)),
        ("city\nNew York\nSan Jose\n", True, (2, 1)),
        ("1,5;2,5\n3,5;4,5\n", False, (2, 2)),
        ("tags,n\na;b,1\nc;d,2\n", True, (2, 2)),
        ('18.0  8  307.0\t"ford torino"\n15.0  8  350.0\t"buick"\n', False, (2, 4)),
        ('"x" "y"\n"1" 0.5 7\n"2" 0.25 8\n', True, (2, 3)),
        ("sex,n\nTotal,3\nmale,1\nfemale,2\nTotal,2\n", True, (4, 2)),
    ],
)
def test_header_and_shape(text, header, shape, saved):
    table = open_table(saved(text))
    assert (table.has_header, table.frame.shape) == (header, shape)


@pytest.mark.parametrize(
    ("text", "is_doubted"),
    [
        ("colour,ripe\n" + "green,no\nblack,yes\n" * 20, False),
        ("colour,ripe\ngreen,no\nblack,yes\n", True),
        ("ab,cd\n" + "".join(f"a{n}x,b{n}x\n" for n in range(40)), True),
        ("white,round,no\n" + "green,long,no\nblack,flat,yes\n" * 20, True),
    ],
    ids=["categories", "few rows", "all different", "one recurs"],
)
def test_a_header_above_text_is_doubted_unless_it_stands_out(text, is_doubted, saved):
    assert bool(open_table(saved(text)).notes) == is_doubted


def test_what_is_left_out_is_noted(saved):
    with pytest.warns(DataWarning) as caught:
        read_table(saved("Survey\nname,size,age\n,cm,years\n" + BODY + "Total,7.25,123\n"))
    notes = " ".join(str(warning.message) for warning in caught)
    assert all(part in notes for part in ("title above row 2", "row 3 as units", "from row 7"))


def test_options_overrule_guesses(saved, read):
    assert read(saved("7,8\n1,2\n"), ReadOptions(header=1)) == {"7": [1], "8": [2]}
    assert read(saved("a\nb\n"), ReadOptions(header=0)) == {"column 1": ["a", "b"]}
    assert read(saved("a:b\n1:2\n"), ReadOptions(separator=":")) == {"a": [1], "b": [2]}
    assert read(saved("я\n1\n", "cp1251"), ReadOptions(encoding="cp1251")) == {"я": [1]}


@pytest.mark.parametrize(
    ("text", "option", "options", "expected"),
    [
        ('x,y\n"1,234",1\n', "decimal=", ReadOptions(decimal="."), 1234),
        ('x,y\n"1,234",1\n', "decimal=", ReadOptions(decimal=","), 1.234),
        ("x;y\n1.234;1\n", "decimal=", ReadOptions(decimal=","), 1234),
        ("x,y\n1/2/24,1\n", "dayfirst=True", ReadOptions(dayfirst=True), dt.datetime(2024, 2, 1)),
        ("x,y\n1/2/24,1\n", "dayfirst=False", ReadOptions(dayfirst=False), dt.datetime(2024, 1, 2)),
    ],
)
def test_an_ambiguous_file_names_its_option(text, option, options, expected, saved, read):
    with pytest.raises(MelonError, match=f"row 2.*{option}"):
        read(saved(text))
    assert read(saved(text), options)["x"] == [expected]


def test_another_column_settles_the_decimal_mark(saved, read):
    assert read(saved("x;y\n1.234;0,5\n")) == {"x": [1234], "y": [0.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("\n ,\n", "it is empty"),
        ("a,b\n", "a header but no rows"),
        (CLEAN + "Di,4\n" + BODY, "row 5 has 2 cells, but the table has 3"),
        (CLEAN + "Di,4,5,6\n" + BODY, "row 5 has 4 cells"),
        (CLEAN + "Di,4,5,6\nEd,4\n" + BODY, "row 5 has 4 cells"),
        (CLEAN + '"Di, Jr",4\n' + BODY, "row 5 has 2 cells"),
        (CLEAN + "Di", "row 5 has 1 cell,"),
        ("a b c\n1 2 3\n4  5\n6 7 8\n", "row 3 has 2 cells"),
        (CLEAN + '"Di,4,5\n' + BODY, "row 5 opens a quote"),
        (CLEAN + '"Di,4,5\n"Ed,6,7\n', "row 5 opens a quote"),
        (CLEAN + "D\0i,4,5\n" + BODY * 20, "row 5 holds binary data"),
        ("Title\n\n" + CLEAN + "\nDi,inf,5\n", "'size' has an infinity in row 8"),
        (CLEAN + "Di,big\x1b,5\n", r"'size' has 'big\\x1b' in row 5"),
        (np.random.default_rng(0).bytes(5000), "isn't a table"),
        ("<html><table>", "web page"),
        (CLEAN.replace(",", "，"), "full-width commas"),
    ],
    ids=lambda value: repr(value[-25:]),
)
def test_bad_input_names_the_file_and_the_cause(content, message, saved, read):
    with pytest.raises(MelonError, match=rf"table\.csv: .*{message}"):
        read(saved(content))


def test_a_missing_file_or_a_folder(tmp_path):
    with pytest.raises(MelonError, match="doesn't exist"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(MelonError, match="folder"):
        open_table(tmp_path)


@pytest.mark.parametrize(
    "option",
    [
        {"decimal": ";"},
        {"header": -1},
        {"separator": "ab"},
        {"encoding": "rot13"},
        {"hidden_rows": "all"},
    ],
)
def test_impossible_options_are_refused(option):
    with pytest.raises(MelonError, match=next(iter(option))):
        ReadOptions(**option)


def test_limits(saved, monkeypatch):
    with pytest.raises(MelonError, match="20,001 columns, and the limit is 20,000"):
        open_table(saved("1," * limits.COLUMNS + "1\n"))
    with pytest.raises(MelonError, match="row longer than the limit"):
        open_table(saved("x" * (limits.ROW_LENGTH + 1)))
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    with pytest.raises(MelonError, match="bytes, and the limit is 10"):
        open_table(saved(CLEAN))
    assert len(in_blocks(saved(CLEAN))) == 3


@pytest.mark.parametrize(
    ("last", "expected"),
    [("?", None), ("2.5", 2.5), ('"1,234.5"', 1234.5), ("１２", 12), ("$3", 3)],
)
def test_a_late_cell_that_contradicts_the_sample(last, expected, saved, read, small_batches):
    text = "x,y\n" + "".join(f"{n},a\n" for n in range(1500)) + f"{last},b\n"
    assert read(saved(text))["x"] == [*range(1500), expected]


@pytest.mark.parametrize("last", ["N", "SE", "SD"])
def test_a_region_above_the_total_is_no_statistic(last, saved, read):
    text = f"region,sales\nE,1\nW,2\nS,4\n{last},8\nTotal,15\n"
    assert read(saved(text))["region"] == ["E", "W", "S", last]


def test_identity_numbers_keep_every_digit(saved, read):
    codes = [f"1101051949123100{n:02}" for n in range(11, 40)] + ["11010519491231002X"]
    assert read(saved("id,y\n" + "".join(f"{code},1\n" for code in codes)))["id"] == codes


@pytest.mark.parametrize(
    "sizes", [[7**n for n in range(18, 30)], [n * 10**16 for n in range(10, 30)]]
)
def test_large_quantities_are_not_codes(sizes, saved, read):
    found = read(saved("size,y\n" + "".join(f"{size},1\n" for size in sizes)))["size"]
    assert found == pytest.approx(sizes, rel=1e-15)


def test_codes_that_turn_out_to_be_text_keep_their_zeros(saved, small_batches):
    codes = [f"{n:03}" for n in range(700)] + [f"A{n}" for n in range(800)]
    assert whole(saved("code,y\n" + "".join(f"{c},1\n" for c in codes)))["code"].tolist() == codes


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_the_encoding_is_judged_by_text_far_down(encoding, saved):
    text = "x,y\n" + "1,plain\n" * 40_000 + "2,青绿色的西瓜\n"
    assert whole(saved(text, encoding))["y"].iloc[-1] == "青绿色的西瓜"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_batches_never_cut_a_row(ending, encoding, saved, read, small_batches):
    notes = [f'好 "{n}",\nand\nmore' if n % 3 else "plain" for n in range(400)]
    text = pd.DataFrame({"n": range(400), "note": notes}).to_csv(index=False, lineterminator="\n")
    path = saved((text + "Total,5\n").replace("\n", ending), encoding)
    assert read(path) == {"n": list(range(400)), "note": notes}
    with pytest.raises(MelonError, match="row 402 has 3 cells"):
        read(saved((text + "1,2,3\n").replace("\n", ending), encoding))


def test_later_blocks_keep_to_the_first_one(saved):
    text = "day,code,late\n25/12/2023,A1,\n01/02/2024,007,red\n"
    _, second = read_blocks(saved(text), rows=1)
    assert second.frame.iloc[0].tolist() == [dt.datetime(2024, 2, 1), "007", "red"]
    with pytest.raises(MelonError, match="'12/25/2023' in row 3"):
        list(read_blocks(saved("day,y\n25/12/2023,1\n12/25/2023,2\n"), rows=1))


def test_labels_and_cells_are_as_written(saved):
    labels = ["None", "NA", "007", "+", "-", "1.50", "?"]
    table = open_table(saved("x,y\n" + "".join(f"1.0,{y}\n" for y in [*labels, ""])), text=["2"])
    assert table.labels("y")[:-1].tolist() == labels
    assert pd.isna(table.labels("y").iloc[-1])
    assert table.cells.to_dict("list") == {"x": ["1.0"] * 8, "y": [*labels, ""]}


def test_labels_of_a_numeric_column(saved):
    table = open_table(saved("x,y\n1,007\n2,NA\n3,08\n"))
    assert table.labels("y").tolist() == ["007", "NA", "08"]


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        ("CODE ,x\n007,\n", {"code": TEXT, "x": NUMBER}, {"CODE": ["007"], "x": [None]}),
        ("x,when\n1,1/2/24\n", {"x": NUMBER}, {"x": [1], "when": ["1/2/24"]}),
        ("x,z\n1,inf\n", {"x": NUMBER}, {"x": [1], "z": ["inf"]}),
        ("400,410\n1,2\n", {"400": NUMBER, "410": NUMBER}, {"400": [1], "410": [2]}),
        ("a,b\n", {"column 1": TEXT, "column 2": TEXT}, {"column 1": ["a"], "column 2": ["b"]}),
        (",5\n", {"column 1": TEXT, "column 2": NUMBER}, {"column 1": [None], "column 2": [5]}),
        ("x\ty\n1.234\t1\n", {"x": Reading("number", ",", True)}, {"x": [1234], "y": [1]}),
        ("x,y\n1.234,1\n", {"x": Reading("number", ",", True)}, {"x": [1.234], "y": [1]}),
    ],
)
def test_a_models_readings_settle_a_one_row_file(text, known, expected, saved, read):
    assert read(saved(text), known=known) == expected


def test_a_model_remembers_decimal_commas(saved, read):
    known = open_table(saved("x;y\n0,5;1\n2,25;2\n")).readings
    assert read(saved("x;y\n1,234;1\n"), known=known)["x"] == [1.234]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    table = open_table("-")
    assert (table.name, table.facts["encoding"]) == ("standard input", "utf-16")
    assert table.cells["size"].tolist() == ["1.5", "2.25", "3.5"]


def test_plain_csv_needs_neither_pyarrow_nor_any_slow_import(saved, tmp_path):
    program = """
import sys
for name in ("pyarrow", "chardet", "python_calamine", "xlsxwriter", "sklearn"):
    sys.modules[name] = None
from melonnet.tables.read import open_table
from melonnet.tables.write import write_blocks
write_blocks([open_table(sys.argv[1]).frame], None)
"""
    done = subprocess.run([sys.executable, "-c", program, saved(CLEAN)], capture_output=True)
    assert done.stdout.decode() == CLEAN, done.stderr.decode()


@pytest.mark.parametrize(
    ("name", "shape", "header", "text_columns", "gaps"),
    [
        ("watermelon_gbk.csv", (17, 9), True, 7, 0),
        ("turnover.csv", (244, 23), False, 0, 0),
        ("freight.xlsx", (8, 8), False, 0, 0),
        ("octane.xlsx", (60, 403), True, 0, 10),
        ("sao_paulo_traffic.csv", (135, 18), True, 0, 0),
        ("tokyo_temperature.csv", (8760, 4), True, 0, 0),
        ("horse-colic.data", (300, 28), False, 0, 1605),
    ],
)
def test_files_as_their_users_saved_them(name, shape, header, text_columns, gaps, shared_data):
    table = open_table(shared_data / "wild" / name)
    assert (table.frame.shape, table.has_header) == (shape, header)
    assert [reading.kind for reading in table.readings.values()].count("text") == text_columns
    assert table.frame.isna().sum().sum() == gaps


def test_threads_spell_options_as_their_caller_does(saved, monkeypatch):
    monkeypatch.setattr(threads, "_MIN_ROWS_FOR_THREADS", 0)
    shouting = spelling_options(lambda name, value: name.upper())
    with shouting, pytest.raises(MelonError, match="DECIMAL or DECIMAL"):
        open_table(saved('x,y\n"1,234",1\n'))


HEADERS = {
    "cp932": "気温,品質情報,均質番号",
    "big5": "溫度,壓力,品質",
    "euc-kr": "온도,압력,품질",
    "cp1251": "температура,давление,цена",
    "gbk": "温度,压力,强度",
    "cp1252": "Größe,Temp (°C),año",
}


@pytest.mark.parametrize(("encoding", "header"), HEADERS.items())
def test_national_encodings(encoding, header, saved):
    assert list(whole(saved(f"{header}\n{BODY}", encoding))) == header.split(",")


@pytest.mark.parametrize("header", ["T[°C],d [µm]", "âge,área", "£m,±x", "Länge,Maße"])
def test_a_few_accents_are_not_taken_for_another_script(header, saved):
    assert list(whole(saved(f"{header}\n1,2\n3,4\n", "cp1252"))) == header.split(",")


@pytest.mark.parametrize("cells", [["男", "女"], ["是", "否"], ["A型", "B型"]])
def test_single_chinese_characters_are_not_taken_for_accents(cells, saved):
    assert list(whole(saved("x,k\n1,{}\n2,{}\n".format(*cells), "gbk"))["k"]) == cells


@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(encoding="gbk")])
def test_windows_euro_sign_in_gbk_gets_its_row_and_a_way_out(options, saved, read):
    text = "名称,价格\n西瓜,5\n苹果,3@\n".encode("gbk").replace(b"@", b"\x80")
    with pytest.raises(MelonError, match=r"row 3 isn't gb.*€.*UTF-8"):
        read(saved(text), options)


@pytest.mark.parametrize("small", [1, 600])
def test_points_among_bare_integers_may_mark_thousands(small, saved, read):
    path = saved("x\ty\n" + "950\t1\n" * small + "1.200\t2\n12.500\t3\n")
    with pytest.raises(MelonError, match=rf"'1.200' in row {small + 2}.*decimals or thousands"):
        read(path)
    assert read(path, ReadOptions(decimal=","))["x"][-3:] == [950, 1200, 12500]


@pytest.mark.parametrize(
    "cells", [["1.200", "12.500"], ["950", "1.200", "0.125"], ["950", "1.200", "1500"]]
)
def test_points_that_can_only_be_decimal(cells, saved, read):
    text = "x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells)
    assert read(saved(text))["x"] == list(map(float, cells))


def test_the_users_own_gaps_are_remembered(saved, read):
    path = saved("x,kind,y\n1.5,a,-99\n未测,skip,2\n-99.0,b,3\n")
    options = ReadOptions(missing=("未测", "SKIP", "-99"))
    expected = {"x": [1.5, None, None], "kind": ["a", None, "b"], "y": [None, 2, 3]}
    assert read(path, options) == expected
    table = open_table(path, options)
    assert read(path, known=table.readings) == expected
    assert table.labels("kind").isna().tolist() == [False, True, False]
    assert read_table(saved("x,y\n1,-99\n2,3\n"), missing=-99)["y"].isna().tolist() == [True, False]


def labelled(saved, labels, **options):
    text = "x,y\n" + "".join(f"1,{label}\n" for label in labels)
    return open_table(saved(text), ReadOptions(**options))


def test_na_beside_yes_and_no_is_no_answer(saved):
    table = labelled(saved, ["yes", "NA", "NA", "NA", "no"])
    assert table.labels("y").dropna().tolist() == ["yes", "no"]
    assert "NA is taken for no answer" in table.notes[0]
    assert labelled(saved, ["yes", "NA", "no"], missing=()).labels("y")[1] == "NA"
    assert labelled(saved, ["yes", "NA", "no", "maybe"]).labels("y")[1] == "NA"


def test_a_later_block_may_show_the_pair(saved):
    *_, last = read_blocks(saved("x,y\n1,no\n2,NA\n3,yes\n4,no\n"), rows=2)
    assert last.readings["y"].na_is_gap


@pytest.mark.parametrize(
    ("stored", "expected"), [(TEXT, None), (Reading("text", na_is_gap=False), "NA")]
)
def test_a_model_reads_na_as_it_was_trained_to(stored, expected, saved, read):
    assert read(saved("region,x\nEU,1\nNA,2\n"), known={"region": stored})["region"][1] == expected


def test_a_bare_number_is_refused_where_a_model_knows_percentages(saved, read):
    known = open_table(saved("x,y\n5%,1\n150%,2\n")).readings
    assert read(saved("x,y\n0.4,1\n120%,1\n"), known=known)["x"] == [0.4, 1.2]
    with pytest.raises(MelonError, match="'x' has '40' in row 2, but in training it was in %"):
        read(saved("x,y\n40,1\n"), known=known)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"MATLAB 7.3 MAT-file, Platform: PCWIN64" + bytes(500), "MATLAB 7.3.*-v7"),
        (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(200), "SPSS.*CSV"),
        (gzip.compress(CLEAN.encode()), "compressed archive"),
    ],
    ids=["MATLAB 7.3", "SPSS", "gzip"],
)
def test_formats_that_are_known_but_not_read(content, message, saved):
    with pytest.raises(MelonError, match=message):
        open_table(saved(content))


def test_a_zip_archive_is_named(tmp_path):
    pd.DataFrame(EXPECTED).to_csv(tmp_path / "table.zip")
    with pytest.raises(MelonError, match=r"zip archive.*Unzip"):
        open_table(tmp_path / "table.zip")


def test_a_table_on_its_side(saved, read, tmp_path):
    text, turned = "name,Ann,Bob,Cy\nsize,1.5,2.25,3.5\nage,30,41,52\n", ReadOptions(transpose=True)
    assert read(saved("\ufeffSurvey\n\n" + text), turned) == EXPECTED
    pd.read_csv(saved(text)).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet", turned) == EXPECTED
    with pytest.raises(MelonError, match="row 4 has 3 cells"):
        read(saved(text + "mass,1,2\n"), turned)


def test_a_refused_file_leaves_no_thread_for_the_garbage_collector_to_join(tmp_path):
    path, before = tmp_path / "t.csv", set(threading.enumerate())
    path.write_text("a,b\n1,2\n1,2,3,4\n3,4\n")
    with pytest.raises(MelonError, match="row 3") as refusal:
        open_table(path)
    assert refusal.value.__traceback__  # which keeps the reader's frames alive
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("ending", "unused"),
    [
        ("csv", ["sheet", "hidden_rows", "variable"]),
        ("xlsx", ["encoding", "separator", "variable"]),
        ("parquet", ["sheet", "hidden_rows", "header", "encoding", "separator", "variable"]),
    ],
)
def test_an_option_that_the_format_has_no_use_for_is_noted(tmp_path, ending, unused):
    write_blocks([pd.DataFrame({"a": [1, 2], "b": [3, 4]})], path := tmp_path / f"t.{ending}")
    options = ReadOptions(
        sheet=1, hidden_rows="keep", header=1, encoding="utf-8", separator=",", variable=("X",)
    )
    notes = open_table(path, options).notes
    assert [note.partition(" has no effect")[0] for note in notes] == unused
    assert not open_table(path).notes
