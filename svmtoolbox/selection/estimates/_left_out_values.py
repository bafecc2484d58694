"""f at a training row, had that row been left out: proven if it can be, and else solved for."""

import numpy as np

from ..._support import Array
from ...fitting import BinaryModel, FitSettings, Model, solve
from ...gram import Gram
from ...machines import Machine
from ...solver import worst_status
from ._geometry import Geometry, meets_theorems
from ._local_refit import local_refit
from ._refits import each_refit

_DOUBT = 20  # a decision value within so many tolerances of zero is solved again, more tightly


def values_without(
    machine: Machine, gram: Gram, rows: Array, for_labels: bool
) -> tuple[Array, str]:
    """A column for each binary model, and the worst status of the fits.

    With `for_labels`, a value may have only the right sign, if that is all that the label needs.
    """
    model = machine.model_
    settings, data, geometries = model.settings, model.data, list(Geometry.each_of(model, gram))
    f, wanted = np.zeros((len(data), len(model.binary_models))), np.zeros(len(data), bool)
    wanted[rows] = True
    parts = model.binary_models
    if len(parts) > 1 or len(parts[0].rows) < np.count_nonzero(data.weights):
        f[rows] = model.values_within(gram, rows)  # for the binary models that a row is not in
    only_signs_matter = for_labels and len(geometries) == 1 and meets_theorems(model, geometries)
    jobs = []
    for k, geometry in enumerate(geometries):
        f[geometry.rows, k], unknown = _proven(model, geometry, only_signs_matter)
        jobs += [(k, place) for place in np.flatnonzero(unknown & wanted[geometry.rows])]
    shortcuts = {k: local_refit(settings, geometries[k]) for k in dict(jobs)}

    def retrain(job: tuple[int, int]) -> tuple[float, str]:
        k, place = job
        local = shortcuts[k](place)
        if local is not None and abs(local) > _DOUBT * settings.trainer.tol:
            return local, "converged"
        return _solved_without(settings, gram, model.binary_models[k], place)

    results = each_refit(retrain, jobs, machine, len(data), "Leave-one-out", "rows")
    for (k, place), (value, _) in zip(jobs, results):
        f[model.binary_models[k].rows[place], k] = value
    return f[rows], worst_status(status for _, status in results)


def _proven(model: Model, geometry: Geometry, only_signs_matter: bool) -> tuple[Array, Array]:
    """Values that give the same predictions as retraining, and a mask of the rows with none."""
    everything, support = np.ones(len(geometry.rows), bool), geometry.alpha != 0
    if not (model.settings.formulation.ignores_idle_rows and model.solution.converged):
        return geometry.f, everything
    if not geometry.is_margin_problem:  # with I empty, an idle row may be holding b in place
        return geometry.f, support if len(geometry.free) or not geometry.has_bias else everything
    if only_signs_matter:
        slack = 2 * model.settings.trainer.tol
        if geometry.has_bias:  # y f(x) falls by at most alpha D^2, while b is held
            fall = np.where(
                geometry.b_stays_if_left_out, 2 * geometry.alpha * geometry.kernel_range, np.inf
            )
        else:
            fall = geometry.alpha * geometry.diagonal
        support &= (geometry.margins > -slack) & (geometry.margins - fall <= slack)
    return geometry.without_idle_rows(), support


def _solved_without(
    settings: FitSettings, gram: Gram, part: BinaryModel, place: int
) -> tuple[float, str]:
    """f at one of a binary model's rows when it is solved without that row, and the status."""
    row = part.rows[place : place + 1]
    part = solve(settings, gram, part.subset(np.arange(len(part.rows)) != place), part)
    status = part.solution.status
    while True:
        f, tol = float(part.expansion_at(gram, row)[0]), settings.trainer.tol
        is_doubtful = settings.task.has_classes and abs(f) < _DOUBT * tol
        if not (is_doubtful and tol > 1e-7 and part.solution.converged):
            return f, status
        settings = settings.with_trainer(tol=tol / 1000)
        part = solve(settings, gram, part, part)
