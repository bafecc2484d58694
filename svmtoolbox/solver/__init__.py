"""The dual problem, the state that a trainer improves, and the certificate that judges it."""

from ._batch import Batch
from ._certificate import Certificate, judge, starts_in_float32
from ._conditions import sample
from ._crossover import needs_crossover
from ._feasibility import balanced, magnifies_residuals
from ._gradient import Start, distinct_rows
from ._history import GOAL, History
from ._problem import DualProblem, midpoint
from ._row_source import fetch_row
from ._solution import HISTORY, REMEDIES, Solution, combined, continued, history_table, worst_status
from ._stack import LARGE, SMALL, Stack
from ._stall import stalls
from ._state import FINISHERS, TrainingState
from ._subproblem import Subproblem
from ._verdict import verdict, with_further_errors
