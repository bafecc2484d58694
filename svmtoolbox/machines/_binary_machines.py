"""The two-class machines inside a classifier."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._support import listed
from ..pickles import Storable
from ._base import Machine


class BinaryMachines(Mapping[Any, Any], Storable):
    """Makes each binary machine when it is looked up, since there may be very many."""

    def __init__(self, machine: Machine) -> None:
        self._machine, model = machine, machine.model_
        self._numbers = {key: k for k, key in enumerate(model.task.keys(model.classes))}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._numbers)

    def __repr__(self) -> str:
        return f"<binary machines for {listed(np.fromiter(self, object))}>"

    def __getitem__(self, key: Any) -> Any:
        model, k = self._machine.model_, self._numbers[key]
        part, weights = model.binary_models[k], np.zeros(len(model.data))
        weights[part.rows] = part.weights  # with the class weights folded in
        if model.scheme == "one-vs-rest":
            data = model.data.with_labels(model.data.y == key).reweighted(weights)
            classes = np.array([False, True])
        else:
            data, classes = model.data.reweighted(weights), np.array(key, model.classes.dtype)
        machine = self._machine.unfitted()
        vars(machine)["class_weight"] = None
        binary = replace(
            model,
            data=data,
            binary_models=[part],
            seconds=part.solution.seconds,
            classes=classes,
            class_weights=np.ones(2),
            sigmoids=None if model.sigmoids is None else model.sigmoids[k : k + 1],
            file_order=None,
            given=None,
        )
        return machine.with_model(binary.relabelled())
