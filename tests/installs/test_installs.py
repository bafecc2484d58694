"""The toolbox as pip installs it, each time in a new environment. `make thorough` runs these.

They install what is committed, so commit first.

On Linux, PyPI's PyTorch brings gigabytes of CUDA. For its CPU build, which is enough, set
PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu.
"""

import re
import subprocess
import sys
import venv
from configparser import ConfigParser
from functools import partial
from pathlib import Path

import pytest
from shared import ROOT

FIRST_RELEASE = "80706db"
TORCH = "torch==2.13.0"
START = "import svmtoolbox as st; X, y = st.datasets.moons(3000, noise=0.3)\n"
FIT = "svm = st.SupportVectorMachine(trainer=st.Automatic(backend={})).fit(X, y)\n"
WORKS = "assert svm.score(X, y) > 0.85\n"

#: For each extra, code that needs it.
EXTRAS = {
    "sklearn": "from svmtoolbox.sklearn import SVC; svm = SVC().fit(X, y)\n" + WORKS,
    "onnx": FIT.format(None) + "assert st.to_onnx(svm).graph.output",
    "dask": "import distributed\n"
    "client = distributed.Client(n_workers=1, host='127.0.0.1', dashboard_address='127.0.0.1:0')\n"
    + FIT.format("st.DaskBackend(client)")
    + WORKS,
    "gpu": "import array_api_compat.numpy as xp\n" + FIT.format("st.ArrayBackend(xp)") + WORKS,
    "notebook": "import matplotlib; matplotlib.use('module://matplotlib_inline.backend_inline')\n"
    "assert 'ipympl' in type(st.explore().figure.canvas).__module__",
}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done.stdout


def from_git(commit="HEAD"):
    return f"git+{ROOT.as_uri()}@{run('git', '-C', ROOT, 'rev-parse', commit).strip()}"


@pytest.fixture
def python(monkeypatch):
    """Runs the Python of an empty environment."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    venv.create("env", with_pip=True)
    return partial(run, Path("env/bin/python").absolute())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, from_git())
    return next(folder.glob("*.whl"))


def test_the_readme_needs_only_the_required_packages(python):
    python("-m", "pip", "install", from_git())
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert "ActiveSet  converged" in python("-c", re.search("```python(.*?)```", readme, re.S)[1])
    for extra in "sklearn", "onnx":
        with pytest.raises(AssertionError, match=rf"pip install 'svmtoolbox\[{extra}\]'"):
            python("-c", START + EXTRAS[extra])


@pytest.mark.parametrize("extra", EXTRAS)
def test_an_extra_works_by_itself(python, wheel, extra):
    python("-m", "pip", "install", f"{wheel}[{extra}]")
    python("-c", START + EXTRAS[extra])


def test_an_upgrade_with_a_warm_cache_opens_what_was_stored(python, wheel):
    store = """
import pickle, numpy as np
svm = st.SupportVectorMachine(C=10, scale=True, probability=True).fit(X, y)
svm.save("old.npz"), np.save("f.npy", svm.decision_function(X))
with open("old.pickle", "wb") as file:
    pickle.dump(svm, file)
"""
    reopen = """
import pickle, numpy as np
for svm in st.load("old.npz"), pickle.load(open("old.pickle", "rb")):
    assert np.allclose(svm.decision_function(X), np.load("f.npy"), atol=1e-9)
    assert np.allclose(svm.fit(X, y).decision_function(X), np.load("f.npy"), atol=0.02)
print(st.__version__)
"""
    python("-m", "pip", "install", from_git(FIRST_RELEASE))
    python("-c", START + store)
    assert list(Path("env").rglob("svmtoolbox/**/*.nbc"))
    python("-m", "pip", "install", "--upgrade", wheel)
    assert python("-c", START + reopen).strip() == wheel.name.split("-")[1] != "1.0.0"


def test_the_suite_passes_on_the_oldest_declared_versions(python, monkeypatch):
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared = [setup["options"]["install_requires"], *setup["options.extras_require"].values()]
    oldest = {f"{n}=={v}.*" for n, v in re.findall(r"(\S+)>=([\d.]+)", "\n".join(declared))}
    oldest |= {"pyparsing<3.3", "pillow<11.3"}  # later ones warn of what the old matplotlib calls
    oldest |= {"pandas==2.2.*"}  # the latest refuses the old SciPy for its sparse columns
    run("git", "clone", ROOT, "checkout")
    python("-m", "pip", "install", "-e", "checkout[test]", *oldest)
    monkeypatch.chdir("checkout")  # from anywhere else, pytest would collect this file again
    assert " passed" in python("-m", "pytest", "-q", "-n2", "--dist=worksteal")


def test_the_array_backend_passes_its_tests_on_pytorch(python, monkeypatch):
    run("git", "clone", ROOT, "checkout")
    python("-m", "pip", "install", "--no-compile", "-e", "checkout[test]", TORCH)
    monkeypatch.chdir("checkout")
    shown = python("-m", "pytest", "-v", "-k", "torch", "tests/backends/test_array_backend.py")
    assert "[torch] PASSED" in shown
    assert "SKIPPED" not in shown
