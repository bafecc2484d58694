"""The kernels for fingerprints, histograms, sequences and mixed tables, and a compiled one."""

import io
import math
import pickle

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from problems import EVERY_FORMULATION, interior_point
from scipy import sparse
from scipy.spatial.distance import cdist
from shared import values
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import chi2_kernel, cosine_similarity, rbf_kernel

import svmtoolbox as st

SVM = st.SupportVectorMachine


def min_max(A, B):
    low, high = (f(A[:, None], B[None]).sum(axis=2) for f in (np.minimum, np.maximum))
    return np.where(high > 0, low / np.maximum(high, 1e-300), 1.0)


def cosines_of_counts(A, B, k=2):
    counts = CountVectorizer(analyzer=lambda s: [s[i : i + k] for i in range(len(s) - k + 1)])
    counts.fit([*A, *B, "x" * k])
    return cosine_similarity(counts.transform(A), counts.transform(B))


def gaussian(u, v):
    return math.exp(-0.1 * np.sum((u - v) ** 2))


#: Each kernel, and an independent formula for it.
KERNELS = {
    "tanimoto": (st.Tanimoto(), min_max),
    "chi-square": (st.ChiSquare(0.2), lambda A, B: chi2_kernel(A, B, gamma=0.2)),
    **{f"matern-{nu}": (st.Matern(nu, 3.0), Matern(3.0, nu=nu)) for nu in (0.5, 1.5, 2.5)},
    "on-columns": (
        st.OnColumns(st.RBF(gamma=0.1), [0, 1]) * st.OnColumns(st.Tanimoto(), [2, 3, 4])
        + st.OnColumns(st.Linear(), -1),
        lambda A, B: (
            rbf_kernel(A[:, :2], B[:, :2], 0.1) * min_max(A[:, 2:5], B[:, 2:5])
            + np.outer(A[:, -1], B[:, -1])
        ),
    ),
    "compiled": (st.CompiledKernel(gaussian), lambda A, B: rbf_kernel(A, B, 0.1)),
    "spectrum": (st.Spectrum(2), cosines_of_counts),
}
SIX = [name for name in KERNELS if name not in ("matern-0.5", "matern-2.5")]
ON_NUMBERS = [name for name in KERNELS if name != "spectrum"]


def rows(name, n=40, seed=0):
    """Counts or strings, of two overlapping classes."""
    random, y = np.random.default_rng(seed), np.arange(n) % 2 * 2 - 1
    if name == "spectrum":
        shares = {-1: [0.4, 0.3, 0.2, 0.1], 1: [0.1, 0.2, 0.3, 0.4]}
        return np.array(
            ["".join(random.choice(list("ACGT"), 14, p=shares[c])) for c in y], object
        ), y
    return 1.0 * random.poisson(3 + np.outer(y, [1.5, -1, 1, 0, -1.5, 0])), y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ON_NUMBERS)
@settings(max_examples=10)
@given(seed=some.integers(0, 10**6), density=some.sampled_from([0.05, 0.5, 1]))
def test_the_values_are_those_of_an_independent_formula(name, form, seed, density):
    random, (kernel, formula) = np.random.default_rng(seed), KERNELS[name]
    A = random.uniform(0, 3, (45, 12)) * (random.random((45, 12)) < density)
    A[0], A[1] = 0, A[2]
    np.testing.assert_allclose(kernel(form(A[:9]), form(A)), formula(A[:9], A), atol=1e-13)


@given(some.lists(some.text("ab é\0😀", max_size=9), min_size=1, max_size=6), some.integers(1, 4))
def test_the_spectrum_is_the_cosine_of_the_counts(texts, k):
    expected = cosines_of_counts(texts[:3], texts, k)
    np.testing.assert_allclose(st.Spectrum(k)(texts[:3], texts), expected, atol=1e-14)


def test_tanimoto_on_wide_fingerprints_is_one_minus_jaccard():
    bits = np.random.default_rng(0).random((30, 300)) < 0.1
    wide = sparse.csr_array(bits * 1.0)
    wide = sparse.csr_array((wide.data, wide.indices * 10**6, wide.indptr), (30, 300 * 10**6))
    np.testing.assert_allclose(st.Tanimoto()(wide, wide[:7]), 1 - cdist(bits, bits[:7], "jaccard"))


