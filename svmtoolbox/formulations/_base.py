"""The base class of formulations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution


@dataclass(frozen=True)
class Decision:
    """The constants that turn a `Solution` into the machine's function f.

    `Formulation.decision` returns one. Then f(x) = sum_v beta_v k(x_v, x) / scale - b, where beta_v
    is variable v of the solution, x_v is its training row, and k is the kernel.

    Parameters
    ----------
    b
        The threshold, which is subtracted from the sum.
    scale
        What the variables are divided by to give `alpha`, such as a nu machine's margin.
    tube
        In regression, the largest error that costs nothing (epsilon).
    solution
        What the machine shows as its `solution`, if that is not the trainer's.

    Examples
    --------
    >>> from svmtoolbox import Decision
    >>> Decision(b=0.5).scale
    1.0
    """

    b: float
    scale: float = 1.0
    tube: float = 0.0
    solution: Solution | None = None


class Formulation(ABC):
    """The mathematics of a machine: which `DualProblem` it solves, and how that gives f.

    To make a machine of your own, subclass this, implement `problem`, and return it from the
    `formulation` method of a `Machine`. The fitted function is f(x) = sum_i c_i k(x_i, x) - b,
    where k is the kernel, and the coefficient c_i of training row x_i is the sum of that row's
    variables. The row is in the machine's J, the bounded support vectors, when they are at their
    bounds.

    Attributes
    ----------
    name
        What a machine's summary calls this formulation. By default, the class's name.
    ignores_origin
        Set it to True if moving the origin of the feature space would change nothing but b, as when
        the variables sum to zero. `problem` may then be given a kernel that is centred on the rows,
        which avoids rounding errors on data that lies far from zero.
    ignores_idle_rows
        Set it to True if a row with alpha = 0 can be deleted without changing the others' alpha.
        `LeaveOneOut` then need not refit without such rows.
    is_row_wise
        Set it to True if each row has one variable, whose linear term, bounds and ridge depend on
        that row alone, and you do not override `decision`. Many small problems, such as pairs of
        classes, are then posed in one call to `problem`, in which `rows` may repeat.
    target_quantile
        Set it if a regression's f aims at that quantile of y. Estimates and searches then judge it
        by the pinball loss.

    Examples
    --------
    >>> from svmtoolbox import DualProblem, Formulation
    >>> class Ridge(Formulation):
    ...     def problem(self, gram, rows, y, weights):
    ...         box = {"lower": -float("inf"), "upper": float("inf")}
    ...         return DualProblem(gram=gram, rows=rows, linear=y, ridge=1 / weights, **box)
    >>> Ridge().name
    'Ridge'
    """

    ignores_origin = False
    ignores_idle_rows = False
    is_row_wise = False
    target_quantile: float | None = None

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        """The dual problem on some `rows` of `gram`, with at least one variable for each.

        `y` and `weights` have an entry for each of `rows`. A classifier's y is +1 or -1, and the
        weights are positive. A weight of 2 should equal two copies of the row.
        """

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        """The threshold b and the other constants of f, from the `solution` of `problem`.

        By default, b is minus the first equality's multiplier, or zero if there is no equality.
        """
        return Decision(-float(solution.multipliers[0]) if len(solution.multipliers) else 0.0)

    def f(self, expansion: Array, diagonal: Array) -> Array:
        """The machine's function f on some rows x. By default it is `expansion` itself.

        `expansion` holds sum_i c_i k(x_i, x) - b for each x, and `diagonal` holds k(x, x). Override
        this if f needs both, as the distance in `DataDescription` does.
        """
        return expansion


def signed_box(signs: Array, bounds: Array | float) -> tuple[Array, Array]:
    """The lower and upper bounds of beta = sign * alpha, for 0 <= alpha <= bounds."""
    far_ends = np.copysign(bounds, signs)
    return np.minimum(far_ends, 0.0), np.maximum(far_ends, 0.0)
