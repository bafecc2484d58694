"""A search that is stopped by Ctrl-C, and fitted again."""

import itertools
import pickle
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import KFold

import svmtoolbox as st
from svmtoolbox._support import _progress

X, Y = st.datasets.moons(80, noise=0.3)
GRID = {"C": [0.1, 1, 10, 100], "kernel__gamma": [0.3, 3]}
pytestmark = pytest.mark.filterwarnings("ignore:The best point is on the grid's edge")


class Fits:
    """Counts every fit, and presses Ctrl-C at the start of one of them."""

    def __init__(self, monkeypatch):
        train = st.Refitter.train

        def counted(*arguments):
            if next(self._numbers) == self._last:
                raise KeyboardInterrupt
            return train(*arguments)

        monkeypatch.setattr(st.Refitter, "train", counted)

    def count(self, search, *data, **named):
        self._numbers, self._last = itertools.count(), None
        search.fit(*data, **named)
        return next(self._numbers)

    def stop(self, after, search, *data, **named):
        self._numbers, self._last = itertools.count(), after
        with pytest.raises(KeyboardInterrupt) as caught:
            search.fit(*data, **named)
        return caught.value


@pytest.fixture
def fits(monkeypatch):
    return Fits(monkeypatch)


class Halving(st.Search):
    def search(self, evaluate):
        for k in range(6):
            evaluate([{"C": 2.0**-k}])


def hinge():
    """A loss that shows the least change in a solution."""
    return st.CrossValidation(loss="hinge")


def svm(**parameters):
    return st.SupportVectorMachine(**parameters)


SEARCHES = {
    "grid": lambda: st.GridSearch(svm(), GRID, criterion=hinge()),
    "threads": lambda: st.GridSearch(svm(), GRID, criterion=hinge(), n_jobs=2),
    "one chain": lambda: st.GridSearch(svm(), {"C": np.logspace(-1, 2, 6)}, criterion=hinge()),
    "default grid": lambda: st.GridSearch(svm(), criterion=st.RadiusMargin()),
    "list": lambda: st.GridSearch(svm(), [{"C": C} for C in (3, -1, 1, 9, 27)], criterion=hinge()),
    "adaptive": lambda: st.AdaptiveSearch(svm(), criterion=hinge()),
    "gradient": lambda: st.GradientSearch(svm(loss="squared_hinge")),
    "own": lambda: Halving(svm(), hinge()),
}


def assert_same_results(search, expected):
    found, wanted = (each.to_frame().drop(columns="seconds") for each in (search, expected))
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-9)
    assert search.best_params == pytest.approx(expected.best_params, rel=1e-9)


def reached(search):
    return np.count_nonzero(search.results["status"] != "not reached")


@pytest.mark.filterwarnings("ignore:.*is not a bound")
@pytest.mark.parametrize("name", SEARCHES)
def test_a_stopped_search_carries_on_to_the_same_results(name, fits):
    whole, search = SEARCHES[name](), SEARCHES[name]()
    needed = fits.count(whole, X, Y)
    first, second = needed // 2 + 2, needed // 8
    fits.stop(first, search, X, Y)
    before = reached(search)
    fits.stop(second, search, X.copy(), Y.tolist())
    assert reached(search) >= before > 0
    repeated = fits.count(search, X, Y) + first + second - needed
    assert repeated <= (0 if name in ("gradient", "default grid") else 16)  # of unfinished points
    assert_same_results(search, whole)
    assert fits.count(search, X, Y) == needed  # once it has finished, it starts anew


def test_the_interrupt_holds_the_search_and_says_how_far_it_got(fits):
    interrupt = fits.stop(27, SEARCHES["grid"](), X, Y)
    assert "cover 5 of the 8 points" in interrupt.__notes__[0]
    assert interrupt.search.best_error == np.nanmin(interrupt.search.errors)
    assert fits.count(interrupt.search.set_params(n_jobs=2, progress=False), X, Y) == 3 * 5 + 1


def test_a_stop_in_the_last_fit_keeps_every_point(fits):
    search = SEARCHES["grid"]()
    fits.stop(8 * 5, search, X, Y)
    assert reached(search) == 8
    assert fits.count(search, X, Y) == 1


def test_a_fit_that_finishes_no_point_changes_nothing(fits):
    search = SEARCHES["grid"]()
    fits.stop(27, search, X, Y)
    fits.stop(2, search, 2 * X, Y)
    with pytest.raises(ValueError, match="lengths differ"):
        search.fit(X, Y[1:])
    assert reached(search) == 5
    assert fits.count(search, X, Y) == 3 * 5 + 1


