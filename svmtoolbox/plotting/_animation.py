"""Trainers at work, frame by frame."""

from typing import Any

import numpy as np

from .._support import Array, check_choice, check_count
from ..comparison import named_trainers
from ..machines import Machine, check_given, check_machine, without_inner_folds
from ..trainers import Trainer
from . import _asking as ask
from ._picture import Picture
from ._recording import Recording
from ._stage import Stage
from ._style import Look, label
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
    legend: bool = True,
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
        A list, or a dict by name, to show side by side. By default the machine's own, or `SMO`
        if it names none. That shows single pairs, and ``Chunking(size=16)`` shows working sets.
    clock
        Each frame shows all trainers after the same number of "seconds" or "iterations". The
        seconds come from a second fit, which does not stop to record its steps.
    ax
        The Axes to draw on, one for each trainer. By default, a new figure's.
    frames
        The most frames. Of more steps than that, the early ones are shown most fully.
    view, features, at, legend, colors, markers, ring_size
        As in `plot_machine`.

    Examples
    --------
    >>> from svmtoolbox import SMO, ActiveSet, SupportVectorMachine, animate, datasets
    >>> X, y = datasets.moons(30)
    >>> film = animate(SupportVectorMachine(), X, y, trainers=[SMO(), ActiveSet()], frames=2)
    >>> film.save("race.gif", writer="pillow")
    """
    machine, count = without_inner_folds(check_machine(machine)), check_count("frames", frames)
    check_choice("clock", clock, ("seconds", "iterations"))
    look, data = Look(colors, markers, ring_size), check_given(machine, X, y, sample_weight)
    if len(machine.fit_settings().task.training_sets(data)[0]) > 1:
        raise ValueError("An animation shows one dual problem. Choose two of the classes.")
    recordings = {n: Recording(machine, data, t) for n, t in _named(trainers, machine).items()}
    chosen = choose_view(next(iter(recordings.values())).fitted, view, features, at, 100)
    for panel in [] if ax is None else np.ravel(ax):
        chosen.check_axes(panel)
    stage = Stage(ax, [chosen.projection] * len(recordings), "trainer")
    is_timed = clock == "seconds" and len(recordings) > 1
    times = {n: r.seconds() if is_timed else r.iterations for n, r in recordings.items()}

    def draw(moment: float) -> list[Picture]:
        pictures = [Picture(panel, look) for panel in stage.panels]
        for picture, (name, recording) in zip(pictures, recordings.items()):
            place = int(np.searchsorted(times[name], moment, "right")) - 1
            then = recording.machine_after(step := recording.steps[place])
            picture.ax.clear()
            chosen.draw(picture, then).single_out(step.working_rows, "working set")
            chosen.keep_shape(picture.ax)
            solution, when = then.model_.solution, f"iteration {step.iterations}"
            when += f", {1000 * times[name][place]:.3g} ms" * is_timed
            when += f", {solution.status}" * (then is recording.fitted)
            figures = f"objective {solution.objective:.5g}, {ask.sizes_of_sets(then)}"
            who = name + recording.helper_at(step)
            heading = f"{who}: {when}" if len(pictures) == 1 else f"{who}\n{when}"
            label(picture.ax, title="\n".join(filter(None, [heading, figures, chosen.title])))
            if picture is not pictures[0]:
                label(picture.ax, y="")
        return pictures

    return stage.film(draw, _moments(list(times.values()), count), legend)


def _named(trainers: Any, machine: Machine) -> dict[str, Trainer]:
    if trainers is not None:
        return named_trainers(trainers, machine, takes_scikit_learn=False)
    if getattr(machine, "trainer", None) is None:
        return {"SMO": named_trainers(None, machine)["SMO"]}
    trainer = machine.fit_settings().trainer
    return {type(trainer).__name__: trainer}


def _moments(times: list[Array], count: int) -> list[float]:
    """At most `count` at which some trainer took a step, from the start to the end.

    Each trainer gets a like share of them, so that a quick one is seen at work too, and its early
    steps get the most.
    """
    every = np.unique(np.concatenate(times))
    if not 1 < count < len(every):
        return list(every[-count:])
    progress = sum(np.log(np.searchsorted(t, every, "right")) / np.log(len(t) + 1) for t in times)
    places = np.searchsorted(progress, np.linspace(0, np.max(progress), count)) - np.arange(count)
    places = np.maximum.accumulate(places).clip(max=len(every) - count)  # so that none repeats
    return list(every[places + np.arange(count)])
