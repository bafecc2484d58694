"""What the algorithms are built from: scans for a pair, and factorisations."""

from ._barrier_system import BarrierSystem, bytes_needed
from ._cholesky import append_row, drop_bounded, next_row, solve_backward, solve_forward
from ._linear_system import LinearSystem
from ._pairs import Outcome, PairLoop, move_pair, partner, set_masks, update_and_scan
