"""The algorithms that solve the dual problem, one a file."""

from ..solver import FINISHERS
from ._active_set import ActiveSet
from ._automatic import Automatic
from ._base import DEFAULT_TOL, NotApplicable, Trainer
from ._chunking import Chunking
from ._coordinate_descent import CoordinateDescent
from ._interior_point import InteriorPoint
from ._newton import Newton
from ._smo import SMO

FINISHERS[:] = ActiveSet(), Chunking()
