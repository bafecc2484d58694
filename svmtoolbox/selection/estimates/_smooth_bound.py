"""The gradient of the radius-margin bound."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._support import Array
from ...gram import Gram
from ...machines import Machine
from ._geometry import Geometry

_STEP = 1e-5  # for differences of the kernel, which need no training


def to_logs(params: Mapping[str, Array]) -> Array:
    return np.log(np.concatenate([value.ravel() for value in params.values()]))


def from_logs(logs: Array, like: Mapping[str, Array]) -> dict[str, Any]:
    """The parameters that `to_logs` turned into `logs`, given others of the same shapes."""
    pieces = np.split(np.exp(logs), np.cumsum([value.size for value in like.values()])[:-1])
    return {
        name: piece if like[name].ndim else float(piece[0]) for name, piece in zip(like, pieces)
    }


def radius_margin_gradient(machine: Machine, values: Mapping[str, Array]) -> Array:
    """The bound's gradient in the logs of these parameters of a fitted machine."""
    model, data, logs = machine.model_, machine.model_.data, to_logs(values)
    geometries = list(Geometry.each_of(model))
    if not all(geometry.is_margin_problem for geometry in geometries):
        raise ValueError(
            f"GradientSearch needs a SupportVectorMachine. For a {type(machine).__name__}, use "
            "GridSearch."
        )
    counts = np.zeros((len(geometries), len(data)))
    for row, geometry in zip(counts, geometries):
        row[geometry.rows] = geometry.radius_margin
    shares = data.weights / data.weights.sum()
    tangents = [
        _tangent(geometry, (shares * (counts.argmax(axis=0) == k))[geometry.rows])
        for k, geometry in enumerate(geometries)
    ]

    def nearby(logs: Array) -> float:
        params = from_logs(logs, values)
        growth = params.pop("C") / machine.C_ if "C" in params else 1.0
        inner = {name.removeprefix("kernel__"): value for name, value in params.items()}
        kernel = copy.copy(model.space.kernel).set_params(**inner)
        gram = model.settings.gram(data, replace(model.space, kernel=kernel))
        return sum(tangent(gram, growth) for tangent in tangents)

    rises = [nearby(logs + step) - nearby(logs - step) for step in _STEP * np.eye(len(logs))]
    return np.array(rises) / (2 * _STEP)


def _tangent(geometry: Geometry, shares: Array) -> Callable[[Gram, float], float]:
    """A function of the kernel matrix and of a factor on C that has the bound's gradient here,
    and needs no training.

    The ball's centre is optimal, so it can stay fixed. How alpha and b respond follows from the
    KKT equations on I, which enter with the multipliers u and c (the adjoint method).
    """
    part, rows, free = geometry.part, geometry.rows, geometry.free
    (squared_radius, centre), beta = geometry.ball, part.coefficients
    mean_alpha, signed = float(shares @ geometry.alpha), shares * part.targets
    u, c = np.where(part.at_bound, signed, 0.0), 0.0
    support, on_ball = np.flatnonzero(beta), np.flatnonzero(centre)
    if len(free):
        direct = 4 * squared_radius * signed[free] - geometry.gram.product(
            rows[free], rows[support], u[support]
        )
        u[free], c = geometry.plane.solve(direct, -u.sum())
    centre, u = centre[on_ball], u[support]

    def tangent(K: Gram, growth: float) -> float:
        ridge = geometry.ridge / growth
        moved = np.where(part.at_bound, growth * beta, beta)[support]
        outputs = K.product(rows[support], rows[support], moved) + ridge[support] * moved
        radius = centre @ (K.diagonal(rows[on_ball]) + ridge[on_ball])
        if geometry.has_bias:
            to_centre = K.product(rows[on_ball], rows[on_ball], centre) + ridge[on_ball] * centre
            radius -= centre @ to_centre
        first_order = 4 * (radius * mean_alpha + squared_radius * (signed[support] @ moved))
        return float(first_order - u @ outputs - c * moved.sum())

    return tangent
