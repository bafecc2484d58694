"""The decorators that compile functions."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from .._threads import shielded
from . import _cache_files as cache_files
from . import _fingerprint as fingerprint
from ._stopwatch import paused

# Without numba's runtime (`_nrt`) a view of an array costs no reference count, and nothing can
# allocate. The NumPy error model drops the test for zero before each division.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_entries: list[Any] = []
_BUILT = Path(__file__).with_name("machine_code")  # from when the wheel was built


# A child must not inherit a compilation that is under way. A fork runs its latest hook first, so it
# takes this lock before the stopwatch's, in the same order as `_compile`.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    entry: Any = numba.njit(**_OPTIONS)(function)
    if entry is function:  # numba's compiler is switched off
        return _refuse
    is_cached = False
    with suppress(RuntimeError, OSError):  # with no writable folder, each process compiles anew
        entry._cache, is_cached = _DiskCache(function), True  # noqa: SLF001
    # numba calls this method when it meets new types of arguments.
    entry._compile_for_args = partial(_compile, is_cached, entry._compile_for_args)  # noqa: SLF001
    _entries.append(entry)
    return entry


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def by_layout(dense: Callable[..., Any], sparse: Callable[..., Any]) -> Any:
    """A helper that is `dense` if its first argument is an array, and `sparse` if it is a tuple."""

    def either() -> None: ...

    @wraps(dense)  # numba compares their signatures
    def choose(matrix: Any, *others: Any) -> Callable[..., Any]:
        return dense if isinstance(matrix, numba.types.Array) else sparse

    either.__name__ = either.__qualname__ = dense.__name__
    numba.extending.overload(either, jit_options=_OPTIONS, strict=False)(choose)
    return either


def compilations() -> int:
    """How many functions this process has compiled, or loaded from the disk cache."""
    return sum(len(entry.signatures) for entry in _entries)


def _compile(is_cached: bool, compile_for: Callable[..., Any], *arguments: Any) -> Any:
    if not is_cached:
        _announce()
    return off_the_clock(lambda given: compile_for(*given), arguments)


def off_the_clock(compiler: Callable[[Any], Any], argument: Any) -> Any:
    """compiler(argument), which is not timed and which Ctrl-C cannot break into."""

    def work(argument: Any) -> Any:
        # A fork waits for this lock, so a child never inherits a paused clock.
        with global_compiler_lock, paused():
            return compiler(argument)

    # Ctrl-C inside numba would leave its locks held or its tables half built, for good.
    return shielded(work, argument)


def _refuse(*arguments: Any, **named: Any) -> NoReturn:
    raise RuntimeError(
        "svmtoolbox needs numba's compiler, which NUMBA_DISABLE_JIT has switched off. "
        "Unset that environment variable, and start Python again."
    )


def _short_hash(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


# Taken at import, so that a process that outlives an upgrade files its code under the old source.
_SOURCE_KEY = _short_hash(fingerprint.source_digest(), numba.__version__)


class _DiskCache(FunctionCache):
    """numba chooses the folder and serialises the machine code, and `load` and `save` store it.

    Each variant of a function has one file, and there is no index. numba's own index is written
    before the code, so after a failed write it can point to the code of an earlier release.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function
        self._own_source = self._impl.locator.get_source_stamp()  # covers a zipped package too
        self._cache_file = self  # numba calls its `load` and `save`

    def load(self, variant: Any) -> Any:
        file, origin = self._file_and_origin(variant)
        content = cache_files.read(file, origin) or cache_files.read(_BUILT / file.name, origin)
        if content is None and fingerprint.is_ours(self._function):
            _announce()
        return None if content is None else pickle.loads(content)

    def save(self, variant: Any, code: Any) -> None:
        if fingerprint.is_ours(self._function):  # any other folder may hold other people's files
            cache_files.remove_stale(Path(self.cache_path), _SOURCE_KEY)
        cache_files.write(*self._file_and_origin(variant), serialize.dumps(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # the disk is full, or the folder has become read-only
            super().save_overload(signature, result)

    def _file_and_origin(self, variant: Any) -> tuple[Path, str]:
        """`variant` is numba's description of the arguments' types and of the processor."""
        function = self._function
        which = _short_hash(function.__module__, function.__qualname__, variant, sys.version)
        name = f"{function.__name__}.{_SOURCE_KEY}.{which}.nbc"
        origin = repr((name, self._own_source, fingerprint.constants(function)))
        return Path(self.cache_path, name), origin


@cache
def _announce() -> None:
    """Say once why a first call is slow."""
    print("svmtoolbox: compiling for this processor (first use only)", file=sys.stderr)
