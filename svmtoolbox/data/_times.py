"""Dates and durations that come as text or as Python objects."""

import datetime as dt
import itertools
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

Time = np.datetime64 | np.timedelta64

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].+)?)?")
_ISO_DURATION = re.compile(
    r"(?P<minus>-)?P(?=.)((?P<weeks>\d+)W)?((?P<days>-?\d+)D)?"
    r"(T((?P<hours>\d+)H)?((?P<minutes>\d+)M)?((?P<seconds>\d+(\.\d+)?)S)?)?"
)
#: A time of day, or a duration as pandas and Python print it, such as "3 days 04:00:00".
_CLOCK = re.compile(
    r"(?=.)((?P<days>-?\d+) days?,? ?\+?)?"
    r"((?P<hours>\d+):(?P<minutes>[0-5]\d)(:(?P<seconds>[0-5]\d(\.\d+)?))?)?"
)
_TWELVE_HOURS = re.compile(r"(\d\d?)(:[\d:]+) ?([ap])m", re.IGNORECASE)

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WRITTEN_DATE = re.compile(
    r"(\d\d?[/.-]\d\d?[/.-]\d{4}|\d{4}[/.-]\d\d?[/.-]\d\d?|\d\d?/\d\d?/\d\d|\d\d[.-]\d\d[.-]\d\d"
    rf"|([a-z]{{3}}, )?\d\d?[ -]?{_MONTH}[ -]?\d\d(\d\d)?|{_MONTH} (\d\d?,? )?\d{{4}})([T ]\d.*)?",
    re.IGNORECASE,
)
_ORDERS = "%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y"
_DAYS = [order.replace(" ", sign) for order in _ORDERS for sign in "/.- "]
_DAYS += ["%d%b%Y", "%a, %d %b %Y", "%d %B %Y"]
_DAYS += ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y"]
_HOURS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"


def as_time(value: Any, format: str | None = None) -> Time | None:
    """The date or duration that a value stands for, or None. Text is in a `strptime` format, or
    else in ISO 8601. A date with a time zone is taken in UTC, and a time of day from midnight."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            value = _parsed(value.strip(), format)
        elif isinstance(value, dt.time):
            value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
        elif hasattr(value, "to_timestamp"):  # one of pandas' periods
            value = value.to_timestamp()
        if isinstance(value, dt.datetime) and value.tzinfo is not None:
            value = value.astimezone(dt.UTC).replace(tzinfo=None)
        if isinstance(value, dt.date | np.datetime64):
            return np.datetime64(value, "us")  # type: ignore[call-overload]
        if isinstance(value, dt.timedelta | np.timedelta64):
            return np.timedelta64(value, "us")
    return None


def _parsed(text: str, format: str | None) -> dt.datetime | dt.timedelta | None:
    text = text.removesuffix(" UTC").removesuffix(" GMT")
    if format is not None:
        with suppress(ValueError):
            return dt.datetime.strptime(text, format)
    if _ISO_DATE.fullmatch(text):
        return dt.datetime.fromisoformat(text + "-01" * (len(text) == len("2024-01")))
    if clock := _TWELVE_HOURS.fullmatch(text):
        text = f"{int(clock[1]) % 12 + 12 * (clock[3].lower() == 'p')}{clock[2]}"
    match = _CLOCK.fullmatch(text) or _ISO_DURATION.fullmatch(text)
    parts = {name: value for name, value in match.groupdict().items() if value} if match else {}
    sign = -1 if parts.pop("minus", None) else 1
    return sign * dt.timedelta(**{name: float(v) for name, v in parts.items()}) if parts else None


def looks_like_date(value: Any) -> bool:
    return isinstance(value, str) and _WRITTEN_DATE.fullmatch(value.strip()) is not None


def date_formats(texts: Collection[str]) -> list[str]:
    """The usual formats that read all the texts. Of those that read them alike, it gives one."""
    readings: dict[tuple[Time | None, ...], str] = {}
    for format in map("".join, itertools.product(_DAYS, _HOURS)):
        if all(as_time(text, format) is not None for text in texts):
            readings.setdefault(tuple(as_time(text, format) for text in texts), format)
    return list(readings.values())
