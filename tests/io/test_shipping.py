"""Smaller machines, open files, and ONNX models run in onnxruntime."""

import gzip
import io
import pickle

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from problems import EVERY_FORMULATION, KERNELS, sample
from scipy import sparse
from shared import values

import svmtoolbox as st

SVM = st.SupportVectorMachine
X, Y = st.datasets.moons(1500, noise=0.3)
MANY, CLASSES = st.datasets.gaussian_mixture(400, classes=5)
BUILT_IN = {name: k for name, (k, _) in KERNELS.items() if name not in ("function", "subclass")}


def stored(machine):
    machine.save(file := io.BytesIO())
    file.seek(0)
    return st.load(file)


def assert_exported(machine, rows, atol=1e-9):
    model = st.to_onnx(machine)
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    methods = "predict", "decision_function", "predict_proba"
    assert names == [name for name in methods if hasattr(machine, name)]
    for name, output in zip(names, session.run(None, {"X": rows})):
        expected = getattr(machine, name)(rows)
        assert output.shape == expected.shape
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(output, expected, rtol=1e-9, atol=atol)
        else:
            assert output.tolist() == expected.tolist()


class TestOnnx:
    @pytest.mark.parametrize("kernel", BUILT_IN)
    @pytest.mark.parametrize("formulation", ["hinge", "ball"])
    def test_every_kernel(self, formulation, kernel):
        X, y, W = sample(formulation)
        machine = EVERY_FORMULATION[formulation](kernel=BUILT_IN[kernel], scale=True)
        assert_exported(machine.fit(X * 5 + 3, y, W), X * 4 + 3)

    @pytest.mark.parametrize("formulation", EVERY_FORMULATION)
    def test_every_machine_with_gaps(self, formulation):
        (X, y, W), machine = sample(formulation), EVERY_FORMULATION[formulation](missing="mean")
        X[::7, 1] = np.nan
        machine.set_params(**{"scale_target": True} if "regression" in formulation else {})
        assert_exported(machine.fit(X, y, W), X * 1.1)
        assert_exported(machine.strip(vectors=4), X * 1.1)

    @pytest.mark.parametrize("probability", [False, True])
    @pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest", "dag"])
    @pytest.mark.parametrize("kernel", [st.RBF(), st.Linear()], ids=repr)
    def test_many_classes(self, kernel, scheme, probability):
        labels = np.array(["ant", "bée", "cat", "dog", "eel"])[np.unique(CLASSES, False, True)[1]]
        machine = SVM(kernel=kernel, multiclass=scheme, probability=probability)
        assert_exported(machine.fit(MANY, labels), MANY * 1.3, atol=1e-7)

    @pytest.mark.filterwarnings("ignore:The kernel is not positive")
    @pytest.mark.parametrize("kernel", [st.Sigmoid(gamma=0.1), st.Nystroem(st.RBF(), 20)], ids=repr)
    def test_other_kernels_on_sparse_rows_with_probabilities(self, kernel):
        assert_exported(SVM(kernel=kernel, probability=True).fit(sparse.csr_array(X), Y > 0), X[:1])

    @pytest.mark.parametrize("kernel", [st.RBF(), st.Linear()], ids=repr)
    def test_a_huge_offset_costs_no_digits(self, kernel):
        assert_exported(SVM(kernel=kernel).fit(X + 1e9, Y), X + 1e9)

    def test_what_it_cannot_hold_is_named(self):
        class Clipped(SVM):
            def predict(self, X):
                return super().predict(np.clip(X, 0, 1))

        table, y = pd.DataFrame({"x": X[:60, 0], "kind": ["a", "b"] * 30}), np.arange(60) % 4 > 1
        for machine, cause in [
            (SVM().fit(table.rename(columns={"x": "predict"}), y), "name of an output"),
            (SVM(kernel=st.Precomputed()).fit(np.eye(60), y), "precomputed"),
            (SVM(kernel=st.RBF() + KERNELS["subclass"][0]).fit(X[:60], y), "Cauchy"),
            (Clipped().fit(X[:60], y), "Clipped"),
        ]:
            with pytest.raises(ValueError, match=cause):
                st.to_onnx(machine)


