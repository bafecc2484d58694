"""One small object of every kind that a user can store, and all that can be seen of each."""

import copy
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import own_classes as own
import pandas as pd
from scipy import sparse

import svmtoolbox as st
from svmtoolbox.sklearn import SVC, SVR, OneClassSVM

TOL = 1e-9


def _from_libsvm(machine):
    with tempfile.TemporaryDirectory() as folder:
        st.write_libsvm_model(Path(folder) / "svm.model", machine)
        return st.read_libsvm_model(Path(folder) / "svm.model")


def _on_a_raw_table():
    """What takes its defaults from a table with every kind of column, or assesses a machine."""
    X, y = st.datasets.moons(30, noise=0.3)
    table = pd.DataFrame({"id": range(30), "dose": X[:, 0], "cost": 1e4 * X[:, 1]})
    table["day"] = pd.date_range("2020-01-01", periods=30).astype(str)
    table["ward"], table.loc[3, "dose"] = ["east", "west", None] * 10, np.nan
    rare, groups = np.where((y > 0) & (X[:, 0] > 1), "ill", "well"), np.arange(30) // 2
    words = pd.DataFrame({"dna": ["GATTA", "GATAC", "CCGCG", "CGGCC"], "age": [31, 45, 38, 60]})
    exact = st.Automatic(tol=TOL)
    svm, svr = st.SupportVectorMachine(trainer=exact), st.SupportVectorRegression(trainer=exact)

    def fitted(*data, **settings):
        return st.SupportVectorMachine(trainer=exact, **settings).fit(*data)

    raw = fitted(table, rare, None, groups, threshold="f1", positive="ill")
    bands = st.QuantileRegression(trainer=exact)
    return {
        "machine raw table": raw,
        "machine raw stripped": raw.strip(),
        "machine open regression": copy.copy(svr).fit(table, 1e3 * X[:, 0] ** 2),
        "machine matern": fitted(X * [1, 100], y, kernel=st.Matern()),
        "machine counts": fitted(np.abs(X), y, kernel=st.Tanimoto() + st.ChiSquare()),
        "machine on columns": fitted(
            words,
            [0, 0, 1, 1],
            kernel=st.OnColumns(st.Spectrum(k=2), "dna") + st.OnColumns(st.RBF(), "age"),
        ),
        "machine search": st.AdaptiveSearch(svm).fit(X, y),
        "machine intervals": st.Conformal(bands, 0.8, folds=3).fit(X, X[:, 0] ** 2),
        "machine sets": st.Conformal(svm, 0.8, folds=3).fit(X, y),
        "compiled kernel": fitted(X, y, kernel=st.CompiledKernel(own.rational)),
        "assessment": st.assess(svm, table, rare, folds=2),
        "explanation": st.explain(raw, table[:2]),
        "race to a gap": st.compare_trainers(svm, X, y, gap=[1e-2, 1e-4]),
    }


