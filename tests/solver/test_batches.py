"""Small problems that are solved together get what each would get alone."""

import os
import pickle
from unittest.mock import Mock

import numpy as np
import pytest
from audit import exact_violation
from hypothesis import given, settings
from hypothesis import strategies as some
from problems import EVERY_FORMULATION as FORMULATIONS
from problems import KERNELS, interior_point, sample

import svmtoolbox as st
from svmtoolbox.fitting import _class_model


def classes_of(seed, count=5, rows=60):
    random, y = np.random.default_rng(seed), np.arange(rows) % count
    X = 2 * random.normal(size=(count, 3))[y] + random.normal(size=(rows, 3))
    return X, y, random.uniform(0.3, 2, rows)


@settings(max_examples=40)
@given(
    some.sampled_from(["hinge", "squared-hinge", "nu"]),
    some.sampled_from(list(KERNELS)),
    some.integers(0, 10**6),
)
def test_each_pair_agrees_with_an_interior_point_solver(formulation, kernel, seed):
    (X, y, W), (own, formula) = classes_of(seed, 4), KERNELS[kernel]
    X[:, 0] += 3 * y * (formulation == "nu")  # so that there is a margin
    svm = FORMULATIONS[formulation](kernel=own, trainer=st.Automatic(tol=1e-7)).fit(X, y, W)
    for pair, binary in svm.machines.items():
        rows = np.isin(y, pair)
        K, signs = formula(X[rows], X[rows]), np.where(y[rows] == pair[1], 1, -1)
        coefficients, b, objective = interior_point(svm, K, signs, W[rows])
        assert binary.solution.objective == pytest.approx(objective, rel=1e-5)
        f = binary.decision_function(X[rows])
        np.testing.assert_allclose(f, K @ coefficients - b, atol=2e-3)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_folds_agree_with_those_solved_one_by_one(formulation):
    X, y, W = sample(formulation, n=60)
    together, alone = (
        st.CrossValidation(folds=4).per_row(
            FORMULATIONS[formulation](trainer=kind(tol=1e-8)).fit(X, y, W)
        )
        for kind in (st.Automatic, st.ActiveSet)
    )
    np.testing.assert_allclose(together, alone, atol=1e-5)


WATCHERS = {"callback": lambda state: None, "max_iter": 10**6, "max_time": 1e4}


@pytest.mark.parametrize("watcher", WATCHERS)
@pytest.mark.parametrize("formulation", ["hinge", "nu"])
def test_watching_changes_no_pair(formulation, watcher):
    X, y, W = classes_of(1)
    plain, watched = (
        FORMULATIONS[formulation](probability=True, trainer=st.Automatic(**settings)).fit(X, y, W)
        for settings in ({}, {watcher: WATCHERS[watcher]})
    )
    assert watched.solution.algorithm == plain.solution.algorithm == "SMO"
    assert np.array_equal(
        pickle.loads(pickle.dumps(plain)).predict_proba(X), watched.predict_proba(X)
    )


def test_watching_changes_no_fit_that_is_handed_on():
    X, y = st.datasets.moons(700, noise=0.35)
    plain, watched = (
        st.SupportVectorMachine(C=1e5, trainer=st.Automatic(callback=callback)).fit(X, y)
        for callback in (None, lambda state: None)
    )
    assert "ActiveSet" in plain.solution.algorithm
    assert np.array_equal(plain.alpha, watched.alpha)


def test_a_callback_sees_each_pair_at_its_end():
    seen = []
    svm = st.SupportVectorMachine(trainer=st.Automatic(callback=seen.append)).fit(*classes_of(0))
    objectives = [binary.solution.objective for binary in svm.machines.values()]
    assert [state.objective for state in seen] == pytest.approx(objectives)


@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"max_time": 1e-9}])
def test_a_limit_stops_the_pairs_where_they_are(limit):
    svm = st.SupportVectorMachine(C=1e3, trainer=st.Automatic(**limit))
    with pytest.warns(st.ConvergenceWarning, match=next(iter(limit))):
        svm.fit(*st.datasets.iris())
    assert svm.solution.algorithm == "SMO"
    assert svm.solution.iterations <= 3 * limit.get("max_iter", 100)


class InNumPy(st.ActiveSet):
    """Steps on the worst pair of every problem at once."""

    def batch_steps(self, batch):
        each, taken, beta, g = np.arange(len(batch)), 0, batch.beta, batch.gradient
        while True:
            rising = np.where(beta < batch.upper, g, -np.inf)
            falling = np.where(beta > batch.lower, g, np.inf)
            i, j = rising.argmax(axis=1), falling.argmin(axis=1)
            slope = g[each, i] - g[each, j]
            is_due = (slope > batch.aims) & (taken < batch.steps_left)
            if not is_due.any():
                return taken
            change = batch.K[each, i] - batch.K[each, j]
            peak = slope / np.maximum(change[each, i] - change[each, j], 1e-12)
            room = np.minimum(
                batch.upper[each, i] - beta[each, i], beta[each, j] - batch.lower[each, j]
            )
            step = np.minimum(peak, room) * is_due
            beta[each, i] += step
            beta[each, j] -= step
            beta.clip(batch.lower, batch.upper, out=beta)
            g -= step[:, None] * change
            taken = taken + is_due


