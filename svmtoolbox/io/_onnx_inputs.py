"""An ONNX model's inputs, and how they become features, as in `Encoding.rows`."""

from typing import Any

import numpy as np

from ..data import GAP, NULLS, CategoryColumn, Encoding
from ..fitting import Data
from ._onnx_graph import Graph, Value


def features(graph: Graph, data: Data) -> Value:
    """Declare the inputs of a machine with this encoded data, and return their features.

    With categories there is an input for each column that is used. Otherwise there is one, "X".
    """
    read, encoding, width = data.as_read, data.encoding, data.as_read.X.shape[1]
    numeric = encoding.numeric_columns(width).tolist()
    if not encoding.codes:
        X = graph.input("X", width)
        X = X.take(numeric) if encoding.unused else X
        return _side_by_side(_numbers(X, numeric, encoding))
    names = [f"x{j}" for j in range(width)] if read.names is None else list(map(str, read.names))
    kinds: dict[int, Any] = {j: read.schema.columns[j] for j in encoding.codes}
    inputs = {
        j: graph.input(names[j], is_text=j in kinds and kinds[j].holds_text).apply("Unsqueeze", [1])
        for j in sorted([*numeric, *kinds])
    }
    columns = [inputs[j] for j in numeric]
    blocks = _numbers(_side_by_side(columns), numeric, encoding) if numeric else []
    indicators = [_indicators(inputs[j], kinds[j], j, encoding) for j in kinds]
    return _side_by_side(blocks[:1] + indicators + blocks[1:])


def _side_by_side(blocks: list[Value]) -> Value:
    return blocks[0].apply("Concat", *blocks[1:], axis=1)


def _numbers(X: Value, columns: list[int], encoding: Encoding) -> list[Value]:
    """These numeric columns with their gaps filled, and then any marks of where those were."""
    if encoding.latest:
        latest = np.array([dict(encoding.latest).get(j, np.inf) for j in columns])
        X = X.apply("Greater", latest).where(latest, X)
    if encoding.fills is None:
        return [X]
    is_there = X.apply("Equal", X)
    filled = is_there.where(X, encoding.fills.of(np.arange(len(columns))))
    marked = np.searchsorted(columns, encoding.marked)
    return [filled, is_there.where(0.0, 1.0).take(marked)] if len(marked) else [filled]


def _indicators(given: Value, column: CategoryColumn, j: int, encoding: Encoding) -> Value:
    codes = encoding.codes[j].tolist()
    if any(isinstance(value, int) and float(value) != value for value in column.values):
        raise ValueError(f"Column {j} has categories too large for float64. Make them text.")
    hot = _side_by_side([_is(given, column, code) for code in codes]).where(1.0, 0.0)
    otherwise, hidden = np.zeros(len(codes)), [c for c in codes if column.is_hidden(c)]
    if hidden and encoding.unseen:
        raise ValueError(
            "This stripped machine knows some categories only by their digests, so ONNX could not "
            "tell them from unusual ones. Export the machine as it was before strip."
        )
    # No support vector has a hidden category, so they are all alike to f.
    otherwise[codes.index(hidden[0]) if hidden else 0] = 1.0 if hidden else encoding.unseen
    return hot + (hot.sum() * -1.0 + 1.0) * otherwise if otherwise.any() else hot


def _is(given: Value, column: CategoryColumn, code: int) -> Value:
    """Whether each value is this category."""
    if not column.holds_text:
        if code == GAP:
            return given.apply("Equal", given).apply("Not")
        value = np.nan if column.is_hidden(code) else float(column.values[code])
        return given.apply("Equal", value)
    texts = ([""] if column.is_exact else sorted(NULLS)) if code == GAP else [column.values[code]]
    if not (code == GAP or column.is_exact):  # the pattern's own rule does not match "ß" with "SS"
        texts.append(str(texts[0]).casefold())
    pattern = "|".join(dict.fromkeys(_escaped(str(text)) for text in texts))
    if not column.is_exact:
        pattern = rf"[\s\pZ]*(?{'' if code == GAP else 'i'}:{pattern})[\s\pZ]*"
    is_it = given.apply("RegexFullMatch", pattern=pattern)
    if code == GAP or column.is_exact or str(texts[0]).lower() not in map(str.lower, NULLS):
        return is_it
    return is_it.apply("And", _is(given, column, GAP).apply("Not"))  # "NA" is not sodium's "Na"


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else rf"\x{{{ord(c):x}}}" for c in text)
