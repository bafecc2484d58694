"""The names of columns."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..common import Array, listed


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


def check_names(names: Array | None, given: Array | None) -> None:
    """Raise unless the `given` columns are those that `fit` had, or either has no names."""
    if names is None or given is None or names.tolist() == given.tolist():
        return
    known, found = list(map(str, names)), list(map(str, given))  # as a saved machine holds them
    places, unnamed = dict(zip(known, range(len(known)))), list(map(str, range(len(known))))
    has_moved = any(places.get(name, place) != place for place, name in enumerate(found))
    is_text = text_names(names) is not None
    if known == found or not (has_moved or is_text or unnamed not in (known, found)):
        return
    differences = {
        "missing": names[~np.isin(known, found)],
        "unknown": given[~np.isin(found, known)],
    }
    faults = [f"{what}: {listed(some)}" for what, some in differences.items() if len(some)]
    fault = "; ".join(faults) or f"their order must be {listed(names)}"
    remedy = " Pass X[machine.feature_names_in_]." * is_text
    raise ValueError(f"The columns of X differ from those at fit ({fault}).{remedy}")


def listed_columns(categorical: Any) -> list[Any]:
    """The names and numbers in the argument `categorical`."""
    if categorical is None or isinstance(categorical, str | numbers.Integral):
        return [] if categorical is None else [categorical]
    if isinstance(categorical, Mapping) or not isinstance(categorical, Iterable):
        raise TypeError(f"categorical must list column names or numbers, not {categorical!r}.")
    return list(categorical)
