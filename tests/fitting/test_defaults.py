"""What is left open follows the data, and what is stated is in the caller's units."""

import copy
import io
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as draws
from own_parts import LeastSquaresClassifier
from scipy import sparse
from shared import values
from sklearn import svm as libsvm
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.ensemble import AdaBoostClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import svmtoolbox as st

SVM, SVR, EXACT = st.SupportVectorMachine, st.SupportVectorRegression, st.Automatic(tol=1e-9)
REGRESSIONS = SVR, st.NuSupportVectorRegression, st.QuantileRegression
WINE, DIABETES = load_wine(return_X_y=True), load_diabetes(return_X_y=True, scaled=False)
SEEDS, POWERS = draws.integers(0, 10**6), draws.floats(-8, 8)
KERNELS = [
    st.RBF(),
    st.Laplacian(),
    st.Linear(),
    st.Polynomial(degree=2),
    st.Linear() + 2 * st.RBF(),
    st.Nystroem(st.RBF(), 40),
]


def held_out(machine, X, y, W=None):
    weighted = {} if W is None else {"sample_weight": W[::2]}
    return machine.fit(X[::2], y[::2], **weighted).score(X[1::2], y[1::2])


def reloaded(machine):
    machine.save(file := io.BytesIO())
    return st.load(io.BytesIO(file.getvalue()))


class TestUnits:
    @settings(max_examples=30)
    @given(draws.sampled_from([*KERNELS[:3], *KERNELS[4:]]), SEEDS, POWERS)
    def test_of_the_columns(self, kernel, seed, power):
        (X, y), random = WINE, np.random.default_rng(seed)
        units = 10 ** (power + random.uniform(-3, 3, 13)) * random.choice([-1, 1], 13)
        assert held_out(SVM(kernel=kernel), (X + random.normal(0, 1e3, 13)) * units, y) > 0.94

    @settings(max_examples=30)
    @given(draws.sampled_from([st.RBF(), st.Polynomial()]), draws.floats(-1.5, 1.5), POWERS)
    def test_of_two_columns_that_may_be_alike(self, kernel, apart, power):
        (X, y), order = (
            st.datasets.moons(400, noise=0.15),
            np.random.default_rng(0).permutation(400),
        )
        assert held_out(SVM(kernel=kernel), (X * [1, 10**apart] * 10**power)[order], y[order]) > 0.9

    @settings(max_examples=20)
    @given(draws.sampled_from(REGRESSIONS), POWERS, draws.floats(-1e3, 1e3))
    def test_of_the_target(self, kind, power, offset):
        (X, y), unit = DIABETES, 10**power
        plain, other = kind().fit(X, y), kind().fit(X, unit * (y + offset))
        np.testing.assert_allclose(other.predict(X) / unit - offset, plain.predict(X), atol=0.5)
        assert (other.C_, other.tol_) == pytest.approx((unit * y.std(), 1e-3 * unit * y.std()))
        assert other.solution.kkt_violation <= 1.5 * other.tol_

    @settings(max_examples=20)
    @given(draws.sampled_from(REGRESSIONS), SEEDS, POWERS)
    def test_of_the_weights(self, kind, seed, power):
        W = 10**power * np.random.default_rng(seed).uniform(0.5, 1.5, 442)
        assert held_out(kind(), *DIABETES, W) > 0.33
        assert held_out(SVM(), *WINE, W[:178]) > 0.94

    def test_boosting_has_weights_that_sum_to_one(self):
        assert held_out(AdaBoostClassifier(SVM(), n_estimators=3, random_state=0), *WINE) > 0.94

    def test_a_regression_is_as_good_as_a_careful_pipeline(self):
        peer = TransformedTargetRegressor(libsvm.SVR(), transformer=StandardScaler())
        expected = held_out(make_pipeline(StandardScaler(), peer), *DIABETES)
        assert held_out(SVR(), *DIABETES) == pytest.approx(expected, abs=0.01)

    def test_one_wild_target_does_not_widen_the_tube(self):
        X, y = st.datasets.sinc(400, noise=0.05)
        assert held_out(SVR(), X, np.where(np.arange(400) == 0, 1e5, y)) > 0.9

    def test_a_target_that_is_mostly_near_zero(self):
        X = (random := np.random.default_rng(0)).normal(size=(600, 3))
        assert held_out(SVR(), X, np.maximum(X[:, 0] - 1.3, 0) + random.normal(0, 1e-3, 600)) > 0.5

    @pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
    @pytest.mark.parametrize("code", [-99, 999999])
    def test_one_wild_cell_does_not_erase_its_column(self, code, form):
        X = np.random.default_rng(0).normal(size=(600, 3))
        y, X[0, 0] = 2 * X[:, 0] + X[:, 1], code
        assert held_out(SVR(), form(X), y) > 0.9

    @pytest.mark.parametrize("kind", [st.OneClassMachine, st.DataDescription])
    def test_a_detector_sees_its_small_column(self, kind):
        X = np.random.default_rng(0).normal(size=(300, 2)) * [1e4, 1e-3]
        assert kind(nu=0.05).fit(X).predict([[0, 0], [0, 8e-3]]).tolist() == [1, -1]

    def test_a_column_that_was_constant_does_not_drown_the_rest(self):
        X, y = st.datasets.moons(200)
        svm = SVM().fit(np.column_stack([X * [1, 300], np.zeros(200)]), y)
        assert svm.score(np.column_stack([X * [1, 300], np.full(200, 50)]), y) > 0.85