def objects():
    """Each object by name. Those called "machine ..." are also saved as .npz files."""
    X, y = st.datasets.moons(24, noise=0.3)
    W, three = 1.0 + np.arange(24) % 3, np.where(X[:, 0] > 1.1, 7, y)
    W[5] = 0
    x, target = st.datasets.sinc(20)
    table = pd.DataFrame(X * [1, 50], columns=["dose", "age"])
    names = pd.Series(np.array(["low", "high", "mid"])[three % 3])
    wide = sparse.csr_array((X.ravel(), np.tile([3, 9000], 24), 2 * np.arange(25)), (24, 10**4))
    mixed = table.assign(sex=["f", "m", None] * 8, ward=[1, 4] * 12, age=table.age.mask(W == 3))
    exact = st.Automatic(tol=TOL)

    def svm(**settings):
        return st.SupportVectorMachine(**{"C": 5, "trainer": exact} | settings)

    def regression(kind, **settings):
        return kind(C=3, trainer=exact, **settings).fit(x, target, W[:20])

    plain, many = svm().fit(X, y, W), svm(probability=True).fit(X, three)
    saved = {
        "hinge": plain,
        "squared hinge": svm(loss="squared_hinge", trainer=st.SMO(tol=TOL)).fit(X, y, W),
        "hard margin": svm(C=np.inf, kernel=st.RBF(gamma=[3, 2])).fit(X, y),
        "linear": svm(kernel=st.Linear(), class_weight={1: 2.0}).fit(X + 1e4, y),
        "cubic": svm(kernel=st.Polynomial(gamma=0.01), trainer=st.ActiveSet(tol=TOL)).fit(
            X + 40, y
        ),
        "composite": svm(kernel=2 * st.Laplacian() + st.Linear() * st.RBF(sigma=2)).fit(X, y),
        "table": svm(scale=True, class_weight="balanced", probability=True).fit(table, names),
        "one-vs-rest": svm(multiclass="one-vs-rest").fit(X, three),
        "dag": svm(multiclass="dag", trainer=st.Chunking(size=8, tol=TOL)).fit(X, three),
        "one pair": many.machines[-1, 7],
        "wide": svm(scale=True).fit(wide, y),
        "precomputed": svm(kernel=st.Precomputed()).fit(st.RBF(gamma=1)(X, X), y),
        "edited": svm().fit(X[:20], y[:20]).add(X[20:], y[20:]).remove([0]),
        "changed after fit": svm().fit(X, y).set_params(C=0.1, kernel__gamma=9),
        "stripped": many.strip(),
        "from libsvm": _from_libsvm(many),
        "nu": st.NuSupportVectorMachine(nu=0.4, trainer=exact).fit(X, y, W),
        "one class": st.OneClassMachine(nu=0.3, trainer=exact).fit(X, None, W),
        "one class linear": st.OneClassMachine(kernel=st.Linear(), trainer=exact).fit(X + 30),
        "regression": regression(st.SupportVectorRegression, scale=True),
        "nu regression": regression(st.NuSupportVectorRegression),
        "quantile": regression(st.QuantileRegression, quantile=0.8, scale_target=True),
        "ball": st.DataDescription(nu=0.3, trainer=exact).fit(X, None, W),
        "no bias": svm(bias=False, trainer=st.CoordinateDescent(tol=TOL)).fit(X, y, W),
        "nystroem": svm(kernel=st.Nystroem(st.RBF(), 8), trainer=st.Newton(tol=TOL)).fit(X, y),
        "natural": svm(probability="natural", class_weight={1: 3}).fit(X, y),
        "categories": svm(scale=True, missing="mean", categorical=["ward"]).fit(mixed, names),
        "reduced": plain.strip(vectors=4),
        "stripped linear": svm(kernel=st.Linear()).fit(X, y).strip(),
    }
    K, states = st.Gram(st.RBF(gamma=1), X), []
    box = {"lower": np.minimum(y, 0), "upper": np.maximum(y, 0)}
    svm(trainer=st.SMO(callback=lambda state: states.append(copy.deepcopy(state)))).fit(X, y)
    grid = {"C": [1e-3, 3, 1e5], "kernel": [st.Linear(), st.RBF(gamma=1)]}
    words = ["abc", "abd", "xyz", "wxy"], ["early", "early", "late", "late"]
    return (
        {f"machine {name}": machine for name, machine in saved.items()}
        | _on_a_raw_table()
        | {
            "unfitted machine": st.NuSupportVectorRegression(kernel=st.Sigmoid(), nu=0.2),
            "own kernel": svm(kernel=own.Cauchy(0.5) + st.Linear()).fit(X, y),
            "own function": svm(kernel=st.FunctionKernel(own.shared_letters)).fit(*words),
            "own trainer": svm(trainer=own.WorstPair(1e-10, tol=TOL)).fit(X, y),
            "own machine": own.CountsItsFits(trainer=exact).fit(X, y),
            "binary machines": many.machines,
            "predict_proba": many.predict_proba,
            "kernels": [st.Linear(), st.Polynomial(degree=2), st.Sigmoid(), st.Laplacian(gamma=2)],
            "trainers": [st.SMO(selection="first-order"), st.Chunking(size="grow"), st.ActiveSet()],
            "estimates": [
                st.CrossValidation(folds=3, seed=2),
                st.LeaveOneOut(loss="balanced_error"),
                *(st.SupportVectorCount(), st.JaakkolaHaussler(), st.XiAlpha(rho=1)),
                *(st.RadiusMargin(), st.SpanBound(), st.SpanRule(), own.TrainingError()),
            ],
            "grams": [
                K,
                st.Gram(st.Linear(), wide),
                st.Gram(st.Polynomial(), X + 1e3),
                st.Gram(st.Precomputed(), X @ X.T),
                st.Gram(own.Cauchy() + st.RBF(gamma=[1, 2]) * st.Laplacian(), X),
            ],
            "problem": st.DualProblem(gram=K, linear=y, ridge=0.1, **box),
            "solution": plain.solution,
            "state": states[3],
            "table": st.Table({"C": [1, 10], "note": ["a", "<b>"]}),
            "comparison": st.compare_trainers(svm(), X, y),
            "grid search": st.GridSearch(svm(), grid, criterion=own.TrainingError()).fit(X, y, W),
            "unfitted search": st.GridSearch(svm(), {"C": [1, 2]}, n_jobs=1),
            "gradient search": st.GradientSearch(svm(loss="squared_hinge"), ["C"]).fit(X, y),
            "path": st.RegularisationPath(svm(), max_C=50).fit(X, y, W),
            "further trainers": [
                st.SMO(conjugate=True),
                st.SMO(selection="platt"),
                st.InteriorPoint(),
            ],
            "further estimates": [st.CrossValidation(loss="auc"), st.CrossValidation(scoring="f1")],
            "adaptive search": st.AdaptiveSearch(svm(), ["C"]).fit(X, y, groups=np.arange(24) // 2),
            "study": st.study_trainers({"moons": (svm(), X, y)}, [st.SMO()], repeats=1),
            "drop-in": [SVC(probability=True).fit(X, three), SVR().fit(X, y), OneClassSVM().fit(X)],
            "errors": [st.NotFittedError("not yet"), st.ConvergenceWarning("too slow")],
        }
    )


ATTRIBUTES = """
alpha b I J w support support_vectors training_data classes_ epsilon_ offset_ kernel_
n_features_in_ feature_names_in_ solution fits
status objective duality_gap kkt_violation iterations kernel_evaluations seconds beta history
linear lower upper rows group totals ridge unit gram evaluations gradient violation working_set
best_params best_error best_machine errors results args
radius margin coef_ intercept_ algorithm multipliers machine_ dual_coef_ support_
C_ tol_ threshold_ multiclass_ scores standard_errors baselines predictions base importance
"""


def _machine_at_work(machine):
    X, y, W = machine.training_data
    if hasattr(machine, "feature_names_in_"):
        X = pd.DataFrame(X, columns=machine.feature_names_in_)
    if "day" in getattr(X, "columns", ()):
        X["day"] = pd.to_datetime(X["day"].astype(float), unit="D")
    methods = "predict", "decision_function", "predict_proba", "score_samples"
    seen = {name: getattr(machine, name)(X) for name in methods if hasattr(machine, name)}
    if "day" in getattr(X, "columns", ()):
        seen["later"] = machine.predict(X.assign(day="2030-01-01"))
        seen["preparation"] = machine.preparation
    if "predict" in seen and hasattr(machine, "offset_"):
        del seen["predict"]  # rows in I lie on the boundary itself
    try:
        changed = copy.copy(machine).remove([int(machine.support[0])])
    except ValueError:  # it holds its support vectors alone
        return seen
    seen["objective after remove"] = changed.solution.objective
    seen["objective after refit"] = copy.copy(machine).fit(X, y, W).solution.objective
    return seen


def _at_work(thing):
    """What an object computes when it is used."""
    rows = np.array([[0.0, 1.0], [1.5, -0.5], [0.3, 0.2]])
    if hasattr(thing, "training_data"):
        return _machine_at_work(thing)
    if isinstance(thing, st.Conformal):
        has_sets = isinstance(thing.machine_, st.Classifier)
        return {"cover": thing.label_sets(rows) if has_sets else thing.interval(rows)}
    if isinstance(thing, st.Explanation):
        return {"values": thing.values, "rows": thing.training_rows()}
    if isinstance(thing, st.Gram):
        return {"block": thing.block([0, 3], [1, 2, 3]), "diagonal": thing.diagonal()}
    if isinstance(thing, st.DualProblem):
        return {"optimum": st.ActiveSet(tol=TOL).solve(thing).objective}
    if isinstance(thing, st.ErrorEstimate):
        machine = st.SupportVectorMachine(trainer=st.Automatic(tol=TOL))
        return {"estimate": thing.estimate(machine.fit(*st.datasets.moons(30)))}
    if isinstance(thing, st.RegularisationPath):
        return {"alpha(2)": thing.alpha(2), "f at 2": thing.at(2).decision_function(rows)}
    if isinstance(thing, st.Table):
        return {name: thing[name] for name in thing.columns} | getattr(thing, "machines", {})
    return {}


def as_released(text):
    """A repr as release 1.1.0 gave it, whose defaults an upgraded machine has to state."""
    old = r"C=1.0|epsilon=0.1|multiclass='one-vs-one'|scale=False|missing='refuse'"
    text = re.sub(rf"(, )?\b({old})(?=[,)])", "", text).replace("(, ", "(")
    return text.replace("missing='fill'", "missing='mean'")


def seen(thing):
    """All that the public names show of an object, as JSON values."""
    if sparse.issparse(thing):
        return seen(sparse.find(thing))
    if isinstance(thing, np.ndarray | np.generic):
        return seen(thing.tolist())
    if thing is None or isinstance(thing, str | int | float):
        return thing
    if isinstance(thing, list | tuple):
        return [seen(each) for each in thing]
    if isinstance(thing, Mapping):
        return {str(key): seen(each) for key, each in thing.items()}
    if hasattr(thing, "__self__"):
        return seen(thing([[0.0, 1.0], [1.5, -0.5]]))
    shown = {name: getattr(thing, name) for name in ATTRIBUTES.split() if hasattr(thing, name)}
    shown = {name: value for name, value in shown.items() if not hasattr(value, "__self__")}
    if isinstance(thing, st.TrainingState):
        del shown["seconds"]  # a running clock
    if hasattr(thing, "get_params"):
        shown["repr"] = re.sub(r" at 0x\w+", "", repr(thing))
    return {"class": type(thing).__name__} | seen(shown) | seen(_at_work(thing))
