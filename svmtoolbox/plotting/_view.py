"""The base class of the ways to draw a machine."""

from abc import ABC, abstractmethod
from typing import Any

from .._support import Array
from ..machines import Machine
from ._held_out import HeldOut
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
    shape
        Its height over its width, if both are lengths in one unit, which must not be distorted.
    """

    projection: str | None = None
    title: str | None = None
    shape: float | None = None

    def check_axes(self, ax: Any) -> None:
        """Raise if the user has passed Axes of the wrong kind."""
        if ax is not None and (check_axes(ax).name == "3d") != (self.projection == "3d"):
            raise ValueError(
                'view="surface" goes with 3-D Axes, from figure.add_subplot(projection="3d"), and '
                "the other views with flat ones."
            )

    def keep_shape(self, ax: Any) -> None:
        if self.shape:
            ax.set_aspect("equal")

    @abstractmethod
    def draw(self, picture: Picture, machine: Machine) -> Marks:
        """Draw the machine, and return its rows' marks, to which rings can be added."""

    @abstractmethod
    def places(self, machine: Machine, held: HeldOut) -> Array:
        """Where the rows that the view was made with as `held` lie."""

    def slack_ends(self, machine: Machine) -> Array:
        """For each training row that has slack, the place where it would have none. Else NaN."""
        raise ValueError('This picture cannot show slacks truly. Use view="margin".')

    def probabilities(self, machine: Machine) -> tuple[list[Array], Array]:
        """Ticks across, or across and up, and each class's probability over them."""
        raise ValueError('This picture has no place for probabilities. Use view="slice".')
