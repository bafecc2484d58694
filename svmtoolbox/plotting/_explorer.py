"""A window for trying machines on points that are placed by hand."""

import sys
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import Array, check_choice, is_at_a_prompt, warn
from ..machines import Machine
from . import _asking as ask
from . import _sandbox as sandbox
from ._controls import LEFT, MIDDLE, Controls
from ._frontend import LiveFigure
from ._live_view import TEXT_SIZE, LiveView
from ._mouse import DragGuard
from ._points import REGRESSION, TASKS, TWO, Points
from ._style import marker

_REACH = 6  # pixels within which the mouse is on a point
_STANDARD_EXTENT = 4.0  # of standardised values, roughly
_FEW = 100  # rows, on which the exact leave-one-out error is quick
_SIZE = 8.1, 5.2  # inches. It fits a cell of JupyterLab on a screen of 1280 by 720 pixels.
_TEXTS_AT = (0.012, 0.988), (0.012, 0.072), (LEFT, 0.28), (MIDDLE, 0.28)
_GLYPHS = {"o": "●", "^": "▲", "s": "■", "D": "◆"}


def explore(
    X: Any = None, y: Any = None, sample_weight: Any = None, *, task: str | None = None
) -> "Explorer":
    """Open a figure where the mouse adds, moves and removes points, and the machine follows.

    A left click adds a point of the largest label, a right click one of the smallest, and a
    shift-click one of the middle label. A click on a point removes it, and dragging moves it.
    Resting on one shows its alpha and f. "one step" runs the trainer an iteration at a time, and
    rings the rows that it moved.

    In a notebook it needs ipympl. In a script, call ``pyplot.show()`` afterwards.

    Parameters
    ----------
    X, y, sample_weight
        Rows to start from: two features with two or three classes; two features and no y, for one
        class; or one feature, which may be a Series, for regression. Features of very different
        scales are standardised, and so is a y whose scale is far from 1.
    task
        Instead of rows, an example to start from: "two classes", which is the default, "three
        classes", "regression" or "one class".

    Returns
    -------
    An object with the present `machine`, `X`, `y`, `weights` and leave-one-out `estimates`, the
    `figure`, its main Axes `ax`, and the `controls` by name.

    Examples
    --------
    >>> from svmtoolbox import explore
    >>> explorer = explore()
    >>> explorer.controls["C"].set_val(2)  # the sliders are in powers of ten
    >>> explorer.machine.C
    100.0
    """
    check_choice("task", task, (None, *TASKS))
    if X is None and not (y is None and sample_weight is None):
        raise ValueError("explore was given y or sample_weight, but no X.")
    points = Points.example(task or TWO) if X is None else Points.of(X, y, sample_weight)
    if task not in (None, points.task):
        raise ValueError(f"task is {task!r}, but these rows are for {points.task}. Leave it out.")
    return Explorer(points)


@dataclass
class _Grip:
    """A point that the mouse has picked up. It is out of the data until the mouse moves."""

    row: int
    pixel: Array
    place: Any
    lifted: tuple[int, float] | None


