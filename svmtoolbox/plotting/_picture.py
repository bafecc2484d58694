"""One picture of a machine as it is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ._legend import Entry, sample
from ._style import Look, ink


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
