"""The dual problem, `solve` and the compiled loops, without a machine around them."""

import inspect
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from own_parts import Greedy
from problems import TRAINERS, Cauchy, _minimise, sample
from scipy import sparse
from scipy.spatial.distance import cdist

import svmtoolbox as st
from svmtoolbox.gram._row_cache import RowCache
from svmtoolbox.trainers._active_set import active_set_steps
from svmtoolbox.trainers._smo import pair_steps
from svmtoolbox.trainers.parts._pairs import PairLoop


def random_problem(seed, equalities, ridge):
    """Any box, groups and repeated rows, around a point that is feasible."""
    rng, n = np.random.default_rng(seed), 25
    inside, group = rng.normal(size=n), np.arange(n) % max(equalities, 1)
    return st.DualProblem(
        gram=st.Gram(st.RBF(gamma=0.5), rng.normal(size=(20, 2))),
        rows=rng.integers(0, 20, n),
        linear=rng.normal(size=n),
        lower=inside - rng.exponential(size=n),
        upper=inside + rng.exponential(size=n),
        group=group,
        totals=np.bincount(group, inside)[:equalities],
        ridge=rng.uniform(0.1, 1, n) if ridge else None,
    )


def hessian(problem):
    K = problem.gram.block(problem.rows, problem.rows)
    return K if problem.ridge is None else K + np.diag(problem.ridge)


@settings(max_examples=120)
@given(
    some.sampled_from(list(TRAINERS)), some.integers(0, 3), some.booleans(), some.integers(0, 10**6)
)
def test_solve_agrees_with_an_interior_point_solver(trainer, equalities, ridge, seed):
    problem = random_problem(seed, equalities, ridge)
    K, lower = hessian(problem), problem.lower
    A = (problem.group == np.arange(equalities)[:, None]) * 1.0
    x, z, _ = _minimise(
        K, K @ lower - problem.linear, A, problem.totals - A @ lower, problem.upper - lower
    )
    beta = x + lower
    start = np.random.default_rng(seed).normal(size=25) if seed % 2 else None
    solution = TRAINERS[trainer](tol=1e-9).solve(problem, start)
    assert solution.converged
    assert solution.objective == pytest.approx(
        problem.linear @ beta - beta @ K @ beta / 2, abs=1e-7
    )
    np.testing.assert_allclose(solution.multipliers, z[:equalities], atol=1e-4)
    np.testing.assert_allclose(solution.gradient, problem.linear - K @ solution.beta, atol=1e-9)
    assert 0 <= solution.duality_gap < 1e-7


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"gram": np.eye(3)}, "Precomputed"),
        ({"lower": 2}, "lower <= upper"),
        ({"linear": np.nan}, "finite"),
        ({"upper": [1, 1]}, "upper has shape"),
        ({"group": [0, 1, 0]}, "numbered from 0 to 0"),
        ({"group": np.array([0, 256, 0])}, "numbered from 0 to 0"),
        ({"group": [0, 0.5, 0]}, "numbered from 0 to 0"),
        ({"group": np.array([0, 1, 128]), "totals": np.zeros(129)}, "at most 128"),
        ({"rows": [0, 3]}, "from 0 to 2"),
        ({"unit": None}, "two totals"),
        ({"ridge": np.nan}, "ridge"),
        ({"totals": np.nan}, "totals"),
        ({"unit": 0}, "unit"),
    ],
)
def test_a_faulty_problem_is_refused(fault, cause):
    given = {"gram": st.Gram(st.Linear(), np.eye(3)), "linear": 1, "lower": 0, "upper": 1}
    with pytest.raises((TypeError, ValueError, IndexError), match=cause):
        st.DualProblem(**given | fault)


def on_first_subproblem(problem, work):
    """Call work(subproblem) on all the variables, at the starting point."""

    class Once(st.Trainer):
        def steps(self, state):
            work(state.subproblem(state.active))
            yield 1

    Once(max_iter=1).solve(problem)


def test_a_subproblem_refuses_a_mask_of_the_wrong_length():
    with pytest.raises(ValueError, match=r"excluded must have shape \(25,\)"):
        on_first_subproblem(
            random_problem(3, 1, False),
            lambda sub: sub.violators(2, np.arange(0), np.zeros(3, bool)),
        )


