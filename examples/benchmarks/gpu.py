"""Fit and prediction times on a GPU, beside two of the same computer's cores.

    python examples/benchmarks/gpu.py [DATA] [--only NAME ...] [--with cupy torch]

The cases are those of large.json whose data is at hand. Run nothing else meanwhile.
"""

import argparse
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from cases import load, machine_of, read_cases
from measure import best_time
from run import describe_machine
from sources import is_available

import svmtoolbox as st

DEVICES = {"cupy": None, "torch": "cuda"}
PREDICTED_ROWS = 50_000
LEGEND = """
Times are in seconds, and include all transfers. `predict` is for 50,000 rows. `f difference` is the
largest from the two cores' decision values on those rows.
"""


def run(case, folder, trainers):
    X, y, *_ = load(case, folder)
    rows, first = X[:PREDICTED_ROWS], None
    for name, trainer in trainers.items():
        machine = machine_of(case, trainer)
        machine.fit(X[:20_000], y[:20_000]).predict(rows)  # so that loading code is not timed
        fit = best_time(partial(machine.fit, X, y), budget=10, most=3)
        predict = best_time(partial(machine.predict, rows), budget=1)
        f, solution = machine.decision_function(rows), machine.solution
        first = first or (fit, f)
        print(f"{case['name']}: {name} fits in {fit:.3g} s", flush=True)
        yield {
            "case": case["name"],
            "on": name,
            "status": solution.status,
            "fit": fit,
            "speed-up": first[0] / fit,
            "predict": predict,
            "support": len(machine.support),
            "objective": solution.objective,
            "f difference": np.abs(f - first[1]).max(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--with", dest="libraries", nargs="+", choices=DEVICES, default=DEVICES)
    given = parser.parse_args()
    automatic = partial(st.Automatic, threads=2, progress=False)
    trainers = {"two cores": automatic()}
    for name in given.libraries:
        trainers[name] = automatic(backend=st.ArrayBackend(import_module(name), DEVICES[name]))
    print(describe_machine())
    rows = []
    for case in read_cases(None, Path(__file__).with_name("large.json")):
        is_wanted = not given.only or case["name"] in given.only
        if is_wanted and is_available(case["train"], given.data):
            rows += run(case, given.data, trainers)
    print(st.Table({name: [row[name] for row in rows] for name in rows[0]}), LEGEND, sep="\n")


if __name__ == "__main__":
    main()
