"""The disk cache never runs old code and never raises, and the clock leaves compilation out."""

import errno
import importlib
import inspect
import os
import pkgutil
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest
from numba.core import entrypoints
from shared import ROOT

import svmtoolbox as st
from svmtoolbox._support.jit import _cache_files as cache_files
from svmtoolbox._support.jit import _decorators as jit
from svmtoolbox._support.jit import _fingerprint as fingerprint
from svmtoolbox._support.jit import _stopwatch as stopwatch

pytestmark = pytest.mark.slow


@pytest.fixture
def double(monkeypatch):
    """Returns `double` as a new process would have it: not compiled, but with the disk cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    source = Path("doubling.py").resolve()
    source.write_text("FACTOR = 2\ndef double(x):\n    return FACTOR * x\n")

    def fresh(**constants):
        names = {"__name__": "doubling"}
        exec(compile(source.read_text(), source, "exec"), names)
        names.update(constants)
        return jit.compiled(names["double"])

    return fresh


def result_and_source(function, x=4):
    return function(x), "disk" if function.stats.cache_hits else "compiler"


def cached():
    return sorted(Path().rglob("*.nb[ci]*"))


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[:-40], lambda content: b"garbage", flip_a_bit],
    ids=["empty", "truncated", "garbage", "one bit"],
)
def test_a_damaged_file_costs_one_compilation(double, damage):
    double()(4)
    (file,) = cached()
    file.write_bytes(damage(file.read_bytes()))
    assert result_and_source(double()) == (8, "compiler")
    assert result_and_source(double()) == (8, "disk")


def test_the_code_for_other_types_is_not_mistaken_for_this(double):
    double()(4), double()(0.25)
    one, other = cached()
    shutil.copy(one, other)
    assert (double()(4), double()(0.25)) == (8, 0.5)


def test_a_full_disk_leaves_neither_old_code_in_use_nor_a_partial_file(double, monkeypatch):
    def fill_up(file, content):
        file.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    double()(4)
    before = cached()
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    for _ in range(2):
        assert result_and_source(double(FACTOR=3)) == (12, "compiler")
    assert cached() == before


def test_a_folder_that_is_lost_after_import(double):
    function = double()
    shutil.rmtree("__pycache__")
    Path("__pycache__").touch()  # a file in its place, which stops root too
    assert result_and_source(function) == (8, "compiler")


def test_a_folder_outside_the_package_keeps_its_other_files(double):
    function, theirs = double(), Path("__pycache__/theirs.f-1.py311.nbi")
    theirs.touch()
    function(4)
    assert theirs.exists()


def test_every_file_with_compiled_code_is_in_the_key():
    kinds = type(jit.helper(lambda: 0)), type(numba.extending.intrinsic(lambda typing: None))
    names = [module.name for module in pkgutil.walk_packages(st.__path__, "svmtoolbox.")]
    files = {
        Path(inspect.getfile(inspect.unwrap(value)))
        for name in names
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, kinds)
    }
    assert files
    assert files <= set(fingerprint.compiled_sources())


#: With the decorators, a package in which one compiled function draws on three other folders.
SMALL_PACKAGE = {
    "__init__.py": "",
    "plotting/colours.py": "RED = 1\n",
    "settings/limits.py": "OFFSET = 100\n",
    "kernels/formula.py": """
from .._support.jit import helper
from ..settings import limits

@helper
def formula(x):
    return 2 * x + limits.OFFSET
""",
    "trainers/loop.py": """
from .._support.jit import compiled
from ..kernels.formula import formula

@compiled
def loop(x):
    return formula(x)
