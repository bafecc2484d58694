"""How many threads a fit and a search use, and where a search's chains run."""

import multiprocessing
import os
import runpy
import threading
from pathlib import Path

import joblib
import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor

import svmtoolbox as st
from svmtoolbox._support import _threads

X, Y = st.datasets.moons(60, noise=0.3)
GRID = {"C": [0.1, 10], "kernel__gamma": [0.1, 1, 10]}
pytestmark = pytest.mark.filterwarnings("ignore:The best point is on")


@pytest.fixture
def start_with(monkeypatch):
    """Returns `available` as a process on eight cores would have it, given some variables."""

    def start(**variables):
        for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
            monkeypatch.delenv(name, raising=False)
        with monkeypatch.context() as at_import:
            for name, value in variables.items():
                at_import.setenv(name, value)
            return runpy.run_path(_threads.__file__)["available"]

    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    return start


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"NUMBA_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "3"}, 2),
        ({"OMP_NUM_THREADS": " 4,2"}, 4),
        ({"OMP_NUM_THREADS": "64"}, 8),
        *(({"OMP_NUM_THREADS": nonsense}, 8) for nonsense in ("", "0", "-1", "many")),
    ],
    ids=str,
)
def test_the_default_follows_the_environment_and_a_request_does_not(
    start_with, variables, expected
):
    available = start_with(**variables)
    assert (available(None), available(5)) == (expected, 5)


def test_the_quota_is_read_again_only_when_the_affinity_changes(start_with, monkeypatch):
    available, answers, cores = start_with(), iter([3, 2]), {0, 1, 2, 3}
    monkeypatch.setattr(joblib, "cpu_count", lambda: next(answers))
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: cores, raising=False)
    assert (available(None), available(None)) == (3, 3)
    cores -= {2, 3}
    assert available(None) == 2


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_tasks_share_their_dask_workers_threads(monkeypatch):
    from distributed import Client

    monkeypatch.setattr(_threads, "_OMP_LIMIT", 1)  # as Dask starts its workers
    monkeypatch.setattr(_threads, "_NUMBA_LIMIT", 8)
    monkeypatch.setattr(_threads, "_usable_cores", lambda affinity: 8)
    monkeypatch.setattr(_threads, "both", threading.Barrier(2, timeout=60), raising=False)

    def beside_another(_):
        _threads.both.wait()
        threads = _threads.available(None)
        _threads.both.wait()
        return threads

    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, threads_per_worker=4, **loopback) as client:
        assert client.submit(_threads.available, None).result() == 4
        assert client.gather(client.map(beside_another, range(2))) == [2, 2]
        assert _threads.available(None) == 1


@pytest.mark.parametrize(
    ("config", "n_jobs", "expected"),
    [
        ({}, None, 8),
        ({"prefer": "threads"}, None, 8),
        ({"n_jobs": 1}, None, 1),
        ({"n_jobs": 2}, None, 2),
        ({"n_jobs": -2}, None, 7),
        ({"n_jobs": 2, "prefer": "threads"}, None, 2),
        ({"n_jobs": 2, "backend": "threading"}, None, 2),
        ({"n_jobs": 1, "backend": "loky"}, None, 1),
        ({"backend": "sequential"}, None, 1),
        ({"n_jobs": 1}, 3, 3),
    ],
    ids=str,
)
def test_a_search_and_its_last_fit_keep_to_n_jobs(monkeypatch, config, n_jobs, expected):
    class Watched(st.SMO):
        def steps(self, state):
            offered.append(_threads.available(None))
            return super().steps(state)

    monkeypatch.setattr(_threads, "_default_threads", lambda: 8)
    offered, machine = [], st.SupportVectorMachine(trainer=Watched())
    with joblib.parallel_config(**config):
        st.GridSearch(machine, {"C": [1]}, criterion=st.XiAlpha(), n_jobs=n_jobs).fit(X, Y)
    assert offered == [expected, expected]
    assert _threads.available(None) == 8


def test_the_configured_number_of_chains_run_at_once(monkeypatch):
    class Meeting(st.ErrorEstimate):
        def estimate(self, machine):
            threads.add(threading.get_ident())
            return three.wait()

    monkeypatch.setattr(_threads, "_default_threads", lambda: 1)
    threads, three = set(), threading.Barrier(3, timeout=60)
    with joblib.parallel_config(n_jobs=3):
        st.GridSearch(st.SupportVectorMachine(), GRID, criterion=Meeting()).fit(X, Y)
    assert len(threads) == 3


def test_no_jobs_at_all_is_refused():
    with joblib.parallel_config(n_jobs=0), pytest.raises(ValueError, match="must not be 0"):
        st.GridSearch(st.SupportVectorMachine(), GRID).fit(X, Y)


def test_n_jobs_that_is_no_number_is_refused_by_name():
    with pytest.raises(TypeError, match=r"n_jobs.* must be a number, not 'all'"):
        st.GridSearch(st.SupportVectorMachine(), GRID, n_jobs="all").fit(X, Y)


@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing", "loky"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_every_backend_gives_the_same_results(backend, tmp_path):
    def noting_its_process(y, predicted):  # local, so that plain pickle cannot send it
        (tmp_path / f"{os.getpid()}.process").touch()
        return y != predicted

    machine = st.SupportVectorMachine()
    expected = st.GridSearch(machine, GRID).fit(X, Y)
    search = st.GridSearch(machine, GRID, criterion=st.CrossValidation(loss=noting_its_process))
    with joblib.parallel_config(backend=backend, n_jobs=2):
        search.fit(X, Y)
    if backend == "loky":
        get_reusable_executor(reuse=True).shutdown()
    assert np.array_equal(search.errors, expected.errors)
    assert search.best_params == expected.best_params
    at_home = Path(f"{os.getpid()}.process").exists()
    assert at_home == (backend in ("sequential", "threading"))


@pytest.mark.skipif(
    multiprocessing.get_all_start_methods()[0] != "fork",
    reason="the workers must inherit the patched default",
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_multiprocessing_shares_the_cores_and_keeps_finished_rounds(monkeypatch):
    class Interrupted(st.ErrorEstimate):
        def estimate(self, machine):
            if Path("again").exists():
                return 5
            if machine.kernel.gamma == 10:  # the third chain, and so the second round
                raise KeyboardInterrupt
            return _threads.available(None)

    monkeypatch.setattr(_threads, "_default_threads", lambda: 8)
    search = st.GridSearch(st.SupportVectorMachine(), GRID, criterion=Interrupted())
    with (
        joblib.parallel_config(backend="multiprocessing", n_jobs=2),
        pytest.raises(KeyboardInterrupt, match="cover 4 of the 6"),
    ):
        search.fit(X, Y)
    assert search.errors[:, :2].tolist() == [[4, 4], [4, 4]]
    Path("again").touch()
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert search.fit(X, Y).errors.tolist() == [[4, 4, 5], [4, 4, 5]]
