"""Tables and summaries, as text and as HTML."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..pickles import Storable
from ._arrays import Array
from ._parameters import changed_parameters

_MOST_ROWS = 30

# Brackets and a star could be taken for arguments of the line break before them.
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " "}
)


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        digits = 7 if abs(float(value)) >= 1 else 4
        return "-" if np.isnan(value) else f"{value:.{digits}g}"
    return str(value)


def listed(items: Array, most: int = 8) -> str:
    """The first few items, as text."""
    rest = f", ... ({len(items)} in all)" if len(items) > most else ""
    return ", ".join(map(str, items[:most].tolist())) + rest


def _column(values: Sequence[Any] | Array) -> Array:
    if isinstance(values, np.ndarray):
        return values
    if all(isinstance(value, int | float | np.number | np.bool_) for value in values):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def _html_row(cells: Sequence[str], tag: str = "td") -> str:
    # The two class names stop a notebook's MathJax from reading $...$ in a label as a formula.
    start = f'<{tag} class="tex2jax_ignore mathjax_ignore" style="text-align:left">'
    texts = (html.escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return "<tr>" + "".join(f"{start}{text}</{tag}>" for text in texts) + "</tr>"


class Table(Storable):
    """A table of results, such as a search's: named columns of equal length.

    ``table[name]`` is a column, ``table[k]`` is row k as a dict, and iterating gives the rows.
    `to_frame` converts it to a pandas DataFrame, and `to_latex` to LaTeX.

    Examples
    --------
    >>> from svmtoolbox import Table
    >>> Table({"C": [1, 10], "error": [0.25, 0.125]})[1]
    {'C': 10, 'error': 0.125}
    """

    def __init__(self, columns: Mapping[str, Sequence[Any] | Array]) -> None:
        self._columns = {name: _column(values) for name, values in columns.items()}
        lengths = {name: len(column) for name, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"A table's columns must be equally long, not {lengths}.")

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, str):
            return self._columns[key]
        return {name: column.item(key) for name, column in self._columns.items()}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[k] for k in range(len(self)))

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame, for which pandas must be installed."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_latex(self) -> str:
        """The whole table as a LaTeX ``tabular`` with booktabs rules. Text in it is escaped."""

        def line(values: Iterable[Any]) -> str:
            return " & ".join(_cell(value).translate(_LATEX) for value in values) + r" \\"

        columns = self._columns.values()
        sides = "".join("r" if column.dtype.kind in "iuf" else "l" for column in columns)
        head = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", line(self.columns), r"\midrule"]
        return "\n".join([*head, *map(line, zip(*columns)), r"\bottomrule", r"\end{tabular}", ""])

    def _cells(self) -> list[list[str]]:
        def row(k: int) -> list[str]:
            return [_cell(column[k]) for column in self._columns.values()]

        if len(self) <= _MOST_ROWS:
            return [self.columns, *map(row, range(len(self)))]
        gap = ["..."] * len(self._columns)
        return [self.columns, *map(row, range(5)), gap, *map(row, range(-5, 0))]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

    def _repr_html_(self) -> str:
        header, *rows = self._cells()
        return f"<table>{_html_row(header, 'th')}{''.join(map(_html_row, rows))}</table>"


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
        lines = (f"  {name:<{width}}  {_cell(value)}" for name, value in facts.items())
        return "\n".join([title, *lines])

    def __str__(self) -> str:
        return self.summary()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.summary())

    def _repr_html_(self) -> str:
        text, facts = self._title_and_facts()
        title = _html_row([text], "th").replace("<th ", '<th colspan="2" ')
        rows = (_html_row([name, _cell(value)]) for name, value in facts.items())
        return f"<table>{title}{''.join(rows)}</table>"
