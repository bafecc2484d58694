"""Estimates of a machine's error, searches that minimise them, and the comparison of trainers."""

from ..io import savable
from ._adaptive_search import AdaptiveSearch
from ._base import ErrorEstimate, ModelSelection, check_estimate
from ._bounds import JaakkolaHaussler, RadiusMargin, SupportVectorCount, XiAlpha
from ._comparison import Comparison, compare_trainers
from ._cross_validation import CrossValidation
from ._evaluation import SearchResults
from ._gradient_search import GradientSearch
from ._grid_search import GridSearch, grid_axes
from ._leave_one_out import LeaveOneOut
from ._path import PathPieces, RegularisationPath
from ._race import named_trainers
from ._saved_search import SavedSearch
from ._search import Search
from ._span import SpanBound, SpanRule
from ._study import Study, study_trainers

savable(AdaptiveSearch, GradientSearch, GridSearch, SavedSearch, CrossValidation, LeaveOneOut)
savable(JaakkolaHaussler, RadiusMargin, SpanBound, SpanRule, SupportVectorCount, XiAlpha)

__all__ = [
    "AdaptiveSearch",
    "Comparison",
    "CrossValidation",
    "ErrorEstimate",
    "GradientSearch",
    "GridSearch",
    "JaakkolaHaussler",
    "LeaveOneOut",
    "ModelSelection",
    "PathPieces",
    "RadiusMargin",
    "RegularisationPath",
    "Search",
    "SearchResults",
    "SpanBound",
    "SpanRule",
    "Study",
    "SupportVectorCount",
    "XiAlpha",
    "check_estimate",
    "compare_trainers",
    "grid_axes",
    "named_trainers",
    "study_trainers",
]
