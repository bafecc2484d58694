"""The one way to fit a machine, for the first time or again."""

import copy
import inspect
import threading
from contextlib import nullcontext
from typing import Any, Self

import numpy as np

from ..common import Array, changed_parameters, is_same_rows
from ..gram import KernelMatrix
from ..jit import clock
from ..tables import without_notices
from ._advice import warn_of_trouble
from ._binary_model import BinaryModel
from ._data import Data
from ._machines import has_own, holding, model_of, recipe_of, unfitted
from ._model import Model
from ._open_values import open_values
from ._recipe import Recipe
from ._solving import solve_all

_MERGE_FROM = 2000  # rows; on fewer, looking for duplicates costs more than it saves


class Refitter:
    """Fits machines on one data set. They share a kernel matrix, and each starts from the last.

    Parameters
    ----------
    data
        The rows. Those of weight zero are held out. Each fit encodes them, unless they are already.
    previous
        A model to start from, on the same row numbers.
    frozen
        Keep what `previous` took from its own data: the scaling, the open parameters and balanced
        class weights. `data` must be encoded as its own, and the rows that it knows unchanged.
    merge
        Solve duplicate rows as one.
    """

    def __init__(
        self, data: Data, previous: Model | None = None, *, frozen: bool = False, merge: bool = True
    ) -> None:
        self.data, self._previous = data, previous
        self._frozen, self._merge = previous if frozen else None, merge and not frozen
        self._whole: Refitter | None = None  # for a fold, the refitter of all the rows
        self._shared: tuple[Recipe, KernelMatrix] | None = None
        self._encoded: dict[tuple[str, bool], Data] = {}
        self._chosen: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._lock = threading.Lock()

    def fold(self, counts: Array) -> Self:
        """A refitter that trains on each row so many times, and shares this one's matrix."""
        data = self.data.reweighted(self.data.weights * counts)
        fold = type(self)(data, self._previous, frozen=self._frozen is not None, merge=self._merge)
        fold._whole = self  # noqa: SLF001
        return fold

    def encoded(self, recipe: Recipe) -> Data:
        """The data as the recipe's kernel takes it."""
        key = recipe.missing, recipe.scale_target
        if key not in self._encoded:
            self._encoded[key] = recipe.encoded(self.data)
        return self._encoded[key]

    def chosen(self, recipe: Recipe) -> dict[str, Any]:
        """The values of the parameters that the recipe leaves open."""
        if self._frozen is not None:
            return {name: v for name, v in self._frozen.chosen.items() if name in recipe.open}
        key = recipe.missing, recipe.scale_target, recipe.open
        if key not in self._chosen:
            self._chosen[key] = open_values(recipe, self.encoded(recipe))
        return self._chosen[key]

    def matrix(self, recipe: Recipe) -> KernelMatrix:
        """The kernel matrix for a recipe. It is the last one, if that has the same values."""
        data, whole = self.encoded(recipe), self._whole
        if whole and data.X is whole.data.X and (self._frozen or not recipe.space_follows_weights):
            return whole.matrix(recipe)
        with self._lock:  # folds ask from several threads
            if self._shared is None or not _is_same_space(self._shared[0], recipe):
                space = self._frozen.space if self._frozen else None
                self._shared = recipe, recipe.matrix(data, space)
            return self._shared[1]

    def train(self, machine: Any, changed: Array | None = None) -> Model:
        """The model that the toolbox's own `fit` makes from the machine's parameters.

        If only some rows have `changed` since a frozen model, its other problems stay solved.
        """
        began, recipe = clock(), recipe_of(machine)
        data, chosen = self.encoded(recipe), self.chosen(recipe)
        recipe = recipe_of(machine, chosen) if chosen else recipe
        if self._whole is None:
            recipe.task.check_size(data, recipe.trainer.memory_mb)
        sets, classes, class_weights = recipe.task.training_sets(data, self._frozen, changed)
        matrix, previous = self.matrix(recipe), self._previous
        starts: list[BinaryModel | None] = [None] * len(sets)
        is_same_kernel = self._frozen is not None
        if previous is not None:
            starts = _counterparts(previous, recipe, classes)
            is_same_kernel = is_same_kernel or (
                previous.has_all_rows
                and previous.space.matches(matrix.space)
                and is_same_rows(previous.data.X, data.X)
            )
        merges = self._merge and len(data) >= _MERGE_FROM and not matrix.space.traits.is_matrix
        duplicates = data.duplicates() if merges else None
        parts = solve_all(
            recipe, matrix, sets, starts, is_same_kernel, duplicates, self._whole is not None
        )
        results = parts, clock() - began, classes, class_weights
        model = Model(unfitted(machine), data, matrix.space, *results, chosen=chosen)
        self._previous = model = recipe.task.calibrated(model, matrix, previous)
        return model

    def fit(self, machine: Any) -> Any:
        """A fitted copy of the machine. If a subclass has its own `fit`, that is called."""
        if not has_own(machine, "fit"):
            return holding(machine, self.train(machine))
        fresh, rows = copy.deepcopy(unfitted(machine)), self._training_rows(machine)
        weights = self.data.weights[rows]
        weighted = {} if (weights == 1).all() else {"sample_weight": weights}
        targets = [self.data.as_read.y[rows]] if recipe_of(machine).task.needs_y else []
        with without_notices() if self._whole else nullcontext():
            fresh.fit(
                self.rows_for(machine, rows), *targets, **weighted, **self._groups(machine, rows)
            )
        model_of(fresh)
        return fresh

    def fit_and_ask(self, machine: Any, method: str, rows: Array) -> tuple[Array, Model]:
        """What a method, such as "predict", of a fitted copy gives for some rows; and its model."""
        if has_own(machine, "fit", method):
            fitted = self.fit(machine)
            with without_notices():
                answer = getattr(fitted, method)(self.rows_for(fitted, rows))
            return np.asarray(answer), model_of(fitted)
        model = self.train(machine)
        return getattr(model.recipe.task, method)(model, model.data.X[rows]), model

    def _training_rows(self, machine: Any) -> Array:
        """What a subclass's own `fit` is given. It may not know that weight zero deletes a row."""
        weights = recipe_of(machine).task.training_weights(self.data)
        is_whole = self._whole is None and np.array_equal(weights, self.data.weights)
        return np.arange(len(self.data)) if is_whole else np.flatnonzero(weights)

    def _groups(self, machine: Any, rows: Array) -> dict[str, Array]:
        """The argument that gives a subclass's own `fit` the groups, if it needs them."""
        groups = self.data.group_numbers()
        if groups is None or not recipe_of(machine).task.has_inner_folds:
            return {}
        taken = inspect.signature(machine.fit).parameters.values()
        if not any(each.name == "groups" or each.kind == each.VAR_KEYWORD for each in taken):
            raise ValueError(
                f"{type(machine).__name__}.fit must take groups and pass them on, or the folds "
                "behind its probabilities or threshold would split them."
            )
        return {"groups": groups[rows]}

    def rows_for(self, machine: Any, rows: Array) -> Any:
        """Some rows, as the machine's public methods take them after this refitter's `fit`."""
        is_cut = has_own(machine, "fit") and recipe_of(machine).kernel_traits.is_matrix
        if is_cut and self.data.X.shape == (len(self.data),) * 2:
            return self.data.X[rows][:, self._training_rows(machine)]
        return self.data.as_given(rows)


