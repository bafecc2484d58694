import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import MACHINES
from problems import FORMULATIONS, KERNELS, Cauchy, sample
from scipy import sparse
from shared import ROOT, values
from stored import as_released

import svmtoolbox as st

X, Y, W = sample("hinge")


def reloaded(machine):
    machine.save("machine.npz")
    return st.load("machine.npz")


@pytest.mark.parametrize("name", MACHINES)
def test_files_of_format_1_open(name):
    folder = ROOT / "tests" / "format1"
    expected = json.loads((folder / "expected.json").read_text())
    machine, probe, expected = st.load(folder / f"{name}.npz"), expected["probe"], expected[name]
    assert (as_released(repr(machine)), machine.support.tolist()) == (
        expected["repr"],
        expected["support"],
    )
    assert len(machine.training_data[1]) == expected["rows"]
    assert machine.solution.objective == pytest.approx(expected["objective"], rel=1e-12)
    np.testing.assert_allclose(values(machine, probe), expected["f"], rtol=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "rbf-widths", "sum", "product"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_predictions_are_bit_identical(formulation, kernel):
    rows, y, weights = sample(formulation)
    for form, scale in (np.asarray, True), (sparse.csr_array, False):
        machine = FORMULATIONS[formulation](kernel=KERNELS[kernel][0], scale=scale)
        machine.fit(form(rows + 1), y, weights)
        for each in machine, machine.strip():
            other = reloaded(each)
            assert np.array_equal(values(other, rows), values(each, rows))
            assert other.summary() == each.summary()


@pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest", "dag"])
def test_a_loaded_machine_is_whole(scheme):
    rows, y = st.datasets.iris()
    frame = pd.DataFrame(rows, columns=st.datasets.IRIS_FEATURES)
    machine = st.SupportVectorMachine(multiclass=scheme, probability=True).fit(frame, pd.Series(y))
    other = reloaded(machine)
    assert np.array_equal(other.predict_proba(frame), machine.predict_proba(frame))
    assert other.feature_names_in_.tolist() == list(frame)
    assert st.SpanRule().estimate(other) == st.SpanRule().estimate(machine)
    assert np.array_equal(other.remove([0]).predict(frame), machine.remove([0]).predict(frame))


def test_precomputed_and_libsvm_machines():
    K = X @ X.T
    machine = st.SupportVectorMachine(kernel=st.Precomputed()).fit(K, Y).strip()
    assert np.array_equal(values(reloaded(machine), K), values(machine, K))
    st.write_libsvm_model("svm.model", st.SupportVectorMachine().fit(X, Y))
    machine = st.read_libsvm_model("svm.model")
    assert np.array_equal(values(reloaded(machine), X), values(machine, X))


def test_a_users_kernel_needs_pickle_and_the_old_file_stays():
    machine = st.SupportVectorMachine(kernel=Cauchy() + st.Linear()).fit(X, Y)
    Path("machine.npz").write_text("precious")
    with pytest.raises((ValueError, TypeError), match="pickle"):
        machine.save("machine.npz")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]
    assert np.array_equal(values(pickle.loads(pickle.dumps(machine)), X), values(machine, X))


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_bad_files_are_refused():
    st.SupportVectorMachine().fit(X, Y).save("good.npz")
    with np.load("good.npz", allow_pickle=False) as file:
        arrays = dict(file)

    def header(**changes):
        text = json.dumps(json.loads(arrays["header"].tobytes()) | changes)
        return {"header": np.frombuffer(text.encode(), np.uint8)}

    Path("cut.npz").write_bytes(Path("good.npz").read_bytes()[:-200])
    np.savez("foreign.npz", a=X)
    np.savez("newer.npz", **arrays | header(svmtoolbox_format=4))
    np.savez("pickled.npz", **arrays | {"y": np.array([Trap()] * 40)})
    np.savez("outside.npz", **arrays | {"rows": arrays["rows"] + 1})
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("X.npy", bytes(2**26))
    for name, cause in [
        ("cut", "truncated"),
        ("foreign", "not a machine"),
        ("newer", "newer svmtoolbox"),
        ("pickled", "damaged"),
        ("outside", "damaged"),
        ("bomb", "too large"),
    ]:
        with pytest.raises(ValueError, match=cause):
            st.load(f"{name}.npz")
    assert not Path("sprung").exists()
