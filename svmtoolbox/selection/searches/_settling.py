"""What a search decides once, before it tries any point."""

from typing import Any, NamedTuple

import numpy as np

from ..._support import copy_with
from ...fitting import Data, FitSettings, Fitter, has_wild_targets
from ...machines import Machine, as_trained
from ..estimates import CrossValidation

_RARE = 0.25  # a class with less than this share of the weight

#: For each loss or scorer that cares about a rare class, the loss that then sets the threshold.
_THRESHOLD_FOR = {
    "auc": "balanced_error",
    "roc_auc": "balanced_error",
    "average_precision": "f1",
    "balanced_error": "balanced_error",
    "balanced_accuracy": "balanced_error",
    "f1": "f1",
}
RANKINGS = "auc", "roc_auc", "average_precision"


def settled_units(machine: Machine, given: Data) -> dict[str, Any]:
    """Parameters that keep what the machine takes from this data, once a search has stated the C
    and the width that it left open."""
    machine, data = as_trained(machine, given)
    settings, settled = machine.fit_settings(), dict[str, Any]()
    if settings.scale == "auto" and (data.encoding.latest or _is_scaled(settings, data)):
        settled["scale"] = "spread"
    if data.encoding.marked and machine.missing != "mark":
        settled["missing"] = "mark"
    if (unit := Fitter(data).settle(machine.fit_settings).chosen.get("tol", 1.0)) > 1:
        settled["trainer__tol"] = float(f"{settings.trainer.tol * unit:.1g}")
    return settled


def robust_if_wild(criterion: Any, machine: Machine, data: Data) -> Any:
    """The criterion, with the absolute error in place of an open loss if a few targets are wild.

    Their squared errors would decide the search, and any chance gain on them would win.
    """
    is_open = type(criterion) is CrossValidation and criterion.loss is criterion.scoring is None
    is_squared = is_open and machine.fit_settings().task.default_loss(data) == "squared_error"
    if is_squared and has_wild_targets(data):
        return copy_with(criterion, loss="absolute_error")
    return criterion


def _is_scaled(settings: FitSettings, data: Data) -> bool:
    return settings.transform(data).deviation is not None


class TwoClasses(NamedTuple):
    """The share of the weight that the lighter of two classes has, or NaN for any other problem."""

    share: float

    @classmethod
    def of(cls, machine: Machine, data: Data) -> "TwoClasses":
        if not machine.fit_settings().task.has_classes:
            return cls(np.nan)
        totals = data.class_totals()
        return cls(float(totals.min() / totals.sum()) if len(totals) == 2 else np.nan)

    @property
    def has_rare(self) -> bool:
        return self.share < _RARE

    def class_weights(self, machine: Machine, loss: str | None) -> list[Any]:
        """Those worth trying in a search for this loss, if the machine leaves them open."""
        is_open = machine.get_params(deep=False).get("class_weight", "absent") is None
        return ["balanced", None] if is_open and self.has_rare and loss in _THRESHOLD_FOR else []

    def threshold(self, loss: str | None) -> str | None:
        """The loss for which to choose the best machine's threshold, if zero may not do.

        A ranking says nothing of b, and a small C can put every row on the heavier class's side.
        """
        needs_one = self.share < 0.5 - 1e-9 if loss in RANKINGS else self.has_rare
        return _THRESHOLD_FOR.get(loss or "") if needs_one else None
