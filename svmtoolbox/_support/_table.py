"""A table of results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..pickles import Storable
from ._arrays import Array
from ._display import cell_text, html_row
from ._latex import escaped, figures, tabular
from ._parameters import check_count

_MOST_ROWS = 30

#: What a race knows of a cell beyond its value: the range of the repeats, the cost so far if the
#: run did not finish, and whether it is the best of its rivals.
REMARK = np.dtype([("spread", float), ("at_least", float), ("is_best", bool)])
_NO_REMARK = np.array((np.nan, np.nan, False), REMARK)


def _column(values: Sequence[Any] | Array) -> Array:
    if isinstance(values, np.ndarray):
        return values
    if all(isinstance(value, int | float | np.number | np.bool_) for value in values):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


class Table(Storable):
    """A table of results, such as a search's: named columns of equal length.

    ``table[name]`` is a column, ``table[[names]]`` is a table of those columns, ``table[k]`` is row
    k as a dict, and iterating gives the rows. `to_frame` converts it to a pandas DataFrame, and
    `to_latex` to LaTeX.

    Examples
    --------
    >>> from svmtoolbox import Table
    >>> Table({"C": [1, 10], "error": [0.25, 0.125]})[1]
    {'C': 10, 'error': 0.125}
    """

    # By column, in an `AnnotatedTable`: a `REMARK` for each cell, and a header in LaTeX.
    _remarks: Mapping[str, Array] = {}
    _headers: Mapping[str, str] = {}

    def __init__(self, columns: Mapping[str, Sequence[Any] | Array]) -> None:
        self._columns = {name: _column(values) for name, values in columns.items()}
        lengths = {name: len(column) for name, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"A table's columns must be equally long, not {lengths}.")

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __getitem__(self, key: str | int | list[str]) -> Any:
        if isinstance(key, list):
            columns = {name: self._named(name) for name in key}
            return AnnotatedTable(columns, self._remarks, self._headers)
        if isinstance(key, str):
            return self._named(key)
        return {name: column.item(key) for name, column in self._columns.items()}

    def _named(self, name: str) -> Array:
        if name not in self._columns:
            raise KeyError(f"The table has no column {name!r}. It has {self.columns}.")
        return self._columns[name]

    def _remarks_on(self, name: str) -> Array:
        return self._remarks.get(name, np.full(len(self), _NO_REMARK))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[k] for k in range(len(self)))

    def pivot(self, index: str, columns: str, values: str) -> "Table":
        """The column `values`, with a row for each value of `index` and a column for each of
        `columns`. Both keep their order, and a pair that has no row gives NaN.

        Examples
        --------
        >>> from svmtoolbox import Table
        >>> Table({"C": [1, 1, 9], "by": ["a", "b", "a"], "t": [3, 4, 5]}).pivot("C", "by", "t")
        C  a  b
        1  3  4
        9  5  -
        """
        keys = list(zip(self._named(index).tolist(), map(_name, self._named(columns).tolist())))
        rows, cells = {key: k for k, key in enumerate(keys)}, self._named(values).tolist()
        for k, key in enumerate(keys):
            if rows[key] != k:
                raise ValueError(f"Two rows have {index} {key[0]!r} and {columns} {key[1]}.")
            if key[1] == index:
                raise ValueError(f"The column {columns} holds {index!r}, the index's own name.")
        down, across = (list(dict.fromkeys(key[side] for key in keys)) for side in (0, 1))
        places = {name: [rows.get((each, name), -1) for each in down] for name in across}
        cells, remarks = [*cells, np.nan], np.append(self._remarks_on(values), _NO_REMARK)
        return AnnotatedTable(
            {index: down} | {name: [cells[k] for k in at] for name, at in places.items()},
            {name: remarks[at] for name, at in places.items()},
            {name: header for name, header in self._headers.items() if name == index},
        )

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame, for which pandas must be installed."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_latex(
        self, *, headers: Mapping[str, str] | None = None, digits: Any = 3, bold: bool = True
    ) -> str:
        """The table as a LaTeX ``tabular`` with booktabs rules. Text in it is escaped.

        A race's figures come with half their spread, and with ">" if the run did not finish.

        Parameters
        ----------
        headers
            Other headers for some columns, by name. They are LaTeX, such as "$C$", and are not
            escaped.
        digits
            The least number of significant digits, or a dict of that by column. A column's numbers
            all have the same number of decimals.
        bold
            Whether the best of a race's figures are in bold.
        """
        headers = headers or {}
        digits = digits if isinstance(digits, Mapping) else dict.fromkeys(self._columns, digits)
        for name in *headers, *digits:
            self._named(name)
        columns = []
        for name, column in self._columns.items():
            header = headers.get(name, self._headers.get(name))
            if column.dtype.kind in "iuf":
                count = check_count("digits", digits.get(name, 3))
                side, cells = "r", figures(column, self._remarks_on(name), count, bold)
            else:
                side, cells = "l", [escaped(cell_text(value)) for value in column]
            columns.append((side, escaped(name) if header is None else header, cells))
        return tabular(columns)

    def _cells(self) -> list[list[str]]:
        floors = {name: self._remarks_on(name)["at_least"] for name in self._columns}

        def row(k: int) -> list[str]:
            return [
                cell_text(column[k])
                if np.isnan(floors[name][k])
                else f">{cell_text(floors[name][k])}"
                for name, column in self._columns.items()
            ]

        if len(self) <= _MOST_ROWS:
            return [self.columns, *map(row, range(len(self)))]
        gap = ["..."] * len(self._columns)
        return [self.columns, *map(row, range(5)), gap, *map(row, range(-5, 0))]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

    def _repr_html_(self) -> str:
        header, *rows = self._cells()
        return f"<table>{html_row(header, 'th')}{''.join(map(html_row, rows))}</table>"


class AnnotatedTable(Table):
    """A table with remarks on its cells and headers for its columns, as a race's has."""

    def __init__(
        self, columns: Mapping[str, Any], remarks: Mapping[str, Array], headers: Mapping[str, str]
    ) -> None:
        super().__init__(columns)
        self._remarks, self._headers = remarks, headers


def _name(value: Any) -> str:
    """A value as a column's name: 10.0 gives "10"."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