def test_a_users_trainer_is_batched_if_it_says_so():
    X, y, W = classes_of(2, rows=63)
    own, exact = (
        st.SupportVectorMachine(trainer=kind(tol=1e-7)).fit(X, y, W)
        for kind in (InNumPy, st.ActiveSet)
    )
    assert own.solution.algorithm == "InNumPy" and own.solution.kernel_evaluations < 2 * 63**2
    np.testing.assert_allclose(own.decision_function(X), exact.decision_function(X), atol=1e-5)


@pytest.mark.parametrize(
    "spoil", [lambda beta: beta * 0, lambda beta: beta + 0.01, lambda beta: beta * np.nan]
)
def test_a_batch_is_not_taken_on_trust(spoil):
    class Careless(st.Chunking):
        def batch_steps(self, batch):
            taken = st.Automatic().batch_steps(batch)
            batch.beta[:] = spoil(batch.beta)
            return taken

    X, y, W = classes_of(0, 3)
    for pair, binary in st.SupportVectorMachine(trainer=Careless()).fit(X, y, W).machines.items():
        assert (
            exact_violation(binary, X, np.where(y == pair[1], 1, -1), W * np.isin(y, pair)) < 1.5e-3
        )


def test_a_trainer_that_does_not_apply_gets_no_batch():
    class Choosy(InNumPy):
        def obstacle(self, problem):
            return "it is choosy"

    with pytest.raises(ValueError, match="it is choosy"):
        st.SupportVectorMachine(trainer=Choosy()).fit(*classes_of(0))


def test_a_subclass_with_steps_of_its_own_takes_them():
    class Own(st.Automatic):
        def steps(self, state):
            yield from state.hand_to(st.ActiveSet())

    assert (
        st.SupportVectorMachine(trainer=Own()).fit(*classes_of(0)).solution.algorithm == "ActiveSet"
    )


@pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SVMTOOLBOX_BATCHES", 4))))
def test_nasty_pairs_are_right_or_say_so(seed):
    random, audited = np.random.default_rng(seed), 0
    for _ in range(12):
        X, y, W = classes_of(random.integers(10**6), 3, 24)
        X[0, 0] = 10 ** random.uniform(0, 7)
        X += random.choice([0, 1e3, 1e6, 1e9])
        W **= random.choice([1, 10])
        kernel = random.choice([st.Linear(), st.Polynomial(degree=2), st.RBF(gamma=0.5)])
        svm = st.SupportVectorMachine(
            C=10 ** random.uniform(-2, 4), kernel=kernel, scale=False
        ).fit(X, y, W)
        for pair, binary in svm.machines.items():
            if binary.solution.converged:
                signs, own = np.where(y == pair[1], 1, -1), W * np.isin(y, pair)
                assert exact_violation(binary, X, signs, own) <= 1.5e-3
                audited += 1
    assert audited > 12


def test_add_solves_only_the_pairs_of_its_class():
    X, y, W = classes_of(0, 6, 90)
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=0.3), trainer=st.Automatic(tol=1e-8))
    expected = svm.fit(X, y, W).decision_function(X)
    untouched = svm.fit(X[:-1], y[:-1], W[:-1]).machines[0, 1].solution.seconds
    svm.add(X[-1:], y[-1:], W[-1:])
    np.testing.assert_allclose(svm.decision_function(X), expected, atol=1e-6)
    assert svm.machines[0, 1].solution.seconds == untouched


@pytest.mark.parametrize("formulation", ["hinge", "nu"])
def test_probabilities_agree_with_those_of_folds_solved_one_by_one(formulation):
    X, y, W = classes_of(1)
    together, alone = (
        FORMULATIONS[formulation](probability=True, trainer=trainer(tol=1e-8)).fit(X, y, W)
        for trainer in (st.Automatic, st.SMO)
    )
    np.testing.assert_allclose(together.predict_proba(X), alone.predict_proba(X), atol=1e-5)


def test_add_fits_only_the_sigmoids_of_its_class(monkeypatch):
    X, y, W = classes_of(0, 6, 90)
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=0.3), probability=True)
    expected = svm.set_params(trainer__tol=1e-8).fit(X, y, W).predict_proba(X)
    svm.fit(X[:-1], y[:-1], W[:-1])
    counted = Mock(wraps=_class_model.fit_sigmoids)
    monkeypatch.setattr(_class_model, "fit_sigmoids", counted)
    svm.add(X[-1:], y[-1:], W[-1:])
    assert sum(len(call.args[3]) for call in counted.call_args_list) == 5
    np.testing.assert_allclose(svm.predict_proba(X), expected, atol=1e-5)
