import tracemalloc

import numpy as np
import pytest
from problems import FORMULATIONS, TRAINERS, sample
from scipy import sparse
from shared import values
from sklearn import svm

import svmtoolbox as st

X, Y = st.datasets.gaussian_mixture(300, classes=5, noise=0.9)
PROBE = st.datasets.gaussian_mixture(400, classes=5, noise=2, seed=1)[0]
W = np.random.default_rng(0).uniform(0.3, 2, 300)
SCHEMES = "one-vs-one", "one-vs-rest", "dag"


def classifier(**settings):
    return st.SupportVectorMachine(
        kernel=st.RBF(gamma=0.3), trainer=st.Automatic(tol=1e-7), **settings
    )


@pytest.mark.parametrize("trainer", TRAINERS)
def test_each_pair_of_classes_agrees_with_libsvm(trainer):
    machine = classifier().set_params(trainer=TRAINERS[trainer](tol=1e-6)).fit(X, Y, W)
    peer = svm.SVC(gamma=0.3, tol=1e-7, decision_function_shape="ovo").fit(X, Y, W)
    ours = [binary.decision_function(PROBE) for binary in machine.machines.values()]
    np.testing.assert_allclose(-np.transpose(ours), peer.decision_function(PROBE), atol=1e-3)
    assert set(Y[machine.machines[1, 3].support]) == {1, 3}
    with pytest.raises(AttributeError, match="machines"):
        _ = machine.alpha


def test_one_vs_rest_takes_the_largest_f():
    f = [svm.SVC(gamma=0.3, tol=1e-7).fit(X, Y == k, W).decision_function(PROBE) for k in range(5)]
    machine = classifier(multiclass="one-vs-rest").fit(X, Y, W)
    np.testing.assert_allclose(machine.decision_function(PROBE), np.transpose(f), atol=1e-3)


def test_a_dag_drops_one_class_at_each_node():
    machine = classifier(multiclass="dag").fit(X, Y, W)
    f = {pair: binary.decision_function(PROBE) for pair, binary in machine.machines.items()}
    for row, predicted in enumerate(machine.predict(PROBE)):
        low, high = 0, 4
        while low < high:
            low, high = (low + 1, high) if f[low, high][row] > 0 else (low, high - 1)
        assert predicted == low


def test_prediction_evaluates_only_what_it_needs():
    counted = []

    def kernel(A, B):
        counted.append(len(A) * len(B))
        return st.RBF(gamma=0.3)(A, B)

    costs = {}
    for scheme in SCHEMES:
        machine = (
            classifier(multiclass=scheme).set_params(kernel=st.FunctionKernel(kernel)).fit(X, Y)
        )
        counted.clear()
        machine.predict(PROBE)
        costs[scheme] = sum(counted) / len(PROBE) / len(machine.support)
    assert costs["one-vs-one"] == costs["one-vs-rest"] == 1 > costs["dag"]


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_scores_probabilities_and_predictions_agree(scheme, probability):
    machine = classifier(multiclass=scheme, probability=probability).fit(X, Y, W)
    predicted = machine.predict(PROBE)
    assert np.array_equal(machine.decision_function(PROBE).argmax(axis=1), predicted)
    assert np.array_equal(machine.strip().predict(PROBE), predicted)
    assert hasattr(machine, "predict_proba") == probability
    if probability:
        np.testing.assert_allclose(machine.predict_proba(PROBE).sum(axis=1), 1)
        assert np.array_equal(machine.predict_proba(PROBE).argmax(axis=1), predicted)


@pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest"])
@pytest.mark.parametrize("classes", [2, 5])
def test_predictions_follow_float64_on_the_very_boundary(classes, scheme):
    machine = st.SupportVectorMachine(C=30, multiclass=scheme)
    machine.fit(*st.datasets.gaussian_mixture(3000, classes=classes, noise=1.5))

    def exact(rows):
        f = machine.decision_function(rows)
        return machine.classes_[f.argmax(axis=1) if f.ndim == 2 else (f > 0) * 1]

    one, other = np.random.default_rng(0).normal(0, 2, (2, 2000, 2))
    for _ in range(28):  # bisect towards the boundary
        middle = (one + other) / 2
        same = (exact(middle) == exact(one))[:, None]
        one, other = np.where(same, middle, one), np.where(same, other, middle)
    assert np.array_equal(machine.predict(one), exact(one))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("kernel", [st.RBF(), st.Linear(), st.Laplacian()], ids=repr)
@pytest.mark.parametrize("density", [0.1, 1])
def test_one_row_at_a_time_gives_the_same(scheme, kernel, density):
    rows = sparse.random_array(
        (300, 400), density=density, random_state=np.random.default_rng(0), format="csr"
    )
    machine = st.SupportVectorMachine(kernel=kernel, multiclass=scheme).fit(rows, Y)
    singly = [machine.decision_function(rows[[k]])[0] for k in range(20)]
    np.testing.assert_allclose(singly, machine.decision_function(rows[:20]), atol=1e-12)


