"""The regularisation path."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._support import Array, Progress, Summarised, Table, check_number, not_fitted, snapshot
from ..fitting import Data, Model, warn_of_trouble
from ..gram import Gram
from ..machines import (
    Machine,
    Refitter,
    as_trained,
    check_given,
    check_machine,
    check_row_choice,
    without_inner_folds,
)
from ..pickles import Storable
from ..trainers import Automatic
from ._base import ModelSelection
from ._homotopy import Homotopy
from .estimates import Geometry, first_problem, is_margin_problem


@dataclass(frozen=True, eq=False)
class PathPieces(Storable):
    """Every straight piece of every alpha, in order of the C at which it starts.

    Attributes
    ----------
    machine
        The fit at the first C.
    starts, places, values, slopes
        For each piece: that C, whose alpha it is, and alpha's value and slope there.
    settings
        A copy of the `RegularisationPath` with the parameters that it had then.
    """

    machine: Machine
    results: Table
    starts: Array
    places: Array
    values: Array
    slopes: Array
    settings: Any = None

    @property
    def model(self) -> Model:
        return self.machine.model_

    def alpha(self, C: float) -> Array:
        """Alpha on the rows that have weight. Before the first event it is proportional to C."""
        at = max(C, self.starts[0])
        count = np.searchsorted(self.starts, at, side="right")
        latest = np.zeros(len(self.model.binary_models[0].rows), int)
        np.maximum.at(latest, self.places[:count], np.arange(count))
        alpha = self.values[latest] + (at - self.starts[latest]) * self.slopes[latest]
        return np.clip(alpha * (C / at), 0, C * self.model.binary_models[0].weights)


class RegularisationPath(Summarised, ModelSelection):
    """The exact solution of a two-class `SupportVectorMachine` for every C at once.

    As C grows, each alpha_i changes along a straight line until an event, at which some row enters
    or leaves `I` or `J`. `fit` follows the solution from one event to the next. Choose it to see
    how the support vectors change with C. There are a few events per row, so it suits up to a few
    thousand rows.

    See Hastie, Rosset, Tibshirani and Zhu, "The entire regularization path for the support vector
    machine" (2004).

    Parameters
    ----------
    machine
        A `SupportVectorMachine` with the hinge loss, for two classes. Its C is ignored.
    max_C
        The C at which to stop, unless the solution stops changing sooner. The default is a million,
        divided by the largest row weight and by the data's squared size in feature space. For a
        larger C, `at` trains on from the end of the path.
    progress
        As in `Trainer`.

    Examples
    --------
    >>> from svmtoolbox import RegularisationPath, SupportVectorMachine, datasets
    >>> path = RegularisationPath(SupportVectorMachine()).fit(*datasets.moons(60))
    >>> len(path.at(0.1).J) > len(path.at(100).J)
    True
    """

    _pieces: PathPieces | None = None

    def __init__(
        self, machine: Machine, *, max_C: float | None = None, progress: bool | None = None
    ) -> None:
        self.machine = machine
        self.max_C = max_C
        self.progress = progress

    def _start(self, X: Any, y: Any, sample_weight: Any) -> tuple[Geometry, Machine, float]:
        """The optimum at a C so small that all of the lighter class is in J, and the last C."""
        machine = check_machine(self.machine).unfitted()
        if "C" in machine.get_params():
            machine.set_params(C=1.0)
        given = check_given(machine, X, y, sample_weight)
        machine, data = as_trained(machine, given)
        refitter, settings = Refitter(data, merge=False), machine.fit_settings()
        gram = refitter.gram(settings)
        _require_a_path(machine, gram, data)
        training = settings.task.training_sets(data)[0][0]
        size = 4 * float(np.abs(gram.diagonal(training.rows)).max()) or 1.0
        last = 4e6 / size / training.weights.max() if self.max_C is None else self.max_C
        machine.set_params(C=min(1 / (size * training.weights.sum()), check_number("max_C", last)))
        exact = Automatic(tol=1e-12, memory_mb=settings.trainer.memory_mb)
        model = refitter.model(without_inner_folds(machine.unfitted(exact)))
        kept = machine.with_model(replace(model, given=None if data.as_read is given else given))
        return Geometry(model, model.binary_models[0], gram), kept, float(last)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Follow the path from C near zero, and return self."""
        start, machine, last = self._start(X, y, sample_weight)
        model = machine.model_
        weights = model.data.weights[start.rows] / model.data.weights.sum()
        pieces, rows, settings = [], [], snapshot(self)
        with Progress("Path", "events", None, self.progress) as progress:
            path = Homotopy(start, machine.C_)
            for free, bounded, is_error, piece in path.events(last):
                pieces.append((np.full(len(piece[0]), path.C), *piece))
                rows.append((path.C, free, bounded, weights[is_error].sum()))
                progress.advance(note=f"C {path.C:.3g}")
        results = Table(dict(zip(("C", "|I|", "|J|", "training error"), zip(*rows))))
        starts, places, values, slopes = map(np.concatenate, zip(*pieces))
        vars(settings).pop("_pieces", None)
        self._pieces = PathPieces(machine, results, starts, places, values, slopes, settings)
        return self

    @property
    def _fitted(self) -> PathPieces:
        if self._pieces is None:
            raise not_fitted(self)
        return self._pieces

    @property
    def results(self) -> Table:
        """A `Table` with a row for each event: its C, the sizes of I and J after it, and the error.

        The error is the weighted share of the training rows that are misclassified.
        """
        return self._fitted.results

    def to_frame(self) -> Any:
        """`results` as a pandas DataFrame."""
        return self.results.to_frame()

    def alpha(self, C: float) -> Array:
        """The multipliers at C, one per row, read off the path with no training."""
        model = self._fitted.model
        alpha = np.zeros(len(model.data))
        alpha[model.binary_models[0].rows] = self._fitted.alpha(check_number("C", C))
        return alpha

    def at(self, C: float) -> Any:
        """The fitted machine for any C. Its trainer checks the solution that the path gives."""
        pieces, C = self._fitted, check_number("C", C, closed="]")
        model, near = pieces.model, C if math.inf > C else float(pieces.results["C"][-1])
        part = model.binary_models[0]
        part = replace(
            part,
            coefficients=pieces.alpha(near) * part.targets,
            bounds=near * part.weights,
            outputs=np.full(len(part.rows), np.nan),  # the certificate computes them afresh
        )
        machine = pieces.machine.unfitted().set_params(C=C)
        fitted = Refitter(model.data, replace(model, binary_models=[part]), frozen=True).model(
            machine
        )
        warn_of_trouble(fitted)
        return machine.with_model(replace(fitted, given=model.given))

    def plot(self, ax: Any = None, *, rows: Any = None, against: str = "C") -> Any:
        """Draw each row's alpha_i, as a share of its bound C_i, against C, and return those Axes.

        Two panels below show the sizes of I and J, and the training error. Pass three Axes as `ax`
        to place all the panels, or one Axes for the first alone. `rows` picks out some rows, by
        their numbers or a mask.

        Against C, on a logarithmic axis, the pieces between events are curved. With
        ``against="1/C"`` they are straight, as in the paper.
        """
        from ..plotting import plot_path

        count = len(self._fitted.model.data)
        chosen = None if rows is None else np.flatnonzero(check_row_choice(rows, count))
        return plot_path(self._fitted, ax, chosen, against)

    def animate(
        self,
        ax: Any = None,
        *,
        frames: int = 40,
        view: str | None = None,
        features: Any = None,
        at: Any = None,
        legend: bool = True,
        colors: Any = None,
        markers: Any = None,
        ring_size: float = 1.0,
    ) -> Any:
        """A film of the boundary, I and J as C grows, beside the path.

        The frames are spread evenly over the events. `ax` may hold two Axes. The other arguments,
        and the result, are as in the function `animate`.
        """
        from ..plotting import animate_path

        look = {"colors": colors, "markers": markers, "ring_size": ring_size}
        cut = {"view": view, "features": features, "at": at}
        return animate_path(self._fitted, self.at, frames, ax, legend, **cut, **look)

    def _as_at_fit(self) -> Any:
        return self._pieces and self._pieces.settings

    def _facts(self) -> dict[str, Any]:
        if self._pieces is None:
            return {}
        C = self.results["C"]
        return {"events": len(C), "first C": C[0], "last C": C[-1]}


def _require_a_path(machine: Machine, gram: Gram, data: Data) -> None:
    """Refuse a machine, here with C = 1, unless its dual is the hinge loss's on two classes."""
    settings = machine.fit_settings()
    sets = settings.task.training_sets(data)[0]
    is_hinge = settings.task.has_classes and "C" in machine.get_params()
    if is_hinge:
        problem, y = first_problem(settings, gram, data)
        is_hinge = is_margin_problem(problem, y) and problem.ridge is None
        is_hinge = is_hinge and np.array_equal(problem.upper - problem.lower, sets[0].weights)
    if not is_hinge:
        raise ValueError(
            "The path is piecewise linear only for a SupportVectorMachine with the hinge loss. "
            "Use GridSearch."
        )
    if len(sets) > 1:
        raise ValueError("The path is for two classes. Choose two, or use GridSearch.")
    if gram.is_indefinite_on(sets[0].rows[:: len(sets[0].rows) // 500 + 1]):
        raise ValueError("The path needs a positive semi-definite kernel. Use GridSearch.")
