"""One fit on two one-thread Dask workers beside two local threads, and an estimate for a cluster.

    python examples/benchmarks/cluster.py [--rows N ...]

The rows are the first N of the case "clouds" in large.json. Run nothing else meanwhile.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from cases import load, machine_of, read_cases
from distributed import Client, get_task_stream
from measure import best_time
from run import describe_machine

import svmtoolbox as st

WORKERS, MORE_WORKERS = 2, 10
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
ESTIMATED_ROWS, BYTES_PER_SECOND = 10**7, 10e9 / 8
EXTENDED = "compute", "driver", "rounds", "latency", "bytes"
LEGEND = """
Times are in seconds. `compute` is the sum of all tasks, and `driver` is the time for the working
sets. `latency` is the rest of the fit's time, for each round. `dask cpu` is the processor time of
Dask's client and scheduler, for each round. `bytes` is all the traffic, for each task.
"""


def counters():
    clocks = time.perf_counter(), time.thread_time(), time.process_time()
    return np.array([*clocks, psutil.net_io_counters().bytes_sent])


def breakdown(client, fit):
    """Where the time of one fit on the cluster goes."""
    with get_task_stream(client) as stream:
        before = counters()
        fit()
        wall, driver, process, traffic = counters() - before
    spans = [span for task in stream.data for span in task["startstops"]]
    compute = sum(span["stop"] - span["start"] for span in spans if span["action"] == "compute")
    tasks, workers = len(stream.data), len(client.nthreads())
    return {
        "dask": wall,
        "compute": compute,
        "driver": driver,
        "rounds": tasks / workers,
        "latency": (wall - driver - compute / workers) / (tasks / workers),
        "dask cpu": (process - driver) / (tasks / workers),
        "bytes": traffic / tasks,
    }


def on_cluster(client, case):
    return machine_of(case, st.Automatic(backend=st.DaskBackend(client), threads=1, progress=False))


def cost_of_a_task(client, case, X, y):
    """How much longer Dask's client and scheduler work in a round, for each further worker."""
    fit, costs = partial(on_cluster(client, case).fit, X, y), []
    for count in WORKERS, MORE_WORKERS:
        client.cluster.scale(count)
        client.wait_for_workers(count)
        costs.append(min(breakdown(client, fit)["dask cpu"] for _ in range(3)))
    return (costs[1] - costs[0]) / (MORE_WORKERS - WORKERS)


def measure(client, case, X, y):
    local = machine_of(case, st.Automatic(threads=WORKERS, progress=False))
    spread, locals_, runs = on_cluster(client, case), [], []
    for _ in range(2):  # in turn, so that a slow spell hits both
        locals_.append(best_time(partial(local.fit, X, y), most=1))
        runs.append(breakdown(client, partial(spread.fit, X, y)))
    assert local.solution.converged and spread.solution.converged
    best = min(runs, key=lambda run: run["dask"])
    figures = {"rows": len(y), "support": len(local.support), "local": min(locals_)}
    return figures | {"ratio": best["dask"] / min(locals_)} | best


def estimate(rows, task_cost):
    """Extend each figure as a power of the rows. Only the compute is shared among the workers."""

    def extended(name):
        logs = np.log([[row["rows"], row[name]] for row in rows]).T
        return np.exp(np.polyval(np.polyfit(*logs, 1), np.log(ESTIMATED_ROWS)))

    at = {name: extended(name) for name in EXTENDED}
    print(f"At {ESTIMATED_ROWS:,} rows:", ", ".join(f"{key} {at[key]:.3g}" for key in at))
    workers = np.array([8, 32, 128])
    round_trip = at["latency"] + workers * (task_cost + at["bytes"] / BYTES_PER_SECOND)
    serial = at["driver"] + at["rounds"] * round_trip
    times = {f"{cores} each": (at["compute"] / workers / cores + serial) / 60 for cores in (1, 8)}
    print(f"Minutes, by the threads of a worker:\n{st.Table({'workers': workers} | times)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000, 100_000, 200_000, 400_000])
    cases = read_cases(None, Path(__file__).with_name("large.json"))
    case = next(case for case in cases if case["name"] == "clouds")
    X, y, *_ = load(case, None)
    print(describe_machine())
    with Client(n_workers=WORKERS, threads_per_worker=1, **LOOPBACK) as client:
        measure(client, case, X[:20_000], y[:20_000])  # so that loading code is not timed
        rows = [measure(client, case, X[:n], y[:n]) for n in parser.parse_args().rows]
        task_cost = cost_of_a_task(client, case, X[:50_000], y[:50_000])
    print(st.Table({name: [row[name] for row in rows] for name in rows[0]}), LEGEND, sep="\n")
    if len(rows) > 1:
        print(f"A task costs the driver {task_cost:.2g} s.")
        estimate(rows, task_cost)


if __name__ == "__main__":
    main()
