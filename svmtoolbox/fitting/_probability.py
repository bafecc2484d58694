"""Class probabilities from decision values."""

import numpy as np

from .._support import Array
from .._support.jit import PACK_BYTES, aligned, compiled, fma, lanes, load, store

_MOST_DOUBT = 0.1  # the share of a class's probability that smoothing may give to all its rivals
_MOST_FACTORISED = 40  # classes. With more, an iteration is quicker than a factorisation.
_LANES, _CACHED_VALUES = PACK_BYTES // 8, 2**17  # rows, and pairs in all, that are coupled at once
LEAST_PAIRWISE = 1e-7  # such probabilities stay this far from 0 and 1 when they are coupled


def logistic(z: Array) -> Array:
    """1 / (1 + exp(-z)), in the place of z."""
    with np.errstate(over="ignore"):
        np.exp(np.negative(z, out=z), out=z)
    z += 1
    return np.asarray(np.reciprocal(z, out=z))


def fit_sigmoids(f: Array, positive: Array, weights: Array, sizes: Array, rivals: int) -> Array:
    """The slope and intercept of P(+1) = logistic(slope f + intercept), with the slope positive,
    for each of some binary models. Their rows stand end to end, and `sizes` says how many each has.

    This is Platt's (1999) weighted likelihood with smoothed targets. Weights below 1 on average are
    scaled up, or the smoothing would swamp them.

    Smoothing adds a row of doubt to each class. Among many small classes, the doubts against all a
    class's `rivals` would add up to most of its probability, so each is then a part of a row.
    """
    starts = sizes.cumsum() - sizes

    def sums(values: Array) -> Array:
        return np.add.reduceat(values, starts)

    largest = np.maximum.reduceat(weights, starts)
    shares = weights / largest.repeat(sizes)
    with np.errstate(over="ignore"):
        counts = np.minimum(np.maximum(largest * sums(shares), sizes), 1e12)  # 1 - 1/count < 1
    weights = shares * (counts / sums(shares)).repeat(sizes)
    negatives, positives = sums(weights * ~positive), sums(weights * positive)
    prior = np.clip(_MOST_DOUBT * np.minimum(negatives, positives), 1, rivals) / rivals
    low, high = prior / (negatives + 2 * prior), 1 - prior / (positives + 2 * prior)
    targets = np.where(positive, high.repeat(sizes), low.repeat(sizes))
    centres = sums(weights * f) / counts
    spreads = np.sqrt(sums(weights * (f - centres.repeat(sizes)) ** 2) / counts)
    spreads = np.where(spreads > 1e-9 * np.maximum(np.abs(centres), 1.0), spreads, 1.0)
    means = sums(weights * targets) / counts
    flat = np.array([np.full(len(sizes), 1e-3), np.log(means / (1 - means))])
    x = (f - centres.repeat(sizes)) / spreads.repeat(sizes)
    theta = _most_likely(x, targets, weights, sizes, flat)
    slopes, intercepts = np.where(theta[0] > flat[0], theta, flat)  # the loss is convex
    return np.column_stack([slopes / spreads, intercepts - slopes * centres / spreads])


def _most_likely(x: Array, targets: Array, weights: Array, sizes: Array, theta: Array) -> Array:
    """Damped Newton steps on each logistic regression's (slope, intercept), all at once."""
    starts, is_open = sizes.cumsum() - sizes, np.ones(len(sizes), bool)

    def sums(values: Array) -> Array:
        return np.add.reduceat(weights * values, starts)

    def z_and_loss(theta: Array) -> tuple[Array, Array]:
        z = theta[0].repeat(sizes) * x + theta[1].repeat(sizes)
        return z, sums(np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0) - targets * z)

    z, loss = z_and_loss(theta)
    for _ in range(100):
        p = logistic(z)
        errors, curvatures = p - targets, p * (1 - p)
        by_slope, by_intercept = sums(errors * x), sums(errors)
        a, b, c = sums(curvatures * x * x) + 1e-9, sums(curvatures * x), sums(curvatures) + 1e-9
        step = np.array([c * by_slope - b * by_intercept, a * by_intercept - b * by_slope])
        step *= is_open / np.maximum(a * c - b * b, 1e-16 * a * c)
        while True:
            z, after = z_and_loss(theta - step)
            is_open = np.abs(step).max(axis=0) > 1e-9
            if not (is_too_long := is_open & (after > loss * (1 + 1e-12))).any():
                break
            step[:, is_too_long] /= 2
        theta, loss = theta - step, after
        if not is_open.any():
            break
    return theta


