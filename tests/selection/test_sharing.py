"""A search's points share what is worked out from each fold, and get what they would alone."""

import numpy as np
import pandas as pd
import pytest

import svmtoolbox as st
from svmtoolbox.data._encoding import Encoding

SVM = st.SupportVectorMachine


def table(rows=120):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(9, 50, rows), "b": random.normal(size=rows)})
    X["kind"], y = random.choice(list("pqr"), rows), X["a"] / 50 + X["b"] > random.normal(size=rows)
    X.loc[::7, "a"], X.loc[3, "b"] = np.nan, 500
    return X, y.to_numpy()


@pytest.mark.parametrize("folds", [3, 15])
def test_each_point_has_the_error_that_it_has_alone(folds):
    (X, y), criterion = table(), st.CrossValidation(folds=folds, loss="hinge")
    axes = {
        "kernel": [st.RBF(gamma=0.1), st.Linear(), st.Polynomial(degree=2, gamma=0.01)],
        "scale": [True, "spread"],
        "missing": ["fill", "mark"],
    }
    svm = SVM(C=1, trainer=st.Automatic(tol=1e-8))
    errors = st.GridSearch(svm, axes, criterion=criterion).fit(X, y).errors
    for place in np.ndindex(errors.shape):
        point = {name: values[k] for (name, values), k in zip(axes.items(), place)}
        alone = criterion.estimate(svm.unfitted().set_params(**point).fit(X, y))
        assert errors[place] == pytest.approx(alone, rel=1e-5)


@pytest.mark.filterwarnings("ignore:.*edge")
def test_a_fold_is_encoded_once_for_all_widths(monkeypatch):
    calls, around = [], Encoding.around
    monkeypatch.setattr(Encoding, "around", lambda *given: calls.append(1) or around(*given))
    st.GridSearch(SVM(scale=True), {"kernel__gamma": 2.0 ** np.arange(-9, 3)}).fit(*table())
    assert 5 <= len(calls) < 12
