import inspect
import io

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import auc, confusion_matrix, roc_auc_score

from melonnet import DataWarning, MelonError, MLPRegressor
from melonnet.evaluation.responses import Surface, Sweep
from melonnet.report import figures
from melonnet.report.charts.influence import draw_surface
from melonnet.report.charts.quantities import draw_predictions

# Each figure, a task to draw it for, and a user's name that it must show.
FIGURES = [
    ("plot_network", "regression", "$y^$"),
    ("plot_training", "binary", "validation"),
    ("plot_spread", "multilabel", "all together"),
    ("plot_predictions", "regression", "$y^$"),
    ("plot_residuals", "several", "_amount"),
    ("plot_samples", "one-hot", "$b^$"),
    ("plot_samples", "multilabel", "_big"),
    ("plot_surface", "several", "$hi^$"),
    ("plot_confusion", "one-hot", "$b^$"),
    ("plot_roc", "binary", "_yes"),
    ("plot_precision_recall", "multilabel", "$rest^$"),
    ("plot_calibration", "multiclass", "probability given"),
    ("plot_importance", "binary", "$x^$"),
    ("plot_response", "multiclass", "$hi^$"),
    ("plot_waterfall", "regression", "$y^$"),
    ("plot_beeswarm", "binary", "$x^$"),
    ("plot_effect", "multiclass", "$hi^$"),
]


def test_every_figure_is_listed():
    assert {name for name, *_ in FIGURES} | {"plot_search"} == {
        n for n in dir(figures) if n.startswith("plot_")
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("name", "task", "text"), FIGURES)
def test_a_figure_draws_on_the_users_axes_and_keeps_names_as_text(pyplot, cases, name, task, text):
    plot, given = (
        getattr(figures, name),
        cases[task]._asdict() | {"column": 1, "across": 3, "up": 1},
    )
    wanted = inspect.signature(plot).parameters
    ax, style, svg = pyplot.subplot(), dict(matplotlib.rcParams), io.StringIO()
    assert plot(**{key: value for key, value in given.items() if key in wanted}, ax=ax) is ax
    assert dict(matplotlib.rcParams) == style
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")  # "$x^$" would fail to parse as mathematics
    assert f"{text}</text>" in svg.getvalue()


def test_without_axes_a_figure_is_pyplots(pyplot, cases):
    estimator, X, y = cases["several"]
    ax = figures.plot_residuals(estimator, X, y, target="sales")
    assert ax.figure is pyplot.gcf()
    predicted = estimator.predict(X)[:, 1]
    assert_allclose(ax.lines[0].get_data(), [predicted, y["sales"] - predicted])


def test_the_drawn_roc_curve_and_matrix_match_scikit_learn(pyplot, cases):
    estimator, X, y = cases["binary"]
    area = auc(*figures.plot_roc(estimator, X, y).lines[0].get_data())
    assert area == pytest.approx(roc_auc_score(y, estimator.predict_proba(X)[:, 1]), abs=1e-3)

    estimator, X, y = cases["multilabel"]
    drawn = np.zeros((2, 2))
    for text in figures.plot_confusion(estimator, X, y, target=1).texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    assert_allclose(drawn, confusion_matrix(y.iloc[:, 1], estimator.predict(X)[:, 1]))


def test_samples_are_drawn_in_their_order(pyplot, cases):
    estimator, X, y = cases["several"]
    actual, predicted = figures.plot_samples(estimator, X, y, target="sales").lines
    assert_allclose(actual.get_data(), [np.arange(1, 201), y["sales"]])
    assert_allclose(predicted.get_ydata(), estimator.predict(X)[:, 1])

    estimator, X, y = cases["multiclass"]
    wrong = figures.plot_samples(estimator, X, y).lines[-1].get_xdata()
    assert_allclose(wrong, np.flatnonzero(estimator.predict(X) != y) + 1)


def test_a_surface_is_of_the_class_asked_for(pyplot, cases):
    estimator, X, _ = cases["multiclass"]
    ax = figures.plot_surface(estimator, X, 0, 1, target="_a")
    assert ax.figure.axes[-1].get_ylabel() == "chance of “_a”"
    heights = ax.collections[0].get_array()
    assert (heights[:, 0] > heights[:, -1] + 0.3).all()  # "_a" is the lowest grade


def test_a_flat_surface_can_be_drawn(cases):
    sweep = Sweep("x", np.arange(3.0), {})
    model = cases["regression"].estimator.model_
    for up in (sweep, sweep._replace(values=np.array(list("abc")))):
        ax = draw_surface(Surface(sweep, up, np.full((3, 3, 1), 7.0)), model, 0)
        ax.figure.savefig(io.StringIO(), format="svg")
        low, high = ax.figure.axes[-1].get_ylim()
        assert low <= 7 <= high


def test_a_wild_row_is_counted_and_does_not_squash_the_rest():
    predicted = np.linspace(0, 1, 5000)
    ax = draw_predictions("y", np.r_[1e6, predicted[1:]], predicted)
    assert ax.get_xlim()[1] < 2
    assert [text.get_text() for text in ax.texts] == ["1 row beyond the edges"]


def test_mistakes_are_refused_in_words_before_a_figure_opens(pyplot, cases):
    with pytest.raises(MelonError, match="for a classifier"):
        figures.plot_roc(*cases["regression"])
    with pytest.raises(MelonError, match="for a regressor"):
        figures.plot_residuals(*cases["binary"])
    with pytest.raises(MelonError, match="no target 'cost'"):
        figures.plot_predictions(*cases["several"], target="cost")
    with pytest.raises(MelonError, match="no column '9'"):
        figures.plot_response(*cases["binary"][:2], 9)
    with pytest.raises(MelonError, match="two different columns"):
        figures.plot_surface(*cases["binary"][:2], 0, "$x^$")
    with pytest.raises(MelonError, match="fitted with start='ga'"):
        figures.plot_search(cases["binary"].estimator)
    with pytest.raises(MelonError, match="already fitted"):
        figures.plot_training(MLPRegressor())
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("plot", [figures.plot_predictions, figures.plot_importance])
def test_training_rows_draw_a_warning(pyplot, plot):
    X = np.arange(20.0)[:, None]
    estimator = MLPRegressor(2, n_networks=1, max_iter=2).fit(X, X[:, 0])
    with pytest.warns(DataWarning, match="training rows") as caught:
        plot(estimator, X, X[:, 0])
    assert caught[0].filename == __file__
