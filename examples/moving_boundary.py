"""How does the boundary move as some rows gain weight?

After the example in R's WeightSVM. A marker's area shows its weight.
"""

import numpy as np
from matplotlib import pyplot as plt

from svmtoolbox import Linear, SupportVectorMachine, datasets

X, y = datasets.moons(80, noise=0.25)
favoured = (y > 0) & (X[:, 0] < 0.5)

figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), sharey=True, layout="constrained")
for ax, weight in zip(axes, (0.2, 2, 10)):
    svm = SupportVectorMachine(kernel=Linear(), C=1).fit(X, y, np.where(favoured, weight, 1))
    svm.plot(ax, legend=False).set_title(f"The triangles on the left at weight {weight}")
plt.show()
