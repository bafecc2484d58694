"""`AdaptiveSearch` beside the default grid, on public data.

    python examples/benchmarks/adaptive.py DATA [--rows 2000] [--seed 0]

Each data set is cut to a random sample of rows, and scaled. Run nothing else meanwhile.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from run import describe_machine
from sources import read

import svmtoolbox as st

LABELLED = "heart_scale", "ripley", "svmguide1", "spambase", "magic04", "cod-rna", "ijcnn1", "a1a"
NUMERIC = "abalone", "cadata"
LEGEND = """
`time` is AdaptiveSearch's over the grid's. `excess` is how far its best error lies above the
grid's, in standard errors of the grid's best point.
"""


def timed(search, X, y):
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):  # of the grid's edge
        search.fit(X, y)
    return time.perf_counter() - began


def compare(name, folder, rows, seed):
    X, y = read(name, folder)
    chosen = np.random.default_rng(seed).permutation(len(y))[:rows]
    X, y = X[chosen].toarray(), y[chosen]
    machine = st.SupportVectorMachine(scale=True)
    if name in NUMERIC:
        machine = st.SupportVectorRegression(scale=True, scale_target=True)
    settings = {"criterion": st.CrossValidation(seed=seed), "progress": False}
    grid, adaptive = st.GridSearch(machine, **settings), st.AdaptiveSearch(machine, **settings)
    timed(adaptive, X, y)  # so that loading code is not timed
    seconds = timed(grid, X, y), timed(adaptive, X, y)
    noise = grid.results["standard_error"][np.nanargmin(grid.results["error"])]
    return {
        "data": name,
        "rows": len(y),
        "grid, s": seconds[0],
        "adaptive, s": seconds[1],
        "time": seconds[1] / seconds[0],
        "points": adaptive.errors.size,
        "grid error": grid.best_error,
        "excess": (adaptive.best_error - grid.best_error) / noise,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print(describe_machine())
    rows = [compare(name, given.data, given.rows, given.seed) for name in LABELLED + NUMERIC]
    table = st.Table({name: [row[name] for row in rows] for name in rows[0]})
    print(table, LEGEND, sep="\n")
    print(f"The geometric mean of `time` is {np.exp(np.log(table['time']).mean()):.2f}.")


if __name__ == "__main__":
    main()
