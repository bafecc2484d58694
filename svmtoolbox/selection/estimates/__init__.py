"""Estimates of a machine's error on new rows."""

from ._base import ErrorEstimate, Judge, Verdict, check_estimate, loss_name
from ._bounds import JaakkolaHaussler, RadiusMargin, SupportVectorCount, XiAlpha
from ._cross_validation import CrossValidation
from ._geometry import Geometry, first_problem, is_margin_problem
from ._leave_one_out import LeaveOneOut
from ._losses import by_rank
from ._margin_estimate import MarginEstimate
from ._refits import each_refit
from ._smooth_bound import from_logs, to_logs
from ._span import SpanBound, SpanRule
from ._splits import refitters, splits
