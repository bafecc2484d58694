"""One fit on a real Dask cluster of worker processes, on loopback."""

import logging
import os
import pickle
import signal
import threading
import time
from functools import partial

import dask
import numpy as np
import pytest
from distributed import Client, Future, LocalCluster, Status, get_worker
from distributed.comm.tcp import TCP
from distributed.worker_state_machine import PauseEvent
from problems import EVERY_FORMULATION, KERNELS, interior_point, kkt_violation, sample
from scipy import sparse

import svmtoolbox as st
from svmtoolbox.backends import _dask_backend, _dask_session, _dask_worker
from svmtoolbox.solver import _window

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning"),
]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
X, Y = st.datasets.moons(2500, noise=0.3)
RBF, K = KERNELS["rbf"][0], KERNELS["rbf"][1](X, X)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, environment = str(tmp_path_factory.mktemp("dask")), dict(os.environ)
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),  # so each is restarted
        dask.config.set({"distributed.worker.memory.pause": False}),  # only tests pause and resume
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **LOOPBACK) as own,
    ):
        yield own
    os.environ.clear()
    os.environ.update(environment)


def soon(condition, seconds=30):
    """Whether something comes true."""
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_empty(client):
    held = client.run(lambda dask_worker: len(dask_worker.data) + len(dask_worker.state.tasks))
    return not any(held.values()) and not client.cluster.scheduler.tasks


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def paused(client):
    known = client.cluster.scheduler.workers
    return [address for address in list(known) if known[address].status == Status.paused]


def set_status(client, name, *addresses):
    """Change it as the workers themselves would, and wait for the scheduler to hear."""
    known, status = client.cluster.scheduler.workers, Status[name]
    for address in addresses:
        client.run(lambda dask_worker: setattr(dask_worker, "status", status), workers=[address])
    assert soon(lambda: all(known[address].status == status for address in addresses))


@pytest.fixture
def client(cluster, monkeypatch):
    """It is not Dask's default client. Windows are small, and every product goes to the cluster."""
    monkeypatch.setattr(_window, "_LEAST_FRESH", 128)
    monkeypatch.setattr(_dask_backend, "_LEAST_NS", 0)
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client
        set_status(client, "running", *paused(client))
        # Dask may take 30 s to give up a fetch from a worker that the test killed.
        assert soon(lambda: is_empty(client), seconds=60)


def machine(client, **settings):
    trainer = st.Chunking(backend=st.DaskBackend(client), **settings)
    return st.SupportVectorMachine(kernel=RBF, trainer=trainer)


def is_optimal(svm):
    return svm.solution.converged and kkt_violation(svm, K, Y, np.ones(len(Y))) < 1.5e-3


@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_every_formulation_reaches_the_optimum(client, formulation, monkeypatch):
    monkeypatch.setattr(_window, "_LEAST_FRESH", 16)
    (X, y, W), trainer = sample(formulation, n=100), st.Automatic(tol=1e-6)
    fitted = EVERY_FORMULATION[formulation](kernel=RBF, trainer=trainer)
    fitted.set_params(trainer__backend=st.DaskBackend(client)).fit(X, y, W)
    K = KERNELS["rbf"][1](X, X)
    assert fitted.solution.objective == pytest.approx(interior_point(fitted, K, y, W)[2], rel=1e-6)
    assert kkt_violation(fitted, K, y, W) < 1e-5


def test_sparse_rows_and_a_users_kernel(client):
    wide = sparse.hstack([X, sparse.csr_array((len(X), 30))], format="csr")
    assert is_optimal(machine(client).fit(wide, Y))
    own = st.FunctionKernel(lambda A, B: np.exp(-0.5 * np.square(A[:, None] - B).sum(axis=2)))
    assert is_optimal(machine(client).set_params(kernel=own).fit(X, Y))


