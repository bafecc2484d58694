"""The argument `trainers`: who enters a race, and under what name."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._support import copy_with, warn
from ..machines import Machine
from ..trainers import SMO, ActiveSet, Automatic, Chunking, Trainer
from ._entrants import Rules
from ._scikit_learn_entrant import is_scikit_learn_svm

MAX_TIME = 60.0  # for each of the default trainers


def named_trainers(
    trainers: Any, machine: Machine, takes_scikit_learn: bool = True
) -> dict[str, Any]:
    """The `trainers` argument, checked, with a name for each."""
    if trainers is None:
        given = machine.fit_settings().trainer
        shared = {name: getattr(given, name) for name in Automatic().get_params()}
        shared["max_time"] = given.max_time or MAX_TIME
        shared["backend"] = None  # which two of them cannot use
        return {kind.__name__: kind(**shared) for kind in (SMO, Chunking, ActiveSet)}
    if isinstance(trainers, Mapping):
        named = {str(name): trainer for name, trainer in trainers.items()}
        if len(named) < len(trainers):
            raise ValueError(f"Two of the trainers' names read the same: {list(trainers)}.")
    else:
        named = {}
        for k, trainer in enumerate(trainers if isinstance(trainers, Iterable) else [trainers]):
            name = _name(trainer)
            named[f"{name} #{k + 1}" if name in named else name] = trainer
    for trainer in named.values():
        if not (takes_scikit_learn or isinstance(trainer, Trainer)):
            raise TypeError(f"{trainer!r} does not show its steps. Pass trainers such as SMO().")
        if not _can_enter(trainer):
            raise TypeError(
                "trainers must hold trainers, such as SMO(), or scikit-learn's SVMs, "
                f"not {trainer!r}."
            )
        if isinstance(trainer, Trainer):
            trainer.check_parameters()
    if not named:
        raise ValueError("trainers is empty.")
    return named


def _name(trainer: Any) -> str:
    return " ".join(repr(trainer).split()).removesuffix("()")


def under_rules(trainers: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """The same, with a warning where the race replaces a setting, and with no name that quotes
    it."""
    named: dict[str, Any] = {}
    for name, trainer in trainers.items():
        for setting, default in ("tol", 1e-3), ("threads", None):
            common = getattr(rules, setting)
            if common is not None and getattr(trainer, setting, default) not in (default, common):
                warn(f"The race's {setting}={common:g} replaces that of {name}.")
                other = copy_with(trainer, **{setting: common})
                name, trainer = name.replace(_name(trainer), _name(other)), other
        named[f"{name} #{len(named) + 1}" if name in named else name] = trainer
    return named


def _can_enter(trainer: Any) -> bool:
    return isinstance(trainer, Trainer) or is_scikit_learn_svm(trainer)
