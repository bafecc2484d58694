"""All that a machine's parameters say about how to fit it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from .._support import copy_with
from ..data import Encoding, Treatments, holds_vectors
from ..formulations import Formulation
from ..gram import FeatureSpace, Gram
from ..kernels import Kernel
from ..kernels.engine import KernelTraits, RowTransform, scaled_transform
from ..solver import DualProblem
from ..trainers import Trainer
from ._binary_model import TrainingSet
from ._data import Data
from ._tasks import Task


@dataclass(frozen=True, eq=False)
class FitSettings:
    """A machine's parameters, checked and with their defaults filled in.

    Attributes
    ----------
    name, parameters
        The machine's class, and its C, nu and scale if it has them, for messages.
    scale
        As the machine has it, except that "auto" has become False if the caller states units.
    missing
        "refuse", "fill" or "mark".
    open
        The names of the parameters that the data are to set. Until then they have `USUAL` values.
    chosen
        Those values, once they are known. That of "tol" is what the trainer's is a share of.
    """

    name: str
    parameters: Mapping[str, Any]
    task: Task
    formulation: Formulation
    kernel: Kernel
    trainer: Trainer
    scale: bool | str
    treatments: Treatments | None
    missing: str
    scale_target: bool
    open: tuple[str, ...]
    chosen: Mapping[str, Any]

    def with_trainer(self, **settings: Any) -> Self:
        """A copy whose trainer has some other settings."""
        return replace(self, trainer=copy_with(self.trainer, **settings))

    @cached_property
    def kernel_traits(self) -> KernelTraits:
        return self.kernel.traits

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
        return bool(self.scale) or kernel.has_open_width or kernel.has_landmarks

    @property
    def caps_dates(self) -> bool:
        """Whether later dates than any in training count as the last: see `Encoding.up_to`."""
        return isinstance(self.scale, str) and bool(self.kernel_traits.width)

    @property
    def calls_users_code(self) -> bool:
        """Whether training runs a user's kernel or callback, which may not be thread-safe."""
        return not self.kernel_traits.is_thread_safe or self.trainer.callback is not None

    def encoded(self, data: Data) -> Data:
        """The data as plain features, by what its rows with weight show. Encoded data stays."""
        is_plain = self.missing == "refuse" and not (data.schema.columns or self.scale_target)
        if data.raw is not None or is_plain:
            return data
        missing, weights = self.missing, self.task.training_weights(data)
        y = data.y if self.scale_target else None
        missing = missing if holds_vectors(data.X) else "refuse"
        unseen = 0.0 if self.kernel_traits.rows == "counts" else self.task.unseen_category
        encoding = Encoding.around(data.X, weights, data.schema, missing, y, unseen)
        if self.caps_dates and data.schema.dates:
            encoding = encoding.up_to(data.X, weights, data.schema.dates)
        return data.encoded(encoding)

    def pose(self, gram: Gram, training: TrainingSet) -> DualProblem:
        """The dual problem of one training set."""
        name = self.formulation.name
        problem = self.formulation.problem(gram, training.rows, training.targets, training.weights)
        if getattr(problem, "gram", None) is not gram:
            raise TypeError(f"{name}.problem must return a DualProblem on the given gram.")
        if self.formulation.ignores_origin and len(problem.totals) == 0:
            raise ValueError(f"{name} has no equality, so it cannot set ignores_origin.")
        if "tol" in self.chosen and problem.unit is not None:
            problem.unit = self.chosen["tol"]
        return problem

    def transform(self, data: Data) -> RowTransform:
        """That of `space`, which may take far longer to make."""
        settings = self.scale, data.encoding.indicators, self.kernel_traits
        return scaled_transform(data.X, self.task.training_weights(data), *settings)

    def space(
        self, kernel: Kernel, data: Data, transform: RowTransform | None = None
    ) -> FeatureSpace:
        """A kernel's space around encoded data. Scaling leaves the indicators at 0 and 1. Pass the
        data's `transform`, if that is known."""
        is_left_unscaled = self.parameters["scale"] == "auto" and not self.scale
        return FeatureSpace.around(
            kernel,
            data.X,
            self.task.training_weights(data),
            centred=self.formulation.ignores_origin,
            scale=self.scale,
            indicators=data.encoding.indicators,
            transform=transform,
            locate=data.features_of,
            may_scale=is_left_unscaled and self.kernel_traits.has_open_width,
        )

    def gram(self, data: Data, space: FeatureSpace | None = None) -> Gram:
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
        is_kept = space.evaluator.worth_caching and trainer.backend is None
        if is_kept and (known := space.grams.get(id(data.X))) is not None:
            return known.view(trainer.threads)
        gram = Gram.of(space, data.X, trainer.memory_mb / 2, self.task.segments(data))
        gram = gram.on(trainer.backend, trainer.memory_mb).view(trainer.threads)
        if is_kept:
            space.grams[id(data.X)] = gram
        return gram
