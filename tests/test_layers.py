"""The package's structure: who may import what, and who may read whose private names."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from shared import ROOT

PACKAGE = ROOT / "svmtoolbox"
LAYERS = [
    *("pickles", "_support", "data", "kernels", "gram", "backends", "solver", "trainers"),
    *("formulations", "fitting", "machines", "io", "selection", "assessment", "comparison"),
    *("sklearn", "datasets", "plotting", "__init__", "__main__", "_build"),
]
# Methods that import upwards when they are called.
DELEGATIONS = dict.fromkeys(("plot", "plot_curves", "animate"), "plotting") | {"save": "io"}
OTHER_SOLVERS = "libsvm", "clarabel", "sklearnex", "sklearn.svm"
FILES = sorted(PACKAGE.rglob("*.py"))


def layer(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def tree(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def imports(node, package, function=None):
    """Each imported name in full, and the function that imports it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom):
            module = resolve_name("." * child.level + (child.module or ""), package)
            yield from ((f"{module}.{name.name}", function) for name in child.names)
        elif isinstance(child, ast.Import):
            yield from ((name.name, function) for name in child.names)
        inner = child.name if isinstance(child, ast.FunctionDef) else function
        yield from imports(child, package, inner)


def faults(path):
    for name, function in imports(tree(path), ".".join(path.parent.relative_to(ROOT).parts)):
        if name.startswith(OTHER_SOLVERS):
            yield f"{name} is another solver"
        top, target, *rest = [*name.split("."), ""][: max(name.count(".") + 1, 2)]
        if top != "svmtoolbox" or target == layer(path) or target not in LAYERS:
            continue
        if LAYERS.index(target) > LAYERS.index(layer(path)) and DELEGATIONS.get(function) != target:
            yield f"{name} is in a higher layer"
        if any(part.startswith("_") for part in rest):
            yield f"{name} is private"


def test_a_package_imports_only_what_those_below_it_export():
    assert [f"{path.name}: {fault}" for path in FILES for fault in faults(path)] == []


def test_no_import_goes_in_a_circle():
    """Those that only a type checker follows count too."""
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in FILES}
    needs = {
        module: {
            other
            for name, function in imports(tree(path), module.rpartition(".")[0])
            for other in (name, name.rpartition(".")[0], name.rpartition(".")[0] + ".__init__")
            if other in modules and function not in DELEGATIONS
        }
        - {module.rpartition(".")[0] + ".__init__", "svmtoolbox.__init__"}
        for module, path in modules.items()
    }
    assert len(list(TopologicalSorter(needs).static_order())) == len(FILES)


def test_the_adapter_alone_asks_what_a_subclass_has_replaced():
    assert [path.name for path in FILES if "_overrides(" in path.read_text("utf-8")] == [
        "_adapter.py"
    ]


def private_names_defined(path):
    for node in ast.walk(tree(path)):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Store):
            yield getattr(node, "attr", None) or node.id


def test_few_private_names_are_read_and_none_across_packages():
    excused = [
        (path, line)
        for path in FILES
        for line in path.read_text(encoding="utf-8").splitlines()
        if "SLF001" in line
    ]
    assert 0 < len(excused) <= 5
    for path, line in excused:
        own = {
            name
            for other in FILES
            if layer(other) == layer(path)
            for name in private_names_defined(other)
        }
        assert set(re.findall(r"\.(_[a-z]\w*)", line)) <= own, line


@pytest.mark.parametrize(
    "package", ["fitting", "io", "selection", "assessment", "comparison", "plotting"]
)
def test_no_code_asks_for_the_class_of_a_machine_or_a_kernel(package):
    kinds = "Classifier|Regressor|Detector|Vector|OneClass|Margin|Tube|RBF|Linear|Polynomial"
    for path in set((PACKAGE / package).rglob("*.py")) - set(PACKAGE.glob("io/earlier/*")):
        assert re.findall(rf"isinstance\(.*({kinds})", path.read_text(encoding="utf-8")) == [], path
