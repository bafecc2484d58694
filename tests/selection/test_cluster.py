"""A grid search on a real Dask cluster of two worker processes, on loopback."""

import os
import time
from pathlib import Path

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import svmtoolbox as st

X, Y = st.datasets.moons(400, noise=0.3)
GRID = {"C": [0.1, 1, 10, 100], "kernel__gamma": [0.01, 0.1, 0.3, 1, 3, 10, 30, 1000]}
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore:The best point is on", "ignore::ResourceWarning", "ignore::DeprecationWarning"
    ),
]


def spy(folder, fatal_gamma=None):
    """A criterion that notes where it runs, and may end its worker once."""

    class Spy(st.SpanRule):  # local, so that it is sent by value
        def estimate(self, machine):
            rows = machine.model_.data.X
            vars(st).setdefault("_rows_seen", []).append(rows)  # keeps each id distinct
            warm = machine.solution.history["objective"][0] != 0
            with open(Path(folder) / f"{os.getpid()}.log", "a") as log:
                print(id(rows), machine.C, int(warm), file=log)
            if (machine.kernel.gamma, machine.C) == (fatal_gamma, 10) and not os.path.exists(
                marker := Path(folder) / "ended"
            ):
                marker.touch()
                os._exit(1)
            time.sleep(0.03)
            return super().estimate(machine)

    return Spy()


@pytest.mark.parametrize("fatal_gamma", [None, 0.01, 3])
def test_a_cluster_gives_the_local_results(tmp_path, fatal_gamma):
    machine = st.SupportVectorMachine()
    local = st.GridSearch(machine, GRID, criterion=st.SpanRule()).fit(X, Y)
    layout = {"n_workers": 2, "threads_per_worker": 1, "local_directory": str(tmp_path / "dask")}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.active-memory-manager.start": False}),  # timed
        LocalCluster(**layout, **loopback) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = st.GridSearch(machine, GRID, criterion=spy(tmp_path, fatal_gamma)).fit(X, Y)

    assert np.array_equal(remote.errors, local.errors)
    assert remote.best_params == local.best_params
    assert (tmp_path / "ended").exists() == (fatal_gamma is not None)
    logs = {int(log.stem): np.loadtxt(log, ndmin=2).T for log in tmp_path.glob("*.log")}
    assert fatal_gamma or os.getpid() not in logs  # joblib keeps a single worker's jobs at home
    assert sum(log.shape[1] for log in logs.values()) >= local.errors.size
    for copies, C, warm in logs.values():
        assert np.array_equal(warm, C > 0.1)
        assert fatal_gamma or len(set(copies)) == 1