def test_renaming_classes_changes_nothing():
    names = np.array(list("dbeac"))
    renamed = classifier().fit(X, names[Y]).predict(PROBE)
    assert np.array_equal(renamed, names[classifier().fit(X, Y).predict(PROBE)])


def test_a_class_without_weight_is_deleted():
    machine = classifier().fit(X, Y, W * (Y != 2))
    assert machine.classes_.tolist() == [0, 1, 3, 4]
    without = classifier().fit(X[Y != 2], Y[Y != 2], W[Y != 2])
    assert np.array_equal(machine.predict(PROBE), without.predict(PROBE))


def test_class_weights_multiply_row_weights():
    factors = np.array([1, 3, 1, 0.2, 1])
    by_class = classifier(class_weight={1: 3, 3: 0.2}).fit(X, Y, W)
    by_row = classifier().fit(X, Y, W * factors[Y])
    np.testing.assert_allclose(by_class.decision_function(PROBE), by_row.decision_function(PROBE))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_class_can_be_added_and_removed(scheme):
    first = Y != 1
    machine = classifier(multiclass=scheme).fit(X[first], Y[first])
    before = machine.predict(PROBE)
    machine.add(X[~first], Y[~first])
    assert np.array_equal(
        machine.predict(PROBE), classifier(multiclass=scheme).fit(X, Y).predict(PROBE)
    )
    assert np.array_equal(machine.remove(np.arange(first.sum(), 300)).predict(PROBE), before)


@pytest.mark.parametrize(
    ("old", "new"),
    [((2, 4), new) for new in (1, 2, 3, 4, 5, 2.0)]
    + [(("b", "d"), new) for new in ("a", "b", "c", "d", "e", "bb")],
)
def test_added_labels_may_be_known_or_new(old, new):
    y = [old[k] for k in Y[:250] % 2]
    machine = classifier().fit(X[:250], y).add(X[250:], [new] * 50)
    direct = classifier().fit(X, y + [new] * 50)
    assert machine.classes_.tolist() == sorted({*old, new})
    assert np.array_equal(machine.predict(PROBE), direct.predict(PROBE))


def test_adding_keeps_what_was_resolved_and_does_little_work():
    rows, y = st.datasets.moons(4001, noise=0.3)
    machine = st.SupportVectorMachine(scale=True).fit(rows[:-1], y[:-1])
    gamma, cost = machine.kernel_.gamma, machine.solution.kernel_evaluations
    machine.add(rows[-1:] + 3, y[-1:])
    assert machine.kernel_.gamma == gamma
    assert machine.solution.kernel_evaluations < cost / 3


@pytest.mark.parametrize("scale", [False, True])
def test_w_is_in_the_callers_units(scale):
    rows, y, weights = sample("hinge")
    rows = rows * [1, 10, 0.1] + 50
    machine = st.SupportVectorMachine(kernel=st.Linear(), scale=scale).fit(rows, y, weights)
    origin = np.average(rows, axis=0, weights=weights) if scale else 0
    f = (rows - origin) @ machine.w - machine.b
    np.testing.assert_allclose(f, machine.decision_function(rows), atol=1e-8)


def test_scaling_equals_standardising_by_hand():
    rows, y, weights = sample("regression")
    mean = np.average(rows, axis=0, weights=weights)
    plain = (rows - mean) / np.sqrt(np.average((rows - mean) ** 2, axis=0, weights=weights))
    machine = st.SupportVectorRegression(kernel=st.Polynomial(), trainer=st.ActiveSet(tol=1e-8))
    expected = machine.fit(plain, y, weights).predict(plain)
    scaled = machine.set_params(scale=True).fit(rows, y, weights).predict(rows)
    np.testing.assert_allclose(scaled, expected, atol=1e-6)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_a_stripped_machine_predicts_the_same(formulation):
    rows, y, weights = sample(formulation)
    machine = FORMULATIONS[formulation]().fit(rows, y, weights)
    stripped = machine.strip()
    np.testing.assert_allclose(values(stripped, rows), values(machine, rows), atol=1e-12)
    assert len(stripped.alpha) == len(machine.support)
    with pytest.raises(ValueError, match="stripped"):
        stripped.add(rows, y)


@pytest.mark.parametrize("scale", [False, True])
def test_a_billion_columns_cost_what_their_non_zeros_cost(scale):
    random = np.random.default_rng(0)
    narrow = sparse.random_array((600, 300), density=0.03, random_state=random, format="csr")
    wide = sparse.csr_array((narrow.data, narrow.indices * 3_000_000, narrow.indptr), (600, 10**9))
    y, machine = np.arange(600) % 2, st.SupportVectorMachine(scale=scale)
    expected = machine.fit(narrow, y).decision_function(narrow)
    tracemalloc.start()
    f = machine.fit(wide, y).decision_function(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(f, expected, atol=2e-3)
    assert peak < 50e6
