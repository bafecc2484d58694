"""The quantities that leave-one-out bounds are made of."""

from functools import cached_property

import numpy as np

from ..common import Array, checkpoint
from ..fitting import BinaryModel, Data, Model, Recipe, TrainingSet
from ..gram import KernelMatrix, gram_of
from ..trainers import Automatic, DualProblem, midpoint


def batches(rows: Array, cols: int) -> list[Array]:
    """`rows`, in pieces whose blocks with `cols` columns take about 8 MB."""
    size = max(2**20 // max(cols, 1), 1)
    return np.split(rows, range(size, len(rows), size))


def first_problem(recipe: Recipe, matrix: KernelMatrix, data: Data) -> tuple[DualProblem, Array]:
    """The first dual problem that a fit would solve, and its targets."""
    training: TrainingSet = recipe.task.training_sets(data)[0][0]
    return recipe.pose(matrix, training), training.targets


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
    recipe = model.recipe
    return (
        recipe.formulation.ignores_idle_rows
        and all(each.is_margin_problem for each in geometries)
        and not (recipe.adjusts_f or recipe.task.probability or model.threshold is not None)
        and model.solution.converged
        and model.space.is_definite_on(model.data.X, np.flatnonzero(model.data.weights))
    )


class Geometry:
    """One binary model in feature space. Its arrays have an entry for each of that model's rows.

    The squared hinge is a hard margin on K + diag(ridge), and is described as that.

    Attributes
    ----------
    alpha
        y_i times each coefficient, or in regression its size.
    free, bounded
        The places of I and J in the arrays.
    """

    def __init__(self, model: Model, part: BinaryModel, matrix: KernelMatrix) -> None:
        self.part, self.matrix, self.rows = part, matrix, part.rows
        self.problem, self.trainer = model.recipe.pose(matrix, part), model.recipe.trainer
        self.has_classes = model.recipe.task.has_classes
        self.has_bias = len(self.problem.totals) > 0
        beta = part.coefficients
        self.alpha = part.targets * beta if self.has_classes else np.abs(beta)
        self.f = part.outputs - part.offset
        self.free, self.bounded = np.flatnonzero(part.is_free), np.flatnonzero(part.at_bound)
        self.ridge = np.zeros(len(self.rows))
        if self.problem.ridge is not None:
            self.ridge[np.searchsorted(self.rows, self.problem.rows)] = self.problem.ridge

    @classmethod
    def of(cls, model: Model, matrix: KernelMatrix | None = None) -> list["Geometry"]:
        matrix = matrix or model.recipe.matrix(model.data, model.space)
        return [cls(model, part, matrix) for part in model.parts]

    @cached_property
    def is_margin_problem(self) -> bool:
        return self.has_classes and is_margin_problem(self.problem, self.part.targets)

    @cached_property
    def margins(self) -> Array:
        """y f(x). On I it is 1 to within the tolerance, and is made exactly that."""
        margins = self.part.targets * self.f + self.ridge * self.alpha
        if self.problem.unit is None or np.array_equal(self.problem.linear, self.part.targets):
            margins[self.free] = 1.0
        return margins

    @property
    def may_cross_alone(self) -> Array:
        """The support vectors that their own term in f may be holding on the right side.

        Without b, leaving a row out lowers its y f(x) by at most alpha k(x, x), so no other row
        becomes an error (Jaakkola and Haussler, 1999).
        """
        dropped = self.matrix.dropped(self.rows) + self.matrix.evaluator.dropped_level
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
        bounds = self.part.bounds
        clear = np.minimum(self.alpha, bounds - self.alpha)[self.free] > 1e-9 * self.alpha.max()
        return bool(clear.any() and (bounds == bounds[0]).all())

    @property
    def anchored(self) -> Array:
        """The rows whose alpha the other free vectors can take over, with room to spare.

        One of those then holds b, so leaving the row out lowers its y f(x) by at most alpha D^2.
        Without such room I may empty and b jump, even with equal C_i.
        """
        alpha, is_free, positive = self.alpha, self.part.is_free, self.part.targets > 0
        rise = is_free * np.minimum(self.part.bounds - alpha, 2 * alpha.max())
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
        """K + diag(ridge), with the centred kernel, which has the same distances."""
        K = self.matrix.block(self.rows[some], self.rows[others])
        if self.problem.ridge is not None:
            K += (some[:, None] == others) * self.ridge[some, None]
        return K

    @cached_property
    def diagonal(self) -> Array:
        return self.matrix.diagonal(self.rows) + self.ridge

    @property
    def kernel_range(self) -> float:
        """An upper bound on k(x, x) - k(x, z) over all pairs of rows."""
        if self.matrix.space.traits.is_similarity:
            return 1.0 + self.ridge.max()
        everything, largest = np.arange(len(self.rows)), 0.0
        dropped = self.matrix.dropped(self.rows)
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
            gram=gram_of(self.matrix),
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
