"""A user's kernel has all that the built-in ones have."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import svmtoolbox as st

SVM = st.SupportVectorMachine
X, Y = st.datasets.moons(600, noise=0.3)
pytestmark = pytest.mark.filterwarnings("ignore:The best point is on")


class Counted(st.Kernel):
    values = 0

    def __init__(self, width=1.0):
        self.width = width

    def __call__(self, A, B):
        Counted.values += len(A) * len(B)
        return np.exp(-cdist(A, B, "sqeuclidean") / self.width)


GRID = {"C": [0.1, 1, 10, 100, 1000]}
JOBS = {
    "leave-one-out": (2, lambda m: st.LeaveOneOut().estimate(m.fit(X, Y))),
    "folds": (2, lambda m: st.CrossValidation(folds=20).estimate(m.fit(X, Y))),
    "grid": (1, lambda m: st.GridSearch(m, GRID).fit(X, Y)),
    "grid-by-span": (1, lambda m: st.GridSearch(m, GRID, criterion=st.SpanRule()).fit(X, Y)),
    "adaptive": (1, lambda m: st.AdaptiveSearch(m).fit(X, Y)),
    "two-widths": (
        2,
        lambda m: st.GridSearch(
            m, GRID | {"kernel__width": [1.0, 2.0], "loss": ["hinge", "squared_hinge"]}
        ).fit(X, Y),
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_each_matrix_is_computed_about_once(job):
    Counted.values, (matrices, run) = 0, JOBS[job]
    run(SVM(kernel=Counted()))
    assert Counted.values <= matrices * 1.5 * len(X) ** 2


def test_the_results_are_the_same_where_the_matrix_does_not_fit():
    small, large = (
        st.GridSearch(
            SVM(kernel=Counted(), trainer=st.Automatic(tol=1e-7, memory_mb=mb)), {"C": [1, 10]}
        ).fit(X, Y)
        for mb in (1, 1024)
    )
    np.testing.assert_allclose(small.errors, large.errors)


class Gaussian(st.Kernel):
    traits = st.KernelTraits(is_definite=True, is_thread_safe=True, rows="numbers")

    def compiled_form(self):
        return st.Form.exponential(0.7)


def test_the_same_form_gives_the_built_in_kernels_bits():
    own, built_in = (SVM(kernel=kernel).fit(X, Y) for kernel in (Gaussian(), st.RBF(gamma=0.7)))
    assert np.array_equal(own.alpha, built_in.alpha)
    assert own.solution.kernel_evaluations == built_in.solution.kernel_evaluations


@pytest.mark.parametrize("takes_sparse", [True, False])
def test_sparse_rows_stay_sparse_if_it_says_so(takes_sparse):
    seen = set()

    class Dot(st.Kernel):
        traits = st.KernelTraits(takes_sparse=takes_sparse)

        def __call__(self, A, B):
            seen.update(map(sparse.issparse, (A, B)))
            return A @ B.T

    own, built_in = (
        SVM(kernel=k, C=1, trainer=st.ActiveSet(tol=1e-9)).fit(sparse.csr_array(X), Y)
        for k in (Dot(), st.Linear())
    )
    assert seen == {takes_sparse}
    np.testing.assert_allclose(own.decision_function(X), built_in.decision_function(X), atol=1e-6)


def test_rows_are_prepared_once():
    lengths = []

    class SharedWords(st.Kernel):
        def compiled_form(self):
            return st.Form.blocks(lambda A, B: [[len(a & b) for b in B] for a in A], self.words)

        def words(self, texts):
            lengths.append(len(texts))
            return [set(text.split()) for text in texts]

    texts, y = ["good film", "bad film", "good plot", "bad plot"] * 5, [1, 0] * 10
    search = st.GridSearch(SVM(kernel=SharedWords()), GRID).fit(texts, y)
    assert lengths == [20, 6, 20]  # it is first checked on two samples
    assert search.predict(["good", "bad"]).tolist() == [1, 0]


def test_a_feature_map_opens_newtons_method():
    def phi(A):
        return np.hstack([A, A**3])

    class Cubes(st.Kernel):
        def compiled_form(self):
            return st.Form.features(phi, 4)

    own = SVM(kernel=Cubes(), C=1, trainer=st.Newton(tol=1e-8)).fit(X, Y)
    linear = SVM(kernel=st.Linear(), C=1, trainer=st.ActiveSet(tol=1e-8)).fit(phi(X), Y)
    np.testing.assert_allclose(
        own.decision_function(X), linear.decision_function(phi(X)), atol=1e-5
    )
    assert not hasattr(own, "w")


class Open(Counted):
    def __init__(self, width=None):
        self.width = width

    def set_defaults(self, rows):
        if self.width is None:
            self.width = float(np.average(np.square(rows.X).sum(axis=1), weights=rows.weights))


class SaysItIsOpen(Open):
    @property
    def traits(self):
        return st.KernelTraits(width="width", has_open_width=self.width is None)


def test_each_fold_takes_a_default_from_its_own_rows():
    rows, machine = np.arange(len(X)), SVM(kernel=SaysItIsOpen(), trainer=st.ActiveSet(tol=1e-8))
    train, test = rows[X[:, 0] < 1], rows[X[:, 0] >= 1]
    by_hand = machine.fit(X[train], Y[train]).decision_function(X[test])
    assert machine.kernel_.width == pytest.approx(np.square(X[train]).sum(axis=1).mean())
    folds = st.CrossValidation(folds=[(train, test)], loss="hinge")
    assert folds.estimate(machine.fit(X, Y)) == pytest.approx(
        np.maximum(1 - np.where(Y[test] > 0, 1, -1) * by_hand, 0).mean(), rel=1e-5
    )
    assert "kernel__width" in st.AdaptiveSearch(machine).fit(X[:90], Y[:90]).best_params
    with pytest.raises(TypeError, match="has_open_width"):
        SVM(kernel=Open()).fit(X, Y)


@pytest.mark.parametrize(
    "part", [st.RBF(), st.Matern(), st.ChiSquare(), st.OnColumns(st.Linear(), 0)]
)
def test_a_part_that_was_left_open_is_refused(part):
    class Twice(st.Kernel):
        def compiled_form(self):
            return st.Form.sum((2, part))

    with pytest.raises(ValueError, match="call their set_defaults"):
        SVM(kernel=Twice()).fit(np.abs(X), Y)


def test_folds_with_widths_of_their_own_keep_their_values_too():
    Counted.values = 0
    st.AdaptiveSearch(SVM(kernel=Counted() + st.RBF())).fit(X, Y)
    assert Counted.values < 6 * 1.3 * len(X) ** 2


def test_a_subclass_with_its_own_formula_inherits_no_promise():
    class Shifted(st.Tanimoto):
        def __call__(self, A, B):
            return super().__call__(A, B) - 2

    assert not Shifted().traits.is_similarity
    assert st.Gram(Shifted(), [[1, 0], [1, 1]]).block([0], [0, 1]).tolist() == [[-1, -1.5]]


def _root(u, v):
    return np.sqrt(u[0]) * np.sqrt(v[0]) + u[1] * v[1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "kernel", [st.CompiledKernel(_root), st.FunctionKernel(lambda A, B: _root(A.T[..., None], B.T))]
)
def test_a_nan_names_its_row(kernel):
    rows = np.abs(X)
    machine = SVM(kernel=kernel, trainer=st.Automatic(memory_mb=0.05)).fit(rows[:40], Y[:40])
    rows[433, 0] = -1
    for call in machine.predict, lambda rows: machine.fit(rows, Y):
        with pytest.raises(ValueError, match="NaN or infinity for row 433 of X"):
            call(rows)


def test_an_asymmetric_kernel_is_called_that():
    lopsided = st.FunctionKernel(lambda A, B: A @ B.T + A[:, :1])
    for kernel in lopsided, lopsided + st.RBF(), st.Nystroem(lopsided):
        with pytest.raises(ValueError, match=r"not symmetric: it gives .* for rows \d+ and \d+"):
            SVM(kernel=kernel).fit(X, Y)


class MedianInside(st.Kernel):
    def __call__(self, A, B):
        D = cdist(A, B)
        return np.exp(-D / np.median(D))


def test_a_value_may_not_depend_on_the_other_rows():
    with pytest.raises(ValueError, match="must depend on its two rows alone"):
        SVM(kernel=MedianInside()).fit(X, Y)


class Twice(st.Kernel):
    traits = st.KernelTraits(is_definite=True)

    def __init__(self, power):
        self.power = power

    def __call__(self, A, B):
        return 1 / (1 + cdist(A, B, "sqeuclidean"))

    def compiled_form(self):
        return st.Form.of_distance(lambda D: 1 / (1 + D**self.power))


@pytest.mark.parametrize("wrap", [lambda kernel: kernel, st.Nystroem])
def test_a_plain_formula_and_a_compiled_one_must_agree(wrap):
    assert SVM(kernel=wrap(Twice(1))).fit(X, Y).solution.converged
    with pytest.raises(ValueError, match=r"__call__ gives .* but its compiled_form"):
        SVM(kernel=wrap(Twice(2))).fit(X, Y)


@pytest.mark.parametrize(
    ("traits", "cause"),
    [(lambda self: st.KernelTraits(), "@property"), (st.KernelTraits(rows="numeric"), "numbers")],
)
def test_traits_that_are_misstated_are_called_that(traits, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        SVM(kernel=type("Own", (Counted,), {"traits": traits})()).fit(X, Y)
