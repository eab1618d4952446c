"""Whole pages."""

import html
import logging
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, mean_absolute_percentage_error, r2_score

from melonnet import DataWarning, MelonError, MLPClassifier, MLPRegressor, write_report
from melonnet.evaluation.assess import evaluate
from melonnet.evaluation.probing import importances
from melonnet.evaluation.responses import responses
from melonnet.pages.blocks import Finding, Headline
from melonnet.pages.page import write_page
from melonnet.pages.svg import new_axes
from melonnet.pages.wording import decimal, number
from melonnet.planning.settings import Settings
from melonnet.report import figures, render_report
from melonnet.report.sections.scores import scores
from melonnet.report.sections.summary import summary
from melonnet.report.subject import assess
from melonnet.tables.read import ReadOptions, open_table
from melonnet.training.data import Dataset
from melonnet.workflow.fitting.study import study
from melonnet.workflow.problem import define_problem
from melonnet.workflow.scoring import open_answered, score_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
TASKS = ["regression", "several", "binary", "multiclass", "one-hot", "multilabel"]


@pytest.fixture(scope="module")
def pages(cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for task, case in cases.items():
        write_report(*case, folder / task)
    return {task: (folder / task).rename(folder / f"{task}.html") for task in cases}


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def words(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2].partition("<footer>")[0]
    text = " ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split())
    assert not re.search(r"\b(nan|inf|None)\b", text)
    return text


def studied(path, frame, test=None, **settings):
    frame.to_csv(path, index=False)
    table = open_table(path)
    problem = define_problem(table, [frame.columns[-1]])
    return *study(Settings(n_jobs=1, **settings), problem, test and open_table(test))[:2], table


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_a_page_opens_offline_fits_a_phone_and_shows_names_as_text(chromium, pages, task):
    tab, asked = chromium.new_page(viewport={"width": 390, "height": 800}, offline=True), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(pages[task].as_uri())
    assert asked == [pages[task].as_uri()]
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert tab.locator("script").count() == 1  # ours, which saves figures
    assert tab.locator("figure button").count() == tab.locator("svg").count()
    assert "<script>alert(1)</script>" in tab.locator("td").all_text_contents()
    assert {"$x^$", "_noise"} <= set(tab.locator("svg text").all_text_contents())
    tab.close()


@pytest.mark.slow
def test_the_page_leads_with_the_held_out_score(cases, pages):
    estimator, X, y = cases["multiclass"]
    right = f"On 200 rows that it never saw, the model is right {estimator.score(X, y):.1%}"
    assert right in words(pages["multiclass"])[:300]
    estimator, X, y = cases["regression"]
    miss = mean_absolute_error(y, estimator.predict(X))
    told = f"explains {estimator.score(X, y):.1%} of the variation, and is off on average by"
    assert f"{told} {miss:#.3g}." in words(pages["regression"])[:300]
    assert "leans most on “$x^$”" in words(pages["regression"])


@pytest.mark.slow
def test_a_page_has_what_a_paper_needs(cases, pages):
    text, source = words(pages["regression"]), pages["regression"].read_text(encoding="utf-8")
    assert "Actual and predicted by sample" in text
    assert "These are the leading" not in text  # all four columns are drawn
    assert "Response to “$x^$” and “<script>" in text
    assert 'aria-label="Response to “_noise”"' in source  # though it hardly matters
    for each in importances(assess(*cases["regression"])):
        assert f"{decimal(each.harm)} {decimal(each.low)} to" in text


@pytest.mark.parametrize(
    ("misses", "verdict"),
    [
        ((0, 40, 80), "It is clearly better than a linear model."),
        ((37, 40, 80), "commonest answer. These rows can't tell it apart from a linear model."),
        ((40, 0, 80), "commonest answer. It is clearly worse than a linear model."),
        (
            (78, 120, 80),
            "These rows can't tell it apart from always guessing the commonest answer.",
        ),
        ((120, 160, 80), "It is clearly worse than always guessing the commonest answer."),
    ],
)
def test_the_verdict_claims_only_what_the_rows_show(cases, misses, verdict):
    assessment = assess(*cases["binary"])
    predictions = {
        who: np.eye(2)[assessment.truth[:, 0] ^ (np.arange(200) < count)]
        for who, count in zip(["network", "linear", "constant"], misses, strict=True)
    }
    headline = next(
        summary(assessment.parts[0].model, replace(assessment, predictions=predictions))
    )
    assert isinstance(headline, Headline)
    assert headline.text.endswith(verdict)


def test_one_large_target_does_not_hide_a_plain_win(cases):
    assessment = assess(*cases["regression"])
    truth = np.r_[50, assessment.truth[1:, 0]][:, None]
    predictions = {"network": truth + 0.1, "constant": np.zeros_like(truth)}
    headline = next(
        summary(
            assessment.parts[0].model, replace(assessment, truth=truth, predictions=predictions)
        )
    )
    assert headline.text.endswith("clearly better than always guessing the average.")


@pytest.mark.slow
def test_the_training_table_is_called_that(page, pages):
    X = np.random.default_rng(0).normal(size=(60, 2))
    plain = MLPRegressor(3, n_networks=1, preprocess=None, early_stopping=False, max_iter=5)
    write_report(plain.fit(X, X.sum(axis=1)), X, X.sum(axis=1), page)
    assert "These rows are the training table" in words(page)
    assert "no validation curve" in words(page)
    assert "linear model" not in words(page)
    assert "training table" not in words(pages["regression"])


@pytest.mark.slow
def test_a_cross_validated_page_names_no_folder_and_no_row(tmp_path, page):
    x = np.random.default_rng(0).normal(size=30)
    frame = pd.DataFrame({"name": [f"Patient {n}" for n in range(30)], "x": x, "y": np.sin(x)})
    model, assessment, table = studied(tmp_path / "ward.csv", frame, n_networks=2, max_iter=3)
    write_page(page, render_report(model, assessment, table))
    assert "5-fold cross-validation" in words(page)
    assert "left out: every row has its own text" in words(page)
    assert "ward.csv" in words(page)
    assert not re.search(f"{tmp_path.name}|Patient", page.read_text(encoding="utf-8"))


@pytest.mark.slow
def test_a_new_files_page_counts_its_own_gaps(tmp_path, page):
    x = np.random.default_rng(0).normal(size=40)
    frame = pd.DataFrame({"x": np.where(np.arange(40) < 7, np.nan, x), "y": x})
    model, assessment, *_, table = studied(tmp_path / "old.csv", frame, max_iter=3)
    write_page(page, render_report(model, assessment, table))
    assert "x number 7 from" in words(page)
    frame[5:].to_csv(tmp_path / "new.csv", index=False)
    table = open_answered(model, str(tmp_path / "new.csv"), ReadOptions())
    write_page(page, render_report(model, score_table(model, table)[0], table))
    assert "x number 2 from" in words(page)


def test_rows_that_repeat_are_not_called_unseen(cases):
    assessment = replace(assess(*cases["binary"]), repeats=1)
    headline = next(summary(assessment.parts[0].model, assessment))
    assert headline.text.startswith("On the 200 rows tested,")


def test_the_questions_are_told_apart_and_cautions_come_first(cases):
    ours = assess(*cases["regression"])
    poor = {who: predicted + 2 for who, predicted in ours.predictions.items()}
    new, known = (replace(ours.scheme, kind=kind, group="patient") for kind in ("groups", "random"))
    other = replace(ours, scheme=known)
    leading = replace(ours, scheme=new, predictions=poor, others=(other,), cautions=("Take care.",))
    caution, headline, method, outlook = summary(ours.parts[0].model, leading)
    assert caution == Finding("Take care.", is_warning=True)
    assert headline.text.startswith("On 200 rows whose “patient” was new to it,")
    assert new.describe() in method
    estimator, X, y = cases["regression"]
    assert outlook.head[:2] == ["If new rows are", "expect R²"]
    assert [row[:2] for row in outlook.rows] == [
        ["of a new 'patient'", decimal(r2_score(y, estimator.predict(X) + 2))],
        ["of a known 'patient'", decimal(estimator.score(X, y))],
    ]
    assert known.describe() in scores(leading).blocks[1]
    assert len(scores(leading).blocks) == 3

    agreeing = replace(ours, scheme=new, others=(other,))
    assert len(list(summary(ours.parts[0].model, agreeing))) == 2
    assert len(scores(agreeing).blocks) == 1


def test_a_win_in_one_group_of_a_few_is_not_clear(cases):
    ours, rows = assess(*cases["binary"]), np.arange(200)
    predictions = {
        "network": np.eye(2)[ours.truth[:, 0]],
        "constant": np.eye(2)[ours.truth[:, 0] ^ (rows < 40)],
    }
    by_row = replace(ours, predictions=predictions)
    by_group = replace(by_row, data=replace(ours.data, groups=rows // 40))
    assert "clearly better" in next(summary(ours.parts[0].model, by_row)).text
    assert "can't tell" in next(summary(ours.parts[0].model, by_group)).text


def test_training_scores_stand_beside_held_out_ones(cases):
    estimator, X, y = cases["several"]
    ours = replace(
        assess(estimator, X[:100], y[:100]), training=assess(estimator, X[100:], y[100:])
    )
    table = scores(ours).blocks[1]
    assert table.head[:4] == ["sales", "this model", "95% interval", "on training rows"]
    rows, predicted, sales = (
        {name: cells for name, *cells in table.rows},
        estimator.predict(X)[:, 1],
        y["sales"],
    )
    mape = mean_absolute_percentage_error(sales[:100], predicted[:100])
    assert rows["MAPE"][0] == f"{100 * mape:#.3g}%"
    assert rows["R"][2] == decimal(np.corrcoef(sales[100:], predicted[100:])[0, 1])
    assert rows["bias"][2] == number((predicted - sales)[100:].mean())


@pytest.mark.slow
def test_a_page_says_how_often_the_intervals_hold(cases, pages):
    estimator, X, y = cases["regression"]
    low, high = estimator.predict_interval(X, coverage=0.9)
    assert f"hold the truth in {y.between(low, high).mean():.1%} of" in words(pages["regression"])


@pytest.mark.slow
def test_codes_a_log_scale_and_a_search_are_shown(page):
    x = np.random.default_rng(0).uniform(0, 3, 120)
    X, y = pd.DataFrame({"x": np.where(np.arange(120) % 10, x, -9999)}), np.exp(x)
    estimator = MLPRegressor(3, n_networks=1, max_iter=5, target_scale="log", start="ga")
    with pytest.warns(DataWarning, match="-9999"):
        estimator.fit(X[:80], y[:80])
    write_report(estimator, X[80:], y[80:], page)
    assert "-9999 counts as a gap" in words(page)
    assert "the logarithm of 'y'" in words(page)
    assert "The search for starting weights" in words(page)
    (curve,) = responses(estimator.model_, X, [0])
    assert curve.sweep.values.min() > 0
    (line,) = figures.plot_search(estimator, ax=new_axes()).lines
    assert np.array_equal(line.get_ydata(), estimator.model_.main_member.history.search)


@pytest.mark.slow
def test_a_blend_shows_each_kind_of_network(cases, page):
    estimator, X, y = cases["regression"]
    model, adam = estimator.model_, estimator.model_.main_member
    solved = replace(adam.history, train=np.ones(1), validation=np.empty(0), kept_epoch=1)
    unwatched = replace(adam.history, validation=np.empty(0), effective_parameters=7.0)
    members = (
        replace(adam, share=0.3),
        replace(adam, share=0.5, solver="bayes", candidate=1, history=unwatched),
        replace(
            adam, share=0.2, solver="ridge", candidate=2, history=solved, network=model.baseline
        ),
    )
    candidates = tuple(replace(model.chosen.candidates[0], solver=each.solver) for each in members)
    blend = replace(model, members=members, chosen=replace(model.chosen, candidates=candidates))
    write_page(page, render_report(blend, evaluate(blend, Dataset(X, y))))
    assert "blends 3 kinds of network" in words(page)
    assert "The data determine 7.0 of" in words(page)
    assert re.findall(r"Loss in training by (\w+)", words(page)) == ["Adam", "Bayesian"]


@pytest.mark.slow
def test_a_test_file_with_strangers_names_no_folder_and_no_cell(tmp_path, page):
    frame = pd.DataFrame({"shop": ["a", "b"] * 20, "x": np.arange(40) / 7, "y": ["p", "q"] * 20})
    test = tmp_path / "new.csv"
    test.write_text("shop,x,y\nSecret Ltd,0.5,p\na,0.25,r\n")
    model, assessment, table = studied(tmp_path / "old.csv", frame, test, max_iter=3)
    write_page(page, render_report(model, assessment, table))
    assert "Scored on the 2 rows of new.csv." in words(page)
    assert "1 row of a class new to the model" in words(page)
    assert "turn up in 1 row, under “shop”" in words(page)
    assert not re.search(f"{tmp_path.name}|Secret", page.read_text(encoding="utf-8"))


def test_too_few_rows_get_a_page_without_a_score(tmp_path, page):
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
    model, assessment, _ = studied(tmp_path / "xor.csv", frame, max_iter=3)
    write_page(page, render_report(model, assessment))
    assert "This model has no score" in words(page)
    assert "How training went" in words(page)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 30])
def test_a_target_that_never_varies_has_no_r2(cases, page, rows):
    estimator, X, _ = cases["regression"]
    write_report(estimator, X[:rows], np.full(rows, 2.0), page)
    assert "the model is off on average by" in words(page)


@pytest.mark.slow
def test_many_columns_and_classes_stay_small(page):
    random = np.random.default_rng(0)
    X, y = random.random((5_000, 400), np.float32), random.integers(0, 30, 5_000)
    estimator = MLPClassifier(4, n_networks=1, max_iter=1, preprocess=None)
    write_report(estimator.fit(X[:300], y[:300]), X[300:], y[300:], page)
    assert page.stat().st_size < 1e6
    assert "leading 12 of 400 columns" in words(page)
    assert re.search(r"These have no curve: (“[^”]+”, ){29}“[^”]+” and 361 more", words(page))


@pytest.mark.slow
def test_the_same_model_gives_the_same_page(cases, pages, page):
    write_report(*cases["binary"], page)
    assert page.read_bytes() == pages["binary"].read_bytes()


def test_a_refusal_leaves_the_old_page(cases, page):
    estimator, X, y = cases["binary"]
    page.write_text("old")
    with pytest.raises(MelonError, match="inconsistent numbers"):
        write_report(estimator, X, y[:5], page)
    with pytest.raises(MelonError, match="already fitted"):
        write_report(MLPClassifier(), X, y, page)
    assert page.read_text() == "old"


@pytest.mark.slow
def test_rendering_leaves_no_global_state_changed_even_from_two_threads(cases):
    def state():
        loggers = [logging.root, *map(logging.getLogger, ["matplotlib", "fontTools", "PIL"])]
        backend = matplotlib.get_backend(auto_select=False)
        levels, switching = [x.level for x in loggers], round(sys.getswitchinterval(), 5)
        return matplotlib.rcParams.copy(), backend, warnings.filters[:], levels, switching

    assessment = assess(*cases["binary"])
    with matplotlib.rc_context({"font.size": 33}), ThreadPoolExecutor(2) as pool:
        before = state()
        first, second = pool.map(render_report, [assessment.parts[0].model] * 2, [assessment, None])
        assert state() == before
    assert "ROC" in first
    assert "33px" not in first + second
