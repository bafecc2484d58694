"""The demo: ``python -m svmtoolbox [FILE]``."""

import argparse
import itertools
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from . import (
    Automatic,
    SupportVectorMachine,
    SupportVectorRegression,
    compare_trainers,
    datasets,
    plot_kkt,
    read_libsvm,
)

_SURELY_CLASSES = 10  # distinct whole numbers. More may be ages or counts.
_SECONDS = 10  # for each trainer in the comparison

#: What only Python's callers can act on: an argument, or the name of a class or a function.
_FOR_PYTHON = re.compile(r"[a-z]=|[a-z]_[a-z]|[a-z][A-Z]|\b(C|tol|gamma)\b")


def _free_name() -> Path:
    """A name in the current folder that no file has."""
    names = (Path(f"svmtoolbox-demo{f'-{k}' if k > 1 else ''}.png") for k in itertools.count(1))
    return next(name for name in names if not name.exists())


def _problem(given: argparse.Namespace) -> tuple[Any, Any, Any]:
    if given.file is None:
        if given.task or given.first_index is not None:
            raise ValueError("--classify, --regress and --first-index need a file.")
        return SupportVectorMachine(C=10), *datasets.moons(800, noise=0.25)
    X, y = read_libsvm(given.file, first_index=given.first_index)
    if (given.task or _task(y)) == "regress":
        return SupportVectorRegression(), X, y
    if (y % 1).any():
        raise ValueError(f"The target {y[y % 1 != 0][0]:g} is no class label. Pass --regress.")
    return SupportVectorMachine(), X, y.astype(int) if np.abs(y).max() < 2**53 else y


def _task(y: Any) -> str:
    count = len(np.unique(y))
    if (y % 1).any() or count > max(len(y) / 2, _SURELY_CLASSES):
        return "regress"
    if count > _SURELY_CLASSES:
        raise ValueError(
            f"The targets are {count} different whole numbers, which may be classes or amounts. "
            "Pass --classify or --regress."
        )
    return "classify"


def _for_the_command_line(message: Any) -> str:
    """The message's cause, and only such advice as can be followed here."""
    text = re.sub(r"first_index=(\d)", r"--first-index \1", str(message))
    cause, *advice = re.split(r"(?<=\.) (?=[A-Z])", text)
    return " ".join(["svmtoolbox:", cause, *itertools.filterfalse(_FOR_PYTHON.search, advice)])


def _demo(given: argparse.Namespace) -> None:
    from matplotlib.figure import Figure

    machine, X, y = _problem(given)
    print(machine.fit(X, y).summary())
    measure = "accuracy" if isinstance(machine, SupportVectorMachine) else "R^2"
    print(f"\nTraining {measure}: {machine.score(X, y):.4f}\n", flush=True)
    figure = Figure(figsize=(11, 8), layout="constrained")
    (picture, conditions), panels = figure.subplots(2, 2, height_ratios=(3, 2))
    machine.plot(picture, resolution=200 if given.file is None else 100)
    plot_kkt(machine, conditions)
    comparison = compare_trainers(machine.set_params(trainer=Automatic(max_time=_SECONDS)), X, y)
    print(comparison)
    comparison.plot(panels)
    figure.savefig(path := _free_name(), dpi=110)
    print(f"\nSaved {path}")


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m svmtoolbox",
        description="Train a machine, compare the trainers, and save a picture in this folder.",
    )
    parser.add_argument("file", nargs="?", help="data in LIBSVM's format; by default, two moons")
    tasks = parser.add_mutually_exclusive_group()
    for task, targets in ("classify", "classes"), ("regress", "amounts"):
        described = f"take the targets as {targets}"
        tasks.add_argument(
            f"--{task}", dest="task", action="store_const", const=task, help=described
        )
    parser.add_argument("--first-index", type=int, choices=(0, 1), help="that of the first feature")
    warnings.showwarning = lambda text, *_: print(_for_the_command_line(text), file=sys.stderr)
    try:
        _demo(parser.parse_args())
    except (OSError, ValueError) as error:
        sys.exit(_for_the_command_line(error))
    except KeyboardInterrupt:
        print("svmtoolbox: interrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    _main()
