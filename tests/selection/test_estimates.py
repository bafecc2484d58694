import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from problems import FORMULATIONS, KERNELS, sample
from scipy.optimize import minimize
from shared import dense, in_range, stepped_weights
from sklearn import metrics, model_selection, pipeline, preprocessing, svm

import svmtoolbox as st

EXACT = st.Automatic(tol=1e-8)
CHEAP = [
    st.SupportVectorCount(),
    st.JaakkolaHaussler(),
    st.XiAlpha(),
    st.XiAlpha(rho=1),
    st.RadiusMargin(),
    st.SpanBound(),
    st.SpanRule(),
]


def brute_force(machine, X, y, W):
    """Each row's prediction by a cold fit on the others."""
    predicted = np.array(y, float)
    for p in np.flatnonzero(W):
        others = np.arange(len(y)) != p
        rest = np.unique(y[others & (W > 0)])
        if len(rest) == 1 and hasattr(machine, "multiclass"):
            predicted[p] = rest[0]
        else:
            fresh = type(machine)(**machine.get_params(deep=False))
            predicted[p] = fresh.fit(X[others], y[others], W[others]).predict(X[[p]])[0]
    return predicted


@pytest.mark.parametrize(
    ("weighted", "counts"), [(False, (49, 51, 107, 114, 132)), (True, (55, 57.5, 128, 146, 159.5))]
)
def test_the_reference_counts(weighted, counts):
    W = stepped_weights(270) if weighted else np.ones(270)
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1 / 13)).fit(*dense("heart_scale"), W)
    kinds = st.LeaveOneOut, st.SpanRule, st.JaakkolaHaussler, st.XiAlpha, st.SupportVectorCount
    assert [kind().estimate(machine) * W.sum() for kind in kinds] == pytest.approx(counts)
    assert [kind().is_bound(machine) for kind in kinds] == [True, False, False, not weighted, True]


def test_leave_one_out_on_svmguide1():
    X, y = dense("svmguide1")
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=2), C=2).fit(in_range(X), y)
    assert st.LeaveOneOut().per_row(machine).sum() == 97


def test_xi_alpha_is_no_bound_under_weights():
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=0.01)
    machine.fit([[0], [1], [2], [4], [5]], [1, 1, 1, -1, -1], [1, 1, 1, 1.25, 1.25])
    assert st.XiAlpha().per_row(machine).sum() == 2
    assert not st.XiAlpha().is_bound(machine)
    assert st.LeaveOneOut().estimate(machine) == 1


def test_b_jumps_when_one_row_tips_the_balance():
    """Without a row of the larger class the classes are level, and every alpha reaches C."""
    X, y = np.arange(7.0)[:, None], np.array([1, 0, 1, 0, 1, 0, 1])
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=0.01, trainer=EXACT)
    errors = brute_force(machine, X, y, np.ones(7)) != y
    machine.fit(X, y)
    assert len(machine.I) > 0
    assert (st.XiAlpha().per_row(machine).sum(), errors.sum()) == (3, 7)
    assert np.array_equal(st.LeaveOneOut().per_row(machine), errors)
    for estimate in st.XiAlpha(), st.RadiusMargin(), st.SpanBound():
        assert not estimate.is_bound(machine)


@settings(max_examples=250)
@given(
    some.integers(0, 10**6),
    some.integers(5, 32),
    some.sampled_from(["linear", "rbf", "polynomial", "subclass"]),
    some.sampled_from([0.003, 0.05, 0.7, 9, 300]),
    some.sampled_from(["hinge", "hinge", "squared_hinge"]),
    some.sampled_from(["none", "none", "real", "whole"]),
    some.sampled_from([2, 2, 3]),
)
def test_leave_one_out_is_exact_and_bounds_lie_above_it(seed, n, kernel, C, loss, weights, classes):
    X, y, W = sample("hinge", seed, n, weights)
    y = np.where(np.random.default_rng(seed).uniform(size=n) < 0.25, classes - 2, y > 0)
    y[np.flatnonzero(W)[:2]] = 0, 1
    y = np.where((classes == 3) & (X[:, 2] > 2.7), 2, y)
    if len(np.unique(y[W > 0])) < 2:
        return
    machine = st.SupportVectorMachine(kernel=KERNELS[kernel][0], C=C, loss=loss, trainer=EXACT)
    errors = (brute_force(machine, X, y, W) != y).astype(float)
    machine.fit(X, y, W)
    assert np.array_equal(st.LeaveOneOut().per_row(machine), errors)
    for estimate in CHEAP:
        value = estimate.estimate(machine)
        assert np.isfinite(value)
        if estimate.is_bound(machine):
            assert value >= np.average(errors, weights=W) - 1e-9, estimate


