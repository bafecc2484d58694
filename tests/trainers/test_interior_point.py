"""The interior-point method, and the crossover that any trainer can end with."""

import clarabel
import numpy as np
import pytest
from problems import EVERY_FORMULATION, KERNELS, interior_point, kkt_violation, sample
from scipy import sparse
from shared import dense

import svmtoolbox as st
from svmtoolbox.trainers.parts._linear_system import LinearSystem


class GeneralSolver(st.Trainer):
    """Clarabel's answer, taken as it is: no variable is exactly at a bound."""

    def __init__(self, accuracy=1e-8, **settings):
        super().__init__(**settings)
        self.accuracy = accuracy

    def steps(self, state):
        problem, n = state.problem, len(state.problem)
        groups = problem.group == np.arange(len(problem.totals))[:, None]
        A = np.vstack([groups, np.eye(n), -np.eye(n)])
        limits = np.concatenate([problem.totals, problem.upper, -problem.lower])
        cones = [clarabel.ZeroConeT(len(groups)), clarabel.NonnegativeConeT(2 * n)]
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.tol_gap_abs = settings.tol_gap_rel = self.accuracy
        H = sparse.csc_matrix(np.triu(state.block(state.active)))
        arguments = H, -problem.linear, sparse.csc_matrix(A), limits, cones, settings
        answer = np.array(clarabel.DefaultSolver(*arguments).solve().x)
        state.move(np.arange(n), answer)
        yield 1


@pytest.mark.parametrize("trainer", [GeneralSolver(), st.InteriorPoint()], ids=repr)
def test_heart_scale_gets_libsvms_free_set_and_threshold(trainer):
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=1 / 13), trainer=trainer)
    svm.fit(*dense("heart_scale"))
    assert (len(svm.I), len(svm.J), svm.b) == (25, 107, pytest.approx(0.4245, abs=1e-4))
    assert svm.solution.algorithm == f"{type(trainer).__name__}, then crossover"


@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
@pytest.mark.parametrize(
    "trainer",
    [GeneralSolver(), GeneralSolver(1e-5), st.InteriorPoint()],
    ids=repr,
)
def test_the_crossover_finds_the_exact_sets(formulation, trainer):
    X, y, W = sample(formulation, n=90)
    exact, crossed = (
        EVERY_FORMULATION[formulation](kernel=st.RBF(gamma=0.5), trainer=each).fit(X, y, W)
        for each in (st.ActiveSet(tol=1e-10), trainer.set_params(tol=1e-6))
    )
    assert (crossed.I.tolist(), crossed.J.tolist()) == (exact.I.tolist(), exact.J.tolist())
    assert crossed.b == pytest.approx(exact.b, abs=1e-5)
    assert crossed.solution.iterations < 40


@pytest.mark.parametrize("C", [1e-3, 1e-6])
@pytest.mark.parametrize("trainer", [GeneralSolver(1e-12), st.InteriorPoint()], ids=repr)
def test_the_sets_are_exact_where_tol_would_not_tell_them_apart(trainer, C):
    X, y = (each[sample("hinge", n=150)[0][:, 2] < 2.2] for each in sample("hinge", n=150)[:2])
    exact, crossed = (
        st.SupportVectorMachine(C=C, trainer=each).fit(X, y)
        for each in (st.ActiveSet(tol=1e-12), trainer)
    )
    assert (crossed.I.tolist(), crossed.J.tolist()) == (exact.I.tolist(), exact.J.tolist())


def test_the_crossover_mends_a_sum_that_is_slightly_off():
    class Inexact(GeneralSolver):
        def steps(self, state):
            next(super().steps(state))
            state.move(state.active, state.beta + 1e-7)
            yield 1

    svm = st.SupportVectorMachine(trainer=Inexact()).fit(*sample("hinge", n=90))
    assert svm.solution.converged
    assert abs(svm.solution.beta.sum()) < 1e-12


def test_a_fit_that_is_cut_short_has_something_to_show():
    X, y = st.datasets.moons()
    with pytest.warns(st.ConvergenceWarning):
        svm = st.SupportVectorMachine(C=1e4, trainer=st.InteriorPoint(max_iter=4)).fit(X, y)
    assert svm.solution.objective > 0
    assert svm.score(X, y) > 0.75


def test_the_crossover_does_not_finish_a_poor_trainers_work():
    class FallsShort(GeneralSolver):
        def steps(self, state):
            next(super().steps(state))
            state.move(state.active, 0.995 * state.beta)
            yield 1

    svm = st.SupportVectorMachine(C=100, trainer=FallsShort())
    with pytest.warns(st.ConvergenceWarning):
        svm.fit(*sample("hinge", n=90))
    assert svm.solution.algorithm == "FallsShort"


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
@pytest.mark.parametrize("formulation", ["hinge", "squared-hinge", "regression", "nu-regression"])
@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
def test_the_steps_are_few_at_any_C(formulation, kernel, C):
    X, y, W = sample(formulation, n=400)
    K, formula = KERNELS[kernel][0], KERNELS[kernel][1]
    svm = EVERY_FORMULATION[formulation](kernel=K, C=C, trainer=st.InteriorPoint()).fit(X, y, W)
    assert kkt_violation(svm, formula(X, X), y, W) < 1.5e-3
    assert svm.solution.iterations < 70


def test_the_kernel_matrix_is_computed_about_once():
    X, y, W = sample("regression", n=300)
    svm = st.SupportVectorRegression(trainer=st.InteriorPoint()).fit(X, y, W)
    objective = interior_point(svm, svm.kernel_(X, X), y, W)[2]
    assert svm.solution.objective == pytest.approx(objective, rel=1e-8)
    assert svm.solution.kernel_evaluations < 3 * 300**2


def test_it_refuses_to_pass_its_memory_unless_there_is_a_feature_map():
    X, y = st.datasets.moons(3000, noise=0.3)
    trainer = st.InteriorPoint(memory_mb=10)
    with pytest.raises(ValueError, match=r"InteriorPoint does not apply.*memory_mb=138"):
        st.SupportVectorMachine(trainer=trainer).fit(X, y)
    assert not trainer.supports(st.SupportVectorMachine().fit(X, y).problem)
    for kernel in st.Linear(), st.Polynomial(), st.Nystroem(st.RBF(), 30):
        assert st.SupportVectorMachine(kernel=kernel, trainer=trainer).fit(X, y).solution.converged


def test_a_sum_that_pins_a_class_to_its_bounds():
    X, y = st.datasets.moons(120, noise=0.3)
    W = np.where(y == y.max(), 1, 3)
    one, other = (
        st.NuSupportVectorMachine(nu=0.5, trainer=kind(tol=1e-8)).fit(X, y, W)
        for kind in (st.InteriorPoint, st.SMO)
    )
    np.testing.assert_allclose(one.decision_function(X), other.decision_function(X), atol=1e-6)
    assert one.solution.iterations < 30


@pytest.mark.parametrize("n", [1, 7, 384, 385, 700])
def test_a_linear_system_agrees_with_lapack_on_any_threads(n):
    random = np.random.default_rng(n)
    A, extra, values = random.normal(size=(n, 5)), random.uniform(1, 2, n), random.normal(size=n)
    one, two = (LinearSystem(np.tril(A @ A.T), extra, k).solve(values) for k in (1, 2))
    np.testing.assert_allclose(one, np.linalg.solve(A @ A.T + np.diag(extra), values), atol=1e-10)
    assert np.array_equal(one, two)
