"""Losses, scorers and groups, against scikit-learn's metrics on predictions from plain refits."""

import copy

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score

import svmtoolbox as st
from svmtoolbox.fitting._held_out import whole_groups

SVM, EXACT = st.SupportVectorMachine, st.Automatic(tol=1e-9)
X, Y = st.datasets.moons(90, noise=0.4)
Y = (Y > 0).astype(int)
MANY, CLASSES = st.datasets.gaussian_mixture(90, classes=3)
W = np.random.default_rng(0).uniform(0.2, 3, 90)
FOLDS = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, Y))


def held_out(machine, X, y, method, folds=FOLDS, W=W):
    parts = [getattr(copy.copy(machine).fit(X[a], y[a], W[a]), method)(X[b]) for a, b in folds]
    return np.concatenate(parts)[np.argsort(np.concatenate([test for _, test in folds]))]


def each_class(score):
    def mean(y, f, sample_weight):
        pairs = [(y == 1, f)] if f.ndim == 1 else zip(np.unique(y)[:, None] == y, f.T)
        return 1 - np.mean([score(*pair, sample_weight=sample_weight) for pair in pairs])

    return mean


def f1_loss(y, predicted, **weights):
    average = "binary" if len(set(y)) == 2 else "macro"
    return 1 - metrics.f1_score(y, predicted, average=average, **weights)


EXPECTED = {
    "auc": ("decision_function", each_class(metrics.roc_auc_score)),
    "average_precision": ("decision_function", each_class(metrics.average_precision_score)),
    "f1": ("predict", f1_loss),
    "hinge": ("decision_function", metrics.hinge_loss),
    "log_loss": ("predict_proba", metrics.log_loss),
}


@pytest.mark.parametrize("data", [(X, Y), (MANY, CLASSES)], ids=["two", "three"])
@pytest.mark.parametrize("loss", EXPECTED)
def test_a_named_loss_is_scikit_learns(loss, data):
    (method, metric), svm = EXPECTED[loss], SVM(probability=loss == "log_loss", trainer=EXACT)
    outputs, tests = held_out(svm, *data, method), [np.arange(len(W))]
    if loss in ("auc", "average_precision"):  # each fold has a ranking of its own
        tests = [test for _, test in FOLDS]
    each = [metric(data[1][at], outputs[at], sample_weight=W[at]) for at in tests]
    expected = np.average(each, weights=[W[at].sum() for at in tests])
    estimate = st.CrossValidation(folds=FOLDS, loss=loss).estimate(svm.fit(*data, W))
    assert estimate == pytest.approx(expected, abs=1e-6)


def test_ties_count_half():
    X, y = np.tile([[0.0], [1], [2]], (30, 1)), Y
    folds, svm = [(np.arange(90), np.arange(90))], SVM().fit(X, y)
    for loss in "auc", "average_precision":
        expected = EXPECTED[loss][1](y, svm.decision_function(X), None)
        assert st.CrossValidation(folds=folds, loss=loss).estimate(svm) == pytest.approx(expected)


@pytest.mark.parametrize("data", [(X, Y), (MANY, CLASSES)], ids=["two", "three"])
def test_leave_one_out_gives_true_decision_values(data):
    loss = "hinge"
    svm = SVM(kernel=st.RBF(gamma=1), multiclass="one-vs-rest", trainer=EXACT)
    folds = [(np.delete(np.arange(90), row), [row]) for row in range(90)]
    f = held_out(svm, *data, "decision_function", folds, np.ones(90))
    expected = EXPECTED[loss][1](data[1], f, sample_weight=None)
    assert st.LeaveOneOut(loss=loss).estimate(svm.fit(*data)) == pytest.approx(expected, abs=1e-6)


def test_a_quantile_is_judged_by_its_own_pinball_loss():
    X, y = st.datasets.sinc(90)
    machine = st.QuantileRegression(quantile=0.8, trainer=EXACT)
    predicted = held_out(machine, X, y, "predict")
    expected = metrics.mean_pinball_loss(y, predicted, sample_weight=W, alpha=0.8)
    assert st.CrossValidation(folds=FOLDS).estimate(machine.fit(X, y, W)) == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["auc", "log_loss", "hinge"])
def test_a_fold_that_lacks_a_class(loss):
    y = np.where(np.arange(90) == 0, 2, Y)
    for labels in y, y == 2:
        estimate = st.CrossValidation(loss=loss).estimate(SVM(probability=True).fit(X, labels))
        assert 0 < estimate < 2


