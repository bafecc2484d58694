"""A machine's public alpha, judged in decimal arithmetic of 100 digits."""

from decimal import Decimal, localcontext

import numpy as np

import svmtoolbox as st

exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])


def _kernel(kernel, A, B):
    if isinstance(kernel, st.Linear):
        return A @ B.T
    if isinstance(kernel, st.Polynomial):
        return (Decimal(kernel.gamma) * (A @ B.T) + Decimal(kernel.coef0)) ** kernel.degree
    order = 2 if isinstance(kernel, st.RBF) else 1
    exponents = (np.abs(A[:, None] - B) ** order * exact(kernel.gamma)).sum(axis=2)
    with localcontext(prec=30):
        return np.exp(-np.minimum(exponents, Decimal(200)))


def _gap(g, rises, falls):
    return max(g[rises], default=Decimal("-inf")) - min(g[falls], default=Decimal("inf"))


def _check_sums(machine, beta, W):
    """The equalities, to within rounding of their terms."""
    size = np.abs(beta).sum()
    total = Decimal(machine.nu) * W.sum() if isinstance(machine, st.OneClassMachine) else 0
    assert abs(beta.sum() - total) <= size / 10**9


def _check_box(machine, alpha, W):
    at_bound = np.isin(np.arange(len(W)), machine.J)
    if isinstance(machine, st.NuSupportVectorMachine):  # the bound is W over the margin
        shares = alpha[W > 0] / W[W > 0]
        np.testing.assert_allclose(shares[at_bound[W > 0]], shares.max(), rtol=1e-14)
        return
    squared = getattr(machine, "loss", "") == "squared_hinge"
    C = np.inf if squared else getattr(machine, "C_", 1.0)
    assert np.array_equal(at_bound[W > 0], np.abs(alpha[W > 0]) == C * W[W > 0])
    assert (np.abs(alpha[W > 0]) <= C * W[W > 0]).all()


def exact_violation(machine, X, y, W):
    """The largest KKT violation by any pair of rows. It asserts that alpha is feasible."""
    alpha, is_regression = machine.alpha, hasattr(machine, "epsilon_")
    assert is_regression or (alpha >= 0).all()
    assert not alpha[W == 0].any()
    _check_box(machine, alpha, W)
    kept, below_bound = W > 0, ~np.isin(np.arange(len(W)), machine.J)
    signs = np.where(y == y.max(), 1, -1) if hasattr(machine, "classes_") else np.ones(len(W), int)
    with localcontext(prec=100):
        beta, X = exact(alpha * signs), exact(X)
        _check_sums(machine, beta, exact(W))
        f = _kernel(machine.kernel_, X, X[alpha != 0]) @ beta[alpha != 0]
        if is_regression:
            g, tube = exact(y) - f, Decimal(machine.epsilon_)
            up = np.where(alpha >= 0, g - tube, g + tube)
            down = np.where(alpha > 0, g - tube, g + tube)
            top = up[kept & (below_bound | (alpha < 0))]
            bottom = down[kept & (below_bound | (alpha > 0))]
            gap = max(top, default=Decimal("-inf")) - min(bottom, default=Decimal("inf"))
            # The nu form's two sides are apart, so each may be tol from the tube.
            return float(gap) / (2 if hasattr(machine, "nu") else 1)
        g = (exact(signs) if hasattr(machine, "classes_") else 0) - f
        if getattr(machine, "loss", "") == "squared_hinge":
            g[kept] -= beta[kept] / exact(machine.C_ * W[kept])
        rises = kept & np.where(signs > 0, below_bound, alpha > 0)
        falls = kept & np.where(signs > 0, alpha > 0, below_bound)
        is_nu = isinstance(machine, st.NuSupportVectorMachine)
        sides = [signs > 0, signs < 0] if is_nu else [kept]
        return float(max(_gap(g, rises & side, falls & side) for side in sides))
