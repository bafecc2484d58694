"""Small random problems, and their answers from an interior-point solver."""

import clarabel
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import svmtoolbox as st

TRAINERS = {
    "smo": st.SMO,
    "smo-first-order": lambda **s: st.SMO(selection="first-order", **s),
    "smo-platt": lambda **s: st.SMO(selection="platt", **s),
    "smo-conjugate": lambda **s: st.SMO(conjugate=True, **s),
    "chunking": st.Chunking,
    "chunking-10": lambda **s: st.Chunking(size=10, **s),
    "chunking-grow": lambda **s: st.Chunking(size="grow", **s),
    "active-set": st.ActiveSet,
    "coordinates": st.CoordinateDescent,
    "interior-point": st.InteriorPoint,
    "automatic": st.Automatic,
}


class Cauchy(st.Kernel):
    """A user's kernel."""

    def __init__(self, width=1.0):
        self.width = width

    def __call__(self, A, B):
        return 1 / (1 + cdist(A, B, "sqeuclidean") / self.width)


def _rbf(A, B, gamma=0.5):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


WIDTHS = np.array([0.2, 1.0, 0.5])

#: Each kernel for three features, with its formula in plain NumPy.
KERNELS = {
    "linear": (st.Linear(), lambda A, B: A @ B.T),
    "polynomial": (st.Polynomial(degree=2, gamma=0.5), lambda A, B: (0.5 * A @ B.T + 1) ** 2),
    "rbf": (st.RBF(sigma=1.0), _rbf),
    "rbf-widths": (st.RBF(gamma=WIDTHS), lambda A, B: _rbf(A * WIDTHS**0.5, B * WIDTHS**0.5, 1)),
    "laplacian": (st.Laplacian(gamma=0.4), lambda A, B: np.exp(-0.4 * cdist(A, B, "cityblock"))),
    "sum": (2 * st.RBF(gamma=0.5) + st.Linear(), lambda A, B: 2 * _rbf(A, B) + A @ B.T),
    "product": (
        st.RBF(gamma=0.5) * st.Polynomial(degree=1),
        lambda A, B: _rbf(A, B) * (A @ B.T + 1),
    ),
    "function": (st.FunctionKernel(_rbf), _rbf),
    "subclass": (Cauchy(2.0), Cauchy(2.0)),
}

FORMULATIONS = {
    "hinge": lambda **s: st.SupportVectorMachine(**{"C": 3} | s),
    "squared-hinge": lambda **s: st.SupportVectorMachine(**{"C": 3, "loss": "squared_hinge"} | s),
    "nu": lambda **s: st.NuSupportVectorMachine(**{"nu": 0.62} | s),
    "regression": lambda **s: st.SupportVectorRegression(**{"C": 3, "epsilon": 0.2} | s),
    "nu-regression": lambda **s: st.NuSupportVectorRegression(**{"C": 3, "nu": 0.43} | s),
    "one-class": lambda **s: st.OneClassMachine(**{"nu": 0.37} | s),
}

#: Those, and the machines that LIBSVM lacks.
EVERY_FORMULATION = FORMULATIONS | {
    "hinge-no-bias": lambda **s: FORMULATIONS["hinge"](bias=False, **s),
    "squared-hinge-no-bias": lambda **s: FORMULATIONS["squared-hinge"](bias=False, **s),
    "regression-no-bias": lambda **s: FORMULATIONS["regression"](bias=False, **s),
    "quantile-regression": lambda **s: st.QuantileRegression(**{"C": 3, "quantile": 0.77} | s),
    "quantile-regression-no-bias": lambda **s: st.QuantileRegression(
        C=3, quantile=0.3, bias=False, **s
    ),
    "ball": lambda **s: st.DataDescription(**{"nu": 0.37} | s),
}


