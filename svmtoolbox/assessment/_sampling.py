"""Shapley values of any function, from its values on mixtures of a row and the background."""

import math
from collections.abc import Callable

import numpy as np

from .._support import Array, Progress, Rows, dense

_MOST_COLUMNS = 1000
_MOST_VALUES = 2**22  # in the mixed rows that are evaluated at once

#: f on rows as they were read, with a column for each output.
Function = Callable[[Rows], Array]


def sampled_values(
    f: Function, X: Rows, background: Rows, weights: Array, rounds: int, unused: list[int]
) -> tuple[Array, Array]:
    """The values by row, column and output, and their standard errors.

    Where the columns that can matter are few, it is no dearer to try every subset, which is exact.
    """
    background, found = dense(background), []
    with Progress("Explaining", "rows", X.shape[0], None) as progress:
        for x in (dense(X[[k]]) for k in range(X.shape[0])):
            is_same = (background == x) | ((background != background) & (x != x))
            columns = np.setdiff1d(np.flatnonzero(~is_same.all(axis=0)), unused)
            if len(columns) > _MOST_COLUMNS:
                raise ValueError(
                    f"This machine's values must be sampled, which takes up to {_MOST_COLUMNS:,} "
                    f"columns, not {len(columns):,}. The Linear and RBF kernels need no sampling."
                )
            game = _Game(f, x, background, weights, columns)
            is_few = 2 ** len(columns) <= max(2 * rounds * len(columns), 1)
            own = np.array(game.by_every_subset() if is_few else game.by_random_orders(rounds))
            found.append(np.zeros((2, x.shape[1], own.shape[2])))
            found[-1][:, columns] = own
            progress.advance()
    values, errors = np.stack(found, axis=1)
    return values, errors


class _Game:
    """One row x. A subset of its `columns` is worth f's mean with the others from the
    background."""

    def __init__(
        self, f: Function, x: Array, background: Array, weights: Array, columns: Array
    ) -> None:
        self._f, self._x, self._columns = f, x[0, columns], columns
        self._background, self._weights = background, weights[:, None, None]

    def _mixed(self, takes_x: Array) -> Array:
        """f by background row and mixture, given a mask by background row, mixture and column."""
        count, found = takes_x.shape[1], []
        step = max(_MOST_VALUES // (count * self._background.shape[1]), 1)
        for at in (slice(k, k + step) for k in range(0, len(self._background), step)):
            rows = self._background[at, None].repeat(count, axis=1)
            rows[..., self._columns] = np.where(takes_x[at], self._x, rows[..., self._columns])
            found.append(self._f(rows.reshape(-1, rows.shape[2])).reshape(len(rows), count, -1))
        return np.concatenate(found)

    def by_every_subset(self) -> tuple[Array, Array]:
        d = len(self._columns)
        subsets = np.arange(2**d)[:, None] >> np.arange(d) & 1 == 1
        every = np.broadcast_to(subsets, (len(self._background), *subsets.shape))
        worth = (self._weights * self._mixed(every)).sum(axis=0)
        chances = np.array([1 / (d * math.comb(d - 1, size)) for size in range(d)] + [0.0])
        sizes = subsets.sum(axis=1)[:, None]
        values = np.einsum(
            "sj,so->jo", np.where(subsets, chances[sizes - 1], -chances[sizes]), worth
        )
        return values, 0 * values

    def by_random_orders(self, rounds: int) -> tuple[Array, Array]:
        """In each round, x's columns join each background row in a random order, and in its
        reverse.

        A column's value is its mean gain (Strumbelj and Kononenko 2010). The gains of one order sum
        to f(x) - f(z), so the total is exact.
        """
        d, random, means = len(self._columns), np.random.default_rng(0), []
        for _ in range(rounds):
            turns, gains = random.random((len(self._background), d)).argsort(axis=1), 0.0
            for turn in turns, d - 1 - turns:
                steps = np.diff(self._mixed(turn[:, None] < np.arange(d + 1)[:, None]), axis=1)
                gains += np.take_along_axis(steps, turn[..., None], axis=1) / 2
            means.append((self._weights * gains).sum(axis=0))
        return np.mean(means, axis=0), np.std(means, axis=0, ddof=1) / math.sqrt(rounds)
