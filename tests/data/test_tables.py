"""Tables with text and gaps, against scikit-learn's transformers and against repeated rows."""

import copy
import io
import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as draws
from problems import EVERY_FORMULATION
from scipy import sparse
from shared import path, values
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import svmtoolbox as st

SVM, SVR, EXACT = st.SupportVectorMachine, st.SupportVectorRegression, st.Automatic(tol=1e-9)
LIBRARIES = {
    "pandas": lambda table: table,
    "nullable": lambda table: table.convert_dtypes(),
    "categories": lambda table: table.astype({"ward": "category"}),
    "polars": pl.from_pandas,
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
    "batch": lambda table: pa.RecordBatch.from_pandas(table, preserve_index=False),
}


def patients(n=90, seed=0):
    random = np.random.default_rng(seed)
    age, dose = random.normal(50, 12, n), random.normal(size=n)
    ward = random.choice(["north", "east", "west"], n)
    score = (age - 50) / 12 + dose**2 + 2 * (ward == "east") + random.normal(0, 0.5, n)
    table = pd.DataFrame({"age": age, "ward": ward, "dose": dose, "smokes": random.random(n) < 0.4})
    table.loc[random.random(n) < 0.15, "age"] = np.nan
    table.loc[random.random(n) < 0.1, "ward"] = None
    return table, np.where(score > np.median(score), "ill", "well"), 2e5 + 5e4 * score


TABLE, LABELS, PRICES = patients()
PROBE = patients(30, 1)[0]


def by_scikit_learn(machine):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = [("numbers", numbers, ["age", "dose", "smokes"]), ("text", hot, ["ward"])]
    return make_pipeline(ColumnTransformer(steps), machine)


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_what_scikit_learns_transformers_do(library):
    theirs = by_scikit_learn(SVC(gamma=0.3, tol=1e-9)).fit(TABLE, LABELS)
    svm = SVM(kernel=st.RBF(gamma=0.3), scale=True, missing="mean", trainer=EXACT)
    svm.fit(LIBRARIES[library](TABLE), LABELS)
    for other in LIBRARIES.values():
        f = svm.decision_function(other(PROBE))
        np.testing.assert_allclose(f, theirs.decision_function(PROBE), atol=1e-5)
    assert svm.feature_names_in_.tolist() == list(TABLE)
    assert svm.n_features_in_ == 4
    wards = [f"ward={name}" for name in ("(missing)", "east", "north", "west")]
    assert svm.encoded_names_.tolist() == ["age", "dose", "smokes", *wards]


def test_each_fold_fits_its_own_means_categories_and_target():
    table, folds = TABLE.copy(), KFold(3)
    table.loc[:5, "ward"] = "annexe"  # in the first fold alone
    settings = {"kernel": st.RBF(gamma=0.3), "trainer": EXACT}
    plain = TransformedTargetRegressor(SVR(**settings), transformer=StandardScaler())
    expected = cross_val_predict(by_scikit_learn(plain), table, PRICES, cv=folds)
    svr = SVR(scale=True, missing="mean", scale_target=True, **settings).fit(table, PRICES)
    errors = st.CrossValidation(folds=folds, loss="absolute_error").per_row(svr)
    np.testing.assert_allclose(errors, np.abs(expected - PRICES), atol=0.01)


def machine_and_targets(formulation, **settings):
    settings |= {"scale_target": True} if "regression" in formulation else {}
    machine = EVERY_FORMULATION[formulation](scale=True, missing="mean", trainer=EXACT, **settings)
    return machine, PRICES if "regression" in formulation else LABELS


@settings(max_examples=25)
@given(draws.sampled_from(list(EVERY_FORMULATION)), draws.integers(0, 10**6))
def test_weights_equal_copies(formulation, seed):
    (machine, y), table = machine_and_targets(formulation), TABLE.copy()
    W = np.random.default_rng(seed).integers(0, 4, len(y))
    table.loc[np.flatnonzero(W == 0)[:2], "ward"] = "closed"
    weighted = copy.copy(machine).fit(table, y, W)
    repeated = machine.fit(table.loc[table.index.repeat(W)], y.repeat(W))
    assert weighted.encoded_names_.tolist() == repeated.encoded_names_.tolist()
    np.testing.assert_allclose(values(weighted, PROBE), values(repeated, PROBE), 1e-5, 1e-5)