class TestFewerVectors:
    def test_the_error_is_measured_and_falls(self):
        W = np.random.default_rng(0).integers(0, 3, len(Y))
        svm, errors = SVM(C=10).fit(X, Y, W), []
        for count in 3, 10, 30:
            small = stored(svm.strip(vectors=count))
            moved = small.decision_function(X) - svm.decision_function(X)
            assert len(small.support_vectors) <= count
            assert small.strip_error == pytest.approx(np.average(moved**2, weights=W) ** 0.5)
            errors.append(small.strip_error)
        assert errors[0] > 2 * errors[1] > 4 * errors[2]
        assert np.mean(small.predict(X) == svm.predict(X)) > 0.995
        assert svm.strip(vectors=10**6).strip_error == svm.strip_error == 0

    def test_the_coefficients_are_those_of_least_squares(self):
        svm = SVM(kernel=st.RBF(gamma=1)).fit(X + 50, Y)
        small = svm.strip(vectors=8)
        design = np.column_stack([svm.kernel_(X + 50, small.support_vectors), np.ones(len(X))])
        best = design @ np.linalg.lstsq(design, svm.decision_function(X + 50))[0]
        np.testing.assert_allclose(small.decision_function(X + 50), best, atol=1e-8)

    @pytest.mark.parametrize(
        "kernel", [st.RBF(), st.Nystroem(st.RBF(), 80), st.Precomputed()], ids=repr
    )
    @pytest.mark.parametrize("scheme", ["one-vs-one", "dag"])
    def test_many_classes_share_them(self, scheme, kernel):
        rows = st.RBF()(MANY, MANY) if "Precomputed" in repr(kernel) else MANY
        svm = SVM(kernel=kernel, multiclass=scheme).fit(rows, CLASSES)
        small = stored(svm.strip(vectors=25))
        assert len(small.support) <= 25
        assert np.mean(small.predict(rows) == svm.predict(rows)) > 0.97

    def test_wrong_counts(self):
        svm = SVM().fit(X, Y)
        with pytest.raises(ValueError, match="at least 1"):
            svm.strip(vectors=0)
        with pytest.raises(ValueError, match="all the training rows"):
            svm.strip().strip(vectors=3)


class TestWAlone:
    @pytest.mark.parametrize("scale", [False, True])
    @pytest.mark.parametrize("formulation", sorted(set(EVERY_FORMULATION) - {"ball"}))
    def test_it_predicts_the_same(self, formulation, scale):
        X, y, W = sample(formulation)
        machine = EVERY_FORMULATION[formulation](kernel=st.Linear(), scale=scale).fit(X + 40, y, W)
        small = stored(machine.strip())
        assert small.support_vectors.shape == (1, 3)
        assert small.alpha.tolist() == [1]
        np.testing.assert_allclose(values(small, X + 41), values(machine, X + 41), 1e-9, 1e-8)
        for name in "w", "b", "coef_", "intercept_":
            np.testing.assert_allclose(getattr(small, name), getattr(machine, name), 1e-9, 1e-9)

    @pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest", "dag"])
    @pytest.mark.parametrize("width", [2, 10**6])
    def test_many_classes(self, scheme, width):
        rows = sparse.hstack([MANY, sparse.csr_array((400, width - 2))], "csr")
        svm = SVM(kernel=st.Linear(), multiclass=scheme).fit(rows, CLASSES)
        small = stored(svm.strip())
        assert len(small.support) == len(svm.machines)
        np.testing.assert_allclose(
            small.decision_function(rows), svm.decision_function(rows), atol=1e-9
        )
        key = list(svm.machines)[1]
        np.testing.assert_allclose(stored(small.machines[key]).b, svm.machines[key].b)
        if scheme == "one-vs-one":
            st.write_libsvm_model("svm.model", small)
            assert np.array_equal(
                st.read_libsvm_model("svm.model").predict(rows), svm.predict(rows)
            )

    def test_its_size_does_not_follow_the_rows(self):
        svm = SVM(kernel=st.Linear()).fit(X, Y)
        assert len(pickle.dumps(svm.strip())) < 6000 < svm.support_vectors.nbytes

    def test_the_vectors_stay_where_w_would_lose_digits(self):
        svm = SVM(kernel=st.Linear()).fit(X + 1e13, Y)
        f = svm.strip().decision_function(X + 1e13)
        np.testing.assert_allclose(f, svm.decision_function(X + 1e13), atol=1e-9)


def test_open_files():
    svm = SVM().fit(X[:99], Y[:99])
    with gzip.open("svm.gz", "wb") as file:
        svm.save(file)
        assert not file.closed
    with gzip.open("svm.gz") as file:
        assert np.array_equal(st.load(file).alpha, svm.alpha)
    with open("svm.txt", "w") as file, pytest.raises(TypeError, match="binary"):
        svm.save(file)
    with pytest.raises(ValueError, match="truncated"):
        st.load(io.BytesIO(b"PK"))
