"""Small inputs take little memory, and those past a limit are refused at once."""

import functools
import io
import operator
import pickle
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse

import svmtoolbox as st

pytestmark = pytest.mark.slow

SVM = st.SupportVectorMachine
X, Y = st.datasets.moons(60)


@contextmanager
def within(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()


def blobs(classes, rows):
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    return 3 * random.normal(size=(classes, 5))[y] + 0.3 * random.normal(size=(rows, 5)), y


class TestManyClasses:
    @pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest"])
    def test_too_many_for_the_memory(self, scheme):
        data, svm = (
            blobs(1000, 100_000),
            SVM(multiclass=scheme, trainer=st.Automatic(memory_mb=256)),
        )
        for fitter in svm, st.GridSearch(svm, {"C": [1]}):
            with within(64), pytest.raises(ValueError, match=r"1000 classes.*memory_mb=1\d{4}\b"):
                fitter.fit(*data)

    def test_the_memory_that_the_message_names_is_enough(self):
        data, svm = blobs(100, 6000), SVM(trainer=st.Automatic(memory_mb=64))
        with pytest.raises(ValueError, match=r"memory_mb=78\)"):
            svm.fit(*data)
        svm.set_params(trainer__memory_mb=78).fit(*data)
        with within(2 * 78):  # the machines, and the trainer's own work
            svm.fit(*data)

    def test_a_summary_does_not_make_each_binary_machine(self):
        svm = SVM().fit(*blobs(150, 750))
        with within(3):
            summary = svm.summary()
        bounded = np.unique(np.concatenate([each.J for each in svm.machines.values()]))
        assert f" {len(bounded)}\n" in summary.partition("|J|")[2][:30]
        assert f"{svm.solution.objective:.7g}" in summary


class TestTheLargestFeatureIndex:
    def wide(self, rows):
        entries = rows.ravel(), np.tile([0, 2**31 - 2], 60), 2 * np.arange(61)
        return sparse.csr_array(entries, (60, 2**31 - 1))

    @pytest.mark.parametrize("scale", [False, True, "spread"])
    def test_weights(self, scale):
        settings = {"kernel": st.Linear(), "scale": scale, "trainer": st.Automatic(tol=1e-9)}
        rows, narrow = self.wide(X), SVM(**settings).fit(X, Y)
        svm = SVM(**settings).fit(rows, Y)
        with within(16):
            w, coef, small = svm.w, svm.coef_, svm.strip()
            small.save(file := io.BytesIO())
            f = st.load(io.BytesIO(file.getvalue())).decision_function(rows)
        assert w.indices.tolist() == coef.indices.tolist() == [0, 2**31 - 2]
        np.testing.assert_allclose(w.data, narrow.w, atol=1e-6)
        np.testing.assert_allclose(svm.intercept_, narrow.intercept_, atol=1e-6)
        np.testing.assert_allclose(f, narrow.decision_function(X), atol=1e-6)

    def test_gaps(self):
        rows = np.where(np.arange(120).reshape(60, 2) % 7, X, np.nan)
        expected = SVM(trainer=st.Automatic(tol=1e-9)).fit(rows, Y).decision_function(rows)
        SVM().fit(self.wide(rows), Y)
        with within(16):
            svm = SVM(trainer=st.Automatic(tol=1e-9)).fit(self.wide(rows), Y)
            np.testing.assert_allclose(svm.decision_function(self.wide(rows)), expected, atol=1e-6)

    def test_what_needs_an_entry_for_each_is_refused(self):
        svm = SVM().fit(self.wide(X), Y)
        for ask in (
            lambda: st.to_onnx(svm),
            lambda: svm.preparation,
            lambda: svm.encoded_names_,
            lambda: st.write_libsvm_model("svm.model", svm, range_file="svm.range"),
            lambda: SVM(categorical=[0]).fit(self.wide(X), Y),
        ):
            with within(16), pytest.raises((ValueError, AttributeError), match="4,194,304"):
                ask()


@pytest.mark.parametrize(
    "grid", [{"C": range(1, 1000), "kernel__gamma": range(1, 1000)}, [{"C": 1}] * 100_001]
)
def test_a_grid_with_too_many_points(grid):
    with within(32), pytest.raises(ValueError, match="limit of 100,000 points"):
        st.GridSearch(SVM(), grid).fit(X, Y)


@pytest.mark.parametrize(("join", "gamma"), [(operator.add, 1), (operator.mul, 0.003)])
def test_hundreds_of_kernels(join, gamma):
    terms = [st.RBF(gamma=gamma * (1 + k / 400)) for k in range(400)]
    kernel = functools.reduce(join, terms)
    K = functools.reduce(join, (term(X, X) for term in terms))
    svm = SVM(kernel=kernel).fit(X, Y)
    svm.save("svm.npz")
    for each in st.load("svm.npz"), pickle.loads(pickle.dumps(svm)):
        np.testing.assert_allclose(
            each.decision_function(X), K @ (svm.alpha * Y) - svm.b, atol=1e-8
        )


def test_kernels_that_are_nested_too_deep():
    with pytest.raises(ValueError, match="64 deep"):
        functools.reduce(lambda kernel, _: 0.5 * kernel + st.Linear(), range(300), st.RBF())