@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
@pytest.mark.parametrize("name", SIX)
def test_every_machine_reaches_the_optimum(name, formulation):
    (kernel, formula), (X, y), W = KERNELS[name], rows(name), np.linspace(0.5, 2, 40)
    y = y + np.sin(np.arange(40)) if "regression" in formulation else y
    machine = EVERY_FORMULATION[formulation](kernel=kernel, trainer=st.Automatic(tol=1e-8))
    objective = interior_point(machine.fit(X, y, W), formula(X, X), y, W)[2]
    assert machine.solution.objective == pytest.approx(objective, rel=1e-5, abs=1e-7)


ESTIMATES = [st.CrossValidation, st.LeaveOneOut, st.SpanRule, st.SpanBound, st.RadiusMargin]
ESTIMATES += [st.XiAlpha, st.JaakkolaHaussler, st.SupportVectorCount]


@pytest.mark.parametrize("name", SIX)
def test_every_estimate_is_as_on_the_matrix(name):
    (kernel, formula), (X, y), exact = KERNELS[name], rows(name), st.ActiveSet(tol=1e-9)
    own = SVM(kernel=kernel, C=2, trainer=exact).fit(X, y)
    given = SVM(kernel=st.Precomputed(), C=2, trainer=exact).fit(formula(X, X), y)
    for kind in ESTIMATES:
        if kind is st.XiAlpha and kernel.traits.is_similarity:  # it then takes Rd^2 to be 1
            assert kind().estimate(own) >= kind().estimate(given)
        else:
            assert kind().estimate(own) == pytest.approx(kind().estimate(given), rel=1e-4), kind


OPEN = {"chi-square": st.ChiSquare(), "matern-1.5": st.Matern()}
OPEN |= {"on-columns": st.OnColumns(st.Matern(), [0, 4]) + st.OnColumns(st.ChiSquare(), [1, 2])}


@pytest.mark.filterwarnings("ignore:The best point is on", "ignore:RadiusMargin.. is not a bound")
@pytest.mark.parametrize("name", SIX)
def test_every_search_finds_a_good_machine(name):
    kernel, (X, y), test = OPEN.get(name, KERNELS[name][0]), rows(name, 80), rows(name, 200, 1)
    machine, width = SVM(kernel=kernel), kernel.traits.width
    names = ["C", *([f"kernel__{width}"] if width else [])]
    smooth = st.GradientSearch(SVM(kernel=kernel, loss="squared_hinge"), names)
    for search in st.GridSearch(machine), st.AdaptiveSearch(machine), smooth:
        assert set(names) <= set(search.fit(X, y).best_params)
        assert search.score(*test) > 0.8


@pytest.mark.parametrize("name", SIX)
def test_nystroem_with_every_row_as_a_landmark_is_exact(name):
    kernel, (X, y), exact = KERNELS[name][0], rows(name), st.Automatic(tol=1e-8)
    whole, approximate = (
        SVM(kernel=k, C=1, trainer=exact).fit(X, y) for k in (kernel, st.Nystroem(kernel))
    )
    np.testing.assert_allclose(values(approximate, X), values(whole, X), atol=1e-4)


def reloaded(machine):
    machine.save(file := io.BytesIO())
    file.seek(0)
    return st.load(file)


