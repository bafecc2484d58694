"""Checks that turn what users pass into plain arrays, or say what is wrong with it."""

import numbers
import re
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, blockwise, warn_of_reshaping

_PLAIN_TEXT = str, bytes, np.str_, np.bytes_  # which NumPy keeps, unless it ends in NUL


def _column_name(names: Any, column: int) -> str:
    return str(column) if names is None else repr(np.asarray(names, object)[column])


def _as_array(values: Any) -> Array:
    """np.asarray, with masked entries and pandas' missing values as NaN."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.nan, values.astype(object))
    array = np.asarray(values)
    if array.dtype == object and hasattr(values, "isna"):
        return np.where(np.asarray(values.isna()), np.nan, array)
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)  # NumPy would turn numbers among text into text
    return array


def _refuse_objects(array: Array, name: str, names: Any) -> None:
    """Raise at an entry that is no number. Text that reads as one is blamed last."""
    faults = (
        (index, value)
        for index, value in np.ndenumerate(array)
        if isinstance(value, str | bytes) or not (value is None or hasattr(value, "__float__"))
    )
    first = list(islice(faults, 1000))
    if not first:
        return
    index, value = min(first, key=lambda fault: not re.search("[^0-9eE.,+-]", str(fault[1])))
    where = f"column {_column_name(names, index[1])}" if array.ndim == 2 else "it"
    if not (isinstance(value, str | bytes) or hasattr(value, "isoformat")):
        raise TypeError(
            f"{name} must be numeric, but {where} holds a {type(value).__name__} in row "
            f"{index[0]}, and float()'s argument must be a string or a real number."
        )
    raise ValueError(
        f"{name} must be numeric, but {where} holds text or dates ({value!r} in row {index[0]}). "
        "Encode such values as numbers, or drop them."
        + " For categories, name the column in categorical at fit."
        * (name == "X")
    )


def _to_floats(array: Array, name: str, names: Any, copy: bool) -> Array:
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations: convert them to numbers first.")
    if array.dtype.kind not in "biuf":
        _refuse_objects(array, name, names)
    try:
        is_ready = array.dtype == np.float64 and array.flags.c_contiguous and not copy
        return array if is_ready else blockwise(np.asarray, array)
    except TypeError as error:
        raise TypeError(f"{name} must be numeric: {error}") from None


def _refuse_non_finite(value: float, name: str, where: str) -> None:
    what = "NaN (a missing value)" if np.isnan(value) else "infinity"
    option = ' missing="mean" does that.' * bool(name == "X" and np.isnan(value))
    raise ValueError(
        f"{name} holds {what} in {where}. Drop such rows, or fill the values in.{option}"
    )


def _is_refused(values: Array, missing: str) -> Array:
    return ~np.isfinite(values) if missing == "refuse" else np.isinf(values)


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be 2-dimensional, rows by features, but has shape {shape}. Reshape your "
            f"data: {name}.reshape(-1, 1) for one feature, {name}.reshape(1, -1) for one row."
        )
    for count, what in zip(shape, ("sample", "feature")):
        if count == 0:
            raise ValueError(
                f"{name} has 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )


def _check_sparse(X: Any, name: str, missing: str, names: Any) -> Any:
    _check_shape(X.shape, name)
    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if X.format == "coo":  # its duplicates would be summed in the caller's dtype, and may overflow
        X = sparse.coo_array((X.data.astype(np.float64), (X.row, X.col)), shape=X.shape)
    X = X.tocsr()
    parts = X.data.astype(np.float64), np.array(X.indices), np.array(X.indptr)
    rows = sparse.csr_array(parts, shape=X.shape)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    for k in np.flatnonzero(_is_refused(rows.data, missing))[:1]:
        row, column = np.searchsorted(rows.indptr, k, side="right") - 1, rows.indices[k]
        _refuse_non_finite(rows.data[k], name, f"row {row}, column {_column_name(names, column)}")
    return rows


def as_matrix(X: Any) -> Any:
    """X as rows by columns, of any type."""
    matrix = sparse.csr_array(X) if sparse.issparse(X) else _as_array(X)
    _check_shape(matrix.shape, "X")
    return matrix


def check_rows(
    X: Any,
    name: str = "X",
    *,
    objects: bool = False,
    copy: bool = False,
    missing: str = "refuse",
    names: Any = None,
) -> Rows:
    """X as finite float64 rows, dense or CSR.

    With `objects`, anything else passes as objects. NaN passes unless `missing` is "refuse".
    Messages call the columns by their `names`.
    """
    if sparse.issparse(X):
        return _check_sparse(X, name, missing, names)
    if X is None or isinstance(X, str | bytes | dict | set):
        raise TypeError(f"{name} must be an array of rows, not {type(X).__name__}.")
    try:
        array = _as_array(X)
    except ValueError:
        if not objects:
            raise ValueError(f"The rows of {name} differ in length.") from None
        return np.fromiter(X, dtype=object, count=len(X))
    if objects and array.ndim and len(array):
        numeric = array.dtype.kind in "biufc" or all(
            isinstance(value, numbers.Real) for value in array.flat
        )
        if array.ndim != 2 or not numeric:
            if isinstance(X, list | tuple):
                return np.fromiter(X, dtype=object, count=len(X))
            return array.astype(object) if array.dtype.kind in "US" else array.copy()
    _check_shape(array.shape, name)
    rows = _to_floats(array, name, names, copy)
    if not (np.isfinite(rows.min()) and np.isfinite(rows.max())):
        for row, column in np.argwhere(_is_refused(rows, missing))[:1]:
            where = f"row {row}, column {_column_name(names, column)}"
            _refuse_non_finite(rows[row, column], name, where)
    return rows


def holds_vectors(X: Rows) -> bool:
    """Whether checked rows are rows of numbers."""
    return bool(X.ndim == 2 and X.dtype == np.float64)


def _one_per_row(values: Any, name: str, n: int) -> Array:
    if sparse.issparse(values):
        raise TypeError(f"{name} must be a dense array, not a sparse one.")
    array = _as_array(values)
    if name == "y" and array.ndim == 2 and array.shape[1] == 1:
        warn_of_reshaping(
            "A column-vector y was passed when a 1d array was expected; it was flattened."
        )
        array = array[:, 0]
    if array.ndim != 1:
        hint = " Pass the column itself, and not its name." if isinstance(values, str) else ""
        raise ValueError(
            f"{name} must be a 1d array, one value per row, not of shape {array.shape}.{hint}"
        )
    if len(array) != n:
        raise ValueError(f"The lengths differ: X has {n} rows, but {name} has {len(array)}.")
    return array


def check_numbers(values: Any, name: str, n: int) -> Array:
    """One finite number per row, copied."""
    array = _to_floats(_one_per_row(values, name, n), name, None, copy=True)
    if not np.isfinite(array).all():
        row = int(np.argmin(np.isfinite(array)))
        _refuse_non_finite(array[row], name, f"row {row}")
    return array


def check_weights(sample_weight: Any, n: int) -> Array:
    """One non-negative weight per row, copied. A single number stands for all rows."""
    if sample_weight is None:
        return np.ones(n)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n, sample_weight)
    weights = check_numbers(sample_weight, "sample_weight", n)
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(
            f"sample_weight is negative in row {row} ({weights[row]:g}). Use 0 to leave a row out."
        )
    return weights


def check_groups(groups: Any, n: int) -> Array:
    """One name or number per row, none of them missing."""
    groups = _one_per_row(groups, "groups", n)
    for row, group in enumerate(groups.tolist()):
        if group is None or group != group:
            raise ValueError(f"groups has no value in row {row}. Give each row its group.")
    return groups


def refuse_merging(y: Any, floats: Array) -> None:
    """Raise if some of y's whole numbers have become one, as `floats`."""
    is_large = np.abs(floats).max(initial=0) >= 2**53
    if is_large and len(set(np.ravel(np.asarray(y, object)).tolist())) > len(set(floats.tolist())):
        raise ValueError(
            "y holds whole numbers too large for float64 to tell apart. Renumber them."
        )


