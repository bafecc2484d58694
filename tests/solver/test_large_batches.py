"""Rows that a compiled loop fetches, alone and in batches, against LIBSVM and the plain
formulas."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from problems import EVERY_FORMULATION, KERNELS, kkt_violation, sample
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.svm import SVC

import svmtoolbox as st
from svmtoolbox import fetch_row
from svmtoolbox.fitting._probability import couple, fit_sigmoids

SVM = st.SupportVectorMachine


def classes_of(seed, rows=1200, count=3, is_sorted=False):
    random = np.random.default_rng(seed)
    y = np.sort(np.arange(rows) % count) if is_sorted else random.integers(count, size=rows)
    return random.normal(size=(count, 3))[y] + random.normal(size=(rows, 3)), y


def check_each_pair(svm, X, y, W):
    for pair, binary in svm.machines.items():
        rows = np.isin(y, pair)
        signs, alpha = np.where(y[rows] == pair[1], 1, -1), binary.alpha[rows]
        g = signs - binary.kernel_(X[rows], X[rows]) @ (alpha * signs)
        C_i = svm.C_ * W[rows]
        if svm.loss == "squared_hinge":
            g, C_i = g - signs * alpha / C_i, np.inf
        rises = np.where(signs > 0, alpha < C_i, alpha > 0)
        falls = np.where(signs > 0, alpha > 0, alpha < C_i)
        assert g[rises].max() - g[falls].min() <= 1.5 * svm.tol_
        assert abs(alpha @ signs) < 1e-11 * alpha.max()
        assert (
            np.abs(binary.solution.gradient - g) <= binary.solution.gradient_errors + 1e-9
        ).all()


@settings(max_examples=25)
@given(
    some.integers(0, 10**6),
    some.sampled_from([0.001, 0.1, 3, 10]),
    some.sampled_from([st.RBF(gamma=0.05), st.RBF(), st.RBF(gamma=8), st.Laplacian()]),
    some.sampled_from(["hinge", "squared_hinge"]),
    some.booleans(),
)
def test_each_pair_is_certified_truly(seed, C, kernel, loss, is_sorted):
    (X, y), W = (
        classes_of(seed, is_sorted=is_sorted),
        np.random.default_rng(seed).uniform(0.2, 2, 1200),
    )
    svm = SVM(kernel=kernel, C=C, loss=loss).fit(X + 100 * is_sorted, y, W)
    assert svm.solution.algorithm.startswith("SMO")
    check_each_pair(svm, X + 100 * is_sorted, y, W)


def test_it_is_libsvms_machine_from_a_part_of_the_matrix():
    X, y = classes_of(0, 3000, 4)
    X += 2 * np.eye(4, 3)[y]
    svm, peer = (
        SVM(kernel=st.RBF(gamma=0.3), C=1).fit(X, y),
        SVC(gamma=0.3, decision_function_shape="ovo").fit(X, y),
    )
    ours = np.column_stack([each.decision_function(X) for each in svm.machines.values()])
    np.testing.assert_allclose(ours, -peer.decision_function(X), atol=0.01)
    support = sum(len(each.support) for each in svm.machines.values())
    assert svm.solution.kernel_evaluations < 2 * 1500 * support


def test_neither_threads_nor_a_small_cache_change_a_bit():
    X, y = classes_of(1, 1600, 4)
    trainers = st.Automatic(threads=1), st.Automatic(threads=3), st.Automatic(memory_mb=0.05)
    first, *others = (SVM(C=0.5, trainer=each).fit(X, y) for each in trainers)
    assert all(
        np.array_equal(first.decision_function(X), each.decision_function(X)) for each in others
    )
    assert others[1].solution.kernel_evaluations > first.solution.kernel_evaluations


def test_a_hard_problem_is_handed_on_with_its_costs():
    X, y = classes_of(2)
    svm = SVM(C=30, kernel=st.RBF(gamma=1)).fit(X, y)
    solution = svm.machines[1, 2].solution
    assert solution.algorithm == "SMO, then Chunking"
    assert 0 < solution.stages[0][1] < solution.iterations == solution.history["iterations"][-1]
    check_each_pair(svm, X, y, np.ones(1200))
    with pytest.warns(st.ConvergenceWarning):
        svm.set_params(trainer=st.Automatic(max_iter=solution.stages[0][1] + 9)).fit(X, y)
    assert svm.machines[1, 2].solution.iterations == solution.stages[0][1] + 9


def test_a_trainer_that_spoils_its_gradient_is_found_out():
    class Spoils(st.Automatic):
        fetches_rows = True

        def batch_steps(self, batch):
            batch.gradient[:] *= 1.0 if batch.beta.any() else 0.99
            return super().batch_steps(batch)

    X, y = classes_of(3)
    check_each_pair(SVM(trainer=Spoils()).fit(X, y), X, y, np.ones(1200))


def test_a_trainer_that_does_not_fetch_gets_small_problems_alone():
    class Looks(st.Automatic):
        def batch_steps(self, batch):
            sizes.extend(batch.sizes.tolist())
            return super().batch_steps(batch)

    sizes, y = [], np.repeat([0, 1, 2], [100, 100, 600])
    SVM(trainer=Looks()).fit(np.random.default_rng(0).normal(size=(800, 2)) + y[:, None], y)
    assert set(sizes) == {200}


@numba.njit
def fetched(source, K, slot, i, kept):
    return K[slot[i]] if slot[i] >= 0 or fetch_row(source, 0, i, kept) else K[0, :0]


@pytest.mark.parametrize("kernel", ["rbf", "polynomial", "linear"])
@pytest.mark.parametrize("formulation", ["squared-hinge", "regression", "hinge-no-bias"])
def test_a_users_loop_fetches_the_rows_of_the_matrix(formulation, kernel):
    class Fetches(st.SMO):
        def steps(self, state):
            sub, whole = state.subproblem(), state.block(state.active)
            first = fetched(sub.source, sub.K, sub.slot, 0, 0)
            for i in range(len(whole)):
                row = fetched(sub.source, sub.K, sub.slot, i, 0)
                np.testing.assert_allclose(row[: len(whole)], whole[i], rtol=1e-12, atol=1e-12)
            np.testing.assert_allclose(first[: len(whole)], whole[0], rtol=1e-12, atol=1e-12)
            assert len(sub.K) < len(whole)
            yield from super().steps(state)

    X, y, W = sample(formulation, n=70)
    svm = EVERY_FORMULATION[formulation](kernel=KERNELS[kernel][0], trainer=Fetches(memory_mb=0.01))
    assert kkt_violation(svm.fit(X, y, W), KERNELS[kernel][1](X, X), y, W) < 1.5e-3


@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_a_lone_problem_in_float32_is_certified_truly(formulation):
    X, y, W = sample(formulation, n=900)
    svm = EVERY_FORMULATION[formulation](kernel=KERNELS["rbf"][0]).fit(X, y, W)
    assert svm.solution.algorithm.startswith("Chunking" if formulation == "nu" else "SMO")
    assert kkt_violation(svm, KERNELS["rbf"][1](X, X), y, W) < 1.5e-3


@pytest.mark.parametrize("multiclass", ["one-vs-one", "one-vs-rest"])
def test_folds_within_a_batch_give_the_probabilities_of_separate_fits(multiclass):
    X, y = classes_of(4, 1000)
    together, alone = (
        SVM(probability=True, multiclass=multiclass, trainer=each).fit(X, y)
        for each in (st.Automatic(), st.Chunking(tol=1e-6))
    )
    np.testing.assert_allclose(together.predict_proba(X), alone.predict_proba(X), atol=1e-3)


@given(some.integers(0, 10**6))
def test_each_sigmoid_is_the_most_likely(seed):
    random, sizes = np.random.default_rng(seed), np.array([4, 30, 9])
    positive = np.concatenate([np.arange(n) % 2 == 0 for n in sizes])
    f = (3 * positive + random.uniform(0, 4, 43)) * np.repeat([1, 1e-3, 50], sizes)
    found = fit_sigmoids(f, positive, np.ones(43), sizes, 1)
    for (slope, intercept), x, is_in in zip(found, *(np.split(a, [4, 34]) for a in (f, positive))):
        targets = np.where(is_in, 1 - 1 / (is_in.sum() + 2), 1 / ((~is_in).sum() + 2))
        unit = x / x.std()

        def loss(theta, x=unit, targets=targets):
            return np.sum(np.logaddexp(0, z := theta[0] * x + theta[1]) - targets * z)

        assert loss([slope * x.std(), intercept]) <= minimize(loss, [1, 0]).fun + 1e-8


@pytest.mark.parametrize("sharpness", [0.3, 3, 40])
@pytest.mark.parametrize("count", [41, 120])
def test_many_classes_are_coupled_as_by_a_direct_solve(count, sharpness):
    random, (a, b) = np.random.default_rng(0), np.triu_indices(count, 1)
    strengths = sharpness * random.normal(size=(5, count))
    pairwise = expit(strengths[:, b] - strengths[:, a] + random.normal(size=(5, len(a))))
    found = couple(pairwise, count)
    for r, p in zip(pairwise.clip(1e-7, 1 - 1e-7), found):
        A = np.zeros((len(r), count))
        A[range(len(r)), a], A[range(len(r)), b] = r, r - 1
        system = np.block([[A.T @ A, np.ones((count, 1))], [np.ones(count), 0]])
        np.testing.assert_allclose(
            p, np.linalg.solve(system, np.eye(count + 1)[-1])[:-1], atol=1e-10
        )
    assert np.array_equal(couple(pairwise[:1], count), found[:1])


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_large_C_starts_with_working_sets(classes, loss):
    X, y = classes_of(4, 1200, classes)
    gentle, stiff = (SVM(C=C, kernel=st.RBF(gamma=0.1), loss=loss).fit(X, y) for C in (1, 1000))
    assert gentle.solution.algorithm.startswith("SMO")
    assert stiff.solution.algorithm.startswith("Chunking")


@pytest.mark.parametrize("unit", [1, 1e4])
def test_a_regressions_C_is_large_or_not_beside_its_targets(unit):
    X, y = st.datasets.sinc(600)
    y, trainer = y * unit / y.std(), st.Automatic(tol=1e-3 * unit)
    for C, first in (1, "SMO"), (1000, "Chunking"):
        svm = st.SupportVectorRegression(C=C * unit, epsilon=0.1 * unit, trainer=trainer).fit(X, y)
        assert svm.solution.converged and svm.solution.algorithm.startswith(first)
