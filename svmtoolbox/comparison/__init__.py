"""Races of several trainers on one problem, and studies on many."""

from ._comparison import check_test, compare_trainers
from ._curves import Curve
from ._entry_list import named_trainers
from ._optimum import COSTS
from ._results import FINISHED
from ._study import study_trainers
