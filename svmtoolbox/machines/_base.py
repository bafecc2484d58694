"""The class of every machine: what it does, and what it shows of a fit."""

import copy
import inspect
import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO, Self, cast
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from .._support import (
    MOST_DENSE,
    Array,
    Parameterised,
    Summarised,
    Table,
    check_choice,
    check_count,
    copy_with,
    not_fitted,
    snapshot,
    store_arguments,
)
from ..data import check_treatments, check_weights, text_names
from ..fitting import (
    USUAL,
    BinaryModel,
    Data,
    FitSettings,
    Model,
    QuantileTask,
    Task,
    check_features,
    compacted,
    further_data,
    linear_form,
    model_facts,
    preparation,
    warn_of_trouble,
    with_rows_added,
    with_rows_removed,
    with_settings,
)
from ..formulations import Formulation
from ..kernels import RBF, Kernel
from ..kernels.engine import checked_traits
from ..pickles import Default
from ..solver import DualProblem, Solution
from ..trainers import Automatic, Trainer
from . import _scikit_learn as sklearn
from ._adapter import (
    Refitter,
    check_data,
    given_followed_by,
    note_given_data,
    stock,
    transforms_data,
)
from ._row_choice import check_row_choice
from ._scikit_learn import UNCHANGED

_DEFAULTS = {"kernel": RBF(), "trainer": Automatic()}  # shared, and so never changed in place

# A lock for each machine that is being changed. They are kept here so that a machine can be copied.
_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()
_table_lock = threading.Lock()


