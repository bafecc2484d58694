"""Trainers at work, frame by frame."""

from typing import Any

import numpy as np

from .._support import Array, check_choice, check_count
from ..comparison import named_trainers
from ..machines import Machine, check_given, check_machine, without_inner_folds
from ..trainers import Trainer
from . import _asking as ask
from ._frontend import is_notebook, unshown_figure
from ._legend import Entry, add_legend, add_shared_legend
from ._picture import Picture, shared_entries
from ._recording import Recording
from ._style import Look, figure_size, label
from ._view import View
from ._views import choose_view


def animate(
    machine: Machine,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    trainers: Any = None,
    clock: str = "seconds",
    ax: Any = None,
    frames: int = 40,
    view: str | None = None,
    features: Any = None,
    at: Any = None,
    colors: Any = None,
    markers: Any = None,
    ring_size: float = 1.0,
) -> Any:
    """Show trainers at work: the boundary, I, J and the working set, step by step.

    It returns a matplotlib animation. As the last line of a notebook's cell, it plays there.
    Elsewhere keep it in a variable while it plays, or write it with ``.save("training.gif")``.

    Parameters
    ----------
    machine
        Any machine but one for many classes. It is left as it is.
    X, y, sample_weight
        As in `fit`.
    trainers
        A list, or a dict by name, to show side by side. By default, the machine's own. ``SMO()``
        shows single pairs, and ``Chunking(size=16)`` shows working sets.
    clock
        Each frame shows all trainers after the same number of "seconds" or "iterations". Stopping
        to record each step slows small steps most, so time them with `compare_trainers`.
    ax
        The Axes to draw on, one for each trainer. By default, a new figure's.
    frames
        The most frames. Of more steps than that, the early ones are shown most fully.
    view, features, at, colors, markers, ring_size
        As in `plot_machine`.

    Examples
    --------
    >>> from svmtoolbox import SMO, ActiveSet, SupportVectorMachine, animate, datasets
    >>> X, y = datasets.moons(30)
    >>> film = animate(SupportVectorMachine(), X, y, trainers=[SMO(), ActiveSet()], frames=2)
    >>> film.save("race.gif", writer="pillow")
    """
    from ._film import Film

    machine, count = without_inner_folds(check_machine(machine)), check_count("frames", frames)
    check_choice("clock", clock, ("seconds", "iterations"))
    look, data = Look(colors, markers, ring_size), check_given(machine, X, y, sample_weight)
    if len(machine.fit_settings().task.training_sets(data)[0]) > 1:
        raise ValueError("An animation shows one dual problem. Choose two of the classes.")
    recordings = {n: Recording(machine, data, t) for n, t in _named(trainers, machine).items()}
    chosen = choose_view(next(iter(recordings.values())).fitted, view, features, at, 100)
    stage = _Stage(_panels(ax, len(recordings), chosen), recordings, chosen, look, clock)
    moments = stage.moments(count)
    stage.prepare(moments, is_own_figure=ax is None)
    return Film(stage.figure, stage.draw, moments, interval=300, repeat_delay=1500)


def _named(trainers: Any, machine: Machine) -> dict[str, Trainer]:
    if trainers is None:
        trainer = machine.fit_settings().trainer
        return {type(trainer).__name__: trainer}
    return named_trainers(trainers, machine, takes_scikit_learn=False)


def _panels(ax: Any, count: int, view: View) -> list[Any]:
    from matplotlib import pyplot

    if ax is None:
        size = figure_size() if count == 1 else figure_size(3.4 * count + 1.8, 3.8)
        new = unshown_figure if is_notebook() else pyplot.figure
        figure = new(figsize=size, layout="constrained")
        return [
            figure.add_subplot(1, count, k + 1, projection=view.projection) for k in range(count)
        ]
    panels = list(np.ravel(ax))
    if len(panels) != count:
        raise ValueError(f"ax must hold {count} Axes, one for each trainer, not {len(panels)}.")
    for panel in panels:
        view.check_axes(panel)
    return panels


class _Stage:
    """Draws each trainer's machine as it was at some moment on the clock."""

    def __init__(
        self,
        panels: list[Any],
        recordings: dict[str, Recording],
        view: View,
        look: Look,
        clock: str,
    ) -> None:
        import matplotlib

        self._panels, self._recordings, self._view, self._look = panels, recordings, view, look
        self.figure = panels[0].figure.figure
        self._times = [[getattr(step, clock) for step in r.steps] for r in recordings.values()]
        self._shows_seconds = clock == "seconds" and len(panels) > 1
        self._entries: list[Entry] = []  # for a legend on the Axes, which each frame clears
        self._style = matplotlib.rcParams.copy()  # frames are drawn later, outside any context

    def moments(self, count: int) -> list[float]:
        """At most `count` at which some trainer took a step, from when all have taken one."""
        times = np.unique(np.concatenate(self._times))
        times = times[times >= max(each[0] for each in self._times)]
        return [*times[_thinned(len(times) - 1, count - 1)], times[-1]]

    def prepare(self, moments: list[float], is_own_figure: bool) -> None:
        """Settle the legend and the layout, so that they hold still while the film plays."""
        samples = [moments[-1], moments[len(moments) // 2], moments[0]]
        pictures = [picture for moment in samples for picture in self._pictures(moment)]
        pictures[-1].add_colour_bar(self._panels)
        if not is_own_figure:
            self._entries = shared_entries(pictures)
            add_legend(self._panels[-1], self._entries)
        else:
            add_shared_legend(self.figure, shared_entries(pictures))
            self.figure.draw_without_rendering()
            self.figure.set_layout_engine("none")

    def draw(self, moment: float) -> list[Any]:
        import matplotlib

        with matplotlib.rc_context(self._style):
            self._pictures(moment)
            add_legend(self._panels[-1], self._entries)
        return []

    def _pictures(self, moment: float) -> list[Picture]:
        pictures = [Picture(ax, self._look) for ax in self._panels]
        for picture, name, times in zip(pictures, self._recordings, self._times):
            recording = self._recordings[name]
            step = recording.steps[int(np.searchsorted(times, moment, side="right")) - 1]
            machine = recording.machine_after(step)
            picture.ax.clear()
            self._view.draw(picture, machine).single_out(step.working_rows, "working set")
            solution, when = machine.model_.solution, f"iteration {step.iterations}"
            when += f", {1000 * step.seconds:.3g} ms" * self._shows_seconds
            when += f", {solution.status}" * (machine is recording.fitted)
            figures = f"objective {solution.objective:.5g}, {ask.sizes_of_sets(machine)}"
            heading = f"{name}: {when}" if len(pictures) == 1 else f"{name}\n{when}"
            label(picture.ax, title="\n".join(filter(None, [heading, figures, self._view.title])))
            if picture is not pictures[0]:
                label(picture.ax, y="")
        return pictures


def _thinned(total: int, count: int) -> Array:
    """At most `count` of range(total), further and further apart."""
    if total <= count:
        return np.arange(total)
    return np.arange(count) + np.round(np.geomspace(1, total - count + 1, count)).astype(int) - 1
