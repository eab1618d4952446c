"""Every format chooses the class of least expected cost. Workbooks are in test_excel.py."""

import ctypes

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::melonnet.DataWarning")

COLUMNS = ["size", "dose", "grade"]
COSTS = {"binary": {False: 4}, "multiclass": {"好瓜": 5, "007": 0.5}, "one-hot": {"None": 6}}


@pytest.fixture(scope="module", params=COSTS)
def case(request, fit, table):
    """An estimator, its rows, and the positions of their classes by hand."""
    X, costs = table[COLUMNS], COSTS[request.param]
    estimator, y = fit(request.param, X, costs=costs, preprocess="standard")
    names = list(y) if y.ndim == 2 else estimator.classes_.tolist()
    probabilities = estimator.predict_proba(X)
    cheapest = (probabilities * [costs.get(name, 1) for name in names]).argmax(axis=1)
    assert 5 < (cheapest != probabilities.argmax(axis=1)).sum() < len(X)
    return estimator, X, cheapest


@pytest.mark.parametrize("suffix", [".py", ".onnx"])
def test_a_module_and_a_graph(case, export, suffix):
    estimator, X, cheapest = case
    predicted, reader = estimator.predict(X), export(estimator, suffix)
    positions = (
        predicted.argmax(1) if predicted.ndim == 2 else estimator.classes_.searchsorted(predicted)
    )
    assert positions.tolist() == cheapest.tolist()
    assert reader.labels(X).tolist() == predicted.tolist()
    assert reader.answers(X) == pytest.approx(estimator.predict_proba(X), abs=1e-4)


def test_the_equations_list_the_costs(case, export):
    estimator, *_ = case
    listed = export(estimator, ".md").tables["Outputs"][-1][1:]
    assert [float(cost) for _, cost in listed] == list(estimator.model_.target.costs)


@pytest.mark.slow
def test_c_classifies(case, export):
    estimator, X, cheapest = case
    reader = export(estimator, ".c")
    classify = reader.library[reader.function.__name__.replace("_predict", "_classify")]

    def position(size, dose, grade):
        return classify((ctypes.c_double * 2)(size, dose), (ctypes.c_char_p * 1)(grade.encode()))

    assert [position(*row) for row in X.itertuples(index=False)] == cheapest.tolist()
    assert position(np.inf, 0, "C") == -1
