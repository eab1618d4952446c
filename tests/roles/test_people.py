"""Which columns identify people, beside others that only look as if they did."""

import numpy as np
import pandas as pd
import pytest

from melonnet.roles.counts import find_people
from melonnet.roles.people import identifies_people
from melonnet.roles.screen import scaled_targets

NUMBERS = list(range(10, 40))
UNCOMMON = [
    f"{given} {family}"
    for given in ["Ingrid", "Kofi", "Priya", "Émile", "Yuki"]
    for family in ["Okafor", "O'Neill", "van der Berg", "Novak-Rossi", "Haddad", "Öztürk"]
]
ALLOYS = "Naval Brass,Cast Iron,Monel,Invar,Inconel 718,Mild Steel,Tool Steel,Bronze,Pewter,Zamak"
TEAS = (
    "Earl Grey,English Breakfast,Jasmine Pearl,Silver Needle,Moroccan Mint,Iron Goddess,"
    "Dragon Well,Golden Monkey,Russian Caravan,Lemon Ginger"
)
TOOLS = (
    "Claw Hammer,Socket Wrench,Cordless Drill,Tape Measure,Utility Knife,Circular Saw,"
    "Spirit Level,Pipe Cutter,Wire Stripper,Angle Grinder"
)
ENGLISH = (
    "Oliver Bennett,Amelia Foster,Harry Collins,Isla Morgan,George Hughes,Ava Turner,"
    "Noah Parker,Mia Cooper,Leo Ward,Grace Price"
)


def each(template):
    return [template.format(n) for n in NUMBERS]


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("patient", NUMBERS),
        ("SubjectNo", NUMBERS),
        ("study_patient_id", NUMBERS),
        ("Patient Name", each("p{}")),
        ("客户姓名", each("甲{}")),
        ("患者编号", NUMBERS),
        ("anything", each("user{}@example.com")),
        ("reach", each("+1 202 555 01{}")),
        ("tel", each("555 01{}")),
        ("手机号", [13800000000 + n for n in NUMBERS]),
        ("谁", [surname + "某某" for surname in "王李张刘陈杨赵吴周徐"]),
        ("who", [f"{a} {b}" for a in ("John", "Jane") for b in ("Doe", "Roe", "Poe", "Moe")]),
        ("surgeon", UNCOMMON),
        ("surgeon", ENGLISH.split(",")),
        ("хирург", [f"{a}лег {b}отов" for a in "ОГДЖ" for b in "КЛФШ"]),
        ("surgeon", ["Dr Okafor", "Dr. Novak", "Prof Haddad"]),
        ("Done by", ["J. Okafor", "A. B. Novak", "Rossi, P.", "K. O'Neill", "Yuki T."]),
        ("主刀", ["王甲", "李某乙", "王丙", "陈某丁", "周戊"]),
        ("by", ["John Doe", "Jane Roe", "Kofi Poe", "Mary Moe", "Yuki Noe"]),
        ("name", ["Alice", "Bob", "Carol", "Dave", "Erin"]),
    ],
)
def test_people_are_known_by_a_whole_heading_or_by_the_shape_of_the_cells(heading, values):
    assert identifies_people(heading, pd.Series(3 * values))


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Age of patient", NUMBERS),
        ("income per person", NUMBERS),
        ("patients", NUMBERS),
        ("staff", NUMBERS),
        ("player 1", NUMBERS),
        ("cell number", NUMBERS),
        ("cell number", [1_000_000 + 200_000 * n for n in NUMBERS]),
        ("mobile", list(np.geomspace(1e6, 1e10, 30).round())),
        ("person", [n / 7 for n in NUMBERS]),
        ("animal", each("species {}")),
        ("member", ["gold", "silver", "none"]),
        ("subject", ["Maths", "Art", "History", "Physics", "Music", "Latin"]),
        ("name", ALLOYS.split(",")),
        ("blend", TEAS.split(",")),
        ("item", TOOLS.split(",")),
        ("variety name", each("V{}")),
        ("城市", ["金华", "苏州", "郑州", "徐州", "唐山", "黄山", "江门", "马鞍山", "吴江"]),
        ("品种名称", ["白菜", "黄瓜", "高粱", "玉米", "小麦", "水稻", "大豆", "花生", "番茄"]),
        ("apple", [f"{a} {b}" for a in ("Red", "Gold", "Pink") for b in ("Lady", "Gala", "Star")]),
        ("site", [f"{name.split()[-1]}{'a' * n} Plant" for n, name in enumerate(UNCOMMON)]),
        ("颜色", ["白色", "黄色", "金色", "朱色", "石色"]),
        ("药材", ["黄芪", "黄连", "黄芩", "白术", "杜仲"]),
        ("answer", ["A. Never", "B. Seldom", "C. Sometimes", "D. Often", "E. Always"]),
        ("serovar", ["S. Typhi", "S. Derby", "S. Dublin", "S. Newport", "S. Agona"]),
        ("germ", ["E. coli", "S. aureus", "K. oxytoca", "P. mirabilis", "C. albicans"]),
        ("street", ["High St.", "Mill Rd.", "Park Ave.", "Elm Dr.", "Bay Ln."]),
        ("phone", ["basic", "smart", "none at all"]),
    ],
)  # fmt: skip
def test_measurements_and_things_are_not_people(heading, values):
    assert not identifies_people(heading, pd.Series(3 * values))


def numbered(kind, rng, rows=120):
    """Return a column of whole numbers, and its effect on the target."""
    if kind in ("pupils", "party"):
        numbers = rng.integers(*{"pupils": (200, 2000), "party": (1, 9)}[kind], rows)
        return numbers, numbers / numbers.std()
    if kind == "in order of arm":
        numbers = np.arange(rows) // 4
        return numbers, 2.0 * (numbers >= 15)
    if kind == "one row each":
        numbers = rng.permutation(rows)
        return numbers, numbers / numbers.std()
    numbers = rng.integers(0, 20, rows)
    own = rng.normal(size=20)[numbers]
    return numbers, {"alike": 0 * own, "different": own, "drifting": own + numbers / 6}[kind]


@pytest.mark.parametrize(
    "kind",
    ["pupils", "party", "in order of arm", "one row each", "alike", "different", "drifting"],
)
def test_numbers_under_a_persons_heading_are_counts_if_only_their_size_matters(kind):
    right = 0
    for rng in map(np.random.default_rng, range(10)):
        (numbers, effect), (x, noise) = numbered(kind, rng), rng.normal(size=(2, 120))
        Y = scaled_targets(pd.DataFrame({"y": x + effect + 0.5 * noise}), classify=False)
        people = find_people(pd.DataFrame({"学生": numbers, "x": x, "student_id": numbers}), Y)
        right += people == ["学生"] * (kind not in ("pupils", "party")) + ["student_id"]
    assert right >= 9
