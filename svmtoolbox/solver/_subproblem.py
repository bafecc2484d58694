"""The dual problem on some of its variables, as plain arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import aligned
from ._certificate import Certificate
from ._conditions import extremes, worst_violators

_ROUND_NS = 1e8  # of computing kernel rows, after which a round should end so that Ctrl-C is seen


class Subproblem:
    """The `DualProblem` on some of its variables, copied into plain arrays for a fast loop.

    `TrainingState.subproblem` makes one. Change `beta` and `gradient` in place, keeping each
    group's sum, and then pass the subproblem to `TrainingState.accept`. Its variables are numbered
    from 0.

    If the problem has no equality, there is one extra variable at the end, with no bounds and a
    kernel row of zeros. It takes up any change in the sum, so a pair step with it moves a single
    real variable. A loop that is written for an equality then serves both cases.

    Attributes
    ----------
    variables
        Each variable's number in the whole problem.
    beta, lower, upper, group
        Each variable's value, bounds and group.
    groups
        How many groups there are.
    K, slot
        Variable i's row of the kernel matrix, with any ridge added, is ``K[slot[i]]``. If
        ``slot[i]`` is -1, the row is not there yet: call ``fetch(i)``.
    source
        With this, a compiled loop can get a missing row from `fetch_row`.
    gradient, diagonal
        The objective's gradient, and the diagonal of that matrix. Like each row of `K`, they are
        padded to a length that is a multiple of 32. All three are float32 while that is accurate
        enough, and each group's gradient may then be shifted by a constant.
    resolution
        The least violation that float64 can show, and so the least that is worth aiming for.
    is_due
        Whether `fetch` has taken so long that the round should end.

    Examples
    --------
    >>> from svmtoolbox import SMO, Linear, SupportVectorMachine
    >>> trainer = SMO(callback=lambda state: print(state.subproblem([0, 1]).K[:, :2].tolist()))
    >>> svm = SupportVectorMachine(kernel=Linear(), trainer=trainer).fit([[-1], [1]], [0, 1])
    [[1.0, -1.0], [-1.0, 1.0]]
    """

    def __init__(
        self,
        certificate: Certificate,
        variables: Array,
        K: Array,
        slot: Array,
        fetch: Callable[["Subproblem", Sequence[int]], float] | None = None,
        source: Any = None,
    ) -> None:
        problem, conditions, count = certificate.problem, certificate.conditions, len(variables)
        self.variables, self.K, self.slot, self.source = variables, K, slot, source
        self.groups, self.resolution = len(conditions.top), certificate.resolution
        self.is_due = False
        self._fetch, self._spent = fetch, 0.0
        arrays = [each[variables] for each in conditions.variables]
        if len(slot) > count:
            extra = 0, -np.inf, np.inf, 0  # the variable that takes up the sum
            arrays = [np.append(a, a.dtype.type(value)) for a, value in zip(arrays, extra)]
        self.beta, self.lower, self.upper, self.group = arrays

        lines = aligned(2 * K.shape[1], K.dtype.type).reshape(2, -1)
        lines[:, count:] = 0
        self.gradient, self.diagonal = lines
        g = certificate.gradient.values[variables]
        if K.dtype == np.float32:  # only differences matter, so keep the digits for those
            g -= conditions.levels()[problem.group[variables]]
        self.gradient[:count], self.diagonal[:count] = g, certificate.diagonal[variables]
        self._first_gradient = g

    @property
    def gradient_change(self) -> Array:
        """Since it was made, in float64."""
        return np.asarray(self.gradient[: len(self.variables)] - self._first_gradient)

    @property
    def violation(self) -> float:
        """The largest KKT violation among these variables."""
        top, bottom = extremes(self.gradient.astype(float), *self._scope())
        return float((top - bottom).max())

    def _scope(self) -> tuple[tuple[Array, ...], Array, int]:
        everything = np.arange(len(self.beta))
        return (self.beta, self.lower, self.upper, self.group), everything, self.groups

    def violators(self, count: int, kept: Array, excluded: Array) -> Array:
        """As `TrainingState.violators`, in this subproblem's numbers.

        `excluded` is a boolean array with an entry for each variable, True for those to pass over.
        The entries of `kept` are set to True in it.
        """
        g = self.gradient.astype(float, copy=False)
        if excluded.shape != self.beta.shape:
            raise ValueError(f"excluded must have shape {self.beta.shape}, not {excluded.shape}.")
        return worst_violators(g, *self._scope(), kept, count, excluded)

    def fetch(self, *wanted: int) -> None:
        """Put the kernel rows of a few variables into `K`. Other rows may be dropped for them."""
        if self._fetch is not None:
            self._spent += self._fetch(self, wanted)
            self.is_due = self._spent > _ROUND_NS
