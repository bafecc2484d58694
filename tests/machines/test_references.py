"""Published results, and values from R's WeightSVM and from LIBSVM, on public data."""

import numpy as np
import pytest
import shared
from cases import load, machine_of
from referee import judge
from shared import cases, dense, in_range, stepped_weights, values
from sklearn.metrics import log_loss

import svmtoolbox as st

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("trainer", [st.SMO, st.Chunking, st.ActiveSet])
@pytest.mark.parametrize("case", cases("weightsvm"))
@pytest.mark.filterwarnings("ignore:The kernel is not positive semi-definite")
def test_weightsvm(case, trainer):
    X, y = (each[: case["rows"]] for each in dense(case["data"]))
    machine = machine_of(case, trainer=trainer(tol=1e-6)).fit(X, y, stepped_weights(len(y)))
    np.testing.assert_allclose(values(machine, X[:20]), case["f"], atol=1e-3)


@pytest.mark.parametrize("case", cases("benchmarks"))
def test_benchmark_cases_reach_their_listed_results(case):
    problem, expect = load(case, shared.DATA), case["expect"]
    machine = machine_of(case).fit(problem.X, problem.y, problem.weights)
    assert machine.solution.converged
    if "objective" in expect:
        signs = np.sign(problem.y - problem.y.mean()) if hasattr(machine, "classes_") else 1
        objective, violation = judge(
            case, problem.X, problem.y, problem.weights, machine.alpha * signs
        )
        assert objective == pytest.approx(expect["objective"], rel=1e-5)
        assert violation <= 1.5e-3
    else:
        assert len(machine.support) == pytest.approx(expect["support_vectors"], rel=0.02)
    if "test_correct" in expect:
        correct = (machine.predict(problem.X_test) == problem.y_test).sum()
        assert correct == pytest.approx(expect["test_correct"], abs=expect["test_rows"] / 1000)


@pytest.mark.parametrize("trainer", [st.SMO, st.Chunking, st.ActiveSet, st.Automatic])
class TestPublished:
    def test_heart(self, trainer):
        machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1 / 13), trainer=trainer(tol=1e-5))
        machine.fit(*dense("heart_scale"))
        assert (machine.solution.objective, machine.b) == pytest.approx(
            (100.8773, 0.4245), abs=1e-4
        )
        assert (len(machine.I), len(machine.J)) == (25, 107)

    def test_svmguide1(self, trainer):
        (X, y), (X_test, y_test) = dense("svmguide1"), dense("svmguide1.t")
        machine = st.SupportVectorMachine(kernel=st.RBF(gamma=2), C=2, trainer=trainer())
        assert (machine.fit(in_range(X), y).predict(in_range(X_test, X)) == y_test).sum() == 3875

    @pytest.mark.parametrize(("C", "error"), [(2, 0.160), (10_000, 0.065)])
    def test_esl_mixture(self, trainer, C, error):
        machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=C, trainer=trainer())
        X, y = dense("esl_mixture")
        assert 1 - machine.fit(X, y).score(X, y) == pytest.approx(error)

    def test_iris_petals(self, trainer):
        X, y = st.datasets.iris()
        machine = st.SupportVectorMachine(kernel=st.Linear(), trainer=trainer(tol=1e-6))
        machine.fit(X[50:, 2:], y[50:])
        assert len(machine.support) == 24
        assert machine.b == pytest.approx(14.4149, abs=2e-3)


def test_the_active_set_method_is_exact_on_a_singular_kernel():
    X, y = dense("esl_mixture")
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=1e4, trainer=st.ActiveSet(tol=1e-8))
    margins = np.where(y > 0, 1, -1) * machine.fit(X, y).decision_function(X)
    np.testing.assert_allclose(margins[machine.I], 1, atol=1e-8)


def test_automatic_solves_unscaled_spambase():
    machine = st.SupportVectorMachine(kernel=st.Linear()).fit(*dense("spambase"))
    assert machine.solution.converged
    assert machine.solution.duality_gap < 1e-4 * machine.solution.objective


@pytest.mark.parametrize(("name", "gamma"), [("svmguide1", 2), ("letter", 1)])
def test_probabilities_are_as_good_as_libsvms(name, gamma):
    from libsvm.svmutil import svm_predict, svm_train

    (X, y), (X_test, y_test) = dense(name), dense(f"{name}.t")
    X, X_test, y, y_test = in_range(X)[:3100], in_range(X_test, X)[::3], y[:3100], y_test[::3]
    peer = svm_train(y, X, f"-q -b 1 -c 4 -g {gamma}")
    theirs = np.array(svm_predict(y_test, X_test, peer, "-q -b 1")[2])[
        :, np.argsort(peer.get_labels())
    ]
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=gamma), C=4, probability=True).fit(X, y)
    assert log_loss(y_test, machine.predict_proba(X_test)) < 1.03 * log_loss(y_test, theirs)
