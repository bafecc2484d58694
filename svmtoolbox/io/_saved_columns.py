"""A saved machine's columns: their names and categories, and how they become features."""

import numbers
import re
from typing import Any

import numpy as np
from scipy import sparse

from ..common import Array, Rows
from ..fitting import Recipe
from ..kernels import traits
from ..tables import Encoding, Schema, listed_columns
from ._archive import Archive, blaming, require, require_names

_UNITS = r"(datetime|timedelta)64\[(D|s|ms|us|ns)\]|time of day"


def stored_names(names: Array | None) -> list[Any] | None:
    """Whole numbers stay as they are, and any other name becomes text."""
    if names is None:
        return None
    return [int(name) if isinstance(name, numbers.Integral) else str(name) for name in names]


def read_names(names: Any, recipe: Recipe, width: int) -> Array | None:
    if names is None:
        return None
    is_valid = isinstance(names, list) and all(type(name) in (str, int) for name in names)
    # In format 1, the columns that `add` gave a precomputed matrix have no names.
    is_partial = traits(recipe.kernel).is_matrix and is_valid and str in map(type, names)
    fewest = 1 if is_partial else width
    require(is_valid and fewest <= len(names) <= width, f"'names' must list {width} column names")
    return np.array(names, object)


def stored_schema(schema: Schema, encoding: Encoding) -> dict[str, Any]:
    """Each column of categories is [its number, its values, the codes that have an indicator]."""
    categories = [[j, own, encoding.codes[j].tolist()] for j, own in schema.categories.items()]
    return {"categories": categories, "units": list(schema.units.items()), "target": schema.target}


def encoding_arrays(encoding: Encoding) -> dict[str, Any]:
    return {"fills": encoding.fills, "target_scale": encoding.target and np.array(encoding.target)}


def read_columns(
    archive: Archive, recipe: Recipe, X: Rows, is_encoded: bool
) -> tuple[Schema, Encoding]:
    """Given the stored rows, which are as they were read unless they are encoded."""
    with blaming("schema"):
        stored = archive.header.get("schema", stored_schema(Schema(), Encoding()))
        require_names(stored, ("categories", "units", "target"), "it")
        require(isinstance(stored["target"], str | None), "the target's name is not text")
        require(type(stored["categories"]) is type(stored["units"]) is list, "a list is missing")
        categories = {j: _categories(own) for j, own, _ in stored["categories"]}
        codes = {j: _codes(own, len(categories[j])) for j, _, own in stored["categories"]}
        units = dict(stored["units"])
        require(all(re.fullmatch(_UNITS, unit) for unit in units.values()), "a unit is unknown")
        numeric = X.shape[1] - (sum(map(len, codes.values())) if is_encoded else len(codes))
        columns = [*categories, *units]
        is_inside = all(type(j) is int and 0 <= j < numeric + len(codes) for j in columns)
        is_once = len(set(columns)) == len(stored["categories"]) + len(stored["units"])
        is_rising = list(codes) == sorted(codes)
        require(is_inside and is_once and is_rising and numeric >= 0, "a column is impossible")
        for j, own in categories.items() if not is_encoded else ():
            found = sparse.csr_array(X[:, [j]]).data
            require(np.isin(found[~np.isnan(found)], range(len(own))).all(), "X has other codes")
    for each in listed_columns(recipe.categorical):
        require(
            codes and type(each) in (str, int),
            "categorical in 'machine_at_fit' does not agree with 'schema'",
        )
    fills = archive.finite("fills", numeric) if recipe.missing == "mean" else None
    target = tuple(archive.finite("target_scale", 2).tolist()) if recipe.scale_target else None
    require(target is None or target[1] > 0, "the deviation in 'target_scale' is not positive")
    return Schema(categories, units, stored["target"]), Encoding(codes, fills, target)


def _categories(values: Any) -> tuple[Any, ...]:
    is_plain = type(values) is list and all(isinstance(v, str | int | float) for v in values)
    require(is_plain and len(set(values)) == len(values), "categories must be distinct values")
    return tuple(values)


def _codes(codes: Any, count: int) -> Array:
    is_valid = codes and all(type(code) is int and -1 <= code < count for code in codes)
    require(is_valid and codes == sorted(set(codes)), "the codes must rise, among the categories")
    return np.array(codes, np.int64)
