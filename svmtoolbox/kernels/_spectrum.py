"""The spectrum kernel, on strings."""

from functools import cache
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, check_count
from ._base import Kernel
from .engine import Form, KernelTraits

_HASHES = 2**62  # so many that two different substrings never meet in practice


class Spectrum(Kernel):
    """The spectrum kernel: how alike two strings are in their substrings of length k.

    It is the dot product of the two strings' counts of those, divided by the lengths of the two
    vectors of counts. Choose it for DNA, proteins, names or short texts. X is a list of strings, or
    a table with one column of them. A string shorter than k has no such substring, and gives 0 with
    every string. See Leslie, Eskin and Noble (2002).

    Parameters
    ----------
    k
        The length of the substrings. Case and spaces count.

    Examples
    --------
    >>> from svmtoolbox import Spectrum
    >>> Spectrum(k=2)(["GAT"], ["GAT", "CAT", "TAG"]).round(4)
    array([[1. , 0.5, 0. ]])
    """

    traits = KernelTraits(is_definite=True, is_thread_safe=True, rows="objects")

    def __init__(self, k: int = 3) -> None:
        self.k = k
        self.check_parameters()

    def check_parameters(self) -> None:
        check_count("k", self.k)

    def compiled_form(self) -> Form:
        return Form.blocks(_cosines, prepare=self._counts)

    def _counts(self, X: Array) -> Any:
        """A sparse row for each string, with a column for the hash of each substring."""
        if X.ndim != 1 and X.shape[1:] != (1,):
            raise ValueError(
                f"Spectrum takes one string a row, but X has shape {X.shape}. Choose a column, as "
                'in OnColumns(Spectrum(), "sequence").'
            )
        k, ends, hashes, hashed = int(self.k), [], [], cache(_hash)
        for row, text in enumerate(X.ravel().tolist()):
            if not isinstance(text, str):
                raise ValueError(f"Spectrum takes strings, but row {row} of X is {text!r}.")
            hashes += [hashed(text[start : start + k]) for start in range(len(text) - k + 1)]
            ends.append(len(hashes))
        entries = np.ones(len(hashes)), np.array(hashes, np.int64), [0, *ends]
        counts = sparse.csr_array(entries, (len(X), _HASHES))
        counts.sum_duplicates()
        return counts


def _hash(text: str) -> int:
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) % _HASHES


def _cosines(A: Any, B: Any) -> Array:
    """The dot products are whole numbers, and so the same in whatever order they are summed."""
    used, columns = np.unique_inverse(np.append(A.indices, B.indices))
    U, V = (
        sparse.csr_array((X.data, renumbered, X.indptr), (X.shape[0], len(used) + 1))
        for X, renumbered in ((A, columns[: A.nnz]), (B, columns[A.nnz :]))
    )
    squares = np.outer(*(X.power(2).sum(axis=1) for X in (U, V)))
    return np.asarray((U @ V.T).toarray() / np.sqrt(np.maximum(squares, 1)))
