"""Tables as users have them: named columns, text, dates and gaps, and how those become numbers."""

from ._encoding import Encoding
from ._frames import is_table, table_like, take_rows
from ._names import (
    check_names,
    column_names,
    column_number,
    listed_columns,
    target_name,
    text_names,
)
from ._notices import notice, without_notices
from ._schema import Schema, read_training_rows

__all__ = [
    "Encoding",
    "Schema",
    "check_names",
    "column_names",
    "column_number",
    "is_table",
    "listed_columns",
    "notice",
    "read_training_rows",
    "table_like",
    "take_rows",
    "target_name",
    "text_names",
    "without_notices",
]
