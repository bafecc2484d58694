"""The one way to fit, for the first time or again."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self, TypeVar

from .._support import Array, is_same_rows
from .._support.jit import clock
from ..data import check_weights, holds_vectors
from ..gram import Gram
from ._binary_model import BinaryModel
from ._class_model import new_model
from ._data import Data
from ._kept import Kept, is_same_space
from ._model import Model
from ._open_values import open_values
from ._settings import FitSettings
from ._solving import solve_all

Result = TypeVar("Result")

_MERGE_FROM = 2000  # rows; on fewer, looking for duplicates costs more than it saves


class Fitter:
    """Fits models on one data set. They share a kernel matrix, and each starts from the last.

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
    kept
        What it shares with other fitters.
    whole
        For a fold, the fitter of all the rows.
    """

    def __init__(
        self,
        data: Data,
        previous: Model | None = None,
        *,
        frozen: bool = False,
        merge: bool = True,
        kept: Kept | None = None,
        whole: "Fitter | None" = None,
    ) -> None:
        self.data, self._previous, self._kept, self._whole = data, previous, kept, whole
        self._frozen, self._merge = previous if frozen else None, merge and not frozen
        self._last_gram: tuple[FitSettings, Gram] | None = None
        self._known = kept.known_of(data) if kept and not frozen else {}
        self._lock = threading.Lock()

    def fold(self, counts: Any) -> Self:
        """The same for a fold, which trains on each row so many times: 0 holds the row out.

        It shares these kernel values, unless it takes a scaling or a width from its own rows.
        """
        data = self.data.reweighted(self.data.weights * check_weights(counts, len(self.data)))
        is_frozen = self._frozen is not None
        return type(self)(
            data, self._previous, frozen=is_frozen, merge=self._merge, kept=self._kept, whole=self
        )

    def encoded(self, settings: FitSettings) -> Data:
        """The data as the kernel takes it."""
        takes_counts = settings.kernel_traits.rows == "counts"
        key = "encoded", settings.missing, settings.scale_target, settings.caps_dates, takes_counts
        return self._once(key, lambda: settings.encoded(self.data))

    def _once(self, key: tuple[Any, ...], work: Callable[[], Result]) -> Result:
        """What follows from the rows, their weights and the key is worked out just once."""
        known: dict[Any, Result] = self._known
        return known[key] if key in known else known.setdefault(key, work())

    def settle(self, settings_with: Callable[[Mapping[str, Any]], FitSettings]) -> FitSettings:
        """Settings with nothing left open, given a function from chosen values to settings."""
        settings = settings_with({})
        if not settings.open:
            return settings
        if self._frozen is not None:
            return settings_with(self._frozen.chosen)
        data = self.encoded(settings)
        key = "open", id(data), settings.open, settings.scale_target
        return settings_with(self._once(key, lambda: open_values(settings, data)))

    def gram(self, settings: FitSettings) -> Gram:
        """The kernel matrix. It is the last one, if that has the same values."""
        data, whole = self.encoded(settings), self._whole
        if (
            whole
            and data.X is whole.data.X
            and (self._frozen or not settings.space_follows_weights)
        ):
            return whole.gram(settings)
        with self._lock:  # folds ask from several threads
            if self._last_gram is None or not is_same_space(self._last_gram[0], settings):
                make = partial(self._new_gram, settings, data)
                gram = self._kept.gram(self.data, settings, make) if self._kept else make()
                self._last_gram = settings, gram
            return self._last_gram[1]

    def _new_gram(self, settings: FitSettings, data: Data) -> Gram:
        if self._frozen:
            return settings.gram(data, self._frozen.space)
        if settings.kernel_traits.is_matrix or not holds_vectors(data.X):
            return settings.gram(data)
        key = "transform", id(data), settings.scale, settings.kernel_traits._replace(gamma=None)
        transform = self._once(key, lambda: settings.transform(data))
        return settings.gram(data, settings.space(settings.kernel, data, transform))

    def train(self, settings: FitSettings, changed: Array | None = None) -> Model:
        """The model for settings that have been through `settle`.

        If only some rows have `changed` since a frozen model, its other problems stay solved.
        """
        began, data, task, previous = clock(), self.encoded(settings), settings.task, self._previous
        if self._whole is None:
            task.check_size(data, settings.trainer.memory_mb)
        sets, classes, class_weights = task.training_sets(
            data, None if self._frozen is None else self._frozen.split, changed
        )
        gram = self.gram(settings)
        starts: list[BinaryModel | None] = [None] * len(sets)
        is_same_kernel = self._frozen is not None
        if previous is not None:
            starts = _counterparts(previous, settings, classes)
            is_same_kernel = is_same_kernel or (
                previous.has_all_rows
                and previous.space.matches(gram.space)
                and is_same_rows(previous.data.X, data.X)
            )
        merges = self._merge and len(data) >= _MERGE_FROM and not gram.space.traits.is_matrix
        duplicates = data.duplicates() if merges else None
        parts = solve_all(
            settings, gram, sets, starts, is_same_kernel, duplicates, self._whole is not None
        )
        model = new_model(
            settings,
            data=data,
            space=gram.space,
            binary_models=parts,
            seconds=clock() - began,
            classes=classes,
            class_weights=class_weights,
        )
        self._previous = model = model.calibrated(gram, previous)
        return model


def _counterparts(
    previous: Model, settings: FitSettings, classes: Array
) -> list[BinaryModel | None]:
    """For each of a new model's problems, the previous one's part that is for the same classes."""
    task, old_task = settings.task, previous.task
    if task.multiclass == old_task.multiclass and classes.tolist() == previous.classes.tolist():
        return list(previous.binary_models)
    earlier = dict(zip(old_task.keys(previous.classes), previous.binary_models))
    return [earlier.get(key) for key in task.keys(classes)]
