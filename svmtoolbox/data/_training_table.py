"""Reading the table that `fit` is given, and deciding what each of its columns is taken as."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._support import MOST_DENSE, Array, Rows, listed
from ._columns import UnusedColumn
from ._frames import CATEGORIES, Frame, as_table, frame_of
from ._identifiers import useless_columns
from ._names import column_names, column_number
from ._recognition import recognised_column, stated_column
from ._schema import Schema
from ._validation import check_rows

_TREATMENTS = "number", "category", "date", "ignore"

#: A column's name or number, and how the caller says to take it.
Treatments = tuple[tuple[Any, str], ...]


def check_treatments(categorical: Any, treat: Any) -> Treatments | None:
    """What a machine's arguments of these names say, or None if neither is given."""
    if categorical is None and treat is None:
        return None
    if categorical is None or isinstance(categorical, str | numbers.Integral):
        categorical = [] if categorical is None else [categorical]
    if isinstance(categorical, Mapping) or not isinstance(categorical, Iterable):
        raise TypeError(f"categorical must list column names or numbers, not {categorical!r}.")
    if not isinstance(treat, Mapping | None):
        raise TypeError(f"treat must be a dict such as {{'id': 'ignore'}}, not {treat!r}.")
    for name, treatment in (treat or {}).items():
        if not (isinstance(treatment, str) and (treatment in _TREATMENTS or "%" in treatment)):
            raise ValueError(
                f"treat[{name!r}] must be one of {', '.join(map(repr, _TREATMENTS))}, or a "
                f"date's format such as '%d/%m/%Y', not {treatment!r}."
            )
    return (*((name, "category") for name in categorical), *(treat or {}).items())


class TrainingTable:
    """X, as `fit` is given it.

    Attributes
    ----------
    names, length
        The columns' names, or None; and the number of rows.
    """

    def __init__(self, X: Any, treatments: Treatments | None) -> None:
        X = as_table(X, None)
        self.names, self._stated = column_names(X), dict[int, str]()
        self._frame = frame = frame_of(X) or (Frame(X) if treatments else None)
        if frame is None:
            self._rows = check_rows(X, copy=True, missing="keep", names=self.names)
        self.length: int = (frame or self._rows).shape[0]
        width = (frame or self._rows).shape[1]
        if treatments and width > MOST_DENSE:
            raise ValueError(
                f"categorical and treat take up to {MOST_DENSE:,} columns, not {width:,}."
            )
        for name, treatment in treatments or ():
            j = column_number(name, self.names, width, "column")
            if self._stated.setdefault(j, treatment) != treatment:
                raise ValueError(f"Column {name!r} is to be {self._stated[j]!r} and {treatment!r}.")
            self._refuse_doubtful_number(name)

    def _refuse_doubtful_number(self, name: Any) -> None:
        names = [] if self.names is None else self.names.tolist()
        is_number = isinstance(name, numbers.Integral) and name in names
        if is_number and int(name) < len(names) and names[int(name)] != name:
            raise ValueError(
                f"{name} is a column's name, and the position of that named {names[int(name)]!r}. "
                "Give the columns names that are text."
            )

    def read(
        self, targets: Array, weights: Array, missing: str, keeps_all: bool
    ) -> tuple[Rows, Schema]:
        """A copy of the rows as `Schema.read` gives them, and the schema that they call for.

        Identifiers and empty columns are left out, unless it `keeps_all`.
        """
        frame, text = self._frame, list[int]()
        if frame is None:
            X, schema = self._rows, Schema()
        else:
            X, schema = self._schema(frame, np.flatnonzero(weights)).read_frame(frame)
            X = check_rows(X, copy=True, missing="keep", names=self.names)
            guessed = schema.categories.keys() - self._stated
            text = [j for j in guessed if frame.kind(j) != CATEGORIES]
        if not keeps_all and X.shape[1] <= MOST_DENSE:
            decided = {*self._stated, *schema.unused, *schema.dates, *schema.categories} - set(text)
            found = useless_columns(X, self.names, text, targets, weights)
            unused = {
                j: UnusedColumn(why) for j, why in found if j not in decided or why == "empty"
            }
            X = _cleared(X, list(unused))
            schema = replace(schema, columns={**schema.columns, **unused})
        if len(schema.unused) == X.shape[1]:
            names = range(X.shape[1]) if self.names is None else self.names
            each = [f"{names[j]!r} ({schema.columns[j].description()[0]})" for j in schema.unused]
            raise ValueError(
                f"Every column is left out: {listed(np.array(each))}. To use one, say what it is, "
                f"as in treat={{{names[0]!r}: 'number'}}."
            )
        if missing == "refuse":
            check_rows(X, names=self.names)
        return X, schema

    def _schema(self, frame: Frame, rows: Array) -> Schema:
        columns = {j: stated_column(frame, j, rows, how) for j, how in self._stated.items()}
        columns = {j: UnusedColumn("index") for j in frame.index_columns} | columns
        unknown = sorted(frame.kinds.keys() - columns.keys())
        return Schema(columns | {j: recognised_column(frame, j, rows) for j in unknown})


def _cleared(X: Rows, columns: list[int]) -> Rows:
    """X itself, with zeros in these columns."""
    if columns and sparse.issparse(X):
        X.data[np.isin(X.indices, columns)] = 0.0
        X.eliminate_zeros()
    elif columns:
        X[:, columns] = 0.0
    return X
