"""The inner folds of a fit: f on each training row, from a machine that was trained without it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._support import Array, deviation
from ..gram import Gram
from ._batches import values_in_folds
from ._binary_model import BinaryModel
from ._data import Data
from ._settings import FitSettings
from ._solving import solve_all

_FOLDS = 5
_ADRIFT = 0.25  # deviations of f


def held_out_values(
    settings: FitSettings, gram: Gram, parts: Sequence[BinaryModel], data: Data
) -> list[Array]:
    """f on each part's rows, from a machine trained without that row's fold."""
    fold_of = _folds_of_groups(data)
    folds = [_folds(part, fold_of) for part in parts]
    if len(parts) > 1 and settings.formulation.is_row_wise and settings.trainer.largest_in_batch:
        values, is_found = values_in_folds(settings, gram, parts, folds, _FOLDS)
    else:
        values = [part.outputs - part.offset for part in parts]
        is_found = np.zeros((len(parts), _FOLDS), bool)
    for fold in range(_FOLDS):
        left = np.flatnonzero(~is_found[:, fold]).tolist()
        held = {k: folds[k] == fold for k in left if fold in folds[k]}
        others = _solved_without(settings, gram, [parts[k] for k in held], list(held.values()))
        for (k, gone), other in zip(held.items(), others):
            if other is None:
                values[k][gone] = (parts[k].outputs - parts[k].offset)[gone]
            else:
                values[k][gone] = other.expansion_at(gram, parts[k].rows[gone])
                if len(parts) == 1:
                    values[k][gone] = _aligned(values[k][gone], other, parts[k], ~gone)
    if settings.adjusts_f:
        return [settings.formulation.f(f, gram.diagonal(p.rows)) for f, p in zip(values, parts)]
    return values


def _aligned(f: Array, fold: BinaryModel, whole: BinaryModel, shared: Array) -> Array:
    """A fold's values of f, on the whole machine's level and scale if they have drifted from it.

    With a small C, b can move further between folds than f varies between rows. The two machines
    are compared on the rows that both were trained on.
    """
    pair = fold.outputs - fold.offset, (whole.outputs - whole.offset)[shared]
    level, wanted = (np.average(each, weights=fold.weights) for each in pair)
    spread, wanted_spread = (deviation(each, fold.weights) for each in pair)
    if abs(level - wanted) <= _ADRIFT * wanted_spread or spread == 0:
        return f
    return np.asarray(wanted + (f - level) * (wanted_spread / spread))


def _folds_of_groups(data: Data) -> Array | None:
    groups, rows = data.group_numbers(), np.flatnonzero(data.weights)
    if groups is None:
        return None
    fold_of, random = np.full(len(data), -1), np.random.default_rng(0)
    count = min(len(np.unique(groups[rows])), _FOLDS)
    fold_of[rows] = whole_groups(groups[rows], data.labels()[1][rows], count, random)
    return fold_of


def _folds(part: BinaryModel, fold_of: Array | None) -> Array:
    """Each row's fold, or -1 where holding that out would leave nothing of a class."""
    folds = np.empty(len(part.rows), int) if fold_of is None else fold_of[part.rows]
    for side in part.targets > 0, part.targets < 0:
        if fold_of is None:
            folds[side] = _shuffled_folds(np.count_nonzero(side))
        elif np.ptp(folds[side]) == 0:
            folds[folds == folds[side][0]] = -1
    return folds


@lru_cache(64)
def _shuffled_folds(count: int) -> Array | int:
    return np.random.default_rng(0).permutation(count) % _FOLDS if count > 1 else -1


def _solved_without(
    settings: FitSettings, gram: Gram, parts: list[BinaryModel], gone: list[Array]
) -> Sequence[BinaryModel | None]:
    """Each part, solved again without some rows, or None where nu does not suit the rest."""
    sets = [part.subset(~mask) for part, mask in zip(parts, gone)]
    try:
        return solve_all(settings, gram, sets, parts, True, None)
    except ValueError:
        if len(parts) == 1:
            return [None]
        return [_solved_without(settings, gram, [p], [mask])[0] for p, mask in zip(parts, gone)]


def whole_groups(groups: Array, classes: Array, count: int, random: Any) -> Array:
    """Each row's fold. From the largest down, a group joins the fold with least of its classes."""
    places: dict[Any, int] = {}
    owners = np.array([places.setdefault(group, len(places)) for group in groups.tolist()])
    if count > len(places):
        raise ValueError(f"folds={count} needs as many groups with weight, not {len(places)}.")
    shares = np.zeros((len(places), classes.max() + 1))  # of each class, in each group
    np.add.at(shares, (owners, classes), 1 / np.bincount(classes)[classes])
    order = random.permutation(len(places))
    held, fold_of = np.zeros((count, shares.shape[1])), np.empty(len(places), int)
    for group in order[np.argsort(-shares.sum(axis=1)[order], kind="stable")]:
        fold_of[group] = np.lexsort((held.sum(axis=1), (held * shares[group]).sum(axis=1)))[0]
        held[fold_of[group]] += shares[group]
    return fold_of[owners]
