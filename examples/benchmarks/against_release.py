"""This checkout beside an earlier release, taking turns on the same tasks.

    git archive 80706db --prefix=release/ | tar -x -C SOMEWHERE
    python examples/benchmarks/against_release.py DATA SOMEWHERE/release [--only TEXT ...]

Each version runs in a process of its own. Run nothing else meanwhile.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import warnings
from copy import copy
from functools import cache, partial
from pathlib import Path

import numpy as np
from cases import TRAINERS, load, machine_of, read_cases
from measure import PREDICTED_ROWS, best_time
from sources import blobs, clouds

import svmtoolbox as st

ROUNDS = 6

FIRST_USE = """
import time
import svmtoolbox as st
X, y = st.datasets.moons(300, noise=0.25)
svm, waits = st.SupportVectorMachine(), []
for step in (
    lambda: svm.fit(X, y).predict(X),
    lambda: st.compare_trainers(svm, X, y),
    lambda: st.GridSearch(st.SupportVectorMachine(scale=True)).fit(*st.datasets.iris()),
    lambda: svm.fit(*st.datasets.checkerboard(5000, noise=0.1)),
):
    began = time.perf_counter()
    step()
    waits.append(time.perf_counter() - began)
print(sum(waits))
"""


def first_use(source):
    """The waits of the quick start and a 5,000-row fit with nothing compiled."""
    with tempfile.TemporaryDirectory() as empty:
        settings = os.environ | {"NUMBA_CACHE_DIR": empty, "PYTHONPATH": str(source)}
        command = [sys.executable, "-c", FIRST_USE]
        done = subprocess.run(command, env=settings, cwd=empty, capture_output=True, check=True)
    return float(done.stdout)


def show(name, turns):
    """Print the best of each version's turns, and return their ratio."""
    ours, theirs = np.min(turns, axis=0)
    print(f"{name:32} {ours:9.3g} s, against {theirs:9.3g}: {theirs / ours:.2f}", flush=True)
    return theirs / ours


def tasks(folder):
    """Each task by name, as a function that prepares it and returns the work to time."""
    cases = {case["name"]: case for case in read_cases(folder)}
    problem = cache(lambda name: load(cases[name], folder))

    def fit(name, trainer=None):
        return partial(machine_of(cases[name], trainer).fit, *problem(name)[:3])

    fitted = cache(lambda name: fit(name)())

    def predict(name, rows):
        return partial(fitted(name).predict, problem(name).X_test[:rows])

    def add(name):
        X, y = problem(name)[:2]
        start = machine_of(cases[name]).fit(X[:-20], y[:-20])
        return lambda: [copy(start).add(X[[k]], y[[k]]) for k in range(-20, 0)]

    def on(data, method, *first):
        return lambda: partial(method, *first, *data())

    svm, guide = st.SupportVectorMachine, lambda: problem("svmguide1")[:2]
    grid = {"C": np.geomspace(0.1, 1e3, 10), "kernel__gamma": np.geomspace(1e-3, 10, 10)}
    found = {f"fit: {name}": partial(fit, name) for name in cases}
    found |= {f"predict: {name}": partial(predict, name, PREDICTED_ROWS) for name in cases}
    found |= {f"one row: {name}": partial(predict, name, 1) for name in cases}
    found |= {f"SMO: {name}": partial(fit, name, TRAINERS["smo"]) for name in list(cases)[:2]}
    return found | {
        "SMO: ijcnn1": partial(fit, "ijcnn1", TRAINERS["smo"]),
        "add: ijcnn1": partial(add, "ijcnn1"),
        "small: 200 rows": on(st.datasets.moons, svm().fit),
        "small: 100 classes": on(partial(blobs, 2000, 10, 100), svm().fit),
        "regime: C = 1e5": on(partial(clouds, 5400, 5), svm(kernel=st.RBF(gamma=0.1), C=1e5).fit),
        "regime: 6,000 x 1,536": on(partial(clouds, 6000, 1536), svm().fit),
        "selection: grid on iris": on(st.datasets.iris, st.GridSearch(svm(), grid).fit),
        "selection: grid on svmguide1": on(guide, st.GridSearch(svm(), grid).fit),
        "selection: leave-one-out": lambda: partial(st.LeaveOneOut().estimate, fitted("svmguide1")),
        "selection: path": on(st.datasets.moons, st.RegularisationPath(svm()).fit),
    }


def serve(folder, pipe):
    warnings.simplefilter("ignore")
    known, prepared = tasks(folder), {}
    while name := pipe.recv():
        is_new = name not in prepared
        prepared = prepared if not is_new else {name: known[name]()}
        pipe.send(best_time(prepared[name], 0.2, 1000, warm_up=is_new))


def start(folder, source):
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    sys.path.insert(0, str(source))  # the child starts with this path
    context.Process(target=serve, args=(folder, there), daemon=True).start()
    del sys.path[0]
    there.close()
    return here


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of data files")
    parser.add_argument("release", type=Path, help="a folder that holds the release's svmtoolbox")
    parser.add_argument("--only", nargs="+", default=[""], help="text in the tasks' names")
    options = parser.parse_args()
    if not (options.release / "svmtoolbox").is_dir():
        parser.error(f"{options.release} holds no folder named svmtoolbox")
    sources = Path(st.__file__).parents[1], options.release.resolve()
    pipes, ratios = [start(options.data, source) for source in sources], {}
    for name in tasks(options.data):
        if any(text in name for text in options.only):
            turns = [[pipe.send(name) or pipe.recv() for pipe in pipes] for _ in range(ROUNDS)]
            ratios.setdefault(name.partition(":")[0], []).append(show(name, turns))
    for pipe in pipes:
        pipe.send(None)
    if any(text in "first use" for text in options.only):
        show("first use", [[first_use(source) for source in sources] for _ in range(2)])
    for kind, own in ratios.items():
        print(f"{kind}: {np.exp(np.log(own).mean()):.2f} times as fast, as a geometric mean")


if __name__ == "__main__":
    main()