def _check_part(name: str, part: Any, kind: type, example: str) -> None:
    if not isinstance(part, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, such as {example}, not {part!r}.")


def check_machine(machine: Any) -> "Machine":
    if not isinstance(machine, Machine):
        inner = [name for name in ("machine_", "best_machine") if name in dir(machine)]
        raise TypeError(
            f"Expected a machine, such as SupportVectorMachine(), not {machine!r}."
            + "".join(f" Pass its {name}." for name in inner)
        )
    return machine


class Machine(Summarised, Parameterised, ABC):
    """The base class of every machine: a formulation, a kernel and a trainer, plugged together.

    The formulation states the optimisation problem, the kernel k(x, z) measures how alike two rows
    are, and the trainer solves the problem. The result is the decision function f(x) = sum_i
    alpha_i y_i k(x_i, x) - b, a sum over the training rows x_i. Only a classifier has the factor
    y_i, which is +1 or -1. The rows whose multiplier alpha_i is not zero are the support vectors.

    Subclass it to write a machine of your own. Store each argument of the constructor under the
    same name, and implement `formulation`. The machine is then a regression, which predicts f(x).
    For labels subclass `Classifier`, and for data without targets subclass `Detector`. If its `C`
    or `epsilon` is None, `formulation` finds there the value that the data give.

    Parameters
    ----------
    kernel
        A `Kernel`. By default ``RBF()``.
    trainer
        A `Trainer`. By default ``Automatic()``.
    scale
        "auto" makes columns in different units count alike, unless you state the kernel's width,
        or C for a kernel that has none. "spread" always does: it divides each column by its
        spread, which is usually its standard deviation. True standardises each column, and False
        takes them as they are.
    warm_start
        Start each `fit` from the previous fit's alpha, if the number of rows is the same.
    categorical
        Columns, by name or number, whose values are categories and not amounts. A table's text
        columns need not be listed. Each category becomes a feature that is 0 or 1, which `scale`
        leaves as it is.
    missing
        What to do about gaps in X. "fill" puts in the column's weighted mean, and treats a missing
        category as one more category. "mark" also adds a feature that says where the gaps were.
        "mean" is "mark" wherever ``scale="auto"`` would act, and else "fill". "refuse" raises.
    treat
        A dict that says what some columns are, by name or number, in place of what their values
        suggest: "number", "category", "date", a date's format such as "%d/%m/%Y", or "ignore".
    scale_target
        Standardise y by its weighted mean and standard deviation. C, epsilon, alpha and b then
        apply to the standardised y. Predictions are still in the units of the y that you gave.

    Examples
    --------
    >>> from svmtoolbox import DualProblem, Formulation, Linear, Machine
    >>> class Squares(Formulation):
    ...     def problem(self, gram, rows, y, weights):
    ...         box = {"lower": -float("inf"), "upper": float("inf")}
    ...         return DualProblem(gram=gram, rows=rows, linear=y, ridge=1 / weights, **box)
    >>> class KernelRidge(Machine):
    ...     def formulation(self):
    ...         return Squares()
    >>> KernelRidge(kernel=Linear()).fit([[0], [2]], [0, 3]).predict([[0], [2]])
    array([0.5, 2.5])
    """

    kernel: Kernel | None = None
    trainer: Trainer | None = None
    categorical: Any = None
    treat: Mapping[Any, str] | None = None
    missing = "mean"
    scale: bool | str = "auto"
    warm_start = scale_target = False
    _model: Model | None = None
    _at_fit: "Machine | None" = None  # an unfitted copy, with the parameters of the last fit
    _default_task = Task()
    _fit_request: Any = True  # whether scikit-learn's metadata routing should pass sample_weight
    _score_request: Any = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        note_given_data(cls)

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
        scale_target: bool = False,
    ) -> None:
        store_arguments(locals())

    @abstractmethod
    def formulation(self) -> Formulation:
        """The `Formulation` for the present parameters. It raises an error if one is invalid."""

    def _task(self, formulation: Formulation) -> Task:
        quantile = formulation.target_quantile
        is_quantile = quantile is not None and self._default_task.is_regression
        return QuantileTask(quantile or 0.0) if is_quantile else self._default_task

    def _nested(self, name: str) -> Any:
        value = getattr(self, name)
        return _DEFAULTS.get(name) if value is None else value

    def _can_set(self, name: str) -> bool:
        """A search may settle these, even if a subclass's constructor does not take them."""
        is_settled = name in ("scale", "missing", "trainer", "threshold", "positive", "probability")
        return (is_settled and hasattr(self, name)) or super()._can_set(name)

    def fit_settings(self, chosen: Mapping[str, Any] = USUAL) -> FitSettings:
        """What the parameters say, with values `chosen` for any that are open. It checks them.

        :meta private:
        """
        left_open = [name for name in USUAL if getattr(self, name, "absent") is None]
        filled: Machine = copy_with(self, **{n: chosen.get(n, USUAL[n]) for n in left_open})
        formulation = filled.formulation()
        kernel, trainer = map(self._nested, _DEFAULTS)
        _check_part("formulation()", formulation, Formulation, "an instance of your subclass")
        _check_part("kernel", kernel, Kernel, "RBF(gamma=0.5) or FunctionKernel(f)")
        _check_part("trainer", trainer, Trainer, "SMO()")
        if not hasattr(trainer, "tol"):
            trainer.check_parameters()  # which says why
        for name in "warm_start", "scale_target":
            check_choice(name, getattr(self, name), (True, False))
        check_choice("scale", self.scale, ("auto", "spread", True, False))
        check_choice("missing", self.missing, ("mean", "fill", "mark", "refuse"))

        # What the caller states is in the caller's units, and poses the textbook's problem.
        traits, task = checked_traits(kernel), filled._task(formulation)
        are_units_open = traits.allows_scaling and (traits.has_open_width or "C" in left_open)
        missing = self.missing if self.missing != "mean" else "mark" if are_units_open else "fill"
        is_y_open = (
            task.is_regression and "C" in left_open and getattr(self, "epsilon", None) is None
        )
        if is_y_open and isinstance(trainer.tol, Default) and not self.scale_target:
            left_open.append("tol")
        return FitSettings(
            name=type(self).__name__,
            parameters={n: getattr(filled, n) for n in ("C", "nu", "scale") if hasattr(self, n)},
            task=task,
            formulation=formulation,
            kernel=kernel,
            trainer=trainer,
            scale=self.scale if self.scale != "auto" or are_units_open else False,
            treatments=check_treatments(self.categorical, self.treat),
            missing="refuse" if traits.is_matrix else missing,
            scale_target=self.scale_target,
            open=tuple(left_open),
            chosen={name: chosen[name] for name in left_open if name in chosen},
        )

    def _lock(self) -> Any:
        with _table_lock:
            return _locks.setdefault(id(self), threading.RLock())

    def _adopt(self, model: Model) -> Self:
        warn_of_trouble(model)
        self._model = model
        return self

    @stock
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the rows X and targets y, and return self.

        A whole-number `sample_weight` equals that many copies of the row, and zero equals
        deleting it. If the fit fails or is interrupted, the machine stays as it was.

        `groups` names each row's group, such as its patient. A group's rows are held out together,
        for probabilities, for a threshold, and by `CrossValidation`.
        """
        data = check_data(self, X, y, sample_weight).grouped(groups)
        with self._lock():
            last = self._model
            is_warm = self.warm_start and last is not None and len(last.data) == len(data)
            refitter = Refitter(data, last if is_warm else None)
            model = refitter.model(self)
            warn_of_trouble(model)  # first, since a warning may be turned into an error
            self._hold(model, self.unfitted(), model.chosen)
            return self

    @stock
    def add(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Append training rows, update the fit, and return self.

        Training starts from the present solution, so it is usually much quicker than a new `fit`.
        What `fit` took from the data stays fixed: the default gamma and C, the scaling, the
        categories and balanced class weights. Without `groups`, each new row is a group of its own.

        With a precomputed kernel, X has a column for each old row and then each new one. Calls from
        several threads take turns.
        """
        with self._lock():
            model = self.model_
            model.require_all_rows("add")
            if transforms_data(self):
                return self._fit_again(given_followed_by(self, X, y, sample_weight, groups))
            new = further_data(model, X, y, sample_weight).grouped(groups)
            return self._adopt(with_rows_added(model, new))

    @stock
    def remove(self, rows: Any) -> Self:
        """Delete training rows, update the fit from the present solution, and return self.

        `rows` holds row numbers, or is a boolean mask. The rows that remain are renumbered, as by
        ``np.delete``. What `fit` took from the data stays fixed, as in `add`.
        """
        with self._lock():
            model = self.model_
            model.require_all_rows("remove")
            if transforms_data(self):
                given = model.given_data
                return self._fit_again(
                    given.subset(np.flatnonzero(~check_row_choice(rows, len(given))))
                )
            return self._adopt(with_rows_removed(model, check_row_choice(rows, len(model.data))))

    def _fit_again(self, data: Data) -> Self:
        """Only a subclass's own `fit` knows what it does to rows, so it starts anew on these."""
        fitted, parameters = Refitter(data).fit(self.as_at_fit()), self.get_params(deep=False)
        vars(self).update({key: v for key, v in vars(fitted).items() if key not in parameters})
        return self

    def strip(self, vectors: int | None = None) -> Self:
        """A smaller copy of the machine, for storing and predicting.

        By default the copy predicts the same, and holds only the support vectors, with duplicates
        merged. With the linear kernel it holds `w` alone, as one vector with alpha = 1.

        Pass a number as `vectors` to keep at most that many, which makes prediction quicker. Their
        coefficients are fitted anew to give nearly the same f, and the copy's `strip_error` says
        how far f has moved.

        Without its training rows, the copy cannot `add`, `remove` or be given to an error estimate.
        """
        most = None if vectors is None else check_count("vectors", vectors)
        return self.with_model(compacted(self.model_, most), self.as_at_fit())

    @stock
    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        model = self.model_
        return model.predict(check_features(model, X))

    def encode(self, X: Any) -> Any:
        """The rows of X as `kernel_` takes them, with a feature for each of `encoded_names_`.

        Categories are indicators, dates are numbers, and gaps are filled. With ``scale=True`` the
        rows are standardised too.
        """
        model = self.model_
        rows = check_features(model, X)
        return model.space.transform.scaled(rows) if model.settings.standardises else rows.copy()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """How well the machine predicts y from X, where 1 is perfect.

        For a classifier it is the weighted accuracy. For a regression it is R^2: one minus the
        weighted mean squared error over the weighted variance of y.
        """
        predicted = np.asarray(self.predict(X))
        return self._default_task.score(predicted, y, check_weights(sample_weight, len(predicted)))

    def plot(
        self,
        ax: Any = None,
        *,
        view: str | None = None,
        features: Any = None,
        at: Any = None,
        flagged: Any = None,
        test: Any = None,
        slacks: bool = False,
        shading: str = "f",
        resolution: int = 200,
        legend: bool = True,
        colors: Any = None,
        markers: Any = None,
        ring_size: float = 1.0,
    ) -> Any:
        """Draw the fit with its support vectors, and return the Axes.

        Parameters
        ----------
        ax
            The Axes to draw on. By default, a new figure's.
        view
            "slice" draws the predictions over one or two features, and "surface" draws f over two
            in 3-D. "margin" draws each row at its value of f, and is the default for more than two
            features.
        features, at
            For a slice: one or two features to show, and the values at which to hold the others.
        flagged
            Rows to mark: row numbers, a mask, or an `ErrorEstimate`.
        test, slacks, shading
            Held-out rows to draw on top, as (X, y); whether to draw slacks as segments; and "f" or
            "probability", for what the tint shows.
        resolution, legend
            How many values of each feature to evaluate, and whether to draw a legend.
        colors, markers, ring_size
            The classes' colours and markers, and the size of the rings around the support vectors.
            A size of zero hides the rings.

        Notes
        -----
        See `plot_machine` for more.
        """
        from ..plotting import plot_machine

        what = {"view": view, "features": features, "at": at, "flagged": flagged}
        what |= {"test": test, "slacks": slacks, "shading": shading}
        how = {"colors": colors, "markers": markers, "ring_size": ring_size}
        return plot_machine(self, ax, resolution=resolution, legend=legend, **what, **how)

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the machine to one .npz file, or to an open binary file. `load` reads it."""
        from ..io import save

        save(self, path)

    # What a fit has found, in the caller's row numbers and units

    def _single(self, name: str) -> tuple[Model, BinaryModel]:
        """The model and its only part, for a property of this name."""
        model = self.model_
        if len(model.binary_models) > 1:
            raise AttributeError(
                f"With {len(model.classes)} classes there is no single {name}. Each binary machine "
                "in .machines has its own."
            )
        if name in ("I", "J") and model.is_imported:
            raise AttributeError(
                "A LIBSVM file does not hold C, so I and J are unknown: use .support."
            )
        if name in ("alpha", "I", "J", "slacks") and model.source == "reduced":
            raise AttributeError(
                f"This machine was stripped to a few vectors or landmarks, and so has no {name}."
            )
        return model, model.binary_models[0]

    @property
    def alpha(self) -> Array:
        """Each training row's multiplier alpha_i, which is zero unless it is a support vector.

        In regression it has a sign: it is the papers' alpha - alpha*.
        """
        model, part = self._single("alpha")
        alpha = np.zeros(len(model.data))
        alpha[part.rows] = model.task.alpha(part.targets, part.coefficients)
        return alpha

    @property
    def b(self) -> float:
        """The threshold, which is subtracted in f(x) = sum_i alpha_i y_i k(x_i, x) - b."""
        return self._single("b")[1].b + 0.0

    @property
    def I(self) -> Array:
        """The row numbers of the free support vectors, sorted: those with 0 < |alpha_i| < C_i.

        C_i is the bound on row i's multiplier, such as C times the row's weight. With the hinge
        loss these rows lie exactly on the margin, and in regression on the edge of the tube.
        """
        part = self._single("I")[1]
        return part.rows[part.is_free]

    @property
    def J(self) -> Array:
        """The row numbers of the bounded support vectors, sorted: those with |alpha_i| = C_i > 0.

        These rows lie on the margin or violate it. In regression they lie on or outside the tube.
        """
        part = self._single("J")[1]
        return part.rows[part.at_bound]

    @property
    def support(self) -> Array:
        """The row numbers of all the support vectors, sorted: `I` and `J` together.

        With three or more classes, the rows that are a support vector of any two-class machine.
        """
        return self.model_.support.copy()

    @property
    def support_vectors(self) -> Any:
        """The support vectors themselves, ``X[support]``, without any scaling."""
        read = self.model_.data.as_read
        return read.schema.shown(read.X[self.support])

    @property
    def training_data(self) -> tuple[Any, Array, Array]:
        """Copies of X, y and sample_weight, with any rows added or removed since `fit`."""
        data = self.model_.data.as_read
        return data.schema.shown(data.X).copy(), data.y.copy(), data.weights.copy()

    @property
    def w(self) -> Any:
        """With the linear kernel, the weight of each feature, in the units of X.

        f(x) = w.x - b. With ``scale=True`` it is w.(x - mean) - b, for the weighted mean of X. With
        ``scale_target=True``, f is the standardised y. `coef_` and `intercept_` allow for both.
        For sparse rows of over 4 million features it is a sparse row, and `coef_` is sparse too.
        """
        model, part = self._single("w")
        w = model.space.weights(model.data.X, model.support, part.on(model.support))
        if w is None:
            raise AttributeError(
                f"w exists only for the Linear kernel, not {model.space.kernel!r}."
            )
        row = model.space.transform.at_full_width(w[None], model.data.X.shape[1])
        return row if sparse.issparse(row) else row[0]

    @property
    def coef_(self) -> Any:
        """With the linear kernel, the weights for which ``X @ coef_.T + intercept_`` is f.

        They are in the units of your X and y, whatever the scaling. A classifier has a row of
        weights for each two-class machine, and a detector has one row. A regression has a plain
        vector, and the result is its prediction.
        """
        model = self.model_
        w = linear_form(model)[0] * model.data.encoding.unit
        return w[0] if model.task.is_regression and not sparse.issparse(w) else w

    @property
    def intercept_(self) -> Any:
        """The constant that goes with `coef_`: one for each of its rows, or else a number."""
        model = self.model_
        constants = model.data.encoding.in_callers_units(linear_form(model)[1])
        return float(constants[0]) if model.task.is_regression else constants

    @property
    def margin(self) -> float:
        """The geometric margin, 1 / |w|, for the weight vector w in the kernel's feature space.

        For a classifier it is the distance from the boundary, f = 0, to either margin, f = +-1.
        """
        model, part = self._single("margin")
        outputs = part.outputs
        if not model.has_bounds:
            outputs = model.expansion.over(model.data.X[part.rows], model.expansion.values)[:, 0]
            outputs += part.offset
        squared_norm = float((part.coefficients * outputs).sum())
        return 1 / math.sqrt(squared_norm) if squared_norm > 0 else math.inf

    @property
    def slacks(self) -> Array:
        """Each training row's slack xi_i: how far it lies on the wrong side of its margin.

        It is 1 - y f(x) for a classifier, the distance outside the tube in regression, and -f(x)
        for a detector. It is zero where that would be negative.
        """
        model, _ = self._single("slacks")
        return model.slacks(model.values(model.data.X)[:, 0])

    @property
    def C_(self) -> float:
        """The C that was used: the one that you stated, or else the one that the data gave."""
        model = self.model_
        C = model.settings.parameters.get("C")
        if C is None or model.is_imported:
            raise AttributeError(f"This {type(self).__name__} has no known C, and so no C_.")
        return float(C)

    @property
    def tol_(self) -> float:
        """The `tol` that was used, in the units of f."""
        settings = self.model_.settings
        return float(settings.trainer.tol * settings.chosen.get("tol", 1.0))

    @property
    def epsilon_(self) -> float:
        """In regression, the half-width of the tube, within which an error costs nothing.

        `NuSupportVectorRegression` finds it by training. With ``scale_target=True`` it is in
        standard deviations of y.
        """
        if not self.model_.task.is_regression:
            raise AttributeError(f"A {type(self).__name__} has no tube, and so no epsilon_.")
        return self._single("epsilon_")[1].tube

    @property
    def problem(self) -> DualProblem:
        """The `DualProblem` that training solved. Its `rows` are row numbers of the training X."""
        model, part = self._single("problem")
        if not model.has_all_rows:
            raise AttributeError("This machine holds only its support vectors, and so no problem.")
        gram = model.settings.gram(model.data, replace(model.space, centred=False))
        return model.settings.pose(gram, part.subset(np.arange(len(part.rows))))

    @property
    def solution(self) -> Solution:
        """The `Solution`, which says how training went: its status, objective, time and so on.

        With three or more classes, it holds the sums and worst cases over the two-class machines.
        """
        return self.model_.solution

    @property
    def strip_error(self) -> float:
        """For a machine from ``strip(vectors=k)``, how far its f is from the original's. Else zero.

        It is the weighted root mean square of the difference, over up to 20,000 training rows and
        over all the two-class machines.
        """
        model = self.model_
        return model.strip_error * model.data.encoding.unit

    @property
    def kernel_(self) -> Kernel:
        """The kernel that was used, with any default such as gamma filled in.

        It takes rows as `encode` gives them. That is in your units unless ``scale=True``, so a
        machine that has put its columns on one scale has a gamma for each.
        """
        model = self.model_
        return model.space.fitted_kernel(not model.settings.standardises)

    @property
    def preparation(self) -> Table:
        """A `Table` with a row for each column of X: what it was taken as, and what was done."""
        if not self.model_.has_features:
            raise AttributeError("This machine was fitted on objects or on a kernel matrix.")
        if self.n_features_in_ > MOST_DENSE:
            raise AttributeError(
                f"preparation lists up to {MOST_DENSE:,} columns. See the summary."
            )
        return preparation(self.model_)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        X = self.model_.data.as_read.X
        if X.ndim != 2:
            raise AttributeError("This machine was fitted on objects, which have no features.")
        return int(X.shape[1])

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns of X, if they are all text.

        A table that is passed to `predict` has its columns found by them. Set this to None to
        take them in order.
        """
        names = text_names(self.model_.data.as_read.names)
        if names is None:
            raise AttributeError("This machine was fitted on columns without names.")
        return names.copy()

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        model, width = self.model_, self.n_features_in_
        if names is not None:
            names = np.fromiter(names, object)
            if len(names) != width or not all(isinstance(name, str) for name in names):
                raise ValueError(f"feature_names_in_ must be None, or {width} strings.")
        self._model = replace(model, data=model.data.renamed(names))

    @property
    def encoded_names_(self) -> Array:
        """The name of each feature that the kernel sees, and so of each entry of `w` and `coef_`.

        The numeric columns come first, and then "column=category" for each category, and last
        "column=(missing)" for each column whose gaps are marked.
        """
        if self.n_features_in_ > MOST_DENSE:
            raise AttributeError(f"encoded_names_ lists up to {MOST_DENSE:,} features.")
        return self.model_.data.feature_names()

    def _as_at_fit(self) -> Any:
        return self._model and self.as_at_fit()

    def _facts(self) -> dict[str, Any]:
        if self._model is None:
            return {}
        has_margin = not (self._model.task.is_regression or self._model.is_imported)
        return model_facts(
            self._model, getattr(self, "margin", math.inf) if has_margin else math.inf
        )

    # For the layers above, which refit, store and draw machines

    @property
    def model_(self) -> Model:
        """The record of the last fit.

        :meta private:
        """
        model = self._model
        if model is None:
            raise not_fitted(self)
        return model.served_by(getattr(self.trainer, "backend", None))

    def unfitted(self, trainer: Trainer | None = None) -> Self:
        """A copy with no fit, and the same parameters but for any `trainer` that is given."""
        other: Self = snapshot(self)
        # A shallow copy, since a user's trainer may share a log with its copies.
        other.trainer = trainer or copy.copy(self.trainer)
        other._model = other._at_fit = None
        return other

    def as_at_fit(self) -> Self:
        """An unfitted copy with the parameters of the last `fit`, whatever has been set since."""
        trainer, at_fit = self.model_.settings.trainer, cast(Self, self._at_fit)
        has_moved = trainer.backend is not getattr(at_fit.trainer, "backend", None)
        return at_fit.unfitted(copy.copy(trainer) if has_moved else None)

    def with_model(self, model: Model, at_fit: "Machine | None" = None) -> Self:
        """A copy that holds a model, which was fitted with its parameters or those of `at_fit`.

        :meta private:
        """
        other: Self = self.unfitted()
        other._hold(model, (at_fit or self).unfitted(), model.chosen)
        return other

    def _hold(self, model: Model, at_fit: "Machine", chosen: Mapping[str, Any]) -> None:
        """The model gets the copy's kernel and trainer, which no later edit can reach."""
        vars(self).update(_model=with_settings(model, at_fit.fit_settings(chosen)), _at_fit=at_fit)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if self._model is not None and self._at_fit is not None:
            self._hold(self._model, self._at_fit, vars(self._model)["chosen"])

    # scikit-learn's protocol

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        return sklearn.tags(self._default_task, self.kernel, self.missing != "refuse")

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's metadata routing whether `fit` and `score` want `sample_weight`.

        A `fit` that has inner folds wants `groups` too.
        """
        routing = sklearn.routing(type(self).__name__, self._fit_request, self._score_request)
        has_inner_folds = getattr(self, "probability", False) or getattr(self, "threshold", None)
        if has_inner_folds and "groups" in inspect.signature(self.fit).parameters:
            routing.fit.add_request(param="groups", alias=True)
        return routing

    def set_fit_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Say whether scikit-learn should pass weights to `fit`, or under what other name."""
        self._fit_request = sklearn.checked_request(sample_weight, self._fit_request)
        return self

    def set_score_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Say whether scikit-learn should pass weights to `score`, or under what other name."""
        self._score_request = sklearn.checked_request(sample_weight, self._score_request)
        return self

    @property
    def _metadata_request(self) -> Any:
        """scikit-learn's `clone` copies this, and up to version 1.7 its default scorer reads it."""
        return self.get_metadata_routing()

    @_metadata_request.setter
    def _metadata_request(self, routing: Any) -> None:
        self._fit_request = routing.fit.requests.get("sample_weight")
        self._score_request = routing.score.requests.get("sample_weight")
