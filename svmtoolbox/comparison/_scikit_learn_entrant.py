"""scikit-learn's SVMs as entrants in a race. Only the object that the user gave is called."""

import copy
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, available, warn
from .._support.jit import clock
from ..fitting import BinaryModel, Data, Fitter, Model, TrainingSet, model_at, new_model
from ..gram import Gram
from ..io import libsvm_kernel, libsvm_type
from ..machines import Machine, as_trained
from ..solver import DualProblem, history_table
from ..trainers import DEFAULT_TOL, Automatic, NotApplicable
from ._entrants import LEAST_TOL, Entrant, Rules, thread_limit
from ._optimum import FinishLine

#: For each of LIBSVM's machines: scikit-learn's class, and the parameters that pose its problem.
_CLASSES = {
    "c_svc": ("SVC", ["C"]),
    "nu_svc": ("NuSVC", ["nu"]),
    "epsilon_svr": ("SVR", ["C", "epsilon"]),
    "nu_svr": ("NuSVR", ["C", "nu"]),
    "one_class": ("OneClassSVM", ["nu"]),
}
_LINEAR = {"LinearSVC", "LinearSVR"}


def _class_names(estimator: Any) -> set[str]:
    return {kind.__name__ for kind in type(estimator).__mro__}


def is_scikit_learn_svm(estimator: Any) -> bool:
    return bool(_class_names(estimator) & (_LINEAR | {name for name, _ in _CLASSES.values()}))


def _variables(problem: DualProblem, training: TrainingSet, coefficients: Array) -> Array:
    """The beta that gives these coefficients, of which there is one for each training row."""
    if problem.unit is None:  # LIBSVM has divided a nu classifier's by its margin
        coefficients = coefficients * np.abs(problem.totals).sum() / np.abs(coefficients).sum()
    beta = coefficients[training.rows.searchsorted(problem.rows)].clip(problem.lower, problem.upper)
    if len(problem.totals) == 2 and len(beta) == 2 * len(coefficients):
        # Where nu-regression's tube has no width, parts of alpha and alpha* have cancelled.
        room = problem.upper[: len(coefficients)] - np.abs(coefficients)
        missing = problem.totals[0] - beta[: len(room)].sum()
        if missing > 1e-9 * problem.totals[0]:
            beta += np.append(room, -room) * missing / room.sum()
    return np.asarray(beta)


