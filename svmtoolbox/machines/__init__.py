"""The machines that users construct. Each names a formulation, and the bases do the rest."""

from ._base import Machine
from ._binary_machines import BinaryMachines
from ._classifier import Classifier
from ._classifiers import NuSupportVectorMachine, SupportVectorMachine
from ._data_description import DataDescription
from ._detector import Detector
from ._one_class import OneClassMachine
from ._quantile import QuantileRegression
from ._regression import NuSupportVectorRegression, SupportVectorRegression
from ._row_choice import check_row_choice

#: The machines that `save` can write.
BUILT_IN = (
    SupportVectorMachine,
    NuSupportVectorMachine,
    SupportVectorRegression,
    NuSupportVectorRegression,
    QuantileRegression,
    OneClassMachine,
    DataDescription,
)

__all__ = [
    "BUILT_IN",
    "BinaryMachines",
    "Classifier",
    "DataDescription",
    "Detector",
    "Machine",
    "NuSupportVectorMachine",
    "NuSupportVectorRegression",
    "OneClassMachine",
    "QuantileRegression",
    "SupportVectorMachine",
    "SupportVectorRegression",
    "check_row_choice",
]
