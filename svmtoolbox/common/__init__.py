"""What every layer uses: checks of input, parameters, tables, warnings, progress and threads."""

from ._arrays import (
    EPSILON,
    Array,
    Rows,
    dense_column,
    deviation,
    gap_counts,
    has_gaps,
    is_same_rows,
    scatter,
    stack,
)
from ._display import Summarised, Table, listed
from ._exceptions import ConvergenceWarning, NotFittedError, not_fitted, optional, warn
from ._parameters import (
    Parameterised,
    changed_parameters,
    check_choice,
    check_count,
    check_number,
    snapshot,
)
from ._progress import Progress, is_at_a_prompt
from ._threads import alone, at_most, available, checking, checkpoint, parallel_map, shielded
from ._validation import (
    as_matrix,
    check_groups,
    check_labels,
    check_numbers,
    check_rows,
    check_weights,
    holds_vectors,
)

__all__ = [
    "EPSILON",
    "Array",
    "ConvergenceWarning",
    "NotFittedError",
    "Parameterised",
    "Progress",
    "Rows",
    "Summarised",
    "Table",
    "alone",
    "as_matrix",
    "at_most",
    "available",
    "changed_parameters",
    "check_choice",
    "check_count",
    "check_groups",
    "check_labels",
    "check_number",
    "check_numbers",
    "check_rows",
    "check_weights",
    "checking",
    "checkpoint",
    "dense_column",
    "deviation",
    "gap_counts",
    "has_gaps",
    "holds_vectors",
    "is_at_a_prompt",
    "is_same_rows",
    "listed",
    "not_fitted",
    "optional",
    "parallel_map",
    "scatter",
    "shielded",
    "snapshot",
    "stack",
    "warn",
]
