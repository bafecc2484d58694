"""Where the work that grows with the rows is done, if not on this process's own threads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple, Self

from .._support import Array, Rows
from ..kernels.engine import Evaluator
from ._shard import RemoteGradient
from ._space import FeatureSpace


class Backend(ABC):
    """The base of `ArrayBackend` and `DaskBackend`, which move a fit's heavy work elsewhere.

    A backend holds the training rows and computes their kernel values, on a GPU or a cluster. Pass
    one as the `backend` of `Chunking` or `Automatic`. The default, None, uses the threads of this
    process. Copies of a trainer share its backend, and in a pickle or a saved machine it becomes
    None.

    Examples
    --------
    >>> import numpy as np
    >>> from svmtoolbox import ArrayBackend, Backend
    >>> isinstance(ArrayBackend(np), Backend)
    True
    """

    @abstractmethod
    def engine(self, space: FeatureSpace, memory: float) -> "Engine":
        """The kernel's evaluator there, within so many bytes. It raises if there is none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Unavailable(Exception):
    """Raised by `Engine.multiply` if the backend is gone. This process then takes the product."""


class Operand(NamedTuple):
    """Rows, prepared for this process, and a function that gives them as a backend takes them."""

    local: Any
    remote: Callable[[], Any]


class Engine(Evaluator):
    """A kernel's evaluator on a backend. Large products are taken there, and all else here."""

    def __init__(self, backend: Backend, space: FeatureSpace) -> None:
        if space.traits.is_matrix or space.traits.has_landmarks:
            raise ValueError(
                f"{type(backend).__name__} does not serve {type(space.kernel).__name__}, which "
                "leaves few kernel values to compute. Leave the backend out."
            )
        self.backend, self._local = backend, space.evaluator
        self.cost, self.uses_panels = self._local.cost, self._local.uses_panels

    def check(self, X: Rows) -> None:
        """Raise if the backend cannot take such rows."""

    @abstractmethod
    def place(self, X: Rows) -> Any:
        """Rows in the form that the next two methods take."""

    @abstractmethod
    def multiply(
        self, A: Any, rows: Array, B: Any, cols: Array, coefficients: Array, float32: bool
    ) -> Array:
        """k(A[rows], B[cols]) @ coefficients.T, computed on the backend."""

    @abstractmethod
    def hold(self, A: Any, rows: Array, exact: Callable[[Array], Array]) -> RemoteGradient:
        """A holder for variables on these rows. exact(variables) gives their gradient afresh."""

    @abstractmethod
    def repays(self, rows: int, cols: int) -> bool:
        """Whether a product of this shape is worth sending to the backend."""

    def operand(self, X: Rows, prepared: Any) -> Operand:
        self.check(X)
        return Operand(prepared, cache(partial(self.place, X)))

    def prepare(self, X: Rows, numbers: Array | None = None) -> Operand:
        return self.operand(X, self._local.prepare(X, numbers))

    def fill(self, A: Operand, rows: Array, B: Operand, cols: Array, out: Array) -> None:
        self._local.fill(A.local, rows, B.local, cols, out)

    def diagonal(self, A: Operand, rows: Array) -> Array:
        return self._local.diagonal(A.local, rows)

    def float32_error(self, A: Operand, rows: Array) -> float:
        return self._local.float32_error(A.local, rows)

    def product(
        self,
        A: Operand,
        rows: Array,
        B: Operand,
        cols: Array,
        coefficients: Array,
        threads: int | None = 1,
        float32: bool = False,
    ) -> Array:
        if self.repays(len(rows), len(cols)):
            with suppress(Unavailable):
                return self.multiply(A.remote(), rows, B.remote(), cols, coefficients, float32)
        return self._local.product(A.local, rows, B.local, cols, coefficients, threads, float32)
