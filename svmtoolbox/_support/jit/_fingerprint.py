"""What machine code depends on: the source of all compiled code, and the constants that it reads.

numba copies helpers, intrinsics and constants into the machine code of the function that uses
them, but by itself it notices an edit only to that function's own file.
"""

import inspect
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

PACKAGE = __name__.partition(".")[0]

# A file holds compiled code if its text has one of these.
_MARKS = (
    *(b"@compiled", b"@helper", b"@intrinsic", b"@jit."),
    *(b" compiled(", b" helper(", b" by_layout(", b"import numba", b"from numba"),
)


def is_ours(thing: Any) -> bool:
    """Whether a function or a module belongs to this package."""
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
    return module.partition(".")[0] == PACKAGE


def compiled_sources() -> dict[Path, bytes]:
    """The text of each file with compiled code, anywhere in the package, imported yet or not."""
    files = sorted(Path(__file__).parents[2].rglob("[!.]*.py"))  # editors' lock files start with .
    texts = {file: file.read_bytes() for file in files}
    return {file: text for file, text in texts.items() if any(mark in text for mark in _MARKS)}


def source_digest() -> str:
    """A hash of `compiled_sources`."""
    return sha256(b"\0".join(compiled_sources().values())).hexdigest()


def constants(function: Callable[..., Any]) -> list[tuple[str, str]]:
    """The name and value of each global constant that a function or its callees read.

    A constant may be imported from a file that has no compiled code.
    """
    found, functions = [], [function]
    for each in functions:  # grows as callees are found
        for name, value in globals_read(each):
            if isinstance(value, np.ndarray):
                found.append((name, repr((value.dtype, value.tolist()))))
            elif isinstance(value, int | float | complex | str | bytes | tuple | np.generic):
                found.append((name, repr(value)))
            elif callable(value):
                callee = inspect.unwrap(value)
                if inspect.isfunction(callee) and is_ours(callee) and callee not in functions:
                    functions.append(callee)
    return found


def globals_read(function: Callable[..., Any]) -> Iterator[tuple[str, Any]]:
    """The globals that a function names, either directly or as in ``module.NAME``."""
    names, scopes = list(_names(function.__code__)), [function.__globals__]
    for scope in scopes:  # grows as modules are found
        for name in filter(scope.__contains__, names):
            value = scope[name]
            if not isinstance(value, ModuleType):
                yield name, value
            elif is_ours(value) and not any(vars(value) is seen for seen in scopes):
                scopes.append(vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
