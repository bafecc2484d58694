"""Conformal intervals and sets, against the paper's formula and by their coverage."""

import io
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from shared import dense
from sklearn.base import clone

import svmtoolbox as st

SVM, SVR = st.SupportVectorMachine, st.SupportVectorRegression


def fanning(n, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 4, (n, 1))
    return x, np.sin(x[:, 0]) + 0.3 * x[:, 0] * random.normal(size=n)


def covered(conformal, X, y):
    if hasattr(conformal, "classes_"):
        return (conformal.label_sets(X) & (y[:, None] == conformal.classes_)).any(axis=1)
    low, high = conformal.interval(X).T
    return (low <= y) & (y <= high)


@settings(max_examples=15)
@given(some.integers(10, 30), some.sampled_from([2, 5, None]), some.sampled_from([0.5, 0.8, 0.9]))
def test_the_interval_is_that_of_barber_and_others(n, count, coverage):
    (x, y), new = fanning(n, n), np.array([[0.5], [3.0]])
    fold_of, svr = np.arange(n) % (count or n), SVR(trainer=st.ActiveSet(tol=1e-10), C=3)
    folds = [
        (np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count or n)
    ]
    lows, highs = [], []
    for train, test in folds:
        residuals = np.abs(y[test] - svr.fit(x[train], y[train]).predict(x[test]))[:, None]
        lows.extend(svr.predict(new) - residuals)
        highs.extend(svr.predict(new) + residuals)
    k = math.ceil(coverage * (n + 1) - 1e-9)
    wanted = np.column_stack([np.sort(lows, axis=0)[n - k], np.sort(highs, axis=0)[k - 1]])
    np.testing.assert_allclose(
        st.Conformal(svr, coverage, folds=folds).fit(x, y).interval(new), wanted, atol=1e-6
    )


@pytest.mark.parametrize(
    "machine", [SVR(), SVR(C=300, kernel=st.RBF(gamma=5)), st.QuantileRegression()], ids=repr
)
def test_it_covers_as_often_as_it_claims(machine):
    shares = [
        covered(st.Conformal(machine).fit(*fanning(200, seed)), *fanning(1000, 99)).mean()
        for seed in range(8)
    ]
    assert 0.88 < np.mean(shares) < 0.93


@pytest.mark.parametrize(
    "machine", [SVM(), SVM(probability=True), SVM(multiclass="one-vs-rest")], ids=repr
)
@pytest.mark.parametrize("classes", [2, 4])
def test_sets_of_labels_cover_too(machine, classes):
    X, y = st.datasets.gaussian_mixture(4000, classes=classes, noise=0.8)
    order = np.random.default_rng(0).permutation(4000)
    train, test = order[:600], order[600:]
    conformal = st.Conformal(machine).fit(X[train], y[train].astype(str))
    assert 0.87 < covered(conformal, X[test], y[test].astype(str)).mean() < 0.93
    assert conformal.label_sets(X[test]).sum(axis=1).mean() < 0.85 * classes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cadata", "abalone", "spambase", "magic04", "letter"])
def test_public_tables(name):
    X, y = dense(name)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:1500], order[1500:4500]
    conformal = st.Conformal(SVR() if name in ("cadata", "abalone") else SVM()).fit(
        X[train], y[train]
    )
    assert 0.88 <= covered(conformal, X[test], y[test]).mean() <= 0.93


def test_around_quantiles_the_width_follows_x_and_the_ends_never_cross():
    conformal, (x, y) = (
        st.Conformal(st.QuantileRegression()).fit(*fanning(600, 0)),
        fanning(4000, 1),
    )
    assert all(
        0.8 < covered(conformal, x, y)[x[:, 0].astype(int) == k].mean() < 0.97 for k in range(4)
    )
    narrow, wide = np.diff(conformal.interval([[0.5], [3.5]]))[:, 0]
    assert wide > 4 * narrow
    wild = st.Conformal(st.QuantileRegression(kernel=st.Linear()), 0.2).fit(*fanning(60, 0))
    assert (np.diff(wild.interval(np.linspace(-50, 50, 999)[:, None])) >= 0).all()


def test_it_is_the_share_of_the_weight_that_is_covered():
    (x, y), (new, truth) = fanning(1500, 0), fanning(4000, 1)
    conformal = st.Conformal(SVR()).fit(x, y, 1 + 9 * (x[:, 0] > 3))
    is_covered = covered(conformal, new, truth)
    assert np.average(is_covered, weights=1 + 9 * (new[:, 0] > 3)) == pytest.approx(0.9, abs=0.025)
    assert is_covered.mean() > 0.94


def test_with_groups_it_is_new_groups_that_are_covered():
    def patients(count, seed):
        random = np.random.default_rng(seed)
        return random.normal(size=(count, 6)).repeat(5, axis=0), random.normal(size=count).repeat(5)

    svr, groups = SVR(C=30), np.arange(500) // 5
    leaky, fair = (
        covered(st.Conformal(svr).fit(*patients(100, 0), groups=g), *patients(500, 1)).mean()
        for g in (None, groups)
    )
    assert leaky < 0.5 < 0.85 < fair


