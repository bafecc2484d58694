"""A saved machine's training rows, and the kernel and scaling that they are seen through."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, check_choice, check_number
from ..data import holds_vectors
from ..fitting import Data, FitSettings
from ..gram import FeatureSpace, LandmarkSpace
from ..kernels import Kernel, completed
from ..kernels.engine import RowTransform, TrainingRows, takes_objects
from ._archive import Archive, blaming, require, require_names
from ._saved_columns import read_columns, read_names
from ._settings import decode, encode

#: The NumPy kinds that labels may have: booleans, numbers, text and dates.
LABEL_KINDS = "biufUSMm"

#: These hold vectors that no caller passed, as features. Other rows are stored as they were read.
ENCODED_SOURCES = "linear", "reduced"


def stored_labels(labels: Array) -> Array:
    """Objects become NumPy's text, each with a full stop, since that drops a trailing NUL."""
    if labels.dtype.kind not in "OT":
        return labels
    items = labels.tolist()
    return np.array([v + b"." if isinstance(v, bytes) else str.__add__(v, ".") for v in items])


def label_objects(archive: Archive, stored: Array, name: str) -> Array:
    """The reverse. Before format 3 there was no full stop."""
    items = stored.tolist()
    if archive.format < 3:
        return np.array(items, object)
    require(all(v[-1:] in (".", b".") for v in items), f"a label in {name!r} is cut short")
    return np.array([v[:-1] for v in items], object)


def data_arrays(data: Data) -> dict[str, Any]:
    return {"y": stored_labels(data.y), "sample_weight": data.weights} | _row_arrays("X", data.X)


def landmark_arrays(space: Any) -> dict[str, Any]:
    if not space.traits.has_landmarks:
        return {}
    figures = np.array([space.landmarks.shape[0], space.error])
    return {"approximation": figures} | _row_arrays("landmarks", space.landmarks)


def _row_arrays(name: str, X: Rows) -> dict[str, Any]:
    if X.dtype.kind != "f":  # strings, or a table of strings and numbers
        text = json.dumps(encode(X.tolist()))
        return {f"{name}_objects": np.frombuffer(text.encode(), np.uint8)}
    if sparse.issparse(X):
        return {f"{name}_data": X.data, f"{name}_indices": X.indices, f"{name}_indptr": X.indptr}
    return {name: X}


def read_data(archive: Archive, settings: FitSettings) -> Data:
    with blaming("shape"):
        n, width = archive.header["shape"]
        fewest = 0 if archive.header["source"] == "libsvm" else 1  # it may have no support vectors
        is_whole = type(n) is int and type(width) is int
        require(is_whole and n >= fewest and width >= 1, f"{n!r} by {width!r} is impossible")
    is_encoded = archive.header["source"] in ENCODED_SOURCES
    X = _read_rows(archive, "X", n, width, settings.missing != "refuse" and not is_encoded)
    weights = archive.finite("sample_weight", n)
    require(np.all(weights >= 0), "'sample_weight' holds a negative weight")
    y = _read_targets(archive, settings, n)
    schema, encoding = read_columns(archive, settings, X, is_encoded)
    width += (len(encoding.codes) + len(encoding.unused) - encoding.indicators) * is_encoded
    data = Data(X, y, weights, read_names(archive, settings, width), schema=schema)
    if "groups" in archive and archive.header["source"] == "fit":
        data = replace(data, groups=archive.array("groups", "U", n))
    if not is_encoded:
        return data.encoded(encoding)
    return data.of_features(X, y, encoding).reweighted(weights)


def _read_rows(archive: Archive, name: str, n: int, width: int, has_gaps: bool = False) -> Rows:
    def numbers(name: str, *shape: int | None) -> Array:
        if not has_gaps:
            return archive.finite(name, *shape)
        values = archive.array(name, "f", *shape)
        require(not np.isinf(values).any(), f"{name!r} holds infinity")
        return values

    if f"{name}_objects" in archive:
        with blaming(f"{name}_objects"):
            text = archive.array(f"{name}_objects", "u", None).tobytes()
            objects = np.array(decode(json.loads(text), archive.format), object)
            require(objects.shape in ((n, width), (n,) * (width == 1)), "it does not have 'shape'")
        return objects
    data, indices, indptr = (f"{name}_{part}" for part in ("data", "indices", "indptr"))
    if data not in archive:
        require(name in archive, f"the rows are missing: there is neither {name!r} nor {data!r}")
        return numbers(name, n, width)
    starts = archive.array(indptr, "i", n + 1)
    require(starts[0] == 0 and np.all(starts[:-1] <= starts[1:]), f"{indptr!r} must rise from 0")
    values, columns = numbers(data, None), archive.array(indices, "i", None)
    counts_agree = len(values) == len(columns) == starts[-1]
    require(counts_agree, f"{data!r}, {indices!r} and {indptr!r} differ on the number of entries")
    require(np.all((columns >= 0) & (columns < width)), f"{indices!r} holds a column outside X")
    X = sparse.csr_array((values, columns, starts), (n, width))
    require(X.has_canonical_format, f"{indices!r} must rise within each row")
    return X


