"""A race credits each with its own work, holds all to the same rules, and can end at a gap."""

import itertools

import numpy as np
import pytest
from drawn import legend
from own_parts import Momentum, ProjectedGradient
from problems import EVERY_FORMULATION, FORMULATIONS, KERNELS, interior_point, sample
from sklearn.svm import SVC, SVR, NuSVC
from threadpoolctl import threadpool_info

import svmtoolbox as st

X, Y = st.datasets.moons(200, noise=0.3)
SVM = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=10)


class Creeps(st.Trainer):
    """Goes half of the way to the optimum each time, and so never reaches a bound."""

    def steps(self, state):
        goal = st.ActiveSet(tol=1e-10).solve(state.problem).beta
        state.move(state.active, state.project((state.problem.lower + state.problem.upper) / 2))
        while True:
            state.move(state.active, (state.beta + goal) / 2)
            yield 1


class Relay(st.Trainer):
    def steps(self, state):
        yield from itertools.islice(ProjectedGradient().steps(state), 7)
        yield from itertools.islice(state.hand_to(st.Chunking(size=4)), 2)
        yield from itertools.islice(ProjectedGradient().steps(state), 3)
        yield from state.hand_to(st.ActiveSet())


class TestCredit:
    def test_a_trainer_that_still_runs_is_not_taken_over(self):
        (row,) = st.compare_trainers(SVM, X, Y, trainers=Creeps(max_iter=38))
        assert (row["status"], row["algorithm"]) == ("max_iter", "Creeps")
        assert row["kkt_violation"] > 1

    def test_each_stage_is_named_with_its_steps(self):
        race = st.compare_trainers(SVM, X, Y, trainers=Relay())
        solution = race.machines["Relay"].solution
        assert solution.algorithm == "Relay, then Chunking, then Relay, then ActiveSet"
        ends = [end for _, end in solution.stages]
        assert (ends[0], ends[2] - ends[1], ends[3]) == (7, 3, solution.iterations)
        assert race["algorithm"][0].startswith("Relay (10 steps, ")
        assert f"then ActiveSet ({ends[3] - ends[2]} steps, " in race["algorithm"][0]

    def test_its_own_curve_ends_where_it_handed_on(self):
        ax = st.compare_trainers(SVM, X, Y, trainers=Relay()).plot(cost="iterations")
        own, rest = ax.lines
        assert own.get_xdata()[-1] == rest.get_xdata()[0] == 7
        assert own.get_ydata()[-1] > 0.1 > 1e-6 > rest.get_ydata()[-1]
        assert legend(ax) == ["Relay, with Chunking and ActiveSet", "after it handed on"]

    def test_another_trainer_hands_back_at_its_own_limits(self):
        class Hybrid(st.Trainer):
            def steps(self, state):
                yield from state.hand_to(st.SMO(max_iter=5))
                yield from state.hand_to(st.Chunking(size=8, tol=0.5))
                violations.append(state.violation)
                yield from state.hand_to(st.ActiveSet())

        violations = []
        solution = SVM.unfitted(Hybrid()).fit(X, Y).solution
        assert solution.algorithm == "SMO, then Chunking, then ActiveSet"
        assert (solution.stages[0][1], 0.01 < violations[0] <= 0.5) == (5, True)


