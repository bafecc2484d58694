"""Ending a drag whose release never reaches the figure."""

from collections.abc import Callable
from typing import Any


class DragGuard:
    """Calls `let_go` once the mouse button turns out to be up, though no release was reported.

    A browser reports none if the button is released outside the figure. Make the guard before any
    widget, so that it hears of each event first.
    """

    def __init__(self, canvas: Any, let_go: Callable[[], None]) -> None:
        self._canvas, self._let_go, self._may_be_up = canvas, let_go, False
        canvas.mpl_connect("button_press_event", self._press)
        canvas.mpl_connect("figure_leave_event", self._leave)
        canvas.mpl_connect("motion_notify_event", self._move)
        if hasattr(canvas, "handle_dblclick"):
            # A browser reports both clicks, and then this, which would count as a third press.
            canvas.handle_dblclick = lambda event: None

    def _press(self, event: Any) -> None:
        self._end_drag()
        self._may_be_up = event.dblclick  # which may be an extra press, with no release of its own

    def _leave(self, event: Any) -> None:
        self._may_be_up = True

    def _move(self, event: Any) -> None:
        # Before matplotlib 3.10 an event has no `buttons`, so any drag ends at the figure's edge.
        if self._may_be_up and not getattr(event, "buttons", None):
            self._end_drag()

    def _end_drag(self) -> None:
        self._canvas.release_mouse(self._canvas.mouse_grabber)
        self._let_go()
