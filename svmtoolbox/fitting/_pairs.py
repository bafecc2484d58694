"""The numbering of pairs of classes: (0, 1), (0, 2), ..., (1, 2), ..., as in a `Model`."""

from functools import lru_cache

import numpy as np

from .._support import Array


@lru_cache(4)
def classes_of_each_pair(count: int) -> Array:
    """Column k holds the classes a < b of pair k."""
    return np.array(np.triu_indices(count, 1))


def pair_numbers(count: int) -> Array:
    """The number of the pair of classes a and b, at [a, b] and [b, a]. The diagonal is zero."""
    numbers = np.zeros((count, count), np.int64)
    numbers[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    return numbers + numbers.T


@lru_cache(4)
def pairs_of_each_class(count: int) -> Array:
    """Row c lists the pairs that class c is in, in the order of the other class."""
    return np.asarray(pair_numbers(count)[~np.eye(count, dtype=bool)].reshape(count, -1))
