"""A recipe's tables for a paper, in booktabs."""

from collections.abc import Sequence

from handlab.recipes.results import Grid

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


def as_latex(grids: Sequence[Grid]) -> str:
    """To `\\input` into a document that uses booktabs and graphicx."""
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "".join(map(_table, grids))


def _table(grid: Grid) -> str:
    header, *rows = (" & ".join(map(_escaped, line)) + r" \\" for line in (grid.header, *grid.lines))
    caption = _escaped(" ".join([f"{grid.title}.", *grid.notes, grid.footnote]))
    lines = [
        r"\begin{table}[htbp]\centering",
        rf"\caption{{{caption}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n" + "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)
