"""Reading a table as a matrix with the same columns: a category by its number, and a gap as NaN."""

import numbers
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..common import Array, Rows, check_rows, listed
from ..pickles import Storable
from ._frames import CATEGORIES, TIMES, Frame, frame_of, side_by_side
from ._names import column_names, column_number, listed_columns
from ._notices import notice

_NUMBERS = numbers.Real, Decimal, np.bool_


@dataclass(frozen=True, eq=False)
class Schema(Storable):
    """The columns that do not hold plain numbers, and the name of y.

    Attributes
    ----------
    categories
        By column, the values that have been met. A value's *code* is its place among them.
    units
        By column, what a date or a duration is counted in.
    target
        What the caller's table calls y, if it came from one.
    """

    categories: Mapping[int, tuple[Any, ...]] = field(default_factory=dict)
    units: Mapping[int, str] = field(default_factory=dict)
    target: str | None = None

    def read(self, X: Any, missing: str, copy: bool = False) -> tuple[Rows, Self]:
        """X as checked rows of codes and numbers, and the schema with any new categories added."""
        frame = frame_of(X) or (Frame(X) if self.categories else None)
        if frame is None:
            return check_rows(X, copy=copy, missing=missing, names=column_names(X)), self
        return self.read_frame(frame, missing, copy)

    def read_frame(self, frame: Frame, missing: str, copy: bool) -> tuple[Rows, Self]:
        kinds, categories, width = frame.kinds(), dict(self.categories), frame.shape[1]
        special = sorted(kinds.keys() | {j for j in categories if j < width})
        plain = sorted(set(range(width)) - set(special))
        for j in sorted(self.units.keys() & plain) if frame.takes_times else ():
            notice(
                f"At fit, {frame.label(j)} held {self.units[j]}. Now it holds numbers, which are "
                "taken as counts of that unit."
            )
        blocks = [frame.numbers(plain)]
        if blocks[0].dtype != np.float64 and plain:
            blocks = [check_rows(blocks[0], missing="keep", names=np.array(plain))]
        for j in special:
            if j in categories:
                values, categories[j] = _codes(frame, j, categories[j])
            elif kinds[j] == TIMES:
                values = _times(frame, j, self.units.get(j))
            else:
                values = _numbers(frame, j)
            blocks.append(values[:, None])
        X = side_by_side(blocks[not plain :], plain + special) if special else blocks[0]
        rows = check_rows(X, copy=copy, missing=missing, names=frame.names)
        return rows, replace(self, categories=categories)

    def shown(self, X: Rows) -> Rows:
        """Rows with each code replaced by its category, as `read` takes them."""
        if not self.categories:
            return X
        has_text = any(isinstance(v, str) for own in self.categories.values() for v in own)
        X = X.toarray() if sparse.issparse(X) else X
        shown = X.astype(object if has_text else float)
        for j, own in self.categories.items():
            codes = np.nan_to_num(X[:, j], nan=-1).astype(int)
            shown[:, j] = np.array([*own, np.nan], object)[codes]
        return shown


def read_training_rows(X: Any, categorical: Any, missing: str) -> tuple[Rows, Schema]:
    """A copy of X as `Schema.read` gives it, and the schema that its columns call for."""
    named = listed_columns(categorical)
    frame = frame_of(X) or (Frame(X) if named else None)
    if frame is None:
        return Schema().read(X, missing, copy=True)
    what, units = "categorical column", {}
    chosen = {column_number(each, frame.names, frame.shape[1], what) for each in named}
    _notice_doubtful_names(frame, named)
    for j, kind in frame.kinds().items():
        if j in chosen:
            continue
        if kind == TIMES:
            units[j] = _unit_to_fit(frame, j)
        elif _holds_categories(frame, j, kind):
            chosen.add(j)
    return Schema(dict.fromkeys(sorted(chosen), ()), units).read_frame(frame, missing, True)


