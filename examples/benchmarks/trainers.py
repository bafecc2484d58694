"""Which trainer wins where, and how close Automatic comes to it.

    python examples/benchmarks/trainers.py [--only TEXT ...] [--limit SECONDS]

The data is generated, or installed by pip. Run nothing else meanwhile.
"""

import argparse

import numpy as np
from run import describe_machine
from sources import blobs, clouds, reviews, waves

import svmtoolbox as st


def regimes():
    """Each regime's machine, and a function that makes its data."""
    svm, smooth, linear = st.SupportVectorMachine, st.RBF(gamma=0.1), st.Linear()
    return {
        "300 rows": (svm(), lambda: clouds(300, 10)),
        "20,000 rows": (svm(), lambda: clouds(20_000, 10)),
        "20 classes, 2,000 rows": (svm(), lambda: blobs(2000, 10, 20)),
        "regression, 5,000 rows": (
            st.SupportVectorRegression(C=1, epsilon=0.1),
            lambda: waves(5000, 8),
        ),
        "C = 1e5, 3,000 rows, few free": (svm(kernel=smooth, C=1e5), lambda: clouds(3000, 3)),
        "C = 1e3, 3,000 rows, many free": (svm(kernel=smooth, C=1e3), lambda: clouds(3000, 8)),
        "squared hinge, C = 100, 3,000 rows": (
            svm(kernel=smooth, C=100, loss="squared_hinge"),
            lambda: clouds(3000, 8),
        ),
        "linear, 100,000 x 20": (svm(kernel=linear), lambda: clouds(100_000, 20)),
        "linear, C = 100, 3,000 x 300": (svm(kernel=linear, C=100), lambda: clouds(3000, 300)),
        "linear, text": (svm(kernel=linear), lambda: [each[::2] for each in reviews()]),
    }


def trainers(**limit):
    return {
        "Automatic": st.Automatic(),
        "Chunking": st.Chunking(**limit),
        "SMO": st.SMO(**limit),
        "conjugate": st.SMO(conjugate=True, **limit),
        "Platt": st.SMO(selection="platt", **limit),
        "ActiveSet": st.ActiveSet(**limit),
        "InteriorPoint": st.InteriorPoint(**limit),
        "Newton": st.Newton(**limit),
        "CoordinateDescent": st.CoordinateDescent(**limit),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[""], help="text in the regimes' names")
    parser.add_argument("--limit", type=float, default=3, help="the most seconds for one fit")
    options = parser.parse_args()
    print(describe_machine())
    print("Each time is the median of 5, as a multiple of the best but for Automatic's.")
    for name, (machine, data) in regimes().items():
        if any(text in name for text in options.only):
            entrants = trainers(max_time=options.limit)
            race = st.compare_trainers(machine, *data(), trainers=entrants, repeats=5)
            times = np.where(race["status"] == "converged", race["seconds"], np.inf)
            best, chosen = times[1:].min(), race.machines["Automatic"].solution.algorithm
            cells = (
                f"{row['trainer']} " + (f"{time / best:.1f}" if time < np.inf else row["status"])
                for row, time in zip(race, times)
            )
            print(f"{name}: {best:.2g} s; {chosen}\n  {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
