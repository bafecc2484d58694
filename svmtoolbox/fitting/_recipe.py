"""All that a machine's parameters say about how to fit it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..formulations import Formulation
from ..gram import KernelMatrix, gram_of
from ..kernels import FeatureSpace, Kernel, traits
from ..tables import Encoding
from ..trainers import DualProblem, Trainer
from ._binary_model import TrainingSet
from ._data import Data

if TYPE_CHECKING:
    from ._tasks import Task


@dataclass(frozen=True, eq=False)
class Recipe:
    """A machine's parameters, checked and with their defaults filled in."""

    task: "Task"
    formulation: Formulation
    kernel: Kernel
    trainer: Trainer
    scale: bool
    categorical: Any = None
    missing: str = "refuse"
    scale_target: bool = False

    @property
    def adjusts_f(self) -> bool:
        """Whether f is more than the kernel expansion."""
        return type(self.formulation).f is not Formulation.f

    @property
    def space_follows_weights(self) -> bool:
        """Whether the scaling, a width or landmarks are taken from the rows that have weight."""
        kernel = traits(self.kernel)
        return self.scale or kernel.needs_variances or kernel.has_landmarks

    @property
    def calls_users_code(self) -> bool:
        """Whether training runs a user's kernel or callback, which may not be thread-safe."""
        return traits(self.kernel).is_users or self.trainer.callback is not None

    def encoded(self, data: Data) -> Data:
        """The data as plain features, by what its rows with weight show. Encoded data stays."""
        options = self.missing == "mean", self.scale_target
        if data.raw is not None or not (data.schema.categories or any(options)):
            return data
        return data.encoded(Encoding.around(data.X, data.y, data.weights, data.schema, *options))

    def pose(self, matrix: KernelMatrix, training: TrainingSet) -> DualProblem:
        """The dual problem of one training set."""
        gram, name = gram_of(matrix), self.formulation.name
        problem = self.formulation.problem(gram, training.rows, training.targets, training.weights)
        if getattr(problem, "gram", None) is not gram:
            raise TypeError(f"{name}.problem must return a DualProblem on the given gram.")
        if self.formulation.ignores_origin and len(problem.totals) == 0:
            raise ValueError(f"{name} has no equality, so it cannot set ignores_origin.")
        return problem

    def space(self, kernel: Kernel, data: Data) -> FeatureSpace:
        """A kernel's space around encoded data. Scaling leaves the indicators at 0 and 1."""
        settings = self.scale, self.formulation.ignores_origin, data.encoding.indicators
        return FeatureSpace.around(kernel, data.X, data.weights, *settings)

    def matrix(self, data: Data, space: FeatureSpace | None = None) -> KernelMatrix:
        """The kernel matrix of encoded data, in a given space or else in its own."""
        if self.adjusts_f and traits(self.kernel).is_matrix:
            raise ValueError(
                f"The f of {self.formulation.name} needs k(x, x) for each new row, which a "
                "precomputed matrix does not hold. Use FunctionKernel."
            )
        if self.adjusts_f and traits(self.kernel).has_landmarks:
            raise ValueError(
                f"The f of {self.formulation.name} needs k(x, x), which Nystroem takes to be zero "
                "far from the data. Use the exact kernel, or OneClassMachine to find outliers."
            )
        space, trainer = space or self.space(self.kernel, data), self.trainer
        matrix = KernelMatrix(space, data.X, trainer.memory_mb / 2, self.task.segments(data))
        return matrix.on(trainer.backend, trainer.memory_mb).view(trainer.threads)
