"""The header of a LIBSVM model file: lines of a name and its values, up to the line "SV"."""

from typing import Any, TextIO

import numpy as np

from .._support import Array
from ._files import PathLike

PROBABILITY_FIELDS = "probA", "probB", "prob_density_marks"
_FIELDS = "svm_type kernel_type degree gamma coef0 nr_class total_sv rho label nr_sv"


class Header:
    """Reads the header from an open file, and notes which fields are then asked for.

    Attributes
    ----------
    lines
        How many lines it takes, with "SV".
    unread
        The names of the fields that nothing has asked for.
    """

    def __init__(self, file: TextIO, path: PathLike) -> None:
        self._path, self.lines = path, 0
        self._fields: dict[str, list[str]] = {}
        while line := file.readline():
            self.lines += 1
            name, *values = line.split() or [""]
            if name == "SV":
                self.unread = [*self._fields, *(["text on the line 'SV'"] if values else [])]
                return
            if not line.endswith("\n") and self._fields:
                break
            if name and name not in (*_FIELDS.split(), *PROBABILITY_FIELDS):
                raise self.fault(f"line {self.lines} starts with {name[:30]!r}")
            if name and self._fields.setdefault(name, values) != values:
                raise self.fault(f"line {self.lines} gives {name} again, with another value")
        raise self.fault("it is cut short, before the line 'SV'")

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def fault(self, cause: str) -> ValueError:
        return ValueError(f"{self._path} is not a LIBSVM model that can be read: {cause}.")

    def _words(self, name: str) -> list[str]:
        if name not in self:
            raise self.fault(f"{name} is missing")
        self.unread = [other for other in self.unread if other != name]
        return self._fields[name]

    def choice(self, name: str, choices: dict[str, Any]) -> Any:
        given = " ".join(self._words(name))
        if given not in choices:
            raise self.fault(f"{name} is {given}, and not one of {', '.join(choices)}")
        return choices[given]

    def numbers(self, name: str, count: int, kind: type = float) -> Array:
        words = self._words(name)
        try:
            values: Array = np.array(words, dtype=kind)
        except (ValueError, OverflowError):
            values = np.zeros(0)
        is_grouped = any("_" in word for word in words)  # Python would read 1_0 as 10
        if len(values) != count or is_grouped or not np.isfinite(values).all():
            what = "whole" if kind is int else "finite"
            raise self.fault(f"{name} must hold {count} {what} number(s)")
        return values

    def number(self, name: str, kind: type = float) -> Any:
        return self.numbers(name, 1, kind).item()
