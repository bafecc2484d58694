"""A file holds all that it should and nothing more, and a write replaces only what it may."""

import datetime as dt
import enum
import io
import json
import os
import pickle
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as draws
from shared import values
from sklearn.model_selection import KFold

import svmtoolbox as st

SVM = st.SupportVectorMachine
X, Y = st.datasets.moons(120, noise=0.2)


def saved(thing):
    thing.save(file := io.BytesIO())
    return file.getvalue()


def reloaded(thing):
    return st.load(io.BytesIO(saved(thing)))


class OwnPredict(SVM):
    def predict(self, X):
        return super().predict(X)


class TestStrip:
    TOWNS = np.array([f"town{k:03}" for k in range(120)])
    TABLE = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": TOWNS})

    def towns_in(self, content):
        return {town for town in self.TOWNS.tolist() if town.encode() in content}

    @pytest.mark.parametrize("vectors", [None, 3])
    @pytest.mark.parametrize("kernel", [st.RBF(), st.Linear()], ids=repr)
    @pytest.mark.parametrize("kind", [SVM, st.SupportVectorRegression, st.OneClassMachine])
    def test_only_the_vectors_text_is_kept(self, kind, kernel, vectors):
        machine = kind(kernel=kernel, categorical="town").fit(self.TABLE, Y, np.arange(120) != 1)
        small = machine.remove([0]).strip(vectors)
        allowed = set(machine.support_vectors[:, 2])
        for content in saved(small), pickle.dumps(small), pickle.dumps(small.strip()):
            assert self.towns_in(content) <= allowed - {"town000", "town001"}
        if vectors and isinstance(kernel, st.RBF):
            assert len(self.towns_in(saved(small))) == 3
        else:
            rest = self.TABLE[2:]
            np.testing.assert_allclose(
                values(reloaded(small), rest), values(machine, rest), atol=1e-9
            )

    def test_a_category_is_still_told_from_a_new_one(self):
        for towns, new in (self.TOWNS, "elsewhere"), (10**6 + np.arange(120), 5):
            table = self.TABLE.assign(town=towns)
            svm = SVM(categorical="town").fit(table, Y)
            small = reloaded(svm.strip())
            assert b"1000" + b"%03d" % np.argmin(svm.alpha) not in saved(small)
            np.testing.assert_allclose(values(small, table), values(svm, table), atol=1e-9)
            with pytest.warns(UserWarning, match=f"did not see: '?{new}"):
                f = values(small, table.assign(town=new)) - values(svm, table.assign(town=new))
            assert np.abs(f).max() < 1e-9

    def test_a_subclasses_table(self):
        table = self.TABLE.astype({"town": "category"}).set_axis(self.TOWNS)
        small = OwnPredict().fit(table, Y).strip(vectors=3)
        assert len(self.towns_in(pickle.dumps(small))) == 3

    def test_no_value_of_another_row(self):
        rows = np.random.default_rng(0).normal([40, 5e4], [10, 1e4], (119, 2))
        small = SVM().fit(rows, rows[:, 0] > 40).strip(vectors=2)
        for content in saved(small), pickle.dumps(small):
            assert sum(value.tobytes() in content for value in rows.flat) == 4

    @pytest.mark.parametrize("C", [1e-3, 1])
    def test_w_alone_on_offset_and_uneven_columns(self, C):
        rows = np.random.default_rng(0).normal([40, 5e4, 0], [10, 1e4, 1], (201, 3))
        svm = SVM(kernel=st.Linear(), C=C).fit(rows, rows[:, 0] > 40)
        assert len(svm.strip().support) == 1
        np.testing.assert_allclose(values(svm.strip(vectors=8), rows), values(svm, rows), atol=1e-7)

    def test_rows_that_are_objects(self):
        kernel = st.FunctionKernel(lambda A, B: [[len(set(a) & set(b)) for b in B] for a in A])
        svm = SVM(kernel=kernel).fit(list(self.TOWNS), Y)
        np.testing.assert_allclose(
            values(svm.strip(), self.TOWNS), values(svm, self.TOWNS), atol=1e-9
        )

    def test_a_machine_that_an_earlier_release_stripped(self):
        svm = SVM(categorical="town").fit(self.TABLE, Y)
        old = svm.with_model(svm.model_.stripped())
        np.testing.assert_allclose(
            values(old.strip(), self.TABLE), values(svm, self.TABLE), atol=1e-9
        )

    def test_landmarks(self):
        small = SVM(kernel=st.Nystroem(st.RBF(), 40)).fit(X, Y).strip(vectors=3)
        for content in saved(small), pickle.dumps(small):
            assert sum(row.tobytes() in content for row in X) == 3
        assert np.array_equal(values(reloaded(small), X), values(small, X))

    def test_a_kernel_matrix(self):
        K = st.RBF(gamma=1)(X, X)
        svm = SVM(kernel=st.Precomputed()).fit(K, Y)
        small = reloaded(svm.strip())
        assert np.array_equal(small.support_vectors.any(axis=0), svm.alpha > 0)
        np.testing.assert_allclose(values(small, K), values(svm, K), atol=1e-12)


