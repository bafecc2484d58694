"""Shapley values against brute force over all subsets of the columns."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from scipy import sparse

import svmtoolbox as st

SVM, SVR = st.SupportVectorMachine, st.SupportVectorRegression
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 2, (70, 7)) * [1, 1, 1, 50, 1, 1, 1]
TARGET = X[:, 0] * X[:, 1] + np.sin(X[:, 3] / 20)
Y = TARGET > np.median(TARGET)
EXACT = {
    "linear": st.Linear(),
    "rbf": st.RBF(),
    "narrow": st.RBF(gamma=30),
    "laplacian": st.Laplacian(),
    "chi-square": st.ChiSquare(),
    "sum": 2 * st.RBF() + st.Linear() + 0.5 * st.Laplacian(),
    "columns": st.OnColumns(st.RBF(), [0, 1]) * st.OnColumns(st.Laplacian(), [1, 3])
    + st.OnColumns(st.Linear(), 6),
    "nystroem": st.Nystroem(st.RBF(), 20),
}


def brute_force(f, x, background):
    """x is one row, and both are DataFrames."""
    names = list(x.columns)
    subsets = [s for size in range(len(names) + 1) for s in itertools.combinations(names, size)]
    mixed = pd.concat([background.assign(**{n: x[n].iloc[0] for n in s}) for s in subsets])
    outputs = f(mixed)
    worth = dict(zip(subsets, outputs.reshape(len(subsets), len(background), -1).mean(axis=1)))
    return np.squeeze(
        [
            sum(
                (worth[tuple(n for n in names if n in s or n == name)] - worth[s])
                / math.comb(len(names) - 1, len(s))
                for s in subsets
                if name not in s
            )
            / len(names)
            for name in names
        ]
    )


def check(machine, f, rows=X, **options):
    table = pd.DataFrame(rows).rename(columns=str)
    why = st.explain(machine, rows[:2], rows[10:15], **options)
    wanted = brute_force(
        lambda mixed: f(mixed if hasattr(rows, "iloc") else mixed.to_numpy()),
        table[1:2],
        table[10:15],
    )
    np.testing.assert_allclose(
        (why.values.sum(axis=1) + why.base)[1], f(rows[1:2])[0], rtol=1e-9, atol=1e-9
    )
    return why, wanted


@pytest.mark.filterwarnings("ignore:Column 3 varies")
@pytest.mark.parametrize(
    ("kernel", "scale"),  # standardising would make counts negative
    [(k, s) for k in EXACT for s in ("auto", True, False) if (k, s) != ("chi-square", True)],
)
def test_the_exact_values(kernel, scale):
    svm = SVM(kernel=EXACT[kernel], scale=scale).fit(X, Y)
    why, wanted = check(svm, svm.decision_function)
    np.testing.assert_allclose(why.values[1], wanted, atol=1e-9)
    assert not why.errors.any()


@pytest.mark.parametrize(
    "machine",
    [
        SVR(scale_target=True),
        st.QuantileRegression(),
        SVR(kernel=st.Linear(), scale_target=True),
        st.OneClassMachine(),
        st.DataDescription(),
        st.NuSupportVectorMachine(probability=True),
        SVM(bias=False),
    ],
    ids=repr,
)
def test_every_machine_is_explained_in_its_own_units(machine):
    machine.fit(X, Y if hasattr(type(machine), "classes_") else 1000 * TARGET)
    why, wanted = check(machine, getattr(machine, "decision_function", machine.predict))
    np.testing.assert_allclose(why.values[1], wanted, atol=1e-8)
    assert not why.errors.any()


@pytest.mark.parametrize("kernel", [st.RBF(), st.Linear(), st.Polynomial()], ids=repr)
def test_a_raw_table_is_explained_by_its_own_columns(kernel):
    table = pd.DataFrame(
        {
            "id": range(70),
            "size": X[:, 0],
            "kind": np.array(list("abc"))[(X[:, 1] * 1.5).astype(int)],
        }
    )
    table = table.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(X[:, 3].round(), "D"))
    table.loc[[1, 11, 30], "size"] = np.nan
    svr = SVR(kernel=kernel).fit(table, TARGET)
    why, wanted = check(svr, svr.predict, table)
    np.testing.assert_allclose(why.values[1], wanted, atol=1e-9)
    assert (why.columns, why.importance[0]) == (["id", "size", "kind", "day"], 0)
    np.testing.assert_allclose(
        st.explain(svr, table[:2].iloc[:, ::-1], table[10:15]).values, why.values
    )
    _, reasons, effect = st.explain(svr, table).plot(row=1, column="kind")
    assert "size = (missing)" in [text.get_text() for text in reasons.get_yticklabels()]
    assert sorted(text.get_text() for text in effect.get_xticklabels()) == list("abc")


@pytest.mark.parametrize("multiclass", ["one-vs-one", "one-vs-rest"])
@pytest.mark.parametrize("kernel", [st.RBF(), st.Linear(), st.Matern()], ids=repr)
def test_many_classes_add_an_axis_of_binary_machines(kernel, multiclass):
    svm = SVM(kernel=kernel, multiclass=multiclass).fit(
        X[:, :4], np.argsort(np.argsort(TARGET)) // 18
    )
    parts = list(svm.machines.values())
    why, wanted = check(
        svm, lambda A: np.column_stack([each.decision_function(A) for each in parts]), X[:, :4]
    )
    np.testing.assert_allclose(why.values[1], wanted, atol=1e-9)
    assert why.outputs == list(svm.machines)
    assert why.to_frame().shape == (2, 4 * len(parts))
    reasons, predicted = why.plot()[1], svm.predict(X[:1, :4])[0]
    assert f" {predicted}" in reasons.get_xlabel()
    assert reasons.get_title().startswith(f"Row 0: {predicted}\n")


@given(some.integers(17, 120), some.sampled_from([0.3, 1, 10]), some.integers(0, 99))
def test_with_many_columns_fewer_nodes_lose_nothing(d, narrowness, seed):
    rows = np.random.default_rng(seed).normal(size=(12, d))
    svr = SVR(kernel=st.RBF(gamma=narrowness / d)).fit(rows, rows[:, 0])
    a, b = (np.exp(-narrowness / d * (row - rows) ** 2) for row in (rows[0], rows[1]))
    t, shares = np.polynomial.legendre.leggauss(d)
    mixed = b + (t[:, None, None] + 1) / 2 * (a - b)
    wanted = np.einsum(
        "t,s,tsj->j", shares / 2, svr.alpha, (a - b) * mixed.prod(axis=2, keepdims=True) / mixed
    )
    np.testing.assert_allclose(st.explain(svr, rows[:1], rows[1:2]).values[0], wanted, atol=1e-10)


def test_other_kernels_are_sampled_within_their_stated_errors():
    svm = SVM(kernel=st.Matern()).fit(X, Y)
    why, wanted = check(svm, svm.decision_function)
    assert 0.2 < np.abs((why.values[1] - wanted) / why.errors[1]).mean() < 2
    assert "sampled" in repr(why)
    exact, wanted = check(svm, svm.decision_function, rounds=10)  # then every subset is as cheap
    np.testing.assert_allclose(exact.values[1], wanted, atol=1e-10)


def test_a_subclass_is_explained_by_its_own_formula():
    class Squared(st.RBF):
        def compiled_form(self):
            return st.Form.exponential(2 * self.gamma)

    class Logged(SVR):
        def fit(self, X, y):
            return super().fit(np.sqrt(X), np.log(y))

        def predict(self, X):
            return np.exp(super().predict(np.sqrt(X)))

    for svr in SVR(kernel=Squared(gamma=0.3)), Logged():
        why, wanted = check(svr.fit(X[:, :3], TARGET + 2), svr.predict, X[:, :3])
        np.testing.assert_allclose(why.values[1], wanted, atol=1e-9)


@pytest.mark.parametrize("kernel", [st.RBF(gamma=0.5), st.Linear(), st.Tanimoto()], ids=repr)
def test_sparse_rows_and_threads_change_nothing(kernel):
    rows = np.where(X[:, :3] > 0.8, X[:, :3], 0)
    values = [
        st.explain(
            SVM(kernel=kernel, C=1, trainer=st.ActiveSet(tol=1e-10, threads=k)).fit(A, Y), A[:9]
        ).values
        for A, k in [(rows, 1), (rows, 3), (sparse.csr_array(rows), 1)]
    ]
    assert np.array_equal(values[0], values[1])
    np.testing.assert_allclose(values[0], values[2], atol=1e-7)


@pytest.mark.parametrize("n", [40, 400])
def test_the_default_background_takes_a_weight_as_copies(n):
    rows, y = st.datasets.moons(n, noise=0.3)
    W = np.where(y > 0, 4, np.arange(n) % 3)
    svm = SVM(trainer=st.ActiveSet(tol=1e-10))
    weighted = st.explain(svm.fit(rows, y, W), rows[:5])
    mean = np.average(svm.decision_function(rows), weights=W)
    copied = st.explain(svm.fit(rows.repeat(W, axis=0), y.repeat(W)), rows[:5])
    np.testing.assert_allclose(weighted.values, copied.values, atol=1e-6)
    assert weighted.base == pytest.approx(mean, abs=1e-9 if n < 100 else 0.2)


@pytest.mark.parametrize("kernel", [st.RBF(), st.Nystroem(st.RBF(), 20), st.Linear()], ids=repr)
def test_the_training_rows_terms_sum_to_f(kernel):
    svm = SVM(kernel=kernel).fit(X, Y, np.arange(70) % 3)
    terms = pickle.loads(pickle.dumps(st.explain(svm, X[:3]))).training_rows(2, 70)
    assert terms["term"].sum() - svm.b == pytest.approx(svm.decision_function(X[2:3])[0])
    np.testing.assert_allclose(
        terms["term"], (svm.alpha * (2 * Y - 1))[terms["row"]] * terms["kernel"]
    )
    assert (np.diff(np.abs(terms["term"])) <= 0).all()


def test_strings_are_one_column():
    words = ["aab", "abb", "aaac", "bbbc", "ac", "cb"]
    svm = SVM(kernel=st.Spectrum(1)).fit(words, [0, 1] * 3)
    why = st.explain(svm, words[:2])
    np.testing.assert_allclose(why.values[:, 0] + why.base, svm.decision_function(words[:2]))
    assert why.training_rows(1)["kernel"].max() == pytest.approx(1)


def test_bad_input_is_named():
    svm = SVM().fit(X, Y)
    for call, cause in [
        (lambda: st.explain(svm.strip(), X), "Pass some as background"),
        (lambda: st.explain(svm, X, Y), "background must hold rows"),
        (lambda: st.explain(svm, X[:, :3]), "expecting 7"),
        (
            lambda: st.explain(SVM(kernel=st.Precomputed()).fit(X @ X.T, Y), X @ X.T),
            "kernel matrix",
        ),
        (lambda: st.explain(svm, X[:2]).plot(row=2), "row must be below 2"),
        (lambda: st.explain(svm, X[:2]).training_rows(output="a"), "only one f"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    np.testing.assert_allclose(
        st.explain(svm.strip(), X[:2], X).values, st.explain(svm, X[:2], X).values
    )


@pytest.mark.parametrize("kernel", [st.RBF(), st.Linear()])
def test_the_terms_of_a_ball_sum_to_f_apart_from_the_rows_own_length(kernel):
    X = st.datasets.moons(40)[0]
    ball = st.DataDescription(kernel=kernel).fit(X)
    why = st.explain(ball, X[:4])
    sums = [why.training_rows(float(row), 40)["term"].sum() for row in range(4)]
    rest = ball.decision_function(X[:4]) + np.diag(ball.kernel_(X[:4], X[:4])) - sums
    assert np.ptp(rest) < 1e-9
