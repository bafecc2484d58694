"""A saved machine opens whole, or is refused with the name of what is wrong."""

import copy
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from saved_machines import MAIN, UNUSUAL, machine_and_rows
from shared import values

import svmtoolbox as st

pytestmark = pytest.mark.slow

OPTIONAL = "X", "X_data", "columns", "mean", "deviation", "sigmoids", "file_order"


def saved(kind):
    """The header and the other arrays of a machine's file."""
    machine_and_rows(kind)[0].save("good.npz")
    with np.load("good.npz") as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write(header, arrays):
    text = header if isinstance(header, str) else json.dumps(header)
    np.savez("edited.npz", header=np.frombuffer(text.encode(), np.uint8), **arrays)


def assert_refused(header, arrays, name):
    write(header, arrays)
    with pytest.raises(ValueError, match=rf"edited\.npz is damaged.*\b{name}\b"):
        st.load("edited.npz")


def without(mapping, name):
    return {key: value for key, value in mapping.items() if key != name}


def with_entry(array, place, value):
    changed = array.copy()
    changed.flat[place] = value
    return changed


@pytest.mark.parametrize("kind", MAIN | UNUSUAL)
def test_whatever_save_writes_opens(kind):
    machine, rows = machine_and_rows(kind)
    family = [machine, machine.strip()]
    for each in family.copy():
        for binary in getattr(each, "machines", {}).values():
            family += [binary.set_params(trainer=each.trainer), binary.strip()]
    for each in family:
        each.save("good.npz")
        other = st.load("good.npz")
        assert np.array_equal(values(other, rows), values(each, rows))
        assert other.summary().splitlines()[1:] == each.summary().splitlines()[1:]


def test_a_file_that_numpy_wrote_again_opens_with_any_status():
    header, arrays = saved("unconverged")
    write(header, arrays | {"status": np.array(["a_later_status"])})
    assert st.load("edited.npz").solution.status == "a_later_status"


@pytest.mark.parametrize("kind", MAIN)
def test_a_missing_or_renamed_array_is_named(kind):
    header, arrays = saved(kind)
    for name, array in arrays.items():
        assert_refused(header, without(arrays, name), name)
        assert_refused(header, without(arrays, name) | {f"{name}_": array}, name)


@pytest.mark.parametrize("kind", MAIN)
def test_an_extra_array_is_named(kind):
    header, arrays = saved(kind)
    plausible = {"columns": np.arange(1), "sigmoids": np.ones((1, 2)), "file_order": np.arange(2)}
    for name in {"notes", *OPTIONAL} - set(arrays):
        cause = "X_indptr" if name == "X_data" else name
        assert_refused(header, arrays | {name: plausible.get(name, np.ones(2))}, cause)


def test_an_array_given_twice_is_named():
    saved("scaled")
    with zipfile.ZipFile("good.npz", "a") as file, pytest.warns(UserWarning, match="Duplicate"):
        file.writestr("mean.npy", file.read("deviation.npy"))
    with pytest.raises(ValueError, match=r"damaged.*'mean'"):
        st.load("good.npz")


def spoiled(name, array):
    """Versions of an array that no machine has."""
    yield array[None]
    yield array.astype(complex if array.dtype.kind != "U" else "V8")
    yield np.concatenate([array, array[-1:] if len(array) else [1.0]])
    if array.size == 0:
        return
    yield array[:-1]
    if array.dtype.kind == "i":
        yield with_entry(array, 0, -7)
        yield with_entry(array, -1, 2**31 - 1)
    elif array.dtype.kind == "U":
        yield with_entry(array, -1, "")
    elif np.isnan(array).all():  # unknown, in a model from LIBSVM
        yield with_entry(array, 0, 1.0)
    else:
        yield array.astype(np.float32)
        yield with_entry(array, 0, np.nan)
        yield with_entry(array, -1, -np.inf)
        if not name.endswith("errors") and not np.isinf(array).all():
            yield with_entry(array, -1, np.inf)
    if name in ("deviation", "class_weights", "sample_weight", "weights", "bounds"):
        yield with_entry(array, 0, 0.0)
        yield with_entry(array, 0, -1.0)


@pytest.mark.parametrize("kind", MAIN)
def test_an_impossible_array_is_named(kind):
    header, arrays = saved(kind)
    may_have_gaps = "fills" in arrays and header["source"] in ("fit", "strip")
    for name, array in arrays.items():
        # A wrong length shows in the first array that depends on it.
        cause = {"sizes": "(sizes|history)", "classes": "(classes|class_weights)"}.get(name, name)
        for version in spoiled(name, array):
            is_a_gap = name in ("X", "X_data") and np.isfinite(array.flat[0]) and may_have_gaps
            is_a_gap = is_a_gap and version.dtype == float and np.isnan(version.flat[0])
            is_relabelled = (kind, name) == ("w", "classes") and version.shape == (3,)
            is_relabelled = is_relabelled and version.dtype == int
            if not (is_a_gap or is_relabelled):  # which some machine could have
                assert_refused(header, arrays | {name: version}, cause)


