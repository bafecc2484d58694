"""What is done to rows before a kernel sees them: centring, scaling, and a choice of layout."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._support import MOST_DENSE, Array, Rows, blockwise, dense, row_blocks
from ...data import holds_vectors
from ...pickles import Storable

_SAMPLE = 127  # rows that the centre and the density are judged from
_SPARSE_BELOW = 0.25  # the density at which the sparse and dense tiles cost the same
_ALWAYS_KEPT = 4096  # so many columns cost too little to be worth renumbering


def _subtract(X: Rows, centre: Array) -> Rows:
    shifted = centre.nonzero()[0]
    if len(shifted) == 0:
        return X
    if not sparse.issparse(X):
        return blockwise(lambda rows: rows - centre, X)
    n, count = X.shape[0], len(shifted)
    repeated = np.tile(centre[shifted], n), np.tile(shifted, n), np.arange(n + 1) * count
    return X - sparse.csr_array(repeated, shape=X.shape)


def _compress(X: Array) -> Any:
    """The CSR form of a dense array, several times sooner than SciPy makes it."""
    flat = np.flatnonzero(X != 0)
    starts = np.searchsorted(flat, np.arange(len(X) + 1) * X.shape[1])
    features = flat - np.repeat(np.arange(len(X)) * X.shape[1], np.diff(starts))
    return sparse.csr_array((X.ravel()[flat], features, starts), shape=X.shape)


@np.errstate(over="ignore", invalid="ignore")
def _far_medians(sample: Rows) -> tuple[Array, bool]:
    """Each column's median, where that is far from zero beside the column's spread; else zero.

    Subtracting it removes a huge offset exactly, and leaves a sparse column sparse. The second
    result says whether some offset dwarfs its column's spread.
    """
    count, centre = sample.shape[0], np.zeros(sample.shape[1])
    full: Any = slice(None)
    if sparse.issparse(sample):
        full = np.flatnonzero(np.bincount(sample.indices, minlength=len(centre)) * 2 >= count)
        sample = sample[:, full].toarray()
    low, median, high = np.sort(sample, axis=0)[[count // 4, count // 2, 3 * count // 4]]
    step = np.ldexp(1.0, np.frexp(high - low)[1] - 3)  # rounded, so as not to be one row's value
    rounded = np.where(high > low, np.round(median / step) * step, median)
    centre[full] = np.where(np.abs(median) > 2 * (high - low), rounded, 0.0)
    return centre, bool(np.any(np.abs(median) > 30 * np.maximum(high - low, 1.0)))


@dataclass(frozen=True, eq=False)
class RowTransform(Storable):
    """What was learnt from the training rows. The default leaves rows as they are.

    To *place* rows is to bring them into the form that compiled kernels take.

    Attributes
    ----------
    columns
        For wide sparse data, the features that occur. The other arrays then have an entry for
        each, and a last one for all other features together. For a precomputed kernel, each
        training row's column.
    centre
        A point among the rows, which compiled kernels measure from.
    mean, deviation
        What scaling subtracts from each column and divides it by, if there is any.
    is_sparse
        Whether rows are placed as CSR. Their density decides, not their type.
    nonzeros
        How many a row has, on average.
    far
        Whether the centre, as the kernel sees it, is far from zero beside the rows' spread.
    """

    columns: Array | None = None
    centre: Array = field(default_factory=lambda: np.zeros(0))
    mean: Array | None = None
    deviation: Array | None = None
    is_sparse: bool = False
    nonzeros: float = 0.0
    far: bool = False

    @classmethod
    def around(cls, X: Rows, weights: Array) -> Self:
        """The transform of the rows that have weight, with no scaling."""
        if not holds_vectors(X):
            return cls()
        columns = None
        if sparse.issparse(X) and X.shape[1] > max(_ALWAYS_KEPT, X.nnz):
            columns = np.unique(X.indices).astype(np.int64)
        rows = np.flatnonzero(weights)
        transform = cls(columns)
        sample = transform.narrow(X[rows[:: -(-len(rows) // _SAMPLE)]])
        count, width = sample.shape
        nonzeros = X.nnz / X.shape[0] if sparse.issparse(X) else np.count_nonzero(sample) / count
        centre, far = _far_medians(sample)
        is_sparse = bool(nonzeros < _SPARSE_BELOW * width)
        return cls(columns, centre, is_sparse=is_sparse, nonzeros=float(nonzeros), far=far)

    @classmethod
    def of_any_width(cls, X: Rows) -> Self:
        """The transform of sparse rows whose width is unknown. It places rows of any width."""
        columns, nonzeros = np.unique(X.indices).astype(np.int64), X.nnz / max(X.shape[0], 1)
        is_sparse = nonzeros < _SPARSE_BELOW * len(columns)
        return cls(columns, np.zeros(len(columns) + 1), is_sparse=is_sparse, nonzeros=nonzeros)

    def uncentred(self) -> Self:
        """The same layout, with rows left where they are."""
        return replace(self, centre=np.zeros_like(self.centre), far=False)

    def of_features(self, features: list[int]) -> "RowTransform":
        """The transform of some of the features."""
        if len(self.centre) == 0:  # the rows are objects
            return RowTransform(centre=np.zeros(len(features)))
        places = np.array(features)
        if self.columns is not None:  # the last place stands for all the features that do not occur
            places = np.where(np.isin(places, self.columns), self.columns.searchsorted(places), -1)
        arrays = (each if each is None else each[places] for each in (self.mean, self.deviation))
        nonzeros = self.nonzeros * len(features) / len(self.centre)
        return RowTransform(
            None,
            self.centre[places],
            next(arrays),
            next(arrays),
            self.is_sparse,
            nonzeros,
            self.far,
        )

    @property
    def divisors(self) -> Array | None:
        """What scaling divides each feature by, unless there are too many to list."""
        return self.deviation if self.columns is None else None

    def widened(self, X: Rows) -> Self:
        """The same transform, with room for the features that further training rows bring."""
        if self.columns is None or len(self.centre) == 0:
            return self
        columns = np.union1d(self.columns, sparse.csr_array(X).indices)
        places = np.searchsorted(columns, self.columns)

        def spread(values: Array | None) -> Any:
            if values is None:
                return None
            wider = np.full(len(columns) + 1, values[-1])
            wider[places] = values[:-1]
            return wider

        centre, mean, deviation = map(spread, (self.centre, self.mean, self.deviation))
        return replace(self, columns=columns, centre=centre, mean=mean, deviation=deviation)

    def narrow(self, X: Rows, factors: Array | None = None, order: int = 2) -> Rows:
        """X on `columns` alone, and one more column for the norm of all its other features.

        No training row has those, so they count only through that norm.
        """
        if self.columns is None:
            return X
        X, count = sparse.csr_array(X), len(self.columns)
        row = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        place = np.searchsorted(self.columns, X.indices)
        known = np.append(self.columns, -1)[place] == X.indices
        rest = X.data[~known] * (1.0 if factors is None else factors[X.indices[~known]])
        norms = np.bincount(row[~known], np.abs(rest) ** order, X.shape[0]) ** (1 / order)
        outside = np.flatnonzero(norms)
        at = np.append(row[known], outside), np.append(place[known], np.full(len(outside), count))
        return sparse.csr_array(
            (np.append(X.data[known], norms[outside]), at), (len(norms), count + 1)
        )

    def moments(self, X: Rows, weights: Array) -> tuple[Array, Array]:
        """The weighted mean and variance. A variance within rounding of zero is zero."""
        if not weights.all():
            X, weights = X[np.flatnonzero(weights)], weights[weights > 0]
        U, shares = _subtract(self.narrow(X), self.centre), weights / weights.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            if sparse.issparse(U):
                each, width = np.repeat(shares, np.diff(U.indptr)), U.shape[1]
                mean = np.bincount(U.indices, each * U.data, width)
                zeros = np.maximum(1 - np.bincount(U.indices, each, width), 0) * mean**2
                variance = zeros + np.bincount(
                    U.indices, each * (U.data - mean[U.indices]) ** 2, width
                )
            else:
                mean, variance = np.einsum("i,ij->j", shares, U), np.zeros(U.shape[1])
                for at in row_blocks(U):
                    apart = U[at] - mean
                    variance += np.einsum("i,ij,ij->j", shares[at], apart, apart)
        if not np.isfinite(variance).all():
            raise ValueError(
                "The variance of X overflows. Divide its largest columns by a constant."
            )
        mean = mean + self.centre
        return mean, np.where(
            np.sqrt(variance) > 4 * np.finfo(float).eps * abs(mean), variance, 0.0
        )

    def variances(self, X: Rows, weights: Array) -> Array:
        """The weighted variance of each feature, as the kernel sees it.

        A scaled one's is above 1 only by the wild values that scaling left out, so it counts as 1.
        """
        variance = self.moments(X, weights)[1]
        return variance if self.deviation is None else np.minimum(variance / self.deviation**2, 1)

    @property
    def origin(self) -> Array:
        """The centre, as the kernel sees it."""
        if self.mean is None or self.deviation is None:
            return self.centre
        return (self.centre - self.mean) / self.deviation

    def place(self, X: Rows, factors: Array | None = None, order: int = 2) -> Rows:
        """(X - centre) / deviation * factors, in this transform's layout. May be X itself."""
        U = self.narrow(X, factors, order)
        if sparse.issparse(U) != self.is_sparse:
            U = _compress(U) if self.is_sparse else U.toarray()
        U = _subtract(U, self.centre)
        if factors is not None and self.columns is not None:
            factors = np.append(factors[self.columns], 1.0)
        if self.deviation is not None:
            factors = (1.0 if factors is None else factors) / self.deviation
        if factors is None:
            return U
        if self.is_sparse:
            return sparse.csr_array((U.data * factors[U.indices], U.indices, U.indptr), U.shape)
        return blockwise(lambda rows: rows * factors, U)

    def from_origin(self, U: Rows) -> Rows:
        """Placed rows, measured from the kernel's own origin and not from the centre."""
        return _subtract(U, -self.origin)

    def in_original_units(self, w: Array) -> Array:
        """Weights on placed rows, as weights on narrowed ones."""
        return w if self.deviation is None else w / self.deviation

    def row_at(self, w: Array) -> Array:
        """The narrowed row that the kernel sees as these weights, which are on such rows."""
        return (
            w if self.mean is None or self.deviation is None else self.mean + w * self.deviation**2
        )

    def at_full_width(self, narrowed: Array, width: int) -> Rows:
        """Rows with every feature. They are sparse if there are more than `MOST_DENSE`."""
        if self.columns is None:
            return narrowed
        compact = sparse.csr_array(narrowed[:, :-1])
        entries = compact.data, self.columns[compact.indices], compact.indptr
        wide = sparse.csr_array(entries, (len(narrowed), width))
        return wide if width > MOST_DENSE else wide.toarray()

    def about_origin(self) -> Self:
        """The same, for rows near the point that the kernel sees as zero."""
        return self if self.mean is not None and self.mean.any() else self.uncentred()

    def centre_of(self, width: int) -> Array:
        return self._per_feature(self.centre, width)

    def mean_of(self, width: int) -> Array:
        """What scaling subtracts from each of the original features."""
        return np.zeros(width) if self.mean is None else self._per_feature(self.mean, width)

    def deviation_of(self, width: int) -> Array:
        """What scaling then divides each by."""
        if self.deviation is None:
            return np.ones(width)
        return self._per_feature(self.deviation, width, self.deviation[-1])

    def _per_feature(self, values: Array, width: int, elsewhere: float = 0.0) -> Array:
        if self.columns is None:
            return values
        wide = np.full(width, elsewhere) if elsewhere else np.zeros(width)
        wide[self.columns] = values[:-1]
        return wide

    def scaled(self, X: Rows) -> Rows:
        """(X - mean) / deviation, at full width. Sparse rows stay so if there is no mean."""
        if self.mean is None or self.deviation is None:
            return X
        if self.mean.any() or not sparse.issparse(X):
            return (dense(X) - self.mean_of(X.shape[1])) / self.deviation_of(X.shape[1])
        places = X.indices
        if self.columns is not None:
            places = np.where(np.isin(places, self.columns), self.columns.searchsorted(places), -1)
        return sparse.csr_array((X.data / self.deviation[places], X.indices, X.indptr), X.shape)
