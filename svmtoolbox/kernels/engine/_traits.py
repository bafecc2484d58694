"""What a kernel says of itself."""

from typing import Any, NamedTuple

from ..._support import check_choice


class KernelTraits(NamedTuple):
    """What the toolbox may rely on in a kernel. A `Kernel` states it as its `traits`.

    The defaults promise nothing, and suit any kernel.

    Attributes
    ----------
    is_definite
        It is positive semi-definite on any data. No fit then checks that, and the leave-one-out
        bounds count as proven on any number of rows.
    is_similarity
        k(x, x) = 1, and no value is negative.
    is_thread_safe
        Its values depend only on its parameters and the rows, and several threads may call it.
    takes_sparse
        Sparse rows reach it as a CSR array, and are not made dense first.
    rows
        What it takes. "numbers": a table is encoded for it, without its identifiers. "counts": the
        same, with no value negative. "objects": things such as strings, as they were given. "any":
        numbers with every column in its place, or else objects.
    needs_all_columns
        It counts on its columns' places, so a table's identifiers must not be left out.
    width
        The name of the parameter that sets its width, if that is one number. Searches then vary it
        unasked. None as its value must leave it open.
    has_open_width
        `Kernel.set_defaults` still has something to take from the data.
    allows_scaling
        Nothing has been stated in the units of the columns, so ``scale="auto"`` may change those.
    gamma
        How narrow it is, if it has such a number. A search's ties go to the smaller.
    complexity
        A key that sorts simpler kinds of kernel first, for those ties.
    is_linear, is_matrix, picks_columns, has_landmarks
        Whether it is `Linear`, `Precomputed`, `OnColumns` or `Nystroem`, or stands for one.

    Examples
    --------
    >>> from svmtoolbox import RBF
    >>> RBF().traits.is_definite, RBF().traits.has_open_width, RBF(gamma=1).traits.has_open_width
    (True, True, False)
    """

    is_definite: bool = False
    is_similarity: bool = False
    is_thread_safe: bool = False
    takes_sparse: bool = False
    rows: str = "any"
    needs_all_columns: bool = False
    width: str | None = None
    has_open_width: bool = False
    allows_scaling: bool = False
    gamma: Any = None
    complexity: tuple[int, int] = (2, 0)
    is_linear: bool = False
    is_matrix: bool = False
    picks_columns: bool = False
    has_landmarks: bool = False


def takes_objects(traits: KernelTraits) -> bool:
    return traits.rows in ("any", "objects")


def checked_traits(kernel: Any) -> KernelTraits:
    if not isinstance(traits := kernel.traits, KernelTraits):
        name = type(kernel).__name__
        raise TypeError(f"{name}.traits must be a KernelTraits, or a @property that gives one.")
    check_choice("The trait rows", traits.rows, ("any", "numbers", "counts", "objects"))
    return traits
