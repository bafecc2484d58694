"""Choosing from a table, pivoting it, and writing it in LaTeX."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

import svmtoolbox as st

X, Y = st.datasets.moons(100, noise=0.3)
ODD = st.Table({"|I|": [1.5, np.nan], "a_b": ["[50%] & $x^2$", "\\input{~/#}\n<"]})


def cells(latex):
    """The header, and then the rows."""
    return [line[:-3].split(" & ") for line in latex.splitlines() if line.endswith(r" \\")]


@pytest.fixture(scope="module")
def study():
    problems = {C: (st.SupportVectorMachine(C=C), X, Y) for C in (1, 100)}
    trainers = {"cut_short": st.SMO(max_iter=5), "SMO": st.SMO(), "exact": st.ActiveSet()}
    return st.study_trainers(problems, trainers, repeats=2)


def test_latex_is_escaped_and_whole():
    assert ODD.to_latex().splitlines() == [
        r"\begin{tabular}{rl}",
        r"\toprule",
        r"\textbar{}I\textbar{} & a\_b \\",
        r"\midrule",
        r"1.5 & {[}50\%{]} \& \$x\textasciicircum{}2\$ \\",
        r"-- & \textbackslash{}input\{\textasciitilde{}/\#\} \textless{} \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert st.Table({"k": range(100)}).to_latex().count(r"\\") == 101


def test_a_columns_numbers_have_even_digits():
    table = st.Table({"t": [0.012345, -12.3], "n": [5.0, 12000.0], "gap": [2e-13, 0.5]})
    assert cells(table.to_latex(headers={"t": "$t_0$"})) == [
        ["$t_0$", "n", "gap"],
        ["0.0123", "5", r"$2.00 \times 10^{-13}$"],
        ["$-$12.3000", r"12\,000", r"$5.00 \times 10^{-1}$"],
    ]
    assert cells(table.to_latex(digits={"t": 1}))[1][0] == "0.01"
    with pytest.raises(KeyError, match="no column 'time'"):
        table.to_latex(headers={"time": "t"})


@given(some.lists(some.floats(-1e15, 1e15).filter(lambda v: not 0 < abs(v) < 1e-300), min_size=1))
def test_every_figure_keeps_its_digits(values):
    for value, (text,) in zip(values, cells(st.Table({"v": values}).to_latex())[1:]):
        plain = text.replace(r" \times 10^{", "e").translate(dict.fromkeys(map(ord, "$}\\,")))
        assert float(plain) == pytest.approx(value, rel=5.1e-3, abs=0)


def test_a_pivot_is_that_of_pandas_in_the_tables_own_order(study):
    ours = study.pivot("problem", "trainer", "iterations")
    theirs = study.to_frame().pivot(index="problem", columns="trainer", values="iterations")
    assert ours.columns == ["problem", "cut_short", "SMO", "exact"]
    assert all(ours[name].tolist() == theirs[name].tolist() for name in theirs)
    assert study.pivot("trainer", "C", "status").columns == ["trainer", "1", "100"]
    with pytest.raises(ValueError, match="Two rows have rows 100 and trainer cut_short"):
        study.pivot("rows", "trainer", "seconds")


def test_the_best_of_each_problem_is_bold_whichever_way_it_is_laid_out(study):
    steps = study["iterations"].reshape(2, 3)
    is_best = steps == steps[:, 1:].min(axis=1)[:, None]  # not the fewest, which did not finish
    for table, wanted in [
        (study[["problem", "iterations"]], is_best.reshape(-1, 1)),
        (study.pivot("problem", "trainer", "iterations"), is_best),
        (study.pivot("trainer", "problem", "iterations"), is_best.T),
    ]:
        found = [["textbf" in cell for cell in row[1:]] for row in cells(table.to_latex())[1:]]
        assert found == wanted.tolist()
        assert "textbf" not in table.to_latex(bold=False)


def test_the_main_columns_say_who_finished_the_work():
    race = st.compare_trainers(
        st.SupportVectorMachine(), X, Y, trainers=[st.InteriorPoint(), st.SMO()]
    )
    assert [row[1] for row in cells(race.to_latex())] == ["Handed on to", "crossover", ""]


def test_a_races_table_is_for_a_paper(study):
    header, short, whole, *_ = cells(study.to_latex())
    assert header == ["Problem", "Trainer", "Status", "Time (s)", "Iterations", "Kernel values"]
    assert (short[1], short[4], short[3][:3]) == (r"cut\_short", "$>$5", "$>$")
    half = whole[3].split(r" $\pm$ ")[1]
    assert float(half) == pytest.approx(study["spread"][1] / 2, abs=10.0 ** (2 - len(half)))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_it_compiles(study):
    greek = st.Table({"ν-SVM": ["αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≈≠∞ ± é"]})
    tables = greek, ODD, study, study[study.columns], study.pivot("trainer", "C", "duality_gap")
    body = "\n".join(table.to_latex() for table in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0


def test_a_table_refuses_columns_of_different_lengths():
    with pytest.raises(ValueError, match=r"equally long.*'C': 2, 'error': 1"):
        st.Table({"C": [1, 10], "error": [0.5]})
