"""Classes as a user of release 1.0.0 wrote them. Recorded pickles name this module."""

import numpy as np
from scipy.spatial.distance import cdist

import svmtoolbox as st


class Cauchy(st.Kernel):
    def __init__(self, width=1.0):
        self.width = width

    def __call__(self, A, B):
        return 1 / (1 + cdist(A, B, "sqeuclidean") / self.width**2)


def rational(u, v):
    return 1 / (1 + np.sum((u - v) ** 2))


def shared_letters(A, B):
    return [[len(set(a) & set(b)) for b in B] for a in A]


class WorstPair(st.Trainer):
    def __init__(self, floor=1e-12, **settings):
        super().__init__(**settings)
        self.floor = floor

    def steps(self, state):
        lower, upper = state.problem.lower, state.problem.upper
        while True:
            i, j = state.worst_pair()
            K, beta, g = state.block([i, j]), state.beta, state.gradient
            curvature = max(K[0, 0] + K[1, 1] - 2 * K[0, 1], self.floor)
            step = min((g[i] - g[j]) / curvature, upper[i] - beta[i], beta[j] - lower[j])
            moved = np.clip([beta[i] + step, beta[j] - step], lower[[i, j]], upper[[i, j]])
            state.move([i, j], moved)
            yield 1


class TrainingError(st.ErrorEstimate):
    def per_row(self, machine):
        X, y, _ = machine.training_data
        return machine.predict(X) != y


class CountsItsFits(st.SupportVectorMachine):
    def fit(self, X, y, sample_weight=None):
        self.fits = getattr(self, "fits", 0) + 1
        return super().fit(X, y, sample_weight)
