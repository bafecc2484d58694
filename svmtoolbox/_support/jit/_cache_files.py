"""Files of machine code on disk, which check themselves when they are read."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4


def read(file: Path, origin: str) -> bytes | None:
    """The content that `write` was given, or None if it is absent, damaged or of another origin."""
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    content = stored[sha256().digest_size :]
    return content if stored.startswith(_checksum(content, origin)) else None


def write(file: Path, origin: str, content: bytes) -> None:
    """Replace the file in one step. `origin` describes all that the content was made from."""
    partial = file.with_name(f"{file.name}.{uuid4().hex[:8]}")
    try:
        partial.write_bytes(_checksum(content, origin) + content)
        os.replace(partial, file)
    finally:
        partial.unlink(missing_ok=True)


def remove_stale(folder: Path, current: str) -> None:
    """Delete the folder's cache files, whole or partial, that lack `current` in their names."""
    for file in folder.glob("*.nb[ci]*"):
        if current not in file.name:
            with suppress(OSError):  # another process was quicker, or owns the file
                file.unlink()


def _checksum(content: bytes, origin: str) -> bytes:
    return sha256(origin.encode() + content).digest()
