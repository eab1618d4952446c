"""Over rates, sizes and tables, each conclusion is true of the errors that its run recorded."""

import itertools
import re
from collections import Counter

import joblib
import numpy as np
import pytest
from sklearn import datasets

from melonnet.lessons.dataset import XOR, LessonData, noisy_curve
from melonnet.lessons.topics import backprop, minima, modes, overfitting, perceptron
from melonnet.pages.blocks import Finding
from melonnet.textbook import BPNetwork

RATES, SIZES = (0.2, 0.5, 1, 2, 5, 50), (2, 12)
DRAWING = {
    backprop: ["step_player", "boundary_plot", "_response", "error_curves", "draw_target",
               "add_cursor", "plot"],
    modes: ["_player"],
    overfitting: ["_player"],
    minima: ["_player", "boundary_plot"],
    perceptron._PerceptronRun: ["_player"],
}  # fmt: skip


def bundled(name, stride):
    X, y = (each[::stride] for each in getattr(datasets, f"load_{name}")(return_X_y=True))
    classes = [] if name == "diabetes" else list("abc")
    Y = np.eye(3)[y] if classes else ((y - y.min()) / np.ptp(y))[:, None]
    return LessonData(name, (X - X.mean(0)) / X.std(0), Y, list(map(str, X[0])), classes=classes)


TABLES = {
    "curve": lambda: noisy_curve(0, 60),
    "iris": lambda: bundled("iris", 1),
    "wine": lambda: bundled("wine", 3),
    "diabetes": lambda: bundled("diabetes", 8),
    "xor": lambda: XOR,
}


@pytest.fixture
def conclude(monkeypatch):
    """Runs a lesson without its figures. Returns its conclusions, and each training's history."""
    for owner, names in DRAWING.items():
        for name in names:
            monkeypatch.setattr(owner, name, lambda *_, **__: "")
    monkeypatch.setattr("melonnet.lessons.run._KEPT_EPOCHS", 10 ** np.arange(6))
    histories, fit, trials = [], BPNetwork.fit, {}

    def recorded_fit(network, *rows, observer=None):
        fit(network, *rows, observer=observer)
        histories.extend([network.history_] if observer else [])
        return network

    def short_trials(dataset, hidden, mode, _epochs=None, run=modes.TrialRuns):
        if (key := (dataset.name, hidden, mode)) not in trials:
            trials[key] = run(dataset, hidden, mode, 60)
        return trials[key]

    monkeypatch.setattr(BPNetwork, "fit", recorded_fit)
    for lesson in (backprop, modes, minima):
        monkeypatch.setattr(lesson, "TrialRuns", short_trials)

    def conclude(lesson, dataset, **settings):
        histories.clear()
        with joblib.parallel_config(n_jobs=1):  # so that the histories come in order
            blocks = lesson.build_page(dataset, **settings).sections[-1].blocks
        return " ".join(b.text for b in blocks if isinstance(b, Finding)), list(histories)

    return conclude


def numbers(pattern, text):
    found = re.search(pattern.replace("#", r"(\d[\d,]*(?:\.\d+)?)"), text)
    return found and [float(number.replace(",", "")) for number in found.groups()]


def shown(*values):
    return pytest.approx(list(values), abs=5.1e-5)


@pytest.mark.slow
def test_overfitting(conclude):
    verdicts = Counter()
    for name, eta, hidden in itertools.product(list(TABLES)[:4], RATES, SIZES):
        dataset = TABLES[name]()
        said, (plain, *others) = conclude(overfitting, dataset, eta=eta, hidden=hidden, epochs=400)
        train, validation, at = plain.train, plain.validation, plain.validation.argmin()
        rise = (validation[-1] - validation[at]) / dataset.baseline
        (verdict,) = re.findall("it overfitted|too high|little or no|shows no|no real", said)
        verdicts[verdict] += 1
        if verdict == "shows no":
            assert rise == 0
            continue
        quoted = numbers("lowest at epoch #, at #, and (?:rose to|ended at) #", said)
        assert quoted == shown(at + 1, validation[at], validation[-1])
        if verdict == "it overfitted":  # and neither one lucky epoch nor one unlucky one made it so
            assert np.sort(validation[: 2 * at + 5])[2] < validation[-20:].min()
            assert rise > 0.02
            assert train[-20:].max() < train[at]
        elif verdict == "little or no":
            assert 0 < rise <= 0.1
            assert validation[at:].max() - validation[at] < 0.2 * dataset.baseline
        elif verdict == "no real":
            assert train[-1] > 0.9 * train[at]
        else:
            assert np.diff(train).clip(0).sum() > 0.01 * dataset.baseline
            if advised := numbers("Run again with eta=#", said):
                assert advised[0] < eta
                assert np.diff(others[-1].train).clip(0).sum() < 0.02 * dataset.baseline
    assert min(verdicts[each] for each in ("it overfitted", "too high", "little or no")) >= 3


