"""`converged` is true of the alpha that the user gets, and anything else says what is wrong."""

import contextlib
import copy
import os
import re
import warnings

import numpy as np
import pytest
from audit import exact_violation
from problems import FORMULATIONS, TRAINERS, sample
from scipy import sparse
from shared import dense

import svmtoolbox as st

TOL = 1e-3
KERNELS = [
    st.Linear(),
    st.Polynomial(),
    st.Polynomial(degree=2, gamma=0.5, coef0=0),
    st.RBF(gamma=0.7),
    st.RBF(gamma=[0.2, 1.0, 0.5]),
    st.Laplacian(gamma=0.4),
]
REFUSALS = "nu too small|largest feasible|not separable|No hard margin|one class|overflows.*scale"


def noisy(n=120):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, 3))
    return X, np.where(X[:, 0] + 0.5 * random.normal(size=n) > 0, 1, -1), np.ones(n)


class Session:
    """Random calls on one machine, beside the data that it should then hold."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.name = random.choice([*FORMULATIONS, "hinge"])
        trainer = TRAINERS[random.choice(list(TRAINERS))](max_iter=30_000)
        self.machine = FORMULATIONS[self.name](
            kernel=KERNELS[random.integers(len(KERNELS))],
            trainer=trainer,
            warm_start=True,
            scale=False,
        )
        self.offset = random.choice([0, 0, 1e3, 1e6, 1e9]) * (random.uniform(size=3) < 0.6)
        self.decades = random.choice([0, 0, 1, 6])
        self.form = sparse.csr_array if random.uniform() < 0.2 else np.asarray
        self.data = self.rows(24)

    def rows(self, n):
        random = self.random
        X, y, _ = sample(self.name, random.integers(10**6), n)
        if self.form is not np.asarray:
            X *= random.uniform(size=X.shape) < 0.2
        trouble = random.choice(["none", "none", "cell", "cluster", "copies"])
        if trouble == "cell":
            X[0, random.integers(3)] = 10 ** random.uniform(2, 8)
        elif trouble == "cluster":
            X[::3] += 10 ** random.uniform(2, 13)
        elif trouble == "copies":
            X[:2] = 10 ** random.uniform(0, 6)
        return X + self.offset, y, 10 ** random.uniform(-self.decades, self.decades, n)

    def fit(self):
        if self.name in ("hinge", "squared-hinge", "regression", "nu-regression"):
            hard = self.name == "hinge" and self.random.uniform() < 0.2
            self.machine.set_params(C=np.inf if hard else 10 ** self.random.uniform(-3, 6))
        else:
            X, y, W = self.data
            most = 2 * min(W[y > 0].sum(), W[y < 0].sum()) / W.sum() if self.name == "nu" else 1
            self.machine.set_params(nu=most * self.random.uniform(0.05, 1))
        X, y, W = self.data
        self.machine.fit(self.form(X), y, W)
        self.params = self.machine.get_params(deep=False)

    def add(self):
        X, y, W = new = self.rows(2)
        self.machine.add(self.form(X), y, W)
        self.data = [np.concatenate(pair) for pair in zip(self.data, new)]

    def remove(self):
        gone = [-1, -2] if self.random.uniform() < 0.7 else [0]
        self.machine.remove(gone)
        self.data = [np.delete(each, gone, axis=0) for each in self.data]

    def statuses(self):
        """Make the calls, and audit each result that is called converged."""
        for call in ["fit", *self.random.choice(["add", "add", "remove", "remove", "fit"], 5)]:
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    getattr(self, call if hasattr(self, "params") else "fit")()
                except ValueError as error:
                    with pytest.raises(ValueError, match=REFUSALS):
                        raise error
                    self.machine.set_params(**getattr(self, "params", {}))
                    continue
            solution = self.machine.solution
            assert np.isfinite([*self.machine.alpha, self.machine.b]).all()
            caught = [each for each in caught if "scale_target" not in str(each.message)]
            assert [each.category for each in caught] == [st.ConvergenceWarning] * (
                not solution.converged
            )
            if solution.converged:
                assert exact_violation(self.machine, *self.data) <= 1.5 * TOL, call
            assert not solution.status.startswith("broken")
            yield solution.status


@pytest.mark.parametrize("batch", range(int(os.environ.get("SVMTOOLBOX_BATCHES", 4))))
def test_random_calls_on_nasty_data_are_right_or_say_so(batch):
    statuses = [each for seed in range(40) for each in Session(40 * batch + seed).statuses()]
    assert statuses.count("converged") > len(statuses) / 2


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
def test_removing_outliers_leaves_no_trace_of_them(trainer):
    X, y, W = noisy()
    svm = st.SupportVectorMachine(kernel=st.Polynomial(), C=1).fit(X, y)
    svm.set_params(trainer=TRAINERS[trainer](), warm_start=True).fit(X, y)
    svm.add([[1e5, 1e5, 0]] * 2, [-1, 1]).remove([120, 121])
    assert svm.solution.converged
    assert exact_violation(svm, X, y, W) <= 1.5 * TOL


@pytest.mark.parametrize("C", [1e4, 1e8, 1e10, 1e11, 1e12, 1e14])
@pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
def test_the_path_is_judged_by_the_same_certificate(C):
    X, y, W = noisy(60)
    machine = st.SupportVectorMachine(kernel=st.Linear())
    at = st.RegularisationPath(machine, max_C=1e15).fit(X, y).at(C)
    assert at.solution.converged or C > 1e8
    reported = 1.5 * TOL if at.solution.converged else at.solution.kkt_violation
    assert exact_violation(at, X, y, W) <= reported


@pytest.mark.parametrize("kernel", KERNELS[3:], ids=repr)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_clusters_far_apart(kernel, form):
    X, y, W = noisy(300)
    X[::3] += 1e12
    svm = st.SupportVectorMachine(kernel=kernel, C=100)
    if np.ndim(kernel.gamma):  # multiplying by the widths rounds the rows
        with pytest.warns(st.ConvergenceWarning, match="precision"):
            svm.fit(form(X), y)
    else:
        assert svm.fit(form(X), y).solution.converged
        assert exact_violation(svm, X, y, W) <= 1.5 * TOL


@pytest.mark.parametrize("formulation", ["hinge", "nu", "regression", "nu-regression"])
@pytest.mark.parametrize("offset", [1e5, 1e8])
def test_an_offset_does_not_magnify_the_equalitys_residual(formulation, offset):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 40)) + offset, random.normal(size=30)
    machine = FORMULATIONS[formulation](kernel=st.Linear())
    y = y if "regression" in formulation else np.sign(y)
    machine.set_params(**{"nu": 0.5} if formulation == "nu" else {"C": 1e6}).fit(X, y)
    f = getattr(machine, "decision_function", machine.predict)(X)
    np.testing.assert_allclose(X @ machine.w - machine.b, f, atol=1e-5)
    assert exact_violation(machine, X, y, np.ones(30)) <= 1.5 * TOL


@pytest.mark.parametrize("formulation", ["hinge", "regression", "nu-regression", "one-class"])
def test_merged_duplicates_land_exactly_on_their_bounds(formulation):
    X, y, W = sample(formulation, n=2200)
    machine = FORMULATIONS[formulation]().fit(np.round(X), np.round(y), W)
    bounds = getattr(machine, "C", 1) * W
    assert len(machine.J) > 300
    assert np.array_equal(np.flatnonzero(np.abs(machine.alpha) >= bounds), machine.J)
    assert np.array_equal(np.abs(machine.alpha[machine.J]), bounds[machine.J])


class Careless(st.Trainer):
    """Pair steps with one fault."""

    def __init__(self, fault, **settings):
        super().__init__(**settings)
        self.fault = fault

    def steps(self, state):
        lower, upper, beta, g = state.problem.lower, state.problem.upper, state.beta, state.gradient
        while True:
            i, j = state.worst_pair()
            K = state.block([i, j])
            step = (g[i] - g[j]) / max(K[0, 0] + K[1, 1] - 2 * K[0, 1], 1e-12)
            if self.fault != "no clipping":
                step = min(step, upper[i] - beta[i], beta[j] - lower[j])
            moved = np.array([beta[i] + step, beta[j] - step])
            if self.fault == "uneven steps" and state.iterations == 0:
                moved[1] += step / 2
            if self.fault == "an ulp too far":
                moved[0] = np.nextafter(moved[0], np.inf)
            if self.fault == "writes to beta" and state.iterations == 0:
                beta[[i, j]] = moved
            state.move([i, j], moved)
            yield 1


@pytest.mark.parametrize(
    ("fault", "status", "advice"),
    [("no clipping", "broken_bounds", "Clip"), ("uneven steps", "broken_equality", "sum")],
)
def test_a_trainer_that_breaks_a_constraint_is_told_which(fault, status, advice):
    svm = st.SupportVectorMachine(trainer=Careless(fault))
    with pytest.warns(st.ConvergenceWarning, match=f"{status}.*{advice}"):
        solution = svm.fit(*noisy()).solution
    assert (solution.status, solution.duality_gap) == (status, np.inf)
    assert st.compare_trainers(svm, *noisy(), trainers=[svm.trainer])["status"][0] == status


@pytest.mark.parametrize("fault", ["an ulp too far", "writes to beta"])
def test_small_faults_of_a_trainer_are_put_right(fault):
    svm = st.SupportVectorMachine(trainer=Careless(fault)).fit(*noisy())
    assert svm.solution.converged
    assert exact_violation(svm, *noisy()) <= 1.5 * TOL


def test_a_matrix_that_is_symmetric_only_to_float32():
    X, y, _ = noisy(200)
    K = X @ X.T * (1 + 3e-6 * np.random.default_rng(0).uniform(-1, 1, (200, 200)))
    svm = st.SupportVectorMachine(kernel=st.Precomputed(), C=100).fit(K, y)
    g, rises = y - K @ (svm.alpha * y), np.where(y > 0, svm.alpha < 100, svm.alpha > 0)
    falls = np.where(y > 0, svm.alpha > 0, svm.alpha < 100)
    assert g[rises].max() - g[falls].min() <= 1.5 * TOL


class TestStalls:
    """The default limit is ten million iterations."""

    @pytest.mark.parametrize("trainer", ["smo", "chunking", "automatic"])
    def test_a_wild_cell_is_named_and_the_other_rows_are_served(self, trainer):
        X, y, _ = noisy(300)
        X[0, 0] = 9999999
        X, y = np.roll(X, 7, axis=0), np.roll(y, 7)
        svm = st.SupportVectorMachine(kernel=st.Polynomial(), C=1, trainer=TRAINERS[trainer]())
        with pytest.warns(st.ConvergenceWarning, match=r"precision.*Row 7 .*scale=True"):
            svm.fit(X, y)
        assert svm.solution.iterations < 10**6
        assert svm.score(X, y) > 0.85
        assert svm.set_params(scale=True).fit(X, y).solution.converged

    def test_a_cubic_kernel_on_unscaled_spambase(self):
        svm = st.SupportVectorMachine(kernel=st.Polynomial(), C=1)
        with pytest.warns(st.ConvergenceWarning, match=r"precision.*scale=True"):
            svm.fit(*dense("spambase"))
        assert svm.solution.iterations < 10**6

    @pytest.mark.parametrize("trainer", TRAINERS)
    @pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
    def test_nu_with_weights_across_twelve_decades(self, trainer):
        for seed in range(12):
            X, y, _ = sample("nu", seed)
            W = 10 ** np.random.default_rng(seed).uniform(-6, 6, 40)
            nu, steps = min(W[y > 0].sum(), W[y < 0].sum()) / W.sum() / 10, []
            watched = TRAINERS[trainer](callback=lambda s, steps=steps: steps.append(s.iterations))
            with contextlib.suppress(ValueError):  # there may be no margin
                st.NuSupportVectorMachine(kernel=st.Linear(), nu=nu, trainer=watched).fit(X, y, W)
            assert steps[-1] < 3 * 10**6

    def test_the_advice_gives_a_tol_that_works(self):
        svm = st.SupportVectorMachine(C=100, trainer=st.Automatic(tol=1e-16))
        with pytest.warns(st.ConvergenceWarning, match="raise tol to") as caught:
            svm.fit(*noisy())
        tol = float(str(caught[0].message).rpartition(" ")[2].rstrip("."))
        assert tol < 1e-8
        assert svm.set_params(trainer__tol=tol).fit(*noisy()).solution.converged

    def test_a_trainer_that_idles_is_blamed_and_not_float64(self):
        class Idle(st.Trainer):
            def steps(self, state):
                while True:
                    yield 1000

        with pytest.warns(st.ConvergenceWarning, match="Idle stopped improving"):
            st.SupportVectorMachine(trainer=Idle()).fit(*noisy())

    def test_a_wild_target_is_named(self):
        X, y, _ = sample("regression")
        y[7] = 1e18
        with pytest.warns(st.ConvergenceWarning, match="target of row 7"):
            st.SupportVectorRegression(C=1e19).fit(X, y)


class TestNoMargin:
    MACHINES = st.SupportVectorMachine(C=np.inf), st.NuSupportVectorMachine(nu=0.05)

    @pytest.mark.parametrize("machine", MACHINES, ids=repr)
    @pytest.mark.parametrize("trouble", ["huge column", "two timestamps", "wide RBF"])
    def test_separable_classes_are_never_said_to_overlap(self, machine, trouble):
        X, _, _ = noisy(200)
        y, kernel = np.sign(X[:, 0]), st.Linear()
        X[:, 0] += y / 2
        if trouble == "wide RBF":
            y, kernel = noisy(200)[1], st.RBF(gamma=1e-9)
        else:
            X[:, 1] *= 1e9
            X[:, 0] += X[:, 1] * (trouble == "two timestamps")
        with pytest.raises(ValueError, match=r"too thin.*scale=True") as error:
            copy.copy(machine).set_params(kernel=kernel).fit(X, y)
        assert not re.search("not separable|overlap", str(error.value))

    @pytest.mark.parametrize("machine", MACHINES, ids=repr)
    @pytest.mark.parametrize("kernel", KERNELS[:4], ids=repr)
    def test_classes_that_overlap_are_said_to(self, machine, kernel):
        X, _, _ = noisy(200)
        if isinstance(kernel, st.RBF):  # it separates any rows that differ
            X[1:20:2] = X[:20:2]
        with pytest.raises(ValueError, match=r"not separable|classes overlap"):
            copy.copy(machine).set_params(kernel=kernel).fit(X, np.arange(200) % 2)
