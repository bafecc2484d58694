import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from cases import MACHINES
from problems import FORMULATIONS, sample
from sklearn import inspection, metrics
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV, CalibrationDisplay
from sklearn.ensemble import BaggingClassifier, BaggingRegressor, StackingClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import svmtoolbox as st


@pytest.mark.parametrize("kind", [*MACHINES.values(), st.QuantileRegression, st.DataDescription])
@pytest.mark.filterwarnings("always")
def test_check_estimator(kind, recwarn):
    machine = kind(trainer=st.Automatic(tol=1e-10))
    if kind is st.NuSupportVectorMachine:  # the checks' weights make the default nu infeasible
        machine.set_params(nu=0.35)
    results = check_estimator(machine, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if kind is st.NuSupportVectorMachine:  # class weights 10^7 apart leave nu no room
        assert "largest feasible" in str(failed.pop("check_class_weight_classifiers"))
    assert failed == {}
    passed = [r["check_name"] for r in results if r["status"] == "passed"]
    assert sum("sample_weight_equivalence" in name for name in passed) == 2


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_a_precomputed_kernel_is_split_on_both_axes(formulation):
    X, y, W = sample(formulation, n=80)
    kernel, options = st.RBF(gamma=0.3), {"cv": 4, "params": {"sample_weight": W}}
    direct = cross_val_score(FORMULATIONS[formulation](kernel=kernel), X, y, **options)
    given = cross_val_score(
        FORMULATIONS[formulation](kernel=st.Precomputed()), kernel(X, X), y, **options
    )
    np.testing.assert_allclose(given, direct, atol=1e-4)


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.skipif(sklearn.__version__.startswith("1.6."), reason="nor can its own SVC do this")
def test_a_weighted_search_over_a_pipeline(formulation):
    X, y, W = sample(formulation, n=80)
    machine = FORMULATIONS[formulation]()
    with sklearn.config_context(enable_metadata_routing=True):
        steps = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), machine)
        grid = {f"{steps.steps[1][0]}__kernel__gamma": [0.1, 300]}
        best = GridSearchCV(steps, grid, cv=2).fit(X, y, sample_weight=W).best_estimator_
    expected = machine.set_params(scale=True, kernel__gamma=0.1).fit(X, y, W).predict(X)
    np.testing.assert_allclose(best.predict(X), expected, atol=2e-3)


@pytest.mark.parametrize("formulation", ["hinge", "nu", "regression", "nu-regression"])
def test_bagging(formulation):
    X, y, W = sample(formulation, n=200)
    kind = BaggingRegressor if "regression" in formulation else BaggingClassifier
    bag = kind(FORMULATIONS[formulation](), max_samples=200, random_state=0)
    assert bag.fit(X, y, sample_weight=W).score(X, y) > 0.8


class TestProbabilities:
    X, y, W = sample("hinge", n=120)

    @pytest.fixture
    def svm(self):
        return st.SupportVectorMachine(probability=True).fit(self.X, self.y)

    def test_stacking_takes_the_positive_class(self, svm):
        stack = StackingClassifier([("svm", svm)], cv=2).fit(self.X, self.y)
        np.testing.assert_allclose(stack.transform(self.X)[:, 0], svm.predict_proba(self.X)[:, 1])

    def test_calibration_keeps_the_order(self, svm):
        calibrated = CalibratedClassifierCV(svm, cv=2, ensemble=False).fit(self.X, self.y)
        p = calibrated.predict_proba(self.X)[:, 1]
        assert np.array_equal(np.argsort(p), np.argsort(svm.decision_function(self.X)))

    def test_a_tuned_threshold_cuts_the_probability(self, svm):
        tuned = TunedThresholdClassifierCV(svm, cv=2).fit(self.X, self.y)
        is_positive = svm.predict_proba(self.X)[:, 1] >= tuned.best_threshold_
        assert np.array_equal(tuned.predict(self.X) == 1, is_positive)

    def test_partial_dependence_averages_the_probability(self, svm):
        found = inspection.partial_dependence(svm, self.X, [0], grid_resolution=3)
        held = np.column_stack([np.full(120, found["grid_values"][0][0]), self.X[:, 1:]])
        assert found["average"][0, 0] == pytest.approx(svm.predict_proba(held)[:, 1].mean())

    def test_the_displays(self, svm):
        p = svm.predict_proba(self.X)[:, 1]
        roc = metrics.RocCurveDisplay.from_estimator(svm, self.X, self.y)
        assert roc.roc_auc == pytest.approx(metrics.roc_auc_score(self.y, p))
        assert np.array_equal(
            CalibrationDisplay.from_estimator(
                svm, self.X, self.y, n_bins=5, strategy="uniform"
            ).y_prob,
            p,
        )

    def test_an_explainer_may_drop_the_names_of_a_copy(self):
        """shap does this to the object that predict_proba is bound to."""
        table = pd.DataFrame(self.X, columns=list("abc"))
        svm = st.SupportVectorMachine(probability=True).fit(table, self.y)
        method = pickle.loads(pickle.dumps(svm.predict_proba))
        unnamed = copy.copy(method.__self__)
        unnamed.feature_names_in_ = None
        renamed = table.set_axis(list("xyz"), axis=1)
        assert np.array_equal(unnamed.predict_proba(renamed), svm.predict_proba(table))
        assert method.__self__.feature_names_in_.tolist() == list("abc")


class TestRouting:
    X, y, W = sample("hinge", n=80)
    folds = ((np.arange(40), np.arange(40, 80)),)

    def score(self, machine, **params):
        return cross_val_score(machine, self.X, self.y, cv=self.folds, params=params)[0]

    def by_hand(self, to_fit, to_score):
        machine = st.SupportVectorMachine().fit(self.X[:40], self.y[:40], to_fit)
        return machine.score(self.X[40:], self.y[40:], to_score)

    def test_weights_reach_fit_and_the_default_scorer_unless_declined(self):
        W = self.W**6
        with sklearn.config_context(enable_metadata_routing=True):
            svm = st.SupportVectorMachine()
            assert self.score(svm, sample_weight=W) == self.by_hand(W[:40], W[40:])
            svm = clone(svm.set_fit_request(sample_weight=False))
            assert self.score(svm, sample_weight=W) == self.by_hand(None, W[40:])
            svm.set_fit_request(sample_weight="cost").set_score_request(sample_weight=False)
            assert self.score(svm, cost=W) == self.by_hand(W[:40], None)

    def test_a_request_needs_routing_to_be_on(self):
        with pytest.raises(RuntimeError, match="enable_metadata_routing"):
            st.SupportVectorMachine().set_fit_request(sample_weight=True)
