"""Warnings about a table's columns. Folds would repeat them, or cause them, so there they stop."""

from contextlib import AbstractContextManager
from contextvars import ContextVar

from .._support import assigned, warn

_is_wanted: ContextVar[bool] = ContextVar("is_wanted", default=True)


def notice(message: str) -> None:
    if _is_wanted.get():
        warn(message)


def without_notices() -> AbstractContextManager[None]:
    return assigned(_is_wanted, False)
