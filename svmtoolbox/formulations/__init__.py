"""How each machine becomes a dual problem, and how that problem's solution becomes f."""

from ._base import Decision, Formulation
from ._epsilon_tube import EpsilonTube
from ._hard_margin import HardMargin
from ._nearest_points import NoMargin
from ._nu_margin import NuMargin
from ._nu_tube import NuTube
from ._one_class import OneClass
from ._pinball import Pinball
from ._smallest_ball import SmallestBall
from ._soft_margin import SoftMargin
