"""Searches that need no grid, and searches as scikit-learn's estimators."""

import numpy as np
import pytest
import sklearn
from problems import EVERY_FORMULATION
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmtoolbox as st
from svmtoolbox.selection.searches import _dropping

SVM, SVR = st.SupportVectorMachine, st.SupportVectorRegression
X, Y = st.datasets.moons(200, noise=0.3)
ON_THE_EDGE = pytest.mark.filterwarnings("ignore:The best point is on the grid's edge")


def ring(seed=0):
    """Usual rows on a ring, and unusual ones inside it."""
    random = np.random.default_rng(seed)
    angle = random.uniform(0, 2 * np.pi, 150)
    rows = 3 * np.column_stack([np.cos(angle), np.sin(angle)]) + random.normal(0, 0.2, (150, 2))
    return np.vstack([rows, random.uniform(-1.5, 1.5, (12, 2))]), np.repeat([1, -1], [150, 12])


def data_for(formulation):
    if formulation in ("one-class", "ball"):
        return ring()
    return st.datasets.sinc(100) if "regression" in formulation else (X, Y)


@ON_THE_EDGE
@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_every_machine_has_a_default_grid_that_adaptive_search_nears_in_fewer_points(formulation):
    machine, data = EVERY_FORMULATION[formulation](), data_for(formulation)
    grid, adaptive = (kind(machine).fit(*data) for kind in (st.GridSearch, st.AdaptiveSearch))
    tables = grid.results, adaptive.results
    noise = max(each["standard_error"][np.nanargmin(each["error"])] for each in tables)
    assert adaptive.best_error <= grid.best_error + noise
    assert np.isfinite(adaptive.errors).sum() < grid.errors.size / 3
    assert list(adaptive.best_params) == list(grid.best_params)


@ON_THE_EDGE
@pytest.mark.parametrize("kind", [st.GridSearch, st.AdaptiveSearch])
@pytest.mark.parametrize("kernel", [st.Linear(), st.RBF()], ids=repr)
def test_the_values_follow_the_units_of_X_and_y(kind, kernel):
    x = np.linspace(-3, 3, 60)[:, None]
    y = x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 60)
    plain = kind(SVR(kernel=kernel)).fit(x, y)
    scaled = kind(SVR(kernel=kernel)).fit(x * 4.0**-7, 100 + y * 4.0**-5)
    assert scaled.best_error * 4.0**10 == pytest.approx(plain.best_error, rel=0.02)
    assert plain.best_error < 0.12


def test_it_moves_past_any_edge_and_from_a_given_start():
    search = st.AdaptiveSearch(SVM(), ["kernel__gamma"]).fit(
        *st.datasets.checkerboard(900, squares=6)
    )
    assert search.best_params["kernel__gamma"] >= 16 * search.results["kernel__gamma"][0]
    far = st.AdaptiveSearch(SVM(loss="squared_hinge"), {"C": 2.0**20}, st.RadiusMargin())
    assert far.fit(X[:40], Y[:40]).best_params["C"] < 8


def test_a_point_that_cannot_win_is_dropped_and_the_others_are_exact():
    search = st.AdaptiveSearch(SVM(trainer=st.Automatic(tol=1e-8))).fit(X, Y)
    statuses = search.results["status"].tolist()
    assert "dropped after 1 of 5 folds" in statuses
    assert f"of which {np.isnan(search.errors).sum()} were dropped early\n" in search.summary()
    assert np.array_equal(np.isnan(search.errors), [s.startswith("dropped") for s in statuses])
    points = [{name: row[name] for name in search.best_params} for row in search.results]
    whole = st.GridSearch(search.machine, points).fit(X, Y)
    finished = np.isfinite(search.errors)
    np.testing.assert_allclose(search.errors[finished], whole.errors[finished])
    threaded = clone(search).set_params(n_jobs=2).fit(X, Y)
    np.testing.assert_array_equal(threaded.errors, search.errors)
    assert "could not win" in search.plot().get_legend().get_texts()[0].get_text()


def test_the_rule_for_dropping():
    rival = np.array([0.1, 0.3, 0.2, 0.15, 0.25])
    assert _dropping.cannot_win(np.array([0.25]), rival)  # though that is the rival's usual loss
    assert not _dropping.cannot_win(np.array([0.1]), rival)
    assert not _dropping.cannot_win(rival[:4] - 0.02, rival)
    assert not _dropping.cannot_win(np.array([np.nan]), rival)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        (["gamma"], "no parameter 'gamma'"),
        (["loss"], "GridSearch"),
        ([], "Name some"),
        ({"C": 0}, "C must be"),
    ],
)
def test_wrong_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        st.AdaptiveSearch(SVM(), parameters).fit(X, Y)


