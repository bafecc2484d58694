"""The linear kernel and a million rows, each beside scikit-learn's best tool for it.

    python examples/benchmarks/regimes.py [DATA] [--only linear text squared million]

Sets that are not in DATA are left out. The rest are generated, or installed by pip. Run nothing
else meanwhile.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from measure import apart, best_time, peak_mb
from run import describe_machine
from sources import clouds, is_available, read

import svmtoolbox as st

TALL = "a9a", "w8a", "ijcnn1", "cod-rna.t", "flights", "tall-clouds"
TEXT = "reuters", "reviews"


def linear_data(name, folder):
    """Both libraries get rows that are mostly non-zero as dense, and cod-rna.t in [-1, 1]."""
    X, y = read(name, folder)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    X = X.toarray() if X.nnz > 0.5 * X.shape[0] * X.shape[1] else X
    if name == "cod-rna.t":
        X = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1
    return X, np.where(y == y.max(), 1, -1)


def liblinear_objective(X, y, C, loss, w, intercept):
    """The primal objective as LIBLINEAR has it, with the intercept penalised."""
    slacks = np.maximum(1 - y * (X @ w + intercept), 0)
    return (w @ w + intercept**2) / 2 + C * (slacks if loss == "hinge" else slacks**2 / 2).sum()


def our_linear_fit(X, y, C, loss):
    svm = st.SupportVectorMachine(kernel=st.Linear(), C=C, loss=loss)
    seconds = best_time(partial(svm.fit, X, y), 2, warm_up=True)
    assert svm.solution.converged
    return seconds, liblinear_objective(X, y, C, loss, svm.w, -svm.b), svm.solution.algorithm


def their_linear_fit(X, y, C, loss, tol, dual):
    from sklearn.svm import LinearSVC

    own_C = C if loss == "hinge" else C / 2
    peer = LinearSVC(C=own_C, loss=loss, tol=tol, dual=dual, max_iter=10**9, random_state=0)
    seconds = best_time(partial(peer.fit, X, y), 0.3)
    return seconds, liblinear_objective(X, y, C, loss, peer.coef_[0], peer.intercept_[0])


def at_the_same_tol(problem, objective, limit):
    result = apart(their_linear_fit, (*problem, 1e-3, True), limit)
    return result[0] if result else np.inf


def tighten_until(objective, problem, dual):
    """The time of the loosest tol that reaches `objective`."""
    fits = (their_linear_fit(*problem, 10.0**-power, dual) for power in range(9))
    return next((seconds for seconds, reached in fits if reached <= objective), None)


def at_the_same_objective(problem, objective, limit):
    """By the primal solver, which has only the squared hinge, or the dual one if it is quicker."""
    best = np.inf
    for dual in [True] if problem[-1] == "hinge" else [False, True]:
        seconds = apart(tighten_until, (objective, problem, dual), min(limit, 4 + 4 * best))
        best = min(best, seconds or np.inf)
    return best


def linear(names, loss, their_time, options):
    ratios = []
    for name in filter(partial(is_available, folder=options.data), names):
        X, y = linear_data(name, options.data)
        for C in 1, 100:
            ours, objective, algorithm = apart(our_linear_fit, (X, y, C, loss), 300)
            theirs = their_time((X, y, C, loss), objective, options.limit)
            ratios.append((theirs / ours, min(theirs, options.limit) / ours))
            verdict = f"{theirs / ours:.1f} times the speed of LinearSVC ({theirs:.3g} s)"
            if theirs == np.inf:
                verdict = f"LinearSVC did not get there in {options.limit:g} s"
            print(f"  {name}, C = {C}: {ours:.3g} s by {algorithm}; {verdict}", flush=True)
    exact, at_least = np.log(ratios).T
    print(
        f"  geometric mean: {np.exp(exact[exact < np.inf].mean()):.1f} where LinearSVC finished, "
        f"and {np.exp(at_least.mean()):.1f} with the rest counted at the limit"
    )


def nystroem_fit(library, rows, loss):
    """Seconds, test error and peak memory. The peer has its defaults: the squared hinge."""
    X, y = clouds(rows + 100_000, 10)
    if library == "svmtoolbox":
        model = st.SupportVectorMachine(kernel=st.Nystroem(st.RBF(gamma=0.1), 256), C=1, loss=loss)
    else:
        from sklearn import kernel_approximation, pipeline, svm

        features = kernel_approximation.Nystroem(gamma=0.1, n_components=256, random_state=0)
        model = pipeline.make_pipeline(features, svm.LinearSVC(loss=loss, random_state=0))
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[:20_000], y[:20_000])
        seconds = best_time(partial(model.fit, X[:rows], y[:rows]), most=1)
    return seconds, np.mean(model.predict(X[rows:]) != y[rows:]), peak_mb()


def million(options):
    for loss in "hinge", "squared_hinge":
        for library, rows in (
            *(("svmtoolbox", rows) for rows in (250_000, 500_000, 1_000_000)),
            ("scikit-learn", 1_000_000),
        ):
            result = apart(nystroem_fit, (library, rows, loss), 15 * options.limit)
            text = "{:.3g} s, test error {:.4f}, {:.0f} MiB".format(*result) if result else "failed"
            print(f"  {library}, {loss}, {rows:,} rows: {text}", flush=True)


REGIMES = {
    "linear": partial(linear, TALL, "hinge", at_the_same_tol),
    "text": partial(linear, TEXT, "hinge", at_the_same_objective),
    "squared": partial(linear, TALL + TEXT, "squared_hinge", at_the_same_objective),
    "million": million,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of data files")
    parser.add_argument("--only", nargs="+", choices=REGIMES, default=REGIMES)
    parser.add_argument("--limit", type=float, default=30, help="the most seconds for LinearSVC")
    options = parser.parse_args()
    print(describe_machine())
    for name in options.only:
        print(f"{name}:", flush=True)
        REGIMES[name](options)


if __name__ == "__main__":
    main()
