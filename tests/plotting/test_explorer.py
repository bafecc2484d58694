"""The explorer, driven by made-up mouse events. `browser/` drives it with real ones."""

import io
import itertools

import matplotlib.style
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_webagg_core import FigureCanvasWebAggCore
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.svm import SVC, SVR, OneClassSVM

import svmtoolbox as st
from svmtoolbox.plotting import _frontend

pytestmark = pytest.mark.slow

PEERS = {"two classes": SVC, "three classes": SVC, "regression": SVR, "one class": OneClassSVM}


def mouse(explorer, action, point, ax=None, **options):
    canvas, pixel = explorer.figure.canvas, (ax or explorer.ax).transData.transform(point)
    event = MouseEvent(f"{action}_event", canvas, *pixel, **options)
    canvas.callbacks.process(event.name, event)


def click(explorer, point, button=1, **options):
    for action in "button_press", "button_release":
        mouse(explorer, action, point, button=button, **options)


def shown_text(explorer):
    texts = [*explorer.figure.texts, *explorer.ax.texts]
    return "\n".join(text.get_text() for text in texts if text.get_visible())


def drawn_texts(explorer):
    """Each text that is drawn, the axes' numbers included."""
    drawn, draw = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, on: [drawn.append(text), draw(text, on)])
        explorer.figure.savefig(io.BytesIO(), format="rgba")
    return [text for text in dict.fromkeys(drawn) if text.get_visible() and text.get_text().strip()]


def test_the_explorer_follows_clicks_and_controls():
    explorer = st.explore([[0, 0], [4, 4]], ["no", "yes"])
    explorer.controls["weight"].set_val(1)
    click(explorer, (1, 3))
    click(explorer, (3, 1), button=3)
    assert explorer.machine.training_data[1].tolist() == ["no", "yes", "yes", "no"]
    assert explorer.machine.training_data[2].tolist() == [1, 1, 10, 10]

    explorer.controls["width"].set_val(0)
    explorer.controls["trainer"].set_active(1)
    assert explorer.machine.kernel.sigma == 1
    assert isinstance(explorer.machine.trainer, st.SMO)
    explorer.controls["kernel"].set_active(3)
    assert isinstance(explorer.machine.kernel, st.Linear)

    for point in explorer.X:
        click(explorer, point)
    assert (explorer.machine, len(explorer.X)) == (None, 0)
    click(explorer, (1, 1))
    click(explorer, (2, 2), button=3)
    assert explorer.machine.predict([[0, 0]]).tolist() == ["yes"]


def test_a_dragged_point_keeps_its_row_label_and_weight():
    explorer = st.explore([[0, 0], [4, 4], [4, 0]], ["no", "yes", "no"], [2, 3, 4])
    mouse(explorer, "button_press", (0, 0), button=1)
    for place in (1, 1), (1, 2):
        mouse(explorer, "motion_notify", place, button=1)
    mouse(explorer, "button_release", (1, 2), button=1)
    mouse(explorer, "motion_notify", (3, 2))
    X, y, weights = explorer.machine.training_data
    np.testing.assert_allclose(X, [[1, 2], [4, 4], [4, 0]], atol=0.02)
    assert (y.tolist(), weights.tolist()) == (["no", "yes", "no"], [2, 3, 4])


@pytest.fixture
def in_browser(monkeypatch):
    """An explorer, and a function that sends it one of the messages that a browser would."""
    manager = FigureCanvasWebAggCore.new_manager(Figure((8.1, 5.2)), 0)
    monkeypatch.setattr("matplotlib.pyplot.figure", lambda **_: manager.canvas.figure)
    explorer = st.explore([[0, 0], [4, 4], [4, 0], [1, 3], [3, 1], [3, 3]], [0, 1, 0, 1, 1, 0])
    manager.canvas.draw()

    def send(kinds, point, control=None, held=False):
        ax = explorer.controls[control].ax if control else explorer.ax
        x, y = (ax.transAxes if control == "exact" else ax.transData).transform(point)
        message = {"x": x, "y": explorer.figure.bbox.height - y, "button": 0, "modifiers": []}
        for kind in kinds.split():
            manager.handle_json(message | {"type": kind, "buttons": int(held)})

    return explorer, send