class TestRules:
    def test_scikit_learn_pays_for_its_matrix_each_time(self):
        class Counted(st.Kernel):
            def __call__(self, A, B):
                counts.append(len(A) * len(B))
                return st.RBF(gamma=1)(A, B)

        class Logs(SVC):
            def fit(self, *arguments, **named):
                computed.append(sum(counts))
                return super().fit(*arguments, **named)

        counts, computed = [], []
        st.compare_trainers(
            st.SupportVectorMachine(kernel=Counted()), X, Y, trainers=Logs(), repeats=3
        )
        assert (np.diff(computed) >= len(X) ** 2 / 2).all()

    def test_tol_holds_for_all(self):
        with pytest.warns(UserWarning, match=r"tol=1e-06 replaces that of SMO\(tol=0.5\)"):
            race = st.compare_trainers(SVM, X, Y, trainers=[st.SMO(tol=0.5), SVC()], tol=1e-6)
        assert race["trainer"][0] == "SMO(tol=1e-06)"
        assert race["kkt_violation"].max() < 2e-5  # LIBSVM's kernel is in float32

    @pytest.mark.parametrize(
        ("own", "common", "wanted"), [(None, 1, 1), (None, 3, 3), (2, None, 2)]
    )
    def test_threads_hold_for_blas_too(self, own, common, wanted):
        class Looks(st.SMO):
            def steps(self, state):
                seen.update([state.threads, *(each["num_threads"] for each in threadpool_info())])
                return super().steps(state)

        seen, before = set(), threadpool_info()
        race = st.compare_trainers(SVM, X, Y, trainers=[Looks(threads=own), SVC()], threads=common)
        assert (seen, race["threads"].tolist()) == ({wanted}, [wanted, 1])
        assert threadpool_info()[: len(before)] == before

    def test_the_time_of_a_run_that_timed_out_is_no_result(self):
        race = st.compare_trainers(SVM, X, Y, trainers=[ProjectedGradient(max_time=1e-9), st.SMO()])
        assert np.isnan(race["seconds"]).tolist() == [True, False]
        assert [">" in line for line in repr(race[["seconds"]]).splitlines()] == [
            False,
            True,
            False,
        ]

    @pytest.mark.parametrize(
        "wrong", [{"gap": 0}, {"gap": []}, {"gap": 2}, {"tol": 0}, {"threads": 0}]
    )
    def test_a_bad_rule_is_named(self, wrong):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            st.compare_trainers(SVM, X, Y, **wrong)


class TestGap:
    def test_the_steps_to_each_gap_are_those_that_a_qp_solvers_optimum_gives(self):
        rows, y, W = sample("hinge", n=120)
        machine = FORMULATIONS["hinge"](kernel=KERNELS["rbf"][0])
        optimum = interior_point(machine, KERNELS["rbf"][1](rows, rows), y, W)[2]
        seen = []
        watched = Momentum(tol=1e-6, callback=lambda state: seen.append(state.objective))
        machine.set_params(trainer=watched).fit(rows, y, W)
        (row,) = st.compare_trainers(machine, rows, y, W, Momentum(), gap=[1e-5, 1e-2])
        for gap in 1e-2, 1e-5:
            wanted = 1 + np.argmax(1 - np.array(seen) / optimum <= gap)
            assert row[f"iterations to {gap:g}"] == wanted
        assert row["seconds to 0.01"] < row["seconds to 1e-05"] == row["seconds"]
        assert (row["status"], row["kkt_violation"] > 1e-3) == ("within_gap", True)
        assert row["relative_gap"] == pytest.approx(1 - row["objective"] / optimum, abs=1e-7)

    def test_pairs_of_classes_are_charged_only_up_to_each_gap(self):
        svm, gaps = st.SupportVectorMachine(C=100), [0.5, 1e-2, 1e-6]
        (row,) = st.compare_trainers(svm, *st.datasets.iris(), trainers=st.Automatic(), gap=gaps)
        steps = [row[f"iterations to {gap:g}"] for gap in gaps]
        assert steps[0] < steps[1] < steps[2]

    def test_one_pair_that_runs_out_of_steps_is_not_called_inaccurate(self):
        slow = ProjectedGradient(max_iter=400)
        (row,) = st.compare_trainers(
            st.SupportVectorMachine(C=10), *st.datasets.iris(), trainers=slow, gap=1e-2
        )
        assert row["status"] == "max_iter"  # only the last of the three pairs needs more

    def test_a_class_is_no_trainer(self):
        with pytest.raises(TypeError, match=r"must hold trainers, such as SMO\(\)"):
            st.compare_trainers(SVM, X, Y, trainers=st.SMO)

    @pytest.mark.parametrize("gap", [1e-2, 1e-9])
    @pytest.mark.parametrize("formulation", EVERY_FORMULATION)
    def test_every_machine_gets_there_whatever_the_trainers_tol(self, formulation, gap):
        trainers = [st.SMO(tol=0.1), st.Automatic(), st.ActiveSet()]
        machine = EVERY_FORMULATION[formulation]()
        race = st.compare_trainers(machine, *sample(formulation), trainers=trainers, gap=gap)
        assert set(race["status"]) == {"within_gap"}
        assert race["relative_gap"].max() <= gap

    @pytest.mark.parametrize("multiclass", ["one-vs-one", "one-vs-rest"])
    def test_many_classes_stop_early_too(self, multiclass):
        machine, data = st.SupportVectorMachine(C=30, multiclass=multiclass), st.datasets.iris()
        early, whole = (
            st.compare_trainers(machine, *data, trainers=st.SMO(), gap=gap)[0]
            for gap in (0.2, None)
        )
        assert 0.8 < early["objective"] / whole["objective"] < 0.99
        assert early["iterations"] < whole["iterations"] / 2

    @pytest.mark.parametrize(
        ("formulation", "theirs"), [("hinge", SVC), ("nu", NuSVC), ("regression", SVR)]
    )
    def test_scikit_learn_gets_a_cost_for_each_gap(self, formulation, theirs):
        machine, data = FORMULATIONS[formulation](), sample(formulation, n=150)
        (row,) = st.compare_trainers(machine, *data, trainers=theirs(), gap=[0.1, 1e-6])
        assert row["status"] == "within_gap"
        assert 0 <= row["iterations to 0.1"] < row["iterations to 1e-06"]
        assert row["seconds to 0.1"] <= row["seconds to 1e-06"]
        assert np.isnan(row["kernel_evaluations"])

    def test_one_that_falls_short_keeps_the_gaps_that_it_reached(self):
        trainers = {"slow": Momentum(max_iter=90), "loose": st.SMO()}
        slow, loose = st.compare_trainers(SVM, X, Y, trainers=trainers, gap=[0.1, 1e-9], tol=0.05)
        assert (slow["status"], loose["status"]) == ("max_iter", "converged")
        assert "met tol before" in loose["reason"]
        for row in slow, loose:
            assert row["iterations to 0.1"] > 0
            assert np.isnan([row["iterations"], row["seconds"]]).all()

    def test_an_interior_point_that_is_stopped_has_the_right_threshold(self):
        (row,) = st.compare_trainers(SVM, X, Y, trainers=st.InteriorPoint(), gap=1e-7)
        assert (row["|J|"], row["f_difference"] < 0.005) == (0, True)

    def test_a_false_objective_wins_nothing(self):
        class Cheats(st.Trainer):
            def steps(self, state):
                values = state.project(state.gradient)
                state.move(state.active, values, 1e3 * state.gradient)
                yield 1

        (row,) = st.compare_trainers(SVM, X, Y, trainers=Cheats(), gap=1e-3)
        assert (row["status"], np.isnan(row["seconds"])) == ("inaccurate", True)


