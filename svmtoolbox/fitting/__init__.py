"""Checked data, the fitted model, and the one way to fit and refit a machine."""

from ._advice import doubt_of_kernel, warn_of_trouble
from ._arguments import check_features, further_data
from ._binary_model import BinaryModel, TrainingSet, row_bounds
from ._classification import MOST_CLASSES, Classification
from ._compacting import compacted
from ._data import Data
from ._editing import with_rows_added, with_rows_removed
from ._given_data import (
    check_data,
    check_given,
    follows_f,
    given_data,
    given_followed_by,
    is_transformed,
    remember_given_data,
)
from ._held_out import whole_groups
from ._linear import linear_form
from ._machines import (
    check_machine,
    has_own,
    holding,
    model_of,
    recipe_of,
    runs_users_code,
    stock,
    unfitted,
    with_trainer,
    without_inner_folds,
)
from ._model import Model
from ._multiclass import tie_rules
from ._open_values import USUAL
from ._pairs import pair_numbers, pairs_of_each_class
from ._probability import LEAST_PAIRWISE
from ._recipe import Recipe
from ._refitter import Refitter, as_trained, fitted_copy
from ._results import Fittable
from ._solving import THREADS_FROM, model_at, outer_threads, solve
from ._tasks import Detection, QuantileTask, Task

__all__ = [
    "LEAST_PAIRWISE",
    "MOST_CLASSES",
    "THREADS_FROM",
    "USUAL",
    "BinaryModel",
    "Classification",
    "Data",
    "Detection",
    "Fittable",
    "Model",
    "QuantileTask",
    "Recipe",
    "Refitter",
    "Task",
    "TrainingSet",
    "as_trained",
    "check_data",
    "check_features",
    "check_given",
    "check_machine",
    "compacted",
    "doubt_of_kernel",
    "fitted_copy",
    "follows_f",
    "further_data",
    "given_data",
    "given_followed_by",
    "has_own",
    "holding",
    "is_transformed",
    "linear_form",
    "model_at",
    "model_of",
    "outer_threads",
    "pair_numbers",
    "pairs_of_each_class",
    "recipe_of",
    "remember_given_data",
    "row_bounds",
    "runs_users_code",
    "solve",
    "stock",
    "tie_rules",
    "unfitted",
    "warn_of_trouble",
    "whole_groups",
    "with_rows_added",
    "with_rows_removed",
    "with_trainer",
    "without_inner_folds",
]
