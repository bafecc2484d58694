"""Columns, read alike from pandas, polars and Arrow tables (through narwhals) and from arrays."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, dense_column
from ._names import column_names
from ._validation import as_matrix, check_rows

TIMES, CATEGORIES, OTHER = "times", "categories", "other"


def _refuse_lazy(X: Any) -> None:
    if hasattr(type(X), "collect"):
        raise TypeError("A lazy table has no rows yet. Pass X.collect().")


def _wrapped(X: Any) -> Any:
    """X as a narwhals table whose columns are named by their numbers, or None if it is no table."""
    _refuse_lazy(X)
    if not hasattr(X, "columns"):
        return None
    import narwhals

    if hasattr(X, "set_axis"):  # pandas allows any names, and repeated ones
        X = X.set_axis(range(len(X.columns)), axis=1)
    table = narwhals.from_native(X, pass_through=True)
    if hasattr(type(X), "column_names") and table is X:  # an Arrow batch
        return narwhals.from_arrow(X, backend="pyarrow")
    return table if isinstance(table, narwhals.DataFrame) else None


def is_table(X: Any) -> bool:
    return _wrapped(X) is not None


def take_rows(table: Any, rows: Array) -> Any:
    """A copy of some rows of a table, in its own library."""
    return table.iloc[rows] if hasattr(table, "iloc") else _wrapped(table)[rows].to_native()


def take_columns(table: Any, places: list[int]) -> Any:
    """Some columns of a table, or of what `as_table` has made."""
    if isinstance(table, Records):
        return Records({table.columns[place]: table.values(place) for place in places})
    if hasattr(table, "iloc"):
        return table.iloc[:, places]
    return _wrapped(table)[:, places].to_native()


def as_table(X: Any, names: Array | None) -> Any:
    """X, with the forms that name their values made into `Records`: a dict that is one row or holds
    columns, a list of dicts, and a Series whose index has some of these column `names`."""
    _refuse_lazy(X)
    is_series = getattr(X, "ndim", None) == 1 and hasattr(X, "to_dict")
    if is_series and names is not None and X.index.isin(names).any():
        X = X.astype(object).where(X.notna(), None).to_dict()
    if isinstance(X, Mapping) and not sparse.issparse(X):
        if X and all(np.ndim(values) == 1 for values in X.values()):
            return Records(X)
        X = [X]
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        return Records({key: [row.get(key) for row in X] for key in keys})
    return X


def table_like(table: Any, X: Array) -> Any:
    """Other rows, as a table of the same library and with the same names."""
    if hasattr(table, "iloc"):
        return type(table)(X, columns=table.columns).infer_objects()
    import narwhals

    model = _wrapped(table)
    columns = {name: values.tolist() for name, values in zip(model.columns, X.T)}
    return narwhals.from_dict(columns, backend=model.implementation).to_native()


class Frame:
    """The columns of an array, dense or sparse.

    Attributes
    ----------
    names, shape
        The columns' names, or None; and the numbers of rows and columns.
    index_columns
        Those that are a pandas index which has come along.
    """

    names: Array | None = None
    index_columns: tuple[int, ...] = ()

    def __init__(self, X: Any) -> None:
        self._X = as_matrix(X)
        self.shape: tuple[int, int] = self._X.shape

    def label(self, column: int) -> str:
        return f"column {column if self.names is None else self.names[column]!r}"

    @cached_property
    def kinds(self) -> dict[int, str]:
        """For each column that is not declared to hold numbers, what it is declared to hold."""
        return {}

    def kind(self, column: int) -> str | None:
        return self.kinds.get(column)

    def numbers(self, columns: list[int]) -> Any:
        """Some of the other columns, as a matrix."""
        return self._X[:, columns]

    def values(self, column: int) -> list[Any]:
        """A column's entries, with None for a gap."""
        return _plain(dense_column(self._X, column).tolist(), self.label(column))

    def times(self, column: int) -> Array:
        """A column of `TIMES`, as NumPy's dates or durations."""
        raise NotImplementedError


def _plain(values: list[Any], label: str) -> list[Any]:
    """The values with None for each gap. It refuses those that hold several, such as lists."""
    for kind in set(map(type, values)):
        if not issubclass(kind, str | bytes) and hasattr(kind, "__len__"):
            raise TypeError(f"X must hold single values, but {label} holds a {kind.__name__}.")
    return [None if _is_missing(value) else value for value in values]


