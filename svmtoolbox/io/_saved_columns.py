"""A saved machine's columns: their names and categories, and how they become features."""

import json
import re
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from .._support import Array, Parameterised, Rows, dense_column
from ..data import (
    CategoryColumn,
    Column,
    Encoding,
    Fills,
    NumberColumn,
    Schema,
    TimeColumn,
    UnusedColumn,
)
from ..fitting import FitSettings
from ._archive import Archive, blaming, require, require_names
from ._settings import decode, encode

_UNITS = r"(datetime|timedelta)64\[(D|s|ms|us|ns)\]"
_KINDS: dict[str, type[Column]] = {
    "number": NumberColumn,
    "category": CategoryColumn,
    "time": TimeColumn,
    "unused": UnusedColumn,
}
_FIELD_TYPES: dict[str, dict[str, Any]] = {
    "number": {"marks": list},
    "category": {"values": list, "is_exact": bool, "digests": list},
    "time": {"kind": str, "unit": str, "format": str | None},
    "unused": {"reason": str},
}


def stored_names(names: Array | None) -> Any:
    try:
        return encode(names if names is None else names.tolist())
    except ValueError:
        raise ValueError(
            "save holds column names that are text, numbers, dates or tuples of those. Rename the "
            "columns, or use pickle."
        ) from None


def read_names(archive: Archive, settings: FitSettings, width: int) -> Array | None:
    with blaming("names"):
        names = decode(archive.header["names"], archive.format)
    if names is None:
        return None
    is_valid = isinstance(names, list) and all(map(_is_name, names))
    # In format 1, the columns that `add` gave a precomputed matrix have no names.
    is_partial = settings.kernel_traits.is_matrix and is_valid and str in map(type, names)
    fewest = 1 if is_partial else width
    require(is_valid and fewest <= len(names) <= width, f"'names' must list {width} column names")
    return np.fromiter(names, object, len(names))


def _is_name(name: Any) -> bool:
    return not isinstance(name, list | dict | np.ndarray | Parameterised)


def stored_schema(schema: Schema, encoding: Encoding) -> dict[str, Any]:
    """Each column that is more than numbers is [its number, its kind, that kind's fields], and each
    of categories also has [its number, the codes that have an indicator]."""
    kinds = {kind: name for name, kind in _KINDS.items()}
    columns = sorted(schema.columns.items())
    return {
        "columns": [[j, kinds[type(column)], asdict(column)] for j, column in columns],
        "codes": [[j, codes.tolist()] for j, codes in encoding.codes.items()],
        "gappy": encoding.gappy,
        "unseen": encoding.unseen,
        "latest": list(encoding.latest),
        "target": schema.target,
    }


def _from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    require_names(stored, ("categories", "units", "target"), "it")
    require(type(stored["categories"]) is type(stored["units"]) is list, "a list is missing")
    columns: list[tuple[int, Column]]
    columns = [(j, CategoryColumn(_categories(values))) for j, values, _ in stored["categories"]]
    columns += [(j, TimeColumn.counting(unit)) for j, unit in stored["units"]]
    require(len(dict(columns)) == len(columns), "a column is impossible")
    upgraded = stored_schema(Schema(dict(columns), stored["target"]), Encoding())
    upgraded["codes"] = [[j, codes] for j, _, codes in stored["categories"]]
    return dict(json.loads(json.dumps(upgraded)))


def encoding_arrays(encoding: Encoding) -> dict[str, Any]:
    fills = encoding.fills
    return {
        "fills": fills and fills.means,
        "fill_columns": fills and fills.columns,
        "target_scale": encoding.target and np.array(encoding.target),
    }


def read_columns(
    archive: Archive, settings: FitSettings, X: Rows, is_encoded: bool
) -> tuple[Schema, Encoding]:
    """Given the stored rows, which are as they were read unless they are encoded."""
    with blaming("schema"):
        stored = archive.header.get("schema", stored_schema(Schema(), Encoding()))
        stored = _from_format_2(stored) if archive.format == 2 else stored
        schema, encoding = _read_schema(stored, settings)
        others = len(encoding.codes) + len(encoding.unused)
        numeric = X.shape[-1] - (encoding.indicators if is_encoded else others)
        columns = [*schema.columns, *(encoding.gappy or ())]
        is_inside = all(type(j) is int and 0 <= j < numeric + others for j in columns)
        require(is_inside and numeric >= 0, "a column is impossible")
        for j, values in schema.categories.items() if not is_encoded else ():
            found = dense_column(X, j)
            require(np.isin(found[~np.isnan(found)], range(len(values))).all(), "X has other codes")
    for name, _ in settings.treatments or ():
        require(
            schema.columns and _is_name(name),
            "categorical or treat in 'machine_at_fit' does not agree with 'schema'",
        )
    has_fills = settings.missing != "refuse" and X.dtype != object
    fills = _read_fills(archive, numeric) if has_fills else None
    target = tuple(archive.finite("target_scale", 2).tolist()) if settings.scale_target else None
    require(target is None or target[1] > 0, "the deviation in 'target_scale' is not positive")
    return schema, replace(encoding, fills=fills, target=target)


