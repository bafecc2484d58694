"""Algorithms that solve the dual problem, and the certificate that judges their answers."""

from ._active_set import ActiveSet
from ._automatic import Automatic
from ._base import NotApplicable, Trainer, judge, starts_in_float32, takes_batches
from ._batch import SMALL, Batch
from ._chunking import Chunking
from ._coordinate_descent import CoordinateDescent
from ._feasibility import balanced, magnifies_residuals
from ._gradient import Start
from ._interior_point import InteriorPoint
from ._newton import Newton
from ._problem import DualProblem, midpoint
from ._smo import SMO
from ._solution import HISTORY, REMEDIES, Solution, combined, history_table
from ._state import TrainingState
from ._subproblem import Subproblem

__all__ = [
    "HISTORY",
    "REMEDIES",
    "SMALL",
    "SMO",
    "ActiveSet",
    "Automatic",
    "Batch",
    "Chunking",
    "CoordinateDescent",
    "DualProblem",
    "InteriorPoint",
    "Newton",
    "NotApplicable",
    "Solution",
    "Start",
    "Subproblem",
    "Trainer",
    "TrainingState",
    "balanced",
    "combined",
    "history_table",
    "judge",
    "magnifies_residuals",
    "midpoint",
    "starts_in_float32",
    "takes_batches",
]
