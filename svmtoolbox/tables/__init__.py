"""Tables as users have them: named columns, text, dates and gaps, and how those become numbers."""

from ._columns import (
    NULLS,
    CategoryColumn,
    Column,
    NumberColumn,
    TimeColumn,
    UnusedColumn,
)
from ._encoding import Encoding
from ._filling import Fills
from ._frames import is_table, table_like, take_columns, take_rows
from ._names import column_names, column_number, places_by_name, target_name, text_names
from ._notices import notice, without_notices
from ._schema import GAP, Schema
from ._times import as_time
from ._training_table import TrainingTable, Treatments, check_treatments

__all__ = [
    "GAP",
    "NULLS",
    "CategoryColumn",
    "Column",
    "Encoding",
    "Fills",
    "NumberColumn",
    "Schema",
    "TimeColumn",
    "TrainingTable",
    "Treatments",
    "UnusedColumn",
    "as_time",
    "check_treatments",
    "column_names",
    "column_number",
    "is_table",
    "notice",
    "places_by_name",
    "table_like",
    "take_columns",
    "take_rows",
    "target_name",
    "text_names",
    "without_notices",
]
