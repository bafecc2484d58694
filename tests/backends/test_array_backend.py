"""Fits and predictions in an array library, against a QP solver and exact arithmetic.

array-api-strict, on a device other than its default, refuses any stray transfer. PyTorch and CuPy
run too where they are installed, on a GPU if there is one. `make thorough` installs PyTorch.
"""

import copy
import pickle
import subprocess
import sys
import tracemalloc
from decimal import localcontext
from importlib.util import find_spec
from types import SimpleNamespace

import array_api_strict as strict
import joblib
import numpy as np
import pytest
from audit import _kernel, exact, exact_violation
from hypothesis import given, settings
from hypothesis import strategies as draws
from problems import EVERY_FORMULATION, KERNELS, interior_point, kkt_violation, sample
from scipy import sparse
from sklearn.base import clone

import svmtoolbox as st
from svmtoolbox.gram import _shard
from svmtoolbox.gram._precision import CHECKED_SIGMAS, product_error
from svmtoolbox.gram._space import FeatureSpace
from svmtoolbox.solver import _window

STRICT = st.ArrayBackend(strict, strict.Device("device1"))
BACKENDS = {"strict": STRICT}
if find_spec("torch"):
    import torch

    torch.set_float32_matmul_precision("medium")  # TF32 or worse, which must change nothing
    BACKENDS["torch"] = st.ArrayBackend(torch, "cuda" if torch.cuda.is_available() else "cpu")
if find_spec("cupy"):
    import cupy

    BACKENDS["cupy"] = st.ArrayBackend(cupy, 0)

BUILT_IN = {name: pair for name, pair in KERNELS.items() if name not in ("function", "subclass")}
X, Y = st.datasets.moons(1500, noise=0.3)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return BACKENDS[request.param]


@pytest.fixture
def narrow(monkeypatch):
    """Windows so small that a small problem needs many."""
    monkeypatch.setattr(_window, "_LEAST_FRESH", 8)
    monkeypatch.setattr(_window, "_MOST_FRESH", 16)


@pytest.fixture
def crossings(monkeypatch):
    """The size of each array that is sent to the device, or fetched from it."""
    sizes = []
    for name in "send", "fetch":

        def counted(self, values, plain=getattr(_shard.Arrays, name)):  # noqa: B008
            sizes.append(values.size)
            return plain(self, values)

        monkeypatch.setattr(_shard.Arrays, name, counted)
    return sizes


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("trainer", [st.Chunking, st.Automatic])
@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_every_formulation_reaches_the_optimum(backend, formulation, trainer):
    (kernel, formula), (X, y, W) = KERNELS["rbf"], sample(formulation, n=120)
    settings = {"kernel": kernel, "trainer": trainer(tol=1e-7, backend=backend)}
    machine = EVERY_FORMULATION[formulation](**settings).fit(X, y, W)
    coefficients, b, objective = interior_point(machine, K := formula(X, X), y, W)
    assert machine.solution.objective == pytest.approx(objective, rel=1e-7)
    assert kkt_violation(machine, K, y, W) < 1e-6
    if formulation != "ball":
        f = getattr(machine, "decision_function", machine.predict)(X)
        np.testing.assert_allclose(f, K @ coefficients - b, atol=1e-4)


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_kernel_in_float32_and_float64(backend, name):
    (kernel, formula), (X, y, W) = BUILT_IN[name], sample("hinge", n=600)
    svm = st.SupportVectorMachine(kernel=kernel, trainer=st.Automatic(backend=backend))
    K = formula(X, X)
    assert kkt_violation(svm.fit(X, y, W), K, y, W) < 1.5e-3
    f = K @ (svm.alpha * y) - svm.b
    np.testing.assert_allclose(svm.decision_function(X), f, atol=1e-9)
    assert np.array_equal(svm.predict(X), np.sign(f))


