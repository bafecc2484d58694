"""Every trainer, formulation and kernel reaches the optimum that independent solvers find."""

from functools import wraps

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as some
from problems import EVERY_FORMULATION as FORMULATIONS
from problems import KERNELS, TRAINERS, interior_point, kkt_violation, sample
from scipy import sparse
from shared import values
from sklearn import svm

import svmtoolbox as st

PROBE = sample("hinge", seed=99, n=12)[0]


def exact(formulation, kernel, trainer="automatic", **settings):
    trainer = TRAINERS[trainer](tol=1e-8)
    return FORMULATIONS[formulation](kernel=KERNELS[kernel][0], trainer=trainer, **settings)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_every_trainer_agrees_with_an_interior_point_solver(formulation, kernel):
    X, y, W = sample(formulation)
    formula = KERNELS[kernel][1]
    coefficients, b, objective = interior_point(exact(formulation, kernel), formula(X, X), y, W)
    for trainer in TRAINERS:
        machine = exact(formulation, kernel, trainer).fit(X, y, W)
        assert machine.solution.converged
        assert machine.solution.objective == pytest.approx(objective, rel=1e-7)
        assert machine.b == pytest.approx(b, abs=1e-4)
        expected = formula(PROBE, X) @ coefficients - b
        if formulation == "ball":
            expected = 2 * expected - formula(PROBE, PROBE).diagonal()
        np.testing.assert_allclose(values(machine, PROBE), expected, atol=2e-4, err_msg=trainer)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [
        (st.Linear(), {"kernel": "linear"}),
        (st.Polynomial(gamma=0.1), {"kernel": "poly", "gamma": 0.1, "coef0": 1}),
        (st.RBF(gamma=0.5), {"gamma": 0.5}),
        (st.Sigmoid(gamma=0.002, coef0=-1), {"kernel": "sigmoid", "gamma": 0.002, "coef0": -1}),
    ],
    ids=repr,
)
def test_larger_problems_agree_with_libsvm(trainer, kernel, theirs):
    for name, peer in ("hinge", svm.SVC(C=3)), ("regression", svm.SVR(C=3, epsilon=0.2)):
        X, y, W = sample(name, n=550)
        ours = FORMULATIONS[name](kernel=kernel, trainer=TRAINERS[trainer](tol=1e-5)).fit(X, y, W)
        peer.set_params(tol=1e-6, **theirs).fit(X, y, W)
        np.testing.assert_allclose(values(ours, PROBE), values(peer, PROBE), atol=3e-3)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_hard_margin(trainer):
    X, y, _ = sample("hinge")
    machine = exact("hinge", "rbf", trainer, C=np.inf).fit(X, y)
    coefficients, b, objective = interior_point(machine, KERNELS["rbf"][1](X, X), y, np.ones(40))
    np.testing.assert_allclose(machine.alpha * y, coefficients, atol=1e-3)
    assert (machine.b, machine.solution.objective) == pytest.approx((b, objective), abs=1e-4)
    assert machine.I.tolist() == np.flatnonzero(np.abs(coefficients) > 1e-4).tolist()
    with pytest.raises(ValueError, match="not separable"):
        exact("hinge", "linear", trainer, C=np.inf).fit(*sample("hinge", n=300))


formulations, kernels = some.sampled_from(list(FORMULATIONS)), some.sampled_from(list(KERNELS))
trainers, seeds = some.sampled_from(list(TRAINERS)), some.integers(0, 10**6)
weightings = some.sampled_from(["none", "real", "whole"])


def where_nu_has_a_margin(test):
    """Draws again when a sample overlaps so much that no plane has a margin at this nu."""

    @wraps(test)
    def guarded(*args, **named):
        try:
            test(*args, **named)
        except ValueError as error:
            if "linear" in (*args, *named.values()) and "nu too small" in str(error):
                reject()
            raise

    return guarded


