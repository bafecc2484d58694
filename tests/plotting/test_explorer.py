"""The explorer, driven by made-up mouse events. `browser/` drives it with real ones."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.backend_bases import MouseEvent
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
    assert "Across: mm. Up: g. The machine has scale=True." in shown_text(explorer)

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
