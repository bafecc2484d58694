"""The machines that users construct. Each names a formulation, and the bases do the rest."""

from ._adapter import (
    Refitter,
    as_trained,
    check_data,
    check_given,
    fitted_copy,
    is_stock,
    predicts_from_f,
    runs_users_code,
    takes_rows_as_given,
    transforms_data,
    without_inner_folds,
)
from ._base import Machine, check_machine
from ._classifier import Classifier
from ._classifiers import NuSupportVectorMachine, SupportVectorMachine
from ._data_description import DataDescription
from ._detector import Detector
from ._one_class import OneClassMachine
from ._quantile import QuantileRegression
from ._regression import NuSupportVectorRegression, SupportVectorRegression
from ._row_choice import check_row_choice
