"""Following the optimum as C grows.

Between two events beta, b and f are linear in C. At an event a row reaches the margin (the
*elbow*), or a multiplier reaches a bound. The new direction d = d(beta)/dC minimises d' K d with
the rows off the elbow held to their bounds. Solving that as a small dual problem, instead of
inverting K on the elbow, copes with singular kernels and with several events at once.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._support import EPSILON, Array
from ..solver import DualProblem
from ..trainers import ActiveSet
from .estimates import Geometry

_REFRESH = 100  # events between exact recomputations of f
_MOST_EVENTS = 100  # give up after this many events per row. A sound path has a few.
# A slope is at most this times the total weight, or nearly equal rows would swap infinitely fast.
_STEEPEST = 1e4


class Homotopy:
    """The optimum at one C, and its rate of change."""

    def __init__(self, start: Geometry, C: float) -> None:
        part = start.part
        self._gram, self._rows = start.gram, start.rows
        self._size, self._totals = np.abs(start.diagonal).max(), start.problem.totals
        self._y, self._W = part.targets, part.weights
        limits: Any = {"memory_mb": start.trainer.memory_mb, "max_iter": 20 * len(self._y) + 200}
        self._trainer = ActiveSet(tol=1e-11, progress=False, **limits)
        self.C, self._alpha, self._b = C, start.alpha.copy(), part.offset
        self._slopes = np.where(part.at_bound, self._W, self._alpha / C)
        self._b_slope = 0.0
        self._refresh()

    def _refresh(self) -> None:
        self._outputs, self._output_slopes = (
            self._times(np.flatnonzero(each), each[each != 0])
            for each in (self._alpha, self._slopes)
        )

    def _times(self, places: Array, alpha: Array) -> Array:
        return self._gram.product(self._rows, self._rows[places], self._y[places] * alpha)

    def _noise(self, alpha: Array) -> float:
        """A bound on the rounding in K @ alpha. Chasing less would run off along a null space."""
        return float(50 * EPSILON * self._size * math.sqrt(np.square(alpha).sum()))

    def events(self, last: float) -> Iterator[tuple[int, int, Array, tuple[Array, ...]]]:
        """Step from event to event, up to C = `last`.

        Each gives |I|, |J|, a mask of the training errors, and the straight pieces that start
        there: whose alphas they are, their values and their slopes. The first lists every row.
        """
        changed, count = np.arange(len(self._y)), 0
        while True:
            excess = self._y * (self._outputs - self._b) - 1
            at_zero, at_top = self._alpha == 0, self._alpha == self.C * self._W
            noise = 1e-10 + self._noise(self._alpha)
            off = (at_zero & (excess > noise)) | (at_top & (excess < -noise))
            # A row that has just come to a bound must turn, however far rounding has moved its f.
            off &= self._slopes == np.where(at_top, self._W, 0.0)
            turned = self._turn(np.flatnonzero(~off), at_zero, at_top)
            stays_up = at_top & (self._slopes == self._W)
            if not stays_up.any():  # the hard margin: no larger C changes anything
                turned, self._slopes = np.union1d(turned, np.flatnonzero(self._slopes)), 0 * self._W
            changed = turned if count else changed

            free = int(np.count_nonzero(~stays_up & ~(at_zero & (self._slopes == 0))))
            pieces = changed, self._alpha[changed], self._slopes[changed]
            yield free, int(stays_up.sum()), excess <= -1, pieces

            if last <= self.C or not self._advance(excess, off, last):
                return
            count += 1
            if count > _MOST_EVENTS * len(self._y) + 1000:
                raise ValueError(
                    f"Rounding keeps the path from getting past C = {self.C:.3g}. Pass a smaller "
                    "max_C or scale=True, or merge rows that are nearly equal."
                )
            if count % _REFRESH == 0:
                self._refresh()

    def _turn(self, elbow: Array, at_zero: Array, at_top: Array) -> Array:
        """Find the direction in which to go on, and return the rows whose slope has changed."""
        if len(elbow) == 0:
            return elbow
        y, old = self._y[elbow], self._slopes[elbow]
        steepest = _STEEPEST * self._W.sum()
        least = np.where(at_zero[elbow], 0.0, -steepest)
        most = np.where(at_top[elbow], self._W[elbow], steepest)
        ends = y * np.array([least - old, most - old])
        lower, upper = ends.min(axis=0), ends.max(axis=0)
        total = np.clip(-(self._y * self._slopes).sum(), lower.sum(), upper.sum())  # rounding alone
        problem = DualProblem(
            gram=self._gram,
            rows=self._rows[elbow],
            linear=-self._output_slopes[elbow],
            lower=lower,
            upper=upper,
            totals=self._totals + total,
            unit=max(1 / self.C, self._noise(self._slopes) / self._trainer.tol),
        )
        solution = self._trainer.solve(problem)
        beta = solution.beta
        new = np.where(beta == ends[0], least, np.where(beta == ends[1], most, old + y * beta))
        self._b_slope = -float(solution.multipliers.sum())  # there is one, or none without b
        self._slopes[elbow], turned = new, new != old
        self._output_slopes += self._times(elbow[turned], (new - old)[turned])
        return elbow[turned]

    def _advance(self, excess: Array, off: Array, last: float) -> bool:
        """Move to the next event or to `last`. Return False if the path runs straight for ever."""
        alpha, slopes, W = self._alpha, self._slopes, self._W
        rate = self._y * (self._output_slopes - self._b_slope)
        with np.errstate(divide="ignore", invalid="ignore"):
            to_elbow = np.where(off & (excess * rate < 0), -excess / rate, np.inf)
            to_zero = np.where(slopes < 0, -alpha / slopes, np.inf)
            to_top = np.where(slopes > W, (self.C * W - alpha) / (slopes - W), np.inf)
        step = min(to_elbow.min(), to_zero.min(), to_top.min())
        if step == np.inf or not slopes.any():
            return False
        stays_up = (alpha == self.C * W) & (slopes == W)
        step = min(step, last - self.C)
        reached, self.C = step + 1e-13 * self.C, min(self.C + step, last)
        alpha += step * slopes
        alpha[to_zero <= reached] = 0.0
        top = stays_up | (to_top <= reached) | (alpha > self.C * W)
        alpha[top] = self.C * W[top]
        self._outputs += step * self._output_slopes
        self._b += step * self._b_slope
        return True
