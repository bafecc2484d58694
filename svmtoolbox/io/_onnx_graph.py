"""Writing an ONNX graph as ordinary arithmetic."""

from functools import partialmethod
from typing import Any

import numpy as np

from .._support import optional

_OPSET, _IR_VERSION = 17, 8  # onnxruntime has read these since 2022
_TEXT_OPSET, _TEXT_IR_VERSION = 20, 9  # and these, which can match text, since 2024
_OWN = "svm/"  # how the names inside a graph begin, so that none is a column's
_MOST_BYTES = 2**31 - 2**26  # an ONNX file is one protocol buffer, of under 2 GiB


class Graph:
    """Gathers nodes and constants. ``graph("Exp", x)`` adds a node, and returns its `Value`."""

    def __init__(self) -> None:
        self._onnx = optional("onnx", "onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: dict[str, Any] = {}
        self._bytes = 0

    def input(self, name: str, width: int | None = None, is_text: bool = False) -> "Value":
        """A column of float64 or of text; or, with a width, a float64 matrix."""
        if not name or name in self._inputs or name.startswith(_OWN):
            raise ValueError(f"ONNX cannot name an input {name!r}. Rename that column.")
        kind = self._onnx.TensorProto.STRING if is_text else self._onnx.TensorProto.DOUBLE
        shape = ["rows"] if width is None else ["rows", width]
        self._inputs[name] = self._onnx.helper.make_tensor_value_info(name, kind, shape)
        return Value(self, name)

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> "Value":
        """An input that is no `Value` becomes a constant."""
        names = [x.name if isinstance(x, Value) else self._constant(x) for x in inputs]
        result = Value(self, f"{_OWN}{operator}_{len(self._nodes)}")
        node = self._onnx.helper.make_node(operator, names, [result.name], **attributes)
        self._nodes.append(node)
        return result

    def reserve(self, numbers: int) -> None:
        """Raise if so many more numbers would not fit."""
        if self._bytes + 8 * numbers > _MOST_BYTES:
            raise ValueError(
                "This machine's dense matrices pass ONNX's limit of 2 GiB. Export "
                "machine.strip(vectors=...) instead."
            )

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"{_OWN}constant_{len(self._constants)}"
        self.reserve(array.size)
        self._bytes += array.nbytes
        array = array.astype(object) if array.dtype.kind in "UST" else array
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def model(self, outputs: dict[str, "Value"]) -> Any:
        """The model from its inputs to some named values."""
        for name in outputs.keys() & self._inputs.keys():
            raise ValueError(f"The column {name!r} has the name of an output. Rename it.")
        onnx, helper = self._onnx, self._onnx.helper
        renamings = [helper.make_node("Identity", [v.name], [k]) for k, v in outputs.items()]
        nodes = self._nodes + renamings
        given = list(self._inputs.values())
        has_text = any(node.op_type == "RegexFullMatch" for node in nodes)
        results = list(map(helper.make_empty_tensor_value_info, outputs))
        model = helper.make_model(
            helper.make_graph(nodes, "support vector machine", given, results, self._constants),
            opset_imports=[helper.make_opsetid("", _TEXT_OPSET if has_text else _OPSET)],
            ir_version=_TEXT_IR_VERSION if has_text else _IR_VERSION,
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

    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __mul__ = partialmethod(apply, "Mul")
    __truediv__ = partialmethod(apply, "Div")

    def __matmul__(self, other: Any) -> "Value":
        # onnxruntime folds a number that multiplies either side of a MatMul into it, as a float32.
        # It does not look past a change of sign.
        return self.apply("Neg").apply("MatMul", other).apply("Neg")

    def take(self, indices: Any, axis: int = 1) -> "Value":
        return self.apply("Gather", indices, axis=axis)

    def sum(self, axis: int = 1) -> "Value":
        """It keeps the axis."""
        return self.apply("ReduceSum", [axis])

    def where(self, chosen: Any, otherwise: Any) -> "Value":
        return self.apply("Where", chosen, otherwise)