@pytest.mark.parametrize("scoring", ["roc_auc", metrics.make_scorer(metrics.matthews_corrcoef)])
def test_a_scorer_is_averaged_over_the_folds(scoring):
    svm, scorer = SVM(trainer=EXACT), metrics.get_scorer(scoring)
    scores = [
        scorer(copy.copy(svm).fit(X[a], Y[a], W[a]), X[b], Y[b], sample_weight=W[b])
        for a, b in FOLDS
    ]
    search = st.GridSearch(
        svm, {"C": [1]}, criterion=st.CrossValidation(folds=FOLDS, scoring=scoring)
    )
    assert search.fit(X, Y, W).best_error == pytest.approx(-np.mean(scores))
    assert search.results["standard_error"][0] == pytest.approx(np.std(scores, ddof=1) / 3**0.5)


@pytest.mark.parametrize("loss", ["error", "f1", f1_loss])
def test_the_standard_error_is_over_the_folds(loss):
    scoring = "accuracy" if loss == "error" else "f1"
    scores = cross_val_score(SVM(trainer=EXACT), X, Y, cv=FOLDS, scoring=scoring)
    criterion = st.CrossValidation(folds=FOLDS, loss=loss)
    results = st.GridSearch(SVM(trainer=EXACT), {"C": [1]}, criterion=criterion).fit(X, Y).results
    assert results["standard_error"][0] == pytest.approx(np.std(scores, ddof=1) / 3**0.5)


def test_a_row_that_no_fold_tests_has_no_loss():
    losses = st.CrossValidation(folds=FOLDS[:1]).per_row(SVM().fit(X, Y))
    assert np.array_equal(np.flatnonzero(np.isnan(losses)), FOLDS[0][0])


def clipped_log_loss(y, p):
    return -np.log(np.clip(np.where(y == 1, p, 1 - p), 1e-15, 1))


class TestOwnFunctions:
    @pytest.mark.parametrize(
        ("function", "cause"),
        [
            (metrics.f1_score, "scoring"),
            (metrics.roc_auc_score, "scoring"),
            (lambda y, predicted: y == predicted, "scoring"),
            (lambda y, f: 1 - metrics.roc_auc_score(y, f), "decision_function"),
            (lambda y, f: -metrics.average_precision_score(y, f), "decision_function"),
            (metrics.hinge_loss, "decision_function"),
            (metrics.log_loss, "predict_proba"),
            (metrics.brier_score_loss, "predict_proba"),
            (clipped_log_loss, "predict_proba"),
        ],
    )
    @pytest.mark.parametrize("kind", [st.CrossValidation, st.LeaveOneOut])
    def test_one_that_is_misunderstood_is_refused(self, kind, function, cause):
        with pytest.raises(ValueError, match=cause):
            kind(loss=function).estimate(SVM().fit(X, Y))

    def test_a_score_for_numbers_is_refused(self):
        svr = st.SupportVectorRegression().fit(*st.datasets.sinc())
        with pytest.raises(ValueError, match=r"r2_score.*scoring"):
            st.CrossValidation(loss=metrics.r2_score).estimate(svr)

    @pytest.mark.parametrize(
        "function",
        [
            metrics.zero_one_loss,
            metrics.mean_squared_error,
            lambda y, predicted: np.abs(y - predicted),
            lambda y, predicted: (predicted > 0.5) != y,
            lambda y, predicted: np.array([[0, 1], [1, 0]])[y, predicted],
        ],
    )
    def test_one_for_labels_is_taken(self, function):
        svm = SVM().fit(X, Y)
        expected = st.CrossValidation().estimate(svm)
        assert st.CrossValidation(loss=function).estimate(svm) == pytest.approx(expected)

    @pytest.mark.parametrize(
        ("name", "function"),
        [
            ("auc", EXPECTED["auc"][1]),
            ("log_loss", metrics.log_loss),
            ("log_loss", clipped_log_loss),
        ],
    )
    def test_it_is_given_what_it_asks_for(self, name, function):
        svm = SVM(probability=True).fit(X, Y, W)

        def loss(y, outputs, sample_weight=None):
            weighted = {} if function is clipped_log_loss else {"sample_weight": sample_weight}
            return function(y, outputs, **weighted)

        own = st.CrossValidation(loss=loss, response_method=EXPECTED[name][0])
        assert own.estimate(svm) == pytest.approx(st.CrossValidation(loss=name).estimate(svm))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "log_loss"}, "probability=True"),
        ({"loss": "roc_auc"}, "scoring="),
        ({"loss": "pinball"}, "for a SupportVectorMachine"),
        ({"loss": "auc", "scoring": "f1"}, "not both"),
        ({"loss": "auc", "response_method": "predict"}, "function of your own"),
        ({"loss": metrics.get_scorer("f1")}, "scoring="),
        ({"scoring": metrics.f1_score}, "make_scorer"),
    ],
)
def test_wrong_arguments_are_named(settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        st.CrossValidation(**settings).estimate(SVM().fit(X, Y))


class TestGroups:
    def test_they_stay_whole_and_the_folds_stay_even(self):
        random = np.random.default_rng(0)
        groups = random.integers(60, size=900)
        classes = (groups % 6 == 0).astype(int)  # ten groups hold the rare class
        fold_of = whole_groups(groups, classes, 5, random)
        assert all(len(set(fold_of[groups == group])) == 1 for group in range(60))
        assert np.ptp(np.bincount(fold_of)) < 30
        assert [len(set(groups[(fold_of == k) & (classes == 1)])) for k in range(5)] == [2] * 5

    def test_they_stop_a_leak(self):
        random = np.random.default_rng(0)
        patient = np.arange(200) // 5
        X, y = random.normal(size=(40, 5))[patient] + random.normal(0, 0.01, (200, 5)), patient % 2
        svm, names = SVM(C=100, trainer=EXACT).fit(X, y), [f"p{number}" for number in patient]
        assert st.CrossValidation().estimate(svm) < 0.05
        assert st.CrossValidation().estimate(svm, groups=names) > 0.3
        search = st.GridSearch(svm, {"C": [100]}).fit(X, y, groups=names)
        assert search.best_error == pytest.approx(st.CrossValidation().per_row(svm, names).mean())

    def test_a_splitter_is_passed_them(self):
        groups, svm = np.arange(90) % 6, SVM().fit(X, Y)
        listed = st.CrossValidation(folds=list(GroupKFold(3).split(X, Y, groups)))
        assert st.CrossValidation(folds=GroupKFold(3)).estimate(svm, groups) == listed.estimate(svm)

    @pytest.mark.parametrize(
        ("criterion", "groups", "cause"),
        [
            (st.LeaveOneOut(), np.arange(90), "cannot keep groups"),
            (st.CrossValidation(folds=FOLDS), np.arange(90), "ignored"),
            (None, np.arange(90) % 4, "as many groups"),
            (None, np.arange(9), "lengths differ"),
            (None, [None, *range(89)], "no value in row 0"),
        ],
    )
    def test_they_are_never_ignored(self, criterion, groups, cause):
        with pytest.raises(ValueError, match=cause):
            st.GridSearch(SVM(), {"C": [1]}, criterion=criterion).fit(X, Y, groups=groups)


def test_natural_probabilities_follow_the_base_rate():
    random = np.random.default_rng(0)
    y = random.random(2000) < 0.04
    X = random.normal(size=(2000, 2)) + 1.5 * y[:, None]
    weighted, natural = (
        SVM(class_weight="balanced", probability=choice).fit(X, y) for choice in (True, "natural")
    )
    assert weighted.predict_proba(X)[:, 1].mean() > 0.15
    natural.save("svm.npz")
    assert st.load("svm.npz").predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)
    assert np.array_equal(natural.decision_function(X), weighted.decision_function(X))


