"""Held-out scores against scikit-learn's, and their standard errors against simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from sklearn import metrics
from sklearn.model_selection import (
    RepeatedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)

import svmtoolbox as st

SVM, SVR = st.SupportVectorMachine, st.SupportVectorRegression
X, Y = st.datasets.moons(150, noise=0.4)
FITTED = SVM(probability=True).fit(X, Y)
MANY = SVM(probability=True).fit(*st.datasets.gaussian_mixture(120, classes=4))
REGRESSION = SVR().fit(X, X[:, 0] * X[:, 1])


def theirs(machine, rows, y, W, positive=1):
    """scikit-learn's scores of a fitted machine."""
    p, weighted = machine.predict(rows), {"sample_weight": W}
    if not hasattr(machine, "classes_"):
        measures = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
        return {n: m(y, p, **weighted) for n, m in zip(("r2", "rmse", "mae"), measures)}
    f, is_in = machine.decision_function(rows), y[:, None] == machine.classes_
    f1 = {"average": "macro"}
    if f.ndim == 1:
        f, is_in, f1 = (
            f * (1 if positive == machine.classes_[1] else -1),
            y == positive,
            {"pos_label": positive},
        )
    found = {
        "accuracy": metrics.accuracy_score(y, p, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, p, **weighted),
        "auc": metrics.roc_auc_score(is_in, f, **weighted),
        "average_precision": metrics.average_precision_score(is_in, f, **weighted),
        "f1": metrics.f1_score(y, p, **f1, **weighted),
    }
    if hasattr(machine, "predict_proba"):
        found["log_loss"] = metrics.log_loss(y, machine.predict_proba(rows), **weighted)
    return found


def drawn(machine, n, seed):
    """New rows for one of the three machines."""
    if machine is MANY:
        random = np.random.default_rng(seed)
        rows, y, _ = MANY.training_data
        picked = random.integers(len(y), size=n)
        return rows[picked] + random.normal(0, 0.5, (n, 2)), y[picked]
    rows, y = st.datasets.moons(20 * n, noise=0.4, seed=seed)
    picked = np.random.default_rng(seed).integers(len(y), size=n)
    rows, y = rows[picked], y[picked]
    return rows, y if machine is FITTED else rows[:, 0] * rows[:, 1] + 0.3 * y


@given(some.sampled_from([0, 1, 2]), some.integers(0, 1000), some.booleans())
def test_each_score_is_scikit_learns(which, seed, has_ties):
    machine = (FITTED, MANY, REGRESSION)[which]
    (rows, y), W = drawn(machine, 80, seed), np.random.default_rng(seed).uniform(0.1, 3, 80)
    rows = rows.round() if has_ties else rows
    assert st.assess(machine, rows, y, W, folds=None).scores == pytest.approx(
        theirs(machine, rows, y, W)
    )


@pytest.mark.slow
@pytest.mark.parametrize("machine", [FITTED, MANY, REGRESSION], ids=["two", "four", "numbers"])
@pytest.mark.parametrize("size", [1, 5])
def test_the_standard_errors_are_the_spread_over_test_sets(machine, size):
    """With size 5, each row comes five times in a group, which must not pass for more evidence."""
    found = []
    for seed in range(300):
        (rows, y), W = (
            drawn(machine, 200, seed),
            np.random.default_rng(seed + 9999).uniform(1, 4, 200),
        )
        *data, groups = (each.repeat(size, axis=0) for each in (rows, y, W, np.arange(200)))
        found.append(st.assess(machine, *data, groups=groups if size > 1 else None, folds=None))
    for name in found[0].scores:
        spread = np.std([each.scores[name] for each in found])
        stated = np.sqrt(np.mean([each.standard_errors[name] ** 2 for each in found]))
        assert stated == pytest.approx(spread, rel=0.2), name


@pytest.mark.slow
def test_the_standard_errors_hold_for_folds_too():
    found = [st.assess(SVM(), *drawn(FITTED, 200, seed)) for seed in range(100)]
    for name in found[0].scores:
        stated = np.mean([each.standard_errors[name] for each in found])
        assert stated == pytest.approx(np.std([each.scores[name] for each in found]), rel=0.25), (
            name
        )


def test_folds_give_cross_val_predicts_rows_and_the_mean_of_the_rankings():
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    found = st.assess(machine := SVM(), X, Y, folds=folds)
    assert found.predictions.tolist() == cross_val_predict(machine, X, Y, cv=folds).tolist()
    each = [theirs(SVM().fit(X[a], Y[a]), X[b], Y[b], None) for a, b in folds.split(X, Y)]
    for name in "accuracy", "auc", "average_precision":
        assert found.scores[name] == pytest.approx(np.mean([e[name] for e in each]), abs=2e-3)
    assert not hasattr(machine, "alpha")