@pytest.mark.parametrize("kernel", [st.RBF(), st.Linear(), st.Nystroem(st.RBF(), 20)], ids=repr)
@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_it_is_saved_stripped_and_drawn(formulation, kernel):
    if formulation == "ball" and "Nystroem" in repr(kernel):
        kernel = st.Laplacian()
    machine, y = machine_and_targets(formulation, kernel=kernel)
    f = values(machine.fit(TABLE, y), PROBE)
    for each in machine, machine.strip():
        each.save(file := io.BytesIO())
        for stored in st.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(each)):
            assert np.array_equal(values(stored, PROBE), values(each, PROBE))
            assert stored.feature_names_in_.tolist() == list(TABLE)
        np.testing.assert_allclose(values(each, PROBE), f, 1e-8, 1e-8)
        assert "ward=east" in str(each)
    assert stored.plot(features=["dose", "ward"], resolution=8).get_xlabel() == "dose"


def test_the_training_rows_come_back_as_they_were_given():
    svr = SVR(missing="mean", scale=True, scale_target=True).fit(TABLE, PRICES)
    X, y, _ = svr.training_data
    assert np.array_equal(y, PRICES)
    assert pd.Series(X[:, 1]).fillna("").tolist() == TABLE["ward"].fillna("").tolist()
    assert np.array_equal(svr.predict(X), svr.predict(TABLE))
    assert np.array_equal(svr.predict(svr.support_vectors), svr.predict(TABLE.iloc[svr.support]))


@pytest.mark.parametrize("formulation", ["hinge", "regression"])
def test_edits_and_leaving_one_out_keep_the_encoding(formulation):
    machine, y = machine_and_targets(formulation)
    f = values(machine.fit(TABLE, y), PROBE)
    loss = {"hinge": "hinge", "regression": "absolute_error"}[formulation]
    left_out = st.LeaveOneOut(loss=loss).per_row(machine)
    for row in machine.support[:3]:
        without = copy.copy(machine).remove([row])
        own = values(without, TABLE.iloc[[row]])[0]
        expected = (
            max(1 - own * (1 if y[row] == "well" else -1), 0)
            if loss == "hinge"
            else abs(own - y[row])
        )
        assert left_out[row] == pytest.approx(expected, rel=1e-5, abs=1e-5)
        np.testing.assert_allclose(
            values(without.add(TABLE.iloc[[row]], y[[row]]), PROBE), f, 1e-6, 1e-6
        )
    with pytest.warns(UserWarning, match="'ward'.*annexe"):
        machine.add(PROBE[:1].assign(ward="annexe"), y[:1])
    assert machine.training_data[0][-1, 1] == "annexe"


def test_what_reads_a_fit_works_on_a_table():
    svm = SVM(scale=True, missing="mean", trainer=EXACT).fit(TABLE, LABELS)
    f = svm.decision_function(PROBE)
    np.testing.assert_allclose(
        st.RegularisationPath(svm).fit(TABLE, LABELS).at(1).decision_function(PROBE), f, atol=1e-6
    )
    race = st.compare_trainers(svm, TABLE, LABELS, trainers=[st.SMO(), SVC()], test=(TABLE, LABELS))
    assert race["test_score"].tolist() == [svm.score(TABLE, LABELS)] * 2
    smooth = copy.copy(svm).set_params(loss="squared_hinge")
    assert st.GradientSearch(smooth).fit(TABLE, LABELS).score(TABLE, LABELS) > 0.7
    three = SVM(missing="mean", scale=True, multiclass="one-vs-rest").fit(TABLE, np.arange(90) % 3)
    np.testing.assert_allclose(
        three.machines[2].decision_function(PROBE), three.decision_function(PROBE)[:, 2]
    )
    svr = SVR(scale=True, missing="mean", scale_target=True).fit(TABLE, PRICES)
    exact = st.LeaveOneOut(loss="absolute_error").estimate(svr)
    assert st.SpanRule().estimate(svr) == pytest.approx(exact, rel=0.25)
    with pytest.raises(ValueError, match="categories"):
        st.write_libsvm_model("svm.model", SVM(scale=False).fit(TABLE, LABELS == "ill"))


