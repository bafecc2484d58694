"""All that a machine's parameters say about how to fit it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..formulations import Formulation
from ..gram import KernelMatrix, gram_of
from ..kernels import FeatureSpace, Kernel, traits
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

    def pose(self, matrix: KernelMatrix, training: TrainingSet) -> DualProblem:
        """The dual problem of one training set."""
        gram, name = gram_of(matrix), self.formulation.name
        problem = self.formulation.problem(gram, training.rows, training.targets, training.weights)
        if getattr(problem, "gram", None) is not gram:
            raise TypeError(f"{name}.problem must return a DualProblem on the given gram.")
        if self.formulation.ignores_origin and len(problem.totals) == 0:
            raise ValueError(f"{name} has no equality, so it cannot set ignores_origin.")
        return problem

    def matrix(self, data: Data, space: FeatureSpace | None = None) -> KernelMatrix:
        """The kernel matrix of the data, in a given space or else in its own."""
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
        centred = self.formulation.ignores_origin
        space = space or FeatureSpace.around(self.kernel, data.X, data.weights, self.scale, centred)
        trainer = self.trainer
        matrix = KernelMatrix(space, data.X, trainer.memory_mb / 2, self.task.segments(data))
        return matrix.on(trainer.backend, trainer.memory_mb).view(trainer.threads)
