"""All that a machine's parameters say about how to fit it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..common import holds_vectors
from ..formulations import Formulation
from ..gram import KernelMatrix, gram_of
from ..kernels import FeatureSpace, Kernel, RowTransform, Traits, scaled_transform, traits
from ..tables import Encoding, Treatments
from ..trainers import DualProblem, Trainer
from ._binary_model import TrainingSet
from ._data import Data

if TYPE_CHECKING:
    from ._tasks import Task


@dataclass(frozen=True, eq=False)
class Recipe:
    """A machine's parameters, checked and with their defaults filled in.

    Attributes
    ----------
    scale
        As the machine has it, except that "auto" has become False if the caller states units.
    missing
        "refuse", "fill" or "mark".
    open
        The names of the parameters that the data are to set. Until then they have `USUAL` values.
    unit
        What `tol` is a share of, if the formulation's own unit is replaced.
    """

    task: "Task"
    formulation: Formulation
    kernel: Kernel
    trainer: Trainer
    scale: bool | str
    treatments: Treatments | None
    missing: str
    scale_target: bool
    open: tuple[str, ...]
    unit: float | None

    @cached_property
    def kernel_traits(self) -> Traits:
        return traits(self.kernel)

    @property
    def standardises(self) -> bool:
        """Whether the caller has asked for standardised rows, which results then refer to."""
        return bool(self.scale) and not isinstance(self.scale, str)

    @property
    def adjusts_f(self) -> bool:
        """Whether f is more than the kernel expansion."""
        return type(self.formulation).f is not Formulation.f

    @property
    def space_follows_weights(self) -> bool:
        """Whether the scaling, a width or landmarks are taken from the rows that have weight."""
        kernel = self.kernel_traits
        return bool(self.scale) or kernel.needs_variances or kernel.has_landmarks

    @property
    def calls_users_code(self) -> bool:
        """Whether training runs a user's kernel or callback, which may not be thread-safe."""
        return self.kernel_traits.is_users or self.trainer.callback is not None

    def encoded(self, data: Data) -> Data:
        """The data as plain features, by what its rows with weight show. Encoded data stays."""
        is_plain = self.missing == "refuse" and not (data.schema.columns or self.scale_target)
        if data.raw is not None or is_plain:
            return data
        missing, weights = self.missing, self.task.training_weights(data)
        y = data.y if self.scale_target else None
        missing = missing if holds_vectors(data.X) else "refuse"
        return data.encoded(
            Encoding.around(data.X, weights, data.schema, missing, y, self.task.unseen_category)
        )

    def pose(self, matrix: KernelMatrix, training: TrainingSet) -> DualProblem:
        """The dual problem of one training set."""
        gram, name = gram_of(matrix), self.formulation.name
        problem = self.formulation.problem(gram, training.rows, training.targets, training.weights)
        if getattr(problem, "gram", None) is not gram:
            raise TypeError(f"{name}.problem must return a DualProblem on the given gram.")
        if self.formulation.ignores_origin and len(problem.totals) == 0:
            raise ValueError(f"{name} has no equality, so it cannot set ignores_origin.")
        if self.unit is not None and problem.unit is not None:
            problem.unit = self.unit
        return problem

    def transform(self, data: Data) -> RowTransform:
        """That of `space`, which may take far longer to make."""
        settings = self.scale, data.encoding.indicators, self.kernel_traits
        return scaled_transform(data.X, self.task.training_weights(data), *settings)

    def space(self, kernel: Kernel, data: Data) -> FeatureSpace:
        """A kernel's space around encoded data. Scaling leaves the indicators at 0 and 1."""
        settings = self.scale, self.formulation.ignores_origin, data.encoding.indicators
        return FeatureSpace.around(kernel, data.X, self.task.training_weights(data), *settings)

    def matrix(self, data: Data, space: FeatureSpace | None = None) -> KernelMatrix:
        """The kernel matrix of encoded data, in a given space or else in its own."""
        if self.adjusts_f and self.kernel_traits.is_matrix:
            raise ValueError(
                f"The f of {self.formulation.name} needs k(x, x) for each new row, which a "
                "precomputed matrix does not hold. Use FunctionKernel."
            )
        if self.adjusts_f and self.kernel_traits.has_landmarks:
            raise ValueError(
                f"The f of {self.formulation.name} needs k(x, x), which Nystroem takes to be zero "
                "far from the data. Use the exact kernel, or OneClassMachine to find outliers."
            )
        space, trainer = space or self.space(self.kernel, data), self.trainer
        matrix = KernelMatrix(space, data.X, trainer.memory_mb / 2, self.task.segments(data))
        return matrix.on(trainer.backend, trainer.memory_mb).view(trainer.threads)
