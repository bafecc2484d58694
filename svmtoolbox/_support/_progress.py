"""A progress bar that appears by itself when interactive work turns out to be slow."""

import sys
import threading
import time
from contextvars import ContextVar
from typing import Any, Self

_DELAY = 2.0
_TICK = 0.5  # seconds between two redrawings of a bar that has nothing new to count
_inside_another: ContextVar[bool] = ContextVar("inside_another", default=False)


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def is_at_a_prompt() -> bool:
    """Whether this is IPython, a notebook or Python's own prompt, rather than a script."""
    return _shell() is not None or hasattr(sys, "ps1")


def _interactive() -> bool:
    if hasattr(_shell(), "kernel"):
        return True
    return is_at_a_prompt() and sys.stderr is not None and sys.stderr.isatty()


class Progress:
    """A context that counts work. Only the outermost one draws.

    `show` is True for always, False for never, and None for after two seconds at a prompt.
    Work that has a `total`, even 0 for now, may come in long pieces. So a thread shows its bar when
    that is due, and keeps the clock going.
    """

    def __init__(self, title: str, unit: str, total: int | None, show: bool | None) -> None:
        self._layout: dict[str, Any] = {"desc": title, "unit": f" {unit}", "total": total}
        self._show = show
        self._due = time.perf_counter() + (0.0 if show else _DELAY)
        self._done = 0
        self._bar: Any = None
        self._lock = threading.Lock()
        self._ended: threading.Event | None = None

    def __enter__(self) -> Self:
        if _inside_another.get():
            self._show = False
        self._token = _inside_another.set(True)
        if self._layout["total"] is not None and self._is_wanted():
            self._ended = threading.Event()
            threading.Thread(target=self._tick, args=[self._ended], daemon=True).start()
        return self

    def _is_wanted(self) -> bool:
        return _interactive() if self._show is None else self._show

    def _tick(self, ended: threading.Event) -> None:
        while not ended.wait(_TICK):
            self.advance(0)

    def expect(self, amount: int) -> None:
        """Add to the total."""
        self._layout["total"] = (self._layout["total"] or 0) + amount
        if self._bar is not None:
            self._bar.total = self._layout["total"]

    def advance(self, amount: int = 1, note: str = "") -> None:
        with self._lock:
            if self._show is False:
                return
            self._done += amount
            if self._bar is not None:
                self._bar.set_postfix_str(note, refresh=False)
                self._bar.update(amount)
            elif time.perf_counter() >= self._due:
                self._show = self._is_wanted()
                if self._show:
                    from tqdm import tqdm

                    pace = {"miniters": 0, "smoothing": 0}  # the mean rate, which no tick skews
                    self._bar = tqdm(initial=self._done, leave=False, **pace, **self._layout)

    def __exit__(self, *exception: object) -> None:
        _inside_another.reset(self._token)
        if self._ended is not None:
            self._ended.set()
        with self._lock:
            self._show = False  # for any thread that has yet to stop
            if self._bar is not None:
                self._bar.close()
