"""The one rule for float32, which training and prediction both follow.

A product K @ c may be taken in float32, twice as fast, because its error is known. Each kernel
gives the typical error of one value. These errors are independent, so they add up like a random
walk. Wherever a few times that could change a decision, the product is taken again in float64.
"""

import math

import numpy as np

from .._support import Array

#: How many times its typical error a result may be off. Training recomputes some results and widens
#: this if they say so. Prediction has no such check, and allows more.
CHECKED_SIGMAS, UNCHECKED_SIGMAS = 8.0, 32.0


def product_error(value_error: float, coefficients: Array) -> float:
    """The typical error of K @ coefficients, if that of one kernel value is `value_error`."""
    return value_error * math.sqrt(np.square(coefficients).sum())
