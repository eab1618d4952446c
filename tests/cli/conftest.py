import io
import json
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from melonnet.cli import COMMANDS, main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, dtype=str)


def unknown_flags(words, printed):
    """Flags that a command printed, but that neither it nor a command named beside them takes."""
    unknown = []
    for line in printed.splitlines():
        named = {*words[:3], *re.findall(r"\w+", line)} & set(COMMANDS)
        options = [each for name in named for each in COMMANDS[name].options().values()]
        known = {"--lang", *(flag for each in options for flag in (each.flag, each.off_flag))}
        unknown += set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", line)) - known
    return unknown


@pytest.fixture
def melonnet(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and check that its advice names real options."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        result = Result(stop.value.code, *capsys.readouterr())
        if result.code != 2 and not {"--help", "-h"} & set(line.split()):
            assert not unknown_flags(line.split(), result.out + result.err)
        return result

    return run


@pytest.fixture
def houses(tmp_path):
    """A table that is also in houses.csv."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"area": rng.uniform(50, 200, 600).round(5), "zone": rng.choice(list("ABC"), 600)}
    )
    table["price"] = (2000 * table["area"] + 50_000 * (table["zone"] == "C")).round()
    table.to_csv(tmp_path / "houses.csv", index=False)
    return table
