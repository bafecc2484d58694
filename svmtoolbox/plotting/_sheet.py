"""Several Axes that share a legend: a new figure's, or the user's own."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support import Array, check_count
from ._legend import Entry, add_legend, add_shared_legend
from ._style import figure_size, given_axes, label, sheet_size

_MOST_ACROSS = 4  # unless the user says otherwise


class Sheet:
    """`count` Axes, one for `each` thing. `panel` is the size of one in a new figure, in inches.

    Attributes
    ----------
    panels
        The Axes, as a flat array.
    is_own
        Whether the figure is new, and so may be laid out and given a legend as a whole.
    """

    def __init__(
        self,
        count: int,
        each: str,
        ax: Any,
        panel: tuple[float, float],
        columns: int | None = None,
        figsize: Any = None,
        **options: Any,
    ) -> None:
        from matplotlib import pyplot

        self.is_own, self.panels = ax is None, np.empty(count, object)
        if ax is not None:
            self.panels[:] = given_axes(ax, count, each)
            return
        if columns is None:
            columns = math.ceil(count / math.ceil(count / max(_MOST_ACROSS, math.isqrt(count) + 1)))
        self._columns = columns = min(check_count("columns", columns), count)
        rows = math.ceil(count / columns)
        usual = (figure_size if count <= 2 else sheet_size)(
            panel[0] * columns + 2.4, panel[1] * rows + 0.9
        )
        figure = pyplot.figure(figsize=usual if figsize is None else figsize, layout="compressed")
        every = figure.subplots(rows, columns, squeeze=False, **options).ravel()
        self.panels[:] = every[:count]
        for spare, above in zip(every[count:], every[count - columns :]):
            spare.remove()
            above.tick_params(labelbottom=True)

    @property
    def figure(self) -> Any:
        return self.panels[0].figure

    def label_once(self) -> None:
        """In a new figure, keep the labels of the Axes at its left and bottom edges alone."""
        for k, ax in enumerate(self.panels if self.is_own else []):
            is_lowest = k + self._columns >= len(self.panels)
            label(ax, None if is_lowest else "", "" if k % self._columns else None)

    def add_legend(self, entries: Sequence[Entry], is_shared: bool = True) -> None:
        """The figure's if it `is_shared` and the figure holds nothing else; or the last Axes'."""
        is_whole = len(self.panels) > 1 and set(self.figure.axes) == set(self.panels)
        if is_shared and (self.is_own or is_whole):
            add_shared_legend(self.figure, entries, self.is_own)
        else:
            add_legend(self.panels[-1], entries)

    def thin_ticks(self) -> None:
        """Take numbers off the bottom of the Axes until none runs into another."""
        from matplotlib.ticker import MaxNLocator

        for most in 4, 3, 2, 1:
            self.figure.figure.draw_without_rendering()
            crowded = [ax for ax in self.panels if _is_crowded(ax)]
            if not crowded:
                return
            for locator in (ax.xaxis.get_major_locator() for ax in crowded):
                if isinstance(locator, MaxNLocator):
                    locator.set_params(nbins=most, min_n_ticks=1)

    def result(self) -> Array | Any:
        """The one Axes, or the array of several."""
        return self.panels[0] if len(self.panels) == 1 else self.panels


def _is_crowded(ax: Any) -> bool:
    low, high = sorted(ax.get_xlim())
    labels = (each for each in ax.get_xticklabels() if low <= each.get_position()[0] <= high)
    boxes = [each.get_window_extent().padded(3) for each in labels if not each.get_rotation()]
    return ax.name != "3d" and any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
