"""Where a figure is shown: in a notebook, in a window, or nowhere."""

from importlib.util import find_spec
from typing import Any

_NOTEBOOK_BACKENDS = "inline", "ipympl", "widget", "nbagg", "notebook"


def _backend() -> str:
    import matplotlib

    return matplotlib.get_backend().lower()


def is_notebook() -> bool:
    """Whether pyplot's figures are shown in a notebook's cells."""
    return any(name in _backend() for name in _NOTEBOOK_BACKENDS)


def unshown_figure(**options: Any) -> Any:
    """A figure that pyplot does not know, and so does not show when the cell ends."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    return FigureCanvasAgg(Figure(**options)).figure


class LiveFigure:
    """A figure that answers the mouse, if that can be arranged.

    In a notebook whose other pictures are still, it is an ipympl widget, and they stay as they are.

    Attributes
    ----------
    remedy
        What to install or enter if it cannot be live, and else None.
    """

    def __init__(self, size: tuple[float, float]) -> None:
        from matplotlib import pyplot

        self._is_own_widget = "inline" in _backend() and find_spec("ipympl") is not None
        options: dict[str, Any] = {"figsize": size, "layout": "none"}
        if is_notebook():
            options["dpi"] = 100  # a style's finer resolution would make it wider than the cell
        self.figure: Any = _widget(options) if self._is_own_widget else pyplot.figure(**options)
        self.remedy = None
        if "inline" in _backend() and not self._is_own_widget:
            self.remedy = (
                "The explorer needs ipympl in a notebook. Enter %pip install ipympl, and restart "
                "Jupyter."
            )
        elif not (is_notebook() or self._has_window or "webagg" in _backend()):
            self.remedy = (
                f"The explorer needs a window, and matplotlib's backend {_backend()!r} has none. "
                "Install PyQt6,\nand enter %matplotlib qt in IPython, or set MPLBACKEND=qtagg."
            )

    @property
    def _has_window(self) -> bool:
        return self.figure.canvas.required_interactive_framework is not None

    def show(self) -> None:
        """Put it on the screen, without waiting for it to be closed."""
        if self._is_own_widget or self._has_window:
            self.figure.canvas.manager.show()


def _widget(options: dict[str, Any]) -> Any:
    from matplotlib import pyplot
    from matplotlib.figure import Figure

    backend = pyplot.get_backend()
    pyplot.switch_backend(backend)  # the inline backend hooks into the notebook as it first loads
    from ipympl.backend_nbagg import Canvas, FigureManager

    pyplot.switch_backend(backend)  # importing ipympl has switched it
    canvas = Canvas(Figure(**options))
    canvas.header_visible = canvas.footer_visible = canvas.toolbar_visible = False
    FigureManager(canvas, 0)
    return canvas.figure
