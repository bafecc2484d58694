"""The Tanimoto kernel."""

import numpy as np

from .._support import Array
from ._base import Kernel
from .engine import Form, KernelTraits


class Tanimoto(Kernel):
    """The Tanimoto kernel, k(u, v) = sum_k min(u_k, v_k) / sum_k max(u_k, v_k).

    Choose it for molecular fingerprints, and other bits or counts, dense or sparse. On bits it is
    the share of the bits in either row that are in both. Two rows of zeros give 1. It takes no
    arguments. See Ralaivola, Swamidass, Saigo and Baldi (2005), who call it MinMax on counts.

    Examples
    --------
    >>> from svmtoolbox import Tanimoto
    >>> Tanimoto()([[1, 1, 0, 1]], [[1, 0, 1, 1], [0, 0, 0, 0]])
    array([[0.5, 0. ]])
    """

    traits = KernelTraits(is_definite=True, is_similarity=True, is_thread_safe=True, rows="counts")

    def compiled_form(self) -> Form:
        return Form.of_distance(_overlap, order=1, with_norms=True)


def _overlap(distance: Array, a: Array, b: Array) -> Array:
    """Twice the two sums are |u| + |v| - |u - v| and |u| + |v| + |u - v|, in the 1-norm."""
    total = a + b
    return np.where(total > 0, np.maximum(total - distance, 0) / (total + distance), 1.0)