class ScikitLearnEntrant(Entrant):
    """It keeps its own `shrinking`, `cache_size` and `max_iter`, and its `fit` is timed.

    A kernel that LIBSVM lacks is passed as a matrix, and the time for that counts too.
    """

    def __init__(
        self, estimator: Any, machine: Machine, data: Data, rules: Rules, line: FinishLine | None
    ) -> None:
        self._given, self._estimator = (machine, data), estimator
        is_usual = estimator.tol == DEFAULT_TOL  # which the data may then overrule, as a trainer's
        self._tol = rules.tol or (DEFAULT_TOL if is_usual else float(estimator.tol))
        self._line, self._least_tol = line, rules.tol or LEAST_TOL
        self._threads = available(rules.threads)
        self._parameters: dict[str, Any] = {}

    def _pose(self) -> None:
        """Work out the machine's problems, and the parameters that make them the estimator's."""
        memory = self._given[0].fit_settings().trainer.memory_mb * 2**20
        machine, self._data = as_trained(*self._given)
        self._machine = machine.unfitted(Automatic(tol=self._tol))
        self._settings = settings = Fitter(self._data).settle(self._machine.fit_settings)
        self._sets, self._classes, self._class_weights = settings.task.training_sets(self._data)
        self._gram = settings.gram(self._data)
        self._unit = settings.pose(self._gram, self._sets[0]).unit or 1.0  # what tol is a share of
        parameters = {
            n: settings.chosen.get(n, getattr(machine, n)) for n in self._parameter_names()
        }
        kernel, fields = libsvm_kernel(self._gram.space) or ("precomputed", {})
        parameters |= {"kernel": "poly" if kernel == "polynomial" else kernel} | fields
        parameters |= {"degree": int(fields["degree"])} if "degree" in fields else {}
        parameters |= {"class_weight": None} if settings.task.has_classes else {}

        n = len(self._data)
        mean = self._gram.space.transform.mean
        is_made_dense = mean is not None and bool(mean.any())
        width = n if kernel == "precomputed" else self._data.X.shape[1] * is_made_dense
        if 8 * n * width > memory:
            raise NotApplicable(f"Its input would be a {n} by {width} matrix, beyond memory_mb.")
        stated, defaults = self._estimator.get_params(), type(self._estimator)().get_params()
        if replaced := [k for k, v in parameters.items() if stated[k] not in (defaults[k], v)]:
            warn(f"The machine's problem replaces {', '.join(replaced)} in {self._estimator!r}.")
        self._parameters = parameters

    def _parameter_names(self) -> list[str]:
        """Those that pose the problem. It raises if the estimator cannot solve that."""
        names, formulation = _class_names(self._estimator), self._settings.formulation
        if names & _LINEAR:
            raise NotApplicable("It gives no alpha to judge, and it penalises b.")
        wanted, parameters = _CLASSES.get(libsvm_type(self._machine) or "", ("", []))
        problem = self._settings.pose(self._gram, self._sets[0])
        is_boxed = np.isfinite(problem.upper - problem.lower).all()
        if not (wanted and is_boxed):
            raise NotApplicable(f"scikit-learn has no kernel machine for {formulation.name}.")
        if not len(problem.totals):
            raise NotApplicable("It always fits b, and this machine has bias=False.")
        if wanted not in names:
            raise NotApplicable(f"For {formulation.name}, enter scikit-learn's {wanted}.")
        return parameters

    def timed_fit(self) -> Machine:
        if not self._parameters:
            self._pose()
        with thread_limit(self._threads):
            line = self._line
            model = self._model(self._tol * self._unit) if line is None else self._to_line(line)
        return self._machine.with_model(model)

    def _to_line(self, line: FinishLine) -> Model:
        """Fit with an ever smaller tol until the line is reached.

        The estimator shows no steps, so each of those fits is one row of the last one's history.
        """
        unit = max(float(np.abs(each.targets).max()) for each in self._sets) or 1.0
        tol, models = 3 * unit, list[Model]()
        while not models or (tol > self._least_tol and line.is_short(models[-1])):
            tol = max(tol / 3, self._least_tol)
            with suppress(ValueError) if tol > self._tol else nullcontext():  # no margin yet
                models.append(self._model(tol))
        parts = []
        for rungs in zip(*(model.binary_models for model in models)):
            rows = np.array([list(each.solution.history[-1].values()) for each in rungs])
            rows[::-1, :2] = np.minimum.accumulate(rows[::-1, :2])  # a later fit may be quicker
            solution = replace(rungs[-1].solution, history=history_table(rows))
            parts.append(replace(rungs[-1], solution=solution))
        return replace(models[-1], binary_models=parts)

    def _model(self, tol: float) -> Model:
        sets, self._seconds, self._parameters["tol"] = self._sets, 0.0, tol
        if len(sets) > 1 and self._settings.task.multiclass != "one-vs-rest":
            parts = self._fit_pairs()
        else:
            parts = [self._fit_one(training) for training in sets]
        return new_model(
            self._settings,
            data=self._data,
            space=self._gram.space,
            binary_models=parts,
            seconds=self._seconds,
            classes=self._classes,
            class_weights=self._class_weights,
        )

    def _fit(self, rows: Array, y: Array, weights: Array) -> tuple[Any, Array]:
        """The fitted estimator, and its `dual_coef_` with a column for every row of the data."""
        estimator, X = copy.copy(self._estimator).set_params(**self._parameters), self._data.X[rows]
        if estimator.kernel != "precomputed":
            X = self._gram.space.transform.scaled(X)
        if sparse.issparse(X):
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        fresh = Gram.of(self._gram.space, self._data.X)  # the referee's has stored its values
        began = clock()
        X = fresh.block(rows, rows) if estimator.kernel == "precomputed" else X
        estimator.fit(X, y, sample_weight=weights)
        self._seconds += clock() - began
        coefficients = np.zeros((estimator.dual_coef_.shape[0], len(self._data)))
        coefficients[:, rows[estimator.support_]] = sparse.coo_array(estimator.dual_coef_).toarray()
        return estimator, coefficients

    def _fit_one(self, training: TrainingSet) -> BinaryModel:
        before = self._seconds
        estimator, coefficients = self._fit(training.rows, training.targets, training.weights)
        return self._part(
            training, coefficients[0, training.rows], estimator, 0, self._seconds - before
        )

    def _fit_pairs(self) -> list[BinaryModel]:
        """All the pairs of classes in one call, as LIBSVM would be used."""
        weights, codes = np.zeros(len(self._data)), np.searchsorted(self._classes, self._data.y)
        for training in self._sets:
            weights[training.rows] = training.weights
        rows = np.flatnonzero(weights)
        estimator, coefficients = self._fit(rows, codes[rows], weights[rows])
        parts, share = [], self._seconds / len(self._sets)
        for k, training in enumerate(self._sets):
            pair = codes[training.rows]
            lines = np.where(pair == pair.min(), pair.max() - 1, pair.min())  # LIBSVM's layout
            values = np.abs(coefficients[lines, training.rows]) * training.targets
            parts.append(self._part(training, values, estimator, k, share))
        return parts

    def _part(
        self, training: TrainingSet, coefficients: Array, estimator: Any, k: int, seconds: float
    ) -> BinaryModel:
        """The binary model with these coefficients, which came from the estimator's problem k."""
        beta = _variables(self._settings.pose(self._gram, training), training, coefficients)
        part = model_at(self._settings, self._gram, training, beta)
        judged, iterations = part.solution, int(np.ravel(estimator.n_iter_)[k])
        limit = "max_iter" if 0 <= estimator.max_iter <= iterations else "inaccurate"
        solution = replace(
            judged,
            status="converged" if judged.converged else limit,
            iterations=iterations,
            kernel_evaluations=0,
            seconds=seconds,
            history=history_table([iterations, seconds, 0, judged.objective, judged.kkt_violation]),
            algorithm=type(estimator).__name__,
        )
        return replace(part, solution=solution)

    def costs(self, model: Model) -> dict[str, Any]:
        """LIBSVM has one thread, and keeps kernel values in float32. A subclass may differ."""
        is_libsvm = type(self._estimator).__module__.startswith("sklearn.")
        is_alone = is_libsvm and self._parameters["kernel"] != "precomputed"
        known = {"threads": 1 if is_alone else self._threads, "precision": "float32" * is_libsvm}
        return known | {"iterations": model.solution.iterations}
