"""compare_trainers: its table, its referee, its entrants and its curves."""

import copy

import numpy as np
import pytest
from problems import EVERY_FORMULATION, FORMULATIONS, KERNELS, interior_point, sample
from scipy import sparse
from sklearn import svm as sklearn

import svmtoolbox as st
from svmtoolbox.comparison import _optimum

X, Y = st.datasets.checkerboard(1500, noise=0.1)
SVM = st.SupportVectorMachine(kernel=st.RBF(gamma=2), C=30)
THEIRS = {
    "hinge": sklearn.SVC,
    "nu": sklearn.NuSVC,
    "regression": sklearn.SVR,
    "nu-regression": sklearn.NuSVR,
    "one-class": sklearn.OneClassSVM,
}


class Raises(st.Trainer):
    def steps(self, state):
        yield 1 // 0


class Boasts(st.Trainer):
    """Calls a rough answer converged."""

    def solve(self, problem, start=None):
        return st.SMO(tol=0.5).solve(problem)

    def steps(self, state):
        yield 0


class Logged(st.SMO):
    def __init__(self, name, log):
        super().__init__()
        self.name, self.log = name, log

    def steps(self, state):
        self.log.append(self.name)
        return super().steps(state)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_the_trainers_agree(formulation):
    given = FORMULATIONS[formulation](trainer=st.SMO(tol=1e-5))
    table = st.compare_trainers(given, *sample(formulation, n=150))
    assert table["trainer"].tolist() == ["SMO", "Chunking", "ActiveSet"]
    assert table["kkt_violation"].max() <= 1.5e-5
    assert table["f_difference"].max() < 1e-3
    assert table["objective"] == pytest.approx(table.machines["SMO"].solution.objective, 1e-6)
    assert not hasattr(given, "alpha")


def test_many_classes():
    table = st.compare_trainers(st.SupportVectorMachine(), *st.datasets.iris())
    assert np.ptp(table["objective"]) < 1e-3


def test_every_way_to_fail_is_a_row_with_its_reason():
    outcomes = [
        (st.SMO(max_time=1e-9), "max_time", "max_time"),
        (st.ActiveSet(memory_mb=0.01), "memory", "memory_mb"),
        (st.Newton(), "unsupported", "feature map"),
        (Raises(), "error", "ZeroDivisionError"),
        (Boasts(), "inaccurate", "KKT violation"),
        (st.SMO(callback=lambda state: state.iterations > 9), "callback", "callback"),
        (sklearn.SVC(max_iter=20), "max_iter", "max_iter"),
        (sklearn.SVR(), "unsupported", "enter scikit-learn's SVC"),
        (sklearn.LinearSVC(), "unsupported", "no alpha"),
        (st.Chunking(), "converged", ""),
        (st.Chunking(), "converged", ""),
    ]
    trainers, statuses, reasons = zip(*outcomes)
    table = st.compare_trainers(SVM, X, Y, trainers=trainers, repeats=2)
    assert tuple(table["status"]) == statuses
    assert all(part in reason for part, reason in zip(reasons, table["reason"]))
    assert (table["kkt_violation"][4] > 0.1, table["iterations"][5]) == (True, 10)
    assert [len(ax.lines) for ax in table.plot()] == [6, 5]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (lambda self, state: 1, "must be a generator"),
        (lambda self, state: iter([None]), "yield how many"),
        (lambda self, state: state.move([0, 1], [np.nan] * 2), "set a variable to NaN"),
    ],
)
def test_a_mistake_in_a_users_trainer_is_named(steps, reason):
    trainer = type("Mine", (st.Trainer,), {"steps": steps})()
    assert reason in st.compare_trainers(SVM, X[:50], Y[:50], trainers=trainer)["reason"][0]


