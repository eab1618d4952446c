"""Nobody's file is replaced, and a failure leaves nothing behind."""

import subprocess
import sys
from pathlib import Path

import pytest

from melonnet.files import replacing

FIT = "fit houses.csv --target price --hidden 4 --networks 1 --epochs 3"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"{FIT} --out", "thesis.docx"),
        (f"{FIT} --scored", "mine.csv"),
        ("evaluate houses.melon houses.csv --report", "index.html"),
        ("predict houses.melon houses.csv --out", "mine.csv"),
        ("predict houses.melon houses.csv --out", "mine.xlsx"),
        ("predict houses.melon houses.csv --out", "mine.parquet"),
        ("export houses.melon --out", "script.py"),
    ],
)
def test_only_our_own_output_or_an_empty_file_is_replaced_unforced(melonnet, houses, line, name):
    melonnet(FIT)
    Path(name).write_text("my work")
    refused = melonnet(line, name)
    assert (refused.code, Path(name).read_text()) == (1, "my work")
    assert "--force" in refused.err
    assert [melonnet(line, name, *more).code for more in (["--force"], [])] == [0, 0]
    Path(name).write_text("")
    assert melonnet(line, name).code == 0


def test_the_training_table_is_safe_even_as_excel_saves_it(melonnet, houses):
    houses.to_csv("houses.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    houses[:5].to_csv("new.csv", index=False)
    melonnet(FIT)
    assert "would be lost" in melonnet("predict houses.melon new.csv --out houses.csv").err
    assert "also an input" in melonnet("predict houses.melon new.csv --out new.csv --force").err


def test_a_default_name_does_not_replace_a_model_of_another_target(melonnet, houses, monkeypatch):
    assert [melonnet(FIT.replace("price", name)).code for name in ("price", "3")] == [0, 0]
    other = FIT.replace("price", "area")
    with monkeypatch.context() as patch:
        patch.delattr("melonnet.parallel.jobs.Job.run")  # the refusal comes before training
        assert "holds a model of 'price'" in melonnet(other).err
    assert melonnet(f"{other} --out houses.melon").code == 0
    assert melonnet(f"{FIT} --force").code == 0


KILLED = """
import os
from melonnet.files import replacing
with replacing("m.melon") as draft:
    draft.write_text("half")
    os._exit(1)
"""


def test_the_next_save_clears_a_killed_writers_draft_but_not_a_living_ones(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path, check=False)
    assert list(tmp_path.iterdir())
    with replacing(tmp_path / "slow.txt") as slow:
        slow.write_text("slow")
        with replacing(tmp_path / "m.melon") as quick:
            quick.write_text("quick")
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {"slow.txt": "slow", "m.melon": "quick"}


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows won't replace an open file")
def test_an_output_that_is_open_elsewhere_is_refused_before_the_work(melonnet, houses, monkeypatch):
    assert melonnet(f"{FIT} --scored scored.csv").code == 0
    monkeypatch.setattr("melonnet.parallel.jobs.Job.run", None)
    with Path("scored.csv").open():
        result = melonnet(f"{FIT} --scored scored.csv")
    assert result.code == 1
    assert "scored.csv: another program, such as Excel, has it open" in result.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["explain houses.melon houses.csv", "forecast houses.csv --horizon 2 --target"]
)
def test_a_run_may_be_repeated_when_the_target_has_a_unit(melonnet, houses, line):
    target = "price (k€)"
    houses[["area", "price"]].rename(columns={"price": target}).to_csv("houses.csv", index=False)
    melonnet("fit houses.csv --hidden 4 --networks 1 --epochs 3 --target", target)
    more = [target] * line.endswith("--target") + ["--out", "out.csv"]
    assert [melonnet(line, *more).code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("line", [f"{FIT} --out", f"{FIT} --report", "lesson xor --out"])
def test_a_dash_never_becomes_the_name_of_a_file(melonnet, houses, line):
    assert "can't be printed" in melonnet(line, "-").err
    assert not Path("-").exists()
