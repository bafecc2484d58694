"""Quantile regression, the smallest ball, and machines without b."""

import copy

import numpy as np
import pytest
from drawn import points_drawn, scatters
from hypothesis import given, settings
from hypothesis import strategies as some
from problems import EVERY_FORMULATION, FORMULATIONS, KERNELS, sample
from scipy.optimize import linprog
from shared import values

import svmtoolbox as st

FURTHER = [name for name in EVERY_FORMULATION if name not in FORMULATIONS]
EXACT = st.Automatic(tol=1e-9)


@pytest.mark.parametrize("name", FURTHER)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_is_saved_stripped_and_drawn(name, kernel):
    X, y, W = sample(name)
    X, y, W = np.vstack([X, X[:9]]) + 50, np.append(y, y[:9]), np.append(W, W[:9])
    machine = EVERY_FORMULATION[name](kernel=KERNELS[kernel][0]).fit(X, y, W)
    for each in machine, machine.strip():
        each.save("machine.npz")
        other = st.load("machine.npz")
        assert other.summary() == each.summary()
        np.testing.assert_allclose(values(other, X), values(machine, X), atol=1e-9)
    assert points_drawn(machine.plot(features=[0, 1])) >= set(map(tuple, X[:, :2]))
    sizes = [len(each.get_offsets()) for each in scatters(st.plot_kkt(machine))]
    assert sizes == [len(X) - len(machine.support), len(machine.J), len(machine.I)]


@pytest.mark.parametrize("name", FURTHER)
def test_leave_one_out_equals_refitting(name):
    X, y, W = sample(name, n=24)
    machine = EVERY_FORMULATION[name](kernel=KERNELS["polynomial"][0], trainer=EXACT).fit(X, y, W)
    refits = [copy.copy(machine).fit(X, y, W * (np.arange(24) != p)) for p in range(24)]
    predicted = np.array([refit.predict(X)[p] for p, refit in enumerate(refits)])
    losses = predicted != (1 if name == "ball" else y)
    if "quantile" in name:
        losses = (y - predicted) * (machine.quantile - (y < predicted))
    elif "regression" in name:
        losses = (y - predicted) ** 2
    np.testing.assert_allclose(st.LeaveOneOut().per_row(machine), losses, atol=1e-5)


class TestQuantiles:
    @pytest.mark.parametrize("quantile", [0.05, 0.5, 0.8])
    def test_the_weighted_shares_on_each_side(self, quantile):
        X, y, W = sample("regression", n=300)
        residuals = y - st.QuantileRegression(quantile=quantile).fit(X, y, W).predict(X)
        assert np.average(residuals < -2e-3, weights=W) <= quantile
        assert np.average(residuals > 2e-3, weights=W) <= 1 - quantile
        assert np.average(np.abs(residuals) <= 2e-3, weights=W) < 0.2

    def test_a_huge_offset_in_y_moves_only_b(self):
        X, y, _ = sample("regression")
        y = y.round(2)
        near, far = (st.QuantileRegression().fit(X, y + offset) for offset in (0, 1e13))
        np.testing.assert_allclose(far.predict(X) - 1e13, near.predict(X), atol=0.02)

    def test_a_large_C_gives_linear_quantile_regression(self):
        X, y, W = sample("regression")
        A = np.column_stack([X, -np.ones(40), np.eye(40), -np.eye(40)])
        costs, bounds = (
            np.concatenate([np.zeros(4), 0.9 * W, 0.1 * W]),
            [(None, None)] * 4 + [(0, None)] * 80,
        )
        expected = linprog(costs, A_eq=A, b_eq=y, bounds=bounds).x[:4]
        machine = st.QuantileRegression(kernel=st.Linear(), C=1e5, quantile=0.9).fit(X, y, W)
        np.testing.assert_allclose([*machine.w, machine.b], expected, atol=1e-3)

    @pytest.mark.parametrize("quantile", [0, 1, 90])
    def test_a_quantile_outside_the_range(self, quantile):
        with pytest.raises(ValueError, match="quantile must be in"):
            st.QuantileRegression(quantile=quantile).fit([[0], [1]], [0, 1])


