"""Races of several trainers on one problem, and studies on many."""

from ._comparison import compare_trainers
from ._race import named_trainers
from ._study import study_trainers