@pytest.mark.parametrize(
    ("train", "validation", "verdict"),
    [
        ("smooth", "U", "it overfitted"),
        ("jumpy", "U", "it overfitted"),
        ("jumpy", "one dip", "too high"),
        ("jumpy", "last spike", "too high"),
        ("flat", "U", "isn't overfitting"),
        ("smooth", "smooth", "shows no"),
    ],
)
def test_one_noisy_epoch_is_not_overfitting(train, validation, verdict):
    epochs = np.arange(1, 1001)
    curves = {
        "smooth": 0.1 / epochs**0.5,
        "jumpy": 0.1 / epochs**0.5 + 0.002 * (epochs % 2),
        "flat": np.full(1000, 0.05),
        "U": 0.04 + 0.01 * np.log(epochs / 20) ** 2,
        "one dip": np.where(epochs == 20, 0.01, 0.08),
        "last spike": np.where(epochs == 1000, 0.2, 0.04 + 1e-6 * abs(epochs - 20)),
    }
    assert verdict in overfitting.diagnose(curves[train], curves[validation], baseline=0.125)


@pytest.mark.slow
def test_standard_and_accumulated(conclude):
    unsteady = 0
    for name, eta, hidden in itertools.product(["xor", "curve", "wine"], RATES, SIZES):
        dataset = TABLES[name]()
        said, runs = conclude(modes, dataset, eta=eta, hidden=hidden, epochs=300)
        (target,) = numbers("the target of #", said)
        line = max(target, *(run.train.min() for run in runs))
        epochs = [np.flatnonzero(run.train <= line)[0] + 1 for run in runs]
        for unit, counts in (("epochs", epochs), ("updates", epochs * np.r_[len(dataset.X), 1])):
            winner = ["Standard", "Accumulated"][np.argmin(counts)]
            claim = f"{winner} BP won on {unit}, by {min(counts):,} to {max(counts):,}"
            assert (f"tied on {unit}" if counts[0] == counts[1] else claim) in said
        for mode, run in zip(["Standard", "Accumulated"], runs, strict=True):
            assert (f"{mode} BP reached" in said) == (run.train[-1] < target)
            has_risen = run.train[-1] > line + 0.02 * dataset.baseline
            assert (f"{mode} BP did not stay that low" in said) == has_risen
            unsteady += has_risen
    assert unsteady


@pytest.mark.slow
def test_local_minima(conclude):
    causes = Counter()
    for name, eta, hidden in itertools.product(["xor", "curve"], (0.2, 2, 20, 500), SIZES):
        dataset, settings = TABLES[name](), {"epochs": 200, "seeds": 2, "restarts": 1}
        said, runs = conclude(minima, dataset, eta=eta, hidden=hidden, **settings)
        short = [run.train for run in runs[::6] if "below its target" not in run.reason]
        assert (numbers("fell short on # of 2", said) or [0]) == [len(short)]
        jumpy = sum(np.diff(e[100:]).clip(0).sum() > 0.02 * dataset.baseline for e in short)
        counts = {
            cause: (numbers(f"On #,? {cause}", said) or [0])[0]
            for cause in ("it had stalled", "it was only slow", "E kept jumping")
        }
        assert (sum(counts.values()), counts["E kept jumping"]) == (len(short), jumpy)
        assert counts["it had stalled"] <= sum(e.min() > 0.99 * e[:100].min() for e in short)
        assert counts["it was only slow"] <= sum(e[-1] < e[90] for e in short)
        causes.update(counts)
    assert min(causes.values()) > 0


@pytest.mark.slow
def test_backprop(conclude, monkeypatch):
    monkeypatch.setattr(backprop._Setup, "advice", lambda _: "")  # which has a test of its own
    reached = Counter()
    for name, eta, hidden in itertools.product(["xor", "wine", "diabetes"], RATES, SIZES):
        said, (run,) = conclude(backprop, TABLES[name](), eta=eta, hidden=hidden, epochs=300)
        target, *end = numbers("the target of # after # epochs?: E = #", said)
        assert end == shown(run.epochs, run.train[-1])
        assert ("had not reached" in said) == (run.train.min() >= target)
        reached["had not reached" in said] += 1
    assert len(reached) == 2


@pytest.mark.parametrize("seed", range(4))
def test_perceptron(conclude, seed):
    random = np.random.default_rng(seed)
    X = random.integers(-3, 4, (12, 2)).astype(float)
    y = X @ [1, 2] > 0.5
    is_separable = seed % 2 == 0
    if not is_separable:
        X[0], y[0] = X[1], not y[1]
    dataset = LessonData("points", X, y[:, None].astype(float))
    for eta, at_zero in itertools.product((0.25, 1, 50), (0, 1)):
        said, _ = conclude(perceptron, dataset, eta=eta, at_zero=at_zero, epochs=200)
        assert ("had no mistake" in said) == is_separable == ("no line separates" not in said)
        if is_separable:
            found = re.search(r"w = \((.*), (.*)\) and θ = (.*)\.", said.replace("−", "-"))
            *w, theta = map(float, found.groups())
            assert (np.heaviside(X @ w - theta, at_zero) == y).all()
