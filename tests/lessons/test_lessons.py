import itertools
import re
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melonnet import MelonError
from melonnet.cli import main
from melonnet.lessons import LESSONS, run_lesson
from melonnet.lessons.dataset import XOR, LessonData
from melonnet.lessons.drawing.plane import DecisionPlot
from melonnet.lessons.notation import fixed, num
from melonnet.lessons.page import as_html
from melonnet.lessons.run import MOST_FRAMES, RecordedRun, frame_epochs, starting_weights
from melonnet.lessons.topics import minima
from melonnet.lessons.topics.worked_step import weight_tables
from melonnet.pages.blocks import Finding, Grid, Player
from melonnet.pages.terminal import legible, page_as_text
from melonnet.textbook import BPNetwork, Neuron


def blocks(lesson, kind):
    return [b for section in lesson.sections for b in section.blocks if isinstance(b, kind)]


def findings(lesson):
    return " ".join(finding.text for finding in blocks(lesson, Finding))


def evaluate(arithmetic):
    python = arithmetic.translate(str.maketrans("×−[]", "*-()")).replace("½", "0.5")
    return eval(python.replace("²", "**2"), {"f": lambda z: 1 / (1 + np.exp(-z))})


def test_the_neuron_lesson(taught):
    gates, party, _, bias = blocks(taught("neuron"), Grid)
    assert "".join(row[-1] for row in gates.rows) == "0001" + "0111" + "1100"
    assert party.rows[2] == ["good", "no", "0.6 × 1 + 0.8 × 0 − 1.5 = −0.9", "stay"]
    assert bias.rows[1:3] == [["is AND", "−1.9", "−1"], ["is OR", "−0.9", "0"]]


def test_the_perceptron_lesson(taught):
    said = findings(taught("perceptron"))
    assert "Epoch 6 had no mistake. After 10 updates, w = (1, 0.5) and θ = 1." in said
    assert "Epochs 3 and 4 both start at w = (−0.5, 0) and θ = −0.5" in said
    assert "no line separates" in said
    changed = findings(run_lesson("perceptron", eta=0.1, at_zero=1))
    assert "After 11 updates, w = (0.2, 0.1) and θ = 0.3." in changed


def test_every_sum_in_the_backprop_step_works_out_as_printed():
    lesson = run_lesson("backprop", weights="1，−2 .5,3, -1,1, 2,-3, 0.5", eta=0.3, row=4, epochs=3)
    lines = [line for frame in blocks(lesson, Player)[0].frames for line in frame.lines]
    sums = [m.groups() for line in lines if (m := re.fullmatch(r"\S+ [=←] ([^=a]+) = (\S+)", line))]
    assert len(sums) == 10 + 9  # the values forward and back, then every parameter
    for working, result in sums:
        assert evaluate(working) == pytest.approx(evaluate(result), abs=3e-4)
    assert "α₂ = (−2) × 1 + 3 × 1 = 1" in lines
    assert "had not reached the target of 0.005 after 3 epochs" in findings(lesson)


@pytest.mark.slow
def test_the_backprop_lesson_learns_xor_also_from_the_manuals_weights(taught):
    manual = (Path(__file__).parents[2] / "docs" / "lessons.md").read_text("utf-8")
    weights = re.search(r"lesson backprop --weights (\S+)", manual)[1]
    for lesson in (taught("backprop"), run_lesson("backprop", weights=weights)):
        assert re.search("network reached the target.* 4 of 4 rows right", findings(lesson))


def test_every_weight_of_a_step_is_listed():
    random = np.random.default_rng(0)
    step = BPNetwork(3, init=(-1, 1)).step(random.random(19), [1, 0])
    tables = weight_tables(step, list("abcdefghijklmnopqrs"))
    for grid, before, after in zip(tables, step.before, step.after, strict=True):
        shown = [[list(map(evaluate, cell.split("→"))) for cell in row[1:]] for row in grid.rows]
        assert shown == pytest.approx(np.dstack([np.vstack(before), np.vstack(after)]), abs=5e-5)


def test_a_half_is_rounded_away_from_zero():
    assert [num(-0.03125), num(0.15625), num(0.001125)] == ["−0.0313", "0.1563", "0.00113"]
    assert [num(-0.0312499), num(-0.0), num(100), fixed(2.00005)] == [
        "−0.0312",
        "0",
        "100",
        "2.0001",
    ]


@pytest.mark.slow
def test_both_modes_start_alike_and_count_their_updates(taught):
    (grid,) = blocks(taught("standard-vs-accumulated"), Grid)
    standard, accumulated = (row for row in grid.rows if row[0])
    assert standard[1:] == accumulated[1:]
    for mode, at, per_epoch in zip(("standard", "accumulated"), grid.marked, (4, 1), strict=True):
        net = BPNetwork(init=starting_weights(XOR, 4, 0, None), eta=1, mode=mode)
        epochs = net.fit(XOR.X, XOR.Y).n_epochs_
        assert grid.rows[at][1:] == [f"{epochs:,}", f"{epochs * per_epoch:,}", "0.0050", "4 of 4"]


