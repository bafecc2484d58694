"""Slacks, probabilities, held-out rows, many classes, sheets, and the path."""

import itertools

import numpy as np
import pandas as pd
import pytest
from drawn import legend, points_drawn, scatters
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.contour import ContourSet

import svmtoolbox as st

X, Y = st.datasets.moons(60, noise=0.3)
HELD = st.datasets.moons(30, noise=0.4, seed=1)
THREE = st.datasets.gaussian_mixture(90, classes=3, components=1, noise=0.9)
SVM = st.SupportVectorMachine


def segments(ax):
    return np.array(
        [each for each in ax.collections if type(each) is LineCollection][-1].get_segments()
    )


def pixels(ax, points):
    ax.figure.canvas.draw()
    across, up = ax.transData.transform(points).astype(int).T
    return np.array(ax.figure.canvas.buffer_rgba(), int)[::-1][up, across, :3]


class TestSlacks:
    def test_with_the_linear_kernel_they_are_xi_over_w_long(self):
        svm = SVM(kernel=st.Linear(), C=0.5).fit(X, Y)
        drawn, xi = segments(svm.plot(slacks=True)), 1 - Y * svm.decision_function(X)
        np.testing.assert_array_equal(drawn[:, 0], X[xi > 1e-3])
        wanted = (Y * xi)[xi > 1e-3, None] * svm.w / (svm.w @ svm.w)
        np.testing.assert_allclose(drawn[:, 1] - drawn[:, 0], wanted, atol=2e-3)

    def test_they_end_on_a_curved_margin(self):
        svm = SVM(C=3).fit(X, Y)
        starts, ends = segments(svm.plot(slacks=True)).transpose(1, 0, 2)
        labels = [Y[(start == X).all(axis=1)][0] for start in starts]
        np.testing.assert_allclose(svm.decision_function(ends), labels, atol=0.01)

    @pytest.mark.parametrize("view", ["slice", "margin"])
    def test_they_sum_to_the_loss(self, view):
        x, y = st.datasets.sinc(50)
        svr, svm = st.SupportVectorRegression(epsilon=0.05).fit(x, y), SVM().fit(x, y > 0.1)
        losses = np.abs(y - svr.predict(x)) - 0.05, 1 - np.sign(y - 0.1) * svm.decision_function(x)
        for machine, loss in zip((svr, svm), losses):
            lengths = np.abs(np.diff(segments(machine.plot(view=view, slacks=True)), axis=1))
            assert lengths.sum() == pytest.approx(loss.clip(0).sum(), abs=0.01)

    def test_a_picture_that_would_mislead_is_refused(self):
        wide = SVM().fit(np.column_stack([X, X.sum(axis=1)]), Y)
        for machine in wide, SVM().fit(*THREE):
            with pytest.raises(ValueError, match='Use view="margin"'):
                machine.plot(features=[0, 1], slacks=True)
        assert not pyplot.get_fignums()


class TestProbability:
    @pytest.mark.parametrize("data", [(X, Y), THREE], ids=["two", "three"])
    def test_the_tint_changes_where_the_probability_does(self, data):
        svm = SVM(probability=True).fit(*data)
        ax = svm.plot(shading="probability")
        fills = [each for each in ax.collections if isinstance(each, ContourSet) and each.filled]
        assert len(fills) == len(svm.classes_)
        for k, fill in enumerate(fills):
            p = svm.predict_proba(fill.get_paths()[2].vertices)[:, k]
            assert p.min() == pytest.approx(0.7, abs=0.005)
            assert p.max() < 0.805
        assert "probability of" in ax.figure.axes[1].get_ylabel()

    def test_in_the_margin_view(self):
        svm = SVM(probability=True).fit(X, Y)
        ax = svm.plot(view="margin", shading="probability")
        edge = [e for e in ax.collections if isinstance(e, ContourSet)][1].get_paths()[2].vertices
        is_beyond = svm.decision_function(X) > edge[:, 0].min()
        assert is_beyond.tolist() == (svm.predict_proba(X)[:, 1] > 0.7).tolist()
        assert ax.get_xlim() == svm.plot(view="margin").get_xlim()

    def test_it_needs_probabilities(self):
        with pytest.raises(ValueError, match="probability=True"):
            SVM().fit(X, Y).plot(shading="probability")