def _is_missing(value: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA will not say."""
    differs = value != value
    return differs is not False and differs is not np.False_


class Records(Frame):
    """Columns of Python values, by name."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        lengths = {name: len(values) for name, values in columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The columns of X differ in length: {lengths}.")
        arrays = [np.fromiter(values, object, len(values)) for values in columns.values()]
        super().__init__(np.column_stack(arrays) if arrays else np.zeros((1, 0)))
        self.columns = list(columns)
        self.names = column_names(self)
        self.kinds = dict.fromkeys(range(self.shape[1]), OTHER)


class TableFrame(Frame):
    """The columns of a table."""

    def __init__(self, X: Any, table: Any, types: list[Any]) -> None:
        self._table, self._types = table, types
        self.names, self.shape = column_names(X), table.shape
        self._values: tuple[int, list[Any]] = -1, []  # the last column that was asked for

    @cached_property
    def index_columns(self) -> tuple[int, ...]:  # type: ignore[override]
        schema = getattr(self._table.to_native(), "schema", None)
        known = (getattr(schema, "pandas_metadata", None) or {}).get("index_columns", [])
        names = enumerate(map(str, self._table.columns if self.names is None else self.names))
        return tuple(j for j, name in names if name in known or name.startswith("__index_level_"))

    @cached_property
    def _sparse(self) -> set[int]:
        """pandas' sparse columns that leave out zeros."""
        if all(kind.is_numeric() for kind in self._types):
            return set()
        native = getattr(self._table.to_native(), "dtypes", ())
        return {j for j, kind in enumerate(native) if getattr(kind, "fill_value", None) in (0,)}

    @cached_property
    def kinds(self) -> dict[int, str]:
        import narwhals

        def kind_of(declared: Any) -> str:
            if declared.is_temporal() and declared != narwhals.Time:
                return TIMES
            return CATEGORIES if declared in (narwhals.Categorical, narwhals.Enum) else OTHER

        return {
            j: kind_of(declared)
            for j, declared in enumerate(self._types)
            if not (declared.is_numeric() or declared == narwhals.Boolean or j in self._sparse)
        }

    def numbers(self, columns: list[int]) -> Any:
        compressed = [j for j in columns if j in self._sparse]
        if not compressed:
            return self._dense(columns)
        rest = [j for j in columns if j not in self._sparse]
        blocks = [self._table.to_native()[compressed].sparse.to_coo()]
        return side_by_side(blocks + [self._dense(rest)] * bool(rest), compressed + rest)

    def _dense(self, columns: list[int]) -> Array:
        import narwhals

        if not columns:
            return np.zeros((self.shape[0], 0))
        table = self._table if len(columns) == self.shape[1] else self._table[:, columns]
        if table.implementation.is_pandas():  # which casts a wide table far sooner by itself
            return np.asarray(table.to_native().to_numpy(np.float64, na_value=np.nan))
        if table.implementation.is_pyarrow():  # whose own cast refuses to round large integers
            floats = (each.cast("float64", safe=False) for each in table.to_native().columns)
            return np.column_stack([each.to_numpy() for each in floats])
        return np.asarray(table.select(narwhals.all().cast(narwhals.Float64)).to_numpy())

    def values(self, column: int) -> list[Any]:
        if self._values[0] != column:
            self._values = column, _plain(self._table[:, column].to_list(), self.label(column))
        return self._values[1]

    def times(self, column: int) -> Array:
        import narwhals

        series, declared = self._table[:, column], self._types[column]
        if getattr(declared, "time_zone", None):
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        kind = "timedelta64" if declared == narwhals.Duration else "datetime64"
        if series.implementation.is_pandas():  # whose Arrow columns give objects, with NA for a gap
            native = series.to_native().astype(f"{kind}[{getattr(declared, 'time_unit', 's')}]")
            series = narwhals.from_native(native, series_only=True)
        return np.asarray(series.to_numpy(), f"{kind}[{getattr(declared, 'time_unit', 'D')}]")


def frame_of(X: Any) -> Frame | None:
    """X, if it is a table of plain columns."""
    if isinstance(X, Records):
        return X
    if (table := _wrapped(X)) is None:
        return None
    types = list(table.schema.dtypes())
    return None if any(kind.is_nested() for kind in types) else TableFrame(X, table, types)


def side_by_side(blocks: list[Any], columns: list[int]) -> Rows:
    """Blocks of columns as one matrix, in the order of their numbers. It is sparse if one is."""
    order = np.argsort(columns)
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks).take(order, axis=1)
    joined = sparse.hstack([sparse.csr_array(block, dtype=float) for block in blocks], "csr")
    return check_rows(joined[:, order], missing="keep")
