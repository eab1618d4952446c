import pandas as pd

from melonnet.app.forms import fitted_to_columns
from melonnet.commands.fit import Fit


def test_the_target_is_guessed_to_be_the_last_column_that_varies():
    frame = pd.DataFrame({"hour": [1, 2], "heat": [5.1, 4.1], "quality": [8, 8]})
    assert fitted_to_columns(Fit, {}, frame) == {"target": ["heat"]}
    assert fitted_to_columns(Fit, {"target": ["gone"]}, frame[["quality"]]) == {
        "target": ["quality"]
    }
    assert fitted_to_columns(Fit, {"target": ["hour"]}, frame) == {"target": ["hour"]}
