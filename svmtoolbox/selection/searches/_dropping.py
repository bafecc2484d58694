"""When a point's first folds show that the rest are not worth fitting."""

import math

import numpy as np

from ..._support import Array

DROPPED = "dropped"  # how the status of such a point begins
_WORTHWHILE = 0.25  # a gain of fewer standard errors than this is none
_LUCK = 0.5  # the most that the other folds are hoped to bring, in deviations of the rival's folds


def standard_error(losses: Array) -> float:
    """The standard error of the mean over the folds, or NaN if fewer than two have a loss."""
    known = losses[~np.isnan(losses)]
    return float(known.std(ddof=1) / math.sqrt(len(known))) if len(known) > 1 else math.nan


def cannot_win(losses: Array, rival: Array) -> bool:
    """Whether to drop a point, given its losses in the first k folds and the best's in all K.

    The two are compared fold by fold, which cancels how hard each fold is. The mean of k such
    differences misses that of all K by about their deviation times sqrt(1/k - 1/K).
    """
    differences = losses - rival[: len(losses)]
    differences, error = differences[~np.isnan(differences)], standard_error(rival)
    if len(differences) == 0:
        return False
    hope = _LUCK * error * math.sqrt(len(rival) / len(differences) - 1)
    return bool(differences.mean() - hope > -_WORTHWHILE * error)