def words(n=600, seed=0):
    """tf-idf without half of its columns, so that the rows' lengths differ."""
    random, y = np.random.default_rng(seed), np.arange(n) // 2 % 2
    rates = 3 / np.arange(20, 3020) * np.exp(np.outer(2 * y - 1, random.normal(0, 0.5, 3000)))
    counts = random.poisson(3 * rates)
    idf = 1 + np.log((n + 1) / (1 + (counts > 0).sum(axis=0)))
    return sparse.csr_array(normalize(counts * idf)[:, ::2]), y


class TestColumnsThatShareAUnit:
    def test_pixels_lose_little(self):
        data = load_digits(return_X_y=True)
        assert held_out(SVM(), *data) > held_out(SVM(scale=False), *data) - 0.02

    @pytest.mark.parametrize("kernel", [st.RBF(), st.Linear()], ids=repr)
    def test_they_are_left_alone(self, kernel):
        embeddings = normalize(WINE[0] - WINE[0].mean(axis=0)), WINE[1]
        for X, y in st.datasets.moons(), words(), embeddings:
            auto, raw = (SVM(kernel=kernel, scale=s).fit(X, y) for s in ("auto", False))
            assert np.array_equal(auto.decision_function(X), raw.decision_function(X))

    def test_words_of_another_size_keep_their_proportions(self):
        X, y = words()
        svm = SVM(kernel=st.Linear())
        assert held_out(svm, X / 1e4, y) > 0.93
        (done,) = set(svm.preparation["done"])
        assert done.startswith("divided by")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", ["auto", "spread", True])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_alpha_b_and_the_kernel_give_f(kernel, scale, form):
    X, y = form(WINE[0]), np.where(WINE[1] == 1, 1, -1)
    svm = SVM(kernel=kernel, scale=scale, trainer=EXACT).fit(X, y)
    rows, f = svm.encode(X) if scale is True else X, svm.decision_function(X)
    np.testing.assert_allclose(svm.kernel_(rows, rows) @ (svm.alpha * y) - svm.b, f, atol=1e-6)
    assert scale is True or sparse.issparse(svm.encode(X)) == sparse.issparse(X)
    np.testing.assert_allclose(copy.copy(svm).fit(WINE[0], y).decision_function(X), f, atol=1e-6)
    for other in reloaded(svm), pickle.loads(pickle.dumps(svm)), reloaded(svm.strip()):
        np.testing.assert_allclose(other.decision_function(X), f, atol=1e-8)
    if isinstance(kernel, st.Linear) and scale is not True:
        np.testing.assert_allclose(X @ svm.w - svm.b, f, atol=1e-8)


def test_the_rule_in_the_manual():
    (X, y), rare = WINE, np.where(np.arange(178) == 9, 20, 5)
    spread = np.array([X[:, 0].std(), 15 / 3, X[1:, 12].std()])
    X = np.column_stack([X[:, 0], rare, [-99999, *X[1:, 12]]])
    gamma = 1 / (2 + (rare / 5).var())
    np.testing.assert_allclose(SVM().fit(X, y).kernel_.gamma, gamma / spread**2)


