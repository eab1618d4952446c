"""A builder of ONNX graphs, which are written as nested calls."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Value = str  # the name of a tensor in the graph


class Graph:
    """An ONNX graph under construction. Identical constants and nodes are made only once."""

    def __init__(self) -> None:
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._made: dict[bytes, Value] = {}
        self._names: set[str] = set()
        self._serials = count()

    def input(self, name: str, dtype: DTypeLike, about: str) -> Value:
        """Declare an input with a value for each row. Do so first, while its name is free."""
        name = self._unique_name(name)
        self._inputs.append(_value_info(name, dtype, (), about))
        return name

    def output(self, name: str, value: Value, dtype: DTypeLike, shape: Sequence[int]) -> None:
        name = self._unique_name(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_value_info(name, dtype, shape, ""))

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float64) -> Value:
        tensor = numpy_helper.from_array(np.asarray(values, dtype))
        key = tensor.SerializeToString()
        if key not in self._made:
            tensor.name = self._made[key] = self._unique_name(f"constant_{next(self._serials)}")
            self._constants.append(tensor)
        return self._made[key]

    def __call__(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        node = helper.make_node(operator, inputs, [], **attributes)
        key = node.SerializeToString()
        if key not in self._made:
            self._made[key] = self._unique_name(f"{operator}_{next(self._serials)}")
            node.output.append(self._made[key])
            self._nodes.append(node)
        return self._made[key]

    def cast(self, value: Value, dtype: DTypeLike) -> Value:
        return self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, matrix: Value, columns: ArrayLike) -> Value:
        """Return `matrix[:, columns]`."""
        return self("Gather", matrix, self.constant(columns, np.int64), axis=1)

    def stack(self, vectors: Iterable[Value]) -> Value:
        """Return the matrix that has these vectors as its columns."""
        axis = self.constant([1], np.int64)
        return self("Concat", *(self("Unsqueeze", vector, axis) for vector in vectors), axis=1)

    def finish(self, name: str) -> GraphProto:
        return helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)

    def _unique_name(self, name: str) -> str:
        while not name or name in self._names:
            name += "_"
        self._names.add(name)
        return name


def _value_info(name: str, dtype: DTypeLike, shape: Sequence[int], about: str) -> ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *shape], about)
