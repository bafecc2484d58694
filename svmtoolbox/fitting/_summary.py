"""A fit in words: what it did to each column, and the lines of a machine's summary."""

import math
from typing import Any

import numpy as np

from .._support import Table, listed
from ..data import NumberColumn, text_names
from ._model import Model
from ._stacked_models import objective_and_algorithm


def preparation(model: Model) -> Table:
    """A row for each column that was given."""
    read, encoding, transform = model.data.as_read, model.data.encoding, model.space.transform
    width, features = read.X.shape[1], model.data.X.shape[1]
    feature_of = {j: k for k, j in enumerate(encoding.numeric_columns(width).tolist())}
    mean, deviation = transform.mean_of(features), transform.deviation_of(features)
    kinds, steps = [], []
    for j in range(width):
        kind, remark = read.schema.columns.get(j, NumberColumn()).description()
        done = [remark] if remark else []
        if j in encoding.codes:
            done = [
                f"an indicator for each of {read.schema.listed_categories(j, encoding.codes[j], 4)}"
            ]
        if encoding.fills is not None and j in (encoding.gappy or ()):
            fill = encoding.fills.of(np.array([feature_of[j]]))[0]
            done.append(f"gaps filled with {fill:.6g}" + " and marked" * encoding.marks_gaps)
        if (day := dict(encoding.latest).get(j)) is not None:
            done.append(f"later ones count as {np.datetime64(math.floor(day), 'D')}")
        if j in feature_of and transform.deviation is not None:
            k = feature_of[j]
            centred = f"centred on {mean[k]:.6g} and " if mean[k] else ""
            done.append(f"{centred}divided by {deviation[k]:.4g}")
        kinds.append(kind)
        steps.append("; ".join(done) or "nothing")
    names = list(range(width)) if read.names is None else read.names.tolist()
    return Table({"column": names, "taken_as": kinds, "done": steps})


def _preparation_facts(model: Model) -> dict[str, Any]:
    """The same in a few lines, for a summary."""
    read, encoding = model.data.as_read, model.data.encoding
    names: dict[str, list[str]] = {}

    def note(line: str, column: int, detail: str = "") -> None:
        name = column if read.names is None else read.names[column]
        names.setdefault(line, []).append(f"{name} ({detail})" if detail else str(name))

    for j, column in sorted(read.schema.columns.items()):
        kind = column.description()[0]
        if j in encoding.unused:
            note("left out", j, kind)
        else:
            note(f"read as {kind}", j)
    for j in encoding.gappy or ():
        note("gaps filled" + " and marked" * encoding.marks_gaps, j)
    facts = {line: listed(np.array(columns)) for line, columns in names.items()}
    if model.space.transform.deviation is not None:
        is_standard = model.settings.standardises
        facts["columns"] = "standardised" if is_standard else "each divided by its spread"
    if encoding.target:
        facts["y is scaled"] = "from mean {:.6g}, deviation {:.6g}".format(*encoding.target)
    return facts


def model_facts(model: Model, margin: float) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "formulation": model.settings.formulation.name,
        **model.space.facts(),
    }
    if model.strip_error:
        facts.pop("approximation", None)  # its landmarks are now fewer
    has_rows = model.source not in ("reduced", "linear")
    if has_rows:
        facts["rows"] = len(model.data)
    elif model.strip_error:
        facts["vectors"] = (
            f"{len(model.data)}, which move f by {model.strip_error * model.data.encoding.unit:.2g}"
        )
    if text_names(model.data.as_read.names) is not None or model.data.encoding.codes:
        facts["features"] = listed(model.data.feature_names())
    facts |= _preparation_facts(model)
    chosen = {name: model.chosen[name] for name in ("C", "epsilon") if name in model.chosen}
    facts |= chosen | (
        {"tol": model.settings.trainer.tol * model.chosen["tol"]} if "tol" in model.chosen else {}
    )
    facts |= model.facts()
    if (len(model.binary_models) > 1 or not model.has_bounds) and has_rows:
        facts["support vectors"] = len(model.support)
    if model.has_bounds:
        facts["|I|"], facts["|J|"] = map(len, model.free_and_bounded())
    if len(model.binary_models) == 1:
        facts["b"] = model.binary_models[0].b + 0.0
    if model.is_imported:
        return facts
    if margin < math.inf:
        facts["margin"] = margin
    objective, algorithm = objective_and_algorithm(model.binary_models)
    time = f"{model.seconds:.3g} s"
    facts |= {"algorithm": algorithm} if algorithm else {}
    return facts | {"objective": objective, "status": model.status, "time": time}
