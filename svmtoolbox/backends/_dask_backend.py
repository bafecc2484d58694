"""The backend for a Dask cluster, as the driver sees it."""

from collections.abc import Callable
from contextlib import closing
from pickle import PicklingError
from typing import Any

import numpy as np

from .._support import Array, Rows, optional, scatter
from ..gram import (
    Arrays,
    Backend,
    Engine,
    FeatureSpace,
    Move,
    RemoteGradient,
    Request,
    Unavailable,
    choose,
)
from ._dask_session import Lost, Session, attempts, checked, running
from ._dask_worker import Factors, Question, WorkerRows, WorkerShard

_LEAST_NS = 1e8  # of work in a product. Less is done here sooner than it is sent.


class DaskBackend(Backend):
    """Shares one fit's heavy work among the workers of a Dask cluster.

    Each worker holds a share of the rows and their gradient. In a round, it is sent the rows whose
    alpha has changed, and returns those of its own that are furthest from optimal. This process
    keeps alpha and all the rows, so it can rebuild whatever a lost worker held. The number of
    workers never changes a result. Every worker needs the same version of svmtoolbox.

    Parameters
    ----------
    client
        A ``distributed.Client``. Once it is closed, a fitted machine predicts in this process.

    Examples
    --------
    >>> from distributed import Client
    >>> from svmtoolbox import Automatic, DaskBackend, SupportVectorMachine, datasets
    >>> with Client(processes=False, dashboard_address=None) as client:  # doctest: +SKIP
    ...     trainer = Automatic(backend=DaskBackend(client))
    ...     svm = SupportVectorMachine(trainer=trainer).fit(*datasets.moons(20000))
    """

    def __init__(self, client: Any) -> None:
        if not isinstance(client, optional("distributed", "dask").Client):
            raise TypeError(f"client must be a distributed.Client, not {client!r}.")
        if client.asynchronous:
            raise ValueError("DaskBackend needs a Client that is not asynchronous.")
        self.client = client

    def __repr__(self) -> str:
        return "DaskBackend(<client>)"

    def engine(self, space: FeatureSpace, memory: float) -> Engine:
        return DaskEngine(self, space)


class DaskEngine(Engine):
    """Rows stay with the driver, and a product or a holder sends each worker its part."""

    def __init__(self, backend: DaskBackend, space: FeatureSpace) -> None:
        super().__init__(backend, space)
        self._client, self._space = backend.client, space
        if space.evaluator.is_dear:
            try:
                optional("cloudpickle", "dask").dumps(space.kernel)
            except (TypeError, PicklingError) as error:
                raise TypeError(
                    f"The kernel cannot be pickled for Dask's workers: {error}"
                ) from None

    def place(self, X: Rows) -> Rows:
        return X

    def repays(self, rows: int, cols: int) -> bool:
        work = self._local.product_evaluations(rows, cols) * self.cost
        is_large = work > _LEAST_NS and min(rows, cols) > 1000
        return is_large and bool(running(self._client))

    def multiply(
        self, A: Rows, rows: Array, B: Rows, cols: Array, coefficients: Array, float32: bool
    ) -> Array:
        factors = Factors(B[cols], coefficients, float32)
        out, due = np.empty((len(rows), len(coefficients))), np.arange(len(rows))
        for attempt in attempts():
            with attempt, closing(Session(self._client)) as session:
                if not (workers := running(self._client)):
                    raise Unavailable  # the last worker has left or paused
                parts = _shares(due, workers)
                sent = {
                    worker: session.send(WorkerRows(self._space, A[rows[part]]), worker)
                    for worker, part in parts.items()
                }
                results = session.ask(WorkerRows.product, sent, factors)
                due = _fill_in(out, parts, results)
                checked(results)
                break
        return out

    def hold(self, A: Rows, rows: Array, exact: Callable[[Array], Array]) -> RemoteGradient:
        return DaskHolder(Session(self._client), self._space, A, rows, exact)