class TestOneClass:
    @ON_THE_EDGE
    @pytest.mark.parametrize("loss", [None, "auc", "average_precision", "f1"])
    def test_labels_are_used(self, loss):
        (rows, labels), grid = ring(), {"nu": [0.02, 0.1], "kernel__gamma": [0.001, 1]}
        search = st.GridSearch(st.OneClassMachine(), grid, criterion=st.CrossValidation(loss=loss))
        f = search.fit(rows, labels).decision_function(ring(1)[0])
        assert roc_auc_score(labels, f) > 0.7  # a wide kernel calls the ring's inside most usual
        alone = st.OneClassMachine().set_params(**search.best_params).fit(rows, None, labels > 0)
        assert np.array_equal(search.best_machine.alpha, alone.alpha)

    def test_other_labels_and_none(self):
        rows, labels = ring()
        with pytest.warns(UserWarning, match=r"other labels than \+1 and -1"):
            st.GridSearch(st.OneClassMachine(), {"nu": [0.1]}).fit(rows, labels < 0)
        with pytest.raises(ValueError, match="no unusual rows"):
            st.AdaptiveSearch(st.OneClassMachine()).fit(rows)
        with pytest.raises(ValueError, match="two labels"):
            st.CrossValidation(loss="auc").estimate(st.OneClassMachine().fit(rows))


def test_a_criterion_that_is_no_bound_at_the_best_point():
    X, y, W = [[0], [1], [2], [4], [5]], [1, 1, 1, -1, -1], [1, 1, 1, 1.25, 1.25]
    search = st.GridSearch(SVM(kernel=st.RBF(gamma=1)), {"C": [0.01]}, criterion=st.XiAlpha())
    with pytest.warns(UserWarning, match=r"XiAlpha\(\) is not a bound"):
        search.fit(X, y, W)
    assert search.best_error < st.LeaveOneOut().estimate(search.best_machine) == 1


class TestAsAnEstimator:
    def test_it_answers_as_its_best_machine(self):
        search = st.GridSearch(SVM(probability=True), [{"C": 0.01}, {"C": 3}])
        assert hasattr(search, "predict_proba")
        with pytest.raises(st.NotFittedError):
            search.predict(X)
        best = search.fit(X, Y).best_machine
        for method in "predict", "decision_function", "predict_proba":
            assert np.array_equal(getattr(search, method)(X), getattr(best, method)(X))
        assert search.score(X, Y) == best.score(X, Y)
        assert is_classifier(search)
        regression = st.AdaptiveSearch(SVR())
        assert is_regressor(regression)
        assert not hasattr(regression, "decision_function")
        assert not hasattr(st.AdaptiveSearch(SVM()), "predict_proba")

    def test_an_unfitted_search_does_not_answer_as_its_fitted_machine(self):
        with pytest.raises(st.NotFittedError):
            st.AdaptiveSearch(SVM().fit(X, Y)).decision_function(X)

    @pytest.mark.parametrize(
        "search",
        [
            st.AdaptiveSearch(SVM()),
            st.GradientSearch(SVM(loss="squared_hinge")),
            st.GridSearch(SVM(), [{"C": 1}, {"C": 9}]),
        ],
        ids=lambda search: type(search).__name__,
    )
    def test_it_ends_a_pipeline_and_nests(self, search):
        pipeline, folds = make_pipeline(StandardScaler(), search), StratifiedKFold(2)
        expected = [
            roc_auc_score(Y[b], clone(pipeline).fit(X[a], Y[a]).decision_function(X[b]))
            for a, b in folds.split(X, Y)
        ]
        np.testing.assert_allclose(
            cross_val_score(pipeline, X, Y, cv=2, scoring="roc_auc"), expected
        )

    def test_groups_are_routed_to_it(self):
        hinge = st.CrossValidation(loss="hinge")
        groups, search = np.arange(200) // 17, st.GridSearch(SVM(), {"C": [1]}, criterion=hinge)
        with sklearn.config_context(enable_metadata_routing=True):
            settings = {"cv": GroupKFold(2), "params": {"groups": groups}, "return_indices": True}
            found = cross_validate(search, X, Y, return_estimator=True, **settings)
        rows = found["indices"]["train"][0]
        expected = search.fit(X[rows], Y[rows], groups=groups[rows]).best_error
        assert found["estimator"][0].best_error == expected
        assert expected != search.fit(X[rows], Y[rows]).best_error


def test_one_wild_target_does_not_steer_a_search():
    x, y = st.datasets.sinc(120)
    assert st.AdaptiveSearch(SVR()).fit(x, y).best_error < 0.02  # a squared error
    y[7] = 60
    search = st.AdaptiveSearch(SVR()).fit(x, y)
    absolute = st.CrossValidation(loss="absolute_error").estimate(search.best_machine)
    assert search.best_error == pytest.approx(absolute, rel=0.01)
    stated = st.AdaptiveSearch(SVR(), criterion=st.CrossValidation(loss="squared_error"))
    assert stated.fit(x, y).best_error > 20
