"""Platt's heuristics and conjugate directions, step by step against their definitions."""

import numpy as np
import pytest
from problems import sample

import svmtoolbox as st

KERNEL = st.RBF(gamma=0.5)


def watched_fit(C, **settings):
    """The problem's K, y and bounds, and beta and the pair after each step."""
    X, y, W = sample("hinge", n=60)
    betas, pairs = [np.zeros(60)], []

    def watch(state):
        if len(state.working_set) and (state.beta != betas[-1]).any():
            betas.append(state.beta.copy())
            pairs.append(state.working_set.tolist())

    svm = st.SupportVectorMachine(kernel=KERNEL, C=C, trainer=st.SMO(callback=watch, **settings))
    assert svm.fit(X, y, W).solution.converged
    return KERNEL(X, X), y, (svm.problem.lower, svm.problem.upper), np.array(betas), pairs


def test_platt_sweeps_in_order_and_tries_the_most_different_free_variable_first():
    K, y, (lower, upper), betas, pairs = watched_fit(3, selection="platt")
    threshold, place, covers_all, changed, first_tries = 0.0, 0, True, 0, 0
    for beta, after, pair in zip(betas, betas[1:], pairs):
        g, is_free = y - K @ beta, (lower < beta) & (beta < upper)
        rises, falls = beta < upper, beta > lower
        slopes = g[:, None] - g
        gains = ((slopes > 1e-5) & rises[:, None] & falls) | (
            (slopes < -1e-5) & falls[:, None] & rises
        )
        violates = ((g - threshold > 5e-4) & rises) | ((g - threshold < -5e-4) & falls)
        while True:  # Platt's outer loops find the first variable
            if place == 60:
                place, covers_all, changed = 0, not changed, 0
            first, place = place, place + 1
            if (covers_all or is_free[first]) and violates[first] and gains[first].any():
                break
        assert first in pair
        (second,) = set(pair) - {first}
        distances = np.where(is_free, np.abs(slopes[first]), 0)
        if distances.any() and gains[first, distances > distances.max() - 1e-12].all():
            assert distances[second] == pytest.approx(distances.max())
            first_tries += 1
        elif gains[first, is_free].any():
            assert is_free[second]
        g, free = y - K @ after, [k for k in pair if lower[k] < after[k] < upper[k]]
        threshold, changed = g[free or pair].mean(), changed + 1
    assert first_tries > 100


def test_each_conjugate_step_is_conjugate_to_the_last_unless_that_met_a_bound():
    K, _, (lower, upper), betas, _ = watched_fit(100, conjugate=True)
    steps, checked = np.diff(betas, axis=0), 0
    for before, step, beta in zip(steps, steps[1:], betas[1:]):
        if ((lower < beta) & (beta < upper))[before != 0].all():
            lengths = np.sqrt(before @ K @ before * step @ K @ step)
            assert abs(before @ K @ step) < 1e-6 * lengths
            checked += 1
        else:
            assert np.count_nonzero(step) == 2
    assert checked > 50


@pytest.mark.parametrize("selection", ["second-order", "first-order"])
def test_conjugate_steps_are_clearly_fewer_at_a_large_C(selection):
    X, y = st.datasets.checkerboard(800, noise=0.1)
    plain, conjugate = (
        st.SupportVectorMachine(C=1e4, trainer=st.SMO(selection=selection, conjugate=choice))
        .fit(X, y)
        .solution
        for choice in (False, True)
    )
    assert conjugate.objective == pytest.approx(plain.objective, rel=1e-6)
    assert conjugate.iterations < 0.6 * plain.iterations


@pytest.mark.parametrize(
    "settings", [{"conjugate": "yes"}, {"selection": "platt", "conjugate": True}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match="conjugate"):
        st.SMO(**settings)


@pytest.mark.parametrize(
    "trainer", [st.SMO(conjugate=True), st.SMO(selection="platt"), st.InteriorPoint()], ids=repr
)
def test_a_machine_is_saved_with_its_trainer(trainer):
    st.SupportVectorMachine(trainer=trainer).fit(*st.datasets.moons()).save("svm.npz")
    assert repr(st.load("svm.npz").trainer) == repr(trainer)


@pytest.mark.parametrize("C", [1, 300])
@pytest.mark.parametrize("selection", ["second-order", "first-order", "platt"])
def test_the_run_that_is_watched_is_the_one_that_is_not(selection, C):
    X, y = st.datasets.moons(700, noise=0.3)
    plain, watched = (
        st.SupportVectorMachine(C=C, trainer=st.SMO(selection=selection, callback=each)).fit(X, y)
        for each in (None, lambda state: None)
    )
    assert plain.solution.iterations == watched.solution.iterations
    assert np.array_equal(plain.alpha, watched.alpha)


def test_the_clock_stands_while_a_users_loop_compiles():
    from numba import extending, njit

    from svmtoolbox._support.jit._stopwatch import clock

    def read(): ...

    readings = []
    extending.overload(read)(lambda: readings.extend([clock(), clock()]) or (lambda: 0))
    njit(lambda: read())()
    assert readings[0] == readings[1] < clock()
