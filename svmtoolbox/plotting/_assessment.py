"""Pictures of held-out results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import Array, readable
from ..assessment import Outcomes
from ._legend import sample
from ._sheet import Sheet
from ._style import colours, faint, ink, label, name_ticks, thickness

_STEPS = np.linspace(0, 1, 401)
_MOST_NUMBERED = 12  # classes, whose cells in the confusion matrix have room for a number
_BINS = 10


def plot_assessment(
    tested: Outcomes, scores: Mapping[str, float], target: str | None, ax: Any
) -> Any:
    if tested.evidence is None:
        sheet = Sheet(2, "picture", ax, (3.3, 3.2))
        _draw_regression(sheet.panels[0], sheet.panels[1], tested, scores, target or "y")
        return sheet.panels
    sheet = Sheet(4, "picture", ax, (2.9, 3.1), columns=2)
    matrix, roc, precision, calibration = sheet.panels
    _draw_confusion(matrix, tested, target or "class")
    palette = colours(len(tested.labels))
    for k in tested.sought:
        for panel, curve in zip((roc, precision), _curves(tested, k)):
            panel.plot(_STEPS, curve, color=palette[k], marker="")
    roc.plot([0, 1], [0, 1], **_chance())
    if len(tested.sought) == 1:
        precision.axhline(
            np.average(tested.codes == tested.sought[0], weights=tested.weights), **_chance()
        )
    for panel, x, y, name, key in [
        (roc, "false positive rate", "true positive rate", "AUC", "auc"),
        (precision, "recall", "precision", "Average precision", "average_precision"),
    ]:
        panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        label(
            panel, x, y, f"{name} {scores[key]:.3f}" if key in scores else f"{name} is not defined"
        )
    _draw_calibration(calibration, tested)
    entries = [(sample(color=palette[k], marker=""), tested.labels[k]) for k in tested.sought[:40]]
    sheet.add_legend([*entries, (sample(**_chance()), "chance, or ideal")])
    return sheet.panels


def _chance() -> dict[str, Any]:
    return {"color": "grey", "linestyle": ":", "linewidth": thickness(1), "marker": ""}


def _draw_confusion(ax: Any, tested: Outcomes, target: str) -> None:
    """Each true class's weight, shared out among the predictions. A subclass may predict others."""
    from matplotlib.colors import LinearSegmentedColormap

    names = list(dict.fromkeys([*tested.labels.tolist(), *tested.predictions.tolist()]))
    places = {name: k for k, name in enumerate(names)}
    cells = np.zeros((len(tested.labels), len(names)))
    np.add.at(
        cells,
        (tested.codes, np.array([places[p] for p in tested.predictions.tolist()])),
        tested.weights,
    )
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-300)
    tints = LinearSegmentedColormap.from_list("", [faint(colours(1)[0], a) for a in (0, 0.7)])
    ax.imshow(shares, cmap=tints, vmin=0, vmax=1, aspect="auto")
    is_count = np.ptp(tested.weights) == 0
    for (i, j), share in np.ndenumerate(shares) if len(names) <= _MOST_NUMBERED else ():
        text = f"{cells[i, j] / tested.weights[0]:.0f}" if is_count else f"{share:.0%}"
        ax.text(
            j, i, text, ha="center", va="center", size="small" if len(names) < 7 else "xx-small"
        )
    ax.grid(False)
    name_ticks(ax.xaxis, names, 26)
    name_ticks(ax.yaxis, tested.labels.tolist(), 26)
    accuracy = np.trace(cells) / cells.sum()
    label(ax, f"predicted {target}", f"true {target}", f"Accuracy {accuracy:.3f}")


def _curves(tested: Outcomes, k: int) -> Array:
    """The true positive rate and the precision along `_STEPS`, averaged over the folds."""
    curves, weights = [], []
    for at in tested.ranked_folds(k):
        found, false = np.cumsum(tested.ranking(k, at)[1:], axis=1)
        roc = np.interp(_STEPS, [0, *false / false[-1]], [0, *found / found[-1]])
        first = (found / found[-1]).searchsorted(np.maximum(_STEPS, 1e-12))
        curves.append([roc, (found / (found + false))[first]])
        weights.append(tested.weights[at].sum())
    if not curves:
        return np.full((2, len(_STEPS)), np.nan)
    return np.asarray(np.average(curves, axis=0, weights=weights))


def _draw_calibration(ax: Any, tested: Outcomes) -> None:
    """How often the machine is borne out, in bins of its confidence that have the same weight."""
    has_probabilities, k = tested.probabilities is not None, tested.sought[0]
    sure: Any = tested.probabilities if has_probabilities else tested.evidence
    if len(tested.sought) == 1:
        x, is_so, y_name = sure[:, k], tested.codes == k, f"share that are {tested.labels[k]}"
        x_name = f"{'probability of' if has_probabilities else 'f, towards'} {tested.labels[k]}"
    else:
        second, first = np.sort(sure, axis=1)[:, -2:].T
        x, is_so = first if has_probabilities else first - second, tested.y == tested.predictions
        x_name = f"{'probability' if has_probabilities else 'lead'} of the predicted class"
        y_name = "share that are right"
    order = np.argsort(x, kind="stable")
    x, is_so, W = x[order], is_so[order], tested.weights[order]
    count = int(np.clip(len(x) // 15, 3, _BINS))
    bins = np.unique_inverse(
        (count * (W.cumsum() - W / 2) / W.sum()).astype(int)[x.searchsorted(x)]
    )[1]
    means = (np.bincount(bins, W * each) / np.bincount(bins, W) for each in (x, is_so))
    ax.plot(*means, "o-", color=ink(), markersize=thickness(4))
    if has_probabilities:
        ax.plot([0, 1], [0, 1], **_chance())
    ax.set_ylim(-0.02, 1.02)
    label(ax, x_name, y_name, "Calibration" if has_probabilities else "Calibration of f")


def _draw_regression(
    fit: Any, residuals: Any, tested: Outcomes, scores: Mapping[str, float], target: str
) -> None:
    y, predicted, count = tested.y, tested.predictions, len(tested.y)
    areas = np.clip(4000 / count, 3, 20) * np.clip(tested.weights / tested.weights.mean(), 0.3, 8)
    style = {"s": areas, "color": faint(colours(1)[0], np.clip(500 / count, 0.15, 0.7))}
    style |= {"linewidths": 0, "rasterized": count > 3000}
    fit.scatter(y, predicted, **style)
    fit.plot(*[[y.min(), y.max()]] * 2, **_chance() | {"color": ink()})
    residuals.scatter(predicted, y - predicted, **style)
    residuals.axhline(0, **_chance() | {"color": ink()})
    for ax in fit, residuals:
        ax.locator_params(axis="x", nbins=5)
    label(fit, f"true {target}", f"predicted {target}", f"R² {scores.get('r2', np.nan):.3f}")
    label(residuals, f"predicted {target}", "true − predicted", f"RMSE {readable(scores['rmse'])}")