def test_the_baselines_are_those_of_the_best_constant():
    y = np.where(np.arange(150) < 30, "rare", "usual")
    found, always = (
        st.assess(SVM(probability=True).fit(X, y), X, y, folds=None),
        np.full(150, "rare"),
    )
    assert found.baselines == pytest.approx(
        {
            "accuracy": 0.8,
            "balanced_accuracy": 0.5,
            "auc": 0.5,
            "average_precision": 0.2,
            "f1": metrics.f1_score(y, always, pos_label="rare"),
            "log_loss": metrics.log_loss(y, np.tile([0.2, 0.8], (150, 1))),
        }
    )
    y = np.exp(X[:, 0])
    wanted = {"r2": 0, "rmse": y.std(), "mae": np.abs(y - np.median(y)).mean()}
    assert st.assess(SVR(), X, y).baselines == pytest.approx(wanted)
    found = st.assess(st.QuantileRegression(quantile=0.9), X, y)
    assert found.scores["pinball"] == pytest.approx(
        metrics.mean_pinball_loss(y, found.predictions, alpha=0.9)
    )


def test_the_positive_class_is_the_rarer_unless_it_is_named():
    y = np.where(X[:, 0] > 1, "a", "b")
    machine = SVM(C=0.1).fit(X[:, 1:], y)
    for given_, wanted in (None, "a"), ("b", "b"):
        found = st.assess(machine, X[:, 1:], y, folds=None, positive=given_)
        assert found.scores == pytest.approx(theirs(machine, X[:, 1:], y, None, wanted))


def test_a_search_is_run_inside_each_fold():
    rows, y = np.random.default_rng(0).normal(size=(60, 6)), np.arange(60) % 2
    kernels = [st.OnColumns(st.RBF(), [a, b]) for a in range(6) for b in range(a)]
    search, folds = st.GridSearch(SVM(), {"kernel": kernels}), StratifiedKFold(3)
    found = st.assess(search, rows, y, folds=folds)
    assert not search.__sklearn_is_fitted__()
    assert found.predictions.tolist() == cross_val_predict(search, rows, y, cv=folds).tolist()
    assert found.scores["accuracy"] < 1 - search.fit(rows, y).best_error


