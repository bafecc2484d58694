"""What the five estimators share: turning their arguments into a machine, and its fit back."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from .._support import Array, Rows, check_choice, check_count, check_number, warn
from ..data import check_rows, check_weights
from ..fitting import Model, linear_form
from ..io import named_kernel
from ..kernels import RBF, Kernel, Linear, Precomputed, Sigmoid
from ..machines import Machine, Refitter, check_data
from ..pickles import Storable
from ..solver import REMEDIES
from ..trainers import Automatic

_LEAST_MEMORY_MB = 1024  # LIBSVM's 200 are for a cache alone, and ours for all of the work
_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class Estimator(Storable, BaseEstimator, ABC):
    """Attributes that end in an underscore are as in scikit-learn, apart from `machine_`."""

    kernel: Any
    gamma: Any
    degree: int
    coef0: float
    tol: float
    cache_size: float
    max_iter: int
    verbose: bool
    n_iter_: Any

    @abstractmethod
    def _machine(self, y: Any, **parts: Any) -> Any:
        """The unfitted machine, with this kernel and trainer."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows X and targets y, and return self."""
        X, y = self._checked(X, y)
        rows = _kernel_matrix(self.kernel, X, X) if callable(self.kernel) else X
        weights = _weights(sample_weight, rows.shape[0])
        parts = {"kernel": self._kernel(rows), "trainer": self._trainer()}
        machine = self._machine(y, scale=False, missing="refuse", **parts)
        data = check_data(machine, rows, y, weights)
        if not callable(self.kernel):
            data = data.renamed(getattr(self, "feature_names_in_", None))
        model = self._train(Refitter(data), machine)
        if model.status == "max_iter":
            cause = f"Solver terminated early (max_iter={self.max_iter})."
            warn(f"{cause} Scale the features, or raise max_iter.", ConvergenceWarning)
        elif model.status != "converged":
            warn(f"Training stopped ({model.status}). {REMEDIES[model.status]}", ConvergenceWarning)
        self.machine_, self._rows = machine.with_model(model), X if callable(self.kernel) else None
        self._is_sparse, self.fit_status_ = sparse.issparse(rows), int(model.status != "converged")
        self.shape_fit_ = getattr(X, "shape", (rows.shape[0],))
        self._describe(model)
        return self

    def _train(self, refitter: Refitter, machine: Machine) -> Model:
        return refitter.model(machine)

    def _checked(self, X: Any, y: Any) -> tuple[Any, Any]:
        if callable(self.kernel):  # which may take any objects
            return X, y
        if sparse.issparse(X) and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not taken: pass X.toarray().")
        if not self.__sklearn_tags__().target_tags.required:
            return validate_data(self, X, **_ROWS), None
        X, y = validate_data(self, X, y, **_ROWS)
        return X, y

    def _kernel(self, X: Rows) -> Kernel:
        if callable(self.kernel) or self.kernel == "precomputed":
            return Precomputed()
        check_choice("kernel", self.kernel, ("linear", "poly", "rbf", "sigmoid", "precomputed"))
        self._gamma = gamma = _gamma(self.gamma, X)  # scikit-learn keeps it under this name
        if self.kernel == "poly":
            fields = {"degree": self.degree, "gamma": gamma, "coef0": self.coef0}
            return named_kernel("polynomial", fields)
        if self.kernel == "sigmoid":
            return Sigmoid(gamma=gamma, coef0=self.coef0)
        return RBF(gamma=gamma) if self.kernel == "rbf" else Linear()

    def _trainer(self) -> Automatic:
        most = check_count("max_iter", self.max_iter, -1)
        return Automatic(
            tol=self.tol,
            max_iter=None if most == -1 else max(most, 1),
            memory_mb=max(check_number("cache_size", self.cache_size), _LEAST_MEMORY_MB),
            progress=bool(self.verbose),
        )

    def _describe(self, model: Model) -> None:
        """Set the attributes of a model with one part."""
        part = model.binary_models[0]
        self._set_vectors(model, model.support, part.on(model.support)[None])
        self.n_support_ = np.array([len(model.support)], np.int32)
        self.intercept_, self.n_iter_ = np.array([0.0 - part.b]), int(part.solution.iterations)

    def _set_vectors(self, model: Model, support: Array, coefficients: Array) -> None:
        self.support_, self.dual_coef_ = support.astype(np.int32), self._like_X(coefficients)
        vectors = np.empty((0, 0)) if model.space.traits.is_matrix else model.data.X[support]
        self.support_vectors_ = self._like_X(vectors)

    def _like_X(self, matrix: Any) -> Any:
        wants_array = get_config().get("sparse_interface") == "sparray"
        kind = sparse.csr_array if wants_array else sparse.csr_matrix
        return kind(matrix) if self._is_sparse else matrix

    @property
    def _sign(self) -> float:
        """The factor, +1 or -1, that turns the toolbox's f into scikit-learn's."""
        return 1.0

    @property
    def coef_(self) -> Any:
        """The linear kernel's weights, with a row for each binary machine. They are read-only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ exists only with kernel='linear'.")
        weights = self._like_X(self._sign * linear_form(self._model)[0])
        (weights.data if self._is_sparse else weights).flags.writeable = False
        return weights

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self.machine_.model_

    def _input(self, X: Any) -> Rows:
        """X, as the fitted model takes it."""
        check_is_fitted(self)
        if self._rows is not None:
            return _kernel_matrix(self.kernel, X, self._rows)
        if sparse.issparse(X) and not self._is_sparse:
            name = type(self).__name__
            raise ValueError(f"cannot use sparse input in {name!r} trained on dense data")
        return check_rows(validate_data(self, X, reset=False, **_ROWS))

    def _f(self, X: Any) -> Array:
        """The toolbox's f, with a column for each binary machine."""
        return self._model.values(self._input(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machine_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def _gamma(gamma: Any, X: Rows) -> float:
    """Unlike the toolbox's own default, "scale" pools all the entries, and ignores the weights."""
    if not isinstance(gamma, str):
        return check_number("gamma", gamma, closed="[") or 1e-300
    check_choice("gamma, if not a number,", gamma, ("scale", "auto"))
    with np.errstate(over="ignore", invalid="ignore"):
        variance = X.power(2).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    if not np.isfinite(variance):
        raise ValueError("The variance of X overflows. Scale the features.")
    if gamma == "auto":
        return float(1 / X.shape[1])
    return float(1 / (X.shape[1] * variance)) if variance else 1.0


def _kernel_matrix(kernel: Any, A: Any, B: Any) -> Array:
    """A callable kernel is called once, on the rows as they were given."""
    K, shape = kernel(A, B), tuple(X.shape[0] if hasattr(X, "shape") else len(X) for X in (A, B))
    K = check_rows(K.toarray() if sparse.issparse(K) else K, "The kernel's result")
    if K.shape != shape:
        raise ValueError(f"The kernel must return a matrix of shape {shape}, not {K.shape}.")
    return np.asarray(K)


def _weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is not None and np.any(np.less(sample_weight, 0)):
        warn("Rows with a negative sample_weight are left out, as in scikit-learn.")
        sample_weight = np.maximum(sample_weight, 0)
    return check_weights(sample_weight, n)
