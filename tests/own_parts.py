"""Machines, trainers and searches as a user writes them, with public names only."""

import numpy as np

import svmtoolbox as st


class LeastSquares(st.Formulation):
    def __init__(self, C):
        self.C = C

    def problem(self, gram, rows, y, weights):
        box = {"lower": -np.inf, "upper": np.inf}
        return st.DualProblem(gram=gram, rows=rows, linear=y, ridge=1 / (self.C * weights), **box)


class LeastSquaresClassifier(st.Classifier):
    def __init__(self, C=1.0, **settings):
        super().__init__(**settings)
        self.C = C

    def formulation(self):
        return LeastSquares(self.C)


class LeastSquaresRegression(st.Machine):
    """Its constructor takes neither a kernel nor a trainer."""

    def __init__(self, C=1.0):
        self.C = C

    def formulation(self):
        return LeastSquares(self.C)


class Contrary(st.SupportVectorMachine):
    def predict(self, X):
        return -super().predict(X)


class OnLogs(st.SupportVectorMachine):
    """Transforms its rows, by something that it learns from them."""

    def fit(self, X, y, sample_weight=None):
        self.floor = np.min(X) - 1
        return super().fit(self.logs(X), y, sample_weight)

    def logs(self, X):
        return np.log(np.maximum(np.asarray(X) - self.floor, 0.1))

    def decision_function(self, X):
        return super().decision_function(self.logs(X))

    def predict(self, X):
        return super().predict(self.logs(X))


class Greedy(st.Trainer):
    """Maximal violating pairs, with shrinking, on kernel rows from the cache."""

    def steps(self, state):
        while True:
            state.shrink()
            sub, taken = state.subproblem(), 0
            beta, g = sub.beta, sub.gradient[: len(sub.beta)]
            while taken < 50 and sub.violation > state.tolerance:
                rise, fall = (
                    np.where(beta < sub.upper, g, -np.inf),
                    np.where(beta > sub.lower, g, np.inf),
                )
                i, j = rise.argmax(), fall.argmin()
                sub.fetch(i, j)
                K_i, K_j = sub.K[sub.slot[i]], sub.K[sub.slot[j]]
                peak = (g[i] - g[j]) / max(K_i[i] + K_j[j] - 2 * K_i[j], 1e-12)
                step = min(peak, sub.upper[i] - beta[i], beta[j] - sub.lower[j])
                beta[i], beta[j] = (
                    min(beta[i] + step, sub.upper[i]),
                    max(beta[j] - step, sub.lower[j]),
                )
                sub.gradient -= step * (K_i - K_j)
                taken += 1
            state.accept(sub, taken)
            yield taken


class InRounds(st.Search):
    def __init__(self, machine, rounds, criterion=None):
        super().__init__(machine, criterion)
        self.rounds = rounds

    def search(self, evaluate):
        self.seen = [evaluate(points) for points in self.rounds]


class ProjectedGradient(st.Trainer):
    def steps(self, state):
        while True:
            state.move(state.active, state.project(state.beta + state.gradient / state.curvature))
            yield 1


class Momentum(st.Trainer):
    """Nesterov's momentum, which starts afresh whenever the objective falls."""

    def steps(self, state):
        last, k = state.beta + state.gradient / state.curvature, 0
        while True:
            ahead, before = state.beta + state.gradient / state.curvature, state.objective
            state.move(state.active, state.project(ahead + k / (k + 3) * (ahead - last)))
            last, k = ahead, k + 1 if state.objective >= before else 0
            yield 1
