"""The animation, the explorer and a long search, in JupyterLab."""

from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

CANVAS = ".jupyter-matplotlib-canvas-div canvas"
SPLASH = "#jupyterlab-splash"
POINTS = "explorer = st.explore([[0, 0], [4, 4], [4, 0], [0, 4]], ['no', 'yes', 'no', 'yes'])"
LISTENING = """
import matplotlib

moves = []
explorer.figure.canvas.mpl_connect("motion_notify_event", lambda event: moves.append(event.x));
"""


class Mouse:
    """Works the explorer in a notebook. A place is in the units of its Axes, or of a control's."""

    def __init__(self, lab, *cells):
        if cells:
            lab.run(*cells, LISTENING)
        self._lab, self._canvas = lab, lab.wait_for(CANVAS)
        lab.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", self._canvas)
        lab.eventually(lambda: len(self.pixels()) > 30_000)

    def pixels(self):
        return self._lab.browser.execute_script("return arguments[0].toDataURL()", self._canvas)

    def _act(self):
        return ActionChains(self._lab.browser, duration=0)

    def to(self, place, control=None):
        """Move there, and wait until the kernel has heard of that, and so of all before it."""
        ax = f"explorer.controls[{control!r}].ax" if control else "explorer.ax"
        units = "transAxes" if control == "exact" else "transData"
        x, y = self._lab.ask(f"{ax}.{units}.transform({place}).tolist()")
        size = self._canvas.size
        offset = round(x - size["width"] / 2), round(size["height"] / 2 - y)
        self._act().move_to_element_with_offset(self._canvas, *offset).perform()
        self._lab.eventually(lambda: self._lab.ask("moves[-1:]") == [pytest.approx(x, abs=2)])
        return self

    def do(self, action):
        getattr(self._act(), action)().perform()
        return self

    def release_outside(self):
        beside = -self._canvas.size["width"] // 2 - 30
        self._act().move_to_element_with_offset(self._canvas, beside, 0).release().perform()
        return self


def test_an_animation_plays_in_its_cell(lab):
    lab.run(
        "st.animate(st.SupportVectorMachine(), *st.datasets.moons(30), frames=6,"
        " trainers=[st.SMO(), st.ActiveSet()])"
    )
    picture, seen = lab.wait_for(".animation img"), set()
    assert len(lab.find(".jp-OutputArea img")) == 1  # and no still picture beside it
    lab.eventually(lambda: seen.add(picture.get_attribute("src")) or len(seen) >= 6)
    assert picture.get_property("naturalWidth") > 500


@pytest.mark.parametrize("backend", ["inline", "widget"])
def test_the_explorer_answers_the_mouse(lab, backend):
    mouse = Mouse(lab, f"%matplotlib {backend}", POINTS)

    def becomes(expression, value):
        lab.eventually(lambda: lab.ask(expression) == value)

    assert len(lab.find(".jupyter-matplotlib-figure")) == 1
    assert ("inline" in lab.ask("matplotlib.get_backend()")) == (backend == "inline")
    before = mouse.pixels()
    mouse.to((1, 3)).do("click")
    becomes("explorer.y[4:].tolist()", ["yes"])
    lab.eventually(lambda: mouse.pixels() != before)
    mouse.to((3, 1)).do("context_click")
    becomes("explorer.y[4:].tolist()", ["yes", "no"])

    mouse.to((0, 0))
    becomes("[text.get_text()[:5] for text in explorer.ax.texts if text.get_visible()]", ["row 0"])
    mouse.do("click_and_hold").to((2, 0.5)).do("release")
    becomes("explorer.X[0].tolist()", pytest.approx([2, 0.5], abs=0.05))
    mouse.to((1, 3)).do("click")
    becomes("explorer.y[4:].tolist()", ["no"])

    mouse.to((2, 0.5), "C").do("click")
    becomes("explorer.machine.C", pytest.approx(100, rel=0.15))
    mouse.to((0.5, 0.5), "step").do("click")
    becomes("explorer.machine.solution.iterations", 1)


def test_nothing_sticks_to_the_mouse_after_a_release_outside(lab):
    mouse = Mouse(lab, POINTS)
    mouse.to((1, 0.5), "C").do("click_and_hold").release_outside().to((-2, 0.5), "C").to((1, 1))
    assert lab.ask("explorer.machine.C") == pytest.approx(10, rel=0.15)
    mouse.to((0, 0)).do("click_and_hold").to((1, 1)).release_outside().to((2, 2)).to((3, 2))
    assert lab.ask("explorer.X[0].tolist()") == pytest.approx([1, 1], abs=0.05)


def test_a_double_click_is_two_clicks(lab):
    mouse, status = Mouse(lab, "explorer = st.explore()"), "explorer.machine.solution.status"
    mouse.to((0.5, 0.5), "step").do("double_click").to((0.5, 0.5), "finish")
    assert lab.ask(f"[{status}, explorer.machine.solution.iterations]") == ["max_iter", 2]
    mouse.do("click").to((1, 0.5), "C")
    assert lab.ask(status) == "converged"
    mouse.do("double_click").to((-2, 0.5), "C").to((0.4, 0.5), "exact")
    assert lab.ask("explorer.machine.C") == pytest.approx(10, rel=0.15)
    mouse.do("double_click").to((1, 1))
    assert "exact" in lab.ask("explorer.estimates")


