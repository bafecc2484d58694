"""Class probabilities from decision values."""

import numpy as np

from .._support import Array

_MOST_DOUBT = 0.1  # the share of a class's probability that smoothing may give to all its rivals
LEAST_PAIRWISE = 1e-7  # such probabilities stay this far from 0 and 1 when they are coupled


def logistic(z: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


def fit_sigmoid(f: Array, positive: Array, weights: Array, rivals: int) -> tuple[float, float]:
    """The slope and intercept of P(+1) = logistic(slope f + intercept), with the slope positive.

    This is Platt's (1999) weighted likelihood with smoothed targets, maximised by damped Newton
    steps. Weights below 1 on average are scaled up, or the smoothing would swamp them.

    Smoothing adds a row of doubt to each class. Among many small classes, the doubts against all a
    class's `rivals` would add up to most of its probability, so each is then a part of a row.
    """
    shares = weights / weights.max()
    count = min(max(float(weights.max()) * float(shares.sum()), len(f)), 1e12)  # 1 - 1/count < 1
    weights = shares * (count / shares.sum())
    negatives, positives = np.bincount(positive, weights, 2)
    prior = np.clip(_MOST_DOUBT * min(negatives, positives), 1, rivals) / rivals
    targets = np.where(
        positive, 1 - prior / (positives + 2 * prior), prior / (negatives + 2 * prior)
    )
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
