"""What people wait for at a prompt: many classes, probabilities and searches.

    python examples/benchmarks/tasks.py [--only classes probabilities smo grids search]

The data is generated, or installed by pip. Run nothing else meanwhile.
"""

import argparse
import warnings
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
from cases import load, machine_of, read_cases
from measure import best_time
from published_tables import LABELLED, NUMERIC, published
from run import describe_machine
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sources import blobs

import svmtoolbox as st

EVERYDAY = {c["name"]: c for c in read_cases(None, Path(__file__).with_name("everyday.json"))}
SEARCHED_ROWS = 2500


def in_turns(*works, budget=1.0):
    """Each one's best time. They take turns, so that a busy spell of the host slows them all."""
    works[0]()  # it may have to compile
    return np.min([[best_time(work, budget) for work in works] for _ in range(2)], axis=0)


def fits(X, y, *models):
    return in_turns(*(partial(model.fit, X, y) for model in models))


def shuffled(name):
    X, y = load(EVERYDAY[name], None)[:2]
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order], EVERYDAY[name]["kernel"]["gamma"]


def classes():
    for rows, features, count in (10_000, 16, 20), (2000, 10, 100):
        X, y = blobs(rows + 20, features, count)
        svm = st.SupportVectorMachine(kernel=st.RBF(gamma=0.5 / features), C=1)
        ours, theirs = fits(X[:rows], y[:rows], svm, SVC(gamma=0.5 / features))
        print(f"  {count} classes, {rows:,} rows: {ours:.3g} s, {theirs / ours:.1f} times LIBSVM")
    adds = [
        best_time(lambda k=k: copy(svm).add(X[[k]], y[[k]]), 0.1, warm_up=True)
        for k in range(rows, len(y))
    ]
    print(f"  adding a row to those: {ours / np.mean(adds):.1f} times faster than a refit")
    X, y = blobs(2500, 10, 300)
    plain, likely = (st.SupportVectorMachine(probability=each) for each in (False, True))
    calibrated, fit, predicted = in_turns(
        *(partial(svm.fit, X[:1500], y[:1500]) for svm in (likely, plain)),
        lambda: likely.predict_proba(X[1500:]),
    )
    print(f"  300 classes of 5 rows: {fit:.2f} s; with probabilities, {calibrated / fit:.1f} times")
    print(f"  that; and those of 1,000 rows, {predicted / fit:.1f} times")


def probabilities():
    for name in "segment", "satimage", "marketing", "optdigits", "penbased", "texture":
        X, y, gamma = shuffled(name)
        cut = len(y) * 4 // 5
        svm = machine_of(EVERYDAY[name]).set_params(probability=True)
        peer = SVC(gamma=gamma, probability=True, random_state=0)
        ours, theirs = fits(X[:cut], y[:cut], svm, peer)
        own, other = (log_loss(y[cut:], each.predict_proba(X[cut:])) for each in (svm, peer))
        print(f"  {name}: {theirs / ours:.1f} times LIBSVM; log loss {own:.4f}, its {other:.4f}")


def smo():
    for rows in 600, 1200, 2400:
        svm = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=10, trainer=st.SMO())
        ours, theirs = fits(*st.datasets.moons(rows, noise=0.3), svm, SVC(gamma=1, C=10))
        print(f"  {rows:,} rows: {theirs / ours:.1f} times LIBSVM")


def grids():
    rows = np.arange(SEARCHED_ROWS)
    folds = [(rows[rows % 5 != k], rows[rows % 5 == k]) for k in range(5)]
    for name in "phoneme", "ring", "spambase", "satimage":
        X, y, gamma = shuffled(name)
        Cs, gammas = 4.0 ** np.arange(-2, 6), gamma * 4.0 ** np.arange(-3, 3)
        for scale in False, True:
            svm, axes = st.SupportVectorMachine(scale=scale), {"C": Cs, "kernel__gamma": gammas}
            grid = st.GridSearch(svm, axes, criterion=st.CrossValidation(folds=folds), n_jobs=2)
            steps = make_pipeline(StandardScaler() if scale else None, SVC())
            peer = GridSearchCV(steps, {"svc__C": Cs, "svc__gamma": gammas}, cv=folds, n_jobs=2)
            ours, theirs = fits(X[rows], y[rows], grid, peer)
            apart = np.abs(1 - peer.cv_results_["mean_test_score"] - grid.errors.ravel()).max()
            print(
                f"  {name}, scale={scale}: {ours:.2f} s, {theirs / ours:.1f} times GridSearchCV; "
                f"the errors differ by {apart * len(rows):.0f} rows at most"
            )


def search():
    """The default search, on each raw table that has 2,000 rows."""
    times = []
    for name in LABELLED | NUMERIC:
        X, y = (each[:SEARCHED_ROWS] for each in published(name))
        if len(y) >= 2000:
            machine = st.SupportVectorRegression() if name in NUMERIC else st.SupportVectorMachine()
            times += [*fits(X, y, st.AdaptiveSearch(machine))]
            print(f"  {name}: {times[-1]:.2f} s")
    print(f"  geometric mean of {len(times)}: {np.exp(np.log(times).mean()):.2f} s")


def main():
    tasks = {each.__name__: each for each in (classes, probabilities, smo, grids, search)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=tasks, default=tasks)
    warnings.simplefilter("ignore")  # of a grid's edge, and of scikit-learn's deprecations
    print(describe_machine())
    for name in parser.parse_args().only:
        print(f"{name}:", flush=True)
        tasks[name]()


if __name__ == "__main__":
    main()
