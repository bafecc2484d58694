"""The examples, the notebook and every block of Python in the manual run."""

import ast
import re
import runpy
from pathlib import Path

import nbformat
import numpy as np
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient
from shared import ROOT

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "manual").glob("*.md"))]
BLOCKS = {page.name: BLOCK.findall(page.read_text(encoding="utf-8")) for page in PAGES}
TIMED = "own_trainer", "trainer_race", "published_findings"


def coarse(pixels):
    """Means over squares of 20 pixels, which another version's fonts hardly change."""
    rows, cols = np.array(pixels.shape[:2]) // 20
    return pixels[: 20 * rows, : 20 * cols, :3].reshape(rows, 20, cols, 20, 3).mean(axis=(1, 3))


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda s: s.stem)
def test_an_example_draws_a_picture(script, monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: None)
    runpy.run_path(str(script), run_name="__main__")
    figure = pyplot.gcf()
    figure.set_dpi(80)
    figure.canvas.draw()
    drawn, shown = (
        np.asarray(figure.canvas.buffer_rgba()) / 255,
        ROOT / "manual/images" / f"{script.stem}.png",
    )
    assert drawn[..., :3].mean() < 0.995
    if shown.exists() and script.stem not in TIMED:  # the manual's picture is still this one
        stored = pyplot.imread(shown)
        assert drawn.shape == stored.shape and np.abs(coarse(drawn) - coarse(stored)).mean() < 0.02


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_no_block_of_python_is_overlooked():
    """An indented fence, or one with another name for the language, would never be run."""
    fence = re.compile(r"^\s*(?:```+|~~~+)\s*(?:\{code[\w-]*\}\s*)?i?py", re.MULTILINE | re.I)
    fences = {page.name: len(fence.findall(page.read_text(encoding="utf-8"))) for page in PAGES}
    assert {name: len(blocks) for name, blocks in BLOCKS.items()} == fences
    assert fences["README.md"]


def assigned(node):
    """The global names that some code assigns, under any `if`, `with` or `for`."""
    if isinstance(node, ast.Assign):
        stored = (each for target in node.targets for each in ast.walk(target))
        return {each.id for each in stored if isinstance(each, ast.Name)}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    return set().union(*map(assigned, ast.iter_child_nodes(node)))


@pytest.fixture
def customers():
    """The file that the README takes its reader to have."""
    lines = ["customer_id,plan,joined,spent,churned"]
    for k in range(60):
        plan, spent = ("basic", "plus", "")[k % 3], k * 37 % 100 * 1000 if k % 7 else ""
        lines.append(f"C{k},{plan},2024-03-{k % 28 + 1:02},{spent},{'no' if k % 3 else 'yes'}")
    Path("customers.csv").write_text("\n".join(lines))


@pytest.mark.usefixtures("customers")
@pytest.mark.parametrize("page", [name for name, blocks in BLOCKS.items() if blocks])
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_pages_blocks_run_in_order(page):
    names = {"__name__": "__main__"}
    for block in BLOCKS[page]:
        exec(compile(block, page, "exec"), names)
        assert assigned(ast.parse(block)) <= set(names)  # no guard has skipped a part


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_the_notebook_shows_pictures_tables_and_a_film():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=200).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    pages = [each["text/html"] for each in shown if "text/html" in each]
    assert sum("image/png" in each for each in shown) == 9  # the explorer's is one of them
    assert sum("<table" in page for page in pages) == 3
    assert sum("<script" in page for page in pages) == 1
