from functools import cache

import pytest

from melonnet.lessons import run_lesson

QUICK = {"local-minima": {"seeds": 6, "epochs": 4000, "restarts": 2}}


@pytest.fixture(scope="session")
def taught():
    """Each lesson on its own example, run once."""
    return cache(lambda name: run_lesson(name, **QUICK.get(name, {})))


@pytest.fixture
def table(tmp_path):
    def write(*lines):
        path = tmp_path / "table.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write
