"""What compiled loops are written with: the decorators, and explicit vector arithmetic."""

from ._decorators import compilations, compiled, helper
from ._pair_loop import PANEL, pair_loop
from ._rows import add_row, add_square, prefetch_row, row_arrays, row_dot
from ._simd import (
    PACK_BYTES,
    PADDING,
    absolute,
    exp2,
    fma,
    if_greater,
    keep_order,
    lanes,
    largest,
    load,
    maximum,
    ramp,
    splat,
    store,
    total,
)
from ._stopwatch import clock
from ._vectors import add_multiple, aligned, dot, gather, padded