def test_a_fault_of_the_problem_is_raised():
    with pytest.raises(ValueError, match="largest feasible"):
        st.compare_trainers(
            st.NuSupportVectorMachine(nu=0.9), X, X[:, 0] > np.quantile(X[:, 0], 0.9)
        )
    with pytest.raises(ValueError, match="features"):
        st.compare_trainers(SVM, X, Y, test=(X[:, :1], Y))
    with pytest.raises(TypeError, match="test must be"):
        st.compare_trainers(SVM, X, Y, test=X)
    with pytest.raises(ValueError, match="No label in test"):
        st.compare_trainers(SVM, X, Y, test=(X, Y.astype(str)))
    with pytest.raises(ValueError, match="read the same"):
        st.compare_trainers(SVM, X, Y, trainers={1: st.SMO(), "1": st.SMO()})
    with pytest.raises(ValueError, match="repeats"):
        st.compare_trainers(SVM, X, Y, repeats=0)


def test_repeats_take_turns_and_give_the_median():
    log = []
    st.compare_trainers(SVM, X[:50], Y[:50])  # a fit that compiles would be run again
    trainers = {name: Logged(name, log) for name in "ab"}
    table = st.compare_trainers(SVM, X[:50], Y[:50], trainers=trainers, repeats=3)
    assert "".join(log) == "aabb" + "abab" + "ab"  # each warms up first; memory is traced last
    assert table["seconds"][0] == table.machines["a"].solution.seconds
    assert (table["spread"] > 0).all()


def test_the_columns_for_the_test_set_memory_threads_and_precision():
    # On more threads than one, a peak would depend on how their work happens to overlap.
    trainers = [st.Chunking(threads=3), st.InteriorPoint(threads=1), sklearn.SVC()]
    table = st.compare_trainers(
        SVM, X[:1000], Y[:1000], trainers=trainers, test=(X[1000:], Y[1000:])
    )
    expected = sklearn.SVC(C=30, gamma=2).fit(X[:1000], Y[:1000]).score(X[1000:], Y[1000:])
    assert table["test_score"] == pytest.approx([expected] * 3, abs=0.003)
    assert table["memory_mb"][1] == pytest.approx(16 * 1000**2 / 2**20, abs=5)
    assert table["threads"].tolist() == [3, 1, 1]
    assert table["precision"].tolist() == ["float32", "float64", "float32"]
    assert np.isnan([table[2]["memory_mb"], table[2]["kernel_evaluations"]]).all()


@pytest.mark.parametrize("kind", [st.SMO, st.ActiveSet])
def test_a_callback_sees_one_fit_and_changes_no_cost(kind):
    seen = []
    trainers = [kind(), kind(callback=lambda state: seen.append(state.iterations))]
    table = st.compare_trainers(SVM, X[:200], Y[:200], trainers=trainers, repeats=2)
    assert seen[:50] == list(range(1, 51))
    assert seen.count(1) == 1
    assert len(set(table["kernel_evaluations"])) == 1
    assert len({len(fit.solution.history) for fit in table.machines.values()}) == 1


class TestScikitLearn:
    @pytest.mark.parametrize("kernel", ["polynomial", "rbf", "rbf-widths", "subclass"])
    @pytest.mark.parametrize("formulation", THEIRS)
    def test_it_solves_the_machines_problem(self, formulation, kernel):
        rows, y, W = sample(formulation, n=80, weights="whole")
        machine = FORMULATIONS[formulation](kernel=KERNELS[kernel][0], scale=kernel == "rbf")
        trainers = [st.ActiveSet(tol=1e-9), THEIRS[formulation](tol=1e-5)]
        table = st.compare_trainers(machine, rows, y, W, trainers)
        assert table["objective"][1] == pytest.approx(table["objective"][0], rel=1e-6)
        assert table["f_difference"][1] < 2e-3
        assert not hasattr(trainers[1], "support_")

    @pytest.mark.parametrize("multiclass", ["one-vs-one", "one-vs-rest", "dag"])
    def test_many_classes_with_class_weights_and_sparse_rows(self, multiclass):
        rows, y = st.datasets.gaussian_mixture(200, classes=4)
        labels, W = np.array(list("dacbe"))[np.append(y[:-1], 4)], np.append(np.ones(199), 0)
        machine = st.SupportVectorMachine(multiclass=multiclass, class_weight={"a": 3})
        table = st.compare_trainers(
            machine, sparse.csr_array(rows), labels, W, [st.SMO(), sklearn.SVC()]
        )
        assert table["status"].tolist() == ["converged"] * 2
        assert table["f_difference"].max() < 0.01
        assert (
            table.machines["SVC"].predict(rows) == table.machines["SMO"].predict(rows)
        ).mean() > 0.99

    @pytest.mark.parametrize(
        "formulation", ["squared-hinge", "hinge-no-bias", "quantile-regression"]
    )
    def test_a_machine_that_it_lacks(self, formulation):
        machine = EVERY_FORMULATION[formulation]()
        table = st.compare_trainers(machine, *sample(formulation), trainers=sklearn.SVC())
        cause = "bias=False" if formulation == "hinge-no-bias" else "has no kernel machine"
        assert cause in table["reason"][0]

    def test_its_own_C_is_not_dropped_in_silence(self):
        with pytest.warns(UserWarning, match=r"replaces C in SVC\(C=5\)"):
            st.compare_trainers(SVM, X[:50], Y[:50], trainers=[sklearn.SVC(C=5)])


