"""Redraw the manual's pictures from the examples and the README: python manual/pictures.py."""

import re
import runpy
from pathlib import Path

import matplotlib
from matplotlib import pyplot as plt

HERE = Path(__file__).resolve().parent
EXAMPLES = "bounds grid_search iris_xi_alpha kernel_gallery regularisation_path trainer_race"


def keep(name: str) -> None:
    plt.gcf().savefig(HERE / "images" / f"{name}.png", dpi=80)
    plt.close("all")


matplotlib.use("Agg")
plt.show = lambda: None
for name in [*EXAMPLES.split(), "weighted_regression", "quantile_bands", "published_findings"]:
    runpy.run_path(str(HERE.parent / "examples" / f"{name}.py"))
    keep(name)
readme = (HERE.parent / "README.md").read_text(encoding="utf-8")
exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0], {})
keep("readme")
