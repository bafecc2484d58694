"""The explorer's buttons and sliders, and the machine that they stand for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import RBF, Laplacian, Linear, Polynomial
from ..trainers import SMO, ActiveSet, Automatic, Chunking
from ._live_view import TEXT_SIZE
from ._points import TASKS
from ._sandbox import MACHINES
from ._style import colours, faint, ink

_KERNELS = {
    "RBF": lambda width: RBF(sigma=width),
    "Laplacian": lambda width: Laplacian(gamma=1 / width),
    "Polynomial": lambda width: Polynomial(gamma=1 / width**2),
    "Linear": lambda width: Linear(),
}
_TRAINERS = {kind.__name__: kind for kind in (Automatic, SMO, Chunking, ActiveSet)}
LEFT, MIDDLE, _WIDTH = 0.65, 0.825, 0.335  # of the controls, as shares of the figure's width
_FAR_LEFT = -400  # where a slider's bar starts, so that it fills any range that `suit` sets
_EXACT = "exact leave-one-out"


class Controls:
    """matplotlib's widgets, in `by_name`. Each slider holds a power of ten."""

    def __init__(self, figure: Any, task: str, with_truth: bool) -> None:
        from matplotlib.widgets import CheckButtons

        self._figure, self._accent = figure, colours(1)[0]
        marks: Any = {
            "frame_props": {"edgecolor": ink(), "linewidth": 1, "s": 49},
            "check_props": {"facecolor": ink(), "linewidth": 1, "s": 36},
            "label_props": {"fontsize": [TEXT_SIZE]},
        }
        box = self._axes(LEFT - 0.02, 0.29, 0.18, 0.05)
        self.by_name: dict[str, Any] = {
            "task": self._choice("task", TASKS, LEFT, TASKS.index(task)),
            "kernel": self._choice("kernel", _KERNELS, 0.782),
            "trainer": self._choice("trainer", _TRAINERS, 0.892),
            "C": self._slider("C", -3, 0, 3, 0.655),
            "nu": self._slider("nu", -2, np.log10(0.2), 0, 0.655),
            "width": self._slider("width", -1.5, 0, 1.5, 0.58),
            "epsilon": self._slider("epsilon", -1.5, 0, 1, 0.43),
            "weight": self._slider("weight of new points", -1, 0, 1, 0.505),
            "step": self._button("one step", LEFT),
            "finish": self._button("finish", MIDDLE),
            "exact": CheckButtons(box, [_EXACT], [with_truth], useblit=False, **marks),
        }

    def _axes(self, *bounds: float) -> Any:
        ax = self._figure.add_axes(bounds)
        ax.set_axis_off()  # ticks are slow to draw, even if there are none
        return ax

    def _choice(self, name: str, options: Any, left: float, chosen: int = 0) -> Any:
        from matplotlib.widgets import RadioButtons

        ax = self._axes(left - 0.01, 0.725, 0.11, 0.19)
        ax.text(0.1, 0.94, name, transform=ax.transAxes, va="bottom", size=TEXT_SIZE, weight="bold")
        style = {"facecolor": self._accent, "edgecolor": ink(), "linewidth": 1, "s": 36}
        labels: Any = {"fontsize": [TEXT_SIZE]}
        return RadioButtons(
            ax, list(options), chosen, useblit=False, label_props=labels, radio_props=style
        )

    def _slider(self, caption: str, low: float, start: float, high: float, bottom: float) -> Any:
        from matplotlib.widgets import Slider

        ax = self._axes(LEFT, bottom, _WIDTH, 0.035)
        style = {"initcolor": "none", "color": self._accent, "track_color": faint(ink(), 0.2)}
        handle = {"edgecolor": faint(ink(), 0.5), "edgewidth": 1}
        slider = Slider(ax, "", _FAR_LEFT, high, valinit=start, handle_style=handle, **style)
        slider.valmin = low
        ax.set_xlim(low, high)
        slider.valtext.set(position=(0, 1.0), verticalalignment="bottom", fontsize=TEXT_SIZE)

        def show(power: float) -> None:
            slider.valtext.set_text(f"{caption}: {10**power:.3g}")

        slider.on_changed(show)
        show(start)
        return slider

    def _button(self, text: str, left: float) -> Any:
        from matplotlib.widgets import Button

        shade = faint(self._accent, 0.3)
        ax = self._figure.add_axes((left, 0.35, 0.16, 0.055))
        button = Button(ax, text, color=shade, hovercolor=shade, useblit=False)
        button.label.set_fontsize(TEXT_SIZE)
        for part in ax.xaxis, ax.yaxis, *ax.spines.values():
            part.set_visible(False)
        return button

    def connect(self, name: str, action: Callable[[], None]) -> None:
        """Call `action` when a control changes. It must redraw the figure."""
        control = self.by_name[name]
        control.drawon = False
        (getattr(control, "on_changed", None) or control.on_clicked)(lambda _: action())

    def let_go(self) -> None:
        """Stop any slider from following the mouse."""
        for name in "C", "nu", "width", "epsilon", "weight":
            self.by_name[name].drag_active = False

    def suit(self, task: str, width: float, epsilon: float) -> None:
        """Show the task's own sliders, and centre two of them on these values."""
        for name in "C", "nu", "epsilon":
            self.by_name[name].ax.set_visible(name in MACHINES[task][1])
            self.by_name[name].set_active(name in MACHINES[task][1])
        for name, value in ("width", width), ("epsilon", epsilon):
            slider = self.by_name[name]
            shift = np.log10(value) - slider.valinit
            slider.valmin, slider.valmax = slider.valmin + shift, slider.valmax + shift
            slider.valinit += shift
            slider.ax.set_xlim(slider.valmin, slider.valmax)
            slider.set_val(slider.valinit)

    def value(self, name: str) -> float:
        return float(10.0 ** self.by_name[name].val)

    def chosen(self, name: str) -> str:
        return str(self.by_name[name].value_selected)

    @property
    def wants_truth(self) -> bool:
        return bool(self.by_name["exact"].get_status()[0])

    def machine(self) -> Any:
        """The unfitted machine."""
        kind, parameters = MACHINES[self.chosen("task")]
        trainer = _TRAINERS[self.chosen("trainer")]()
        kernel = _KERNELS[self.chosen("kernel")](self.value("width"))
        return kind(kernel=kernel, trainer=trainer, **{n: self.value(n) for n in parameters})
