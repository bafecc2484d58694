"""The public names and signatures of the installed svmtoolbox, as JSON values."""

import inspect

import svmtoolbox as st


def _arguments(function, passed_on_to=None):
    """[name, kind, default] for each argument. ``**settings`` stands for those it passes on."""
    found = []
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.VAR_KEYWORD and passed_on_to is not None:
            found += [other for other in _arguments(passed_on_to) if other[1] == "KEYWORD_ONLY"]
        elif each.name != "self":
            default = None if each.default is each.empty else repr(each.default)
            found.append([each.name, each.kind.name, default])
    return found


def _members(kind):
    """Each method's arguments, and None for anything else."""
    members = {}
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        if not name.startswith("_") or name in ("__call__", "__len__", "__getitem__", "__iter__"):
            passed_on_to = st.plot_machine if name == "plot" else None
            is_method = inspect.isfunction(member)
            members[name] = _arguments(member, passed_on_to) if is_method else None
    return members


def describe(thing):
    if inspect.isfunction(thing):
        return {"module": thing.__module__, "arguments": _arguments(thing)}
    if not inspect.isclass(thing):
        return {}
    has_constructor = inspect.isfunction(thing.__init__) and thing is not st.TrainingState
    arguments = _arguments(thing.__init__, st.Trainer.__init__) if has_constructor else []
    classes = {name: getattr(st, name) for name in st.__all__ if inspect.isclass(getattr(st, name))}
    return {
        "module": thing.__module__,
        "arguments": [each for each in arguments if not each[0].startswith("_")],
        "bases": [name for name, base in classes.items() if issubclass(thing, base)],
        "abstract": sorted(getattr(thing, "__abstractmethods__", ())),
        "members": _members(thing),
    }


def descriptions():
    datasets = {f"datasets.{name}": getattr(st.datasets, name) for name in st.datasets.__all__}
    things = {name: getattr(st, name) for name in st.__all__} | datasets
    return {name: describe(thing) for name, thing in things.items()}
