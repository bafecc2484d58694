"""Three or more classes, from binary machines. In the pair (a, b) with a < b, f > 0 favours b."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array
from ._expansion import Expansion
from ._pairs import classes_of_each_pair, pairs_of_each_class


def vote(f: Array, count: int) -> Array:
    """Each class's votes, plus its summed decision values squeezed to within a third of a vote."""
    sides = _sides(count)
    summed = (sides @ f.T).T
    votes = ((sides @ np.sign(f).T).T + count - 1) / 2
    return np.asarray(votes + summed / (np.abs(summed) + 1) / 4)


def tie_rules(file_order: Array) -> tuple[Array, Array]:
    """How svm-predict settles ties, given the order of the classes in its model: the sign that each
    pair's f = 0 counts as, and a part of a vote for each class that favours the earlier ones."""
    place = np.argsort(file_order)
    a, b = classes_of_each_pair(len(place))
    return np.where(place[b] > place[a], 1.0, -1.0), -place / (4 * len(place))


def vote_as_libsvm(f: Array, file_order: Array) -> Array:
    (signs, preference), count = tie_rules(file_order), len(file_order)
    wins = (_sides(count) @ np.sign(np.where(f == 0, signs, f)).T).T
    return np.asarray((wins + count - 1) / 2 + preference)


@lru_cache(4)
def _sides(count: int) -> Any:
    """For each class and pair: +1 if f > 0 favours the class, -1 if it favours its opponent."""
    signs = np.where(np.arange(count - 1) < np.arange(count)[:, None], 1.0, -1.0)
    starts = np.arange(count + 1) * (count - 1)
    return sparse.csr_array((signs.ravel(), pairs_of_each_class(count).flatten(), starts))


def least_margins(f: Array, classes: Array, count: int) -> Array:
    """For each row, the least by which its class wins any of its pairs. A loss is negative."""
    in_its_pairs = np.take_along_axis(f, pairs_of_each_class(count)[classes], axis=1)
    return np.asarray(
        np.where(np.arange(count - 1) < classes[:, None], in_its_pairs, -in_its_pairs).min(axis=1)
    )


def descend(node: Any, n: int, count: int) -> Array:
    """The decision DAG of Platt, Cristianini and Shawe-Taylor (2000): the first and last remaining
    classes meet, and the loser leaves. A class scores the number of rounds that it survived.

    node(a, b, rows, since) is f of the pair (a, b) on `rows`. Its last argument holds, for a and
    for b, the opponent that each first met.
    """
    scores, low = np.full((n, count), count - 1.0), np.zeros(n, int)
    since = np.tile([count - 1, 0], (n, 1))
    for played in range(count - 1):
        gap, after = count - 1 - played, low.copy()
        for a in np.unique(low).tolist():
            rows, b = np.flatnonzero(low == a), a + gap
            b_wins = node(a, b, rows, since[rows]) > 0
            scores[rows, np.where(b_wins, a, b)] = played
            after[rows] += b_wins
            since[rows[b_wins], 0], since[rows[~b_wins], 1] = b, a
        low = after
    return scores


def descend_values(f: Array, count: int) -> Array:
    """`descend`, where every pair's f is already known."""
    pairs = pairs_of_each_class(count)
    return descend(lambda a, b, rows, since: f[rows, pairs[b, a]], len(f), count)


#: How each scheme makes a score for each of so many classes, from f.
SCHEMES: dict[str, Callable[[Array, int], Array]] = {
    "one-vs-one": vote,
    "one-vs-rest": lambda f, count: f,
    "dag": descend_values,
}


def descend_lazily(expansion: Expansion, A: Any, n: int) -> Array:
    """`descend`, with a support vector evaluated only when the path first reaches one of its nodes.
    It is then credited to its class's later nodes too."""
    count = len(expansion.terms)
    pairs, f = pairs_of_each_class(count), np.tile(-expansion.offsets, (n, 1))

    def node(a: int, b: int, rows: Array, since: Array) -> Array:
        for side, c in enumerate((a, b)):
            cols, served, coefficients = expansion.terms[c]
            for first in np.unique(since[:, side]).tolist():
                now, met = (b - 1, slice(b, first)) if c == a else (a, slice(first, a))
                later = slice(a, b)
                new = (coefficients[now] != 0) & ~coefficients[met].any(axis=0)
                if new.any():
                    arrived = rows[since[:, side] == first]
                    weights = coefficients[later][:, new].copy()
                    f[arrived[:, None], served[later]] += expansion.sum(
                        A, arrived, cols[new], weights
                    )
        return f[rows, pairs[b, a]]

    return descend(node, n, count)
