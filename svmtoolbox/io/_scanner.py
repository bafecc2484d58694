"""A scanner for lines of LIBSVM text. The text must end with a newline."""

from typing import Any

from .._support import Array
from .._support.jit import compiled, helper

LARGEST_INDEX = 2**31 - 1

_NEWLINE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _COLON, _E, _SPACE, _TAB = b"\n#+-.09:e \t"
_Q, _I, _D = b"qid"
_POWERS = tuple(10.0**k for k in range(23))  # each of them is exact in float64


@helper
def _digits(text: Array, at: int, value: float) -> tuple[int, float]:
    """Append the digits from `at` on to `value`."""
    while _ZERO <= text[at] <= _NINE:
        value = 10 * value + (text[at] - _ZERO)
        at += 1
    return at, value


@helper
def _sign(text: Array, at: int) -> tuple[int, float]:
    return at + (text[at] == _PLUS or text[at] == _MINUS), -1.0 if text[at] == _MINUS else 1.0


@helper
def _ends_token(byte: int) -> bool:
    return byte in (_SPACE, _TAB, _NEWLINE, _HASH)


@helper
def _number(text: Array, start: int) -> tuple[int, float, bool]:
    """The end of a decimal number (or -1), its value, and whether that is correctly rounded."""
    first, sign = _sign(text, start)
    point, mantissa = _digits(text, first, 0.0)
    at, exponent = point, 0.0
    if text[at] == _POINT:
        at, mantissa = _digits(text, at + 1, mantissa)
        exponent = point + 1.0 - at
    valid = point > first or at > point + 1
    if text[at] | 32 == _E:
        first, direction = _sign(text, at + 1)
        at, power = _digits(text, first, 0.0)
        valid, exponent = valid and at > first, exponent + direction * power
    if not (valid and _ends_token(text[at])):
        return -1, 0.0, False
    if mantissa >= 2.0**53 or abs(exponent) >= len(_POWERS):
        return at, 0.0, False
    scale = _POWERS[int(abs(exponent))]
    return at, sign * (mantissa * scale if exponent > 0 else mantissa / scale), True


@compiled
def scan(text: Array, leading: int, out: Any, long: Array) -> tuple[int, int, int, int]:
    """Read lines of `leading` plain numbers and then index:value pairs.

    `out` is (values, indices, ends, lines). A plain number gets index -1, and `ends` and `lines`
    give each row's last entry and line. Numbers too long to round here are copied to `long`, and
    their values are NaN. Returns the counts of entries, rows and bytes in `long`, and the position
    of the first bad token or -1.
    """
    values, indices, ends, lines = out
    at = entries = rows = spilled = line = seen = 0
    while at < len(text):
        if text[at] == _SPACE or text[at] == _TAB:
            at += 1
        elif text[at] == _HASH:
            while text[at] != _NEWLINE:
                at += 1
        elif text[at] == _NEWLINE:
            if 0 < seen < leading:
                return entries, rows, spilled, at
            if seen:
                ends[rows], lines[rows] = entries, line
                rows += 1
            at, line, seen = at + 1, line + 1, 0
        elif seen == leading and text[at] == _Q and text[at + 1] == _I and text[at + 2] == _D:
            if text[at + 3] != _COLON or _number(text, at + 4)[0] < 0:
                return entries, rows, spilled, at
            at = _number(text, at + 4)[0]
        else:
            start, index = at, -1.0
            if seen >= leading:
                colon, index = _digits(text, at, 0.0)
                if colon == at or text[colon] != _COLON or index > LARGEST_INDEX:
                    return entries, rows, spilled, at
                start = colon + 1
            end, value, rounded = _number(text, start)
            if end < 0:
                return entries, rows, spilled, at
            if not rounded:
                for k in range(start, end):
                    long[spilled + k - start] = text[k]
                long[spilled + end - start] = _SPACE
                spilled, value = spilled + end - start + 1, float("nan")
            values[entries], indices[entries] = value, index
            at, entries, seen = end, entries + 1, seen + 1
    return entries, rows, spilled, -1