class TestTheBall:
    @pytest.mark.parametrize("offset", [0, 1e8])
    def test_f_is_the_squared_radius_less_the_squared_distance(self, offset):
        X, _, W = sample("ball")
        X = np.round(X * 1024) / 1024
        ball = st.DataDescription(kernel=st.Linear(), nu=0.3, trainer=EXACT).fit(
            X + offset, None, W
        )
        distances = np.linalg.norm(X - ball.alpha @ X, axis=1)
        np.testing.assert_allclose(ball.w, ball.alpha @ X + offset, rtol=1e-12)
        np.testing.assert_allclose(distances[ball.I], ball.radius, atol=1e-6)
        f = ball.decision_function(X + offset)
        np.testing.assert_allclose(f, ball.radius**2 - distances**2, atol=1e-6)
        assert np.array_equal(np.flatnonzero(ball.predict(X + offset) < 0), ball.J)

    def test_with_an_rbf_kernel_it_is_the_one_class_machine(self):
        X, _, W = sample("ball")
        ball, plane = (
            kind(nu=0.3, trainer=EXACT).fit(X, None, W)
            for kind in (st.DataDescription, st.OneClassMachine)
        )
        expected = 2 * plane.decision_function(X) / (0.3 * W.sum())
        np.testing.assert_allclose(ball.decision_function(X), expected, atol=1e-7)

    @pytest.mark.parametrize("scale", [False, True])
    def test_w_is_the_centre_in_the_callers_units(self, scale):
        X = sample("ball")[0] * [1, 10, 100]
        ball = st.DataDescription(kernel=st.Linear(), scale=scale).fit(X)
        np.testing.assert_allclose(ball.w, ball.alpha @ X)

    def test_a_precomputed_kernel_is_refused(self):
        with pytest.raises(ValueError, match=r"k\(x, x\)"):
            st.DataDescription(kernel=st.Precomputed()).fit(np.eye(3))


class TestWithoutBias:
    @settings(max_examples=60)
    @given(
        some.sampled_from(["hinge-no-bias", "squared-hinge-no-bias"]),
        some.sampled_from(list(KERNELS)),
        some.sampled_from([0.01, 1, 100]),
        some.integers(0, 10**6),
    )
    def test_whatever_is_called_a_bound_is_one(self, name, kernel, C, seed):
        X, y, W = sample(name, seed, n=14)
        svm = EVERY_FORMULATION[name](kernel=KERNELS[kernel][0], C=C, trainer=EXACT).fit(X, y, W**3)
        refits = [copy.copy(svm).fit(X, y, W**3 * (np.arange(14) != p)) for p in range(14)]
        errors = np.array([refit.predict(X)[p] != y[p] for p, refit in enumerate(refits)])
        assert st.JaakkolaHaussler().is_bound(svm)
        assert np.array_equal(st.LeaveOneOut().per_row(svm), errors)
        others = st.SupportVectorCount, st.XiAlpha, st.RadiusMargin, st.SpanBound, st.SpanRule
        for kind in st.JaakkolaHaussler, *others:
            assert (kind().per_row(svm) >= errors).all() or not kind().is_bound(svm)

    def test_the_span_rule_is_exact_while_the_sets_stay(self):
        X, y, _ = sample("hinge", n=30)
        svm = st.SupportVectorMachine(kernel=st.RBF(gamma=2), C=1e3, bias=False, trainer=EXACT)
        svm.fit(X, y)
        stays = [
            np.array_equal(copy.copy(svm).remove([p]).alpha > 0, np.delete(svm.alpha, p) > 0)
            for p in range(30)
        ]
        estimated, exact = st.SpanRule().per_row(svm)[stays], st.LeaveOneOut().per_row(svm)[stays]
        assert estimated.tolist() == exact.tolist()
        assert exact.any()

    def test_leave_one_out_near_the_margin_alone(self):
        X, y = st.datasets.moons(700, noise=0.2)
        svm = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=30, bias=False).fit(X, y)
        found = st.LeaveOneOut().per_row(svm)[svm.support]
        svm.set_params(trainer=EXACT).fit(X, y)
        assert found.tolist() == [
            copy.copy(svm).remove([p]).predict(X[[p]])[0] != y[p] for p in svm.support
        ]

    @pytest.mark.parametrize("C", [1e-4, 0.3, 40])
    def test_the_path(self, C):
        X, y, W = sample("hinge")
        svm = st.SupportVectorMachine(C=C, bias=False, trainer=EXACT)
        alpha = st.RegularisationPath(svm).fit(X, y, W).alpha(C)
        np.testing.assert_allclose(alpha, svm.fit(X, y, W).alpha, atol=1e-5 * C)

    def test_libsvm_reads_it_as_rho_zero(self):
        X, y, _ = sample("hinge")
        svm = st.SupportVectorMachine(kernel=st.Linear(), bias=False).fit(X, y)
        st.write_libsvm_model("svm.model", svm)
        np.testing.assert_allclose(
            st.read_libsvm_model("svm.model").decision_function(X), X @ svm.w
        )

    def test_the_hard_margin_is_refused(self):
        with pytest.raises(ValueError, match="finite C"):
            st.SupportVectorMachine(C=np.inf, bias=False).fit([[0], [1]], [0, 1])
