"""An animation that a notebook plays. Importing this imports matplotlib."""

import re

from matplotlib.animation import FuncAnimation


class Film(FuncAnimation):
    """matplotlib's animation, shown as a player that starts by itself."""

    def _repr_html_(self) -> str:
        player: str = self.to_jshtml()
        (name,) = re.findall(r"(anim\w+) = new Animation", player)
        return f"{player}<script>setTimeout(() => {name}.play_animation(), 100);</script>"
