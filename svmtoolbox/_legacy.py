"""Opens the pickles of earlier releases. Importing this registers how their attributes become the
present ones.

Those of release 1.0.0 name classes by the private modules that held them, so each old name is also
put back where such a pickle looks for it.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from . import common, fitting, gram, io, kernels, machines, selection, tables, trainers
from .pickles import UPGRADES, Storable

# `Storable` stands in for a class of which only the attributes are needed, or nothing.
_MOVED: dict[str, dict[str, Any]] = {
    "_display": {"Table": common.Table},
    "_exceptions": {
        "ConvergenceWarning": common.ConvergenceWarning,
        "NotFittedError": common.NotFittedError,
    },
    "kernels": {"Gram": gram.Gram},
    "kernels._gram": {"Gram": gram.Gram},
    "kernels._frame": {"Frame": kernels.RowTransform},
    "kernels._space": {"Space": kernels.FeatureSpace.of},
    "kernels._tiled": {"Points": lambda placed_rows, offsets: [placed_rows]},
    "kernels._precomputed": {"_Lookup": Storable},
    "kernels._row_cache": {"RowCache": Storable},
    "machines._classification": {"_BinaryMachines": machines.BinaryMachines},
    "machines._data": {"Data": fitting.Data},
    "machines._model": {"Model": fitting.Model},
    "machines._part": {"Part": fitting.BinaryModel, "Task": Storable},
    "io._libsvm_model": {
        "read_libsvm_model": io.read_libsvm_model,
        "write_libsvm_model": io.write_libsvm_model,
    },
    "selection._search": {"Findings": selection.SearchResults},
    "selection._path": {"Pieces": selection.PathPieces},
}

for _path, _names in _MOVED.items():
    _name = f"{__package__}.{_path}"
    vars(sys.modules.setdefault(_name, ModuleType(_name))).update(_names)
kernels.__all__.append("Gram")
setattr(machines.Classifier, "_predict_proba", machines.Classifier.predict_proba)  # noqa: B010

State = dict[str, Any]


def _renamed(state: State, old: str, new: str) -> State:
    return {new if name == old else name: value for name, value in state.items()}


def _solution(state: State) -> State:
    public = {name: value for name, value in state.items() if not name.startswith("_")}
    return vars(trainers.Solution(**public, history=trainers.history_table(state["_history"])))


def _data(state: State) -> State:
    return vars(fitting.Data(**{name: v for name, v in state.items() if name != "_memo"}))


def _model(state: State) -> State:
    model = fitting.Model(**state)
    return vars(model.uncentred() if isinstance(model.settings, machines.Detector) else model)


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


def _parts(kernel: Any) -> list[kernels.Kernel]:
    return [part for part in kernel.get_params(False).values() if isinstance(part, kernels.Kernel)]


def _rows_as_given(kernel: Any, prepared: Any) -> Any:
    """X itself, if some part of the kernel is a user's or is precomputed. Otherwise None."""
    if hasattr(prepared, "shape"):
        return prepared
    if not _parts(kernel):
        return prepared[0] if kernels.traits(kernel).is_matrix else None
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
    factors, gamma = np.ones(U.shape[1]), kernels.traits(kernel).gamma
    if np.ndim(gamma):
        factors = np.asarray(gamma, float) ** (0.5 if isinstance(kernel, kernels.RBF) else 1.0)
        factors = factors if transform.columns is None else np.append(factors[transform.columns], 1)
    return U @ sparse.diags_array(1 / np.where(factors, factors, 1.0)), factors == 0


def _machine(state: State) -> State:
    """What is now left open had a value, and "mean" marked no gap."""
    missing = state.get("missing", "refuse")
    return {"scale": False} | state | {"missing": "fill" if missing == "mean" else missing}


def _schema(state: State) -> State:
    columns: dict[int, tables.Column] = {
        j: tables.CategoryColumn(values) for j, values in state["categories"].items()
    }
    columns |= {j: tables.TimeColumn.counting(unit) for j, unit in state["units"].items()}
    return {"columns": columns, "target": state["target"]}


def _encoding(state: State) -> State:
    return state | {"fills": None if state["fills"] is None else tables.Fills(state["fills"])}


def _with(**defaults: Any) -> Callable[[State], State]:
    return lambda state: defaults | state


UPGRADES.append(
    {
        gram.Gram: _gram,
        trainers.Solution: _solution,
        trainers.TrainingState: _training_state,
        fitting.Data: _data,
        fitting.BinaryModel: lambda state: vars(state.pop("task")) | state,
        fitting.Model: _model,
        selection.Search: lambda state: _renamed(state, "_findings", "_results"),
        selection.SearchResults: lambda state: _renamed(state, "results", "table"),
    }
)
UPGRADES.append(
    {
        machines.Machine: _machine,
        machines.Classifier: _with(multiclass="one-vs-one"),
        fitting.Model: _with(chosen={}),
        tables.Schema: _schema,
        tables.Encoding: _encoding,
    }
)
