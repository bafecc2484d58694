"""Warnings about a table's columns. Folds would repeat them, or cause them, so there they stop."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .._support import warn

_is_wanted: ContextVar[bool] = ContextVar("is_wanted", default=True)


def notice(message: str) -> None:
    if _is_wanted.get():
        warn(message)


@contextmanager
def without_notices() -> Iterator[None]:
    token = _is_wanted.set(False)
    try:
        yield
    finally:
        _is_wanted.reset(token)