class Explorer:
    """One `explore` figure. Each task keeps its own points."""

    def __init__(self, points: Points) -> None:
        from ._backdrop import Backdrop  # which imports matplotlib

        window = LiveFigure(_SIZE)
        self.figure, self._remedy = window.figure, window.remedy
        self.ax = self.figure.add_axes((0.1, 0.165, 0.53, 0.755))
        self._guard = DragGuard(self.figure.canvas, self._let_go)
        self.machine: Any = None
        self.estimates: dict[str, float] = {}
        self._kept, self._view = {points.task: points}, LiveView(self.ax)
        self._panel = Controls(self.figure, points.task, len(points.weights) <= _FEW)
        self.controls = self._panel.by_name
        self._heading, self._help, self._names, self._figures = (
            self.figure.text(x, y, "", va="top", size=TEXT_SIZE, linespacing=1.4, parse_math=False)
            for x, y in _TEXTS_AT
        )
        controls = [control.ax for control in self.controls.values()]
        self.figure.add_artist(Backdrop([self._view.rulers, *controls, self._help, self._names]))
        self._steps = 0  # taken by "one step", while the trainer has not finished
        self._grip: _Grip | None = None
        self._hovered: int | None = None
        self._is_ready = False
        self._connect()
        self._change_task()
        window.show()
        if self._remedy and is_at_a_prompt():
            warn(self._remedy.replace("\n", " "))
        elif self._remedy:
            print(self._remedy, file=sys.stderr)

    def __repr__(self) -> str:
        return f"<Explorer: {len(self.weights)} points, {self._points.task}>"

    @property
    def _points(self) -> Points:
        return self._kept[self._panel.chosen("task")]

    @property
    def X(self) -> Array:
        return self._points.X

    @property
    def y(self) -> Array | None:
        return self._points.y

    @property
    def weights(self) -> Array:
        return self._points.weights

    def _connect(self) -> None:
        for name in "kernel", "trainer", "C", "nu", "epsilon", "width", "finish", "exact":
            self._panel.connect(name, self._refit)
        self._panel.connect("task", self._change_task)
        self._panel.connect("step", self._step)
        # Lambdas, since the canvas would hold a bound method too weakly to keep this alive.
        connect = self.figure.canvas.mpl_connect
        connect("button_press_event", lambda event: self._press(event))
        connect("motion_notify_event", lambda event: self._move(event))
        connect("figure_leave_event", lambda event: self._move(event))
        connect("button_release_event", lambda event: setattr(self, "_grip", None))

    # The mouse

    def _let_go(self) -> None:
        self._grip = None
        self._panel.let_go()

    def _row_under(self, event: Any) -> int | None:
        pixels = self.ax.transData.transform(self._points.places)
        distances = np.hypot(*(pixels - (event.x, event.y)).T)
        reach = _REACH * self.figure.canvas.device_pixel_ratio
        return int(distances.argmin()) if distances.min(initial=np.inf) <= reach else None

    def _press(self, event: Any) -> None:
        if event.inaxes is not self.ax or self.ax.get_navigate_mode() or event.dblclick:
            return
        points, row, pixel = self._points, self._row_under(event), np.array([event.x, event.y])
        if row is not None:
            self._grip = _Grip(row, pixel, points.places[row], points.pop(row))
        else:
            last = len(points.labels) - 1
            is_middle = event.button == 2 or "shift" in event.modifiers
            number = last // 2 if is_middle else last * (event.button == 1)
            self._grip = _Grip(len(points.weights), pixel, _place(event), None)
            points.insert(self._grip.row, _place(event), number, self._panel.value("weight"))
        self._refit()

    def _move(self, event: Any) -> None:
        grip, points, is_inside = self._grip, self._points, event.inaxes is self.ax
        if grip is None:
            self._hover(self._row_under(event) if is_inside and self.machine else None)
        elif is_inside and grip.lifted is None:
            points.places[grip.row] = _place(event)
            self._refit()
        elif grip.lifted and np.hypot(*(grip.pixel - (event.x, event.y))) > _REACH / 2:
            points.insert(grip.row, _place(event) if is_inside else grip.place, *grip.lifted)
            grip.lifted = None
            self._refit()

    def _hover(self, row: int | None) -> None:
        if row == self._hovered:
            return
        self._hovered, points = row, self._points
        if row is None:
            self._view.point_at(None)
        else:
            self._view.point_at(points.places[row], sandbox.describe_row(self.machine, points, row))
        self.figure.canvas.draw_idle()

    # The machine

    def _change_task(self) -> None:
        task = self._panel.chosen("task")
        if task not in self._kept:
            self._kept[task] = Points.example(task)
        width, height = self._view.frame(self._points)
        if "scale" in self._points.scaling:
            width = _STANDARD_EXTENT
        if "scale_target" in self._points.scaling:
            height = _STANDARD_EXTENT
        self._is_ready = False  # moving the sliders would refit
        self._panel.suit(task, width / (10 if task == REGRESSION else 5), height / 12)
        self._is_ready = True
        self._help.set_text(self._remedy or _usage(self._points))
        self._refit()

    def _step(self) -> None:
        """Train anew, to one iteration more than is shown. After the last, start again."""
        self._refit(self._steps + 1)

    def _refit(self, steps: int = 0) -> None:
        if not self._is_ready:
            return
        points, before = self._points, self.machine if steps > 1 else None
        machine, estimates = None, {}
        heading = "Add some points." if len(points.labels) == 1 else "Add points of two classes."
        if points.can_be_fitted:
            try:
                unfitted = self._panel.machine().set_params(**points.scaling)
                limited = sandbox.fit_briefly(unfitted, points, steps or None)
                machine, heading = unfitted.with_model(limited.model_), _progress(limited)
                if limited.solution.converged:
                    estimates = sandbox.estimates(limited, points, self._panel.wants_truth)
            except ValueError as error:  # from a click, it would reach no one
                heading = textwrap.shorten(str(error), 125)
        self.machine, self.estimates = machine, estimates  # a cell may read them at any moment
        is_paused = self.machine is not None and self.machine.solution.status == "max_iter"
        self._steps, self._hovered = steps * is_paused, None
        moved: Any = sandbox.moved_rows(before, self.machine) if steps and self.machine else []
        self._view.show(self.machine, points, moved)
        self._view.point_at(None)
        self._heading.set_text(heading)
        self._list_estimates()
        self.figure.canvas.draw_idle()

    def _list_estimates(self) -> None:
        is_share = self._points.task != REGRESSION
        title = "Leave-one-out " + ("error" if is_share else "absolute error")
        figures = [f"{v:.1%}" if is_share else f"{v:.3g}" for v in self.estimates.values()]
        self._names.set_text("\n".join([f"{title}, by", *self.estimates] if figures else []))
        self._figures.set_text("\n".join([" ", *figures]))


def _place(event: Any) -> tuple[float, float]:
    return event.xdata, event.ydata


def _usage(points: Points) -> str:
    """What the mouse does, which is also the key to the classes, and any scaling."""
    adding = "A click adds a point."
    if len(points.labels) > 1:
        first, *middle, last = (
            f"{_GLYPHS.get(marker(k), '')} {name}" for k, name in enumerate(points.labels)
        )
        shifted = "".join(f" Shift-click adds {name}." for name in middle)
        adding = f"Left click adds {last}. Right click adds {first}.{shifted}"
    notes = "".join(f" The machine has {argument}=True." for argument in points.scaling)
    editing = "Drag a point to move it, click it to remove it, or rest on it to see its α and f."
    return f"{adding}\n{editing}{notes}"


def _progress(machine: Machine) -> str:
    solution, sets = machine.solution, f"{ask.sizes_of_sets(machine)} (circles and squares)"
    if solution.status == "max_iter":
        return (
            f"{sets}. Iteration {solution.iterations}, objective {solution.objective:.4g}, "
            f"KKT violation {solution.kkt_violation:.2g}"
        )
    ending = "" if solution.converged else f", stopped by {solution.status}"
    if all(np.ptp(part.outputs) < machine.tol_ for part in machine.model_.binary_models):
        ending += ". Here f is almost constant."
    return f"{sets}. {solution.iterations} iterations, {1000 * solution.seconds:.0f} ms{ending}"
