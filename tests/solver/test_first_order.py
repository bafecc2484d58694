"""What the state offers a gradient method: the projection, the curvature and whole moves."""

import clarabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from own_parts import Momentum, ProjectedGradient
from problems import EVERY_FORMULATION, sample
from scipy import sparse

import svmtoolbox as st


def ask(problem, question):
    """question(state), at the start of training."""

    class Asks(st.Trainer):
        def steps(self, state):
            answers.append(question(state))
            yield 1

    answers = []
    Asks(max_iter=1, tol=1e-300).solve(problem)
    return answers[0] if answers else None


def random_problem(random, groups):
    n = int(random.integers(max(2 * groups, 2), 14))
    inside, group = random.normal(size=n), np.arange(n) % max(groups, 1)
    room = random.choice([0, 0.5, 2, np.inf], (2, n))
    return st.DualProblem(
        gram=st.Gram(st.RBF(gamma=1), random.normal(size=(n, 2))),
        linear=random.normal(size=n),
        lower=inside - room[0],
        upper=inside + room[1],
        group=group,
        totals=np.bincount(group, inside)[:groups],
        ridge=random.choice([0, 1]) or None,
    )


@given(some.integers(0, 10**6), some.integers(0, 3), some.sampled_from([0.1, 10]))
def test_the_projection_is_a_qp_solvers(seed, groups, size):
    problem = random_problem(random := np.random.default_rng(seed), groups)
    n, values = len(problem), (size * random.normal(size=len(problem))).round(1)
    ours = ask(problem, lambda state: state.project(values))
    if ours is None:  # the start was optimal
        return
    sums = problem.group == np.arange(groups)[:, None]
    A = sparse.csc_matrix(np.vstack([sums, np.eye(n), -np.eye(n)]))
    limits = np.concatenate([problem.totals, problem.upper, -problem.lower]).clip(max=1e3)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(groups), clarabel.NonnegativeConeT(2 * n)]
    theirs = clarabel.DefaultSolver(
        sparse.eye(n).tocsc(), -values, A, limits, cones, settings
    ).solve()
    assert np.square(ours - values).sum() <= np.square(theirs.x - values).sum() * (1 + 1e-6) + 1e-6
    assert ((problem.lower <= ours) & (ours <= problem.upper)).all()
    np.testing.assert_allclose(sums @ ours, problem.totals, atol=1e-12)


def test_huge_values_are_projected_on_to_the_equality():
    problem = st.SupportVectorMachine().fit(*st.datasets.moons(50)).problem
    values = 1e9 + np.random.default_rng(0).normal(size=50)
    assert abs(ask(problem, lambda state: state.project(values)).sum()) < 1e-12
    for wrong in values[1:], values * np.nan:
        with pytest.raises(ValueError, match="each of the 50 active"):
            ask(problem, lambda state, wrong=wrong: state.project(wrong))


@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_the_curvature_is_the_largest_eigenvalue_within_the_equalities(formulation):
    problem = EVERY_FORMULATION[formulation]().fit(*sample(formulation)).problem
    K, curvature = ask(problem, lambda state: (state.block(state.active), state.curvature))
    sums = 1.0 * (problem.group == np.arange(len(problem.totals))[:, None])
    P = np.eye(len(K)) - sums.T @ (sums / sums.sum(axis=1, keepdims=True))
    assert 1 <= curvature / np.linalg.eigvalsh(P @ K @ P)[-1] <= 1.11


@pytest.mark.parametrize("kind", [ProjectedGradient, Momentum])
@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_a_few_lines_train_every_machine(formulation, kind):
    ours, exact = (
        EVERY_FORMULATION[formulation](kernel=st.RBF(gamma=2), trainer=each)
        .fit(*sample(formulation, n=30))
        .solution
        for each in (kind(), st.ActiveSet(tol=1e-9))
    )
    assert (ours.status, ours.algorithm) == ("converged", kind.__name__)
    assert ours.objective == pytest.approx(exact.objective, rel=1e-3)


@pytest.mark.filterwarnings("ignore:Training stopped")
@pytest.mark.parametrize("kind", [st.SupportVectorMachine, st.SupportVectorRegression])
def test_whole_moves_compute_the_matrix_once_if_it_fits(kind):
    X, y = st.datasets.moons(400, noise=0.3)
    kept, remade = (
        kind(trainer=Momentum(max_iter=30, memory_mb=mb)).fit(X, y).solution for mb in (2, 1)
    )
    assert kept.kernel_evaluations < 2.1 * 400**2 < remade.kernel_evaluations / 10
    np.testing.assert_allclose(kept.beta, remade.beta, atol=1e-9)
