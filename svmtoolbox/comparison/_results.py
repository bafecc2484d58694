"""The table of a race or a study."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support import REMARK, AnnotatedTable, Array
from ._entrants import Rules
from ._optimum import COSTS

#: Each column's header in LaTeX, in the table's order.
_HEADERS = {
    "problem": "Problem",
    "rows": "Rows",
    "C": "$C$",
    "trainer": "Trainer",
    "status": "Status",
    "seconds": "Time (s)",
    "spread": "Spread (s)",
    "iterations": "Iterations",
    "kernel_evaluations": "Kernel values",
    "objective": "Objective",
    "relative_gap": "Relative gap",
    "duality_gap": "Duality gap",
    "kkt_violation": "KKT violation",
    "|I|": "$|I|$",
    "|J|": "$|J|$",
    "f_difference": r"$\max |\Delta f|$",
    "test_score": "Test score",
    "memory_mb": "Memory (MiB)",
    "threads": "Threads",
    "precision": "Precision",
    "algorithm": "Work done by",
    "handed_to": "Handed on to",
    "reason": "Reason",
}
_TEXTS = "precision", "algorithm", "handed_to", "reason"
FINISHED = "converged", "within_gap"


class Row(dict[str, Any]):
    """One entrant's figures by column.

    Attributes
    ----------
    spreads, at_least
        By column: the range of the repeats, and what was spent by a run that did not finish.
    """

    def __init__(self, **figures: Any) -> None:
        super().__init__(figures)
        self.spreads: dict[str, float] = {}
        self.at_least: dict[str, float] = {}

    def time(self, column: str, repeats: Sequence[float]) -> None:
        """Enter the median of some times, or the lower one if they are even, and their range."""
        self[column] = sorted(repeats)[(len(repeats) - 1) // 2]
        if len(repeats) > 1:
            self.spreads[column] = self["spread"] = max(repeats) - min(repeats)


class Results(AnnotatedTable):
    """The rows of one or more races. What is not known is NaN, or empty text.

    Attributes
    ----------
    gaps
        Those that were raced to, from the widest to the least.
    """

    gaps: tuple[float, ...] = ()

    def __init__(self, races: Sequence[Sequence[Row]], rules: Rules) -> None:
        rows, self.gaps = [row for race in races for row in race], rules.gaps
        headers: dict[str, str] = {}
        optional = "problem", "rows", "C", "test_score", "handed_to"
        absent = {name for name in optional if not any(name in row for row in rows)}
        absent |= {"spread"} if rules.repeats == 1 else set()
        absent |= set() if rules.gaps else {"relative_gap"}
        for name, header in _HEADERS.items():
            headers |= {} if name in absent else {name: header}
            if name == "kernel_evaluations" and len(rules.gaps) > 1:
                headers |= {
                    f"{cost} to {gap:g}": f"{_HEADERS[cost]} to {_in_latex(gap)}"
                    for cost in COSTS
                    for gap in rules.gaps
                }
        columns = {n: [row.get(n, "" if n in _TEXTS else np.nan) for row in rows] for n in headers}
        contested = [n for n in headers if n.startswith((*COSTS, "memory_mb", "test_score"))]
        remarks = {n: np.concatenate([_remarks(race, n) for race in races]) for n in contested}
        super().__init__(columns, remarks, headers)

    def to_latex(self, **options: Any) -> str:
        """The columns that a paper needs, as `Table.to_latex` writes them.

        For others, choose them first: ``table[["trainer", "memory_mb"]].to_latex()``.
        """
        costs = [f"seconds to {gap:g}" for gap in self.gaps] if len(self.gaps) > 1 else COSTS
        names = [
            "problem",
            "trainer",
            "handed_to",
            *["status"] * (not set(self["status"]) <= set(FINISHED)),
        ]
        names += [*costs, "test_score"]
        columns = {name: self[name] for name in names if name in self.columns}
        if "status" in columns:
            columns["status"] = [status.replace("_", " ") for status in self["status"]]
        return AnnotatedTable(columns, self._remarks, self._headers).to_latex(**options)


def _in_latex(gap: float) -> str:
    mantissa, exponent = f"{gap:e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):g} \times "
    return f"${factor}10^{{{int(exponent)}}}$"


def _remarks(race: Sequence[Row], column: str) -> Array:
    """Only a run that got to the finish line can be the best, and only if it has a rival."""
    values = np.array([row.get(column, np.nan) for row in race], float)
    values *= -1 if column == "test_score" else 1
    line = column if column.startswith(COSTS) else "seconds"
    values[[line in row.at_least for row in race]] = np.nan
    is_best = (values == np.fmin.reduce(values)) & (len(race) > 1)
    known = ((row.spreads.get(column, np.nan), row.at_least.get(column, np.nan)) for row in race)
    return np.array([(*each, best) for each, best in zip(known, is_best)], REMARK)
