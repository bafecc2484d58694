"""A kernel bound to data: blocks and products, the cache of rows, and the rule for float32."""

from ._backend import Backend, Engine, Unavailable
from ._duplicates import find_duplicates
from ._gram import Gram
from ._precision import CHECKED_SIGMAS, UNCHECKED_SIGMAS, product_error
from ._row_cache import RowCache
from ._shard import Arrays, Move, RemoteGradient, Request, Shard, choose
from ._space import FeatureSpace, LandmarkSpace, check_training_rows