def test_the_sigmoid_kernel(backend):
    kernel, trainer = st.Sigmoid(gamma=0.01, coef0=-0.5), st.Chunking(backend=backend)
    with pytest.warns(st.ConvergenceWarning, match="semi-definite"):
        svm = st.SupportVectorMachine(kernel=kernel, trainer=trainer).fit(X, Y)
    K = np.tanh(0.01 * X @ X.T - 0.5)
    assert kkt_violation(svm, K, Y, np.ones(len(Y))) < 1.5e-3
    np.testing.assert_allclose(svm.decision_function(X), K @ (svm.alpha * Y) - svm.b, atol=1e-9)


@pytest.mark.usefixtures("narrow")
def test_a_large_C_hands_over_to_the_active_set_method(backend):
    trainer = st.Automatic(backend=backend)
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=0.5), C=1e5, trainer=trainer).fit(X, Y)
    assert "ActiveSet" in svm.solution.algorithm
    assert kkt_violation(svm, KERNELS["rbf"][1](X, X), Y, np.ones(len(Y))) < 1.5e-3


@pytest.mark.usefixtures("narrow")
def test_the_hard_margin(backend):
    X, y = st.datasets.moons(300, noise=0.05)
    svm = st.SupportVectorMachine(C=np.inf, trainer=st.Automatic(backend=backend)).fit(X, y)
    assert (y * svm.decision_function(X)).min() == pytest.approx(1, abs=2e-3)


NASTY = {
    "offset": lambda X: X + 1e9,
    "clusters far apart": lambda X: X + 300 * (np.arange(len(X)) % 3 == 0)[:, None],
    "clusters very far apart": lambda X: X + 1e7 * (np.arange(len(X)) % 3 == 0)[:, None],
    "wild row": lambda X: np.vstack([X[:-1], [1e12, 0, 0]]),
    "mostly zeros": lambda X: np.hstack([X, np.zeros((len(X), 20))]),
}


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("nasty", NASTY)
@pytest.mark.parametrize("kernel", [st.RBF(gamma=0.7), st.Laplacian(gamma=0.4)], ids=repr)
def test_the_certificate_holds_in_exact_arithmetic(backend, kernel, nasty):
    X, y, W = sample("hinge", n=60)
    X, trainer = NASTY[nasty](X), st.Chunking(tol=1e-11, backend=backend)
    svm = st.SupportVectorMachine(kernel=kernel, C=10, trainer=trainer, scale=False).fit(X, y, W)
    assert exact_violation(svm, X, y, W) <= 1.5e-11


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("kernel", [st.Linear(), st.Polynomial(degree=2, gamma=1e-3)], ids=repr)
@pytest.mark.parametrize("formulation", ["hinge", "hinge-no-bias"])
def test_dot_products_far_from_zero(backend, kernel, formulation):
    X, y, W = sample("hinge", n=60)
    X = X + (1e4 if formulation == "hinge" else 50)
    settings = {"kernel": kernel, "trainer": st.Automatic(backend=backend)}
    svm = EVERY_FORMULATION[formulation](**settings).fit(X, y, W)
    local = EVERY_FORMULATION[formulation](kernel=kernel).fit(X, y, W)
    assert svm.solution.objective == pytest.approx(local.solution.objective, rel=1e-4)
    here = pickle.loads(pickle.dumps(svm))
    np.testing.assert_allclose(svm.decision_function(X), here.decision_function(X), atol=1e-7)


def multiplied(backend, kernel, X, coefficients, float32, memory_mb=1024):
    engine = backend.engine(FeatureSpace.around(kernel, X, np.ones(len(X))), memory_mb * 2**20)
    A, rows = engine.prepare(X), np.arange(len(X))
    sums = engine.multiply(A.remote(), rows, A.remote(), rows, coefficients, float32)
    return sums, engine.float32_error(A, rows)


