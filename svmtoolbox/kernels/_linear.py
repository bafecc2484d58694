"""The linear kernel."""

from .._support import Array
from ._base import Kernel, Term
from .engine import Form, KernelTraits


class Linear(Kernel):
    """The linear kernel, k(u, v) = u.v: the dot product of the rows u and v.

    The fitted function is then linear in the features. Choose it for very many features, as in
    text, or to read a weight for each feature from the machine's `w`. It takes no arguments.

    Examples
    --------
    >>> from svmtoolbox import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    traits = KernelTraits(
        is_definite=True,
        is_thread_safe=True,
        rows="numbers",
        allows_scaling=True,
        complexity=(0, 0),
        is_linear=True,
    )

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        return [(1.0, "sum", U * V)]

    def compiled_form(self) -> Form:
        return Form.linear()
