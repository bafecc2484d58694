"""The Nystroem approximation to another kernel."""

from typing import Any, Self

from .._support import Array, Rows, check_count, check_number
from ..data import column_names
from ._base import Kernel, check_pair, completed, plain_rows
from .engine import (
    KernelTraits,
    TrainingRows,
    choose_landmarks,
    evaluator_of,
    takes_objects,
    times_transposed,
    whitening,
)

_MOST_LANDMARKS = 8192


class Nystroem(Kernel):
    """An approximation to another kernel, for data with too many rows for the exact one.

    `fit` chooses some training rows L, the *landmarks*, and replaces the kernel k(u, v) by
    k(u, L) k(L, L)^-1 k(L, v). In feature space, that projects each row on to the span of the
    landmarks. Training then takes time in proportion to the number of rows, and prediction needs
    only the landmarks. ``solution.converged`` refers to the approximate kernel, and the machine's
    summary says how far that is from the exact one. See Williams and Seeger (2001).

    Parameters
    ----------
    kernel
        The kernel to approximate, which must be positive semi-definite.
    rank
        The greatest number of landmarks, up to 8,192. More are slower and more accurate. Fewer are
        taken if they already span all the rows.
    seed
        Fixes the random choice of landmarks.

    Attributes
    ----------
    landmarks
        The landmark rows, standardised if ``scale=True``. Read it from a fitted machine's
        `kernel_`.
    error
        The share of the sum of k(x, x) over the training rows x that the approximation loses, from
        0 (exact) to 1. On many rows it is estimated from a sample. Read it from `kernel_` too.

    Examples
    --------
    >>> from svmtoolbox import RBF, Nystroem, SupportVectorMachine, datasets
    >>> kernel = Nystroem(RBF(gamma=1), rank=64)
    >>> svm = SupportVectorMachine(kernel=kernel).fit(*datasets.moons(5000))
    >>> svm.kernel_.error < 1e-3, len(svm.strip().support_vectors)
    (True, 64)
    """

    landmarks: Rows | None = None
    error: float | None = None

    def __init__(self, kernel: Kernel, rank: int = 512, seed: int = 0) -> None:
        self.kernel = kernel
        self.rank = rank
        self.seed = seed
        self.check_parameters()

    def check_parameters(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"Nystroem needs a Kernel, such as RBF(), not {self.kernel!r}.")
        inner = self.kernel.traits
        if inner.is_matrix or inner.has_landmarks:
            raise ValueError(f"Nystroem needs a kernel with a formula, not {self.kernel!r}.")
        check_number("rank", check_count("rank", self.rank), 1, _MOST_LANDMARKS, closed="[]")
        check_count("seed", self.seed, 0)

    def set_params(self, **params: Any) -> Self:
        """Change arguments, and forget any landmarks."""
        super().set_params(**params)
        self.landmarks = self.error = None
        return self

    def __call__(self, A: Any, B: Any) -> Array:
        """The matrix of kernel values. If there are no `landmarks`, they are chosen from B."""
        names, (A, B) = column_names(B), check_pair(A, B, takes_objects(self.traits))
        kernel, L = self.kernel, self.landmarks
        if L is None:
            kernel = completed(kernel, rows := plain_rows(B, names))
            exact = evaluator_of(kernel, rows.transform, False)
            L = choose_landmarks(exact, B, rows.weights, int(self.rank), int(self.seed))[0]
        M = whitening(kernel(L, L))
        return times_transposed(*(times_transposed(kernel(X, L), M) for X in (A, B)))

    @property
    def traits(self) -> KernelTraits:
        inner = self.kernel.traits
        width = inner.width and f"kernel__{inner.width}"
        return inner._replace(
            width=width, has_landmarks=True, is_definite=True, is_similarity=False
        )

    def set_defaults(self, rows: TrainingRows) -> None:
        self.kernel.set_defaults(rows)
        self.landmarks = self.error = None
