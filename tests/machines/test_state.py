"""A fit keeps its own state: against later edits, other threads, and rearranged code."""

import pickle
import pickletools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from problems import sample
from stored import objects

import svmtoolbox as st
from svmtoolbox import pickles

X, Y, W = sample("hinge")


def test_a_fit_keeps_its_own_copy_of_its_parameters():
    gamma, weights, trainer = np.array([0.5, 1, 2]), {1: 3.0}, st.SMO(tol=1e-8)
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=gamma), class_weight=weights, trainer=trainer)
    expected = pickle.loads(pickle.dumps(svm)).fit(X, Y).decision_function(X)
    svm.fit(X[:30], Y[:30])
    gamma[:], weights[1], trainer.tol, svm.C = 9, 1e-3, 1, 1e-3
    svm.kernel_.gamma[:] = 7
    np.testing.assert_allclose(svm.add(X[30:], Y[30:]).decision_function(X), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The best point is on")
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda svm: svm, "C"),
        (lambda svm: st.GridSearch(svm, {"kernel__gamma": [1, 2]}), "machine__C"),
        (st.RegularisationPath, "machine__C"),
    ],
)
def test_a_summary_shows_the_parameters_of_its_results(make, name):
    fitted = make(st.SupportVectorMachine(C=3)).fit(X, Y)
    assert "changed" not in fitted.summary()
    title, *_, last = fitted.set_params(**{name: 77}).summary().splitlines()
    assert "C=3" in title
    assert last.split() == [
        "changed",
        "since",
        f"{name.partition('__')[0]}:",
        *["fit", "again", "to", "apply"],
    ]


def test_concurrent_edits_lose_no_rows():
    svm, interval = st.SupportVectorMachine().fit(X, Y), sys.getswitchinterval()

    def edit(k):
        return svm.add([[100.0 + k, 0, 0]], [1]) if k % 3 else svm.remove([0])

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(edit, range(30)))
    finally:
        sys.setswitchinterval(interval)
    expected = [*X[10:, 0], *(100.0 + k for k in range(30) if k % 3)]
    assert sorted(svm.training_data[0][:, 0]) == sorted(expected)


@pytest.mark.parametrize("factor", [1e-300, 1e-30, 1e30, 1e300])
def test_probabilities_at_any_size_of_weight(factor):
    svm = st.SupportVectorMachine(C=1 / factor, probability=True).fit(X, Y, W * factor)
    p = svm.predict_proba(X)[:, 1]
    assert p[Y < 0].mean() < 0.35 < 0.65 < p[Y > 0].mean()


#: What a pickle of version 3 holds. A change here needs a new `pickles.VERSION`, and an upgrade.
FIELDS = {
    "LandmarkSpace": "kernel transform centred landmarks error",
    "Data": "X y weights names table schema encoding raw memo groups",
    "Schema": "columns target",
    "NumberColumn": "marks",
    "CategoryColumn": "values is_exact digests",
    "TimeColumn": "kind unit format",
    "UnusedColumn": "reason",
    "Fills": "means columns",
    "Encoding": "codes fills target unused gappy marks_gaps unseen latest",
    "FeatureSpace": "kernel transform centred",
    "MatrixSpace": "kernel transform centred",
    "RowTransform": "columns centre mean deviation is_sparse nonzeros far",
    **dict.fromkeys(
        ("Model", "ClassModel", "DetectionModel"),
        "settings data space binary_models seconds classes class_weights "
        "sigmoids source file_order given strip_error threshold",
    ),
    "TrainingSet": "rows targets weights",
    "BinaryModel": "rows targets weights coefficients bounds outputs errors offset b solution tube",
    "Solution": "status objective duality_gap kkt_violation iterations kernel_evaluations "
    "seconds beta history multipliers gradient gradient_errors algorithm stages",
    "Curve": "points helpers status is_exact",
    "Outcomes": "rows folds units y weights predictions labels sought evidence probabilities",
    "Calibration": "machines scores shares coverage",
    "SearchResults": "table errors params error place best data seconds axes settings loss",
    "PathPieces": "machine results starts places values slopes settings",
}


class TestPickles:
    def test_the_records_keep_their_fields(self):
        kinds = {
            name: getattr(kind, "__dataclass_fields__", None)
            for name, kind in pickles.CLASSES.items()
        }
        assert {name: " ".join(fields) for name, fields in kinds.items() if fields} == FIELDS

    @pytest.mark.filterwarnings("ignore")
    def test_they_name_no_private_module(self):
        texts = [
            each
            for _, each, _ in pickletools.genops(pickle.dumps(objects()))
            if isinstance(each, str)
        ]
        assert {text for text in texts if text.startswith("svmtoolbox.")} == {"svmtoolbox.pickles"}

    def test_a_newer_one_is_refused(self, monkeypatch):
        with monkeypatch.context() as later:
            later.setattr(pickles, "VERSION", pickles.VERSION + 1)
            stored = pickle.dumps(st.RBF())
        with pytest.raises(ValueError, match="newer svmtoolbox"):
            pickle.loads(stored)