def test_too_few_rows_are_refused():
    x, y = fanning(40, 0)
    assert np.isfinite(st.Conformal(SVR()).fit(x[:9], y[:9]).interval(x)).all()
    for arguments, cause in [
        ((x[:8], y[:8]), "at least 9 rows, but there are too few: 8"),
        ((x, y, None, np.arange(40) % 5), "at least 9 groups"),
        ((x, y, np.r_[100, np.ones(39)]), "uneven weights or sizes count as 1.9"),
    ]:
        with pytest.raises(ValueError, match=cause):
            st.Conformal(SVR()).fit(*arguments)


@pytest.mark.filterwarnings("ignore:The best point")
@pytest.mark.parametrize(
    "machine", [SVM(), st.QuantileRegression(), st.GridSearch(SVR(), {"C": [1, 3]})], ids=repr
)
def test_it_is_saved_whole(machine):
    x, y = fanning(60, 0)
    table = pd.DataFrame({"x": x[:, 0], "kind": list("abc") * 20})
    is_classifier = isinstance(machine, SVM)
    conformal = clone(st.Conformal(machine, folds=3)).fit(table, y > 0.3 if is_classifier else y)
    conformal.set_params(coverage=0.5).save(file := io.BytesIO())
    for other in st.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(conformal)):
        for method in "predict", "label_sets" if is_classifier else "interval":
            assert np.array_equal(getattr(other, method)(table), getattr(conformal, method)(table))
        assert str(other) == str(conformal)
        assert "changed since  coverage" in str(other)


def test_a_damaged_file_is_refused():
    st.Conformal(SVR(), folds=2).fit(*fanning(30, 0)).save("whole.npz")
    arrays = dict(np.load("whole.npz"))
    for damaged in (
        arrays | {"fold_0": arrays["fold_0"][:, ::-1]},
        {k: v for k, v in arrays.items() if k != "fold_1_0"},
    ):
        np.savez("damaged.npz", **damaged)
        with pytest.raises(ValueError, match="damaged"):
            st.load("damaged.npz")


def test_the_band_that_is_drawn_is_the_interval():
    conformal, held = st.Conformal(st.QuantileRegression()).fit(*fanning(100, 0)), fanning(50, 1)
    ax = conformal.plot(test=held)
    corners = ax.collections[0].get_paths()[0].vertices
    assert np.abs(conformal.interval(corners[:, :1]) - corners[:, 1:]).min(axis=1).max() < 1e-9
    assert f"{covered(conformal, *held).mean():.1%} of the test rows" in ax.get_title()
    X, y = st.datasets.iris()
    assert (
        "order of their predictions"
        in st.Conformal(SVR()).fit(X[:, :3], X[:, 3]).plot().get_xlabel()
    )
    assert "Slice at" in st.Conformal(SVR()).fit(X[:, :3], X[:, 3]).plot(feature=2).get_title()
    assert sum(
        bar.get_height() for bar in st.Conformal(SVM()).fit(X, y).plot().patches
    ) == pytest.approx(1)


def test_bad_input_is_named():
    x, y = fanning(30, 0)
    for call, cause in [
        (lambda: st.Conformal(SVR(), 90), "coverage"),
        (lambda: st.Conformal(st.OneClassMachine()), "detector"),
        (lambda: st.Conformal(SVR()).interval(x), "fit"),
        (lambda: st.Conformal(SVR()).fit(x, y).label_sets(x), "Call interval"),
        (lambda: st.Conformal(SVR(), folds=[(range(20), range(20, 30))]).fit(x, y), "exactly once"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_class_that_the_machine_leaves_out_could_never_be_covered():
    svm = st.SupportVectorMachine(class_weight={"setosa": 0})
    with pytest.raises(ValueError, match=r"class_weight leaves out.*setosa"):
        st.Conformal(svm).fit(*st.datasets.iris())


def test_a_search_may_not_undo_the_two_quantiles():
    search = st.GridSearch(st.QuantileRegression(), {"quantile": [0.4]})
    with pytest.raises(ValueError, match="must not tune quantile"):
        st.Conformal(search, folds=2).fit(*st.datasets.sinc(40))


@pytest.mark.parametrize("probability", [False, True])
def test_the_sets_lie_around_the_threshold(probability):
    X, y = st.datasets.moons(300, noise=0.4)
    svm = st.SupportVectorMachine(threshold=0.9, probability=probability)
    conformal = st.Conformal(svm).fit(X, y)
    sets = conformal.label_sets(X)
    is_alone = sets.sum(axis=1) == 1
    assert (conformal.classes_[sets.argmax(axis=1)] == conformal.predict(X))[is_alone].all()