class DaskHolder(RemoteGradient):
    """A `WorkerShard` on each worker. When the running workers change, they are dealt anew."""

    def __init__(
        self,
        session: Session,
        space: FeatureSpace,
        X: Rows,
        rows: Array,
        exact: Callable[[Array], Array],
    ) -> None:
        self._session, self._space, self._X, self._exact = session, space, X, exact
        self._rows, self._places = np.unique(rows, return_inverse=True)
        self._owners = np.zeros(len(rows), int)  # the number of each variable's shard
        self._workers: dict[str, int] = {}
        self._variables: dict[str, Array] = {}
        self._shards: dict[str, Any] = {}
        self._undealt: Array | None = None  # the gradient, until the workers have it
        self._move: Move | None = None
        self._step = 0

    def assign(self, gradient: Array, ends: Array) -> None:
        self._undealt, self._ends, self._move = gradient.copy(), ends.copy(), None

    def follow(self, move: Move) -> None:
        self._ends[move.variables] = move.ends
        self._move, self._step = move._replace(columns=self._X[move.columns]), self._step + 1

    def violators(self, request: Request) -> tuple[Array, Array]:
        for attempt in attempts():
            with attempt:
                workers = self._session.workers()
                if self._undealt is not None or workers != self._workers:
                    self._deal(self.gradient(), workers)
                self._workers = {}  # so that after a loss, the next attempt deals anew
                numbers, values = self._poll(request, _quota(request.each, workers))
                self._workers = workers
                break
        return numbers, values

    def _poll(self, request: Request, quota: int) -> tuple[Array, Array]:
        """The choice among all variables, from `quota` at each end of each shard if those do."""
        answers = checked(self._ask(request._replace(each=quota)))
        numbers, values = map(np.concatenate, zip(*answers))
        order = np.argsort(numbers)
        known = (numbers := numbers[order]), values[order], self._ends[numbers], scatter(numbers)
        places = choose(Arrays(np), *known, request)
        fresh = np.setdiff1d(numbers[places], request.kept, assume_unique=True)
        taken = np.bincount(self._owners[fresh] * 2 * len(request.levels) + self._ends[fresh])
        if quota < request.each and taken.max(initial=0) >= quota:  # that shard may have had more
            return self._poll(request, request.each)
        return numbers[places], known[1][places]

    def gradient(self) -> Array:
        if self._undealt is None:
            for attempt in attempts():
                with attempt:
                    self._session.workers()
                    answers = self._ask(None)
                    break
            gradient = np.empty(len(self._places))
            lost = _fill_in(gradient, self._variables, answers)
            gradient[lost] = self._exact(lost)
            self._undealt = gradient
        return self._undealt

    def _ask(self, request: Request | None) -> list[Any]:
        question = Question(self._step, self._move, request)
        answers = self._session.ask(WorkerShard.answer, self._shards, question)
        if not any(isinstance(answer, Lost) for answer in answers):
            self._move = None
        return answers

    def _deal(self, gradient: Array, workers: dict[str, int]) -> None:
        self._session.drop(*self._shards.values())
        self._shards, self._variables = {}, {}
        shuffled = np.random.default_rng(0).permutation(len(self._rows))  # to spread the violators
        for number, (worker, share) in enumerate(_shares(shuffled, workers).items()):
            share = np.sort(share)
            variables = np.flatnonzero(np.isin(self._places, share))
            self._owners[variables] = number
            rows = WorkerRows(self._space, self._X[self._rows[share]])
            shard = WorkerShard(rows, variables, np.searchsorted(share, self._places[variables]))
            shard.assign(self._step, gradient[variables], self._ends[variables])
            self._shards[worker] = self._session.send(shard, worker)
            self._variables[worker] = variables
        self._undealt = self._move = None

    def close(self) -> None:
        self._session.close()


def _shares(items: Array, workers: dict[str, int]) -> dict[str, Array]:
    """A run of the items for each worker that gets any, in proportion to its threads."""
    threads = np.cumsum(list(workers.values()))
    parts = np.split(items, threads[:-1] * len(items) // threads[-1])
    return {worker: part for worker, part in zip(workers, parts) if len(part)}


def _quota(wanted: int, workers: dict[str, int]) -> int:
    """More of the wanted variables than any worker is likely to hold."""
    expected = wanted * max(workers.values()) / sum(workers.values())
    return min(int(expected + 5 * expected**0.5) + 5, wanted)


def _fill_in(out: Array, parts: dict[str, Array], results: list[Any]) -> Array:
    """Write each result to its part of `out`. Return the places whose result was lost."""
    lost = [np.zeros(0, int)]
    for part, result in zip(parts.values(), results):
        if isinstance(result, Lost):
            lost.append(part)
        else:
            out[part] = result
    return np.concatenate(lost)
