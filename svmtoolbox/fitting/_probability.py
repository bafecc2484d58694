"""Class probabilities from decision values."""

from collections.abc import Sequence

import numpy as np

from ..common import Array
from ..gram import KernelMatrix
from ._binary_model import BinaryModel
from ._recipe import Recipe
from ._solving import solve_all

_FOLDS = 5
LEAST_PAIRWISE = 1e-7  # such probabilities stay this far from 0 and 1 when they are coupled


def logistic(z: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


def held_out_values(
    recipe: Recipe, matrix: KernelMatrix, parts: Sequence[BinaryModel]
) -> list[Array]:
    """f on each part's rows, from a machine trained without that row's fold."""
    values, folds = [part.outputs - part.offset for part in parts], list(map(_folds, parts))
    for fold in range(_FOLDS):
        held = {k: own == fold for k, own in enumerate(folds) if fold in own}
        others = _solved_without(recipe, matrix, [parts[k] for k in held], list(held.values()))
        for (k, gone), other in zip(held.items(), others):
            if other is not None:
                values[k][gone] = other.expansion_at(matrix, parts[k].rows[gone])
    if recipe.adjusts_f:
        return [recipe.formulation.f(f, matrix.diagonal(p.rows)) for f, p in zip(values, parts)]
    return values


def _folds(part: BinaryModel) -> Array:
    """Each row's fold, or -1 for a row that is alone in its class."""
    folds = np.empty(len(part.rows), int)
    for side in part.targets > 0, part.targets < 0:
        count = np.count_nonzero(side)
        folds[side] = np.random.default_rng(0).permutation(count) % _FOLDS if count > 1 else -1
    return folds


def _solved_without(
    recipe: Recipe, matrix: KernelMatrix, parts: list[BinaryModel], gone: list[Array]
) -> Sequence[BinaryModel | None]:
    """Each part, solved again without some rows, or None where nu does not suit the rest."""
    sets = [part.subset(~mask) for part, mask in zip(parts, gone)]
    try:
        return solve_all(recipe, matrix, sets, parts, True, None)
    except ValueError:
        if len(parts) == 1:
            return [None]
        return [_solved_without(recipe, matrix, [p], [mask])[0] for p, mask in zip(parts, gone)]


def fit_sigmoid(f: Array, positive: Array, weights: Array) -> tuple[float, float]:
    """The slope and intercept of P(+1) = logistic(slope f + intercept), with the slope positive.

    This is Platt's (1999) weighted likelihood with smoothed targets, maximised by damped Newton
    steps. Weights below 1 on average are scaled up, or the smoothing would swamp them.
    """
    shares = weights / weights.max()
    count = min(max(float(weights.max()) * float(shares.sum()), len(f)), 1e12)  # 1 - 1/count < 1
    weights = shares * (count / shares.sum())
    negatives, positives = np.bincount(positive, weights, 2)
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre = float(np.average(f, weights=weights))
    spread = float(np.sqrt(np.average((f - centre) ** 2, weights=weights)))
    spread = spread if spread > 1e-9 * max(abs(centre), 1.0) else 1.0
    design = np.column_stack([(f - centre) / spread, np.ones(len(f))])

    def loss(theta: Array) -> float:
        z = design @ theta
        return float((weights * (np.logaddexp(0, z) - targets * z)).sum())

    mean = np.average(targets, weights=weights)
    flat = theta = np.array([1e-3, np.log(mean / (1 - mean))])
    for _ in range(100):
        p = logistic(design @ theta)
        hessian = design.T * (weights * p * (1 - p)) @ design + 1e-9 * np.eye(2)
        step, now = np.linalg.solve(hessian, design.T @ (weights * (p - targets))), loss(theta)
        while np.abs(step).max() > 1e-9 and loss(theta - step) > now:
            step /= 2
        theta = theta - step
        if np.abs(step).max() <= 1e-9:
            break
    slope, intercept = theta if theta[0] > flat[0] else flat  # the loss is convex
    return float(slope / spread), float(intercept - slope * centre / spread)


def couple(pairwise: Array, count: int, file_order: Array | None = None) -> Array:
    """Class probabilities p from r_ba = P(b | a or b) for the pairs a < b.

    They minimise sum (r_ba p_a - r_ab p_b)^2: the second method of Wu, Lin and Weng (2004).
    """
    a, b = np.triu_indices(count, 1)
    R = np.zeros((len(pairwise), count, count))
    R[:, b, a] = np.clip(pairwise, LEAST_PAIRWISE, 1 - LEAST_PAIRWISE)
    R[:, a, b] = 1 - R[:, b, a]
    Q = -R * R.transpose(0, 2, 1)
    Q[:, range(count), range(count)] = np.square(R).sum(axis=1)
    if file_order is not None:
        return _sweep(Q, file_order)
    # Q p is constant at the minimum, so (Q + 1 1') p is too, and that matrix is regular.
    p = np.maximum(np.linalg.solve(Q + 1, np.ones((len(Q), count, 1)))[..., 0], 1e-300)
    return np.asarray(p / p.sum(axis=1, keepdims=True))


def _sweep(Q: Array, order: Array) -> Array:
    """The paper's coordinate descent, stopped as early as LIBSVM stops it, to match its output."""
    count = len(order)
    p = np.full(Q.shape[:2], 1 / count)

    def residuals(rows: Array) -> Array:
        Qp = np.einsum("nij,nj->ni", Q[rows], p[rows])
        return np.asarray((Qp * p[rows]).sum(axis=1, keepdims=True) - Qp)

    rows = np.arange(len(p))
    for _ in range(max(100, count)):
        rows = rows[np.abs(residuals(rows)).max(axis=1, initial=0) >= 0.005 / count]
        if len(rows) == 0:
            break
        for c in order:
            p[rows, c] += residuals(rows)[:, c] / Q[rows, c, c]
            p[rows] /= p[rows].sum(axis=1, keepdims=True)
    return p
