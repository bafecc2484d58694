"""A user's machine, subclass or search works wherever a built-in one does."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from drawn import points_drawn
from own_parts import Contrary, InRounds, LeastSquaresClassifier, LeastSquaresRegression, OnLogs
from problems import TRAINERS, sample
from sklearn.model_selection import cross_val_score

import svmtoolbox as st

X, Y, W = sample("hinge", n=48)
FOLDS = [(np.flatnonzero(np.arange(48) // 16 != k), np.arange(16) + 16 * k) for k in range(3)]
KERNEL = st.RBF(gamma=0.5)


def least_squares(K, y, C_i):
    """The coefficients and b, from the linear equations."""
    ones = np.ones((1, len(y)))
    system = np.block([[K + np.diag(1 / C_i), -ones.T], [ones, 0]])
    *coefficients, b = np.linalg.solve(system, np.append(y, 0))
    return np.array(coefficients), b


def error_by_hand(machine, folds, X=X, y=Y):
    wrong = [
        copy.deepcopy(machine).fit(X[train], y[train]).predict(X[test]) != y[test]
        for train, test in folds
    ]
    return np.concatenate(wrong).mean()


ONE_BY_ONE = [(np.delete(np.arange(48), p), [p]) for p in range(48)]


class TestAMachine:
    @pytest.mark.parametrize("trainer", TRAINERS)
    def test_every_trainer_solves_its_equations(self, trainer):
        svm = LeastSquaresClassifier(2, kernel=KERNEL, trainer=TRAINERS[trainer](tol=1e-9))
        coefficients, b = least_squares(KERNEL(X, X), Y, 2 * W)
        np.testing.assert_allclose(svm.fit(X, Y, W).alpha * Y, coefficients, atol=1e-7)
        assert svm.b == pytest.approx(b, abs=1e-7)
        assert (len(svm.I), len(svm.J)) == (48, 0)

    def test_duplicates_among_many_rows(self):
        rows, y, weights = (np.repeat(each, 45, axis=0) for each in (X, Y, W))
        svm = LeastSquaresClassifier(kernel=KERNEL, trainer=st.Automatic(tol=1e-9))
        coefficients, _ = least_squares(KERNEL(X, X), Y, 45 * W)
        np.testing.assert_allclose(
            svm.fit(rows, y, weights).alpha[::45] * Y, coefficients / 45, atol=1e-7
        )

    def test_many_classes_and_probabilities(self):
        rows, y = st.datasets.iris()
        svm = LeastSquaresClassifier(10, probability=True).fit(rows, y)
        assert (svm.classes_[svm.predict_proba(rows).argmax(axis=1)] == y).mean() > 0.95

    def test_estimates(self):
        svm = LeastSquaresClassifier(5, kernel=KERNEL, trainer=st.Automatic(tol=1e-9)).fit(X, Y)
        assert st.CrossValidation(folds=FOLDS).estimate(svm) == error_by_hand(svm, FOLDS)
        exact = error_by_hand(svm, ONE_BY_ONE)
        assert st.LeaveOneOut().estimate(svm) == st.SpanRule().estimate(svm) == exact > 0
        assert not st.XiAlpha().is_bound(svm)

    def test_the_span_rule_is_exact_in_regression(self):
        machine = LeastSquaresRegression(5)
        machine.trainer = st.Automatic(tol=1e-9)
        machine.fit(*sample("regression"))
        expected = st.LeaveOneOut(loss="absolute_error").per_row(machine)
        np.testing.assert_allclose(st.SpanRule().per_row(machine), expected, atol=1e-6)

    @pytest.mark.filterwarnings("ignore:The best point is on")
    @pytest.mark.parametrize("kind", [LeastSquaresClassifier, LeastSquaresRegression])
    def test_searches_comparisons_and_pictures(self, kind):
        y = Y if kind is LeastSquaresClassifier else X[:, 0] * X[:, 1]
        best = st.GridSearch(kind()).fit(X[:, :2], y).best_machine
        assert type(best) is kind
        assert min(best.score(X[:, :2], y), *cross_val_score(best, X[:, :2], y, cv=2)) > 0.5
        assert st.compare_trainers(kind(), X, y)["f_difference"].max() < 0.01
        assert points_drawn(best.plot()) == set(map(tuple, X[:, :2]))
        assert len(points_drawn(st.plot_kkt(best))) == len(X)
        truth = st.LeaveOneOut(loss=None if y is Y else "absolute_error")
        drawn = dict(st.plot_estimates(best, "C", [best.C, 10]).lines[-1].get_xydata())[best.C]
        assert drawn == pytest.approx(truth.estimate(best), rel=1e-2)
        st.animate(kind(), X, y, frames=2).save("film.gif", writer="pillow")

    def test_save_refuses_it_and_pickle_keeps_it(self):
        svm = LeastSquaresClassifier().fit(X, Y)
        with pytest.raises(ValueError, match=r"LeastSquaresClassifier.*pickle"):
            svm.save("own.npz")
        with pytest.raises(ValueError, match="LeastSquaresClassifier"):
            st.write_libsvm_model("own.model", svm)
        other = pickle.loads(pickle.dumps(svm))
        assert np.array_equal(other.remove([0]).alpha, svm.remove([0]).alpha)

    @pytest.mark.parametrize(
        ("fault", "cause"),
        [
            ({"rows": None, "linear": 1.0}, "rows=rows"),
            ({"gram": st.Gram(st.Linear(), X)}, "on the given gram"),
            ({"linear": [1, 2]}, "linear has shape"),
            ({"totals": 1e9}, "do not let group 0 sum"),
        ],
    )
    def test_a_faulty_formulation_is_named(self, fault, cause):
        class Faulty(st.Formulation):
            def problem(self, gram, rows, y, weights):
                given = {"gram": gram, "rows": rows, "linear": y, "lower": -1, "upper": 1}
                return st.DualProblem(**given | fault)

        class Machine(st.Machine):
            def formulation(self):
                return Faulty()

        with pytest.raises((TypeError, ValueError), match=cause):
            Machine().fit(X, Y, np.arange(48))


@pytest.mark.parametrize("kind", [Contrary, OnLogs])
class TestASubclass:
    def test_refits_call_its_methods(self, kind):
        svm = kind(kernel=KERNEL, C=5).fit(X, Y)
        assert st.CrossValidation(folds=FOLDS).estimate(svm) == error_by_hand(svm, FOLDS)
        assert st.LeaveOneOut().estimate(svm) == error_by_hand(svm, ONE_BY_ONE)

    def test_a_search_reports_its_errors(self, kind):
        points, criterion = [{"C": 0.1}, {"C": 30}], st.CrossValidation(folds=FOLDS)
        search = st.GridSearch(kind(), points, criterion=criterion).fit(X, Y)
        assert search.errors.tolist() == [error_by_hand(kind(**point), FOLDS) for point in points]
        expected = kind(**search.best_params).fit(X, Y).decision_function(X)
        assert np.array_equal(search.best_machine.decision_function(X), expected)

    def test_the_path_gives_its_machines(self, kind):
        f = st.RegularisationPath(kind()).fit(X, Y).at(3).decision_function(X)
        np.testing.assert_allclose(f, kind(C=3).fit(X, Y).decision_function(X), atol=5e-3)

    def test_a_picture_shades_its_predictions(self, kind):
        svm = kind(C=10).fit(X[:, :2], Y)
        ax = svm.plot()
        regions = [each for each in ax.collections if getattr(each, "filled", False)]
        positive = regions[1].get_paths()[0]
        clear = np.abs(svm.decision_function(X[:, :2])) > 0.5
        inside = positive.contains_points(X[clear, :2])
        assert np.array_equal(inside, svm.predict(X[clear, :2]) == 1)


def test_add_and_remove_go_through_a_fit_that_transforms_rows():
    edited = OnLogs().fit(X[:40], Y[:40]).add(X[40:], Y[40:]).remove([0, 1])
    assert np.array_equal(*(m.decision_function(X) for m in (edited, OnLogs().fit(X[2:], Y[2:]))))


def test_a_bound_refuses_predictions_that_do_not_follow_alpha():
    svm = Contrary().fit(X, Y)
    for refused in st.SpanRule().estimate, lambda svm: st.GradientSearch(svm).fit(X, Y):
        with pytest.raises(ValueError, match="Contrary's own predictions"):
            refused(svm)
    assert not st.XiAlpha().is_bound(svm)


def test_a_subclass_gets_its_table_with_its_gaps():
    class Fills(st.SupportVectorMachine):
        def fit(self, X, y):
            self.means = X.mean()
            return super().fit(X.fillna(self.means), y)

        def predict(self, X):
            return super().predict(X.fillna(self.means))

    table = pd.DataFrame(X, columns=list("abc")).mask(X > 3)
    wrong = [Fills().fit(table.iloc[a], Y[a]).predict(table.iloc[b]) != Y[b] for a, b in FOLDS]
    assert st.CrossValidation(folds=FOLDS).estimate(Fills().fit(table, Y)) == np.mean(wrong)


def test_a_search_calls_a_subclass_of_cross_validation():
    class Pessimistic(st.CrossValidation):
        def estimate(self, machine):
            return super().estimate(machine) + 1

    search = st.GridSearch(st.SupportVectorMachine(), [{"C": 1}], criterion=Pessimistic())
    assert search.fit(X, Y).best_error > 1


class TestASearch:
    def test_its_rounds_are_judged_and_recorded(self):
        rounds = [{"C": 0.01}, {"C": -1}], [], [{"C": 3, "kernel__gamma": 0.2}]
        criterion = st.CrossValidation(folds=FOLDS)
        search = InRounds(st.SupportVectorMachine(kernel=KERNEL), rounds, criterion).fit(X, Y)
        first, last = (
            error_by_hand(st.SupportVectorMachine(kernel=KERNEL).set_params(**point), FOLDS)
            for point in (rounds[0][0], rounds[2][0])
        )
        np.testing.assert_equal(search.seen, [[first, np.nan], [], [last]])
        assert search.best_params == rounds[2][0]
        assert search.results["kernel__gamma"].tolist() == [0.5, 0.5, 0.2]
        assert "C must be positive" in search.results["status"][1]
        assert search.plot().get_ylabel() == "kernel__gamma"
        assert pickle.loads(pickle.dumps(search)).best_error == last

    def test_a_dict_that_it_reuses_is_copied(self):
        class Reuses(st.Search):
            def search(self, evaluate):
                point = {"C": 1}
                evaluate([point])
                point["C"] = 1e-9
                evaluate([point])

        assert Reuses(st.SupportVectorMachine()).fit(X, Y).results["C"].tolist() == [1, 1e-9]

    @pytest.mark.parametrize(
        ("rounds", "cause"),
        [([], "tried no point"), ([{"C": 1}], "list of dicts"), ([[1]], "must be a dict")],
    )
    def test_a_misuse_is_named(self, rounds, cause):
        with pytest.raises((TypeError, ValueError), match=cause):
            InRounds(st.SupportVectorMachine(), rounds).fit(X, Y)
