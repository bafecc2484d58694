"""Pictures. matplotlib is imported when the first one is drawn."""

from ._animation import animate
from ._assessment import plot_assessment
from ._conformal import plot_conformal
from ._convergence import plot_convergence, plot_curves
from ._estimates import plot_estimates
from ._explanation import plot_explanation
from ._explorer import explore
from ._kkt import plot_kkt
from ._machine import plot_machine
from ._panels import plot_pairs, plot_panels
from ._path import animate_path, plot_path
from ._searches import plot_descent, plot_search
from ._studies import plot_growth, plot_profiles
