"""Telling classes that overlap from classes whose margin is too thin for float64.

Either way, the nearest points of the two (reduced) convex hulls come out as one. The kernel matrix
shows their distance only to half of float64's digits, so the proof looks at the rows themselves.
"""

import numpy as np

from .._support import Array
from ..gram import find_duplicates
from ..solver import DualProblem

_MOST_VALUES = 10**6  # in the matrix of features that a proof may factorise


def hulls_meet(problem: DualProblem, beta: Array) -> bool:
    """Whether some feasible point surely has w = 0, given a `beta` whose w is about zero."""
    return _share_rows(problem) or _cancel_in_every_feature(problem, beta)


def _share_rows(problem: DualProblem) -> bool:
    """Whether rows that occur in both classes can carry each class's whole total."""
    twins = find_duplicates(problem.gram.X[problem.rows], np.zeros(len(problem), int))
    shared = np.minimum(np.bincount(twins, problem.upper), np.bincount(twins, -problem.lower))
    return bool(shared.sum() >= problem.totals.max() * (1 - 1e-12))


def _cancel_in_every_feature(problem: DualProblem, beta: Array) -> bool:
    """Whether a step that stays in the box takes each entry of w to zero, to its last digits."""
    support = np.flatnonzero(beta)
    features = problem.gram.span(problem.rows[support], _MOST_VALUES // len(support))
    if features is None:
        return False
    beta, group = beta[support], problem.group[support]
    equations = np.vstack([features.T, group == 0, group == 1])
    wanted = np.append(np.zeros(features.shape[1]), problem.totals)
    sizes = np.maximum(np.abs(equations) @ np.abs(beta), 1e-300)
    equations, wanted = equations / sizes[:, None], wanted / sizes
    room = np.minimum(beta - problem.lower[support], problem.upper[support] - beta)
    shares = np.linalg.lstsq(equations * room, wanted - equations @ beta)[0]
    moved = beta + room * np.clip(shares, -1, 1)
    return bool(np.abs(equations @ moved - wanted).max() < 1e-13)
