import numpy as np
import pytest
from problems import KERNELS
from scipy import sparse
from scipy.spatial.distance import cdist

import svmtoolbox as st

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(37, 3)), RANDOM.normal(size=(70, 3))


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_follows_its_formula(name):
    kernel, formula = KERNELS[name]
    assert kernel(A, B).dtype == np.float64
    np.testing.assert_allclose(kernel(A, B), formula(A, B), rtol=1e-12, atol=1e-13)
    # A user's kernel is its own formula, so only a Gram puts any of our code between the two.
    block = st.Gram(kernel, np.vstack([A, B])).block(np.arange(37), np.arange(37, 107))
    np.testing.assert_allclose(block, formula(A, B), rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("features", [1, 2, 7, 33, 200, 1500])
@pytest.mark.parametrize("density", [0.03, 1.0])
def test_blocks_and_products_in_every_layout(features, density):
    X = sparse.random_array(
        (131, features), density=density, random_state=np.random.default_rng(1), format="csr"
    )
    D, gamma, coefficients = X.toarray(), 1 / (1 + features * density), RANDOM.normal(size=50)
    rows, cols = RANDOM.integers(131, size=45), RANDOM.integers(131, size=50)
    for kernel, K in [
        (st.Linear(), D @ D.T),
        (st.Polynomial(degree=4, gamma=gamma, coef0=-1), (gamma * D @ D.T - 1) ** 4),
        (st.Sigmoid(gamma=gamma, coef0=-0.3), np.tanh(gamma * D @ D.T - 0.3)),
        (st.RBF(gamma=gamma), np.exp(-gamma * cdist(D, D, "sqeuclidean"))),
        (st.Laplacian(gamma=gamma), np.exp(-gamma * cdist(D, D, "cityblock"))),
    ]:
        for gram in st.Gram(kernel, X), st.Gram(kernel, D):
            block = K[np.ix_(rows, cols)]
            np.testing.assert_allclose(gram.block(rows, cols), block, atol=1e-11)
            for few in 1, 4, 8, 9, 16, 17:  # about one pack of columns, on any processor
                narrow = gram.block(rows, cols[:few])
                np.testing.assert_allclose(narrow, block[:, :few], atol=1e-11)
                assert np.array_equal(narrow, gram.block(rows, cols)[:, :few])  # the cache needs it
            np.testing.assert_allclose(gram.diagonal(), K.diagonal(), atol=1e-11)
            product = gram.product(rows, cols, coefficients)
            np.testing.assert_allclose(product, block @ coefficients, atol=1e-9)


@pytest.mark.parametrize("features", [3, 60])
def test_distances_survive_far_clusters(features):
    X = RANDOM.normal(size=(60, features)) + 1e7 * (np.arange(60) % 3)[:, None]
    K = np.exp(-cdist(X, X, "sqeuclidean") / features)
    np.testing.assert_allclose(st.RBF(gamma=1 / features)(X, X), K, atol=1e-9)


def test_gamma_and_sigma_exclude_each_other():
    with pytest.raises(ValueError, match="either gamma or sigma"):
        st.RBF(gamma=1, sigma=1)
    assert st.RBF(gamma=1).set_params(sigma=2).get_params() == {"gamma": None, "sigma": 2}
    assert st.SupportVectorMachine().set_params(kernel__gamma=3).kernel.gamma == 3


def test_the_default_gamma_is_the_inverse_of_the_weighted_variances():
    y, W = np.arange(37) % 2, RANDOM.uniform(size=37)
    variances = np.cov(A.T, aweights=W, bias=True).trace()
    assert st.SupportVectorMachine().fit(A, y, W).kernel_.gamma == pytest.approx(1 / variances)
    assert st.SupportVectorMachine().fit(np.full((37, 2), 0.1), y).kernel_.gamma == 1


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: st.RBF(gamma=-1), ValueError, "gamma must be positive"),
        (lambda: st.RBF(gamma="scale"), TypeError, "gamma must be a number"),
        (lambda: st.Polynomial(degree=2.5), ValueError, "degree"),
        (lambda: -2 * st.Linear(), ValueError, "factor"),
        (lambda: st.RBF(gamma=[1, 2])(A, B), ValueError, "2 widths"),
        (lambda: st.Linear()(A, B[:, :2]), ValueError, "features must agree"),
        (lambda: st.FunctionKernel(lambda U, V: U)(A, B), ValueError, "whole block"),
        (lambda: st.Precomputed() + st.Linear(), ValueError, "cannot be combined"),
        (lambda: st.Gram(st.Linear(), A).block([37], [0]), IndexError, "0 to 36"),
    ],
)
def test_bad_kernels_are_refused(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


def test_a_precomputed_kernel_equals_the_kernel():
    y, kernel = np.arange(70) % 3, st.RBF(gamma=0.5)
    direct = st.SupportVectorMachine(kernel=kernel).fit(B, y)
    given = st.SupportVectorMachine(kernel=st.Precomputed()).fit(kernel(B, B), y)
    for machine in given, given.strip():
        np.testing.assert_allclose(
            machine.decision_function(kernel(A, B)), direct.decision_function(A), atol=1e-4
        )


def test_rows_may_be_strings():
    def shared_letters(U, V):
        return [[len(set(u) & set(v)) for v in V] for u in U]

    machine = st.SupportVectorMachine(kernel=st.FunctionKernel(shared_letters), C=10)
    machine.fit(["abc", "abd", "xyz", "wxy"], ["early", "early", "late", "late"])
    assert machine.predict(["cab", "zzy"]).tolist() == ["early", "late"]
