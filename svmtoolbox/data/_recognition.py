"""Telling from a column's values what it holds. Where they allow two readings, it is refused."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from .._support import Array
from ._columns import (
    DATES,
    DURATIONS,
    CategoryColumn,
    Column,
    NumberColumn,
    TimeColumn,
    UnusedColumn,
    as_number,
    folded,
    is_gap,
)
from ._frames import CATEGORIES, TIMES, Frame
from ._times import as_time, date_formats, looks_like_date

_LATEST_SHORT_YEAR = "2045"
_MANY = 12  # distinct numbers. So many are a quantity, and fewer may be grades or sizes.

_DIGITS = r"[-+−]?(\d{1,3}([,.'’\s]\d{3})+|\d+)([.,]\d+)?"
_SIGN = r"\s?(US|R|[ACS])?[$€£¥₹₩₽%]\s?"
_DRESSED_NUMBER = re.compile(rf"[-+−(]?({_SIGN})?{_DIGITS}({_SIGN})?\)?")
_NUMBER_WITH_UNIT = re.compile(
    rf"{_DIGITS}(\s[^\W\d]{{1,4}}|[a-zµ]{{1,4}}|[KLM]|[kKMGT]B|\s?°.?)|[A-Z]{{3}}\s\d+[.,][\d.,]+"
)
_CODE = re.compile(r"0\d+|\d{16,}")  # digits that a number would not keep


def stated_column(frame: Frame, place: int, rows: Array, treatment: str) -> Column:
    """The column as the caller says to take it. `rows` are those that have weight."""
    if treatment == "ignore":
        return UnusedColumn("ignored")
    if treatment == "category":
        return CategoryColumn()
    if treatment != "number":
        found = _times(frame, place, rows, None if treatment == "date" else treatment)
        if found is None:
            value = next(iter(_distinct(frame, place, rows)), None)
            raise ValueError(f"In {frame.label(place)}, {value!r} is not a date or a duration.")
        return found
    words = (v for v in _distinct(frame, place, rows) if isinstance(v, str))
    return NumberColumn(tuple(sorted(word for word in words if not re.search(r"\d", word))))


def recognised_column(frame: Frame, place: int, rows: Array) -> Column:
    """What a column that is not declared as numbers holds, in the `rows` that have weight."""
    if frame.kind(place) == CATEGORIES:
        return _categories(frame, place, _distinct(frame, place, rows))
    if (times := _times(frame, place, rows, None)) is not None:
        return times
    distinct = _distinct(frame, place, rows)
    marks = tuple(sorted(filter(is_gap, distinct)))
    values = [value for value in distinct if not is_gap(value)]
    words = [value for value in values if as_number(value) is None]
    if any(isinstance(v, str) and _CODE.fullmatch(v.strip()) for v in values):
        return _categories(frame, place, distinct)
    if not words and (values or not any(mark.strip() for mark in marks)):
        return NumberColumn(marks)
    _refuse_disguised_numbers(frame, place, values, words)
    return _categories(frame, place, distinct)


def _distinct(frame: Frame, place: int, rows: Array) -> list[Any]:
    values = frame.values(place)
    return [v for v in dict.fromkeys(map(values.__getitem__, rows.tolist())) if v is not None]


def _overrule(frame: Frame, place: int, treatment: str) -> str:
    name = place if frame.names is None else frame.names[place]
    return f"treat={{{name!r}: {treatment!r}}}"


def _times(frame: Frame, place: int, rows: Array, format: str | None) -> TimeColumn | None:
    if frame.kind(place) == TIMES:
        return TimeColumn(DATES if frame.times(place).dtype.kind == "M" else DURATIONS)
    if format is not None:
        return TimeColumn(DATES, format=format)
    values = [value for value in _distinct(frame, place, rows) if not is_gap(value)]
    if values and all(as_time(value) is not None for value in values):
        return TimeColumn(DATES if isinstance(as_time(values[0]), np.datetime64) else DURATIONS)
    dates = list(filter(looks_like_date, values))
    if 2 * len(dates) <= len(values):
        return None
    formats, label = date_formats(values), frame.label(place)
    if len(formats) > 1:
        one, other = formats[:2]
        value = next(v for v in values if as_time(v, one) != as_time(v, other))
        raise ValueError(
            f"In {label}, day and month could be swapped, as in {value!r}. Pass "
            f"{_overrule(frame, place, one)} or {_overrule(frame, place, other)}."
        )
    if not formats:
        first = next(iter(date_formats(dates[:50])), None)
        value = next(v for v in values if as_time(v, first) is None)
        raise ValueError(
            f"The text in {label} looks like dates, but no one format reads it all: see {value!r}. "
            f"Mend that value. Or give the format, as in {_overrule(frame, place, '%d/%m/%Y')}."
        )
    if "%y" in formats[0]:  # which takes 00 to 68 as in this century
        for value in (v for v in values if str(as_time(v, formats[0])) > _LATEST_SHORT_YEAR):
            raise ValueError(
                f"In {label}, the century of {value!r} is unclear. Write years in full."
            )
    return TimeColumn(DATES, format=formats[0])


def _refuse_disguised_numbers(
    frame: Frame, place: int, values: list[Any], words: list[Any]
) -> None:
    """As categories, they would say nothing about a number that training has not seen."""
    label, as_categories = frame.label(place), _overrule(frame, place, "category")
    texts = [str(word).strip() for word in words]
    dressed = list(filter(_DRESSED_NUMBER.fullmatch, texts))
    is_all_dressed = len(dressed) == len(texts)
    dressed += filter(_NUMBER_WITH_UNIT.fullmatch, texts)
    numbers, others = len(values) - len(words) + len(dressed), len(words) - len(dressed)
    is_quantity = numbers > _MANY and others <= max(3, numbers / 5)
    if dressed and (is_all_dressed or is_quantity):
        raise ValueError(
            f"In {label}, numbers have a sign, a unit or a separator, as in {dressed[0]!r}. Remove "
            "signs and units, and give separators to the file's reader, as pandas.read_csv's "
            f"thousands= and decimal=. If these are categories, pass {as_categories}."
        )
    if is_quantity:
        raise ValueError(
            f"In {label}, the values are numbers apart from a few, such as {words[0]!r}. Replace "
            f"those. Or pass {_overrule(frame, place, 'number')} to read words as gaps, or "
            f"{as_categories}."
        )


def _categories(frame: Frame, place: int, distinct: Collection[Any]) -> CategoryColumn:
    """Case matters in short codes, such as the genotypes "Aa" and "AA", but not in words."""
    spellings: dict[str, str] = {}
    for text in (value.strip() for value in distinct if isinstance(value, str)):
        other = spellings.setdefault(folded(text), text)
        if other != text and len(text) <= 2 and folded(text) != "no":
            raise ValueError(
                f"In {frame.label(place)}, {other!r} and {text!r} differ only in case. Spell them "
                f"alike, or pass {_overrule(frame, place, 'category')} to keep them apart."
            )
    return CategoryColumn(is_exact=False)