def test_groups_are_held_out_whole():
    random = np.random.default_rng(0)
    rows, y = random.normal(size=(40, 5)).repeat(4, axis=0), (np.arange(40) % 2).repeat(4)
    leaky, fair = (st.assess(SVM(C=100), rows, y, groups=g) for g in (None, np.arange(160) // 4))
    assert fair.scores["accuracy"] < 0.7 < 0.95 < leaky.scores["accuracy"]
    assert "in 40 groups" in str(fair)


def test_a_row_without_weight_is_predicted_and_counts_for_nothing():
    W = np.arange(150) >= 10
    whole, cut = st.assess(SVM(), X, Y, W), st.assess(SVM(), X[10:], Y[10:])
    assert (whole.scores, whole.standard_errors) == (
        pytest.approx(cut.scores),
        pytest.approx(cut.standard_errors),
    )
    assert set(whole.predictions[:10]) <= {-1, 1}
    assert whole.worst_rows()["row"].tolist() == (cut.worst_rows()["row"] + 10).tolist()


def test_folds_that_test_a_row_never_or_often():
    assert np.isnan(st.assess(SVR(), X, X[:, 0], folds=TimeSeriesSplit(2)).predictions).sum() == 50
    once, often = (
        st.assess(SVM(), X, Y, folds=RepeatedKFold(n_repeats=k, random_state=0)) for k in (1, 4)
    )
    assert often.standard_errors["accuracy"] > 0.8 * once.standard_errors["accuracy"]
    assert len(set(often.worst_rows(20)["row"])) == len(often.worst_rows(20))


@pytest.mark.parametrize("machine", [SVM(), SVM(probability=True), SVR()], ids=repr)
def test_spoilt_labels_are_the_worst_rows(machine):
    rows, y = st.datasets.moons(200, noise=0.05)
    y[[7, 60, 199]] *= -1
    assert set(
        st.assess(machine, pd.DataFrame(rows, index=range(200, 0, -1)), y).worst_rows(3)["row"]
    ) == {7, 60, 199}


def test_a_detector_is_assessed_against_labels():
    rows, y = np.vstack([X, X[:10] + 9]), np.repeat([1, -1], [150, 10])
    found = st.assess(st.OneClassMachine(nu=0.1), rows, y)
    assert (found.scores["auc"] > 0.97, "positive           -1" in str(found)) == (True, True)
    with pytest.raises(ValueError, match="against y"):
        st.assess(st.OneClassMachine(), X, None)


def test_a_test_set_may_lack_a_class_or_have_a_new_one():
    rows, y = drawn(MANY, 100, 0)
    y = np.where(y == 0, 9, y)
    with pytest.warns(UserWarning, match="does not know: 9"):
        found = st.assess(MANY, rows, y, folds=None)
    assert found.scores["accuracy"] == pytest.approx(np.mean(MANY.predict(rows) == y))
    assert np.isfinite(list(found.scores.values())).all()
    assert "auc" not in st.assess(FITTED, X[Y > 0], Y[Y > 0], folds=None).scores


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: st.assess(SVM(), X, Y, folds=None), "not fitted|Call fit"),
        (lambda: st.assess(FITTED, X, Y + 7, folds=None), "No label"),
        (lambda: st.assess(SVM(), X, Y, folds=1), "folds"),
        (lambda: st.assess(SVR(), X, Y, positive=1), "positive"),
        (lambda: st.assess(SVM(), X, np.arange(150) == 0), "only one class"),
        (lambda: st.assess(st.RBF(), X, Y), "Expected a machine"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_it_prints_plain_figures_and_keeps_text_as_text():
    found = pickle.loads(pickle.dumps(st.assess(SVR(), X, 1e5 * X[:, 0] + 3e4 * Y)))
    assert "e+" not in repr(found)
    assert f"{round(found.scores['rmse'], -2):,.0f} ± " in repr(found)
    assert found.to_frame().loc["mae", "baseline"] == found.baselines["mae"]
    assert "<b>" not in st.assess(SVM(), X, np.where(X[:, 0] > 1, "<b>", "c"))._repr_html_()


def test_the_pictures_show_the_scores():
    found = st.assess(SVM(probability=True), X, Y)
    matrix, roc, precision, calibration = found.plot()
    counts = metrics.confusion_matrix(Y, found.predictions)
    assert [int(text.get_text()) for text in matrix.texts] == counts.ravel().tolist()
    for ax, name in (roc, "auc"), (precision, "average_precision"):
        assert ax.lines[0].get_ydata().mean() == pytest.approx(found.scores[name], abs=0.005)
    assert calibration.lines[0].get_ydata().mean() == pytest.approx(0.5)
    found = st.assess(SVR(), X, X[:, 0])
    np.testing.assert_allclose(
        found.plot()[1].collections[0].get_offsets().sum(axis=1).sum(), X[:, 0].sum()
    )


@pytest.mark.parametrize(("positives", "folds"), [(5, 5), (40, 20)])
def test_on_noise_small_folds_do_not_beat_the_baselines(positives, folds):
    noise, y = np.random.default_rng(0).normal(size=(20, 100, 4)), np.arange(100) < positives
    found = [st.assess(SVM(), rows, y, folds=folds) for rows in noise]
    for name in "auc", "average_precision":
        leads = np.array([each.scores[name] - each.baselines[name] for each in found])
        errors = np.array([each.standard_errors[name] for each in found])
        assert abs(leads.mean()) < errors.mean()
        assert 0.6 < errors.mean() / leads.std() < 1.7


def test_a_ranking_that_no_fold_defines_is_left_out():
    found = st.assess(SVM(), X[::5], Y[::5], folds=30)
    assert list(found.scores) == ["accuracy", "balanced_accuracy", "f1"]
    assert "not defined" in str(found)
    assert found.plot()[1].get_title() == "AUC is not defined"


def test_f1_is_about_the_class_that_the_machine_calls_positive():
    X, y = st.datasets.moons(200, noise=0.4)
    y = np.where((y > 0) & (X[:, 0] > 1), "rare", "common")
    svm = st.SupportVectorMachine(threshold="f1", positive="common")
    found = st.assess(svm, X, y)
    f1 = metrics.f1_score(y, found.predictions, pos_label="common")
    assert found.scores["f1"] == pytest.approx(f1)
    assert st.CrossValidation(loss="f1").estimate(svm.fit(X, y)) == pytest.approx(1 - f1)
    assert st.assess(svm, X, y, positive="rare").scores["f1"] < f1
