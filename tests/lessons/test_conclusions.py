"""What each lesson concludes is what its figures show, and its advice works when followed."""

import re

import numpy as np
import pytest
from sklearn import datasets

from melonnet import MelonError
from melonnet.cli import main
from melonnet.lessons import run_lesson
from melonnet.lessons.drawing import frames
from melonnet.pages.blocks import Finding, Grid

pytestmark = pytest.mark.slow

TABLES = ["melons", "iris", "wine", "diabetes"]
BUNDLED = {"iris": 1, "wine": 1, "diabetes": 4}  # every so many rows


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, stride in BUNDLED.items():
        raw = {"scaled": False} if name == "diabetes" else {}
        table = getattr(datasets, f"load_{name}")(as_frame=True, **raw).frame
        table[::stride].to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.fixture
def teach(request, bundled, monkeypatch):
    """Runs a lesson, and returns it with its conclusions and its figures' axes, unrendered."""
    figures = {}
    monkeypatch.setattr(frames, "to_svg", lambda ax, name: figures.update({name: ax}))
    monkeypatch.setattr("melonnet.lessons.run.MOST_FRAMES", 4)

    def teach(name, table, **settings):
        source = bundled / f"{table}.csv", "target"
        if table == "melons":
            source = request.getfixturevalue("shared_data") / "watermelon3.csv", "好瓜"
        blocks = run_lesson(name, *(source if table else ()), **settings).sections[-1].blocks
        assert isinstance(blocks[-1], Finding)
        return blocks, " ".join(b.text for b in blocks if isinstance(b, Finding)), figures

    return teach


def numbers(pattern, text):
    found = re.search(pattern.replace("#", r"(\d[\d,]*(?:\.\d+)?)"), text)
    assert found, text
    return [float(number.replace(",", "")) for number in found.groups()]


def curve(ax, label):
    return next(line for line in ax.get_lines() if line.get_label() == label).get_data()


def dashes(ax):
    return next(line for line in ax.get_lines() if line.get_linestyle() == "--")


def last_frame(ax, marker):
    """What is drawn with this marker when the slider is at its end."""
    lines = [line for line in ax.get_lines() if line.get_marker() == marker and line.get_gid()]
    ends = [int(line.get_gid().rpartition("-")[2]) for line in lines]
    return [line for line, end in zip(lines, ends, strict=True) if end == max(ends)]


def rounded(value):
    return pytest.approx(value, abs=5.1e-5)


@pytest.mark.parametrize(("table", "positive"), [("melons", None), ("iris", "2"), ("wine", "1")])
def test_the_perceptron_rings_the_rows_that_it_says_are_wrong(teach, table, positive):
    blocks, said, figures = teach("perceptron", table, positive=positive)
    (rings,) = last_frame(figures["The rows, and the boundary"], "o")
    if table == "iris":
        right, rows = numbers("no line separates the classes. .* # of # rows right", said)
        assert 0 < len(rings.get_xdata()) == rows - right <= 5
    else:
        assert "had no mistake" in said
        assert len(rings.get_xdata()) == 0
        listed = [weight for _, weight in blocks[-2].rows]
        assert len(listed) == {"melons": 20, "wine": 14}[table]
        assert f"w = ({', '.join(listed[:-1])}) and θ = {listed[-1]}." in said


def test_the_perceptron_refuses_quantities(teach):
    with pytest.raises(MelonError, match="holds quantities"):
        teach("perceptron", "diabetes")


@pytest.mark.parametrize("table", TABLES)
def test_backprop_ends_where_its_curve_does(teach, table):
    _, said, figures = teach("backprop", table)
    target, epochs, error = numbers("network reached the target of # after # epochs: E = #", said)
    x, y = curve(figures["The error by epoch"], "training")
    assert (x[-1], y[-1]) == (epochs, rounded(error))
    assert y[-1] < dashes(figures["The error by epoch"]).get_ydata()[0] == target <= y[:-1].min()
    if table != "diabetes":
        right, rows = numbers("with # of # rows right", said)
        (rings,) = last_frame(figures["The output ŷ"], "o")
        assert len(rings.get_xdata()) == rows - right <= 0.05 * rows


@pytest.mark.parametrize(("table", "epochs"), [*((each, None) for each in TABLES), (None, 600)])
def test_the_winner_is_the_curve_that_crosses_the_line_first(teach, table, epochs):
    _, said, figures = teach("standard-vs-accumulated", table, epochs=epochs)
    assert ("had not reached" in said) == ("lowest that both reached" in said) == bool(epochs)
    for unit in ("epoch", "update"):
        ax, crossings = figures[f"The error by {unit}"], []
        for name in ("Standard BP", "Accumulated BP"):
            x, y = curve(ax, name)
            crossings.append((x[y <= dashes(ax).get_ydata()[0]][0], name))
        (few, winner), (many, _) = sorted(crossings)
        assert f"{winner} won on {unit}s, by {few:,} to {many:,}." in said
    assert "means little" not in said
    for right, rows in re.findall(r"(\d+) of (\d+) rows right", said):
        assert int(right) > 0.9 * int(rows)


def test_learning_nothing_is_not_called_reaching_a_target(teach, bundled):
    (bundled / "noise.csv").write_text("x,target\n0,0\n0,1\n1,0\n1,1\n")
    _, said, _ = teach("standard-vs-accumulated", "noise", epochs=100)
    assert said.count("had not reached the target of 0.11 ") == 2  # a constant's error is 0.125
    assert "means little" in said
    _, said, _ = teach("local-minima", "noise", epochs=20, seeds=1)
    assert "No method reached the target" in said