def _read_targets(archive: Archive, settings: FitSettings, n: int) -> Array:
    is_classifier, is_text = settings.task.has_classes, archive.header["text_objects"]
    y = archive.array("y", LABEL_KINDS if is_classifier else "f", n)
    check_choice("'text_objects'", is_text, (True, False))
    require(not is_text or y.dtype.kind in "US", "'text_objects' is true, but 'y' is not text")
    if y.dtype.kind == "f":
        require(np.isfinite(y).all(), "'y' holds NaN or infinity")
    return label_objects(archive, y, "y") if is_text else y


def read_space(archive: Archive, settings: FitSettings, data: Data) -> FeatureSpace:
    with blaming("kernel"):
        kernel = _read_kernel(archive, settings.kernel, data)
    with blaming("layout"):
        layout = dict(archive.header["layout"])
        is_scaled = layout.pop("is_scaled") if settings.scale == "auto" else bool(settings.scale)
        check_choice("is_scaled", is_scaled, (True, False))
        require_names(layout, ("is_sparse", "nonzeros", "far"), "it")
        for name in "is_sparse", "far":
            check_choice(name, layout[name], (True, False))
        check_number("nonzeros", layout["nonzeros"], 0, data.X.shape[-1], closed="[]")
    has_own_rows = archive.header["source"] not in ENCODED_SOURCES or kernel.traits.has_landmarks
    centred = settings.formulation.ignores_origin and has_own_rows
    require(holds_vectors(data.X) or takes_objects(kernel.traits), "the kernel takes no objects")
    if kernel.traits.is_matrix:
        return FeatureSpace.of(kernel, _read_matrix_columns(archive, settings, data), centred)

    columns = None
    if archive.header["source"] == "libsvm" or ("columns" in archive and sparse.issparse(data.X)):
        columns = _read_columns(archive, None, data.X.shape[-1])
        require(np.isin(data.X.indices, columns).all(), "'columns' lacks one that the rows use")
    names = ["centre", "mean", "deviation"] if is_scaled else ["centre"]
    arrays: dict[str, Any] = {name: archive.finite(name, None) for name in names}
    size = data.X.shape[-1] * holds_vectors(data.X) if columns is None else len(columns) + 1
    for name, array in arrays.items():
        require(
            len(array) == size,
            f"{name!r} has {len(array)} entries, where 'shape' and any 'columns' call for {size}",
        )
    if is_scaled:
        require(arrays["deviation"].min() > 0, "'deviation' must be positive")
    space = FeatureSpace(kernel, RowTransform(columns, **arrays, **layout), centred)
    return _with_landmarks(archive, space, data) if space.traits.has_landmarks else space


def _with_landmarks(archive: Archive, space: Any, data: Data) -> FeatureSpace:
    count, error = archive.finite("approximation", 2).tolist()
    is_possible = count == int(count) and 1 <= count <= space.kernel.rank and 0 <= error <= 1
    require(is_possible, "'approximation' holds an impossible number")
    landmarks = _read_rows(archive, "landmarks", int(count), (*data.X.shape, 1)[1])
    return LandmarkSpace(space.kernel, space.transform, space.centred, landmarks, error)


def _read_kernel(archive: Archive, given: Kernel, data: Data) -> Kernel:
    """The kernel that was used. It is the one `given` to `fit`, with its defaults filled in."""
    kernel = decode(archive.header["kernel"], archive.format)
    require(type(kernel) is type(given), "its class is not that in 'machine_at_fit'")
    require(not kernel.traits.has_open_width, "gamma is missing")
    for name, number in given.get_params(deep=False).items():
        if isinstance(number, int | float):  # arrays and inner kernels can be edited after `fit`
            require(getattr(kernel, name) == number, f"{name} is not that in 'machine_at_fit'")
    return completed(kernel, TrainingRows(data.X, data.weights, RowTransform()))  # a check of it


def _read_columns(archive: Archive, count: int | None, width: int) -> Array:
    columns = archive.array("columns", "i", count)
    is_inside = np.all((columns >= 0) & (columns < width))
    require(is_inside and np.all(np.diff(columns) > 0), "'columns' must rise, and stay within X")
    return columns


def _read_matrix_columns(archive: Archive, settings: FitSettings, data: Data) -> RowTransform:
    """Each row's column in the kernel matrix, which is square until the machine is stripped."""
    n, width = data.X.shape
    require(n == width or archive.header["source"] in ("strip", "reduced"), "'shape' is not square")
    require(not settings.scale, "'machine_at_fit' has scale=True with a precomputed kernel")
    return RowTransform(_read_columns(archive, n, width), archive.array("centre", "f", 0))