def _notice_doubtful_names(frame: Frame, categorical: list[Any]) -> None:
    names = [] if frame.names is None else frame.names.tolist()
    for index in (name for name in names if str(name).startswith("__index_level_")):
        notice(
            f"Column {index!r} is a pandas index that Arrow has kept, and is used as a feature. "
            "Drop it, or convert the table with preserve_index=False."
        )
    for number in (each for each in categorical if isinstance(each, numbers.Integral)):
        if number in names and int(number) < len(names) and names[int(number)] != number:
            notice(
                f"categorical={number} means position {number}, which is the column named "
                f"{names[int(number)]!r}. Give the columns names that are text."
            )


def _holds_categories(frame: Frame, column: int, kind: str) -> bool:
    values = [value for value in frame.values(column) if value is not None]
    types, label = set(map(type, values)), frame.label(column)
    if all(issubclass(each, _NUMBERS) for each in types):
        if kind == CATEGORIES:
            notice(
                f"The categorical {label} holds numbers, and is used as one numeric feature. To "
                "give each value a feature of its own, name the column in categorical."
            )
        return False
    is_text = all(issubclass(each, str) for each in types)
    distinct = set(values) if is_text and kind != CATEGORIES else set()
    words = sorted(value for value in distinct if not _is_number(value))
    if len(distinct) - len(words) > max(2 * len(words), 4):
        such = f", apart from {listed(np.array(words, object))}" if words else ""
        notice(
            f"The text in {label} looks like numbers{such}, but is taken as categories. Convert "
            "the column to numbers, or name it in categorical."
        )
    return is_text or kind == CATEGORIES


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        return bool(np.isfinite(float(text.replace(",", ""))))
    return False


def _category(value: Any) -> Any:
    """Text or a number, which a file can hold."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float) else str(value)


def _codes(frame: Frame, column: int, known: tuple[Any, ...]) -> tuple[Array, tuple[Any, ...]]:
    """Each row's code, and the known categories followed by the new ones."""
    values = frame.values(column)
    found = {value: _category(value) for value in set(values) - {None}}
    new = sorted(set(found.values()) - set(known), key=lambda v: (isinstance(v, str), v))
    kinds = [{isinstance(value, str) for value in each} for each in (known, found.values())]
    if all(kinds) and kinds[0].isdisjoint(kinds[1]):
        then, now = ("text" if True in each else "numbers" for each in kinds)
        raise ValueError(f"At fit, {frame.label(column)} held {then}, but now it holds {now}.")
    places = {category: code for code, category in enumerate([*known, *new])}
    codes = {value: places[category] for value, category in found.items()} | {None: np.nan}
    return np.fromiter(map(codes.__getitem__, values), float, len(values)), (*known, *new)


def _numbers(frame: Frame, column: int) -> Array:
    """A column that is not declared as numbers, but must hold them."""
    values = np.fromiter((np.nan if v is None else v for v in frame.values(column)), object)
    names = None if frame.names is None else frame.names[[column]]
    return np.asarray(check_rows(values[:, None], missing="keep", names=names)[:, 0])


def _unit_to_fit(frame: Frame, column: int) -> str:
    unit, found = frame.unit(column), f"X has dates or durations in {frame.label(column)}"
    remedy = "Convert them to numbers that mean something, such as days since the first."
    if not frame.takes_times:
        raise ValueError(f"{found}. {remedy}")
    notice(f"{found}, which are used as plain counts ({unit}). {remedy}")
    return unit


def _times(frame: Frame, column: int, unit: str | None) -> Array:
    """Dates or durations, in the unit that `fit` had."""
    unit, found = unit or _unit_to_fit(frame, column), frame.unit(column)
    if unit.partition("[")[0] != found.partition("[")[0]:
        raise ValueError(f"At fit, {frame.label(column)} held {unit}, but now it holds {found}.")
    return frame.times(column, unit)
