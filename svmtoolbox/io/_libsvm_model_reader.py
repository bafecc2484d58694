"""A machine from a LIBSVM model file."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, check_choice, warn
from ..fitting import MOST_CLASSES, USUAL, BinaryModel, Data, new_model
from ..gram import FeatureSpace
from ..kernels import Kernel
from ..kernels.engine import RowTransform
from ..solver import Solution
from ._files import PathLike, reading
from ._libsvm_header import PROBABILITY_FIELDS, Header
from ._libsvm_model import KERNELS, MACHINES, class_pairs, named_kernel
from ._libsvm_rows import check_first_index, read_rows, text_blocks

_UNKNOWN = Solution(
    status="unknown",
    objective=math.nan,
    duality_gap=math.nan,
    kkt_violation=math.nan,
    iterations=0,
    kernel_evaluations=0,
    seconds=0.0,
)


def read_libsvm_model(
    path: PathLike, first_index: int | None = None, *, probability: bool = True
) -> Any:
    """Read a model file from LIBSVM's svm-train, as a machine that predicts as svm-predict does.

    The file holds only the support vectors, and neither C nor nu. So the machine has `alpha`, `b`
    and `support`, but no `I` or `J`. Nor does the file give the number of features. Those that it
    never names count as zero in the support vectors.

    A file that is cut short is a ValueError. A file that only lacks its final newline is read with
    a warning, since the end of its last line may have been lost too.

    Parameters
    ----------
    path
        A name that ends in .gz, .bz2 or .xz is decompressed.
    first_index
        As in `read_libsvm`. Use the same for the model and its data.
    probability
        Whether to use the probabilities of a classifier from ``svm-train -b 1``. If so, the machine
        has `predict_proba`, and `predict` gives the likeliest class, as ``svm-predict -b 1`` does.
        With False it votes, as plain ``svm-predict`` does. The two give different labels to some
        rows. The probabilities of regression and one-class models are always left out, with a
        warning unless this is False.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, read_libsvm_model, write_libsvm_model
    >>> write_libsvm_model("svm.model", SupportVectorMachine().fit([[0], [1], [4]], [5, 5, 7]))
    >>> read_libsvm_model("svm.model").predict([[0.5], [4]])
    array([5, 7])
    """
    check_choice("probability", probability, (True, False))
    if first_index is not None:
        check_first_index(first_index)
    with reading(path) as file:
        header, unended = Header(file, path), list[str]()
        body = _noting_ends(text_blocks(file), unended)
        kind, kernel = header.choice("svm_type", MACHINES), _read_kernel(header)
        machine = kind(kernel=kernel, scale=False, missing="refuse")
        usual = {name: USUAL[name] for name in machine.get_params() if name in USUAL}
        machine.set_params(**usual)  # a file does not say what they were
        task, centred = machine.fit_settings().task, machine.formulation().ignores_origin
        count, total = header.number("nr_class", int), header.number("total_sv", int)
        if not 2 <= count <= (MOST_CLASSES if task.has_classes else 2):
            raise header.fault(f"nr_class is {count}; a classifier takes 2 to {MOST_CLASSES}")
        rho = header.numbers("rho", count * (count - 1) // 2)
        try:
            X, coefficients = read_rows(body, path, None, first_index, count - 1, header.lines + 1)
        except ValueError as error:
            if not unended:
                raise
            raise ValueError(f"{error} It has no final newline, so it may be cut short.") from None
    if len(coefficients) != total:
        cut = ", so it is cut short" if len(coefficients) < total else ""
        raise header.fault(f"total_sv is {total}, but {len(coefficients)} follow{cut}")

    if task.has_classes:
        y, fields = _read_classes(header, coefficients, rho, probability)
        machine.probability = fields["sigmoids"] is not None
    else:
        y = np.zeros(total)
        fields = {"binary_models": [_part(np.arange(total), y, coefficients[:, 0], float(rho[0]))]}
    if unended:
        ends_in_coefficient = ":" not in unended[0]
        if ends_in_coefficient and task.needs_y and _is_unbalanced(fields["binary_models"]):
            raise header.fault("its last line is cut short, and the coefficients do not sum to 0")
        warn(
            f"{path} has no final newline, so its last support vector may be cut short. If only "
            "the newline was lost, as in some editors, put it back. Otherwise copy the file again."
        )
    _warn_of_unread(header, path, probability)
    data = Data(sparse.csr_array(X), y, np.ones(total))
    space = FeatureSpace(kernel, RowTransform.of_any_width(data.X), centred)
    model = new_model(
        machine.fit_settings(), data=data, space=space, seconds=0, source="libsvm", **fields
    )
    return machine.with_model(model)


def _noting_ends(blocks: Iterator[str], unended: list[str]) -> Iterator[str]:
    """The blocks. `unended` holds the last support vector's line, while no newline follows it."""
    for block in blocks:
        rest = block.rpartition("\n")[2].strip()
        unended[:] = [rest] if rest and "#" not in rest else []  # a comment ends the vector too
        yield block


