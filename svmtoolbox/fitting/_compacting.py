"""Models that are smaller than their support vectors: w alone, and a reduced set."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from .._support import Array, Rows, checkpoint, dense_column
from ._model import Model, on_other_vectors

MOST_VECTORS = 2000
_LEAST_CANDIDATES, _LEAST_ROWS, _MEASURED_ROWS = 2000, 6000, 20_000
_ROUNDING = 1e-9  # the most that keeping w alone may move f, as a share of its size


def compacted(model: Model, vectors: int | None) -> Model:
    """The smallest model with the same f, or the nearest to it that has so many `vectors`."""
    exact = model.stripped()
    exact = (_on_weights(exact) if exact.source == "strip" else None) or exact
    if vectors is None or len(exact.support) <= vectors:
        return _without_other_rows(exact, model)
    model.require_all_rows("strip(vectors=...)")
    if vectors > MOST_VECTORS:
        raise ValueError(f"vectors={vectors} is beyond the limit of {MOST_VECTORS}.")
    return _without_other_rows(_reduced(model, vectors), model)


def _without_other_rows(few: Model, whole: Model) -> Model:
    """The stripped model, with no text or value left of the rows that are not its vectors.

    A category that none of those has is kept as a digest if a row of `whole` with weight has it,
    since f differs between that and one never seen. Otherwise it is forgotten.
    """
    data, read, rows = few.data, few.data.as_read, whole.data.as_read
    columns: dict[int, Any] = dict(read.schema.columns)
    for j, used in data.encoding.codes_in(data.X).items():
        shown = {*used.tolist(), *(dense_column(read.X, j).tolist() if few.has_bounds else ())}
        had = (
            dense_column(rows.X, j)[rows.weights > 0]
            if whole.has_all_rows
            else data.encoding.codes[j]
        )
        columns[j] = columns[j].hiding(shown, set(had.tolist()))
    X = few.space.without_other_rows(data.X)
    read = replace(
        read, X=X if data.X is read.X else read.X, schema=replace(read.schema, columns=columns)
    )
    if read.table is not None:  # it has an index, and may have categorical types of its own
        read = replace(read, table=None if sparse.issparse(read.X) else read.like_given(read.X))
    return replace(few, data=read if data.raw is None else replace(data, X=X, raw=read))


def _on_weights(model: Model) -> Model | None:
    """With the linear kernel, each part as one vector, whose coefficient is 1."""
    space, data, task = model.space, model.data, model.task
    if model.settings.adjusts_f or space.weights(data.X, model.support[:0], np.zeros(0)) is None:
        return None
    vectors = [
        space.weight_vector(data.X, part.rows, part.coefficients) for part in model.binary_models
    ]
    X = sparse.vstack(vectors, "csr") if sparse.issparse(data.X) else np.vstack(vectors)
    y = np.zeros(len(vectors))
    if task.has_classes:  # a vector is filed under the class that it favours
        keys = task.keys(model.classes)
        y = np.array(
            [key if model.scheme == "one-vs-rest" else key[1] for key in keys], data.y.dtype
        )
    few = replace(model, data=data.of_features(X, y, data.encoding), source="linear")
    parts = [
        replace(on_other_vectors(part, 1.0 * (training.rows == k), training), offset=part.b)
        for k, (part, training) in enumerate(
            zip(model.binary_models, task.implied_sets(few.data, few.split))
        )
    ]
    few = replace(few, binary_models=parts, space=space.for_weight_vectors())
    sample = data.X[np.arange(0, len(data), len(data) // 256 + 1)]
    f = model.values(sample)  # a huge offset in X can round away what the support vectors keep
    excess = np.median(few.values(sample) - f, axis=0).tolist()  # b has the rounding of their sum
    parts = [replace(p, offset=p.b + more, b=p.b + more) for p, more in zip(parts, excess)]
    few = replace(few, binary_models=parts)
    return (
        few if np.abs(few.values(sample) - f).max() <= _ROUNDING * max(np.abs(f).max(), 1) else None
    )


def _reduced(model: Model, count: int) -> Model:
    """Some of the vectors, with coefficients and thresholds that fit f on the training rows."""
    base, random = model.stripped(), np.random.default_rng(0)
    candidates = np.sort(random.permutation(base.support)[: max(2 * count, _LEAST_CANDIDATES)])
    rows = random.permutation(np.flatnonzero(model.data.weights))[:_MEASURED_ROWS]
    X, weights = model.data.X[rows], model.data.weights[rows]
    space = base.space if base.space.traits.has_landmarks else replace(base.space, centred=False)

    fitted = np.arange(min(max(3 * count, _LEAST_ROWS), len(rows)))
    evaluator, each = space.exact.evaluator, np.arange(len(candidates))
    A, B = evaluator.prepare(X[fitted]), evaluator.prepare(base.data.X[candidates], candidates)
    K = evaluator.block(A, fitted, B, each, model.settings.trainer.threads)
    chosen, coefficients, constants = _forward_selection(
        K, _expansions(base, X[fitted]), weights[fitted], count
    )

    kept = candidates[chosen]
    data = base.data.of_features(base.data.X[kept], np.zeros(len(kept)), base.data.encoding)
    parts = [
        replace(on_other_vectors(part, column), offset=-constant, b=-constant)
        for part, column, constant in zip(
            base.binary_models, coefficients.T.copy(), constants.tolist()
        )
    ]
    space = space.for_predicting_from(kept, data.X)
    few = replace(base, data=data, space=space, binary_models=parts, source="reduced").relabelled()
    squares = np.square(few.values(X) - base.values(X)).mean(axis=1)
    return replace(few, strip_error=float(np.sqrt(np.average(squares, weights=weights))))


def _expansions(model: Model, X: Rows) -> Array:
    return model.expansion.over(X, model.expansion.values)


def _forward_selection(
    K: Array, F: Array, weights: Array, count: int
) -> tuple[Array, Array, Array]:
    """Up to `count` columns, C and c, so that K[:, columns] C + c is near F in weighted squares.

    Each step takes the column that lowers the error most, once the earlier ones have been projected
    out of it (orthogonal least squares). K is overwritten.
    """
    shares = weights / weights.sum()
    K_mean, F_mean = np.einsum("i,ij->j", shares, K), np.einsum("i,ij->j", shares, F)
    K -= K_mean
    K *= np.sqrt(shares)[:, None]
    overlaps = K.T @ ((F - F_mean) * np.sqrt(shares)[:, None])  # with what is left of F
    lengths = np.einsum("ij,ij->j", K, K)  # squared, of what is left of each column
    least = 1e-10 * lengths + 1e-300
    R, Z, chosen = np.zeros((count, K.shape[1])), np.zeros((count, F.shape[1])), list[int]()
    for k in range(count):  # K[:, chosen] = Q R[:, chosen] for an orthonormal Q, and Z = Q' F
        checkpoint()
        gains = np.square(overlaps).sum(axis=1) / np.maximum(lengths, least)
        best = int(np.argmax(np.where(lengths > least, gains, -1)))
        if lengths[best] <= least[best]:
            break
        size = np.sqrt(lengths[best])
        R[k], Z[k] = (K[:, best] @ K - R[:k, best] @ R[:k]) / size, overlaps[best] / size
        overlaps -= np.outer(R[k], Z[k])
        lengths -= np.square(R[k])
        lengths[best] = 0.0
        chosen.append(best)
    if not chosen:  # f is constant on the rows
        return np.zeros(1, int), np.zeros((1, F.shape[1])), F_mean
    C, order = solve_triangular(R[: len(chosen), chosen], Z[: len(chosen)]), np.argsort(chosen)
    return np.array(chosen)[order], C[order], F_mean - K_mean[chosen] @ C
