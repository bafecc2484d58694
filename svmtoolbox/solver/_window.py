"""The gradient when a backend holds it, and this process knows only a window of it."""

import math

import numpy as np

from .._support import Array
from ..gram import Move, RemoteGradient, Request, product_error
from ._gradient import Gradient, Start
from ._problem import DualProblem

# A window brings in twice as many violators as there are free variables, within these limits. Each
# one moves all the free variables, and so costs a pass over the rows for every one of them.
_LEAST_FRESH, _MOST_FRESH = 4096, 32768
_SHARE = 0.2  # of its first violation, at which a window is done: more is wasted on so few


class WindowedGradient(Gradient):
    """The active variables are a *window*: the free ones, the last working set, and many violators.

    A trainer works on those as it would after shrinking. When they are nearly optimal, the backend
    is told what has moved, and names the next window. That always holds the worst violators, so its
    violation is the whole problem's. The whole gradient comes back only for the certificate.
    """

    def __init__(self, problem: DualProblem, start: Start, magnitudes: Array) -> None:
        super().__init__(problem, start, magnitudes)
        self._holder: RemoteGradient | None = None
        self._window: Array | None = None  # None while the whole gradient is here
        self._last = self._reported = np.zeros(0, int)  # the working set; beta as the holder has it
        self._held_noise, self._rounds, self._row_count = 0.0, 0, len(self._active_rows[0])

    def close(self) -> None:
        if self._holder is not None:
            self._holder.close()

    def advance_window(self, violation: float, tolerance: float, levels: Array) -> bool:
        if self._window is None:
            if violation <= tolerance:
                return False
            self._holder = self._holder or self._gram.hold(self._problem.rows, self.exact)
            self._holder.assign(self.values, self._ends(self.everything))
        elif violation > max(self.aim, tolerance) or not self._report():
            return False
        self._open(self.everything if self._window is None else self._window, levels)
        return True

    def set_aim(self, violation: float) -> None:
        self.aim = _SHARE * violation

    def _open(self, among: Array, levels: Array) -> None:
        """Make the next window active. All the free variables are `among` those given."""
        holder, problem, beta = self._holder, self._problem, self.beta[among]
        assert holder is not None
        free = among[(problem.lower[among] < beta) & (beta < problem.upper[among])]
        fresh = min(max(2 * len(free), _LEAST_FRESH), _MOST_FRESH)
        self._rounds += 1
        kept, count = np.union1d(free, self._last), fresh // (2 * len(levels))
        window, values = holder.violators(Request(kept, count, levels, self._rounds))
        self.values[window], self._aside = values, []
        self._window, self._reported, self._held_noise = window, self.beta[window], self.noise
        self._activate(window)

    def _report(self) -> bool:
        """Tell the holder what has moved in the window. Return whether anything has."""
        window, ridge = self._window, self._problem.ridge
        assert window is not None and self._holder is not None
        differs = self.beta[window] != self._reported
        if not differs.any():
            return False
        moved = window[differs]
        change = self.beta[moved] - self._reported[differs]
        drops = np.zeros(len(moved)) if ridge is None else ridge[moved] * change
        gram, (cols, col_change) = self._gram, self._columns(moved, change, self.float32)
        gram.evaluations += gram.evaluator.product_evaluations(self._row_count, len(cols))
        self._holder.follow(Move(moved, self._ends(moved), drops, cols, col_change, self.float32))
        self._reported = self.beta[window]
        # The holder's values replace those here, and it has made just one update.
        error = product_error(self.float32_error, change)
        self.noise = math.hypot(self._held_noise, error, self.rounding_ceiling())
        return True

    def _ends(self, variables: Array) -> Array:
        problem, beta = self._problem, self.beta[variables]
        rises, falls = beta < problem.upper[variables], beta > problem.lower[variables]
        return np.where(rises == falls, -1, 2 * problem.group[variables].astype(np.int16) + falls)

    def _assign(self, variables: Array, values: Array) -> tuple[Array, Array, Array]:
        if self._window is not None:
            self._last = variables
        return super()._assign(variables, values)

    def catch_up(self) -> bool:
        if self._window is None or self._holder is None:
            return super().catch_up()
        self._report()
        self.values[:], self._window, self._aside = self._holder.gradient(), None, []
        self.aim = 0.0
        self._activate(self.everything)
        return True
