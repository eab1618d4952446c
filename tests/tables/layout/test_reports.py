"""Tables laid out for a reader: headers of two rows, totals and signatures."""

import csv
import io

import openpyxl
import pytest

from melonnet.errors import MelonError
from melonnet.tables.read import ReadOptions, open_table, read_blocks

HEADER = "材料,温度,压力,强度\n"
BODY = "".join(f"{'甲乙'[at % 2]},{at + 1},{at * at}.5,{30 - at}\n" for at in range(6))


@pytest.fixture(params=["csv", "xlsx"])
def table(request, saved, tmp_path):
    def read(text, **keywords):
        if request.param == "csv":
            return open_table(saved(text), **keywords)
        book = openpyxl.Workbook()
        for row in csv.reader(io.StringIO(text)):
            book.active.append([float(c) if c.replace(".", "").isdigit() else c for c in row])
        book.save(tmp_path / "t.xlsx")
        return open_table(tmp_path / "t.xlsx", **keywords)

    return read


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("材料,入口,,强度\n,温度,压力,\n", "材料,入口 温度,入口 压力,强度"),
        ("记录,,,\n材料,入口,,\n,温度,压力,流量\n", "材料,入口 温度,入口 压力,入口 流量"),
        ("材料,温度,强度,\n,,7,28\n", "材料,温度,强度 7,强度 28"),
        ("材料,入口,,强度\n,温度,压力,\n,℃,kPa,MPa\n", "材料,入口 温度,入口 压力,强度"),
        ("记录,,,\n,温度,压力,强度\n", "column 1,温度,压力,强度"),
    ],
)
def test_a_header_of_two_rows(header, names, table):
    found = table(header + BODY)
    assert list(found.frame) == names.split(",")
    assert found.frame.iloc[:, 1].tolist() == [1, 2, 3, 4, 5, 6]
    assert table(header + BODY, known=found.readings).frame.equals(found.frame)


def test_a_first_row_with_a_gap_is_no_part_of_the_header(table):
    assert table("材料,温度,压力,\n,1,2,3\n" + BODY).frame.shape == (7, 4)


@pytest.mark.parametrize(
    "footer",
    [
        "合计,21,58,165\n平均值,3.5,9.7,27.5\n",
        ",,,\nMean,3.5,9.7,27.5\nSD,1.9,9.6,1.9\n",
        "合计,21,58,165\n制表：张三,,审 核：李四,\n",
        ",21,58,165\n",
        ",,,165\n",
        "全年,3.5,58,165\n",
    ],
)
def test_summaries_are_left_out(footer, table):
    found = table(HEADER + BODY + footer)
    assert found.frame.equals(table(HEADER + BODY).frame)
    assert len(found.cells) == len(found.rows) == 6
    assert "Left out" in found.notes[0]


@pytest.mark.parametrize("last", ["Average,2,3,4\n", "甲,21,3,4\n", "甲,3.5,,27.5\n", "甲,,,\n"])
def test_a_last_row_of_data_stays(last, table):
    assert len(table(HEADER + BODY + last).frame) == 7


@pytest.mark.parametrize("last", ["Total,2,3,28\n", "Total,7,1,31\n"])
def test_a_last_brand_called_total_stays(last, table):
    assert len(table(HEADER + BODY + last).frame) == 7


def by_region(label, brand="Esso"):
    """Three regions' rows, each with a subtotal that also has a ratio; and the rows alone."""
    rows, plain = "", ""
    for at, region in enumerate("ABC"):
        group = f"2024-01-1{at},{brand},{at + 1},10.5,3\n2024-02-1{at},BP,7,{at}.25,2\n"
        group += f"2024-03-1{at},Eni,2,4,9\n"
        rows += group + f"{label.format(region)},,{at + 10},{at + 14.75},0.7\n"
        plain += group
    return ("day,brand,units,sales,rate\n" + text for text in (rows, plain))


@pytest.mark.slow
@pytest.mark.parametrize("label", ["Region {} Total", "Total", "{}小计"])
@pytest.mark.parametrize("brand", ["Esso", "Total"])
@pytest.mark.parametrize("ending", ["", "Grand Total,,33,47.25,0.7\n"])
def test_subtotals_are_left_out(label, brand, ending, table):
    with_totals, plain = by_region(label, brand)
    found = table(with_totals + ending)
    assert found.frame.equals(table(plain).frame)
    assert "Left out rows 5, 9, 13" in found.notes[-1]


def test_totals_of_subtotals_are_left_out(table):
    half = "a,1\nb,2\nX Total,3\na,4\nb,8\nY Total,12\nHalf Total,15\n"
    assert table("k,v\n" + half * 3 + "a,5\n").frame["v"].tolist() == [1, 2, 4, 8] * 3 + [5]


def test_a_brand_that_is_once_a_sum_by_chance_stays(table):
    found = table("brand,stars\nBP,1\nEni,2\nTotal,3\nBP,5\nTotal,2\nEni,4\nTotal,1\nBP,2\n")
    assert (len(found.frame), found.notes) == (8, [])