def check_labels(y: Any, n: int) -> Array:
    """One class label per row, copied: all text, or all booleans or whole numbers."""
    labels = _one_per_row(y, "y", n)
    if labels.dtype == object:
        items = labels.tolist()
        is_text = [isinstance(item, str | bytes) for item in items]
        if all(is_text):
            is_plain = all(type(v) in _PLAIN_TEXT and v[-1:] not in ("\0", b"\0") for v in items)
            return np.array(items) if is_plain and isinstance(y, list | tuple) else labels.copy()
        for row, item in enumerate(items):
            if item is None or (isinstance(item, float) and np.isnan(item)):
                _refuse_non_finite(np.nan, "y", f"row {row}")
        labels = np.array(items)
        if labels.dtype == object and all(type(item) is int for item in items):  # beyond 64 bits
            labels = labels.astype(float)
        if any(is_text) or labels.dtype.kind not in "biuf":
            kinds = ", ".join(sorted({type(item).__name__ for item in items}))
            raise ValueError(f"Unknown label type: y holds {kinds}. Use all text or all numbers.")
    if labels.dtype.kind == "f":
        refuse_merging(y, labels)
    if labels.dtype.kind in "fc":
        fractional = check_numbers(labels, "y", n) % 1 != 0
        if fractional.any():
            row = int(np.argmax(fractional))
            raise ValueError(
                f"y holds continuous targets ({labels[row]:g} in row {row}): use regression "
                "(SupportVectorRegression), or pass the labels as strings."
            )
    return labels.copy()
