"""Where a film is played: Axes whose pictures are drawn anew for each frame."""

from collections.abc import Callable, Sequence
from typing import Any

from ._frontend import is_notebook, unshown_figure
from ._legend import Entry, add_legend, add_shared_legend
from ._picture import Picture, shared_entries
from ._style import figure_size, given_axes, setting, sheet_size


class Stage:
    """Axes with these projections: a new figure's, or the user's, one for `each` thing."""

    def __init__(self, ax: Any, projections: Sequence[str | None], each: str) -> None:
        from matplotlib import pyplot

        count, self.is_own = len(projections), ax is None
        if ax is None:
            size = figure_size() if count == 1 else sheet_size(3.4 * count + 1.8, 3.8)
            new = unshown_figure if is_notebook() else pyplot.figure
            figure = new(figsize=size, layout="constrained")
            ax = [
                figure.add_subplot(1, count, k + 1, projection=p) for k, p in enumerate(projections)
            ]
        self.panels = given_axes(ax, count, each)

    def film(
        self, draw: Callable[[Any], list[Picture]], moments: Sequence[Any], legend: bool
    ) -> Any:
        """`draw` shows a moment. The legend and the layout are settled first, and then hold
        still."""
        import matplotlib

        from ._film import Film

        figure, style = self.panels[0].figure.figure, matplotlib.rcParams.copy()
        samples = moments[-1], moments[len(moments) // 2], moments[min(1, len(moments) - 1)]
        pictures = [picture for moment in samples for picture in draw(moment)]
        pictures[-1].add_colour_bar(self.panels)
        entries: list[Entry] = []  # for a legend on the Axes, which each frame clears
        if self.is_own:
            add_shared_legend(figure, shared_entries(pictures) * legend)
            figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)  # other frames' numbers are wider
            figure.draw_without_rendering()
            figure.set_layout_engine("none")
        elif legend:
            entries = shared_entries(pictures)

        def frame(moment: Any) -> list[Any]:
            with matplotlib.rc_context(style):  # frames are drawn later, outside the caller's
                drawn = draw(moment)
                add_legend(drawn[-1].ax, entries, drawn[-1].shading is not None)
                for picture in drawn:
                    _style_ticks(picture.ax)
            return []

        frame(moments[0])
        return Film(figure, frame, moments, interval=300, repeat_delay=1500)


def _style_ticks(ax: Any) -> None:
    """Cleared Axes make their ticks only when they are rendered, in whatever style then holds."""
    for axis in "xy":
        colour, of_text = setting(f"{axis}tick.color"), setting(f"{axis}tick.labelcolor")
        of_text = colour if of_text == "inherit" else of_text
        options = {
            "color": colour,
            "labelcolor": of_text,
            "labelsize": setting(f"{axis}tick.labelsize"),
        }
        ax.tick_params("both" if ax.name == "3d" else axis, **options)
