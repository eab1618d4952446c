"""In Chinese, no page shows English: not in its text, its figures or its controls.

To check a new command's page, add a line to COMMANDS, and to run it in the app, a form to JOBS.
The app's other pages are found by following its links.
"""

import io
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor, __version__
from melonnet.cli import main
from melonnet.lessons import LESSONS
from melonnet.studies.comparing.peers import PeerTrials

# Names, abbreviations and functions that Chinese writers leave in Latin letters.
ALLOWED = """
    MelonNet Python NumPy Excel MATLAB Markdown Parquet ARFF CSV ONNX Runtime SVG MB CPU English
    BP SGD GA PSO Adam AdamW BFGS Levenberg Marquardt Huber Shapley
    Sigmoid ReLU SiLU tanh sgn exp sin cos RMSE MAPE ROC AUC
"""
FILE_NAME = r"[a-z_]*\.(?:csv|xlsx|parquet|melon|html|onnx|py|md|mat)\b"
LITERAL = "utf-8|gbk|scikit-learn|gcc -Os|none 表示"  # names and values that are typed as they are
FLAG = r"--[a-z][a-z0-9-]*(?: [a-z]+\b)?"  # which a page made on the command line may advise

QUICK = "--hidden 3 --networks 2 --epochs 5 --jobs 1"
COMMANDS = [
    *(f"lesson {name} --out" for name in ("neuron", "perceptron")),
    "lesson backprop --epochs 2 --out",
    "lesson backprop --epochs 2 --data 西瓜.csv --target 重量 --out",
    "lesson standard-vs-accumulated --epochs 2 --out",
    "lesson overfitting --epochs 2 --data 西瓜.csv --target 好瓜 --out",
    "lesson local-minima --epochs 5 --seeds 1 --out",
    f"fit 西瓜.csv --target 重量 --out 重量.melon --start ga --activation square {QUICK} --report",
    f"fit 西瓜.csv --target 好瓜 --out 好瓜.melon --cost 是=3 {QUICK} --report",
    "fit 西瓜.csv --target 色泽 --solver perceptron --out 色泽.melon --report",
    "compare 西瓜.csv --target 重量 --peers --hidden 2 --solver bayes --start ga --report",
    "evaluate 模型.melon 西瓜.csv --report",
    "explain 模型.melon 西瓜.csv --out 贡献.csv --report",
    "optimize 模型.melon --maximize 重量 --minimize 密度 --report",
    "suggest --maximize 产率 --range 温度=60..120 --levels 盐=甲,乙 --runs 6 --report",
    "suggest 西瓜.csv --maximize 重量 --drop 好瓜 --runs 2 --report",
    "forecast 西瓜.csv --target 重量 --horizon 3 --report",
]
QUICK_FORM = {"target": "重量", "hidden_layer_sizes": "3", "n_networks": "1", "max_iter": "5"}
JOBS = [  # each an address and a form; the first one's model serves the others
    ("/tables/{table}/fit", QUICK_FORM),
    ("{model}/predict", {"file": ""}),
    ("{model}/explain", {"file": ""}),
    (
        "{model}/optimize",
        {"aim-1": "maximize", "subject-1": "重量", "aim-2": "minimize", "subject-2": "密度"},
    ),
    (
        "/experiments",
        {
            "aim-1": "maximize",
            "expression-1": "产率",
            "factor-1": "温度",
            "low-1": "60",
            "high-1": "120",
            "runs": "4",
        },
    ),
    ("/lessons/perceptron", {"data": "{table}", "target": "好瓜", "epochs": "1"}),
    ("/lessons/overfitting", {"hidden": "0"}),  # a mistake, which shows the whole form
    ("/lessons/local-minima", {"weights": "1,2"}),
]


class Reader(HTMLParser):
    """Collects what a person or a screen reader meets, apart from code to copy."""

    HIDDEN = ("script", "style", "code", "sub")
    SPOKEN = ("aria-label", "title", "alt", "placeholder", "data-pause", "data-confirm")

    def __init__(self, html):
        super().__init__()
        self.texts, self.links, self._depth = [], [], 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self._depth += tag in self.HIDDEN
        self.texts += [value for name, value in attributes if name in self.SPOKEN and value]
        if tag in ("a", "iframe"):
            self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_endtag(self, tag):
        self._depth -= tag in self.HIDDEN

    def handle_data(self, data):
        self.texts += [] if self._depth else [data]


