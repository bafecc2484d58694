"""Inputs that other libraries get wrong: the reference cases, and more of each kind."""

import re
from contextlib import nullcontext

import numpy as np
import pytest
from cases import machine_of
from problems import FORMULATIONS, TRAINERS, sample
from scipy import sparse
from shared import cases, values

import svmtoolbox as st

CAUSES = {
    "zero_weight_whole_class_binary": "class -1 has zero total weight",
    "nu_infeasible": "largest feasible value 0.5",
    "nu_below_minimum": "nu too small",
    "fractional_labels": "continuous",
}


def _rows(case):
    X = np.array(case["X"], float)
    if case.get("input_form") == "sparse_int64_indices":
        X = sparse.csr_array(X)
        X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    elif "csr" in case:
        X = sparse.csr_array(tuple(case["csr"][key] for key in ("data", "indices", "indptr")))
        for array in X.data, X.indices, X.indptr:
            array.flags.writeable = False
    return X


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("case", cases("edge-cases"))
def test_reference_case(case, trainer):
    if case["name"] == "large_C_four_points" and trainer not in ("active-set", "automatic"):
        pytest.skip("pair steps need 10^8 iterations here")
    expect, data = case["expect"], (_rows(case), case.get("y"), case.get("weights"))
    machine = machine_of(case, trainer=TRAINERS[trainer]())
    if "error" in expect:
        with pytest.raises(ValueError, match=re.escape(CAUSES[case["name"]])):
            machine.fit(*data)
        return
    if "probability" in expect:
        machine.set_params(probability=True)
    indefinite = pytest.warns(st.ConvergenceWarning, match="not positive semi-definite")
    with indefinite if "warning" in expect else nullcontext():
        machine.fit(*data)

    probe = expect["probe"]
    if "f" in expect:
        np.testing.assert_allclose(values(machine, probe), expect["f"], atol=expect["atol"])
    if "alpha" in expect:
        np.testing.assert_allclose(machine.alpha, expect["alpha"], rtol=2e-3)
    if "b" in expect:
        assert machine.b == pytest.approx(expect["b"], rel=1e-3, abs=1e-4)
    if "I" in expect:
        assert (machine.I.tolist(), machine.J.tolist()) == (expect["I"], expect["J"])
    if "labels" in expect:
        assert machine.predict(probe).tolist() == expect["labels"]
    if "probability" in expect:
        p = machine.predict_proba(probe)
        assert p[0, 1] < p[1, 1]
        assert machine.classes_[p.argmax(axis=1)].tolist() == machine.predict(probe).tolist()
    for pair, f in expect.get("pairwise_f", {}).items():
        binary = machine.machines[tuple(map(int, pair.split(">")))]
        assert -binary.decision_function(probe)[0] == pytest.approx(f, abs=1e-3)
    if expect.get("invariant_to_renaming"):
        renamed = machine.fit(data[0], -np.array(data[1])).predict(probe)
        assert (-renamed).tolist() == expect["labels"]
    if expect.get("same_as_repeated_rows"):
        copies = np.repeat(np.arange(len(data[0])), data[2])
        machine.fit(data[0][copies], data[1] and np.array(data[1])[copies])
        np.testing.assert_allclose(values(machine, probe), expect["f"], atol=expect["atol"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", [st.Linear(), st.RBF(), st.Laplacian(), st.RBF() + st.Linear()])
@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("n", [40, 800])
def test_a_huge_offset_changes_nothing(formulation, kernel, form, n):
    if formulation == "one-class" and "Linear" in repr(kernel):
        pytest.skip("this machine measures from the origin")
    X, y, W = sample(formulation, n=n)
    X = np.round(X * 1024) / 1024
    machine = FORMULATIONS[formulation](kernel=kernel, trainer=st.Automatic(tol=1e-5))
    expected, far = values(machine.fit(X, y, W), X), form(X + np.array([1.7e9, 0, -3e7]))
    np.testing.assert_allclose(values(machine.fit(far, y, W), far), expected, atol=1e-3)


@pytest.mark.parametrize("trainer", ["smo", "chunking", "active-set", "automatic"])
@pytest.mark.parametrize("factor", [1e-25, 1e25])
def test_kernel_values_beyond_float32(trainer, factor):
    X, y, W = sample("hinge", n=700)
    machine = st.SupportVectorMachine(kernel=st.Linear(), trainer=TRAINERS[trainer](tol=1e-5))
    expected = machine.fit(X, y, W).decision_function(X)
    machine.set_params(C=factor**-2).fit(X * factor, y, W)
    np.testing.assert_allclose(machine.decision_function(X * factor), expected, atol=1e-3)


def test_targets_with_a_huge_offset():
    X, y, W = sample("regression", n=700)
    expected = st.SupportVectorRegression().fit(X, y, W).predict(X)
    shifted = st.SupportVectorRegression().fit(X, y + 1e9, W).predict(X) - 1e9
    np.testing.assert_allclose(shifted, expected, atol=5e-3)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("formulation", ["one-class", "nu-regression", "nu"])
def test_nu_at_its_limits(formulation, trainer):
    X, y, _ = sample(formulation)
    machine = FORMULATIONS[formulation](trainer=TRAINERS[trainer](tol=1e-4))
    for limit, near in (1, 1 - 1e-7), (1e-9, 1e-6):
        if formulation == "nu-regression" and limit < 1:
            continue
        f, expected = (values(machine.set_params(nu=nu).fit(X, y), X) for nu in (limit, near))
        ratio = limit / near if formulation == "one-class" else 1
        np.testing.assert_allclose(f / ratio, expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_many_duplicates_equal_weights(formulation):
    X, y, _ = sample(formulation, n=50)
    machine = FORMULATIONS[formulation](trainer=st.Automatic(tol=1e-6))
    expected = values(machine.fit(X, y, np.full(50, 60)), X)
    machine.fit(np.tile(X, (60, 1)), np.tile(y, 60))
    np.testing.assert_allclose(values(machine, X), expected, atol=1e-4)
    assert len(machine.strip().support) <= 50
