"""The names of columns."""

import numbers
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from .._support import Array, listed


def column_names(X: Any) -> Array | None:
    """A table's column names, which need not be text. Arrow's `columns` are the data."""
    names = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ())
    return np.fromiter(names, object) if len(names) else None


def target_name(y: Any) -> str | None:
    """The name of a series, or of a table's one column, if that is text."""
    names = column_names(y)
    name = getattr(y, "name", None) if names is None else names[0]
    return name if isinstance(name, str) and name else None


def text_names(names: Array | None) -> Array | None:
    """The names, if they are all text."""
    return names if names is not None and all(isinstance(name, str) for name in names) else None


def column_number(column: Any, names: Array | None, width: int, what: str = "feature") -> int:
    """The place of a column that is given by name or number."""
    is_number = isinstance(column, numbers.Integral) and not isinstance(column, bool)
    if is_number and -width <= int(column) < width:
        return int(column) % width
    if names is not None and not isinstance(column, bool) and column in names.tolist():
        return int(names.tolist().index(column))
    known = "" if names is None else f", or one of {', '.join(map(repr, names[:20]))}"
    raise ValueError(f"There is no {what} {column!r}. Give a number below {width}{known}.")


def _text(name: Any) -> str:
    if isinstance(name, tuple):
        name = tuple(v.item() if isinstance(v, np.generic) else v for v in name)
    return str(name)


def places_by_name(
    names: Array | None, given: Array | None, unused: Collection[int] = ()
) -> dict[int, int] | None:
    """For each column that `fit` had and used, its place among the `given` names.

    None means that the columns are taken in order: the names are the same, or one side has none.
    """
    if names is None or given is None or names.tolist() == given.tolist():
        return None
    known, found = list(map(_text, names)), list(map(_text, given))  # as older files hold them
    if known == found:
        return None
    places = dict(zip(found, range(len(found))))
    needed = {j: name for j, name in enumerate(known) if j not in unused}
    missing = [name for name in needed.values() if name not in places]
    if not missing:
        counts = Counter(known) | Counter(found)
        for name in (name for name in needed.values() if counts[name] > 1):
            raise ValueError(f"Several columns are named {name!r}, so it cannot be found by name.")
        return {j: places[name] for j, name in needed.items()}
    unnamed = list(map(str, range(len(known))))  # pandas' names for an array's columns
    has_moved = any(places.get(name, j) != j for j, name in enumerate(known))
    if text_names(names) is None and unnamed in (known, found) and not has_moved:
        return None
    unknown = given[~np.isin(found, known)]
    others = f"; unknown: {listed(unknown)}" if len(unknown) else ""
    raise ValueError(
        f"X lacks columns that fit had (missing: {listed(np.array(missing))}{others})."
    )
