"""What every machine does: fit, follow a change of its rows, and predict."""

import copy
import inspect
import os
import threading
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, BinaryIO, Self
from weakref import WeakValueDictionary

import numpy as np

from ..common import Array, check_choice, check_count, check_weights
from ..fitting import (
    USUAL,
    Data,
    Fittable,
    Model,
    Recipe,
    Refitter,
    Task,
    check_data,
    check_features,
    compacted,
    further_data,
    given_data,
    given_followed_by,
    holding,
    is_transformed,
    remember_given_data,
    stock,
    warn_of_trouble,
    with_rows_added,
    with_rows_removed,
)
from ..formulations import Formulation
from ..kernels import RBF, Kernel, traits
from ..pickles import Default
from ..tables import check_treatments
from ..trainers import Automatic, Trainer
from . import _scikit_learn as sklearn
from ._row_choice import check_row_choice
from ._scikit_learn import UNCHANGED

_DEFAULTS = {"kernel": RBF(), "trainer": Automatic()}  # shared, and so never changed in place

# A lock for each machine that is being changed. They are kept here so that a machine can be copied.
_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()
_table_lock = threading.Lock()


def _check_part(name: str, part: Any, kind: type, example: str) -> None:
    if not isinstance(part, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, such as {example}, not {part!r}.")


class Machine(Fittable):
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
    _default_task = Task()
    _fit_request: Any = True  # whether scikit-learn's metadata routing should pass sample_weight
    _score_request: Any = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        remember_given_data(cls)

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
        self.kernel = kernel
        self.trainer = trainer
        self.scale = scale
        self.warm_start = warm_start
        self.categorical = categorical
        self.missing = missing
        self.treat = treat
        self.scale_target = scale_target

    @abstractmethod
    def formulation(self) -> Formulation:
        """The `Formulation` for the present parameters. It raises an error if one is invalid."""

    def _task(self) -> Task:
        return self._default_task

    def _nested(self, name: str) -> Any:
        value = getattr(self, name)
        return _DEFAULTS.get(name) if value is None else value

    def _can_set(self, name: str) -> bool:
        """A search may settle these, even if a subclass's constructor does not take them."""
        is_settled = name in ("scale", "missing", "trainer", "threshold", "positive", "probability")
        return (is_settled and hasattr(self, name)) or super()._can_set(name)

    def _value(self, name: str) -> Any:
        """A parameter that may be open, with its usual value in place of None."""
        value = getattr(self, name)
        return USUAL[name] if value is None else value

    def _recipe(self, chosen: Mapping[str, Any]) -> Recipe:
        left_open = [name for name in USUAL if getattr(self, name, "absent") is None]
        filled = copy.copy(self)
        vars(filled).update({name: chosen.get(name, USUAL[name]) for name in left_open})
        formulation, task = filled.formulation(), filled._task()  # noqa: SLF001
        kernel, trainer = map(self._nested, _DEFAULTS)
        _check_part("formulation()", formulation, Formulation, "an instance of your subclass")
        _check_part("kernel", kernel, Kernel, "RBF(gamma=0.5) or FunctionKernel(f)")
        _check_part("trainer", trainer, Trainer, "SMO()")
        for name in "warm_start", "scale_target":
            check_choice(name, getattr(self, name), (True, False))
        check_choice("scale", self.scale, ("auto", "spread", True, False))
        check_choice("missing", self.missing, ("mean", "fill", "mark", "refuse"))

        # What the caller states is in the caller's units, and poses the textbook's problem.
        own = traits(kernel)
        are_units_open = not own.states_width and (own.needs_variances or "C" in left_open)
        missing = self.missing if self.missing != "mean" else "mark" if are_units_open else "fill"
        is_y_open = task.has_tube and "C" in left_open and getattr(self, "epsilon", None) is None
        if is_y_open and isinstance(trainer.tol, Default) and not self.scale_target:
            left_open.append("tol")
        return Recipe(
            task=task,
            formulation=formulation,
            kernel=kernel,
            trainer=trainer,
            scale=self.scale if self.scale != "auto" or are_units_open else False,
            treatments=check_treatments(self.categorical, self.treat),
            missing="refuse" if own.is_matrix else missing,
            scale_target=self.scale_target,
            open=tuple(left_open),
            unit=chosen.get("tol") if "tol" in left_open else None,
        )

    def _lock(self) -> Any:
        with _table_lock:
            return _locks.setdefault(id(self), threading.RLock())

    def _adopt(self, model: Model) -> Self:
        warn_of_trouble(model)  # first, since a warning may be turned into an error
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
            return self._adopt(Refitter(data, last if is_warm else None).train(self))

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
            model = self._fitted
            model.require_all_rows("add")
            if is_transformed(self):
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
            model = self._fitted
            model.require_all_rows("remove")
            if is_transformed(self):
                given = given_data(self)
                return self._fit_again(
                    given.subset(np.flatnonzero(~check_row_choice(rows, len(given))))
                )
            return self._adopt(with_rows_removed(model, check_row_choice(rows, len(model.data))))

    def _fit_again(self, data: Data) -> Self:
        """Only a subclass's own `fit` knows what it does to rows, so it starts anew on these."""
        fitted, parameters = Refitter(data).fit(self._fitted.settings), self.get_params(deep=False)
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
        return holding(self, compacted(self._fitted, most))

    @stock
    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        model = self._fitted
        return model.recipe.task.predict(model, check_features(model, X))

    def encode(self, X: Any) -> Any:
        """The rows of X as `kernel_` takes them, with a feature for each of `encoded_names_`.

        Categories are indicators, dates are numbers, and gaps are filled. With ``scale=True`` the
        rows are standardised too.
        """
        model = self._fitted
        rows = check_features(model, X)
        return model.space.transform.scaled(rows) if model.recipe.standardises else rows.copy()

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
        how = {"colors": colors, "markers": markers, "ring_size": ring_size}
        return plot_machine(self, ax, resolution=resolution, legend=legend, **what, **how)

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the machine to one .npz file, or to an open binary file. `load` reads it."""
        from ..io import save

        save(self, path)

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
