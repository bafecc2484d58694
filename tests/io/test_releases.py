"""What a release offered still works, and what it stored still opens, whole."""

import json
import pickle
import zipfile
from operator import attrgetter
from pathlib import Path

import pytest
from names import describe
from shared import ROOT
from stored import as_released, seen

import svmtoolbox as st

RECORDS = [zipfile.Path(path) for path in sorted((ROOT / "tests" / "releases").glob("*.zip"))]

#: Each has its upgrade step in CHANGELOG.md.
CHANGED_DEFAULTS = {
    ("C", "1.0", "None"),
    ("epsilon", "0.1", "None"),
    ("scale", "False", "'auto'"),
    ("missing", "'refuse'", "'mean'"),
    ("multiclass", "'one-vs-one'", "None"),
}


def recorded_files(suffix):
    return [
        pytest.param(file, id=f"{Path(record.root.filename).stem}-{file.name}")
        for record in RECORDS
        for file in record.iterdir()
        if file.name.endswith(suffix)
    ]


def recorded_names():
    return [
        pytest.param(name, then, id=f"{Path(record.root.filename).stem}-{name}")
        for record in RECORDS
        for name, then in json.loads((record / "names.json").read_text()).items()
    ]


def assert_old_calls_work(then, now, where):
    positional = [
        [name for name, kind, _ in arguments if kind == "POSITIONAL_OR_KEYWORD"]
        for arguments in (then, now)
    ]
    assert positional[1][: len(positional[0])] == positional[0], where
    old, new = ({name: default for name, _, default in each} for each in (then, now))
    assert old.keys() <= new.keys(), where
    for name, default in new.items():
        if name not in old:
            assert default is not None, f"{where} needs the new argument {name}"
        elif old[name] is not None and (name, old[name], default) not in CHANGED_DEFAULTS:
            assert default == old[name], f"{where}: the default of {name}"


def assert_still_shows(then, now, where):
    """`now` may show more than `then`, but nothing less or different."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key in then:
            assert_still_shows(then[key], now[key], f"{where} / {key}")
    elif isinstance(then, list):
        assert len(then) == len(now), where
        for pair in zip(then, now):
            assert_still_shows(*pair, where)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-7, abs=1e-7, nan_ok=True), where
    elif where.endswith("repr"):
        assert as_released(now) == as_released(then), where
    else:
        assert now == then, where


def expected(file):
    then = json.loads((file.parent / f"{file.name}.json").read_text())
    if file.name == "further estimates.pickle":
        del then[0]["estimate"]  # an AUC that was pooled over the folds
    return then


def test_each_release_is_on_record():
    assert {"1.0.0", "1.1.0", st.__version__} <= {
        Path(record.root.filename).stem for record in RECORDS
    }


@pytest.mark.parametrize(("name", "then"), recorded_names())
def test_a_public_name_keeps_its_signatures(name, then):
    thing = attrgetter(name)(st)
    now = describe(thing)
    if name not in ("Features", "Backend"):  # making one took private classes
        assert_old_calls_work(then.get("arguments", []), now.get("arguments", []), name)
        assert set(now.get("abstract", [])) <= set(then.get("abstract", []))
    assert set(then.get("bases", [])) <= set(now.get("bases", []))
    stored = [argument for argument, *_ in now.get("arguments", [])]
    for member, arguments in then.get("members", {}).items():
        assert member in now["members"] or member in stored
        if arguments is not None:
            assert_old_calls_work(arguments, now["members"][member], f"{name}.{member}")
    if "module" in then:  # a pickle names a class or a function by the module that defined it
        assert pickle.loads(f"c{then['module']}\n{thing.__name__}\n.".encode()) is thing


@pytest.mark.parametrize("file", recorded_files(".npz"))
def test_a_saved_machine_opens(file):
    Path("machine.npz").write_bytes(file.read_bytes())
    assert_still_shows(expected(file), seen(st.load("machine.npz")), file.name)


@pytest.mark.parametrize("file", recorded_files(".pickle"))
def test_a_pickle_opens_and_can_be_pickled_again(file):
    thing = pickle.loads(file.read_bytes())
    again = pickle.loads(pickle.dumps(thing))
    assert_still_shows(expected(file), seen(thing), file.name)
    assert_still_shows(expected(file), seen(again), file.name)
