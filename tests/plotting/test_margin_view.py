"""The default picture for many features puts no row on the wrong side."""

import numpy as np
import pytest
from drawn import legend, rows_drawn, scatters
from hypothesis import given, settings
from hypothesis import strategies as draws
from matplotlib import pyplot
from problems import sample
from scipy import sparse

import svmtoolbox as st

SVM = st.SupportVectorMachine
X, Y, W = sample("hinge")


def boundary(ax):
    return next(line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == "-")


@settings(max_examples=15)
@given(
    draws.integers(0, 999),
    draws.integers(2, 4),
    draws.sampled_from(["one-vs-one", "one-vs-rest", "dag"]),
    draws.booleans(),
    draws.sampled_from([0.01, 1, 100]),
)
def test_each_row_lies_in_the_region_of_its_prediction(seed, classes, scheme, probability, C):
    random = np.random.default_rng(seed)
    y = np.append(np.arange(4 * classes) % classes, random.integers(2, size=25))
    rows = random.normal(size=(len(y), 4)) + np.eye(4)[y]
    svm = SVM(C=C, multiclass=scheme, probability=probability).fit(rows, y)
    ax = svm.plot()
    across, up = rows_drawn(ax, y).T
    regions = across > boundary(ax) if ax.get_xlabel() == "f(x)" else up.round()
    assert np.array_equal(regions, svm.predict(rows))
    pyplot.close()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_upwards_is_the_first_principal_component_of_what_f_leaves(form):
    svm = SVM(kernel=st.Linear()).fit(form(X), Y, W + 1)
    f, up = rows_drawn(svm.plot(), Y).T
    np.testing.assert_allclose(f, svm.decision_function(X), atol=1e-9)
    known, roots = np.column_stack([np.ones(len(f)), f]), np.sqrt(W + 1)[:, None]
    left = X - known @ np.linalg.lstsq(roots * known, roots * X)[0]
    component = left @ np.linalg.svd(roots * left)[2][0]
    assert abs(np.corrcoef(up, component)[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest"])
def test_with_many_classes_the_free_vectors_lie_on_the_margin(scheme):
    rows, y = st.datasets.iris()
    ax = SVM(multiclass=scheme).fit(rows, y).plot()
    free, bounded = (drawn.get_offsets()[:, 0] for drawn in scatters(ax)[3:])
    np.testing.assert_allclose(free, 1, atol=2e-3)
    assert bounded.max() < 1.002
    assert np.count_nonzero(rows_drawn(ax, y)[:, 0] < 0.998) <= len(bounded)
    assert [text.get_text() for text in ax.get_yticklabels()] == np.unique(y).tolist()


@pytest.mark.parametrize("kind", [st.OneClassMachine, st.DataDescription])
def test_one_class_has_a_boundary_and_no_margins(kind):
    machine = kind(nu=0.3).fit(X)
    ax = machine.plot()
    np.testing.assert_allclose(scatters(ax)[0].get_offsets()[:, 0], machine.decision_function(X))
    assert (boundary(ax), legend(ax)[-1]) == (0, "boundary")


def test_a_kernel_matrix_gives_the_picture_of_its_rows():
    kernel, exact = st.RBF(gamma=0.3), st.Automatic(tol=1e-9)
    expected = rows_drawn(SVM(kernel=kernel, trainer=exact).fit(X, Y).plot(), Y)
    svm = SVM(kernel=st.Precomputed(), trainer=exact).fit(kernel(X, X), Y)
    np.testing.assert_allclose(rows_drawn(svm.plot(view="margin"), Y), expected, atol=1e-6)
    places = rows_drawn(svm.strip().plot(view="margin"), Y[svm.support])
    np.testing.assert_allclose(places[:, 0], expected[svm.support, 0], atol=1e-6)


def test_a_predict_of_ones_own_sets_the_regions():
    class Wary(SVM):
        def predict(self, X):
            return np.where(self.decision_function(X) > 0.7, 1, -1)

    svm = Wary().fit(X, Y)
    assert np.array_equal(2 * rows_drawn(svm.plot(), Y)[:, 1].round() - 1, svm.predict(X))


def test_rows_with_nothing_but_f_are_still_spread_out():
    ax = SVM(kernel=st.Linear()).fit(X[:, :1], Y).plot(view="margin")
    assert rows_drawn(ax, Y)[:, 1].std() == pytest.approx(1)


def test_views_that_do_not_apply_are_refused():
    svm = SVM().fit(X, Y)
    for options, message in [
        ({"view": "margin", "features": [0, 1]}, "every feature"),
        ({"view": "surface", "features": [0]}, "two features"),
        ({"view": "surface", "ax": pyplot.gca()}, "3-D Axes"),
        ({"view": "top"}, "view"),
    ]:
        with pytest.raises(ValueError, match=message):
            svm.plot(**options)
