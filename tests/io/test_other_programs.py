"""A model gives the same answers in onnxruntime and in LIBSVM as it does here."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from libsvm import svmutil
from scipy import sparse
from shared import values
from sklearn import svm as libsvm
from sklearn.datasets import load_digits

import svmtoolbox as st
from svmtoolbox import sklearn as drop_in

SVM, SVR = st.SupportVectorMachine, st.SupportVectorRegression
X, Y = st.datasets.moons(120, noise=0.2)


def served(machine, inputs):
    model = st.to_onnx(machine)
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    assert {each.name for each in session.get_inputs()} == set(inputs)
    return session.run(None, inputs)


def assert_agrees(machine, rows, inputs=None, share=1e-8):
    outputs, f = served(machine, inputs or {"X": rows}), values(machine, rows)
    np.testing.assert_allclose(
        outputs[min(len(outputs), 2) - 1], f, rtol=0, atol=share * max(f.std(), 1e-3)
    )


KERNELS = [
    st.Linear(),
    st.Polynomial(gamma=0.3),
    st.Polynomial(degree=2, gamma=0.1, coef0=0),
    st.RBF(gamma=0.7),
    st.RBF(gamma=[0.3, 1.1]),
    st.Laplacian(gamma=0.3),
    0.3 * st.Linear() + st.RBF(gamma=0.7),
    0.1 * (st.Polynomial(degree=2) + st.Laplacian(gamma=1)),
    st.RBF(gamma=0.1) * st.Laplacian(gamma=0.3),
    st.Nystroem(st.RBF(gamma=0.7), 12),
]
ROWS = {
    "offset": X + 1000,
    "one far offset": X + np.array([1e5, 0]),
    "uneven": X * [1e-4, 30],
    "two clusters": X + 1e7 * (np.arange(120) % 3 == 0)[:, None],
}


@pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_onnx_on_offset_and_badly_scaled_rows(kernel, rows, scale):
    """The bound is wider only where the machine has warned that float64 cannot resolve it."""
    for kind in SVM, SVR:
        machine = kind(kernel=kernel, C=1, scale=scale, trainer=st.Automatic(max_iter=10**5))
        is_resolved = machine.fit(ROWS[rows], Y).solution.status != "precision"
        try:
            assert_agrees(machine, ROWS[rows], share=1e-4 if is_resolved else 0.03)
        except ValueError as error:
            assert "Rounding decides" in str(error)
            assert not (is_resolved or rows == "offset")


@pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
def test_a_cubic_far_from_the_origin_agrees_or_is_refused():
    rows, y = st.datasets.moons(300, noise=0.2)
    svm = SVM(kernel=st.Polynomial(), scale=False).fit(rows + 700, y)
    assert (served(svm, {"X": rows + 700})[0] == svm.predict(rows + 700)).mean() > 0.99
    with pytest.raises(ValueError, match="Rounding decides"):
        st.to_onnx(svm.fit(rows + 10_000, y))


@pytest.mark.filterwarnings("ignore:The kernel is not positive")
@pytest.mark.parametrize(
    "kernel",
    [
        0.1 * st.Linear(),
        st.Sigmoid(gamma=0.1),
        st.Polynomial(gamma=0.1),
        st.RBF(),
        st.Linear(),
        st.Linear() * st.RBF(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("width", [1, 2])
def test_onnxruntime_rounds_no_factor_to_float32(width, kernel):
    rows = X[:, :width].copy()
    machine = SVR(kernel=kernel, scale=True, scale_target=True).fit(
        rows, 1e3 * np.pi * X[:, 0] ** 2
    )
    assert_agrees(machine, rows, share=1e-11)


class TestOnnxOnATable:
    TABLE = pd.DataFrame(
        {
            "id": np.arange(120),
            "ward": np.resize(
                ["North", " north  ", "Süd (a.b)", "NA", None, "Na", "SÜD (A.B)"], 120
            ),
            "dose": np.where(np.arange(120) % 11, X[:, 0], np.nan),
            "stage": pd.Categorical(np.resize([1, 5, None, 9], 120)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(99 * X[:, 1]), "D"),
        }
    ).replace({"ward": {"Na": "nan"}})

    def inputs(self, table):
        return {
            "ward": table["ward"].fillna("").to_numpy(object),
            "dose": table["dose"].to_numpy(float),
            "stage": table["stage"].astype(float).to_numpy(),
            "day": ((table["day"] - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)).to_numpy(),
        }

    @pytest.mark.filterwarnings("ignore:Column .* has categories")
    @pytest.mark.parametrize(
        "settings", [{}, {"kernel": st.Linear()}, {"categorical": "ward"}], ids=str
    )
    @pytest.mark.parametrize("kind", [SVM, SVR, st.OneClassMachine, st.DataDescription])
    def test_it_has_an_input_for_each_column(self, kind, settings):
        machine = kind(**settings).fit(self.TABLE, Y)
        for table in self.TABLE, self.TABLE.assign(ward="Süd (aXb)"), self.TABLE.assign(stage=2):
            assert_agrees(machine, table, self.inputs(table))

    def test_a_stripped_machine(self):
        small = SVM().fit(self.TABLE, Y).strip(vectors=1)
        assert_agrees(small, self.TABLE, self.inputs(self.TABLE))
        with pytest.raises(ValueError, match="digests"):
            st.to_onnx(st.OneClassMachine().fit(self.TABLE).strip(vectors=1))

    def test_without_categories_it_keeps_X(self):
        table = self.TABLE[["id", "dose"]].assign(age=X[:, 1])
        assert_agrees(SVM().fit(table, Y), table, {"X": table.to_numpy(float)})

    def test_categories_alone(self):
        table = pd.DataFrame({"road": np.where(Y > 0, "straße", "weg")})
        later = np.array(["STRASSE", "Straße", "weg"], object)
        assert_agrees(SVM().fit(table, Y), {"road": later}, {"road": later})
        with pytest.raises(ValueError, match="too large for float64"):
            st.to_onnx(SVM(categorical="n").fit(pd.DataFrame({"n": 2**60 + Y}), Y))


class TestLibsvm:
    def trained(self, rows, y, options):
        theirs = svmutil.svm_train(y, rows, f"{options} -q")
        svmutil.svm_save_model("svm.model", theirs)
        return svmutil.svm_load_model("svm.model"), st.read_libsvm_model("svm.model")

    def test_tied_votes(self):
        rows, digit = load_digits(return_X_y=True)
        theirs, ours = self.trained(rows[5:400], digit[5:400], "-t 0")
        expected = svmutil.svm_predict(digit, rows, theirs, "-q")[0]
        votes = np.sort(ours.decision_function(rows).round())
        assert (votes[:, -1] == votes[:, -2]).sum() > 10
        ours.save("svm.npz")
        for found in (
            ours.predict(rows),
            st.load("svm.npz").predict(rows),
            served(ours, {"X": rows})[0],
        ):
            assert np.array_equal(found, expected)

    @pytest.mark.parametrize("labels", [[3, 7], [7, 3]])
    def test_a_row_on_the_boundary(self, labels):
        theirs, ours = self.trained(np.array([[-1.0], [1]]), labels, "-t 0")
        assert ours.predict([[0]]) == svmutil.svm_predict([], [[0]], theirs, "-q")[0]

    def test_degree_zero(self):
        theirs, ours = self.trained(X[1:], Y[1:], "-t 1 -d 0")
        assert np.array_equal(ours.predict(X), svmutil.svm_predict(Y, X, theirs, "-q")[0])
        mine, expected = (
            each.SVR(kernel="poly", degree=0).fit(X, X[:, 0]) for each in (drop_in, libsvm)
        )
        np.testing.assert_allclose(mine.predict(X), expected.predict(X), atol=2e-3)

    def test_subnormal_numbers_are_written_as_zero(self):
        st.write_libsvm("rows.svm", [[1e-310, 3e-308]], [5e-324])
        assert Path("rows.svm").read_text() == "0 1:0 2:3e-308\n"

    @pytest.mark.parametrize("scale", ["auto", True])
    @pytest.mark.parametrize("kernel", [st.RBF(), st.Linear(), st.Polynomial()], ids=repr)
    @pytest.mark.parametrize("kind", [SVM, SVR])
    def test_a_scaled_machine_with_its_range_file(self, kind, kernel, scale):
        rows = X * [1e-3, 50] + [0, 1e9]
        machine = kind(kernel=kernel, scale=scale).fit(rows, Y)
        st.write_libsvm_model("svm.model", machine, range_file="svm.range")
        assert Path("svm.range").read_text().startswith("x\n0 1\n")
        _, low, high = np.loadtxt("svm.range", skiprows=2).T
        scaled = (rows - low) / (high - low)
        if shutil.which("svm-scale"):
            st.write_libsvm("rows.svm", rows, Y)
            with open("scaled.svm", "w") as file:
                subprocess.run(
                    ["svm-scale", "-r", "svm.range", "rows.svm"], stdout=file, check=True
                )
            scaled = st.read_libsvm("scaled.svm")[0].toarray()
        f = svmutil.svm_predict(Y, scaled, svmutil.svm_load_model("svm.model"), "-q")[2]
        np.testing.assert_allclose(np.ravel(f), values(machine, rows), atol=1e-3)

    def test_neither_file_is_written_if_one_cannot_be(self):
        with pytest.raises(FileNotFoundError):
            st.write_libsvm_model("svm.model", SVM().fit(X, Y), range_file="nowhere/svm.range")
        with pytest.raises(ValueError, match="another file"):
            st.write_libsvm_model("svm.model", SVM().fit(X, Y), range_file="svm.model")
        assert not Path("svm.model").exists()


def test_large_whole_numbers_in_arrow():
    large = 2**60 + (X[:, 1] * 1e15).astype(np.int64)
    table = pa.table({"x": X[:, 0], "n": pa.array(large, mask=np.arange(120) == 0), "b": Y > 0})
    expected = np.column_stack([X[:, 0], large, Y > 0])[1:]
    assert np.array_equal(SVM(missing="fill").fit(table, Y).encode(table)[1:], expected)


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="scikit-learn is older")
@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
def test_the_drop_in_follows_sparse_interface(interface):
    with sklearn.config_context(sparse_interface=interface):
        mine, theirs = (
            each.SVC(kernel="linear").fit(sparse.csr_array(X), Y) for each in (drop_in, libsvm)
        )
        for name in "support_vectors_", "dual_coef_", "coef_":
            assert type(getattr(mine, name)) is type(getattr(theirs, name))
