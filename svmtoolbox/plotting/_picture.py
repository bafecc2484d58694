"""One picture of a machine as it is drawn, and the views that can draw it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from ._legend import Entry, sample
from ._style import Look, check_axes, ink

if TYPE_CHECKING:
    from ._marks import Marks


class Section(IntEnum):
    """The parts of a legend, in order."""

    CLASSES, FREE, BOUNDED, CHOSEN, LINES, WEIGHTS = range(6)


@dataclass
class Picture:
    """Axes, with a record of what has been drawn on them.

    Attributes
    ----------
    drawn
        For the legend: by its section and text, a sample of each thing, and any count of rows.
    shading
        What a colour bar should explain, and the bar's label.
    """

    ax: Any
    look: Look
    drawn: dict[tuple[Section, str], tuple[Any, int | None]] = field(default_factory=dict)
    shading: tuple[Any, str] | None = None

    def note(self, section: Section, text: Any, artist: Any, count: int | None = None) -> None:
        self.drawn[section, str(text)] = artist, count

    def note_line(self, text: str, **style: Any) -> None:
        self.note(Section.LINES, text, sample(color=ink(), **style))

    def entries(self) -> list[Entry]:
        return [
            (artist, text if count is None else f"{text} ({count})")
            for (_, text), (artist, count) in sorted(self.drawn.items(), key=_section)
        ]

    def add_colour_bar(self, beside: Any) -> None:
        """Put one beside these Axes, if anything is shaded by value."""
        if self.shading is not None:
            bar = self.ax.figure.colorbar(self.shading[0], ax=beside)
            bar.set_label(self.shading[1], parse_math=False)


def _section(item: tuple[tuple[Section, str], Any]) -> Section:
    return item[0][0]


def shared_entries(pictures: Iterable[Picture]) -> list[Entry]:
    """The legend for several pictures at once, and so without counts."""
    drawn = {key: artist for each in pictures for key, (artist, _) in each.drawn.items()}
    return [(artist, text) for (_, text), artist in sorted(drawn.items(), key=_section)]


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
    def draw(self, picture: Picture, machine: Any) -> "Marks":
        """Draw the machine, and return its rows' marks, to which rings can be added."""
