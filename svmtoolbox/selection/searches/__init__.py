"""Searches for the parameters with the least estimated error."""

from ._adaptive_search import AdaptiveSearch
from ._axes import grid_axes
from ._evaluation import Evaluation
from ._gradient_search import GradientSearch
from ._grid_search import GridSearch
from ._results import SearchResults
from ._search import Search
