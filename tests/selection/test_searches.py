import itertools

import numpy as np
import pytest
from problems import FORMULATIONS, KERNELS, sample
from shared import dense, in_range, reference
from sklearn.base import clone

import svmtoolbox as st
from svmtoolbox.selection.estimates._smooth_bound import from_logs, to_logs

X, Y = st.datasets.moons(120, noise=0.3)
W = np.random.default_rng(0).uniform(0.3, 2, 120)
EXACT = st.SupportVectorMachine(trainer=st.Automatic(tol=1e-7))
pytestmark = pytest.mark.filterwarnings("ignore:The best point is on the grid's edge")


class Constant(st.ErrorEstimate):
    def estimate(self, machine):
        return 0.25


def test_the_svmguide1_grid():
    expected, (rows, y) = reference("svmguide1-grid"), dense("svmguide1")
    fold = np.arange(len(y)) % 5
    criterion = st.CrossValidation(folds=[(fold != k, fold == k) for k in range(5)])
    grid = {"C": expected["C"], "kernel__gamma": expected["gamma"]}
    search = st.GridSearch(st.SupportVectorMachine(), grid, criterion=criterion)
    np.testing.assert_allclose(search.fit(in_range(rows), y).errors, expected["error"], atol=0.002)


@pytest.mark.parametrize(
    "criterion", [st.CrossValidation(), st.SpanRule(), st.LeaveOneOut()], ids=repr
)
def test_each_point_equals_a_cold_fit(criterion):
    grid = {"kernel": [st.Linear(), st.RBF()], "C": [30, 0.5, 4], "scale": [False, True]}
    search = st.GridSearch(EXACT, grid, criterion=criterion).fit(X, Y, W)
    cold = [
        criterion.estimate(clone(EXACT).set_params(**dict(zip(grid, at))).fit(X, Y, W))
        for at in itertools.product(*grid.values())
    ]
    np.testing.assert_allclose(search.errors, np.reshape(cold, (2, 3, 2)))
    assert search.best_error == pytest.approx(min(cold))
    assert criterion.estimate(search.best_machine) == pytest.approx(search.best_error)
    assert search.to_frame().columns.tolist() == [
        *grid,
        "error",
        *["accuracy"] * hasattr(criterion, "loss"),
        "status",
        "seconds",
        "standard_error",
    ]
    assert not hasattr(EXACT, "alpha")


@pytest.mark.parametrize("formulation", ["hinge", "nu", "regression", "nu-regression"])
def test_the_default_grid_suits_the_datas_units(formulation):
    rows, y = (
        st.datasets.sinc()
        if "regression" in formulation
        else st.datasets.checkerboard(300, squares=3)
    )
    machine = type(FORMULATIONS[formulation]())()
    search = st.GridSearch(machine).fit(rows * 1e4, y)
    assert search.best_error < (0.02 if "regression" in formulation else 0.1)


def test_a_failing_point_is_recorded():
    search = st.GridSearch(st.NuSupportVectorMachine(), {"nu": [-1, 0.2, 0.9, 0.3]})
    search.fit(X, Y, np.where(Y > 0, 3, 1))
    assert np.isnan(search.errors).tolist() == [True, False, True, False]
    assert "largest feasible" in search.results["status"][2]
    with pytest.raises(ValueError, match=r"Every point.*no parameter 'gama'"):
        st.GridSearch(EXACT, {"kernel__gama": [1]}).fit(X, Y)


def test_ties_go_to_the_simpler_machine():
    grid = {"C": [10, 1, 100], "epsilon": [0.1, 0.5], "kernel__sigma": [1, 3, 2]}
    search = st.GridSearch(st.SupportVectorRegression(), grid, criterion=Constant()).fit(X, Y)
    assert search.best_params == {"C": 1, "epsilon": 0.5, "kernel__sigma": 3}


def test_the_edge_of_the_grid_is_named():
    with pytest.warns(UserWarning, match="edge, at kernel__gamma=1\\."):
        st.GridSearch(EXACT, {"kernel__gamma": [1e-3, 1e-2, 1]}).fit(X, Y)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_keeps_the_finished_points(n_jobs):
    class Interrupted(Constant):
        def estimate(self, machine):
            if machine.C == 100:
                raise KeyboardInterrupt
            return 1 / machine.C

    grid = {"C": [1, 10, 100], "kernel__gamma": [1, 2]}
    search = st.GridSearch(EXACT, grid, criterion=Interrupted(), n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, Y)
    assert np.isnan(search.errors[2]).all()
    assert search.best_machine.C == 10


