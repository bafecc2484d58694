"""What the fitters of one search share."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from .._support import changed_parameters
from ..gram import Gram
from ._data import Data
from ._settings import FitSettings

_MOST_FOLDS = 12


class Kept:
    """It holds the latest matrices that store their values, as many as fit in half of `memory_mb`,
    and what has been worked out from the first few folds."""

    def __init__(self) -> None:
        self._entries: list[tuple[Data, FitSettings, Gram]] = []
        self._folds: list[tuple[Data, dict[Any, Any]]] = []
        self._lock = threading.Lock()

    def known_of(self, data: Data) -> dict[Any, Any]:
        """A dict that all fitters of these rows and weights share."""
        with self._lock:
            for other, known in self._folds:
                if _is_same_data(other, data):
                    return known
            known = {}
            if len(self._folds) < _MOST_FOLDS:
                self._folds.append((data, known))
            return known

    def gram(self, data: Data, settings: FitSettings, make: Callable[[], Gram]) -> Gram:
        """One that was kept for these rows and settings, or else a new one."""
        with self._lock:
            entries = self._entries if settings.trainer.backend is None else []
            for other_data, other, gram in entries:
                if _is_same_data(other_data, data) and is_same_space(other, settings):
                    return gram.view(settings.trainer.threads)
        gram = make()
        if not gram.stored_bytes:
            return gram
        with self._lock:
            entries = [(data, settings, gram), *self._entries]
            totals = np.cumsum([each.stored_bytes for *_, each in entries])
            self._entries = entries[
                : np.count_nonzero(totals <= settings.trainer.memory_mb * 2**19)
            ]
        return gram


def _is_same_data(one: Data, other: Data) -> bool:
    is_same = one.X is other.X and one.y is other.y and one.groups is other.groups
    return is_same and np.array_equal(one.weights, other.weights)


def is_same_space(one: FitSettings, other: FitSettings) -> bool:
    return one is other or (
        (one.scale, one.missing) == (other.scale, other.missing)
        and (one.parameters["scale"] == "auto") == (other.parameters["scale"] == "auto")
        and one.formulation.ignores_origin == other.formulation.ignores_origin
        and type(one.kernel) is type(other.kernel)
        and not changed_parameters(one.kernel, other.kernel)
    )