def _read_kernel(header: Header) -> Kernel:
    kernel_type = header.choice("kernel_type", dict(zip(KERNELS, KERNELS)))
    names = KERNELS[kernel_type][1]
    fields = {name: header.number(name, int if name == "degree" else float) for name in names}
    try:
        return named_kernel(kernel_type, fields)
    except ValueError as error:
        raise header.fault(str(error).removesuffix(".")) from None


def _is_unbalanced(parts: list[BinaryModel]) -> bool:
    """Whether some problem's coefficients miss a sum of zero by more than six digits explain."""
    return any(abs(p.coefficients.sum()) > 1e-5 * np.abs(p.coefficients).sum() for p in parts)


def _warn_of_unread(header: Header, path: PathLike, probability: bool) -> None:
    dropped = [name for name in header.unread if name in PROBABILITY_FIELDS]
    if dropped and probability:
        warn(
            f"{path} holds {' and '.join(dropped)}, which the machine leaves out: only a "
            "classifier with probA and probB gives probabilities. It predicts as svm-predict does "
            "without -b 1. Pass probability=False to silence this warning."
        )
    if unused := [name for name in header.unread if name not in PROBABILITY_FIELDS]:
        warn(
            f"{path} holds {' and '.join(unused)}, which its svm_type and kernel_type have no use "
            "for. Check those two lines. If they are right, delete what is unused."
        )


def _part(rows: Array, targets: Array, coefficients: Array, b: float) -> BinaryModel:
    unknown: dict[str, Any] = {"solution": _UNKNOWN, "tube": math.nan}
    unknown |= dict.fromkeys(("bounds", "outputs", "errors"), np.full(len(rows), np.nan))
    return BinaryModel(rows, targets, np.ones(len(rows)), coefficients, offset=b, b=b, **unknown)


def _read_classes(
    header: Header, coefficients: Array, rho: Array, probability: bool
) -> tuple[Array, dict[str, Any]]:
    """Each support vector's label, and the model's fields."""
    count = coefficients.shape[1] + 1
    labels, sizes = header.numbers("label", count, int), header.numbers("nr_sv", count, int)
    classes, order = np.unique(labels, return_inverse=True)
    if len(classes) < count or sizes.min() < 0 or sum(sizes.tolist()) != len(coefficients):
        raise header.fault("label must not repeat, and nr_sv must sum to total_sv")
    members = np.split(np.arange(len(coefficients)), np.cumsum(sizes))
    parts, sigmoids = {}, None
    if probability and "probA" in header:
        A, B = (header.numbers(name, len(rho)) for name in ("probA", "probB"))
        sigmoids = np.empty((len(rho), 2))
    for p, (i, j, k, sign) in enumerate(class_pairs(order)):
        rows = np.append(members[i], members[j])
        of_pair = np.append(coefficients[members[i], j - 1], coefficients[members[j], i])
        targets = np.repeat([1.0, -1.0], sizes[[i, j]])
        parts[k] = _part(rows, sign * targets, sign * of_pair, float(sign * rho[p]))
        if sigmoids is not None:
            sigmoids[k] = -A[p], -sign * B[p]
    fields = {"classes": classes, "class_weights": np.ones(count), "sigmoids": sigmoids}
    fields |= {"binary_models": [parts[k] for k in sorted(parts)], "file_order": order}  # type: ignore[dict-item]
    return np.repeat(labels, sizes), fields
