"""How the attributes in an earlier release's pickles become the present ones.

A pickle of release 1.0.0 names each class by the private module that held it, as any pickle does
with a function or a class itself. So those modules' names still answer.
"""

import sys
from collections.abc import Callable
from dataclasses import fields, replace
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from ...data import CategoryColumn, Column, Fills, TimeColumn
from ...fitting import Data, Model, with_settings
from ...gram import FeatureSpace
from ...kernels import RBF, Kernel
from ...machines import Classifier, Detector
from ...pickles import CLASSES, UPGRADES, Storable
from ...solver import Solution, history_table
from ._files import missing_before_format_3, uncentred

_EARLIER_MODULES = {
    "": "_display _exceptions common",
    "common.": "_display",
    "kernels.": "_base _distance _dot_evaluators _dot_product _evaluator _frame _gram _precomputed "
    "_row_cache _space _tiled",
    "gram.": "_array_backend _dask_backend _features",
    "trainers.": "_gradient _problem _solution _state _subproblem",
    "machines.": "_classification _data _model _part",
    "io.": "_libsvm_model",
    "selection.": "_adaptive_search _base _bounds _comparison _cross_validation _gradient_search "
    "_grid_search _leave_one_out _path _search _span _study",
}
_RENAMED = {
    "Frame": "RowTransform",
    "Part": "BinaryModel",
    "Findings": "SearchResults",
    "Pieces": "PathPieces",
    "_BinaryMachines": "BinaryMachines",
}
#: `Storable` stands in for a class of which only the attributes are needed, or nothing.
_GONE: dict[str, Any] = {
    "Space": FeatureSpace.of,
    "Points": lambda placed_rows, offsets: [placed_rows],
    **dict.fromkeys(("Task", "Gradient", "RowCache", "_Lookup"), Storable),
}


def _by_earlier_name(name: str) -> Any:
    if name in _GONE or name.endswith("Evaluator"):
        return _GONE.get(name, Storable)
    package = sys.modules[__name__.partition(".")[0]]
    if name in package.__all__:
        return getattr(package, name)
    if _RENAMED.get(name, name) not in CLASSES:
        raise AttributeError(name)
    return CLASSES[_RENAMED.get(name, name)]


State = dict[str, Any]


def _renamed(state: State, old: str, new: str) -> State:
    return {new if name == old else name: value for name, value in state.items()}


def _solution(state: State) -> State:
    public = {name: value for name, value in state.items() if not name.startswith("_")}
    return vars(Solution(**public, history=history_table(state["_history"])))


def _data(state: State) -> State:
    return vars(Data(**{name: v for name, v in state.items() if name != "_memo"}))


def _model(state: State) -> State:
    model, machine = Model(**_renamed(state, "parts", "binary_models")), state["settings"]
    if isinstance(machine, Detector):
        model = uncentred(replace(model, settings=machine.fit_settings()))
    return {each.name: vars(model)[each.name] for each in fields(Model)} | {"settings": machine}


def _training_state(state: State) -> State:
    return state | {"tol": state["_tol"], "memory": state["_memory"], "seconds": 0.0}


def _gram(state: State) -> State:
    """The old Gram kept its rows only in the form that its kernel took."""
    space = state["_space"]
    X = _rows_as_given(space.kernel, state["_points"])
    if X is None:
        transform = space.transform
        U = _placed_rows(space.kernel, transform, state["_points"])[0]
        U = U if transform.deviation is None else U @ sparse.diags_array(transform.deviation)
        X = (
            sparse.csr_array(np.ones((U.shape[0], 1))) @ sparse.csr_array(transform.centre[None])
            + U
        )
        if transform.columns is not None:
            X, width = X[:, :-1], max(transform.columns[-1] + 1, np.size(space.traits.gamma))
            X = sparse.csr_array(
                (X.data, transform.columns[X.indices], X.indptr), (X.shape[0], width)
            )
        X = (
            X.sorted_indices()
            if transform.is_sparse or transform.columns is not None
            else X.toarray()
        )
    return {"space": space, "X": X, "evaluations": state["evaluations"]}


def _parts(kernel: Any) -> list[Kernel]:
    return [part for part in kernel.get_params(False).values() if isinstance(part, Kernel)]


