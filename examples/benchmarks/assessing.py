"""`explain` beside shap's KernelExplainer, and the coverage of `Conformal` on public tables.

python examples/benchmarks/assessing.py [explain] [coverage]
"""

import sys
import time
import warnings

import numpy as np
from published_tables import LABELLED, NUMERIC, published

import svmtoolbox as st


def timed(function, repeats):
    seconds = []
    for _ in range(repeats):
        began, result = time.perf_counter(), function()
        seconds.append(time.perf_counter() - began)
    return result, min(seconds)


def by_every_subset(svm, x, background):
    """The definition, on all 2^d subsets. An RBF kernel's values are products over two halves."""
    from scipy.special import comb

    d, vectors, gamma = len(x), svm.support_vectors, svm.kernel_.gamma
    halves, worth = np.array_split(np.arange(d), 2), 0.0
    takes = [np.arange(2 ** len(h))[:, None] >> np.arange(len(h)) & 1 for h in halves]
    for z in background:
        a, b = (-gamma * (row - vectors) ** 2 for row in (x, z))
        left, right = (np.exp(t @ a[:, h].T + (1 - t) @ b[:, h].T) for t, h in zip(takes, halves))
        worth += (left * svm.alpha[svm.support]) @ right.T / len(background)
    sizes = takes[0].sum(axis=1)[:, None] + takes[1].sum(axis=1)
    joins, leaves = (1 / (d * np.maximum(comb(d - 1, k), 1)) for k in (sizes - 1, sizes))
    masks = [t[:, None] for t in takes[0].T] + list(takes[1].T)
    return np.array([(np.where(mask, joins, -leaves) * worth).sum() for mask in masks])


def explaining():
    import shap
    from sklearn.svm import SVR

    random = np.random.default_rng(0)
    X = random.normal(size=(1130, 20))
    y = np.sin(X[:, :5].sum(axis=1)) + X[:, 5] * X[:, 6] + X[:, 7:].mean(axis=1)
    svr = st.SupportVectorRegression(kernel=st.RBF(gamma=0.05), C=1, epsilon=0.1).fit(X, y)
    rows, background = random.normal(size=(20, 20)), X[:100]
    truth = by_every_subset(svr, rows[0], background)
    values, ours = timed(lambda: st.explain(svr, rows, background).values, 5)
    print(f"20 columns, {len(svr.support)} support vectors, 100 background rows, 20 rows")
    print(f"explain: {1e3 * ours / 20:.1f} ms a row, error {np.abs(values[0] - truth).max():.1e}")
    peers = {"this toolbox's": svr, "scikit-learn's": SVR(gamma=0.05, tol=1e-3).fit(X, y)}
    for name, machine in peers.items():
        explainer = shap.KernelExplainer(machine.predict, background)
        explainer.shap_values(rows[:1], nsamples=50, silent=True)
        values, theirs = timed(
            lambda e=explainer: e.shap_values(rows[:3], l1_reg=False, silent=True), 1
        )
        ratio, error = theirs / 3 / (ours / 20), np.abs(values[0] - truth).max()
        print(f"shap on {name} predict: {theirs / 3:.2f} s a row, {ratio:.0f}x, error {error:.1e}")


def coverage():
    """Each table with 900 rows or more is split in half, three times over."""
    for name in *NUMERIC, *LABELLED:
        X, y = published(name)
        kinds = [st.SupportVectorRegression, st.QuantileRegression]
        for kind in [] if len(y) < 900 else kinds if name in NUMERIC else [st.SupportVectorMachine]:
            shares = []
            for seed in range(3):
                train, test = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
                conformal, truth = st.Conformal(kind()).fit(X.iloc[train], y[train]), y[test, None]
                if name in NUMERIC:
                    shares.append(
                        np.mean(np.prod(conformal.interval(X.iloc[test]) - truth, 1) <= 0)
                    )
                else:
                    is_in = conformal.label_sets(X.iloc[test]) & (truth == conformal.classes_)
                    shares.append(is_in.any(axis=1).mean())
            print(f"{name:16} {kind.__name__:24} {np.mean(shares):.1%}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for word, job in {"explain": explaining, "coverage": coverage}.items():
        if word in sys.argv[1:] or not sys.argv[1:]:
            job()