def english_in(html, *exempt):
    """Returns each text of a page that has an English word in it. One letter is a symbol."""
    exempt = "|".join([FILE_NAME, LITERAL, re.escape(__version__), *exempt])
    return {
        text.strip()
        for text in Reader(html).texts
        for word in re.findall("[A-Za-z]{2,}", re.sub(exempt, " ", text))
        if word not in ALLOWED.split()
    }


def write_melons(path):
    """A table with no English in it: an ID, categories, a flag, gaps, dates and numbers."""
    random, rows = np.random.default_rng(0), 40
    density, sugar = random.random((2, rows)).round(3)
    table = {
        "编号": np.arange(rows) + 1,
        "色泽": random.choice(["青绿", "乌黑", "浅白"], rows),
        "采摘日期": pd.date_range("2024-01-01", periods=rows, freq="11D"),
        "密度": density,
        "含糖率": np.where(np.arange(rows) % 20, sugar, np.nan),
        "重量": (2 + 3 * density + random.normal(0, 0.3, rows)).round(2),
        "好瓜": np.where(sugar + random.normal(0, 0.2, rows) > 0.5, "是", "否"),
    }
    pd.DataFrame(table).to_csv(path, index=False)


def test_english_is_found_in_text_figures_and_labels():
    page = """<p>用 SGD 训练 data.csv</p><code>melonnet fit</code><input placeholder="auto">
        <svg aria-label="loss"><style>g {}</style><text>predicted_好瓜</text></svg>"""
    assert english_in(page) == {"auto", "loss", "predicted_好瓜"}


def test_every_lesson_is_checked():
    assert {line.split()[1] for line in COMMANDS if line.startswith("lesson")} == set(LESSONS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("chinese")
    write_melons(path / "西瓜.csv")
    melons = pd.read_csv(path / "西瓜.csv")
    model = MLPRegressor(3, n_networks=2, max_iter=30, n_jobs=1)
    model.fit(melons[["色泽", "密度", "含糖率"]], melons["重量"]).save(path / "模型.melon")
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", COMMANDS, ids=lambda line: "-".join(re.findall("[a-z]+", line)[:5])
)
def test_a_commands_page(folder, monkeypatch, line):
    monkeypatch.chdir(folder)
    # Tuning the peers takes most of the time, and puts no word on the page.
    monkeypatch.setattr(PeerTrials, "_tuning_splits", lambda *_: [])
    with pytest.raises(SystemExit, match="0"):
        main([*line.split(), "page.html", "--lang", "zh"])
    page = Path("page.html").read_text("utf-8")
    assert "<svg" in page
    assert not (english := english_in(page, FLAG)), "\n".join(english)


@pytest.mark.slow
def test_the_apps_pages(app_client, folder):
    def post(address, form):
        if "file" in form:
            form["file"] = io.BytesIO((folder / "西瓜.csv").read_bytes()), "西瓜.csv"
        response = app_client.post(address, data=form)
        assert response.location, (address, response.status)
        return response.location

    app_client.get("/?lang=zh")
    table, runs = post("/files", {"file": ""}).split("/")[2], []
    for address, form in JOBS:
        names = {"table": table, "model": runs and runs[0]}
        runs.append(post(address.format(**names), {k: v.format(**names) for k, v in form.items()}))
    assert ['role="alert" tabindex' in app_client.get(run).text for run in runs] == [
        "hidden" in form or "weights" in form for _, form in JOBS
    ]  # only the two that are meant to be mistakes

    waiting, found = ["/", "/nowhere", *runs], {}
    while waiting:
        address = waiting.pop()
        if address.startswith("/") and address not in found and "lang=" not in address:
            response = app_client.get(address, follow_redirects=True)
            assert response.status_code == (404 if address == "/nowhere" else 200), address
            page = response.text if response.mimetype == "text/html" else ""
            found[address] = english_in(page, re.escape(str(app_client.home)))
            waiting += [link for link in Reader(page).links if "/model." not in link]
    assert len(found) > 15
    english = {text: address for address, texts in found.items() for text in texts}
    assert not english, "\n".join(f"{address}: {text}" for text, address in english.items())