class TestCurves:
    @pytest.mark.parametrize("trainer", [st.SMO, st.Chunking, st.ActiveSet])
    @pytest.mark.parametrize("formulation", ["hinge", "nu-regression"])
    def test_the_history_is_detailed_and_true_within_a_round(self, formulation, trainer):
        def fit(**limit):
            return FORMULATIONS[formulation](trainer=trainer(**limit)).fit(*data).solution

        data = sample(formulation, n=120)
        history = fit().history
        assert len(history) > 8
        for row in list(history)[1:6]:
            with pytest.warns(st.ConvergenceWarning):
                stopped = fit(max_iter=row["iterations"])
            assert row["objective"] == pytest.approx(stopped.objective, rel=1e-9)
            if trainer is not st.ActiveSet:  # which works on some of the variables
                assert row["kkt_violation"] == pytest.approx(stopped.kkt_violation, rel=1e-6)

    def test_unfinished_trainers_are_measured_from_the_true_optimum(self):
        rows, y, W = sample("hinge", n=200)
        machine = FORMULATIONS["hinge"](kernel=KERNELS["rbf"][0])
        optimum = interior_point(machine, KERNELS["rbf"][1](rows, rows), y, W)[2]
        table = st.compare_trainers(machine, rows, y, W, [st.SMO(max_iter=9), st.SMO(max_iter=14)])
        ax = table.plot()[0]
        ends = [line.get_ydata()[-1] for line in ax.lines]
        assert ends == pytest.approx(1 - table["objective"] / optimum, rel=1e-6)
        assert ax.lines[0].get_drawstyle() == "steps-post"
        assert ax.get_ylabel() == "relative gap to the optimum"

    def test_a_reference_that_runs_out_of_time_gives_a_bound(self, monkeypatch):
        monkeypatch.setattr(_optimum, "Automatic", lambda **_: st.SMO(max_iter=5))
        table = st.compare_trainers(SVM, X, Y, trainers=[st.SMO(max_iter=200)])
        ax, optimum = table.plot()[0], copy.copy(SVM).fit(X, Y).solution.objective
        assert ax.lines[0].get_ydata()[-1] > 1 - table["objective"][0] / optimum
        assert "bound" in ax.get_ylabel()

    def test_many_classes_fall_through_every_decade(self):
        rows, y = st.datasets.gaussian_mixture(600, classes=5)
        table = st.compare_trainers(st.SupportVectorMachine(C=10), rows, y)
        assert np.ptp(table["objective"]) < 1e-5 * table["objective"][0]
        for line, seconds in zip(table.plot()[0].lines[:2], table["seconds"]):
            assert {-1, -2, -3} <= set(np.floor(np.log10(line.get_ydata())))
            assert line.get_xdata()[-1] == pytest.approx(seconds)


def test_a_race_says_when_its_optima_may_be_local():
    machines = (st.SupportVectorMachine(kernel=kernel) for kernel in (st.Sigmoid(), st.RBF()))
    doubtful, sound = (st.compare_trainers(each, X[:200], Y[:200]) for each in machines)
    assert set(doubtful["status"]) == {"converged"}
    assert all("may be local" in reason for reason in doubtful["reason"])
    assert set(sound["reason"]) == {""}
