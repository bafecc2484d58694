"""Searches, losses, thresholds and probabilities, where a class is rare or rows come in groups."""

import copy
import io

import numpy as np
import onnxruntime
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as draws
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.svm import SVC

import svmtoolbox as st
from svmtoolbox.fitting._threshold import best_threshold

SVM = st.SupportVectorMachine


def loans(n, seed):
    """About one in twelve is "bad", which sorts first. The best possible AUC is about 0.82."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 8))
    return X, np.where(random.logistic(size=n) < X[:, :3].sum(1) * 0.8 - 3.1, "bad", "good")


(X, Y), (NEW_X, NEW_Y) = loans(700, 0), loans(4000, 1)


def reloaded(machine):
    machine.save(file := io.BytesIO())
    return st.load(io.BytesIO(file.getvalue()))


class TestSearches:
    @pytest.mark.filterwarnings("ignore:The best point is on the grid's edge")
    @pytest.mark.parametrize("kind", [st.AdaptiveSearch, st.GridSearch])
    def test_the_default_ranks_well_and_is_as_accurate(self, kind):
        search = kind(SVM()).fit(X, Y)
        assert metrics.roc_auc_score(NEW_Y == "good", search.decision_function(NEW_X)) > 0.78
        assert search.score(NEW_X, NEW_Y) > (NEW_Y == "good").mean() - 0.015
        assert "auc" in search.summary()

    def test_a_stated_loss_stands(self):
        criterion = st.CrossValidation(loss="error")
        search = st.AdaptiveSearch(SVM(), criterion=criterion).fit(X, Y)
        assert sorted(search.best_params) == ["C", "kernel__gamma"]
        assert search.best_error == pytest.approx(
            criterion.estimate(search.best_machine), abs=0.003
        )

    @pytest.mark.parametrize(
        "loss",
        [{"loss": name} for name in ("auc", "f1", "balanced_error", "average_precision")]
        + [{"scoring": "roc_auc"}],
        ids=str,
    )
    def test_predict_finds_the_rare_class(self, loss):
        search = st.AdaptiveSearch(SVM(), criterion=st.CrossValidation(**loss)).fit(X, Y)
        predicted = search.predict(NEW_X)
        assert metrics.balanced_accuracy_score(NEW_Y, predicted) > 0.62
        assert metrics.f1_score(NEW_Y, predicted, pos_label="bad") > 0.25
        again = SVM().set_params(**search.best_params).fit(X, Y)
        assert np.array_equal(again.predict(NEW_X), predicted)

    def test_class_weights_that_it_chose_do_not_shift_the_probabilities(self):
        search = st.AdaptiveSearch(SVM(probability=True)).fit(X, Y)
        assert search.best_params["class_weight"] == "balanced"
        assert search.predict_proba(NEW_X)[:, 0].mean() == pytest.approx(
            (Y == "bad").mean(), abs=0.02
        )

    def test_a_ranking_cannot_choose_a_threshold(self):
        with pytest.raises(ValueError, match="does not depend on threshold"):
            st.GridSearch(SVM(), {"threshold": [-1, 0]}).fit(X, Y)

    @pytest.mark.filterwarnings("ignore:The best point is on the grid's edge")
    @pytest.mark.parametrize("criterion", [st.CrossValidation(), st.LeaveOneOut()], ids=repr)
    def test_known_outliers_are_not_trained_on(self, criterion):
        random, labels = np.random.default_rng(0), np.repeat([1, -1], [90, 30])
        rows = np.where(labels[:, None] > 0, [1, 1e3], [0.2, 200]) * random.normal(size=(120, 2))
        rows[labels < 0] += [5, 5e3]
        search = st.GridSearch(st.OneClassMachine(), {"nu": [0.05, 0.5]}, criterion=criterion)
        best = reloaded(search.fit(rows, labels).best_machine)
        alone = st.OneClassMachine(nu=0.05).fit(rows[labels > 0])
        np.testing.assert_allclose(
            best.decision_function(rows), alone.decision_function(rows), atol=5e-3
        )
        assert 0 < search.best_error < 0.2


class TestThreshold:
    @settings(max_examples=40)
    @given(
        draws.integers(0, 10**6),
        draws.sampled_from(["error", "balanced_error", "f1"]),
        draws.booleans(),
    )
    def test_none_is_better(self, seed, loss, positive):
        random, y = np.random.default_rng(seed), np.arange(20) % 3 == 0
        f, W = random.normal(y, 1).round(1), random.uniform(0.2, 3, 20)

        def score(t):
            if loss == "f1":
                return metrics.f1_score(y, f > t, pos_label=positive, sample_weight=W)
            measure = metrics.accuracy_score if loss == "error" else metrics.balanced_accuracy_score
            return measure(y, f > t, sample_weight=W)

        found = score(best_threshold(f, y, W, loss, int(positive)))
        assert found == pytest.approx(max(map(score, [-9, *f])))

    @pytest.mark.parametrize("probability", [False, True])
    @pytest.mark.parametrize("threshold", [0.9, "f1"])
    def test_it_decides_wherever_the_machine_goes(self, threshold, probability):
        svm = SVM(threshold=threshold, probability=probability).fit(X, Y)
        f = SVM().fit(X, Y).decision_function(NEW_X)
        expected = np.where(f > svm.threshold_, "good", "bad")
        assert np.array_equal(svm.decision_function(NEW_X), f)
        assert 0.02 < (expected == "bad").mean() < 0.3
        for each in svm, reloaded(svm), reloaded(svm.strip()), svm.machines["bad", "good"]:
            assert np.array_equal(each.predict(NEW_X), expected)
        session = onnxruntime.InferenceSession(st.to_onnx(svm).SerializeToString())
        assert np.array_equal(session.run(None, {"X": NEW_X})[0], expected)
        assert not st.SupportVectorCount().is_bound(svm)

    def test_where_b_moves_more_than_f(self):
        tiny = SVM(
            C=1e-3, class_weight="balanced", threshold="balanced_error", probability="natural"
        )
        tiny.fit(X[3:], Y[3:])
        assert metrics.balanced_accuracy_score(NEW_Y, tiny.predict(NEW_X)) > 0.68
        assert tiny.predict_proba(NEW_X)[NEW_Y == "bad", 0].mean() > 0.15

    def test_leave_one_out_honours_it(self):
        (rows, y), svm = (
            st.datasets.moons(40, noise=0.3),
            SVM(kernel=st.RBF(gamma=1), threshold=0.6),
        )
        expected = [
            copy.copy(svm).fit(rows, y, np.arange(40) != i).predict(rows[[i]])[0] != y[i]
            for i in range(40)
        ]
        assert st.LeaveOneOut().per_row(svm.fit(rows, y)).tolist() == expected

    @pytest.mark.parametrize("options", [{}, {"features": 0}, {"features": [0, 1]}])
    def test_pictures_name_it(self, options):
        ax = SVM(threshold=0.75).fit(X[:, :3], Y).plot(resolution=20, **options)
        assert "threshold, f = 0.75" in [text.get_text() for text in ax.get_legend().get_texts()]

    @pytest.mark.parametrize(
        ("settings", "cause"),
        [
            ({"threshold": "auc"}, "'error', 'balanced_error', 'f1'"),
            ({"threshold": np.nan}, "threshold"),
            ({"positive": "bad"}, "only with"),
            ({"threshold": "f1", "positive": "ugly"}, "'ugly' is not among"),
        ],
    )
    def test_bad_settings(self, settings, cause):
        with pytest.raises(ValueError, match=cause):
            SVM(**settings).fit(X, Y)

    def test_many_classes_have_none(self):
        with pytest.raises(ValueError, match="two classes, but y holds 3"):
            SVM(threshold=0).fit(*st.datasets.iris())


@pytest.mark.parametrize(
    ("labels", "positive", "sought"),
    [
        (("bad", "good"), None, "bad"),
        (("z", "a"), None, "z"),
        ((2, 4), None, 2),
        ((0, 1), None, 1),
        ((False, True), None, True),
        (("bad", "good"), "good", "good"),
    ],
)
def test_which_class_f1_is_about(labels, positive, sought):
    y, folds = np.where(Y == "bad", *labels), [(np.arange(400), np.arange(400, 700))]
    svm = SVM(class_weight="balanced")
    expected = metrics.f1_score(
        y[400:], svm.fit(X[:400], y[:400]).predict(X[400:]), pos_label=sought
    )
    criterion = st.CrossValidation(folds=folds, loss="f1", positive=positive)
    assert criterion.estimate(svm.fit(X, y)) == pytest.approx(1 - expected, abs=0.01)


def one_minus_auc(y, f):
    return 1 - metrics.roc_auc_score(y, f)


@pytest.mark.parametrize(
    "loss", [{"loss": "auc"}, {"loss": one_minus_auc, "response_method": "decision_function"}]
)
def test_rankings_are_not_pooled_over_machines(loss):
    """In folds of three, b moves against the fold's majority, so a pooled AUC is far below 0.5."""
    svm = SVM(C=0.01).fit(np.random.default_rng(0).normal(size=(120, 5)), np.arange(120) % 2)
    assert 0.35 < st.CrossValidation(folds=40, **loss).estimate(svm) < 0.65
    with pytest.raises(ValueError, match="auc, which ranks rows"):
        st.LeaveOneOut(**loss).estimate(svm)


