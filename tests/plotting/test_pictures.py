"""Slices and surfaces, and the pictures of model selection."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from drawn import legend, lines_at, scatters
from matplotlib import pyplot
from matplotlib.colors import to_hex
from problems import FORMULATIONS, sample
from scipy import sparse

import svmtoolbox as st

X, Y = st.datasets.moons(80, noise=0.3)


def test_the_boundary_margins_and_sets_are_where_they_belong():
    W = np.arange(80) % 4
    machine = st.SupportVectorMachine(C=3).fit(X, Y, W)
    ax = pyplot.subplots()[1]
    assert machine.plot(ax=ax, flagged=st.XiAlpha()) is ax
    for level in -1, 0, 1:
        np.testing.assert_allclose(machine.decision_function(lines_at(ax, level)), level, atol=0.01)
    negative, _, free, bounded, flagged = scatters(ax)
    assert np.array_equal(free.get_offsets(), X[machine.I])
    assert np.array_equal(bounded.get_offsets(), X[machine.J])
    assert np.array_equal(flagged.get_offsets(), X[st.XiAlpha().per_row(machine) > 0])
    assert np.ptp(negative.get_sizes() / W[(Y < 0) & (W > 0)]) < 1e-9


@pytest.mark.parametrize("form", [lambda A: pd.DataFrame(A, columns=list("abc")), sparse.csr_array])
def test_a_slice_holds_the_other_features(form):
    rows, y, W = sample("hinge")
    machine = st.SupportVectorMachine().fit(form(rows), y, W)
    named = hasattr(machine, "feature_names_in_")
    order = np.argsort(rows[:, 1])
    median = rows[order[np.searchsorted(np.cumsum(W[order]), W.sum() / 2)], 1]
    for at, held in (None, median), ({"b" if named else 1: 0.5}, 0.5):
        ax = machine.plot(features=["c", "a"] if named else [2, 0], at=at)
        c, a = lines_at(ax, 0).T
        f = machine.decision_function(np.column_stack([a, np.full(len(a), held), c]))
        np.testing.assert_allclose(f, 0, atol=0.01)
        assert f"= {held:.4g}" in ax.get_title()
        assert ax.get_xlabel() == ("c" if named else "feature 2")
    with pytest.raises(ValueError, match="no feature 'z'"):
        machine.plot(features=["z", 0])


@pytest.mark.parametrize("features", [1, 2, 3])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_every_machine_draws(formulation, features):
    rows, y, W = sample(formulation)
    machine = FORMULATIONS[formulation]().fit(rows[:, :features], y, W)
    st.write_libsvm_model("svm.model", machine)
    for each in machine, machine.strip(), st.read_libsvm_model("svm.model"):
        ax = each.plot(resolution=30)
        ax.figure.canvas.draw()
        rings = [drawn for drawn in scatters(ax) if len(drawn.get_facecolor()) == 0]
        assert sum(len(drawn.get_offsets()) for drawn in rings) == len(machine.support)
    idle, bounded, free = (drawn.get_offsets() for drawn in scatters(st.plot_kkt(machine)))
    assert (len(free), len(bounded)) == (len(machine.I), len(machine.J))
    riser = getattr(machine, "epsilon_", formulation != "one-class")
    if formulation == "squared-hinge":
        riser = 1 - machine.alpha[machine.I] / (machine.C_ * W[machine.I])
    np.testing.assert_allclose(np.abs(free[:, 0]), np.abs(riser * 1.0), atol=2e-3)
    assert idle[:, 1].tolist() == [0] * (len(rows) - len(machine.support))


@pytest.mark.parametrize("count", [3, 12, 30])
def test_each_class_has_its_own_colour(count):
    ax = st.SupportVectorMachine().fit(*st.datasets.gaussian_mixture(300, classes=count)).plot()
    assert len({to_hex(each.get_facecolor()[0]) for each in scatters(ax)[:count]}) == count


def test_users_text_stays_text():
    labels, columns = np.where(Y > 0, "_<b>rich", r"$5 \or $10"), [r"$\oops$", "<i>_x"]
    machine = st.SupportVectorMachine().fit(pd.DataFrame(X, columns=columns), labels)
    ax = machine.plot()
    ax.figure.canvas.draw()
    assert legend(ax)[:2] == [r"$5 \or $10", "_<b>rich"]
    assert [ax.get_xlabel(), ax.get_ylabel()] == columns
    assert "<b>" not in machine._repr_html_()
    assert "&lt;i&gt;_x" in machine._repr_html_()


def test_pictures_of_model_selection():
    machine = st.SupportVectorMachine(loss="squared_hinge").fit(X, Y)
    grid = {"C": [1e-3, 1, 1e6], "scale": [False], "kernel": [st.Linear(), st.RBF()]}
    search = st.GridSearch(machine, grid).fit(X, Y)
    assert np.array_equal(search.plot().images[0].get_array(), 1 - search.errors[:, 0].T)
    descent = st.GradientSearch(machine, ["C"]).fit(X, Y)
    assert np.array_equal(descent.plot().lines[0].get_ydata(), descent.errors)
    truth = st.plot_estimates(machine, "C", [1, 10]).lines[-1].get_ydata()
    assert truth[0] == st.LeaveOneOut().estimate(machine)
    path = st.RegularisationPath(st.SupportVectorMachine()).fit(X, Y)
    assert sum(len(each.get_segments()) for each in path.plot().collections) == 80


def test_a_slice_of_wide_rows_is_evaluated_in_pieces():
    rows = np.random.default_rng(0).normal(size=(20, 2000))
    svm = st.SupportVectorMachine().fit(rows, rows[:, 0] > 0)
    svm.plot(features=[0, 1], resolution=2)
    tracemalloc.start()
    svm.plot(features=[0, 1], resolution=100)  # all at once, these would take 160 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6


def test_at_alone_leaves_other_features_to_vary():
    svm = st.SupportVectorMachine().fit(*st.datasets.iris())
    ax = svm.plot(at={0: 5, 1: 7}, resolution=10)
    assert (ax.get_xlabel(), ax.get_title()) == (
        "feature 2",
        "Slice at feature 0 = 5, feature 1 = 7",
    )
    with pytest.warns(UserWarning, match=r"at\[0\] is not used"):
        svm.plot(features=[0, 1], at={0: 5}, resolution=10)


def test_with_probabilities_the_boundary_is_where_predict_changes():
    svm = st.SupportVectorMachine(C=0.3, probability=True).fit(X[:, 1:], Y, 1 + 4 * (Y > 0))
    curve, level = svm.plot().lines[:2]
    x, f = curve.get_data()
    assert np.array_equal(f > level.get_ydata()[0], svm.predict(x[:, None]) > 0)
    assert not np.array_equal(f > 0, svm.predict(x[:, None]) > 0)


def test_rows_lie_on_the_surface_of_f():
    svm = st.SupportVectorMachine(C=3).fit(X, Y)
    ax = svm.plot(view="surface")
    heights = scatters(ax)[0]._offsets3d[2]
    np.testing.assert_allclose(heights, svm.decision_function(X[Y < 0]))
    low, high = np.quantile(svm.decision_function(X), [0, 1])
    assert ax.get_zlim()[0] < low < high < ax.get_zlim()[1] < high + 2
    many = st.SupportVectorMachine().fit(*st.datasets.gaussian_mixture(30, classes=3))
    ax = many.plot(view="surface", resolution=10)
    np.testing.assert_allclose(scatters(ax)[3]._offsets3d[2], 1, atol=2e-3)


def test_the_path_picks_out_rows_and_counts_the_sets():
    path = st.RegularisationPath(st.SupportVectorMachine(), max_C=100).fit(X, Y, 1 + (Y > 0))
    svm = st.SupportVectorMachine(C=7, trainer=st.Automatic(tol=1e-8)).fit(X, Y, W := 1 + (Y > 0))
    alpha, sets, error = path.plot(rows=[svm.I[0]]).figure.axes
    share = np.interp(7, *alpha.lines[0].get_data())
    assert share == pytest.approx(svm.alpha[svm.I[0]] / 7 / W[svm.I[0]], abs=0.02)
    assert legend(alpha)[-1] == f"row {svm.I[0]}"
    found = [
        y[np.searchsorted(C, 7) - 1] for C, y in (n.get_data() for n in (*sets.lines, *error.lines))
    ]
    assert found == pytest.approx([len(svm.I), len(svm.J), 1 - svm.score(X, Y, W)])


def test_estimates_show_where_a_bound_fails_and_keep_room_for_the_truth():
    svm, Cs = st.SupportVectorMachine().fit(X, Y), [0.001, 1, 1000]
    ax = st.plot_estimates(svm, "C", Cs, estimates=[st.XiAlpha()])
    hollow, crossed = scatters(ax)
    assert hollow.get_offsets()[:, 0].tolist() == crossed.get_offsets()[:, 0].tolist() == [0.001]
    assert legend(ax)[-2:] == ["not a proven bound", "below the true error"]
    ax = st.plot_estimates(svm, "C", Cs[1:], estimates=[st.RadiusMargin()])
    bound, truth = (line.get_ydata().max() for line in ax.lines)
    assert bound > 100
    assert (ax.transScale + ax.transLimits).transform((1, truth))[1] > 0.2


def test_the_true_error_is_in_the_estimates_loss_and_every_estimate_is_drawn():
    svr = st.SupportVectorRegression(C=1).fit(*st.datasets.sinc(30))
    squared, absolute = st.LeaveOneOut(), st.LeaveOneOut(loss="absolute_error")
    ax = st.plot_estimates(svr, "C", [1], estimates=st.CrossValidation())
    assert ax.get_ylabel() == "squared error"
    assert ax.lines[-1].get_ydata()[0] == pytest.approx(squared.estimate(svr))
    ax = st.plot_estimates(svr, "C", [1], estimates=[squared, absolute])
    assert ax.get_ylabel() == "squared error, absolute error"
    assert ax.lines[0].get_ydata()[0] == pytest.approx(absolute.estimate(svr))


def test_estimates_are_drawn_in_order_and_only_a_proven_bound_is_filled():
    svm = st.SupportVectorMachine().fit(X, Y)
    ax = st.plot_estimates(svm, "C", [10, 1, 3], estimates=[st.SupportVectorCount(), st.SpanRule()])
    Cs, spans = ax.lines[1].get_data()
    assert Cs.tolist() == [1, 3, 10]
    assert spans[0] == st.SpanRule().estimate(svm)
    (hollow,) = scatters(ax)
    assert hollow.get_offsets()[:, 1].tolist() == spans.tolist()
    assert scatters(st.plot_estimates(svm, "C", [1], estimates=st.SpanRule())) == []
