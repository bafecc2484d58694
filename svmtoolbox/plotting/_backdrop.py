"""Keeps the pixels of what stays the same from one frame to the next."""

from typing import Any

from matplotlib.artist import Artist


class Backdrop(Artist):
    """Draws some artists beneath all others, and while they are unchanged, copies their pixels.

    Drawing the explorer's labels anew would take most of each frame's time.
    """

    zorder = -1

    def __init__(self, members: list[Any]) -> None:
        super().__init__()
        self._members = members
        self._pixels: Any = None
        self._pixels_show: Any = None  # the renderer and the members that they came from
        for member in members:
            member.set_animated(True)  # so that the figure leaves it to this class

    def draw(self, renderer: Any) -> None:
        visible = [member for member in self._members if member.get_visible()]
        can_copy = not self.figure.canvas.is_saving() and hasattr(renderer, "copy_from_bbox")
        unchanged = [member for member in visible if can_copy and not _has_changed(member)]
        if can_copy and self._pixels_show == (renderer, unchanged):
            renderer.restore_region(self._pixels)
        elif can_copy:
            for member in unchanged:
                member.draw(renderer)
            self._pixels = renderer.copy_from_bbox(self.figure.bbox)
            self._pixels_show = renderer, unchanged
        else:
            self._pixels_show = None
        for member in visible:
            if member not in unchanged:
                member.draw(renderer)
            for part in _parts(member):
                part.stale = False


def _parts(member: Any) -> list[Any]:
    """A figure marks each of its Axes as stale before every frame, so their children are asked."""
    return member.get_children() or [member]


def _has_changed(member: Any) -> bool:
    return any(part.stale for part in _parts(member))
