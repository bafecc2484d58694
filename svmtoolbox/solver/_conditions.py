"""The KKT conditions: how far a point is from them, and which variables are to blame.

In the compiled scans, `variables` is the tuple (beta, lower, upper, group).
"""

from functools import lru_cache
from math import inf
from typing import Any

import numpy as np

from .._support import Array, scatter
from .._support.jit import compiled, helper, if_greater, lanes, largest, load, maximum, splat, total
from ._gradient import Gradient
from ._problem import DualProblem, midpoint


def sample(variables: Array, count: int, seed: int) -> Array:
    """`count` of the variables, spread evenly whatever the order of the rows."""
    return variables[(_fractions(count, seed) * len(variables)).astype(int)]


@lru_cache(16)
def _fractions(count: int, seed: int) -> Array:
    return scatter(np.arange(seed, seed + count))


class Conditions:
    """At the optimum, no variable that can rise has a larger gradient than one of its group that
    can fall. With no equality, there is one group, and zero counts as such a gradient too.

    Attributes
    ----------
    top, bottom
        For each group, the largest gradient that can rise and the least that can fall.
    violation
        The largest top - bottom, or zero.
    free_count
        How many variables can both rise and fall.
    """

    def __init__(self, problem: DualProblem, gradient: Gradient) -> None:
        self._problem, self._gradient = problem, gradient
        self.variables = gradient.beta, problem.lower, problem.upper, problem.group
        self.top, self.bottom = np.empty((2, max(len(problem.totals), 1)))

    def scan(self) -> None:
        """Bring the attributes up to date, from the active variables."""
        g, active, top, bottom = self._gradient.values, self._gradient.active, self.top, self.bottom
        self.free_count: int = find_extremes(g, self.variables, active, top, bottom)
        if len(self._problem.totals) == 0:
            top[0], bottom[0] = max(top[0], 0.0), min(bottom[0], 0.0)
        self.violation: float = max(0.0, *(self.top - self.bottom).tolist())

    def levels(self) -> Array:
        """Roughly each group's multiplier: midway between its top and its bottom."""
        if len(self._problem.totals) == 0:
            return np.zeros(1)
        return np.array([midpoint(*ends) for ends in zip(self.top.tolist(), self.bottom.tolist())])

    def free(self, among: Array) -> Array:
        beta, lower, upper, _ = self.variables
        if among is not self._gradient.everything:
            beta, lower, upper = beta[among], lower[among], upper[among]
        return among[(lower < beta) & (beta < upper)]

    def worst_pair(self) -> tuple[int, int]:
        (beta, lower, upper, group), active = self.variables, self._gradient.active
        members = active[group[active] == np.argmax(self.top - self.bottom)]
        g = self._gradient.values[members]
        i = np.argmax(np.where(beta[members] < upper[members], g, -np.inf))
        j = np.argmin(np.where(beta[members] > lower[members], g, np.inf))
        return int(members[i]), int(members[j])

    def violators(self, count: int, kept: Array, among: Array) -> Array:
        g = self._gradient.values
        scope = self.variables, among, len(self.top)
        return worst_violators(g, *scope, kept, count, np.zeros(len(g), bool))

    def slack(self, among: Array) -> Array:
        """How far each variable's gradient is from taking part in a violating pair."""
        out, ends = np.empty(len(among)), (self.top, self.bottom)
        scope = self._gradient.values, self.variables, among
        _find_slack(*scope, np.maximum(*ends), np.minimum(*ends), out)
        return out

    def idle(self, seed: int) -> Array | None:
        """A mask of the active variables that are in no violating pair, if they are many."""
        active = self._gradient.active
        if len(active) <= 256:
            return None
        if len(active) > 8192:  # a sample shows sooner that there are too few
            probe = sample(active, 512, seed)
            if np.count_nonzero(self.slack(probe) > 0) * 6 < len(probe):
                return None
        idle = self.slack(active) > 0
        return idle if np.count_nonzero(idle) * 5 > len(idle) else None