def test_a_loss_that_cannot_take_the_weights_is_told_what_to_do():
    rows, labels = st.datasets.moons(40)
    svm = st.SupportVectorMachine().fit(rows, labels, 1 + np.arange(40) % 2)
    with pytest.raises(TypeError, match="a loss for each row"):
        st.CrossValidation(loss=lambda y, predicted: np.mean(y != predicted)).estimate(svm)


@pytest.mark.parametrize(
    ("kind", "options", "name", "scoring"),
    [
        (st.SupportVectorMachine, {}, "accuracy", "accuracy"),
        (st.SupportVectorMachine, {"loss": "auc"}, "auc", "roc_auc"),
        (st.SupportVectorMachine, {"scoring": "f1"}, "f1", "f1"),
        (st.SupportVectorRegression, {}, "rmse", "neg_root_mean_squared_error"),
        (st.SupportVectorRegression, {"loss": "absolute_error"}, "mae", "neg_mean_absolute_error"),
    ],
)
def test_a_search_shows_the_score_that_people_know(kind, options, name, scoring):
    rows, y = st.datasets.moons(100, noise=0.4)
    y, folds = (
        y * (1 if kind is st.SupportVectorMachine else 3e4),
        [(np.r_[:100:2], np.r_[1:100:2])],
    )
    order = np.random.default_rng(0).permutation(100)
    rows, y = rows[order], y[order]
    search = st.GridSearch(
        kind(), [{"scale": False}], criterion=st.CrossValidation(folds=folds, **options)
    )
    wanted = abs(cross_val_score(kind(scale=False), rows, y, cv=folds, scoring=scoring)[0])
    assert search.fit(rows, y).results[name] == pytest.approx([wanted], rel=2e-3)
    assert f"best {name}" in str(search)
    assert "e+" not in str(search)
    assert search.plot().get_ylabel() == f"estimated {name}"
