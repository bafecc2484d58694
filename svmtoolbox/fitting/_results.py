"""What a fitted machine shows of itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..common import MOST_DENSE, Array, Parameterised, Summarised, Table, listed, not_fitted
from ..kernels import Kernel
from ..tables import text_names
from ..trainers import DualProblem, Solution
from ._binary_model import BinaryModel
from ._linear import linear_form
from ._model import Model
from ._preparation import preparation, preparation_facts
from ._recipe import Recipe
from ._small_problems import headline


class Fittable(Summarised, Parameterised, ABC):
    """Parameters that give a `Recipe`, and the last fit, in the caller's row numbers and units."""

    _model: Model | None = None
    trainer: Any

    @abstractmethod
    def _recipe(self, chosen: Mapping[str, Any]) -> Recipe: ...

    @property
    def _fitted(self) -> Model:
        model = self._model
        if model is None:
            raise not_fitted(self)
        return model.served_by(getattr(self.trainer, "backend", None))

    def _single(self, name: str) -> tuple[Model, BinaryModel]:
        """The model and its only part, for a property of this name."""
        model = self._fitted
        if len(model.parts) > 1:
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
        return model, model.parts[0]

    @property
    def alpha(self) -> Array:
        """Each training row's multiplier alpha_i, which is zero unless it is a support vector.

        In regression it has a sign: it is the papers' alpha - alpha*.
        """
        model, part = self._single("alpha")
        alpha = np.zeros(len(model.data))
        alpha[part.rows] = model.recipe.task.alpha(part.targets, part.coefficients)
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
        return self._fitted.support.copy()

    @property
    def support_vectors(self) -> Any:
        """The support vectors themselves, ``X[support]``, without any scaling."""
        read = self._fitted.data.as_read
        return read.schema.shown(read.X[self.support])

    @property
    def training_data(self) -> tuple[Any, Array, Array]:
        """Copies of X, y and sample_weight, with any rows added or removed since `fit`."""
        data = self._fitted.data.as_read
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
        model = self._fitted
        w = linear_form(model)[0] * model.data.encoding.unit
        return w[0] if model.recipe.task.has_tube and not sparse.issparse(w) else w

    @property
    def intercept_(self) -> Any:
        """The constant that goes with `coef_`: one for each of its rows, or else a number."""
        model = self._fitted
        constants = model.data.encoding.in_callers_units(linear_form(model)[1])
        return float(constants[0]) if model.recipe.task.has_tube else constants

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
        return model.recipe.task.slacks(model, model.values(model.data.X)[:, 0])

    @property
    def C_(self) -> float:
        """The C that was used: the one that you stated, or else the one that the data gave."""
        model = self._fitted
        C = model.chosen.get("C", getattr(model.settings, "C", None))
        if C is None or model.is_imported:
            raise AttributeError(f"This {type(self).__name__} has no known C, and so no C_.")
        return float(C)

    @property
    def tol_(self) -> float:
        """The `tol` that was used, in the units of f."""
        recipe = self._fitted.recipe
        return float(recipe.trainer.tol * (recipe.unit or 1.0))

    @property
    def epsilon_(self) -> float:
        """In regression, the half-width of the tube, within which an error costs nothing.

        `NuSupportVectorRegression` finds it by training. With ``scale_target=True`` it is in
        standard deviations of y.
        """
        if not self._fitted.recipe.task.has_tube:
            raise AttributeError(f"A {type(self).__name__} has no tube, and so no epsilon_.")
        return self._single("epsilon_")[1].tube

    @property
    def problem(self) -> DualProblem:
        """The `DualProblem` that training solved. Its `rows` are row numbers of the training X."""
        model, part = self._single("problem")
        if not model.has_all_rows:
            raise AttributeError("This machine holds only its support vectors, and so no problem.")
        matrix = model.recipe.matrix(model.data, replace(model.space, centred=False))
        return model.recipe.pose(matrix, part.subset(np.arange(len(part.rows))))

    @property
    def solution(self) -> Solution:
        """The `Solution`, which says how training went: its status, objective, time and so on.

        With three or more classes, it holds the sums and worst cases over the two-class machines.
        """
        return self._fitted.solution

    @property
    def strip_error(self) -> float:
        """For a machine from ``strip(vectors=k)``, how far its f is from the original's. Else zero.

        It is the weighted root mean square of the difference, over up to 20,000 training rows and
        over all the two-class machines.
        """
        model = self._fitted
        return model.strip_error * model.data.encoding.unit

    @property
    def kernel_(self) -> Kernel:
        """The kernel that was used, with any default such as gamma filled in.

        It takes rows as `encode` gives them. That is in your units unless ``scale=True``, so a
        machine that has put its columns on one scale has a gamma for each.
        """
        model = self._fitted
        return model.space.fitted_kernel(
            None if model.recipe.standardises else model.data.X.shape[-1]
        )

    @property
    def preparation(self) -> Table:
        """A `Table` with a row for each column of X: what it was taken as, and what was done."""
        if not self._fitted.has_features:
            raise AttributeError("This machine was fitted on objects or on a kernel matrix.")
        if self.n_features_in_ > MOST_DENSE:
            raise AttributeError(
                f"preparation lists up to {MOST_DENSE:,} columns. See the summary."
            )
        return preparation(self._fitted)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        X = self._fitted.data.as_read.X
        if X.ndim != 2:
            raise AttributeError("This machine was fitted on objects, which have no features.")
        return int(X.shape[1])

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns of X, if they are all text.

        A table that is passed to `predict` has its columns found by them. Set this to None to
        take them in order.
        """
        names = text_names(self._fitted.data.as_read.names)
        if names is None:
            raise AttributeError("This machine was fitted on columns without names.")
        return names.copy()

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        model, width = self._fitted, self.n_features_in_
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
        data, unnamed = self._fitted.data, np.array([f"x{j}" for j in range(self.n_features_in_)])
        read = data.as_read
        return data.encoding.feature_names(
            read.schema, unnamed if read.names is None else read.names
        )

    def _as_at_fit(self) -> Any:
        return self._model and self._fitted.settings

    def _facts(self) -> dict[str, Any]:
        model = self._model
        if model is None:
            return {}
        facts: dict[str, Any] = {
            "formulation": model.recipe.formulation.name,
            **model.space.facts(),
        }
        if model.strip_error:
            facts.pop("approximation", None)  # its landmarks are now fewer
        has_rows = model.source not in ("reduced", "linear")
        if has_rows:
            facts["rows"] = len(model.data)
        elif model.strip_error:
            facts["vectors"] = f"{len(model.data)}, which move f by {self.strip_error:.2g}"
        if text_names(model.data.as_read.names) is not None or model.data.encoding.codes:
            facts["features"] = listed(self.encoded_names_)
        facts |= preparation_facts(model)
        chosen = {name: model.chosen[name] for name in ("C", "epsilon") if name in model.chosen}
        facts |= chosen | ({"tol": self.tol_} if "tol" in model.chosen else {})
        facts |= model.recipe.task.facts(model)
        if (len(model.parts) > 1 or not model.has_bounds) and has_rows:
            facts["support vectors"] = len(model.support)
        if model.has_bounds:
            facts["|I|"], facts["|J|"] = map(len, model.free_and_bounded())
        if len(model.parts) == 1:
            facts["b"] = self.b
        if model.is_imported:
            return facts
        if not model.recipe.task.has_tube and getattr(self, "margin", math.inf) < math.inf:
            facts["margin"] = self.margin
        (objective, algorithm), time = headline(model.parts), f"{model.seconds:.3g} s"
        facts |= {"algorithm": algorithm} if algorithm else {}
        return facts | {"objective": objective, "status": model.status, "time": time}
