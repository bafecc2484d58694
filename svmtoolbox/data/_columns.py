"""What a column can be taken as. Each kind reads its values as numbers, with NaN for a gap."""

import hashlib
import numbers
import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._support import Array
from ..pickles import Storable
from ._frames import TIMES, Frame
from ._times import as_time

DATES, DURATIONS = "datetime64", "timedelta64"

#: What people and programs write in place of a missing number, in lower case.
_GAP_MARKS = re.compile(
    r"[-–—.*?]*|#?n[/.]?a\.?|<na>|na[nt]|null|none|missing|unknown|\\n|0000-00-00"
)

#: Text that one library's CSV reader gives as it is, where another gives a gap.
NULLS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"])


def as_number(value: Any) -> float | None:
    """The number that a value is or spells, or None."""
    if isinstance(value, numbers.Real | Decimal | np.bool_) and as_time(value) is None:
        return float(value)
    if isinstance(value, str) and "_" not in value:  # Python reads "1_2" as 12
        with suppress(ValueError):
            return float(value)
    return None


def is_gap(value: Any) -> bool:
    return value is None or (isinstance(value, str) and bool(_GAP_MARKS.fullmatch(folded(value))))


def folded(value: Any) -> Any:
    """What is left of a category when its case and surrounding space are ignored."""
    return value.strip().casefold() if isinstance(value, str) else value


@dataclass(frozen=True)
class Column(Storable, ABC):
    """The base class of the kinds of column."""

    @abstractmethod
    def read(self, frame: Frame, place: int) -> tuple[Array, Self]:
        """The frame's column as numbers, and this column with whatever it has newly met."""

    @abstractmethod
    def description(self) -> tuple[str, str]:
        """What the column is taken as, and any remark on how it is read."""


@dataclass(frozen=True)
class NumberColumn(Column):
    """Numbers, which may be written as text. `marks` are the words that stood for a gap at fit."""

    marks: tuple[str, ...] = ()

    def read(self, frame: Frame, place: int) -> tuple[Array, Self]:
        values = frame.values(place)
        found = {v: np.nan if is_gap(v) or v in self.marks else as_number(v) for v in set(values)}
        if None in found.values():
            row, value = next((row, v) for row, v in enumerate(values) if found[v] is None)
            raise ValueError(
                f"X must have numbers in {frame.label(place)}, which holds "
                f"{'text' if isinstance(value, str) else f'a {type(value).__name__}'} "
                f"({value!r} in row {row}). Convert it to a plain number, or to a gap."
            )
        return np.array([found[value] for value in values], float), self

    def description(self) -> tuple[str, str]:
        marks = f"{', '.join(map(repr, self.marks))} read as a gap"
        return "number", marks if self.marks else ""


@dataclass(frozen=True)
class CategoryColumn(Column):
    """Categories, each read as its *code*: its place among the `values` that have been met.

    Unless it `is_exact`, values that differ only in case or surrounding space are one, and blank
    text or "NA" is a gap. In a stripped machine, the values whose codes are in `digests` have been
    replaced by digests, which can recognise a value but do not show it.
    """

    values: tuple[Any, ...] = ()
    is_exact: bool = True
    digests: tuple[int, ...] = ()

    @cached_property
    def _hidden(self) -> set[int]:
        return set(self.digests)

    def is_hidden(self, code: int) -> bool:
        return code in self._hidden

    @property
    def holds_text(self) -> bool:
        return any(isinstance(v, str) for k, v in enumerate(self.values) if not self.is_hidden(k))

    def _key(self, value: Any) -> Any:
        return value if self.is_exact else folded(value)

    def _digest(self, value: Any) -> str:
        key = self._key(value)
        text = str.__str__(key) if isinstance(key, str) else f"#{key if key % 1 else int(key)}"
        return "#" + hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]

    def hiding(self, shown: Collection[int], recognised: Collection[int]) -> Self:
        """The column with only the values of some codes shown, and digests of some others."""
        kept, values = {*shown, *self.digests}, list(self.values)
        hidden = [code for code in range(len(values)) if code not in kept]
        for code in hidden:
            values[code] = self._digest(values[code]) if code in recognised else f"#gone {code}"
        return replace(self, values=tuple(values), digests=tuple(sorted([*self.digests, *hidden])))

    def read(self, frame: Frame, place: int) -> tuple[Array, Self]:
        values = frame.values(place)
        distinct = {v for v in set(values) - {None} if self.is_exact or str(v).strip() not in NULLS}
        found = {value: _storable(value) for value in distinct}
        digests = {self.values[code] for code in self.digests}
        hidden = {
            value: digest
            for value, stored in (found.items() if digests else ())
            if (digest := stored if stored in digests else self._digest(stored)) in digests
        }
        shown = {value: found[value] for value in found.keys() - hidden}
        found = self._as_known(shown, frame.label(place)) | hidden
        key = self._key
        spellings = {key(category): category for category in self.values}
        for category in sorted(map(self._tidied, found.values()), key=_numbers_first):
            spellings.setdefault(key(category), category)
        places = dict(zip(spellings, range(len(spellings))))
        codes = {value: places[key(category)] for value, category in found.items()}
        read = np.fromiter((codes.get(value, np.nan) for value in values), float, len(values))
        return read, replace(self, values=tuple(spellings.values()))

    def _as_known(self, found: dict[Any, Any], label: str) -> dict[Any, Any]:
        """A reader that sees only a few rows may give 1 for the text "1", or the reverse."""
        shown = [value for code, value in enumerate(self.values) if not self.is_hidden(code)]
        then, now = ({isinstance(v, str) for v in each} for each in (shown, found.values()))
        if not (then and now and then.isdisjoint(now)):
            return found
        known = {as_number(category): category for category in shown}
        known.pop(None, None)
        if not known or None in map(as_number, found.values()):
            was, is_now = ("text" if True in each else "numbers" for each in (then, now))
            raise ValueError(f"At fit, {label} held {was}, but now it holds {is_now}.")
        return {value: known.get(as_number(stored), stored) for value, stored in found.items()}

    def _tidied(self, value: Any) -> Any:
        return value.strip() if isinstance(value, str) and not self.is_exact else value

    def description(self) -> tuple[str, str]:
        return "category", ""