@pytest.mark.parametrize("apart", [0, 30, 900, 1e5])
def test_distances_lose_no_digits_to_cancellation(backend, apart):
    X = np.random.default_rng(0).normal(size=(40, 5)) / 3
    X[::2, 0] += apart
    with localcontext(prec=60):
        K = _kernel(st.RBF(gamma=1.0), exact(X), exact(X)).astype(float)
    values = multiplied(backend, st.RBF(gamma=1.0), X, np.eye(40), False)[0]
    assert np.abs(values - K).max() < 5e-16


@pytest.mark.parametrize("features", [1, 7, 17, 130, 800])
@pytest.mark.parametrize("kind", [st.RBF, st.Laplacian, st.Polynomial, st.Sigmoid])
def test_products_are_within_their_stated_error(backend, kind, features):
    random = np.random.default_rng(features)
    X, c = random.normal(size=(301, features)) + 5 * (features == 7), random.normal(size=(2, 301))
    kernel = kind(gamma=0.5 / features)
    expected = kernel(X, X) @ c.T
    rough, error = multiplied(backend, kernel, X, c, True)
    assert np.abs(rough - expected).max() < CHECKED_SIGMAS / 2 * product_error(error, c[0])
    fine = multiplied(backend, kernel, X, c, False, memory_mb=1 + features / 16)[0]
    np.testing.assert_allclose(fine, expected, atol=1e-13 * np.abs(expected).max())


@pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest", "dag"])
def test_many_classes_and_probabilities(backend, scheme):
    X, y = st.datasets.gaussian_mixture(1200, classes=4)
    svm = st.SupportVectorMachine(multiclass=scheme, scale=True, probability=scheme != "dag")
    local, served = svm.fit(X, y), clone(svm).set_params(trainer__backend=backend).fit(X, y)
    assert served.solution.objective == pytest.approx(local.solution.objective, rel=1e-5)
    assert np.mean(served.predict(X) == local.predict(X)) > 0.995
    here = pickle.loads(pickle.dumps(served))
    np.testing.assert_allclose(served.decision_function(X), here.decision_function(X), atol=1e-8)


def test_adding_removing_and_searching(backend):
    K, W = KERNELS["rbf"][1](X, X), np.ones(len(Y))
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=0.5), trainer=st.Automatic(backend=backend))
    svm.fit(X[:1000], Y[:1000]).add(X[1000:], Y[1000:]).remove(np.arange(100))
    assert kkt_violation(svm, K[100:, 100:], Y[100:], W[100:]) < 1.5e-3
    grid = {"C": [1e-3, 1, 1e-4]}
    local = st.GridSearch(st.SupportVectorMachine(kernel=st.RBF(gamma=0.5)), grid)
    with pytest.warns(UserWarning, match="best point"):
        errors = [search.fit(X, Y).errors for search in (st.GridSearch(svm, grid), local)]
    np.testing.assert_allclose(errors[0][1], errors[1][1], atol=2e-3)


def test_fits_repeat_whatever_the_threads(backend):
    X, y = st.datasets.moons(6000, noise=0.3)
    trainers = (st.Automatic(backend=backend, threads=count) for count in (1, 2))
    one, two = (st.SupportVectorMachine(trainer=each).fit(X, y) for each in trainers)
    assert np.array_equal(one.alpha, two.alpha)


def test_a_fit_that_meets_a_limit_reports_the_whole_problems_violation():
    X, y = st.datasets.moons(6000, noise=0.3)
    svm = st.SupportVectorMachine(trainer=st.Chunking(max_iter=300, backend=STRICT))
    with pytest.warns(st.ConvergenceWarning, match="max_iter"):
        svm.fit(X, y)
    g = y - svm.decision_function(X) - svm.b
    np.testing.assert_allclose(svm.solution.gradient, g, atol=1e-4)


def test_only_working_sets_cross(crossings, monkeypatch):
    monkeypatch.setattr(_window, "_LEAST_FRESH", 256)
    X, y = st.datasets.moons(20000, noise=0.25)
    marks = []
    trainer = st.Chunking(backend=STRICT, callback=lambda state: marks.append(len(crossings)))
    st.SupportVectorMachine(trainer=trainer).fit(X, y)
    assert crossings[: marks[0]].count(X.size) == crossings.count(X.size) == 1
    assert len(marks) > 10
    assert len(crossings[marks[0] : marks[-1]]) > 30
    assert max(crossings[marks[0] : marks[-1]]) < 1000


