"""Text files whose encoding is hard to tell."""

import re

import pytest

from melonnet import MelonError, read_table


@pytest.mark.filterwarnings("ignore::melonnet.DataWarning")
def test_a_refusal_lists_an_encoding_that_works(saved):
    days = [f"2024/4/{at + 1}({'月火水木金土日'[at % 7]}),{at}.5\n" for at in range(14)]
    path = saved("date,sales\n" + "".join(days), "shift-jis")
    with pytest.raises(MelonError, match="shift-jis for Japanese") as refusal:
        read_table(path)
    suggested = re.search(r"(\S+) for Japanese", str(refusal.value))[1]
    assert read_table(path, encoding=suggested)["date"].dt.day.tolist() == list(range(1, 15))