@settings(max_examples=250)
@given(formulations, kernels, trainers, weightings, seeds, some.sampled_from([30, 60, 600]))
@where_nu_has_a_margin
def test_the_kkt_conditions_hold(formulation, kernel, trainer, weights, seed, n):
    X, y, W = sample(formulation, seed, n, weights)
    machine = exact(formulation, kernel, trainer).set_params(trainer__tol=1e-3).fit(X, y, W)
    assert kkt_violation(machine, KERNELS[kernel][1](X, X), y, W) <= 1.5e-3
    if formulation.startswith("hinge"):
        assert (
            machine.I.tolist()
            == np.flatnonzero((machine.alpha > 0) & (machine.alpha < 3 * W)).tolist()
        )
        primal = 0.5 / machine.margin**2 + 3 * W @ machine.slacks
        gap = primal - machine.solution.objective
        assert machine.solution.duality_gap == pytest.approx(gap, abs=2e-5 * primal)
    if formulation in ("hinge", "regression", "nu-regression"):
        assert (np.abs(machine.alpha) <= 3 * W).all()
        assert np.array_equal(np.abs(machine.alpha[machine.J]), 3 * W[machine.J])
        assert (machine.alpha * (y if formulation == "hinge" else 1)).sum() == pytest.approx(
            0, abs=1e-8
        )


@settings(max_examples=130)
@given(formulations, kernels, trainers, weightings, seeds)
@where_nu_has_a_margin
def test_order_and_trainer_change_nothing(formulation, kernel, trainer, weights, seed):
    X, y, W = sample(formulation, seed, weights=weights)
    order = np.random.default_rng(seed).permutation(len(y))
    one = exact(formulation, kernel, "active-set").fit(X, y, W)
    other = exact(formulation, kernel, trainer).fit(X[order], y[order], W[order])
    np.testing.assert_allclose(values(one, PROBE), values(other, PROBE), atol=1e-5)


@settings(max_examples=130)
@given(formulations, kernels, trainers, seeds, some.booleans())
@where_nu_has_a_margin
def test_weights_are_copies_and_zero_is_deletion(formulation, kernel, trainer, seed, scale):
    X, y, W = sample(formulation, seed, weights="whole")
    machine = exact(formulation, kernel, trainer, scale=scale)
    if kernel == "rbf":
        machine.set_params(kernel=st.RBF())
    if formulation == "hinge":
        machine.set_params(class_weight="balanced")
        W[0] += 2
    if formulation == "one-class" and scale and kernel == "linear":
        reject()  # the data surrounds the origin, so w = 0
    copies = np.repeat(np.arange(len(y)), W.astype(int))
    expected = values(machine.fit(X[copies], y[copies]), PROBE)
    X[W == 0] = 1e6
    np.testing.assert_allclose(values(machine.fit(X, y, W), PROBE), expected, atol=1e-5)
    assert W[machine.support].all()


@settings(max_examples=60)
@given(formulations, kernels, seeds, some.booleans())
@where_nu_has_a_margin
def test_sparse_equals_dense(formulation, kernel, seed, scale):
    X, y, W = sample(formulation, seed)
    X[:, 1:] *= np.random.default_rng(seed).uniform(size=(40, 2)) < 0.2
    machine = exact(formulation, kernel, scale=scale)
    expected = values(machine.fit(X, y, W), PROBE)
    machine.fit(sparse.csr_array(X), y, W)
    for probe in PROBE, sparse.csc_matrix(PROBE):
        np.testing.assert_allclose(values(machine, probe), expected, atol=1e-5)


@settings(max_examples=130)
@given(formulations, kernels, trainers, weightings, seeds)
@where_nu_has_a_margin
def test_add_reaches_the_refit_and_remove_undoes_it(formulation, kernel, trainer, weights, seed):
    X, y, W = sample(formulation, seed, 46, weights)
    machine = exact(formulation, kernel, trainer).fit(X[:40], y[:40], W[:40])
    before, refit = values(machine, PROBE), exact(formulation, kernel).fit(X, y, W)
    machine.add(X[40:], y[40:], W[40:])
    np.testing.assert_allclose(values(machine, PROBE), values(refit, PROBE), atol=1e-5)
    machine.remove(range(40, 46))
    np.testing.assert_allclose(values(machine, PROBE), before, atol=1e-5)
    assert len(machine.alpha) == 40
