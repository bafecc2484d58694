"""Lines of ``label index:value ...``, which LIBSVM's data and model files share."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import numpy as np
from scipy import sparse

from .._support import Array, Rows, check_count, warn
from ._files import PathLike
from ._scanner import LARGEST_INDEX, scan

_CHUNK = 2**21  # characters

#: Patterns of a bad token, and what each means. The first that matches is reported.
_CAUSES = {
    r".*[\x00-\x08\ufffd]": "the file is not UTF-8 text. Save it as UTF-8, or if it is compressed, "
    "end its name with .gz, .bz2 or .xz",
    r"\d+:[-+]?\d+,\d": "a comma is no decimal point or separator here",
    r"[^:]*[,;]": "a row takes one label, and spaces between its fields. Read a table with pandas",
    r"(?i)(\d+:)?[-+]?(nan|inf)": "values must be finite",
    r"\d{10,}:": f"the largest feature index is {LARGEST_INDEX}",
    r"-\d+:": "a feature index cannot be negative",
}


def _fault(path: PathLike, line: int, cause: str) -> ValueError:
    return ValueError(f"{path}, line {line}: {cause}.")


def _bad_token(text: bytes, at: int, leading: int) -> str:
    token = text[at : at + 40].decode(errors="replace").replace("\t", " ")
    token = token.partition("\n")[0].partition(" ")[0]
    start = "a numeric label" if leading == 1 else f"{leading} coefficients"
    causes = (cause for pattern, cause in _CAUSES.items() if re.match(pattern, token))
    return f"cannot read {token!r}: " + next(causes, f"expected {start}, then index:value pairs")


def text_blocks(file: TextIO) -> Iterator[str]:
    """The rest of the file, in blocks of whole lines."""
    while block := file.read(_CHUNK) + file.readline():
        yield block


def _scan_blocks(blocks: Iterable[str], path: PathLike, leading: int, line: int) -> list[Array]:
    """The values, their indices, each row's count of them, and each row's line."""
    chunks = [(np.zeros(0), np.zeros(0, np.int32), np.zeros(0, int), np.zeros(0, int))]
    for text in map(str.encode, blocks):
        text += b"" if text.endswith(b"\n") else b"\n"
        count, long = text.count(b"\n"), np.empty(len(text), np.uint8)
        values, indices = np.empty(len(text) // 2), np.empty(len(text) // 2, np.int32)
        ends, lines = np.empty((2, count), np.int64)
        out = values, indices, ends, lines
        entries, rows, spilled, bad = scan(np.frombuffer(text, np.uint8), leading, out, long)
        if bad >= 0:
            raise _fault(path, line + text.count(b"\n", 0, bad), _bad_token(text, bad, leading))
        values, indices = values[:entries].copy(), indices[:entries].copy()
        values[np.isnan(values)] = np.fromiter(map(float, long[:spilled].tobytes().split()), float)
        chunks.append((values, indices, np.diff(ends[:rows], prepend=0), lines[:rows] + line))
        line += count
    return [np.concatenate(arrays) for arrays in zip(*chunks)]


def check_first_index(first_index: Any) -> None:
    if first_index not in (0, 1):
        raise ValueError(f"first_index must be 0 or 1, not {first_index!r}.")


def read_rows(
    blocks: Iterable[str],
    path: PathLike,
    n_features: int | None,
    first_index: int | None,
    leading: int = 1,
    line: int = 1,
) -> tuple[Any, Array]:
    """CSR rows, and the numbers that lead each, from `text_blocks` that start at `line`."""
    if first_index is not None:
        check_first_index(first_index)
    if n_features is not None:
        n_features = check_count("n_features", n_features)
    values, indices, counts, lines = _scan_blocks(blocks, path, leading, line)

    def refuse(faulty: Array, counts: Array, cause: str) -> None:
        if faulty.any():
            k = np.argmax(faulty)
            row = np.searchsorted(np.cumsum(counts), k, side="right")
            raise _fault(path, lines[row], cause.format(indices[k]))

    refuse(np.isinf(values), counts, "a number is too large for float64")
    is_pair = indices >= 0
    numbers = values[~is_pair].reshape(-1, leading)
    values, indices, counts = values[is_pair], indices[is_pair], counts - leading
    if first_index is None:
        first_index = int(indices.all())
        if first_index == 0:
            warn(
                f"{path} holds index 0, so its features are counted from 0. Pass first_index=0 "
                "for it and for its companion files."
            )
    refuse(indices < first_index, counts, "it holds index 0, but first_index=1")
    width = n_features or max(int(indices.max(initial=0)) + 1 - first_index, 1)
    refuse(indices - first_index >= width, counts, f"index {{}} is beyond n_features={width}")

    starts = np.append(0, np.cumsum(counts))
    starts = starts.astype(np.int32) if max(starts[-1], width) < 2**31 else starts
    X = sparse.csr_matrix((values, indices - first_index, starts), shape=(len(counts), width))
    X.sort_indices()
    if not X.has_canonical_format:
        indices, rows = X.indices + first_index, np.repeat(np.arange(len(counts)), counts)
        repeats = (np.diff(indices) == 0) & (np.diff(rows) == 0)
        refuse(repeats, counts, "index {} is given twice")
    X.eliminate_zeros()
    return X, numbers


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number, or 0 for a subnormal one.

    LIBSVM's programs refuse those, since C's `strtod` reports them as out of range.
    """
    return "0" if 0 < abs(value) < sys.float_info.min else repr(float(value)).removesuffix(".0")


def row_lines(X: Rows, numbers: Array, first_index: int) -> Iterator[str]:
    """The lines that `read_rows` reads back, with the width of X kept."""
    X = sparse.csr_array(X)
    last = X.shape[1] - 1
    if last + first_index > LARGEST_INDEX:
        raise ValueError(f"The largest feature index that LIBSVM files hold is {LARGEST_INDEX}.")
    for row, (start, end) in enumerate(zip(X.indptr, X.indptr[1:])):
        pairs = list(zip(X.indices[start:end].tolist(), X.data[start:end].tolist()))
        if row == 0 and last not in X.indices:
            pairs.append((last, 0.0))
        features = (f"{index + first_index}:{number_text(value)}" for index, value in pairs)
        yield " ".join([*map(number_text, numbers[row].tolist()), *features])
