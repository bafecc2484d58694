"""The package's warnings and errors."""

import inspect
import sys
import warnings
from functools import cache
from importlib import import_module
from typing import Any


class ConvergenceWarning(UserWarning):
    """A fit or a search stopped before it was sure of the optimum. The message says what to try.

    The machine can still predict, but may be less accurate. Its ``solution.status`` gives the
    cause.

    Examples
    --------
    >>> import warnings
    >>> from svmtoolbox import ConvergenceWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", ConvergenceWarning)  # fits in here converge or raise
    """

    __module__ = "svmtoolbox"  # for pickles and tracebacks


class NotFittedError(ValueError, AttributeError):
    """A result was asked for before `fit`.

    Examples
    --------
    >>> from svmtoolbox import NotFittedError, SupportVectorMachine
    >>> try:
    ...     SupportVectorMachine().alpha
    ... except NotFittedError as error:
    ...     print(error)
    This SupportVectorMachine is not fitted yet: call fit first.
    """

    __module__ = "svmtoolbox"  # for pickles and tracebacks

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return NotFittedError, self.args


@cache
def _joined_with(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {})


def not_fitted(owner: object) -> NotFittedError:
    """The error to raise. It is scikit-learn's too, in a program that has imported that."""
    neighbour = sys.modules.get("sklearn.exceptions")
    kind = NotFittedError if neighbour is None else _joined_with(neighbour.NotFittedError)
    return kind(f"This {type(owner).__name__} is not fitted yet: call fit first.")


def warn_of_reshaping(message: str) -> None:
    """Warn with scikit-learn's class for that, in a program that has imported it."""
    neighbour = sys.modules.get("sklearn.exceptions")
    warn(message, UserWarning if neighbour is None else neighbour.DataConversionWarning)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    assert frame is not None
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("svmtoolbox."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def optional(module: str, extra: str) -> Any:
    """Import a module of an optional package, or say which of the toolbox's extras brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}. Install it with: pip install 'svmtoolbox[{extra}]'",
            name=error.name,
        ) from error
