"""study_trainers and its pictures."""

import os
import pickle
import time

import joblib
import numpy as np
import pytest
from drawn import legend

import svmtoolbox as st
from svmtoolbox.comparison._entrants import Rules
from svmtoolbox.comparison._results import Row
from svmtoolbox.comparison._study import Study

X, Y = st.datasets.moons(100, noise=0.3)
PROBLEMS = {f"C = {C}": (st.SupportVectorMachine(C=C), X, Y) for C in (1, 10, 100)}


def test_each_problem_has_the_rows_of_its_own_comparison():
    problems = PROBLEMS | {
        "weighted": (st.OneClassMachine(), X, None, np.arange(100) % 2),
        "infeasible": (st.NuSupportVectorMachine(nu=0.9), X, np.arange(100) < 10),
    }
    trainers = [st.SMO(), st.ActiveSet()]
    study = st.study_trainers(problems, trainers, repeats=2)
    assert study["problem"].tolist() == np.repeat(list(problems), 2).tolist()
    assert study["rows"][::2].tolist() == [100, 100, 100, 50, 100]
    assert study["status"].tolist() == ["converged"] * 8 + ["error"] * 2
    alone = st.compare_trainers(*problems["weighted"], trainers=trainers, repeats=2)
    assert study.columns == ["problem", "rows", "C", *alone.columns]
    assert study["objective"][6:8].tolist() == alone["objective"].tolist()
    assert study.to_frame().shape == (10, len(study.columns))


@pytest.mark.parametrize(
    ("problems", "message"),
    [
        ([(st.SupportVectorMachine(), X, Y)], "must be a dict"),
        ({}, "empty"),
        ({"short": (X,)}, "'short' must be"),
        (PROBLEMS | {"uneven": (st.SupportVectorMachine(), X, Y[1:])}, "In problem 'uneven'"),
    ],
)
def test_a_bad_problem_is_named_before_any_fit(problems, message):
    with pytest.raises((TypeError, ValueError), match=message):
        st.study_trainers(problems, [st.SMO(callback=pytest.fail)])


def test_ctrl_c_keeps_the_finished_problems(capsys):
    def interrupt(state):
        if state.problem.upper.max() == 100:
            raise KeyboardInterrupt

    trainers = [st.SMO(callback=interrupt)]
    with pytest.warns(st.ConvergenceWarning, match="2 of the 3"):
        study = st.study_trainers(PROBLEMS, trainers, progress=True)
    assert study["C"].tolist() == [1, 10]
    assert "problems" in capsys.readouterr().err
    with pytest.raises(KeyboardInterrupt):
        st.study_trainers({"last": PROBLEMS["C = 100"]}, trainers)


def test_workers_give_the_same_rows():
    def say_where(state):
        raise RuntimeError(os.getpid())

    trainers = {"smo": st.SMO(), "where": st.SMO(callback=say_where)}
    here = st.study_trainers(PROBLEMS, trainers, 1)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        there = st.study_trainers(PROBLEMS, trainers, 1)
    assert there["objective"][::2].tolist() == here["objective"][::2].tolist()
    assert not set(there["reason"][1::2]) & set(here["reason"][1::2])


@pytest.mark.filterwarnings("ignore")
def test_a_dask_worker_with_many_threads_times_one_fit_at_a_time():
    from distributed import Client

    def occupy(state):
        with open(busy, "x"):  # an error, if another fit is under way
            time.sleep(0.1)
        os.remove(busy)
        return True

    busy = os.path.abspath("busy")
    cluster = {"processes": False, "n_workers": 1, "threads_per_worker": 3}
    with Client(dashboard_address="127.0.0.1:0", **cluster), joblib.parallel_config(backend="dask"):
        study = st.study_trainers(PROBLEMS, [st.SMO(callback=occupy)])
    assert study["status"].tolist() == ["callback"] * 3
    assert len(set(study["threads"])) == 1


