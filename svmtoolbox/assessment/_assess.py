"""How good a machine or a search is on rows that it has not seen."""

from typing import Any

import numpy as np

from .._support import Array, counted, listed, warn
from ..data import target_name, without_notices
from ..fitting import Data, with_targets
from ..machines import Machine
from ._assessment import Assessment
from ._folds import Folds, fitted_machine, machine_of, units_of
from ._outcomes import Outcomes, outputs

#: Some rows, and what `outputs` gave for them.
_Tested = tuple[Array, dict[str, Array]]


def assess(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    folds: Any = 5,
    seed: int = 0,
    positive: Any = None,
) -> Assessment:
    """The usual scores on held-out rows, each with its standard error and the score of ignoring X.

    Parameters
    ----------
    model
        A machine, or a search, which is then run inside each fold. It is not changed.
    X, y, sample_weight
        As in `fit`. The weights count in the scores too. A detector needs y: +1 for a usual row,
        and -1 for an unusual one.
    groups
        Each row's group, such as its patient. A group is held out whole, and counts as one
        observation in the standard errors.
    folds, seed
        As in `CrossValidation`. With ``folds=None``, the model is taken as it is fitted, and the
        rows as a test set.
    positive
        The class that f1 and average precision are about. With two classes it is by default the
        machine's own `positive`, or 1 or True where the labels are of that kind, or else the rarer
        by weight. With more, they are means over the classes.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, assess, datasets
    >>> found = assess(SupportVectorMachine(), *datasets.iris())
    >>> found.scores["accuracy"] > 0.93, round(found.baselines["accuracy"], 2)
    (True, 0.33)
    """
    machine = machine_of(model) if folds is not None else fitted_machine(model)
    task = machine.fit_settings().task if folds is not None else machine.model_.task
    if not task.needs_y and not (y is not None and np.isin(y, (-1, 1)).all()):
        raise ValueError(
            "A detector is assessed against y: +1 for a usual row, -1 for an unusual one."
        )
    if positive is not None and task.is_regression:
        raise ValueError("positive names a class, and a regression has none.")
    if folds is None:
        data, labels, tested = _on_test_set(machine, X, y, sample_weight, groups)
        # Which class is the rarer goes by the training rows, if they have the same classes.
        known = machine.model_.given_data if machine.model_.has_all_rows else data
        known = known if np.array_equal(task.labels(known), labels) else data
        how = "a test set"
    else:
        divided = Folds(model, X, y, sample_weight, groups, folds, seed)
        data, labels = divided.data, task.labels(divided.data)
        unweighted, known = np.flatnonzero(data.weights == 0), data
        tested = divided.each(model, lambda m, rows, X: (rows, outputs(m, X, labels)), unweighted)
        how = counted(len(tested), "fold")
        if model is not machine:
            how += ", with the search inside each"
    sought = _sought(task.labels(known)[list(task.sought(known, positive))], labels)
    outcomes, predictions = _gathered(tested, data, task.truth(data.y), labels, sought)
    how = f"{how}; {counted(len(np.unique(outcomes.rows)), 'row')}"
    if groups is not None:
        how += f" in {counted(len(np.unique(outcomes.units)), 'group')}"
    return Assessment(f"{model!r}, on {how}", outcomes, predictions, task.quantile, target_name(y))


def _sought(names: Array, labels: Array) -> range:
    """The places among the labels of one class, or else of all."""
    if len(names) == 1 and len(labels) > 1:
        return range(place := int(labels.searchsorted(names[0])), place + 1)
    return range(len(labels))


def _on_test_set(
    machine: Machine, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Data, Array, list[_Tested]]:
    model, count = machine.model_, len(machine.predict(X))
    data = with_targets(model.settings.name, model.task, np.zeros((count, 0)), y, sample_weight)
    data = model.task.with_labels(data, y).grouped(groups)
    if not data.weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to assess.")
    labels = model.task.labels(data)
    if model.task.has_classes:
        if set(labels.tolist()).isdisjoint(model.classes.tolist()):
            raise ValueError(
                f"No label in y is among the machine's classes, {listed(model.classes)}."
            )
        if len(unknown := np.setdiff1d(labels, model.classes)):
            warn(f"y has labels that the machine does not know: {listed(unknown)}.")
        labels = np.union1d(labels, model.classes)
    with without_notices():  # the first prediction has given them
        return data, labels, [(np.arange(count), outputs(machine, X, labels))]


def _gathered(
    tested: list[_Tested], data: Data, y: Array, labels: Array, sought: range
) -> tuple[Outcomes, Array]:
    """The folds' results as one, and each row's first prediction. An untested row has none."""
    rows = np.concatenate([rows for rows, _ in tested])
    fields = {name: np.concatenate([found[name] for _, found in tested]) for name in tested[0][1]}
    fields["folds"] = np.arange(len(tested)).repeat([len(rows) for rows, _ in tested])
    distinct, first = np.unique(rows, return_index=True)
    predictions = fields["predictions"][first]
    if len(distinct) < len(data):
        predictions = np.full(len(data), None if len(labels) else np.nan)
        predictions[distinct] = fields["predictions"][first]
    has_weight = data.weights[rows] > 0
    fields |= {"rows": rows, "units": units_of(data)[rows]}
    fields |= {"y": y[rows], "weights": data.weights[rows] / data.weights.max()}
    kept: dict[str, Any] = {name: values[has_weight] for name, values in fields.items()}
    return Outcomes(labels=labels, sought=sought, **kept), predictions
