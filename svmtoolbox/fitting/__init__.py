"""Checked data, the fitted model, and the one way to fit and refit a machine."""

from ._advice import warn_of_trouble
from ._arguments import check_features, further_data
from ._binary_model import BinaryModel, TrainingSet, row_bounds
from ._classification import MOST_CLASSES, Classification
from ._data import Data
from ._editing import with_rows_added, with_rows_removed
from ._expansion import pairs_of_each_class
from ._linear import linear_form
from ._machines import (
    check_data,
    check_given,
    check_machine,
    follows_f,
    given_data,
    given_followed_by,
    has_own,
    holding,
    is_transformed,
    model_of,
    recipe_of,
    remember_given_data,
    runs_users_code,
    stock,
    unfitted,
    with_trainer,
    without_sigmoids,
)
from ._model import Model
from ._probability import LEAST_PAIRWISE
from ._recipe import Recipe
from ._refitter import Refitter, as_trained, fitted_copy
from ._results import Fittable
from ._shrinking import shrunk
from ._solving import THREADS_FROM, model_at, outer_threads, solve, solve_without
from ._tasks import Detection, QuantileTask, Task

__all__ = [
    "LEAST_PAIRWISE",
    "MOST_CLASSES",
    "THREADS_FROM",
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
    "pairs_of_each_class",
    "recipe_of",
    "remember_given_data",
    "row_bounds",
    "runs_users_code",
    "shrunk",
    "solve",
    "solve_without",
    "stock",
    "unfitted",
    "warn_of_trouble",
    "with_rows_added",
    "with_rows_removed",
    "with_trainer",
    "without_sigmoids",
]