def extremes(g: Array, variables: Any, among: Array, groups: int) -> Array:
    """Each group's largest g that can rise, and then its least that can fall."""
    ends = np.empty((2, groups))
    find_extremes(g, variables, among, ends[0], ends[1])
    return ends


def worst_violators(
    g: Array, variables: Any, among: Array, groups: int, kept: Array, count: int, excluded: Array
) -> Array:
    """`kept`, then about `count` more of `among`: the worst at each end of each group."""
    excluded[kept] = True
    each, marked = max(count // (2 * groups), 1), excluded.copy()
    _mark_worst(g, variables, among, groups, np.empty(each), np.empty(each, int), marked)
    return np.concatenate([kept, np.flatnonzero(marked ^ excluded)])


@compiled
def find_extremes(g: Array, variables: Any, among: Array, top: Array, bottom: Array) -> int:
    """For each group, find max g over the variables that can rise and min g over those that can
    fall. Return how many can do both."""
    beta, lower, upper, group = variables
    free, done = 0, 0
    highest, lowest = -inf, inf
    if len(top) == 1 and len(among) == len(beta):  # all of them, so a pack at a time
        tops, bottoms, counts = splat(g, -inf), splat(g, -inf), splat(g, 0.0)
        done = len(beta) - len(beta) % lanes(g)
        for i in range(0, done, lanes(g)):
            value, gradient = load(beta, i), load(g, i)
            can_rise = if_greater(load(upper, i), value, splat(g, 1.0), 0.0)
            tops = maximum(if_greater(can_rise, 0.0, gradient, -inf), tops)
            bottoms = maximum(if_greater(value, load(lower, i), 0.0 - gradient, -inf), bottoms)
            counts = counts + if_greater(value, load(lower, i), can_rise, 0.0)
        highest, lowest, free = largest(tops), -largest(bottoms), int(total(counts))
    for k in range(len(top)):
        for place in range(done, len(among)):
            v = np.uint64(place if done else among[place])  # so no negative index is tested for
            rises = (beta[v] < upper[v]) & (group[v] == k)
            falls = (beta[v] > lower[v]) & (group[v] == k)
            high, low = g[v] if rises else -inf, g[v] if falls else inf
            highest, lowest = high if high > highest else highest, low if low < lowest else lowest
            free += rises & falls
        top[k], bottom[k], highest, lowest = highest, lowest, -inf, inf
    return free


@compiled
def _find_slack(
    g: Array, variables: Any, among: Array, top: Array, bottom: Array, out: Array
) -> None:
    """How far each variable's g is from taking part in a violating pair: <= 0 if it does."""
    beta, lower, upper, group = variables
    for k in range(len(among)):
        i = np.uint64(among[k])
        rising = bottom[group[i]] - g[i] if beta[i] < upper[i] else inf
        falling = g[i] - top[group[i]] if beta[i] > lower[i] else inf
        out[k] = rising if rising < falling else falling


@helper
def _replace_least(scores: Array, members: Array, size: int, score: float, member: int) -> None:
    """Replace the root of a min-heap."""
    parent, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += scores[child + 1] < scores[child]
        if scores[child] >= score:
            break
        scores[parent], members[parent] = scores[child], members[child]
        parent, child = child, 2 * child + 1
    scores[parent], members[parent] = score, member


@compiled
def _mark_worst(
    g: Array, variables: Any, among: Array, groups: int, scores: Array, heap: Array, chosen: Array
) -> None:
    """At each end of each group, mark the len(heap) unmarked variables that violate most."""
    beta, lower, upper, group = variables
    for end in range(2 * groups):
        sign, bound = (1.0, upper) if end % 2 else (-1.0, lower)
        for k in range(len(heap)):
            scores[k] = -inf
        for i in among:
            score = sign * g[i] if beta[i] != bound[i] else -inf
            if score > scores[0] and group[i] == end // 2 and not chosen[i]:
                _replace_least(scores, heap, len(heap), score, i)
        for k in range(len(heap)):
            if scores[k] > -inf:
                chosen[heap[k]] = True