class Pet(str, enum.Enum):  # noqa: UP042
    CAT = "cat"
    DOG = "dog"


class Size(enum.IntEnum):
    SMALL, LARGE = 1, 2


def pairs(elements):
    return draws.lists(elements, min_size=2, max_size=2, unique=True)


TEXT = draws.text("a.\0 é\ud800\U0001f600", max_size=3)
LABELS = draws.one_of(
    pairs(TEXT),
    pairs(draws.binary(max_size=2)),
    pairs(draws.integers(-(2**63), 2**63 - 1)),
    draws.sampled_from([list(Pet), list(Size), [True, False], [1e19, 2e19], [2**63, 2**63 + 1]]),
)
NAME = draws.one_of(
    TEXT,
    draws.integers(2, 10**30),
    draws.floats(2, 9),
    draws.dates(),
    draws.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)).map(
        lambda t: t.replace(fold=0)
    ),
    draws.binary(max_size=2),
)


@settings(max_examples=80)
@given(LABELS, draws.sampled_from([list, lambda y: np.array(y, object)]))
def test_labels_come_back(labels, form):
    y = form([labels[k] for k in (Y[:20] > 0).tolist()])
    svm = SVM(class_weight={labels[0]: 2}).fit(X[:20], y)
    for other in reloaded(svm), reloaded(svm.strip()):
        assert other.classes_.tolist() == sorted(labels)
        assert other.predict(X).tolist() == svm.predict(X).tolist()
        assert other.class_weight == svm.class_weight
    assert reloaded(svm).training_data[1].tolist() == list(y)


@settings(max_examples=80)
@given(
    draws.one_of(pairs(NAME), pairs(draws.tuples(TEXT, NAME))).filter(
        lambda n: len(set(map(str, n))) == 2
    )
)
def test_names_come_back(names):
    table = pd.DataFrame({0: X[:20, 0], 1: np.arange(20) % 3})
    table.columns = pd.Index(names, object, tupleize_cols=False)
    svm = SVM(treat={names[1]: "category"}, categorical=[names[1]]).fit(table, Y[:20])
    other = reloaded(svm)
    assert other.preparation["column"].tolist() == names
    assert (other.treat, other.categorical) == (svm.treat, svm.categorical)
    assert np.array_equal(values(other, table.iloc[:, ::-1]), values(svm, table))


def test_names_that_a_file_cannot_hold_are_refused():
    with pytest.raises(ValueError, match="column names"):
        saved(SVM().fit(pd.DataFrame(X, columns=pd.interval_range(0, 2)), Y))


def test_labels_that_would_merge_are_refused():
    with pytest.raises(ValueError, match="too large"):
        SVM().fit(X[:3], [-1, 10**19, 10**19 + 1])
    with pytest.raises(ValueError, match="too large"):
        st.write_libsvm("rows.svm", X[:2], np.array([2**60, 2**60 + 1]))
    assert SVM().fit(X[:2], [10**19, 10**20]).classes_.tolist() == [10**19, 10**20]