@settings(max_examples=40)
@given(
    some.integers(0, 10**6),
    some.sampled_from(["nu", "regression", "nu-regression", "one-class"]),
    some.sampled_from(["rbf", "polynomial"]),
    some.sampled_from([0.02, 3]),
)
def test_leave_one_out_is_exact_for_the_other_machines(seed, formulation, kernel, C):
    X, y, W = sample(formulation, seed, 24)
    machine = FORMULATIONS[formulation](kernel=KERNELS[kernel][0], trainer=EXACT)
    if "regression" in formulation:
        machine.set_params(C=C)
    elif formulation == "nu":
        machine.set_params(nu=0.5, kernel=st.RBF(gamma=0.5))
    y = np.ones(24) if formulation == "one-class" else y
    misses = brute_force(machine, X, y, W) - y
    losses = misses**2 if "regression" in formulation else misses != 0
    np.testing.assert_allclose(st.LeaveOneOut().per_row(machine.fit(X, y, W)), losses, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [{"multiclass": "dag"}, {"multiclass": "one-vs-rest"}, {"probability": True}, {"C": np.inf}],
)
def test_leave_one_out_follows_the_machines_settings(settings):
    X, y = st.datasets.gaussian_mixture(36, classes=3, noise=0.9)
    machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1), trainer=EXACT, **settings)
    errors = brute_force(machine, X, y, np.ones(36)) != y
    assert np.array_equal(st.LeaveOneOut().per_row(machine.fit(X, y)), errors)


@pytest.mark.parametrize("C", [0.02, 1, 100])
def test_leave_one_out_on_enough_rows_to_retrain_a_few_alone(C):
    X, y = st.datasets.moons(700, noise=0.25)
    W, kernel = stepped_weights(700), st.RBF(gamma=1)
    machine = st.SupportVectorMachine(kernel=kernel, C=C).fit(X, y, W)
    doubtful = np.argsort(np.abs(y * machine.decision_function(X) - 0.1))[:40]
    peer, errors = svm.SVC(gamma=1, C=C, tol=1e-6), st.LeaveOneOut().per_row(machine)
    for p in doubtful:
        peer.fit(*(np.delete(each, p, axis=0) for each in (X, y, W)))
        assert errors[p] == (peer.predict(X[[p]])[0] != y[p])


def _spans(K, free, rows):
    """Squared distances to the affine hull of the other free rows, by least squares."""
    values, vectors = np.linalg.eigh(K)
    points = vectors * np.sqrt(np.maximum(values, 0))
    for p in rows:
        first, *rest = points[free[free != p]]
        directions = (np.array(rest) - first).T
        along = directions @ np.linalg.lstsq(directions, points[p] - first)[0]
        yield np.sum((points[p] - first - along) ** 2)


def test_the_regression_span_follows_its_formula():
    X, y, W = sample("regression")
    machine = FORMULATIONS["regression"](kernel=st.RBF(gamma=0.5), trainer=EXACT).fit(X, y, W)
    expected, support = np.maximum(np.abs(y - machine.predict(X)), 0.2), machine.support
    spans = list(_spans(machine.kernel(X, X), machine.I, support))
    expected[support] += np.abs(machine.alpha[support]) * spans
    np.testing.assert_allclose(st.SpanRule().per_row(machine), expected, atol=1e-6)


def test_duplicates_in_I_have_no_span():
    X, y = np.repeat([[-1.0], [1.0]], 1000, axis=0), np.repeat([0, 1], 1000)
    machine = st.SupportVectorMachine(kernel=st.Linear(), C=10).fit(X, y)
    assert (len(machine.I), st.SpanRule().estimate(machine)) == (2000, 0)


def _least(function, start, bounds):
    on_simplex = {"type": "eq", "fun": lambda x: x.sum() - 1}
    return minimize(function, start, bounds=bounds, constraints=on_simplex, tol=1e-12).fun


@pytest.mark.parametrize("kernel", ["rbf", "linear", "polynomial"])
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # from an old SciPy
def test_the_bounds_follow_their_formulas(kernel):
    X, y, _ = sample("hinge", n=30)
    machine = st.SupportVectorMachine(kernel=KERNELS[kernel][0], C=2, trainer=EXACT).fit(X, y)
    K, alpha, I = KERNELS[kernel][1](X, X), machine.alpha, machine.I
    margins = y * machine.decision_function(X)
    xi = np.maximum(1 - margins, 0)
    D2 = -4 * _least(lambda x: x @ K @ x - x @ K.diagonal(), np.full(30, 1 / 30), [(0, 1)] * 30)
    assert st.RadiusMargin().estimate(machine) == pytest.approx(np.mean(D2 * alpha + xi), 1e-5)

    extent = 1 if kernel == "rbf" else (K.diagonal()[:, None] - K).max()
    assert st.XiAlpha(rho=0.1).estimate(machine) == np.mean(0.1 * alpha * extent + xi >= 1)
    flagged = (alpha > 0) & (alpha * K.diagonal() >= margins)
    assert st.JaakkolaHaussler().estimate(machine) == flagged.mean()

    def span(p):
        J = I[I != p]
        ends = np.sort([-alpha[J], 2 - alpha[J]] / (y[J] * y[p] * alpha[p]), axis=0).T
        distance = lambda x: K[p, p] - 2 * x @ K[p, J] + x @ K[np.ix_(J, J)] @ x  # noqa: E731
        return _least(distance, np.zeros(len(J)), ends)

    total = len(machine.J) + (max(map(span, I)) * max(D2, 1 / 2)) ** 0.5 * alpha[I].sum()
    assert st.SpanBound().estimate(machine) == pytest.approx(total / 30, 1e-4)