class TestGradientSearch:
    @pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
    @pytest.mark.parametrize("classes", [2, 3])
    @pytest.mark.parametrize(
        ("kernel", "names"),
        [
            ("rbf", ["kernel__sigma"]),
            ("rbf-widths", ["kernel__gamma"]),
            ("polynomial", ["kernel__gamma", "kernel__coef0"]),
            ("sum", ["kernel__left__factor", "kernel__left__kernel__gamma"]),
            ("subclass", ["kernel__width"]),
        ],
    )
    @pytest.mark.parametrize("bias", [True, False])
    def test_the_gradient_equals_finite_differences(self, kernel, names, classes, loss, bias):
        rows, y, weights = sample("hinge")
        y = np.where((rows[:, 2] > 2.5) & (classes == 3), 0, y)
        machine = st.SupportVectorMachine(kernel=KERNELS[kernel][0], C=2, loss=loss)
        machine.set_params(trainer=st.ActiveSet(tol=1e-11), bias=bias)
        fitted, given = clone(machine).fit(rows, y, weights), machine.get_params()
        params = {name: np.asarray(given[name], float) for name in ["C", *names]}
        start = to_logs(params)

        def refitted(logs):
            other = clone(machine).set_params(**from_logs(logs, params)).fit(rows, y, weights)
            return st.RadiusMargin().estimate(other)

        value, gradient = refitted(start), st.RadiusMargin().gradient(fitted, params)
        steps = 1e-4 * np.eye(len(gradient))
        slopes = [(refitted(start + h) - refitted(start - h)) / 2e-4 for h in steps]
        np.testing.assert_allclose(gradient, slopes, atol=2e-3 * value)

    def test_it_finds_two_informative_features_among_twenty(self):
        rows = np.random.default_rng(0).normal(size=(200, 20))
        y = rows[:, 3] * rows[:, 11] > 0
        machine = st.SupportVectorMachine(
            kernel=st.RBF(gamma=np.full(20, 0.05)), loss="squared_hinge"
        )
        search = st.GradientSearch(machine, ["C", "kernel__gamma"]).fit(rows, y)
        gamma = search.best_params["kernel__gamma"]
        assert np.flatnonzero(gamma > gamma.max() / 10).tolist() == [3, 11]
        assert st.RadiusMargin().estimate(search.best_machine) == pytest.approx(
            search.best_error, 0.01
        )

    def test_what_it_cannot_do_is_refused(self):
        for search in (
            st.GradientSearch(EXACT, ["C"], criterion=st.SpanRule()),
            st.GradientSearch(EXACT, ["loss"]),
            st.GradientSearch(st.SupportVectorRegression(), ["C"]),
        ):
            with pytest.raises(ValueError, match="GridSearch"):
                search.fit(X, Y)


def _assert_on_the_path(machine, rows, y, weights, Cs):
    path = st.RegularisationPath(machine).fit(rows, y, weights)
    K, signs = path.at(1).kernel_(rows, rows), np.where(y == y.max(), 1, -1)
    for C in Cs:
        direct = (
            clone(machine).set_params(C=C, trainer=st.ActiveSet(tol=1e-8)).fit(rows, y, weights)
        )
        beta = path.alpha(C) * signs
        assert beta.sum() == pytest.approx(0, abs=1e-8 * C)
        assert beta @ signs - beta @ K @ beta / 2 == pytest.approx(direct.solution.objective, 1e-7)
        at = path.at(C)
        assert at.solution.iterations == 0
        np.testing.assert_allclose(
            at.decision_function(rows), direct.decision_function(rows), atol=1e-4
        )


class TestPath:
    @pytest.mark.parametrize("seed", range(3))
    @pytest.mark.parametrize("weights", ["none", "real", "whole"])
    @pytest.mark.parametrize("kernel", ["linear", "rbf", "polynomial", "subclass"])
    def test_it_agrees_with_direct_fits(self, kernel, weights, seed):
        rows, y, weights = sample("hinge", seed, 60, weights)
        if seed == 2:  # ties, duplicates and contradictions
            rows = np.round(rows)
        machine = st.SupportVectorMachine(kernel=KERNELS[kernel][0])
        _assert_on_the_path(machine, rows, y, weights, np.geomspace(1e-6, 3e3, 12))

    def test_a_singular_kernel(self):
        machine = st.SupportVectorMachine(kernel=st.RBF(gamma=1))
        _assert_on_the_path(machine, *dense("esl_mixture"), None, [0.01, 2, 300, 1e4])

    @pytest.mark.parametrize("digits", [6, 7, 9])
    def test_rows_that_are_nearly_equal(self, digits):
        rows, y = np.vstack([X, X.round(digits)]), np.tile(Y, 2)
        at = st.RegularisationPath(EXACT).fit(rows, y).at(3)
        direct = clone(EXACT).set_params(C=3).fit(rows, y)
        assert at.solution.objective == pytest.approx(direct.solution.objective, rel=1e-5)

    def test_beyond_its_end_it_trains_on(self):
        at = st.RegularisationPath(EXACT, max_C=1).fit(X, Y).at(50)
        direct = clone(EXACT).set_params(C=50).fit(X, Y)
        assert at.solution.objective == pytest.approx(direct.solution.objective)

    def test_what_it_cannot_do_is_refused(self):
        with pytest.raises(ValueError, match="two classes"):
            st.RegularisationPath(EXACT).fit(*st.datasets.iris())
        with pytest.raises(ValueError, match="hinge loss"):
            st.RegularisationPath(st.NuSupportVectorMachine()).fit(X, Y)
