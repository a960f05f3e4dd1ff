import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from handlab.recipes.latex import as_latex
from handlab.recipes.results import Grid
from handlab.recipes.statistics import by_seed, paired_difference, replicates, verdict
from tests.helpers import seeds

HOSTILE = Grid(
    "Table 1. 5% of $x_1 & {y} #2, cm³",
    [r"\input{secret} ~ ^"],
    ["Row", "a<b>|c"],
    [["[first]", "1.00 ± 0.10"], [r"*\write18{x}", "two\n\nlines"]],
)


def as_runs(values):
    return {(seed, 0): float(value) for seed, value in enumerate(values)}


@given(seeds)
def test_a_paired_interval_is_scipys(seed):
    first, second = np.random.default_rng(seed).normal(10, 2, (2, 2 + seed % 6))
    ours = paired_difference(as_runs(first), as_runs([*second, 99]))
    assert ours["pairs"] == len(first)
    assert ours["interval"] == pytest.approx(stats.ttest_rel(first, second).confidence_interval())


def test_folds_count_as_replicates_only_for_a_single_seed():
    runs = {(0, 0): 1.0, (0, 1): 3.0}
    assert (by_seed(runs), replicates(runs)) == ([2], [1, 3])
    assert replicates(runs | {(1, 0): 5.0, (1, 1): 7.0}) == [2, 6]


@pytest.mark.parametrize(
    ("lower", "higher", "expected"),
    [
        ([10, 20, 30], [11, 21.1, 30.9], "holds"),  # which only pairing shows
        ([11, 21.1, 30.9], [10, 20, 30], "reversed"),
        ([10, 20, 30], [15, 19, 36], "not shown"),
        ([1], [100], "not shown"),
        ([5, 6], [5, 6], "not shown"),
        ([], [1, 2], "not shown"),
    ],
)
def test_verdicts(lower, higher, expected):
    assert verdict(paired_difference(as_runs(lower), as_runs(higher))["interval"]) == expected


def test_a_users_words_stay_words_in_latex():
    text = as_latex([HOSTILE])
    assert r"\input" not in text
    assert r"\write18" not in text
    assert r"{[}first] & 1.00 $\pm$ 0.10 \\" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles():
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(f"{preamble}\n{as_latex([HOSTILE])}\\end{{document}}", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
