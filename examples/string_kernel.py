"""Can a machine find a motif in DNA, with no features but a kernel on strings?"""

import numpy as np
from matplotlib import pyplot as plt

from svmtoolbox import Spectrum, SupportVectorMachine, plot_kkt

random = np.random.default_rng(0)
y = np.arange(400) % 2 == 0
strands = ["".join(random.choice(list("ACGT"), 40)) for _ in y]
for row, at in zip(np.flatnonzero(y), random.integers(33, size=200)):
    strands[row] = strands[row][:at] + "GATTACA" + strands[row][at + 7 :]

svm = SupportVectorMachine(kernel=Spectrum(k=5)).fit(strands[:200], y[:200])
plot_kkt(svm).set_title(f"Accuracy on new strands: {svm.score(strands[200:], y[200:]):.1%}")
plt.show()