def test_prediction_follows_the_present_trainers_backend(crossings):
    svm = st.SupportVectorMachine().fit(X, Y)
    f = svm.decision_function(X)
    assert crossings == []
    svm.set_params(trainer__backend=STRICT)
    np.testing.assert_allclose(svm.decision_function(X), f, atol=1e-10)
    assert X.size in crossings
    assert "changed since" not in svm.set_params(trainer=None).summary()
    crossings.clear()
    assert np.array_equal(svm.decision_function(X), f)
    assert crossings == []


@pytest.mark.parametrize("name", ["rbf", "laplacian", "sum", "product"])
def test_tiles_respect_memory_mb(name):
    random = np.random.default_rng(0)
    X, c = random.normal(size=(2000, 3)), random.normal(size=(1, 2000))
    multiplied(st.ArrayBackend(np), KERNELS[name][0], X[:20], c[:, :20], False)
    tracemalloc.start()
    sums = multiplied(st.ArrayBackend(np), KERNELS[name][0], X, c, False, memory_mb=4)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20  # the whole matrix takes 31 MiB
    np.testing.assert_allclose(sums, KERNELS[name][1](X, X) @ c.T, atol=1e-9)


def test_a_stored_machine_holds_no_backend_and_a_copy_shares_it(backend):
    svm = st.SupportVectorMachine(trainer=st.Chunking(tol=1e-4, backend=backend)).fit(X, Y)
    f = svm.decision_function(X)
    svm.save("svm.npz")
    for stored in st.load("svm.npz"), pickle.loads(pickle.dumps(svm)):
        assert repr(stored.trainer) == "Chunking(tol=0.0001)"
        np.testing.assert_allclose(stored.decision_function(X), f, atol=1e-10)
    assert b"Backend" not in pickle.dumps(svm)
    assert copy.deepcopy(svm).trainer.backend is clone(svm).trainer.backend is backend


