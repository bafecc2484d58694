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
from svmtoolbox.fitting import _classification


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


def test_pairs_are_batched_unless_a_callback_watches():
    X, y, W = classes_of(0)
    svm, seen = st.SupportVectorMachine(), []
    assert svm.fit(X, y, W).solution.algorithm == "SMO"
    copy = pickle.loads(pickle.dumps(svm))
    svm.set_params(trainer=st.Automatic(callback=seen.append)).fit(X, y, W)
    assert (svm.solution.algorithm, len(seen) >= 10) == ("Chunking", True)
    assert copy.solution.objective == pytest.approx(svm.solution.objective, rel=1e-6)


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
    counted = Mock(wraps=_classification.fit_sigmoid)
    monkeypatch.setattr(_classification, "fit_sigmoid", counted)
    svm.add(X[-1:], y[-1:], W[-1:])
    assert counted.call_count == 5
    np.testing.assert_allclose(svm.predict_proba(X), expected, atol=1e-5)
