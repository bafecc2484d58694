"""Reading a table as a matrix with the same columns: a category by its number, and a gap as NaN."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._support import Array, Rows, dense, listed
from ..pickles import Storable
from ._columns import DATES, CategoryColumn, Column, NumberColumn, TimeColumn, UnusedColumn
from ._frames import Frame, as_table, frame_of, side_by_side, take_columns
from ._names import column_names, places_by_name
from ._validation import check_rows

GAP = -1  # the code of a missing category


@dataclass(frozen=True, eq=False)
class Schema(Storable):
    """How a table is read.

    Attributes
    ----------
    columns
        By number, those that do not simply hold numbers.
    target
        What the caller's table calls y, if it came from one.
    """

    columns: Mapping[int, Column] = field(default_factory=dict)
    target: str | None = None

    def _of_kind(self, kind: type) -> dict[int, Any]:
        return {j: column for j, column in sorted(self.columns.items()) if isinstance(column, kind)}

    @cached_property
    def categories(self) -> dict[int, tuple[Any, ...]]:
        """By column, the values that have been met."""
        return {j: column.values for j, column in self._of_kind(CategoryColumn).items()}

    @cached_property
    def unused(self) -> list[int]:
        return list(self._of_kind(UnusedColumn))

    @cached_property
    def dates(self) -> list[int]:
        """The columns that count days since 1970."""
        times = self._of_kind(TimeColumn).items()
        return [j for j, column in times if (column.kind, column.unit) == (DATES, "D")]

    def listed_categories(self, column: int, codes: Array, most: int = 8) -> str:
        """Some of a column's categories, as text."""
        known = self.categories[column]
        return listed(np.array(["(missing)" if k == GAP else repr(known[k]) for k in codes]), most)

    def read(self, X: Any, missing: str, names: Array | None = None) -> tuple[Rows, Self]:
        """X as checked rows of codes and numbers, and the schema with any new categories added.

        Given the `names` that the columns had at fit, it finds them in a table by those.
        """
        X = as_table(X, names)
        places = places_by_name(names, column_names(X), self.unused)
        if places is not None:
            X = take_columns(X, list(places.values()))
        frame = frame_of(X) or (Frame(X) if self.columns else None)
        if frame is None:
            return check_rows(X, missing=missing, names=column_names(X)), self
        rows, schema = self.read_frame(frame, None if places is None else list(places))
        names = frame.names if places is None else names
        return check_rows(rows, missing=missing, names=names), schema

    def read_frame(self, frame: Frame, numbers: list[int] | None = None) -> tuple[Rows, Self]:
        """As `read`, but unchecked. If the frame lacks unused columns, `numbers` lists the rest."""
        absent = [] if numbers is None else self.unused
        numbers = numbers or list(range(frame.shape[1]))
        columns, special = dict(self.columns), set(frame.kinds)
        special |= {place for place, j in enumerate(numbers) if j in columns}
        plain = sorted(set(range(len(numbers))) - special)
        blocks = [frame.numbers(plain)] if plain else []
        if plain and blocks[0].dtype != np.float64:
            blocks = [check_rows(blocks[0], missing="keep", names=np.array(plain))]
        if not (special or absent):
            return blocks[0], self
        for place in sorted(special):
            values, column = columns.get(numbers[place], NumberColumn()).read(frame, place)
            if numbers[place] in columns:
                columns[numbers[place]] = column
            blocks.append(values[:, None])
        blocks.append(np.zeros((frame.shape[0], len(absent))))
        order = [numbers[place] for place in plain + sorted(special)] + absent
        return side_by_side(blocks, order), replace(self, columns=columns)

    def with_times(self, shown: Array) -> Array:
        """What `shown` gives, with dates and durations in place of their counts."""
        times = self._of_kind(TimeColumn)
        shown = shown.astype(object) if times else shown
        for j, column in times.items():
            shown[:, j] = column.shown(shown[:, j].astype(float))
        return shown

    def shown(self, X: Rows) -> Rows:
        """Rows as `read` takes them: with categories for codes, and gaps in unused columns."""
        if not (self.categories or self.unused):
            return X
        has_text = any(isinstance(v, str) for values in self.categories.values() for v in values)
        X = dense(X)
        shown = X.astype(object if has_text else float)
        shown[:, self.unused] = np.nan
        for j, values in self.categories.items():
            codes = np.nan_to_num(X[:, j], nan=GAP).astype(int)
            shown[:, j] = np.array([*values, np.nan], object)[codes]
        return shown
