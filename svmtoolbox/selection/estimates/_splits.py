"""Dividing rows into folds."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._support import Array
from ...data import check_groups
from ...fitting import Data, whole_groups
from ...machines import Refitter


class FixedSplitter:
    """Gives the same splits each time, as a shuffling splitter with no seed would not."""

    def __init__(self, pairs: list[Any]) -> None:
        self._pairs = pairs

    def split(self, *data: Any) -> list[Any]:
        return self._pairs


def splits(folds: Any, seed: int, data: Data, stratified: bool, groups: Any) -> list[Any]:
    """The (train, test) rows that `CrossValidation`'s argument `folds` stands for."""
    groups = None if groups is None else check_groups(groups, len(data))
    if hasattr(folds, "split"):
        return list(folds.split(data.X, data.y, *([] if groups is None else [groups])))
    if not isinstance(folds, numbers.Real):
        if groups is not None:
            raise ValueError("folds lists its rows, so groups would be ignored. Leave one out.")
        return list(folds)
    count, rows = int(float(folds)), np.flatnonzero(data.weights)
    if count > len(rows):
        raise ValueError(f"folds={count} needs as many rows with weight, not {len(rows)}.")
    random = np.random.default_rng(int(seed))
    classes = data.labels()[1] if stratified else np.zeros(len(data), int)
    if groups is not None:
        fold_of = whole_groups(groups[rows], classes[rows], count, random)
        return [(rows[fold_of != k], rows[fold_of == k]) for k in range(count)]
    rows = random.permutation(rows)
    rows = rows[np.argsort(classes[rows], kind="stable")]
    return [(np.delete(rows, np.s_[k::count]), rows[k::count]) for k in range(count)]


def refitters(whole: Refitter, pairs: Iterable[Any]) -> list[tuple[Refitter, Array]]:
    """The refitter and the test rows of each split that tests some row with weight."""
    n, weights, folds = len(whole.data), whole.data.weights, []
    for split in pairs:
        try:
            train, test = (np.arange(n)[np.asarray(rows)] for rows in split)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"Each fold must be a pair (train, test) of row numbers below {n}: {error}"
            ) from None
        if not weights[train].any():
            raise ValueError("A fold has no training row with weight.")
        if weights[test].any():
            folds.append((whole.fold(np.bincount(train, minlength=n)), test[weights[test] > 0]))
    if not folds:
        raise ValueError("No fold has a test row with weight.")
    return folds