def test_a_subtotal_that_sums_nothing_stays_with_a_note(table):
    found = table(HEADER + BODY + "小计,40,7,5\n" + BODY)
    assert len(found.frame) == 13
    assert "Row 8 has '小计'" in found.notes[0]


@pytest.mark.parametrize("rows", [1, 3, 100])
def test_subtotals_keep_their_places_among_rows_to_be_answered(rows, saved):
    with_totals, plain = by_region("{} Total")
    known = open_table(saved(plain)).readings
    path = saved(with_totals + "Grand Total,,33,47.25,0.7\n")
    blocks = list(read_blocks(path, known=known, rows=rows, every_row=True))
    are_totals = [at for block in blocks for at in block.is_total]
    assert are_totals == [False, False, False, True] * 3 + [True]
    assert [day for block in blocks for day in block.all_cells["day"]][3] == "A Total"
    assert [row for block in blocks for row in block.rows] == [2, 3, 4, 6, 7, 8, 10, 11, 12]


@pytest.mark.parametrize(
    ("footer", "labels", "notes"),
    [
        ("合计,21,58,165\n", ["合计"], 0),
        (",,,\nMean,3.5,9.7,27.5\nSD,1.9\n", ["Mean", "SD"], 0),
        ("Total,21,58,165\n\nSource: the laboratory\n", ["Total"], 1),
        ("\nSource: the laboratory\n", [], 1),
    ],
)
def test_last_totals_keep_their_places_among_rows_to_be_answered(footer, labels, notes, table):
    found = table(HEADER + BODY + footer, every_row=True)
    assert found.frame.equals(table(HEADER + BODY).frame)
    assert list(found.is_total) == [False] * 6 + [True] * len(labels)
    assert list(found.all_cells["材料"][6:]) == labels
    assert len(found.notes) == notes


def beside(lines):
    rows = (HEADER + BODY * 2).splitlines()
    return "".join(f"{row},,{line}\n" for row, line in zip(rows, lines + [","] * 13, strict=False))


@pytest.mark.parametrize(
    "legend", [["Key,", "甲,steel", "乙,iron"], [",", ",", "code,meaning", "1,hot"]]
)
def test_a_legend_is_left_out(legend, table):
    found = table(beside(legend))
    assert found.frame.equals(table(HEADER + BODY * 2).frame)
    assert "as a legend" in found.notes[0]
    assert table(beside(legend), options=ReadOptions(header=1)).frame.shape == (12, 6)


@pytest.mark.parametrize(
    "lines", [["a,b"] + ["x,1"] * 12, ["a,b", "1,2", "3,4"], ["fault,by", ",", "crack,Wu"]]
)
def test_data_past_a_blank_column_stays(lines, table):
    assert table(beside(lines)).frame.shape == (12, 6)


@pytest.mark.parametrize("blanks", [1, 4])
@pytest.mark.parametrize(
    "key",
    [
        "Key,,,\n甲,steel,,\n乙,iron,,\n",
        "code,meaning,,\n-1,low,,\n1,high,,\n",
        "Factor,Low,High,\n温度,cold,hot,\n,,,\nChecked on Monday,,,\n",
        ",,A,first oven\n,,B,second oven\n",
    ],
)
def test_a_key_below_the_table_is_left_out(key, blanks, table):
    found = table(HEADER + BODY + ",,,\n" * blanks + key)
    assert found.frame.equals(table(HEADER + BODY).frame)
    assert found.notes == ["Left out the totals or footnotes from row 8 on."]


def test_data_below_blank_rows_stays(table):
    above = HEADER + BODY + ",,,\n" * 4
    assert len(table(above + "甲,7,1.5,20\n乙,8,2.5,\n").frame) == 8
    with pytest.raises(MelonError, match="'2o' in row 12"):
        table(above + "甲,7,1.5,2o\n")


@pytest.mark.parametrize(
    ("label", "rows"), [("Total Care", 6), ("Total", 5), ("Soap Total", 5), ("小计", 5)]
)
def test_one_matching_sum_is_a_subtotal_only_under_a_plain_label(label, rows, table):
    text = f"product,units\nFresh,12\nMint,30\n{label},42\nHerbal,9\nKids,17\nWhite,25\n"
    assert len(table(text).frame) == rows


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "Title,,,\n,,,\n,Oslo,Oslo,Oslo\n,Oslo,Oslo,Oslo\nk,T,T,T\n,,flag,no\n",
            "k,T,T flag,T no",
        ),
        ("k,T,P,F\nid,degC,kPa,MPa\n,Avg,Avg,Smp\n", "k,T,P,F"),
    ],
)
def test_a_tall_header(header, names, table):
    found = table(header + BODY)
    assert (list(found.frame), len(found.frame)) == (names.split(","), 6)
    one_row = table(header + BODY.splitlines()[0], known=found.readings)
    assert one_row.frame.equals(found.frame[:1])


def test_a_header_that_is_not_understood_names_its_option(table):
    with pytest.raises(MelonError, match=r"If row 2 is part of the header.* header"):
        table(HEADER + "id,degC,kPa,MPa\n" + BODY, options=ReadOptions(header=1))
