import pandas as pd
import pytest

from melonnet import read_table
from melonnet.errors import MelonError

WEATHER = """% A comment, with commas

@RELATION weather
@attribute 色泽 {青绿, 'light ~ green'}
@attribute 'wind speed' numeric
@attribute day date "yyyy-MM-dd"
@attribute grade {1, 2}

@data
青绿,1.5,2024-03-01,1
% another
'light ~ green',?,2024-03-02,2
?,3,?,1
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_attributes_keep_their_declared_types(ending, saved):
    frame = read_table(saved(WEATHER.replace("\n", ending)))
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == {
        "色泽": ["青绿", "light ~ green", None],
        "wind speed": [1.5, None, 3],
        "day": [pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-02"), None],
        "grade": ["1", "2", "1"],
    }


def test_uneven_spaces_and_a_date_without_a_format(saved):
    text = (
        "@relation  r\n@attribute\tkind   { x , y , 'a, b' }\n@attribute  size\tREAL\n"
        "@attribute when date\n@attribute note string\n@attribute flag{0,1}\n@data\n"
        "x , 1.5,2024-03-01T10:30:00 ,'it\\'s', 0\n"
        "'a, b',2 , 2024-03-02T00:00:00,plain,1\n"
        "y\t3\t?\t?\t1\n"
    )
    frame = read_table(saved(text))
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == {
        "kind": ["x", "a, b", "y"],
        "size": [1.5, 2, 3],
        "when": [pd.Timestamp("2024-03-01 10:30"), pd.Timestamp("2024-03-02"), None],
        "note": ["it's", "plain", None],
        "flag": ["0", "1", "1"],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WEATHER + "青绿,1\n", "line 14 has 2 values"),
        (WEATHER + "青绿,1,2024-03-01,1,7\n", "line 14 has 5 values"),
        (WEATHER + "'青绿',1,2024-03-01,1,7\n", "line 14 has 5 values"),
        (WEATHER + "青绿,much,2024-03-01,1\n", "line 14 has 'much'.*'wind speed'"),
        (WEATHER + "青绿,1,2024-03-01,3\n", "line 14 has '3'.*'grade'"),
        (WEATHER + "青绿,1,March,1\n", "line 14 has 'March'.*'day'"),
        (WEATHER + "{1 2}\n", "line 14 is a sparse"),
        (WEATHER.replace("numeric", "relational"), "line 5 declares no"),
        (WEATHER[: WEATHER.index("@data")], "ends before its @data"),
    ],
)
def test_a_refusal_names_its_line_and_cause(text, cause, saved):
    with pytest.raises(MelonError, match=cause):
        read_table(saved(text))
