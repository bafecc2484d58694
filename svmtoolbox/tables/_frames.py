"""Columns, read alike from pandas, polars and Arrow tables (through narwhals) and from arrays."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..common import Array, Rows, as_matrix, check_rows
from ._names import column_names

TIMES, CATEGORIES, OTHER = "times", "categories", "other"


def _wrapped(X: Any) -> Any:
    """X as a narwhals table whose columns are named by their numbers, or None if it is no table."""
    if hasattr(type(X), "collect"):
        raise TypeError("A lazy table has no rows yet. Pass X.collect().")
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
    """

    names: Array | None = None
    takes_times = False

    def __init__(self, X: Any) -> None:
        self._X = as_matrix(X)
        self.shape: tuple[int, int] = self._X.shape

    def label(self, column: int) -> str:
        return f"column {column if self.names is None else self.names[column]!r}"

    def kinds(self) -> dict[int, str]:
        """For each column that is not declared to hold numbers, what it is declared to hold."""
        return {}

    def numbers(self, columns: list[int]) -> Any:
        """Some of the other columns, as a matrix."""
        return self._X[:, columns]

    def values(self, column: int) -> list[Any]:
        """A column's entries, with None for a gap."""
        own = self._X[:, [column]]
        return _with_gaps((own.toarray() if sparse.issparse(own) else own)[:, 0].tolist())

    def unit(self, column: int) -> str:
        """What a column of `TIMES` counts, such as "datetime64[us]"."""
        raise NotImplementedError

    def times(self, column: int, unit: str) -> Array:
        """Such a column as a count of `unit`, with NaN for a gap."""
        raise NotImplementedError


def _with_gaps(values: list[Any]) -> list[Any]:
    return [None if isinstance(value, float) and value != value else value for value in values]


class TableFrame(Frame):
    """The columns of a table."""

    def __init__(self, X: Any, table: Any) -> None:
        self._table, self.names, self.shape = table, column_names(X), table.shape
        self.takes_times = table.implementation.is_polars()  # dates in other tables are refused

    @cached_property
    def _types(self) -> list[Any]:
        return list(self._table.schema.dtypes())

    @cached_property
    def _sparse(self) -> set[int]:
        """pandas' sparse columns that leave out zeros."""
        if all(kind.is_numeric() for kind in self._types):
            return set()
        native = getattr(self._table.to_native(), "dtypes", ())
        return {j for j, kind in enumerate(native) if getattr(kind, "fill_value", None) in (0,)}

    def kinds(self) -> dict[int, str]:
        import narwhals

        def kind_of(declared: Any) -> str:
            if declared.is_temporal():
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
        return np.asarray(table.select(narwhals.all().cast(narwhals.Float64)).to_numpy())

    def values(self, column: int) -> list[Any]:
        own = self._table[:, column]
        gaps = own.is_null().to_list()
        return _with_gaps([None if is_gap else v for v, is_gap in zip(own.to_list(), gaps)])

    def unit(self, column: int) -> str:
        import narwhals

        declared = self._types[column]
        if declared == narwhals.Time:
            return "time of day"
        kind = "timedelta64" if declared == narwhals.Duration else "datetime64"
        return f"{kind}[{getattr(declared, 'time_unit', 'D')}]"

    def times(self, column: int, unit: str) -> Array:
        import narwhals

        own = self._table[:, column]
        if unit == "time of day":
            return np.asarray(own.cast(narwhals.Int64).to_numpy(), np.float64)
        if getattr(self._types[column], "time_zone", None):
            own = own.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        moments = np.asarray(own.to_numpy(), self.unit(column))
        step = np.ones((), unit.replace("datetime", "timedelta"))
        return np.asarray((moments - np.zeros((), moments.dtype)) / step)


def frame_of(X: Any) -> Frame | None:
    """X, if it is a table of plain columns."""
    table = _wrapped(X)
    if table is None or any(kind.is_nested() for kind in table.schema.dtypes()):
        return None
    return TableFrame(X, table)


def side_by_side(blocks: list[Any], columns: list[int]) -> Rows:
    """Blocks of columns as one matrix, in the order of their numbers. It is sparse if one is."""
    order = np.argsort(columns)
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks)[:, order]
    joined = sparse.hstack([sparse.csr_array(block, dtype=float) for block in blocks], "csr")
    return check_rows(joined[:, order], missing="keep")
