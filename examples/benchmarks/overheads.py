"""Reading, memory limits, Ctrl-C, redrawing and vectorisation.

python examples/benchmarks/overheads.py DATA
"""

import gzip
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import best_time
from sklearn.datasets import load_svmlight_file

import svmtoolbox as st

TRAINERS = "SMO", "Chunking", "ActiveSet", "Automatic"

MEMORY = """
import svmtoolbox as st
from measure import peak_mb
X, y = st.datasets.checkerboard(20_000, noise=0.1)
svm = st.SupportVectorMachine(kernel=st.RBF(gamma=8), C=10, trainer=st.{}(memory_mb=32))
svm.fit(X[:600], y[:600]).predict(X[:600])
before = peak_mb()
svm.fit(X, y).predict(X)
print(round(peak_mb() - before), end="")
"""

ASSEMBLY = r"""
import re
import svmtoolbox as st
from scipy import sparse
from svmtoolbox.kernels.engine import _tiles
from svmtoolbox.trainers import _active_set, _smo
X, y = st.datasets.moons(2000)
st.SupportVectorMachine(trainer=st.ActiveSet()).fit(X, y)
st.SupportVectorMachine().fit(sparse.random_array((2000, 99), density=0.1, rng=0), y)
for loop in _tiles.dense_tiles, _tiles.sparse_tiles, _smo.pair_steps, _active_set.active_set_steps:
    code = "".join(loop.inspect_asm().values())
    widths = re.findall(r"vf(?:n?madd|n?msub)\d+p[sd].*%([xyz]mm)", code)
    print(f"  {loop.__name__}: {len(widths)} packed multiply-adds, on {sorted(set(widths))}")
"""


def python(code, **environment):
    options = {"env": os.environ | environment, "cwd": Path(__file__).parent, "check": True}
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, **options
    ).stdout


def reading(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for name in "a9a", "ijcnn1", "mnist10k":
            path = Path(scratch) / name
            path.write_bytes(gzip.decompress((folder / f"{name}.svm.gz").read_bytes()))
            ours, theirs = (
                best_time(lambda f=f, p=path: f(p), 2) for f in (st.read_libsvm, load_svmlight_file)
            )
            print(f"Reading {name}: {theirs / ours:.1f} times faster than scikit-learn")


def interruption(name):
    """The longest wait after Ctrl-C, over several moments of a long fit."""
    X, y = st.datasets.checkerboard(300_000, noise=0.3)
    machine, waits = st.SupportVectorMachine(C=100, trainer=getattr(st, name)()), []
    machine.fit(X[:2000], y[:2000])
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for delay in 0.1, 0.4, 0.9, 2.0:
        began = time.perf_counter()
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            machine.fit(X, y)
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - began - delay)
    return max(waits)


def redraw():
    import matplotlib

    matplotlib.use("Agg")  # where a request to redraw is carried out at once
    slider, times = st.explore(*st.datasets.moons(500, noise=0.3)).controls["C"], []
    for k in range(21):
        times.append(best_time(lambda k=k: slider.set_val(k / 10 - 1), most=1))
    print(f"Explorer, refit and redraw of 500 points: {1000 * sorted(times)[10]:.0f} ms (median)")


if __name__ == "__main__":
    reading(Path(sys.argv[1]))
    for name in TRAINERS:
        rise = python(MEMORY.format(name))
        print(f"{name}: Ctrl-C within {interruption(name):.2f} s; memory_mb=32 adds {rise} MiB")
    redraw()
    with tempfile.TemporaryDirectory() as empty:
        # Code from the cache has no assembly to show.
        found = python(ASSEMBLY, NUMBA_CACHE_DIR=empty)
        print("Assembly:", found, sep="\n", end="")
