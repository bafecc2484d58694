"""Text and figures in LaTeX. The output needs no package but booktabs."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ._arrays import Array

_SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≈≠∞"
_SIGN_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq approx "
    "neq infty"
)
# Brackets and a star could be taken for arguments of the line break before them.
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " "}
    # pdflatex has no glyphs for these in text.
    | {sign: f"$\\{name}$" for sign, name in zip(_SIGNS, _SIGN_NAMES.split(), strict=True)}
)
_MOST_DECIMALS, _MOST_DIGITS = 6, 12  # a column that needs more is written with powers of ten


def escaped(text: object) -> str:
    return str(text).translate(_ESCAPES)


def tabular(columns: Sequence[tuple[str, str, list[str]]]) -> str:
    """From each column's alignment, header and cells."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    sides, headers, cells = zip(*columns)
    head = [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule", line(headers), r"\midrule"]
    return "\n".join([*head, *map(line, zip(*cells)), r"\bottomrule", r"\end{tabular}", ""])


def figures(values: Array, remarks: Array, digits: int, bold: bool) -> list[str]:
    """The cells of a column of numbers, all with the same decimals. See `REMARK`."""
    is_short = ~np.isnan(remarks["at_least"])
    values = np.where(is_short, remarks["at_least"], values)
    decimals, cells = _decimals(np.abs(values[np.isfinite(values) & (values != 0)]), digits), []
    for value, short, (spread, _, is_best) in zip(values, is_short, remarks.tolist()):
        text = _number(value, decimals, digits)
        if is_best and bold:
            text = rf"\textbf{{\boldmath {text}}}" if "$" in text else rf"\textbf{{{text}}}"
        if short:
            text = f"$>${text}"
        elif not math.isnan(spread):
            text += rf" $\pm$ {_number(spread / 2, decimals, 1)}"
        cells.append(text)
    return cells


def _decimals(sizes: Array, digits: int) -> int | None:
    """Enough to give the least of these so many digits, or to be exact. None if that is too
    many."""
    if len(sizes) == 0:
        return 0
    wanted = max(digits - 1 - math.floor(math.log10(sizes.min())), 0)
    is_exact = (np.allclose(sizes.round(k), sizes, 1e-14, 0) for k in range(min(wanted, 20)))
    decimals = next((k for k, holds in enumerate(is_exact) if holds), wanted)
    is_long = decimals + math.log10(sizes.max()) > max(_MOST_DIGITS, digits)
    return None if is_long or decimals > _MOST_DECIMALS + max(digits - 3, 0) else decimals


def _number(value: float, decimals: int | None, digits: int) -> str:
    if not math.isfinite(value):
        return "--" if math.isnan(value) else rf"${'-' * (value < 0)}\infty$"
    if decimals is None and value:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return rf"${mantissa} \times 10^{{{int(exponent)}}}$"
    return f"{value:,.{decimals or 0}f}".replace(",", r"\,").replace("-", "$-$")