def _rows_as_given(kernel: Any, prepared: Any) -> Any:
    """X itself, if some part of the kernel is a user's or is precomputed. Otherwise None."""
    if hasattr(prepared, "shape"):
        return prepared
    if not _parts(kernel):
        return prepared[0] if kernel.traits.is_matrix else None
    found = map(_rows_as_given, _parts(kernel), prepared)
    return next((X for X in found if X is not None), None)


def _placed_rows(kernel: Any, transform: Any, prepared: Any) -> tuple[Any, Any]:
    """(X - centre) / deviation as CSR, and a mask of the features that a gamma of zero has lost."""
    if _parts(kernel):
        (U, lost), *rest = (_placed_rows(k, transform, A) for k, A in zip(_parts(kernel), prepared))
        for V, also_lost in rest:
            U, lost = U + V @ sparse.diags_array(lost * 1.0), lost & also_lost
        return U, lost
    U = sparse.csr_array((prepared[0] if isinstance(prepared, tuple) else prepared)[0])
    factors, gamma = np.ones(U.shape[1]), kernel.traits.gamma
    if np.ndim(gamma):
        factors = np.asarray(gamma, float) ** (0.5 if isinstance(kernel, RBF) else 1.0)
        factors = factors if transform.columns is None else np.append(factors[transform.columns], 1)
    return U @ sparse.diags_array(1 / np.where(factors, factors, 1.0)), factors == 0


def _machine(state: State) -> State:
    """What is now left open had a value."""
    return {"scale": False} | state | {"missing": missing_before_format_3(state)}


def _schema(state: State) -> State:
    columns: dict[int, Column] = {
        j: CategoryColumn(values) for j, values in state["categories"].items()
    }
    columns |= {j: TimeColumn.counting(unit) for j, unit in state["units"].items()}
    return {"columns": columns, "target": state["target"]}


def _encoding(state: State) -> State:
    return state | {"fills": None if state["fills"] is None else Fills(state["fills"])}


def _around_model(old: str, new: str) -> Callable[[State], State]:
    def upgrade(state: State) -> State:
        model, machine = state[old], state[old].settings
        model = with_settings(model, machine.fit_settings(vars(model)["chosen"]))
        return _renamed(state, old, new) | {new: machine.with_model(model)}

    return upgrade


def _with(**defaults: Any) -> Callable[[State], State]:
    return lambda state: defaults | state


_TO_VERSION_1: dict[str, Callable[[State], State]] = {
    "Gram": _gram,
    "Solution": _solution,
    "TrainingState": _training_state,
    "Trainer": _with(backend=None),
    "SMO": _with(conjugate=False),
    "SupportVectorMachine": _with(bias=True),
    "SupportVectorRegression": _with(bias=True),
    "Data": _data,
    "BinaryModel": lambda state: vars(state.pop("task")) | state,
    "Model": _model,
    "CrossValidation": _with(response_method=None, scoring=None),
    "LeaveOneOut": _with(response_method=None),
    "Search": lambda state: _renamed(state, "_findings", "_results"),
    "SearchResults": lambda state: _renamed(state, "results", "table"),
}
_TO_VERSION_2: dict[str, Callable[[State], State]] = {
    "Machine": _machine,
    "Classifier": _with(multiclass="one-vs-one"),
    "Model": _with(chosen={}, threshold=None),
    "Schema": _schema,
    "Encoding": _encoding,
    "CrossValidation": _with(positive=None),
    "LeaveOneOut": _with(positive=None),
}
# A model used to hold its machine as `settings`, and paths and binary machines held only the model.
_TO_VERSION_3: dict[str, Callable[[State], State]] = {
    "Solution": _with(stages=()),
    "Model": lambda state: _renamed(state, "parts", "binary_models"),
    "Machine": lambda state: state | {"_at_fit": state.get("_model") and state["_model"].settings},
    "BinaryMachines": _around_model("_model", "_machine"),
    "PathPieces": _around_model("model", "machine"),
}


def open_earlier_pickles() -> None:
    """Call it once the whole package is imported."""
    UPGRADES[:] = _TO_VERSION_1, _TO_VERSION_2, _TO_VERSION_3
    for prefix, names in _EARLIER_MODULES.items():
        for name in names.split():
            path = f"{__name__.partition('.')[0]}.{prefix}{name}"
            vars(sys.modules.setdefault(path, ModuleType(path)))["__getattr__"] = _by_earlier_name
    setattr(Classifier, "_predict_proba", Classifier.predict_proba)  # noqa: B010