@pytest.mark.slow
def test_each_remedy_beats_none(taught):
    (grid,) = blocks(taught("overfitting"), Grid)
    rows = {name: cells for name, *cells in grid.rows}
    training, validation = (np.array(rows[name], float) for name in ("training E", "validation E"))
    assert (validation[1:] < validation[0]).all()
    assert (training[1:] > training[0]).all()
    assert [cell != "0 of 48" for cell in rows["zero weights"]] == [False, False, False, True]
    assert "it overfitted. " in findings(taught("overfitting"))


@pytest.mark.slow
def test_the_methods_share_starts_and_an_allowance(monkeypatch):
    calls, attempt = [], minima.BudgetedRun

    def spy(dataset, starts, checkpoints, **settings):
        result = attempt(dataset, starts, checkpoints, **settings | {"target_error": 0})
        assert dataset.error(result.weights) == pytest.approx(result.lowest[-1])  # one measure
        calls.append((starts[0].to_network().params, result.spent))
        return result

    monkeypatch.setattr(minima, "BudgetedRun", spy)
    with joblib.parallel_config(n_jobs=1):  # so that the calls come in order
        lesson = run_lesson("local-minima", seeds=5, epochs=23, restarts=5)
    starts, spent = map(np.array, zip(*calls, strict=True))
    assert spent.tolist() == [23] * 30
    assert (starts.reshape(5, 6, 9) == starts[::6, None]).all()
    assert -3 < starts.min() < -2 < 2 < starts.max() < 3
    name, _, error, *_ = min(blocks(lesson, Grid)[-1].rows, key=lambda row: row[2])
    assert f"target. {name} came nearest, with a median E of {error}." in findings(lesson)


@pytest.mark.slow
@given(st.integers(1, 200_000), st.floats(1, 4))
def test_frames_are_bounded_and_span_the_run(last, power):
    epochs = frame_epochs(last, power)
    assert (epochs[0], epochs[-1]) == (0, last)
    assert len(epochs) <= MOST_FRAMES


def test_a_frame_shows_the_weights_of_its_own_epoch():
    start = starting_weights(XOR, 2, 0, None)
    run = RecordedRun(start, XOR, max_epochs=777, target_error=0)
    for epoch in frame_epochs(777)[1::5]:
        rerun = BPNetwork(init=start, max_epochs=epoch, target_error=0).fit(XOR.X, XOR.Y)
        assert (run.at(epoch).connections[0] == rerun.v).all()


@given(st.integers(0, 1000))
def test_the_line_drawn_is_where_the_net_input_is_zero(seed):
    random = np.random.default_rng(seed)
    X, w = random.normal(size=(9, 2)), random.normal(size=3)
    X = np.column_stack([X[:, 0], X @ [2, -1] + 5, X[:, 1]])  # the input not drawn follows the rest
    dataset = LessonData("", X, np.eye(9)[:, :1], ("a", "b", "c"), axes=(2, 0))
    theta = X[0] @ w
    green, _, line = DecisionPlot(dataset, small=True, marks=False).divide(w, theta)

    def net(points):
        c, a = points.T
        return np.column_stack([a, 2 * a - c + 5, c]) @ w - theta

    assert net(line.get_segments()[0]) == pytest.approx([0, 0], abs=1e-9)
    assert net(green.get_xy()).mean() > 0


@pytest.mark.parametrize(
    ("theta", "is_in_view"), [(1, True), (2.59, True), (2.61, False), (-9, False)]
)
def test_a_picture_has_a_legend_and_says_when_its_line_is_out_of_view(theta, is_in_view):
    plane = DecisionPlot(XOR, small=True)  # its far corner is (1.3, 1.3)
    plane.divide(np.ones(2), theta)
    plane.shade(1 / (1 + np.exp(theta - plane.grid.sum(axis=1))))
    notes = [text.get_text() for text in plane.ax.texts]
    assert notes == ([] if is_in_view else ["no boundary in view"] * 2)
    assert [text.get_text() for text in plane.ax.figure.legends[0].texts] == ["y = 0", "y = 1"]


@pytest.mark.slow
def test_a_long_run_makes_a_small_page(table):
    random = np.random.default_rng(0)
    rows = [f"{a},{b},{int(c > 0)}" for a, b, c in random.normal(size=(400, 3))]
    lesson = run_lesson("perceptron", table("a,b,y", *rows), "y", epochs=1000)
    assert len(blocks(lesson, Player)[0].frames) <= 122
    assert len(as_html(lesson).encode()) < 1e6


