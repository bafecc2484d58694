"""A kernel bound to data: blocks and products, the cache of rows, float32, and backends."""

from ._array_backend import ArrayBackend
from ._backend import Backend, engine_of
from ._dask_backend import DaskBackend
from ._duplicates import find_duplicates
from ._features import Features
from ._gram import Gram, gram_of, matrix_of
from ._matrix import KernelMatrix
from ._precision import CHECKED_SIGMAS, UNCHECKED_SIGMAS, product_error
from ._row_cache import RowCache
from ._shard import Holder, Move, Request

__all__ = [
    "CHECKED_SIGMAS",
    "UNCHECKED_SIGMAS",
    "ArrayBackend",
    "Backend",
    "DaskBackend",
    "Features",
    "Gram",
    "Holder",
    "KernelMatrix",
    "Move",
    "Request",
    "RowCache",
    "engine_of",
    "find_duplicates",
    "gram_of",
    "matrix_of",
    "product_error",
]
