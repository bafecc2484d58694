"""Where do the middle 80% of prices lie, when each row stands for several sales?

Cheap houses sell more often here, so the band for a typical sale lies below a typical row's.
"""

import numpy as np
from matplotlib import pyplot as plt

from svmtoolbox import Conformal, QuantileRegression

random = np.random.default_rng(0)
area, luck = random.uniform(40, 200, (4000, 1)), random.normal(size=4000)
price = 30_000 * np.sqrt(area[:, 0]) + 500 * area[:, 0] * luck
sales = 1 + random.poisson(2 * np.exp(-luck))
along = np.linspace(40, 200, 100)[:, None]

figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), sharey=True, layout="constrained")
for ax, (unit, W) in zip(axes, {"rows": np.ones(4000), "sales": sales}.items()):
    conformal = Conformal(QuantileRegression(), coverage=0.8).fit(area[:400], price[:400], W[:400])
    low, high = conformal.interval(area[400:]).T
    share = np.average((low <= price[400:]) & (price[400:] <= high), weights=W[400:])
    ax.scatter(area[:400], price[:400], s=4 * W[:400], color="0.4", alpha=0.5, linewidths=0)
    ax.fill_between(along[:, 0], *conformal.interval(along).T, alpha=0.3)
    ax.plot(along, conformal.predict(along))
    ax.set(title=f"The band holds {share:.0%} of new {unit}", xlabel="area, m²")
axes[0].set_ylabel("price")
plt.show()