def test_the_number_of_workers_changes_no_result(client, monkeypatch):
    monkeypatch.setattr(_window, "_LEAST_FRESH", 512)
    two = machine(client).fit(X, Y)
    monkeypatch.setattr(_dask_backend, "_quota", lambda wanted, workers: wanted // 2)  # too few
    assert np.array_equal(machine(client).fit(X, Y).alpha, two.alpha)
    set_status(client, "paused", min(client.nthreads()))
    assert is_optimal(two)
    assert np.array_equal(machine(client).fit(X, Y).alpha, two.alpha)


def test_prediction_is_shared_out_and_gives_the_local_bits(client):
    svm, T = machine(client).set_params(C=1e-2).fit(X, Y), np.tile(X, (2, 1))
    svm.save("svm.npz")
    before = tasks_run(client)
    f = svm.decision_function(T)
    assert all(count > before[worker] for worker, count in tasks_run(client).items())
    for stored in st.load("svm.npz"), pickle.loads(pickle.dumps(svm)):
        assert stored.trainer.backend is None
        assert np.array_equal(stored.decision_function(T), f)
    assert b"distributed" not in pickle.dumps(svm)


def test_a_closed_client_still_predicts_and_refuses_to_fit(cluster, client):
    with Client(cluster, set_as_default=False) as other:
        svm = machine(other).set_params(C=1e-2).fit(X, Y)
        f = svm.decision_function(X)
    assert np.array_equal(svm.decision_function(X), f)
    with pytest.raises(RuntimeError, match="client is closed"):
        svm.fit(X, Y)
    assert np.array_equal(svm.decision_function(X), f)


def test_the_traffic_in_a_round_does_not_grow_with_the_rows(client, monkeypatch):
    """The scheduler and the client are in this process, so all that they pass on is counted."""
    monkeypatch.setattr(_window, "_LEAST_FRESH", 1024)
    monkeypatch.setattr(_window, "_MOST_FRESH", 1024)
    monkeypatch.setattr(_dask_backend, "_LEAST_NS", 1e8)
    total, rounds, write = [0], [], TCP.write
    ask = _dask_backend.DaskHolder.violators

    async def counting_write(self, message, **options):
        size = await write(self, message, **options)
        total[0] += size
        return size

    def noting(self, request):
        before, answer = total[0], ask(self, request)
        rounds.append(total[0] - before)
        return answer

    monkeypatch.setattr(TCP, "write", counting_write)
    monkeypatch.setattr(_dask_backend.DaskHolder, "violators", noting)
    sizes = []
    for n in 8000, 80_000:
        rounds.clear()
        machine(client).fit(*st.datasets.moons(n, noise=0.2))
        assert rounds[0] > 16 * n  # the rows themselves
        sizes.append(max(rounds[1:]))
    assert 20_000 < sizes[0] < 8 * 8000 * 4
    assert sizes[1] < 1.5 * sizes[0]


def at_round(number, action):
    """A callback that acts once."""
    seen = []

    def callback(state):
        seen.append(state.iterations)
        if len(seen) == number:
            action()

    return callback


@pytest.mark.parametrize("loss", ["killed", "restarted", "all killed", "data dropped"])
def test_a_lost_worker_costs_a_rebuilt_shard(client, loss):
    before = client.run(os.getpid)
    first, scheduler = min(before), client.cluster.scheduler

    def harm():
        if loss == "restarted":
            client.restart_workers([first])
        elif loss == "data dropped":
            client.cancel([Future(key, client) for key in list(scheduler.tasks)])
        for address in {"killed": [first], "all killed": before}.get(loss, []):
            os.kill(before[address], signal.SIGKILL)

    assert is_optimal(machine(client, callback=at_round(3, harm)).fit(X, Y))
    if loss != "data dropped":
        assert soon(lambda: len(client.nthreads()) == 2 and first not in client.nthreads())


def lose_the_next_recipient(client, monkeypatch):
    """End the next worker that is sent its rows, so early that the scheduler has forgotten it."""
    scatter, pids, ended = client.scatter, client.run(os.getpid), []

    def too_late(items, worker, **options):
        if worker and not ended:
            ended.append(worker)
            os.kill(pids[worker], signal.SIGKILL)
            assert soon(lambda: worker not in client.nthreads())
        return scatter(items, worker, **options)

    monkeypatch.setattr(client, "scatter", too_late)
    return ended


def test_a_worker_lost_between_being_listed_and_being_sent_its_rows(client, monkeypatch):
    ended = lose_the_next_recipient(client, monkeypatch)
    svm = machine(client).set_params(C=1e-2).fit(X, Y)
    assert ended
    assert is_optimal(svm)
    client.wait_for_workers(2)
    ended = lose_the_next_recipient(client, monkeypatch)
    f = svm.decision_function(X)
    assert ended
    np.testing.assert_allclose(f, K @ (svm.alpha * Y) - svm.b, atol=1e-10)
    assert soon(lambda: len(client.nthreads()) == 2)


def test_a_cluster_may_grow_and_shrink_during_a_fit(client):
    counts = []

    def callback(state):
        counts.append(tasks_run(client))
        if size := {2: 3, 6: 2}.get(len(counts)):
            client.cluster.scale(size)
            assert soon(lambda: len(client.nthreads()) == size)

    assert is_optimal(machine(client, callback=callback).fit(X, Y))
    assert len(counts[5]) == 3
    assert min(counts[5].values()) > 0


def fatal_kernel(marker):
    """It ends the first worker that calls it."""
    driver = os.getpid()

    def kernel(A, B):
        if os.getpid() != driver and not marker.exists():
            marker.touch()
            os._exit(1)
        return np.exp(-0.5 * np.square(A[:, None] - B).sum(axis=2))

    return st.FunctionKernel(kernel)


def test_a_worker_lost_in_the_middle_of_a_round_or_a_prediction(client, tmp_path):
    marker = tmp_path / "ended"
    svm = machine(client).set_params(kernel=fatal_kernel(marker)).fit(X, Y)
    assert marker.exists()
    assert is_optimal(svm)
    svm.set_params(C=1e-2).fit(X, Y)
    marker.unlink()
    f = svm.decision_function(X)
    assert marker.exists()
    np.testing.assert_allclose(f, K @ (svm.alpha * Y) - svm.b, atol=1e-10)
    assert soon(lambda: len(client.nthreads()) == 2)


def test_a_stale_copy_of_a_shard_is_not_trusted():
    space = st.SupportVectorMachine().fit(X, Y).model_.space
    shard = _dask_worker.WorkerShard(_dask_worker.WorkerRows(space, X), *[np.arange(len(X))] * 2)
    shard.assign(4, Y * 1.0, np.zeros(len(X), int))
    assert np.array_equal(shard.answer(_dask_worker.Question(4, None, None)), Y)
    with pytest.raises(_dask_worker.Lost):
        shard.answer(_dask_worker.Question(5, None, None))


def test_an_error_on_a_worker_is_raised_and_leaves_nothing(client):
    driver = os.getpid()
    kernel = st.FunctionKernel(lambda A, B: A @ B.T if os.getpid() == driver else 1 / 0)
    with pytest.raises(ZeroDivisionError) as caught:
        machine(client).set_params(kernel=kernel).fit(X, Y)
    assert soon(lambda: is_empty(client))
    assert caught.traceback  # which, as at a prompt, still holds every frame


def test_ctrl_c_leaves_nothing_and_stops_the_workers(client, tmp_path):
    driver, log = os.getpid(), tmp_path / "calls"

    def slow(A, B):
        if os.getpid() != driver:
            with log.open("a") as file:
                file.write(".")
            time.sleep(0.2)
        return A @ B.T

    def interrupt():
        assert soon(log.exists)
        os.kill(driver, signal.SIGINT)

    rows = np.random.default_rng(0).normal(size=(40_000, 2))
    trainer = st.Chunking(backend=st.DaskBackend(client))
    detector = st.OneClassMachine(kernel=st.FunctionKernel(slow), nu=0.1, trainer=trainer)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        detector.fit(rows)
    assert soon(lambda: is_empty(client))
    assert len(log.read_text()) < 40  # of 160, had they gone on
    assert caught.traceback


def test_wrong_arguments_are_named(client):
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        st.DaskBackend(client.cluster)
    with pytest.raises(ValueError, match=r"DaskBackend.*Nystroem"):
        machine(client).set_params(kernel=st.Nystroem(RBF, rank=8)).fit(X, Y)


def test_a_kernel_that_cannot_be_sent_is_named(client):
    lock = threading.Lock()
    kernel = st.FunctionKernel(lambda A, B: lock and A @ B.T)
    with pytest.raises(TypeError, match=r"kernel cannot be pickled.*lock"):
        machine(client).set_params(kernel=kernel).fit(X, Y)


@pytest.mark.parametrize("status", ["paused", "closing_gracefully"])
@pytest.mark.parametrize("number", [0, 3], ids=["before the fit", "between rounds"])
def test_a_worker_that_takes_no_work_is_left_out(client, status, number):
    svm, first = machine(client).fit(X, Y), min(client.nthreads())
    alpha, f, counts = svm.alpha, svm.decision_function(X), []

    def halt():
        set_status(client, status, first)
        counts.append(tasks_run(client))

    try:
        if number == 0:
            halt()
        svm = machine(client, callback=at_round(number, halt)).fit(X, Y)
        assert np.array_equal(svm.alpha, alpha)
        assert np.array_equal(svm.decision_function(X), f)
        grown = [worker for worker, count in tasks_run(client).items() if count > counts[0][worker]]
        assert grown == [max(counts[0])]
    finally:
        set_status(client, "running", first)


def pause_with_a_task_in_hand(client, monkeypatch, addresses):
    """The scheduler hears of the pause only once it has handed the next task over."""
    submit, tasks = client.submit, client.cluster.scheduler.tasks

    def stranded(*arguments, **options):
        monkeypatch.setattr(client, "submit", submit)
        event = PauseEvent(stimulus_id="test")
        client.run(lambda dask_worker: dask_worker.handle_stimulus(event), workers=addresses)
        task = submit(*arguments, **options)
        assert soon(lambda: task.key in tasks and tasks[task.key].processing_on)
        set_status(client, "paused", *addresses)
        return task

    monkeypatch.setattr(client, "submit", stranded)


def pause_before(method, client, monkeypatch, addresses):
    plain = getattr(client, method)

    def late(*arguments, **options):
        monkeypatch.setattr(client, method, plain)
        set_status(client, "paused", *addresses)
        return plain(*arguments, **options)

    monkeypatch.setattr(client, method, late)


PAUSES = {
    "before its data": partial(pause_before, "scatter"),
    "before its task": partial(pause_before, "submit"),
    "with its task": pause_with_a_task_in_hand,
}


@pytest.fixture
def resume_once_told(client, monkeypatch):
    """Resumes the workers when the user is told of a wait. It lists what was told."""
    told = []

    def warning(message):
        told.append(message)
        set_status(client, "running", *paused(client))

    monkeypatch.setattr(_dask_session, "_QUIET_WAIT", 0)
    monkeypatch.setattr(logging.getLogger("svmtoolbox"), "warning", warning)
    return told


@pytest.mark.parametrize("count", [1, 2], ids=["one", "all"])
@pytest.mark.parametrize("moment", PAUSES)
def test_a_pause_in_the_middle_of_a_round(client, monkeypatch, resume_once_told, moment, count):
    addresses = sorted(client.nthreads())[:count]
    poll, rounds = _dask_backend.DaskHolder._poll, []

    def noting(*arguments):
        rounds.append(arguments)
        if len(rounds) == 3:
            PAUSES[moment](client, monkeypatch, addresses)
        return poll(*arguments)

    monkeypatch.setattr(_dask_backend.DaskHolder, "_poll", noting)
    assert is_optimal(machine(client).fit(X, Y))
    assert (paused(client), len(resume_once_told)) == ((addresses, 0) if count == 1 else ([], 1))


@pytest.mark.parametrize("count", [1, 2], ids=["one", "all"])
@pytest.mark.parametrize("moment", PAUSES)
def test_a_pause_in_the_middle_of_a_prediction(client, monkeypatch, moment, count):
    svm, addresses = machine(client).set_params(C=1e-2).fit(X, Y), sorted(client.nthreads())[:count]
    f = svm.decision_function(X)
    PAUSES[moment](client, monkeypatch, addresses)
    assert np.array_equal(svm.decision_function(X), f)
    assert sorted(paused(client)) == addresses


def test_a_task_that_began_before_the_pause_is_waited_for(client, monkeypatch, tmp_path):
    driver, armed, looks = os.getpid(), tmp_path / "armed", []

    def kernel(A, B):
        if os.getpid() != driver and armed.exists():
            worker = get_worker()
            worker.loop.add_callback(setattr, worker, "status", Status.paused)
            while armed.exists():
                time.sleep(0.01)
        return np.exp(-0.5 * np.square(A[:, None] - B).sum(axis=2))

    def watching(task, plain=_dask_session._is_done):
        if len(paused(client)) == 2:
            looks.append(task.key)
        if looks.count(task.key) == 3:
            armed.unlink(missing_ok=True)
        return plain(task)

    svm = machine(client).set_params(kernel=st.FunctionKernel(kernel), C=1e-2).fit(X, Y)
    f = svm.decision_function(X)
    monkeypatch.setattr(_dask_session, "_is_done", watching)
    armed.touch()
    try:
        assert np.array_equal(svm.decision_function(X), f)
        assert not armed.exists()
    finally:
        armed.unlink(missing_ok=True)


def test_with_all_paused_prediction_is_local_and_a_fit_waits(client, monkeypatch, resume_once_told):
    svm = machine(client).set_params(C=1e-2).fit(X, Y)
    f = svm.decision_function(X)
    set_status(client, "paused", *client.nthreads())
    assert np.array_equal(svm.decision_function(X), f)
    assert resume_once_told == []
    assert is_optimal(machine(client).fit(X, Y))
    assert resume_once_told == ["Waiting for a Dask worker to join the cluster, or to resume."]

    set_status(client, "paused", *client.nthreads())
    monkeypatch.setattr(_dask_session, "_WORKER_WAIT", 0)
    monkeypatch.setattr(logging.getLogger("svmtoolbox"), "warning", resume_once_told.append)
    with pytest.raises(RuntimeError, match=r"no running worker.*2 are paused or closing"):
        svm.fit(X, Y)


def test_an_adaptive_cluster_without_workers_grows_for_a_fit(tmp_path):
    layout = {"n_workers": 0, "threads_per_worker": 1, "local_directory": str(tmp_path)}
    with LocalCluster(**layout, **LOOPBACK) as own, Client(own, set_as_default=False) as client:
        own.adapt(maximum=1, interval="100ms", wait_count=10**6)
        assert is_optimal(machine(client).fit(X, Y))
        assert len(client.nthreads()) == 1
