"""Opening text files by their suffix, and replacing files whole."""

import bz2
import errno
import gzip
import lzma
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

#: Opened anew, these would start again at the top of a file that the shell has sent them to.
_DESCRIPTORS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}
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
    """A draft to write, which takes the place of `path` only once it is complete.

    A pipe or a device stays in its place, and the draft is copied into it.
    """
    given = Path(path).expanduser()
    target, descriptor = given.resolve(), _DESCRIPTORS.get(str(given))
    is_stream = descriptor is not None or (given.exists() and not given.is_file())
    if not (is_stream or target.parent.is_dir()):
        raise FileNotFoundError(f"Cannot write {given}: there is no folder {target.parent}.")
    if given.is_file() and not (os.access(given, os.W_OK) and given.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "The file is read-only", str(given))
    folder = Path(tempfile.gettempdir()) if is_stream else target.parent
    draft = folder / f".{secrets.token_hex(8)}{given.suffix[:8]}"
    try:
        draft.touch(0o600 if is_stream else 0o666, exist_ok=False)
        yield draft
        if is_stream:
            with (
                draft.open("rb") as file,
                open(os.dup(descriptor) if descriptor else given, "wb") as stream,
            ):
                shutil.copyfileobj(file, stream)
            return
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
    opener = _OPENERS.get(file.suffix.lower(), open)
    with opener(file, "wt", encoding="utf-8", newline="\n") as text:
        text.writelines(f"{line}\n" for line in lines)


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    with replacing(path) as draft:
        write_text(draft, lines)
