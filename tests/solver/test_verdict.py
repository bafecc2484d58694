"""The one rule for "converged", against a search over all pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from svmtoolbox.solver._verdict import verdict


@given(some.integers(0, 10**6), some.integers(1, 7), some.integers(0, 2))
def test_the_worst_violation_is_that_of_the_worst_pair(seed, n, equalities):
    random = np.random.default_rng(seed)
    g, errors, beta = random.normal(size=n), random.uniform(0, 1, n), random.integers(0, 3, n) / 2
    group = random.integers(0, max(equalities, 1), n).astype(np.int8)
    rising = [(i, group[i], g[i] + errors[i]) for i in range(n) if beta[i] < 1]
    falling = [(i, group[i], g[i] - errors[i]) for i in range(n) if beta[i] > 0]
    if not equalities:
        rising, falling = [*rising, (-1, 0, 0)], [*falling, (-2, 0, 0)]
    pairs = [high - low for i, a, high in rising for j, b, low in falling if i != j and a == b]
    expected = max([0, *pairs])
    is_converged, worst = verdict(
        g, errors, (beta, np.zeros(n), np.ones(n), group), equalities, 1.0
    )
    assert worst == pytest.approx(expected)
    assert is_converged == (expected <= 1.4)


def test_nan_is_never_converged():
    variables = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2, np.int8)
    assert not verdict(np.array([0, np.nan]), np.zeros(2), variables, 1, 1.0)[0]