class TestLoops:
    @pytest.mark.parametrize("second_order", [True, False])
    def test_pair_steps_are_the_textbooks(self, second_order):
        problem = random_problem(3, 1, ridge=True)
        K = hessian(problem)

        def compare(sub):
            beta, loop = sub.beta.copy(), PairLoop(pair_steps, sub, second_order, 0.0)
            for _ in range(30):
                g = problem.linear - K @ beta
                i = np.where(beta < problem.upper, g, -np.inf).argmax()
                gaps = np.where(beta > problem.lower, np.maximum(g[i] - g, 0), 0)
                curvatures = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)
                j = (gaps**2 / curvatures if second_order else gaps).argmax()
                steps, gain, _ = loop(1)
                if (
                    np.sort(g[beta < problem.upper])[-2] > g[i] - 1e-12
                    or np.sort(gaps)[-2] > gaps[j] - 1e-12
                ):
                    i, j = loop.pair  # rounding breaks the tie
                else:
                    assert (steps, loop.pair) == (1, (i, j))
                    checked.append(i)
                peak = (g[i] - g[j]) / (K[i, i] + K[j, j] - 2 * K[i, j])
                step = min(peak, problem.upper[i] - beta[i], beta[j] - problem.lower[j])
                assert gain == pytest.approx((g[i] - g[j]) * step * (1 - step / peak / 2))
                beta[[i, j]] += step, -step
                np.testing.assert_allclose(sub.beta, beta, atol=1e-12)
                np.testing.assert_allclose(sub.gradient[:25], problem.linear - K @ beta, atol=1e-12)
                beta = sub.beta.copy()

        checked = []
        on_first_subproblem(problem, compare)
        assert len(checked) > 10

    def test_the_active_set_loop_keeps_its_factor(self):
        X, y, _ = sample("hinge")
        K, lower, upper = st.RBF(gamma=1)(X, X), np.minimum(2.0 * y, 0), np.maximum(2.0 * y, 0)
        beta, g = np.zeros(40), y * 1.0
        L, members, references, size = free = (
            np.zeros((42, 42)),
            np.arange(42),
            np.array([-1]),
            np.array([0]),
        )
        arguments = (
            K,
            g,
            (beta, lower, upper, np.zeros(40, np.int8)),
            free,
            np.arange(42),
            np.zeros((4, 42)),
        )
        while active_set_steps(*arguments, 1e-10, 1)[0]:
            own, m = members[: size[0]], size[0]
            Z = np.eye(40)[:, own] - np.eye(40)[:, references]
            np.testing.assert_allclose(
                np.tril(L[:m, :m]) @ np.tril(L[:m, :m]).T, Z.T @ K @ Z, atol=1e-10
            )
            np.testing.assert_allclose(g, y - K @ beta, atol=1e-10)
        assert (
            sorted([*members[: size[0]], *references])
            == np.flatnonzero((lower < beta) & (beta < upper)).tolist()
        )
        assert g[beta < upper].max() - g[beta > lower].min() <= 1e-10

    @settings(max_examples=40)
    @given(
        some.integers(1, 70),
        some.integers(1, 70),
        some.sampled_from([1, 7, 40, 300]),
        some.booleans(),
    )
    def test_tiles_of_any_shape(self, rows, cols, features, is_sparse):
        rng = np.random.default_rng(rows)
        X = rng.normal(size=(70, features)) * (
            rng.uniform(size=(70, features)) < (0.1 if is_sparse else 1)
        )
        gram = st.Gram(st.RBF(gamma=1 / features), sparse.csr_array(X) if is_sparse else X)
        some_rows, some_cols, c = (
            rng.integers(0, 70, rows),
            rng.integers(0, 70, cols),
            rng.normal(size=cols),
        )
        K = np.exp(-cdist(X[some_rows], X[some_cols], "sqeuclidean") / features)
        np.testing.assert_allclose(gram.block(some_rows, some_cols), K, atol=1e-13)
        np.testing.assert_allclose(gram.product(some_rows, some_cols, c), K @ c, atol=1e-12)


