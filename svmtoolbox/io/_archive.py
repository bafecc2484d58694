"""The .npz container of a saved machine: a JSON header, and plain arrays."""

import io
import json
import lzma
import math
import os
import tokenize
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._support import Array
from ._files import PathLike, replacing

FORMAT = 3
LARGEST_BYTES = 2**32

#: What zipfile, NumPy, json and the constructors raise when they are given nonsense.
_FAILURES = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    tokenize.TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def require(condition: Any, cause: str) -> None:
    """Refuse what `save` cannot have written. `open_archive` adds the name of the file."""
    if not condition:
        raise ValueError(cause)


def require_names(found: Collection[str], wanted: Collection[str], owner: str) -> None:
    """Require that a JSON object has exactly the `wanted` fields."""
    faults = [f"lacks the field {name!r}" for name in wanted if name not in found]
    faults += [f"has an unknown field {name!r}" for name in found if name not in wanted]
    require(not faults, f"{owner} {' and '.join(faults[:4])}")


def write_archive(
    path: PathLike | BinaryIO, header: dict[str, Any], arrays: dict[str, Any]
) -> None:
    text = json.dumps({"svmtoolbox_format": FORMAT} | header)
    arrays = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    size = sum(array.nbytes + 512 for array in arrays.values())
    if size > LARGEST_BYTES:
        raise ValueError(
            f"This machine takes {size / 2**30:.1f} GiB, and the limit for a file is "
            f"{LARGEST_BYTES / 2**30:g} GiB. Save machine.strip(), or use pickle."
        )
    if isinstance(path, str | os.PathLike):
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
    else:
        np.savez(content := io.BytesIO(), **arrays)
        _binary(path, "write").write(content.getbuffer())


def _binary(file: Any, method: str) -> Any:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        raise TypeError(f"Expected a path, or a file that is open in binary mode, not {file!r}.")
    return file


def _without_repeats(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in fields).items():
        require(count == 1, f"the header repeats the field {name!r}")
    return dict(fields)


class Archive:
    """Reads arrays only in the shape and type that the caller expects, and notes which it read."""

    format = FORMAT

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file, self._unread = file, file.namelist()
        text = self.array("header", "u", None).tobytes()
        self.header = json.loads(text, object_pairs_hook=_without_repeats)

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._file.namelist()

    def array(self, name: str, kinds: str, *shape: int | None) -> Array:
        """The array, whose dtype is of one of these kinds. None allows any length.

        Each array can be read once.
        """
        require(name in self, f"the array {name!r} is missing")
        self._unread.remove(f"{name}.npy")
        with self._file.open(f"{name}.npy") as member:
            np.lib.format.read_magic(member)
            found, fortran, dtype = np.lib.format.read_array_header_1_0(member)
            fits = len(found) == len(shape) and all(m in (n, None) for n, m in zip(found, shape))
            wanted_shape = str(shape).replace("None", "any")
            require(fits, f"{name!r} has shape {found}, where the rest needs {wanted_shape}")
            size = self._file.getinfo(member.name).file_size - member.tell()
            is_right = dtype.kind in kinds and (kinds != "f" or dtype.itemsize == 8)
            is_empty_sum = found == (0,) and dtype.kind == "i"  # as np.bincount gives for no rows
            require(is_right or is_empty_sum, f"{name!r} has the wrong type, {dtype}")
            require(math.prod(found) * dtype.itemsize == size, f"{name!r} has the wrong size")
            member.seek(0)
            array = np.lib.format.read_array(member, allow_pickle=False)
        wanted = {"f": np.float64, "i": np.int64}.get(kinds, dtype)
        return np.array(array, wanted, copy=None, order="C" if fortran else "K")

    def finite(self, name: str, *shape: int | None) -> Array:
        """A float64 array that holds neither NaN nor infinity."""
        array = self.array(name, "f", *shape)
        require(np.isfinite(array).all(), f"{name!r} holds NaN or infinity")
        return array

    def require_all_read(self) -> None:
        names = ", ".join(repr(name.removesuffix(".npy")) for name in self._unread[:4])
        require(not names, f"it holds more than this machine has: {names}")


def _cause(error: Exception) -> str:
    text = str(error).removesuffix(".")
    return text if type(error) is ValueError else f"{text} ({type(error).__name__})"


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Report any fault as damage to this array or header field."""
    try:
        yield
    except _FAILURES as error:
        raise ValueError(f"in {name!r}, {_cause(error)}") from None


@contextmanager
def open_archive(source: PathLike | BinaryIO) -> Iterator[Archive]:
    """The archive, all of whose arrays must be read.

    Any fault found while it is open is reported as damage to the file.
    """
    if isinstance(source, str | os.PathLike):
        content: Any = Path(source).expanduser()
        path, length = content, content.stat().st_size
        if content.is_fifo():  # in which a zip file's reader could not go back
            content = io.BytesIO(path.read_bytes())
            length = content.getbuffer().nbytes
    else:
        content = io.BytesIO(_binary(source, "read").read())
        path, length = getattr(source, "name", "The file"), content.getbuffer().nbytes
    try:
        file = zipfile.ZipFile(content)
    except _FAILURES:
        hint = "" if length else " An open file is read from its position: seek(0)."
        raise ValueError(
            f"{path} is truncated, or is not a file that save wrote. For a LIBSVM model, use "
            f"read_libsvm_model.{hint}"
        ) from None
    with file:
        size = sum(member.file_size for member in file.infolist())
        if size > min(LARGEST_BYTES, 100 * length + 2**24):
            raise ValueError(
                f"{path} is too large: it unpacks to {size / 2**20:.0f} MiB. The limit is "
                f"{LARGEST_BYTES / 2**30:g} GiB, and 100 times the file's own size."
            )
        try:
            archive = Archive(file)
            require("svmtoolbox_format" in archive.header, "the header has no 'svmtoolbox_format'")
            version = archive.header.pop("svmtoolbox_format")
            require(type(version) is int and version >= 1, f"'svmtoolbox_format' is {version!r}")
        except (OSError, *_FAILURES) as error:
            raise ValueError(
                f"{path} is damaged, or is not a machine that save wrote: {_cause(error)}."
            ) from None
        if version > FORMAT:
            raise ValueError(
                f"{path} has format {version}, from a newer svmtoolbox. This one reads up to "
                f"format {FORMAT}: upgrade it."
            )
        archive.format = version
        try:
            yield archive
            archive.require_all_read()
        except (OSError, *_FAILURES) as error:
            raise ValueError(f"{path} is damaged: {_cause(error)}.") from None
