"""The animation and the explorer, in JupyterLab in Chromium. `make browser` runs these.

Set SVMTOOLBOX_SCREENSHOTS to a folder to keep a picture of each page.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120  # seconds, which allow for the first fit's compilation

# After each change, the kernel records the explorer's state, and where things are on its canvas.
REPORTING = """
import json, os, matplotlib

def report(event=None):
    def share(ax, point):
        x, y = explorer.figure.transFigure.inverted().transform(ax.transData.transform(point))
        return x, 1 - y

    state = {
        "rows": explorer.X.tolist(), "y": explorer.y.tolist(), "C": explorer.machine.C,
        "iterations": explorer.machine.solution.iterations, "backend": matplotlib.get_backend(),
        "status": explorer.machine.solution.status,
        "tip": [text.get_text() for text in explorer.ax.texts if text.get_visible()],
        "places": {
            "first": share(explorer.ax, (0, 0)), "empty": share(explorer.ax, (1, 3)),
            "other": share(explorer.ax, (3, 1)), "far": share(explorer.ax, (2, 0.5)),
            "C": share(explorer.controls["C"].ax, (2, 0.5)),
            "step": share(explorer.controls["step"].ax, (0.5, 0.5)),
        },
    }
    with open("state.tmp", "w") as file:
        json.dump(state, file)
    os.replace("state.tmp", "state.json")

explorer.figure.canvas.mpl_connect("draw_event", report)
report()
"""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return result


@pytest.fixture
def lab(tmp_path):
    """Runs some cells in a JupyterLab of its own, and returns the browser's page."""
    folders = "CONFIG_DIR", "RUNTIME_DIR", "DATA_DIR"
    environment = os.environ | {f"JUPYTER_{name}": str(tmp_path / name) for name in folders}
    environment["JUPYTERLAB_WORKSPACES_DIR"] = str(tmp_path / "workspaces")
    environment.pop("MPLBACKEND", None)
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None"
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    options += (
        f" --LabApp.extension_manager=readonly --IdentityProvider.token={secrets.token_hex()}"
    )
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(command, env=environment) as server, sync_playwright() as driver:
        try:
            found = eventually(lambda: list(tmp_path.glob("RUNTIME_DIR/jpserver-*.json")))
            address = json.loads(eventually(found[0].read_text))
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1500, "height": 1500})
            page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda r: r.abort())
            page.set_default_timeout(1000 * PATIENCE)
            expect.set_options(timeout=1000 * PATIENCE)
            yield lambda *cells: run(page, address, cells)
            if folder := os.environ.get("SVMTOOLBOX_SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{tmp_path.name}.png"))
        finally:
            server.terminate()


def run(page, address, cells):
    cells = ["import svmtoolbox as st", *cells, "print('all', 'done')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, "trial.ipynb")
    page.goto(f"{address['url']}lab/tree/trial.ipynb?token={address['token']}")
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    page.get_by_text("all done").wait_for(state="attached")
    return page


def test_an_animation_plays_in_its_cell(lab):
    page = lab(
        "st.animate(st.SupportVectorMachine(), *st.datasets.moons(30), frames=6,"
        " trainers=[st.SMO(), st.ActiveSet()])"
    )
    expect(page.locator(".jp-OutputArea img")).to_have_count(1)  # and no still picture beside it
    picture, seen = page.locator(".animation img"), set()
    eventually(lambda: seen.add(picture.get_attribute("src")) or len(seen) >= 6)
    assert picture.evaluate("image => image.naturalWidth") > 500


@pytest.mark.parametrize("backend", ["inline", "widget"])
def test_the_explorer_answers_the_mouse(lab, backend):
    start = "explorer = st.explore([[0, 0], [4, 4]], ['no', 'yes'])"
    page = lab(f"%matplotlib {backend}", start, REPORTING)
    canvas = page.locator(".jupyter-matplotlib-canvas-div canvas").first

    def state():
        return json.loads(Path("state.json").read_text())

    def pixels():
        return canvas.evaluate("canvas => canvas.toDataURL()")

    def place(name):
        box, (x, y) = canvas.bounding_box(), state()["places"][name]
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    expect(page.locator(".jupyter-matplotlib-figure")).to_have_count(1)
    canvas.scroll_into_view_if_needed()
    eventually(lambda: canvas.bounding_box()["width"] > 900 and len(pixels()) > 30_000)
    assert ("inline" in state()["backend"]) == (backend == "inline")
    before = pixels()
    page.mouse.click(*place("empty"))
    eventually(lambda: state()["y"] == ["no", "yes", "yes"] and pixels() != before)
    page.mouse.click(*place("other"), button="right")
    eventually(lambda: state()["y"] == ["no", "yes", "yes", "no"])

    page.mouse.move(*place("first"), steps=3)
    page.wait_for_timeout(200)
    page.mouse.move(*place("first"))  # the widget drops moves that come in quick succession
    eventually(lambda: "row 0" in "".join(state()["tip"]))
    page.mouse.down()
    page.mouse.move(*place("far"), steps=5)
    page.wait_for_timeout(200)
    page.mouse.move(*place("far"))
    page.mouse.up()
    eventually(lambda: state()["rows"][0] == pytest.approx([2, 0.5], abs=0.05))
    page.mouse.click(*place("empty"))
    eventually(lambda: state()["y"] == ["no", "yes", "no"])

    page.mouse.click(*place("C"))
    eventually(lambda: state()["C"] == pytest.approx(100, rel=0.1))
    page.mouse.click(*place("step"))
    eventually(lambda: (state()["status"], state()["iterations"]) == ("max_iter", 1))


def test_without_ipympl_the_explorer_says_what_to_install(lab):
    page = lab("import sys; sys.modules['ipympl'] = None", "st.explore()")
    expect(page.locator(".jp-OutputArea").filter(has_text="%pip install ipympl")).to_have_count(1)


def test_still_pictures_show_after_an_explorer_that_came_first(lab):
    page = lab("explorer = st.explore()", "explorer.machine.plot();")
    expect(page.locator(".jp-RenderedImage img")).to_have_count(1)
