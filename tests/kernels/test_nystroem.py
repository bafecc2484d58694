import pickle
import tracemalloc

import numpy as np
import pytest
from drawn import points_drawn
from problems import EVERY_FORMULATION as FORMULATIONS
from problems import KERNELS, interior_point, sample
from scipy import sparse
from shared import values

import svmtoolbox as st

RBF, FORMULA = KERNELS["rbf"]
X, Y, W = sample("hinge", n=60, weights="whole")
PROBE = sample("hinge", seed=99, n=12)[0]


def machine(rank=10, kernel=RBF, **settings):
    own = st.Nystroem(kernel, rank)
    return st.SupportVectorMachine(kernel=own, **{"trainer": st.Automatic(tol=1e-8)} | settings)


def projected(A, B, L):
    return FORMULA(A, L) @ np.linalg.solve(FORMULA(L, L), FORMULA(L, B))


@pytest.mark.parametrize("trainer", [st.Newton, st.SMO, st.Automatic])
@pytest.mark.parametrize("formulation", [name for name in FORMULATIONS if name != "ball"])
def test_it_solves_the_projected_problem(formulation, trainer):
    rows, y, weights = sample(formulation)
    fitted = FORMULATIONS[formulation](kernel=st.Nystroem(RBF, 10), trainer=trainer(tol=1e-8))
    L = fitted.fit(rows, y, weights).kernel_.landmarks
    coefficients, b, objective = interior_point(fitted, projected(rows, rows, L), y, weights)
    assert fitted.solution.objective == pytest.approx(objective, rel=1e-6, abs=1e-9)
    expected = projected(PROBE, rows, L) @ coefficients - b
    for each in fitted, fitted.strip():
        np.testing.assert_allclose(values(each, PROBE), expected, atol=3e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_at_full_rank_it_is_the_exact_machine(kernel):
    own = KERNELS[kernel][0]
    exact = st.SupportVectorMachine(kernel=own, trainer=st.Automatic(tol=1e-8)).fit(X, Y)
    svm = machine(512, own).fit(X, Y)
    np.testing.assert_allclose(values(svm, PROBE), values(exact, PROBE), atol=1e-4)
    assert svm.kernel_.error < 1e-7
    assert len(svm.kernel_.landmarks) == {"linear": 3, "polynomial": 10}.get(kernel, 60)


@pytest.mark.parametrize("n", [200, 6000])
def test_the_summary_says_how_close_it_is(n):
    rows, y, _ = sample("hinge", n=n)
    svm = machine(20, trainer=None).fit(rows, y)
    L = svm.kernel_.landmarks
    kept = np.mean([projected(each, each, L).trace() / 100 for each in np.split(rows, n // 100)])
    assert svm.kernel_.error == pytest.approx(1 - kept, rel=1e-6 if n == 200 else 0.1)
    assert f"20 landmarks, which miss {100 * svm.kernel_.error:.2g}%" in svm.summary()
    np.testing.assert_allclose(svm.kernel_(PROBE, rows), projected(PROBE, rows, L), atol=1e-9)


@pytest.mark.parametrize("scale", [False, True])
def test_weights_order_and_sparsity_do_not_change_the_landmarks(scale):
    copies = np.random.default_rng(0).permutation(np.repeat(np.arange(60), W.astype(int)))
    svm = machine(kernel=st.RBF(), scale=scale)
    expected = values(svm.fit(X, Y, W), PROBE)
    for data in (X[copies], Y[copies]), (sparse.csr_array(X), Y, W):
        np.testing.assert_allclose(values(svm.fit(*data), PROBE), expected, atol=1e-5)
    assert np.ptp(values(svm.set_params(kernel__seed=1).fit(X, Y, W), PROBE) - expected) > 1e-3


@pytest.mark.parametrize("classes", [2, 4])
def test_a_stripped_machine_holds_only_the_landmarks(classes):
    rows, y = st.datasets.gaussian_mixture(3000, classes=classes, noise=1)
    svm = machine(16, scale=True, probability=True, trainer=None).fit(rows, y)
    small = pickle.loads(pickle.dumps(svm.strip()))
    assert len(small.support_vectors) == 16 < len(svm.support_vectors)
    np.testing.assert_allclose(small.predict_proba(rows), svm.predict_proba(rows), atol=1e-6)
    assert small.kernel_.error == svm.kernel_.error
    assert points_drawn(small.plot()) == set(map(tuple, small.support_vectors))


def test_add_and_remove_keep_the_landmarks():
    svm = machine().fit(X[:40], Y[:40])
    L = svm.kernel_.landmarks
    svm.add(X[40:], Y[40:]).remove(range(20))
    objective = interior_point(svm, projected(X[20:], X[20:], L), Y[20:], np.ones(40))[2]
    assert np.array_equal(svm.kernel_.landmarks, L)
    assert svm.solution.objective == pytest.approx(objective, rel=1e-6)


def test_the_features_are_never_all_in_memory():
    rows, y = st.datasets.checkerboard(100_000, noise=0.1)
    svm = machine(256, st.RBF(gamma=2), trainer=st.Automatic(memory_mb=8))
    svm.fit(rows[:3000], y[:3000])
    tracemalloc.start()
    svm.fit(rows, y).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert svm.solution.converged
    assert peak < 0.4 * 8 * len(svm.kernel_.landmarks) * len(y)


@pytest.mark.filterwarnings("ignore:The best point is on")
def test_a_search_tunes_the_inner_kernel():
    search = st.GridSearch(machine(trainer=None), {"kernel__kernel__sigma": [0.01, 2]}).fit(X, Y)
    assert search.best_machine.kernel.kernel.sigma == 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: st.Nystroem(st.Precomputed()), "a kernel with a formula"),
        (lambda: st.Nystroem(st.Nystroem(RBF)), "a kernel with a formula"),
        (lambda: st.Nystroem(RBF, rank=8193), "rank"),
        (lambda: machine(kernel=st.Sigmoid(gamma=1, coef0=-1)).fit(X, Y), "semi-definite"),
        (lambda: machine(kernel=st.Nystroem(RBF) + RBF).fit(X, Y), "Nystroem"),
        (lambda: 2 * st.Nystroem(RBF), "cannot be a part"),
        (lambda: st.DataDescription(kernel=st.Nystroem(RBF)).fit(X), "OneClassMachine"),
    ],
)
def test_what_it_cannot_approximate_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_one_class_calls_a_far_row_an_outlier():
    detector = st.OneClassMachine(kernel=st.Nystroem(RBF, 10), nu=0.1).fit(X)
    assert detector.predict(X[:1] + 50) == -1


def test_the_summary_of_a_stripped_machine_does_not_call_landmarks_rows():
    text = str(machine().fit(X, Y).strip())
    assert "10 landmarks" in text
    assert "rows" not in text and "support vectors" not in text
