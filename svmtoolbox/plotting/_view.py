"""The base class of the ways to draw a machine."""

from abc import ABC, abstractmethod
from typing import Any

from ..machines import Machine
from ._marks import Marks
from ._picture import Picture
from ._style import check_axes


class View(ABC):
    """A way to lay a machine and its rows out on Axes.

    Attributes
    ----------
    projection
        The kind of Axes that it needs, as matplotlib names it.
    title
        What a reader must know to trust the picture, if anything.
    """

    projection: str | None = None
    title: str | None = None

    def check_axes(self, ax: Any) -> None:
        """Raise if the user has passed Axes of the wrong kind."""
        if ax is not None and (check_axes(ax).name == "3d") != (self.projection == "3d"):
            raise ValueError(
                'view="surface" goes with 3-D Axes, from figure.add_subplot(projection="3d"), and '
                "the other views with flat ones."
            )

    @abstractmethod
    def draw(self, picture: Picture, machine: Machine) -> Marks:
        """Draw the machine, and return its rows' marks, to which rings can be added."""
