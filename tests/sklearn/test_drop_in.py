"""`svmtoolbox.sklearn`, against scikit-learn's own estimators and its own tests."""

import os
import pickle
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from shared import ROOT
from sklearn import svm
from sklearn.utils.estimator_checks import check_estimator

import svmtoolbox as st
from svmtoolbox import sklearn as ours

pytestmark = pytest.mark.slow

MANY, CLASSES = st.datasets.gaussian_mixture(150, classes=4)
DATA = {
    "SVC": (MANY, CLASSES),
    "NuSVC": (MANY, CLASSES == CLASSES[0]),
    "SVR": (MANY, np.sin(MANY[:, 0])),
    "NuSVR": (MANY, np.sin(MANY[:, 0])),
    "OneClassSVM": (MANY, None),
}

#: scikit-learn's tests that fail, and why. `manual/coming-from.md` lists the real differences.
EXPECTED_FAILURES = {
    "test_tweak_params": "it writes to a private attribute",
    "test_svc_raises_error_internal_representation": "it writes to a private attribute",
    "test_negative_sample_weights_mask_all_samples": "wording",
    "test_negative_weights_svc_leave_just_one_label": "wording",
    "test_svc_nonfinite_params": "wording",
    "test_libsvm_convergence_warnings": "wording",
    "test_timeout": "wording",
    "test_probability_raises_futurewarning": "probability is not deprecated",
    "test_svc_nusvc_probA_probB_deprecated": "probability is not deprecated",
    "test_svr_errors": "a kernel of the wrong shape is refused at fit, not at predict",
}


def test_the_plugin_leaves_this_process_the_real_peers():
    import_module("drop_in")
    assert all(getattr(svm, name).__module__.startswith("sklearn.") for name in ours.__all__)


def test_a_pickle_opens_in_a_process_that_has_imported_nothing():
    stored = pickle.dumps(ours.SVC().fit([[0], [1]], ["a", "b"]))
    script = "import pickle, sys; print(*pickle.load(sys.stdin.buffer).predict([[2], [-1]]))"
    assert subprocess.check_output([sys.executable, "-c", script], input=stored).split() == [
        b"b",
        b"a",
    ]


def test_scikit_learns_own_tests():
    folder = Path(svm.__file__).parent / "tests"
    Path("pytest.ini").write_text("[pytest]\n")
    command = ["-m", "pytest", "-c", "pytest.ini", "-q", "--tb=no", "-rfE", "-p", "drop_in"]
    command += ["-p", "no:cacheprovider", "--confcutdir", folder.parents[1]]
    files, paths = [folder / "test_svm.py", folder / "test_sparse.py"], [ROOT / "tests", ROOT]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    run = subprocess.run([sys.executable, *command, *files], capture_output=True, env=environment)
    shown = run.stdout.decode()
    failed = set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", shown, re.M))
    assert set() < failed <= set(EXPECTED_FAILURES)  # with none, the plugin has not taken effect
    assert int(re.search(r"(\d+) passed", shown)[1]) > 200


@pytest.mark.parametrize("name", DATA)
def test_the_arguments_and_their_defaults(name):
    assert getattr(ours, name)().get_params() == getattr(svm, name)().get_params()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("name", DATA)
def test_attributes_signs_and_shapes(name, kernel, form):
    (X, y), W = DATA[name], np.random.default_rng(0).uniform(0.5, 2, 150)
    settings = {"kernel": kernel, "tol": 1e-9, "coef0": 1} | (
        {"nu": 0.2} if name == "NuSVC" else {}
    )
    settings |= {"class_weight": "balanced"} if name == "SVC" else {}
    X = form(X + 5 * (name == "OneClassSVM" and kernel == "linear"))
    mine, theirs = (getattr(each, name)(**settings).fit(X, y, W) for each in (ours, svm))
    names = "support_ support_vectors_ n_support_ dual_coef_ intercept_ coef_ classes_ offset_"
    for attribute in [*names.split(), "class_weight_", "shape_fit_", "fit_status_"]:
        if hasattr(theirs, attribute):
            got, expected = getattr(mine, attribute), getattr(theirs, attribute)
            assert sparse.issparse(got) == sparse.issparse(expected)
            got, expected = (
                v.toarray() if sparse.issparse(v) else np.array(v) for v in (got, expected)
            )
            assert got.dtype == expected.dtype
            np.testing.assert_allclose(got * 1.0, expected * 1.0, 2e-3, 2e-3, err_msg=attribute)
    probe = form(MANY[:40] * 0.9)
    for method in "predict", "decision_function", "score_samples":
        if hasattr(theirs, method):
            got, expected = (getattr(each, method)(probe) * 1.0 for each in (mine, theirs))
            np.testing.assert_allclose(got, expected, 2e-3, 2e-3)
    assert np.array_equal(np.sort(mine.support_), mine.machine_.support)


@pytest.mark.filterwarnings("ignore")
def test_probabilities_leave_predict_to_the_votes():
    mine, theirs = (
        each.SVC(probability=True, random_state=0).fit(MANY, CLASSES) for each in (ours, svm)
    )
    assert np.array_equal(mine.predict(MANY), theirs.predict(MANY))
    assert np.abs(mine.predict_proba(MANY) - theirs.predict_proba(MANY)).mean() < 0.02
    assert np.array_equal(np.sign(mine.probA_), np.sign(theirs.probA_))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", DATA)
def test_it_passes_whichever_common_checks_the_original_does(name):
    def failures(library):
        results = check_estimator(getattr(library, name)(), on_fail=None)
        return {each["check_name"] for each in results if each["status"] == "failed"}

    assert failures(ours) <= failures(svm)