def test_the_machine_keeps_the_tables_names_and_no_limits(lab):
    mouse = Mouse(
        lab,
        "import pandas; X, y = st.datasets.moons(60)",
        "table = pandas.DataFrame(X, columns=['age', 'income']); explorer = st.explore(table, y)",
    )
    mouse.to((0.5, 0.5), "step").do("click").to((1, 1))
    f = "explorer.machine.decision_function({}).tolist()"
    assert lab.ask(f.format("table[['income', 'age']]")) == lab.ask(f.format("X"))
    assert lab.ask("explorer.machine.solution.iterations") == 1
    assert lab.ask("repr(explorer.machine.trainer)") == "Automatic()"


@pytest.mark.parametrize(
    "style", ["default", "seaborn-v0_8-talk", "seaborn-v0_8-paper", "dark_background"]
)
def test_the_whole_explorer_shows_on_a_small_screen(lab, style):
    mouse = Mouse(
        lab,
        f"import matplotlib.style, pandas; matplotlib.style.use({style!r})",
        "X, y = st.datasets.sinc(40); dose = pandas.Series(X[:, 0], name='dose')",
        "explorer = st.explore(dose, pandas.Series(y, name='effect'))",
    )
    corners_show = """
        const box = arguments[0].getBoundingClientRect();
        return [box.left + 1, box.right - 1].flatMap(x => [box.top + 1, box.bottom - 1].map(
            y => document.elementFromPoint(x, y)?.tagName))"""
    assert lab.browser.execute_script(corners_show, lab.wait_for(CANVAS)) == ["CANVAS"] * 4
    before = mouse.pixels()
    mouse.to((2.9, 0.5), "C").do("click")
    lab.eventually(lambda: mouse.pixels() != before)
    lab.eventually(lambda: lab.ask("explorer.machine.C") > 500)


def test_after_a_reload_its_canvas_shows_the_same_explorer_again(lab):
    """This is the way back if JupyterLab has lost the output, or says "model not found"."""
    lab.run(POINTS, "explorer.controls['C'].set_val(2)", LISTENING)
    lab.choose("Edit", "Clear Outputs of All Cells")
    lab.choose("File", "Save Notebook")
    lab.eventually(lambda: not lab.find(".jp-mod-dirty"))
    lab.browser.refresh()
    lab.eventually(lambda: lab.find(".jp-StatusBar-TextItem", "| Idle") and not lab.find(SPLASH))
    lab.find(".jp-CodeCell .cm-content")[-1].click()
    keys = ActionChains(lab.browser).send_keys(Keys.END, "; explorer.figure.canvas")
    keys.key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(Keys.SHIFT).perform()
    Mouse(lab).to((1, 3)).do("click").to((2, 2))
    assert lab.ask("[len(explorer.X), explorer.machine.C]") == [5, 100]


def test_without_ipympl_the_explorer_says_what_to_install(lab):
    lab.run("import sys; sys.modules['ipympl'] = None", "st.explore()")
    assert lab.wait_for(".jp-OutputArea", "%pip install ipympl")


def test_still_pictures_show_after_an_explorer_that_came_first(lab):
    Mouse(lab, "explorer = st.explore()", "explorer.machine.plot();")
    assert len(lab.eventually(lambda: lab.find(".jp-RenderedImage img"))) == 1


# Its point number `waits_at` lasts for as long as the file "wait" exists.
SEARCH = """
import os, time

judged = []

class Slow(st.SpanRule):
    def estimate(self, machine):
        while len(judged) == {waits_at} and os.path.exists("wait"):
            open("waiting", "w").close()
            time.sleep(0.05)
        judged.append(machine.C)
        return super().estimate(machine)

X, y = st.datasets.moons(100, noise=0.3)
powers = [4.0**k for k in range(-3, 4)]
grid = dict(C=powers, kernel__gamma=powers)
search = st.GridSearch(st.SupportVectorMachine(), grid, criterion=Slow())
"""


def test_stop_cancels_the_waiting_cells_and_the_search_carries_on(lab):
    Path("wait").touch()
    lab.start(SEARCH.format(waits_at=39), "search.fit(X, y)")
    lab.eventually(Path("waiting").exists)
    lab.choose("Kernel", "Interrupt Kernel")
    assert lab.ask("list(search.results['status']).count('not reached')") == 10
    assert not Path("trial.done").exists()
    assert lab.ask("__import__('sys').last_value.search is search")
    lab.wait_for(".jp-OutputArea", "cover 39 of the 49 points")

    Path("wait").unlink()
    errors = lab.ask("search.fit(X, y).errors.tolist()")
    assert lab.ask("len(judged)") == 49
    unbroken = "st.GridSearch(search.machine, grid, criterion=Slow()).fit(X, y)"
    assert errors == lab.ask(f"{unbroken}.errors.tolist()")


def test_a_search_shows_its_bar_during_its_first_point(lab):
    Path("wait").touch()
    lab.start(SEARCH.format(waits_at=0), "search.fit(X, y);")
    bar = lab.wait_for(".jp-OutputArea", "0/49")
    first = bar.text
    lab.eventually(lambda: bar.text != first)  # its clock runs
    Path("wait").unlink()
    lab.eventually(Path("trial.done").exists)
    lab.eventually(lambda: not lab.find(".jp-OutputArea", "/49"))
