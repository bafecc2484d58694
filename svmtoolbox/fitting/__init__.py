"""Checked data, the fitted model, and the one way to fit and refit a machine."""

from ._advice import doubt_of_kernel, warn_of_trouble, warn_unless_converged
from ._arguments import (
    any_data,
    check_features,
    further_data,
    read_features,
    training_data,
    with_table,
    with_targets,
)
from ._binary_model import BinaryModel, TrainingSet, row_bounds
from ._class_model import ClassModel, new_model, with_settings
from ._classification import MOST_CLASSES, Classification
from ._compacting import compacted
from ._data import Data
from ._editing import with_rows_added, with_rows_removed
from ._fitter import Fitter
from ._held_out import whole_groups
from ._kept import Kept
from ._linear import linear_form
from ._model import Model
from ._multiclass import tie_rules
from ._open_values import USUAL, has_wild_targets
from ._pairs import pair_numbers, pairs_of_each_class
from ._probability import LEAST_PAIRWISE
from ._settings import FitSettings
from ._solving import THREADS_FROM, counted_map, model_at, outer_threads, solve
from ._summary import model_facts, preparation
from ._tasks import Detection, QuantileTask, Task