def fitted_copy(machine: Any, data: Data) -> Any:
    """A copy of the machine, fitted as its `fit` would do it, with the same warnings."""
    fitted = Refitter(data).fit(machine)
    if not has_own(machine, "fit"):
        warn_of_trouble(model_of(fitted))
    return fitted


def as_trained(machine: Any, data: Data) -> tuple[Any, Data]:
    """The unfitted machine and the encoded rows, as they reach the toolbox's own training.

    A subclass's `fit` may transform the rows and store how, so it is called to find out.
    """
    if not has_own(machine, "fit"):
        return machine, recipe_of(machine).encoded(data)
    fitted = Refitter(data).fit(machine)
    return unfitted(fitted), model_of(fitted).data


def _counterparts(previous: Model, recipe: Recipe, classes: Array) -> list[BinaryModel | None]:
    """For each of a new model's problems, the previous one's part that is for the same classes."""
    task, old_task = recipe.task, previous.recipe.task
    if task.multiclass == old_task.multiclass and classes.tolist() == previous.classes.tolist():
        return list(previous.parts)
    earlier = dict(zip(old_task.keys(previous.classes), previous.parts))
    return [earlier.get(key) for key in task.keys(classes)]


def _is_same_space(one: Recipe, other: Recipe) -> bool:
    return one is other or (
        (one.scale, one.missing) == (other.scale, other.missing)
        and one.formulation.ignores_origin == other.formulation.ignores_origin
        and type(one.kernel) is type(other.kernel)
        and not changed_parameters(one.kernel, other.kernel)
    )
