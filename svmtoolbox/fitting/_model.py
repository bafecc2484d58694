"""Everything that a fit produces, as one immutable record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._support import Array, Rows
from ..gram import Backend, FeatureSpace, Gram
from ..pickles import Storable
from ..solver import Solution, combined, worst_status
from ._binary_model import BinaryModel, TrainingSet
from ._data import Data
from ._expansion import Expansion
from ._settings import FitSettings
from ._stacked_models import rows_where
from ._tasks import Split, Task


def _empty() -> Array:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Model(Storable):
    """A machine swaps this in whole when a fit ends, so a failed fit changes nothing.

    It predicts f, as a regression does. `ClassModel` and `DetectionModel` predict labels.

    Attributes
    ----------
    settings
        What the machine's parameters said at `fit`.
    binary_models
        Its *parts*: one; or one per pair of classes in the order (0, 1), (0, 2), ...; or one per
        class.
    classes, class_weights
        In classification, the labels that have weight, and their factors on it.
    sigmoids
        With probabilities, each part's slope and intercept.
    source
        "fit"; or "strip" or "libsvm", if `data` holds the support vectors alone; or "linear", if it
        holds each part's w; or "reduced", if it holds other vectors, whose coefficients are no
        multipliers.
    file_order
        The order of the classes in a LIBSVM file, which its probabilities depend on.
    given
        What the caller passed to a subclass's own `fit`, which may have passed on something else.
    strip_error
        How far reducing the vectors has moved f, as a root mean square.
    threshold
        The f above which the second of two classes is predicted, if the machine sets one.
    """

    settings: FitSettings
    data: Data
    space: FeatureSpace
    binary_models: list[BinaryModel]
    seconds: float
    classes: Array = field(default_factory=_empty)
    class_weights: Array = field(default_factory=_empty)
    sigmoids: Array | None = None
    source: str = "fit"
    file_order: Array | None = None
    given: Data | None = None
    strip_error: float = 0.0
    threshold: float | None = None

    @property
    def task(self) -> Task:
        return self.settings.task

    @property
    def chosen(self) -> Mapping[str, Any]:
        return self.settings.chosen

    @property
    def split(self) -> Split:
        return Split(self.binary_models, self.classes, self.class_weights)

    @property
    def given_data(self) -> Data:
        """The training data as the machine's public `fit` and `predict` take it."""
        return self.data.as_read if self.given is None else self.given

    def _state(self) -> dict[str, Any]:
        """The settings may hold a user's formulation, so the machine makes them anew."""
        state = super()._state() | {"chosen": self.chosen}
        del state["settings"]
        return state

    def served_by(self, backend: Backend | None) -> "Model":
        """The same fit, which predicts and is edited on that backend."""
        if backend is self.settings.trainer.backend:
            return self
        other = self._elsewhere.get(backend)
        if other is None:
            settings = self.settings.with_trainer(backend=backend)
            self._elsewhere.clear()
            other = self._elsewhere[backend] = replace(self, settings=settings)
        return other

    @cached_property
    def _elsewhere(self) -> dict[Backend | None, "Model"]:
        return {}

    @property
    def has_all_rows(self) -> bool:
        return self.source == "fit"

    @property
    def is_imported(self) -> bool:
        """Whether it comes from a LIBSVM file, which holds neither C nor how training went."""
        return self.source == "libsvm"

    @property
    def has_bounds(self) -> bool:
        """Whether each vector's target and C_i are known, and so I and J."""
        return self.source in ("fit", "strip")

    @property
    def has_features(self) -> bool:
        return self.space.has_features(self.data.X)

    @property
    def scheme(self) -> str | None:
        """How three or more classes are told apart."""
        return self.task.multiclass if len(self.classes) > 2 else None

    @property
    def level(self) -> float | None:
        """The f above which the second label is predicted, if there is one such value.

        With probabilities and no threshold it is where they are equal, which need not be at zero.
        """
        if self.threshold is not None or len(self.binary_models) > 1:
            return self.threshold
        slope, intercept = (1.0, 0.0) if self.sigmoids is None else self.sigmoids[0]
        return float(0.0 - intercept / slope) if slope > 0 else None

    @property
    def status(self) -> str:
        """That of `solution`, which takes longer to put together."""
        return worst_status(part.status for part in self.binary_models)

    @cached_property
    def solution(self) -> Solution:
        solutions = [part.solution for part in self.binary_models]
        return solutions[0] if len(solutions) == 1 else combined(solutions, self.seconds)

    @cached_property
    def support(self) -> Array:
        return self._rows_where(lambda block: block.coefficients != 0)

    def free_and_bounded(self) -> tuple[Array, Array]:
        """`support`, split into I and J. A row at its bound in any part is in J."""
        bounded = self._rows_where(lambda block: np.abs(block.coefficients) >= block.bounds)
        return np.setdiff1d(self.support, bounded), bounded

    def _rows_where(self, holds: Callable[[Any], Array]) -> Array:
        """Those of which something holds in any part."""
        found = np.zeros(len(self.data), bool)
        for rows in rows_where(self.binary_models, holds):
            found[rows] = True
        return np.flatnonzero(found)

    @cached_property
    def expansion(self) -> Expansion:
        if self.has_all_rows and self.space.traits.has_landmarks:
            return self._on_landmarks().expansion
        is_large = self.has_all_rows and len(self.binary_models) == 1 and len(self.support) >= 2000
        if is_large and self.has_features:  # evaluate each duplicate once
            return self.stripped().expansion
        # One pass for all the pairs is quicker than one for each class, if the model is small.
        is_small = self.scheme != "dag" and len(self.support) * len(self.binary_models) < 1000
        paired = self.scheme in ("one-vs-one", "dag") and self.source != "reduced" and not is_small
        groups = np.searchsorted(self.classes, self.data.y[self.support]) if paired else None
        trainer = self.settings.trainer
        return Expansion(
            self.space.exact, self.data.X, self.support, self.binary_models, groups, trainer
        )

    def values(self, X: Rows, then: Callable[[Array], Array] = np.asarray) -> Array:
        """f on encoded rows, with a column for each part. `then` is applied a batch at a time."""
        expansion, settings = self.expansion, self.settings

        def of_batch(A: Any, count: int) -> Array:
            f = expansion.values(A, count)
            if settings.adjusts_f:
                diagonal = expansion.diagonal(A, count)
                f = np.column_stack([settings.formulation.f(each, diagonal) for each in f.T])
            return then(f)

        return expansion.over(X, of_batch)

    def predictions(self, f: Array) -> Array:
        """What `predict` returns, given f with a column for each binary model."""
        return self.data.encoding.in_callers_units(f[:, 0])

    def predict(self, X: Rows) -> Array:
        return self.predictions(self.values(X))

    def decisions(self, f: Array) -> Array:
        """What `decision_function` returns, given f likewise."""
        return f[:, 0]

    def decision_function(self, X: Rows) -> Array:
        return self.decisions(self.values(X))

    def slacks(self, f: Array) -> Array:
        """How far each training row, with this f, lies on the wrong side of its margin."""
        return np.maximum(np.abs(self.data.y - f) - self.binary_models[0].tube, 0.0)

    def margins(self, f: Array, classes: Array) -> Array:
        """The least y f(x) over the binary models, for rows of these class numbers. Or just f."""
        return f[:, 0]

    def facts(self) -> dict[str, Any]:
        """Lines for a summary."""
        is_shown = self.binary_models[0].tube > 0 and "epsilon" not in self.chosen
        return {"tube": self.binary_models[0].tube} if is_shown else {}

    def calibrated(self, gram: Gram, previous: "Model | None") -> "Model":
        """The model, with anything that is fitted after its dual problems."""
        return self

    @property
    def reads_stored_values(self) -> bool:
        """Whether that is the quicker way to f on training rows. It takes a call for each part."""
        return self.space.evaluator.is_dear and len(self.binary_models) <= 64

    def gram(self) -> Gram:
        """A new kernel matrix of its training rows."""
        return self.settings.gram(self.data, self.space)

    def values_within(self, gram: Gram, rows: Array) -> Array:
        """`values` on some rows of the matrix that it was trained with, which may store them."""
        if not self.reads_stored_values:
            return self.values(self.data.X[rows])
        columns = [part.expansion_at(gram, rows) for part in self.binary_models]
        if self.settings.adjusts_f:
            columns = [self.settings.formulation.f(f, gram.diagonal(rows)) for f in columns]
        return np.column_stack(columns)

    def own_values(self, part: BinaryModel) -> Array:
        """f on a part's own rows. What training left is used if it will do, to within tol."""
        if self.settings.adjusts_f or not self.has_bounds:
            return self.values(self.data.X[part.rows])[:, self.binary_models.index(part)]
        return part.outputs - part.offset

    def require_all_rows(self, purpose: str) -> None:
        if not self.has_all_rows:
            how = "comes from a LIBSVM file" if self.is_imported else "was stripped"
            raise ValueError(
                f"This machine {how}, so it holds only its support vectors, and {purpose} needs "
                "all the training rows. Use a machine that was fitted on them."
            )

    def stripped(self) -> Self:
        """The same decision functions, on the support vectors alone, with duplicates merged."""
        if self.source in ("linear", "reduced"):
            return self
        if self.space.traits.has_landmarks:
            return self._on_landmarks()
        support = self.support if len(self.support) else self.binary_models[0].rows[:1]
        data = self.data.without_groups().subset(support)
        leaders, owner = np.unique(data.duplicates(), return_inverse=True)
        numbers = np.full(len(self.data), -1)
        numbers[support] = owner
        return replace(
            self,
            data=data.subset(leaders).reweighted(np.bincount(owner, data.weights)),
            space=self.space.for_predicting_from(support[leaders], data.X),
            binary_models=[_renumbered(part, numbers) for part in self.binary_models],
            source="libsvm" if self.is_imported else "strip",
            given=None,
        )

    def _on_landmarks(self) -> Self:
        """The same functions, from the kernel's landmarks."""
        parts = []
        for part in self.binary_models:
            used = np.flatnonzero(part.coefficients) if part.coefficients.any() else [0]
            rows, coefficients = self.data.X[part.rows[used]], part.coefficients[None, used]
            X, (u,) = self.space.on_landmarks(rows, coefficients)
            parts.append(on_other_vectors(part, u))
        data = self.data.of_features(X, np.zeros(len(u)), self.data.encoding)
        return replace(
            self, data=data, binary_models=parts, source="reduced", given=None
        ).relabelled()

    def relabelled(self) -> Self:
        """Reduced vectors have no targets of their own, so they are given their predictions."""
        if self.source != "reduced" or not self.task.needs_y:
            return self
        y = self.data.encoding.targets(self.predict(self.data.X))
        return replace(self, data=self.data.of_features(self.data.X, y, self.data.encoding))


