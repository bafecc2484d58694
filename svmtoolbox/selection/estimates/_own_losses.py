"""A user's loss function: calling it, and finding out if it has been misunderstood.

A score that is minimised, or a measure of ranking that is fed labels, gives numbers that look right
and picks a poor machine. A lambda does not say what it is, so it is tried on made-up outputs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._support import Array
from ._losses import Sample


def call(function: Callable[..., Any], sample: Sample) -> Array:
    """A loss per row, or one number. Of two classes' probabilities it is given the second's."""
    y, outputs = sample.y, sample.outputs
    outputs = outputs[:, 1] if outputs.shape[1:] == (2,) else outputs
    losses = np.asarray(function(y, outputs), float)
    if losses.ndim == 0 and np.ptp(sample.weights) > 0:
        try:
            return np.asarray(function(y, outputs, sample_weight=sample.weights), float)
        except TypeError as error:
            raise TypeError(
                "The rows have weights, so a loss that returns one number must take sample_weight "
                f"({error}). Add that argument, or return a loss for each row."
            ) from error
    if losses.shape not in ((), y.shape):
        raise ValueError(f"loss must return one number, or one per row: {losses.shape}.")
    return losses


def check_behaviour(
    function: Callable[..., Any], method: str | None, y: Array, labels: Array
) -> None:
    """Raise if the function is a score, or is given no `method` but wants more than labels."""

    tried = partial(_tried, function, y)
    name = getattr(function, "__name__", repr(function))
    right, wrong = map(tried, _right_and_wrong(method or "predict", y, labels))
    if right > wrong:
        raise ValueError(
            f"The loss {name} is larger for right answers than for wrong ones, so it is a score, "
            "and a search would pick the worst machine. Pass a scikit-learn scorer or its name as "
            "scoring=, or use 1 minus the score."
        )
    if method is None and len(labels) == 2 and labels.dtype.kind in "biuf":
        is_second, far = 1.0 * (y == labels[1]), float(np.abs(labels * 1.0).max()) + 10
        wants = _wanted_outputs(tried, is_second, far, wrong)
        if wants is not None:
            named = {"decision_function": '"auc" or "hinge"', "predict_proba": '"log_loss"'}[wants]
            raise ValueError(
                f"The loss {name} measures more than labels, but would be given labels. Pass "
                f'response_method="{wants}", or use a named loss such as {named}. To give it '
                'labels anyway, pass response_method="predict".'
            )


def ranks_rows(function: Callable[..., Any], method: str, y: Array, labels: Array) -> bool:
    """Whether the function looks only at the order of the outputs, as AUC does."""
    if method == "predict":
        return False
    right, wrong = (
        {_tried(function, y, moved) for moved in (outputs, outputs / 100 + 0.1)}
        for outputs in _right_and_wrong(method, y, labels)
    )
    return len(right) == len(wrong) == 1 and right.pop() < wrong.pop()


def _tried(function: Callable[..., Any], y: Array, outputs: Array) -> float:
    try:
        with np.errstate(all="ignore"):
            return float(np.mean(function(y, outputs)))
    except Exception:  # it refuses such outputs, which is an answer too
        return np.nan


def _right_and_wrong(method: str, y: Array, labels: Array) -> tuple[Array, Array]:
    """The outputs of a perfect machine, and of a bad one."""
    if len(labels) == 0:
        return y, np.roll(y, len(y) // 2 + 1)
    codes = labels.searchsorted(y)
    right, wrong = codes, (codes + 1) % len(labels)
    if method == "predict":
        return labels[right], labels[wrong]
    low, high = (-1.0, 1.0) if method == "decision_function" else (0.0, 1.0)
    columns = 1 if len(labels) == 2 else np.arange(len(labels))
    first, second = (np.where(np.equal.outer(each, columns), high, low) for each in (right, wrong))
    return first, second


def _wanted_outputs(
    tried: Callable[[Array], float], is_second: Array, far: float, wrong: float
) -> str | None:
    """The method whose outputs a function of two classes is made for, if it is not `predict`."""
    signs, leaning = 2 * is_second - 1, 0.25 + is_second / 2
    if tried(signs) == tried(far + signs / 10) < tried(far - signs / 10):  # only the order counts
        return "decision_function"
    mild, is_refused_beyond_1 = tried(1 - leaning), np.isnan(tried(far + signs))
    if tried(leaning) < mild and (is_refused_beyond_1 or not wrong < 10 * mild):
        return "predict_proba"
    has_a_margin = tried(2 * signs) == tried(signs) < tried(signs / 2) < tried(signs / 4)
    return "decision_function" if has_a_margin else None
