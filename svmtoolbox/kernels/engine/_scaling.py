"""What each column is divided by, so that columns in different units count alike."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..._support import Array, Rows, dense_column, deviation, row_blocks
from ._traits import KernelTraits
from ._transform import RowTransform

_ALIKE = 3.0  # the ratio of spreads within which columns are taken to share a unit
_LITTLE = 0.1  # a share of the columns, or of their variance
_WILD = 8.0  # deviations from the mean. At most 1/64 of the weight can lie so far out.
_DROWNS = 100.0  # the ratio of variances beyond which the smaller column no longer counts


def scaled_transform(
    X: Rows, weights: Array, how: bool | str, indicators: int, kernel: KernelTraits
) -> RowTransform:
    """The transform with a machine's `scale`, which leaves the last features, `indicators`, alone.

    True standardises each column, and "spread" divides each by its spread. Columns that are like
    words share the widest's. "auto" does the same, unless the columns suit the kernel as they are.
    """
    plain, first = RowTransform.around(X, weights), X.shape[-1] - indicators
    if not how or (how == "auto" and (first == 0 or _have_unit_length(X, first, weights))):
        return plain
    first = first if plain.columns is None else int(plain.columns.searchsorted(first))
    mean, variance = plain.moments(X, weights)
    spread = np.sqrt(variance)
    if how in ("auto", "spread"):
        rows = plain.narrow(X if weights.all() else X[np.flatnonzero(weights)])
        spread = _spreads(rows, weights[weights > 0], mean, spread, bool(kernel.width))
        widest = spread[:first].max(initial=0)
        if _is_like_text(X, weights, variance[:first]):
            spread[:first] = widest
        if kernel.width or kernel.is_linear:  # they need no centring, so zeros stay zeros
            mean = np.zeros_like(mean)
        if how == "auto" and not indicators and _suit(kernel, mean, variance, spread):
            return plain
        spread[spread == 0] = widest  # a constant column may vary later, and must not then drown
    spread[spread == 0] = 1.0
    if indicators:
        mean[first:], spread[first:] = 0.0, 1.0
    return replace(plain, mean=mean, deviation=spread, far=False)


def _have_unit_length(X: Rows, width: int, weights: Array) -> bool:
    """Whether each row's first columns are normalised, as tf-idf and embeddings are, or zero."""
    numeric = X if width == X.shape[1] else X[:, :width]
    with np.errstate(over="ignore"):
        if sparse.issparse(X):
            squares = numeric.power(2).sum(axis=1)
        else:
            squares = np.einsum("ij,ij->i", numeric, numeric)
    return bool(np.all((np.abs(squares - 1) < 1e-2) | (squares == 0) | (weights == 0)))


def _is_like_text(X: Rows, weights: Array, variance: Array) -> bool:
    """Whether a row uses few of the columns, and none holds much of the variance. Dividing each by
    its own spread would then magnify the rare ones."""
    if variance.max(initial=0) >= _LITTLE * variance.sum():
        return False
    used = np.diff(X.indptr) if sparse.issparse(X) else np.count_nonzero(X, axis=1)
    return bool(np.average(used, weights=weights) < _LITTLE * np.count_nonzero(variance))


def _spreads(X: Rows, weights: Array, mean: Array, deviations: Array, trims: bool) -> Array:
    """Each column's deviation, with two exceptions.

    One that is mostly a single value gets a third of the others' root mean square distance from
    that, if this is more: a pixel that is seldom inked would otherwise outweigh the rest. And if it
    `trims`, a few wild values, such as a code of -999, do not count where they would flatten all
    the others.
    """
    low, high, usual, share = _extremes(X, weights / weights.sum())
    is_mostly_one = share > 0.5 + 1e-9
    distances = np.hypot(deviations, mean - usual) / np.sqrt(np.maximum(1 - share, 1e-12))
    spreads = np.where(is_mostly_one, np.maximum(deviations, distances / 3), deviations)
    has_wild = ~is_mostly_one & (np.maximum(high - mean, mean - low) > _WILD * deviations)
    for j in np.flatnonzero(has_wild & (deviations > 0)).tolist() if trims else ():
        values = dense_column(X, j)
        is_tame = np.abs(values - mean[j]) <= _WILD * deviations[j]
        if 0 < (tame := deviation(values[is_tame], weights[is_tame])) < deviations[j] / 2:
            spreads[j] = tame
    return np.where(deviations > 0, spreads, 0.0)


def _extremes(X: Rows, shares: Array) -> tuple[Array, Array, Array, Array]:
    """Each column's least and greatest value, the commonest of those and zero, and its share."""
    if sparse.issparse(X):
        by_column, each = X.tocsc(), np.repeat(shares, np.diff(X.indptr))
        low, high = by_column.min(axis=0).toarray().ravel(), by_column.max(axis=0).toarray().ravel()
        held = [
            np.bincount(X.indices, each * (X.data == v[X.indices]), len(v)) for v in (low, high)
        ]
        held.append(1 - np.bincount(X.indices, each, len(low)))
    else:
        blocks = row_blocks(X)
        low = np.min([X[at].min(axis=0) for at in blocks], axis=0)
        high = np.max([X[at].max(axis=0) for at in blocks], axis=0)
        held = [
            np.sum([np.einsum("i,ij->j", shares[at], X[at] == value) for at in blocks], axis=0)
            for value in (low, high, 0)
        ]
    return low, high, np.choose(np.argmax(held, axis=0), [low, high, 0 * low]), np.max(held, axis=0)


def _suit(kernel: KernelTraits, mean: Array, variance: Array, spread: Array) -> bool:
    """Whether the columns are alike. With no width to follow their size, it must be near 1 too."""
    varying = spread[spread > 0]
    if len(varying) == 0:
        return True
    if np.any(spread < np.sqrt(variance)):  # wild values would set the default width
        return False
    is_near_one = variance.sum() > 1 / _ALIKE**2 and max(varying.max(), *np.abs(mean)) < _ALIKE
    return bool(varying.max() <= _ALIKE * varying.min() and (kernel.has_open_width or is_near_one))


def drowning_feature(transform: RowTransform, X: Rows, weights: Array) -> int | None:
    """A feature that holds most of the variance, and beside which most others do not count."""
    variance = transform.variances(X, weights)
    ranked = np.sort(variance[variance > 0])
    if len(ranked) < 2 or 2 * ranked[-1] < ranked.sum():
        return None
    if ranked[-1] < _DROWNS * ranked[(len(ranked) - 1) // 2]:
        return None
    place = int(variance.argmax())
    return place if transform.columns is None else int(transform.columns[place])
