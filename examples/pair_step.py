"""What does one step of SMO do, and when does it stop?"""

import numpy as np
from matplotlib import pyplot as plt

import svmtoolbox as st

X, y = st.datasets.moons(40, noise=0.25)
C, states = 10, []
trainer = st.SMO(callback=lambda s: states.append((s.beta.copy(), s.working_set.copy())))
svm = st.SupportVectorMachine(kernel=st.RBF(sigma=0.7), C=C, trainer=trainer).fit(X, y)
K, lower, upper = svm.kernel_(X, X), np.minimum(C * y, 0), np.maximum(C * y, 0)


def draw_gradients(ax, beta, title):
    g = y - K @ beta
    for column, can_move in enumerate([beta < upper, beta > lower]):
        ax.plot(np.full(can_move.sum(), column), g[can_move], "_", ms=40, alpha=0.6)
    ax.set_xticks([0, 1], ["can rise", "can fall"])
    ax.set(xlim=(-0.6, 1.6), ylabel="gradient g", title=title)
    return g


figure, (before, step, after) = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
beta, (i, j) = states[0][0], states[1][1]
g = draw_gradients(before, beta, "After one step: $g_i > g_j$")
before.annotate("", (1, g[j]), (0, g[i]), arrowprops={"arrowstyle": "<->"})
before.text(-0.4, g[i], "i", va="center")
before.text(1.35, g[j], "j", va="center")

slope, curvature = g[i] - g[j], K[i, i] + K[j, j] - 2 * K[i, j]
room, taken = min(upper[i] - beta[i], beta[j] - lower[j]), states[1][0][i] - beta[i]
t = np.linspace(0, max(2 * slope / curvature, 1.2 * room))
step.plot(t, slope * t - curvature * t**2 / 2, "k")
step.axvspan(room, t[-1], color="0.85", label="beyond a bound")
step.plot(taken, slope * taken - curvature * taken**2 / 2, "o", color="C3", label="the step taken")
step.set(xlabel="step t", ylabel="gain in the objective", title="The second step", xlim=(0, t[-1]))
step.legend(loc="lower center")

draw_gradients(after, y * svm.alpha, "At the optimum: no such pair")
after.axhline(-svm.b, color="k", ls="--", lw=1)
after.text(0.5, -svm.b, "−b", ha="center", va="bottom")
plt.show()