class TestGroups:
    PATIENT = np.repeat(np.arange(40), 6)
    ILL = PATIENT % 2

    def visits(self, seed):
        """The rows tell the patient, and nothing of the illness."""
        random = np.random.default_rng(seed)
        return random.normal(size=(40, 10))[self.PATIENT] + random.normal(0, 0.1, (240, 10))

    def log_loss(self, machine):
        return metrics.log_loss(self.ILL, machine.predict_proba(self.visits(1)))

    def test_they_reach_the_probabilities(self):
        rows, svm = self.visits(0), SVM(C=10, probability=True)
        assert self.log_loss(svm.fit(rows, self.ILL)) > 0.9
        criterion = st.CrossValidation(loss="log_loss")
        assert criterion.estimate(svm, self.PATIENT) < 0.85
        assert (
            self.log_loss(st.GridSearch(svm, {"C": [10]}).fit(rows, self.ILL, groups=self.PATIENT))
            < 0.8
        )
        svm = reloaded(svm.fit(rows[1:], self.ILL[1:], groups=self.PATIENT[1:]))
        assert self.log_loss(svm.add(rows[:1], [0], groups=[0]).remove([7])) < 0.8

    def test_scikit_learn_routes_them(self):
        with sklearn.config_context(enable_metadata_routing=True):
            search = GridSearchCV(SVM(probability=True), {"C": [10]}, cv=GroupKFold(3))
            assert self.log_loss(search.fit(self.visits(0), self.ILL, groups=self.PATIENT)) < 0.8

    def test_cross_validation_uses_the_machines(self):
        svm = SVM().fit(self.visits(0), self.ILL, groups=[f"patient {k}" for k in self.PATIENT])
        assert st.CrossValidation().estimate(svm) > 0.3
        svm.strip().save(file := io.BytesIO())
        assert "patient".encode("utf-32-le") not in file.getvalue()

    def test_a_subclass_must_pass_them_on(self):
        class Drops(SVM):
            def fit(self, X, y, sample_weight=None):
                return super().fit(X, y, sample_weight)

        class Passes(SVM):
            def fit(self, X, y, sample_weight=None, groups=None):
                return super().fit(X, y, sample_weight, groups)

        def searched(kind):
            search = st.GridSearch(kind(probability=True), {"C": [10]})
            return search.fit(self.visits(0), self.ILL, groups=self.PATIENT)

        assert self.log_loss(searched(Passes)) < 0.8
        with pytest.raises(ValueError, match=r"Drops\.fit must take groups"):
            searched(Drops)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("noise", [0.3, 1.5])
def test_probabilities_of_many_small_classes(noise):
    random, person = np.random.default_rng(0), np.repeat(np.arange(20), 6)
    centres = random.normal(size=(20, 32))
    faces, later = (centres[person] + random.normal(0, noise, (120, 32)) for _ in range(2))
    svm = SVM(probability=True).fit(faces, person)
    p, theirs = svm.predict_proba(later), SVC(probability=True, random_state=0).fit(faces, person)
    assert np.array_equal(p.argmax(axis=1), svm.predict(later))
    assert p.max(axis=1).mean() == pytest.approx(svm.score(later, person), abs=0.15)
    assert metrics.log_loss(person, p) < metrics.log_loss(person, theirs.predict_proba(later)) - 0.3
