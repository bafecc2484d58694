"""Noticing that a fit has stopped improving."""

import math
from collections.abc import Iterator

from ._certificate import Certificate
from ._state import TrainingState

_PATIENCE = 50  # rounds without progress. A long fit gets a quarter of all its rounds on top.
_FULL_ROUND = 20  # iterations. A shorter round counts for less, as single steps often gain nothing.


def stalls(state: TrainingState, certificate: Certificate) -> Iterator[bool]:
    """Yields, before each round, whether to give up.

    Progress is a higher objective or a lower violation than at the last progress. While float64
    puts `tol` out of reach, the fit can only end uncertified. It still improves the machine, so it
    goes on while it gains a good deal, for as many rounds as a sound fit might take.
    """
    n, counted = len(state.problem), 0
    best_objective, least_violation = -math.inf, math.inf
    idle, patience, rounds_left_out_of_reach = 0.0, float(_PATIENCE), 2 * _PATIENCE + n / 100
    was_out_of_reach = False  # at any time since the last progress
    fresh_starts_left = 3
    while True:
        if fresh_starts_left and best_objective - state.objective > 1e-9 * abs(state.objective):
            # No step lowers the objective: it has been recomputed, and the records were errors.
            best_objective, least_violation = -math.inf, math.inf
            fresh_starts_left -= 1
        taken, counted = state.iterations - counted, state.iterations
        length, rise, fall = min(taken / _FULL_ROUND, 1.0) or 1.0, 1e-12, 0.999
        was_out_of_reach |= certificate.is_out_of_reach
        if was_out_of_reach:
            length, rise, fall = length + taken / (1000 * n), 0.05, 0.5
            rounds_left_out_of_reach -= length
        idle, patience = idle + length, patience + length / 4
        gain = state.objective - best_objective
        if gain > rise * abs(state.objective) or state.violation < fall * least_violation:
            best_objective = max(state.objective, best_objective)
            least_violation = min(state.violation, least_violation)
            idle, was_out_of_reach = 0.0, False
        yield idle >= patience or (rounds_left_out_of_reach < 0 and certificate.is_out_of_reach)