@pytest.mark.filterwarnings("ignore:The best point is on", "ignore:.*is not a bound")
class TestSearches:
    @pytest.mark.parametrize(
        "search",
        [
            st.AdaptiveSearch(SVM(), criterion=st.CrossValidation(loss="f1", positive="no")),
            st.GridSearch(SVM(), {"C": np.array([1, -1, 10]), "kernel": [st.Linear(), st.RBF()]}),
            st.GridSearch(SVM(), [{"class_weight": {"no": 2}}, {"C": 3}], criterion=st.SpanRule()),
            st.GridSearch(
                SVM(), {"C": range(1, 3)}, criterion=st.CrossValidation(folds=KFold(2).split(X))
            ),
            st.GradientSearch(SVM(kernel=st.RBF(gamma=[1, 1]), loss="squared_hinge")),
        ],
        ids=lambda search: type(search).__name__,
    )
    def test_they_come_back_with_their_results(self, search):
        y = np.where(X[:, 1] > 0.8, "no", "yes")
        other = reloaded(search.fit(X, y))
        assert type(other) is type(search)
        assert other.summary().partition("\n  best")[2] == search.summary().partition("\n  best")[2]
        assert repr(other.results) == repr(search.results)
        np.testing.assert_array_equal(other.errors, search.errors, strict=True)
        assert np.array_equal(other.decision_function(X), search.decision_function(X))
        assert other.plot().get_title() == search.plot().get_title()
        assert other.fit(X, y).best_error == search.best_error

    def test_code_is_refused(self):
        search = st.GridSearch(SVM(), {"C": [1]}, criterion=st.CrossValidation(folds=KFold(2)))
        with pytest.raises(ValueError, match="cannot hold KFold"):
            saved(search.fit(X, Y))

    def test_damage_is_named(self):
        with np.load(io.BytesIO(saved(st.GridSearch(SVM(), {"C": [1, 2]}).fit(X, Y)))) as file:
            arrays = dict(file)
        header = json.loads(arrays["header"].tobytes())
        header["search"]["parameters"]["table"]["pairs"][1][1].pop()
        np.savez("cut.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), "u1")})
        with pytest.raises(ValueError, match="damaged: in 'search'"):
            st.load("cut.npz")


class OwnTrainer(st.SMO):
    pass


@pytest.mark.parametrize("trainer", [OwnTrainer(tol=1e-5), st.SMO(callback=lambda state: None)])
def test_a_trainer_with_code_is_refused_until_it_is_let_go(trainer):
    svm = SVM(trainer=trainer).fit(X, Y)
    with pytest.raises(ValueError, match=r"set_params\(trainer=None\)"):
        svm.save("svm.npz")
    assert not Path("svm.npz").exists()
    assert np.array_equal(values(reloaded(svm.set_params(trainer=None)), X), values(svm, X))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_machine_passes_through_a_pipe():
    os.mkfifo("pipe")
    svm = SVM().fit(X, Y)
    threading.Thread(target=svm.save, args=["pipe"], daemon=True).start()
    assert np.array_equal(st.load("pipe").alpha, svm.alpha)


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="there is no /dev/stdout")
def test_standard_output_is_added_to(capfd):
    os.write(1, b"before\n")
    st.write_libsvm("/dev/stdout", [[2]], [1])
    os.write(1, b"after\n")
    assert capfd.readouterr().out == "before\n1 1:2\nafter\n"


WRITERS = {
    "save": lambda path: SVM().fit(X, Y).save(path),
    "data": lambda path: st.write_libsvm(path, X, Y),
    "model": lambda path: st.write_libsvm_model(path, SVM().fit(X, Y)),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
class TestWriting:
    @pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
    def test_into_a_pipe(self, write):
        os.mkfifo("pipe")
        reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)  # the pipe holds all that is written
        write("pipe")
        write("file")
        content = os.read(reader, 2**16)
        os.close(reader)
        assert Path("pipe").is_fifo()
        if zipfile.is_zipfile("file"):
            assert np.array_equal(st.load(io.BytesIO(content)).alpha, st.load("file").alpha)
        else:
            assert content == Path("file").read_bytes()

    def test_a_read_only_file_stays(self, write):
        Path("kept").write_text("old")
        Path("kept").chmod(0o444)
        with pytest.raises(PermissionError, match="read-only: 'kept'"):
            write("kept")
        assert Path("kept").read_text() == "old"

    def test_an_error_names_the_users_path(self, write, monkeypatch):
        def refuse(draft, target):
            raise PermissionError(13, "Permission denied", str(draft), None, str(target))

        monkeypatch.setattr(Path, "replace", refuse)
        with pytest.raises(PermissionError, match=r"denied: 'mine'$"):
            write("mine")
        assert os.listdir() == []
