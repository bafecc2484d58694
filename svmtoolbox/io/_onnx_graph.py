"""Writing an ONNX graph as ordinary arithmetic."""

from typing import Any

import numpy as np

from ..common import optional

_OPSET, _IR_VERSION = 17, 8  # onnxruntime has read these since 2022
_MOST_BYTES = 2**31 - 2**26  # an ONNX file is one protocol buffer, of under 2 GiB


class Graph:
    """Gathers nodes and constants. ``graph("Exp", x)`` adds a node, and returns its `Value`."""

    def __init__(self) -> None:
        self._onnx = optional("onnx", "onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._bytes = 0

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> "Value":
        """An input that is no `Value` becomes a constant."""
        names = [x.name if isinstance(x, Value) else self._constant(x) for x in inputs]
        result = Value(self, f"{operator}_{len(self._nodes)}")
        self._nodes.append(
            self._onnx.helper.make_node(operator, names, [result.name], **attributes)
        )
        return result

    def reserve(self, numbers: int) -> None:
        """Raise if so many more numbers would not fit."""
        if self._bytes + 8 * numbers > _MOST_BYTES:
            raise ValueError(
                "This machine's dense matrices pass ONNX's limit of 2 GiB. Export "
                "machine.strip(vectors=...) instead."
            )

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        self.reserve(array.size)
        self._bytes += array.nbytes
        array = array.astype(object) if array.dtype.kind in "UST" else array
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def model(self, rows: "Value", width: int, outputs: dict[str, "Value"]) -> Any:
        """The model from the float64 matrix `rows` to some named values."""
        onnx, helper = self._onnx, self._onnx.helper
        nodes = self._nodes + [
            helper.make_node("Identity", [v.name], [k]) for k, v in outputs.items()
        ]
        given = [helper.make_tensor_value_info(rows.name, onnx.TensorProto.DOUBLE, ["rows", width])]
        results = list(map(helper.make_empty_tensor_value_info, outputs))
        model = helper.make_model(
            helper.make_graph(nodes, "support vector machine", given, results, self._constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="svmtoolbox",
        )
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)  # it types the outputs


class Value:
    """A tensor in a graph. Numbers that meet it in arithmetic must have its type."""

    __array_ufunc__ = None

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> "Value":
        return self.apply("MatMul", other)

    def take(self, indices: Any, axis: int = 1) -> "Value":
        return self.apply("Gather", indices, axis=axis)

    def sum(self, axis: int = 1) -> "Value":
        """It keeps the axis."""
        return self.apply("ReduceSum", [axis])

    def where(self, chosen: Any, otherwise: Any) -> "Value":
        return self.apply("Where", chosen, otherwise)
