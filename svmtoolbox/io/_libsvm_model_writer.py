"""A LIBSVM model file from a machine.

LIBSVM parses each real number in float64, and the file gives each exactly. So LIBSVM's predictions
differ from the machine's only through its arithmetic.
"""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._support import MOST_DENSE, Array, Rows, has_gaps
from ..fitting import Model
from ..machines import Machine, check_machine, takes_rows_as_given
from ._files import PathLike, replacing, write_lines, write_text
from ._libsvm_model import class_pairs, libsvm_kernel, libsvm_type
from ._libsvm_predictor import libsvm_values
from ._libsvm_ranges import Ranges
from ._libsvm_rows import check_first_index, number_text, row_lines

_MOST_ERROR = 1e-3  # in LIBSVM's f, as a share of f's typical size. It is the default tol.

#: The check takes from 8 to 64 rows: as many as keep rows times the file's numbers within the work.
_SAMPLE_ROWS, _SAMPLE_WORK = (8, 64), 10**7


def _obstacle(machine: Machine, model: Model) -> str | None:
    """What the format cannot hold."""
    kernel, classes = model.space.kernel, model.classes
    if libsvm_type(machine) is None or model.settings.adjusts_f:
        return f"a {model.settings.name}"
    if libsvm_kernel(model.space) is None:
        has_widths = np.ndim(model.space.traits.gamma)
        return "one kernel width per feature" if has_widths else f"the kernel {kernel!r}"
    if model.data.encoding.codes:
        return "columns of categories"
    if model.data.encoding.unused:
        return "columns that are left out"
    if model.data.encoding.gappy or has_gaps(model.data.as_read.X):
        return "filled gaps"
    if model.data.encoding.latest:
        return "a latest date, which a machine with scale=True does without"
    if model.settings.scale_target:
        return "scale_target=True"
    if model.threshold is not None:
        return "a threshold"
    if classes.dtype.kind not in "biuf":
        return "text labels (it takes whole numbers)"
    if np.abs(classes.astype(float)).max(initial=0) >= 2**31:
        return "labels beyond 32 bits"
    if model.scheme and model.source == "reduced":
        return "vectors that many classes share, as strip(vectors=...) leaves them"
    if model.scheme not in (None, "one-vs-one"):
        return f"multiclass={model.scheme!r}"
    return None


def _class_order(model: Model) -> Array:
    """The file's classes. The largest comes first, so that LIBSVM's f has the sign of ours."""
    return np.arange(len(model.classes))[::-1] if model.file_order is None else model.file_order


def _class_fields(model: Model, rhos: list[float]) -> tuple[Array, Array, dict[str, Any]]:
    """The support vectors by class, their coefficients, and the header's fields."""
    count, order = len(model.classes), _class_order(model)
    members = [model.support[model.data.y[model.support] == c] for c in model.classes[order]]
    blocks = [np.zeros((len(rows), count - 1)) for rows in members]
    fields: dict[str, Any] = {"rho": [], "label": model.classes[order].astype(int).tolist()}
    for i, j, k, sign in class_pairs(order):
        blocks[i][:, j - 1] = sign * model.binary_models[k].on(members[i])
        blocks[j][:, i] = sign * model.binary_models[k].on(members[j])
        fields["rho"].append(sign * rhos[k])
        if model.sigmoids is not None:
            fields.setdefault("probA", []).append(-model.sigmoids[k, 0].item())
            fields.setdefault("probB", []).append(-sign * model.sigmoids[k, 1].item())
    fields["nr_sv"] = [len(rows) for rows in members]
    return np.concatenate(members), np.vstack(blocks), fields