class TestHeldOut:
    def test_they_lie_at_their_features_and_their_errors_are_crossed(self):
        svm, (rows, y) = SVM().fit(X, Y), HELD
        ax = svm.plot(test=(pd.DataFrame(3 * rows), y))
        assert set(map(tuple, 3 * rows)) <= points_drawn(ax)
        assert ax.get_xlim()[1] > 3 * rows[:, 0].max()
        wrong = svm.predict(3 * rows) != y
        np.testing.assert_array_equal(scatters(ax)[-1].get_offsets(), 3 * rows[wrong])
        assert f"held out and wrong ({wrong.sum()})" in legend(ax)

    @pytest.mark.parametrize(
        ("machine", "data"),
        [
            (SVM(), (X, Y)),
            (SVM(), st.datasets.iris()),
            (SVM(kernel=st.Spectrum(1)), (["aab", "abb", "aaac", "bbbc", "ac"], [0, 1, 0, 1, 0])),
            (st.OneClassMachine(), (X, None)),
            (st.SupportVectorRegression(), (X, X[:, 0] ** 2)),
        ],
    )
    def test_in_the_margin_view_a_training_row_would_land_on_itself(self, machine, data):
        usual = machine.fit(*data).plot(view="margin")
        trained = np.array(sorted(points_drawn(usual)))
        for drawn in scatters(machine.plot(view="margin", test=data))[len(scatters(usual)) :]:
            distances = np.abs(drawn.get_offsets()[:, None] - trained).sum(axis=2).min(axis=1)
            assert len(distances) and distances.max() < 1e-3

    def test_bad_rows_are_named(self):
        with pytest.raises(ValueError, match="No label in test"):
            SVM().fit(X, Y).plot(test=(X, Y + 5))
        with pytest.raises(TypeError, match=r"must be \(X, y\)"):
            SVM().fit(X, Y).plot(test=X)


class TestManyClasses:
    @pytest.mark.parametrize("multiclass", ["one-vs-one", "dag"])
    def test_a_boundary_is_where_the_prediction_changes_even_on_a_coarse_grid(self, multiclass):
        svm = SVM(multiclass=multiclass).fit(*THREE)
        ax = svm.plot(resolution=30)
        lines = [e for e in ax.collections if isinstance(e, ContourSet) and not e.filled]
        corners = np.vstack([each.get_paths()[0].vertices for each in lines])
        around = [svm.predict(corners + 2e-3 * step) for step in np.vstack([np.eye(2), -np.eye(2)])]
        assert len(corners) > 50
        assert np.ptp(around, axis=0).all()

    def test_a_class_looks_the_same_in_each_pair(self):
        def looks(ax, count):
            shapes = (
                (e.get_facecolor()[0], e.get_paths()[0].vertices) for e in scatters(ax)[:count]
            )
            return [(to_hex(colour), shape.tolist()) for colour, shape in shapes]

        svm = SVM().fit(*THREE)
        whole, sheet = looks(ax := svm.plot(), 3), st.plot_pairs(svm)
        box = scatters(ax)[-1].get_paths()[0].vertices.tolist()
        assert all(shape != box for _, shape in whole)
        for panel, ((a, b), binary) in zip(sheet, svm.machines.items(), strict=True):
            assert looks(panel, 2) == looks(binary.plot(), 2) == [whole[a], whole[b]]
            assert (
                panel.get_title()
                == f"{a} against {b}\n|I| = {len(binary.I)}, |J| = {len(binary.J)}"
            )
            assert panel.get_xlim() == ax.get_xlim()

    def test_each_class_against_the_rest(self):
        sheet = st.plot_pairs(SVM(multiclass="one-vs-rest").fit(*st.datasets.iris()))
        assert legend(sheet[0])[:4] == ["the rest", "setosa", "versicolor", "virginica"]
        with pytest.raises(ValueError, match="needs a classifier"):
            st.plot_pairs(st.OneClassMachine().fit(X))


@pytest.mark.parametrize("count", [2500, 12_000])
@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_shows_through_the_common_one(count, rare):
    rows = np.random.default_rng(0).normal(size=(count, 2))
    y = np.where(np.arange(count) < 30, rare, 1 - rare)
    ax = SVM(kernel=st.Linear()).fit(rows, y).plot(colors={rare: "red", 1 - rare: "blue"})
    red, _, blue = pixels(ax, rows[:30]).T
    assert np.mean((red > 200) & (blue < 80)) > 0.85


def test_strings_get_the_margin_view():
    svm = SVM(kernel=st.Spectrum(1)).fit(["aab", "abb", "aaa", "bbb"], [0, 1, 0, 1])
    assert svm.plot().get_ylabel() == "remaining variation"


