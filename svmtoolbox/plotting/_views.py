"""Which view shows a machine."""

from typing import Any

from .._support import check_choice, check_count
from ..fitting import Data
from ..machines import Machine
from . import _asking as ask
from ._held_out import HeldOut
from ._margin_view import margin_view
from ._slice import Slice
from ._slice_view import SliceView
from ._surface_view import SurfaceView
from ._view import View


def choose_view(
    machine: Machine,
    view: str | None,
    features: Any,
    at: Any,
    resolution: int,
    held: HeldOut | None = None,
    frame: Data | None = None,
) -> View:
    """The one that is named. By default, one that puts no row on the wrong side.

    It leaves room for the rows in `held`. A slice spans the rows of `frame`, if that is given.
    """
    check_choice("view", view, (None, "slice", "margin", "surface"))
    model, data = machine.model_, machine.model_.given_data
    count, is_cut = check_count("resolution", resolution, 2), not (features is None and at is None)
    if view is None:
        is_flat = ask.has_features(machine) and data.X.shape[1] - len(data.schema.unused) <= 2
        lacks_y = model.task.is_regression and not model.has_bounds
        view = "slice" if is_cut or is_flat or lacks_y else "margin"
    if view == "margin":
        if is_cut:
            raise ValueError('view="margin" uses every feature. Leave out `features` and `at`.')
        return margin_view(machine, held)
    if not ask.has_features(machine):
        raise ValueError("This machine has no numeric features to take a slice through.")
    cut = Slice(data if frame is None else frame, features, at, None if held is None else held.X)
    return (SliceView if view == "slice" else SurfaceView)(cut, count)