def _sample(model: Model, size: int) -> Rows:
    """Some training rows, the same each time. A file of more numbers gets fewer."""
    rows = np.flatnonzero(model.data.weights)
    count = int(np.clip(_SAMPLE_WORK // max(size, 1), *_SAMPLE_ROWS))
    return model.data.X[np.random.default_rng(0).permutation(rows)[:count]]


def _relative_error(
    model: Model, header: dict[str, Any], vectors: Any, coefficients: Array, ranges: Ranges | None
) -> float:
    """The largest error in LIBSVM's f on a sample of rows, as a share of f's typical size."""
    sample = _sample(model, vectors.nnz + coefficients.size)
    given = sample if ranges is None else ranges.as_svm_scale_writes(sample)
    ours, theirs = model.values(sample), libsvm_values(header, vectors, coefficients, given)
    if model.task.has_classes:
        _, _, numbers, signs = np.array(list(class_pairs(_class_order(model)))).T
        ours = ours[:, numbers] * signs
    # A label depends on how far f is from zero, and a regression on how f varies.
    level = ours.mean(axis=0) if model.task.is_regression else 0.0
    typical = np.abs(ours - level).mean(axis=0)
    # Where f is all but constant, the ordinary rounding of b and of the sum must not count.
    ordinary = 1e-13 * np.abs(header["rho"]) + 1e-9 * min(np.abs(coefficients).sum(), 1)
    errors = np.abs(theirs - ours).max(axis=0) - ordinary
    if not np.isfinite(errors).all():
        return math.inf
    with np.errstate(divide="ignore", over="ignore"):
        return float((errors[errors > 0] / typical[errors > 0]).max(initial=0))


def _check_agreement(error: float) -> None:
    """Refuse a file with which LIBSVM would not predict as the machine does."""
    if error <= _MOST_ERROR:
        return
    size = f"up to {error:.1%} of" if error < 1 else "more than"
    raise ValueError(
        f"LIBSVM would not predict as this machine does: rounding moves its f by {size} f's "
        "typical size. LIBSVM does not centre the rows, so the usual cause is a feature with a "
        "huge offset, such as a timestamp. Centre and rescale the features, or lower C, and fit "
        "again. Or use machine.save."
    )


def _ranges(model: Model, range_file: PathLike | None, first_index: int) -> Ranges | None:
    if range_file is None:
        if model.space.transform.deviation is not None:
            raise ValueError(
                "This machine has scaled its columns, which a LIBSVM model file cannot hold. Pass "
                "range_file, and put the data through svm-scale -r. Or fit with scale=False."
            )
        return None
    if first_index != 1 or model.data.X.shape[1] > MOST_DENSE:
        raise ValueError(f"A range file lists the features from 1, up to {MOST_DENSE:,} of them.")
    return Ranges(model)


def write_libsvm_model(
    path: PathLike, machine: Machine, first_index: int = 1, *, range_file: PathLike | None = None
) -> None:
    """Write a fitted machine as a model for svm-predict, and for LIBSVM's other interfaces.

    The format holds the linear, polynomial, RBF and sigmoid kernels, whole-number labels and
    one-vs-one voting. Anything else, such as a column of categories, is a ValueError that names it.
    Where votes tie, svm-predict gives the largest of the tied labels.

    LIBSVM does not centre the rows, so a feature with a huge offset, such as a timestamp, can give
    it large rounding errors in f. Its arithmetic is therefore tried on a sample of the training
    rows. An error above 0.1% of f's typical size is a ValueError.

    A machine with ``probability=True`` gives the labels of ``svm-predict -b 1``.

    Parameters
    ----------
    path
        The file is replaced only when complete. A refusal leaves it as it was.
    machine
        A fitted `SupportVectorMachine`, `NuSupportVectorMachine`, `SupportVectorRegression`,
        `NuSupportVectorRegression` or `OneClassMachine`.
    first_index
        The index of the first feature, 0 or 1, in the data files that the model will be used with.
    range_file
        Where to write the machine's scaling, if it has any. The model then takes the data that
        ``svm-scale -r`` makes with that file.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorMachine, write_libsvm_model
    >>> svm = SupportVectorMachine(kernel=Linear()).fit([[1], [3]], [-1, 1])
    >>> write_libsvm_model("svm.model", svm)
    >>> with open("svm.model") as file:
    ...     file.read().splitlines()[-3:]
    ['SV', '0.5 1:3', '-0.5 1:1']
    """
    check_first_index(first_index)
    model = check_machine(machine).model_
    if obstacle := _obstacle(machine, model):
        instead = "Use machine.save instead, or pickle for parts of your own."
        raise ValueError(f"A LIBSVM model file cannot hold {obstacle}. {instead}")
    if not takes_rows_as_given(machine):
        raise ValueError(
            f"A LIBSVM model file cannot hold {type(machine).__name__}'s own fit or predict, which "
            "change its predictions. Use pickle instead."
        )
    svm_type, kernel = libsvm_type(machine), libsvm_kernel(model.space)
    assert kernel is not None
    kernel_type, parameters = kernel
    if range_file is not None and Path(range_file).resolve() == Path(path).resolve():
        raise ValueError("range_file must be another file than the model.")
    ranges = _ranges(model, range_file, first_index)
    rhos = [part.offset if ranges and ranges.is_centred else part.b for part in model.binary_models]
    if model.task.has_classes:
        rows, coefficients, task_fields = _class_fields(model, rhos)
    else:
        rows, part = model.support, model.binary_models[0]
        coefficients, task_fields = part.on(rows)[:, None], {"rho": rhos}
    vectors = (ranges.scaled if ranges else sparse.csr_array)(model.data.X[rows])
    fields: dict[str, Any] = {name: [value] for name, value in parameters.items()}
    fields |= {"nr_class": [coefficients.shape[1] + 1], "total_sv": [len(rows)]} | task_fields
    if not model.is_imported:  # else the file only repeats the one that was read
        with_type = fields | {"kernel_type": [kernel_type]}
        _check_agreement(_relative_error(model, with_type, vectors, coefficients, ranges))

    header = [f"svm_type {svm_type}", f"kernel_type {kernel_type}"]
    header += [" ".join([name, *map(number_text, values)]) for name, values in fields.items()]
    lines = itertools.chain(header, ["SV"], row_lines(vectors, coefficients, first_index))
    with replacing(path) as draft:  # so that a failure of either file leaves both as they were
        write_text(draft, lines)
        if ranges is not None and range_file is not None:
            write_lines(range_file, ranges.lines())