@pytest.mark.slow
def test_the_terminal_spells_out_what_it_cannot_show(taught):
    assert "y^1 = f(".encode("gbk") in legible(page_as_text(taught("backprop")), "gbk").encode(
        "gbk"
    )


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("backpropp", {}, "Did you mean 'backprop'"),
        ("neuron", {"data": "a.csv"}, "no use for data"),
        ("perceptron", {"hidden": 3}, "no use for hidden"),
        ("perceptron", {"weights": "1,2"}, "needs 3 numbers"),
        ("perceptron", {"weights": "1,two"}, "takes numbers"),
        ("perceptron", {"weights": "1,2,3", "seed": 1}, "either"),
        ("neuron", {"weights": "0,0"}, "both be zero"),
        ("backprop", {"weights": "1,2"}, "has 2 numbers, but a 2-2-1 network needs 9"),
        ("backprop", {"eta": float("nan")}, "eta must be"),
        ("backprop", {"hidden": 1000}, "from 1 to 64"),
        ("backprop", {"row": 5}, "no row 5"),
        ("backprop", {"plot": ["a", "b"]}, "give both data"),
        ("local-minima", {"epochs": 3}, "at least 5"),
        ("backprop", {"weights": "1,2,3,4,5,6,7,8,9", "seed": 1}, "either"),
        ("local-minima", {"epochs": 200_000, "hidden": 64, "seeds": 100}, "too long"),
    ],
)
def test_mistakes_are_named(name, settings, message):
    with pytest.raises(MelonError, match=message):
        run_lesson(name, **settings)


def command(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["lesson", *map(str, arguments)])
    return ended.value.code


def test_the_command_lists_the_lessons(capsys):
    assert command() == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:]]
    assert listed == list(LESSONS)


def test_the_command_writes_a_page_but_never_over_its_data(table, capsys, monkeypatch):
    data = table("a,b,y", "0,0,1", "0,1,1", "1,0,1", "1,1,0")
    monkeypatch.chdir(data.parent)
    before = data.read_bytes()
    assert command("perceptron", "--data", data, "--target", "y") == 0
    assert "had no mistake" in capsys.readouterr().out
    assert "had no mistake" in data.with_name("perceptron.html").read_text(encoding="utf-8")
    assert command("perceptron", "--data", data, "--target", "y", "--out", data) == 1
    assert command("perceptron", "--target", "y") == 1
    assert data.read_bytes() == before


@pytest.mark.slow
def test_the_command_replaces_anothers_page_only_by_force(table, capsys):
    data = table("a,0,0,1,1,-9", "b,0,1,0,1,1", "y,1,1,1,0,1")
    page = data.with_name("mine.html")
    page.write_text("mine")
    line = "perceptron", "--data", data, "--target", "y", "--out", page, "--transpose"
    assert (command(*line), page.read_text()) == (1, "mine")
    assert command(*line, "--force", "--missing", "-9") == 0
    assert "Gaps get their column's median, in 'a'." in capsys.readouterr().out
    assert command(*line) == 0


@pytest.mark.slow
@pytest.mark.parametrize("at_zero", [0, 1])
def test_xor_is_shown_impossible_by_the_conditions_that_its_rows_set(at_zero):
    lesson = run_lesson("perceptron", at_zero=at_zero)
    opening, *_, conditions, contradiction, finding = lesson.sections[-1].blocks
    assert "sgn(0) = 1" in opening
    assert ("run with at_zero=1" in opening) == (at_zero == 0)
    assert "four inequalities" in finding.text
    assert "linear program" not in page_as_text(lesson)

    def holds(inequality, w1, w2, theta):
        python = inequality.replace("2θ", "2*θ").replace("≥", ">=").replace("≤", "<=")
        return eval(python.translate(str.maketrans("₁₂", "12")), {"w1": w1, "w2": w2, "θ": theta})

    middle, outer = re.findall(r"gives (.*?θ)", contradiction)
    for w1, w2, theta in itertools.product(range(-2, 3), repeat=3):  # with many exact ties
        is_right = Neuron([w1, w2], theta, at_zero=at_zero)(XOR.X) == XOR.Y[:, 0]
        assert [holds(row[-1], w1, w2, theta) for row in conditions.rows] == is_right.tolist()
        assert holds(middle, w1, w2, theta) != holds(outer, w1, w2, theta)
        assert holds(middle, w1, w2, theta) or not is_right[[1, 2]].all()
        assert holds(outer, w1, w2, theta) or not is_right[[0, 3]].all()


@pytest.mark.slow
def test_the_bias_passes_through_every_gate_however_narrow():
    assert "never fires → is AND → answers (0, 0, 1, 1) → is OR → always" in findings(
        run_lesson("neuron", weights="1,0.01")
    )