def _read_schema(stored: dict[str, Any], settings: FitSettings) -> tuple[Schema, Encoding]:
    """All that the header says of the columns."""
    require_names(stored, ("columns", "codes", "gappy", "unseen", "latest", "target"), "it")
    require(isinstance(stored["target"], str | None), "the target's name is not text")
    require(type(stored["columns"]) is type(stored["codes"]) is list, "a list is missing")
    schema = Schema({j: _column(*rest) for j, *rest in stored["columns"]}, stored["target"])
    require(len(schema.columns) == len(stored["columns"]), "a column is impossible")
    require([j for j, _ in stored["codes"]] == list(schema.categories), "a column lacks its codes")
    codes = {j: _codes(listed, len(schema.categories[j])) for j, listed in stored["codes"]}
    gappy = stored["gappy"]
    if gappy is not None or settings.missing == "mark":
        numeric = set(gappy) - {*codes, *schema.unused}
        require(gappy == sorted(numeric), "the columns with gaps must rise, and hold numbers")
        gappy = tuple(gappy)
    unseen, allowed = stored["unseen"], (0, settings.task.unseen_category)
    require(type(unseen) is float and unseen in allowed, "'unseen' is wrong")
    unused, marks_gaps = tuple(schema.unused), settings.missing == "mark"
    encoding = Encoding(codes, unused=unused, gappy=gappy, marks_gaps=marks_gaps, unseen=unseen)
    return schema, replace(encoding, latest=_latest(stored["latest"], schema))


def _latest(stored: Any, schema: Schema) -> tuple[tuple[int, float], ...]:
    require(type(stored) is list, "a list is missing")
    for j, day in stored:
        is_day = type(day) is float and abs(day) < 1e15
        require(type(j) is int and j in schema.dates and is_day, "a latest date is impossible")
    return tuple(map(tuple, stored))


def _column(kind: str, fields: dict[str, Any]) -> Column:
    types = _FIELD_TYPES[kind]
    require_names(fields, types, f"a column of the kind {kind!r}")
    require(all(isinstance(fields[name], types[name]) for name in types), "a column is impossible")
    checked = {name: _categories(v) if type(v) is list else v for name, v in fields.items()}
    column = _KINDS[kind](**checked)
    is_known = kind != "time" or re.fullmatch(_UNITS, "{kind}[{unit}]".format(**fields))
    require(is_known, "a unit is unknown")
    digests = fields.get("digests", ())
    is_coded = all(type(k) is int and 0 <= k < len(fields["values"]) for k in digests)
    require(is_coded, "a digest is not among the categories")
    return column


def _read_fills(archive: Archive, numeric: int) -> Fills:
    means, columns = archive.finite("fills", None), None
    if "fill_columns" in archive:
        columns = archive.array("fill_columns", "i", None)
        is_rising = np.all(np.diff(columns, prepend=-1, append=numeric) > 0)
        require(is_rising, "'fill_columns' must rise, and stay within X")
    count = numeric if columns is None else len(columns)
    require(len(means) == count, f"'shape' and any 'fill_columns' call for {count} 'fills'")
    return Fills(means, columns)


def _categories(values: Any) -> tuple[Any, ...]:
    is_plain = type(values) is list and all(isinstance(v, str | int | float) for v in values)
    require(is_plain and len(set(values)) == len(values), "categories must be distinct values")
    return tuple(values)


def _codes(codes: Any, count: int) -> Array:
    is_valid = codes and all(type(code) is int and -1 <= code < count for code in codes)
    require(is_valid and codes == sorted(set(codes)), "the codes must rise, among the categories")
    return np.array(codes, np.int64)
