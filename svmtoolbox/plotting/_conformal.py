"""Pictures of conformal intervals and sets."""

from typing import Any

import numpy as np

from .._support import Array
from ..assessment import Conformal
from ..data import without_notices
from . import _asking as ask
from ._held_out import HeldOut
from ._legend import add_legend
from ._slice import Slice
from ._style import RED, axes, colours, faint, ink, label, thickness

_MOST_ROWS = 2000  # training rows that are shown


def plot_conformal(
    conformal: Conformal, coverage: float, ax: Any, feature: Any, at: Any, test: Any
) -> Any:
    held = None if test is None else HeldOut(conformal.machine_, test)
    with without_notices():  # reading the test rows has given them once
        return _draw(conformal, coverage, ax, feature, at, test, held)


def _draw(
    conformal: Conformal,
    coverage: float,
    ax: Any,
    feature: Any,
    at: Any,
    test: Any,
    held: HeldOut | None,
) -> Any:
    machine, data = conformal.machine_, conformal.machine_.model_.given_data
    rows = np.flatnonzero(data.weights)
    rows = rows[:: len(rows) // (_MOST_ROWS + 1) + 1]
    X, y = (data.as_given(rows), data.y[rows]) if held is None else (test[0], held.y)
    weights = data.weights[rows] if held is None else None
    is_cut = not (feature is None and at is None)
    if machine.model_.task.has_classes:
        if is_cut:
            raise ValueError("feature and at are for a regression's band.")
        sets = conformal.label_sets(X)
        is_covered = (sets & (y[:, None] == conformal.classes_)).any(axis=1)
        ax = _draw_sizes(axes(ax), sets.sum(axis=1), is_covered, weights)
        shares = {k: np.mean(is_covered[y == k]) for k in np.unique(y).tolist()}
        note = f"and {min(shares.values()):.0%} of the class {min(shares, key=shares.__getitem__)}"
    else:
        ends, predicted = conformal.interval(X), conformal.predict(X)
        is_covered = (ends[:, 0] <= y) & (y <= ends[:, 1])
        if is_cut or (ask.has_features(machine) and data.X.shape[1] - len(data.schema.unused) == 1):
            cut = _slice(conformal, feature, at, held)
            x = (cut.points[rows] if held is None else cut.other_points)[:, 0]
            (along,) = cut.ticks(300)
            note = cut.title or ""
            ends = cut.evaluate(lambda A: conformal.interval(ask.as_input(machine, A)), [along])
            predicted = cut.evaluate(lambda A: ask.values(machine, A), [along])
            cut.label_axes(ax := axes(ax))
        else:
            order, along, note = np.argsort(predicted), np.arange(len(y)), ""
            x, ends, predicted = np.argsort(order), ends[order], predicted[order]
            label(ax := axes(ax), "rows, in the order of their predictions")
        _draw_band(ax, along, ends, predicted, x, y, None if note else is_covered)
        label(ax, y=data.schema.target or "y")
    share, kind = np.average(is_covered, weights=weights), "training" if held is None else "test"
    title = f"Made for {100 * coverage:.4g}%, it covers {share:.1%} of the {kind} rows"
    label(ax, title=f"{title}\n{note}".strip())
    return ax


def _slice(conformal: Conformal, feature: Any, at: Any, held: HeldOut | None) -> Slice:
    if not ask.has_features(conformal.machine_) or np.ndim(feature):
        raise ValueError("feature must name one column of numeric features or categories.")
    data, others = conformal.machine_.model_.given_data, None if held is None else held.X
    feature = Slice(data, None, at).features[0] if feature is None else feature
    return Slice(data, [feature], at, others)


def _draw_band(
    ax: Any,
    along: Array,
    ends: Array,
    predicted: Array,
    x: Array,
    y: Array,
    is_covered: Array | None,
) -> None:
    """Rows with other features than a slice's have other intervals, so they are not judged."""
    band = ax.fill_between(along, *ends.T, color=faint(colours(2)[1], 0.35), lw=0)
    line = ax.plot(along, predicted, color=ink(), lw=thickness(1.3), marker="")[0]
    style = {"s": np.clip(4000 / len(x), 3, 18), "linewidths": 0}
    if is_covered is None:
        rows = ax.scatter(x, y, color="grey", alpha=0.5, **style)
        return add_legend(ax, [(line, "prediction"), (band, "interval"), (rows, "rows, projected")])
    inside = ax.scatter(x[is_covered], y[is_covered], color=colours(1)[0], **style)
    outside = ax.scatter(x[~is_covered], y[~is_covered], color=RED, marker="^", **style)
    add_legend(
        ax,
        [(line, "prediction"), (band, "interval"), (inside, "covered"), (outside, "not covered")],
    )


def _draw_sizes(ax: Any, sizes: Array, is_covered: Array, weights: Array | None) -> Any:
    shares = np.ones(len(sizes)) / len(sizes) if weights is None else weights / weights.sum()
    inside, outside = (np.bincount(sizes, shares * each) for each in (is_covered, ~is_covered))
    covered = ax.bar(range(len(inside)), inside, color=colours(1)[0])
    missed = ax.bar(range(len(inside)), outside, bottom=inside, color=RED)
    ax.xaxis.get_major_locator().set_params(integer=True)
    label(ax, "labels in the set", "share of the rows")
    add_legend(ax, [(covered, "covered"), (missed, "not covered")])
    return ax
