"""What holds across threads and processes."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from shared import ROOT

import svmtoolbox as st

pytestmark = pytest.mark.slow

FIT = """
import svmtoolbox as st
X, y = st.datasets.moons(3000, noise=0.3)
svm = st.SupportVectorMachine(trainer=st.Chunking()).fit(X, y)
print(svm.solution.objective, svm.score(X, y), flush=True)
"""


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )


def figures(run):
    assert run.returncode == 0, run.stderr
    return np.array(run.stdout.split(), float)


def test_importing_brings_no_neighbour():
    neighbours = {"sklearn", "pandas", "matplotlib", "dask", "distributed"}
    check = f"import sys; print({neighbours} & set(sys.modules))"
    assert python("-c", FIT + check).stdout.endswith("set()\n")


def test_a_generic_processor_agrees_and_a_second_process_compiles_nothing(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = python("-c", FIT, **generic), python("-c", FIT, **generic)
    assert (first.stderr.count("compiling"), second.stderr) == (1, "")
    np.testing.assert_allclose(figures(first), figures(python("-c", FIT)), rtol=1e-5)
    assert first.stdout == second.stdout


def test_an_installation_where_nothing_can_be_written():
    shutil.copytree(ROOT / "svmtoolbox", "svmtoolbox", ignore=shutil.ignore_patterns("__pycache__"))
    caches = [file.with_name("__pycache__") for file in Path("svmtoolbox").rglob("__init__.py")]
    for blocker in Path("home"), *caches:  # files, which stop root too
        blocker.touch()
    home = str(Path("home").resolve())
    small = FIT.replace("3000", "100") + "assert st.__file__.startswith(__import__('os').getcwd())"
    assert figures(python("-c", small, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=""))[1] > 0.8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_fitting_after_a_fork():
    script = f"import os\nexec({FIT!r})\nif os.fork() == 0: exec({FIT!r})\nelse: os.wait()"
    parent, child = figures(python("-c", script)).reshape(2, 2)
    assert np.array_equal(parent, child)


INTERRUPTED = f"""
import os, signal, threading
import svmtoolbox
from numba.core import event

class PressOnce(event.Listener):
    pressed = False

    def on_start(self, event):
        if not self.pressed:
            self.pressed = True
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def on_end(self, event):
        pass

signal.signal(signal.SIGINT, signal.default_int_handler)
event.register("numba:llvm_lock", PressOnce())
try:
    exec({FIT!r})
except KeyboardInterrupt:
    if os.fork() == 0:
        signal.alarm(90)
    else:
        os.wait()
    again = threading.Thread(target=exec, args=({FIT!r}, dict()), daemon=True)
    again.start()
    again.join(90)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_fitting_after_an_interrupt_inside_the_compiler():
    child, parent = figures(python("-c", INTERRUPTED)).reshape(2, 2)
    assert np.array_equal(child, parent)
    assert np.array_equal(parent, figures(python("-c", FIT)))


def test_fitting_from_several_threads():
    def fit(seed):
        X, y = st.datasets.gaussian_mixture(2000, classes=2 + seed % 2, seed=seed)
        return st.SupportVectorMachine().fit(X, y).decision_function(X)

    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(fit, range(8)), map(fit, range(8))))


def test_the_demo_on_a_file_keeps_earlier_pictures():
    st.write_libsvm("sinc.svm", *st.datasets.sinc())
    Path("svmtoolbox-demo.png").write_text("precious")
    assert "ActiveSet" in python("-m", "svmtoolbox", "sinc.svm").stdout
    assert Path("svmtoolbox-demo-2.png").read_bytes().startswith(b"\x89PNG")
    assert Path("svmtoolbox-demo.png").read_text() == "precious"
    failed = python("-m", "svmtoolbox", "missing.svm")
    assert (failed.returncode, "Traceback" in failed.stderr) == (1, False)


def test_the_command_line_asks_where_the_task_is_ambiguous():
    ages = "".join(f"{18 + k % 63} 0:{k % 63} 1:{k % 7}\n" for k in range(200))
    Path("ages.svm").write_text(ages)
    asked = python("-m", "svmtoolbox", "ages.svm")
    assert asked.returncode == 1
    assert "63 different whole numbers" in asked.stderr
    assert "--classify or --regress" in asked.stderr
    assert "--first-index 0" in asked.stderr
    told = python("-m", "svmtoolbox", "ages.svm", "--regress", "--first-index", "0")
    assert "SupportVectorRegression" in told.stdout
    Path("one.svm").write_text("1 1:2\n1 1:3\n")
    refused = python("-m", "svmtoolbox", "one.svm").stderr
    assert "only one class" in refused
    assert "OneClassMachine" not in refused
    Path("huge.svm").write_text("1e19 1:0\n2e19 1:1\n" * 3)
    assert "1e+19, 2e+19" in python("-m", "svmtoolbox", "huge.svm").stdout


def test_ctrl_c_on_the_command_line_is_one_line():
    interrupted = """
import runpy, svmtoolbox
def fit(*arguments): raise KeyboardInterrupt
svmtoolbox.SupportVectorMachine.fit = fit
runpy.run_module("svmtoolbox", run_name="__main__")
"""
    done = python("-c", interrupted)
    assert (done.returncode, done.stderr) == (130, "svmtoolbox: interrupted\n")