CLICK = "button_press button_release "
DOUBLE_CLICK = 2 * CLICK + "dblclick"


def test_a_drag_ends_if_the_button_was_released_outside(in_browser):
    explorer, send = in_browser
    send("button_press", (1, 0.5), "C", held=True)
    send("figure_leave", (4, 0.5), "C", held=True)
    send("motion_notify", (-2, 0.5), "C")
    assert explorer.machine.C == pytest.approx(10, rel=0.1)

    send("button_press", (0, 0), held=True)
    send("motion_notify", (1, 1), held=True)
    send("figure_leave", (-3, 1), held=True)
    send("motion_notify", (2, 2))
    np.testing.assert_allclose(explorer.X[0], (1, 1), atol=0.02)

    send("button_press", (0.5, 0.5), "step", held=True)
    send("figure_leave", (3, 0.5), "step", held=True)
    send("motion_notify " + CLICK, (2, 2))
    assert (len(explorer.X), explorer.machine.solution.status) == (7, "converged")


@pytest.mark.skipif(matplotlib.__version_info__ < (3, 10), reason="its events have no `buttons`")
def test_a_drag_goes_on_if_the_button_is_still_down(in_browser):
    explorer, send = in_browser
    send("button_press", (0, 0), held=True)
    send("figure_leave", (-3, 1), held=True)
    assert explorer.X[0].tolist() == [0, 0]  # it was dragged, and so is not removed
    send("motion_notify", (2, 2), held=True)
    np.testing.assert_allclose(explorer.X[0], (2, 2), atol=0.02)


def test_a_double_click_is_two_clicks(in_browser):
    explorer, send = in_browser
    send(DOUBLE_CLICK, (0.5, 0.5), "step")
    solution = explorer.machine.solution
    assert (solution.status, solution.iterations) == ("max_iter", 2)
    send(CLICK, (0.5, 0.5), "finish")
    assert explorer.machine.solution.converged
    send(DOUBLE_CLICK, (1, 0.5), "C")
    send("motion_notify", (-2, 0.5), "C")
    assert explorer.machine.C == pytest.approx(10, rel=0.1)
    send(DOUBLE_CLICK, (0.4, 0.5), "exact")
    assert "exact" in explorer.estimates


@pytest.mark.parametrize("names", [["age", "income"], [1, 0]])
def test_the_machine_finds_a_tables_columns_by_name(names):
    X, y = st.datasets.moons(60)
    table = pd.DataFrame(X, columns=names)
    explorer = st.explore(table, y)
    click(explorer, (2, 1))
    f = explorer.machine.decision_function
    np.testing.assert_array_equal(f(table[names[::-1]]), f(X))


def test_the_machine_keeps_none_of_the_explorers_limits():
    explorer = st.explore()
    click(explorer, (0.5, 0.5), ax=explorer.controls["step"].ax)
    machine = explorer.machine
    assert machine.solution.iterations == 1
    assert machine.trainer.get_params() == st.Automatic().get_params()
    assert "changed since" not in machine.summary()
    assert machine.add([[0, 0]], [1]).solution.converged
    assert machine.fit(explorer.X, explorer.y).solution.converged


@pytest.mark.parametrize("frames", [pd, pl])
def test_a_series_is_one_feature(frames):
    X, y = st.datasets.sinc(40)
    table = frames.DataFrame({"effect": y, "dose": X[:, 0]})
    explorer = st.explore(table["dose"], table["effect"])
    np.testing.assert_array_equal(
        explorer.machine.predict(table), st.explore(X, y).machine.predict(X)
    )
    assert {"dose", "effect"} <= {text.get_text() for text in drawn_texts(explorer)}
    ax = explorer.machine.plot()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("dose", "effect")