class TestSheets:
    GRID = {"C": [0.1, 1, 10, 100, 1000]}  # noqa: RUF012

    def test_its_size_and_columns_and_an_undistorted_plane(self):
        sheet = st.plot_panels(SVM(), X, Y, self.GRID, columns=2, figsize=(6, 7))
        (figure := sheet[0].figure).draw_without_rendering()
        assert (figure.get_size_inches().tolist(), len(figure.axes)) == ([6, 7], 5)
        assert [ax.get_subplotspec().colspan.start for ax in sheet] == [0, 1, 0, 1, 0]
        across, up = np.diff(sheet[3].transData.transform([[0, 0], [1, 1]]), axis=0)[0]
        assert across == pytest.approx(up)

    def test_the_users_axes(self):
        own = pyplot.subplots(2, 3)[1].ravel()
        assert st.plot_panels(SVM(), X, Y, self.GRID, ax=own[:5]).tolist() == own[:5].tolist()
        assert len(pyplot.get_fignums()) == 1
        with pytest.raises(ValueError, match="5 Axes"):
            st.plot_panels(SVM(), X, Y, self.GRID, ax=own)

    def test_the_legend_takes_its_room_from_all_the_users_axes_alike(self):
        sheet = st.plot_panels(SVM(), X, Y, {"C": [1, 10]}, ax=pyplot.subplots(1, 2)[1])
        (figure := sheet[0].figure).draw_without_rendering()
        np.testing.assert_allclose(sheet[0].bbox.size, sheet[1].bbox.size)
        assert figure.legends[0].get_window_extent().x0 > sheet[1].bbox.x1

    def test_long_numbers_do_not_collide(self):
        sheet = st.plot_panels(
            SVM(), X * [1e5, 1] + [5e5, 0], Y, self.GRID, columns=5, figsize=(11, 3)
        )
        sheet[0].figure.draw_without_rendering()
        for ax in sheet:
            low, high = ax.get_xlim()
            shown = [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
            boxes = [text.get_window_extent() for text in shown]
            assert boxes and not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))

    def test_tubes_have_one_key_and_each_panel_gives_its_width(self):
        x, y = st.datasets.sinc(40)
        sheet = st.plot_panels(st.NuSupportVectorRegression(), x, y, {"nu": [0.2, 0.6]})
        assert [text for text in legend(sheet[0]) if "tube" in text] == ["tube"]
        width = st.NuSupportVectorRegression(nu=0.6).fit(x, y).epsilon_
        assert sheet[1].get_title().endswith(f"ε = {width:.3g}")


@pytest.mark.parametrize("against", ["C", "1/C"])
def test_the_path_is_true_between_its_corners(against):
    path = st.RegularisationPath(SVM(), max_C=100).fit(X, Y)
    ax, order = path.plot(against=against), np.argsort(Y, kind="stable")
    lines = [line for each in ax.collections for line in each.get_segments()]
    events = np.unique(path.results["C"])
    for C in np.sqrt(events[1:-1] * events[2:])[::7]:
        exact = SVM(C=C, trainer=st.ActiveSet(tol=1e-11)).fit(X, Y).alpha[order] / C
        if against == "C":
            drawn = [np.interp(np.log(C), np.log(line[:, 0]), line[:, 1]) for line in lines]
        else:
            drawn = [np.interp(1 / C, *line[::-1].T) for line in lines]
        np.testing.assert_allclose(drawn, exact, atol=1e-3 if against == "C" else 1e-6)
    assert ax.get_xscale() == ("log" if against == "C" else "linear")


def test_a_proven_bound_is_filled_where_an_unproven_one_coincides():
    svm, Cs = SVM().fit(X, Y), [1e-3, 1e-2]
    ax = st.plot_estimates(svm, "C", Cs, estimates=[st.SupportVectorCount(), st.SpanRule()])
    count, span = ax.lines[:2]
    np.testing.assert_allclose(count.get_ydata(), span.get_ydata())
    ax.set_ylim(0, 2)
    span.set_visible(False)
    assert (pixels(ax, count.get_xydata()).sum(axis=1) < 400).all()


@pytest.mark.parametrize("style", ["seaborn-v0_8-talk", "seaborn-v0_8-paper", "dark_background"])
def test_keys_and_ticks_keep_the_style_after_its_context(style):
    svm = SVM().fit(X, Y)
    with pyplot.style.context(style):
        pictures = [svm.plot(test=HELD, flagged=[0]), st.plot_estimates(svm, "C", [0.01, 1])]
        pictures += [st.plot_kkt(svm), st.compare_trainers(svm, X, Y).plot()[1]]
        ink = to_hex(pyplot.rcParams["xtick.color"])
    for ax in pictures:
        ax.figure.draw_without_rendering()
        assert {to_hex(text.get_color()) for text in ax.get_xticklabels()} == {ink}
    for ax in pictures[:2]:
        keys = [key for key in ax.get_legend().legend_handles if getattr(key, "get_marker", str)()]
        assert all(key.get_markeredgewidth() > 0 for key in keys)
