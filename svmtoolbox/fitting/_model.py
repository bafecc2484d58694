"""Everything that a fit produces, as one immutable record."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..common import Array, Rows
from ..gram import Backend
from ..kernels import FeatureSpace
from ..pickles import Storable
from ..trainers import Solution, combined
from ._binary_model import BinaryModel, TrainingSet
from ._data import Data
from ._expansion import Expansion
from ._recipe import Recipe
from ._small_problems import rows_where

if TYPE_CHECKING:
    from ._results import Fittable


def _empty() -> Array:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Model(Storable):
    """A machine swaps this in whole when a fit ends, so a failed fit changes nothing.

    Attributes
    ----------
    settings
        An unfitted copy of the machine, as it was at `fit`.
    parts
        One binary model; or one per pair of classes in the order (0, 1), (0, 2), ...; or one per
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
    chosen
        What the data gave to the parameters that `settings` leaves open.
    threshold
        The f above which the second of two classes is predicted, if the machine sets one.
    """

    settings: "Fittable"
    data: Data
    space: FeatureSpace
    parts: list[BinaryModel]
    seconds: float
    classes: Array = field(default_factory=_empty)
    class_weights: Array = field(default_factory=_empty)
    sigmoids: Array | None = None
    source: str = "fit"
    file_order: Array | None = None
    given: Data | None = None
    strip_error: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    threshold: float | None = None

    @cached_property
    def recipe(self) -> Recipe:
        return self.settings._recipe(self.chosen)  # noqa: SLF001

    def served_by(self, backend: Backend | None) -> "Model":
        """The same fit, which predicts and is edited on that backend."""
        if backend is getattr(self.settings.trainer, "backend", None):
            return self
        other = self._elsewhere.get(backend)
        if other is None:
            settings = copy.copy(self.settings)
            settings.trainer = copy.copy(self.recipe.trainer)
            settings.trainer.backend = backend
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
        return self.recipe.task.multiclass if len(self.classes) > 2 else None

    @property
    def level(self) -> float | None:
        """The f above which the second label is predicted, if there is one such value.

        With probabilities and no threshold it is where they are equal, which need not be at zero.
        """
        if self.threshold is not None or len(self.parts) > 1:
            return self.threshold
        slope, intercept = (1.0, 0.0) if self.sigmoids is None else self.sigmoids[0]
        return float(0.0 - intercept / slope) if slope > 0 else None

    @property
    def status(self) -> str:
        """That of `solution`, which takes longer to put together."""
        return next((part.status for part in self.parts if part.status != "converged"), "converged")

    @cached_property
    def solution(self) -> Solution:
        solutions = [part.solution for part in self.parts]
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
        for rows in rows_where(self.parts, holds):
            found[rows] = True
        return np.flatnonzero(found)

    @cached_property
    def expansion(self) -> Expansion:
        if self.has_all_rows and self.space.traits.has_landmarks:
            return self._on_landmarks().expansion
        is_large = self.has_all_rows and len(self.parts) == 1 and len(self.support) >= 2000
        if is_large and self.has_features:  # evaluate each duplicate once
            return self.stripped().expansion
        # One pass for all the pairs is quicker than one for each class, if the model is small.
        is_small = self.scheme != "dag" and len(self.support) * len(self.parts) < 1000
        paired = self.scheme in ("one-vs-one", "dag") and self.source != "reduced" and not is_small
        groups = np.searchsorted(self.classes, self.data.y[self.support]) if paired else None
        trainer = self.recipe.trainer
        return Expansion(self.space.exact, self.data.X, self.support, self.parts, groups, trainer)

    def values(self, X: Rows, then: Callable[[Array], Array] = np.asarray) -> Array:
        """f on encoded rows, with a column for each part. `then` is applied a batch at a time."""
        expansion, recipe = self.expansion, self.recipe

        def of_batch(A: Any, count: int) -> Array:
            f = expansion.values(A, count)
            if recipe.adjusts_f:
                diagonal = expansion.diagonal(A, count)
                f = np.column_stack([recipe.formulation.f(each, diagonal) for each in f.T])
            return then(f)

        return expansion.over(X, of_batch)

    def own_values(self, part: BinaryModel) -> Array:
        """f on a part's own rows. What training left is used if it will do, to within tol."""
        if self.recipe.adjusts_f or not self.has_bounds:
            return self.values(self.data.X[part.rows])[:, self.parts.index(part)]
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
        support = self.support if len(self.support) else self.parts[0].rows[:1]
        data = self.data.without_groups().subset(support)
        leaders, owner = np.unique(data.duplicates(), return_inverse=True)
        numbers = np.full(len(self.data), -1)
        numbers[support] = owner
        return replace(
            self,
            data=data.subset(leaders).reweighted(np.bincount(owner, data.weights)),
            space=self.space.for_predicting_from(support[leaders], data.X),
            parts=[_renumbered(part, numbers) for part in self.parts],
            source="libsvm" if self.is_imported else "strip",
            given=None,
        )

    def _on_landmarks(self) -> Self:
        """The same functions, from the kernel's landmarks."""
        parts = []
        for part in self.parts:
            used = np.flatnonzero(part.coefficients) if part.coefficients.any() else [0]
            rows, coefficients = self.data.X[part.rows[used]], part.coefficients[None, used]
            X, (u,) = self.space.on_landmarks(rows, coefficients)
            parts.append(on_other_vectors(part, u))
        data = self.data.of_features(X, np.zeros(len(u)), self.data.encoding)
        return replace(self, data=data, parts=parts, source="reduced", given=None).relabelled()

    def relabelled(self) -> Self:
        """Reduced vectors have no targets of their own, so they are given their predictions."""
        if self.source != "reduced" or not self.recipe.task.needs_y:
            return self
        y = self.data.encoding.targets(self.recipe.task.predict(self, self.data.X))
        return replace(self, data=self.data.of_features(self.data.X, y, self.data.encoding))

    def uncentred(self) -> Self:
        """The same functions in a space that is not centred.

        Release 1.0.0 centred the kernel of a one-class machine, whose f does not allow that.
        """
        space, parts = replace(self.space, centred=False), self.parts
        if self.space.evaluator.drops_terms:
            matrix = self.recipe.matrix(self.data, space)
            outputs = [part.expansion_at(matrix, part.rows) + part.offset for part in parts]
            parts = [replace(p, offset=p.b, outputs=own) for p, own in zip(parts, outputs)]
        return replace(self, space=space, parts=parts)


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
