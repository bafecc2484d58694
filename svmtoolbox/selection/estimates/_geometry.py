"""The quantities that leave-one-out bounds are made of."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..._support import Array, checkpoint
from ...fitting import BinaryModel, Data, FitSettings, Model, TrainingSet
from ...gram import Gram
from ...solver import DualProblem, midpoint
from ...trainers import Automatic
from ._free_plane import FreePlane


def batches(rows: Array, cols: int) -> list[Array]:
    """`rows`, in pieces whose blocks with `cols` columns take about 8 MB."""
    size = max(2**20 // max(cols, 1), 1)
    return np.split(rows, range(size, len(rows), size))


def first_problem(settings: FitSettings, gram: Gram, data: Data) -> tuple[DualProblem, Array]:
    """The first dual problem that a fit would solve, and its targets."""
    training: TrainingSet = settings.task.training_sets(data)[0][0]
    return settings.pose(gram, training), training.targets


def is_margin_problem(problem: DualProblem, y: Array) -> bool:
    """Whether this is the dual of a C-classifier: hinge, squared hinge or hard margin."""
    if len(problem) != len(y) or np.where(y > 0, problem.lower, problem.upper).any():
        return False
    if problem.unit is None:  # the nearest points of the classes' hulls, if they are not reduced
        return not problem.linear.any() and bool(np.isinf(problem.upper - problem.lower).all())
    return np.array_equal(problem.linear, y) and problem.totals.tolist() in ([], [0.0])


def meets_theorems(model: Model, geometries: list["Geometry"]) -> bool:
    """Whether the model is what the bounds assume: a C-classifier that predicts by the sign of f,
    at the optimum of a concave dual."""
    settings = model.settings
    return (
        settings.formulation.ignores_idle_rows
        and all(each.is_margin_problem for each in geometries)
        and not (settings.adjusts_f or settings.task.probability or model.threshold is not None)
        and model.solution.converged
        and geometries[0].gram.is_definite_on(np.flatnonzero(model.data.weights))
    )


class Geometry:
    """One two-class machine, or a regression, in feature space. A `MarginEstimate` is given one.

    Its arrays have an entry for each row that it was trained on. The squared hinge is a hard margin
    on K + diag(ridge), and is described as that.

    Attributes
    ----------
    y, f
        The targets, which in classification are +1 or -1; and f(x).
    alpha, coefficients, bounds
        The multipliers, which are not negative; the same with their signs in f; and the C_i.
    free, bounded
        The places of I and J in the arrays.
    ridge, tube
        What the loss adds to each k(x, x); and in regression, epsilon.
    has_bias, is_regression
        Whether the machine has b, and whether it is a regression.

    Examples
    --------
    >>> from svmtoolbox import Linear, MarginEstimate, SupportVectorMachine
    >>> class Telling(MarginEstimate):
    ...     def values(self, geometry):
    ...         print(geometry.margins, geometry.squared_spans.round(6))
    ...         return geometry.alpha
    >>> Telling().estimate(SupportVectorMachine(kernel=Linear(), C=1).fit([[-1], [1]], [0, 1]))
    [1. 1.] [4. 4.]
    0.5
    """

    def __init__(self, model: Model, part: BinaryModel, gram: Gram) -> None:
        self.part, self.gram, self.rows = part, gram, part.rows
        self.problem, self.trainer = model.settings.pose(gram, part), model.settings.trainer
        self.is_regression, self.tube = not model.task.has_classes, part.tube
        self.y, self.coefficients, self.bounds = part.targets, part.coefficients, part.bounds
        self.has_bias = len(self.problem.totals) > 0
        self.alpha = np.abs(self.coefficients) if self.is_regression else self.y * self.coefficients
        self.f = part.outputs - part.offset
        self.free, self.bounded = np.flatnonzero(part.is_free), np.flatnonzero(part.at_bound)
        self.ridge = np.zeros(len(self.rows))
        if self.problem.ridge is not None:
            self.ridge[np.searchsorted(self.rows, self.problem.rows)] = self.problem.ridge

    @classmethod
    def each_of(cls, model: Model, gram: Gram | None = None) -> Iterator["Geometry"]:
        """That of each binary model in turn, so that only one's factorisation is in memory."""
        gram = gram or model.gram()
        return (cls(model, part, gram) for part in model.binary_models)

    @cached_property
    def is_margin_problem(self) -> bool:
        return not self.is_regression and is_margin_problem(self.problem, self.y)

    @cached_property
    def margins(self) -> Array:
        """y f(x). On I it is 1 to within the tolerance, and is made exactly that."""
        margins = self.y * self.f + self.ridge * self.alpha
        if self.problem.unit is None or np.array_equal(self.problem.linear, self.y):
            margins[self.free] = 1.0
        return margins

    @property
    def may_cross_alone(self) -> Array:
        """The support vectors that their own term in f may be holding on the right side.

        Without b, leaving a row out lowers its y f(x) by at most alpha k(x, x), so no other row
        becomes an error (Jaakkola and Haussler, 1999).
        """
        dropped = self.gram.centring_term(self.rows) + self.gram.evaluator.centring_level
        own_terms = self.alpha * (self.diagonal + 2 * dropped)  # with the kernel as it was given
        return (self.alpha > 0) & (own_terms >= self.margins - 1e-9)

    @property
    def radius_margin(self) -> Array:
        """4 R^2 alpha + xi."""
        return 4 * self.ball[0] * self.alpha + self.slacks

    @property
    def slacks(self) -> Array:
        """xi = 1 - y f(x) on J, and zero elsewhere."""
        return np.where(self.part.at_bound, np.maximum(1 - self.margins, 0), 0.0)

    @property
    def has_equal_bounds_and_free_vectors(self) -> bool:
        """Whether the C_i are equal and I is not empty, as the published bounds assume."""
        bounds = self.bounds
        clear = np.minimum(self.alpha, bounds - self.alpha)[self.free] > 1e-9 * self.alpha.max()
        return bool(clear.any() and (bounds == bounds[0]).all())

    @property
    def b_stays_if_left_out(self) -> Array:
        """The rows whose alpha the other free vectors can take over, with room to spare.

        One of those then holds b, so leaving the row out lowers its y f(x) by at most alpha D^2.
        Without such room I may empty and b jump, even with equal C_i.
        """
        alpha, is_free, positive = self.alpha, self.part.is_free, self.y > 0
        rise = is_free * np.minimum(self.bounds - alpha, 2 * alpha.max())
        fall = is_free * alpha
        up, down = np.where(positive, rise, fall).sum(), np.where(positive, fall, rise).sum()
        room = np.where(positive, up, down) - rise
        return (alpha == 0) | (room > alpha + 1e-6 * alpha.max())

    def without_idle_rows(self) -> Array:
        """f at each row that is no support vector, had it been left out.

        w stays. If I is empty, b is the middle of a range, and moves if the row set an end of it.
        """
        if len(self.free) or not self.has_bias:
            return self.f
        f, part = self.f.copy(), self.part
        g, rises = part.targets - part.outputs, (part.targets > 0) != part.at_bound
        limits = np.array([np.where(rises, g, -np.inf), np.where(rises, -np.inf, -g)])
        for end, row in enumerate(limits.argmax(axis=1)):
            others = limits.copy()
            others[end, row] = -np.inf
            f[row] = part.outputs[row] + midpoint(*(others.max(axis=1) * [1, -1]))
        return f

    def block(self, some: Array, others: Array) -> Array:
        """K + diag(ridge) at these places. The origin may have moved, but no distance has."""
        K = self.gram.block(self.rows[some], self.rows[others])
        if self.problem.ridge is not None:
            K += (some[:, None] == others) * self.ridge[some, None]
        return K

    @cached_property
    def plane(self) -> FreePlane:
        """The plane through the free vectors, of which there must be some."""
        if 32 * len(self.free) ** 2 > self.trainer.memory_mb * 2**20:
            raise ValueError(
                f"The spans of {len(self.free)} free vectors do not fit in memory_mb. Raise the "
                "trainer's memory_mb, or use XiAlpha or CrossValidation."
            )
        return FreePlane(self.block(self.free, self.free), self.has_bias)

    @property
    def squared_spans(self) -> Array:
        """S^2 of each support vector: infinite if there is no plane. Zero for the other rows."""
        spans = np.where(self.alpha != 0, np.inf if self.has_bias else self.diagonal, 0.0)
        if len(self.free):
            spans[self.free] = self.plane.free_spans()
            for some in batches(self.bounded, len(self.free)):
                spans[some] = self.plane.spans(self.block(self.free, some), self.diagonal[some])
        return spans

    @property
    def squared_radius(self) -> float:
        """R^2 of the smallest ball around the rows. Without b, it is centred on the origin."""
        return self.ball[0]

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of that matrix."""
        return self.gram.diagonal(self.rows) + self.ridge

    @property
    def kernel_range(self) -> float:
        """An upper bound on k(x, x) - k(x, z) over all pairs of rows."""
        if self.gram.space.traits.is_similarity:
            return 1.0 + self.ridge.max()
        everything, largest = np.arange(len(self.rows)), 0.0
        dropped = self.gram.centring_term(self.rows)
        for some in batches(everything, len(everything)):
            checkpoint()
            least = (self.block(some, everything) + dropped).min(axis=1)
            largest = max(largest, (self.diagonal[some] + dropped[some] - least).max())
        return largest

    @property
    def reach(self) -> float:
        """The largest squared distance from the first row: between R^2 and 4 R^2."""
        first = self.block(np.arange(len(self.rows)), np.zeros(1, int))[:, 0]
        return max(float((self.diagonal + self.diagonal[0] - 2 * first).max()), 0.0)

    @cached_property
    def ball(self) -> tuple[float, Array]:
        """R^2 of the smallest ball around the rows, and its centre as their convex combination.

        R^2 is the largest sum(beta_i k_ii) - beta' K beta over the simplex. Without b the ball is
        centred on the origin, and the second result marks the row that is furthest from there.
        """
        if not self.has_bias:
            furthest = np.arange(len(self.rows)) == self.diagonal.argmax()
            return float(self.diagonal.max()), furthest * 1.0
        problem = DualProblem(
            gram=self.gram,
            rows=self.rows,
            linear=self.diagonal / 2,
            lower=0.0,
            upper=1.0,
            totals=1.0,
            ridge=None if self.problem.ridge is None else self.ridge,
            unit=self.reach or 1.0,
        )
        trainer = Automatic(
            tol=1e-7, memory_mb=self.trainer.memory_mb, threads=self.trainer.threads
        )
        solution = trainer.solve(problem)
        return max(2 * (solution.objective + solution.kkt_violation), 0.0), solution.beta
