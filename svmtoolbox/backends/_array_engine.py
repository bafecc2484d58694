"""Kernel products on an array library's device, for `ArrayBackend`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, checkpoint
from ..data import holds_vectors
from ..gram import Arrays, Backend, Engine, FeatureSpace, RemoteGradient, Shard

_MOST_VALUES = 2**25  # in a tile. More would gain nothing, and keep Ctrl-C waiting.
_TILES_ALIVE = 6  # a kernel's formula holds up to so many at once


class ArrayEngine(Engine):
    """Sums a kernel's `ArrayForm` a tile at a time. Rows are sent once, then named by number."""

    def __init__(
        self, backend: Backend, space: FeatureSpace, arrays: Arrays, memory: float
    ) -> None:
        super().__init__(backend, space)
        dense = replace(space, transform=replace(space.transform, is_sparse=False))
        form = dense.evaluator.array_form()
        if form is None:
            raise ValueError(
                "ArrayBackend serves only Linear, Polynomial, RBF, Laplacian and Sigmoid, and "
                f"their sums and products, not {space.kernel!r}. Leave the backend out, or use "
                "DaskBackend."
            )
        self._form, self._arrays, self._memory = form, arrays, memory

    def check(self, X: Rows) -> None:
        if sparse.issparse(X) or not holds_vectors(X):
            raise ValueError(
                "ArrayBackend serves dense rows only, and X is sparse, or has so many categories "
                "that it is encoded as sparse. Pass a dense array, or leave the backend out."
            )

    def place(self, X: Rows) -> Any:
        return self._arrays.send(self._form.lay_out(X))

    def repays(self, rows: int, cols: int) -> bool:
        return min(rows, cols) >= 16

    def multiply(
        self, A: Any, rows: Array, B: Any, cols: Array, coefficients: Array, float32: bool
    ) -> Array:
        send = self._arrays.send
        with self._arrays.current():
            return self._arrays.fetch(self._sums(A, send(rows), B, cols, coefficients, float32))

    def hold(self, A: Any, rows: Array, exact: Callable[[Array], Array]) -> RemoteGradient:
        distinct, spread = np.unique(rows, return_inverse=True)
        on_device = self._arrays.send(distinct)

        def times(cols: Array, change: Array, float32: bool) -> Any:
            return self._sums(A, on_device, A, cols, change[None], float32)[:, 0]

        return Shard(self._arrays, times, np.arange(len(rows)), spread)

    def _sums(
        self, A: Any, rows: Any, B: Any, cols: Array, coefficients: Array, float32: bool
    ) -> Any:
        """As `multiply`, where `rows` and the result are on the device."""
        xp, send = self._arrays.xp, self._arrays.send
        height, width = self._tile_shape(len(cols), len(coefficients))
        panels = [
            (send(cols[j : j + width]), send(coefficients[:, j : j + width]))
            for j in range(0, len(cols), width)
        ]
        strips, count = [], rows.shape[0]
        for i in range(0, count, height):
            U, sums = xp.take(A, rows[i : min(i + height, count)], axis=0), 0.0
            for panel, factors in panels:
                checkpoint()
                with np.errstate(over="ignore", invalid="ignore"):
                    sums += self._form.values(xp, U, xp.take(B, panel, axis=0), float32) @ factors.T
            strips.append(sums)
        return xp.concat(strips)

    def _tile_shape(self, cols: int, outputs: int) -> tuple[int, int]:
        """The most rows and columns in a tile, which with copies of both must fit in the memory."""
        values = min(self._memory / 8 / _TILES_ALIVE, _MOST_VALUES)
        beside = 2 * self._form.width + outputs
        width = max(int(min(cols, values**0.5 / 2, values / 4 / beside)), 1)
        return max(int(values / (width + beside) * 0.75), 1), width
