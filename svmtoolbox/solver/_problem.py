"""The one quadratic programme that every machine reduces to."""

import copy
from typing import Any, Self

import numpy as np

from ..gram import Gram
from ..pickles import Storable

_MOST_GROUPS = 128  # a variable's group is stored in one signed byte
_STIFF = 32  # the largest C that is not called stiff, for a kernel with ones on its diagonal


class DualProblem(Storable):
    """The quadratic programme that a trainer solves. Every machine is reduced to one.

    Write beta for the vector of variables, and K for their kernel matrix. The problem is::

        maximise    linear.beta - 1/2 beta' (K + diag(ridge)) beta
        subject to  lower <= beta <= upper,
                    and the betas of each group sum to that group's total.

    The variables carry their own signs: in classification beta_i = y_i alpha_i, with the label
    y_i = +1 or -1 (Bottou and Lin, "Support vector machine solvers", 2007). So a trainer needs to
    know nothing of labels or weights.

    Write g for the objective's gradient. If beta_i can rise, beta_j of the same group can fall, and
    g_i > g_j, then moving both improves the objective. The largest such g_i - g_j is the *KKT
    violation*, and beta is optimal when no such pair is left. Each group then has a *multiplier*: g
    is at most that number on the variables that can rise, and at least that on those that can fall.
    With no equality, the multiplier is zero, and a variable can also move alone.

    Parameters
    ----------
    gram
        The kernel matrix of the data, as a `Gram`.
    linear, lower, upper
        One value per variable, or one for all. Bounds may be infinite.
    rows
        The row of `gram` that each variable belongs to. A row may have several variables, as in
        regression. By default there is one variable for each row.
    group, totals
        Each variable's group, numbered from 0, and the sum that each group must have. There may be
        up to 128 groups. By default all the variables sum to zero. ``totals=()`` poses a problem
        with no equality.
    ridge
        What is added to the diagonal of K, as for the squared hinge: one value per variable, or one
        for all.
    unit
        The scale of the gradient: training stops at a KKT violation of ``tol * unit``. None takes
        half the gap between the multipliers of two groups, which is a nu machine's margin.

    Examples
    --------
    >>> from svmtoolbox import SMO, DualProblem, Gram, Linear
    >>> K = Gram(Linear(), [[1], [3]])
    >>> solution = SMO().solve(DualProblem(gram=K, linear=[-1, 1], lower=[-9, 0], upper=[0, 9]))
    >>> solution.beta, solution.multipliers
    (array([-0.5,  0.5]), array([-2.]))
    """

    def __init__(
        self,
        *,
        gram: Gram,
        linear: Any,
        lower: Any,
        upper: Any,
        rows: Any = None,
        group: Any = 0,
        totals: Any = (0.0,),
        ridge: Any = None,
        unit: float | None = 1.0,
    ) -> None:
        if not isinstance(gram, Gram):
            raise TypeError("gram must be a Gram. For a matrix K, pass Gram(Precomputed(), K).")
        self.gram = gram
        self.rows = np.arange(len(gram)) if rows is None else gram.checked(rows)
        self.linear = self._per_variable("linear", linear)
        self.lower = self._per_variable("lower", lower)
        self.upper = self._per_variable("upper", upper)
        self.group = self._per_variable("group", group, np.int8)
        self.ridge = None if ridge is None else self._per_variable("ridge", ridge)
        self.totals = np.array(totals, float, ndmin=1)
        self.unit = unit
        if not (len(self) and (self.lower <= self.upper).all() and np.isfinite(self.linear).all()):
            raise ValueError(
                "A dual problem needs variables, lower <= upper and a finite `linear`."
            )
        if not (np.isfinite(self.totals).all() and (ridge is None or np.isfinite(ridge).all())):
            raise ValueError("A dual problem's totals and ridge must be finite.")
        if unit is not None and not unit > 0:
            raise ValueError(f"unit must be positive or None, not {unit!r}.")
        if len(self.totals) > _MOST_GROUPS:
            raise ValueError(
                f"A dual problem can have at most {_MOST_GROUPS} totals, not {len(self.totals)}."
            )
        last = max(len(self.totals) - 1, 0)
        if self.group.view(np.uint8).max() > last or (self.group != group).any():
            raise ValueError(f"Groups must be numbered from 0 to {last}, as `totals` has them.")
        if unit is None and len(self.totals) != 2:
            raise ValueError(
                "unit=None is the gap between two multipliers, so it needs two totals."
            )

    def _per_variable(self, name: str, values: Any, dtype: type = float) -> Any:
        values, n = np.array(values, dtype), len(self.rows)
        if values.shape not in ((), (1,), (n,)):
            raise ValueError(
                f"{name} has shape {values.shape}, but the problem has {n} variables: "
                "one for each of `rows`, which by default are all the rows of `gram`."
            )
        return values if values.shape == (n,) else values.repeat(n)

    def with_gram(self, gram: Gram) -> Self:
        """A copy on another view of the same matrix."""
        other = copy.copy(self)
        other.gram = gram
        return other

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rank(self) -> float:
        """An upper bound on the rank of K + diag(ridge). It is infinite if none is known."""
        return self.gram.evaluator.rank if self.ridge is None else len(self)

    @property
    def is_stiff(self) -> bool:
        """Whether a variable may need many pair steps to reach its bound, as at a large C.

        Pair steps across the whole problem then leave most variables between their bounds, which is
        the worst start for any other method.
        """
        if self.unit is None:
            return True
        some = slice(None, None, len(self) // 4096 + 1)
        widths, linear = self.upper[some] - self.lower[some], self.linear[some]
        if self.ridge is not None:
            widths = np.minimum(widths, 1 / np.maximum(self.ridge[some], 1e-300))
        curvature = float(self.gram.diagonal(self.rows[:: len(self) // 64 + 1]).mean())
        # The size of f: 1 for a margin, and the targets' spread in a regression.
        size = max(self.unit, min(np.abs(linear).mean(), np.ptp(linear) / 2))
        return not float(widths.mean()) * curvature <= _STIFF * size

    def __repr__(self) -> str:
        totals = ", ".join(f"{total:g}" for total in self.totals)
        equalities = f"{len(self.totals)} equalities" if len(self.totals) > 1 else "1 equality"
        return (
            f"<DualProblem: {len(self)} variables in [{self.lower.min():g}, {self.upper.max():g}], "
            + (f"{equalities} with total {totals}" if totals else "no equality")
            + ("" if self.ridge is None else ", a ridge")
            + f", {self.gram.space.kernel!r}>"
        )


def midpoint(*ends: float) -> float:
    """The middle of the range that a multiplier may lie in, or its finite end, or else zero."""
    finite = [float(end) for end in ends if abs(end) < np.inf]
    return sum(finite) / max(len(finite), 1)