REFUSED = {
    "FunctionKernel": (KERNELS["function"][0], X),
    "Cauchy": (st.RBF() + KERNELS["subclass"][0], X),
    "Nystroem": (st.Nystroem(st.RBF(), rank=8), X),
    "Precomputed": (st.Precomputed(), X @ X.T),
    "sparse": (st.RBF(), sparse.csr_array(X)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_anything_else_is_refused_by_name(name):
    kernel, rows = REFUSED[name]
    svm = st.SupportVectorMachine(kernel=kernel, trainer=st.Automatic(backend=STRICT))
    with pytest.raises(ValueError, match=f"ArrayBackend.*{name}"):
        svm.fit(rows, Y)


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="array API"):
        st.ArrayBackend("cupy")
    with pytest.raises(ValueError, match="'gpu7'"):
        st.ArrayBackend(strict, "gpu7")
    single = {"__array_api_version__": "2024.12", "asarray": lambda x, **_: x.astype("f4")}
    with pytest.raises(ValueError, match="float32"):
        st.ArrayBackend(SimpleNamespace(**single))
    with pytest.raises(TypeError, match=r"ArrayBackend\(namespace\)"):
        st.Automatic(backend=np)
    for kind in st.SMO, st.ActiveSet, st.Newton, st.CoordinateDescent, st.InteriorPoint:
        with pytest.raises(ValueError, match=f"{kind.__name__} cannot.*Automatic and Chunking"):
            kind(backend=STRICT)


def test_a_backend_is_not_silently_lost_on_joblibs_workers():
    svm = st.SupportVectorMachine(trainer=st.Automatic(backend=STRICT))
    with joblib.parallel_config(backend="loky", n_jobs=2):
        with pytest.raises(ValueError, match="not both"):
            st.GridSearch(svm, {"C": [1, 2]}).fit(X, Y)
        with pytest.raises(ValueError, match="not both"):
            st.study_trainers({"moons": (svm, X, Y)}, [svm.trainer])


class Tensor:
    """Like PyTorch's on a device other than the current one, it gives NumPy nothing directly."""

    def __init__(self, values, device, copy):
        self.values = values.copy()

    def __dlpack__(self, **options):
        raise BufferError("Can't export tensors on a different CUDA device index.")

    def cpu(self):
        return SimpleNamespace(numpy=lambda: self.values)


class OldTensor(Tensor):
    """Up to PyTorch 2.8, DLPack cannot be asked for a device."""

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


@pytest.mark.parametrize("name", ["torch", "array_api_compat.torch"])
@pytest.mark.parametrize("kind", [Tensor, OldTensor])
def test_tensors_are_fetched_without_dlpack(kind, name, monkeypatch):
    library = SimpleNamespace(__name__=name, __array_api_version__="2024.12", asarray=kind)
    monkeypatch.setitem(sys.modules, "array_api_compat.torch", library)
    arrays = st.ArrayBackend(library, "cuda:1")._arrays
    fetched = arrays.fetch(tensor := arrays.send(X))
    assert np.array_equal(fetched, X)
    assert not np.shares_memory(fetched, tensor.values)
    library.__name__ = "another"
    with pytest.raises(ValueError, match=r"ArrayBackend\(another.*could not"):
        st.ArrayBackend(library, "cuda:1")


@pytest.mark.skipif("torch" not in BACKENDS, reason="PyTorch is not installed")
@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("name", BUILT_IN)
def test_torch_on_a_device_that_is_not_its_default(name, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__dlpack__", Tensor.__dlpack__)
    (kernel, formula), (X, y, W) = BUILT_IN[name], sample("hinge", n=600)
    with torch.device("meta"):  # a stray tensor there has no values
        trainer = st.Chunking(backend=st.ArrayBackend(torch, "cpu"))
        svm = st.SupportVectorMachine(kernel=kernel, trainer=trainer).fit(X, y, W)
        f = svm.decision_function(X)
    K = formula(X, X)
    assert kkt_violation(svm, K, y, W) < 1.5e-3
    np.testing.assert_allclose(f, K @ (svm.alpha * y) - svm.b, atol=1e-9)


def test_an_absent_package_names_its_extra():
    script = """
import sys, types, svmtoolbox as st
assert not {"distributed", "array_api_compat", "cupy"} & set(sys.modules)
sys.modules["distributed"] = sys.modules["array_api_compat"] = None
for make in lambda: st.DaskBackend(0), lambda: st.ArrayBackend(types.ModuleType("torch")):
    try:
        make()
    except ImportError as error:
        print(error)
"""
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "svmtoolbox[dask]" in shown
    assert "svmtoolbox[gpu]" in shown


@settings(max_examples=40)
@given(draws.integers(0, 10**6), draws.integers(1, 12), draws.integers(1, 5))
def test_a_choice_among_shards_choices_is_the_choice_among_all(seed, each, shards):
    random, arrays, numbers = np.random.default_rng(seed), _shard.Arrays(np), np.arange(80)
    known = numbers, random.integers(-4, 5, 80) / 2, random.integers(-1, 4, 80), random.random(80)
    kept = np.flatnonzero(random.random(80) < 0.1)
    request = _shard.Request(kept, each, random.normal(size=2), seed)

    def chosen(among):
        return among[_shard.choose(arrays, *(a[among] for a in known), request)]

    whole = chosen(numbers)
    parts = np.concatenate([chosen(part) for part in np.array_split(numbers, shards)])
    assert np.array_equal(chosen(parts), whole)
    assert set(kept) <= set(whole)
    for end, sign in enumerate([1, -1, 1, -1]):
        pulls = np.where(known[2] == end, sign * known[1], -np.inf)
        assert pulls[whole].max() == pulls.max()