STYLES = "default", "seaborn-v0_8-talk", "seaborn-v0_8-paper", "dark_background"


@pytest.mark.parametrize("style", [*STYLES, {"font.size": 18, "figure.dpi": 200}], ids=str)
@pytest.mark.parametrize("task", ["three classes", "regression"])
def test_all_text_is_clear_and_fits_a_small_screen(style, task, monkeypatch):
    monkeypatch.setattr(_frontend, "is_notebook", lambda: True)
    X, y = st.datasets.gaussian_mixture(60, classes=3)
    table = pd.DataFrame(X * [0.004, 9000], columns=["$dose_", "income"])
    rows = (table["$dose_"], table["income"]) if task == "regression" else (table, y)
    with matplotlib.style.context(style):
        explorer = st.explore(*rows)
    figure, texts = explorer.figure, drawn_texts(explorer)
    assert figure.bbox.width <= 820
    boxes = {text: text.get_window_extent() for text in texts}
    for text, box in boxes.items():
        assert figure.bbox.count_contains(box.corners()) == 4, text
        assert not box.overlaps(explorer.ax.bbox), text
        shades = matplotlib.colors.to_rgba_array([text.get_color(), figure.get_facecolor()])
        assert np.ptp(shades[:, :3].mean(axis=1)) > 0.5, text
    # The estimates' title runs over the blank first line of their values.
    clashes = [
        (one, other)
        for one, other in itertools.combinations(texts, 2)
        if boxes[one].overlaps(boxes[other]) and not one.get_text().startswith("Leave-one-out")
    ]
    assert clashes == []


def test_resting_on_a_point_shows_its_alpha_and_f():
    explorer = st.explore()
    svm, row = explorer.machine, explorer.machine.I[0]
    mouse(explorer, "motion_notify", explorer.X[row])
    f = svm.decision_function(explorer.X)[row]
    assert f"row {row}, weight 1\nα = {svm.alpha[row]:.3g} (I), f = {f:.3g}" in shown_text(explorer)
    mouse(explorer, "motion_notify", (-100, -100))
    assert "α =" not in shown_text(explorer)


@pytest.mark.parametrize("task", PEERS)
def test_each_task_shows_libsvms_machine_after_a_click(task):
    explorer = st.explore()
    explorer.controls["task"].set_active(list(PEERS).index(task))
    count, corner = len(explorer.X), explorer.ax.transLimits.inverted().transform((0.03, 0.97))
    click(explorer, corner, modifiers=["shift"])
    assert len(explorer.X) == count + 1
    assert task != "three classes" or explorer.y[-1] == 1
    machine = explorer.machine
    settings = {k: v for k, v in machine.get_params().items() if k in ("C", "nu", "epsilon")}
    peer = PEERS[task](gamma=0.5 / machine.kernel.sigma**2, **settings).fit(explorer.X, explorer.y)
    assert len(set(machine.support) ^ set(peer.support_)) <= 1

    loss = "absolute_error" if task == "regression" else None
    assert explorer.estimates["exact"] == st.LeaveOneOut(loss=loss).estimate(machine)
    assert all(name in shown_text(explorer) for name in explorer.estimates)
    explorer.controls["exact"].set_active(0)
    assert explorer.estimates
    assert "exact" not in explorer.estimates
    explorer.controls["task"].set_active(0 if task != "two classes" else 1)
    explorer.controls["task"].set_active(list(PEERS).index(task))
    assert len(explorer.X) == count + 1


@pytest.mark.parametrize("trainer", range(4))
def test_stepping_takes_one_iteration_at_a_time(trainer):
    explorer = st.explore()
    explorer.controls["trainer"].set_active(trainer)
    optimum, objectives = explorer.machine.solution.objective, [0]
    for count in 1, 2, 3:
        click(explorer, (0.5, 0.5), ax=explorer.controls["step"].ax)
        assert explorer.machine.solution.iterations == count
        objectives.append(explorer.machine.solution.objective)
    assert objectives == sorted(objectives)
    assert 0 < objectives[-1] < optimum
    assert 1 <= len(explorer.ax.collections[-1].get_offsets()) <= 3  # the rows that moved
    click(explorer, (0.5, 0.5), ax=explorer.controls["finish"].ax)
    assert explorer.machine.solution.objective == optimum


