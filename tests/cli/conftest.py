import io
import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from melonnet.cli import main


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


@pytest.fixture
def melonnet(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Result(stop.value.code, *capsys.readouterr())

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
