import numpy as np
import pandas as pd
import pytest
from problems import sample
from scipy import sparse

import svmtoolbox as st

X, Y, W = sample("hinge")
X = np.round(X * 4)


def _read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def _with_duplicate_indices(array):
    half = sparse.coo_array(array / 2)
    return sparse.coo_array((np.tile(half.data, 2), (np.tile(half.row, 2), np.tile(half.col, 2))))


FORMS = [
    np.ndarray.tolist,
    np.asfortranarray,
    _read_only,
    _with_duplicate_indices,
    pd.DataFrame,
    lambda A: pd.DataFrame(A).astype("Int64"),
    lambda A: np.repeat(A[::-1], 2, axis=1)[::-1, ::2],
    *(lambda A, dtype=dtype: A.astype(dtype) for dtype in ("i1", "f2", ">f8", "g", "O")),
    *(getattr(sparse, f"{name}_matrix") for name in ("csr", "csc", "lil", "dok", "bsr", "dia")),
]


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_rows_gives_the_same_machine(form):
    expected = st.SupportVectorMachine().fit(X, Y, W).decision_function(X)
    machine = st.SupportVectorMachine().fit(form(X), _read_only(Y), pd.Series(W))
    np.testing.assert_allclose(machine.decision_function(form(X)), expected, atol=1e-5)


@pytest.mark.parametrize(
    "labels",
    [
        np.where(Y > 0, "yes", "no"),
        Y > 0,
        Y * 1.0,
        pd.Series(np.where(Y > 0, "yes", "no"), dtype="category"),
        pd.Series(np.where(Y > 0, "yes", "no"), dtype="string"),
    ],
)
def test_labels_come_back_as_they_were_given(labels):
    expected = st.SupportVectorMachine().fit(X, Y).predict(X) > 0
    machine = st.SupportVectorMachine().fit(X, labels)
    given = labels.tolist()  # the first two rows are of the two classes
    predicted = machine.predict(X).tolist()
    assert predicted == [given[int(k)] for k in expected]
    assert {type(label) for label in predicted} == {type(given[0])}  # since True == 1 == 1.0


def _spoilt(array, value):
    array = array.astype(float)
    array[(7, 1)[: array.ndim]] = value
    return array


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((_spoilt(X, np.nan), Y), "NaN.*row 7, column 1"),
        ((sparse.csr_array(_spoilt(X, np.inf)), Y), "inf.*row 7, column 1"),
        ((pd.DataFrame(_spoilt(X, np.nan), columns=list("abc")), Y), "row 7, column 'b'"),
        ((pd.DataFrame(X).assign(born="01/02/2020"), Y), "born"),
        ((X, _spoilt(Y, np.nan)), "y.*row 7"),
        ((X, Y, _spoilt(W, -1)), "sample_weight.*row 7"),
        ((X, Y, 0 * W), "Every sample_weight is zero"),
        ((X, Y[1:]), "39"),
        ((X, Y, W[1:]), "39"),
        ((X, Y * 0), "one class"),
        ((X, W), "continuous"),
        ((X[:, 0], Y), "[Rr]eshape"),
        ((X[:0], Y[:0]), r"\b0 (rows|samples?)\b"),
    ],
)
def test_bad_data_is_refused_and_the_machine_stays(data, cause):
    machine = st.SupportVectorMachine(missing="refuse").fit(X, Y)
    before = machine.alpha
    with pytest.raises((ValueError, TypeError), match=cause):
        machine.fit(*data)
    assert np.array_equal(machine.alpha, before)


@pytest.mark.parametrize(
    ("params", "error", "cause"),
    [
        ({"C": 0}, ValueError, "C must be positive"),
        ({"C": "1"}, TypeError, "C must be a number"),
        ({"kernel": "rbf"}, TypeError, "must be a Kernel"),
        ({"trainer": st.SMO}, TypeError, "must be a Trainer"),
        ({"loss": "log"}, ValueError, "loss must be one of"),
        ({"class_weight": {5: 2}}, ValueError, "class_weight names 5"),
    ],
)
def test_bad_parameters_are_refused(params, error, cause):
    with pytest.raises(error, match=cause):
        st.SupportVectorMachine(**params).fit(X, Y)


def test_columns_are_checked_at_prediction():
    frame = pd.DataFrame(X, columns=list("abc"))
    machine = st.SupportVectorMachine().fit(frame, Y)
    assert machine.feature_names_in_.tolist() == list("abc")
    assert np.array_equal(
        machine.decision_function(frame[list("cba")]), machine.decision_function(X)
    )
    with pytest.raises(ValueError, match="missing: c; unknown: d"):
        machine.predict(frame.rename(columns={"c": "d"}))
    with pytest.raises(ValueError, match="2 features"):
        machine.predict(X[:, :2])


def test_the_machine_keeps_its_own_copy():
    rows, labels, weights = X.copy(), Y.copy(), W.copy()
    machine = st.SupportVectorMachine().fit(rows, labels, weights)
    rows[:], labels[:], weights[:], machine.alpha[:] = 0, 0, 0, 0
    assert all(map(np.array_equal, machine.training_data, (X, Y, W)))
    assert machine.alpha.any()


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="limit is 1000"):
        st.SupportVectorMachine().fit(np.arange(3003.0)[:, None], np.arange(3003) // 3)