def test_a_class_without_class_weight_counts_as_errors():
    machine = st.SupportVectorMachine(class_weight={"setosa": 0}).fit(*st.datasets.iris())
    assert all(each.per_row(machine)[:50].all() for each in [*CHEAP, st.LeaveOneOut()])


def test_what_is_no_bound():
    X, y, _ = sample("hinge")
    with pytest.warns(st.ConvergenceWarning):
        machines = [
            st.SupportVectorMachine(trainer=st.SMO(max_iter=3)).fit(X, y),
            st.SupportVectorMachine(kernel=st.Sigmoid()).fit(X, y),
            st.NuSupportVectorMachine().fit(X, y),
        ]
    assert not any(each.is_bound(machine) for each in CHEAP for machine in machines)


@pytest.mark.parametrize("estimate", CHEAP[:-1], ids=repr)
def test_an_estimate_that_does_not_apply_names_one_that_does(estimate):
    assert not estimate.is_bound(st.OneClassMachine().fit(*st.datasets.moons()))
    with pytest.raises(ValueError, match=r"does not apply.*SpanRule"):
        estimate.estimate(st.SupportVectorRegression().fit(*st.datasets.sinc()))
    with pytest.raises(ValueError, match="stripped"):
        estimate.estimate(st.SupportVectorMachine().fit(*st.datasets.moons()).strip())
    with pytest.raises(st.NotFittedError):
        estimate.estimate(st.SupportVectorMachine())


class TestCrossValidation:
    X, y = st.datasets.gaussian_mixture(120, classes=3, noise=1.2)
    W = np.random.default_rng(0).uniform(0.2, 3, 120)
    splitter = model_selection.KFold(4, shuffle=True, random_state=0)

    def test_scaling_and_gamma_are_fitted_inside_each_fold(self):
        X = self.X * np.where(np.arange(120)[:, None] == 0, [300, 1], 1)
        peer = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVR(tol=1e-7))
        predicted = model_selection.cross_val_predict(peer, X, self.y, cv=self.splitter)
        machine = st.SupportVectorRegression(C=1, epsilon=0.1, scale=True, trainer=EXACT).fit(
            X, self.y
        )
        losses = st.CrossValidation(folds=self.splitter, loss="absolute_error").per_row(machine)
        np.testing.assert_allclose(losses, np.abs(predicted - self.y), atol=1e-4)

    def test_each_loss_is_weighted(self):
        machine = st.SupportVectorMachine(trainer=EXACT)
        predicted = model_selection.cross_val_predict(
            machine, self.X, self.y, cv=self.splitter, params={"sample_weight": self.W}
        )
        machine.fit(self.X, self.y, self.W)
        pair, weights = (self.y, predicted), {"sample_weight": self.W}
        for loss, expected in [
            (None, metrics.zero_one_loss(*pair, **weights)),
            ("balanced_error", 1 - metrics.balanced_accuracy_score(*pair, **weights)),
            (lambda y, p: abs(y - p), metrics.mean_absolute_error(*pair, **weights)),
            (metrics.zero_one_loss, metrics.zero_one_loss(*pair, **weights)),
        ]:
            plan = st.CrossValidation(folds=self.splitter.split(self.X), loss=loss)
            assert plan.estimate(machine) == plan.estimate(machine) == pytest.approx(expected)

    def test_folds_are_stratified_and_seeded(self):
        X, y = np.append(np.arange(40.0), [100, 101])[:, None], [0] * 40 + [1, 1]
        machine = st.SupportVectorMachine(kernel=st.Linear()).fit(X, y)
        assert not any(st.CrossValidation(folds=2, seed=k).estimate(machine) for k in range(10))
        machine = st.SupportVectorRegression().fit(self.X, self.y)
        first, again, other = (st.CrossValidation(seed=k).estimate(machine) for k in (0, 0, 1))
        assert first == again != other

    def test_one_row_a_fold_is_leave_one_out(self):
        K = st.RBF(gamma=1)(self.X, self.X)
        machine = st.SupportVectorMachine(kernel=st.Precomputed()).fit(K, self.y, self.W)
        expected = st.LeaveOneOut().estimate(machine)
        assert st.CrossValidation(folds=120).estimate(machine) == pytest.approx(expected)

    @pytest.mark.parametrize(
        ("settings", "cause"),
        [
            ({"folds": 1}, "at least 2"),
            ({"folds": 500}, "as many rows"),
            ({"folds": [([0, 1], [120])]}, "below 120"),
            ({"loss": "squared_error"}, "balanced_error"),
        ],
    )
    def test_bad_settings(self, settings, cause):
        with pytest.raises(ValueError, match=cause):
            st.CrossValidation(**settings).estimate(st.SupportVectorMachine().fit(self.X, self.y))
