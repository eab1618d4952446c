"""The study in docs/study.md, command by command."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STUDY = (Path(__file__).parents[2] / "docs" / "study.md").read_text("utf-8")


@pytest.mark.slow
def test_the_study_goes_from_no_data_to_a_choice_that_holds(melonnet):
    bench, printed = {}, {}
    exec(re.search(r"```python\n(.*?)```", STUDY, re.S)[1], bench)
    for line in "".join(re.findall(r"```sh\n(.*?)```", STUDY, re.S)).splitlines():
        program, command, *rest = shlex.split(line)
        if program == "python":
            bench["do_runs"](*rest)
            continue
        result = melonnet(command, *rest)
        assert (program, result.code) == ("melonnet", 0), result.err
        printed[command] = result.out
    assert len(pd.read_csv("runs.csv")) == 32
    front = pd.read_csv("front.csv")
    assert len(front) > 10 and (np.diff(front.predicted_haze) < 0).all()
    assert Path("front.html").read_text("utf-8").count('<svg class="plot"') == 1

    chosen = re.findall(r"^(heat|minutes|resin) +(\S+)", printed["optimize"], re.M)
    pd.DataFrame([dict(chosen)]).to_csv("chosen.csv", index=False)
    bench["do_runs"]("chosen.csv")
    confirmed = pd.read_csv("runs.csv").iloc[-1]
    assert confirmed.hardness > 60 and confirmed.haze < 5
