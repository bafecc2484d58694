"""What `explain` returns."""

from typing import Any

import numpy as np

from .._support import Array, Summarised, Table, check_count, counted, readable
from ..data import without_notices
from ..fitting import Data
from ..machines import Machine, is_stock, transforms_data
from ..pickles import Storable
from ._shapley import expansion_slope

_SHOWN = 8  # columns in a summary


class Explanation(Summarised, Storable):
    """The Shapley values of some rows. `explain` makes one.

    Attributes
    ----------
    values
        A row for each row of X, and a column for each of the caller's columns. With many classes,
        a third axis has an entry for each of `outputs`.
    base
        The mean of f over the background, so that ``values.sum(axis=1) + base`` is f. For a
        regression, f is the prediction.
    errors
        Each value's standard error, which is zero unless it was sampled.
    columns
        The columns' names, or their numbers.
    outputs
        With many classes, the keys of `machines`: each pair, whose f is positive for its second
        class, or each class against the rest. Otherwise None.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, explain
    >>> X, y = datasets.iris()
    >>> why = explain(SupportVectorMachine().fit(X, y), X)
    >>> why.values.shape, why.outputs[0], why.importance.shape
    ((150, 4, 3), ('setosa', 'versicolor'), (4,))
    """

    def __init__(
        self, machine: Machine, rows: Data, values: Array, errors: Array, base: Array
    ) -> None:
        self._machine, self._rows, model = machine, rows, machine.model_
        self.columns = list(range(values.shape[1])) if rows.names is None else rows.names.tolist()
        self.outputs: list[Any] | None = None
        self.base: Any = base
        if len(base) == 1:
            values, errors, self.base = values[..., 0], errors[..., 0], float(base[0])
        else:  # a subclass's own `decision_function` has a column for each class
            self.outputs = (
                model.task.keys(model.classes) if is_stock(machine) else model.classes.tolist()
            )
        self.values, self.errors = values, errors

    @property
    def importance(self) -> Array:
        """For each column, the mean size of its values."""
        return np.asarray(np.abs(np.atleast_3d(self.values)).mean(axis=(0, 2)))

    def _row(self, row: Any) -> int:
        if (place := check_count("row", row, -len(self.values))) >= len(self.values):
            raise ValueError(f"row must be below {len(self.values)}, the rows that were explained.")
        return place

    def _output(self, row: int, output: Any) -> int:
        """Its place. By default, of those about the row's predicted class, the closest call."""
        if output is not None and self.outputs is None:
            raise ValueError("output is for many classes. This machine has only one f.")
        for k, key in enumerate(self.outputs or () if output is not None else ()):
            if output == key or (isinstance(key, tuple) and output == key[::-1]):
                return k
        if output is not None:
            raise ValueError(f"output must be one of `outputs`, {self.outputs}, not {output!r}.")
        if self.outputs is None:
            return 0
        f, model = self.values[row].sum(axis=0) + self.base, self._machine.model_
        if not (is_stock(self._machine) and model.scheme != "one-vs-rest"):
            return int(f.argmax())
        winner = model.predictions(f[None]).tolist()[0]
        leads = [
            (f[k] if b == winner else -f[k], k)
            for k, (a, b) in enumerate(self.outputs)
            if winner in (a, b)
        ]
        return min(leads)[1]

    def training_rows(self, row: int = 0, count: int = 10, *, output: Any = None) -> Table:
        """The machine's own account of one row: the training rows whose terms weigh most in its f.

        The `Table` gives each one's `row` number, its `y`, the `kernel` value between the two rows,
        and its `term`: alpha y k, or alpha k in a regression. All the terms sum to f, less a
        constant: that is b, unless the targets were standardised. For `DataDescription` a term is
        2 alpha k, and f also has -k(x, x).

        Parameters
        ----------
        row, count
            The place of the row in X, and the most training rows to list.
        output
            With many classes, one of `outputs`. By default it is the predicted class against its
            nearest rival.
        """
        model, row = self._machine.model_, self._row(row)
        place, slope = self._output(row, output), expansion_slope(model)
        model.require_all_rows("training_rows")
        if transforms_data(self._machine) or (self.outputs and not is_stock(self._machine)):
            raise ValueError("The machine's own fit or predict hides how its training rows count.")
        if slope is None:
            raise ValueError("This machine's f is not a sum of terms for its training rows.")
        part, encoding = model.binary_models[place], model.data.encoding
        used = np.flatnonzero(part.coefficients)
        rows, kernel = part.rows[used], model.space.fitted_kernel(in_raw_units=True)
        k = kernel(encoding.rows(self._rows.X[[row]]), model.data.X[rows])[0] if len(rows) else used
        terms = slope * encoding.unit * part.coefficients[used] * k
        at = np.argsort(-np.abs(terms), kind="stable")[: check_count("count", count)]
        y = {"y": model.data.as_read.y[rows[at]]} if model.task.needs_y else {}
        return Table({"row": rows[at], **y, "kernel": k[at], "term": terms[at]})

    def to_frame(self) -> Any:
        """`values` as a pandas DataFrame. With many classes, a column is (name, output)."""
        names: Any = self.columns
        if self.outputs is not None:
            names = [(name, str(output)) for name in names for output in self.outputs]
        return Table(dict(zip(names, self.values.reshape(len(self.values), -1).T))).to_frame()

    def plot(self, ax: Any = None, *, row: int = 0, column: Any = None, output: Any = None) -> Any:
        """Draw the columns' importance, one row's reasons and one column's effect; return the Axes.

        Parameters
        ----------
        ax
            Three Axes to draw on. By default, a new figure's.
        row, column
            The row's place in X, and the column's name or number: by default the most important.
        output
            As in `training_rows`.
        """
        from ..plotting import plot_explanation

        model, row = self._machine.model_, self._row(row)
        place = self._output(row, output)
        key = (self.outputs or model.task.keys(model.classes))[place]
        predicted = ""
        if model.task.has_classes:
            is_pair = isinstance(key, tuple)
            name = f"f (for {key[1]}, against {key[0]})" if is_pair else f"f (for {key})"
            with without_notices():
                labels = self._machine.predict(self._rows.like_given(self._rows.X[[row]]))
            predicted = f": {labels[0]}"
            if model.threshold:
                predicted += f", by the threshold {readable(model.threshold)}"
        else:
            name = (model.given_data.schema.target or "y") if model.task.is_regression else "f"
        values, errors = (np.atleast_3d(each)[..., place] for each in (self.values, self.errors))
        shown = values, errors[row], np.ravel(self.base)[place]
        return plot_explanation(self, self._rows, *shown, name, row, predicted, column, ax)

    def _title_and_facts(self) -> tuple[str, dict[str, Any]]:
        error, importance = float(self.errors.max()), self.importance
        how = f"sampled, with standard errors up to {error:.2g}" if error else "exact"
        title = f"Shapley values of {counted(len(self.values), 'row')} ({how}), by their mean size"
        order = np.argsort(-importance, kind="stable")
        facts = {str(self.columns[j]): readable(importance[j]) for j in order[:_SHOWN]}
        rest = {f"the other {len(order) - _SHOWN:,}": readable(importance[order[_SHOWN:]].sum())}
        return title, facts | (rest if len(order) > _SHOWN else {})

    def __repr__(self) -> str:
        return self.summary()