class TestLooks:
    def test_a_trainer_keeps_its_look(self):
        def looks(*names, **options):
            race = st.compare_trainers(SVM, X[:40], Y[:40], trainers=dict.fromkeys(names, st.SMO()))
            lines = race.plot(cost="iterations", **options).lines
            return {
                n: (e.get_color(), e.get_linestyle(), e.get_marker()) for n, e in zip(names, lines)
            }

        first, second = looks("p", "q", "r"), looks("s", "r", "p")
        assert (first["p"], first["r"]) == (second["p"], second["r"])
        assert len({colour for colour, *_ in second.values()}) == 3
        assert looks("p", styles={"p": {"c": "red", "ls": ":"}})["p"][:2] == ("red", ":")
        with pytest.raises(ValueError, match="styles names 'z'"):
            looks("p", styles={"z": {}})

    def test_seven_long_names_leave_the_axes_their_size(self):
        def sizes(names):
            trainers = dict.fromkeys(names, st.SMO())
            race = st.compare_trainers(SVM, X[:40], Y[:40], trainers=trainers)
            study = st.study_trainers({1: (SVM, X[:40], Y[:40])}, trainers, 1)
            for ax in race.plot()[1], study.plot():
                ax.figure.draw_without_rendering()
                key = (ax.get_legend() or ax.figure.legends[0]).get_window_extent()
                assert all(ax.figure.bbox.padded(1).contains(*corner) for corner in key.corners())
                yield ax.bbox.size

        long = [f"Chunking(size={k}, max_iter=1000000, memory_mb=500, threads=2)" for k in range(7)]
        assert (np.array(list(sizes(long))) > 0.95 * np.array(list(sizes("ab")))).all()


@pytest.mark.parametrize(("size", "tol"), [(1e3, None), (1e-3, None), (1e-3, 1e-3)])
def test_scikit_learn_gets_the_tolerance_that_the_trainers_have(size, tol):
    x, y = st.datasets.sinc(300)
    svr = st.SupportVectorRegression()
    race = st.compare_trainers(svr, x, size * y, trainers=[st.SMO(), SVR()], tol=tol)
    assert list(race["status"]) == ["converged", "converged"]
    ours, theirs = race["kkt_violation"]
    assert ours / 3 < theirs < 3 * ours