def test_pictures_use_the_callers_names_and_units():
    svm = SVM(scale=True, missing="mean").fit(TABLE, LABELS)
    ax = svm.plot(at={"ward": "west"}, resolution=10)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "dose")
    assert "ward = west" in ax.get_title()
    ax = svm.plot(features=["age", "ward"], resolution=10)
    assert [text.get_text() for text in ax.get_yticklabels()] == [
        "east",
        "north",
        "west",
        "(missing)",
    ]
    with pytest.raises(ValueError, match="east, north, west"):
        svm.plot(at={"ward": "south"})
    ax = SVR(scale_target=True, scale=True, missing="mean").fit(TABLE, PRICES).plot()
    assert 1e5 < np.mean(ax.get_ylim()) < 6e5
    assert f"{0.1 * PRICES.std():.3g}" in "".join(t.get_text() for t in ax.get_legend().get_texts())


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_subclass_is_given_its_own_kind_of_table(library):
    class Doubled(SVM):
        def fit(self, X, y, sample_weight=None):
            assert type(X) is type(table)
            return super().fit(X, y, sample_weight)

    table, criterion = LIBRARIES[library](TABLE), st.CrossValidation(loss="auc")
    own, plain = (kind(missing="mean", scale=True).fit(table, LABELS) for kind in (Doubled, SVM))
    assert criterion.estimate(own) == pytest.approx(criterion.estimate(plain), abs=2e-3)


class TestCategories:
    def test_a_new_one_is_named_and_belongs_to_none(self):
        svm = SVM(kernel=st.Linear(), missing="mean").fit(TABLE, LABELS)
        row = PROBE.dropna()[:1]
        with pytest.warns(UserWarning, match="'ward'.*south"):
            f = svm.decision_function(row.assign(ward="south"))
        numbers = row[["age", "dose", "smokes"]].to_numpy(float)
        assert f == pytest.approx(numbers @ svm.coef_[0, :3] + svm.intercept_)

    @pytest.mark.parametrize(
        "form", [np.asarray, sparse.csr_array, pd.DataFrame, np.ndarray.tolist]
    )
    def test_numbers_that_are_named(self, form):
        X = np.column_stack([np.arange(90) % 3 * 10, TABLE["dose"]])
        hot = np.column_stack([X[:, 1], X[:, :1] == [0, 10, 20]])
        svm = SVM(categorical=np.array([0]), scale=False, trainer=EXACT).fit(form(X), LABELS)
        f = SVM(scale=False, trainer=EXACT).fit(hot, LABELS).decision_function(hot)
        svm.save("svm.npz")
        np.testing.assert_allclose(
            st.load("svm.npz").fit(form(X), LABELS).decision_function(X), f, atol=1e-7
        )

    def test_a_categorical_type_can_be_overruled(self):
        table = pd.DataFrame(
            {"dose": TABLE["dose"], "stage": pd.Categorical(np.arange(90) % 3 * 5)}
        )
        svm = SVM(treat={"stage": "number"}).fit(table, LABELS)
        assert np.array_equal(svm.alpha, SVM().fit(table.astype(float), LABELS).alpha)
        binned = table.assign(stage=pd.cut(table["dose"], 3))
        assert len(SVM().fit(binned, LABELS).encoded_names_) == 4

    def test_many_stay_sparse(self):
        X, y = st.datasets.moons(4000)
        table = pd.DataFrame({"x": X[:, 0], "serial": [f"p{i}" for i in range(4000)]})
        SVM(categorical="serial").fit(table, y)
        tracemalloc.start()
        SVM(categorical="serial", trainer=st.Automatic(memory_mb=32)).fit(table, y).predict(table)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 60e6  # the dense matrix takes 128 MB

    def test_a_kernel_that_cannot_take_text_is_told_the_remedy(self):
        with pytest.raises(TypeError, match=r"categorical=\[\]"):
            SVM(kernel=st.FunctionKernel(lambda A, B: A @ B.T)).fit(TABLE, LABELS)

    def test_a_users_kernel_is_given_text_unless_told_otherwise(self):
        kinds = set()
        kernel = st.FunctionKernel(
            lambda A, B: kinds.add(A.dtype.kind) or 1.0 * (A[:, -1:] == B[:, -1])
        )
        table = TABLE[["dose", "ward"]].fillna("none")
        SVM(kernel=kernel).fit(table, LABELS)
        assert kinds == {"O"}
        SVM(kernel=kernel, categorical=["ward"]).fit(table, LABELS)
        assert kinds == {"O", "f"}


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.rename(columns={"dose": "mg"}), "missing: dose; unknown: mg"),
        (lambda table: table.assign(dose="high"), "'dose', which holds text"),
        (lambda table: table.assign(ward=3), "'ward' held text, but now it holds numbers"),
        (lambda table: table.assign(dose=np.inf), "infinity in row 0, column 'dose'"),
    ],
)
def test_columns_are_checked_alike(library, change, cause):
    svm = SVM(missing="mean").fit(LIBRARIES[library](TABLE), LABELS)
    with pytest.raises(ValueError, match=cause):
        svm.predict(LIBRARIES[library](change(PROBE)))