@pytest.mark.parametrize("table", TABLES)
def test_overfitting_is_claimed_only_of_a_curve_that_turns_up(teach, table):
    _, said, figures = teach("overfitting", table, epochs=2000)
    ax = figures["No remedy: training and validation error"]
    (x, validation), (_, training) = curve(ax, "validation"), curve(ax, "training")
    if "shows no overfitting" in said:
        at, lowest, last = x[-1], *numbers("at its lowest, #, when training ended", said) * 2
    else:
        at, lowest, last = numbers("lowest at epoch #, at #, and (?:rose to|ended at) #", said)
    assert validation[x == at] == validation.min() == rounded(lowest)
    assert validation[-1] == rounded(last)
    assert np.diff(training).clip(0).sum() < 0.05 * training[0]  # a curve, not noise
    rise = (validation[-1] - validation.min()) / ax.get_ylim()[1]
    assert ("it overfitted" in said) == (rise > 0.1) == (table in ("melons", "diabetes"))
    ranked = re.findall(r"[:,] (\w[\w ]+) \((0\.\d+)\)", said)
    assert len(ranked) == 4
    assert ranked == sorted(ranked, key=lambda pair: pair[1])
    for name, error in ranked:
        _, y = curve(figures[f"{name}: training and validation error"], "validation")
        assert (y.min() if name == "Early stopping" else y[-1]) == rounded(float(error))


@pytest.mark.parametrize("table", TABLES)
def test_the_seeds_solved_are_the_dots_past_the_target(teach, monkeypatch, table):
    monkeypatch.setattr("melonnet.lessons.topics.minima.MOST_FRAMES", 4)
    blocks, said, figures = teach("local-minima", table, seeds=3, epochs=1000)
    swarm = figures["Each seed's lowest error yet"]
    names = [label.get_text() for label in swarm.get_yticklabels()]
    dots = dict(zip(names, (line.get_xdata() for line in last_frame(swarm, "o")), strict=True))
    solved = {name: (errors < dashes(swarm).get_xdata()[0]).sum() for name, errors in dots.items()}
    assert sum(solved.values()) > 3
    (grid,) = (block for block in blocks if isinstance(block, Grid))
    for name, count, median, worst, _ in grid.rows:
        assert f"{name} ({solved[name]})" in said
        assert curve(figures["Seeds solved, by evaluations"], name)[1][-1] == solved[name]
        assert count == f"{solved[name]} of 3"
        assert [np.median(dots[name]), dots[name].max()] == rounded([float(median), float(worst)])
    is_no_better = max(solved["GA start"], solved["PSO start"]) <= solved["Restarts"]
    assert ("neither searched start" in said) == is_no_better


@pytest.mark.parametrize(
    "line",
    [
        "backprop --weights 1,-1,2,0,1,-1,2,-1,0.5",
        "backprop --epochs 3",
        "backprop --hidden 1",
        "backprop --eta 500",
        "backprop --data iris.csv --target target --epochs 2",
        "perceptron --data wine.csv --target target --positive 1 --epochs 1",
    ],
)
def test_advice_works_when_followed(teach, bundled, capsys, monkeypatch, tmp_path, line):
    monkeypatch.chdir(bundled)

    def output(line, page):
        with pytest.raises(SystemExit, match="0"):
            main(["lesson", *line.split(), "--out", str(tmp_path / page)])
        return " ".join(capsys.readouterr().out.replace("\n>", "").split())

    advice, promise = re.search(
        r"Run again (.*?): it then (.*?)\.", output(line, "a.html")
    ).groups()
    added, *_ = advice.partition("without")
    for flag in re.findall(r"--\w+", advice):  # whether it is dropped or gets a new value
        line = re.sub(rf"{flag} \S+", "", line)
    again = output(" ".join([line, *re.findall(r"--\w+ \d+", added)]), "b.html")
    assert "Run again" not in again
    if promise == "makes none":
        assert "had no mistake" in again
    else:
        assert re.search(
            f"network reached .* after {promise.removeprefix('gets there in ')}", again
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("perceptron", {"epochs": 1}),
        ("backprop", {"epochs": 3}),
        ("standard-vs-accumulated", {"epochs": 3}),
        ("overfitting", {"epochs": 3}),
        ("local-minima", {"epochs": 5, "seeds": 1}),
    ],
)
def test_a_slice_says_so_and_rings_the_true_mistakes(teach, bundled, name, settings):
    random = np.random.default_rng(0)
    rows = [f"{a},{b},{c},{int(c > 0)}" for a, b, c in random.normal(size=(17, 3)).round(2)]
    (bundled / "three.csv").write_text("\n".join(["a,b,c,target", *rows]))
    _, said, figures = teach(name, "three", across="a", up="b", **settings)
    slices = {title: ax for title, ax in figures.items() if ax.get_ylabel() == "b"}
    assert slices
    counts = []
    for title, ax in slices.items():
        note = [text.get_text() for text in ax.texts if "slice" in text.get_text()][-1]
        if not title.startswith("Hidden unit"):
            counts.append(numbers("# of # wrong", note))
            assert len(last_frame(ax, "o")[0].get_xdata()) == counts[-1][0]
    for right, total in re.findall(r"(\d+) of (\d+) rows right", said):
        assert [int(total) - int(right), int(total)] in counts
    assert any(wrong for wrong, _ in counts)
