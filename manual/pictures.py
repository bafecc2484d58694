"""Redraw the manual's pictures: python manual/pictures.py [NAME ...].

Each comes from a script in examples/, the README's first code, or the code above it on a page.
"""

import contextlib
import re
import runpy
import sys
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot

HERE = Path(__file__).resolve().parent
PAGES = HERE / "gallery.md", HERE / "assessing.md"
BLOCK_AND_PICTURE = re.compile(r"```python\n([^`]*?)```\n\n!\[.*?\]\((.*?)\)", re.DOTALL)


def is_wanted(picture: Path) -> bool:
    return picture.stem in sys.argv[1:] or not sys.argv[1:]


def draw_examples() -> None:
    for picture in filter(is_wanted, (HERE / "images").glob("*.png")):
        for script in (HERE.parent / "examples").glob(f"{picture.stem}.py"):
            runpy.run_path(str(script))
            pyplot.savefig(picture, dpi=80)
            pyplot.close("all")


def draw_readme() -> None:
    if is_wanted(picture := HERE / "images" / "readme.png"):
        readme = (HERE.parent / "README.md").read_text(encoding="utf-8")
        exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0], {})
        pyplot.savefig(picture, dpi=80)
        pyplot.close("all")


def draw_page(page: Path) -> None:
    names: dict = {}
    for code, link in BLOCK_AND_PICTURE.findall(page.read_text(encoding="utf-8")):
        exec(code, names)
        picture = page.parent / link
        if is_wanted(picture) and picture.suffix == ".gif":
            names["film"].save(picture, writer="pillow", dpi=80)
        elif is_wanted(picture):
            pyplot.savefig(picture, dpi=80)
        pyplot.close("all")


matplotlib.use("WebAgg")  # it needs no screen, and the explorer is live in it
pyplot.show = lambda: None
with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    draw_examples()
    draw_readme()
    for page in PAGES:
        draw_page(page)
