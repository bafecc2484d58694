"""A JupyterLab of its own for each test, open in Chromium or Firefox. `make browser` runs these.

A browser is skipped unless it and its driver, chromedriver or geckodriver, are on the PATH.
Set SVMTOOLBOX_SCREENSHOTS to a folder to keep a picture of each page.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from ast import literal_eval
from contextlib import ExitStack
from pathlib import Path

import nbformat
import pytest
from jupyter_client import BlockingKernelClient
from selenium import webdriver
from selenium.common import StaleElementReferenceException

PATIENCE = int(os.environ.get("SVMTOOLBOX_PATIENCE", 120))  # seconds, with a first compilation
SCREEN = 1280, 720


def programs(*choices):
    """The path of a program for each list of names."""
    found = [next(filter(None, map(shutil.which, names)), None) for names in choices]
    if None in found:
        pytest.skip(f"{choices[found.index(None)][0]} is not on the PATH")
    return found


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, driver = programs(["chromium"], ["chromedriver"])
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, driver = programs(["firefox", "firefox-esr"], ["geckodriver"])
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


class Lab:
    """What a user does in JupyterLab, and a way to ask the kernel what came of it."""

    def __init__(self, browser, address, runtime, cleanup):
        self.browser, self._address = browser, address
        self._runtime, self._cleanup, self._kernel = runtime, cleanup, None

    @staticmethod
    def eventually(condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                if result := condition():
                    return result
            except StaleElementReferenceException:  # the page has just replaced it
                pass
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.1)

    def find(self, selector, text=""):
        """The visible elements that match, and hold the text."""
        found = self.browser.find_elements("css selector", selector)
        return [each for each in found if each.is_displayed() and text in each.text]

    def wait_for(self, selector, text=""):
        return self.eventually(lambda: self.find(selector, text))[0]

    def choose(self, menu, item):
        self.wait_for(".lm-MenuBar-itemLabel", menu).click()
        self.wait_for(".lm-Menu-itemLabel", item).click()

    def start(self, *cells, name="trial"):
        """Open a new notebook, and run all its cells. The last one writes the file `name`.done."""
        cells = ["import svmtoolbox as st", *cells, f"open('{name}.done', 'w').close()"]
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, f"{name}.ipynb")
        earlier = set(self._runtime.glob("kernel-*.json"))
        url, token = self._address["url"], self._address["token"]
        self.browser.get(f"{url}lab/tree/{name}.ipynb?token={token}")
        self.wait_for(".lm-TabBar-tab.jp-mod-current", name)
        self.wait_for(".jp-StatusBar-TextItem", "| Idle")
        (connection,) = self.eventually(lambda: set(self._runtime.glob("kernel-*.json")) - earlier)
        self._kernel = BlockingKernelClient(connection_file=str(connection))
        self._kernel.load_connection_file()
        self._cleanup.callback(self._kernel.stop_channels)
        self.choose("Run", "Run All Cells")

    def run(self, *cells, name="trial"):
        self.start(*cells, name=name)
        self.eventually(Path(f"{name}.done").exists)

    def ask(self, expression):
        """The value of an expression, as plain data, in the latest notebook once it is idle."""
        wrapped = {"value": f"__import__('json').dumps({expression})"}
        reply = self._kernel.execute(
            "", silent=True, user_expressions=wrapped, reply=True, timeout=PATIENCE
        )["content"]
        if reply["status"] == "aborted":  # along with the cells that followed an error
            return self.ask(expression)
        value = reply["user_expressions"]["value"]
        assert value["status"] == "ok", value
        return json.loads(literal_eval(value["data"]["text/plain"]))


@pytest.fixture(params=[chromium, firefox])
def lab(request, tmp_path):
    folders = "CONFIG_DIR", "RUNTIME_DIR", "DATA_DIR"
    environment = os.environ | {f"JUPYTER_{name}": str(tmp_path / name) for name in folders}
    environment["JUPYTERLAB_WORKSPACES_DIR"] = str(tmp_path / "workspaces")
    environment["JUPYTERLAB_SETTINGS_DIR"] = str(tmp_path / "settings")
    news = tmp_path / "settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    news.parent.mkdir(parents=True)
    news.write_text('{"fetchNews": "false"}')  # or a question about it covers the controls
    environment.pop("MPLBACKEND", None)
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None"
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    options += (
        f" --LabApp.extension_manager=readonly --IdentityProvider.token={secrets.token_hex()}"
    )
    command, runtime = (
        [sys.executable, "-m", "jupyterlab", *options.split()],
        tmp_path / "RUNTIME_DIR",
    )
    with ExitStack() as cleanup:
        server = cleanup.enter_context(subprocess.Popen(command, env=environment))
        cleanup.callback(server.terminate)
        browser = cleanup.enter_context(request.param())
        frame = browser.execute_script(
            "return [outerWidth - innerWidth, outerHeight - innerHeight]"
        )
        browser.set_window_size(SCREEN[0] + frame[0], SCREEN[1] + frame[1])
        found = Lab.eventually(lambda: list(runtime.glob("jpserver-*.json")))
        yield Lab(browser, json.loads(Lab.eventually(found[0].read_text)), runtime, cleanup)
        if folder := os.environ.get("SVMTOOLBOX_SCREENSHOTS"):
            browser.save_screenshot(Path(folder, f"{request.node.name}.png"))
