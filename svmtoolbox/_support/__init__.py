"""What every layer uses: parameters, tables of results, warnings, progress and threads."""

from ._arrays import (
    EPSILON,
    MOST_DENSE,
    Array,
    Rows,
    blockwise,
    dense,
    dense_column,
    dense_columns,
    deviation,
    gap_counts,
    has_gaps,
    is_same_rows,
    row_blocks,
    scatter,
    stack,
)
from ._display import Summarised, counted, listed, readable, rounded
from ._exceptions import (
    ConvergenceWarning,
    NotFittedError,
    not_fitted,
    optional,
    warn,
    warn_of_reshaping,
)
from ._parameters import (
    Parameterised,
    changed_parameters,
    check_choice,
    check_count,
    check_number,
    copy_with,
    defining_class,
    snapshot,
    store_arguments,
)
from ._progress import Progress, is_at_a_prompt
from ._table import REMARK, AnnotatedTable, Table
from ._threads import (
    alone,
    assigned,
    at_most,
    available,
    checking,
    checkpoint,
    parallel_map,
    shielded,
)
from ._workers import has_workers, refuse_backends, requested_jobs, run_on_workers
