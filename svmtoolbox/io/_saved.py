"""A fitted machine as a header and arrays, and back.

Compiled code checks no bounds, and a lost array would change predictions silently. So loading
accepts only what `save` can have written. The header's "source" says which kind of machine that
was: "fit", "strip" (the support vectors alone), "linear" (w alone), "reduced" (a few vectors, or a
Nystroem kernel's landmarks) or "libsvm" (read from a model file).
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from .._support import check_choice, check_number
from ..fitting import MOST_CLASSES, Data, FitSettings, Task, new_model
from ..machines import Machine
from ._archive import Archive, blaming, open_archive, require, require_names, write_archive
from ._files import PathLike
from ._saved_columns import encoding_arrays, stored_names, stored_schema
from ._saved_data import (
    ENCODED_SOURCES,
    LABEL_KINDS,
    data_arrays,
    label_objects,
    landmark_arrays,
    read_data,
    read_space,
    stored_labels,
)
from ._saved_problems import part_arrays, read_parts
from ._settings import decode, encode, without_code
from .earlier import uncentred

_SOURCES = "fit", "strip", "linear", "reduced", "libsvm"
#: Those that each format has added.
_HEADER_FIELDS = (
    "kernel machine machine_at_fit source seconds shape names text_objects layout",
    "schema",
    "chosen threshold",
)


def save(
    machine: Machine, path: PathLike | BinaryIO, search: Any = None, more: Mapping[str, Any] = {}
) -> None:
    """A `search`, or another object around the machine, is saved too, with `more` arrays of its
    own.

    `load` then returns ``search.around(machine, archive)``.
    """
    model, at_fit = machine.model_, machine.as_at_fit()
    # The fit's trainer may hold code, even if the caller has since replaced it in order to save.
    at_fit = at_fit if at_fit.trainer is None else at_fit.unfitted(without_code(at_fit.trainer))
    read, transform = model.data.as_read, model.space.transform
    is_text = model.data.y.dtype.kind in "OT"
    data = model.data if model.source in ENCODED_SOURCES else read
    layout = {name: getattr(transform, name) for name in ("is_sparse", "nonzeros", "far")}
    if model.settings.scale == "auto":
        layout["is_scaled"] = transform.deviation is not None
    header = {
        "machine": encode(machine),
        "kernel": encode(model.space.kernel),
        "machine_at_fit": encode(at_fit),
        "source": model.source,
        "seconds": model.seconds,
        "shape": (*data.X.shape, 1)[:2],
        "names": stored_names(read.names),
        "schema": stored_schema(read.schema, model.data.encoding),
        "chosen": model.chosen,
        "threshold": model.threshold,
        "text_objects": is_text,
        "layout": layout,
    }
    header |= {} if search is None else {"search": encode(search)}
    arrays = (
        data_arrays(data) | {"groups": read.groups, **more} | encoding_arrays(model.data.encoding)
    )
    arrays |= landmark_arrays(model.space) | part_arrays(model.binary_models)
    arrays |= {n: getattr(transform, n) for n in ("columns", "centre", "mean", "deviation")}
    arrays |= {name: getattr(model, name) for name in ("class_weights", "sigmoids", "file_order")}
    arrays["classes"] = stored_labels(model.classes)
    arrays["strip_error"] = np.array([model.strip_error]) if model.source == "reduced" else None
    write_archive(path, header, {name: a for name, a in arrays.items() if a is not None})


def load(path: PathLike | BinaryIO) -> Any:
    """Read the machine, the search or the `Conformal` that `save` wrote. Its predictions are
    bit-identical.

    The file holds no pickle, and loading runs no code from it. A ValueError says if the file is cut
    short, too large, from a newer svmtoolbox or not a saved machine at all. It also reports damage:
    an array or a header field that is missing, extra or impossible.

    Parameters
    ----------
    path
        The .npz file. Or an open binary file, which is read from its present position to its end.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, load
    >>> SupportVectorMachine(C=10).fit(*datasets.iris()).save("iris.npz")
    >>> load("iris.npz").predict([[5.0, 3.5, 1.4, 0.2]]).tolist()
    ['setosa']
    """
    with open_archive(path) as archive:
        header = archive.header
        search = header.pop("search", None)
        require_names(header, " ".join(_HEADER_FIELDS[: archive.format]).split(), "the header")
        check_choice("'source'", header["source"], _SOURCES)
        seconds = check_number("'seconds'", header["seconds"], closed="[")
        machine, at_fit, settings = _read_machines(archive)
        data = read_data(archive, settings)
        space = read_space(archive, settings, data)
        sources = ("fit", "reduced") if space.traits.has_landmarks else _SOURCES
        require(header["source"] in sources, "'source' does not suit the kernel")
        fields = _read_classes(archive, settings.task, data)
        fields["threshold"] = _read_threshold(archive, settings)
        if header["source"] == "reduced":
            (error,) = archive.finite("strip_error", 1)
            fields["strip_error"] = check_number("strip_error", error, closed="[")
        fields |= {"seconds": seconds, "source": header["source"]}
        model = new_model(settings, data=data, space=space, binary_models=[], **fields)
        model = replace(model, binary_models=read_parts(archive, model))
        if archive.format == 1 and not space.centred:
            model = uncentred(replace(model, space=replace(space, centred=True)))
        machine = machine.with_model(model, at_fit)
        if search is None:
            return machine
        with blaming("search"):
            return decode(search, archive.format).around(machine, archive)


def _read_machines(archive: Archive) -> tuple[Machine, Machine, FitSettings]:
    """The parameters at `save`, which `set_params` may have made anything, and those at `fit`."""
    with blaming("machine"):
        machine = decode(archive.header["machine"], archive.format)
        require(isinstance(machine, Machine), "it is not a machine")
    with blaming("machine_at_fit"):
        at_fit = decode(archive.header["machine_at_fit"], archive.format)
        require(type(at_fit) is type(machine), "its class is not that of 'machine'")
        left_open = at_fit.fit_settings().open
    with blaming("chosen"):
        chosen = archive.header.get("chosen", {})
        require_names(chosen, left_open, "beside 'machine_at_fit', it")
        require(None not in chosen.values(), "a value is missing")
        check_number("tol", chosen.get("tol", 1.0))
        return machine, at_fit, at_fit.fit_settings(chosen)


def _read_threshold(archive: Archive, settings: FitSettings) -> float | None:
    found, stated = archive.header.get("threshold"), settings.task.threshold
    agrees = isinstance(stated, str) or found == stated
    require(agrees, "'threshold' is not that in 'machine_at_fit'")
    return None if stated is None else check_number("'threshold'", found, -np.inf)


def _read_classes(archive: Archive, task: Task, data: Data) -> dict[str, Any]:
    """The model's fields about classes. Other machines than classifiers have empty ones."""
    if not task.has_classes:
        return {name: archive.array(name, "f", 0) for name in ("classes", "class_weights")}
    classes = archive.array("classes", LABEL_KINDS, None)
    count, is_libsvm = len(classes), archive.header["source"] == "libsvm"
    is_text = archive.header["text_objects"]
    kinds = "US" if is_text else data.y.dtype.kind
    require(classes.dtype.kind in kinds, "'classes' and 'y' differ in type")
    classes = label_objects(archive, classes, "classes") if is_text else classes
    is_valid = 2 <= count <= MOST_CLASSES and np.all(classes[:-1] < classes[1:])
    require(is_valid, f"'classes' must hold 2 to {MOST_CLASSES} labels, in rising order")
    fields = {"classes": classes, "class_weights": archive.finite("class_weights", count)}
    require(fields["class_weights"].min() > 0, "'class_weights' must be positive")
    if task.probability:
        fields["sigmoids"] = archive.finite("sigmoids", len(task.keys(classes)), 2)
        slopes = fields["sigmoids"][:, 0]  # LIBSVM's may point either way
        require(is_libsvm or slopes.min() > 0, "a slope in 'sigmoids' is not positive")
    if is_libsvm and (count > 2 or "file_order" in archive):  # one of `.machines` has no order
        fields["file_order"] = archive.array("file_order", "i", count)
        is_permutation = np.array_equal(np.sort(fields["file_order"]), np.arange(count))
        require(is_permutation, "'file_order' must give each class once")
    return fields