def _storable(value: Any) -> Any:
    """Text or a number, which a file can hold."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float) else str(value)


def _numbers_first(value: Any) -> tuple[bool, Any]:
    return isinstance(value, str), value


@dataclass(frozen=True)
class TimeColumn(Column):
    """Dates, counted from the start of 1970, or durations.

    Attributes
    ----------
    kind, unit
        `DATES` or `DURATIONS`; and what is counted, as NumPy calls it.
    format
        That of `strptime`, for text that is not in ISO 8601.
    """

    kind: str
    unit: str = "D"
    format: str | None = None

    @classmethod
    def counting(cls, unit: str) -> Self:
        """From the name that release 1.1.0 stored: "time of day", or such as "datetime64[us]"."""
        kind, _, step = unit.replace("time of day", f"{DURATIONS}[ns]").partition("[")
        return cls(kind, step.removesuffix("]"))

    def read(self, frame: Frame, place: int) -> tuple[Array, Self]:
        if frame.kind(place) == TIMES:
            return self._counted(frame.times(place), frame.label(place)), self
        values = frame.values(place)
        distinct = [value for value in dict.fromkeys(values) if not is_gap(value)]
        if frame.names is None and all(isinstance(value, float) for value in distinct):
            return NumberColumn().read(frame, place)[0], self  # as `training_data` gives them back
        found = {}
        for value in distinct:
            if (time := as_time(value, self.format)) is None:
                form = f" in the format {self.format!r}" if self.format else " as fit read them"
                form += ", such as 2020-12-31" * (self.kind == DATES and not self.format)
                raise ValueError(
                    f"In {frame.label(place)}, {value!r} is not a {self.description()[0]}{form}."
                )
            found[value] = self._counted(np.asarray(time), frame.label(place))
        return np.array([found.get(value, np.nan) for value in values], float), self

    def shown(self, counts: Array) -> Array:
        """Such counts as Python's dates or durations, with None for a gap."""
        step = np.timedelta64(1, self.unit) / np.timedelta64(1, "us")  # type: ignore[call-overload]
        return np.asarray((counts * step).round().astype(f"{self.kind}[us]").astype(object))

    def _counted(self, times: Array, label: str) -> Array:
        if times.dtype.kind != np.dtype(self.kind).kind:
            raise ValueError(f"At fit, {label} held {self.description()[0]}s, but now it does not.")
        step = np.ones((), f"{DURATIONS}[{self.unit}]")
        return np.asarray((times - np.zeros((), times.dtype)) / step)

    def description(self) -> tuple[str, str]:
        unit = "days" if self.unit == "D" else self.unit
        if self.kind == DURATIONS:
            return "duration", unit
        return "date", f"{unit} since 1970" + (f", from {self.format}" if self.format else "")


@dataclass(frozen=True)
class UnusedColumn(Column):
    """A column that is left out, and why. It is read as zeros, and later tables may lack it."""

    reason: str

    def read(self, frame: Frame, place: int) -> tuple[Array, Self]:
        return np.zeros(frame.shape[0]), self

    def description(self) -> tuple[str, str]:
        return self.reason, "left out"
