"""Four bounds on the leave-one-out error that are read off one fit."""

from collections.abc import Mapping

from ..._support import Array, check_number
from ...machines import Machine
from ._geometry import Geometry
from ._margin_estimate import MarginEstimate
from ._smooth_bound import radius_margin_gradient


class SupportVectorCount(MarginEstimate):
    """Estimates a classifier's error as the weighted share of rows that are support vectors.

    Leaving out any other row changes nothing, and that row is still classified correctly. So this
    is an upper bound on the leave-one-out error, for any weights. It costs almost nothing, but is
    often far too high.

    The exception is a machine with no free support vector (an empty `I`), where leaving out such a
    row can move b. `is_bound` checks for that.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorCount, SupportVectorMachine
    >>> svm = SupportVectorMachine(kernel=Linear()).fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> SupportVectorCount().estimate(svm)
    0.5
    """

    def values(self, geometry: Geometry) -> Array:
        return geometry.alpha != 0

    def holds(self, geometry: Geometry) -> bool:
        margins = geometry.y * geometry.without_idle_rows()
        return bool((margins[geometry.alpha == 0] > 0).all())


class JaakkolaHaussler(MarginEstimate):
    """Estimates a classifier's error from the rows that only their own term in f keeps correct.

    Row p adds alpha_p k(x_p, x_p) to its own y_p f(x_p). The estimate is the weighted share of the
    rows that are support vectors with alpha_p k(x_p, x_p) >= y_p f(x_p), which includes the
    training errors.

    Choose it for a machine with ``bias=False``. It is then an upper bound on the leave-one-out
    error, for any weights (Jaakkola and Haussler, 1999). For a machine with b it is only an
    estimate.

    Examples
    --------
    >>> from svmtoolbox import JaakkolaHaussler, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(bias=False).fit(*datasets.moons())
    >>> JaakkolaHaussler().estimate(svm) < 0.5, JaakkolaHaussler().is_bound(svm)
    (True, True)
    """

    def values(self, geometry: Geometry) -> Array:
        return geometry.may_cross_alone


class XiAlpha(MarginEstimate):
    """Joachims' quick estimate of a classifier's leave-one-out error.

    Row p has the multiplier alpha_p and the slack xi_p = max(0, 1 - y_p f(x_p)). Rd^2 is the
    largest k(x, x) - k(x, z) over pairs of rows, or 1 for `RBF` and `Laplacian`. The estimate is
    the weighted share of the rows with rho alpha_p Rd^2 + xi_p >= 1.

    It is an upper bound if rho >= 2, all rows have the same bound C_i on alpha, and some free
    support vector remains whichever row is left out. Otherwise it can fall below the error.
    `is_bound` checks those conditions.

    Parameters
    ----------
    rho
        2 gives the bound. 1 is usually closer to the true error.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, XiAlpha, datasets
    >>> svm = SupportVectorMachine().fit(*datasets.moons())
    >>> XiAlpha().is_bound(svm), XiAlpha(rho=1).is_bound(svm)
    (True, False)
    """

    def __init__(self, *, rho: float = 2) -> None:
        self.rho = rho
        self.check_parameters()

    def check_parameters(self) -> None:
        check_number("rho", self.rho)

    def values(self, geometry: Geometry) -> Array:
        return self.rho * geometry.alpha * geometry.kernel_range + geometry.slacks >= 1 - 1e-9

    def holds(self, geometry: Geometry) -> bool:
        return self.rho >= 2 and self.holds_while_b_is_steady(geometry)


class RadiusMargin(MarginEstimate):
    """The radius-margin bound on a classifier's leave-one-out error.

    R is the radius of the smallest ball around the rows in the kernel's feature space. Row p has
    the multiplier alpha_p and the slack xi_p = max(0, 1 - y_p f(x_p)). The estimate is the weighted
    mean of 4 R^2 alpha_p + xi_p. It often exceeds 1, so use it only to compare machines. It is
    smooth in their parameters, so `GradientSearch` can minimise it.

    For the hinge loss it is an upper bound under the conditions of `XiAlpha`. For the squared hinge
    and the hard margin it is one for any weights. There xi_p is left out, and R is measured with 1
    / C_i added to each k(x_i, x_i), where C_i is C times the row's weight.

    Examples
    --------
    >>> from svmtoolbox import Linear, RadiusMargin, SupportVectorMachine
    >>> svm = SupportVectorMachine(kernel=Linear()).fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> round(RadiusMargin().estimate(svm), 3)
    4.0
    """

    def values(self, geometry: Geometry) -> Array:
        return geometry.radius_margin

    def gradient(self, machine: Machine, values: Mapping[str, Array]) -> Array:
        """The estimate's derivatives in the logs of some of a fitted machine's parameters.

        `values` gives their names and present values. An array has a derivative for each entry.
        `GradientSearch` can minimise any estimate that has this method.
        """
        return radius_margin_gradient(machine, values)

    def holds(self, geometry: Geometry) -> bool:
        return self.holds_while_b_is_steady(geometry)
