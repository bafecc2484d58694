"""The view of f as a surface over two features."""

import numpy as np

from .._support import Array, Rows
from ..fitting import check_features
from ..machines import Machine, is_stock
from . import _asking as ask
from . import _regions as regions
from ._held_out import HeldOut
from ._marks import Marks
from ._picture import Picture
from ._slice import Slice
from ._slice_view import SliceView
from ._style import NO_LABELS, faint, ink
from ._view import View

_MOST_FACETS = 60  # along each side. matplotlib sorts them for each turn of the picture.


class SurfaceView(SliceView):
    """The height is f. With many classes it is the predicted class's least margin, so that each
    class is a hill, and the boundaries are the valleys between them."""

    projection = "3d"

    def __init__(self, cut: Slice, count: int) -> None:
        if len(cut.features) != 2:
            raise ValueError('view="surface" needs two features. For one, use view="slice".')
        super().__init__(cut, min(count, _MOST_FACETS))

    def draw(self, picture: Picture, machine: Machine) -> Marks:
        ax, model, data = picture.ax, machine.model_, machine.model_.given_data
        is_regression, is_one_f = model.task.is_regression, len(model.binary_models) == 1
        question = ask.values if is_one_f else _winners_margins
        f, mesh = self._over(question, machine), list(np.meshgrid(*self._ticks))
        ax.set_box_aspect(None, zoom=0.85)  # matplotlib's layouts leave no room for 3-D labels
        ax.locator_params(nbins=5)
        ax.computed_zorder = False  # or the surface would hide the rows that lie on it
        for axis in ax.xaxis, ax.yaxis, ax.zaxis:
            axis.set_pane_color(faint(ink(), 0.03))
        shades = self._shades(picture, machine)
        ax.plot_surface(*mesh, f, facecolors=shades, rstride=1, cstride=1, linewidth=0, zorder=1)
        ax.plot_wireframe(*mesh, f, rcount=15, ccount=15, color=faint(ink(), 0.25), linewidth=0.4)
        if not is_regression and (level := ask.threshold(machine)) is not None:
            name, style = regions.boundary_name(level), regions.boundary_style()
            regions.contour(picture, mesh, f, [level], name, **style)
            margins = [-1.0, 1.0] * model.task.has_classes
            regions.contour(picture, mesh, f, margins, regions.MARGINS, **regions.margin_style())

        has_y = is_regression and model.has_bounds
        heights = data.y if has_y else question(machine, data.X)
        marks = Marks(picture, data, np.column_stack([self._cut.points, heights]))
        marks.classes(ask.classes(machine))
        marks.support_vectors(model)
        self._frame(ax)
        target = data.schema.target if is_regression else None
        ax.set_zlabel(target or ("f(x)" if is_one_f else "least margin"), parse_math=False)
        return marks

    def places(self, machine: Machine, held: HeldOut) -> Array:
        model = machine.model_
        question = ask.values if len(model.binary_models) == 1 else _winners_margins
        heights = held.y if model.task.is_regression else question(machine, held.X)
        return np.column_stack([self._cut.other_points, heights])

    slack_ends, probabilities = View.slack_ends, View.probabilities

    def _shades(self, picture: Picture, machine: Machine) -> Array:
        """At each point, the colour of what is predicted."""
        labels = ask.classes(machine)
        palette = [faint(colour, 0.45) for colour in picture.look.colours(labels)]
        if machine.model_.task.is_regression:
            return np.tile(palette[0], (*map(len, self._ticks), 1))
        plain = faint("grey", 0.25)  # outside a region, or for a prediction that is no class
        palette = [plain, *palette] if labels is NO_LABELS else [*palette, plain]
        return np.asarray(np.array(palette)[self._over(ask.winners, machine)])


def _winners_margins(machine: Machine, rows: Rows) -> Array:
    if not is_stock(machine):
        raise ValueError('With many classes and a fit or predict of your own, use view="slice".')
    model = machine.model_

    def margins(f: Array) -> Array:
        return model.margins(f, model.classes.searchsorted(model.predictions(f)))

    return model.values(check_features(model, ask.as_input(machine, rows)), margins)
