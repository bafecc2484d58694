"""Opening text files by their suffix, and replacing files whole."""

import bz2
import errno
import gzip
import lzma
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_STREAMS = "/dev/stdout", "/dev/stderr", "/dev/fd/"  # even where they lead to a regular file
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def reading(path: PathLike) -> Iterator[TextIO]:
    """The file as text. Bytes that are not UTF-8 pass in a comment, and are refused elsewhere."""
    path = Path(path).expanduser()
    opener = _OPENERS.get(path.suffix.lower(), open)
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        try:
            yield file
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{path} cannot be read as a {path.suffix} file: {error}") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is complete.

    A pipe or a device has no place to take, and is itself the file to write.
    """
    given = Path(path).expanduser()
    if (given.exists() and not given.is_file()) or str(given).startswith(_STREAMS):
        yield given
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {given}: there is no folder {target.parent}.")
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "The file is read-only", str(given))
    draft = target.with_name(f".{secrets.token_hex(8)}{given.suffix[:8]}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is None or str(error.filename or draft) != str(draft):
            raise
        raise OSError(error.errno, error.strerror, str(given)) from None
    finally:
        with suppress(OSError):  # there is no draft
            draft.unlink()


def write_text(file: Path, lines: Iterable[str]) -> None:
    with _OPENERS.get(file.suffix.lower(), open)(
        file, "wt", encoding="utf-8", newline="\n"
    ) as text:
        text.writelines(f"{line}\n" for line in lines)


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    with replacing(path) as draft:
        write_text(draft, lines)