def sample(formulation, seed=0, n=40, weights="real"):
    """X, y and weights that suit a formulation. The classes are balanced and overlap a little."""
    random = np.random.default_rng(seed)
    signs = np.arange(n) % 2 * 2 - 1
    X = random.normal(size=(n, 3)) + np.outer(signs, [0.9, 0.5, 0]) + [0.5, 1, 2]
    y = (
        np.sin(X[:, 0]) + X[:, 1] + random.normal(0, 0.3, n)
        if "regression" in formulation
        else signs
    )
    W = {
        "none": np.ones(n),
        "real": random.uniform(0.3, 2, n),
        "whole": np.repeat(random.permutation((n + 1) // 2) % 4, 2)[:n],
    }
    return X, y, W[weights].astype(float)


def _minimise(P, q, equalities, totals, upper):
    """argmin x'Px / 2 + q.x with equalities @ x = totals and 0 <= x <= upper; its multipliers."""
    n, finite = len(q), np.isfinite(upper)
    if not len(totals):  # with no equality there is no b
        equalities, totals = np.zeros(n), np.zeros(1)
    A = sparse.csc_matrix(np.vstack([equalities, -np.eye(n), np.eye(n)[finite]]))
    cones = [clarabel.ZeroConeT(len(totals)), clarabel.NonnegativeConeT(int(n + finite.sum()))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    limits = np.concatenate([totals, np.zeros(n), upper[finite]])
    result = clarabel.DefaultSolver(sparse.csc_matrix(np.triu(P)), q, A, limits, cones, settings)
    result = result.solve()
    assert "Solved" in str(result.status)
    return np.array(result.x), np.array(result.z[: len(totals)]), -result.obj_val


def _C(machine):
    return machine.C or machine.C_


def interior_point(machine, K, y, W):
    """The signed coefficients, b and the dual objective of `machine`, from the textbook duals."""
    n, Q, zero = len(y), K * np.outer(y, y), np.zeros(int(getattr(machine, "bias", True)))
    if isinstance(machine, st.QuantileRegression):  # in x = alpha - lower
        lower = _C(machine) * W * (machine.quantile - 1)
        x, (z,), objective = _minimise(
            K, K @ lower - y, np.ones(n), zero - lower.sum(), _C(machine) * W
        )
        return x + lower, -z, objective + y @ lower - lower @ K @ lower / 2
    if isinstance(machine, st.DataDescription):
        upper = W / (machine.nu * W.sum())
        alpha, (z,), objective = _minimise(K, -K.diagonal() / 2, np.ones(n), [1.0], upper)
        return alpha, -z, objective
    if isinstance(machine, st.SupportVectorMachine):
        C_i = _C(machine) * W
        if machine.loss == "squared_hinge":
            Q, C_i = Q + np.diag(1 / C_i), np.full(n, np.inf)
        alpha, (z,), objective = _minimise(Q, -np.ones(n), y, zero, C_i)
        return alpha * y, -z, objective
    if isinstance(machine, st.NuSupportVectorMachine):
        totals = np.array([0, machine.nu * W.sum()])
        alpha, (z, r), objective = _minimise(Q, np.zeros(n), [y, np.ones(n)], totals, W)
        return alpha * y / -r, z / r, objective
    if isinstance(machine, st.OneClassMachine):
        alpha, (z,), objective = _minimise(K, np.zeros(n), np.ones(n), [machine.nu * W.sum()], W)
        return alpha, -z, objective
    P, sides, C_i = (
        np.block([[K, -K], [-K, K]]),
        np.repeat([1.0, -1.0], n),
        _C(machine) * np.tile(W, 2),
    )
    epsilon = getattr(machine, "epsilon", 0)
    q = (machine.epsilon_ if epsilon is None else epsilon) - sides * np.tile(y, 2)
    if isinstance(machine, st.SupportVectorRegression):
        x, z, objective = _minimise(P, q, sides, zero, C_i)
    else:
        totals = np.array([0, _C(machine) * machine.nu * W.sum()])
        x, z, objective = _minimise(P, q, [sides, np.ones(2 * n)], totals, C_i)
    return x[:n] - x[n:], -z[0], objective


def kkt_violation(machine, K, y, W):
    """How far a machine is from its KKT conditions, judged from alpha, b, I and J alone."""
    alpha, idle = machine.alpha, (machine.alpha == 0) & (W > 0)
    if hasattr(machine, "epsilon_"):
        residual = y - (K @ alpha - machine.b)
        excess = machine.epsilon_ - np.where(idle, np.abs(residual), np.sign(alpha) * residual)
    elif isinstance(machine, st.DataDescription):
        excess = K @ alpha - machine.b - K.diagonal() / 2
    elif isinstance(machine, st.OneClassMachine):
        excess = K @ alpha - machine.b
    else:
        excess = y * (K @ (alpha * y) - machine.b) - 1
        if getattr(machine, "loss", "") == "squared_hinge":
            excess[W > 0] += alpha[W > 0] / (_C(machine) * W[W > 0])
    faults = -excess[idle], np.abs(excess[machine.I]), excess[machine.J]
    return np.concatenate(faults).max(initial=0)
