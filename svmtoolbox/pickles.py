"""How the toolbox's objects are pickled. Pickles name this module, so it never moves.

A pickle holds a class's bare name and a versioned dict of attributes, and no path into the package.
So the code can be rearranged without spoiling what users have stored.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Self

#: Raise it when a class's name or stored attributes change, and upgrade the older states.
VERSION = 3

_VERSION_KEY = "svmtoolbox_pickle"
#: The toolbox's own classes, by name.
CLASSES: dict[str, type] = {}

#: UPGRADES[v] turns the states of version v into those of the next, for each class that changed.
#: Release 1.0.0 wrote no version, which counts as 0.
UPGRADES: list[dict[str, Callable[[dict[str, Any]], dict[str, Any]]]] = []


class Default(float):
    """A parameter's default, which the data may overrule. The same number, if stated, stands.

    Pickles name this class, so it is defined here.
    """


def blank(kind: str | type, version: int) -> Any:
    """An object for a pickle to fill in: of a built-in class by name, or of a user's subclass."""
    if version > VERSION:
        raise ValueError(
            f"This pickle has version {version}, from a newer svmtoolbox. This one reads up to "
            f"version {VERSION}: upgrade it."
        )
    if isinstance(kind, str) and kind not in CLASSES:
        import_module(f"{__package__}.sklearn")  # its classes are not imported with the rest
    return object.__new__(CLASSES[kind] if isinstance(kind, str) else kind)


class Storable:
    """Pickled as its `_state`: by default its attributes, but not what a record has cached."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(f"{__package__}.") and "__reduce__" not in vars(cls):
            CLASSES[cls.__name__] = cls

    def _state(self) -> dict[str, Any]:
        names = getattr(self, "__dataclass_fields__", None)
        if names is None or CLASSES.get(type(self).__name__) is not type(self):
            return dict(vars(self))
        return {name: getattr(self, name) for name in names}

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        name = kind.__name__ if CLASSES.get(kind.__name__) is kind else kind
        return blank, (name, VERSION), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return self._state() | {_VERSION_KEY: VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        for upgrades in UPGRADES[state.pop(_VERSION_KEY, 0) :]:
            for kind in type(self).__mro__:
                if kind.__name__ in upgrades and CLASSES[kind.__name__] is kind:
                    state = upgrades[kind.__name__](state)
        self._restore(state)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other
