"""The trainers that work on w, and the feature matrix that they use."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from problems import EVERY_FORMULATION as FORMULATIONS
from problems import KERNELS, interior_point, kkt_violation, sample
from scipy import sparse
from sklearn.svm import LinearSVC

import svmtoolbox as st

MAPPED = {
    "linear": st.Linear(),
    "cubic": st.Polynomial(gamma=0.3, coef0=2),
    "homogeneous": st.Polynomial(degree=2, coef0=0),
    "sum": 2 * st.Linear() + st.Polynomial(degree=2),
    "nystroem": st.Nystroem(st.RBF(gamma=0.3), rank=12),
}


def texts(rows=1500, words=3000):
    random = np.random.default_rng(0)
    X = sparse.random_array((rows, words), density=0.004, format="csr", random_state=random)
    return X, np.where(X @ random.normal(size=words) + random.normal(0, 0.5, rows) > 0.3, 1, -1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", MAPPED)
def test_features_multiply_to_the_kernel(kernel, form):
    random = np.random.default_rng(0)
    X = random.normal(1, size=(400, 3)) * (random.uniform(size=(400, 3)) < 0.2)
    gram, rows = st.Gram(MAPPED[kernel], form(X)), random.permutation(400)[:300]
    for F in gram.features().subset(rows), gram.features().subset(rows, memory=1e9):
        whole = F[:].toarray() if sparse.issparse(F[:]) else F[:]
        np.testing.assert_allclose(whole @ whole.T, gram.block(rows, rows), atol=1e-8)
        w, factors = random.normal(size=F.dimension), random.normal(size=300)
        np.testing.assert_allclose(F.project(w), whole @ w, atol=1e-8)
        np.testing.assert_allclose(F.combine(np.arange(300), factors), factors @ whole, atol=1e-7)
        for count in 5, 300:
            out, part = np.zeros((F.dimension + 1,) * 2), whole[:count]
            F.add_squares(np.arange(count), factors[:count], out)
            expected = (part.T * factors[:count]) @ part
            np.testing.assert_allclose(np.tril(out[:-1, :-1]), np.tril(expected), atol=1e-7)


def test_features_refuse_what_compiled_code_would_overrun():
    assert st.Gram(st.RBF(), np.eye(3)).features() is None
    F = st.Gram(st.Linear(), np.eye(3)).features()
    with pytest.raises(ValueError, match="Expected 3 numbers"):
        F.project([1.0, 2.0])
    with pytest.raises(IndexError):
        F.combine([3], [1.0])
    with pytest.raises(ValueError, match="3 features"):
        F.add_squares([0], [1.0], np.zeros((2, 2)))


@pytest.mark.parametrize("kernel", ["linear", "polynomial"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_newton_agrees_with_an_interior_point_solver(formulation, kernel):
    (X, y, W), (own, formula) = sample(formulation), KERNELS[kernel]
    machine = FORMULATIONS[formulation](kernel=own, trainer=st.Newton(tol=1e-8)).fit(X, y, W)
    _, b, objective = interior_point(machine, formula(X, X), y, W)
    assert machine.solution.converged
    assert machine.solution.objective == pytest.approx(objective, rel=1e-7)
    assert machine.b == pytest.approx(b, abs=1e-4)


@settings(max_examples=60)
@given(
    some.sampled_from([st.Newton, st.CoordinateDescent]),
    some.sampled_from(["hinge", "squared-hinge", "regression", "hinge-no-bias"]),
    some.sampled_from([np.asarray, sparse.csr_array]),
    some.sampled_from(["none", "real", "whole"]),
    some.sampled_from([0.01, 1, 30]),
    some.integers(0, 10**6),
)
def test_the_kkt_conditions_hold(kind, formulation, form, weights, C, seed):
    X, y, W = sample(formulation, seed, 400, weights)
    X *= np.random.default_rng(seed).uniform(size=X.shape) < (1 if form is np.asarray else 0.2)
    machine = FORMULATIONS[formulation](C=C, kernel=st.Linear(), trainer=kind())
    assert kkt_violation(machine.fit(form(X), y, W), X @ X.T, y, W) <= 1.5e-3


@pytest.mark.parametrize("kind", [st.Newton, st.CoordinateDescent])
@pytest.mark.parametrize("formulation", ["hinge", "regression", "quantile-regression"])
@pytest.mark.parametrize("size", [0.01, 1])
def test_a_narrow_box_does_not_hide_the_equality(kind, formulation, size):
    for seed in range(8):
        X, y, W = sample(formulation, seed, 400, ["none", "real", "whole"][seed % 3])
        machine = FORMULATIONS[formulation](C=1e-4, kernel=st.Linear(), trainer=kind())
        assert machine.fit(X * size, y, W).solution.converged


@pytest.mark.parametrize("C", [1, 1e4])
def test_newton_takes_few_steps_on_many_rows(C):
    X, y, W = sample("hinge", n=40_000)
    svm = st.SupportVectorMachine(kernel=st.Linear(), C=C).fit(X, y, W)
    assert (svm.solution.algorithm, svm.solution.iterations < 150) == ("Newton", True)
    w = (svm.alpha * y) @ X
    primal = w @ w / 2 + C * W @ np.maximum(1 - y * (X @ w - svm.b), 0)
    assert svm.alpha.sum() - w @ w / 2 == pytest.approx(primal, rel=1e-5)


@pytest.mark.parametrize(("C", "chosen"), [(0.01, "Chunking"), (100, "Chunking, then Newton")])
def test_with_many_features_newton_takes_over_only_if_pair_steps_are_many(C, chosen):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 200))
    y = np.sign(X[:, 0] + random.normal(size=1500))
    svm = st.SupportVectorMachine(kernel=st.Linear(), C=C).fit(X, y)
    assert svm.solution.algorithm == chosen
    assert kkt_violation(svm, X @ X.T, y, np.ones(1500)) < 1.5e-3


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_text_goes_to_coordinate_descent_and_agrees_with_liblinear(loss):
    X, y = texts()
    X.indices, X.indptr = X.indices.astype("i4"), X.indptr.astype("i4")
    svm = st.SupportVectorMachine(kernel=st.Linear(), C=1, loss=loss, bias=False).fit(X, y)
    peer = LinearSVC(loss=loss, C=1 if loss == "hinge" else 0.5, fit_intercept=False, tol=1e-6)
    assert svm.solution.algorithm == "CoordinateDescent"
    np.testing.assert_allclose(svm.w, peer.set_params(max_iter=10**5).fit(X, y).coef_[0], atol=5e-3)


@pytest.mark.parametrize("kernel", ["linear", "cubic", "nystroem", "text"])
def test_threads_never_change_a_result(kernel):
    X, y = texts() if kernel == "text" else sample("hinge", n=200_000 // len(kernel))[:2]
    fits = [
        st.SupportVectorMachine(kernel=MAPPED.get(kernel, st.Linear()), trainer=trainer).fit(X, y)
        for trainer in (st.Automatic(threads=1), st.Automatic(threads=3))
    ]
    assert np.array_equal(fits[0].alpha, fits[1].alpha)


@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-9}])
def test_newton_stops_short_and_goes_on(limit):
    X, y, W = sample("hinge", n=3000)
    svm = st.SupportVectorMachine(kernel=st.Linear(), trainer=st.Newton(**limit), warm_start=True)
    with pytest.warns(st.ConvergenceWarning, match=next(iter(limit))):
        svm.fit(X, y, W)
    assert svm.solution.iterations <= limit.get("max_iter", 60)
    assert kkt_violation(svm.set_params(trainer=st.Newton()).fit(X, y, W), X @ X.T, y, W) <= 1.5e-3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kernel": st.RBF()}, "needs a feature map"),
        ({"C": np.inf}, "hard margin"),
        ({"kernel": st.Polynomial(degree=9), "trainer__memory_mb": 0.1}, "memory_mb"),
    ],
)
def test_newton_says_why_it_does_not_apply_and_which_would(changes, cause):
    X, y, _ = sample("hinge")
    svm = st.SupportVectorMachine(kernel=st.Linear(), trainer=st.Newton())
    assert svm.trainer.supports(svm.fit(X, y).problem)
    with pytest.raises(ValueError, match=f"{cause}.*Automatic"):
        svm.set_params(**changes).fit(X, y)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("machine", [st.SupportVectorMachine, st.SupportVectorRegression])
def test_newton_converges_when_no_row_comes_near_its_bound(machine, bias):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 100))
    y = X @ random.normal(size=100)
    y = np.sign(y) if machine is st.SupportVectorMachine else y
    svm = machine(kernel=st.Linear(), C=1e4, bias=bias, trainer=st.Newton(max_iter=600))
    assert svm.fit(X, y).solution.converged and len(svm.J) == 0
    objective = svm.solution.objective
    exact = svm.set_params(trainer=st.ActiveSet(tol=1e-6)).fit(X, y).solution.objective
    assert objective == pytest.approx(exact, rel=1e-3)


def test_supports_asks_for_a_problem():
    with pytest.raises(TypeError, match=r"svm\.problem"):
        st.Newton().supports(st.SupportVectorMachine())