def test_very_wide_sparse_rows_are_scaled_on_the_columns_that_occur():
    X, y = st.datasets.moons(60)
    entries = (X * [1, 1e3]).ravel(), np.tile([3, 2**31 - 2], 60), 2 * np.arange(61)
    wide = sparse.csr_array(entries, (60, 2**31 - 1))
    svm, expected = (SVM(trainer=EXACT).fit(rows, y) for rows in (wide, X * [1, 1e3]))
    np.testing.assert_allclose(svm.alpha, expected.alpha, atol=1e-6)
    assert svm.score(wide, y) > 0.9
    f = svm.kernel_(wide, wide) @ (svm.alpha * y) - svm.b
    np.testing.assert_allclose(f, svm.decision_function(wide), atol=1e-8)


@settings(max_examples=20)
@given(draws.sampled_from([SVM, *REGRESSIONS]), SEEDS, draws.sampled_from([2, 4, 30]))
def test_weights_equal_copies(kind, seed, most):
    X, y = (each[::3] for each in (WINE if kind is SVM else DIABETES))
    W = np.random.default_rng(seed).integers(0, most, len(y))
    weighted = kind(trainer=EXACT).fit(X, y, W)
    repeated = kind(trainer=EXACT).fit(X.repeat(W, axis=0), y.repeat(W))
    assert weighted.C_ == pytest.approx(repeated.C_)
    np.testing.assert_allclose(values(weighted, X), values(repeated, X), atol=1e-5)


class TestWhatIsStated:
    X, y = st.datasets.moons(200)[0] * [1, 4], 50 * st.datasets.moons(200)[0][:, 0]

    @pytest.mark.parametrize(
        ("kernel", "theirs"),
        [
            (st.RBF(gamma=0.1), {"gamma": 0.1}),
            (st.Linear(), {"kernel": "linear"}),
            (st.Polynomial(degree=2), {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}),
        ],
    )
    def test_poses_libsvms_problem(self, kernel, theirs):
        svr = SVR(kernel=kernel, C=0.02, epsilon=3).fit(self.X, self.y, np.full(200, 90))
        expected = libsvm.SVR(C=1.8, epsilon=3, tol=1e-6, **theirs).fit(self.X, self.y)
        np.testing.assert_allclose(svr.predict(self.X), expected.predict(self.X), atol=0.02)
        assert (svr.C_, svr.epsilon_, svr.tol_) == (0.02, 3, 1e-3)

    def test_the_value_of_a_default_stands_if_it_is_stated(self):
        for store in reloaded, lambda machine: pickle.loads(pickle.dumps(machine)):
            stated, default = (
                store(SVR(trainer=trainer).fit(self.X, self.y)).fit(self.X, self.y)
                for trainer in (st.SMO(tol=1e-3), st.SMO())
            )
            assert (stated.tol_, default.tol_) == pytest.approx((1e-3, 1e-3 * self.y.std()))
        assert SVR(kernel=st.Polynomial(gamma=1)).fit(self.X, self.y).kernel_.gamma == 1

    def test_a_drowning_column_is_named(self):
        table = pd.DataFrame({"kind": ["a", "b"] * 89, "alcohol": WINE[0][:, 0]})
        table["proline"] = WINE[0][:, 12]
        with pytest.warns(UserWarning, match="'proline' varies so much"):
            SVM(kernel=st.RBF(gamma=0.1)).fit(table, WINE[1])
        SVM(kernel=st.RBF(gamma=0.1), scale=False).fit(table, WINE[1])


def test_edits_keep_what_was_chosen_even_after_saving():
    (X, y), W = DIABETES, np.full(100, 1e3)
    svr = reloaded(SVR(trainer=EXACT).fit(X[:100], y[:100], W))
    stated = SVR(kernel=svr.kernel_, C=svr.C_, epsilon=svr.epsilon_, trainer=EXACT)
    svr.add(X[100:200], 3 * y[100:200]).remove([0])
    stated.fit(X[1:200], np.append(y[1:100], 3 * y[100:200]), np.append(W[1:], np.ones(100)))
    np.testing.assert_allclose(svr.predict(X), stated.predict(X), atol=1e-5)
    assert (svr.C, svr.epsilon) == (None, None)


def test_a_users_machine_may_leave_C_open():
    W = np.full(178, 1 / 178)
    own = LeastSquaresClassifier(C=None).fit(*WINE, W)
    assert own.C_ == pytest.approx(178)
    assert own.score(*WINE) > 0.98


