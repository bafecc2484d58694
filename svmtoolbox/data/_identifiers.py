"""Finding the columns that say nothing about a new row: identifiers, indexes and empty ones.

Copies of a row count as one, and rows without weight as none, so that weights equal copies.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, dense_column, gap_counts

_FEW = 12  # a column with no more values than this is never taken for an identifier
_NEARLY_ALL = 0.9  # the share of rows with a value of their own. Real keys repeat now and then.

# Values cannot tell a key from a year or a time step, since all count upwards. So names do.
_THINGS = (
    "row|line|record|entry|case|obs|observation|sample|serial|subject|patient|person|participant"
    "|respondent|student|employee|customer|client|user|member|passenger|account|order|invoice"
    "|item|product|ticket|transaction|policy"
)
_KEY = re.compile(
    rf"(.*_)?(id|uid|uuid|guid|key|idx|identifier)|id_.*|({_THINGS})_?(id|no|nr|num|number|code)?"
    r"|row_index|index|no|nr|s_no|sl_no|seqn"
)
_TIME = re.compile(
    r"(.*_)?(t|time|date|year|quarter|month|week|day|hour|period|step|frame|epoch)(_.*)?"
)
#: What pandas, polars and R call the index when they write it to a file or make it a column.
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|level_0|rownames|row\.names|\.\.\.1|")


def useless_columns(
    X: Rows, names: Array | None, text: Collection[int], targets: Array, weights: Array
) -> Iterator[tuple[int, str]]:
    """Each such column of X, and what it is. X is as read, with codes in the `text` columns."""
    rows = np.flatnonzero(weights)
    X, targets, weights = X if len(rows) == len(weights) else X[rows], targets[rows], weights[rows]
    gappy, counts = gap_counts(X)
    yield from ((j, "empty") for j in gappy[counts == len(rows)].tolist())

    @cache
    def row_keys() -> Array:
        return _keys(X) + np.unique(targets, return_inverse=True)[1] * np.sqrt(2)

    named = [] if names is None else [j for j, name in enumerate(names) if _suggests_key(name)]
    for j in sorted({*text, *named}):
        values = dense_column(X, j)
        present = ~np.isnan(values)
        count = _count(values[present])
        if count <= _FEW or np.any(values[present] % 1):
            continue
        if names is not None and j not in text and _INDEX.fullmatch(str(names[j])):
            yield j, "index"
        elif count >= _NEARLY_ALL * _count(row_keys()[present]):
            # Text that repeats only with its whole row is a category, if little else differs.
            is_single = j in named or count >= _NEARLY_ALL * weights[present].sum()
            if is_single or 2 * _count(_keys(X, without=j)[present]) >= count:
                yield j, "identifier"


def _suggests_key(name: Any) -> bool:
    if not isinstance(name, str):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name.replace("#", " no")).strip("_").lower()
    return bool(_INDEX.fullmatch(name) or (_KEY.fullmatch(words) and not _TIME.fullmatch(words)))


def _count(values: Array) -> int:
    return len(np.unique(values))


def _keys(X: Rows, without: int | None = None) -> Array:
    """A number for each row, which equal rows share and others very seldom do."""
    factors = np.where(np.arange(X.shape[1]) == without, 0, np.sin(np.arange(1.0, X.shape[1] + 1)))
    if sparse.issparse(X):
        tamed = sparse.csr_array((_tamed(X.data), X.indices, X.indptr), X.shape)
        return np.asarray(tamed @ factors)
    return np.asarray((_tamed(X) * factors).sum(axis=1))


def _tamed(values: Array) -> Array:
    """Values of one size, so that a large column does not round the others away."""
    return np.asarray(np.sin(np.nan_to_num(values, nan=np.sqrt(3))))