class TestServices:
    X, y = st.datasets.moons(3000, noise=0.2)

    def watched(self, trainer, look, **settings):
        seen = []
        trainer.callback = lambda state: seen.append(look(state))
        return st.SupportVectorMachine(C=10, trainer=trainer, **settings).fit(self.X, self.y), seen

    @pytest.mark.parametrize("kind", [st.SMO, st.Chunking, st.ActiveSet, Greedy])
    def test_shrinking_engages(self, kind):
        svm, active = self.watched(kind(), lambda state: len(state.active))
        assert min(active) < 1000
        assert svm.solution.converged

    @pytest.mark.parametrize(("tol", "dtype"), [(1e-3, np.float32), (1e-8, np.float64)])
    def test_float32_is_used_where_it_can_resolve_tol(self, tol, dtype):
        _, kinds = self.watched(st.Chunking(tol=tol), lambda state: state.subproblem([0]).K.dtype)
        assert kinds[0] == dtype

    @pytest.mark.parametrize("kind", [st.SMO, Greedy])
    def test_the_cache_spares_kernel_rows(self, kind):
        roomy, cramped = (
            st.SupportVectorMachine(C=1000, trainer=kind(memory_mb=mb))
            .fit(self.X[:600], self.y[:600])
            .solution
            for mb in (100, 0.001)
        )
        assert roomy.kernel_evaluations < 600**2 < cramped.kernel_evaluations
        assert roomy.objective == pytest.approx(cramped.objective, rel=1e-5)

    @pytest.mark.parametrize("classes", [2, 3])
    def test_wide_rows_use_the_matrix_symmetry(self, classes):
        X, y = np.random.default_rng(0).normal(size=(3000, 200)), np.arange(3000) % classes
        stored, recomputed = (
            st.SupportVectorMachine(trainer=st.Chunking(memory_mb=mb)).fit(X, y)
            for mb in (1024, 40)
        )
        f = stored.decision_function(X[:50])
        np.testing.assert_allclose(f, recomputed.decision_function(X[:50]), atol=5e-3)
        parts = [each.solution for each in stored.machines.values()]
        assert all(each.converged for each in parts)
        assert len(stored.support) > 2900
        assert sum(each.kernel_evaluations for each in parts) < 0.9 * 3000**2

    def test_pair_steps_give_way_early_at_a_very_large_C(self):
        X, y = st.datasets.checkerboard(3000, noise=0.2)
        svm = st.SupportVectorMachine(kernel=st.RBF(gamma=0.5), C=1e5).fit(X, y)
        assert (svm.solution.status, svm.solution.algorithm) == (
            "converged",
            "Chunking, then ActiveSet",
        )
        assert svm.solution.iterations < 60_000

    def test_folds_share_the_rows_of_a_users_kernel(self):
        counted = []

        def counting(A, B):
            counted.append(len(A) * len(B))
            return Cauchy()(A, B)

        svm = st.SupportVectorMachine(
            kernel=st.FunctionKernel(counting), trainer=st.Chunking(size=64)
        )
        points = [{"C": C} for C in (1, 2, 4, 8)]
        st.GridSearch(svm, points).fit(self.X[:700], self.y[:700])
        together, counted[:] = sum(counted), []
        for point in points:
            st.GridSearch(svm, [point]).fit(self.X[:700], self.y[:700])
        assert 2 * together < sum(counted)

    @settings(max_examples=30)
    @given(some.integers(0, 10**6))
    def test_the_cache_always_holds_the_right_rows(self, seed):
        rng = np.random.default_rng(seed)
        K, cache = rng.normal(size=(12, 12)), RowCache(np.empty((5, 12)), 12)
        for _ in range(20):
            missing = rng.permutation(np.flatnonzero(cache.slot < 0))[:2]
            cache.fetch(missing, lambda rows, out: np.copyto(out, K[rows]))
            held = np.flatnonzero(cache.slot >= 0)
            assert set(missing) <= set(held)
            assert np.array_equal(cache.lines[cache.slot[held]], K[held])


class TestWhatIsShown:
    X, y, W = sample("hinge")

    @pytest.mark.parametrize("offset", [0, 1e4])
    def test_margin_slacks_problem_and_multipliers(self, offset):
        X, y = self.X + offset, self.y
        svm = st.SupportVectorMachine(kernel=st.Linear(), trainer=st.ActiveSet(tol=1e-8))
        svm.fit(X, y, self.W)
        assert svm.margin == pytest.approx(1 / np.linalg.norm(svm.w))
        np.testing.assert_allclose(
            svm.slacks, np.maximum(1 - y * (X @ svm.w - svm.b), 0), atol=1e-6
        )
        assert svm.solution.multipliers == pytest.approx([-svm.b])
        again = st.ActiveSet(tol=1e-5).solve(svm.problem)
        assert again.objective == pytest.approx(svm.solution.objective, rel=1e-5)
        assert np.array_equal(svm.problem.upper, self.W * (y > 0))

    def test_slacks_of_the_other_kinds(self):
        X, y, _ = sample("regression")
        svr, detector = (
            st.SupportVectorRegression(epsilon=0.3).fit(X, y),
            st.OneClassMachine().fit(X),
        )
        np.testing.assert_allclose(svr.slacks, np.maximum(np.abs(y - svr.predict(X)) - 0.3, 0))
        np.testing.assert_allclose(detector.slacks, np.maximum(-detector.decision_function(X), 0))

    def test_reprs(self):
        states = []
        trainer = st.SMO(callback=lambda state: states.append(pickle.loads(pickle.dumps(state))))
        svm = st.SupportVectorMachine(kernel=st.Linear(), C=2, trainer=trainer).fit(
            [[-1], [1]], [0, 1]
        )
        assert (
            repr(svm.problem)
            == "<DualProblem: 2 variables in [-2, 2], 1 equality with total 0, Linear()>"
        )
        assert repr(states[0]) == (
            "<TrainingState: iteration 1, objective 0.5, violation 0; "
            "of 2 variables, 2 are active and 2 free>"
        )

    def test_every_public_signature_names_its_arguments(self):
        things = [getattr(st, name) for name in st.__all__]
        classes = [
            each for each in things if inspect.isclass(each) and not issubclass(each, Exception)
        ]
        methods = [
            getattr(kind, name, None) for kind in classes for name in ("__init__", "plot", "fit")
        ]
        for function in filter(inspect.isfunction, things + methods):
            kinds = [each.kind for each in inspect.signature(function).parameters.values()]
            assert inspect.Parameter.VAR_KEYWORD not in kinds, function
