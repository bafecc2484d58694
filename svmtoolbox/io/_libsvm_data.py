"""Data files in LIBSVM's (and SVMlight's) text format."""

from typing import Any

from .._support import Array
from ..data import check_numbers, check_rows, refuse_merging
from ._files import PathLike, reading, write_lines
from ._libsvm_rows import read_rows, row_lines, text_blocks


def read_libsvm(
    path: PathLike, n_features: int | None = None, first_index: int | None = None
) -> tuple[Any, Array]:
    """Read a data file in LIBSVM's format, and return X, as a sparse CSR matrix, and y.

    Each line is ``label index:value ...``. Comments, ``qid`` fields and blank lines are skipped.
    Anything else that does not fit the format is a ValueError with the line number.

    Parameters
    ----------
    path
        A name that ends in .gz, .bz2 or .xz is decompressed.
    n_features
        The number of columns of X. By default the file's largest index decides. Pass it for a test
        file, which may lack the training file's last features.
    first_index
        The index of the first feature. By default 1; or 0, with a warning, if index 0 occurs.

    Examples
    --------
    >>> from pathlib import Path
    >>> from svmtoolbox import read_libsvm
    >>> _ = Path("rows.svm").write_text("+1 1:0.5 3:2\\n-1 2:7  # a comment\\n")
    >>> X, y = read_libsvm("rows.svm")
    >>> X.toarray().tolist(), y.tolist()
    ([[0.5, 0.0, 2.0], [0.0, 7.0, 0.0]], [1.0, -1.0])
    """
    with reading(path) as file:
        X, labels = read_rows(text_blocks(file), path, n_features, first_index)
    if len(labels) == 0:
        raise ValueError(f"{path} holds no rows.")
    return X, labels[:, 0]


def write_libsvm(path: PathLike, X: Any, y: Any) -> None:
    """Write X and y as a data file in LIBSVM's format.

    Each line is ``label index:value ...``, with features counted from 1. `read_libsvm` gives back
    exactly the same numbers, and the same number of columns. Numbers below 2.3e-308 in size are
    written as 0, since svm-train refuses them.

    Parameters
    ----------
    path
        A name that ends in .gz, .bz2 or .xz is compressed. The file is replaced only when complete.
    X, y
        Dense or sparse rows, and one number for each.

    Examples
    --------
    >>> from pathlib import Path
    >>> from svmtoolbox import write_libsvm
    >>> write_libsvm("rows.svm", [[0.5, 0, 2], [0, 7, 0]], [1, -1])
    >>> print(Path("rows.svm").read_text(), end="")
    1 1:0.5 3:2
    -1 2:7
    """
    X = check_rows(X)
    numbers = check_numbers(y, "y", X.shape[0])
    refuse_merging(y, numbers)
    write_lines(path, row_lines(X, numbers[:, None], 1))