def made_up(seconds, statuses=("converged",) * 6):
    rows = [
        Row(trainer=["$a", "_b"][k % 2], status=status, C=10.0 ** (k // 2), rows=5, seconds=time)
        for k, (status, time) in enumerate(zip(statuses, seconds))
    ]
    return Study({k: (rows[k : k + 2], {}) for k in (0, 2, 4)}, Rules(1, None, None, ()))


def test_the_performance_profile():
    ax = made_up([1, 4, 6, 3, 0.1, 5], ["converged"] * 4 + ["max_time", "converged"]).plot()
    a, b = (dict(line.get_xydata()[:-1].tolist()) for line in ax.lines)
    assert (a, b) == ({1: 1 / 3, 2: 2 / 3}, {1: 2 / 3, 4: 1})
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a", "_b"]
    assert not any(line.get_ydata().any() for line in made_up([1] * 6, ["error"] * 6).plot().lines)


def test_a_cost_that_is_not_known_is_no_failure():
    ax = made_up([1, np.nan] * 3).plot()
    assert len(ax.lines[1].get_xdata()) == 0
    assert ax.get_legend().get_texts()[1].get_text() == "_b: not known"


def test_the_fitted_slopes():
    study = made_up([2, 3, 200, 3 * 10**0.5, 2e4, 1], ["converged"] * 5 + ["max_time"])
    texts = [text.get_text() for text in study.plot("C").get_legend().get_texts()]
    assert texts == ["$a: slope 2.00", "_b: slope 0.50, 1 not shown"]
    with pytest.raises(ValueError, match="do not differ in rows"):
        study.plot("rows")


def test_a_study_takes_test_sets():
    held = st.datasets.moons(200, noise=0.3, seed=1)
    study = st.study_trainers(PROBLEMS, [st.SMO()], 1, test={"C = 10": held})
    score = st.SupportVectorMachine(C=10).fit(X, Y).score(*held)
    np.testing.assert_array_equal(study["test_score"], [np.nan, score, np.nan])
    with pytest.raises(ValueError, match="problems' names"):
        st.study_trainers(PROBLEMS, None, test=held)
    with pytest.raises(ValueError, match=r"In problem 'C = 1'.*No label"):
        st.study_trainers(PROBLEMS, None, test={"C = 1": (X, Y + 7)})


def test_profiles_at_several_gaps():
    trainers = {"short": st.SMO(max_iter=40), "whole": st.SMO()}
    study = st.study_trainers(PROBLEMS, trainers, 1, gap=[0.5, 1e-9])
    wide, narrow = study.plot(cost="iterations")
    assert (wide.get_title(), narrow.get_title()) == ("To a gap of 0.5", "To a gap of 1e-09")
    for ax, gap in (wide, 0.5), (narrow, 1e-9):
        share = np.mean(study["relative_gap"][::2] <= gap)
        assert [line.get_ydata()[-1] for line in ax.lines] == [share, 1]
    assert wide.lines[0].get_ydata()[-1] > narrow.lines[0].get_ydata()[-1]
    assert study.plot(gap=0.5).get_title() == "To a gap of 0.5"
    with pytest.raises(ValueError, match="Its gaps are"):
        study.plot(gap=0.1)


def test_a_study_draws_the_curves_of_its_races():
    trainers = [st.SMO(), st.InteriorPoint()]
    study = pickle.loads(pickle.dumps(st.study_trainers(PROBLEMS, trainers, 1)))
    sheet = study.plot_curves(cost="iterations")
    assert [ax.get_title() for ax in sheet] == list(PROBLEMS)
    alone = st.compare_trainers(*PROBLEMS["C = 10"], trainers=trainers).plot(cost="iterations")
    for ours, theirs in zip(sheet[1].lines, alone.lines, strict=True):
        np.testing.assert_allclose(ours.get_xydata(), theirs.get_xydata(), atol=1e-11)
    assert legend(study.plot())[1] == "InteriorPoint, with crossover"
    with pytest.raises(ValueError, match="not for"):
        study.plot_curves("C = 2")