@pytest.mark.parametrize(
    ("kind", "name", "edit"),
    [
        ("probabilities", "sigmoids", np.negative),
        ("scaled", "y", np.negative),
        ("scaled", "targets", np.negative),
        ("scaled", "coefficients", np.negative),
        ("scaled", "coefficients", np.flip),
        ("scaled", "beta", np.zeros_like),
        ("scaled", "bounds", lambda bounds: 2 * bounds),
        ("scaled", "bounds", np.zeros_like),
        ("scaled", "coefficients", lambda coefficients: 2 * coefficients),
        ("scaled", "errors", lambda errors: errors - 1),
        ("scaled", "classes", lambda classes: classes + 1),
        ("scaled", "classes", lambda classes: classes.astype(str)),
        ("nu", "bounds", np.flip),
        ("regression", "y", lambda y: y + 1),
        ("regression", "coefficients", np.zeros_like),
        ("many-classes", "class_weights", lambda weights: 2 * weights),
        ("many-classes", "y", lambda y: np.roll(y, 1)),
        ("sparse", "X_indices", np.zeros_like),
        ("sparse", "X_indptr", lambda starts: with_entry(starts, -1, starts[-1] - 1)),
        ("wide", "columns", np.flip),
        ("wide", "columns", lambda columns: columns + 1),
        ("precomputed", "columns", np.flip),
        ("libsvm", "file_order", np.zeros_like),
    ],
)
def test_an_array_that_contradicts_another_is_named(kind, name, edit):
    header, arrays = saved(kind)
    assert_refused(header, arrays | {name: edit(arrays[name])}, name)


@pytest.mark.parametrize("kind", ["scaled", "regression"])
def test_each_figure_is_checked(kind):
    header, arrays = saved(kind)
    duality_gap, signed = 4, (0, 1, 3)  # the two forms of b, and the objective
    for name, places in ("figures", set(range(9)) - {duality_gap}), ("history", range(5)):
        for place in places:
            is_signed = place in signed if name == "figures" else place == 3
            for value in [np.nan] if is_signed else [np.nan, np.inf, -1.0]:
                edited = with_entry(arrays[name], place, value)
                assert_refused(header, arrays | {name: edited}, name)


def objects_in(value, trail=()):
    """The keys that lead to each JSON object within a value."""
    if isinstance(value, dict):
        yield trail
        for key, inner in value.items():
            yield from objects_in(inner, (*trail, key))


def copy_and_object(header, trail):
    inner = header = copy.deepcopy(header)
    for key in trail:
        inner = inner[key]
    return header, inner


@pytest.mark.parametrize("kind", MAIN)
def test_a_missing_or_extra_header_field_is_named(kind):
    header, arrays = saved(kind)
    for trail in objects_in(header):
        edited, inner = copy_and_object(header, trail)
        for name in list(inner):
            value = inner.pop(name)
            assert_refused(edited, arrays, name)
            inner[name] = value
        inner["notes"] = 1
        assert_refused(edited, arrays, trail[0] if trail else "notes")


def test_a_repeated_header_field_is_named():
    header, arrays = saved("scaled")
    assert_refused(json.dumps(header)[:-1] + ', "seconds": 1}', arrays, "seconds")


@pytest.mark.parametrize("kind", ["many-classes", "wide", "precomputed", "libsvm"])
def test_nonsense_in_a_header_field_is_named(kind):
    header, arrays = saved(kind)
    for trail in (), ("layout",), ("machine_at_fit", "parameters"):
        edited, inner = copy_and_object(header, trail)
        for name, value in inner.copy().items():
            for inner[name] in "nonsense", -1, np.nan, [1]:
                assert_refused(edited, arrays, name)
            inner[name] = value


@pytest.mark.parametrize(
    ("kind", "field", "value", "cause"),
    [
        ("scaled", "source", "strip", "source"),
        ("stripped", "source", "fit", "source"),
        ("libsvm", "source", "strip", "file_order|source"),
        ("sparse", "source", "libsvm", "columns"),
        ("scaled", "source", "libsvm", "columns"),
        ("scaled", "shape", [40.0, 2], "shape"),
        ("scaled", "names", ["a"], "names"),
        ("scaled", "text_objects", True, "text_objects"),
        ("scaled", "svmtoolbox_format", 0, "svmtoolbox_format"),
        ("scaled", "kernel.parameters.gamma", None, "gamma"),
        ("scaled", "kernel.parameters.gamma", [1, 2, 3], "kernel"),
        ("scaled", "kernel", {"class": "Linear", "parameters": {}}, "kernel"),
        ("sparse", "kernel.parameters.degree", 2, "degree"),
        ("scaled", "machine_at_fit.parameters.scale", False, "mean"),
        ("scaled", "machine_at_fit.parameters.C", 2, "machine_at_fit"),
        ("scaled", "machine_at_fit.parameters.probability", True, "sigmoids"),
        ("one-vs-rest", "machine_at_fit.parameters.multiclass", "dag", "rows"),
    ],
)
def test_a_header_that_contradicts_the_rest_is_refused(kind, field, value, cause):
    header, arrays = saved(kind)
    *trail, name = field.split(".")
    edited, inner = copy_and_object(header, trail)
    inner[name] = value
    assert_refused(edited, arrays, f"({cause})")


def test_a_changed_byte_is_refused_or_harmless():
    machine, rows = machine_and_rows("scaled")
    machine.save("good.npz")
    content, refusals = Path("good.npz").read_bytes(), 0
    for place in range(0, len(content), 37):
        changed = bytes([content[place] ^ 0x21])
        Path("edited.npz").write_bytes(content[:place] + changed + content[place + 1 :])
        try:
            other = st.load("edited.npz")
        except ValueError:
            refusals += 1
        else:  # a date in the zip directory, say
            assert np.array_equal(values(other, rows), values(machine, rows))
    assert refusals > len(content) / 37 / 2
