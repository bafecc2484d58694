"""The radius-margin bound and its gradient."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..common import Array
from ..fitting import Data, Refitter, recipe_of, unfitted, with_trainer, without_inner_folds
from ..gram import KernelMatrix
from ..kernels import traits
from ._geometry import Geometry, first_problem, is_margin_problem
from ._span import FreePlane

_STEP = 1e-5  # for differences of the kernel, which need no training


def starting_point(machine: Any, data: Data, names: list[str]) -> tuple[Any, dict[str, Array]]:
    """The machine to vary, with its kernel's defaults filled in, and these parameters' values."""
    recipe = recipe_of(machine)
    matrix = recipe.matrix(data)
    if not (recipe.task.has_classes and is_margin_problem(*first_problem(recipe, matrix, data))):
        raise ValueError(
            f"GradientSearch needs a SupportVectorMachine. For a {type(machine).__name__}, use "
            "GridSearch."
        )
    if not names:
        raise ValueError("parameters is empty. Name some, such as ['C', 'kernel__gamma'].")
    tight = copy.copy(recipe.trainer).set_params(tol=min(recipe.trainer.tol, 1e-6))
    machine = without_inner_folds(with_trainer(machine, tight))
    machine.kernel = matrix.space.kernel
    if "C" in recipe.open:
        machine.C = Refitter(data).chosen(recipe)["C"]
    if matrix.space.transform.deviation is not None and not recipe.standardises:
        machine.scale = "spread"
    return machine, {name: _starting_value(machine, name) for name in names}


def to_logs(params: dict[str, Array]) -> Array:
    return np.log(np.concatenate([value.ravel() for value in params.values()]))


def from_logs(logs: Array, like: dict[str, Array]) -> dict[str, Any]:
    """The parameters that `to_logs` turned into `logs`, given others of the same shapes."""
    pieces = np.split(np.exp(logs), np.cumsum([value.size for value in like.values()])[:-1])
    return {name: own if like[name].ndim else float(own[0]) for name, own in zip(like, pieces)}


def bound_and_gradient(
    refitter: Refitter, machine: Any, like: dict[str, Array], logs: Array
) -> tuple[float, Array, str]:
    """The bound at some parameters' `logs`, its gradient in them, and the status of training."""

    def at(logs: Array) -> Any:
        return unfitted(machine).set_params(**from_logs(logs, like))

    data, here = refitter.data, at(logs)
    model = refitter.train(here)
    geometries = Geometry.of(model, refitter.matrix(model.recipe))
    values = np.zeros((len(geometries), len(data)))
    for row, geometry in zip(values, geometries):
        row[geometry.rows] = geometry.radius_margin
    shares = data.weights / data.weights.sum()
    tangents = [
        _tangent(geometry, (shares * (values.argmax(axis=0) == k))[geometry.rows])
        for k, geometry in enumerate(geometries)
    ]

    def nearby(other: Any) -> float:
        matrix = model.recipe.matrix(data, replace(model.space, kernel=other.kernel))
        growth = other.C / here.C if "C" in like else 1.0
        return sum(tangent(matrix, growth) for tangent in tangents)

    steps = _STEP * np.eye(len(logs))
    rises = np.array([nearby(at(logs + step)) - nearby(at(logs - step)) for step in steps])
    return float(values.max(axis=0) @ shares), rises / (2 * _STEP), model.solution.status


def _starting_value(machine: Any, name: str) -> Array:
    params = machine.get_params()
    if name == "kernel__sigma" and params.get(name, 0) is None:
        return np.asarray((2 * np.asarray(params["kernel__gamma"], float)) ** -0.5)
    if name == "kernel__gamma" and params.get(name, 0) is None:
        return np.asarray(traits(machine.kernel).gamma, float)
    known = [key for key in params if key == "C" or key.startswith("kernel__")]
    if name not in known or name.endswith("degree"):
        raise ValueError(
            f"GradientSearch varies C and the kernel's continuous parameters, not {name!r}. "
            "Use GridSearch for others."
        )
    value = np.asarray(params[name])
    if value.dtype.kind not in "iuf" or not ((value > 0) & (value < np.inf)).all():
        raise ValueError(f"{name} must start positive and finite, not at {params[name]!r}.")
    return value.astype(float)


def _tangent(geometry: Geometry, shares: Array) -> Callable[[KernelMatrix, float], float]:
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
        direct = 4 * squared_radius * signed[free] - geometry.matrix.product(
            rows[free], rows[support], u[support]
        )
        u[free], c = FreePlane(geometry).solve(direct, -u.sum())
    centre, u = centre[on_ball], u[support]

    def tangent(K: KernelMatrix, growth: float) -> float:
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
