"""A user's estimate, search, trainer or formulation has all that the built-in ones have."""

import numpy as np
import pytest
from own_parts import OnLogs
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

import svmtoolbox as st

SVM = st.SupportVectorMachine
X, Y = st.datasets.moons(120, noise=0.3)
GROUPS = np.array(list("abcdef"))[np.arange(120) // 2 % 6]
pytestmark = pytest.mark.filterwarnings("ignore:The best point is on")


class EachGroupOut(st.ErrorEstimate):
    def judge(self, refitter, groups):
        held = [groups == name for name in np.unique(groups)]
        folds = [(refitter.fold(~mask), mask) for mask in held]

        def verdicts(machine, is_racing):
            losses = []
            for fold, mask in folds:
                losses.append(np.mean(fold.predict(machine, mask) != refitter.y[mask]))
                yield st.Verdict(np.mean(losses), folds=losses)

        return verdicts


@pytest.mark.parametrize("kind", [SVM, OnLogs])
def test_its_folds_are_those_of_plain_refits(kind):
    machine, Cs = kind(trainer=st.Automatic(tol=1e-7)), [0.1, 10]
    search = st.GridSearch(machine, {"C": Cs}, criterion=EachGroupOut()).fit(X, Y, groups=GROUPS)
    for C, error in zip(Cs, search.errors):
        held = [GROUPS == name for name in "abcdef"]
        scores = [machine.set_params(C=C).fit(X[~h], Y[~h]).score(X[h], Y[h]) for h in held]
        assert error == pytest.approx(1 - np.mean(scores))
        assert EachGroupOut().estimate(machine.fit(X, Y), GROUPS) == pytest.approx(error)


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_all_points_share_the_folds_of_a_splitter_with_no_seed(groups):
    splitter = (ShuffleSplit if groups is None else GroupShuffleSplit)(3, test_size=0.3)
    criterion, same = (
        st.CrossValidation(folds=splitter, loss="hinge"),
        {"trainer__max_iter": [10**6 + k for k in range(5)]},
    )
    assert (
        np.ptp(st.GridSearch(SVM(), same, criterion=criterion).fit(X, Y, groups=groups).errors) == 0
    )


def test_it_is_raced():
    search = st.AdaptiveSearch(SVM(), criterion=EachGroupOut()).fit(X, Y, groups=GROUPS)
    assert any(status.endswith("of 6 folds") for status in search.results["status"])
    assert search.results["standard_error"][np.nanargmin(search.errors)] > 0


def test_a_method_that_takes_groups_is_given_them():
    seen = []

    class ByRow(st.ErrorEstimate):
        def per_row(self, machine, groups=None):
            seen.append(groups)
            return machine.slacks

    class Whole(st.ErrorEstimate):
        def estimate(self, machine, groups):
            return float(ByRow().estimate(machine, groups))

    for criterion in ByRow(), Whole():
        st.GridSearch(SVM(), [{"C": 1}], criterion=criterion).fit(X, Y, groups=GROUPS)
        assert np.array_equal(seen.pop(), GROUPS)
    ByRow().estimate(SVM().fit(X, Y, groups=GROUPS))
    assert np.array_equal(seen.pop(), np.unique_inverse(GROUPS)[1])
    with pytest.raises(ValueError, match="cannot keep groups whole"):
        st.SpanRule().estimate(SVM().fit(X, Y), GROUPS)


def test_the_span_rule_from_the_geometry_is_each_rows_true_drop():
    class MarginWithout(st.MarginEstimate):
        def values(self, geometry):
            return geometry.alpha * geometry.squared_spans

    machine = SVM(kernel=st.RBF(gamma=3), C=np.inf, trainer=st.ActiveSet(tol=1e-10))
    rows, y = (
        np.array([[0, 0], [1, 0], [0, 1], [1, 1.2], [2, 0], [2, 1.0]]),
        np.array([1, -1, -1, 1, 1, -1]),
    )
    drops = MarginWithout().per_row(machine.fit(rows, y))
    for k in range(6):
        f = machine.fit(np.delete(rows, k, 0), np.delete(y, k)).decision_function(rows[[k]])[0]
        assert drops[k] == pytest.approx(1 - y[k] * f, rel=1e-6)


class Calls(st.Search):
    def __init__(self, machine, function):
        super().__init__(machine)
        self.function = function

    def search(self, evaluate):
        self.function(evaluate)


def test_a_grid_has_axes_unless_there_are_other_points():
    grid, found = {"C": [1, 10, 100], "kernel__gamma": np.array([0.1, 1])}, []
    expected = st.GridSearch(SVM(), grid).fit(X, Y).errors
    assert np.array_equal(
        Calls(SVM(), lambda e: found.append(e.grid(grid))).fit(X, Y).errors, expected
    )
    assert np.array_equal(found[0], expected)
    for steps in (lambda e: (e.grid(grid), e([{"C": 3}])), lambda e: (e([{"C": 3}]), e.grid(grid))):
        assert Calls(SVM(), steps).fit(X, Y).errors.shape == (7,)


def test_a_search_can_fit_and_judge_by_itself():
    def by_margin(evaluate):
        assert np.array_equal(evaluate.data().y, Y)
        for C in 1, 0.1, 10:
            fitted = evaluate.fit(evaluate.machine.set_params(C=C))
            evaluate.record({"C": C}, 1 / fitted.margin)

    search = Calls(SVM(), by_margin).fit(X, Y)
    assert search.best_error == pytest.approx(1 / SVM(C=0.1).fit(X, Y).margin, rel=1e-3)


class Power(st.Kernel):
    def __init__(self, times=2, shift=1.0):
        self.times, self.shift = times, shift

    def __call__(self, A, B):
        return np.prod([self.shift + A @ B.T / 2 for _ in range(self.times)], axis=0)


@pytest.mark.parametrize(
    ("kernel", "name"), [(Power(shift=1), "times"), (st.Polynomial(degree=2), "degree")]
)
def test_a_whole_number_stays_whole(kernel, name):
    names = ["C", f"kernel__{name}", *["kernel__shift"] * (name == "times")]
    search = st.AdaptiveSearch(SVM(kernel=kernel, C=1), names).fit(
        *st.datasets.moons(200, noise=0.1)
    )
    assert search.results[names[1]].dtype == int and search.results[names[1]].min() >= 1
    assert search.best_params[names[1]] >= 3 and search.results[names[-1]].dtype == (
        float if name == "times" else int
    )
    assert not any(status.startswith("failed") for status in search.results["status"])


def test_an_open_width_in_a_sum_starts_from_the_datas():
    machine = SVM(kernel=st.Linear() + st.Matern())
    search = st.AdaptiveSearch(machine, "kernel__right__sigma").fit(X, Y)
    assert search.results["kernel__right__sigma"][0] == machine.fit(X, Y).kernel_.right.sigma


def test_a_trainer_says_why_it_does_not_apply():
    class NeedsB(st.SMO):
        def obstacle(self, problem):
            return None if len(problem.totals) else "it needs an equality"

    assert NeedsB().supports(SVM().fit(X, Y).problem)
    with pytest.raises(ValueError, match="NeedsB does not apply here: it needs an equality"):
        SVM(bias=False, trainer=NeedsB()).fit(X, Y)


def test_a_formulation_that_aims_at_a_quantile_is_judged_by_it():
    class Upper(st.Formulation):
        target_quantile = 0.9

        def problem(self, gram, rows, y, weights):
            return st.DualProblem(
                gram=gram, rows=rows, linear=y, lower=-0.1 * weights, upper=0.9 * weights
            )

    class Own(st.Machine):
        def formulation(self):
            return Upper()

    (x, y), train, test = st.datasets.sinc(90), np.arange(0, 90, 2), np.arange(1, 90, 2)
    machine = Own(trainer=st.Automatic(tol=1e-8))
    expected = mean_pinball_loss(
        y[test], machine.fit(x[train], y[train]).predict(x[test]), alpha=0.9
    )
    assert st.CrossValidation(folds=[(train, test)]).estimate(machine.fit(x, y)) == pytest.approx(
        expected, rel=1e-4
    )
