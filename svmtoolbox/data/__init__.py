"""Checked rows and targets; and tables, from what each column is taken as to its features."""

from ._columns import NULLS, CategoryColumn, Column, NumberColumn, TimeColumn, UnusedColumn
from ._encoding import Encoding
from ._filling import Fills
from ._frames import Records, as_table, is_table, table_like, take_columns, take_rows
from ._names import column_names, column_number, places_by_name, target_name, text_names
from ._notices import without_notices
from ._schema import GAP, Schema
from ._times import as_time
from ._training_table import TrainingTable, Treatments, check_treatments
from ._validation import (
    check_groups,
    check_labels,
    check_numbers,
    check_rows,
    check_weights,
    holds_vectors,
    refuse_merging,
)
