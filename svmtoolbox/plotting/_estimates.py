"""The picture of several error estimates along one parameter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support import Array, Progress
from ..fitting import Model
from ..machines import Machine, check_machine, fitted_copy, predicts_from_f
from ..selection.estimates import (
    CrossValidation,
    ErrorEstimate,
    JaakkolaHaussler,
    LeaveOneOut,
    SpanRule,
    SupportVectorCount,
    XiAlpha,
    check_estimate,
)
from ._legend import Entry, add_legend, sample
from ._searches import positions
from ._style import RED, axes, colours, ink, label, marker, thickness

_FAR = 8  # times the largest true error
_PER_ROW = "error", "balanced_error", "hinge", "squared_error", "absolute_error", "pinball"


def plot_estimates(
    machine: Machine,
    parameter: str,
    values: Sequence[Any],
    ax: Any = None,
    *,
    estimates: ErrorEstimate | Sequence[ErrorEstimate] | None = None,
) -> Any:
    """Draw estimates beside the true leave-one-out error along one parameter; return the Axes.

    Where bounds are drawn, a filled marker is a proven bound and a hollow one is not. A red cross
    shows where a "bound" is in fact below the true error. If a curve lies far above that,
    the upper part of the axis is logarithmic.

    Parameters
    ----------
    machine
        A fitted machine. Copies of it are fitted on its training rows.
    parameter, values
        What to vary, such as "C" or "kernel__gamma", and the values to try.
    ax
        The Axes to draw on. By default, a new figure's.
    estimates
        By default the counts that apply to the machine, or for a regression the absolute error.
        The true error is a `LeaveOneOut` among them, or else one with the first estimate's loss.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, plot_estimates
    >>> svm = SupportVectorMachine().fit(*datasets.moons(60))
    >>> plot_estimates(svm, "C", [0.1, 1, 10, 100]).get_xscale()
    'log'
    """
    model, values = check_machine(machine).model_, list(values)
    model.require_all_rows("plot_estimates")
    if not values:
        raise ValueError("values is empty.")
    task = model.task
    loss = "absolute_error" if task.is_regression else None
    is_read_off_alpha = task.needs_y and not model.settings.adjusts_f and predicts_from_f(machine)
    if estimates is None and not is_read_off_alpha:
        estimates = [CrossValidation(loss=loss)]
    elif estimates is None and task.has_classes:
        estimates = SupportVectorCount(), XiAlpha(), JaakkolaHaussler(), SpanRule()
    elif estimates is None:
        estimates = SpanRule(), CrossValidation(loss=loss)
    estimates = [estimates] if isinstance(estimates, ErrorEstimate) else list(estimates)
    estimates = list(map(check_estimate, estimates))
    truth = next((each for each in estimates if type(each) is LeaveOneOut), None)
    if truth is None:
        names = (_loss_of(each, model) for each in estimates)
        truth = LeaveOneOut(loss=next((name for name in names if name in _PER_ROW), loss))
    others = [each for each in estimates if each is not truth]

    errors, proofs, data = [], [], machine.model_.given_data
    with Progress("Estimates", "values", len(values), None) as progress:
        for value in values:
            other = fitted_copy(machine.as_at_fit().set_params(**{parameter: value}), data)
            errors.append([each.estimate(other) for each in (*others, truth)])
            proofs.append([each.is_bound(other) for each in others])
            progress.advance()

    ax = axes(ax)
    x = positions(ax.xaxis, values)
    order = np.argsort(x, kind="stable")
    *curves, true = np.array(errors)[order].T
    entries = _draw(ax, x[order], others, curves, np.array(proofs, bool)[order].T, true)
    _scale(ax, np.array(errors), true)
    losses = dict.fromkeys(_loss_of(each, model) for each in (truth, *others))
    label(ax, parameter, ", ".join(losses).replace("_", " "))
    add_legend(ax, entries)
    return ax


def _loss_of(estimate: Any, model: Model) -> str:
    """Its loss's name. A formula on one fit counts errors, or in regression their absolute size."""
    if not hasattr(estimate, "loss"):
        return "absolute_error" if model.task.is_regression else "error"
    loss = getattr(estimate, "scoring", None) or estimate.loss
    return str(getattr(loss, "__name__", loss or model.task.default_loss(model.data)))


def _draw(
    ax: Any,
    x: Array,
    estimates: list[ErrorEstimate],
    curves: list[Array],
    proofs: Array,
    true: Array,
) -> list[Entry]:
    entries, notes, shows_bounds = [], {}, any(each.is_meant_as_bound for each in estimates)
    for k, (each, curve, colour) in enumerate(zip(estimates, curves, colours(len(curves)))):
        unproven, size = ~proofs[k] & shows_bounds, thickness(5)
        style = {"color": colour, "marker": marker(k), "lw": thickness(1.2), "mew": thickness(1)}
        line = ax.plot(x, curve, ms=size, markevery=~unproven, zorder=3, **style)[0]
        entries.append((line, repr(each).removesuffix("()")))
        failed = unproven & (curve < true - 1e-12) & each.is_meant_as_bound
        if unproven.any():
            # Larger, clear and beneath, so that a filled marker in the same place shows in full.
            hollow = {"facecolors": "none", "edgecolors": colour, "linewidths": thickness(1)}
            ax.scatter(
                x[unproven], curve[unproven], 3 * size**2, marker=marker(k), zorder=2.5, **hollow
            )
            notes["not a proven bound"] = sample(ls="", marker="o", ms=8, mfc="none", mec=ink())
        if failed.any():
            crosses = ax.scatter(
                x[failed], curve[failed], 70, RED, marker="x", lw=thickness(1.5), zorder=2.6
            )
            notes["below the true error"] = crosses
    line = ax.plot(x, true, color=ink(), lw=thickness(2.2), marker="", zorder=1)[0]
    return [*entries, (line, "LeaveOneOut (true)"), *((v, text) for text, v in notes.items())]


def _scale(ax: Any, errors: Array, true: Array) -> None:
    """Keep the lower half of the axis for the true error and what lies near it."""
    from matplotlib.ticker import MaxNLocator

    known = errors[np.isfinite(errors)]
    least = np.nanmax(true) or known[known > 0].min(initial=1)
    if known.max(initial=0) > _FAR * least:
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, 1.5 * least)
        powers = 10 ** np.arange(np.ceil(np.log10(2 * ticks[-1])), np.log10(2 * known.max()))
        decades = np.log10(known.max() / ticks[-1])
        ax.set_yscale("symlog", linthresh=ticks[-1], linscale=decades + 0.3)
        ax.set_yticks([*ticks, *powers], [f"{tick:g}" for tick in (*ticks, *powers)])
        ax.hlines(ticks[-1], 0, 1, ink(), ":", lw=0.5, transform=ax.get_yaxis_transform())
    ax.set_ylim(bottom=0)