@pytest.mark.parametrize("wrap", [lambda kernel: kernel, lambda kernel: st.Nystroem(kernel, 9)])
@pytest.mark.parametrize("name", SIX)
def test_a_machine_is_stored_whole(name, wrap):
    (X, y), new = rows(name), rows(name, 9, 1)[0]
    machine = SVM(kernel=wrap(OPEN.get(name, KERNELS[name][0]))).fit(X, y)
    assert np.array_equal(values(pickle.loads(pickle.dumps(machine)), new), values(machine, new))
    if name == "compiled":
        with pytest.raises(ValueError, match="pickle"):
            reloaded(machine)
        return
    for each in machine, machine.strip(), machine.strip(5):
        assert np.array_equal(values(reloaded(each), new), values(each, new))
    np.testing.assert_allclose(
        *(values(m.add(X[:3], y[:3]), new) for m in (reloaded(machine), machine))
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", OPEN)
def test_an_open_width_counts_weights_as_copies_and_gives_f(name, form):
    (X, y), W, exact = rows(name), np.arange(40) // 2 % 4, st.Automatic(tol=1e-9)
    X = X * [1e3, 1, 1, 1, 1e-2, 1]
    weighted = SVM(kernel=OPEN[name], trainer=exact).fit(form(X), y, W)
    copied = SVM(kernel=OPEN[name], trainer=exact).fit(X.repeat(W, axis=0), y.repeat(W))
    np.testing.assert_allclose(values(weighted, X), values(copied, X), atol=1e-6)
    f = weighted.kernel_(X, X) @ (weighted.alpha * y) - weighted.b
    np.testing.assert_allclose(values(weighted, X), f, atol=1e-9)


def test_chi_squares_default_is_from_the_distance_to_the_mean_row():
    X, y = rows("chi-square")
    distances = -np.log(chi2_kernel(X, X.mean(axis=0, keepdims=True)))
    assert SVM(kernel=st.ChiSquare()).fit(X, y).kernel_.gamma == pytest.approx(1 / distances.mean())


@pytest.mark.parametrize("kernel", [st.Tanimoto(), st.ChiSquare()])
def test_a_negative_count_is_refused_by_its_row(kernel):
    X, y = rows("counts")
    machine = SVM(kernel=kernel).fit(X, y)
    with pytest.raises(ValueError, match="leave scale out"):
        SVM(kernel=kernel, scale=True).fit(X, y)
    X[17, 2] = -1
    for call in lambda: machine.predict(X), lambda: machine.fit(X, y):
        with pytest.raises(ValueError, match="row 17 of X has a negative"):
            call()


FORMS = {
    "list": list,
    "series": pd.Series,
    "table": lambda texts: pd.DataFrame({"dna": texts}),
}


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("later", FORMS)
@pytest.mark.parametrize("at_fit", FORMS)
def test_strings_are_the_same_in_any_form(at_fit, later, count):
    X, y = rows("spectrum")
    machine = SVM(kernel=st.Spectrum(2)).fit(FORMS[at_fit](X), y)
    f = cosines_of_counts(X[:count], X) @ (machine.alpha * y) - machine.b
    np.testing.assert_allclose(values(machine, FORMS[later](X[:count])), f, atol=1e-12)
    with pytest.raises(ValueError, match="olumn"):
        machine.predict(pd.DataFrame({"a": X, "b": X}))


@pytest.mark.parametrize("view", ["slice", "surface"])
@pytest.mark.parametrize("kernel", [st.Tanimoto(), st.ChiSquare()])
def test_counts_near_zero_are_drawn(kernel, view):
    X, y = st.datasets.iris()
    for rows_drawn in slice(None), slice(100):
        machine = SVM(kernel=kernel).fit(X[rows_drawn, 2:], y[rows_drawn])
        assert machine.plot(view=view, resolution=20).get_ylim()[0] < X[:, 3].min()


class TestOnColumns:
    X, Y = rows("counts", 60)
    TABLE = pd.DataFrame(X[:, :3], columns=["a", "b", "c"]).assign(town=list("xyz") * 20)
    TABLE = TABLE[["town", "a", "b", "c"]]

    @pytest.mark.parametrize("columns", [["c", "town"], [3, 0]])
    def test_columns_are_the_callers(self, columns):
        chosen = SVM(kernel=st.OnColumns(st.RBF(gamma=0.2), columns)).fit(self.TABLE, self.Y)
        alone = SVM(kernel=st.RBF(gamma=0.2)).fit(self.TABLE[["c", "town"]], self.Y)
        expected = values(alone, self.TABLE[["c", "town"]])
        again = SVM(kernel=chosen.kernel_).fit(self.TABLE, self.Y)
        for machine in chosen, reloaded(chosen), again:
            np.testing.assert_allclose(
                values(machine, self.TABLE.iloc[:, ::-1]), expected, atol=1e-6
            )

    def test_text_beside_numbers_in_any_units(self):
        kernel = st.OnColumns(st.Spectrum(2), "dna") + st.OnColumns(st.RBF(), ["a", "b"])
        table = self.TABLE.assign(dna=rows("spectrum", 60)[0])
        other = table.assign(a=table["a"] * 1e4, b=table["b"] / 1e3)
        one, two = (
            SVM(kernel=kernel).fit(each, self.Y)
            for each in (other, other.assign(a=other["a"] * 50))
        )
        np.testing.assert_allclose(
            values(one, other), values(two, other.assign(a=other["a"] * 50)), atol=1e-6
        )
        z = (table[["a", "b"]] / table[["a", "b"]].std(ddof=0)).to_numpy()
        K = cosines_of_counts(table["dna"], table["dna"]) + rbf_kernel(z, gamma=0.5)
        np.testing.assert_allclose(
            values(reloaded(one), other), K @ (one.alpha * self.Y) - one.b, atol=1e-9
        )

    def test_one_row_of_a_table_with_text_and_a_gap_in_it(self):
        kernel = st.OnColumns(st.Spectrum(1), "town") + st.OnColumns(st.RBF(), ["b", "c"])
        machine, row = SVM(kernel=kernel).fit(self.TABLE, self.Y), self.TABLE.iloc[0]
        for form in row, row.to_dict(), [row[::-1].to_dict()]:
            assert values(machine, form) == pytest.approx(values(machine, self.TABLE)[:1])
        with pytest.raises(ValueError, match=r"NaN .* in row 0, column 3"):
            machine.fit(self.TABLE.assign(c=np.nan), self.Y)

    @pytest.mark.parametrize(
        ("columns", "cause"), [("d", "no column 'd'"), (["a", 1], "twice"), ([], "list some")]
    )
    def test_bad_columns_are_named(self, columns, cause):
        with pytest.raises(ValueError, match=cause):
            SVM(kernel=st.OnColumns(st.RBF(), columns)).fit(self.TABLE, self.Y)


class TestCompiled:
    def test_a_number_from_outside_is_read_at_each_fit(self):
        scale = 1.0
        kernel = st.CompiledKernel(lambda u, v: scale * np.sum(u * v))
        assert kernel([[2.0]], [[3.0]]) == 6
        scale = 2.0
        assert kernel([[2.0]], [[3.0]]) == 12

    def test_a_helper_that_is_defined_anew_is_compiled_anew(self):
        kernel = st.CompiledKernel(lambda u, v: helper(u[0] * v[0]))
        for power in 1, 2:
            helper = numba.njit(lambda x, power=power: x**power)
            assert kernel([[2.0]], [[3.0]]) == 6**power

    def test_exp_is_as_accurate_as_the_librarys(self):
        x = np.append(np.linspace(-700, 709.7, 5001), [-1e9, 0, 1e-20])[:, None]
        kernel = st.CompiledKernel(lambda u, v: math.exp(u[0] + v[0]))
        np.testing.assert_allclose(kernel(x, [[0.0]]), np.exp(x), rtol=5e-16)

    def test_stored_values_and_threads_change_no_bit(self):
        X, y = st.datasets.moons(900, noise=0.3)
        gram = st.Gram(KERNELS["compiled"][0], X)
        storing, each = st.Gram.of(gram.space, gram.X, cache_mb=2), np.arange(900)
        expected = gram.product(each, each[::2], y[::2] * X[::2, 0])
        for threads in 1, 2, 1, 2, 1:
            assert np.array_equal(
                storing.view(threads).product(each, each[::2], y[::2] * X[::2, 0]), expected
            )
        assert storing.block([0], each).size > storing.evaluations  # by now it has stored that row

    def test_numbas_own_threads_are_never_started(self):
        KERNELS["compiled"][0]([[1.0, 2.0]], [[3.0, 4.0]])
        with pytest.raises(ValueError, match="not initialized"):
            numba.threading_layer()

    def test_what_numba_cannot_do_or_would_not_see_is_refused(self):
        with pytest.raises(TypeError, match="use FunctionKernel"):
            st.CompiledKernel(lambda u, v: cdist([u], [v])[0, 0])([[1.0]], [[1.0]])
        with pytest.raises(IndexError):
            st.CompiledKernel(lambda u, v: u[5] * v[5])([[1.0]], [[1.0]])