def test_scikit_learn_races_on_the_problem_that_was_chosen():
    race = st.compare_trainers(SVR(), *DIABETES, trainers=[st.SMO(), libsvm.SVR()])
    assert race["status"].tolist() == ["converged"] * 2
    assert race["objective"][0] == pytest.approx(race["objective"][1], rel=1e-5)


class TestASearchSettlesOnce:
    @pytest.mark.filterwarnings("ignore:The best point is on the grid's edge")
    @pytest.mark.parametrize(
        "machine", [SVM(), SVM(kernel=st.Linear()), LeastSquaresClassifier(C=1)], ids=repr
    )
    @pytest.mark.parametrize("kind", [st.AdaptiveSearch, st.GridSearch])
    def test_the_scale(self, kind, machine):
        X, y = WINE[0] * np.logspace(-6, 3, 13), WINE[1]
        search = kind(machine)
        assert held_out(search, X, y) > 0.93
        again = copy.copy(machine).set_params(**search.best_params).fit(X[::2], y[::2])
        assert np.array_equal(again.decision_function(X), search.decision_function(X))

    def test_the_scale_for_a_gradient(self):
        machine, (X, y) = SVM(loss="squared_hinge"), WINE
        search = st.GradientSearch(machine).fit(X[::2], y[::2] == 1)
        assert search.score(X[1::2], y[1::2] == 1) > 0.93
        assert search.best_params["scale"] == "spread"

    def test_the_marks_and_the_tolerance(self):
        random = np.random.default_rng(0)
        X, is_absent = random.normal(size=(200, 2)), random.random(200) < 0.3
        y = 1e7 * (X[:, 0] + 3 * is_absent)
        X[is_absent, 1] = np.nan
        search = st.AdaptiveSearch(SVR())
        assert held_out(search, X, y) > 0.98
        assert 1e3 < search.best_machine.tol_ < 1e5
        again = SVR().set_params(**search.best_params).fit(X[::2], y[::2])
        assert np.array_equal(again.predict(X), search.predict(X))

    def test_listed_values_are_in_the_callers_units(self):
        with pytest.warns(UserWarning, match="Column 12 varies"):
            search = st.GridSearch(SVM(), [{"kernel__gamma": 0.01}]).fit(*WINE)
        assert search.best_params == {"kernel__gamma": 0.01}


def test_text_with_a_long_tail_of_classes_goes_one_against_the_rest():
    random = np.random.default_rng(0)
    topic = np.repeat(np.arange(20), np.maximum(400 // np.arange(1, 21) ** 2, 6))
    is_topical, common = (
        random.random((len(topic), 30)) < 0.3,
        random.integers(0, 900, (len(topic), 30)),
    )
    used = np.where(is_topical, 900 + 20 * topic[:, None] + common % 20, common)
    X = sparse.csr_array((np.full(used.size, 0.18), used.ravel(), np.arange(0, used.size + 1, 30)))
    svm = SVM(kernel=st.Linear())
    assert (
        held_out(svm, X, topic)
        > held_out(SVM(kernel=st.Linear(), multiclass="one-vs-one"), X, topic) + 0.03
    )
    assert reloaded(svm).multiclass_ == "one-vs-rest"
    assert SVM().fit(*load_digits(return_X_y=True)).multiclass_ == "one-vs-one"


def test_one_large_count_does_not_flatten_a_column_that_is_mostly_zero():
    random = np.random.default_rng(0)
    counts = np.where(random.random(400) < 0.3, random.geometric(0.3, 400), 0.0)
    counts[0] = 60
    X = np.column_stack([counts, random.normal(0, 1000, 400)])
    gamma = st.SupportVectorMachine().fit(X, counts > 0).kernel_.gamma
    assert gamma * X.var(axis=0) == pytest.approx([0.5, 0.5])


def test_a_count_that_is_taken_as_classes_is_pointed_out():
    X = st.datasets.moons(300)[0]
    counts = np.random.default_rng(0).geometric(0.1, 300)
    for call in st.SupportVectorMachine().fit, partial(st.assess, st.SupportVectorMachine()):
        with pytest.warns(UserWarning, match="If it is a quantity, use SupportVectorRegression"):
            call(X, counts)
    st.SupportVectorMachine().fit(X, counts.astype(str))
    st.SupportVectorMachine().fit(X, np.arange(300) % 50)
