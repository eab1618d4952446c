"""What the commands do can be called, watched and cancelled, and prints nothing."""

import numpy as np
import pandas as pd
import pytest

from melonnet.planning.settings import Settings
from melonnet.tables.options import ReadOptions
from melonnet.workflow.fitting.study import read_problem, study
from melonnet.workflow.predicting import predict_file
from melonnet.workflow.problem import Roles
from melonnet.workflow.scoring import open_answered, score_table

QUICK, GUESS = Settings((4,), n_networks=1, max_iter=5, n_jobs=1), ReadOptions()


class Cancelled(Exception):
    pass


def cancel(*_):
    raise Cancelled


@pytest.fixture
def path(tmp_path):
    x = np.arange(40) * 0.37
    pd.DataFrame({"x": x, "y": [None, *x[1:]]}).to_csv(tmp_path / "t.csv", index=False)
    return str(tmp_path / "t.csv")


def test_results_and_notes_are_returned_and_nothing_is_printed(path, tmp_path, capsys):
    shares = []
    problem = read_problem(path, Roles(["y"]), QUICK, GUESS)
    model, held_out, _ = study(QUICK, problem, progress=lambda done, _: shares.append(done))
    again, notes = score_table(model, open_answered(model, path, GUESS))
    assert (held_out.scheme.rows, held_out.scheme.folds, again.repeats) == (39, 5, 39)
    assert notes == ["Left out 1 row with a blank target."]
    assert predict_file(model, path, tmp_path / "p.csv", GUESS) == (40, [])
    assert 0 <= min(shares) < 0.5 < max(shares) <= 1
    assert capsys.readouterr() == ("", "")


def test_cancelling_leaves_nothing_behind(path, tmp_path):
    problem = read_problem(path, Roles(["y"]), QUICK, GUESS)
    with pytest.raises(Cancelled):
        study(QUICK, problem, progress=cancel)
    with pytest.raises(Cancelled):
        read_problem(path, Roles(["y"]), QUICK, GUESS, stream=True, progress=cancel)
    with pytest.raises(Cancelled):
        predict_file(study(QUICK, problem).model, path, tmp_path / "p.csv", GUESS, None, cancel)
    assert [each.name for each in tmp_path.iterdir()] == ["t.csv"]