def couple(pairwise: Array, count: int, file_order: Array | None = None) -> Array:
    """Class probabilities p from r_ba = P(b | a or b) for the pairs a < b.

    They minimise sum (r_ba p_a - r_ab p_b)^2: the second method of Wu, Lin and Weng (2004).
    """
    if file_order is not None:
        return _sweep(_quadratic_form(pairwise, count), file_order)
    if count > _MOST_FACTORISED:
        height = _LANES * max(_CACHED_VALUES // (_LANES * pairwise.shape[1]), 1)
        blocks = [pairwise[at : at + height] for at in range(0, len(pairwise), height)]
        p = np.vstack([_by_conjugate_gradients(each, count) for each in blocks])
    else:  # Q p is constant at the minimum, so (Q + 1 1') p is too, and that matrix is regular
        Q = _quadratic_form(pairwise, count)
        p = np.linalg.solve(Q + 1, np.ones((len(Q), count, 1)))[..., 0]
    p = np.maximum(p, 1e-300, order="C")
    return np.asarray(p / p.sum(axis=1, keepdims=True))


def _quadratic_form(pairwise: Array, count: int) -> Array:
    """For each row, the matrix Q for which that sum is p' Q p."""
    a, b = np.triu_indices(count, 1)
    R = np.zeros((len(pairwise), count, count))
    R[:, b, a] = np.clip(pairwise, LEAST_PAIRWISE, 1 - LEAST_PAIRWISE)
    R[:, a, b] = 1 - R[:, b, a]
    Q = -R * R.transpose(0, 2, 1)
    Q[:, range(count), range(count)] = np.square(R).sum(axis=1)
    return Q


def _by_conjugate_gradients(rows: Array, count: int) -> Array:
    """The same equations, preconditioned by Q's diagonal. Each array has a column for each row."""
    n = len(rows)
    pairwise = aligned(rows.shape[1] * (n + -n % _LANES), np.float64).reshape(rows.shape[1], -1)
    pairwise[:, :n], pairwise[:, n:] = rows.T, 0.5
    pairwise.clip(LEAST_PAIRWISE, 1 - LEAST_PAIRWISE, out=pairwise)
    p, diagonal = np.zeros((2, count, pairwise.shape[1]))
    _times_Q(pairwise, p, diagonal, True)
    residual = np.ones(p.shape)
    direction = residual / (diagonal := diagonal + 1 / count)
    size = first_size = direction.sum(axis=0)
    for _ in range(10 * count):
        is_open = size > 1e-26 * first_size
        if not is_open.any():
            break
        _times_Q(pairwise, direction, product := np.zeros(p.shape), False)
        product += direction.mean(axis=0)  # as in `couple`, this makes the matrix regular
        step = is_open * size / np.maximum((direction * product).sum(axis=0), 1e-300)
        p, residual, before = p + step * direction, residual - step * product, size
        size = (residual * residual / diagonal).sum(axis=0)
        direction = residual / diagonal + is_open * size / np.maximum(before, 1e-300) * direction
    return np.asarray(p.T[:n])


@compiled
def _times_Q(pairwise: Array, p: Array, out: Array, wants_diagonal: bool) -> None:
    """out += Q p, or else Q's diagonal, without forming Q."""
    first = 0
    for a in range(len(p)):
        for i in range(0, p.shape[1], lanes(p)):
            p_a, out_a = load(p[a], i), load(out[a], i)
            for b in range(a + 1, len(p)):
                for_b = load(pairwise[first + b - a - 1], i)
                for_a = 1.0 - for_b
                misfit = for_b * p_a - for_a * load(p[b], i)
                out_a = fma(for_b, for_b if wants_diagonal else misfit, out_a)
                term = for_a if wants_diagonal else 0.0 - misfit
                store(out[b], i, fma(for_a, term, load(out[b], i)))
            store(out[a], i, out_a)
        first += len(p) - a - 1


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
