"""Solving duplicate rows as one."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import compiled, helper
from ..solver import DualProblem, Solution, Start
from ..trainers import Trainer
from ._binary_model import TrainingSet


def solve_merged(
    trainer: Trainer,
    problem: DualProblem,
    start: Start | None,
    training: TrainingSet,
    first_of: Array,
) -> Solution:
    """Solve the smaller problem in which equal variables are one, and share out its solution.

    `first_of` gives, for each row of the data, the first that equals it.
    """
    leader = _leaders(problem, training, first_of)
    if leader is None:
        return trainer.solve(problem, start)
    leads = leader == np.arange(len(leader))
    owner = (np.cumsum(leads) - 1)[leader]
    weights = np.tile(training.weights, len(leader) // len(training.rows))
    merged = DualProblem(
        gram=problem.gram,
        rows=problem.rows[leads],
        linear=problem.linear[leads],
        lower=np.bincount(owner, problem.lower),
        upper=np.bincount(owner, problem.upper),
        group=problem.group[leads],
        totals=problem.totals,
        ridge=None if problem.ridge is None else 1 / np.bincount(owner, 1 / problem.ridge),
        unit=problem.unit,
    )
    if start is not None:
        known = (None if each is None else each[leads] for each in start[1:])
        start = Start(np.bincount(owner, start.beta), *known)
    solution = trainer.solve(merged, start)

    # Each takes its weight's share. One that is at a bound must land on its own bound exactly.
    shares = weights / np.bincount(owner, weights)[owner]
    beta = np.minimum(np.maximum(solution.beta[owner] * shares, problem.lower), problem.upper)
    beta = np.where((solution.beta == merged.lower)[owner], problem.lower, beta)
    beta = np.where((solution.beta == merged.upper)[owner], problem.upper, beta)
    gradient, errors = solution.gradient[owner], solution.gradient_errors[owner]
    return replace(solution, beta=beta, gradient=gradient, gradient_errors=errors)


def _leaders(problem: DualProblem, training: TrainingSet, first_of: Array) -> Array | None:
    """For each variable, the first that differs from it only in weight. None if none repeats."""
    n, kinds = len(training.rows), first_of[training.rows]
    if len(problem) % n or not (problem.rows.reshape(-1, n) == training.rows).all():
        return None
    first, leader = np.empty(len(first_of), int), np.empty(len(problem), int)
    first[kinds[::-1]] = np.arange(n)[::-1]
    ridge = np.zeros(0) if problem.ridge is None else problem.ridge
    variables = problem.linear, problem.lower, problem.upper, problem.group
    return leader if _follow(first[kinds], variables, ridge, training.weights, leader) else None


@compiled
def _follow(first: Array, variables: Any, ridge: Array, weights: Array, leader: Array) -> bool:
    """Fill in `leader`, and return whether any repeats and all that do can be merged.

    A user's formulation need not treat a weight as so many copies, so that is checked.
    """
    (linear, lower, upper, group), n, repeats = variables, len(weights), False
    for v in range(len(leader)):
        u = leader[v] = v - v % n + first[v % n]
        if u != v:
            ratio, repeats = weights[v % n] / weights[u % n], True
            if not (linear[v] == linear[u] and group[v] == group[u]):
                return False
            if not (_agree(lower[v], ratio * lower[u]) and _agree(upper[v], ratio * upper[u])):
                return False
            if len(ridge) and not (ridge[v] > 0 and _agree(ridge[v], ridge[u] / ratio)):
                return False
    return repeats


@helper
def _agree(one: float, other: float) -> bool:
    return one == other or abs(one - other) < 1e-14 * abs(other)
