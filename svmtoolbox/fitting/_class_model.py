"""A fitted classifier: from its binary models' f to labels, scores and probabilities."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from .._support import Array, Rows, listed
from ..gram import Gram
from . import _multiclass as multiclass
from ._binary_model import BinaryModel
from ._held_out import held_out_values
from ._model import DetectionModel, Model
from ._probability import couple, fit_sigmoids, logistic
from ._settings import FitSettings
from ._threshold import best_threshold, positive_place

_AT_ONCE = 2**14  # rows whose sigmoids are fitted together, which then stay in the cache
_RESULTS = [field.name for field in fields(Model) if field.name != "settings"]


class ClassModel(Model):
    """The prediction is one of `classes`."""

    def calibrated(self, gram: Gram, previous: Model | None) -> Model:
        task = self.task
        if not task.has_inner_folds:
            stated = task.threshold
            return self if stated is None else replace(self, threshold=float(stated))
        sigmoids: dict[int, Array] = {}  # by each part's id, since `add` keeps some parts
        if previous is not None and previous.sigmoids is not None and len(self.binary_models) > 1:
            sigmoids.update(zip(map(id, previous.binary_models), previous.sigmoids))
        new = [part for part in self.binary_models if id(part) not in sigmoids]
        model, values = self, held_out_values(self.settings, gram, new, self.data)
        if task.threshold is not None:
            model = replace(self, threshold=self._threshold(task.threshold, values[0]))
        if not task.probability:
            return model
        count = _AT_ONCE // max(map(len, values), default=1) + 1
        for first in range(0, len(new), count):
            at = slice(first, first + count)
            sigmoids.update(zip(map(id, new[at]), self._sigmoids(new[at], values[at])))
        in_order = [sigmoids[id(part)] for part in self.binary_models]
        return replace(model, sigmoids=np.array(in_order))

    def _sigmoids(self, parts: list[BinaryModel], held_out: list[Array]) -> Array:
        rivals = 1 if self.scheme == "one-vs-rest" else len(self.classes) - 1
        is_natural = self.task.probability == "natural"
        weights = [self.data.weights[part.rows] if is_natural else part.weights for part in parts]
        is_positive = np.concatenate([part.targets for part in parts]) > 0
        f, sizes = np.concatenate(held_out), np.array(list(map(len, held_out)))
        return fit_sigmoids(f, is_positive, np.concatenate(weights), sizes, rivals)

    def _threshold(self, rule: float | str, held_out: Array) -> float:
        """A loss counts the sample weights, and not the class weights."""
        if not isinstance(rule, str):
            return float(rule)
        (part,) = self.binary_models
        is_second, weights = part.targets > 0, self.data.weights[part.rows]
        positive = positive_place(self.classes, np.bincount(is_second, weights), self.task.positive)
        return best_threshold(held_out, is_second, weights, rule, positive)

    def slacks(self, f: Array) -> Array:
        negative, positive = (self.data.y == label for label in self.classes)
        return np.maximum(np.select([positive, negative], [1 - f, 1 + f]), 0.0)

    def margins(self, f: Array, classes: Array) -> Array:
        count = len(self.classes)
        if self.scheme == "one-vs-rest":
            return np.asarray(np.where(np.arange(count) == classes[:, None], f, -f).min(axis=1))
        return multiclass.least_margins(f, classes, count)

    def facts(self) -> dict[str, Any]:
        facts = {"classes": listed(self.classes)}
        if len(self.binary_models) > 1:
            facts["machines"] = f"{len(self.binary_models)}, {self.scheme}"
        if self.threshold is not None:
            rule = self.task.threshold
            why = f", chosen for {rule}" if isinstance(rule, str) else ""
            facts["predicts"] = f"{self.classes[1]} where f > {self.threshold:.4g}{why}"
        elif self.sigmoids is not None:
            facts["predicts"] = "the likeliest class" + " (as svm-predict -b 1)" * self.is_imported
        return facts

    def scores(self, f: Array) -> Array:
        """A column per class, from a column of f per binary model. The largest wins."""
        if self.threshold is not None:
            return np.hstack([self.threshold - f, f - self.threshold])
        if self.sigmoids is not None:
            return np.asarray(np.log(np.maximum(self.probabilities(f), 1e-300)))
        if self.file_order is not None:
            return multiclass.vote_as_libsvm(f, self.file_order)
        if len(self.classes) == 2:
            return np.hstack([-f, f])
        return multiclass.SCHEMES[str(self.task.multiclass)](f, len(self.classes))

    def probabilities(self, f: Array) -> Array:
        if self.sigmoids is None:
            raise AttributeError("predict_proba needs a machine fitted with probability=True.")
        z = f * self.sigmoids[:, 0]
        z += self.sigmoids[:, 1]
        if len(self.classes) == 2:
            return logistic(np.hstack([-z, z]))
        if self.task.multiclass == "one-vs-rest":
            p = np.maximum(logistic(z), 1e-300)
            return np.asarray(p / p.sum(axis=1, keepdims=True))
        return couple(logistic(z), len(self.classes), self.file_order)

    def scores_of_rows(self, X: Rows) -> Array:
        is_dag = self.scheme == "dag" and self.sigmoids is None
        if is_dag and len(self.expansion.terms) > 1 and not self.settings.adjusts_f:
            return self.expansion.over(X, partial(multiclass.descend_lazily, self.expansion))
        return self.values(X, self.scores)

    def decisions(self, f: Array) -> Array:
        return f[:, 0] if len(self.classes) == 2 else self.scores(f)

    def decision_function(self, X: Rows) -> Array:
        return self.values(X)[:, 0] if len(self.classes) == 2 else self.scores_of_rows(X)

    def predict_proba(self, X: Rows) -> Array:
        return self.values(X, self.probabilities)

    def predictions(self, f: Array) -> Array:
        return self.classes[self.scores(f).argmax(axis=1)]

    def predict(self, X: Rows) -> Array:
        is_by_sign = self.sigmoids is None and not self.threshold
        if not is_by_sign or self.scheme == "dag" or self.settings.adjusts_f:
            return self.classes[self.scores_of_rows(X).argmax(axis=1)]
        expansion, rule = self.expansion, self._winners
        return self.classes[expansion.over(X, lambda A, n: expansion.decide(A, n, rule))]

    def _winners(self, f: Array, error: float) -> tuple[Array, Array]:
        """Each row's class number, and whether it is the same for any f within `error`."""
        if len(self.classes) == 2 and self.file_order is None:
            return (f[:, 0] > 0).astype(int), np.abs(f[:, 0]) > error
        scores = self.scores(f)
        winners = scores.argmax(axis=1)
        if error == 0:
            return winners, np.ones(len(f), bool)
        if self.task.multiclass == "one-vs-rest":
            return winners, (scores >= scores.max(axis=1)[:, None] - 2 * error).sum(axis=1) == 1
        return winners, self.margins(f, winners) > error


def new_model(settings: FitSettings, **results: Any) -> Model:
    """The kind of `Model` that suits the settings' task."""
    task = settings.task
    kind = ClassModel if task.has_classes else Model if task.needs_y else DetectionModel
    return kind(settings, **results)


def with_settings(model: Model, settings: FitSettings) -> Model:
    """The same fit, under a copy of its settings, or under those that a pickle has left out."""
    return new_model(settings, **{name: getattr(model, name) for name in _RESULTS})