""",
}


def edit(name, old, new):
    file = Path("svmtoolbox", name)
    file.write_text(file.read_text().replace(old, new))


def python(code, **variables):
    """Without byte code, which would hide an edit of the same length within the same second."""
    environment = os.environ | variables
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)


def test_only_an_edit_that_reaches_compiled_code_recompiles():
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "svmtoolbox/_support", "svmtoolbox/_support", ignore=ignored)
    shutil.copy(ROOT / "svmtoolbox/pickles.py", "svmtoolbox")
    for name, text in SMALL_PACKAGE.items():
        Path("svmtoolbox", name).parent.mkdir(exist_ok=True)
        Path("svmtoolbox", name).write_text(text)

    def run(meanwhile=""):
        code = f"from svmtoolbox.trainers.loop import loop\n{meanwhile}\nprint(loop(4))"
        done = python(code, NUMBA_CACHE_DIR="")
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiling" in done.stderr

    # The helper is upgraded between the first process's import and its compilation.
    upgraded = SMALL_PACKAGE["kernels/formula.py"].replace("2 * x", "3 * x")
    assert run(f"open('svmtoolbox/kernels/formula.py', 'w').write({upgraded!r})") == (108, True)
    for left_by_release_1 in "loop.loop-5.py311.nbi", "loop.loop-5.py311.1.nbc":
        cached()[0].with_name(left_by_release_1).touch()
    assert run() == (112, True)
    assert len(cached()) == 1

    edit("plotting/colours.py", "1", "2")
    assert run() == (112, False)
    edit("settings/limits.py", "100", "200")
    assert run() == (212, True)
    assert len(cached()) == 1


def test_without_the_compiler_a_fit_names_the_variable():
    fit = "import svmtoolbox as st; print('imported'); st.OneClassMachine().fit([[0], [1]])"
    done = python(fit, NUMBA_DISABLE_JIT="1")
    assert done.stdout == "imported\n"
    assert "NUMBA_DISABLE_JIT" in done.stderr.splitlines()[-1]


class TestClock:
    @pytest.fixture
    def wait(self, monkeypatch):
        """Time passes only when this is called, a second at a time."""
        waits = []
        monkeypatch.setattr(stopwatch, "perf_counter", lambda: float(len(waits)))
        monkeypatch.setattr(stopwatch, "_counted", 0.0)
        monkeypatch.setattr(stopwatch, "_resumed", 0.0)
        return lambda: waits.append(1)

    @pytest.mark.parametrize(
        ("owner", "step", "warm"),
        [
            (entrypoints, "init_all", False),
            (cache_files, "write", False),
            (cache_files, "read", True),
        ],
        ids=["initialising", "compiling", "loading"],
    )
    def test_it_stands_still_in_every_thread(self, double, wait, monkeypatch, owner, step, warm):
        original, readings = getattr(owner, step), []

        def slow(*arguments):
            wait()
            with ThreadPoolExecutor(1) as another:
                readings.append(another.submit(stopwatch.clock).result())
            return original(*arguments)

        if warm:
            double()(4)
        function = double()
        monkeypatch.setattr(owner, step, slow)
        wait()
        assert result_and_source(function) == (8, "disk" if warm else "compiler")
        wait()
        assert (set(readings), stopwatch.clock()) == ({1}, 2)

    def test_it_runs_again_after_a_failed_compilation(self, double, wait):
        with pytest.raises(numba.TypingError):
            double()(None)
        wait()
        assert stopwatch.clock() == 1

    def test_overlapping_pauses_count_once(self, wait):
        with stopwatch.paused():
            with stopwatch.paused():
                wait()
            wait()
            assert stopwatch.clock() == 0
        wait()
        assert stopwatch.clock() == 1

    @pytest.mark.filterwarnings("ignore:The best point is on")
    def test_a_search_reports_its_seconds_without_compilation(self, double, wait, monkeypatch):
        class OneSecond(st.ErrorEstimate):
            def estimate(self, machine):
                wait()
                return double()(0.25)

        read = cache_files.read
        monkeypatch.setattr(cache_files, "read", lambda *where: wait() or read(*where))
        search = st.GridSearch(st.SupportVectorMachine(), {"C": [1, 2]}, criterion=OneSecond())
        search.fit(*st.datasets.moons(40))
        assert (search.results["seconds"].tolist(), search._found.seconds) == ([1, 1], 2)
