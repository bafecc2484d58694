"""Weighted support vector machines: kernels, trainers and model selection that plug together.

>>> from svmtoolbox import RBF, SMO, SupportVectorMachine, datasets
>>> svm = SupportVectorMachine(kernel=RBF(sigma=1.0), C=10, trainer=SMO()).fit(*datasets.moons())
>>> len(svm.I) + len(svm.J) == len(svm.support)
True
"""

from . import datasets
from ._support import ConvergenceWarning, NotFittedError, Table
from .assessment import Assessment, Conformal, Explanation, assess, explain
from .backends import ArrayBackend, DaskBackend
from .comparison import compare_trainers, study_trainers
from .formulations import Decision, Formulation
from .gram import Backend, Gram
from .io import load, read_libsvm, read_libsvm_model, to_onnx, write_libsvm, write_libsvm_model
from .io.earlier import open_earlier_pickles
from .kernels import (
    RBF,
    ChiSquare,
    CompiledKernel,
    FunctionKernel,
    Kernel,
    Laplacian,
    Linear,
    Matern,
    Nystroem,
    OnColumns,
    Polynomial,
    Precomputed,
    Sigmoid,
    Spectrum,
    Tanimoto,
)
from .kernels.engine import Features, Form, KernelTraits, TrainingRows
from .machines import (
    Classifier,
    DataDescription,
    Detector,
    Machine,
    NuSupportVectorMachine,
    NuSupportVectorRegression,
    OneClassMachine,
    QuantileRegression,
    Refitter,
    SupportVectorMachine,
    SupportVectorRegression,
)
from .plotting import (
    animate,
    explore,
    plot_estimates,
    plot_kkt,
    plot_machine,
    plot_pairs,
    plot_panels,
)
from .selection import ModelSelection, RegularisationPath
from .selection.estimates import (
    CrossValidation,
    ErrorEstimate,
    Geometry,
    JaakkolaHaussler,
    LeaveOneOut,
    MarginEstimate,
    RadiusMargin,
    SpanBound,
    SpanRule,
    SupportVectorCount,
    Verdict,
    XiAlpha,
)
from .selection.searches import AdaptiveSearch, Evaluation, GradientSearch, GridSearch, Search
from .solver import Batch, DualProblem, Solution, Subproblem, TrainingState, fetch_row
from .trainers import (
    SMO,
    ActiveSet,
    Automatic,
    Chunking,
    CoordinateDescent,
    InteriorPoint,
    Newton,
    Trainer,
)

open_earlier_pickles()

__version__ = "2.0.0"

__all__ = [
    "RBF",
    "SMO",
    "ActiveSet",
    "AdaptiveSearch",
    "ArrayBackend",
    "Assessment",
    "Automatic",
    "Backend",
    "Batch",
    "ChiSquare",
    "Chunking",
    "Classifier",
    "CompiledKernel",
    "Conformal",
    "ConvergenceWarning",
    "CoordinateDescent",
    "CrossValidation",
    "DaskBackend",
    "DataDescription",
    "Decision",
    "Detector",
    "DualProblem",
    "ErrorEstimate",
    "Evaluation",
    "Explanation",
    "Features",
    "Form",
    "Formulation",
    "FunctionKernel",
    "Geometry",
    "GradientSearch",
    "Gram",
    "GridSearch",
    "InteriorPoint",
    "JaakkolaHaussler",
    "Kernel",
    "KernelTraits",
    "Laplacian",
    "LeaveOneOut",
    "Linear",
    "Machine",
    "MarginEstimate",
    "Matern",
    "ModelSelection",
    "Newton",
    "NotFittedError",
    "NuSupportVectorMachine",
    "NuSupportVectorRegression",
    "Nystroem",
    "OnColumns",
    "OneClassMachine",
    "Polynomial",
    "Precomputed",
    "QuantileRegression",
    "RadiusMargin",
    "Refitter",
    "RegularisationPath",
    "Search",
    "Sigmoid",
    "Solution",
    "SpanBound",
    "SpanRule",
    "Spectrum",
    "Subproblem",
    "SupportVectorCount",
    "SupportVectorMachine",
    "SupportVectorRegression",
    "Table",
    "Tanimoto",
    "Trainer",
    "TrainingRows",
    "TrainingState",
    "Verdict",
    "XiAlpha",
    "animate",
    "assess",
    "compare_trainers",
    "datasets",
    "explain",
    "explore",
    "fetch_row",
    "load",
    "plot_estimates",
    "plot_kkt",
    "plot_machine",
    "plot_pairs",
    "plot_panels",
    "read_libsvm",
    "read_libsvm_model",
    "study_trainers",
    "to_onnx",
    "write_libsvm",
    "write_libsvm_model",
]
