import pandas as pd

from melonnet.app.forms import among
from melonnet.commands.fit import Fit


def test_the_target_is_guessed_to_be_the_last_column_that_varies():
    frame = pd.DataFrame({"hour": [1, 2], "heat": [5.1, 4.1], "quality": [8, 8]})
    assert among(Fit, {}, frame) == {"target": ["heat"]}
    assert among(Fit, {"target": ["gone"]}, frame[["quality"]]) == {"target": ["quality"]}
    assert among(Fit, {"target": ["hour"]}, frame) == {"target": ["hour"]}
