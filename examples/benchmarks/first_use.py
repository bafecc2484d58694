"""From a fresh install to the first results: python examples/benchmarks/first_use.py

It installs what is committed into a new environment. Run nothing else meanwhile.
"""

import os
import re
import shutil
import subprocess
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "manual/quick-start.md").read_text(encoding="utf-8")
FIT = "X, y = datasets.{}; {}().fit(X, y).predict(X)"
PROGRAMS = {
    "Import, a small fit and a prediction": "from svmtoolbox import *\n"
    + FIT.format("moons()", "SupportVectorMachine"),
    "The whole quick start": "".join(re.findall("```python(.*?)```", PAGE, re.S)),
}
PEER = "from sklearn import datasets, svm\n" + FIT.format("make_moons(200)", "svm.SVC")


def seconds(folder, *arguments):
    """With an empty cache of machine code."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty, "MPLBACKEND": "Agg"}
        command, began = [folder / "bin/python", *arguments], time.perf_counter()
        subprocess.run(command, cwd=empty, env=environment, check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        venv.create(folder := Path(name), with_pip=True)
        print(
            f"Installing: {seconds(folder, '-m', 'pip', 'install', f'git+{ROOT.as_uri()}'):.0f} s"
        )
        seconds(folder, "-m", "pip", "install", "pandas", "scikit-learn")
        for case in "as installed", "without the wheel's machine code":
            for title, program in PROGRAMS.items():
                print(f"{title}, {case}: {seconds(folder, '-c', program):.1f} s")
            for built in folder.glob("lib/*/site-packages/svmtoolbox/_support/jit/machine_code"):
                shutil.rmtree(built)
        print(f"scikit-learn's import, fit and prediction: {seconds(folder, '-c', PEER):.1f} s")