def test_without_a_window_it_says_what_to_enter():
    text = shown_text(st.explore())
    assert "%matplotlib qt" in text
    assert "click" not in text


def test_the_rows_tell_the_task():
    X, y = st.datasets.moons(20)
    assert isinstance(st.explore(X).machine, st.OneClassMachine)
    assert isinstance(st.explore(X[:, :1], X[:, 1]).machine, st.SupportVectorRegression)
    with pytest.raises(ValueError, match="X has 4, and y has 3"):
        st.explore(*st.datasets.iris())
    with pytest.raises(ValueError, match="two classes"):
        st.explore(X, y, task="regression")


def test_a_redrawn_frame_equals_one_drawn_from_nothing():
    explorer = st.explore()
    canvas, controls = explorer.figure.canvas, explorer.controls
    for change in (
        lambda: [controls["C"].set_val(power) for power in (1, 2)],
        lambda: controls["kernel"].set_active(1),
        lambda: controls["exact"].set_active(0),
        lambda: controls["task"].set_active(3),
        lambda: [explorer.ax.set_xlim(-20, 30), canvas.draw()],
        lambda: [controls["weight"].set_val(1), canvas.draw()],
        lambda: [explorer.figure.set_size_inches(8, 5), canvas.draw()],
    ):
        canvas.draw()
        canvas.draw()
        change()
        redrawn, saved = np.array(canvas.buffer_rgba()), io.BytesIO()
        explorer.figure.savefig(saved, format="rgba")
        assert redrawn.tobytes() == saved.getvalue()


def test_a_script_without_a_window_is_told_so(capsys):
    st.explore()
    assert "MPLBACKEND" in capsys.readouterr().err


def test_a_table_keeps_its_names_and_is_standardised(monkeypatch):
    monkeypatch.setattr(_frontend, "is_notebook", lambda: True)
    X, y = st.datasets.moons(60)
    table, names = pd.DataFrame(X * [1, 1000], columns=["mm", "g"]), np.where(y > 0, "b", "a")
    explorer = st.explore(table, names)
    assert explorer.machine.score(explorer.X, names) > 0.9
    assert np.ptp(explorer.ax.get_xlim()) < 2 * np.ptp(table["mm"])
    assert "Left click adds ▲ b. Right click adds ● a." in shown_text(explorer)
    assert "The machine has scale=True." in shown_text(explorer)
    assert {"mm", "g", "1000"} <= {text.get_text() for text in drawn_texts(explorer)}

    prices = pd.Series(1e4 * np.sin(X[:, 0]), name="price")
    explorer = st.explore(table[["mm"]], prices)
    assert explorer.machine.score(explorer.X, prices) > 0.8
    table.loc[3, "g"] = np.nan
    with pytest.raises(ValueError, match=r"row 3, column 'g'\. explore takes"):
        st.explore(table, names)


def test_the_shading_follows_a_pan():
    explorer = st.explore()
    explorer.ax.set(xlim=(-9, -1), ylim=(0, 7))
    shaded = np.vstack([path.vertices for path in explorer.ax.collections[0].get_paths()])
    np.testing.assert_allclose([shaded.min(axis=0), shaded.max(axis=0)], [[-9, 0], [-1, 7]])


def test_it_says_when_the_boundary_is_rounding_noise():
    explorer = st.explore(task="one class")
    assert "almost constant" not in shown_text(explorer)
    explorer.controls["kernel"].set_active(3)
    assert np.abs(explorer.machine.w).max() < 1e-4
    assert "almost constant" in shown_text(explorer)
