"""One picture of a machine as it is drawn."""

from collections.abc import Sequence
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
        For the legend: by its section and text, a sample of each thing, and a detail that holds in
        this picture alone, such as a count of rows.
    shading
        What a colour bar should explain, and the bar's label.
    tints_classes
        Whether a view should tint the regions of the classes, or leave that to their probabilities.
    """

    ax: Any
    look: Look
    drawn: dict[tuple[Section, str], tuple[Any, str]] = field(default_factory=dict)
    shading: tuple[Any, str] | None = None
    tints_classes: bool = True

    def note(self, section: Section, text: Any, artist: Any, detail: str = "") -> None:
        self.drawn[section, str(text)] = artist, detail

    def note_line(self, text: str, detail: str = "", **style: Any) -> None:
        self.note(Section.LINES, text, sample(color=ink(), **style), detail)

    def entries(self) -> list[Entry]:
        return [
            (artist, text + detail)
            for (_, text), (artist, detail) in sorted(self.drawn.items(), key=_section)
        ]

    def add_colour_bar(self, beside: Any) -> None:
        """Put one beside these Axes, if anything is shaded by value."""
        if self.shading is not None:
            bar = self.ax.figure.colorbar(self.shading[0], ax=beside)
            bar.ax.set_facecolor(self.ax.get_facecolor())  # which shows through a tint
            bar.set_label(self.shading[1], parse_math=False)


def _section(item: tuple[tuple[Section, str], Any]) -> Section:
    return item[0][0]


def shared_entries(pictures: Sequence[Picture]) -> list[Entry]:
    """The legend for several pictures at once. It has no counts, and no `differing_details`."""
    drawn = {key: value for each in pictures for key, value in each.drawn.items()}
    return [
        (artist, key[1] + detail * (key[0] == Section.LINES and not _differs(key, pictures)))
        for key, (artist, detail) in sorted(drawn.items(), key=_section)
    ]


def differing_details(picture: Picture, among: Sequence[Picture]) -> list[str]:
    """What a shared legend cannot say of a picture's lines, such as "tube, ε = 0.1"."""
    lines = (key for key in picture.drawn if key[0] == Section.LINES and _differs(key, among))
    return [key[1] + picture.drawn[key][1] for key in lines]


def _differs(key: tuple[Section, str], pictures: Sequence[Picture]) -> bool:
    return len({each.drawn[key][1] for each in pictures if key in each.drawn}) > 1
