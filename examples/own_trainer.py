"""A paper's figures and tables for a trainer of one's own: projected gradient with momentum.

It writes curves.pdf, profiles.pdf, race.tex and times.tex into the present folder.
"""

from pathlib import Path

import svmtoolbox as st


class ProjectedGradient(st.Trainer):
    def steps(self, state):
        while True:
            state.move(state.active, state.project(state.beta + state.gradient / state.curvature))
            yield 1


class Momentum(st.Trainer):
    """Nesterov's momentum, which starts afresh whenever the objective falls."""

    def steps(self, state):
        last, k = state.beta + state.gradient / state.curvature, 0
        while True:
            ahead, before = state.beta + state.gradient / state.curvature, state.objective
            state.move(state.active, state.project(ahead + k / (k + 3) * (ahead - last)))
            last, k = ahead, k + 1 if state.objective >= before else 0
            yield 1


trainers = {
    "Gradient": ProjectedGradient(max_iter=2000),
    "Momentum": Momentum(max_iter=2000),
    "SMO": st.SMO(),
    "Active set": st.ActiveSet(),
}
problems, tests = {}, {}
for make in st.datasets.moons, st.datasets.circles, st.datasets.checkerboard:
    for C in 1, 10:
        name = f"{make.__name__}, C = {C}"
        svm = st.SupportVectorMachine(kernel=st.RBF(gamma=1), C=C)
        problems[name], tests[name] = (svm, *make(600, noise=0.2)), make(600, noise=0.2, seed=1)

study = st.study_trainers(problems, trainers, test=tests, threads=1, gap=[1e-2, 1e-4, 1e-6])
times = study.pivot("problem", "trainer", "seconds")
print(times)
Path("times.tex").write_text(times.to_latex(digits=2))
Path("race.tex").write_text(study.to_latex(digits=2))
study.plot()[0].figure.savefig("profiles.pdf")
study.plot_curves(cost="iterations")[0].figure.savefig("curves.pdf")
