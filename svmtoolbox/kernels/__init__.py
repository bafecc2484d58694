"""Kernels: their formulas, their algebra, and the compiled form of each."""

from ._base import FunctionKernel, Kernel, Multiple, Product, Sum, Traits, resolved, traits
from ._distance import RBF, Laplacian
from ._dot_evaluators import centred_power
from ._dot_product import Linear, Polynomial, Sigmoid
from ._evaluator import Evaluator
from ._feature_maps import FeatureMap
from ._nystroem import LandmarkSpace, Nystroem
from ._precomputed import Precomputed
from ._scaling import drowning_feature, scaled_transform
from ._space import FeatureSpace, check_training_rows
from ._sums import project
from ._tiles import times_transposed
from ._transform import RowTransform

__all__ = [
    "RBF",
    "Evaluator",
    "FeatureMap",
    "FeatureSpace",
    "FunctionKernel",
    "Kernel",
    "LandmarkSpace",
    "Laplacian",
    "Linear",
    "Multiple",
    "Nystroem",
    "Polynomial",
    "Precomputed",
    "Product",
    "RowTransform",
    "Sigmoid",
    "Sum",
    "Traits",
    "centred_power",
    "check_training_rows",
    "drowning_feature",
    "project",
    "resolved",
    "scaled_transform",
    "times_transposed",
    "traits",
]
