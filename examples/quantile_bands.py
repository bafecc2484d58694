"""Where do the middle 80% of prices lie, when each row stands for several sales?

Cheap houses sell more often here, so the band for a typical sale lies below a typical row's.
"""

import numpy as np
from matplotlib import pyplot as plt

from svmtoolbox import RBF, QuantileRegression

random = np.random.default_rng(0)
area, luck = random.uniform(40, 200, (400, 1)), random.normal(size=400)
price = 30_000 * np.sqrt(area[:, 0]) + 500 * area[:, 0] * luck
sales = 1 + random.poisson(2 * np.exp(-luck))
along = np.linspace(40, 200, 100)[:, None]

figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), sharey=True, layout="constrained")
for ax, (unit, W) in zip(axes, {"rows": np.ones(400), "sales": sales}.items()):
    settings = {"C": 1 / W.mean(), "kernel": RBF(sigma=2), "scale": True, "scale_target": True}
    low, median, high = (
        QuantileRegression(quantile=q, **settings).fit(area, price, W) for q in (0.1, 0.5, 0.9)
    )
    is_inside = (low.predict(area) <= price) & (price <= high.predict(area))
    ax.scatter(area, price, s=4 * W, color="0.4", alpha=0.5, linewidths=0)
    ax.fill_between(along[:, 0], low.predict(along), high.predict(along), alpha=0.3)
    ax.plot(along, median.predict(along))
    share = np.average(is_inside, weights=W)
    ax.set(title=f"The band holds {share:.0%} of the {unit}", xlabel="area, m²")
axes[0].set_ylabel("price")
plt.show()
