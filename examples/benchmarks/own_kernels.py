"""The RBF formula written by a user in three ways, as multiples of the built-in kernel's time.

    python examples/benchmarks/own_kernels.py

Run nothing else meanwhile.
"""

from functools import partial

import numpy as np
from measure import best_time
from scipy.spatial.distance import cdist
from sources import clouds

import svmtoolbox as st

SHAPES = (2000, 2), (20_000, 2), (5000, 20), (20_000, 20), (5000, 50), (5000, 100), (3000, 784)
ROUNDS = 5


class OfDistance(st.Kernel):
    traits = st.KernelTraits(is_definite=True, is_thread_safe=True)

    def __init__(self, gamma):
        self.gamma = gamma

    def compiled_form(self):
        return st.Form.of_distance(lambda D: np.exp(-D), self.gamma)


def kernels(gamma):
    return {
        "built in": st.RBF(gamma=gamma),
        "CompiledKernel": st.CompiledKernel(lambda u, v: np.exp(-gamma * np.sum((u - v) ** 2))),
        "Form.of_distance": OfDistance(gamma),
        "FunctionKernel": st.FunctionKernel(
            lambda A, B: np.exp(-gamma * cdist(A, B, "sqeuclidean"))
        ),
    }


if __name__ == "__main__":
    for rows, features in SHAPES:
        X, y = clouds(rows, features)
        named = kernels(1 / X.var(axis=0).sum())
        fits = [partial(st.SupportVectorMachine(kernel=k, C=1).fit, X, y) for k in named.values()]
        turns = [[best_time(fit, 0.1, 20, warm_up=k == 0) for fit in fits] for k in range(ROUNDS)]
        built_in, *others = np.min(turns, axis=0)
        ratios = (f"{name} {time / built_in:.1f}" for name, time in zip(list(named)[1:], others))
        print(f"{rows} x {features}: {built_in:.3g} s;", ", ".join(ratios), flush=True)