CHANGES = {
    "X": lambda search, data: np.put(data["X"], 7, 0.5),
    "y": lambda search, data: np.put(data["y"], 7, -data["y"][7]),
    "weights": lambda search, data: data.update(sample_weight=1 + np.arange(80) % 2),
    "groups": lambda search, data: data.update(groups=np.arange(80) // 4),
    "machine": lambda search, data: search.set_params(machine__loss="squared_hinge"),
    "trainer": lambda search, data: setattr(search.machine.trainer, "tol", 0.1),
    "estimate": lambda search, data: search.set_params(criterion__seed=1),
    "splitter": lambda search, data: setattr(search.criterion, "folds", KFold(4)),
    "loss": lambda search, data: setattr(search.criterion, "loss", lambda y, f: 2.0 * (y != f)),
    "grid": lambda search, data: search.grid["C"].append(1000),
}


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_is_reused_after_a_change(change, fits):
    criterion = st.CrossValidation(loss=lambda y, f: 1.0 * (y != f))
    search = st.GridSearch(svm(trainer=st.SMO()), {"C": [0.1, 1, 10]}, criterion=criterion)
    data = {"X": X.copy(), "y": Y.copy()}
    fits.stop(12, search, **data)
    CHANGES[change](search, data)
    fresh = st.GridSearch(**search.get_params(deep=False))
    assert fits.count(search, **data) == fits.count(fresh, **data)
    assert_same_results(search, fresh)


def test_a_splitter_keeps_its_random_folds_until_it_is_changed(fits):
    splitter, grid = KFold(5, shuffle=True), [{"C": 1, "trainer__memory_mb": m} for m in (8, 9)]
    search = st.GridSearch(svm(), grid, criterion=st.CrossValidation(folds=splitter, loss="hinge"))
    fits.stop(7, search, X, Y)
    assert fits.count(search, X, Y) == 5 + 1
    assert search.errors[0] == search.errors[1]
    fits.stop(7, search, X, Y)
    splitter.n_splits = 4
    assert fits.count(search, X, Y) == 2 * 4 + 1


def test_a_search_that_asks_for_other_points_gets_their_own_errors(fits):
    powers = iter(range(-3, 9))

    class Drawn(st.Search):
        def search(self, evaluate):
            for _ in range(3):
                evaluate([{"C": 2.0 ** next(powers)}])

    search = Drawn(svm(), hinge())
    fits.stop(12, search, X, Y)
    search.fit(X, Y)
    expected = [hinge().estimate(svm(C=C).fit(X, Y)) for C in search.results["C"]]
    np.testing.assert_allclose(search.errors, expected, rtol=0.01)


FORMS = {
    "sparse": (lambda: sparse.csr_array(X), None),
    "table": (lambda: pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 1] > 0, "up", None)}), None),
    "strings": (lambda: [f"{a:.3f}{b:.3f}" for a, b in X], st.Spectrum(2)),
    "function": (X.copy, st.FunctionKernel(lambda A, B: (1 + A @ B.T) ** 2)),
    "compiled": (X.copy, st.CompiledKernel(lambda u, v: np.exp(-((u - v) ** 2).sum()))),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_carries_on_with_rows_and_kernels_of_any_form(form, fits):
    rows, kernel = FORMS[form]
    search = st.GridSearch(svm(kernel=kernel), {"C": [0.1, 1, 10]})
    fits.stop(12, search, rows(), Y)
    assert fits.count(search, rows(), Y) == 5 + 1


def test_a_stopped_search_can_be_stored(fits):
    search = SEARCHES["grid"]()
    fits.stop(27, search, X, Y)
    pickled = pickle.loads(pickle.dumps(search))
    search.save("search.npz")
    for stored in pickled, st.load("search.npz"):
        assert_same_results(stored, search)
        assert fits.count(stored, X, Y) == 8 * 5 + 1


def test_the_bar_shows_before_the_first_point_ends(monkeypatch):
    has_shown = threading.Event()

    class Waiting(st.ErrorEstimate):
        def estimate(self, machine):
            return 0.0 if has_shown.wait(30) else 1.0

    monkeypatch.setattr(_progress, "_DELAY", 0)
    monkeypatch.setattr(_progress, "_interactive", lambda: True)
    monkeypatch.setattr(sys.stderr, "write", lambda text: "0/1" in text and has_shown.set())
    assert st.GridSearch(svm(), [{"C": 1}], criterion=Waiting()).fit(X, Y).best_error == 0