class DetectionModel(Model):
    """The prediction is +1 inside the region f >= 0, and -1 outside."""

    def predictions(self, f: Array) -> Array:
        return np.where(f[:, 0] >= 0, 1, -1)

    def slacks(self, f: Array) -> Array:
        return np.maximum(-f, 0.0)


def _renumbered(part: BinaryModel, numbers: Array) -> BinaryModel:
    """The part with row i now called numbers[i]. Rows numbered -1 go, and equal ones merge."""
    kept = np.flatnonzero(numbers[part.rows] >= 0)
    rows, first, owner = np.unique(numbers[part.rows[kept]], True, True)
    summed: dict[str, Any] = {
        name: np.bincount(owner, getattr(part, name)[kept], len(rows))
        for name in ("weights", "coefficients", "bounds")
    }
    shared = {name: getattr(part, name)[kept[first]] for name in ("targets", "outputs", "errors")}
    return replace(part, rows=rows, solution=_figures_of(part), **summed, **shared)


def on_other_vectors(
    part: BinaryModel, coefficients: Array, vectors: TrainingSet | None = None
) -> BinaryModel:
    """The part as a sum over rows that were not trained on: by default, over all that there are."""
    n = len(coefficients)
    vectors = vectors or TrainingSet(np.arange(n), np.zeros(n), np.ones(n))
    unknown: dict[str, Any] = dict.fromkeys(("bounds", "outputs", "errors"), np.full(n, np.nan))
    return replace(
        part, coefficients=coefficients, solution=_figures_of(part), **vars(vectors), **unknown
    )


def _figures_of(part: BinaryModel) -> Solution:
    """The part's solution, without the arrays that have an entry for each row."""
    return replace(part.solution, beta=_empty(), gradient=_empty(), gradient_errors=_empty())
