"""Sphinx's settings."""

from typing import Any

from svmtoolbox import __version__ as release  # noqa: F401

project = "svmtoolbox"
html_title = "svmtoolbox"
html_theme = "furo"
html_show_copyright = False
exclude_patterns = ["_build"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
napoleon_use_ivar = True
napoleon_attr_annotations = False
napoleon_use_rtype = False


def _keep_bars(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """In a docstring |x| is a size, which reStructuredText would read as a substitution."""
    prose = lines.index("Examples") if "Examples" in lines else len(lines)
    lines[:prose] = [line.replace("|", r"\|") for line in lines[:prose]]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _keep_bars, priority=100)
