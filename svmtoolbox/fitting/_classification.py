"""The task of classification: labels, class weights, and the binary problems of many classes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import Array, check_choice, check_number, listed, warn
from ..data import check_labels
from . import _multiclass as multiclass
from ._binary_model import TrainingSet
from ._data import Data
from ._pairs import pairs_of_each_class
from ._tasks import Split, Task
from ._threshold import THRESHOLD_LOSSES, positive_place

MOST_CLASSES = 1000
_ENTRY_BYTES, _MACHINE_BYTES = 130, 700  # as measured, for a row in a binary machine, and for one
_FEW_CLASSES, _ALWAYS_ALLOWED_MB = 10, 64  # within either, that is too little to count


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """The targets are labels. Each dual problem tells two sets of them apart."""

    class_weight: Mapping[Any, float] | str | None = None
    multiclass: str = "one-vs-one"
    probability: bool | str = False
    threshold: float | str | None = None
    positive: Any = None

    estimator_type = "classifier"
    losses = "error", "balanced_error", "auc", "average_precision", "f1", "log_loss", "hinge"
    has_classes, is_regression = True, False

    def __post_init__(self) -> None:
        check_choice("multiclass", self.multiclass, multiclass.SCHEMES)
        check_choice("probability", self.probability, (True, False, "natural"))
        if isinstance(self.threshold, str):
            check_choice("threshold, if not a number,", self.threshold, THRESHOLD_LOSSES)
        elif self.threshold is not None:
            check_number("threshold", self.threshold, -np.inf)
        if self.positive is not None and self.threshold != "f1":
            raise ValueError('A machine uses positive only with threshold="f1".')
        given = self.class_weight
        if isinstance(given, str):
            check_choice("class_weight, if not a dict,", given, ["balanced"])
        elif not (given is None or isinstance(given, Mapping)):
            raise TypeError(f"class_weight must be a dict, 'balanced' or None, not {given!r}.")

    def check_targets(self, y: Any, n: int) -> Array:
        return check_labels(y, n)

    def question_targets(self, data: Data) -> None:
        counts = np.bincount(data.labels()[1])
        singles = int(np.count_nonzero(counts == 1))
        if data.y.dtype.kind in "iuf" and 20 < len(counts) <= min(10 * singles, MOST_CLASSES):
            warn(
                f"y is taken as {len(counts)} classes, of which {singles} have only one row. If it "
                "is a quantity, use SupportVectorRegression."
            )

    def training_sets(
        self, data: Data, frozen: Split | None = None, changed: Array | None = None
    ) -> Split:
        labels, codes = data.labels()
        totals = np.bincount(codes, data.weights, len(labels))
        factors = self._class_weights(labels, totals, frozen)
        present = np.flatnonzero(totals * factors)
        _check_classes(labels, present)
        if self.threshold is not None and len(present) > 2:
            raise ValueError(
                f"threshold parts two classes, but y holds {len(present)}. Use class_weight."
            )
        weights = data.weights if self.class_weight is None else data.weights * factors[codes]
        classes = labels[present]
        if frozen is None or changed is None or self.multiclass == "one-vs-rest":
            return Split(self.split(codes, present, weights), classes, factors[present])
        touched = np.flatnonzero(np.isin(present, codes[changed]))
        if 2 * len(touched) > len(present) or classes.tolist() != frozen.classes.tolist():
            return Split(self.split(codes, present, weights), classes, factors[present])
        sets: list[TrainingSet] = list(frozen.sets)
        for k in touched:
            renewed = _pairs(codes, present[k], np.delete(present, k), weights)
            for number, training in zip(pairs_of_each_class(len(present))[k].tolist(), renewed):
                sets[number] = training
        return Split(sets, classes, factors[present])

    def check_size(self, data: Data, memory_mb: float) -> None:
        """Each row has entries in a binary machine for each other class, or for each class."""
        count, rows = len(self.labels(data)), np.count_nonzero(data.weights)
        machines = count if self.multiclass == "one-vs-rest" else count * (count - 1) // 2
        needed = (_ENTRY_BYTES * rows * count + _MACHINE_BYTES * machines) / 2**20
        needed *= 2 if self.probability else 1  # a fold's machines stand beside them
        if _FEW_CLASSES < count <= MOST_CLASSES and needed > max(memory_mb, _ALWAYS_ALLOWED_MB):
            raise ValueError(
                f"{count} classes on {rows:,} rows need about {needed:,.0f} MiB for their "
                f"{machines:,} binary machines, beyond memory_mb={memory_mb:g}. Allow that with "
                f"trainer=Automatic(memory_mb={math.ceil(needed)}), or use fewer rows."
            )

    def implied_sets(self, data: Data, known: Split) -> Sequence[TrainingSet]:
        classes = known.classes
        codes = np.searchsorted(classes, data.y) % len(classes)
        weights = np.where(classes[codes] == data.y, data.weights * known.class_weights[codes], 0.0)
        return self.split(codes, np.arange(len(classes)), weights)

    def split(self, codes: Array, classes: Array, weights: Array) -> list[TrainingSet]:
        """A training set for each pair of some numbered classes, or for each against the rest."""
        if len(classes) > 2 and self.multiclass != "one-vs-rest":
            pairs = (
                _pairs(codes, c, classes[k + 1 :], weights) for k, c in enumerate(classes[:-1])
            )
            return list(itertools.chain.from_iterable(pairs))
        rows = np.flatnonzero(weights > 0)
        row_codes, shared = codes[rows], weights[rows]
        positives = classes[1:] if len(classes) == 2 else classes
        return [TrainingSet(rows, np.where(row_codes == c, 1.0, -1.0), shared) for c in positives]

    def _class_weights(self, labels: Array, totals: Array, frozen: Split | None) -> Array:
        """Each label's factor, given the labels' total sample weights."""
        given, present, names = self.class_weight, totals > 0, labels.tolist()
        if given is None:
            return np.ones(len(labels))
        if isinstance(given, str):
            factors = totals.sum() / present.sum() / np.where(present, totals, 1.0)
            held = dict(zip(frozen.classes.tolist(), frozen.class_weights)) if frozen else {}
            return np.array([held.get(*each) for each in zip(names, factors)])
        unknown = [label for label in given if label not in names]
        if unknown and frozen is None and any(label not in given for label in names):
            raise ValueError(
                f"class_weight names {unknown[0]!r}, which is not among the classes: "
                f"{listed(labels)}."
            )
        return np.array(
            [check_number(f"class_weight[{c!r}]", given.get(c, 1), closed="[") for c in names]
        )

    def keys(self, classes: Array) -> list[Any]:
        if self.multiclass == "one-vs-rest" and len(classes) > 2:
            return list(classes.tolist())
        return list(itertools.combinations(classes.tolist(), 2))

    def segments(self, data: Data) -> Array | None:
        labels, codes = data.labels()
        return codes if 2 < len(labels) <= 32 and self.multiclass != "one-vs-rest" else None

    def constant_prediction(self, data: Data) -> Array | None:
        labels = self.labels(data)
        return labels if len(labels) == 1 else None

    def labels(self, data: Data) -> Array:
        labels, codes = data.labels()
        return labels[np.flatnonzero(np.bincount(codes, data.weights))]

    def sought(self, data: Data, positive: Any) -> range:
        totals, positive = data.class_totals(), self.positive if positive is None else positive
        if positive is None and len(totals) != 2:
            return range(len(totals))
        place = positive_place(self.labels(data), totals, positive)
        return range(place, place + 1)

    def alpha(self, targets: Array, coefficients: Array) -> Array:
        return np.asarray(targets * coefficients + 0.0)

    def score(self, predicted: Array, y: Any, weights: Array) -> float:
        return float(np.average(predicted == check_labels(y, len(predicted)), weights=weights))


def _pairs(codes: Array, one: int, others: Array, weights: Array) -> list[TrainingSet]:
    """The training set of one class with each of some others. The later class has y = +1."""
    if len(others) <= 2:
        members = [np.flatnonzero(((codes == one) | (codes == c)) & (weights > 0)) for c in others]
        signs = (
            np.where(codes[rows] == max(one, c), 1.0, -1.0) for rows, c in zip(members, others)
        )
        return [TrainingSet(rows, y, weights[rows]) for rows, y in zip(members, signs)]
    bits, place = len(codes).bit_length(), np.full(codes.max() + 1, -1)
    place[others] = np.arange(len(others))
    place = np.where(weights > 0, place[codes], -1)
    mine = np.flatnonzero((codes == one) & (weights > 0))
    theirs = np.flatnonzero(place >= 0)
    keys = np.append(place[theirs] << bits | theirs, np.arange(len(others))[:, None] << bits | mine)
    keys.sort()
    pair, rows = keys >> bits, keys & (2**bits - 1)
    y, W = 2.0 * (codes[rows] == np.maximum(others, one)[pair]) - 1, weights[rows]
    edges = pair.searchsorted(np.arange(len(others) + 1)).tolist()
    return [TrainingSet(rows[i:j], y[i:j], W[i:j]) for i, j in itertools.pairwise(edges)]


def _check_classes(labels: Array, present: Array) -> None:
    if len(labels) == 1:
        raise ValueError(
            f"y holds only one class, {labels.tolist()[0]!r}, and a classifier needs two. To find "
            "unusual rows, use OneClassMachine."
        )
    if len(present) < 2:
        lost = np.delete(labels, present).tolist()[0]
        raise ValueError(
            f"Two classes must have weight, but class {lost!r} has zero total weight. Give some of "
            "its rows a positive weight."
        )
    if len(present) > MOST_CLASSES:
        raise ValueError(
            f"y holds {len(present)} classes, and the limit is {MOST_CLASSES}. If it is a "
            "quantity, use SupportVectorRegression."
        )
