"""Rows that a machine was not trained on, read so that a view can place them."""

from typing import Any

import numpy as np

from .._support import Rows
from ..comparison import check_test
from ..data import without_notices
from ..fitting import further_data
from ..machines import Machine, check_given, transforms_data


class HeldOut:
    """The argument `test`: (X, y), where a detector's y may be None.

    Attributes
    ----------
    X, y
        As the machine's own training rows were read.
    predictions
        The machine's.
    """

    def __init__(self, machine: Machine, test: Any) -> None:
        self._machine, model = machine, machine.model_
        if not (isinstance(test, tuple | list) and len(test) == 2):
            raise TypeError("test must be (X, y). For a detector, pass (X, None).")
        if model.space.traits.is_matrix:
            raise ValueError("A kernel matrix does not say enough to place held-out rows.")
        check_test(test, machine, model.given_data)
        with without_notices():  # they come below
            self.predictions = np.asarray(machine.predict(test[0]))
        if transforms_data(machine):
            data = check_given(machine, test[0], test[1], None)
        else:
            data = further_data(model, test[0], test[1], None)
        self.X, self.y = data.X, data.y

    @property
    def features(self) -> Rows:
        """The rows as the kernel sees them."""
        if transforms_data(self._machine):
            raise ValueError('With a fit of your own, held-out rows need view="slice".')
        return self._machine.model_.data.encoding.rows(self.X)
