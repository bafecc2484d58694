import inspect
import signal
import sys
import threading

import numpy as np
import pytest
from IPython.lib.pretty import pretty
from numba.core.compiler_lock import global_compiler_lock
from problems import TRAINERS

import svmtoolbox as st
from svmtoolbox._support import _progress

pytestmark = pytest.mark.slow

X, Y = st.datasets.moons(100)


@pytest.mark.parametrize("name", sorted(set(st.__all__) - {"datasets"}))
def test_every_public_name_has_an_example(name):
    assert ">>> " in inspect.getdoc(getattr(st, name))


@pytest.mark.parametrize(
    "call",
    [
        "SupportVectorMachine()",
        "SupportVectorMachine(kernel=RBF(sigma=1.0) + 2 * Linear(), C=10, trainer=SMO(tol=1e-06))",
        "GridSearch(machine=OneClassMachine(), grid={'nu': [0.1]}, criterion=XiAlpha(rho=1))",
    ],
)
def test_a_repr_reads_like_the_call(call):
    assert repr(eval(call, dict(vars(st)))) == call


def test_summaries_as_text_and_html():
    machine = st.SupportVectorMachine().fit(X, Y)
    search = st.GridSearch(machine, {"scale": [False, True]}).fit(X, Y)
    for shown, facts in [
        (machine, ["formulation", "kernel", "|I|", "|J|", "margin", "objective", "status", "time"]),
        (machine.solution, ["converged", "duality gap"]),
        (search, ["best scale", "best accuracy"]),
        (st.compare_trainers(machine, X, Y), ["ActiveSet", "kkt_violation"]),
    ]:
        assert all(fact in pretty(shown) and fact in shown._repr_html_() for fact in facts)
    assert machine.solution.to_frame()["objective"].iloc[-1] == machine.solution.objective


def test_summary_table_and_legend_count_each_support_vector_once():
    X, y = st.datasets.iris()
    machine = st.SupportVectorMachine().fit(X, y)
    bounded = set().union(*(binary.J for binary in machine.machines.values()))
    free = set(machine.support) - bounded
    assert len(free) < sum(len(binary.I) for binary in machine.machines.values())

    assert f"|I| {len(free)} |J| {len(bounded)} " in " ".join(pretty(machine).split())
    row = st.compare_trainers(machine, X, y, trainers=[st.Automatic()]).to_frame().iloc[0]
    assert (row["|I|"], row["|J|"]) == (len(free), len(bounded))
    legend = [text.get_text() for text in machine.plot().get_legend().get_texts()]
    assert {f"I, free ({len(free)})", f"J, at the bound ({len(bounded)})"} <= set(legend)


@pytest.mark.parametrize("at_prompt", [False, True])
def test_a_bar_appears_only_at_a_prompt(at_prompt, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_DELAY", 0)
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: at_prompt)
    st.GridSearch(st.SupportVectorMachine(), {"scale": [False, True]}).fit(X, Y)
    assert ("GridSearch" in capsys.readouterr().err) == at_prompt


@pytest.mark.parametrize("trainer", TRAINERS)
def test_an_interrupt_leaves_the_earlier_fit(trainer):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach the main thread alone")
    machine = st.SupportVectorMachine(trainer=TRAINERS[trainer](), C=1000).fit(X, Y)
    rows = 5000 if trainer == "interior-point" else 200_000  # it would refuse many more
    before, hard = machine.decision_function(X), st.datasets.checkerboard(rows, noise=0.3)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            machine.fit(*hard)
    finally:
        signal.signal(signal.SIGALRM, previous)
    with global_compiler_lock:  # a compilation may outlive the fit, but not the test
        pass
    assert np.array_equal(machine.decision_function(X), before)
