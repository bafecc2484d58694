"""Summaries and the cells of tables, as text and as HTML."""

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import Array
from ._parameters import changed_parameters


def cell_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        digits = 7 if abs(float(value)) >= 1 else 4
        return "-" if np.isnan(value) else f"{value:.{digits}g}"
    return str(value)


def readable(value: float, sign: str = "") -> str:
    """About four digits, with no power of ten for an everyday number such as a price."""
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e12 else f"{value:{sign}.4g}"


def rounded(values: Sequence[float], error: float) -> list[str]:
    """Figures as text, as far as the second digit of their error."""
    if not 1e-9 < error < 1e12:
        return [f"{value:.4g}" for value in values]
    decimals = 1 - math.floor(math.log10(error))
    return [f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}" for value in values]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Array, most: int = 8) -> str:
    """The first few items, as text."""
    rest = f", ... ({len(items)} in all)" if len(items) > most else ""
    return ", ".join(map(str, items[:most].tolist())) + rest


def html_row(cells: Sequence[str], tag: str = "td") -> str:
    # The two class names stop a notebook's MathJax from reading $...$ in a label as a formula.
    start = f'<{tag} class="tex2jax_ignore mathjax_ignore" style="text-align:left">'
    texts = (html.escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return "<tr>" + "".join(f"{start}{text}</{tag}>" for text in texts) + "</tr>"


class Summarised:
    """Shows a title, and then its `_facts`, at the IPython prompt and in a notebook."""

    def _as_at_fit(self) -> Any:
        """A copy with the parameters that the facts came from, if they can have changed since."""
        return None

    def _title_and_facts(self) -> tuple[str, dict[str, Any]]:
        then, facts = self._as_at_fit(), self._facts()
        if then is None:
            return repr(self), facts
        if changed := changed_parameters(then, self):
            facts["changed since"] = f"{', '.join(changed)}: fit again to apply"
        return repr(then), facts

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def summary(self) -> str:
        """The parameters of the last fit and its main results, as a few lines of text."""
        title, facts = self._title_and_facts()
        width = max(map(len, facts), default=0)
        lines = (f"  {name:<{width}}  {cell_text(value)}" for name, value in facts.items())
        return "\n".join([title, *lines])

    def __str__(self) -> str:
        return self.summary()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.summary())

    def _repr_html_(self) -> str:
        text, facts = self._title_and_facts()
        title = html_row([text], "th").replace("<th ", '<th colspan="2" ')
        rows = (html_row([name, cell_text(value)]) for name, value in facts.items())
        return f"<table>{title}{''.join(rows)}</table>"
