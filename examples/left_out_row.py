"""How far does f move at a support vector when that row is left out?"""

import numpy as np
from matplotlib import pyplot as plt

import svmtoolbox as st

X, y = st.datasets.moons(120, noise=0.3, seed=2)
settings = {"kernel": st.RBF(sigma=0.4), "C": 3, "trainer": st.Automatic(tol=1e-8)}
svm = st.SupportVectorMachine(**settings).fit(X, y)
f = svm.decision_function(X)
without = {p: st.SupportVectorMachine(**settings).fit(X, y, np.arange(120) != p) for p in svm.I}
drops = np.array([y[p] * (f[p] - without[p].decision_function(X[[p]])[0]) for p in svm.I])

# The squared spans of the free vectors, from their kernel matrix with a border of ones.
ones = np.ones((len(svm.I), 1))
bordered = np.block([[svm.kernel_(X[svm.I], X[svm.I]), ones], [ones.T, 0]])
squared_spans = 1 / np.linalg.inv(bordered).diagonal()[:-1]

figure, axes = plt.subplots(1, 3, figsize=(10.5, 3.5), layout="constrained")
p = svm.I[drops.argmax()]
for ax, machine, title in zip(axes, (svm, without[p]), ("With the starred row", "Without it")):
    machine.plot(ax, legend=False).set_title(title)
    ax.plot(*X[p], "*", color="C3", ms=14, zorder=9)
axes[0].set(xlim=axes[1].get_xlim(), ylim=axes[1].get_ylim())
axes[2].axline((0, 0), slope=1, color="0.7")
same = np.array([{*m.I, p} == {*svm.I} and {*m.J} == {*svm.J} for p, m in without.items()])
for rows, name in (~same, "other rows change set"), (same, "none do"):
    axes[2].plot((svm.alpha[svm.I] * squared_spans)[rows], drops[rows], "o", label=name)
axes[2].legend()
axes[2].set(xlabel="$α_p S_p^2$", ylabel="true drop in $y_p f(x_p)$", title="Each row in I")
plt.show()
