"""Styles, legends and sheets of panels."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from drawn import legend, lines_at, scatters
from matplotlib import cycler, pyplot
from matplotlib.colors import to_hex

import svmtoolbox as st

X, Y = st.datasets.moons(60, noise=0.3)
SVM = st.SupportVectorMachine
FITTED = SVM(C=3).fit(X, Y)
PICTURES = {
    "slice": FITTED.plot,
    "bands": lambda ax: SVM().fit(*st.datasets.iris()).plot(ax),
    "shaded": lambda ax: st.SupportVectorRegression().fit(X, X[:, 0] ** 2).plot(ax),
    "kkt": lambda ax: st.plot_kkt(FITTED, ax),
    "path": lambda ax: st.RegularisationPath(SVM(), max_C=10).fit(X, Y).plot(ax),
}


def test_a_style_sets_the_ink_the_colours_and_the_size():
    own = {"axes.prop_cycle": cycler(color=["red", "lime"]), "figure.figsize": (3, 2)}
    with pyplot.style.context(["dark_background", own]):
        ax = FITTED.plot()
    *classes, free, _ = scatters(ax)
    assert [to_hex(drawn.get_facecolor()[0]) for drawn in classes] == ["#ff0000", "#00ff00"]
    assert (
        to_hex(free.get_edgecolor()[0]) == to_hex(ax.collections[0].get_edgecolor()[0]) == "#ffffff"
    )
    assert ax.figure.get_size_inches().tolist() == [3, 2]


def test_colours_markers_and_rings_can_be_set():
    usual = scatters(FITTED.plot())
    own = scatters(FITTED.plot(colors={1: "black"}, markers=["^", "o"], ring_size=0.5))
    assert np.array_equal(own[0].get_facecolor(), usual[0].get_facecolor())
    assert to_hex(own[1].get_facecolor()[0]) == "#000000"
    assert np.array_equal(own[0].get_paths()[0].vertices, usual[1].get_paths()[0].vertices)
    assert usual[0].get_sizes()[0] < own[2].get_sizes()[0] < usual[2].get_sizes()[0]
    bare = FITTED.plot(ring_size=0)
    assert (len(scatters(bare)), legend(bare)) == (2, ["-1", "1", "boundary", "margins, f = ±1"])
    for options in {"colors": {"cat": "red"}}, {"colors": ["red", "rde"]}, {"markers": ["o"]}:
        with pytest.raises(ValueError, match=next(iter(options))):
            FITTED.plot(**options)


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("picture", PICTURES)
def test_a_legend_is_in_the_figure_and_covers_no_axes(picture, layout):
    for columns in 1, 2:
        figure, axes = pyplot.subplots(1, columns, figsize=(8, 4), layout=layout, squeeze=False)
        box = PICTURES[picture](axes[0, 0]).get_legend()
        figure.draw_without_rendering()
        extent = box.get_window_extent()
        assert not any(extent.overlaps(ax.bbox) for ax in figure.axes)
        assert all(figure.bbox.padded(1).contains(*corner) for corner in extent.corners())


def test_a_legend_lists_only_what_is_drawn_and_explains_weights():
    wide = SVM().fit(np.column_stack([X, Y]), Y)
    assert "boundary" not in legend(wide.plot(features=[0, 1], at={2: 50}))
    assert not any(text.startswith("J") for text in legend(SVM(C=1e6).fit(X, X[:, 0] > 0).plot()))
    ax = SVM().fit(X, Y, 1 + 3 * (Y > 0)).plot()
    assert legend(ax)[-2:] == ["weight 1", "weight 4"]
    keys = [handle.get_markersize() ** 2 for handle in ax.get_legend().legend_handles[-2:]]
    np.testing.assert_allclose(keys, [drawn.get_sizes()[0] for drawn in scatters(ax)[:2]])


def test_a_targets_name_labels_its_axis_and_is_stored():
    svr = st.SupportVectorRegression().fit(X[:, :1], pd.Series(X[:, 1], name="$ price"))
    svr.add([[0.0]], [0.0]).save(file := io.BytesIO())
    for each in (
        svr,
        svr.strip(),
        st.load(io.BytesIO(file.getvalue())),
        pickle.loads(pickle.dumps(svr)),
    ):
        assert each.plot().get_ylabel() == "$ price"
    assert svr.plot(view="margin").get_xlabel() == "actual $ price"


def test_a_crowd_fades_and_its_support_vectors_stay_on_top():
    svm = SVM().fit(*st.datasets.moons(8000, noise=0.3))
    *classes, free, bounded = scatters(svm.plot(resolution=20))
    assert all(drawn.get_alpha() < 0.5 and drawn.get_rasterized() for drawn in classes)
    assert free.get_zorder() > bounded.get_zorder() > classes[1].get_zorder()
    assert len(bounded.get_offsets()) == len(svm.J)
    assert bounded.get_edgecolor()[0, 3] < 0.3 < free.get_edgecolor()[0, 3]


def test_each_panel_shows_its_own_machine():
    grid = {"C": [1, 30], "kernel__gamma": [0.5, 1, 2]}
    sheet = st.plot_panels(SVM(), X, Y, grid, weights := 1 + np.arange(60) % 2)
    for (i, j), ax in np.ndenumerate(sheet):
        C, gamma = grid["C"][i], grid["kernel__gamma"][j]
        svm = SVM(C=C, kernel=st.RBF(gamma=gamma)).fit(X, Y, weights)
        np.testing.assert_allclose(svm.decision_function(lines_at(ax, 0)), 0, atol=0.02)
        assert ax.get_title().startswith(f"C = {C}, gamma = {gamma}\n")
        assert ax.get_legend() is None
        assert ax.get_shared_x_axes().joined(ax, sheet[0, 0])
    assert (sheet.shape, len(sheet[0, 0].figure.legends)) == ((2, 3), 1)
    assert st.plot_panels(st.OneClassMachine(), X, None, {"nu": [0.1, 0.5]}).shape == (2,)
    with pytest.raises(ValueError, match="2 x 3 x 1"):
        st.plot_panels(SVM(), X, Y, grid | {"scale": [True]})


def test_light_rows_stay_visible_beside_a_heavy_one():
    ax = SVM().fit(X, Y, np.r_[1000, np.ones(59)]).plot(markers=["x", "+"])
    assert min(drawn.get_sizes().min() for drawn in scatters(ax)) >= 4
    assert legend(ax)[-1] == "weight 1000"


def test_a_crowd_shows_the_commoner_class_beyond_each_margin():
    rows, y = st.datasets.moons(40_000, noise=0.25)
    svm = SVM(kernel=st.Nystroem(st.RBF(gamma=1), 50)).fit(rows, y)
    ax, f = svm.plot(colors=["blue", "red"]), svm.decision_function(rows)
    ax.figure.canvas.draw()
    image = np.array(ax.figure.canvas.buffer_rgba(), int)[::-1]
    for side in -1, 1:
        across, up = ax.transData.transform(rows[(side * f > 1.2) & (side * f < 2.5)]).astype(int).T
        redder = image[up, across, 0] > image[up, across, 2]
        assert np.mean(redder == (side > 0)) > 0.95


def test_rows_are_spread_over_their_categories_cell_with_no_pattern():
    table = pd.DataFrame({"a": ["p"] * 60, "b": ["q"] * 59 + ["r"]})
    ax = SVM().fit(table, Y).plot()
    places = np.vstack([drawn.get_offsets() for drawn in scatters(ax)[:2]])
    assert len(np.unique(places[places[:, 1] < 0.5] // 0.125, axis=0)) > 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"ax": "surface"}, "one matplotlib Axes, not str"), ({"colors": "nope"}, "as a colour")],
)
def test_a_slip_in_the_arguments_is_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        SVM().fit(X, Y).plot(**options)