def test_names_that_are_not_text():
    X = TABLE[["dose", "smokes"]].to_numpy(float)
    for names in ["dose", 0], [0, 1], [("a", 1), ("a", 2)], pd.to_datetime(["2020", "2021"]):
        table = pd.DataFrame(X, columns=names)
        SVM().fit(table, LABELS).save("svm.npz")
        assert np.array_equal(st.load("svm.npz").predict(table), st.load("svm.npz").predict(X))
        assert np.array_equal(st.load("svm.npz").encode(table.iloc[:, ::-1]), X)
    unnamed = SVM().fit(pd.DataFrame(X), LABELS)
    assert not hasattr(unnamed, "feature_names_in_")
    assert np.array_equal(unnamed.predict(pd.DataFrame(X, columns=["a", "a"])), unnamed.predict(X))


def test_one_row_whose_types_cannot_be_inferred():
    svm = SVM(missing="mean").fit(TABLE, LABELS)
    row = {"age": [None], "ward": [None], "dose": [Decimal("0.5")], "smokes": [True]}
    expected = svm.decision_function([[np.nan, np.nan, 0.5, 1]])
    for make in pd.DataFrame, pl.DataFrame, pa.table:
        assert svm.decision_function(make(row)) == expected


@pytest.mark.parametrize(
    ("settings", "table", "cause"),
    [
        ({"missing": "refuse"}, TABLE, r"row \d+, column '(age|ward)'.*missing=\"mean\""),
        ({"missing": "median"}, TABLE, "'mean', 'fill', 'mark', 'refuse'"),
        ({"missing": "mean", "categorical": ["wrad"]}, TABLE, "no column 'wrad'"),
        ({"missing": "mean", "categorical": [True, False]}, TABLE, "no column True"),
        ({"treat": {"age": "text"}}, TABLE, r"treat\['age'\] must be one of"),
        ({"treat": {"ward": "date"}}, TABLE, "'ward', '.*' is not a date"),
        ({"treat": {"age": "ignore"}, "categorical": "age"}, TABLE, "'category' and 'ignore'"),
        ({"categorical": [2]}, TABLE.set_axis([1, 2, 3, 4], axis=1), "position of that named 3"),
        ({"categorical": [0], "kernel": st.Precomputed()}, np.eye(90), "kernel matrix"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(settings, table, cause):
    with pytest.raises(ValueError, match=cause):
        SVM(**settings).fit(table, LABELS)


def test_sparse_columns_stay_sparse_beside_others():
    rows = sparse.random_array(
        (90, 300), density=0.02, random_state=np.random.default_rng(0), format="csr"
    )
    wide = pd.DataFrame.sparse.from_spmatrix(rows).fillna(0).add_prefix("word")
    table = pd.concat([TABLE[["age"]], wide, TABLE[["ward"]]], axis=1)
    svm = SVM(missing="mean", scale=True, trainer=EXACT).fit(table, LABELS)
    assert sparse.issparse(svm._model.data.X)
    assert sparse.issparse(SVM().fit(wide, LABELS).support_vectors)
    dense = table.astype(dict.fromkeys(wide, float)).assign(**wide.sparse.to_dense())
    expected = copy.copy(svm).fit(dense, LABELS).decision_function(dense)
    np.testing.assert_allclose(svm.decision_function(table), expected, atol=1e-7)


@pytest.mark.parametrize("factor", [1e5, 1e-2])
def test_a_target_far_from_the_scale_of_C_and_epsilon(factor):
    X, y = st.datasets.sinc(200, noise=0.05)
    with pytest.warns(UserWarning, match="Leave C and epsilon open"):
        assert SVR(C=1, epsilon=0.1).fit(X, factor * y).score(X, factor * y) < 0.05
    assert SVR(scale_target=True, C=10).fit(X, factor * y).score(X, factor * y) > 0.9
    assert SVR(C=10 * factor, epsilon=0.03 * factor).fit(X, factor * y).score(X, factor * y) > 0.9


def test_a_scaled_target_with_a_precomputed_kernel_or_no_spread():
    X, y = st.datasets.sinc(40)
    K, svr = st.RBF(gamma=1)(X, X), SVR(kernel=st.Precomputed(), scale_target=True, trainer=EXACT)
    f = svr.fit(K, y).predict(K)
    np.testing.assert_allclose(svr.remove([39]).add(K[39:], y[39:]).predict(K), f, atol=1e-7)
    assert SVR(scale_target=True).fit(X, np.full(40, 0.3)).predict(X).tolist() == [0.3] * 40


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("formulation", sorted(set(EVERY_FORMULATION) - {"ball"}))
def test_coef_and_intercept_give_f(formulation, scale):
    machine, y = machine_and_targets(formulation, kernel=st.Linear())
    X = TABLE[["age", "dose"]].fillna(40).to_numpy()
    if formulation == "nu":  # which needs classes that a line can part
        y = X[:, 0] > np.median(X[:, 0])
    machine.set_params(scale=scale).fit(X, y)
    f = (X @ machine.coef_.T + machine.intercept_).ravel()
    np.testing.assert_allclose(f, values(machine, X), rtol=1e-9, atol=1e-7)


def test_scikit_learn_selects_features_by_coef():
    X, y = st.datasets.iris()
    X = np.hstack([np.random.default_rng(0).normal(size=(150, 3)), X])
    svm = SVM(kernel=st.Linear())
    for select in lambda m: RFE(m, n_features_to_select=2), SelectFromModel:
        ours, theirs = (select(m).fit(X, y).get_support() for m in (svm, SVC(kernel="linear")))
        assert ours.tolist() == theirs.tolist()
    assert not hasattr(SVM().fit(X, y), "coef_")
    assert not hasattr(st.DataDescription(kernel=st.Linear()).fit(X), "coef_")


def test_the_penguins():
    table = pd.read_csv(path("files/penguins.csv"))
    machine, criterion = SVM(scale=True, missing="mean"), st.CrossValidation(folds=3, loss="auc")
    X, y = table.drop(columns="species"), table["species"]
    search = st.AdaptiveSearch(machine, criterion=criterion).fit(X, y, groups=table["year"])
    search.best_machine.save("model.npz")
    assert search.best_error < 0.01
    assert (
        st.load("model.npz").score(
            pl.read_csv(path("files/penguins.csv"), null_values="NA").drop("species"), y
        )
        > 0.97
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pl.DataFrame({"a": [1.0, 2.0]}).lazy(), r"collect\(\)"),
        (pd.DataFrame({"a": [1, 2], "b": [[1], [2, 3]]}), "column 'b' holds a list"),
    ],
)
def test_a_table_that_cannot_be_read_is_told_why(table, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SVM().fit(table, [0, 1])


def test_the_text_that_is_no_number_is_the_one_blamed():
    svm = SVM().fit(pd.DataFrame({"a": [0.0, 1.0]}), [0, 1])
    with pytest.raises(ValueError, match="'high' in row 1"):
        svm.predict(pd.DataFrame({"a": ["0.1", "high"]}))
