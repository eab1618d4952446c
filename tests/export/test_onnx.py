import json
from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest

from melonnet import MLPClassifier


def test_inputs_and_metadata_describe_the_table(fit, export, table):
    reader = export(fit("multiclass")[0], ".onnx")
    inputs = reader.session.get_inputs()
    assert [each.name for each in inputs] == list(table)
    texts = [each.name for each in inputs if each.type != "tensor(double)"]
    assert texts == ["colour", "grade", "shop"]
    assert [each.name for each in reader.session.get_outputs()] == ["prediction", "probabilities"]
    assert reader.metadata["task"] == "multiclass"
    assert json.loads(reader.metadata["classes"]) == ["007", "None", "好瓜"]
    assert json.loads(reader.metadata["targets"]) == ["kind"]
    assert json.loads(reader.metadata["columns"])[4]["categories"] == ["AB", "C", "ab"]


@pytest.mark.parametrize(("column", "opset", "ir"), [("picked", 13, 7), ("colour", 20, 9)])
def test_asks_for_no_newer_runtime_than_it_needs(fit, export, table, column, opset, ir):
    proto = export(fit("binary", table[[column]])[0], ".onnx").proto
    assert [(each.domain, each.version) for each in proto.opset_import] == [("", opset)]
    assert proto.ir_version == ir


def test_a_column_keeps_its_name_when_the_graph_wants_it(fit, export, table):
    X = table[["size", "dose", "ripe"]].set_axis(["prediction", "constant_0", ""], axis=1)
    estimator = fit("regression", X)[0]
    reader = export(estimator, ".onnx")
    assert [each.name for each in reader.session.get_inputs()] == ["prediction", "constant_0", "_"]
    assert reader.session.get_outputs()[0].name == "prediction_"
    assert reader.answers(X) == pytest.approx(estimator.predict(X), abs=0.1)


def test_shared_features_are_computed_once(fit, export):
    model = fit("regression")[0].model_
    network = model.main_member.network
    twin = replace(model.main_member, network=network.with_params(network.params * 2))
    nodes = export(replace(model, members=(model.main_member, twin)), ".onnx").proto.graph.node
    operators = [node.op_type for node in nodes]
    assert (operators.count("IsNaN"), operators.count("MatMul")) == (1, 4)


@pytest.mark.parametrize(
    ("labels", "element"),
    [([3, 2**60 + 1], "INT64"), ([1.0, 2.0], "DOUBLE"), ([False, True], "BOOL")],
)
def test_labels_keep_their_type(export, labels, element):
    X = pd.DataFrame({"x": [0.0, 1.0] * 4})
    estimator = MLPClassifier((), n_networks=1, solver="lbfgs").fit(X, labels * 4)
    reader = export(estimator, ".onnx")
    declared = reader.proto.graph.output[0].type.tensor_type.elem_type
    assert onnx.TensorProto.DataType.Name(declared) == element
    assert reader.labels(X).tolist() == labels * 4


def test_a_gap_that_predict_would_refuse_gives_nan(fit, export, table):
    estimator = fit("regression", table[["dose"]], preprocess=None, activation="relu")[0]
    answers = export(estimator, ".onnx").answers(pd.DataFrame({"dose": [0, np.nan, np.inf]}))
    assert np.isnan(answers).tolist() == [False, True, True]


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("suffix", [".onnx", ".py"])
def test_one_row_or_none(fit, export, table, rows, suffix):
    reader = export(fit("multiclass")[0], suffix)
    assert reader.answers(table.head(rows)).shape == (rows, 3)
    assert reader.labels(table.head(rows)).shape == (rows,)
