import tracemalloc

import numpy as np
import pytest
from problems import FORMULATIONS, TRAINERS, Cauchy, kkt_violation, sample

import svmtoolbox as st

X, Y = st.datasets.checkerboard(1500, noise=0.1)


def machine(trainer, **settings):
    return st.SupportVectorMachine(kernel=st.RBF(gamma=2), C=30, trainer=trainer, **settings)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize(
    "limit", [{"max_iter": 10}, {"max_time": 1e-9}, {"callback": lambda state: True}]
)
def test_a_fit_that_stops_short_says_so_and_can_go_on(trainer, limit):
    (name,), svm = limit, machine(TRAINERS[trainer](**limit), warm_start=True)
    with pytest.warns(st.ConvergenceWarning, match=name):
        svm.fit(X, Y)
    assert (svm.solution.converged, svm.solution.status) == (False, name)
    assert np.isfinite(svm.decision_function(X)).all()
    reached = svm.solution.objective
    svm.set_params(trainer=TRAINERS[trainer]()).fit(X, Y)
    assert svm.solution.history["objective"][0] == pytest.approx(reached, rel=1e-5)
    assert svm.solution.converged
    assert svm.fit(X, Y).solution.iterations < 30


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_history_rises_to_the_solution(trainer):
    solution = machine(TRAINERS[trainer]()).fit(X, Y).solution
    history = solution.history
    assert history["objective"][0] == 0 < history["objective"][-1] == solution.objective
    assert (np.diff(history["objective"]) > -1e-5 * solution.objective).all()
    assert history[-1]["iterations"] == solution.iterations
    assert history[-1]["kkt_violation"] == solution.kkt_violation <= 1.5e-3


@pytest.mark.parametrize("trainer", ["smo", "chunking", "active-set", "automatic"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("features", [2, 200])
def test_threads_never_change_a_result(trainer, classes, features):
    rows, y = st.datasets.gaussian_mixture(3000, classes=classes)
    rows = rows @ np.random.default_rng(0).normal(size=(2, features))
    fits = [st.SupportVectorMachine(trainer=TRAINERS[trainer](threads=k)) for k in (1, 3)]
    assert np.array_equal(*(fit.fit(rows, y).decision_function(rows) for fit in fits))


@pytest.mark.parametrize("trainer", ["smo", "chunking", "chunking-grow", "automatic"])
@pytest.mark.parametrize("kernel", [st.RBF(gamma=2), Cauchy()])
def test_little_memory_gives_the_same_optimum(trainer, kernel):
    rows, y = st.datasets.checkerboard(2500, noise=0.2)
    svm = st.SupportVectorMachine(kernel=kernel, trainer=TRAINERS[trainer]())
    expected = svm.fit(rows, y).solution.objective
    tracemalloc.start()
    svm.set_params(trainer__memory_mb=4).fit(rows, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert svm.solution.objective == pytest.approx(expected, rel=1e-5)
    assert peak < (6 if isinstance(kernel, st.RBF) else 16) * 2**20


def test_the_active_set_method_refuses_to_pass_its_memory():
    svm = st.SupportVectorMachine(kernel=st.RBF(gamma=500), trainer=st.ActiveSet(memory_mb=1))
    with pytest.raises(ValueError, match=r"free set.*memory_mb"):
        svm.fit(X, Y)


@pytest.mark.parametrize("trainer", ["active-set", "automatic"])
def test_a_linear_kernel_at_a_large_C(trainer):
    rows, y, W = sample("hinge", n=2000)
    svm = st.SupportVectorMachine(kernel=st.Linear(), C=1e4, trainer=TRAINERS[trainer]())
    assert kkt_violation(svm.fit(rows, y, W), rows @ rows.T, y, W) < 1.5e-3
    assert svm.solution.iterations < 500_000


@pytest.mark.parametrize("trainer", ["active-set", "automatic"])
@pytest.mark.parametrize("formulation", ["hinge", "regression", "nu-regression"])
def test_the_factor_stays_true_over_many_singular_steps(formulation, trainer):
    random = np.random.default_rng(0)
    for features in 10, 10, 10, 40:
        rows = random.standard_t(2, (1200, features)) * (random.uniform(size=features) + 0.01)
        y = np.sign(rows[:, 0] + random.normal(0, 2, 1200))
        own = TRAINERS[trainer](tol=1e-5, max_iter=400_000)
        svm = FORMULATIONS[formulation](kernel=st.Linear(), C=700, trainer=own).fit(rows, y)
        assert kkt_violation(svm, rows @ rows.T, y, np.ones(1200)) < 1e-4


def test_the_active_set_method_on_duplicates():
    rows, y, W = (np.concatenate([each] * 3) for each in sample("hinge"))
    svm = machine(st.ActiveSet(tol=1e-8)).fit(rows, y, W)
    assert kkt_violation(svm, st.RBF(gamma=2)(rows, rows), y, W) < 1e-8


def test_smo_moves_two_variables_and_second_order_needs_fewer_steps():
    betas, pairs = [np.zeros(60)], []

    def watch(state):
        betas.append(state.beta.copy())
        pairs.append(sorted(state.working_set.tolist()))

    steps = machine(st.SMO(callback=watch)).fit(X[:60], Y[:60]).solution.iterations
    moved = [np.flatnonzero(change).tolist() for change in np.diff(betas, axis=0)]
    assert [len(variables) for variables in moved] == [2] * steps
    assert moved == pairs
    second, first = (
        machine(st.SMO(selection=rule)).fit(X, Y).solution.iterations
        for rule in ("second-order", "first-order")
    )
    assert second < first


def test_a_trainer_is_exact_beyond_its_precision_or_says_so():
    with pytest.warns(st.ConvergenceWarning, match="float64"):
        assert machine(st.Automatic(tol=1e-30)).fit(X, Y).solution.status == "precision"


class TestMistakesInATrainerOfYourOwn:
    def fit(self, **members):
        trainer = type("Own", (st.Trainer,), members)()
        return st.SupportVectorMachine(trainer=trainer).fit(*st.datasets.moons(40))

    @pytest.mark.parametrize("name", ["linear", "upper", "lower"])
    def test_it_gets_no_certificate_for_a_problem_that_it_changed(self, name):
        def steps(self, state):
            getattr(state.problem, name)[:] *= 0.5
            yield from state.hand_to(st.SMO())

        with pytest.raises(ValueError, match=f"changed problem.{name}"):
            self.fit(steps=steps)

    @pytest.mark.parametrize("taken", [None, 0.37, -1])
    def test_it_must_yield_a_count(self, taken):
        with pytest.raises(TypeError, match="how many iterations"):
            self.fit(steps=lambda self, state: iter([taken]))

    def test_its_constructor_must_call_the_bases(self):
        with pytest.raises(TypeError, match=r"super\(\).__init__"):
            self.fit(steps=lambda self, state: iter([1]), __init__=lambda self: None)
