"""LIBSVM's model files, read and written, against LIBSVM itself."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
import shared
from cases import KERNELS, MACHINES
from libsvm.svmutil import svm_load_model, svm_predict, svm_save_model, svm_train
from own_parts import OnLogs
from problems import sample
from scipy import sparse
from shared import values

import svmtoolbox as st

X, Y = st.datasets.moons(200, noise=0.3)


@pytest.mark.parametrize(
    ("layout", "kind", "kernel", "suffix"),
    list(
        itertools.product(
            ["dense", "sparse"], ["csvm", "nusvm", "e_svr", "nu_svr"], KERNELS, ["", "_prob"]
        )
    ),
)
def test_svm_trains_models_reproduce_svm_predict(layout, kind, kernel, suffix):
    path = shared.path(f"files/libsvm_models/{layout}/m_{kind}_{kernel}{suffix}.libsvm")
    X, _ = st.read_libsvm(path.with_name("problem.in"), first_index=0)
    machine = st.read_libsvm_model(path, first_index=0, probability="svr" not in kind)
    lines = Path(f"{path}-predicted").read_text().splitlines()
    if lines[0].startswith("labels"):
        order = np.argsort([int(label) for label in lines.pop(0).split()[1:]])
        np.testing.assert_allclose(
            machine.predict_proba(X), np.loadtxt(lines)[:, 1:][:, order], atol=1e-5
        )
    expected = np.loadtxt(lines, ndmin=2)[:, 0]
    if "svr" in kind:
        np.testing.assert_allclose(machine.predict(X), expected, rtol=1e-5, atol=1e-5)
        return
    assert np.array_equal(machine.predict(X), expected)


@pytest.mark.filterwarnings("ignore:The kernel is not positive semi-definite")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("task", MACHINES)
def test_libsvm_loads_what_is_written(task, kernel):
    X, y, W = sample(task, weights="whole")
    kernel = KERNELS[kernel](**{} if kernel == "linear" else {"gamma": 0.05})
    machine = MACHINES[task](kernel=kernel).set_params(**{"nu": 0.7} if "nu" in task else {})
    machine.fit(X, y, W)
    st.write_libsvm_model("svm.model", machine)
    theirs = np.ravel(svm_predict([], X, svm_load_model("svm.model"), "-q")[2])
    np.testing.assert_allclose(theirs, values(machine, X), atol=1e-7)
    np.testing.assert_allclose(values(st.read_libsvm_model("svm.model"), X), theirs, atol=1e-7)


def test_libsvm_gives_the_same_probabilities():
    X, y = st.datasets.gaussian_mixture(200, classes=4, noise=0.8)
    machine = st.SupportVectorMachine(probability=True).fit(X, y)
    st.write_libsvm_model("svm.model", machine)
    peer = svm_load_model("svm.model")
    theirs = np.array(svm_predict([], X, peer, "-q -b 1")[2])[:, np.argsort(peer.get_labels())]
    np.testing.assert_allclose(theirs, machine.predict_proba(X), atol=5e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scale": True}, "scaled its columns.*range_file"),
        ({"kernel": st.Laplacian()}, "Laplacian"),
        ({"kernel": st.RBF(gamma=[1, 2])}, "per feature"),
        ({"multiclass": "dag"}, "dag"),
    ],
)
def test_what_the_format_cannot_hold_is_named(settings, cause):
    machine = st.SupportVectorMachine(**settings).fit(*st.datasets.gaussian_mixture(classes=3))
    with pytest.raises(ValueError, match=cause):
        st.write_libsvm_model("svm.model", machine)


def trained(options="", rows=X, y=Y):
    """The text of a model that LIBSVM trains and saves as svm.model."""
    svm_save_model("svm.model", svm_train(y, rows, f"-q {options}"))
    return Path("svm.model").read_text()


def read(text, **options):
    Path("edited.model").write_bytes(text.encode())
    return st.read_libsvm_model("edited.model", **options)


def libsvm_predicts(rows, options=""):
    """The labels and the decision values that LIBSVM gives with svm.model."""
    labels, _, f = svm_predict([], rows, svm_load_model("svm.model"), f"-q {options}")
    return np.array(labels), np.array(f)


# Files that are cut short or edited


@pytest.mark.parametrize("options", ["-s 0", "-s 1 -t 1", "-s 2", "-s 3"])
def test_no_cut_passes_in_silence(options):
    text = trained(options, X[:6], np.arange(6) % 3)
    last_line = text.rindex("\n", 0, -1) + 1
    for length in range(1, len(text)):
        # With warnings as errors, only a cut in the last line may give a mere warning.
        expected = ValueError if length <= last_line else (ValueError, UserWarning)
        cause = "cut short" if length >= len("svm_type") else "line 1"
        with pytest.raises(expected, match=rf"edited\.model.*{cause}"):
            read(text[:length])


def test_a_cut_in_the_last_coefficient_is_refused():
    text = trained("-c 0.125", X[:6], [1, 1, 1, 2, 2, 2])
    with pytest.raises(ValueError, match="do not sum to 0"):
        read(text[: text.rindex("-0.125") + len("-0.12")])


@pytest.mark.parametrize("edit", [str.rstrip, lambda text: text[:-1]])
@pytest.mark.parametrize("options", ["-s 0", "-s 2", "-s 3"])
def test_a_lost_final_newline_is_a_warning(options, edit):
    rows = np.array([[1.0], [2.0], [0.0]])  # the last support vector is a coefficient alone
    text = trained(f"-c 0.3 -n 0.9 {options}", rows, [1, 1, -1])
    assert ":" not in text.splitlines()[-1]
    with pytest.warns(UserWarning, match="no final newline"):
        machine = read(edit(text))
    assert np.array_equal(values(machine, rows), values(read(text), rows))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" \n", "\n").replace(" ", "\t"),
        lambda text: "\n" + text.replace("\n", "\n\n") + "  ",
        lambda text: text + "# the end",
        lambda text: text.replace("nr_class 2\n", "nr_class 2\n" * 2),
    ],
)
def test_what_an_editor_does_to_a_whole_file_is_harmless(edit):
    assert np.array_equal(read(edit(trained())).predict(X), libsvm_predicts(X)[0])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gamma 0.5", "gamma 0.5\ngamma 5", "line 4 gives gamma again"),
        ("svm_type c_svc", "svm_type c_svc\nsvm_type one_class", "svm_type again"),
        ("gamma 0.5", "gamma 0_5", "gamma must hold 1 finite"),
        ("gamma 0.5", "gamma 0,5", "gamma must hold 1 finite"),
        ("gamma 0.5", "gamma -1", "gamma must be positive"),
        ("gamma 0.5", "", "gamma is missing"),
        ("nr_class 2", "nr_class 2.5", "nr_class must hold 1 whole"),
        ("nr_class 2", "nr_class 2\nprobA -1", "probB is missing"),
        ("SV\n", "SV\n1 1:1\n", "total_sv is"),
    ],
)
def test_a_header_in_doubt_is_refused(old, new, cause):
    with pytest.raises(ValueError, match=rf"edited\.model.*{cause}"):
        read(trained().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "unused"),
    [
        ("rbf", "linear", "gamma"),
        ("c_svc", "epsilon_svr", "label and nr_sv"),
        ("SV\n", "SV 1 1:1\n", "text on the line 'SV'"),
        ("SV\n", "probB 1\nSV\n", "probB"),
    ],
)
def test_a_field_without_a_use_is_named(old, new, unused):
    Path("svm.model").write_text(trained().replace(old, new))
    with pytest.warns(UserWarning, match=f"holds {unused},"):
        machine = st.read_libsvm_model("svm.model")
    np.testing.assert_allclose(machine.predict(X), libsvm_predicts(X)[0], atol=1e-9)


# Probabilities


def test_labels_follow_the_probabilities_or_the_votes():
    text, probe = trained("-b 1 -w1 9"), st.datasets.moons(500, noise=0.4, seed=1)[0]
    votes, likeliest = libsvm_predicts(probe)[0], libsvm_predicts(probe, "-b 1")[0]
    assert np.any(votes != likeliest)
    assert np.array_equal(read(text).predict(probe), likeliest)
    assert np.array_equal(read(text, probability=False).predict(probe), votes)
    assert not hasattr(read(text, probability=False), "predict_proba")
    with pytest.raises(ValueError, match="probability must be"):
        read(text, probability="no")


@pytest.mark.parametrize(("options", "field"), [("-s 2", "prob_density_marks"), ("-s 3", "probA")])
def test_probabilities_that_are_left_out_are_named(options, field):
    text = trained(f"{options} -b 1")
    with pytest.warns(UserWarning, match=f"{field}.*probability=False"):
        machine = read(text)
    for each in machine, read(text, probability=False):
        np.testing.assert_allclose(values(each, X), libsvm_predicts(X)[1].ravel(), atol=1e-9)


# Whether a written file predicts as the machine does


def with_offset(offset):
    return np.column_stack([X[:, 1], X[:, 0] + offset])


def write_and_tell(machine):
    """Write svm.model, and say whether that was silent or refused."""
    try:
        st.write_libsvm_model("svm.model", machine)
    except ValueError as error:
        assert re.search("would not predict.*offset", str(error))
        return "refused"
    return "silent"


@pytest.mark.filterwarnings("ignore::svmtoolbox.ConvergenceWarning")
@pytest.mark.parametrize("kernel", [st.Linear(), st.Polynomial(degree=1, gamma=0.3)], ids=repr)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_verdict_on_an_offset_follows_libsvms_real_error(task, kernel):
    verdicts = []
    for offset in np.logspace(4, 9, 11):
        rows = with_offset(offset)
        machine = MACHINES[task](kernel=kernel).fit(rows, Y)
        verdicts.append(write_and_tell(machine))
        if verdicts[-1] != "refused":
            f = values(machine, rows)
            error = np.abs(libsvm_predicts(rows)[1].ravel() - f).max() / np.abs(f).mean()
            assert error < 3e-3
    assert list(dict.fromkeys(verdicts)) == ["silent", "refused"]


def test_a_refusal_leaves_the_old_file():
    rows, y = st.datasets.gaussian_mixture(60, classes=3)
    machine = st.SupportVectorMachine(kernel=st.Linear()).fit(np.add(rows, [0, 1.7e9]), y)
    Path("svm.model").write_text("precious")
    for each in machine, machine.strip():
        assert write_and_tell(each) == "refused"
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("machine", "rows", "y"),
    [
        (st.SupportVectorMachine(), with_offset(1.7e9), Y),  # distances lose nothing
        (st.SupportVectorMachine(C=1e-12), X, Y),
        (st.SupportVectorMachine(kernel=st.Linear()), np.vstack([X, X]), np.append(Y, -Y)),
        (st.SupportVectorRegression(), X, Y + 1e12),
        (st.SupportVectorRegression(epsilon=9), X, Y),
        (st.OneClassMachine(kernel=st.RBF(gamma=1e9)), X, Y),
        (st.OneClassMachine(kernel=st.Linear()), with_offset(1.7e9), Y),
    ],
    ids=["rbf", "tiny-f", "zero-f", "huge-b", "no-vectors", "all-on-the-margin", "one-class"],
)
def test_a_file_that_libsvm_gets_right_is_written_in_silence(machine, rows, y):
    assert write_and_tell(machine.fit(rows, y)) == "silent"
    theirs = libsvm_predicts(rows)[1].ravel()
    tolerance = 1e-12 * max(abs(machine.b), 1)
    np.testing.assert_allclose(theirs, values(machine, rows), rtol=0, atol=tolerance)


def test_the_check_takes_very_wide_rows_and_many_vectors():
    rows, y = st.datasets.moons(3000, noise=3)
    layout = np.tile([5, 2**31 - 2], 3000), np.arange(3001) * 2
    wide = sparse.csr_array((rows.ravel(), *layout), (3000, 2**31 - 1))
    machine = st.SupportVectorMachine(C=0.01).fit(wide, y)
    assert len(machine.support) > 2500
    assert write_and_tell(machine) == "silent"


def test_libsvms_own_model_is_written_back_whatever_its_offset():
    trained("-t 0 -c 0.001", with_offset(1e8)[:20], Y[:20])
    before = libsvm_predicts(with_offset(1e8))[0]
    assert write_and_tell(st.read_libsvm_model("svm.model")) == "silent"
    assert np.array_equal(libsvm_predicts(with_offset(1e8))[0], before)


def test_a_subclass_that_transforms_its_rows_is_refused():
    machine = OnLogs(scale=False).fit(*st.datasets.moons())
    for each in machine, machine.strip():
        with pytest.raises(ValueError, match="own fit or predict"):
            st.write_libsvm_model("model", each)
