"""Machines of every kind that can be saved, each with rows that it can predict."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from libsvm import svmutil
from scipy import sparse

import svmtoolbox as st

X, Y = st.datasets.moons(40, noise=0.3)
MANY, CLASSES = st.datasets.gaussian_mixture(45, classes=3, noise=0.8)
TARGETS, WEIGHTS = np.sin(X[:, 0]) + X[:, 1], 0.5 + np.arange(40) % 3
GRAM = np.exp(-np.square(X[:, None] - X).sum(axis=2))
WIDE = sparse.csr_array((X.ravel(), np.arange(80) % 8 * 999, np.arange(41) * 2), (40, 10**6))
TABLE = pd.DataFrame(MANY, columns=["a", "b"])
SVM = st.SupportVectorMachine


class Overshoots(st.Trainer):
    """A user's trainer that leaves the box, and breaks the equality."""

    def steps(self, state):
        state.move([0, 1], np.array([7.0, -3.0]))
        yield 1


def from_libsvm(rows, y, options):
    svmutil.svm_save_model("svm.model", svmutil.svm_train(y, rows, f"-q {options}"))
    return st.read_libsvm_model("svm.model")


def _with_duplicates():
    """So many rows that duplicates are solved as one."""
    return SVM(C=0.3).fit(np.tile(X, (51, 1)), np.tile(Y, 51), np.linspace(0.01, 0.1, 2040))


MIXED = pd.DataFrame({"x": X[:, 0], "kind": np.array(["a", "b", None])[np.arange(len(X)) % 3]})
MIXED.loc[3, "x"] = np.nan


def _on_a_table():
    return st.SupportVectorRegression(missing="mean", scale_target=True).fit(MIXED, TARGETS)


def _with_an_unused_class():
    machine = SVM(class_weight=dict(zip(np.unique(CLASSES).tolist(), (0, 2, 0.3))))
    return machine.fit(MANY, CLASSES, np.arange(45) % 4)


#: The kinds whose files are damaged in every way. Each gives a machine, and rows for it.
MAIN = {
    "scaled": lambda: (SVM(scale=True).fit(X * [1, 100], Y, WEIGHTS), X),
    "probabilities": lambda: (SVM(probability=True, trainer=st.SMO()).fit(X, Y), X),
    "many-classes": lambda: (
        SVM(class_weight="balanced").fit(TABLE, pd.Series(CLASSES).map("c{}".format)),
        TABLE,
    ),
    "one-vs-rest": lambda: (SVM(multiclass="one-vs-rest").fit(MANY, CLASSES), MANY),
    "sparse": lambda: (SVM(kernel=st.Polynomial()).fit(sparse.csr_array(X), Y), X),
    "wide": lambda: (SVM(scale=True).fit(WIDE, Y), WIDE),
    "precomputed": lambda: (SVM(kernel=st.Precomputed()).fit(GRAM, Y), GRAM),
    "stripped": lambda: (SVM(scale=True).fit(MANY, CLASSES).strip(), MANY),
    "libsvm": lambda: (from_libsvm(MANY, CLASSES, "-b 1"), MANY),
    "libsvm-regression": lambda: (from_libsvm(X, TARGETS, "-s 3"), X),
    "regression": lambda: (st.SupportVectorRegression().fit(X, TARGETS, WEIGHTS), X),
    "nu": lambda: (st.NuSupportVectorMachine().fit(X, Y, WEIGHTS), X),
    "one-class": lambda: (st.OneClassMachine().fit(X), X),
    "hard-margin": lambda: (SVM(C=np.inf, kernel=st.RBF(gamma=9)).fit(X, Y), X),
    "nystroem": lambda: (SVM(kernel=st.Nystroem(st.RBF(), 9), scale=True).fit(X, Y), X),
    "landmarks": lambda: (SVM(kernel=st.Nystroem(st.RBF(), 9)).fit(MANY, CLASSES).strip(), MANY),
    "table": lambda: (_on_a_table(), MIXED),
    "reduced": lambda: (_on_a_table().strip(vectors=5), MIXED),
    "w": lambda: (SVM(kernel=st.Linear(), scale=True).fit(MANY, CLASSES).strip(), MANY),
    "unconverged": lambda: (SVM(trainer=st.Chunking(size=4, max_iter=3)).fit(X, Y), X),
}

#: Unusual machines, whose files are whole although they may look damaged.
UNUSUAL = {
    "squared-hinge": lambda: (SVM(loss="squared_hinge").fit(X, Y), X),
    "unconverged-hard-margin": lambda: (SVM(C=np.inf, trainer=st.SMO(max_iter=1)).fit(X, Y), X),
    "outside-the-box": lambda: (
        SVM(trainer=Overshoots(max_iter=1)).fit(X, Y).set_params(trainer=None),
        X,
    ),
    "duplicates": lambda: (_with_duplicates(), X),
    "unused-class": lambda: (_with_an_unused_class(), MANY),
    "no-support-vectors": lambda: (st.SupportVectorRegression(epsilon=9).fit(X, TARGETS), X),
    "libsvm-no-support-vectors": lambda: (from_libsvm(X, TARGETS, "-s 3 -p 9"), X),
    "libsvm-one-class": lambda: (from_libsvm(X, Y, "-s 2"), X),
    "nu-regression": lambda: (st.NuSupportVectorRegression(nu=1).fit(X, TARGETS + 1e9), X),
    "added": lambda: (SVM(class_weight="balanced").fit(X, Y).add(X[:3] + 1, [5, 5, 1]), X),
    "removed": lambda: (SVM(scale=True).fit(MANY, CLASSES).remove(CLASSES == CLASSES[0]), MANY),
    "wide-added": lambda: (SVM(scale=True).fit(WIDE[:2], [-1, 1]).add(WIDE, Y).remove([0]), WIDE),
    "precomputed-removed": lambda: (
        SVM(kernel=st.Precomputed()).fit(sparse.csr_array(GRAM), Y).remove([0]),
        GRAM[:, 1:],
    ),
    "precomputed-table-added": lambda: (
        SVM(kernel=st.Precomputed())
        .fit(pd.DataFrame(GRAM[:30, :30]).add_prefix("row"), Y[:30])
        .add(GRAM[30:], Y[30:]),
        GRAM,
    ),
    "changed-after-fit": lambda: (
        SVM().fit(X, Y).set_params(C=-1, scale=True, probability=True, kernel=st.Linear()),
        X,
    ),
    "path": lambda: (st.RegularisationPath(SVM(probability=True)).fit(X, Y, WEIGHTS).at(0.7), X),
    "vast-C": lambda: (
        st.NuSupportVectorRegression(C=1e170, kernel=st.Linear()).fit(0 * X, 0 * Y),
        X,
    ),
    "minute-weights": lambda: (st.NuSupportVectorMachine().fit(X, Y, WEIGHTS * 1e-310), X),
    "wide-nystroem": lambda: (SVM(kernel=st.Nystroem(st.RBF(), 9)).fit(WIDE, Y), WIDE),
    "dates": lambda: (SVM().fit(X, (Y + 9).astype("datetime64[D]")), X),
    "constant": lambda: (SVM(scale=True, probability=True).fit(0 * X, Y > 0), X),
}


@cache
def machine_and_rows(kind):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", st.ConvergenceWarning)
        return (MAIN | UNUSUAL)[kind]()
